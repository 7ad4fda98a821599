"""--mask body on specimens whose outlines are known."""

import numpy as np
import pytest
from bodies import SPACING, dice, patient, tube
from phantoms import get, noise, put
from scipy import ndimage

SHAPE = (96, 96, 56)
X, Y, _ = (axis - (n - 1) / 2 for axis, n in zip(np.indices(SHAPE), SHAPE, strict=True))
RADIUS = np.hypot(X, Y)
CORE = RADIUS < 38


def rock(porosity=0.2, size=2):
    field = ndimage.gaussian_filter(noise(SHAPE, 1, 4), size)
    return field > np.quantile(field, porosity)


def foam(porosity=0.7):
    field = np.abs(ndimage.gaussian_filter(noise(SHAPE, 1, 5), 3))
    return field < np.quantile(field, 1 - porosity)


def felt(fibres=70):
    """Straight fibres 5 voxels thick, many of which touch no other."""
    random = np.random.default_rng(6)
    axes = np.zeros(SHAPE, bool)
    for _ in range(fibres):
        way = random.normal(size=3)
        line = random.uniform(0, SHAPE) + np.outer(np.arange(-150, 150), way / np.linalg.norm(way))
        axes[tuple(line[((line >= 0) & (line < SHAPE)).all(1)].astype(int).T)] = True
    return ndimage.distance_transform_edt(~axes) < 2.3


MEDIA = {"rock": rock, "foam": foam, "felt": felt}


def imaged(density, air=5000, solid=20000):
    blurred = ndimage.gaussian_filter(1.0 * density, 0.6) + noise(density.shape, 0.04)
    return air + (solid - air) * blurred


def outline(voxseg, values, spacing=(0.02,) * 3):
    """The mask and the warnings."""
    words = ["--mask", "body", "--thresholds", values.mean()]
    report = voxseg.segment(put("v.nii", values, spacing), *words)
    return voxseg.labels() > 0, report["warnings"]


def check_outline(voxseg, values, true):
    found, warnings = outline(voxseg, values)
    assert dice(found, true) > 0.97
    assert not warnings


@pytest.mark.parametrize("medium", MEDIA)
@pytest.mark.parametrize("radius", [30, 46, 52])
def test_a_cylinder_keeps_its_shape_up_to_the_edge(voxseg, medium, radius):
    true = radius > RADIUS
    found, _ = outline(voxseg, imaged(MEDIA[medium]() & true))
    assert not found[radius + 1.5 < RADIUS].any()
    assert dice(found, true) > (0.93 if medium == "felt" else 0.98)


@pytest.mark.parametrize("medium", MEDIA)
@pytest.mark.parametrize("box", [np.s_[:], np.s_[:40, :40, :40], np.s_[..., :1]], ids=str)
def test_a_crop_has_no_outside(voxseg, medium, box):
    assert outline(voxseg, imaged(MEDIA[medium]())[box])[0].all()


def test_a_crop_at_the_surface_has_one(voxseg):
    check_outline(voxseg, imaged(rock() & (X < 15)), X < 15)


@pytest.mark.parametrize("medium", ["rock", "foam"])
@pytest.mark.parametrize("values", [(5000, 20000), (-1000, 1800)], ids=str)
@pytest.mark.parametrize("circle", [44, 50, np.inf])
def test_neither_units_nor_a_zeroed_circle_matter(voxseg, medium, values, circle):
    check_outline(voxseg, imaged(MEDIA[medium]() & CORE, *values) * (circle > RADIUS), CORE)


@pytest.mark.parametrize(("medium", "least_dice"), [("foam", 0.97), ("rock", 0.94)])
@pytest.mark.parametrize("circle", [44, np.inf])
def test_a_specimen_may_be_as_dense_as_water(voxseg, medium, least_dice, circle):
    """The rock passes for a patient, and so loses the pores that its surface cuts."""
    values = imaged(MEDIA[medium]() & CORE, -1000, 100) * (circle > RADIUS)
    assert dice(outline(voxseg, values)[0], CORE) > least_dice


def test_pores_that_are_a_fifth_of_the_core_count(voxseg):
    check_outline(voxseg, imaged(rock(0.3, 4) & CORE), CORE)


def test_a_longer_core_gets_the_same_outline(voxseg):
    values = imaged(rock() & CORE & ((X < 0) | (Y < 0)))[..., :20]
    short = outline(voxseg, values)[0]
    long = outline(voxseg, np.pad(values, ((0, 0), (0, 0), (0, 180)), "symmetric"))[0]
    assert dice(long[..., :20], short) > 0.995


@pytest.mark.parametrize("values", [(5000, 20000), (-1000, 2300)], ids=str)
@pytest.mark.parametrize(
    "around",
    [
        0.3 * (~CORE & (RADIUS < 44)),
        0.3 * (RADIUS < 44),
        0.3 * (np.hypot(X - 3, Y) < 43),
        0.3 * (np.abs(RADIUS - 44) < 3),
        1.0 * (np.abs(RADIUS - 44) < 1),
    ],
    ids=["sleeve", "bath", "off centre", "tube", "bright wall"],
)
def test_a_sleeve_or_a_bath_is_outside(voxseg, values, around):
    density = np.where(rock() & CORE, 1, around)
    check_outline(voxseg, imaged(density, *values) * (RADIUS < 50), CORE)


def test_a_layer_that_may_be_the_specimens_own_stays_with_a_warning(voxseg):
    box = np.maximum(np.abs(X), np.abs(Y)) < 42
    found, warnings = outline(voxseg, imaged(np.where(rock() & CORE, 1, 0.3 * box)))
    assert dice(found, box) > 0.97
    assert "sleeve or a bath" in warnings[0]


def test_a_matrix_with_bright_grains_is_no_bath(voxseg):
    check_outline(voxseg, imaged(CORE * np.where(rock(0.7), 1, 0.4)), CORE)


@pytest.mark.parametrize("medium", ["rock", "foam"])
def test_a_notch_is_no_pore(voxseg, medium):
    true = CORE & ((X < 0) | (Y < 0))
    found, _ = outline(voxseg, imaged(MEDIA[medium]() & true))
    assert dice(found, true) > 0.94
    assert not found[(X > 12) & (Y > 12)].any()


@pytest.mark.parametrize("scale", [1, 1 / 12])
def test_a_patient_and_a_mouse_get_the_ct_presets_body(voxseg, scale):
    values, spacing = patient()[0][..., 10:30], scale * np.array(SPACING)
    found, warnings = outline(voxseg, values, spacing)
    voxseg.segment("v.nii", "--preset", "ct")
    assert np.array_equal(found, voxseg.labels() > 0)
    assert dice(found, tube(0, 0, 140, 100)[..., 10:30]) > 0.98
    assert not warnings


def test_the_ct_preset_takes_no_round_patient_for_a_vessel(voxseg):
    values = imaged(np.where(rock() & (RADIUS < 30), 1, 0.4) * CORE, -1000, 1500)
    assert dice(outline(voxseg, values, (2, 2, 2))[0], RADIUS < 30) > 0.97
    voxseg.segment("v.nii", "--preset", "ct", "--thresholds", 300)
    assert dice(voxseg.labels() > 0, CORE) > 0.97


def test_fractions_change_no_label(voxseg):
    words = [put("v.nii", imaged(rock() & CORE)[..., :24]), "--mask", "body", "-k", 2]
    voxseg.segment(*words)
    plain = voxseg.labels()
    voxseg.segment(*words, "--fractions", "f.nii")
    assert np.array_equal(voxseg.labels(), plain)
    assert np.allclose(get("f.nii").sum(-1), plain > 0, atol=1e-3)
