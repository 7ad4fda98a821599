"""Other packages' images have the sides, the scale and the volumes that their files have."""

import struct
from pathlib import Path
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
import torsos
from dicom_files import slices_of, store_all
from python_package import package, segment
from scene import LPS, Scene, patch_header, write
from scipy.io import netcdf_file, savemat

pytestmark = pytest.mark.filterwarnings("ignore::voxseg.SegmentationWarning")
AFFINE = nib.affines.from_matvec(np.diag([-5.0, 5, 8]), [190, -140, -150])


@pytest.fixture(scope="module")
def ct():
    return np.int16(torsos.trunk()[0][::-2, ::2, ::2])


@pytest.fixture
def sitk():
    return pytest.importorskip("SimpleITK")


def has_sides(source):
    try:
        return segment(source, preset="ct", structures=True).structures.any()
    except package.Error as error:
        if "left and right" not in str(error):
            raise
        return False


def nifti(ct, **fields):
    image = nib.Nifti1Image(ct, AFFINE)
    image.set_qform(AFFINE, 1)
    nib.save(image, "v.nii")
    return patch_header(Path("v.nii"), **fields)


def analyze(ct, origin=0):
    image = nib.Spm2AnalyzeImage(ct, None)
    image.header.set_zooms((5, 5, 8))
    image.header["origin"][:3] = origin
    nib.save(image, "v.img")
    return Path("v.img")


def spm(ct, affine):
    nib.save(nib.Spm2AnalyzeImage(ct, affine), "v.img")
    return Path("v.img")


def mgh(ct, flag):
    data = bytearray(nib.MGHImage(ct, AFFINE).to_bytes())
    struct.pack_into(">h", data, 28, flag)
    return write(Path("v.mgh"), data)


# With whether it states sides, or None where that is left to the tests of its reader.
FILES = {
    "NIfTI": (nifti, True),
    "NIfTI without forms": (lambda ct: nifti(ct, sform_code=0, qform_code=0), False),
    "NIfTI with mirrored forms": (lambda ct: nifti(ct, srow_x=[5, 0, 0, -190]), False),
    "Analyze": (analyze, False),
    "SPM's origin": (lambda ct: analyze(ct, (30, 20, 10)), None),
    "SPM's matrix": (lambda ct: spm(ct, AFFINE), True),
    "SPM's centred matrix": (lambda ct: spm(ct, nib.load(analyze(ct)).affine), True),
    "MGH": (lambda ct: mgh(ct, 1), True),
    "MGH with the flag 0": (lambda ct: mgh(ct, 0), False),
    "MGH with the flag -1": (lambda ct: mgh(ct, -1), None),
}


def assert_as_its_path(image, path):
    ours, theirs = segment(image, thresholds=[0]), segment(path, thresholds=[0])
    assert ours.report["warnings"] == theirs.report["warnings"]
    assert np.allclose(ours.affine, theirs.affine)
    assert has_sides(image) == has_sides(path)


@pytest.mark.parametrize("kind", FILES)
def test_a_nibabel_image_is_as_its_path(ct, kind):
    make, states_sides = FILES[kind]
    path = make(ct)
    image = nib.load(path)
    header = image.header.binaryblock
    assert_as_its_path(image, path)
    assert states_sides in (None, has_sides(image))
    assert image.header.binaryblock == header


def test_a_new_nibabel_image_has_the_sides_that_its_format_can_hold(ct):
    for kind in (nib.Nifti2Image, nib.Spm99AnalyzeImage, nib.MGHImage, nib.Minc1Image):
        assert has_sides(kind(ct[::-1], np.abs(AFFINE))), kind
        assert not has_sides(kind(ct, None)), kind
    assert not has_sides(nib.AnalyzeImage(ct[::-1], np.abs(AFFINE)))
    loaded = nib.load(analyze(ct))
    assert not has_sides(loaded.slicer[2:, ::2])
    for kind in (type(loaded), nib.AnalyzeImage):
        assert not has_sides(kind(ct + 1, loaded.affine, loaded.header))


def test_spms_older_matrix_gives_a_place_and_no_sides(ct):
    path = analyze(ct)
    savemat("v.mat", {"M": np.abs(AFFINE)})
    image = nib.load(path)
    assert np.allclose(segment(image).affine, image.affine)
    assert not has_sides(image)


def test_a_changed_affine_counts(ct):
    image = nib.load(nifti(ct))
    image.affine[:3, 3] += 7
    assert np.allclose(segment(image).affine, image.affine)


@pytest.mark.parametrize("kind", ["NIfTI", "NIfTI without forms", "Analyze"])
def test_a_simple_itk_image_is_as_its_path(ct, sitk, kind):
    path = FILES[kind][0](ct)
    assert_as_its_path(sitk.ReadImage(path), path)


def test_simple_itk_gets_no_sides_from_forms_that_disagree(ct, sitk):
    assert not has_sides(sitk.ReadImage(FILES["NIfTI with mirrored forms"][0](ct)))


def test_itks_default_direction_has_sides_only_where_a_format_states_it(ct, sitk):
    image = sitk.GetImageFromArray(ct.T)
    image.SetSpacing((5, 5, 8))
    assert not has_sides(image)
    image.SetOrigin((-190, -140, -150))
    for suffix in ("nii", "nrrd", "mha", "vtk", "gipl", "mrc", "tif"):
        sitk.WriteImage(image, f"v.{suffix}")
        assert has_sides(sitk.ReadImage(f"v.{suffix}")) == has_sides(f"v.{suffix}"), suffix


def test_a_dicom_series_from_simple_itk_has_sides(ct, sitk):
    folder = store_all(slices_of(Scene(ct, ct, LPS @ np.abs(AFFINE))))
    assert has_sides(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))


def test_an_ants_image_keeps_its_place(ct):
    def image(direction, origin):
        fields = {"spacing": (5, 5, 8), "has_components": False, "numpy": lambda: ct}
        return SimpleNamespace(shape=ct.shape, direction=direction, origin=origin, **fields)

    placed = image(np.diag([1, -1, 1]), (-190, 140, -150))
    assert_as_its_path(placed, nifti(ct))
    assert not has_sides(image(np.eye(3), (0, 0, 0)))


def test_afni_keeps_each_volumes_scale(scene):
    attributes = {
        "DATASET_RANK": ("integer", [3, 2]),
        "DATASET_DIMENSIONS": ("integer", scene.values.shape),
        "BRICK_TYPES": ("integer", [1, 1]),
        "BRICK_FLOAT_FACS": ("float", [0.5, 3]),
        "DELTA": ("float", [1, 1, 1]),
        "IJK_TO_DICOM_REAL": ("float", np.eye(3, 4).ravel()),
    }
    blocks = [
        f"type = {kind}-attribute\nname = {name}\ncount = {len(values)}\n"
        + " ".join(map(str, values))
        for name, (kind, values) in attributes.items()
    ]
    blocks.append("type = string-attribute\nname = BYTEORDER_STRING\ncount = 10\n'LSB_FIRST~")
    Path("v+orig.HEAD").write_text("\n" + "\n\n".join(blocks) + "\n")
    Path("v+orig.BRIK").write_bytes(scene.values.tobytes("F") * 2)
    for volume, factor in enumerate([0.5, 3]):
        result = segment(nib.load("v+orig.HEAD"), volume=volume)
        assert np.array_equal(result.labels, scene.labels)
        expected = factor * scene.values[scene.labels == 1].mean()
        assert result.report["classes"][0]["mean"] == [pytest.approx(expected)]


@pytest.mark.parametrize("time_axis", [0, 3])
def test_minc_keeps_its_scale_and_its_time_axis(scene, time_axis):
    series = np.stack([scene.values.T, 200 - scene.values.T], time_axis)
    names = ["zspace", "yspace", "xspace"]
    names.insert(time_axis, "time")
    with netcdf_file("v.mnc", "w") as file:
        for name, size in zip(names, series.shape, strict=True):
            file.createDimension(name, size)
            axis = file.createVariable(name, "i", ())
            axis.step, axis.start, axis.spacing = np.float64(size / 8), np.float64(3), "regular__"
        for name, value in ("image-min", -50), ("image-max", 460):
            file.createVariable(name, "d", names[:1])[:] = value
        image = file.createVariable("image", "h", names)
        image.signtype, image.valid_range = "signed__", np.array([0.0, 255.0])
        image[:] = series
    image = nib.load("v.mnc")
    assert np.array_equal(segment(image, volume=1).labels, 4 - scene.labels.T)
    result = segment(image, volume=0)
    assert np.allclose(result.affine, image.affine)
    expected = 2 * scene.values[scene.labels == 1].mean() - 50
    assert result.report["classes"][0]["mean"] == [pytest.approx(expected)]
    with pytest.raises(package.Error, match="2 volumes"):
        segment(image)
