"""The ct preset's bones, in a block of muscle whose contents are known exactly."""

import numpy as np
from phantoms import noise, put
from scipy import ndimage

SHAPE, SPACING = (200, 200, 30), (1, 1, 2)
X, Y, Z = np.meshgrid(
    *((np.arange(n) - n // 2) * mm for n, mm in zip(SHAPE, SPACING, strict=True)), indexing="ij"
)
RADIUS = np.hypot(X, Y)


def bone_among(voxseg, *parts, blur=0.5):
    """Where bone is found among parts, as (where, HU), that each cover those before them."""
    values = np.where(RADIUS < 92, 40.0, -1000.0)
    for where, value in parts:
        values[where] = value
    values = np.rint(ndimage.gaussian_filter(values, (blur, blur, 0)) + noise(SHAPE, 8))
    voxseg.segment(put("v.nii", values, SPACING), "--preset", "ct")
    return voxseg.labels() == 5


def test_blur_adds_little_to_a_dense_cortex(voxseg):
    found = bone_among(voxseg, (RADIUS < 12, 800), (RADIUS < 7, -60), blur=1.2)
    assert found[RADIUS < 12].all()
    assert np.sqrt(found.sum() / SHAPE[2] / np.pi) < 12.5


def test_cartilage_is_no_bone_though_marrow_of_its_value_is(voxseg):
    rod = np.hypot(Y, Z) < 9
    rib, cartilage = rod & (X > -50) & (X < 0), rod & (X >= 0) & (X < 50)
    marrow = (np.hypot(Y, Z) < 6) & (X > -47) & (X < -3)
    found = bone_among(voxseg, (cartilage, 145), (rib, 500), (marrow, 145))
    assert found[marrow].all()
    assert found[cartilage & (X > 2) & (X < 9)].mean() < 0.1


def test_marrow_is_found_behind_a_gap_in_a_thin_cortex(voxseg):
    gap = (X > 0) & (np.abs(Y) < 3)
    found = bone_among(voxseg, ((RADIUS < 16) & ~gap, 600), (RADIUS < 14, 80))
    assert found[RADIUS < 12].all()


def test_a_thin_disc_parts_two_vertebrae(voxseg):
    disc = (RADIUS < 18) & (Z >= 0) & (Z < 4)
    found = bone_among(voxseg, (RADIUS < 18, 600), (RADIUS < 15, 200), (disc, 80))
    assert not found[disc].any()
    assert found[(RADIUS < 17) & ~disc].all()


def test_a_long_branch_of_an_artery_is_no_bone(voxseg):
    aorta, branch = np.hypot(X + 60, Y) < 13, (np.hypot(Y, Z) < 3) & (np.abs(X) < 60)
    rib = (np.hypot(Y - 40, Z) < 3) & (np.abs(X) < 60)
    found = bone_among(voxseg, (aorta | branch | rib, 380))
    assert not found[aorta | branch].any()
    assert found[rib].mean() > 0.95
