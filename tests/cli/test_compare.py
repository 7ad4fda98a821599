import json

import nibabel as nib
import numpy as np
import pytest
from phantoms import put
from sklearn.metrics import f1_score

FIRST = np.random.default_rng(1).choice([0, 1, 2, 700], (20, 16, 9))
SECOND = np.where(np.random.default_rng(2).random(FIRST.shape) < 0.05, 2, FIRST)


def test_scores_and_exit_codes(voxseg):
    files = [put("a.nii", FIRST, (1, 1, 2)), put("b.nii.gz", SECOND, (1, 1, 2))]
    report = json.loads(voxseg.run("compare", *files, "--json", code=1).stdout)
    dice = f1_score(FIRST.ravel(), SECOND.ravel(), labels=[1, 2, 700], average=None)
    assert [row["dice"] for row in report["labels"]] == pytest.approx(dice)
    assert report["labels"][2]["volume_ml_b"] == pytest.approx(np.sum(SECOND == 700) * 0.002)
    assert report["differing_voxels"] == np.sum(FIRST != SECOND)
    assert "700" in voxseg.run("compare", *files, "--min-dice", min(dice) - 1e-9).stdout
    voxseg.run("compare", *files, "--min-dice", min(dice) + 1e-9, code=1)


def test_the_same_labels_in_another_order_of_axes_are_identical(voxseg):
    nib.load(put("a.nii", FIRST)).as_reoriented([[1, -1], [0, 1], [2, -1]]).to_filename("b.nii")
    assert voxseg.run("compare", "a.nii", "b.nii").stdout.endswith("identical\n")
    voxseg.run("compare", put("zeros.nii", 0 * FIRST), "zeros.nii")


def test_a_label_that_only_one_has_fails(voxseg):
    other = FIRST.copy()
    other[0, 0, 0] = 9
    voxseg.run("compare", put("a.nii", FIRST), put("b.nii", other), "--min-dice", 0.5, code=1)


@pytest.mark.parametrize(
    ("values", "spacing", "says"),
    [
        (FIRST[1:], (1, 1, 1), "another grid than the first label volume"),
        (FIRST, (1, 1, 2), "another grid"),
        (FIRST + 0.5, (1, 1, 1), "whole numbers"),
        (np.stack([FIRST, FIRST], -1), (1, 1, 1), "several volumes"),
    ],
)
def test_what_cannot_be_compared_is_an_error(voxseg, values, spacing, says):
    files = [put("a.nii", FIRST), put("b.nii", values, spacing)]
    for pair in (files, files[::-1]):
        done = voxseg.run("compare", *pair, "--min-dice", 0, code=3)
        assert says in done.stderr
        assert not done.stdout


@pytest.mark.parametrize(
    "words",
    [["1=3,2=1,700=2"], ["700 = 2, 1=3", "--pair", "2=1"], ["1=3-9,2=1+10,600-800=2"]],
)
def test_pairs_match_labels_of_different_numbers(voxseg, words):
    other = np.select([FIRST == 1, FIRST == 2, FIRST == 700], [3, 1, 2])
    files = [put("a.nii", FIRST), put("b.nii", other)]
    voxseg.run("compare", *files, code=1)
    assert voxseg.run("compare", *files, "--pair", *words).stdout.endswith("identical\n")


def test_a_pair_joins_several_labels_and_leaves_out_the_rest(voxseg):
    sides = np.where(SECOND == 2, np.where(np.indices(FIRST.shape)[0] < 9, 3, 42), SECOND + 1000)
    words = ["compare", put("a.nii", FIRST), put("b.nii", sides), "--pair", "2=3+42"]
    report = json.loads(voxseg.run(*words, "--json", code=1).stdout)
    (row,) = report["labels"]
    assert (row["label"], row["pair"], row["voxels_b"]) == (2, "2=3+42", np.sum(SECOND == 2))
    assert row["dice"] == pytest.approx(f1_score(FIRST.ravel() == 2, SECOND.ravel() == 2))
    assert report["differing_voxels"] == np.sum((FIRST == 2) != (SECOND == 2))
    assert "\n2=3+42 " in voxseg.run(*words, "--min-dice", 0.9).stdout


def test_a_pair_without_voxels_does_not_pass_in_silence(voxseg):
    words = ["compare", put("a.nii", FIRST), "a.nii", "--pair"]
    assert "warning: neither volume has a voxel of 8=9" in voxseg.run(*words, "1=1,8=9").stderr
    assert "neither volume" in voxseg.run(*words, "8=9", code=3).stderr
    voxseg.run(*words, "1=1,2=9", "--min-dice", 0.1, code=1)


@pytest.mark.parametrize(
    ("pairs", "says"),
    [
        ("1:3", "not a pair"),
        ("2=3,42", "'42' is not a pair"),
        ("1=2=3", "not a pair"),
        ("1=", "whole number"),
        ("0=1", "from 1 to 65535"),
        ("1=2+65536", "from 1 to 65535"),
        ("1=9-3", "rising range"),
        ("2=3,2=42", "2 is in both '2=3' and '2=42'"),
        ("1=3-5,2=4", "4 is in both"),
    ],
)
def test_wrong_pairs_are_wrong_usage(voxseg, pairs, says):
    assert says in voxseg.run("compare", "a.nii", "b.nii", "--pair", pairs, code=2).stderr
