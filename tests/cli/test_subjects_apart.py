"""A batch never mixes subjects up, and gives no name away."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from batches import OUT, batch, contents, names, scan, table
from dicom_files import slices_of, store_all
from scene import cut, make_scene, write


def bids_site(site, seed, title="study"):
    scan(f"{site}/sub-01/anat/sub-01_T1w.nii.gz", seed)
    write(Path(site, "dataset_description.json"), json.dumps({"Name": title}).encode())
    return [site]


def listed_site(site, seed):
    scan(f"{site}/t1.nii", seed)
    return ["--list", write(Path(site, "list.csv"), b"name,channels\nsub-01,t1.nii\n")]


@pytest.mark.parametrize("site", [bids_site, listed_site])
def test_one_sites_subject_does_not_replace_anothers(voxseg, site):
    batch(voxseg, *site("A", 1))
    assert batch(voxseg, *site("moved", 1)) == (0, 1, 0)
    assert batch(voxseg, *site("A", 3)) == (1, 0, 0)
    before = contents(OUT)
    assert "another scan's" in voxseg.run("batch", *site("B", 2), "-o", OUT, code=4).stderr
    assert contents(OUT) == before
    assert batch(voxseg, *site("B", 2), "--overwrite") == (1, 0, 0)


def test_another_dataset_in_the_same_place_is_another_site(voxseg):
    batch(voxseg, *bids_site("mounted", 1, "north"))
    voxseg.run("batch", *bids_site("mounted", 2, "south"), "-o", OUT, code=4)


def test_of_two_runs_at_once_each_that_succeeds_has_all_its_results(voxseg):
    sites = [[scan(f"{site}/s{n}.nii", 1 + k) for n in range(30)] for k, site in enumerate("AB")]
    words = [voxseg.program, "batch", "-o", OUT, "--no-preview", "-q"]
    runs = [subprocess.Popen([*words, *items]) for items in sites]
    codes = [run.wait() for run in runs]
    assert sorted(codes) in ([0, 0], [0, 4])
    sources = {json.loads(path.read_text())["item"]["source"] for path in OUT.glob("*.json")}
    for code, items in zip(codes, sites, strict=True):
        assert {str(item.absolute()) in sources for item in items} == {code == 0}


def test_another_machines_files_are_left_until_they_are_old(voxseg):
    part = write(OUT / ".voxseg-0badf00d-1-12345678.part", b"being written")
    lock = write(OUT / ".voxseg/.voxseg-0badf00d-1-12345678.lock", b"")
    with subprocess.Popen([voxseg.program, "batch", scan("a.nii"), "-o", OUT]) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        os.utime(lock, (0, 0))
    assert (process.returncode, part.exists()) == (0, True)
    os.utime(part, (0, 0))
    batch(voxseg, "a.nii")
    assert not part.exists()


def test_one_folder_counts_for_all_of_a_lists_paths(voxseg):
    for name in ["a.nii", "b.nii", "site/c.nii"]:
        scan(name)
    words = ["--list", write(Path("site/list.txt"), b"a.nii\nb.nii\n")]
    assert batch(voxseg, *words) == (2, 0, 0)
    write(words[1], b"a.nii\nc.nii\n")
    assert batch(voxseg, *words, code=1) == (1, 0, 1)
    assert names() == ["c"]
    write(words[1], b"a.nii\nb.nii\nc.nii\n")
    assert "could mean either" in voxseg.run("batch", *words, "-o", OUT, code=3).stderr


def test_a_file_beside_the_list_goes_before_its_namesake(voxseg):
    scan("a.nii")
    voxseg.run("segment", scan("site/a.nii", 2), "-o", "expected.nii.gz")
    done = voxseg.run("batch", "--list", write(Path("site/list.txt"), b"a.nii\n"), "-o", OUT)
    assert "those beside the list are used" in done.stderr
    voxseg.run("compare", "expected.nii.gz", OUT / "a_dseg.nii.gz", "--min-dice", "1")


@pytest.mark.parametrize("changed", ["b.nii", "mask.nii"])
def test_results_of_an_earlier_scan_reach_no_table(voxseg, changed):
    words = [scan("a.nii"), scan("b.nii", 2), "--mask", scan("mask.nii")]
    batch(voxseg, *words)
    scan(changed, 3)
    assert batch(voxseg, *words, "--shard", "0/2")[2] == 0
    assert names() == ["a"]
    batch(voxseg, *words, "--merge", code=1)
    assert names() == ["a"]


def test_results_merge_where_the_scans_are_not(voxseg):
    batch(voxseg, scan("a.nii"))
    Path("a.nii").unlink()
    batch(voxseg, "a.nii", "--merge")
    assert names() == ["a"]


def test_a_run_in_which_nothing_could_be_done_leaves_the_tables(voxseg):
    batch(voxseg, scan("a.nii"))
    batch(voxseg, "typo/*.nii", code=1)
    assert (names(), len(table("failures.tsv"))) == (["a"], 1)
    batch(voxseg, "a.nii", "--mask", "typo.nii", code=1)
    batch(voxseg, "a.nii", "--merge")


def test_a_series_given_as_its_slices_is_one_subject(voxseg, scene):
    store_all(slices_of(scene), Path("first"))
    store_all(slices_of(make_scene(2)), Path("second"))
    scout = slices_of(scene, series=9, ImageType=["LOCALIZER"])[:1]
    store_all(scout, Path("first"), "scout{}.dcm")
    assert batch(voxseg, *sorted(Path().glob("*/*.dcm"))) == (2, 0, 0)
    assert names() == ["first", "second"]
    first, *rest = sorted(Path("first").iterdir())
    assert voxseg.reads(first, scene, *rest)["channels"] == 1
    rows = "".join(f"anna,{path}\n" for path in rest)
    batch(voxseg, "--list", write(Path("list.csv"), f"name,channels\n{rows}".encode()))
    assert names() == ["anna"]


def test_two_patients_slices_are_not_joined(voxseg, scene):
    slices = slices_of(scene)[:6] + slices_of(scene, PatientID="QA00001")[6:]
    voxseg.refuses(store_all(slices), "2 series")


def test_shards_that_are_copied_without_hidden_files_merge(voxseg):
    words = [scan("a.nii"), scan("b.nii", 2), "--slice-table"]
    for shard in "01":
        batch(voxseg, *words, "--shard", f"{shard}/2", folder=Path(shard))
        shutil.copytree(shard, OUT, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    batch(voxseg, *words, "--merge")
    assert batch(voxseg, *words) == (0, 2, 0)


def no_data_file(folder):
    header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n"
    return write(folder / "t1.nhdr", header + b"data file: SECRET.raw\n")


def dicom(folder, lost=(), **changes):
    slices = [each for z, each in enumerate(slices_of(make_scene(), **changes)) if z not in lost]
    return store_all(slices, folder, "SECRET{:03}.dcm")


TROUBLES = {
    "none": lambda folder: scan(folder / "t1.nii"),
    "absent": lambda folder: folder / "t1.nii",
    "cut": lambda folder: cut(scan(folder / "t1.nii"), 500),
    "other grid": lambda folder: f"{scan(folder / 't1.nii')};{dicom(folder / 'd', [0])}",
    "no data file": no_data_file,
    "gap": lambda folder: dicom(folder, [4]),
    "cut slice": lambda folder: cut(dicom(folder) / "SECRET003.dcm", 900).parent,
}


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("words", [[], ["--allow-uneven-slices", "-v"]])
def test_no_output_holds_the_path_of_an_item_that_a_list_names(voxseg, trouble, words):
    rows = f"name,channels\nsub01,{TROUBLES[trouble](Path('SECRET'))}\nsub02,{scan('b.nii')}\n"
    command = [voxseg.program, "batch", "--list", write(Path("list.csv"), rows.encode()), *words]
    done = subprocess.run([*command, "-o", OUT], capture_output=True, check=False)
    assert (OUT / "sub02_dseg.json").exists()
    assert (OUT / "sub01_dseg.json").exists() != bool(table("failures.tsv"))
    stored = [path.read_bytes() for path in OUT.rglob("*") if path.is_file()]
    assert not any(b"SECRET" in each for each in [done.stdout, done.stderr, *stored])


@pytest.mark.parametrize(
    ("name", "description", "characters"),
    [
        ("TESTKÖRPER^PHANTOM", "T1 Testkörper", "ISO_IR 192"),
        ("TESTKÖRPER^PHANTOM", "T1 testkoerper", "ISO_IR 100"),
        ("TESTKOERPER^PHANTOM", "T1 Testkörper", "ISO_IR 192"),
        ("TESTKOERPER^PHANTOM", "T1 Testko", "ISO_IR 100"),
        ("Prüfmaß^Eins", "T1 PRUFMASS", "ISO_IR 192"),
        ("Phantom^Quality", "T1 Fhantom", "ISO_IR 100"),
        ("PHANTOMQUALITY", "T1 Quality", "ISO_IR 100"),
        ("Rod2(Gel)^Tube", "T1 Gel", "ISO_IR 100"),
        ("Kuhl^Box", "Kuehl", "ISO_IR 100"),
        ("Phantom^Quality", "T1 P h a n t o m", "ISO_IR 100"),
        ("Фантом^Тест", "T1 Fantom", "ISO_IR 144"),
    ],
)
def test_a_description_that_names_the_patient_is_left_out(
    voxseg, scene, name, description, characters
):
    fields = {"SpecificCharacterSet": characters, "PatientName": name}
    folder = store_all(slices_of(scene, SeriesDescription=description, **fields))
    assert voxseg.info(folder)["series"][0]["description"] == ""


def test_other_descriptions_are_shown(voxseg, scene):
    fields = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "TESTKÖRPER^PHANTOM"}
    folder = store_all(slices_of(scene, SeriesDescription="t1_mprage_sag", **fields))
    assert voxseg.info(folder)["series"][0]["description"] == "t1_mprage_sag"


def test_files_that_are_named_after_the_patient_are_not_shown_so(voxseg, scene):
    folder = store_all(slices_of(scene), Path("export/QUALITY"), "PHANTOM.{:03}.IMA").parent
    shutil.move(folder / "QUALITY/PHANTOM.004.IMA", "kept")
    messages = [voxseg.refuses(folder, ".003.", ".005.")]
    cut(Path(shutil.move("kept", folder / "QUALITY/PHANTOM.004.IMA")), 900)
    messages.append(voxseg.refuses(folder, "export/", ".004."))
    lone = write(Path("lone/PHANTOM.dcm"), (folder / "QUALITY/PHANTOM.004.IMA").read_bytes())
    messages.append(voxseg.refuses(lone.parent, "lone/"))
    assert not any(part in message for message in messages for part in ["PHANTOM", "QUALITY"])


def test_every_warning_is_in_the_report(voxseg, scene):
    slices = slices_of(scene)
    folder = store_all(slices[:4] + slices[5:])
    report = voxseg.segment(folder, "--allow-uneven-slices", "--preset", "brain")
    logged = [line.partition("warning: ")[2] for line in report["log"].splitlines()]
    assert report["warnings"] == list(filter(None, logged))
    assert len(report["warnings"]) == 2
    write(Path("list.csv"), b"channels,age\nscan,61\n")
    batch(voxseg, "--list", "list.csv", "--allow-uneven-slices", "-q")
    warnings = json.loads((OUT / "scan_dseg.json").read_text())["warnings"]
    assert "'age'" in warnings[0]
    assert "gaps" in warnings[1]


def test_bids_sidecars_have_what_the_specification_requires_and_users_additions_stay(voxseg):
    words = [
        *bids_site("raw", 1),
        "--posteriors",
        "--mask-out",
        "--slice-table",
        "--preset",
        "brain",
    ]
    batch(voxseg, *words)
    stem = OUT / "sub-01/anat/sub-01"
    sidecars = {
        kind: json.loads(Path(f"{stem}_{kind}.json").read_text())
        for kind in ["dseg", "probseg", "mask"]
    }
    assert {each["SpatialReference"] for each in sidecars.values()} == {"orig"}
    assert sidecars["probseg"]["LabelMap"] == ["CSF", "grey matter", "white matter"]
    assert [row["mapping"] for row in table("sub-01_dseg.tsv", stem.parent)] == ["3", "1", "2"]
    assert {"slices.tsv", "*_slices.tsv"} <= set((OUT / ".bidsignore").read_text().split())
    description = json.loads((OUT / "dataset_description.json").read_text()) | {"License": "CC0"}
    mine = {"dataset_description.json": json.dumps(description), "README": "mine"}
    for name, text in mine.items():
        (OUT / name).write_text(text)
    (OUT / ".bidsignore").write_text("notes.txt")
    assert batch(voxseg, *words) == (0, 1, 0)
    assert {name: (OUT / name).read_text() for name in mine} == mine
    assert (OUT / ".bidsignore").read_text().startswith("notes.txt\nindex.html\n")
