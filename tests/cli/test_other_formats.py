"""MGH, MINC, MRC, GIPL, VTK and SPM's Analyze, as nibabel, SciPy and ITK write them."""

import gzip
import struct
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from scene import LPS, cut, make_scene, patch_header, save, write
from scipy.io import netcdf_file, savemat

UPRIGHT = nib.affines.from_matvec(np.diag([0.5, 1.25, 2.5]), [4, -6, 10])


SIDES = ["--preset", "brain", "--structures", "s.nii"]


def gzipped(path):
    return write(Path(f"{path}.gz"), gzip.compress(path.read_bytes()))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
@pytest.mark.parametrize("name", ["v.mgz", "v.mgh"])
def test_mgh(voxseg, scene, name, dtype):
    nib.save(nib.MGHImage(scene.values.astype(dtype), scene.affine), name)
    assert not voxseg.reads(name, scene)["warnings"]
    voxseg.refuses(cut(Path(name), -300), "cut short")


def patched_mgh(scene, offset, layout, value):
    data = bytearray(nib.MGHImage(scene.values, scene.affine).to_bytes())
    struct.pack_into(layout, data, offset, value)
    return write(Path("v.mgh"), data)


def test_mghs_flag_of_minus_one_keeps_the_place_and_gives_no_sides(voxseg, scene):
    path = patched_mgh(scene, 28, ">h", -1)
    voxseg.reads(path, scene.but(affine=nib.load(path).affine))
    voxseg.refuses(path, "no orientation", words=SIDES)
    blank = patched_mgh(scene, 28, ">62s", b"\xff\xff")
    assert "--spacing" in voxseg.segment(blank)["warnings"][0]


@pytest.mark.parametrize("intent", [1, 2, 5, 0xFFFF])
def test_mghs_intent_is_no_part_of_its_version(voxseg, scene, intent):
    voxseg.reads(patched_mgh(scene, 0, ">i", intent << 8 | 1), scene)


def test_an_overlay_of_a_surface_is_no_volume(voxseg, scene):
    overlay = scene.but(values=scene.values.reshape(-1, 1, 1))
    voxseg.refuses(patched_mgh(overlay, 0, ">i", 2 << 8 | 1), "on a surface")


def test_mgh_frames(voxseg, scene):
    second = make_scene(2)
    nib.save(nib.MGHImage(np.stack([scene.values, second.values], -1), scene.affine), "v.mgz")
    voxseg.reads("v.mgz", second, "--volume", 1)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("suffix", ["mrc", "gipl", "vtk"])
def test_what_itk_writes_whole_packed_and_cut(voxseg, scene, plain_itk, suffix, dtype):
    scene = scene.but(affine=LPS @ UPRIGHT)
    path = Path(f"v.{suffix}")
    plain_itk(save(scene, "v.nii", dtype=dtype), dtype, [path])
    voxseg.reads(path, scene)
    voxseg.reads(gzipped(path), scene)
    voxseg.refuses(path, "no orientation", words=SIDES)
    voxseg.refuses(cut(path, -9), "cut short")


def vtk(scene, array, body, encoding="BINARY", before=""):
    head = (
        f"# vtk DataFile Version 5.1\nfield map\n{encoding}\nDATASET STRUCTURED_POINTS\n"
        f"DIMENSIONS 24 20 12\nSPACING 0.5 1.25 2.5\nORIGIN 4 -6 10\n"
        f"{before}POINT_DATA 5760\n{array}\n"
    )
    values = scene.values.ravel("F")
    data = " ".join(map(body, values)).encode() if callable(body) else values.astype(body).tobytes()
    return write(Path("v.vtk"), head.encode() + data)


@pytest.mark.parametrize(
    ("array", "body"),
    [
        ("SCALARS v short\nLOOKUP_TABLE default", str),
        ("SCALARS vector_magnitude short \nLOOKUP_TABLE default", ">i2"),
        ("SCALARS v signed_char\nLOOKUP_TABLE default", "i1"),
        ("COLOR_SCALARS v 1", "u1"),
        ("COLOR_SCALARS v 1", lambda value: f"{value / 255:g}"),
    ],
)
def test_vtks_first_array_is_read(voxseg, scene, array, body):
    scene = scene.but(affine=LPS @ UPRIGHT)
    whole = vtk(scene, array, body, "ASCII" if callable(body) else "BINARY").read_bytes()
    for more in b"", b"\nFIELD FieldData 1\nother 1 5760 char\n" + b"1 " * 5760:
        assert not voxseg.reads(write(Path("v.vtk"), whole + more), scene)["warnings"]
    voxseg.refuses(write(Path("v.vtk"), whole[:-30]), "cut short")


@pytest.mark.parametrize("before", ["CELL_DATA 4807\nSCALARS c char\n", "FIELD FieldData 1\n"])
def test_vtks_other_data_is_not_taken_for_the_volume(voxseg, scene, before):
    path = vtk(scene, "SCALARS v short\nLOOKUP_TABLE default", ">i2", before=before + "1" * 9614)
    voxseg.refuses(path, before.split()[0])


@pytest.mark.parametrize("kind", ["POLYDATA", "UNSTRUCTURED_GRID", "RECTILINEAR_GRID"])
def test_a_vtk_mesh_is_no_volume_and_not_damaged(voxseg, kind):
    text = f"# vtk DataFile Version 3.0\nt\nASCII\nDATASET {kind}\nFIELD FieldData 0\n"
    assert "damaged" not in voxseg.refuses(write(Path("v.vtk"), text.encode()), "no volume")


def mrc(values, order="<", mode=0, start=-3, cell=(40, 36, 96)):
    head = bytearray(1024)
    struct.pack_into(order + "10i", head, 0, 24, 20, 12, mode, start, 0, 0, 20, 12, 24)
    struct.pack_into(order + "6f3i3f", head, 40, *cell, 90, 90, 90, 3, 1, 2, 0, -1, 0)
    struct.pack_into(order + "i12xi", head, 92, 16, 20140)
    head[208:214] = b"MAP DD" if order == "<" else b"MAP \x11\x11"
    return write(Path("v.map"), head + bytes(16) + values.tobytes("F"))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("start", [-3, 40])
def test_mrc_2014_has_angstroms_and_an_order_of_axes(voxseg, scene, order, start):
    scene = scene.scaled(1, -70)
    affine = LPS @ [[0, 2e-7, 0, 0], [0, 0, 3e-7, 0], [4e-7, 0, 0, start * 4e-7], [0, 0, 0, 1]]
    voxseg.reads(mrc(scene.values.astype("i1"), order, start=start), scene.but(affine=affine))


def test_a_whole_mrc_is_not_called_damaged(voxseg, scene):
    voxseg.refuses(mrc(scene.values.astype("f2"), mode=12), "16-bit floats")
    flat = mrc(scene.values.astype("i1"), cell=(40, 36, 0))
    assert "--spacing" in voxseg.segment(flat)["warnings"][0]


def test_minc_2(voxseg, scene, plain_itk):
    # This ITK writes its LPS coordinates as they are, and MINC's are RAS.
    plain_itk(save(scene.but(affine=LPS @ scene.affine), "v.nii"), "i2", ["v.mnc"])
    voxseg.reads("v.mnc", scene)
    voxseg.refuses(cut(Path("v.mnc"), -2000), "v.mnc")


def minc_1(scene, unit="mm", slice_positions=None, slice_step=2.5):
    """With positions, its slices are irregular."""
    with netcdf_file("v.mnc", "w") as file:
        for name, size, step, start in zip(
            "zyx", scene.values.T.shape, (slice_step, -1.25, 0.5), (10, -6, 4), strict=True
        ):
            file.createDimension(f"{name}space", size)
            if name == "z" and slice_positions is not None:
                axis = file.createVariable("zspace", "d", ("zspace",))
                axis[:], axis.spacing = slice_positions, "irregular"
            else:
                axis = file.createVariable(f"{name}space", "i", ())
                axis.spacing = "regular__"
            axis.step, axis.start, axis.units = np.float64(step), np.float64(start), unit
        for name, value in ("image-min", -50), ("image-max", 205):
            file.createVariable(name, "d", ("zspace",))[:] = value
        image = file.createVariable("image", "h", ("zspace", "yspace", "xspace"))
        image.signtype, image.valid_range = "signed__", np.array([0.0, 255.0])
        image[:] = scene.values.T
    return Path("v.mnc")


def in_minc_1(scene, mm=1, first_slice=10, slice_step=2.5):
    affine = nib.affines.from_matvec(np.diag([0.5, -1.25, slice_step]), [4, -6, first_slice])
    return scene.scaled(1, -50).but(affine=np.diag([mm, mm, mm, 1]) @ affine)


@pytest.mark.parametrize(("unit", "mm"), [("um", 1e-3), ("cm", 10), ("m", 1e3)])
def test_mincs_unit(voxseg, scene, unit, mm):
    voxseg.reads(minc_1(scene, unit), in_minc_1(scene, mm))


def test_mincs_unknown_unit_needs_a_spacing(voxseg, scene):
    voxseg.refuses(minc_1(scene, "furlong"), "--spacing")
    assert voxseg.info("v.mnc", "--spacing", "1x2x3")["spacing_mm"] == [1, 2, 3]


@pytest.mark.parametrize("stated", [1, -1])
@pytest.mark.parametrize("step", [3, -3])
def test_mincs_irregular_positions_count_and_not_its_step(voxseg, scene, stated, step):
    positions = 7 + step * np.arange(12)
    voxseg.reads(minc_1(scene, "mm", positions, stated), in_minc_1(scene, 1, 7, step))
    positions[6:] += step
    voxseg.refuses(minc_1(scene, "mm", positions, stated), "unevenly spaced")


def test_minc_1_lies_where_nibabel_says(voxseg, scene):
    minc_1(scene)
    theirs = nib.load("v.mnc")
    scene = scene.but(values=theirs.get_fdata(), labels=scene.labels.T, affine=theirs.affine)
    voxseg.reads("v.mnc", scene)
    voxseg.reads(gzipped(Path("v.mnc")), scene)
    voxseg.refuses(cut(Path("v.mnc"), -400), "v.mnc")


@pytest.mark.parametrize(("name", "version"), [("mat", "4"), ("mat", "5"), ("M", "4")])
def test_analyze_lies_where_spms_matrix_says(voxseg, scene, name, version):
    nib.save(nib.AnalyzeImage(scene.values, None), "v.img")
    from_one = scene.affine @ nib.affines.from_matvec(np.eye(3), [-1, -1, -1])
    flip = np.diag([-1 if name == "M" else 1, 1, 1, 1])
    savemat("v.mat", {name: flip @ from_one}, format=version)
    assert np.allclose(nib.load("v.img").affine, scene.affine)
    assert not voxseg.reads("v.img", scene)["warnings"]
    done = subprocess.run(
        [voxseg.program, "segment", "v.img", "-o", "l.nii", *SIDES],
        capture_output=True,
        check=False,
    )
    assert (b"no orientation" in done.stderr) == (name == "M")
    Path("v.mat").write_text("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n")
    assert "no orientation" in voxseg.segment("v.hdr")["log"]


def test_each_volume_lies_where_its_own_matrix_says(voxseg, scene):
    nib.save(nib.AnalyzeImage(np.stack([scene.values] * 3, -1), None), "v.img")
    places = [scene.affine, UPRIGHT]
    from_one = nib.affines.from_matvec(np.eye(3), [-1, -1, -1])
    savemat(
        "v.mat", {"mat": np.stack([place @ from_one for place in places] + [np.zeros((4, 4))], -1)}
    )
    for volume, place in enumerate([*places, scene.affine]):
        voxseg.reads("v.img", scene.but(affine=place), "--volume", volume)
    voxseg.refuses("v.img", "another grid", words=["--channels"])


@pytest.mark.parametrize(("unit", "mm"), [("um", 1e-3), ("cm", 10), ("mm", 1)])
def test_analyzes_unit(voxseg, scene, unit, mm):
    image = nib.AnalyzeImage(scene.values, np.diag([2, 3, 4, 1]))
    image.header["vox_units"] = unit
    nib.save(image, "v.img")
    assert voxseg.info("v.img")["spacing_mm"] == pytest.approx([2 * mm, 3 * mm, 4 * mm])


@pytest.mark.parametrize(
    "fields",
    [
        {"scl_slope": 0, "glmin": 10, "glmax": 110, "cal_min": -5, "cal_max": 45},
        {"scl_slope": np.nan, "glmin": 0, "glmax": 200, "cal_min": 0, "cal_max": 1},
        {"scl_slope": 2, "scl_inter": 7, "glmax": 110, "cal_max": 45},
        {"scl_slope": 0, "glmax": 110},
        {"scl_slope": 0, "cal_max": 45},
    ],
)
def test_analyze_has_spm2s_scaling(voxseg, scene, fields):
    nib.save(nib.AnalyzeImage(scene.values, None), "v.img")
    patch_header(Path("v.hdr"), **fields)
    values = nib.Spm2AnalyzeImage.load("v.hdr").get_fdata()
    assert voxseg.info("v.hdr")["range"] == pytest.approx([values.min(), values.max()])


def test_nifti_has_a_range_for_display_where_spm2_has_its_scaling(voxseg, scene):
    voxseg.reads(patch_header(save(scene, Path("v.nii")), scl_slope=0, glmax=9, cal_max=1), scene)


def test_a_negative_pixdim_does_not_mirror_analyze(voxseg, scene):
    nib.save(nib.AnalyzeImage(scene.values, np.diag([-1, 1, 2, 1])), "v.img")
    header = bytearray(Path("v.hdr").read_bytes())
    struct.pack_into("<f", header, 80, -1)
    struct.pack_into("<3h", header, 253, 12, 10, 3)
    write(Path("v.hdr"), header)
    voxseg.reads("v.img", scene.but(affine=nib.load("v.img").affine))


@pytest.mark.parametrize("offset", [0, 100, 348])
def test_an_offset_under_352_means_352(voxseg, scene, offset):
    voxseg.reads(patch_header(save(scene, Path("v.nii")), vox_offset=offset), scene)


def test_whole_slices_more_than_the_header_claims_are_refused(voxseg, scene):
    patch_header(save(scene, Path("v.nii"), dtype="f4"), datatype=4, bitpix=16)
    voxseg.refuses("v.nii", "wrong size or type")
    path = patch_header(save(scene, Path("v.nii")), dim=[3, 22, 20, 12, 1, 1, 1, 1])
    voxseg.refuses(path, "wrong size or type")


def test_cifti_is_refused(voxseg):
    axes = (
        nib.cifti2.SeriesAxis(0, 1, 3),
        nib.cifti2.BrainModelAxis.from_mask(np.ones(40), "cortex_left"),
    )
    image = nib.Cifti2Image(np.arange(120.0).reshape(3, 40), axes)
    image.to_filename("v.dtseries.nii")
    voxseg.refuses("v.dtseries.nii", "CIFTI")


@pytest.mark.parametrize("flips", [(-1, 1, 1), (-1, -1, 1)])
def test_forms_that_disagree_about_sides_allow_no_structures(voxseg, scene, flips):
    image = nib.load(save(scene, "v.nii"))
    image.set_qform(np.diag([*flips, 1]) @ scene.affine, 1)
    nib.save(image, "both.nii")
    voxseg.reads("both.nii", scene)
    voxseg.refuses("both.nii", "sform", words=SIDES)


def test_plain_itk_misreads_what_we_read_by_other_means(scene, plain_itk):
    """The reasons for our own use of NrrdIO and libtiff. If one goes, so can that code."""
    head = (
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\nspace: {}\n"
        'space directions: (1,0,0) (0,1,0) (0,0,1)\nspace units: "cm" "cm" "cm"\n\n12345678'
    )
    for space, truth in ("RAS", [10, 10, 10]), ("LAS", [-10, 10, 10]):
        _, affine = plain_itk(write(Path("v.nrrd"), head.format(space).encode()))
        assert not np.allclose(affine.diagonal()[:3], truth)
    assert np.sign(affine.diagonal()[:3]).tolist() != [-1, 1, 1]
    for dtype, options in ("u2", {"tile": (16, 16)}), ("f8", {}):
        tifffile.imwrite("v.tif", scene.values.T.astype(dtype), **options)
        with pytest.raises((subprocess.CalledProcessError, ValueError)):
            plain_itk("v.tif", dtype)
