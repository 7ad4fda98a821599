import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scene import save

V = Path("v.nii")
PHANTOMS = json.loads((Path(__file__).parents[2] / "data/phantoms.json").read_text())


@pytest.mark.parametrize("case", PHANTOMS, ids=lambda case: f"{case['phantom']} {case['segment']}")
def test_stored_digests(voxseg, case):
    voxseg.run("phantom", "-o", V, *case["phantom"].split())
    assert voxseg.segment(V, *case["segment"].split())["labels_digest"] == case["labels_digest"]


def test_phantom_is_as_described(voxseg):
    words = ["--size", "80x70x40", "-k", 4, "--noise", 30, "--type", "float32"]
    voxseg.run("phantom", "-o", V, "--truth", "truth.nii", *words)
    values, truth = nib.load(V).get_fdata(), nib.load("truth.nii").get_fdata()
    assert values.shape == (80, 70, 40)
    assert list(np.unique(truth)) == [1, 2, 3, 4]
    assert (values - 100 * truth).mean() == pytest.approx(0, abs=0.2)
    assert (values - 100 * truth).std() == pytest.approx(30, abs=0.2)
    voxseg.segment(V, "-k", 4)
    assert np.mean(nib.load(voxseg.output).get_fdata() == truth) > 0.97


def test_digest_ignores_the_format_and_the_threads(voxseg):
    digests = set()
    for threads, name in enumerate(["p.nii.gz", "p.nrrd", "p.mha"], 1):
        voxseg.run("phantom", "-o", name, "--size", "90x80x30")
        digests.add(voxseg.segment(name, "--threads", threads)["labels_digest"])
    assert len(digests) == 1


@pytest.mark.parametrize(
    ("last", "stages"),
    [("kmeans", ["kmeans"]), ("em", ["kmeans", "em"]), ("mrf", ["kmeans", "em", "mrf"])],
)
def test_report(voxseg, scene, last, stages):
    report = voxseg.reads(save(scene, V), scene, "--stop-after", last)
    assert [stage["name"] for stage in report["stages"]] == ["read", *stages, "write"]
    assert {stage["stopped"] for stage in report["stages"][1:-1]} == {"converged"}
    assert (report["format"], report["device"], report["launches"]) == (1, "cpu", 0)
    assert voxseg.run("--version").stdout == f"voxseg {report['version']}\n"
    assert "too small to repay" in report["log"]


@pytest.mark.parametrize("optimizer", ["metropolis", "mmd", "gibbs", "icm", "mean-field"])
@pytest.mark.parametrize("neighbors", [6, 18, 26])
def test_every_optimiser_cleans_up_with_its_defaults(voxseg, optimizer, neighbors):
    voxseg.run("phantom", "-o", V, "--truth", "truth.nii", "--size", "64x64x40", "--noise", 35)
    truth = nib.load("truth.nii").get_fdata()
    voxseg.segment(V, "--stop-after", "em")
    wrong_before = np.mean(voxseg.labels() != truth)
    report = voxseg.segment(V, "--optimizer", optimizer, "--neighbors", neighbors)
    assert np.mean(voxseg.labels() != truth) < wrong_before / 2
    field, sweeps = report["stages"][-2], report["sweeps"]
    assert (field["stopped"], field["iterations"]) == ("converged", len(sweeps))
    assert sweeps[-1]["energy"] < sweeps[0]["energy"]
    assert 0 <= sweeps[-1]["changed"] < sweeps[0]["changed"] < 1


def test_sweep_reports_the_share_that_it_changed(voxseg):
    voxseg.run("phantom", "-o", V, "--size", "40x40x20", "--noise", 40)
    voxseg.segment(V, "--sweeps", 2)
    before = voxseg.labels()
    report = voxseg.segment(V, "--sweeps", 3)
    assert report["stages"][-2]["stopped"] == "cap"
    assert report["sweeps"][2]["changed"] == pytest.approx(np.mean(voxseg.labels() != before))


def test_class_table_is_all_that_stdout_gets(voxseg, scene):
    head, *rows = voxseg.run("segment", save(scene, V), "-o", "l.nii").stdout.splitlines()
    assert head.split() == ["label", "voxels", "volume_ml", "mean", "sd", "percent"]
    assert list(np.loadtxt(rows)[:, 1]) == list(np.bincount(scene.labels.ravel())[1:])


def test_too_few_values(voxseg, scene):
    voxseg.refuses(save(scene.but(values=scene.values // 90), V), V, "2 distinct values", "-k 2")


def test_info(voxseg, scene):
    save(scene.but(values=np.stack([scene.values, -scene.values], -1)), V)
    info = json.loads(voxseg.run("info", V, "--json", "--volume", 1).stdout)
    assert (info["size"], info["type"], info["volumes"]) == ([24, 20, 12], "int16", 2)
    assert info["range"] == [-scene.values.max(), -scene.values.min()]
    assert info["orientation"] == "".join(nib.aff2axcodes(scene.affine))
    assert np.allclose(info["affine"], scene.affine)
    assert "16 to 104 in volume 0" in voxseg.run("info", V).stdout


def test_without_a_gpu(voxseg, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    devices = json.loads(voxseg.run("devices", "--json").stdout)
    assert (devices["gpus"], devices["auto"]) == ([], "cpu")
    assert "no usable GPU" in voxseg.run("devices").stdout
    voxseg.run("phantom", "-o", V, "--size", "300x300x100")
    voxseg.refuses(V, "--device cpu", words=["--device", "cuda"], code=5)
    assert "no usable GPU" in voxseg.segment(V, "--threads", 1, "--sweeps", 1)["log"]


@pytest.mark.parametrize(
    "words",
    [
        "--classes 1",
        "--classes 256",
        "--classes 2.5",
        "--beta nan",
        "--beta -1",
        "--neighbors 8",
        "--cooling 1.5",
        "--device gpu",
        "--device cuda:",
        "--threads 0",
        "--max-launch-ms 0",
        "--stop-after all",
        "--volume -1",
        "--optimizer fast",
        "--covariance round",
        "--alpha 0",
        "--max-device-memory lots",
        "--channels --volume 0",
        "--keep-model",
        "--model m.json --init l.nii",
        "--unknown",
    ],
)
def test_wrong_usage(voxseg, words):
    done = voxseg.run("segment", V, "-o", "l.nii", *words.split(), code=2)
    assert words.split()[0] in done.stderr
    assert "voxseg segment --help" in done.stderr


def test_incomplete_commands(voxseg):
    for words in [[], ["sgment"], ["segment", V], ["phantom", "-o", V, "--size", "5x5"]]:
        assert "--help" in voxseg.run(*words, code=2).stderr
    assert "empty" in voxseg.run("segment", V, "-o", "l.nii", "--mask", "", code=2).stderr
