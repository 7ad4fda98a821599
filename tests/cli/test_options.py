"""What comes from the table of options: a batch's digest, the report's options and the manual."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from batches import table
from bodies import patient
from dicom_files import slices_of, store_all
from phantoms import put
from scene import save

HERE = Path(__file__).parent
MANUAL = HERE.parents[1] / "docs/commands.md"
# Version 0.1.0 wrote these as it was released. Users' folders hold such digests: never renew them.
RELEASED = json.loads((HERE / "released_options.json").read_text())


def make_files(voxseg, scene):
    save(scene, "v.nii")
    save(scene.but(values=np.stack([scene.values, scene.values // 2 % 37], -1)), "two.nii")
    store_all(slices_of(scene, series=3), Path("scan"))
    words = ["--save-model", "model.json", "--posteriors", "priors.nii"]
    voxseg.run("segment", "v.nii", "-o", "labels.nii", *words)


@pytest.mark.parametrize("words", RELEASED)
def test_options_are_recorded_as_in_the_first_release(voxseg, scene, words):
    make_files(voxseg, scene)
    if "ct" in words.split():
        put("v.nii", patient()[0][..., :3])
    voxseg.run("batch", *words.split(), "-o", "out")
    (path,) = Path("out").glob("*_dseg.json")
    report = json.loads(path.read_text())
    options = RELEASED[words]["options"]
    assert {name: report["options"][name] for name in options} == pytest.approx(options, rel=1e-12)

    # As that release's record, it merges only with its own options.
    del report["item"]["revision"], report["checksum"]
    report["item"]["options_digest"] = RELEASED[words]["digest"]
    path.write_text(json.dumps(report, indent=2) + "\n")
    voxseg.run("batch", *words.split(), "-o", "out", "--merge")
    assert len(table()) == len(report["classes"])
    voxseg.run("batch", *words.split(), "-o", "out", "--merge", "--connectivity", "18", code=3)


def test_the_manual_has_the_tables_of_the_program(voxseg):
    shutil.copy(MANUAL, "commands.md")
    voxseg.run("--update-manual", "commands.md")
    remedy = "run: build/voxseg --update-manual docs/commands.md"
    assert Path("commands.md").read_text() == MANUAL.read_text(), remedy


def test_updating_the_manual_restores_its_tables(voxseg):
    Path("commands.md").write_text(MANUAL.read_text().replace("| `--beta B` |", "| `--gamma` |"))
    voxseg.run("--update-manual", "commands.md")
    assert "--gamma" not in Path("commands.md").read_text()
    Path("notes.md").write_text("Notes")
    assert "no place" in voxseg.run("--update-manual", "notes.md", code=3).stderr
    assert Path("notes.md").read_text() == "Notes"


def test_a_flag_with_a_huge_value_is_wrong_usage(voxseg):
    voxseg.run("segment", "v.nii", "-o", "l.nii", "--no-bias=" + "9" * 30, code=2)
