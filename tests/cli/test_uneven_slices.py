"""DICOM series of several thicknesses, with gaps and with tilt, in their true places."""

import csv
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from dicom_files import decimals, slices_of, store_all
from heads import Head, dice, tissue_dice
from phantoms import get
from scene import LPS, Scene, make_scene, oblique_affine, save

ALLOW = "--allow-uneven-slices"
TWO = np.repeat([2.5, 5.0], 6)


class Series:
    """A scene's slices at `heights` along their normal; by default they touch."""

    def __init__(self, thicknesses=TWO, heights=None, tilt=0, scene=None):
        self.scene = scene or make_scene()
        self.thicknesses = np.asarray(thicknesses, float)
        if heights is None:
            heights = np.cumsum(thicknesses) - self.thicknesses / 2
        self.heights = np.asarray(heights, float)
        columns, rows, normal = self.scene.affine[:3, :3].T
        self.pixel_mm2 = np.linalg.norm(np.cross(columns, rows))
        self.normal = normal / np.linalg.norm(normal)
        table = self.normal + np.tan(np.radians(tilt)) * rows / np.linalg.norm(rows)
        self.corners = self.scene.affine[:3, 3] + np.outer(self.heights, table)
        self.kept = list(range(len(self.heights)))

    def without(self, *lost):
        self.kept = [z for z in self.kept if z not in lost]
        return self

    def store(self, folder="scan", values=None, digits=6, **changes):
        scene = self.scene if values is None else self.scene.but(values=values)
        slices = slices_of(scene)
        for each, corner, mm in zip(slices, self.corners, self.thicknesses, strict=True):
            each.ImagePositionPatient = decimals(LPS[:3, :3] @ corner, digits)
            each.update({"SliceThickness": f"{mm:g}"} | changes)
        return store_all([slices[z] for z in self.kept], Path(folder))

    def overlay(self, path):
        """A volume's values at the series' pixels, which it must meet within their plane."""
        image = nib.load(path)
        pixels = np.moveaxis(np.indices(self.scene.labels.shape[:2]), 0, -1)
        world = (pixels @ self.scene.affine[:3, :2].T)[:, :, None] + self.corners
        there = nib.affines.apply_affine(np.linalg.inv(image.affine), world)
        nearest = np.rint(there).astype(int)
        assert np.abs(there - nearest)[..., :2].max() < 0.15
        assert nearest.min() >= 0
        return np.asarray(image.dataobj)[tuple(np.moveaxis(nearest, -1, 0))]

    def labels(self):
        return self.scene.labels * np.isin(range(len(self.heights)), self.kept)

    def ml(self, where):
        return (where * self.thicknesses).sum() * self.pixel_mm2 / 1000

    def step(self, path):
        return abs(nib.load(path).affine[:3, 2] @ self.normal)

    def check(self, voxseg, report, labels=None):
        """Each label's place, and each class's exact volume."""
        labels = self.labels() if labels is None else labels
        assert np.array_equal(self.overlay(voxseg.output), labels)
        assert [row["volume_ml"] for row in report["classes"]] == pytest.approx(
            [self.ml(labels == label) for label in (1, 2, 3)], rel=2e-3
        )


@pytest.mark.parametrize("tilt", [0, 20])
@pytest.mark.parametrize(
    "thicknesses",
    [TWO, TWO[::-1], np.repeat([0.625, 5], [9, 3]), np.repeat([3, 1, 2], 4), [1] + [4] * 11],
)
def test_labels_lie_on_their_source_and_have_its_volumes(voxseg, thicknesses, tilt):
    series = Series(thicknesses, tilt=tilt)
    voxseg.refuses(series.store(), ALLOW)
    report = voxseg.segment("scan", ALLOW)
    series.check(voxseg, report)
    assert series.step(voxseg.output) == pytest.approx(min(thicknesses), rel=1e-4)
    assert f"{round(sum(thicknesses) / min(thicknesses))} even slices" in report["warnings"][0]
    assert report["no_data_voxels"] == 0


@pytest.mark.parametrize("tilt", [0, -15])
@pytest.mark.parametrize("lost", [(1,), (5,), (6,), (10,), (5, 6), (2, 4, 8, 9), (7, 9)])
def test_missing_slices_stay_empty(voxseg, lost, tilt):
    series = Series(tilt=tilt).without(*lost)
    report = voxseg.segment(series.store(), ALLOW)
    series.check(voxseg, report)
    assert report["no_data_voxels"] == 24 * 20 * TWO[list(lost)].sum() / 2.5
    assert "gaps" in report["warnings"][0]


@pytest.mark.parametrize("stated", [None, "2.5", "5"])
def test_a_new_spacing_is_no_row_of_gaps(voxseg, stated):
    series = Series()
    series.check(voxseg, voxseg.segment(series.store(SliceThickness=stated), ALLOW))


def test_a_whole_thick_step_after_the_thin_slices_leaves_no_gap(voxseg):
    series = Series(np.repeat([1, 5], 6), heights=[*range(6), *range(10, 40, 5)])
    assert voxseg.segment(series.store(), ALLOW)["no_data_voxels"] == 0
    assert np.array_equal(series.overlay(voxseg.output), series.labels())


def test_positions_with_one_decimal(voxseg):
    upright = make_scene().but(affine=np.diag([0.9, 1.1, 1, 1]))
    series = Series(np.repeat([0.625, 2.5], [9, 3]), scene=upright)
    series.check(voxseg, voxseg.segment(series.store(digits=1), ALLOW))


@pytest.mark.parametrize(("thin", "thick"), [(3, 5), (2, 5), (4, 7), (4.8, 5)])
def test_the_errors_of_thicknesses_without_a_common_measure_do_not_add_up(voxseg, thin, thick):
    labels = np.broadcast_to(np.repeat([1, 2, 3], [13, 14, 13]), (8, 8, 40))
    scene = Scene(40 * labels, labels, oblique_affine())
    series = Series(np.repeat([thin, thick], [10, 30]), tilt=10, scene=scene)
    report = voxseg.segment(series.store(), ALLOW, "--thresholds", "60,100")
    assert np.array_equal(series.overlay(voxseg.output), labels)
    for row in report["classes"]:
        one_slice = 64 * series.pixel_mm2 * thin / 1000
        assert row["volume_ml"] == pytest.approx(series.ml(labels == row["label"]), abs=one_slice)


@pytest.mark.parametrize("shift", [(3, 0), (0, -2), (-4, 5)])
def test_slices_that_are_shifted_sideways_widen_the_grid(voxseg, shift):
    series = Series(tilt=12)
    series.corners[7:] += series.scene.affine[:3, :2] @ shift
    series.check(voxseg, voxseg.segment(series.store(), ALLOW))
    assert voxseg.labels().shape == (24 + abs(shift[0]), 20 + abs(shift[1]), 18)


def test_two_slices_that_nearly_coincide_leave_the_grid_as_it_is(voxseg):
    heights = np.insert(2.5 * np.arange(11), 6, 12.55)
    series = Series(np.full(12, 2.5), heights)
    report = voxseg.segment(series.store(), ALLOW)
    assert voxseg.labels().shape == (24, 20, 11)
    assert "leave out 1" in report["warnings"][0]
    matches = (series.overlay(voxseg.output) == series.labels()).all((0, 1))
    assert list(np.flatnonzero(~matches)) in ([5], [6])


def test_the_grid_is_bounded(voxseg):
    series = Series(np.repeat([0.02, 5], [4, 8]))
    voxseg.segment(series.store(), ALLOW)
    assert voxseg.labels().shape[2] <= 10 * 12 + 1
    assert np.array_equal(series.overlay(voxseg.output)[..., 4:], series.labels()[..., 4:])


@pytest.mark.parametrize("axis", [0, 2])
def test_a_slice_that_lies_far_away_is_refused(voxseg, axis):
    series = Series()
    series.corners[-1] += 1000 * series.scene.affine[:3, axis]
    voxseg.refuses(series.store(), "scan", "too far apart", words=[ALLOW])


def test_further_outputs_lie_on_the_even_grid(voxseg):
    series = Series(tilt=20)
    words = ["--fractions", "f.nii", "--slice-table", "s.tsv", "--component-table", "c.tsv"]
    report = voxseg.segment(series.store(), ALLOW, *words)
    assert np.array_equal(series.overlay("f.nii").argmax(-1) + 1, series.labels())
    with Path("s.tsv").open() as slices, Path("c.tsv").open() as components:
        slices, components = (list(csv.DictReader(f, delimiter="\t")) for f in (slices, components))
    positions = np.array([float(row["position_mm"]) for row in slices[::3]])
    assert np.abs(np.diff(positions)) == pytest.approx([2.5] * 17, abs=1e-4)
    for row in report["classes"]:
        label = row["label"]
        voxels = get("f.nii")[..., label - 1].sum()
        assert row["fraction_ml"] == pytest.approx(voxels * series.pixel_mm2 * 2.5e-3, rel=1e-4)
        parts = [float(part["volume_ml"]) for part in components if int(part["label"]) == label]
        assert sum(parts) == pytest.approx(series.ml(series.labels() == label), rel=1e-4)


@pytest.mark.parametrize("plane", [[0, 1, 2, 3], [0, 2, 1, 3]])
@pytest.mark.parametrize("thick", [2, 8])
def test_repeated_slices_do_not_hide_the_noise(voxseg, thick, plane):
    labels = 1 + np.indices((48, 48, 24))[0] // 16
    values = np.rint(100 * labels + np.random.default_rng(1).normal(0, 12, labels.shape))
    series = Series(np.repeat([1, thick], 12), scene=Scene(values, labels, np.eye(4)[plane]))
    assert voxseg.segment(series.store(), ALLOW)["noise"] == pytest.approx([12], rel=0.15)


def test_a_heads_structures_are_in_their_places(voxseg):
    head = Head()
    # Above its middle, each slice of 6 mm shows the middle one of three.
    taken = np.r_[:49, 50:100:3]
    scene = Scene(np.rint(head.values())[..., taken], head.tissues()[..., taken], head.affine)
    series = Series(np.where(taken < 49, 2, 6), 2 * taken, scene=scene)
    voxseg.segment(series.store(), ALLOW, "--preset", "brain", "--structures", "s.nii")
    assert tissue_dice(series.overlay(voxseg.output), scene.labels) > 0.8
    for thalamus in (10, 49):
        assert dice(series.overlay("s.nii") == thalamus, head.parts()[..., taken] == thalamus) > 0.7


def stacked_evenly(series, values, path):
    """As other programs save the series, but with the axes in another order."""
    affine = series.scene.affine.copy()
    affine[:3, 2] = (series.corners[-1] - series.corners[0]) / (len(series.kept) - 1)
    affine[:3, 3] = series.corners[0]
    image = nib.Nifti1Image(values[..., series.kept].astype("i2"), affine)
    image.as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename(path)
    return path


@pytest.mark.parametrize("kind", ["series", "stack", "stack --resample", "result"])
def test_a_mask_lines_up(voxseg, kind):
    series = Series(tilt=20).without(8)
    x, y, z = np.indices(series.scene.labels.shape)
    inside = (x + y + z) % 3 > 0
    mask = series.store("mask", inside)
    if kind == "result":
        voxseg.run("segment", mask, ALLOW, "--mask", "nonzero", "--thresholds", 0.5, "-o", "m.nii")
    elif kind != "series":
        stacked_evenly(series, inside, "m.nii")
    words = ["--mask", mask if kind == "series" else "m.nii", *kind.split()[1:]]
    series.check(voxseg, voxseg.segment(series.store(), ALLOW, *words), series.labels() * inside)


@pytest.mark.parametrize("kind", ["series", "stack", "resampled"])
def test_a_further_channel_lines_up(voxseg, kind):
    series = Series()
    second = 1000 - 7 * series.scene.values
    words = [series.store("second", second)]
    if kind == "stack":
        words = [stacked_evenly(series, second, "second.nii")]
    elif kind == "resampled":
        thin = np.repeat(second, (TWO / 0.5).astype(int), axis=2)
        affine = series.scene.affine @ nib.affines.from_matvec(np.diag([1, 1, 0.2]), [0, 0, 0.1])
        words = [save(series.scene.but(values=thin, affine=affine), "second.nii"), "--resample"]
    report = voxseg.segment(series.store(), *words, ALLOW)
    series.check(voxseg, report)
    for row in report["classes"]:
        assert row["mean"][1] == pytest.approx(1000 - 7 * row["mean"][0], abs=0.01)
