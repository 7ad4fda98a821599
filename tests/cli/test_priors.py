import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import agreement, get, noise, put
from scipy import ndimage, special, stats

X = np.indices((48, 30, 20))[0]
TRUTH = 1 + X // 16
# The first and the last class look the same.
VALUES = np.array([0, 200, 100, 200])[TRUTH] + noise(X.shape, 20)
PRIORS = np.stack([ndimage.gaussian_filter(1.0 * (k == TRUTH), 4) for k in (1, 2, 3)], -1)


def prior_files(priors=PRIORS):
    return [put(f"p{k + 1:02}.nii", priors[..., k]) for k in range(priors.shape[-1])]


@pytest.mark.parametrize("optimizer", ["metropolis", "mmd", "gibbs", "icm", "mean-field"])
@pytest.mark.parametrize("more", [[], ["--bias", "--partial-volume", "--denoise"]])
def test_priors_tell_apart_what_looks_the_same(voxseg, optimizer, more):
    source = put("v.nii", VALUES)
    voxseg.segment(source, "--optimizer", optimizer, *more, "--priors", *prior_files())
    assert agreement(voxseg.labels(), TRUTH) > 0.995


def test_every_way_to_give_them(voxseg):
    source = put("v.nii", VALUES)
    digest = voxseg.segment(source, "--priors", *prior_files())["labels_digest"]
    flipped = nib.load(put("all.nii", PRIORS)).as_reoriented([[0, -1], [2, 1], [1, 1]])
    flipped.to_filename("flipped.nii")
    for name in ["p%02d.nii", "all.nii", "flipped.nii", put("scaled.nii", 256 * PRIORS)]:
        assert voxseg.segment(source, "--priors", name)["labels_digest"] == digest


@pytest.mark.parametrize("weight", [0, 0.25, 0.5, 0.8])
def test_the_weight_is_that_of_atropos(voxseg, weight):
    rows = [{"label": k + 1, "mean": m, "variance": 1600} for k, m in enumerate([200, 100, 180])]
    Path("m.json").write_text(json.dumps({"classes": rows}))
    priors = 0.01 + PRIORS
    words = ["--model", "m.json", "--keep-model", "--stop-after", "em", "--posteriors", "p.nii"]
    report = voxseg.segment(
        put("v.nii", VALUES), *words, "--prior-weight", weight, "--priors", put("all.nii", priors)
    )
    scores = stats.norm([200, 100, 180], 40).logpdf(VALUES[..., None])
    expected = special.softmax(scores + weight / (1 - weight) * np.log(priors), -1)
    assert np.abs(get("p.nii") - expected).max() < 0.001 + 0.05 * weight
    assert np.mean(expected.argmax(-1) + 1 == voxseg.labels()) > 0.995
    assert report["options"]["prior_weight"] == weight


def test_zero_rules_out_and_no_prior_at_all_leaves_it_to_the_data(voxseg):
    values = 100 * TRUTH + noise(X.shape, 5)
    priors = PRIORS.copy()
    priors[20:24, ..., 1] = 0
    priors[40:] = np.nan
    voxseg.segment(put("v.nii", values), "--priors", put("all.nii", priors))
    assert not (voxseg.labels()[20:24] == 2).any()
    assert (voxseg.labels()[40:] == 3).all()


def test_wrong_priors_are_refused(voxseg):
    source = put("v.nii", VALUES)
    first, second, third = prior_files()

    def refuses(*says, words, code=3):
        voxseg.refuses(source, *says, words=words, code=code)

    refuses(first, "1 volume", words=["--priors", first])
    refuses(first, "-k asks for 4", words=["-k", 4, "--priors", first, second, third])
    small = put("small.nii", PRIORS[1:, ..., 0])
    refuses(small, "another grid", words=["--priors", first, small])
    scores = put("scores.nii", noise(X.shape, 1))
    refuses(scores, "no probabilities", words=["--priors", first, scores])
    refuses("q1.nii", words=["--priors", "q%d.nii"])
    init = put("init.nii", TRUTH)
    refuses(init, "the priors are for 2", words=["--init", init, "--priors", first, second])
    refuses(third, words=["--uncertainty", third, "--priors", first, third], code=4)
    other = put("other.nii", 255 * PRIORS[..., 1])
    refuses("same scale", words=["--priors", first, other])
