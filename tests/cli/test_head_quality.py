"""A head's fit judges itself, and names what is wrong."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from heads import Head, tissue_dice
from patients import with_motion
from scipy import ndimage

BRAIN = ("--preset", "brain")
HEAD = Head()


def complaints(voxseg, source, *words):
    """The warnings, or the refusal."""
    words = ["segment", source, *BRAIN, *words, "-o", voxseg.output, "--report", "r.json"]
    done = subprocess.run([voxseg.program, *words], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3)
    if done.returncode == 3:
        return done.stderr.partition("error: ")[2]
    return " ".join(json.loads(Path("r.json").read_text())["warnings"])


@pytest.mark.parametrize("contrast", ["T1", "T2", "FLAIR"])
def test_a_sound_head_has_a_high_score_and_no_warning(voxseg, contrast):
    report = voxseg.segment(HEAD.but(contrast=contrast).save("v.nii"), *BRAIN)
    assert 0.85 < report["quality"]["score"] <= 1
    assert not report["warnings"]


def test_the_score_follows_the_dice(voxseg):
    scores, overlaps = [], []
    for noise in (4, 25, 40, 55):
        report = voxseg.segment(HEAD.but(noise=noise).save("v.nii"), *BRAIN)
        scores.append(report["quality"]["score"])
        overlaps.append(tissue_dice(voxseg.labels(), HEAD.tissues()))
        assert report["warnings"] or overlaps[-1] > 0.76
    assert scores == sorted(scores, reverse=True)
    assert np.corrcoef(scores, overlaps)[0, 1] > 0.9


def phase_image(head):
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, n) for n in head.shape), indexing="ij")
    real, imaginary = np.random.default_rng(1).normal(0, 5, (2, *head.shape))
    signal = head.values() * np.exp(2j * (x * x + y * y + z * z) - 1j)
    return (np.angle(signal + real + 1j * imaginary) / np.pi + 1) * 2047


def ct(head):
    """The scalp is soft tissue, and the skull bone."""
    parts = head.parts()
    tissues = np.array([30, 8, 38, 28])[head.tissues()]
    hounsfield = np.select([parts == 0, np.isin(parts, (515, 516))], [-1000, 1100], tissues)
    return hounsfield + np.random.default_rng(1).normal(0, 3, head.shape)


FAULTS = {
    "motion": (lambda head: with_motion(head, 4), "motion"),
    "blur": (lambda head: ndimage.gaussian_filter(head.values(), 3), "blurred"),
    "phase": (phase_image, ""),
    "CT": (ct, "--preset ct"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_scan_is_told_its_cause(voxseg, name):
    spoil, cause = FAULTS[name]
    said = complaints(voxseg, HEAD.save("v.nii", np.float32(spoil(HEAD))))
    assert said
    assert cause in said


@pytest.mark.parametrize("part", ["vertex", "cerebellum"])
def test_part_of_a_brain_is_labelled_with_a_warning(voxseg, part):
    slices = np.flatnonzero((HEAD.tissues() > 1).any((0, 1)))
    kept = slice(0, slices[-1] - 8) if part == "vertex" else slice(slices[0] + 22, None)
    report = voxseg.segment(HEAD.save("v.nii", np.float32(HEAD.values()[..., kept])), *BRAIN)
    assert tissue_dice(voxseg.labels(), HEAD.tissues()[..., kept]) > 0.88
    assert "covers" in report["warnings"][0]
    assert report["quality"]["coverage"] < 0.97


def test_a_wrong_distance_between_slices_is_pointed_out(voxseg):
    squashed = HEAD.save("v.nii", affine=HEAD.affine @ np.diag([1, 1, 0.75, 1]))
    assert "out of shape" in complaints(voxseg, squashed)


def test_a_mask_of_the_whole_head_is_pointed_out(voxseg):
    assert "around the brain" in complaints(voxseg, HEAD.save("v.nii"), "--mask", "body")


def test_an_infant_is_told_that_the_atlas_does_not_suit(voxseg):
    infant = HEAD.but(size=(0.75, 0.75, 0.75))
    # At some months of age, grey and white matter look alike.
    values = np.where(infant.tissues() > 1, 110, infant.but(noise=0, field=1).values())
    values = values + np.random.default_rng(1).normal(0, 6, infant.shape)
    assert "infant" in complaints(voxseg, infant.save("v.nii", np.float32(abs(values))))


def test_a_signed_scan_gives_the_labels_of_its_magnitudes(voxseg):
    values = HEAD.values()
    air = (HEAD.parts() == 0) | (HEAD.parts() == 515)
    values = np.where(air, np.random.default_rng(1).uniform(0, 220, air.shape), values)
    report = voxseg.segment(HEAD.save("v.nii", np.float32(values / 220 - 0.5)), *BRAIN)
    assert tissue_dice(voxseg.labels(), HEAD.tissues()) > 0.88
    assert not report["warnings"]


def test_noise_that_is_clipped_at_zero_moves_no_tissue(voxseg):
    head = HEAD.but(contrast="FLAIR")
    clipped = np.maximum(head.values() - 22, 0)
    dither = np.random.default_rng(1).uniform(0.01, 1, head.shape)
    volumes = []
    for values in (clipped, np.where(clipped > 0, clipped, dither)):
        report = voxseg.segment(head.save("v.nii", np.float32(values)), *BRAIN)
        volumes.append([row["volume_ml"] for row in report["classes"][1:]])
    assert volumes[0] == pytest.approx(volumes[1], rel=0.03)
