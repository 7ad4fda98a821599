"""NRRD and MetaImage files, written here from their specifications."""

import gzip
import zlib
from pathlib import Path

import numpy as np
import pytest
from scene import LPS, channels_of, cut, make_scene, write

NRRD = Path("v.nrrd")
MHA = Path("v.mha")


def raw(scene, dtype="<i2"):
    return scene.values.astype(dtype).tobytes(order="F")


def text(scene):
    return " ".join(map(str, scene.values.ravel(order="F"))).encode() + b"\n"


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def nrrd(scene, to_space=LPS, **changes):
    vectors = ["({},{},{})".format(*column) for column in (to_space @ scene.affine)[:3].T]
    fields = {
        "type": "short",
        "dimension": 3,
        "space": "left-posterior-superior",
        "sizes": words(scene.values.shape),
        "space_directions": changes.pop("directions", "{}").format(" ".join(vectors[:3])),
        "space_origin": vectors[3],
        "endian": "little",
        "encoding": "raw",
    } | changes
    lines = [f"{key.replace('_', ' ')}: {value}\n" for key, value in fields.items() if value]
    return ("NRRD0005\n# a comment\n" + "".join(lines) + "\n").encode()


def meta(scene, data="LOCAL", **changes):
    affine = (LPS @ scene.affine)[:3]
    spacing = np.linalg.norm(affine[:, :3], axis=0)
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "TransformMatrix": words((affine[:, :3] / spacing).T),
        "Offset": words(affine[:, 3]),
        "ElementSpacing": words(spacing),
        "DimSize": words(scene.values.shape),
        "ElementType": "MET_SHORT",
    } | changes
    fields["ElementDataFile"] = data
    return "".join(f"{key} = {value}\n" for key, value in fields.items() if value).encode()


def test_plain_itk_agrees_with_these_files(scene, plain_itk):
    for path in write(NRRD, nrrd(scene) + raw(scene)), write(MHA, meta(scene) + raw(scene)):
        values, affine = plain_itk(path, np.int16)
        assert np.array_equal(values, scene.values)
        assert np.allclose(affine, scene.affine, atol=1e-5)


NRRD_KINDS = {
    "raw": lambda s: nrrd(s) + raw(s),
    "crlf": lambda s: nrrd(s).replace(b"\n", b"\r\n") + raw(s),
    "gzip": lambda s: nrrd(s, encoding="gzip") + gzip.compress(raw(s)),
    "text": lambda s: nrrd(s, encoding="ascii") + text(s),
    "big": lambda s: nrrd(s, endian="big", type="double") + raw(s, ">f8"),
    "ras": lambda s: nrrd(s, np.eye(4), space="RAS") + raw(s),
    "las": lambda s: nrrd(s, np.diag([-1, 1, 1, 1]), space="LAS") + raw(s),
    "cm": lambda s: nrrd(s, LPS / 10, space_units='"cm" "cm" "cm"') + raw(s),
    "skips": lambda s: nrrd(s, line_skip=2, byte_skip=3) + b"a\nb\nxyz" + raw(s),
    "from the end": lambda s: nrrd(s, byte_skip=-1) + b"other" + raw(s),
    "cm, spelt out": lambda s: nrrd(s, LPS / 10, space_units='"Centimeters" ' * 3) + raw(s),
    "end of gzip": lambda s: nrrd(s, encoding="gz", byte_skip=-1) + gzip.compress(b"xy" + raw(s)),
    "skip in gzip": lambda s: nrrd(s, encoding="gz", byte_skip=3) + gzip.compress(b"xyz" + raw(s)),
}
META_KINDS = {
    "raw": lambda s: meta(s) + raw(s),
    "crlf": lambda s: meta(s).replace(b"\n", b"\r\n") + raw(s),
    "zlib": lambda s: meta(s, CompressedData=True) + zlib.compress(raw(s)),
    "text": lambda s: meta(s, BinaryData="False") + text(s),
    "big": lambda s: meta(s, ElementByteOrderMSB=True, ElementType="MET_FLOAT") + raw(s, ">f4"),
    "long": lambda s: meta(s, ElementType="MET_LONG") + raw(s, "<i4"),
    "from the end": lambda s: meta(s, HeaderSize=-1) + b"other" + raw(s),
}
KINDS = {f"nrrd {key}": make for key, make in NRRD_KINDS.items()} | {
    f"meta {key}": make for key, make in META_KINDS.items()
}


@pytest.mark.parametrize("kind", KINDS)
def test_whole_and_cut(voxseg, scene, kind):
    path = write(Path("volume"), KINDS[kind](scene))
    voxseg.reads(path, scene)
    voxseg.refuses(cut(path, -9), path)


@pytest.mark.parametrize("kind", ["nrrd gzip", "meta zlib"])
@pytest.mark.parametrize("place", [-1500, -2])
def test_damaged_stream(voxseg, scene, kind, place):
    data = bytearray(KINDS[kind](scene))
    data[place] ^= 4
    voxseg.refuses(write(Path("volume"), data), "volume")


@pytest.mark.parametrize("make", [lambda s: nrrd(s, data_file="v.raw"), lambda s: meta(s, "v.raw")])
def test_detached(voxseg, scene, make):
    header = write(Path("folder/header"), make(scene))
    voxseg.refuses(header, header, "v.raw", "missing")
    data = write(Path("folder/v.raw"), raw(scene))
    voxseg.reads(header, scene)
    voxseg.refuses(header, "is an input", words=["--report", data], code=4)
    cut(data, -1)
    voxseg.refuses(header, data, "cut short")


NAMES = "\n".join(f"s{z:02}.raw" for z in range(12))


@pytest.mark.parametrize(
    "make",
    [
        lambda s: nrrd(s, data_file="s%02d.raw 0 11 1"),
        lambda s: nrrd(s, data_file="LIST\n" + NAMES)[:-1],
        lambda s: meta(s, "s%02d.raw 0 11 1"),
        lambda s: meta(s, "LIST\n" + NAMES),
    ],
)
def test_a_file_for_each_slice(voxseg, scene, make):
    for z in range(12):
        write(Path(f"s{z:02}.raw"), scene.values[:, :, z].tobytes(order="F"))
    voxseg.reads(write(Path("header"), make(scene)), scene)


def test_pattern_with_a_space(voxseg, scene):
    for z in range(12):
        write(Path(f"my slice {z}.raw"), scene.values[:, :, z].tobytes(order="F"))
    voxseg.reads(write(MHA, meta(scene, "my slice %d.raw 0 11 1")), scene)


def test_an_unknown_unit_needs_a_spacing(voxseg, scene):
    write(NRRD, nrrd(scene, space_units='"ell" "ell" "ell"') + raw(scene))
    voxseg.refuses(NRRD, "unit", "--spacing")
    voxseg.reads(NRRD, scene, "--spacing", "0.9x1.1x2.5")


def test_vector_voxels(voxseg, scene):
    three = channels_of(scene, 3)
    stored = three.but(values=np.moveaxis(three.values, -1, 0))
    kinds = {"dimension": 4, "directions": "none {}", "kinds": "vector domain domain domain"}
    voxseg.reads(write(NRRD, nrrd(stored, **kinds) + raw(stored)), three)
    voxseg.reads(write(MHA, meta(scene, ElementNumberOfChannels=3) + raw(stored)), three)


@pytest.mark.parametrize(("axis", "directions"), [(0, "none {}"), (3, "{} none")])
def test_nrrd_volumes(voxseg, scene, axis, directions):
    second = make_scene(2)
    both = scene.but(values=np.stack([scene.values, second.values], axis))
    write(NRRD, nrrd(both, dimension=4, directions=directions) + raw(both))
    voxseg.refuses(NRRD, "2 volumes")
    voxseg.reads(NRRD, second, "--volume", 1)
    pair = channels_of(scene, 2)
    both = pair.but(values=np.moveaxis(pair.values, -1, axis))
    write(NRRD, nrrd(both, dimension=4, directions=directions) + raw(both))
    voxseg.reads(NRRD, pair, "--channels")


def test_flat_and_unplaced(voxseg, scene):
    flat = scene.cropped(np.s_[:, :, :1]).but(affine=LPS @ np.diag([2.0, 3, 1, 1]))
    nowhere = {"space": None, "space_directions": None, "space_origin": None}
    write(NRRD, nrrd(flat, dimension=2, sizes="24 20", spacings="2 3", **nowhere) + raw(flat))
    voxseg.reads(NRRD, flat)
    nowhere = {"TransformMatrix": None, "Offset": None}
    write(MHA, meta(flat, NDims=2, DimSize="24 20", ElementSpacing="2 3", **nowhere) + raw(flat))
    voxseg.reads(MHA, flat)


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda s: nrrd(s, encoding="bzip2"), "bzip2"),
        (lambda s: nrrd(s, sizes="24 20"), "header"),
        (lambda s: nrrd(s, sizes="2400000 20 12"), "limits"),
        (lambda s: nrrd(s, endian=None), "endian"),
        (lambda s: meta(s, DimSize=None), "DimSize"),
        (lambda s: meta(s, DimSize="1000 1000 1000"), "claims"),
        (lambda s: meta(s, ElementType="MET_NONSENSE"), "ElementType"),
        (lambda s: meta(s, ElementSpacing="1 x 1"), "header"),
        (lambda s: meta(s, TransformMatrix="1 0 0 0 1"), "header"),
        (lambda s: meta(s, NDims=400), "volume"),
        (lambda s: meta(s, "s%s%n.raw 1 12 1"), "pattern"),
    ],
)
def test_wrong_headers(voxseg, scene, make, says):
    voxseg.refuses(write(Path("volume"), make(scene) + raw(scene)), "volume", says)


def test_an_axis_without_a_spacing_is_not_of_space(voxseg, scene):
    head = "NRRD0004\ntype: uchar\ndimension: 4\nsizes: 2 24 20 12\nspacings: nan 0.5 0.7 2\n"
    values = np.stack([scene.values] * 2).astype("u1")
    info = voxseg.info(write(NRRD, f"{head}encoding: raw\n\n".encode() + values.tobytes("F")))
    assert (info["size"], info["volumes"]) == ([24, 20, 12], 2)


@pytest.mark.parametrize("sign", ["\u2212", "\u2013", "1\u00a0", "1\u202f"])
def test_no_typeset_letter_parts_two_numbers(voxseg, scene, sign):
    body = sign.encode() + text(scene)
    voxseg.refuses(write(NRRD, nrrd(scene, encoding="text") + body), "not ASCII")
    voxseg.refuses(write(MHA, meta(scene, BinaryData="False") + body), "not ASCII")


def test_text_voxels_may_follow_a_byte_order_mark(voxseg, scene):
    write(Path("v.txt"), "\ufeff".encode() + text(scene))
    voxseg.reads(write(Path("v.nhdr"), nrrd(scene, encoding="text", data_file="v.txt")), scene)


def test_axes_that_are_not_the_patients_give_no_sides(voxseg, scene):
    for head in [
        nrrd(scene, space="scanner-xyz"),
        nrrd(scene, space="3D-right-handed"),
        meta(scene, TransformMatrix=None),
    ]:
        path = write(Path("v"), head + raw(scene))
        voxseg.refuses(path, "no orientation", words=["--preset", "brain", "--structures", "s.nii"])
