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
