"""A CT's structures, their measures and its quality."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torsos
from bodies import dice
from phantoms import get, noise, put
from torsos import SPACING, head, trunk

WORDS = ("--preset", "ct", "--structures", "s.nii")
LEAST_DICE = {
    torsos.LEFT: 0.97,
    torsos.RIGHT: 0.97,
    torsos.AIRWAYS: 0.7,
    torsos.SUBCUTANEOUS: 0.93,
    torsos.VISCERAL: 0.9,
    torsos.MUSCLE: 0.85,
    torsos.BONE: 0.85,
}


def volumes(report):
    return np.array([row["volume_ml"] for row in report["structures"]])


@pytest.mark.parametrize("touching", [False, True])
def test_each_structure_is_found(voxseg, touching):
    values, truth = trunk(touching=touching)
    report = voxseg.segment(put("v.nii", values, SPACING), *WORDS)
    found = get("s.nii")
    for label, least in LEAST_DICE.items():
        assert dice(found == label, truth == label) > least, label
    assert not np.any(found == torsos.CRANIAL)
    assert np.array_equal(found > 0, voxseg.labels() > 0)
    assert np.array_equal(np.isin(found, (1, 2)), voxseg.labels() == 2)
    assert report["quality"]["score"] == 1
    assert not report["warnings"]


def test_structures_change_no_label(voxseg):
    source = put("v.nii", trunk()[0], SPACING)
    voxseg.segment(source, "--preset", "ct")
    plain = voxseg.labels()
    voxseg.segment(source, *WORDS)
    assert np.array_equal(voxseg.labels(), plain)


def test_a_lone_lung_keeps_its_side(voxseg):
    values, truth = trunk(lungs=(-850, 40))
    voxseg.segment(put("v.nii", values, SPACING), *WORDS)
    assert dice(get("s.nii") == torsos.LEFT, truth == torsos.LEFT) > 0.97
    assert not np.any(get("s.nii") == torsos.RIGHT)


def test_sides_follow_the_header(voxseg):
    values, truth = trunk()
    voxseg.segment(put("v.nii", values[::-1, ::-1], (-2.5, -2.5, 4)), *WORDS)
    for label in (torsos.LEFT, torsos.MUSCLE):
        assert dice(get("s.nii")[::-1, ::-1] == label, truth == label) > LEAST_DICE[label]


def test_one_slice_gives_a_body_composition(voxseg):
    values, truth = (volume[..., 5:6] for volume in trunk())
    voxseg.segment(put("v.nii", values, SPACING), *WORDS)
    for label in (torsos.SUBCUTANEOUS, torsos.VISCERAL, torsos.MUSCLE):
        assert dice(get("s.nii") == label, truth == label) > LEAST_DICE[label], label


def test_a_head_has_a_cranial_cavity_and_no_warning(voxseg):
    values, truth = head()
    report = voxseg.segment(put("v.nii", values, SPACING), *WORDS)
    assert dice(get("s.nii") == torsos.CRANIAL, truth == torsos.CRANIAL) > 0.95
    assert not volumes(report)[:3].any()
    assert report["structures"][0]["percentile_15"] is None
    assert not report["warnings"]


@pytest.mark.parametrize("fraction", [0, 0.75])
def test_densitometry_is_that_of_the_inputs_own_values(voxseg, fraction):
    values = trunk(lungs=(-920, -820))[0]
    values = np.rint(values + noise(values.shape, 25, 2)) + fraction
    report = voxseg.segment(put("v.nii", values, SPACING), *WORDS, "--denoise")
    for row in report["structures"][:7]:
        own = values[get("s.nii") == row["label"]]
        assert row["voxels"] == own.size
        assert row["mean"] == pytest.approx([own.mean()], abs=0.01)
        assert row["percent_below_950"] == pytest.approx(100 * np.mean(own < -950))
        assert row["percentile_15"] == np.floor(np.sort(own)[(15 * own.size - 1) // 100])


def test_the_slice_table_has_their_areas(voxseg):
    voxseg.segment(put("v.nii", trunk()[0], SPACING), *WORDS, "--slice-table", "t.tsv")
    volume_of = {"tissue": voxseg.labels(), "structure": get("s.nii")}
    rows = list(csv.DictReader(Path("t.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 80 * (5 + 9)
    for row in rows:
        voxels = np.sum(volume_of[row["kind"]][..., int(row["slice"])] == int(row["label"]))
        assert float(row["area_mm2"]) == pytest.approx(voxels * 2.5 * 2.5)


@pytest.mark.parametrize("words", [["-k", 3], ["--thresholds", "-500,0,100,200"]], ids=str)
def test_they_need_the_presets_classes(voxseg, words):
    source = put("v.nii", trunk()[0], SPACING)
    voxseg.refuses(source, "own classes", words=[*WORDS, *words], code=2)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda: trunk(lungs=(-200, -200))[0], "no lung was found in what looks like a chest"),
        (lambda: trunk()[0] + noise((156, 120, 80), 160, 2), "noise"),
        (lambda: np.where(trunk()[1] == torsos.SUBCUTANEOUS, -30, trunk()[0]), "fat and soft"),
    ],
    ids=["dense lungs", "noise", "oedema"],
)
def test_a_doubtful_scan_says_why(voxseg, change, says):
    report = voxseg.segment(put("v.nii", change(), SPACING), "--preset", "ct")
    assert report["quality"]["score"] < 0.8
    assert any(says in warning for warning in report["warnings"])


@pytest.mark.parametrize("seed", range(8))
def test_no_volume_jumps(voxseg, seed):
    """The patient is cropped, padded, lengthened, shifted in value and made noisier."""
    random = np.random.default_rng(seed)
    values, _ = trunk()
    plain = volumes(voxseg.segment(put("v.nii", values, SPACING), *WORDS))
    before = get("s.nii")
    kept = np.s_[random.integers(14) : -1 - random.integers(13), :, random.integers(20) :]
    longer = ((0, 0), (0, 0), (random.integers(120), 0))
    values = np.pad(values[kept], longer, "edge")
    values = values + random.uniform(-15, 15) + noise(values.shape, random.uniform(0, 35), seed + 5)
    margins = [random.integers(0, 12, 2), random.integers(0, 12, 2), (0, random.integers(2))]
    values = np.pad(np.rint(values), margins, constant_values=[0, -1000, -1024, -3024][seed % 4])
    found = volumes(voxseg.segment(put("v.nii", values, SPACING), *WORDS))
    voxels = np.bincount(np.pad(before[kept], longer, "edge").ravel(), minlength=10)[1:]
    expected = voxels * plain.sum() / np.count_nonzero(before)
    assert found == pytest.approx(expected, rel=0.08, abs=15)
