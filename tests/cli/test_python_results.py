"""A result in Python: what it saves, also after edits and in another process."""

import copy
import os
import pickle
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import get
from python_package import WARNINGS_FAIL, package, run_python, segment
from scene import patch_header, save

nrrd = pytest.importorskip("nrrd")
pytestmark = WARNINGS_FAIL


def test_files_are_written_and_guarded(scene):
    result = segment(
        scene.values, output="l.nii", preview=Path("p.png"), thresholds=np.array([40, 80])
    )
    assert np.array_equal(get("l.nii"), scene.labels)
    assert Path("p.png").exists()
    result.save("l.nii")
    result.labels[0] = 0
    result.save("l.nii")
    with pytest.raises(package.Error, match="changed"):
        segment(scene.values).save("l.nii")
    assert not get("l.nii")[0].any()
    segment(scene.values).save("l.nii", overwrite=True)


@pytest.mark.parametrize("name", ["l.nii.gz", "l.seg.nrrd"])
def test_a_pickled_result_is_whole_and_saves_the_same_file(scene, name):
    source = patch_header(save(scene, Path(os.fsdecode(b"\xff.nii"))), sform_code=4, qform_code=2)
    result = segment(source, thresholds=[40, 80], thickness=True)
    result.save(name)
    Path("sent").write_bytes(pickle.dumps(result))
    run_python(f"import pickle; pickle.load(open('sent', 'rb')).save('other_{name}')")
    assert Path(f"other_{name}").read_bytes() == Path(name).read_bytes()

    for other in (pickle.loads(pickle.dumps(result, 5)), copy.deepcopy(result)):
        assert other.report == result.report
        assert np.array_equal(other.thickness, result.thickness)
        other.labels[0] = 0
        assert result.labels[0].all()


def test_an_input_is_guarded_from_another_folder(scene, monkeypatch):
    result = pickle.loads(pickle.dumps(segment(save(scene, "v.nii"))))
    Path("other").mkdir()
    monkeypatch.chdir("other")
    with pytest.raises(package.Error, match="it is an input"):
        result.save("../v.nii", overwrite=True)


CHANGES = {
    "where": (lambda labels: np.where(labels == 3, 0, labels), "u1"),
    "C order": (lambda labels: np.ascontiguousarray(labels // 2), "u1"),
    "backwards": (lambda labels: labels[::-1], "u1"),
    "bool": (lambda labels: labels == 2, "u1"),
    "float": (lambda labels: 2.0 * labels, "u1"),
    "wide": (lambda labels: 1000 * labels.astype(int), "u2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_assigned_labels_are_saved_as_the_callers_work(scene, change):
    make, dtype = CHANGES[change]
    result = segment(scene.values)
    result.labels = make(result.labels)
    result.save("l.nii")
    assert np.array_equal(get("l.nii"), result.labels)
    assert nib.load("l.nii").get_data_dtype() == dtype
    with pytest.raises(package.Error, match="changed"):
        segment(scene.values).save("l.nii")


def test_assigned_labels_have_the_results_axes(scene):
    sitk = pytest.importorskip("SimpleITK")
    result = segment(sitk.ReadImage(save(scene, "v.nii")))
    result.labels = 4 - scene.labels.T
    result.save("l.nii")
    assert np.array_equal(get("l.nii"), 4 - scene.labels)


def test_the_same_labels_in_another_type_are_no_edit(scene):
    result = segment(scene.values)
    result.save("first.nii")
    result.labels = result.labels.astype(int, order="C")
    result.save("second.nii")
    assert Path("first.nii").read_bytes() == Path("second.nii").read_bytes()


def test_a_new_label_is_a_segment_for_slicer(scene):
    result = segment(scene.values)
    result.labels[0] = 9
    result.save("l.seg.nrrd")
    assert nrrd.read_header("l.seg.nrrd")["Segment3_LabelValue"] == "9"


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda labels: labels.T, "12x20x24 voxels"),
        (lambda labels: np.stack([labels] * 2, -1), "24x20x12x2 voxels"),
        (lambda labels: labels / 2, "whole numbers"),
        (lambda labels: labels.astype(int) - 2, "whole numbers"),
        (lambda _: None, "real numbers"),
    ],
)
def test_what_is_no_labels_is_not_saved(scene, make, says):
    result = segment(scene.values)
    result.labels = make(result.labels)
    with pytest.raises(package.Error, match=f"the labels: .*{says}"):
        result.save("l.nii")
    assert not list(Path().iterdir())
