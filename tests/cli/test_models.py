"""Saving models, starting from them or from labels, and classifying with them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scene import SHAPE, blobs, save, write

V = Path("v.nii")
MODEL = Path("model.json")
TYPED = """{"format": 1, "covariance": "diagonal", "classes": [
  {"label": 3, "mean": [20], "variance": [9]},
  {"label": 1, "mean": [60], "variance": [16]},
  {"label": 700, "mean": [100], "variance": [25]}
]}
"""


def write_model(means, spreads, weights=None):
    field = "variance" if spreads.ndim == 2 else "covariance"
    classes = [
        {"label": k + 1, "mean": mean.tolist(), field: spread.tolist()}
        | ({} if weights is None else {"weight": weights[k]})
        for k, (mean, spread) in enumerate(zip(means, spreads, strict=True))
    ]
    return write(MODEL, json.dumps({"classes": classes}).encode())


@pytest.mark.parametrize(
    ("channels", "covariance"), [(1, "diagonal"), (3, "diagonal"), (3, "full"), (3, "tied")]
)
def test_saved_model_reloads_to_the_same_bits(voxseg, channels, covariance):
    save(blobs(4, channels, 2), V)
    words = ["--channels", "--stop-after", "em"]
    fit = voxseg.segment(V, *words, "-k", 4, "--covariance", covariance, "--save-model", MODEL)
    kept = voxseg.segment(V, *words, "--model", MODEL, "--keep-model", "--save-model", "again")
    assert Path("again").read_bytes() == MODEL.read_bytes()
    classified = voxseg.classify(V, MODEL, "--channels")
    assert fit["labels_digest"] == kept["labels_digest"] == classified["labels_digest"]
    assert [stage["name"] for stage in classified["stages"]] == ["read", "classify", "write"]


@pytest.mark.parametrize(
    "data",
    [
        TYPED.encode(),
        TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        TYPED.replace("[\n", "[ // tissues\n").replace("[20]", "2e1").encode(),
        TYPED.replace('"label": 3', '"name": "Liquor ü", "label": 3.0').encode(),
    ],
    ids=["plain", "bom and crlf", "utf-16", "comment and lone number", "name"],
)
def test_typed_model_brings_its_labels(voxseg, scene, data):
    expected = np.array([0, 3, 1, 700])[scene.labels]
    for command in ["classify", "segment"]:
        report = voxseg.segment(save(scene, V), "--model", write(MODEL, data), command=command)
        assert voxseg.labels().dtype == np.uint16
        assert np.array_equal(voxseg.labels(), expected)
        assert [row["label"] for row in report["classes"]] == [1, 3, 700]
        assert "warning" not in report["log"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("[16]", "[0]", 'class 2 (label 1): "variance" holds 0'),
        ("[16]", "[16, 4]", 'class 2 (label 1): "variance" has 2 values'),
        ("[60]", '["60"]', 'class 2 (label 1): "mean" holds "60"'),
        ("[60]", "[NaN]", 'class 2, at or after "mean"'),
        ("[60]", "[1e999]", 'class 2, at or after "mean"'),
        ('"mean": [100], ', "", 'class 3 (label 700): "mean" is missing'),
        ("[9]", '[9], "mean": [1]', '"mean" is given twice'),
        ("[9]", '[9], "weight": 1', 'class 2 (label 1): "weight" is missing'),
        ("[9]", '[9], "weight": -1', 'class 1 (label 3): "weight" is negative'),
        ("700", "3", 'class 3 (label 3): "label" belongs to an earlier class'),
        ("700", "70000", 'class 3 (label 70000): "label"'),
        ('"format": 1', '"format": 2', "reads format 1"),
        ("diagonal", "full", 'class 1: "covariance" is missing'),
        ("]}\n]}", "]}", "ends too early"),
        (TYPED, "[]", 'no "classes"'),
    ],
)
def test_wrong_model(voxseg, scene, old, new, says):
    MODEL.write_text(TYPED.replace(old, new))
    voxseg.refuses(save(scene, V), MODEL, says, words=["--model", MODEL])


@pytest.mark.parametrize(
    ("matrix", "says"),
    [([[1, 0.5], [0, 1]], "is not symmetric"), ([[1, 2], [2, 1]], "is not positive definite")],
)
def test_wrong_covariance(voxseg, scene, matrix, says):
    write_model(np.eye(2), np.array([np.eye(2), matrix]))
    voxseg.refuses(
        save(scene, V), f'class 2 (label 2): "covariance" {says}', words=[V, "--model", MODEL]
    )


def test_model_that_does_not_suit(voxseg, scene):
    MODEL.write_text(TYPED.replace("[9]", '[9], "wieght": 1'))
    voxseg.refuses(save(scene, V), '"wieght" may be meant', words=["--model", MODEL])
    MODEL.write_text(TYPED.replace("[9]", '[9], "proportion": 1'))
    voxseg.refuses(V, '"proportion" may be meant', words=["--model", MODEL])
    MODEL.write_text(TYPED.replace('"classes"', '"weights": [1, 2, 3], "classes"'))
    voxseg.refuses(V, '"weights" may be meant', words=["--model", MODEL])
    MODEL.write_text(TYPED.replace("[9]", '[9], "colour": 1'))
    assert '"colour" is not a field' in voxseg.classify(V, MODEL)["warnings"][0]
    voxseg.refuses(V, MODEL, "and the input has 2", words=[V, "--model", MODEL])
    voxseg.refuses(V, MODEL, "-k asks for 4", words=["--model", MODEL, "-k", 4])
    voxseg.refuses(V, "is an input", words=["--model", MODEL, "--save-model", MODEL], code=4)
    write_model(np.arange(300)[:, None], np.ones((300, 1)))
    voxseg.refuses(V, MODEL, "voxseg classify", words=["--model", MODEL])


def test_initial_labels_bring_their_order(voxseg, scene):
    named = scene.but(labels=np.array([0, 9, 2, 5])[scene.labels])
    random = np.random.default_rng(1)
    rough = np.where(random.random(SHAPE) < 0.2, random.choice([0, 2, 5, 9], SHAPE), named.labels)
    save(scene.but(values=rough), "init.nii", dtype="u1")
    voxseg.reads(save(scene, V), named, "--init", "init.nii")
    for values, says in [(rough / 4, "whole numbers"), (rough > 0, "1 labels")]:
        save(scene.but(values=values), "init.nii", dtype="f4")
        voxseg.refuses(V, "init.nii", says, words=["--init", "init.nii"])


@pytest.mark.parametrize("classes", [2, 300])
def test_ties_go_to_the_lowest_label(voxseg, scene, classes):
    write_model(np.full((classes, 1), 50), np.ones((classes, 1)))
    MODEL.write_text(json.dumps({"classes": json.loads(MODEL.read_text())["classes"][::-1]}))
    voxseg.classify(save(scene, V), MODEL)
    assert np.all(voxseg.labels() == 1)


@pytest.mark.parametrize("classes", [1, 6, 400])
def test_full_covariances_and_weights_agree_with_numpy(voxseg, classes):
    random = np.random.default_rng(1)
    scene = blobs(3, 5, 1)
    means = random.standard_normal((classes, 5))
    roots = np.eye(5) + random.standard_normal((classes, 5, 5)) / 4
    covariances = roots @ roots.transpose(0, 2, 1)
    weights = random.uniform(0.1, 5, classes)
    voxseg.classify(save(scene, V), write_model(means, covariances, weights), "--channels")
    apart = scene.values[..., None, :] - means
    costs = np.einsum("...ki,kij,...kj->...k", apart, np.linalg.inv(covariances), apart)
    costs += np.linalg.slogdet(covariances)[1] - 2 * np.log(weights)
    assert np.mean(voxseg.labels() == costs.argmin(-1) + 1) >= 0.999


@pytest.mark.parametrize("offset", [0, 1e6])
def test_calibration_table_agrees_with_numpy(voxseg, scene, offset):
    """The classes overlap heavily, so the runner-up is never far."""
    count = int(os.environ.get("VOXSEG_TABLE_SAMPLES", "1000"))
    random = np.random.default_rng(1)
    means = (random.standard_normal((40000, 64)) / 4).round(4)
    variances = random.uniform(0.8, 1.25, means.shape).round(4)
    samples = random.standard_normal((count, 64))
    save(scene.but(values=samples.reshape(100, -1, 1, 64) + offset), V)
    voxseg.classify(V, write_model(means + offset, variances), "--channels")

    table = np.hstack([0.5 / variances, -means / variances]).T
    bias = (0.5 * (means**2 / variances + np.log(variances))).sum(1)
    regrets = []
    for part, labels in zip(
        samples.reshape(-1, 100, 64), voxseg.labels().reshape(-1, 100), strict=True
    ):
        costs = np.hstack([part**2, part]) @ table + bias
        regrets += list(costs[np.arange(100), labels - 1] - costs.min(1))
    print(f"{np.count_nonzero(regrets)} of {count} differ, by {max(regrets):.1e} nats at most")
    assert np.count_nonzero(regrets) <= count / 1000
    assert max(regrets) < 1e-3
