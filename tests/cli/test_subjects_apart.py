"""A batch never mixes subjects up, and gives no name away."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import OUT, batch, contents, names, scan, table
from dicom_files import slices_of, store_all
from scene import cut, make_scene, save, write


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


def test_results_of_other_voxels_in_the_same_place_are_kept(voxseg):
    labels = set()
    for seed in 1, 2, 3:
        batch(voxseg, *bids_site("mounted", seed))
        assert len(list(OUT.rglob("sub-01_*_dseg-*.json"))) == seed - 1
        assert {path.read_bytes() for path in OUT.rglob("sub-01_*_dseg-*.nii.gz")} == labels
        labels.add((OUT / "sub-01/anat/sub-01_desc-classes_dseg.nii.gz").read_bytes())


def test_another_series_in_the_same_place_replaces_nothing(voxseg, scene):
    disc = store_all(slices_of(scene), Path("disc"))
    batch(voxseg, disc)
    labels = (OUT / "disc_dseg.nii.gz").read_bytes()
    store_all(slices_of(make_scene(2), series=2), disc)
    assert batch(voxseg, disc, "--force", code=1) == (0, 0, 1)
    assert "another DICOM series" in table("failures.tsv")[0]["error"]
    assert (OUT / "disc_dseg.nii.gz").read_bytes() == labels
    assert batch(voxseg, disc, "--overwrite") == (1, 0, 0)
    store_all(slices_of(scene, series=3), disc, "more{}.dcm")
    assert batch(voxseg, disc, "--series", 3) == (1, 0, 0)


def test_one_series_slices_do_not_pass_for_those_beside_them(voxseg, scene):
    store_all(slices_of(scene), pattern="a{}.dcm")
    store_all(slices_of(make_scene(2), series=2), pattern="b{}.dcm")
    batch(voxseg, *Path("scan").glob("a*"))
    batch(voxseg, *Path("scan").glob("b*"), "--merge", code=1)
    assert batch(voxseg, *Path("scan").glob("b*"), code=1) == (0, 0, 1)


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
    assert batch(voxseg, *words, code=1, folder=Path("next")) == (1, 0, 1)
    assert names(Path("next")) == ["c"]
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


def test_results_of_an_earlier_model_reach_no_table(voxseg):
    def model(mean):
        classes = [{"label": k, "mean": k * mean, "variance": 99} for k in (1, 2)]
        return write(Path("model.json"), json.dumps({"classes": classes}).encode())

    words = [scan("a.nii"), scan("b.nii", 2), "--keep-model", "--model"]
    batch(voxseg, *words, model(30))
    batch(voxseg, *words, model(45), "--shard", "0/2")
    assert names() == ["a"]


@pytest.mark.parametrize("is_redone", [False, True])
def test_a_merge_leaves_out_labels_that_are_gone_or_changed(voxseg, is_redone):
    words = [scan("a.nii"), scan("b.nii", 2)]
    batch(voxseg, *words)
    (OUT / "b_dseg.nii.gz").unlink()
    if is_redone:
        voxseg.run("segment", "b.nii", "-k", 2, "-o", OUT / "b_dseg.nii.gz")
    assert "'b'" in voxseg.run("batch", *words, "--merge", "-o", OUT, code=1).stderr
    assert names() == ["a"]


def test_a_joined_table_does_not_outlast_its_volumes(voxseg):
    batch(voxseg, scan("a.nii"), "--slice-table")
    batch(voxseg, "a.nii")
    before = (OUT / "slices.tsv").read_text()
    batch(voxseg, "a.nii", "-k", 2)
    assert not (OUT / "slices.tsv").exists()
    assert (OUT / ".voxseg/earlier/slices.tsv").read_text() == before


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
    assert names() == ["first", "second", "anna"]


def test_slices_of_one_series_in_two_folders_are_not_two_subjects(voxseg, scene):
    store_all(slices_of(scene)[:6], Path("scan/00"))
    store_all(slices_of(scene)[6:], Path("scan/01"))
    first, *rest = sorted(Path().glob("scan/*/*"))
    voxseg.refuses(first, "lie in 2 folders", words=rest)
    assert "lie in 2 folders" in voxseg.run("batch", first, *rest, "-o", OUT, code=3).stderr
    voxseg.reads("scan", scene)


def test_a_header_and_its_data_are_one_subject(voxseg, scene):
    save(scene, "a.img", kind=nib.Nifti1Pair)
    head = "NDims = 3\nDimSize = 24 20 12\nElementType = MET_SHORT\nElementDataFile = b.raw\n"
    write(Path("b.mhd"), head.encode())
    write(Path("b.raw"), scene.values.tobytes("F"))
    assert batch(voxseg, *sorted(Path().iterdir())) == (2, 0, 0)
    assert names() == ["a", "b"]
    assert voxseg.reads("a.hdr", scene, "a.img")["channels"] == 1


@pytest.mark.parametrize("folder", ["out", "."])
def test_a_pattern_that_also_finds_the_results_can_be_run_again(voxseg, folder):
    for seed in 1, 2, 3:
        scan(f"s{seed}.nii", seed)
    for expected in (3, 0, 0), (0, 3, 0):
        assert batch(voxseg, *sorted(Path().glob("[!.]*")), folder=folder) == expected


def test_results_may_lie_in_their_scans_folder(voxseg, scene):
    folder = store_all(slices_of(scene))
    for expected in (3, 0, 0), (0, 3, 0):
        assert batch(voxseg, folder, scan("s1.nii"), scan("s2.nii"), folder=folder) == expected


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


@pytest.mark.parametrize("pattern", ["{:03}.dcm", "QA73519_{:03}.dcm"])
def test_a_patients_id_is_not_shown_in_a_path(voxseg, scene, pattern):
    folder = store_all(slices_of(scene), Path("export/73519_QUALITY"), pattern)
    cut(folder / pattern.format(4), 900)
    assert "7351" not in voxseg.refuses("export", "004.")


@pytest.mark.parametrize(
    "headings", ["name,image,mask_path", "participant_id,Image File,brain_mask", "ID,Image,Mask"]
)
def test_a_list_may_head_its_columns_in_other_words(voxseg, scene, headings):
    inside = np.indices(scene.labels.shape)[1] > 2
    save(scene.but(values=np.uint8(inside)), "m.nii")
    rows = f"{headings}\np1,{scan('SECRET/t1.nii')},m.nii\n"
    batch(voxseg, "--list", write(Path("list.csv"), rows.encode()))
    assert sum(int(row["voxels"]) for row in table()) == inside.sum()
    assert "SECRET" not in (OUT / "p1_dseg.json").read_text()


def test_other_words_give_way_to_the_manuals(voxseg):
    rows = f"subject,name,channels,filename,has_mask\ns,p1,{scan('a.nii')},{scan('b.nii')},no\n"
    batch(voxseg, "--list", write(Path("list.csv"), rows.encode()))
    assert json.loads((OUT / "p1_dseg.json").read_text())["channels"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("channels,lesion_mask\na.nii,a.nii\n", "may be meant as masks"),
        ('name\tchannels\tnotes\np1\ta.nii\t"\np2\ta.nii\t"\n', "line 2: a quotation mark"),
        ('channels,notes\na.nii,"moved\na.nii,5"\n', "line 2: a quotation mark"),
    ],
)
def test_an_ignored_column_hides_nothing(voxseg, text, cause):
    scan("a.nii")
    words = ["batch", "--list", write(Path("list.csv"), text.encode()), "-o", OUT]
    told = voxseg.run(*words, code=3).stderr
    assert cause in told
    assert "is ignored" not in told


def test_a_description_that_is_nested_without_end_is_only_nameless(voxseg):
    words = bids_site("raw", 1)
    write(Path("raw/dataset_description.json"), b'{"Name":' + b"[" * 10**6 + b"]" * 10**6 + b"}")
    assert batch(voxseg, *words) == (1, 0, 0)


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
