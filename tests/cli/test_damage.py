"""Whatever bytes a file has, a run ends in a result or a refusal.

These are the parsers that tests/fuzz lacks: those in worker processes, and the command line's.
VOXSEG_DAMAGE_SECONDS gives each kind so much processor time.
"""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from dicom_files import enhanced_of, mapping, slices_of, store
from PIL import Image
from scene import save, write
from test_other_formats import minc_1
from test_released import RELEASED

INFO = ["info", "damaged", "--threads", "1"]
SEGMENT = ["segment", "v.nii", "-o", "l.nii", "--stop-after", "kmeans", "--threads", "1"]


def text_file(text):
    return lambda *_: write(Path("sample"), text.encode())


def by_itk(suffix):
    def make(scene, plain_itk):
        plain_itk("v.nii", scene.values.dtype, [f"sample.{suffix}"])
        return Path(f"sample.{suffix}")

    return make


def tiff(scene, _):
    tifffile.imwrite("sample", scene.values.T.copy(), imagej=True, truncate=True)
    return Path("sample")


def png(scene, _):
    Image.fromarray(np.uint8(scene.values[..., 0])).convert("P").save("sample.png")
    return Path("sample.png")


def mapped_dicom(scene, _):
    items = [mapping(2, 0, (0, 49)), mapping(3, 1, (50, 200)), mapping([1.0, 2.0], 0, (0, 1), "s")]
    fields = {"RealWorldValueMappingSequence": items, "NumberOfSlices": 9, "ImagesInAcquisition": 9}
    return store(enhanced_of(slices_of(scene, **fields)), Path("sample"))


KINDS = {
    **{suffix: (by_itk(suffix), INFO) for suffix in ["nrrd", "mha", "mrc", "gipl", "vtk", "mnc"]},
    "tiff": (tiff, INFO),
    "png": (png, INFO),
    "dicom": (lambda scene, _: store(enhanced_of(slices_of(scene)), Path("sample")), INFO),
    "mapped dicom": (mapped_dicom, INFO),
    "irregular minc": (lambda scene, _: minc_1(scene, "um", [1, 3, 5]), INFO),
    "options": (
        text_file("k = 2  # two\n[segment]\nmask = nonzero\nthresholds = [50]\nbias = false\n"),
        [*SEGMENT, "--config", "damaged"],
    ),
    "list": (
        text_file('name,channels,mask\na,"v.nii;v.nii",none\nb,v.nii,\n'),
        ["batch", "--list", "damaged", "-o", "out", "--no-preview"],
    ),
    # The table is read before the map is missed.
    "label table": (
        text_file("number;name;class;mirror\n1,035;left lobe;Ödem;2.0\n2;right;ödem ;Left_lobe\n"),
        ["atlas", "absent.nii", "--labels", "damaged", "-o", "own.atlas"],
    ),
    "pairs": (
        text_file('pair = "1=3, 2=1+10-2035,7-9=65535"\n'),
        ["compare", "v.nii", "v.nii", "--config", "damaged"],
    ),
    "earlier report": (lambda *_: RELEASED / "report.json", [*SEGMENT, "--report", "damaged"]),
    "earlier labels": (
        lambda *_: RELEASED.with_name("7cb1d1d") / "batch/anna_dseg.nii.gz",
        [*SEGMENT, "--report", "damaged"],
    ),
    "earlier table": (
        lambda *_: RELEASED / "batch/volumes.tsv",
        [*SEGMENT, "--slice-table", "damaged"],
    ),
}


def damaged(whole, chance):
    data = bytearray(whole)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(min(len(data), chance.choice([100, 1200, 10**6])) + 1)
        start = chance.randrange(len(whole))
        new = chance.choice([chance.randbytes(1), b"\0", b"\xff", b"9", whole[start : start + 8]])
        data[at : at + chance.choice([len(new), len(new), len(new), 0, 9])] = new
    return data


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_read_or_refused(voxseg, scene, plain_itk, monkeypatch, kind):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    # A worker's own output goes nowhere.
    for tool in ["ASAN_OPTIONS", "UBSAN_OPTIONS"]:
        monkeypatch.setenv(tool, f"log_path={Path.cwd()}/finding:allocator_may_return_null=1")
    scene = scene.cropped(np.s_[:, :6, :3])
    save(scene, "v.nii")
    make, words = KINDS[kind]
    whole = make(scene, plain_itk).read_bytes()
    chance = random.Random(kind)
    seconds = float(os.environ.get("VOXSEG_DAMAGE_SECONDS", 0))
    end = sum(os.times()[:4]) + seconds
    tries = 0
    while (tries := tries + 1) <= 8 or sum(os.times()[:4]) < end:
        write(Path("damaged"), damaged(whole, chance))
        done = subprocess.run(
            [voxseg.program, *words], capture_output=True, timeout=60 + seconds, check=False
        )
        assert done.returncode in range(5), done.stderr
        for path in Path().glob("finding.*"):
            # Without ASan that is std::bad_alloc, and a refusal.
            assert re.search("failed to allocate|exceeds maximum supported size", path.read_text())
            path.unlink()
        shutil.rmtree("out", ignore_errors=True)
        Path(".damaged.voxseg").unlink(missing_ok=True)
    print(f"{kind}: {tries - 1} inputs")
