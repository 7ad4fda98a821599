"""One DICOM series: its pixels, whole and damaged."""

import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from dicom_files import enhanced_of, slices_of, store, store_all
from pydicom import uid
from pydicom.encaps import encapsulate
from scene import cut, make_scene, write

LAST = Path("scan/011.dcm")
ONE = Path("v.dcm")
CODECS = ["--jpeg", "--jpegls", "--j2k", "--rle", "--deflated"]


def compress(paths, codec):
    if not shutil.which("gdcmconv"):
        pytest.skip("gdcmconv is not installed")
    for path in list(paths):
        subprocess.run(["gdcmconv", codec, path, "packed"], check=True)
        Path("packed").replace(path)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4"])
@pytest.mark.parametrize(
    ("syntax", "order"),
    [
        (uid.ExplicitVRLittleEndian, "<"),
        (uid.ImplicitVRLittleEndian, "<"),
        (uid.DeflatedExplicitVRLittleEndian, "<"),
        (uid.ExplicitVRBigEndian, ">"),
    ],
)
def test_plain_syntaxes(voxseg, scene, dtype, syntax, order):
    scene = scene.scaled(1, -50 if dtype[0] == "i" else 100)
    voxseg.reads(store_all(slices_of(scene, dtype=order + dtype), syntax=syntax), scene)


def test_no_signature(voxseg, scene):
    folder = store_all(slices_of(scene), syntax=uid.ImplicitVRLittleEndian, signature=False)
    voxseg.reads(folder, scene)
    cut(LAST, 200)
    voxseg.refuses(folder, LAST)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("bits", [12, 16])
def test_compressed(voxseg, scene, codec, bits):
    scene = scene.scaled(10, -500)
    folder = store_all(slices_of(scene, BitsStored=bits, HighBit=bits - 1))
    compress(folder.iterdir(), codec)
    voxseg.reads(folder, scene)
    whole = LAST.read_bytes()
    # A deflated file ends in eight bytes that are no part of DICOM.
    for keep in (-20 if codec == "--deflated" else -8, -11, -200):
        write(LAST, whole[:keep])
        voxseg.refuses(folder, LAST)


# Damage inside a JPEG 2000 stream gives another valid stream, so only its end is tried.
@pytest.mark.parametrize(
    ("codec", "before_end"),
    [*itertools.product(["--jpeg", "--jpegls", "--rle"], [8, 40]), ("--j2k", 8)],
)
def test_zeroed_part_of_a_compressed_stream(voxseg, scene, codec, before_end):
    folder = store_all(slices_of(scene))
    compress(folder.iterdir(), codec)
    whole = LAST.read_bytes()
    write(LAST, whole[: -before_end - 120] + bytes(120) + whole[-before_end:])
    voxseg.refuses(folder, LAST)


@pytest.mark.parametrize(
    ("dtype", "stored", "high"), [("i2", 12, 11), ("i2", 12, 15), ("i4", 24, 23)]
)
def test_unused_bits_are_ignored(voxseg, scene, dtype, stored, high):
    scene = scene.scaled(1, -50)
    shift = high + 1 - stored
    own = ((1 << stored) - 1) << shift
    junk = np.random.default_rng(1).integers(0, 1 << 31, scene.values.shape)
    packed = scene.but(values=(scene.values.astype(int) << shift) & own | junk & ~own)
    voxseg.reads(store_all(slices_of(packed, dtype=dtype, BitsStored=stored, HighBit=high)), scene)


def test_monochrome1_is_not_inverted(voxseg, scene):
    voxseg.reads(store_all(slices_of(scene, PhotometricInterpretation="MONOCHROME1")), scene)


def with_slopes(scene):
    slopes = 0.5 ** (np.arange(12) % 4)
    slices = slices_of(scene.but(values=(scene.values + 1024) / slopes))
    for data, slope in zip(slices, slopes, strict=True):
        data.RescaleSlope, data.RescaleIntercept = slope, -1024
    return slices


def test_slope_per_slice(voxseg, scene):
    voxseg.reads(store_all(with_slopes(scene)), scene)


def test_slope_of_zero_gives_the_intercept(voxseg, scene):
    slices = slices_of(scene)
    slices[0].RescaleSlope, slices[0].RescaleIntercept = 0, 20
    scene.values[:, :, 0], scene.labels[:, :, 0] = 20, 1
    voxseg.reads(store_all(slices), scene)


@pytest.mark.parametrize("limit", [None, -1990])
def test_padding_is_no_data(voxseg, scene, limit):
    values = scene.values.copy()
    values[:2] = -2000
    values[2] = limit or -2000
    slices = slices_of(scene.but(values=values), RescaleSlope=1, RescaleIntercept=-1024)
    for data in slices:
        data.add_new("PixelPaddingValue", "SS", -2000)
        data.add_new("PixelPaddingRangeLimit", "SS", limit)
    report = voxseg.reads(store_all(slices), scene.scaled(1, -1024).without(values < 0))
    assert report["no_data_voxels"] == 3 * 20 * 12


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_enhanced(voxseg, scene, syntax):
    slices = with_slopes(scene)
    np.random.default_rng(1).shuffle(slices)
    path = store(enhanced_of(slices), "folder" / ONE, syntax)
    voxseg.reads(path, scene)
    voxseg.reads("folder", scene)
    voxseg.refuses(cut(path, -2000), path, "cut short")


@pytest.mark.parametrize("codec", CODECS)
def test_enhanced_and_compressed(voxseg, scene, codec):
    compress([store(enhanced_of(slices_of(scene)[::-1]), ONE)], codec)
    voxseg.reads(ONE, scene)


def test_enhanced_time_points(voxseg, scene):
    later = make_scene(2)
    store(enhanced_of(slices_of(later, AcquisitionNumber=2) + slices_of(scene)), ONE)
    voxseg.refuses(ONE, "2 volumes", "time point 2")
    voxseg.reads(ONE, later, "--volume", 1)


def test_last_slice_cut_anywhere(voxseg, scene):
    """No gap shows the loss of an end slice."""
    folder = store_all(slices_of(scene.cropped(np.s_[:, :, :3])))
    last = folder / "002.dcm"
    whole = last.read_bytes()
    header = len(whole) - 24 * 20 * 2
    for keep in [*range(0, header, 14), *range(header - 14, header + 1, 2), -1]:
        write(last, whole[:keep])
        voxseg.refuses(folder, last)


def test_no_damage_ends_the_program(voxseg, scene):
    whole = store(enhanced_of(slices_of(scene)), ONE).read_bytes()
    random = np.random.default_rng(1)
    codes = set()
    for _ in range(30):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(132, 1500, 2)] = random.integers(0, 256, 2)
        command = [voxseg.program, "info", write(ONE, damaged.tobytes())]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode == 0 or b"error: v.dcm: " in done.stderr
        codes.add(done.returncode)
    assert codes <= {0, 3}
    assert 3 in codes


def test_padded_pixel_data(voxseg, scene):
    slices = slices_of(scene)
    slices[3].PixelData += bytes(128)
    voxseg.reads(store_all(slices), scene)


def test_unknown_syntax(voxseg, scene):
    # The standard has no such syntax, so no version of GDCM knows it.
    syntax = "1.2.840.10008.1.2.4.999"
    store(slices_of(scene, PixelData=encapsulate([bytes(100)]))[0], ONE, uid.MPEG4HP41)
    write(ONE, ONE.read_bytes().replace(uid.MPEG4HP41.encode(), syntax.encode()))
    voxseg.refuses(ONE, ONE, syntax)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]}, "mosaic"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "colour"),
        ({"ImagePositionPatient": None}, "position"),
        ({"NumberOfFrames": 2, "Rows": 10}, "multi-frame"),
        ({"BitsAllocated": 1, "BitsStored": 1}, "1 bits"),
        ({"Columns": 20}, "claims 800 bytes"),
        ({"Rows": 60000}, "cut short"),
        ({"ImageOrientationPatient": [0] * 6}, "orientation"),
    ],
)
def test_refused_by_name(voxseg, scene, changes, says):
    voxseg.refuses(store_all(slices_of(scene, **changes)), "scan", says)
