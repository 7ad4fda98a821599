"""Scans that would fool a plain fit."""

import nibabel as nib
import numpy as np
import pytest
from bodies import SPACING, dice, patient, porous
from phantoms import brain, coordinates, noise, put, scan
from scene import every_order
from scipy import ndimage

SHAPE = (60, 60, 48)
X, Y, Z = np.indices(SHAPE)
BANDS = 1 + Y // 20
FRACTIONS, TRUTH = brain()


def least_dice(labels, truth):
    return min(dice(labels == k, truth == k) for k in np.unique(truth[truth > 0]))


@pytest.mark.parametrize("fill", [-3024, -900, 0, 32767])
def test_padding_is_no_data(voxseg, fill):
    corners = np.hypot(X - 29.5, Z - 23.5) > 29
    values = np.where(corners, fill, np.rint(400 + 100 * BANDS + noise(SHAPE, 15)))
    report = voxseg.segment(put("v.nii", values))
    assert least_dice(voxseg.labels(), BANDS * ~corners) > 0.999
    assert report["no_data_voxels"] == corners.sum()
    voxseg.segment("v.nii", "--mask", "none")
    assert voxseg.labels().all()


def test_a_constant_background_is_still_a_class(voxseg):
    voxseg.segment(put("v.nii", scan(FRACTIONS, (200, 300, 400))), "-k", 4)
    assert np.array_equal(voxseg.labels() == 1, TRUTH == 0)


@pytest.mark.parametrize(("low", "high"), [(0, 300), (100, 999), (110, 280)])
def test_clipped_values_stay_with_their_tissue(voxseg, low, high):
    voxseg.segment(put("v.nii", np.rint(100 * BANDS + noise(SHAPE, 22)).clip(low, high)))
    assert least_dice(voxseg.labels(), BANDS) > 0.98


@pytest.mark.parametrize("levels", [[700], [-300], [250], [700, -300], [700, 1100]], ids=str)
@pytest.mark.parametrize("channels", [1, 2])
def test_small_classes_are_found(voxseg, levels, channels):
    values = np.where(Y < 30, 100.0, 400)
    for i, level in enumerate(levels):
        values[(X - 15 - 30 * i) ** 2 + (Y - 15) ** 2 + (Z - 20) ** 2 < 17] = level
    inputs = [put(f"{i}.nii", values + noise(SHAPE, 12, i)) for i in range(channels)]
    voxseg.segment(*inputs, "-k", 2 + len(levels))
    assert least_dice(voxseg.labels(), 1 + np.searchsorted(np.unique(values), values)) > 0.98


def test_a_small_class_beside_tissues_with_unequal_noise(voxseg):
    truth = np.where((X - 15) ** 2 + (Y - 15) ** 2 + (Z - 20) ** 2 < 17, 3, 1 + Y // 30)
    sds = np.array([0, 5, 25, 15])[truth]
    voxseg.segment(put("v.nii", np.array([0, 100, 200, 600])[truth] + sds * noise(SHAPE, 1)))
    assert least_dice(voxseg.labels(), truth) > 0.98


def test_a_rare_phase_under_cupping(voxseg):
    pores = porous(0.005)
    x, y, _ = coordinates(pores.shape)
    values = (25000 - 20000 * pores) * (1 + 0.12 * (x**2 + y**2)) + noise(pores.shape, 900)
    words = ["-k", 2, "--partial-volume", "--bias", "--fractions", "f.nii"]
    row = voxseg.segment(put("v.nii", values), *words)["classes"][0]
    assert 1000 * row["fraction_ml"] == pytest.approx(pores.sum(), rel=0.2)


def test_a_vessel_takes_no_class_from_tissues_that_overlap(voxseg):
    texture = ndimage.gaussian_filter(noise(TRUTH.shape, 150, 4), 2)
    values = scan(FRACTIONS, (85, 110, 150), 3) + texture * (TRUTH > 0)
    values[26:30, 28:32, 10:40] = 400
    voxseg.segment(put("v.nii", values), "--mask", "nonzero")
    assert dice(voxseg.labels() == 3, TRUTH == 3) > 0.7


@pytest.mark.parametrize("share", [0.003, 0.02, 0.08])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_rare_phase_keeps_its_size(voxseg, share, sign):
    pores = porous(share)
    source = put("v.nii", np.rint(9000 + sign * 6000 * pores + noise(pores.shape, 250)))
    for words in ([], ["--partial-volume"]):
        report = voxseg.segment(source, "-k", 2, "--fractions", "f.nii", *words)
        row = report["classes"][(1 + sign) // 2]
        assert row["voxels"] == pytest.approx(np.sum(pores > 0.5), rel=0.35)
        assert 1000 * row["fraction_ml"] == pytest.approx(pores.sum(), rel=0.2)


@pytest.mark.parametrize("freedom", [0.8, 1, 2, 3])
def test_heavy_tails_do_no_harm(voxseg, freedom):
    values = 100 * BANDS + 12 * np.random.default_rng(2).standard_t(freedom, SHAPE)
    report = voxseg.segment(put("v.nii", values))
    assert least_dice(voxseg.labels(), BANDS) > 0.97
    assert report["classes"][0]["sd"][0] == pytest.approx(values[voxseg.labels() == 1].std(), 1e-4)


@pytest.mark.parametrize("way", [(1, 0, 0), (0, 0, -1), (0.7, 0.7, 0)])
def test_a_strong_field_from_one_side(voxseg, way):
    field = 2 ** sum(part * own for part, own in zip(way, coordinates(TRUTH.shape), strict=True))
    source = put("v.nii", scan(FRACTIONS, sd=4, field=field))
    voxseg.segment(source, "--mask", "nonzero", "--bias", "--partial-volume")
    assert least_dice(voxseg.labels(), TRUTH) > 0.95


@pytest.mark.parametrize("rounding", [np.asarray, np.rint, np.abs])
def test_a_resampled_background_is_background(voxseg, rounding):
    values = ndimage.shift(np.pad(10 * scan(FRACTIONS, sd=4), 6), 0.15, order=3)
    voxseg.segment(put("v.nii", rounding(values)), "--preset", "brain")
    assert least_dice(voxseg.labels(), np.pad(TRUTH, 6)) > 0.9


INSIDE = np.pad(TRUTH[4:-4, 4:-4, 4:-4] > 1, 4)
SOFT = ndimage.gaussian_filter(1.0 * INSIDE, 1.3)
RINGING = ndimage.shift(1.0 * INSIDE, 0.3, order=3)
MASKS = {
    "probabilities": (SOFT + 1e-5, SOFT + 1e-5 > 0.5),
    "a spline": (RINGING, RINGING > 0.5),
    "bytes": (np.rint(255 * SOFT), np.rint(255 * SOFT) > 127),
    "per cent": (100 * SOFT, SOFT > 0.5),
    "labels": (INSIDE * (1 + np.indices(TRUTH.shape)[0] ** 2 % 255), INSIDE),
    "a stripped scan": (INSIDE * scan(FRACTIONS), INSIDE),
}


@pytest.mark.parametrize("kind", MASKS)
def test_what_a_mask_takes_in(voxseg, kind):
    mask, inside = MASKS[kind]
    source = put("v.nii", scan(FRACTIONS) + noise(TRUTH.shape, 3))
    voxseg.segment(source, "--mask", put("m.nii", mask))
    assert np.array_equal(voxseg.labels() > 0, inside)


def small_scan(preset):
    if preset == "ct":
        return patient()[0][::2, ::2, 10:30:2], 2 * np.array(SPACING)
    return scan(FRACTIONS, sd=20)[3:, ::2, 1:-4], (1, 1.3, 2.5)


@pytest.mark.parametrize("preset", [None, "ct", "brain", "brain-t2"])
def test_all_48_orders_of_the_axes_give_the_same_results(voxseg, preset):
    values, spacing = small_scan(preset)
    turn = nib.eulerangles.euler2mat(0.2, -0.1, 0.15)
    affine = nib.affines.from_matvec(turn * spacing, [-31.7, 12.3, 80.1])
    image = nib.Nifti1Image(values.astype("f4"), affine)
    words = [
        "--uncertainty",
        "u.nii",
        "--components",
        "c.nii",
        *["--preset", preset] * bool(preset),
    ]
    first = None
    for order in every_order():
        image.as_reoriented(order).to_filename("v.nii")
        voxseg.run("segment", "v.nii", "-o", "l.nii", *words)
        results = [nib.as_closest_canonical(nib.load(f"{name}.nii", mmap=False)) for name in "luc"]
        found = [np.asarray(own.dataobj) for own in results]
        first = first or found
        assert all(map(np.array_equal, found, first)), order


def test_a_varied_object_on_a_large_background_is_no_rare_phase(voxseg):
    values = np.pad(scan(FRACTIONS, (90, 120, 260)), 20)
    voxseg.segment(put("v.nii", np.abs(values + noise(values.shape, 3, 2))), "-k", 2)
    assert dice(voxseg.labels() == 2, values > 0) > 0.97
