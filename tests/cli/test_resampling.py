"""Masks that are cropped, and --resample, against SciPy."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from phantoms import get
from scene import every_order, save, write
from scipy import ndimage
from test_nrrd_meta import nrrd, raw

BOX = np.s_[2:22, 3:13, 5:11]


def other_grid(scene, seed):
    """It covers most of the scene, turned and with other steps."""
    random = np.random.default_rng(seed)
    steps = nib.eulerangles.euler2mat(*random.uniform(-0.2, 0.2, 3)) * random.uniform(0.6, 1.7, 3)
    return scene.affine @ nib.affines.from_matvec(steps, random.uniform(-2, 1, 3))


def as_scipy_resamples(values, affine, scene, order):
    """With where it is defined, but for voxels that rounding could decide."""
    places = nib.affines.apply_affine(
        np.linalg.inv(affine) @ scene.affine, np.moveaxis(np.indices(scene.labels.shape), 0, -1)
    )
    within = ((places >= -0.5) & (places < np.array(values.shape) - 0.5)).all(-1)
    is_clear = (np.abs(places % 1 - 0.5) > 1e-4).all(-1)
    sampled = ndimage.map_coordinates(
        values, np.moveaxis(places, -1, 0), order=order, mode="nearest"
    )
    return sampled * within, within, is_clear


@pytest.mark.parametrize("order", list(every_order())[::11], ids=str)
def test_a_cropped_mask_is_zero_elsewhere(voxseg, scene, order):
    inside = np.zeros(scene.labels.shape, "u1")
    inside[BOX] = np.random.default_rng(1).random(inside[BOX].shape) < 0.9
    nib.Nifti1Image(inside, scene.affine).slicer[BOX].as_reoriented(order).to_filename("m.nii")
    voxseg.reads(save(scene, "v.nii"), scene.without(inside == 0), "--mask", "m.nii")


def test_a_smaller_array_without_a_place_is_no_crop(voxseg, scene):
    plain = scene.but(affine=np.eye(4))
    save(plain.cropped(np.s_[:12, :10, :6]), "m.nii")
    voxseg.refuses(save(plain, "v.nii"), "another grid", words=["--mask", "m.nii"])


def test_a_picture_is_not_sent_to_be_resampled(voxseg, scene):
    tifffile.imwrite("m.tif", np.ones(scene.labels.shape[::-1], "u1"))
    voxseg.refuses(save(scene, "v.nii"), "one of them states a place", words=["--mask", "m.tif"])


def test_cropped_labels_start_a_fit_but_are_not_compared_and_a_crop_is_no_channel(voxseg, scene):
    nib.Nifti1Image(np.uint8(scene.labels), scene.affine).slicer[BOX].to_filename("init.nii")
    voxseg.reads(save(scene, "v.nii"), scene, "--init", "init.nii")
    voxseg.run("compare", voxseg.output, "init.nii", code=3)
    voxseg.refuses("v.nii", "--resample", words=["init.nii"])


@pytest.mark.parametrize("seed", range(4))
def test_a_channel_is_interpolated(voxseg, scene, seed):
    affine = other_grid(scene, seed)
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(50, 90, (22, 19, 11)), 1)
    nib.Nifti1Image(values, affine).to_filename("t2.nii")
    expected, within, is_clear = as_scipy_resamples(values, affine, scene, 1)
    report = voxseg.segment(save(scene, "v.nii"), "t2.nii", "--resample")
    labels = voxseg.labels()
    assert np.array_equal((labels > 0)[is_clear], within[is_clear])
    for row in report["classes"]:
        own = expected[labels == row["label"]]
        assert (row["mean"][1], row["sd"][1]) == pytest.approx((own.mean(), own.std()), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_mask_takes_the_nearest_voxel(voxseg, scene, seed):
    affine = other_grid(scene, seed)
    mask = np.uint8(np.random.default_rng(seed).random((22, 19, 11)) < 0.7)
    nib.Nifti1Image(mask, affine).to_filename("m.nii")
    expected, _, is_clear = as_scipy_resamples(mask, affine, scene, 0)
    voxseg.segment(save(scene, "v.nii"), "--mask", "m.nii", "--resample", "--mask-out", "used.nii")
    assert np.array_equal(get("used.nii")[is_clear], expected[is_clear])


def test_priors_of_a_finer_grid(voxseg, scene):
    fine = np.eye(3, dtype="f4")[3 - scene.labels].repeat(3, 0)
    affine = scene.affine @ nib.affines.from_matvec(np.diag([1 / 3, 1, 1]), [-1 / 3, 0, 0])
    nib.Nifti1Image(fine, affine).to_filename("p.nii")
    voxseg.segment(save(scene, "v.nii"), "--priors", "p.nii", "--resample")
    assert np.array_equal(voxseg.labels(), 4 - scene.labels)


def test_what_lies_elsewhere_or_nowhere_is_refused(voxseg, scene):
    far = save(scene.but(affine=nib.affines.from_matvec(np.eye(3), [500, 0, 0])), "far.nii")
    voxseg.refuses(save(scene, "v.nii"), far, "do not overlap", words=[far, "--resample"])
    nib.AnalyzeImage(scene.values[1:], None).to_filename("nowhere.img")
    voxseg.refuses("v.nii", "no place", words=["nowhere.img", "--resample"])


def test_a_segmentation_in_layers_is_inside_where_any_is(voxseg, scene):
    layers = np.stack([scene.labels == 1, np.indices(scene.labels.shape)[1] > 9]).astype("u1")
    stored = scene.but(values=layers)
    header = nrrd(stored, dimension=4, directions="none {}", kinds="list domain domain domain")
    mask = write(Path("m.seg.nrrd"), header + raw(stored))
    voxseg.reads(save(scene, "v.nii"), scene.without(~layers.any(0)), "--mask", mask)
