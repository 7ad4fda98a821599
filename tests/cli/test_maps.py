"""Posteriors, uncertainty and fractions, and the phantoms that have them."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import T1, T2, brain, get, put, scan
from scene import save
from scipy import ndimage, special, stats

MASK = ("--mask", "nonzero")
MAPS = ("--posteriors", "p.nii", "--uncertainty", "u.nii", "--fractions", "f.nii")
FRACTIONS, TRUTH = brain((40, 44, 36))
INSIDE = TRUTH > 0


def log_densities(values, model, weighted):
    return np.stack(
        [
            stats.multivariate_normal(row["mean"], row["covariance"]).logpdf(values)
            + weighted * np.log(row["weight"])
            for row in json.loads(Path(model).read_text())["classes"]
        ],
        -1,
    )


@pytest.mark.parametrize("last", ["em", "metropolis", "mmd", "gibbs", "icm", "mean-field"])
def test_posteriors_are_those_of_the_model_and_the_neighbours(voxseg, last):
    values = np.stack([scan(FRACTIONS, T1, 20), scan(FRACTIONS, T2, 30, seed=2)], -1)
    spacing = (1, 1, 2)
    words = ["--channels", *MASK, *(["--stop-after"] if last == "em" else ["--optimizer"]), last]
    plain = voxseg.segment(put("v.nii", values, spacing), *words)
    report = voxseg.segment("v.nii", "--save-model", "m.json", *words, *MAPS)
    assert report["labels_digest"] == plain["labels_digest"]

    scores = log_densities(values, "m.json", last == "em")
    distances = np.linalg.norm((np.indices((3, 3, 3)).T - 1) * spacing, axis=-1).T
    weights = report["options"]["beta"] / np.where(distances > 0, distances, np.inf)
    for k in range(3 * (last != "em")):
        scores[..., k] += ndimage.correlate(
            1.0 * (voxseg.labels() == k + 1), weights, mode="constant"
        )
    expected = special.softmax(scores, -1) * INSIDE[..., None]
    assert np.abs(get("p.nii") - expected).max() < 0.005
    assert np.abs(get("u.nii") - special.entr(get("p.nii")).sum(-1) / np.log(3)).max() < 1e-4
    assert np.mean((get("p.nii").argmax(-1) + 1 == voxseg.labels())[INSIDE]) > 0.995
    wrong = voxseg.labels() != TRUTH
    assert get("u.nii")[wrong].mean() > 2 * get("u.nii")[INSIDE & ~wrong].mean()


def test_after_kmeans_the_nearest_mean_is_the_most_probable(voxseg):
    source = put("v.nii", scan(FRACTIONS, sd=12))
    voxseg.segment(source, "--stop-after", "kmeans", "--posteriors", "p.nii", *MASK)
    assert np.array_equal((get("p.nii").argmax(-1) + 1) * INSIDE, voxseg.labels())
    assert 0.8 < get("p.nii").max(-1)[INSIDE].mean() < 0.99


@pytest.mark.parametrize("words", [MASK, ("--preset", "brain")], ids=["plain", "preset"])
@pytest.mark.parametrize("sd", [1, 4, 8])
def test_fractions_give_the_volumes_and_beat_the_posteriors(voxseg, sd, words):
    voxseg.segment(put("v.nii", scan(FRACTIONS, sd=sd)), *MAPS, *words)
    assert get("f.nii").sum((0, 1, 2)) == pytest.approx(FRACTIONS.sum((0, 1, 2)), rel=0.02)
    assert np.allclose(get("f.nii").sum(-1), INSIDE, atol=1e-6)
    assert np.std(get("f.nii") - FRACTIONS) < 0.8 * np.std(get("p.nii") - FRACTIONS)


@pytest.mark.parametrize("contrasts", [1, 3])
def test_the_phantom_is_its_fractions_times_its_field(voxseg, contrasts):
    words = ["--size", "96x96x80", "--partial-volume", "--bias", 30, "--contrasts", contrasts]
    outputs = ["--truth", "t.nii", "--fractions", "true.nii", "--bias-out", "b.nii"]
    voxseg.run("phantom", "-o", "v.nii", "--noise", 10, "--spacing", "1x1x1.2", *words, *outputs)
    true = get("true.nii")
    assert nib.load("v.nii").header.get_zooms()[:3] == pytest.approx((1, 1, 1.2))
    assert np.array_equal(true.argmax(-1) + 1, get("t.nii"))
    assert 0.05 < np.mean(true.max(-1) < 1) < 0.3
    assert (get("b.nii").min(), get("b.nii").max()) == pytest.approx((0.85, 1.15))
    means = np.array([[100, 300, 200], [200, 150, 300], [300, 100, 100]])[:, :contrasts]
    residuals = get("v.nii") - (true @ means).squeeze() * get("b.nii")
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 10), abs=0.05)

    voxseg.segment("v.nii", "--channels", "--bias", *MAPS)
    assert get("f.nii").sum((0, 1, 2), float) == pytest.approx(true.sum((0, 1, 2), float), rel=0.02)
    assert np.std(get("f.nii") - true) < 0.8 * np.std(get("p.nii") - true)


def test_a_second_contrast_finds_sheets_thinner_than_a_voxel(voxseg):
    words = ["--size", "96x96x24", "--spacing", "1x1x4", "--partial-volume", "--contrasts", 2]
    voxseg.run("phantom", "-o", "v.nii", "--noise", 4, "--fractions", "true.nii", *words)
    voxseg.segment("v.nii", "--channels", "--fractions", "f.nii")
    assert get("f.nii").sum((0, 1, 2), float) == pytest.approx(
        get("true.nii").sum((0, 1, 2), float), rel=0.02
    )


def test_volumes_follow_the_labels_of_a_model(voxseg):
    rows = [
        {"label": n, "mean": mean, "variance": 40} for n, mean in zip((9, 300, 4), T1, strict=True)
    ]
    Path("m.json").write_text(json.dumps({"classes": rows}))
    voxseg.segment(put("v.nii", scan(FRACTIONS)), "--model", "m.json", *MAPS, *MASK)
    for name in ("p.nii", "f.nii"):
        labels = np.array([4, 9, 300])[get(name).argmax(-1)]
        assert np.mean((labels == voxseg.labels())[INSIDE]) > 0.95


@pytest.mark.parametrize("name", ["p.nii.gz", "p.nrrd", "p.mha"])
def test_4d_outputs_lie_on_the_grid(voxseg, scene, name):
    voxseg.segment(save(scene, "v.nii"), "--posteriors", name)
    if name.endswith(".gz"):
        assert nib.load(name).shape == (*scene.labels.shape, 3)
        assert np.allclose(nib.load(name).affine, scene.affine, atol=1e-4)
    voxseg.reads("v.nii", scene, "--priors", name, "--prior-weight", 1)


def test_maps_are_checked_before_the_work(voxseg, scene):
    source = save(scene, "v.nii")
    voxseg.refuses(source, "p.tif", "several volumes", words=["--posteriors", "p.tif"], code=2)
    voxseg.refuses(source, "u.png", words=["--uncertainty", "u.png"], code=2)
    voxseg.refuses(source, "f.txt", words=["--fractions", "f.txt"], code=2)
    voxseg.refuses(source, "no/c.nii", words=["--corrected", "no/c.nii"], code=4)
    voxseg.refuses(source, "v.nii", words=["--corrected", "v.nii"], code=4)
