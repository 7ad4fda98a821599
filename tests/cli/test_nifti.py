import gzip
import os
import resource
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scene import cut, make_scene, nifti_of, patch_header, save, write

V = Path("v.nii")
GZ = Path("v.nii.gz")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8".split())
def test_every_type_in_either_byte_order(voxseg, scene, dtype, order):
    voxseg.reads(save(scene, V, dtype=dtype, order=order), scene)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("kind", "saved", "named"),
    [
        (nib.Nifti2Image, "v.nii", "v.nii"),
        (nib.Nifti2Image, "v.nii.gz", "v.nii.gz"),
        (nib.Nifti1Pair, "v.img", "v.hdr"),
        (nib.Nifti1Pair, "v.img", "v.img"),
        (nib.Nifti1Pair, "V.IMG", "V.HDR"),
        (nib.Nifti2Pair, "v.img.gz", "v.hdr.gz"),
        (nib.Nifti2Pair, "v.img.gz", "v.img.gz"),
    ],
)
def test_versions_and_pairs(voxseg, scene, kind, saved, named, order):
    save(scene, saved, kind=kind, order=order)
    voxseg.reads(named, scene)


def test_pair_without_its_voxels(voxseg, scene):
    save(scene, "v.img", kind=nib.Nifti1Pair)
    cut(Path("v.img"), 5000)
    voxseg.refuses("v.hdr", "v.img", "cut short")
    Path("v.img").unlink()
    voxseg.refuses("v.hdr", "v.hdr", ".img is not beside it")


def test_analyze_stays_unplaced(voxseg, scene):
    save(scene, "v.img", kind=nib.AnalyzeImage)
    assert "no orientation" in voxseg.segment("v.hdr")["log"]
    labels = nib.load(voxseg.output)
    assert np.array_equal(labels.dataobj, scene.labels)
    assert labels.header["sform_code"] == labels.header["qform_code"] == 0
    assert labels.header.get_zooms() == pytest.approx((0.9, 1.1, 2.5))


@pytest.mark.parametrize("kind", [nib.AnalyzeImage, nib.Nifti1Pair])
def test_unplaced_volume_lies_where_itk_shows_it(voxseg, scene, plain_itk, kind):
    image = kind(scene.values, None)
    image.header.set_zooms((0.9, 1.1, 2.5))
    image.to_filename("v.img")
    voxseg.run("segment", "v.hdr", "-o", "l.nrrd")
    assert np.allclose(plain_itk("l.nrrd")[1], plain_itk("v.hdr", np.int16)[1], atol=1e-5)


def test_spm_origin(voxseg, scene):
    image = nib.Spm2AnalyzeImage(scene.values, None)
    image.header.set_zooms((2, 3, 4))
    image.header["origin"][:3] = 5, 7, 3
    image.to_filename("v.img")
    voxseg.reads("v.hdr", scene.but(affine=image.header.get_origin_affine()))
    voxseg.refuses("v.hdr", "no orientation", words=["--preset", "brain", "--structures", "s.nii"])


@pytest.mark.parametrize("name", ["v.nii", "V.NII.GZ", "scan", "v.mha", "größe 脳 (1)/1.5%d {}.gz"])
def test_content_decides_not_the_name(voxseg, scene, name):
    voxseg.reads(write(Path(name), gzip.compress(nifti_of(scene).to_bytes())), scene)


def test_sibling_is_not_read(voxseg, scene):
    save(make_scene(2), V)
    voxseg.reads(save(scene, GZ), scene)


def test_extension(voxseg, scene):
    image = nifti_of(scene)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"x" * 1000))
    image.to_filename(GZ)
    voxseg.reads(GZ, scene)


@pytest.mark.parametrize("size", [1, 100, 5000])
def test_gzip_members(voxseg, scene, size):
    data = nifti_of(scene).to_bytes()
    members = [gzip.compress(data[i : i + size]) for i in range(0, len(data), size)]
    voxseg.reads(write(GZ, b"".join(members) + gzip.compress(b"") + bytes(100)), scene)
    voxseg.refuses(write(GZ, b"".join(members[:-1])), GZ, "cut short")


def test_gzip_twice(voxseg, scene):
    voxseg.reads(write(GZ, gzip.compress(gzip.compress(nifti_of(scene).to_bytes()))), scene)


@pytest.mark.parametrize("keep", [10, 347, 352, 5000, -1])
def test_cut_short(voxseg, scene, keep):
    voxseg.refuses(cut(save(scene, V), keep), V, "cut short")
    voxseg.refuses(cut(save(scene, GZ), min(keep, 2000)), GZ)


def test_any_flipped_bit_in_gzip_is_found(voxseg, scene):
    whole = save(scene, GZ).read_bytes()
    for place in [*np.random.default_rng(1).integers(200, len(whole) - 10, 12), -6, -2]:
        damaged = bytearray(whole)
        damaged[place] ^= 16
        voxseg.refuses(write(GZ, damaged), GZ)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"PK\3\4" + bytes(500), "zip archive"),
        (bytes(5000), "not a NIfTI"),
    ],
)
def test_something_else(voxseg, content, says):
    voxseg.refuses(write(GZ, content), GZ, says)


def test_no_file(voxseg):
    voxseg.refuses(V, V, "no such file")
    V.symlink_to("elsewhere")
    voxseg.refuses(V, V, "link")
    os.mkfifo(GZ)
    voxseg.refuses(GZ, GZ, "not a regular file")


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"dim": [3, 1000, 1000, 1000, 1, 1, 1, 1]}, "claims 2000000000 bytes"),
        ({"dim": [3, 32767, 32767, 32767, 1, 1, 1, 1]}, "limits"),
        ({"dim": [3, 24, -20, 12, 1, 1, 1, 1]}, "no volume"),
        ({"dim": [9, 24, 20, 12, 1, 1, 1, 1]}, "9 dimensions"),
        ({"vox_offset": 1e9}, "cut short"),
        ({"vox_offset": np.nan}, "at byte"),
        ({"datatype": 99}, "unknown voxel type"),
        ({"datatype": 32}, "complex"),
        ({"srow_x": [0, 0, 0, 0]}, "does not place"),
        ({"srow_y": [0, np.nan, 0, 0]}, "does not place"),
    ],
)
def test_false_claims(voxseg, scene, fields, says):
    voxseg.refuses(patch_header(save(scene, V), **fields), V, says)
    voxseg.refuses(write(GZ, gzip.compress(V.read_bytes())), GZ, says)


def test_more_than_memory(voxseg, scene):
    patch_header(save(scene, V), dim=[3, 4000, 4000, 4000, 1, 1, 1, 1], datatype=64)
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 5e11:
        pytest.skip("this machine could hold it")
    os.truncate(V, 352 + 8 * 4000**3)
    voxseg.refuses(V, V, "of memory")


def test_16_bits_are_read_in_three_bytes_a_voxel(voxseg, scene):
    if voxseg.is_sanitized:
        pytest.skip("ASan maps more memory than any limit")
    voxels = 512**3
    patch_header(save(scene, V, dtype="i2"), dim=[3, 512, 512, 512, 1, 1, 1, 1])
    os.truncate(V, 352 + 2 * voxels)

    def info(bytes_per_voxel, code):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (bytes_per_voxel * voxels,) * 2)
            # Each thread's stack counts too.
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

        return voxseg.run("info", V, code=code, preexec_fn=limit)

    assert "512x512x512" in info(4, code=0).stdout
    assert "need 384.0 MiB of memory" in info(2, code=3).stderr


def test_surplus_bytes_are_mentioned(voxseg, scene):
    write(V, nifti_of(scene).to_bytes() + bytes(9000))
    assert "9000 bytes after the voxels" in voxseg.reads(V, scene)["log"]


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize(("slope", "intercept"), [(0.25, -100), (-2, 7), (1, 1e6)])
def test_scaling(voxseg, scene, dtype, slope, intercept):
    patch_header(save(scene, V, dtype=dtype), scl_slope=slope, scl_inter=intercept)
    voxseg.reads(V, scene.scaled(slope, intercept))


@pytest.mark.parametrize("slope", [0, np.nan])
def test_no_scaling(voxseg, scene, slope):
    voxseg.reads(patch_header(save(scene, V), scl_slope=slope, scl_inter=50), scene)


@pytest.mark.parametrize(
    ("dtype", "slope", "intercept"),
    [
        ("u2", 500, 10000),
        ("i4", 10000, -500000),
        ("i8", 1, -(10**12)),
        ("f4", 2, 1e6),
        ("f4", 1e33, 0),
        ("f8", 1, 1e12),
        ("f8", 1e-60, 0),
        ("f8", -1e100, 0),
    ],
)
def test_wide_and_distant_values(voxseg, scene, dtype, slope, intercept):
    wide = scene.scaled(slope, intercept)
    voxseg.reads(save(wide, V, dtype=dtype), wide)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_and_infinity_are_no_data(voxseg, scene, dtype):
    values = scene.values.astype(dtype)
    values[:3] = np.nan
    values[10, 10, 5:7] = [np.inf, -np.inf]
    holed = scene.but(values=values).without(~np.isfinite(values))
    assert voxseg.reads(save(holed, V), holed)["no_data_voxels"] == 3 * 20 * 12 + 2
    voxseg.refuses(save(scene.but(values=values * np.nan), V), V, "no voxel is left")


def test_volumes(voxseg):
    scenes = [make_scene(seed) for seed in (1, 2, 3)]
    save(scenes[0].but(values=np.stack([each.values for each in scenes], -1)), GZ)
    voxseg.refuses(GZ, "3 volumes", "--volume")
    voxseg.refuses(GZ, "from 0 to 2", words=["--volume", 3])
    for index, each in enumerate(scenes):
        voxseg.reads(GZ, each, "--volume", index)
    voxseg.refuses(cut(GZ, -30), "cut short", words=["--volume", 0])
    voxseg.reads(save(scenes[0].but(values=scenes[0].values[..., None]), V), scenes[0])


@pytest.mark.parametrize("index", [np.s_[:, :, 0], np.s_[:, :, :1]])
def test_one_slice(voxseg, scene, index):
    voxseg.reads(save(scene.cropped(index), V), scene.cropped(np.s_[:, :, :1]))
    assert nib.load(voxseg.output).shape == scene.values[index].shape


PLACING = [
    *("qform_code", "sform_code", "xyzt_units", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
]
SHEAR = np.array([[1, 0, 0.2, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
MIRROR = np.diag([-1, 1, 1, 1])


@pytest.mark.parametrize(
    ("change", "sform_code", "qform_code"),
    [(np.eye(4), 0, 1), (np.eye(4), 2, 0), (np.eye(4), 4, 4), (MIRROR, 2, 1), (SHEAR, 1, 0)],
)
@pytest.mark.parametrize("handedness", [np.eye(4), MIRROR])
def test_forms_are_carried_unchanged(voxseg, scene, change, sform_code, qform_code, handedness):
    image = nifti_of(scene)
    image.set_qform(scene.affine @ handedness, qform_code)
    image.set_sform(scene.affine @ handedness @ change, sform_code)
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(V)
    report = voxseg.reads(V, scene.but(affine=image.affine))
    assert np.allclose(report["grid"]["affine"], image.affine, atol=1e-4)
    before, after = nib.load(V).header, nib.load(voxseg.output).header
    for field in PLACING:
        assert np.array_equal(before[field], after[field])
    assert not qform_code or np.array_equal(before.get_qform(), after.get_qform())


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 1e-3), ("micron", 1e3), ("unknown", 1)])
def test_units(voxseg, scene, unit, per_mm):
    image = nifti_of(scene.but(affine=np.diag([per_mm] * 3 + [1]) @ scene.affine))
    image.header.set_xyzt_units(unit)
    image.to_filename(V)
    voxseg.reads(V, scene)
    assert nib.load(voxseg.output).header.get_xyzt_units()[0] == unit


def test_long_axis_needs_nifti_2(voxseg, scene):
    long = scene.but(values=np.tile(scene.values[:, :1, :1], (1500, 1, 1)))
    voxseg.run("segment", save(long, V, kind=nib.Nifti2Image), "-o", "l.nii", "-k", 2)
    labels = nib.load("l.nii")
    assert np.array_equal(labels.dataobj, np.tile(scene.labels[:, :1, :1], (1500, 1, 1)))
    assert np.array_equal(labels.affine, scene.affine)
