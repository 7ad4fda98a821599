"""The ct preset's anatomy, and --mask body."""

import numpy as np
import pytest
from bodies import SPACING, X, Y, dice, patient, porous, tube
from phantoms import coordinates, get, noise, put, shading
from scipy import ndimage

LABELS = {
    "air": 0,
    "blanket": 0,
    "windpipe": 1,
    "gas": 1,
    "lungs": 2,
    "fat": 3,
    "muscle": 4,
    "organ": 4,
    "aorta": 4,
    "cortex": 5,
    "marrow": 5,
}


def check_parts(labels, places):
    for name, label in LABELS.items():
        core = ndimage.binary_erosion(places[name], border_value=1)
        assert not core.any() or np.mean(labels[core] == label) > 0.97, name


@pytest.mark.parametrize(
    "kind",
    [{}, {"agent": 170}, {"agent": 380}, {"marrow": 30}, {"marrow": 190}, {"lung": -400}],
    ids=str,
)
def test_each_part_gets_its_label(voxseg, kind):
    values, places = patient(**kind)
    voxseg.segment(put("v.nii", values, SPACING), "--preset", "ct")
    check_parts(voxseg.labels(), places)
    assert dice(voxseg.labels() == 2, places["lungs"]) > 0.97
    assert np.mean(voxseg.labels()[places["table"]] > 0) < 0.15


@pytest.mark.parametrize("fill", [None, -3024, -1024])
def test_lungs_that_the_field_of_view_cuts_open(voxseg, fill):
    values, places = patient()
    seen = tube(0, 0, 104)
    box = np.s_[35:-35, 20:-20]
    values = np.where(seen, values, fill) if fill else values
    voxseg.segment(put("v.nii", values[box], SPACING), "--preset", "ct")
    assert dice(voxseg.labels() == 2, (places["lungs"] & (seen | (not fill)))[box]) > 0.95


def test_bedding_that_the_field_of_view_cuts_off_is_no_lung(voxseg):
    values, places = patient()
    box = np.s_[45:-45, 19:-19]
    voxseg.segment(put("v.nii", values[box], SPACING), "--preset", "ct")
    assert dice(voxseg.labels() == 2, places["lungs"][box]) > 0.95


def test_the_bases_of_the_lungs_and_a_single_slice(voxseg):
    values, places = patient()
    values[..., 20:22], places["lungs"][..., 20:22] = -1024, False
    for box in (np.s_[..., :20], np.s_[..., :22], np.s_[..., 30:31]):
        voxseg.segment(put("v.nii", values[box], SPACING), "--preset", "ct")
        assert dice(voxseg.labels() == 2, places["lungs"][box]) > 0.95


def test_a_mouse_has_the_same_anatomy(voxseg):
    values, places = patient()
    voxseg.segment(put("v.nii", values, np.array(SPACING) / 12), "--preset", "ct")
    assert dice(voxseg.labels() == 2, places["lungs"]) > 0.95
    assert dice(voxseg.labels() == 5, places["cortex"] | places["marrow"]) > 0.85


@pytest.mark.parametrize("words", [[], ["--rims", 0], ["--partial-volume"]], ids=str)
def test_fractions_follow_the_anatomy(voxseg, words):
    values, places = patient(agent=380, marrow=30, lung=-900)
    report = voxseg.segment(
        put("v.nii", values, SPACING), "--preset", "ct", "--fractions", "f.nii", *words
    )
    fractions = get("f.nii")
    for name in ("lungs", "gas", "aorta", "marrow"):
        core = ndimage.binary_erosion(places[name], np.ones((3, 3, 3)))
        assert fractions[core, LABELS[name] - 1].mean() > 0.95, name
    for row in report["classes"][1:]:
        assert row["fraction_ml"] == pytest.approx(row["volume_ml"], rel=0.07), row["name"]


def test_a_mask_of_your_own_only_says_what_is_labelled(voxseg):
    values, places = patient()
    source = put("v.nii", values, SPACING)
    voxseg.segment(source, "--preset", "ct", "--mask", "none")
    whole = voxseg.labels()
    assert whole.all()
    assert dice(whole == 2, places["lungs"]) > 0.97
    voxseg.segment(source, "--preset", "ct", "--mask", put("m.nii", X > 50, SPACING))
    assert np.array_equal(voxseg.labels() > 0, X > 50)
    assert np.mean((voxseg.labels() == whole)[X > 50]) > 0.999


@pytest.mark.parametrize(
    "change",
    [
        lambda hu: hu + 1024,
        lambda hu: hu - 1024,
        lambda hu: hu + 150,
        lambda hu: hu / 1000 + 1,
        lambda hu: hu / 2,
        lambda hu: (hu - hu.mean()) / hu.std(),
        lambda hu: hu.clip(-175, 250),
        lambda hu: hu.clip(-1000, 200),
    ],
)
def test_other_units_are_refused(voxseg, change):
    source = put("v.nii", change(patient()[0]), SPACING)
    voxseg.refuses(source, "Hounsfield", words=["--preset", "ct"])


@pytest.mark.parametrize("words", [["--thresholds", "-500,200"], ["-k", "3"]])
def test_so_they_are_without_the_presets_classes(voxseg, words):
    values = patient()[0]
    voxseg.segment(put("v.nii", values, SPACING), "--preset", "ct", *words)
    source = put("shifted.nii", values + 1024, SPACING)
    voxseg.refuses(source, "Hounsfield", words=["--preset", "ct", *words])


def test_a_part_from_within_a_body_needs_no_air(voxseg):
    values, places = patient()
    box = np.s_[60:110, 28:80, :15]
    voxseg.segment(put("v.nii", values[box], SPACING), "--preset", "ct")
    check_parts(voxseg.labels(), {name: where[box] for name, where in places.items()})


def test_the_body_in_ct_and_in_mr(voxseg):
    values, places = patient()
    body = tube(0, 0, 140, 100)
    dark = places["lungs"] | places["gas"] | places["windpipe"] | places["cortex"]
    signal = np.select([~body | dark, places["fat"]], [0, 900], 400) * shading(body.shape, 0.3)
    magnitude = np.hypot(signal + noise(body.shape, 25), noise(body.shape, 25, 2))
    for scan in (values, magnitude):
        voxseg.segment(put("v.nii", scan, SPACING), "--mask", "body", "--mask-out", "m.nii")
        assert dice(get("m.nii") > 0, body) > 0.99
        assert not get("m.nii")[Y < -110].any()


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0)])
def test_a_specimen_keeps_its_pores_and_loses_its_holder(voxseg, axes):
    pores = porous(0.15)
    x, y, z = coordinates(pores.shape)
    core, holder = np.hypot(x, y) + 0 * z < 0.7, np.abs(np.hypot(x, y) + 0 * z - 0.93) < 0.02
    values = 5000 + 20000 * core * (1 - pores) + 4000 * holder + noise(pores.shape, 700)
    source = put("v.nii", values.transpose(axes), (0.005,) * 3)
    report = voxseg.segment(source, "--mask", "body", "-k", 2, "--partial-volume")
    assert dice(voxseg.labels() > 0, core.transpose(axes)) > 0.98
    assert report["classes"][0]["percent"] == pytest.approx(100 * pores[core].mean(), rel=0.2)


def test_wide_pores_that_the_surface_cuts_open_count(voxseg):
    x, y, z = coordinates((160, 160, 100))
    core = np.hypot(x, y) + 0 * z < 0.85
    field = ndimage.gaussian_filter(noise(core.shape, 1), 4)
    pores = field > np.quantile(field, 0.85)
    values = 200 + ndimage.gaussian_filter(1000.0 * (core & ~pores), 0.7) + noise(core.shape, 40)
    report = voxseg.segment(put("v.nii", values), "--mask", "body", "-k", 2, "--partial-volume")
    assert report["classes"][0]["percent"] == pytest.approx(100 * pores[core].mean(), rel=0.08)


def test_the_dents_of_a_solid_specimen_are_no_pores(voxseg):
    x, y, z = coordinates((120, 120, 120))
    bumps = ndimage.gaussian_filter(noise((120, 120, 120), 1), 6)
    stone = np.sqrt(x * x + y * y + z * z) + 0.02 * bumps / bumps.std() < 0.8
    source = put("v.nii", 200 + 1000 * stone + noise(stone.shape, 40))
    voxseg.segment(source, "--mask", "body", "--thresholds", 700)
    assert np.sum(voxseg.labels() == 1) < 0.003 * stone.sum()


@pytest.mark.parametrize("background", [20, 5000])
def test_a_specimens_blurred_surface_is_no_pore(voxseg, background):
    x, y, z = coordinates((72, 72, 40))
    core = ndimage.gaussian_filter(1.0 * (np.hypot(x, y) + 0 * z < 0.75), 0.6)
    source = put("v.nii", background + 200 * core + noise(core.shape, 9))
    words = ["--mask", "body", "-k", 2, "--partial-volume", "--fractions", "f.nii"]
    pores, solid = voxseg.segment(source, *words)["classes"]
    assert dice(voxseg.labels() > 0, core > 0.5) > 0.99
    assert pores["percent"] < 0.2
    assert pores["fraction_ml"] < 0.002 * solid["fraction_ml"]
