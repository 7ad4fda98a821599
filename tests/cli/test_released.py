"""What a release wrote opens whole. tests/released has its files."""

import hashlib
import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import batch, contents, names, table
from heads import ATLAS, Head
from phantoms import get

RELEASED = Path(__file__).parents[1] / "released/d7156e4"
SEALED = RELEASED.with_name("7cb1d1d")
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


def test_a_model_with_names_and_a_checksum_gives_its_releases_labels(voxseg):
    voxseg.output.unlink()
    Path("report.json").unlink()
    inputs = ["scan.nii.gz", "other.nii"]
    shutil.copy(SEALED / "model.json", "sealed.json")
    report = voxseg.classify(inputs[0], "sealed.json", inputs[1])
    assert report["labels_digest"] == "c0ae8a6d59266bff10ac106dd9bdddc0"
    assert [row["name"] for row in report["classes"]] == ["CSF", "grey matter", "white matter"]
    assert not report["warnings"]

    # It is still known as an unedited result, so it needs no --overwrite.
    words = ["--model", SEALED / "model.json", "--keep-model", "--save-model", "sealed.json"]
    voxseg.segment(*inputs, *words)
    assert read("sealed.json") | {"checksum": ""} == read(SEALED / "model.json") | {"checksum": ""}


def test_the_atlas_of_format_1_labels_as_the_built_in_one_does(voxseg):
    # Only its first line is kept, as the built-in atlas has the same 2.5 MB of cells.
    released = (SEALED / "head.atlas.header").read_bytes() + ATLAS.read_bytes().partition(b"\n")[2]
    digest = "fc66343d1e04aa0664c0d3293efacd465878178463d7446a9cb3017dc90a7e4b"
    assert hashlib.sha256(released).hexdigest() == digest
    Path("released.atlas").write_bytes(released)
    source = Head(spacing=(4, 4, 4)).save("v.nii")
    earlier, now = (
        voxseg.segment(source, "--atlas", atlas, "--structures", "s.nii", "--overwrite")
        for atlas in ("released.atlas", "brain")
    )
    for key in ("labels_digest", "structures", "atlas", "intracranial_ml", "quality"):
        assert earlier[key] == now[key]


def test_a_report_has_no_key_that_a_new_one_lacks(voxseg):
    def keys(value):
        if isinstance(value, list):
            return keys(value[0]) if value else set()
        if not isinstance(value, dict):
            return set()
        return {(key, inner) for key in value for inner in {None, *keys(value[key])}}

    earlier, now = read("report.json"), voxseg.segment("scan.nii.gz", "--overwrite")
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


def test_tables_without_checksums_are_kept_as_copies(voxseg):
    earlier = (FOLDER / "volumes.tsv").read_text().replace("anna", "Anna")
    (FOLDER / "volumes.tsv").write_text(earlier)
    batch(voxseg, *ITEMS, folder=FOLDER)
    assert (FOLDER / ".voxseg/earlier/volumes.tsv").read_text() == earlier


def test_a_batch_folder_with_checksums_merges_and_resumes(voxseg):
    shutil.rmtree(FOLDER)
    shutil.copytree(SEALED / FOLDER, FOLDER)
    earlier, labels = table(folder=FOLDER), get(FOLDER / "anna_dseg.nii.gz")
    batch(voxseg, *ITEMS, "--beta", "0.3", "--merge", folder=FOLDER)
    assert table(folder=FOLDER) == earlier
    assert batch(voxseg, *ITEMS, "--beta", "0.3", folder=FOLDER) == (2, 0, 0)
    assert batch(voxseg, *ITEMS, "--beta", "0.3", folder=FOLDER) == (0, 2, 0)
    assert table(folder=FOLDER) == earlier
    assert np.array_equal(get(FOLDER / "anna_dseg.nii.gz"), labels)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_single_file_without_a_checksum_is_replaced_only_on_request(voxseg, command):
    words = command.split()
    before = contents(Path())
    assert "--overwrite" in voxseg.run(*words, code=4).stderr
    assert contents(Path()) == before
    voxseg.run(*words, "--overwrite")
    voxseg.run(*words)
    assert b"voxseg " in Path(words[words.index("-o") + 1]).read_bytes()[:1024]


@pytest.mark.parametrize("name", ["anna_dseg.nii.gz", "volumes.tsv", "anna_dseg.json"])
def test_edited_results_stop_a_batch(voxseg, name):
    path = FOLDER / name
    if name.endswith(".nii.gz"):
        image = nib.load(path, mmap=False)
        nib.save(nib.Nifti1Image(4 - np.asarray(image.dataobj), None, image.header), path)
    elif name.endswith(".json"):
        path.write_text(json.dumps(read(path) | {"note": "mine"}, indent=2) + "\n")
    else:
        path.write_text(path.read_text() + "checked by eye\n")
    before = path.read_bytes()
    assert "--overwrite" in voxseg.run("batch", *ITEMS, "-o", FOLDER, code=4).stderr
    assert path.read_bytes() == before
