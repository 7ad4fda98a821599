"""An atlas of any organ: its table, its making, and the scans that it labels."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from conftest import Voxseg
from heads import Head, read_atlas
from organs import CLASSES, Organ, classes_of, mean_dice, rows, write_table
from phantoms import get
from scipy import ndimage

SEVENTH = Organ(seed=7)
SMALL = Organ(voxel=0.8, shape=(44, 52, 40))
pytestmark = pytest.mark.skipif(
    Voxseg.is_sanitized, reason="it takes too long under the sanitizers"
)


@pytest.fixture(scope="session")
def atlas(tmp_path_factory):
    """Of six maps. The workers share it, as it takes long to make."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    path = folder / "organ.atlas"
    with (folder / "organ.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            organs = [Organ(seed) for seed in range(1, 7)]
            maps = [own.save(folder / f"{own.seed}.nii", own.labels()) for own in organs]
            table = write_table(folder / "organ.tsv", has_mirrors=True)
            Voxseg().run("atlas", *maps, "--labels", table, "-o", path)
    return path


def check_labels(voxseg, organ, atlas, *sources, words=(), least_dice=0.95):
    report = voxseg.segment(*sources, "--atlas", atlas, "--structures", "s.nii", *words)
    truth = organ.labels()
    assert mean_dice(voxseg.labels(), classes_of(truth))[1] >= least_dice
    assert mean_dice(get("s.nii"), truth)[0] >= 0.8
    return report


def test_six_maps_label_a_seventh_scan(voxseg, atlas):
    words = ["--fractions", "f.nii", "--preview", "p.png", "--mask-out", "m.nii"]
    report = check_labels(voxseg, SEVENTH, atlas, SEVENTH.save("v.nii"), words=words)
    structures = get("s.nii")
    assert (len(rows()), structures.dtype) == (101, np.uint16)
    assert np.array_equal(classes_of(structures), voxseg.labels())
    assert np.array_equal(get("m.nii"), structures > 0)
    assert np.allclose(get("f.nii").sum(-1), structures > 0, atol=1e-3)
    assert [row["name"] for row in report["classes"]] == list(CLASSES)
    stated = [(row["label"], row["name"], row["voxels"]) for row in report["structures"]]
    assert stated == [(row[0], row[1], np.sum(structures == row[0])) for row in rows()]
    assert report["atlas"]["organ_in_view"] > 0.99


@pytest.mark.parametrize(
    "organ",
    [
        Organ(8, "mixed"),
        Organ(9, "Hounsfield", field=1, noise=20),
        Organ(11, noise=20),
        Organ(12, turn=(25, -20, 30)),
        Organ(13, shape=(160, 160, 120), shift=(12, -8, 6)),
        Organ(14, radius=14.5, shape=(110, 120, 100), field=1.6),
        SMALL.but(seed=15),
    ],
)
def test_any_contrast_pose_and_size_will_do(voxseg, atlas, organ):
    check_labels(voxseg, organ, atlas, organ.save("v.nii"))


@pytest.mark.parametrize("organ", [Organ(10), SMALL.but(seed=11)])
def test_a_scan_without_noise_or_bias_will_do(voxseg, atlas, organ):
    organ = organ.but(noise=0, field=1)
    check_labels(voxseg, organ, atlas, organ.save("v.nii"), least_dice=0.99)


def test_an_organ_does_not_swell_to_fill_a_small_body(voxseg, atlas):
    organ = SMALL.but(seed=10, contrast="mixed", shape=(50, 58, 46), bed=1.33)
    check_labels(voxseg, organ, atlas, organ.save("v.nii"), least_dice=0.94)


@pytest.mark.parametrize(
    ("changes", "least_dice"), [({"radius": 10.2}, 0.9), ({"bed": 1.4}, 0.8)], ids=["small", "cut"]
)
def test_no_class_takes_the_place_of_the_next(voxseg, atlas, changes, least_dice):
    """The layers' borders are nearly a geometric series, so the atlas fits a quarter larger too."""
    organ = SMALL.but(seed=10, shape=(54, 62, 50), **changes)
    source = organ.save("v.nii", organ.values() * (organ.structures() != 0))
    voxseg.segment(source, "--atlas", atlas)
    assert mean_dice(voxseg.labels(), classes_of(organ.labels()))[1] >= least_dice


@pytest.mark.parametrize(("seed", "radius"), [(12, 10.8), (21, 10.8), (23, 12)])
def test_noise_does_not_hide_the_right_size(voxseg, atlas, seed, radius):
    organ = SMALL.but(seed=seed, radius=radius, noise=20, shape=(60, 70, 56))
    voxseg.segment(organ.save("v.nii"), "--atlas", atlas)
    assert mean_dice(voxseg.labels(), classes_of(organ.labels()))[1] >= 0.9


def test_a_doubtful_size_gets_a_warning(voxseg, atlas):
    organ = SMALL.but(seed=42, radius=10.8, noise=20, shape=(50, 58, 46))
    report = voxseg.segment(organ.save("v.nii"), "--atlas", atlas)
    assert "nearly as well" in " ".join(report["warnings"])


@pytest.mark.parametrize(("seed", "sign"), [(23, 1), (26, -1)], ids=["bright", "dark"])
def test_a_small_class_far_from_the_rest_is_no_outlier(voxseg, atlas, seed, sign):
    organ = SMALL.but(seed=seed, contrast="Hounsfield", field=1, noise=20, shape=(50, 58, 46))
    check_labels(voxseg, organ, atlas, organ.save("v.nii", sign * organ.values()))


@pytest.mark.parametrize("radius", [10.5, 14])
def test_a_bare_organ_does_not_lose_its_outer_layer(voxseg, atlas, radius):
    organ = Organ(16, "mixed", radius=radius, shape=(104, 120, 96))
    check_labels(voxseg, organ, atlas, organ.save("v.nii", organ.values() * (organ.labels() > 0)))


def test_two_contrasts_work_together(voxseg, atlas):
    other = SEVENTH.but(contrast="mixed").save("b.nii")
    check_labels(voxseg, SEVENTH, atlas, SEVENTH.save("a.nii"), other)


def test_a_batch_has_the_structures_volumes(voxseg, atlas):
    words = [SMALL.save("v.nii"), "--atlas", shutil.copy(atlas, "."), "--structures", "-o", "out"]
    voxseg.run("batch", *words)
    assert "sector 3.31" in Path("out/volumes.tsv").read_text()
    assert "1 skipped" in voxseg.run("batch", *words).stdout


def test_a_scan_of_something_else_is_refused(voxseg, atlas):
    noise = np.random.default_rng(1).normal(0, 1000, SEVENTH.shape)
    head = Head().values()
    for values in (noise, ndimage.gaussian_filter(noise, 3), head):
        source = SEVENTH.save("v.nii", values.astype(np.float32))
        voxseg.refuses(source, "the atlas does not fit", words=["--atlas", atlas])
    in_metres = nib.Nifti1Image(SEVENTH.values(), np.diag([4e-4, 4e-4, 4e-4, 1]))
    nib.save(in_metres, "v.nii")
    voxseg.refuses("v.nii", "far too small", words=["--atlas", atlas])


def test_a_labels_weight_moves_its_borders(voxseg, atlas):
    line, _, cells = atlas.read_bytes().partition(b"\n")
    source = SEVENTH.but(noise=20).save("v.nii")
    volumes = []
    for middle, outer in ((30, 100), (100, 30), (100, 0.01)):
        header = json.loads(line)
        for label in header["labels"]:
            label["weight"] = {2: middle, 3: outer}.get(label["number"] // 1000, 1)
        Path("a").write_bytes(json.dumps(header, separators=(",", ":")).encode() + b"\n" + cells)
        volumes.append(voxseg.segment(source, "--atlas", "a")["classes"][2]["voxels"])
    assert volumes[0] * 1.01 < volumes[1] < volumes[2] / 1.01


def test_the_map_that_lies_otherwise_is_refused_even_if_it_is_first(voxseg):
    organs = [SMALL.but(turn=(0, 0, 90), shape=(52, 52, 44)), SMALL.but(seed=2), SMALL.but(seed=3)]
    maps = [own.save(f"{own.seed}.nii", own.labels()) for own in organs]
    words = ["--labels", write_table(has_mirrors=True), "-o", "a"]
    assert "1.nii: its header orients it" in voxseg.run("atlas", *maps, *words, code=3).stderr


def test_sides_are_not_guessed(voxseg, atlas):
    organ = Organ(13, turn=(0, 0, 90), shape=(104, 104, 90))
    words = ["--atlas", atlas, "--structures", "s.nii"]
    voxseg.refuses(organ.save("v.nii"), "left and right", words=words)
    voxseg.segment("v.nii", "--atlas", atlas)
    assert mean_dice(voxseg.labels(), classes_of(organ.labels()))[1] >= 0.95


def test_one_class_of_one_map_at_another_scale_will_do(voxseg):
    tiny = SMALL.but(voxel=0.008, radius=0.12)
    Path("t.csv").write_text("number,name,class\n7,all,Background parenchyma\n")
    voxseg.run(
        "atlas",
        tiny.save("m.nii", np.uint8(7 * (tiny.labels() > 0))),
        "--labels",
        "t.csv",
        "-o",
        "a",
    )
    truth = tiny.but(seed=2).labels() > 0
    values = np.random.default_rng(1).normal(50 + 100 * truth, 15).astype(np.float32)
    voxseg.segment(tiny.save("v.nii", values), "--atlas", "a")
    assert mean_dice(voxseg.labels(), np.uint8(truth))[0] > 0.98


CLEAN = (
    "number\tname\tclass\tmirror\n1\tleft lobe\tlobe\t2\n2\tright lobe\tlobe\t1\n3\tduct\tfluid\t\n"
)


def lobes():
    labels = SMALL.labels()
    lobe = np.where(labels == 1, 3, 1 + labels % 2) * (labels > 0)
    return SMALL.save("m.nii", lobe.astype(np.uint8))


def test_a_table_as_users_save_it_gives_the_same_atlas(voxseg):
    typed = (
        "Our labels, 2026\r\n\r\nName; Index ;CLASS;Notes;Mirror\r\nClear label;0;fluid;;\r\n"
        '"left lobe";1,0;lobe;"big; firm";Right Lobe\r\n;;;;\r\n'
        "right lobe ;2;Lobe.;;\r\nduct;3;fluid;;n/a"
    )
    Path("clean.tsv").write_text(CLEAN)
    Path("typed.csv").write_text(typed, encoding="utf-16")
    for name in ("clean.tsv", "typed.csv"):
        voxseg.run("atlas", lobes(), "--labels", name, "-o", name + ".atlas")
    clean, other = read_atlas("clean.tsv.atlas"), read_atlas("typed.csv.atlas")
    assert clean[0]["classes"] == other[0]["classes"] == ["lobe", "fluid"]
    assert clean[0]["labels"][-3:] == other[0]["labels"][-3:]
    assert all(np.array_equal(a, b) for a, b in zip(clean[1:], other[1:], strict=True))


def test_grouped_digits_other_spaces_and_other_scripts_are_read(voxseg):
    Path("t.csv").write_text(
        "number;name;class;mirror\n1;left\u00a0lobe;肝;\n2;right  lobe;肝;Left_lobe\n3;duct;胆;\n"
        "1,035;a;Ödem;1.036\n1\u00a0036;b;Ödem;\n2'000;c;Ödem;\n"
    )
    voxseg.run("atlas", lobes(), "--labels", "t.csv", "-o", "a")
    header = read_atlas("a")[0]
    assert header["classes"] == ["肝", "胆", "Ödem"]
    found = [(row["number"], row["name"], row.get("mirror")) for row in header["labels"][-6:]]
    assert found == [
        (1, "left lobe", 2),
        (2, "right lobe", 1),
        (3, "duct", None),
        (1035, "a", 1036),
        (1036, "b", 1035),
        (2000, "c", None),
    ]


@pytest.mark.parametrize(
    ("old", "new", "file", "cause"),
    [
        ("class", "kind", "t.tsv", "no row has the headings"),
        ("3\tduct", "70000\tduct", "t.tsv", "line 4: '70000' is no label's number"),
        ("3\tduct", "2\tduct", "t.tsv", "label 2 is on line 3 too"),
        ("fluid\t", "\t", "t.tsv", "label 3 has no class"),
        ("fluid\t", "fluid\t9", "t.tsv", "its mirror '9'"),
        ("fluid\t", "fluid\t1", "t.tsv", "two mirrors"),
        ("3\tduct", "3,000\tduct", "t.tsv", "'3,000' is no label's number"),
        ("left lobe", "left\tlobe", "t.tsv", "line 2: it has 5 cells, and there are 4 headings"),
        ("\tlobe\t1", "\t\uff4c\uff4f\uff42\uff45\t1", "t.tsv", "line 3: the class"),
        ("\tlobe\t1", "\tlobe\u0301\t1", "t.tsv", "differs from 'lobe' only in its accents"),
        ("3\tduct", "4\tduct", "m.nii", "label 3, which the table lacks"),
    ],
)
def test_a_faulty_table_is_refused(voxseg, old, new, file, cause):
    Path("t.tsv").write_text(CLEAN.replace(old, new))
    message = voxseg.run("atlas", lobes(), "--labels", "t.tsv", "-o", "a", code=3).stderr
    assert f"{file}: " in message
    assert cause in message
    assert not Path("a").exists()
