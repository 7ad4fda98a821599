"""The bias field, partial volume, noise and outliers."""

import json
from pathlib import Path

import numpy as np
import pytest
from phantoms import T1, T2, agreement, brain, coordinates, get, noise, put, scan, shading

MASK = ("--mask", "nonzero")
FRACTIONS, TRUTH = brain()
INSIDE = TRUTH > 0


def means_in(model):
    return [row["mean"][0] for row in json.loads(Path(model).read_text())["classes"]]


@pytest.mark.parametrize("more", [[], ["--partial-volume"], ["--stop-after", "kmeans"]])
@pytest.mark.parametrize("strength", [0, 0.25])
def test_the_field_is_found_and_takes_no_anatomy(voxseg, strength, more):
    true = shading(TRUTH.shape, strength)
    values = scan(FRACTIONS, field=true)
    words = ["--bias-out", "b.nii", "--corrected", "c.nii", *MASK, *more]
    report = voxseg.segment(put("v.nii", values), *words)
    field = get("b.nii")
    assert np.abs(field - true / true[INSIDE].mean())[INSIDE].mean() < 0.006
    assert field[INSIDE].mean() == pytest.approx(1, abs=0.002)
    assert report["bias_range"][0] == pytest.approx(
        np.percentile(field[INSIDE], [0, 100]), abs=0.02
    )
    assert np.allclose(get("c.nii") * field, values, atol=1e-3)
    assert agreement(voxseg.labels(), TRUTH) > 0.97
    assert report["classes"][2]["sd"][0] == pytest.approx(values[voxseg.labels() == 3].std())


def test_each_channel_has_its_own_field(voxseg):
    fields = [shading(TRUTH.shape), shading(TRUTH.shape)[::-1]]
    first = put("a.nii", scan(FRACTIONS, T1, field=fields[0]))
    second = put("b.nii", 1000 * scan(FRACTIONS, T2, field=fields[1], seed=2))
    voxseg.segment(first, second, "--bias-out", "f.nii", *MASK)
    for found, true in zip(np.moveaxis(get("f.nii"), -1, 0), fields, strict=True):
        assert np.abs(found - true / true[INSIDE].mean())[INSIDE].mean() < 0.006


@pytest.mark.parametrize("background", [0, 3])
def test_a_background_does_not_disturb_the_field(voxseg, background):
    values = scan(FRACTIONS, (70, 110, 150), field=shading(TRUTH.shape))
    values += np.abs(noise(TRUTH.shape, background, 2)) * ~INSIDE
    voxseg.segment(put("v.nii", values), "-k", 4, "--bias")
    assert agreement(voxseg.labels() - 1, TRUTH) > 0.96


def test_a_field_in_one_slice(voxseg):
    fractions, truth = (volume[:, :, 7:8] for volume in brain((120, 110, 15)))
    voxseg.segment(put("v.nii", scan(fractions, field=shading(truth.shape, 0.3))), "--bias", *MASK)
    assert agreement(voxseg.labels(), truth) > 0.98


def test_mixed_voxels_neither_widen_nor_shift_the_classes(voxseg):
    source = put("v.nii", scan(FRACTIONS, sd=3))
    voxseg.segment(source, *MASK)
    plain = agreement(voxseg.labels(), TRUTH)
    voxseg.segment(source, "--partial-volume", "--save-model", "m.json", *MASK)
    assert means_in("m.json") == pytest.approx(T1, abs=0.3)
    variance = json.loads(Path("m.json").read_text())["classes"][0]["variance"][0]
    assert variance == pytest.approx(9, rel=0.1)
    assert 1 - agreement(voxseg.labels(), TRUTH) < (1 - plain) / 3


def test_a_false_rim_goes_and_a_true_layer_stays(voxseg):
    x = np.indices((60, 30, 30))[0]
    values = np.select([x < 15, x == 15, x < 35, x < 40], [100, 180, 300, 200], 100)
    source = put("v.nii", values + noise(x.shape, 4))
    voxseg.segment(source, "--partial-volume", "--rims", 0)
    assert (voxseg.labels()[15] == 2).all()
    voxseg.segment(source, "--partial-volume", "--posteriors", "p.nii")
    assert (voxseg.labels() == np.where(x == 15, 1, values // 100)).all()
    assert (get("p.nii").argmax(-1) + 1 == voxseg.labels()).all()


@pytest.mark.parametrize("rim", [511, 512])
def test_a_false_rim_goes_anywhere_in_a_long_row(voxseg, rim):
    x = np.indices((600, 12, 12))[0]
    values = np.select([x < 200, x < rim, x == rim], [200, 100, 180], 300)
    source = put("v.nii", values + noise(x.shape, 4))
    voxseg.segment(source, "--partial-volume", "--rims", 0)
    assert (voxseg.labels()[rim] == 2).all()
    voxseg.segment(source, "--partial-volume")
    assert (voxseg.labels() == values // 100).all()


def test_the_smoothing_follows_the_noise(voxseg):
    x, y, _ = np.indices((48, 48, 32))
    line = (x == 10) & (y == 20)
    truth = 1 + ((x > 24) | line)
    clean = voxseg.segment(put("v.nii", 100 * truth + noise(x.shape, 10)), "-k", 2)
    assert clean["noise"] == pytest.approx([10], rel=0.1)
    assert (voxseg.labels() == truth).all()
    noisy = voxseg.segment(put("v.nii", 100 * truth + noise(x.shape, 45)), "-k", 2)
    assert agreement(voxseg.labels(), truth) > 0.995
    assert noisy["options"]["beta"] > 3 * clean["options"]["beta"]
    again = voxseg.segment("v.nii", "-k", 2, "--beta", noisy["options"]["beta"])
    assert again["labels_digest"] == noisy["labels_digest"]


def test_denoising_pays_on_a_noisy_scan(voxseg):
    words = [put("v.nii", scan(FRACTIONS, sd=14)), "--partial-volume", "--stop-after", "em", *MASK]
    voxseg.segment(*words)
    before = 1 - agreement(voxseg.labels(), TRUTH)
    voxseg.segment(*words, "--denoise")
    assert 1 - agreement(voxseg.labels(), TRUTH) < before / 2


def extremes(kind):
    x, y, z = coordinates(TRUTH.shape)
    if kind == "hot voxels":
        return (noise(TRUTH.shape, 1, 5) > 2.33) & INSIDE, 2000
    if kind == "metal":
        return (x - 0.2) ** 2 + y**2 + z**2 < 0.22**2, 3000
    return (np.abs(y - 0.3 * np.sin(4 * x)) < 0.07) & (np.abs(z) < 0.07) & INSIDE, 330


@pytest.mark.parametrize("words", [MASK, ("--preset", "brain")], ids=["plain", "preset"])
@pytest.mark.parametrize("kind", ["hot voxels", "metal", "a vessel"])
def test_outliers_neither_claim_a_class_nor_drag_one(voxseg, kind, words):
    where, value = extremes(kind)
    assert 0.005 < where.sum() / INSIDE.sum() < 0.02
    values = scan(FRACTIONS)
    voxseg.segment(put("v.nii", values), "--save-model", "clean.json", *words)
    expected = voxseg.labels()
    values[where] = (value * (1 + noise(TRUTH.shape, 0.05)))[where]
    report = voxseg.segment(put("v.nii", values), "--save-model", "m.json", *words)
    assert means_in("m.json") == pytest.approx(means_in("clean.json"), abs=1)
    assert agreement(voxseg.labels(), expected * ~where) > 0.99
    assert report["outlier_voxels"] == where.sum()


def test_a_small_bright_structure_is_a_class_if_one_is_left_for_it(voxseg):
    where, value = extremes("metal")
    values = np.where(where, value, np.array([0, *T1])[TRUTH]) + noise(TRUTH.shape, 6) * INSIDE
    voxseg.segment(put("v.nii", values), "-k", 4, *MASK)
    assert np.array_equal(voxseg.labels() == 4, where)


def three_tissues(inclusion):
    """Its two cubes of class 4 are a thousandth of the voxels."""
    truth = np.ones((72, 72, 48), np.uint8)
    truth[:36], truth[26:46, 26:46] = 2, 3
    truth[10:15, 10:15, 10:15] = truth[56:61, 56:61, 30:35] = 4
    return truth, np.float32([0, 60, 100, 140, inclusion])[truth] + noise(truth.shape, 8)


@pytest.mark.parametrize("inclusion", [-300, 400, 1500, 30000])
@pytest.mark.parametrize("start", ["init", "priors", "model"])
def test_a_small_class_that_was_given_is_no_outlier(voxseg, start, inclusion):
    truth, values = three_tissues(inclusion)
    priors = np.stack([0.01 + (truth == k) for k in range(1, 5)], -1).astype(np.float32)
    given = {"init": put("i.nii", truth), "priors": put("p.nii", priors), "model": "m.json"}
    voxseg.segment(put("v.nii", values), "--init", given["init"], "--save-model", "m.json")
    report = voxseg.segment("v.nii", f"--{start}", given[start])
    assert np.array_equal(voxseg.labels() == 4, truth == 4)
    assert agreement(voxseg.labels(), truth) > 0.99
    assert report["classes"][3]["mean"] == pytest.approx([inclusion], abs=2)
    assert report["outlier_voxels"] == 0


def test_outliers_within_a_given_class_stay_outliers(voxseg):
    truth, values = three_tissues(30000)
    given = put("i.nii", np.minimum(truth, 3))
    report = voxseg.segment(put("v.nii", values), "--init", given, "--save-model", "m.json")
    assert means_in("m.json") == pytest.approx([60, 100, 140], abs=1)
    assert report["outlier_voxels"] == np.sum(truth == 4)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_volume_gives_sound_maps(voxseg, seed):
    random = np.random.default_rng(seed)
    shape = random.permutation([random.integers(1, 4), random.integers(1, 30), 30])
    scale, offset = [(1, 0), (1e-12, 0), (1e9, 5e10), (1, 1e6)][seed % 4]
    values = offset + scale * np.rint(random.lognormal(2, 1, shape))
    values[random.random(shape) < 0.1 * (seed % 3)] = np.nan
    maps = {"--posteriors": "p.nii", "--fractions": "f.nii", "--corrected": "c.nii"}
    words = ["--denoise", "--rims", 2, *(["--partial-volume"] if seed % 2 else [])]
    voxseg.segment(put("v.nii", values), "-k", 2 + seed % 3, *words, *sum(maps.items(), ()))
    inside = ~np.isnan(values)
    assert np.array_equal(voxseg.labels() > 0, inside)
    assert np.isfinite(get("c.nii")).all()
    for name in ("p.nii", "f.nii"):
        assert get(name).min() >= 0
        assert np.allclose(get(name).sum(-1), inside, atol=1e-5)


def test_doubtful_requests_are_pointed_out(voxseg):
    source = put("v.nii", scan(FRACTIONS))
    assert "--mask nonzero" in voxseg.segment(source, "-k", 4, "--stop-after", "em")["log"]
    voxseg.run("segment", source, "-o", "l.nii", "--no-bias", "--corrected", "c.nii", code=2)
    spiked = get(source)
    spiked[20, 20, 20:23] = -5000
    voxseg.segment(put("spiked.nii", spiked), "--bias")
    voxseg.refuses(put("v.nii", get(source) - 90), "centred", "--no-bias", words=["--bias"])
