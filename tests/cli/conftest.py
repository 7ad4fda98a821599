"""The tests run the programs in the folder VOXSEG_BUILD, each test in a folder of its own."""

import json
import locale
import os
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scene import LPS, make_scene

BUILD = Path(os.environ.get("VOXSEG_BUILD", Path(__file__).parents[2] / "build")).resolve()
MM_PER_UNIT = {"meter": 1e3, "micron": 1e-3}


def assert_same_place(labels, affine, scene, tolerance=0.02):
    """Every voxel of the scene is a voxel of `labels`, and has its label there."""
    indices = np.indices(scene.labels.shape).reshape(3, -1).T
    there = nib.affines.apply_affine(np.linalg.inv(affine) @ scene.affine, indices)
    nearest = np.rint(there).astype(int)
    assert labels.size == scene.labels.size
    assert np.abs(there - nearest).max() < tolerance
    assert nearest.min() >= 0
    assert np.array_equal(np.atleast_3d(labels)[tuple(nearest.T)], scene.labels.ravel())


class Voxseg:
    program = BUILD / "voxseg"
    is_sanitized = os.environ.get("VOXSEG_SANITIZED") == "1"
    output = Path("labels.nii.gz")

    def run(self, *words, code=0, **options):
        """With `code` None, any exit code will do."""
        options.setdefault("stdout", subprocess.PIPE)
        command = [self.program, *map(str, words)]
        done = subprocess.run(
            command, stderr=subprocess.PIPE, errors="replace", timeout=120, check=False, **options
        )
        assert code in (None, done.returncode), done.stderr
        return done

    def segment(self, source, *words, command="segment"):
        """The report, with the log under "log"."""
        done = self.run(command, source, "-o", self.output, "--report", "report.json", *words)
        return json.loads(Path("report.json").read_text()) | {"log": done.stderr}

    def classify(self, source, model, *words):
        return self.segment(source, "--model", model, *words, command="classify")

    def reads(self, source, scene, *words, tolerance=0.02):
        """Checks the labels, their place and the class table against the scene."""
        report = self.segment(source, *words)
        image = nib.load(self.output)
        mm = MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1)
        affine = np.diag([mm, mm, mm, 1]) @ image.affine
        assert image.get_data_dtype() == np.uint8
        assert_same_place(np.asarray(image.dataobj), affine, scene, tolerance)
        voxel_ml = abs(np.linalg.det(scene.affine)) / 1000
        for row in report["classes"]:
            values = scene.values[scene.labels == row["label"]].astype(float)
            assert row["voxels"] == len(values)
            assert row["volume_ml"] == pytest.approx(len(values) * voxel_ml, rel=tolerance)
            channels = values.reshape(len(values), -1).T
            for mean, sd, channel in zip(row["mean"], row["sd"], channels, strict=True):
                scale = np.ptp(channel) or 1
                assert (mean - channel.mean()) / scale == pytest.approx(0, abs=1e-3)
                assert sd / scale == pytest.approx((channel / scale).std(), abs=1e-3)
        return report

    def info(self, source, *words):
        return json.loads(self.run("info", source, "--json", *words).stdout)

    def labels(self):
        return np.asarray(nib.load(self.output).dataobj)

    def refuses(self, source, *says, words=(), code=3):
        """Checks that the message has a subject, a cause and a remedy, and that nothing is left."""
        self.output.unlink(missing_ok=True)
        before = set(Path().iterdir())
        done = self.run("segment", source, "-o", self.output, *words, code=code)
        message = done.stderr.partition("voxseg: error: ")[2]
        assert ". " in message.partition(": ")[2]
        for part in says:
            assert str(part) in message
        assert set(Path().iterdir()) == before
        assert not done.stdout
        return message


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", f"{tmp_path}-state")
    # SimpleITK's VTK files leave the process in the C locale, in which Python reads only ASCII.
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.fixture
def voxseg():
    return Voxseg()


@pytest.fixture
def scene():
    return make_scene()


@pytest.fixture
def plain_itk():
    """Reads a volume with ITK's own readers. Gives the array and its affine in RAS.

    `copy` may name a file for ITK to write it to.
    """
    program = BUILD / "voxseg-plain-itk"
    if not program.exists():
        pytest.skip("voxseg-plain-itk is not built")

    def read(path, dtype=np.uint8, copy=()):
        done = subprocess.run(
            [program, path, "itk.raw", *copy], capture_output=True, text=True, check=True
        )
        axes = np.loadtxt(done.stdout.splitlines())
        affine = nib.affines.from_matvec(axes[:, 3:].T * axes[:, 2], axes[:, 1])
        return np.fromfile("itk.raw", dtype).reshape(
            axes[:, 0].astype(int), order="F"
        ), LPS @ affine

    return read
