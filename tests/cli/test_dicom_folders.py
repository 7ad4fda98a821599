"""Finding the slices of one volume among many files, and placing them."""

import gzip
import hashlib
import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from dicom_files import PATIENT_ID, dataset, enhanced_of, slices_of, store, store_all
from scene import channels_of, cut, make_scene, write

SCAN = Path("scan")
SAGITTAL = np.array([[0, 0, 2.5, 3], [-0.9, 0, 0, 4], [0, -1.1, 0, 5], [0, 0, 0, 1]])
TILT = np.array([[1, 0, 0, 0], [0, 1, 0.8, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def test_order_comes_from_positions(voxseg, scene):
    slices = slices_of(scene)
    np.random.default_rng(1).shuffle(slices)
    for number, data in enumerate(slices):
        data.InstanceNumber = number
    voxseg.reads(store_all(slices, Path("größe 脳/a/b"), "IM{}").parents[1], scene)


def test_sagittal(voxseg, scene):
    scene = scene.but(affine=SAGITTAL)
    voxseg.reads(store_all(slices_of(scene)), scene)


def test_gantry_tilt_is_kept(voxseg, scene):
    scene = scene.but(affine=scene.affine @ TILT)
    voxseg.reads(store_all(slices_of(scene)), scene)
    assert nib.load(voxseg.output).header["qform_code"] == 0


@pytest.mark.parametrize("digits", [1, 2, 3])
def test_rounded_positions(voxseg, scene, digits):
    voxseg.reads(store_all(slices_of(scene, digits=digits)), scene, tolerance=0.1)


def test_single_slice(voxseg, scene):
    scene = scene.cropped(np.s_[:, :, :1])
    voxseg.reads(store_all(slices_of(scene)), scene)


def test_one_slice_stands_for_its_series(voxseg, scene):
    store_all(slices_of(scene))
    store_all(slices_of(make_scene(2), series=2), pattern="other{}")
    assert "the whole series" in voxseg.reads(SCAN / "004.dcm", scene)["log"]


def test_stray_files_and_links(voxseg, scene):
    store_all(slices_of(scene))
    for name, content in {
        ".DS_Store": b"\0\0\0\1Bud1" + bytes(200),
        "._000.dcm": b"\0\5\26\7" + bytes(100),
        "README.txt": b"A scan.",
        "LOCKFILE": b"",
        "viewer.bin": b"\x08\0\0\0" + bytes(range(256)),
        "broken.gz": gzip.compress(bytes(999))[:15],
    }.items():
        write(SCAN / name, content)
    for name, kind in {"report.dcm": "5.1.4.1.1.88.11", "DICOMDIR": "1.3.10"}.items():
        store(dataset(SOPClassUID="1.2.840.10008." + kind, SOPInstanceUID="2.25.9"), SCAN / name)
    cut(SCAN / "report.dcm", -3)
    (SCAN / "loop").symlink_to(".")
    (SCAN / "dangling").symlink_to("nowhere")
    write(SCAN / "003.dcm", gzip.compress((SCAN / "003.dcm").read_bytes()))
    voxseg.reads(SCAN, scene)
    voxseg.reads(SCAN / "DICOMDIR", scene)
    voxseg.reads((SCAN / "DICOMDIR").rename(SCAN / "dicomdir"), scene)
    for path in SCAN.glob("0*.dcm"):
        path.unlink()
    voxseg.refuses(SCAN, SCAN, "no DICOM image")


@pytest.mark.parametrize("content", [b"", bytes(2000), b"<html>Not found</html>"])
def test_lost_end_slice(voxseg, scene, content):
    store_all(slices_of(scene), pattern="IM{}")
    voxseg.refuses(write(SCAN / "IM11", content).parent, "IM11", "named like a slice")


def test_lost_slice_among_hashed_names(voxseg, scene):
    for index, data in enumerate(slices_of(scene)):
        last = store(data, SCAN / hashlib.sha256(bytes([index])).hexdigest())
    voxseg.refuses(write(last, b"").parent, last.name, "named like a slice")


def test_repeated_files(voxseg, scene):
    store_all(slices_of(scene, SOPInstanceUID="2.25.7"))
    shutil.copytree(SCAN, "copy")
    shutil.move("copy", SCAN)
    store(slices_of(scene)[5], SCAN / "exported again")
    voxseg.reads(SCAN, scene)
    store(slices_of(make_scene(2))[5], SCAN / "intruder")
    voxseg.refuses(SCAN, "intruder", "one position")


@pytest.mark.parametrize(
    ("series", "changes"),
    [(1, {}), (1, {"ImageType": "LOCALIZER"}), (2, {"ImageType": ["ORIGINAL", "LOCALIZER"]})],
)
def test_localiser_is_passed_over(voxseg, scene, series, changes):
    scout = slices_of(scene.but(affine=SAGITTAL), series, **changes)[:1]
    assert "passed over" in voxseg.reads(store_all(scout + slices_of(scene)), scene)["log"]


def test_several_series(voxseg, scene):
    other = make_scene(2)
    store_all(slices_of(scene, 3, SeriesDescription="t1 axial") + slices_of(other, 10))
    voxseg.refuses(SCAN, "--series", '3: MR, 24x20x12, "t1 axial"', "10: MR")
    voxseg.refuses(SCAN, "no series 4", "10: MR", words=["--series", 4])
    voxseg.reads(SCAN, other, "--series", 10)
    voxseg.reads(SCAN, scene, "--series", "2.25.3")
    listed = json.loads(voxseg.run("info", SCAN, "--json").stdout)["series"]
    assert [(each["id"], each["uid"]) for each in listed] == [("3", "2.25.3"), ("10", "2.25.10")]


def test_series_that_share_a_number_or_a_uid(voxseg, scene):
    turned = make_scene(2).but(affine=SAGITTAL)
    store_all(slices_of(scene, 1) + slices_of(turned, 1) + slices_of(scene, 2, SeriesNumber=1))
    voxseg.refuses(SCAN, "2.25.1:1", "2.25.1:2", "2.25.2")
    voxseg.reads(SCAN, turned, "--series", "2.25.1:2")


@pytest.mark.parametrize(
    "tag",
    [
        *("EchoTime", "EchoNumbers", "InversionTime"),
        *("TemporalPositionIdentifier", "AcquisitionNumber", "FrameReferenceTime"),
    ],
)
def test_echoes_and_time_points(voxseg, scene, tag):
    second = make_scene(2)
    store_all(slices_of(second, **{tag: 9}) + slices_of(scene, **{tag: 2}))
    voxseg.refuses(SCAN, "2 volumes", "--volume", "1: 12 slices")
    voxseg.reads(SCAN, scene, "--volume", 0)
    voxseg.reads(SCAN, second, "--volume", 1)
    (SCAN / "005.dcm").unlink()
    voxseg.reads(SCAN, scene, "--volume", 0)
    voxseg.refuses(SCAN, "missing", words=["--volume", 1])


def test_time_points_told_apart_by_the_clock_alone(voxseg, scene):
    second = make_scene(2)
    late = slices_of(second, AcquisitionDate="20200102", AcquisitionTime="000100")
    store_all(late + slices_of(scene, AcquisitionDate="20200101", AcquisitionTime="235900"))
    voxseg.reads(SCAN, second, "--volume", 1)
    store_all(slices_of(second) + slices_of(scene))
    voxseg.refuses(SCAN, "nothing in them says which volume", words=["--volume", 0])


def test_echoes_and_series_as_channels(voxseg, scene):
    pair = channels_of(scene, 2)
    first, second = (pair.but(values=pair.values[..., i]) for i in range(2))
    store_all(slices_of(second, EchoTime=80) + slices_of(first, EchoTime=10))
    voxseg.reads(SCAN, pair, "--channels")
    store_all(slices_of(second, 4) + slices_of(first, 7))
    voxseg.reads(SCAN, pair, SCAN, "--series", 7, "--series", 4)


def test_concatenation_is_read_whole(voxseg, scene):
    parts = [enhanced_of(slices_of(scene)[first : first + 4]) for first in (0, 4, 8)]
    for part in parts:
        part.ConcatenationUID = "2.25.5"
    assert "the whole series" in voxseg.reads(store_all(parts) / "001.dcm", scene)["log"]


def test_named_slice_mentions_the_rest_of_its_scan(voxseg, scene):
    store_all(slices_of(scene)[:6] + slices_of(scene, 2, SeriesNumber=1)[6:])
    assert "passed over" in voxseg.reads(SCAN / "000.dcm", scene.cropped(np.s_[:, :, :6]))["log"]


def test_unreadable_series_does_not_spoil_another(voxseg, scene):
    store_all(slices_of(scene))
    store_all(slices_of(scene, 2, ImageOrientationPatient=[0] * 6), pattern="flat{}")
    for index, data in enumerate(slices_of(scene, 3)):
        path = store(data, SCAN / f"private{index}")
        write(path, path.read_bytes().replace(b"1.2.840.10008.1.2.1", b"1.2.840.99999.1.2.1"))
    voxseg.reads(SCAN, scene, "--series", 1)
    voxseg.refuses(SCAN, "impossible orientation", words=["--series", 2])
    voxseg.refuses(SCAN, "1.2.840.99999.1.2.1", words=["--series", 3])


@pytest.mark.parametrize("lost", [1, 5, 10])
def test_missing_slice(voxseg, scene, lost):
    (store_all(slices_of(scene)) / f"{lost:03}.dcm").unlink()
    gap = f"{lost - 1:03}.dcm and {lost + 1:03}.dcm are 5 mm apart"
    voxseg.refuses(SCAN, gap, "--allow-uneven-slices")
    holed = scene.without(np.indices(scene.labels.shape)[2] == lost)
    assert voxseg.reads(SCAN, holed, "--allow-uneven-slices")["no_data_voxels"] == 24 * 20


@pytest.mark.parametrize(
    ("shift", "says"), [([0, 0, 0.4], "3.5 mm apart"), ([3, 0, 0], "sideways")]
)
def test_uneven_slices(voxseg, scene, shift, says):
    moved = scene.but(affine=scene.affine @ nib.affines.from_matvec(np.eye(3), shift))
    store_all(slices_of(scene)[:6] + slices_of(moved)[6:])
    voxseg.refuses(SCAN, "005.dcm and 006.dcm", says)
    assert "12 even slices" in voxseg.segment(SCAN, "--allow-uneven-slices")["log"]
    assert np.array_equal(voxseg.labels()[-24:, :, 6:], scene.labels[..., 6:])


def test_nothing_of_the_patient_comes_out(voxseg, scene):
    named = slices_of(scene, 1, SeriesDescription="t1 PHANTOM")
    folder = store_all(named + slices_of(scene, 2, SeriesDescription=PATIENT_ID), Path(PATIENT_ID))
    texts = [voxseg.refuses(folder).removeprefix(PATIENT_ID)]
    texts.append(json.dumps(voxseg.segment(folder, "--series", 1)))
    texts.append(gzip.decompress(voxseg.output.read_bytes()).decode("latin-1"))
    for words in [(), ("--json",), ("--series", 2)]:
        done = voxseg.run("info", folder, *words)
        texts += [done.stdout, done.stderr]
    for secret in ["phantom", "quality", PATIENT_ID.lower()]:
        assert secret not in "".join(texts).lower()
