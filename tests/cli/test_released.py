"""What a release wrote opens whole, and a plain rerun replaces it. tests/released has its files."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import batch, names, table
from phantoms import get
from PIL import Image

RELEASED = Path(__file__).parents[1] / "released/d7156e4"
FOLDER = Path("batch")
ITEMS = ["--list", "list.csv", "other.nii"]
COMMANDS = [
    "phantom -o scan.nii.gz --truth truth.nii.gz --size 16x14x6 --noise 8",
    "phantom -o other.nii --size 16x14x6 --seed 2 --noise 8",
    "segment scan.nii.gz -o labels.nii.gz --report report.json --save-model model.json "
    "--color-table colours.txt --posteriors posteriors.nii.gz",
    "segment scan.nii.gz -o labels.nii --report plain.json --uncertainty uncertainty.nii",
    "segment scan.nii.gz -o labels.nrrd",
    "segment scan.nii.gz -o labels.mha",
    "segment scan.nii.gz -o labels.tif",
    "segment flat.nii.gz -o labels.png",
    "segment scan.nii.gz -o new.nii --preview batch/other_preview.png",
]


@pytest.fixture(autouse=True)
def _released_files():
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


def read(path):
    return json.loads(Path(path).read_text())


def test_a_model_keeps_every_number(voxseg):
    words = ["scan.nii.gz", "--model", "model.json", "--keep-model", "--save-model", "again.json"]
    voxseg.run("segment", *words, "-o", "new.nii")
    again = read("again.json")
    del again["checksum"]
    assert again == read("model.json")
    voxseg.run("classify", "scan.nii.gz", "--model", "model.json", "-o", "new.nii")
    assert np.array_equal(get("new.nii"), get("truth.nii.gz"))


def test_a_report_has_no_key_that_a_new_one_lacks(voxseg):
    def keys(value):
        if isinstance(value, list):
            return keys(value[0]) if value else set()
        if not isinstance(value, dict):
            return set()
        return {(key, inner) for key in value for inner in {None, *keys(value[key])}}

    earlier, now = read("report.json"), voxseg.segment("scan.nii.gz")
    assert keys(earlier) <= keys(now)
    assert (earlier["format"], earlier["labels_digest"]) == (now["format"], now["labels_digest"])


def test_a_batch_folder_merges_and_is_then_redone_without_mixing(voxseg):
    earlier = table(folder=FOLDER)
    batch(voxseg, *ITEMS, "--merge", folder=FOLDER)
    assert [new | old for new, old in zip(table(folder=FOLDER), earlier, strict=True)] == table(
        folder=FOLDER
    )
    assert batch(voxseg, *ITEMS, "--shard", "0/2", folder=FOLDER) == (1, 0, 0)
    assert names(FOLDER) == ["other"]
    assert batch(voxseg, *ITEMS, folder=FOLDER) == (1, 1, 0)
    assert names(FOLDER) == ["other", "anna"]
    assert "scan.nii.gz" not in (FOLDER / "anna_dseg.json").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_plain_rerun_works(voxseg, command):
    words = command.split()
    voxseg.run(*words)
    assert b"voxseg " in Path(words[words.index("-o") + 1]).read_bytes()[:1024]


def test_what_cannot_show_its_edits_is_kept_as_a_copy(voxseg):
    edited = Path("model.json").read_text().replace('"label": 3', '"label": 7')
    Path("model.json").write_text(edited)
    voxseg.run(*COMMANDS[2].split())
    assert ".model.json.bak" in Path("report.json").read_text()
    assert Path(".model.json.bak").read_text() == edited
    edited = Path("labels.mha").read_bytes().replace(b"ElementSpacing = 1", b"ElementSpacing = 3")
    Path("labels.mha").write_bytes(edited)
    voxseg.run(*COMMANDS[5].split())
    assert Path(".labels.mha.bak").read_bytes() == edited


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("labels.nii.gz", COMMANDS[2]),
        ("labels.nii", COMMANDS[3]),
        ("labels.png", COMMANDS[7]),
        ("labels.tif", COMMANDS[6]),
        ("batch/anna_dseg.nii.gz", "batch --list list.csv -o batch"),
        ("batch/volumes.tsv", "batch --list list.csv -o batch"),
        ("batch/anna_dseg.json", "batch --list list.csv -o batch"),
        ("other.nii", "segment -o other.nii scan.nii.gz"),
        ("scan.nii.gz", "segment -o scan.nii.gz other.nii"),
    ],
)
def test_edited_results_and_scans_stop_the_run(voxseg, name, command):
    if "labels.nii" in name or "_dseg.nii" in name:
        image = nib.load(name, mmap=False)
        nib.save(nib.Nifti1Image(4 - np.asarray(image.dataobj), None, image.header), name)
    elif "labels" in name:
        Image.open(name).rotate(180).save(name)
    elif name.endswith(".json"):
        Path(name).write_text(json.dumps(read(name) | {"note": "mine"}, indent=2) + "\n")
    elif name.endswith(".tsv"):
        Path(name).write_text(Path(name).read_text() + "checked by eye\n")
    before = Path(name).read_bytes()
    assert "--overwrite" in voxseg.run(*command.split(), code=4).stderr
    assert Path(name).read_bytes() == before
