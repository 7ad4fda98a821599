"""Nothing in a batch's folder lets a guess of a pseudonym's path or series be confirmed."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from batches import OUT, batch, listed, names, scan
from dicom_files import slices_of, store_all
from scene import make_scene, write
from test_released import ITEMS, RELEASED


def digests_in(folder):
    """Those in the files' names and contents that could be of a path or a UID."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    texts = [path.name for path in paths]
    texts += [path.read_text() for path in paths if path.suffix == ".failed"]
    records = [json.loads(path.read_text())["item"] for path in folder.glob("*_dseg.json")]
    for record in records:
        for of_contents in "files", "scan_digest":
            del record[of_contents]
    return set(re.findall("[0-9a-f]{8,}", " ".join([*texts, json.dumps(records)])))


def test_what_anyone_can_compute_is_the_same_for_a_right_guess_and_a_wrong_one(voxseg, monkeypatch):
    def run(user, number):
        monkeypatch.setenv("XDG_STATE_HOME", str(Path(user).absolute()))
        disc = store_all(slices_of(make_scene(), series=number), Path(f"{user}-disc"))
        disc = disc.rename(f"MRN{number}")
        twin, missing = scan(f"MRN{number}.nii"), f"MRN{number}-lost.nii"
        words = listed(f"anna,{disc}", f"ben,{twin}", f"ben,{scan('b.nii', 2)}", f"cem,{missing}")
        batch(voxseg, *words, code=1, folder=Path(f"{user}-out"))
        shutil.rmtree(disc)
        return digests_in(Path(f"{user}-out"))

    shared = run("owner", 7)
    assert shared & run("right", 7) == shared & run("wrong", 8) != shared


def test_a_uid_that_chooses_the_series_is_in_no_digest_without_a_key(voxseg):
    disc, uids = Path("disc"), []
    for number in 1, 2:
        slices = slices_of(make_scene(number), series=number)
        store_all(slices, disc, f"{number}-{{}}.dcm")
        uids.append(slices[0].SeriesInstanceUID)
    records = []
    for uid in uids:
        assert batch(voxseg, *listed(f"anna,{disc}"), "--series", uid) == (1, 0, 0)
        assert batch(voxseg, *listed(f"anna,{disc}"), "--series", uid) == (0, 1, 0)
        records.append(json.loads((OUT / "anna_dseg.json").read_text())["item"])
    assert records[0]["options_digest"] == records[1]["options_digest"]


def test_the_key_stays_with_its_user_alone(voxseg):
    batch(voxseg, *listed(f"anna,{scan('a.nii')}"))
    (key,) = Path(os.environ["XDG_STATE_HOME"], "voxseg").iterdir()
    assert key.stat().st_mode & 0o077 == 0
    stored = b"".join(path.read_bytes() for path in OUT.rglob("*") if path.is_file())
    assert key.read_bytes() not in stored
    assert key.read_bytes().hex().encode() not in stored


@pytest.mark.parametrize("state", ["/dev/null/none", "other"])
def test_with_another_key_a_folder_resumes_and_merges_and_no_scan_takes_anothers_place(
    voxseg, monkeypatch, state
):
    words = listed(f"anna,{scan('a.nii')}")
    batch(voxseg, *words)
    monkeypatch.setenv("XDG_STATE_HOME", str(Path(state).absolute()))
    assert batch(voxseg, *words) == (0, 1, 0)
    scan("a.nii", 2)
    assert "another scan's" in voxseg.run("batch", *words, "-o", OUT, code=4).stderr
    Path("a.nii").unlink()
    batch(voxseg, *words, "--merge")
    assert names() == ["anna"]


def test_another_series_under_a_pseudonym_replaces_nothing(voxseg):
    words = listed(f"anna,{store_all(slices_of(make_scene()), Path('disc'))}")
    batch(voxseg, *words)
    store_all(slices_of(make_scene(2), series=2), Path("disc"))
    assert batch(voxseg, *words, code=1) == (0, 0, 1)


def test_a_released_report_loses_its_digest_without_a_key_and_nothing_else(voxseg):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    shutil.copytree(RELEASED.with_name("7cb1d1d") / "batch", OUT)
    path = OUT / "anna_dseg.json"
    earlier = json.loads(path.read_text())
    note = write(OUT / ".voxseg/0123.failed", b"command 4567\nits input: it is cut short.")
    batch(voxseg, scan("new.nii"))
    assert note.read_text() == "its input: it is cut short."
    now = json.loads(path.read_text())
    assert now["item"]["source"] == "withheld" != earlier["item"]["source"]
    for report in earlier, now:
        del report["checksum"], report["item"]["source"]
    assert now == earlier
    assert batch(voxseg, *ITEMS) == (2, 0, 0)
