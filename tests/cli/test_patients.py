"""Lesions, cavities and further contrasts, under --preset brain."""

from pathlib import Path

import numpy as np
import pytest
from heads import CSF, GREY, WHITE, Head, dice, table_of, tissue_dice
from patients import (
    ball,
    huge_ventricles,
    painted,
    white_matter_lesions,
    with_fluid,
    with_lesions,
    with_thick_skull,
)
from phantoms import get
from PIL import Image
from scipy import ndimage

BRAIN = ("--preset", "brain")
ALL = (*BRAIN, "--structures", "structures.nii", "--lesions", "lesions.nii")
HEAD = Head()
VOXEL_ML = 0.008
LESION = 99
VENTRICLES = (4, 43)


def patient(contrasts, where):
    heads = [HEAD.but(contrast=name) for name in contrasts]
    return [head.save(f"{head.contrast}.nii", with_lesions(head, where)) for head in heads]


@pytest.mark.parametrize("contrasts", ["FLAIR", "T1", "T2", "T1 FLAIR", "FLAIR T1", "T1 T2 FLAIR"])
def test_lesions_are_found_and_count_as_white_matter(voxseg, contrasts):
    true = white_matter_lesions(HEAD)
    report = voxseg.segment(*patient(contrasts.split(), true), *ALL)
    found, structures = get("lesions.nii"), get("structures.nii")
    assert set(np.unique(found)) == {0, 1}
    assert dice(found > 0, true) > 0.7
    assert np.mean(voxseg.labels()[true] == 3) > (0.7 if contrasts == "T1" else 0.9)
    assert np.array_equal(structures == LESION, found > 0)
    assert dice(np.isin(structures, VENTRICLES), np.isin(HEAD.parts(), (4, 31, 43, 63))) > 0.8
    assert report["lesions_ml"] == pytest.approx(found.sum() * VOXEL_ML)
    assert report["lesion_count"] == ndimage.label(found, np.ones((3, 3, 3)))[1]
    assert report["structures"][-1]["name"] == "Lesion"
    assert not report["warnings"]


@pytest.mark.parametrize("contrasts", ["FLAIR", "T1", "T2", "T1 T2 FLAIR"])
def test_a_healthy_head_has_no_lesions_to_speak_of(voxseg, contrasts):
    inputs = [HEAD.but(contrast=name).save(f"{name}.nii") for name in contrasts.split()]
    assert voxseg.segment(*inputs, *BRAIN)["lesions_ml"] < 1.5


def test_a_tumour_is_a_lesion_with_its_oedema_and_changes_no_mean(voxseg):
    centre = (28, 5, 22)
    core, oedema = ball(HEAD, centre, 12), ball(HEAD, centre, 24) & (HEAD.tissues() > 1)
    flair = HEAD.but(contrast="FLAIR")
    healthy = voxseg.segment(HEAD.save("a.nii"), flair.save("b.nii"), *BRAIN)
    # The core enhances in the T1, and looks like grey matter in the FLAIR.
    HEAD.save("a.nii", painted(HEAD, core, 230, with_lesions(HEAD, oedema)))
    flair.save("b.nii", painted(flair, core, 140, with_lesions(flair, oedema)))
    report = voxseg.segment("a.nii", "b.nii", *ALL)
    assert dice(get("lesions.nii") > 0, oedema | core) > 0.85
    assert np.mean(get("lesions.nii")[core]) > 0.9
    assert tissue_dice(voxseg.labels() * ~oedema, HEAD.tissues() * ~oedema) > 0.88
    grey = [own["classes"][1]["volume_ml"] for own in (healthy, report)]
    assert grey[1] == pytest.approx(grey[0], rel=0.03)


@pytest.mark.parametrize("contrast", ["T1", "T2", "FLAIR"])
def test_fluid_in_a_cavity_is_csf_and_in_no_solid_structure(voxseg, contrast):
    head = HEAD.but(contrast=contrast)
    cavity = ball(head, (-36, 0, 14), 27) & (head.tissues() > 0)
    voxseg.segment(head.save("v.nii", with_fluid(head, cavity)), *ALL)
    assert np.mean(voxseg.labels()[cavity] == 1) > 0.9
    assert np.mean(np.isin(get("structures.nii")[cavity], CSF)) > 0.9


@pytest.mark.parametrize("contrast", ["T1", "FLAIR"])
def test_huge_ventricles_are_ventricles(voxseg, contrast):
    head = HEAD.but(contrast=contrast)
    true = huge_ventricles(head)
    report = voxseg.segment(head.save("v.nii", with_fluid(head, true)), *ALL)
    assert true.sum() * VOXEL_ML > 100
    assert dice(np.isin(get("structures.nii"), VENTRICLES), true) > 0.88
    assert report["lesions_ml"] < 3


def test_a_brain_is_found_behind_a_thick_skull(voxseg):
    head = HEAD.but(size=(0.9, 0.9, 0.9))
    voxseg.segment(head.save("v.nii", with_thick_skull(head)), *BRAIN)
    assert tissue_dice(voxseg.labels(), head.tissues()) > 0.88


def test_dura_that_enhances_is_no_white_matter(voxseg):
    brain = ndimage.binary_closing(HEAD.tissues() > 1, iterations=3)
    dura = ndimage.binary_dilation(brain) & ~brain
    voxseg.segment(HEAD.save("v.nii", painted(HEAD, dura, 300)), *BRAIN)
    assert np.mean(voxseg.labels()[dura] == 3) < 0.05


def test_what_is_ignored_is_a_lesion_with_the_tissue_of_its_place(voxseg):
    marked = white_matter_lesions(HEAD)
    source = HEAD.save("v.nii", with_fluid(HEAD, marked))
    report = voxseg.segment(source, *ALL, "--ignore", HEAD.save("i.nii", np.uint8(marked)))
    assert get("lesions.nii")[marked].all()
    assert np.mean(voxseg.labels()[marked] == 3) > 0.9
    assert report["lesions_ml"] >= marked.sum() * VOXEL_ML


def mean_dice(voxseg, *inputs):
    voxseg.segment(*inputs, *BRAIN)
    return np.array([dice(voxseg.labels() == k, HEAD.tissues() == k) for k in (1, 2, 3)])


@pytest.mark.parametrize("noise", [4, 20, 45])
def test_more_channels_are_no_worse_than_one(voxseg, noise):
    first = HEAD.but(noise=noise).save("T1.nii")
    t2, flair = (HEAD.but(contrast=name).save(f"{name}.nii") for name in ("T2", "FLAIR"))
    alone = mean_dice(voxseg, first)
    assert np.all(mean_dice(voxseg, first, t2, flair) > alone - 0.01)
    # A clean T2 helps a noisy T1, and a channel of noise does no harm.
    assert np.all(mean_dice(voxseg, first, t2)[1:] > alone[1:] + (0.02 if noise > 4 else -0.01))
    useless = HEAD.but(contrast="T2", noise=200).save("useless.nii")
    assert np.all(mean_dice(voxseg, first, useless) > alone - 0.015)


def test_tissues_structures_and_fractions_agree(voxseg):
    inputs = patient(["T1", "FLAIR"], white_matter_lesions(HEAD))
    report = voxseg.segment(*inputs, *ALL, "--fractions", "f.nii")
    labels, structures = voxseg.labels(), get("structures.nii")
    # The ventral diencephalon has both grey and white matter.
    has_one = ~np.isin(structures, (28, 60, LESION))
    assert np.array_equal(table_of([CSF, GREY, WHITE])[structures][has_one], labels[has_one])
    assert np.all(labels[~has_one] > 1)
    rows = {row["label"]: row for row in report["structures"]}
    total = sum(row["fraction_ml"] for row in rows.values())
    assert total == pytest.approx(get("f.nii").sum(dtype=float) * VOXEL_ML, rel=1e-3)
    for number in (2, 3, 4, 10, 17):
        assert rows[number]["fraction_ml"] == pytest.approx(rows[number]["volume_ml"], rel=0.15)


def test_a_pallidum_as_bright_as_white_matter_does_not_collapse(voxseg):
    true = np.isin(HEAD.parts(), (13, 52))
    voxseg.segment(HEAD.save("v.nii", painted(HEAD, true, 150)), *ALL)
    assert dice(np.isin(get("structures.nii"), (13, 52)), true) > 0.65


@pytest.mark.parametrize("is_stripped", [False, True])
@pytest.mark.parametrize("contrasts", ["T1", "T1 T2"])
def test_fluid_that_is_rounded_down_to_zero_leaves_no_holes(voxseg, contrasts, is_stripped):
    fine = Head(spacing=(1.5, 1.5, 3), is_stripped=is_stripped)
    heads = [fine.but(contrast=name) for name in contrasts.split()]
    volumes = [np.rint(head.values()).astype(np.int16) for head in heads]
    zeros = np.isin(fine.parts(), VENTRICLES) & (np.random.default_rng(1).random(fine.shape) < 0.1)
    volumes[0][zeros] = 0
    paths = [
        head.save(f"{head.contrast}.nii", own) for head, own in zip(heads, volumes, strict=True)
    ]
    voxseg.segment(*paths, *BRAIN)
    assert np.mean(voxseg.labels()[zeros] == 1) > 0.95
    assert not voxseg.labels()[~ndimage.binary_fill_holes(volumes[0] != 0) & is_stripped].any()


def test_rims_can_still_be_dissolved(voxseg):
    source = HEAD.save("v.nii")
    plain, dissolved = (voxseg.segment(source, *BRAIN, *more) for more in ((), ("--rims", 1)))
    assert dissolved["classes"][1]["voxels"] < plain["classes"][1]["voxels"]


def test_a_preview_shows_the_lesions(voxseg):
    def lesion_pixels(source):
        voxseg.segment(source, *BRAIN, "--preview", "p.png")
        pixels = np.asarray(Image.open("p.png").convert("RGB"), int)[:720]
        return np.sum((pixels[..., 0] > pixels[..., 1] + 120) & (pixels[..., 2] > pixels[..., 1]))

    assert lesion_pixels(*patient(["FLAIR"], white_matter_lesions(HEAD))) > 200
    assert lesion_pixels(HEAD.save("healthy.nii")) < 20


def test_only_a_head_under_the_atlas_has_lesions(voxseg):
    source, words = HEAD.save("v.nii"), ("--lesions", "l.nii")
    voxseg.refuses(source, "--lesions", "--preset brain", words=words, code=2)
    voxseg.refuses(source, "--atlas none", words=(*words, *BRAIN, "--atlas", "none"), code=2)
    voxseg.run("phantom", "-o", "phantom.nii", "--size", "64x64x64")
    voxseg.refuses("phantom.nii", "no human head", "--lesions", words=(*words, *BRAIN))
    assert not Path("l.nii").exists()


def test_a_plexus_as_bright_as_white_matter_counts_to_its_ventricle(voxseg):
    head = HEAD.but(spacing=(1.5, 1.5, 2), view=(160, 200, 160), is_stripped=True)
    fluid = np.isin(head.parts(), (4, 31, 43, 63))
    plexus = ndimage.binary_erosion(fluid) & np.isin(head.parts(), (31, 63))
    plexus[::2] = False
    voxseg.segment(head.save("v.nii", painted(head, plexus, 150)), *ALL, "--fractions", "f.nii")
    assert np.isin(get("structures.nii")[plexus], VENTRICLES).mean() > 0.85
    assert get("f.nii")[plexus, 0].mean() > 0.75
