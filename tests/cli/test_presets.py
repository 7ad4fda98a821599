import json
from pathlib import Path

import numpy as np
import pytest
from phantoms import T1, T2, agreement, brain, get, mix, noise, put, scan, shading
from scipy import ndimage

FRACTIONS, TRUTH = brain()
BRAIN_NAMES = ["CSF", "grey matter", "white matter"]
HOUNSFIELD = np.array([-1000, -820, -100, 45, 700])


@pytest.mark.parametrize(("preset", "means"), [("brain", T1), ("brain-t2", T2)])
@pytest.mark.parametrize("levels", [20, 4000])
def test_brain(voxseg, preset, means, levels):
    values = scan(FRACTIONS, means, field=shading(TRUTH.shape))
    source = put("v.nii", np.rint(values * levels / values.max()))
    report = voxseg.segment(source, "--preset", preset, "--save-model", "m.json")
    assert agreement(voxseg.labels(), TRUTH) > 0.98
    assert not voxseg.labels()[TRUTH == 0].any()
    assert [row["name"] for row in report["classes"]] == BRAIN_NAMES
    assert report["options"]["preset"] == preset
    table = voxseg.run("classify", source, "--model", "m.json", "-o", "c.nii").stdout
    assert [line.split(maxsplit=6)[6] for line in table.splitlines()] == ["name", *BRAIN_NAMES]


def test_brain_in_thick_slices_with_two_contrasts(voxseg):
    fractions, truth = brain((64, 64, 14))
    inputs = [
        put(f"{seed}.nii", scan(fractions, means, 9, shading(truth.shape), seed), (1, 1, 4.5))
        for seed, means in enumerate([T1, T2])
    ]
    voxseg.segment(*inputs, "--preset", "brain")
    assert agreement(voxseg.labels(), truth) > 0.97


def test_any_option_overrides_its_preset(voxseg):
    source = put("v.nii", scan(FRACTIONS))
    off = ["--no-bias", "--no-denoise", "--no-partial-volume", "--optimizer", "gibbs", "-k", 4]
    plain = voxseg.segment(source, "--optimizer", "gibbs", "-k", 4)
    preset = ["--preset", "brain"]
    for words in (preset + off, off + preset):
        report = voxseg.segment(source, "--mask", "none", *words)
        assert report["labels_digest"] == plain["labels_digest"]
        assert "name" not in report["classes"][0]
    half = TRUTH * (np.indices(TRUTH.shape)[0] < 30)
    report = voxseg.segment(source, "--mask", put("m.nii", half), "--beta", 0.5, *preset)
    assert np.array_equal(voxseg.labels() > 0, half > 0)
    assert report["options"]["beta"] == 0.5


def test_names_follow_the_tissues_in_the_order_of_priors(voxseg):
    priors = put("p.nii", ndimage.gaussian_filter(FRACTIONS, (2, 2, 2, 0))[..., [1, 2, 0]])
    report = voxseg.segment(put("v.nii", scan(FRACTIONS)), "--preset", "brain", "--priors", priors)
    assert [row["name"] for row in report["classes"]] == [*BRAIN_NAMES[1:], "CSF"]
    assert agreement(np.array([0, 2, 3, 1])[voxseg.labels()], TRUTH) > 0.98
    priors = put("p.nii", get(priors) * [1, 1, 0])
    assert (
        "name" not in voxseg.segment("v.nii", "--preset", "brain", "--priors", priors)["classes"][0]
    )


def chest(without=None, sd=15):
    """Blurred as by a scanner. An absent tissue's place is taken by soft tissue."""

    def tissue_at(x, y, z):
        radius = np.hypot(x, y) + 0 * z
        places = [
            radius > 0.85,
            radius > 0.7,
            np.hypot(x - 0.3, y) < 0.3,
            np.hypot(x + 0.4, y) < 0.2,
        ]
        labels = np.select(places, [1, 3, 2, 5], 4)
        return np.where(labels == without, 4, labels)

    fractions = ndimage.gaussian_filter(mix(tissue_at, (90, 90, 6), 5), (0.6, 0.6, 0, 0))
    return fractions @ HOUNSFIELD + noise(fractions.shape[:3], sd), fractions


@pytest.mark.parametrize("without", [None, 1, 2, 3, 5])
@pytest.mark.parametrize(("sd", "words"), [(10, []), (35, []), (20, ["--partial-volume"])])
def test_ct_is_sound_without_a_tissue(voxseg, without, sd, words):
    values, fractions = chest(without, sd)
    report = voxseg.segment(
        put("v.nii", values, (1, 1, 5)), "--preset", "ct", "--mask", "none", *words
    )
    labels = voxseg.labels()
    names = [row["name"] for row in report["classes"]]
    assert names == ["air", "lung", "fat", "soft tissue", "bone"]
    for label in range(1, 6):
        if label == without:
            assert np.mean(labels == label) < 0.01
        else:
            assert np.mean(labels[fractions[..., label - 1] > 0.99] == label) > 0.95
    assert np.mean(labels[fractions[..., 4] == 0] == 5) < 0.001
    assert not (labels[fractions[..., :2].sum(-1) > 0.05] == 5).any()


def test_ct_takes_metal_and_padding(voxseg):
    values, _ = chest()
    values[:3], values[45:48, 20:23] = -3024, 20000
    voxseg.segment(put("v.nii", values), "--preset", "ct", "--fractions", "f.nii")
    assert not voxseg.labels()[:3].any()
    assert (voxseg.labels()[45:48, 20:23] == 5).all()
    assert np.allclose(get("f.nii").sum(-1), voxseg.labels() > 0)


def test_ct_gives_way_to_other_classes(voxseg):
    values, _ = chest()
    source = put("v.nii", values)
    assert len(voxseg.segment(source, "--preset", "ct", "-k", 3)["classes"]) == 3
    rows = [{"label": 7, "mean": -900, "variance": 1e4}, {"label": 8, "mean": 0, "variance": 1e4}]
    Path("m.json").write_text(json.dumps({"classes": rows}))
    voxseg.segment(source, "--preset", "ct", "--model", "m.json")
    assert list(np.unique(voxseg.labels())) == [0, 7, 8]
    voxseg.refuses(source, "one channel", words=[source, "--preset", "ct"])
