"""An output replaces only voxseg's own, unedited result."""

import gzip
import os
import subprocess
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from batches import OUT, batch, contents, scan
from PIL import Image
from scene import cut, save, write

OUTPUTS = [
    *(("-o", f"o.{suffix}") for suffix in ["nii", "nii.gz", "nrrd", "mha", "tif", "png"]),
    ("--report", "o.json"),
    ("--preview", "o.png"),
    ("--save-model", "o.json"),
    ("--color-table", "o.txt"),
    ("--color-table", "o.ctbl"),
    ("--color-table", "o.tsv"),
    ("--slice-table", "o.tsv"),
    ("--posteriors", "o.nrrd"),
    ("--corrected", "o.nii"),
]


@pytest.mark.parametrize(("option", "name"), OUTPUTS)
def test_each_kind_replaces_its_own_and_nothing_else(voxseg, scene, option, name):
    source = save(scene.cropped(np.s_[:, :, :1]), "v.nii")
    words = ["segment", source, option, name, *([] if option == "-o" else ["-o", "l.nii"])]
    path = write(Path(name), b"")
    voxseg.run(*words)
    voxseg.run(*words, "-k", 2)
    own = path.read_bytes()
    for other in [own + b"\n", own[:-3] + bytes([own[-3] ^ 1]) + own[-2:], b"my notes\n"]:
        write(path, other)
        log = voxseg.run(*words, code=4).stderr
        assert f"{name}: " in log
        assert "--overwrite" in log
        assert "read NIfTI" not in log
        assert path.read_bytes() == other
    voxseg.run(*words, "--overwrite")
    voxseg.run(*words)


def resave_nifti(name):
    image = nib.load(name, mmap=False)
    nib.save(nib.Nifti1Image(4 - np.asarray(image.dataobj), None, image.header), name)


EDITS = {
    "l.nii": resave_nifti,
    "l.nii.gz": resave_nifti,
    "l.png": lambda name: Image.open(name).rotate(180).save(name),
    "l.tif": lambda name: tifffile.imwrite(name, 4 - tifffile.imread(name), compression="zlib"),
}


@pytest.mark.parametrize("name", EDITS)
def test_labels_that_another_program_has_saved_survive(voxseg, scene, name):
    words = ["segment", save(scene.cropped(np.s_[:, :, :1]), "v.nii"), "-o", name]
    voxseg.run(*words)
    EDITS[name](name)
    before = Path(name).read_bytes()
    voxseg.run(*words, code=4)
    assert Path(name).read_bytes() == before


def test_sealed_files_are_sound(voxseg, scene):
    voxseg.segment(save(scene, "v.nii"), "--preview", "p.png")
    Image.open("p.png").verify()
    assert len(gzip.decompress(voxseg.output.read_bytes())) == 352 + scene.labels.size


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd"])
def test_a_forgotten_output_name_costs_no_scan_not_even_a_phantom(voxseg, suffix):
    scans = [Path(f"s{n}{suffix}") for n in range(3)]
    for seed, path in enumerate(scans):
        voxseg.run("phantom", "-o", path, "--size", "12x12x6", "--seed", seed)
    before = scans[0].read_bytes()
    assert "is a scan" in voxseg.run("segment", "-o", *scans, code=4).stderr
    assert scans[0].read_bytes() == before
    voxseg.run("phantom", "-o", scans[0], "--size", "12x12x6")


def test_every_command_that_writes_has_the_guard(voxseg, scene):
    voxseg.segment(save(scene, "v.nii"), "--save-model", "m.json")
    mine = write(Path("mine.nii"), Path("v.nii").read_bytes())
    for words in (["atlas", "v.nii"], ["phantom"], ["classify", "v.nii", "--model", "m.json"]):
        assert "--overwrite" in voxseg.run(*words, "-o", mine, code=4).stderr
    voxseg.run("phantom", "--size", "9x9x9", "-o", mine, "--overwrite")


def test_a_file_that_is_saved_during_the_run_survives(voxseg, scene):
    os.mkfifo("pipe")
    words = [voxseg.program, "segment", save(scene, "v.nii"), "-o", "l.nii", "--report", "pipe"]
    with subprocess.Popen(words) as process:
        while not list(Path().glob(".voxseg-*")) and process.poll() is None:
            time.sleep(0.01)
        mine = write(Path("l.nii"), b"mine")
        Path("pipe").read_bytes()
    assert (process.returncode, mine.read_bytes()) == (4, b"mine")


@pytest.mark.parametrize(
    "name",
    [
        "a_dseg.nii.gz",
        "a_dseg.json",
        "a_preview.png",
        "volumes.tsv",
        "failures.tsv",
        "index.html",
        "labels.txt",
    ],
)
def test_a_batch_stops_before_any_work_and_force_is_not_enough(voxseg, name):
    items = [scan("a.nii"), scan("b.nii", 2)]
    batch(voxseg, items[0])
    write(OUT / name, (OUT / name).read_bytes() + b"checked\n")
    before = contents(OUT)
    for more in ([], ["--force"]):
        assert name in voxseg.run("batch", *items, "-o", OUT, *more, code=4).stderr
        assert contents(OUT) == before
    batch(voxseg, *items, "--overwrite")
    assert batch(voxseg, *items) == (0, 2, 0)


def test_a_result_that_is_cut_short_is_nobodys_work(voxseg):
    batch(voxseg, scan("a.nii"))
    cut(OUT / "a_dseg.nii.gz", -20)
    assert batch(voxseg, "a.nii") == (1, 0, 0)
