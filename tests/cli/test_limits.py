"""What is absurd is refused under a cap on memory, and what is large stays within one."""

import gzip
import resource
from pathlib import Path

import numpy as np
import pytest
from phantoms import get, noise, put
from scene import save, write


def cap(voxseg, limit):
    """AddressSanitizer cannot start under one."""
    return lambda: voxseg.is_sanitized or resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def refusal(voxseg, *words, code):
    words = [*words, "-o", "out.nii", "--threads", 1]
    message = voxseg.run(*words, code=code, preexec_fn=cap(voxseg, 400 << 20)).stderr
    assert "memory" not in message
    return message


@pytest.mark.parametrize(
    "text",
    [
        "[" + "a." * 8000 + "a]",
        "a." * 900 + "a = 1",
        "k = " + "[" * 9000,
        "k = " + "{a=" * 9000,
        "k = {" + "a." * 30000 + "a = 1}",
        "#" * 10**6,
        "k = 2\nk = 3",
    ],
    ids=lambda text: text[:9],
)
def test_an_absurd_option_file(voxseg, scene, text):
    words = ["segment", save(scene, "v.nii"), "--config", write(Path("c.toml"), text.encode())]
    assert "c.toml: " in refusal(voxseg, *words, code=2)


def test_an_option_file_is_toml(voxseg, scene):
    text = "optimizer = 'icm'  # don't change\nthresholds = [\n  40,  # dark\n  8_0.5,\n]\n"
    path = write(Path("c.toml"), text.encode("utf-16"))
    options = voxseg.segment(save(scene, "v.nii"), "--config", path)["options"]
    assert (options["optimizer"], options["thresholds"]) == ("icm", [40, 80.5])


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: gzip.compress(b" " * (1 << 24)) * 200, "64.0 MiB"),
        (lambda: gzip.compress(gzip.compress(b" " * (1 << 24)) * 2000), "64.0 MiB"),
        (lambda: gzip.compress(b'{"x": [' + b"[]," * 10**7, 1), "too many values"),
        (lambda: gzip.compress(b'{"classes": [{"mean": [' + b"1," * 10**7, 1), "too many values"),
    ],
)
def test_a_model_that_inflates_without_end(voxseg, scene, make, says):
    words = ["classify", save(scene, "v.nii"), "--model", write(Path("m.json"), make())]
    assert says in refusal(voxseg, *words, code=3)


def test_a_list_that_inflates_without_end_or_is_no_utf8(voxseg):
    for text, says in (
        (gzip.compress(b"\n" * (1 << 24)) * 200, "MiB"),
        (b"channels\nJ\xf6rn.nii\n", "line 2 is not UTF-8"),
    ):
        assert says in refusal(voxseg, "batch", "--list", write(Path("list"), text), code=3)


def test_folders_that_are_nested_too_deep(voxseg):
    Path("d/" * 200).mkdir(parents=True)
    assert "nested" in refusal(voxseg, "segment", "d", code=3)


@pytest.mark.parametrize(
    ("option", "suffix"), [("--posteriors", ".nii.gz"), ("--fractions", ".nii")]
)
def test_maps_of_many_classes_are_not_held_whole(voxseg, option, suffix):
    classes, shape = 32, (128, 128, 160)
    truth = np.indices(shape)[2] // 5
    source = put("v.nii", 100 * truth + noise(shape, 3), (-1, 1, 1))
    words = ["segment", source, "-o", "l.nii", "-k", classes, option, f"m{suffix}", "--sweeps", 1]
    voxseg.run(*words, "--threads", 2, preexec_fn=cap(voxseg, 4 * classes * truth.size))
    maps = get(f"m{suffix}")
    assert np.array_equal(maps.argmax(-1), truth)
    assert np.allclose(maps.sum(-1), 1, atol=1e-5)
