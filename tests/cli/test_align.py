"""--align, on heads that have moved by known amounts."""

import json
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import OUT, batch
from heads import Head, tissue_dice
from phantoms import get

FIRST = Head(spacing=(2.5, 2.5, 2.5))
MOVED = Head("T2", spacing=(2, 2, 5), centre=(11, -14, 9), turn=(9, -7, 10))
BRAIN = ("--preset", "brain")


@cache
def values_of(head):
    return np.rint(head.values()).astype(np.int16)


def save(head, name):
    return head.save(name, values_of(head))


def error_mm(matrix, first, moved):
    """The greatest, over the brain."""
    brain = nib.affines.apply_affine(first.affine, np.argwhere(first.tissues() > 0))
    true = np.linalg.inv(moved.to_atlas) @ first.to_atlas
    apart = nib.affines.apply_affine(matrix, brain) - nib.affines.apply_affine(true, brain)
    return np.linalg.norm(apart, axis=1).max()


def segment(voxseg, heads, *words):
    return voxseg.segment(*(save(head, f"{i}.nii") for i, head in enumerate(heads)), *words)


@pytest.mark.parametrize(
    ("first", "moved"),
    [
        (FIRST, MOVED),
        (FIRST, MOVED.but(contrast="FLAIR", spacing=(2, 6, 2), turn=(-15, 0, 0), noise=12)),
        (FIRST, MOVED.but(view=(200, 240, 70), centre=(0, 0, -20))),
        (FIRST, MOVED.but(is_stripped=True)),
        (FIRST.but(is_stripped=True), MOVED),
    ],
    ids=["thick", "coronal", "slab", "stripped", "first stripped"],
)
def test_a_motion_is_found(voxseg, first, moved):
    report = segment(voxseg, [first, moved], "--align")
    (matrix,) = np.array(report["alignments"])
    assert error_mm(matrix, first, moved) < 0.5
    assert matrix[:3, :3] @ matrix[:3, :3].T == pytest.approx(np.eye(3), abs=1e-9)
    assert not report["warnings"]


def test_an_object_of_any_size(voxseg):
    shrunk = np.diag([0.01, 0.01, 0.01, 1])
    inputs = [
        head.save(f"{head.contrast}.nii", values_of(head), shrunk @ head.affine)
        for head in (FIRST, MOVED)
    ]
    (matrix,) = voxseg.segment(*inputs, "--align")["alignments"]
    assert error_mm(np.linalg.inv(shrunk) @ matrix @ shrunk, FIRST, MOVED) < 0.5


def test_the_preset_aligns_only_what_is_on_another_grid(voxseg):
    report = segment(voxseg, [FIRST, FIRST.but(contrast="FLAIR"), MOVED], *BRAIN)
    unmoved, moved = report["alignments"]
    assert np.array_equal(unmoved, np.eye(4))
    assert error_mm(moved, FIRST, MOVED) < 0.5
    assert not report["warnings"]
    assert tissue_dice(voxseg.labels(), FIRST.tissues()) > 0.75


def test_the_channel_is_resampled_where_the_fit_puts_it(voxseg):
    twin = FIRST.but(contrast="T2")
    moved = twin.but(centre=MOVED.centre, turn=MOVED.turn)
    segment(voxseg, [FIRST, moved], "--align", "--bias", "--corrected", "c.nii")
    brain = FIRST.tissues() > 0
    assert np.corrcoef(get("c.nii")[brain, 1], values_of(twin)[brain])[0, 1] > 0.9


def test_without_aligning_the_headers_decide(voxseg):
    first, moved = save(FIRST, "t1.nii"), save(MOVED, "t2.nii")
    voxseg.refuses(first, moved, "another grid", words=[moved])
    voxseg.refuses(first, moved, "another grid", words=[moved, *BRAIN, "--no-align"])
    report = voxseg.segment(first, moved, *BRAIN, "--no-align", "--resample")
    assert np.array_equal(report["alignments"], [np.eye(4)])
    assert "alignments" not in voxseg.segment(first, "--align")


def test_motion_on_one_grid(voxseg):
    moved = FIRST.but(contrast="T2", turn=(4, 0, -3))
    found = segment(voxseg, [FIRST, moved], *BRAIN)
    (warning,) = found["warnings"]
    assert "input 2" in warning
    assert "--no-align" in warning
    assert error_mm(found["alignments"][0], FIRST, moved) < 0.5
    asked = segment(voxseg, [FIRST, moved], *BRAIN, "--align")
    assert (asked["labels_digest"], asked["warnings"]) == (found["labels_digest"], [])
    left = segment(voxseg, [FIRST, moved], *BRAIN, "--no-align")
    assert not left["warnings"]
    assert np.array_equal(left["alignments"], [np.eye(4)])


def test_storage_order_and_threads_change_nothing(voxseg):
    expected = segment(voxseg, [FIRST, MOVED], "--align", "--threads", 1)
    turned = nib.load("1.nii").as_reoriented([[2, -1], [0, 1], [1, -1]])
    nib.save(turned, "turned.nii")
    report = voxseg.segment("0.nii", "turned.nii", "--align", "--threads", 3)
    assert report["alignments"] == expected["alignments"]
    assert report["labels_digest"] == expected["labels_digest"]


def test_the_channels_of_a_file_move_together(voxseg):
    both = np.stack([values_of(MOVED), values_of(MOVED.but(contrast="FLAIR"))], -1)
    inputs = save(FIRST, "t1.nii"), MOVED.save("both.nii", both)
    second, third = voxseg.segment(*inputs, "--channels", "--align")["alignments"]
    assert second == third
    assert error_mm(third, FIRST, MOVED) < 0.5


@pytest.mark.parametrize("offset", [0, 1000.25])
def test_what_a_channel_does_not_cover(voxseg, offset):
    slab = MOVED.but(view=(200, 240, 70))
    inputs = save(FIRST, "t1.nii"), slab.save("t2.nii", np.float32(values_of(slab) + offset))
    to_slab = np.linalg.inv(slab.to_atlas @ slab.affine) @ FIRST.to_atlas @ FIRST.affine
    slices = nib.affines.apply_affine(to_slab, np.moveaxis(np.indices(FIRST.shape), 0, -1))[..., 2]
    beyond = np.abs(slices - (slab.shape[2] - 1) / 2) - slab.shape[2] / 2
    brain = FIRST.tissues() > 1
    covered, uncovered = brain & (beyond < -0.2), brain & (beyond > 0.2)

    report = voxseg.segment(*inputs, *BRAIN, "--no-denoise", "--corrected", "c.nii")
    assert report["no_data_voxels"] == 0
    assert np.mean(voxseg.labels()[uncovered] > 0) > 0.95
    inside = voxseg.labels() > 0
    assert not get("c.nii")[uncovered & inside, 1].any()
    assert get("c.nii")[covered & inside, 1].min() > offset / 2

    report = voxseg.segment(*inputs, "--align")
    assert report["no_data_voxels"] > uncovered.sum()
    assert not voxseg.labels()[uncovered].any()
    assert voxseg.labels()[covered].all()


def random_like(values):
    return np.random.default_rng(1).integers(1, 999, values.shape, np.int16)


@pytest.mark.parametrize(
    ("other", "change", "cause"),
    [
        (MOVED.but(centre=(400, 0, 0)), np.copy, "do not overlap"),
        (MOVED.but(seed=3, size=(1.05, 0.95, 1)), np.copy, "another person"),
        (MOVED, random_like, "nothing in common"),
        (MOVED, np.ones_like, "nothing in common"),
        (MOVED, np.zeros_like, "nothing in common"),
        (MOVED.but(view=(200, 240, 15)), np.copy, "fewer than 4 slices"),
    ],
    ids=["apart", "another person", "noise", "constant", "zeros", "thin"],
)
def test_a_failure_is_an_error(voxseg, other, change, cause):
    path = other.save("other.nii", change(values_of(other)))
    voxseg.refuses(save(FIRST, "t1.nii"), path, cause, words=[path, *BRAIN])


def test_a_batch(voxseg):
    save(FIRST, "t1.nii")
    save(MOVED, "t2.nii")
    MOVED.save("noise.nii", random_like(values_of(MOVED)))
    Path("list.csv").write_text("name,channel 1,channel 2\na,t1.nii,t2.nii\nb,t1.nii,noise.nii\n")
    assert batch(voxseg, "--list", "list.csv", "--align", code=1) == (1, 0, 1)
    (report,) = (json.loads(path.read_text()) for path in OUT.glob("a*.json"))
    assert error_mm(report["alignments"][0], FIRST, MOVED) < 0.5
