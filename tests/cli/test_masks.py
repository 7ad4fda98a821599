import itertools
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scene import SHAPE, nifti_of, patch_header, save

V = Path("v.nii")
MASK = Path("mask.nii")
X, Y, Z = np.indices(SHAPE)
INSIDE = X + 2 * Y + 3 * Z > 20


def mask_of(scene, inside=1, dtype="u1"):
    return nifti_of(scene.but(values=INSIDE * inside), dtype)


@pytest.mark.parametrize(("inside", "dtype"), [(1, "u1"), (255, "u1"), (-1, "i2"), (0.5, "f4")])
def test_voxels_outside_take_no_part(voxseg, scene, inside, dtype):
    mask_of(scene, inside, dtype).to_filename(MASK)
    save(scene.but(values=np.where(INSIDE, scene.values, 9000).astype("i2")), V)
    report = voxseg.reads(V, scene.without(~INSIDE), "--mask", MASK)
    assert report["masked_voxels"] == (~INSIDE).sum()
    assert report["no_data_voxels"] == 0


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, 1), (1, -1, -1)])
def test_another_axis_order(voxseg, scene, axes, flips):
    mask_of(scene).as_reoriented(np.column_stack([axes, flips])).to_filename(MASK)
    voxseg.reads(save(scene, V), scene.without(~INSIDE), "--mask", MASK)


def test_rounded_grid(voxseg, scene):
    mask_of(scene.but(affine=scene.affine.round(3))).to_filename(MASK)
    voxseg.reads(save(scene, V), scene.without(~INSIDE), "--mask", MASK)


@pytest.mark.parametrize(
    "change", [nib.affines.from_matvec(np.eye(3), [0.5, 0, 0]), np.diag([1, 1.02, 1, 1])]
)
def test_elsewhere(voxseg, scene, change):
    mask_of(scene.but(affine=scene.affine @ change)).to_filename(MASK)
    voxseg.refuses(
        save(scene, V), MASK, "image: 24x20x12", "mask: 24x20x12", words=["--mask", MASK]
    )


def test_wrong_masks(voxseg, scene):
    save(scene, V)
    for values, says in [
        (INSIDE.repeat(2, 2), "24x20x24"),
        (INSIDE * 0, "empty"),
        (np.stack([INSIDE] * 2, -1), "several volumes"),
    ]:
        save(scene.but(values=values), MASK, dtype="u1")
        voxseg.refuses(V, MASK, says, words=["--mask", MASK])


def test_nonzero(voxseg, scene):
    stripped = scene.but(values=scene.values * INSIDE).without(~INSIDE)
    voxseg.reads(save(stripped, V), stripped, "--mask", "nonzero")
    # It is the scaled value that counts, although the header rounds the scaling.
    save(stripped.but(values=stripped.values - 3000), V, dtype="i2")
    patch_header(V, scl_slope=0.1, scl_inter=300)
    voxseg.reads(V, stripped.scaled(0.1, 0), "--mask", "nonzero")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
@pytest.mark.parametrize("slope", [1, -2])
@pytest.mark.parametrize("zero", ["least", "greatest"])
def test_nonzero_where_zero_is_at_an_end_of_the_type(voxseg, scene, dtype, slope, zero):
    values = (scene.values - scene.values.min()) * 200 // np.ptp(scene.values) + 1
    end, sign = (np.iinfo(dtype).min, 1) if zero == "least" else (np.iinfo(dtype).max, -1)
    save(scene.but(values=end + sign * values * INSIDE), V, dtype=dtype)
    patch_header(V, scl_slope=slope, scl_inter=-slope * end)
    voxseg.run("segment", V, "-o", "labels.nii", "--mask", "nonzero")
    assert np.array_equal(np.asarray(nib.load("labels.nii").dataobj) > 0, INSIDE)
