"""Atlas files, and making one from label maps."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from heads import ATLAS, Head, dice, read_atlas, tissue_dice
from phantoms import get, put

COARSE = Head(spacing=(3, 3, 3))


def test_the_built_in_atlas_is_small_credited_and_sound():
    header, starts, _, weights = read_atlas(ATLAS)
    assert ATLAS.stat().st_size <= 5_000_000
    assert "SynthSeg" in header["source"]
    assert (np.add.reduceat(weights.astype(int), starts) == 255).all()


def test_an_atlas_of_the_users_own_maps_labels_another_head(voxseg):
    if voxseg.is_sanitized:
        pytest.skip("it takes too long under the sanitizers")
    heads = [Head(turn=(8, 0, 5), centre=(20, 0, 70)), Head(size=(0.9, 0.95, 0.9), seed=2)]
    maps = [head.save(f"{i}.nii.gz", head.parts()) for i, head in enumerate(heads)]
    voxseg.run("atlas", *maps, "-o", "own.atlas", "--source", 'Drawn, "for a test"')
    header = read_atlas("own.atlas")[0]
    assert (header["source"], header["maps"]) == ('Drawn, "for a test"', 2)
    assert all(label.get("weight", 1) == 1 for label in header["labels"])
    head = Head("T2", turn=(-10, 5, 0), seed=3)
    report = voxseg.segment(head.save("v.nii"), "--atlas", "own.atlas", "--structures", "s.nii")
    assert report["atlas"]["used"]
    assert tissue_dice(voxseg.labels(), head.tissues()) > 0.85
    for number in (10, 49):
        assert dice(get("s.nii") == number, head.parts() == number) > 0.7


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda parts: np.where(parts == 17, 999, parts), "label 999"),
        (lambda parts: np.minimum(parts, 3), "no label 42"),
        (lambda parts: parts[::-1], "does not lie as its header says"),
    ],
)
def test_a_map_that_would_spoil_an_atlas_is_refused(voxseg, change, cause):
    source = COARSE.save("map.nii", change(COARSE.parts()))
    message = voxseg.run("atlas", source, "-o", "own.atlas", code=3).stderr
    assert "map.nii" in message
    assert cause in message
    assert not Path("own.atlas").exists()


def changed(data=lambda plain: plain, **keys):
    line, _, packed = ATLAS.read_bytes().partition(b"\n")
    header = json.dumps(json.loads(line) | keys, separators=(",", ":"))
    return header.encode() + b"\n" + zlib.compress(data(zlib.decompress(packed)), 1)


def in_format_1(**keys):
    """The built-in atlas, as the release with that format had it."""
    line, _, packed = ATLAS.read_bytes().partition(b"\n")
    now = json.loads(line)
    header = {"voxseg_atlas": 1} | {key: now[key] for key in ("size", "spacing", "origin")}
    header |= {"labels": [label["number"] for label in now["labels"]], "shares": now["entries"]}
    return json.dumps(header | keys, separators=(",", ":")).encode() + b"\n" + packed


def test_an_atlas_of_format_1_has_the_built_in_weights_and_a_new_one_has_its_own(voxseg):
    def structures(*words):
        voxseg.segment(source, *words, "--structures", "s.nii")
        return get("s.nii").copy()

    source = COARSE.save("v.nii")
    expected = structures("--preset", "brain")
    Path("old.atlas").write_bytes(in_format_1())
    assert np.array_equal(structures("--atlas", "old.atlas"), expected)
    labels = read_atlas(ATLAS)[0]["labels"]
    Path("even.atlas").write_bytes(changed(labels=[label | {"weight": 1} for label in labels]))
    # The built-in weight of the thalamus is 2.
    assert np.sum(structures("--atlas", "even.atlas") == 10) < np.sum(expected == 10)


def test_a_schedule_without_coarse_levels_still_registers(voxseg):
    schedule = read_atlas(ATLAS)[0]["schedule"]
    for step in (*schedule["search"], *schedule["coarse"]):
        step["level"] = min(step["level"], 1)
    Path("own.atlas").write_bytes(changed(schedule=schedule | {"outline_level": 1}))
    voxseg.segment(COARSE.save("v.nii"), "--atlas", "own.atlas")
    assert tissue_dice(voxseg.labels(), COARSE.tissues()) > 0.75


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda: b"", "no voxseg atlas"),
        (lambda: ATLAS.read_bytes()[:-1000], "cut short"),
        (lambda: changed(voxseg_atlas=3), "later voxseg"),
        (lambda: changed(size=[10**9, 161, 137]), "limits"),
        (lambda: changed(spacing="wide"), "another type"),
        (lambda: in_format_1(labels=[0, 9999]), "9999"),
        (lambda: in_format_1(labels=[0] * 45), "no cranium"),
        (lambda: changed(recipe="knee"), "knee"),
        (lambda: changed(classes=["one"]), "class"),
        (lambda: changed(intensity_classes=[]), "class"),
        (lambda: changed(lambda plain: plain[:-1] + b"\1"), "do not add up"),
    ],
)
def test_a_damaged_atlas_is_refused(voxseg, contents, cause):
    Path("own.atlas").write_bytes(contents())
    source = put("v.nii", np.arange(512).reshape(8, 8, 8))
    voxseg.refuses(source, "own.atlas", cause, words=["--atlas", "own.atlas"])
