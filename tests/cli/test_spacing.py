"""Spacings that no scan has, and the unusual ones that some do."""

import numpy as np
import pytest
from batches import batch
from scene import save

RECIPES = ["", "--preset ct", "--preset brain", "--mask body", "--thresholds 40,80"]


def spaced(scene, spacing):
    return scene.but(affine=np.diag([*spacing, 1]))


@pytest.mark.parametrize("words", RECIPES)
@pytest.mark.parametrize(
    "spacing",
    [
        (3, 3, 1e-5),
        (2e-3, 3, 3),
        (1, 1100, 1),
        (1, 1, 11000),
        (1e7, 1e7, 1e7),
        (1e-10, 1e-10, 1e-10),
    ],
)
def test_an_absurd_spacing_is_refused(voxseg, scene, spacing, words):
    save(spaced(scene, spacing), "v.nii")
    voxseg.refuses("v.nii", "v.nii", f"{spacing[1]:g} x", "--spacing", words=words.split())


@pytest.mark.parametrize(
    "spacing",
    [
        (1e-3, 1e-3, 1e-3),
        (4e-6, 4e-6, 4e-5),
        (0.4, 0.4, 10),
        (1e-7,) * 3,
        (2.5e-4, 2.5e-4, 2),
        (3, 3, 3e-3),
    ],
)
def test_unusual_scans_are_read(voxseg, scene, spacing):
    voxseg.reads(save(spaced(scene, spacing), "v.nii"), spaced(scene, spacing))


@pytest.mark.parametrize("thickness", [1e-10, 1e9])
def test_a_single_slice_may_have_any_thickness(voxseg, scene, thickness):
    one = spaced(scene.cropped(np.s_[:, :, :1]), (1, 1, thickness))
    voxseg.reads(save(one, "v.nii"), one)


def test_the_true_spacing_can_be_given(voxseg, scene):
    save(spaced(scene, (3, 3, 1e-5)), "v.nii")
    assert voxseg.info("v.nii")["spacing_mm"] == pytest.approx([3, 3, 1e-5])
    voxseg.reads("v.nii", spaced(scene, (3, 3, 5)), "--spacing", "3x3x5")
    voxseg.refuses("v.nii", "not that of a scan", words=["--spacing", "3x3x1e-4"])


def test_a_further_channel_and_a_batchs_item_are_refused(voxseg, scene):
    save(spaced(scene, (3, 3, 1e-5)), "bad.nii")
    voxseg.refuses(save(scene, "v.nii"), "bad.nii: its spacing", words=["bad.nii", "--align"])
    assert batch(voxseg, "v.nii", "bad.nii", code=1) == (1, 0, 1)
