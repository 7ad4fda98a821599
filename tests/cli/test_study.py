"""A study's tables cover all that the folder holds, and its page puts the worst scans first."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from batches import OUT, Page, batch, dataset, listed, names, scan, table
from heads import Head
from phantoms import get
from scene import cut, write
from scipy import fft, ndimage
from test_released import RELEASED

BRAIN = ["--preset", "brain"]


def subjects():
    return {row["name"]: row for row in table("subjects.tsv")}


def failed():
    return [row["name"] for row in table("failures.tsv")]


def test_a_head_has_a_row_with_every_volume(voxseg):
    head = Head(spacing=(3, 3, 3))
    dataset("sub-01_ses-a_T1w", make=lambda path, _: head.save(path))
    write(Path("bids/participants.tsv"), b"participant_id\tage\tquality\nsub-01\t61\tgood\n")
    batch(voxseg, "bids", *BRAIN, "--structures")
    (row,) = table("subjects.tsv")
    stem = OUT / "sub-01/ses-a/anat/sub-01_ses-a"
    report = json.loads(Path(f"{stem}_dseg.json").read_text())
    assert dict(list(row.items())[:5]) == {
        "name": "sub-01_ses-a",
        "participant_id": "sub-01",
        "session_id": "ses-a",
        "age": "61",
        "participant_quality": "good",
    }
    labels, structures = get(f"{stem}_dseg.nii.gz"), get(f"{stem}_structures.nii.gz")
    expected = {
        "quality": report["quality"]["score"],
        "warnings": len(report["warnings"]),
        "intracranial_ml": report["intracranial_ml"],
        "lesions_ml": 0.027 * np.sum(structures == 99),
        "grey matter": 0.027 * np.sum(labels == 1),
        "CSF": 0.027 * np.sum(labels == 3),
        "CSF (structure 24)": 0.027 * np.sum(structures == 24),
        "Left-Hippocampus": 0.027 * np.sum(structures == 17),
    }
    assert {key: float(row[key]) for key in expected} == pytest.approx(expected)
    assert len(row) == 9 + len(report["classes"]) + len(report["structures"])


def test_a_scan_that_is_added_keeps_the_others_with_their_measures_and_failures(voxseg):
    items = [scan("a.nii"), scan("007.nii", 2), cut(scan("=b.nii"), 500)]
    batch(voxseg, *items, "--slice-table", "--fractions", code=1)
    before = {name: table(name) for name in ["volumes.tsv", "slices.tsv", "failures.tsv"]}
    for added in "c", "d":
        assert batch(voxseg, scan(f"{added}.nii", 3)) == (1, 0, 0)
    assert names() == list(subjects()) == ["'007", "a", "c", "d"]
    assert all(row in table(name) for name, rows in before.items() for row in rows)
    assert set(Page().headings) == {"=b", "007", "a", "c", "d"}
    batch(voxseg, scan("=b.nii"))
    assert (len(names()), failed()) == (5, [])


def test_what_the_tables_must_leave_out_is_among_the_failures_until_it_is_deleted(voxseg):
    batch(voxseg, *(scan(f"{name}.nii", ord(name)) for name in "abcd"), "typo.nii", code=1)
    (OUT / "a_dseg.nii.gz").unlink()
    cut(OUT / "b_dseg.json", 100)
    report = OUT / "c_dseg.json"
    report.write_text(report.read_text().replace('"label": 1', '"label": 0'))
    (OUT / "d_dseg.nii.gz").rename(OUT / "d_dseg.nii")
    (OUT / "failures.tsv").unlink()
    batch(voxseg, scan("e.nii"))
    assert (names(), failed()) == (["d", "e"], ["a", "b", "c"])
    for path in OUT.glob("[ab]_*"):
        path.unlink()
    batch(voxseg, "e.nii")
    assert failed() == ["c"]


RENAMINGS = {
    "namesake": lambda: ["x/t1.nii", scan("y/t1.nii", 2), "--beta", 0.2],
    "moved": lambda: [Path("x/t1.nii").rename("first.nii"), scan("y.nii", 2)],
    "pseudonym": lambda: listed("anna,x/t1.nii", f"ben,{scan('y.nii', 2)}"),
}


@pytest.mark.parametrize("renaming", RENAMINGS)
def test_a_scan_that_gets_another_name_has_one_row(voxseg, renaming):
    batch(voxseg, scan("x/t1.nii"))
    batch(voxseg, *RENAMINGS[renaming]())
    batch(voxseg, scan("copy.nii", 2))
    assert (len(names()), failed()) == (3, ["t1"])
    for path in OUT.glob("t1_*"):
        path.unlink()
    batch(voxseg, "copy.nii")
    assert failed() == []


def test_a_run_of_another_contrast_does_not_bring_back_what_a_failure_hides(voxseg):
    batch(voxseg, dataset("sub-01_T1w", "sub-02_T1w", "sub-01_FLAIR", "sub-02_FLAIR"), *BRAIN)
    cut(Path("bids/sub-02/anat/sub-02_T1w.nii.gz"), 500)
    batch(voxseg, "bids", *BRAIN, code=1)
    for _ in range(2):
        batch(voxseg, "bids", *BRAIN, "--contrasts", "FLAIR")
        assert (len(names()), failed()) == (3, ["sub-02"])


def test_a_dataset_that_moves_with_its_derivatives_keeps_its_participants(voxseg):
    write(Path(dataset("sub-01_T1w"), "participants.tsv"), b"participant_id\tage\nsub-01\t61\n")
    batch(voxseg, "bids", folder=Path("bids/derivatives/voxseg"))
    folder = Path("bids").rename("moved") / "derivatives/voxseg"
    batch(voxseg, scan("added.nii", 2), folder=folder)
    assert [row["age"] for row in table("subjects.tsv", folder)] == ["61", "n/a"]


@pytest.mark.parametrize("is_released", [False, True])
def test_results_of_other_settings_stay_and_are_told_apart(voxseg, is_released):
    if is_released:
        shutil.copytree(RELEASED.with_name("7cb1d1d") / "batch", OUT)
    else:
        batch(voxseg, scan("anna.nii"), scan("other.nii", 2), "--beta", 0.2)
    earlier = table()
    log = voxseg.run("batch", scan("new.nii", 3), "--beta", 0.3, "-o", OUT).stderr
    assert "other options or of another version" in log
    settings = {name: row["settings"] for name, row in subjects().items()}
    assert settings["anna"] == settings["other"] != settings["new"]
    assert all(any(row.items() <= new.items() for new in table()) for row in earlier)


def test_another_sites_subjects_keep_their_participants_columns(voxseg):
    for site, subject in ("north", "01"), ("south", "02"):
        dataset(f"sub-{subject}_T1w", folder=site, title=site)
        rows = f"participant_id\t{site}\tage\nsub-{subject}\tx\t6{subject[1]}\n"
        write(Path(site, "participants.tsv"), rows.encode())
        batch(voxseg, site)
    cells = [[row[key] for key in ("age", "north", "south")] for row in subjects().values()]
    assert cells == [["61", "x", "n/a"], ["62", "n/a", "x"]]


PARTICIPANTS = {
    "clean": "participant_id\tage\tnote\nsub-01\t34.5\t=1+1\nsub-02\tn/a\t007\n",
    "spreadsheet": "\ufeffOur study;;\r\n\r\nParticipant ID;age;note;\r\n2;;007\r\n1;34,5;=1+1\r\n",
    "typed": 'age, Subject ,note\r 34.5 ,SUB-01,"=1+1"\rNA,\'02,007',
    "numbered": "id\tsubject\tage\tnote\n1\t2.0\t\t007\n2\tsub01\t34.5\t=1+1\n",
    "joined": "id,age,note\n01,34.5,=1+1\nid,age,note\n02,N/A,007\n01,34.5,=1+1\n",
}


@pytest.mark.parametrize("kind", PARTICIPANTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_participants_as_people_save_them(voxseg, kind, encoding):
    dataset("sub-01_T1w", "sub-02_T1w")
    text = PARTICIPANTS[kind].lstrip("\ufeff" if encoding == "utf-16" else "")
    write(Path("bids/participants.tsv"), text.encode(encoding))
    assert "warning" not in voxseg.run("batch", "bids", "-o", OUT).stderr
    cells = [(row["age"], row["note"]) for row in subjects().values()]
    assert cells == [("34.5", "'=1+1"), ("n/a", "'007")]


def test_participants_may_have_a_row_for_each_session(voxseg):
    dataset("sub-01_ses-a_T1w", "sub-01_ses-b_T1w", "sub-01_ses-c_T1w")
    rows = b"participant_id\tsession_id\tage\tsex\nsub-01\tses-b\t62\tF\nsub-01\tses-a\t61\tF\n"
    write(Path("bids/participants.tsv"), rows)
    batch(voxseg, "bids")
    assert [row["age"] + row["sex"] for row in subjects().values()] == ["61F", "62F", "n/aF"]


@pytest.mark.parametrize(
    ("text", "says", "age"),
    [
        ("participant_id,age\nsub-01,61\nsub-01,62\n", "contradict", "n/a"),
        ("participant_id,age\nsub-1a,61\n", "no row for 1 of the subjects", "n/a"),
        ("participant_id,age\nsub-01,61,5\n", "line 2 has 3 cells", None),
        ("patient,age\nsub-01,61\n", "no column is headed", None),
        ("participant_id;age\nsub-01;1,234\n", "", "'1,234"),
        ("participant_id;age\nsub-01;1.250\nsub-02;980,5\n", "", "'1.250"),
        ("participant_id;age\nsub-01;41,5\nsub-02;unknown\n", "", "41.5"),
    ],
)
def test_no_participants_cell_is_guessed(voxseg, text, says, age):
    write(Path(dataset("sub-01_T1w"), "participants.tsv"), text.encode())
    assert says in voxseg.run("batch", "bids", "-o", OUT).stderr
    assert table("subjects.tsv")[0].get("age") == age


def test_a_participant_without_a_folder_is_among_the_failures_for_as_long(voxseg):
    path = Path(dataset("sub-01_T1w"), "participants.tsv")
    for absent in ["sub-02", "sub-03"], ["sub-03"], []:
        path.write_text("\n".join(["participant_id", "sub-01", *absent]))
        batch(voxseg, "bids")
        assert failed() == absent


def with_ghosts(values):
    errors = np.random.default_rng(1).normal(0, 0.5, values.shape[1])
    return abs(fft.ifft(fft.fft(values, axis=1) * np.exp(1j * errors)[:, None], axis=1))


def test_degraded_heads_lead_the_page_and_small_or_large_ones_are_not_flagged(voxseg):
    usual = Head(spacing=(3, 3, 3), view=(220, 260, 220))
    for n, size in enumerate([0.86, 0.97, 1, 1.02, 1.04, 1.1]):
        usual.but(size=(size,) * 3, seed=1 + n % 2).save(f"sound{n}.nii")
    values = usual.values()
    usual.save("x_ghosts.nii", with_ghosts(values))
    usual.save("x_blur.nii", ndimage.gaussian_filter(values, 1.5))
    usual.but(noise=25).save("x_noise.nii")
    batch(voxseg, *sorted(Path().glob("*.nii")), *BRAIN, "--structures", "--no-preview")
    assert set(Page().headings[:3]) == {"x_ghosts", "x_blur", "x_noise"}
    sound = [row for row in (OUT / "index.html").read_text().splitlines() if '"row">sound' in row]
    remarks = [remark for row in sound for remark in row.split("Unusual: ")[1:]]
    assert len(sound) == 6
    assert all(remark.startswith("intracranial") for remark in remarks)
