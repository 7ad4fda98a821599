"""A bare array under a preset, which states neither its spacing nor the order of its axes."""

import itertools

import numpy as np
import pytest
import torsos
from heads import Head
from phantoms import get
from python_package import WARNINGS_FAIL, package, segment

pytestmark = WARNINGS_FAIL
SPACING = (5, 5, 8)


@pytest.fixture(scope="module")
def cropped():
    return np.int16(torsos.trunk()[0][::2, ::2, ::2])


@pytest.fixture(scope="module")
def square(cropped):
    return np.pad(cropped, [(0, 0), (9, 9), (0, 0)], constant_values=-1000)


def label(array, spacing, **keywords):
    return segment(array, preset="ct", spacing=spacing, **keywords)


def test_a_preset_warns_of_an_assumed_spacing(square):
    sitk = pytest.importorskip("SimpleITK")
    head = Head(spacing=(4, 4, 4)).values()
    for source, preset in (square, "ct"), (sitk.GetImageFromArray(square.T), "ct"), (head, "brain"):
        with pytest.warns(package.SegmentationWarning) as caught:
            segment(source, preset=preset)
        assert "no spacing, or only some, so 1x1x1 mm is assumed" in str(caught[0].message)
    assert label(square, (1, 1, 1), thresholds=[0]).report["warnings"] == []


def test_a_spacing_may_have_all_the_digits_of_a_header(square):
    spacing = np.float32([0.7, 0.7, 3.3])
    assert np.array_equal(segment(square, spacing=spacing).affine.diagonal()[:3], spacing)


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (1, 0, 2)])
def test_a_ct_gets_its_labels_with_its_slices_along_any_axis(square, order):
    # Coronal slices are square in x and z.
    scan = square[:, 5:-5, np.r_[:40, 38:0:-1]] if order == (1, 2, 0) else square
    spacing = np.array((5, 8, 5) if order == (1, 2, 0) else SPACING)
    expected = label(scan, spacing).labels
    result = label(scan.transpose(order), spacing[list(order)])
    assert np.mean(result.labels != expected.transpose(order)) < 1e-3
    assert np.argmax(result.affine[2, :3]) == order.index(2)


def test_a_cropped_ct_in_z_y_x_keeps_its_masks_and_its_saved_axes(cropped):
    front = np.indices(cropped.shape)[1] > 20
    result = label(cropped.T, SPACING[::-1], mask=front.T)
    assert np.array_equal(result.labels, label(cropped, SPACING, mask=front).labels.T)
    result.save("l.nii")
    assert np.array_equal(get("l.nii"), result.labels)


def test_an_order_that_only_the_body_shows_is_named(cropped):
    with pytest.warns(package.SegmentationWarning, match="order z, y, x, and are taken so"):
        result = label(cropped.T, (5, 5, 5))
    assert np.array_equal(result.labels, label(cropped, (5, 5, 5)).labels.T)


def test_a_spacing_in_the_other_order_does_not_pass(square, cropped):
    for array, spacing in (square.T, SPACING), (square, SPACING[::-1]):
        with pytest.raises(package.Error, match="opposite order"):
            label(array, spacing)
    with pytest.warns(package.SegmentationWarning, match="opposite order"):
        label(cropped.T, SPACING, thresholds=[0])


def test_half_a_head_that_is_square_by_chance_is_not_refused():
    half = torsos.head()[0][:45, 20:80]
    with pytest.warns(package.SegmentationWarning, match="opposite order"):
        result = label(half, torsos.SPACING, thresholds=[0])
    assert np.array_equal(result.affine.diagonal()[:3], torsos.SPACING)


def test_sound_calls_keep_their_axes_in_silence(square):
    padded = np.pad(square, [(3, 3), (0, 0), (0, 0)])
    for array, spacing in [
        (square[:, :, 20], SPACING[:2]),
        (square[:, 19:59], SPACING),
        (square[30:48], SPACING),
        (padded, SPACING),
        (square[::2, :, np.r_[:40, 38:0:-1]], (10, 5, 5)),
    ]:
        result = label(array, spacing, thresholds=[0])
        assert np.array_equal(result.affine, np.diag([*spacing, 1, 1][:4]))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_every_order_and_direction_of_the_axes_is_read_voxel_by_voxel(dtype):
    # Along each axis there is a whole tile of the copy, and a part of one.
    values = np.random.default_rng(1).integers(0, 4, (70, 67, 134)).astype(dtype)
    for order in itertools.permutations(range(3)):
        for steps in (1, 1, 1), (-1, 1, -1), (1, -1, 2):
            view = values[:: steps[0], :: steps[1], :: steps[2]].transpose(order)
            labels = segment(view, thresholds=[1, 2, 3], mask="none").labels
            assert np.array_equal(labels, view + 1)
