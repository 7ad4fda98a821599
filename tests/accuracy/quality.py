"""Degrades real, labelled heads, and sets `quality.score` against their true Dice."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import nibabel as nib
import numpy as np
from markdown_table import header, row
from real import Scan
from scans import load
from scipy import fft, ndimage

DOUBTFUL_DICE = 0.8


def noise(values, white, amount, random):
    """Rician, in % of white matter."""
    real, imaginary = random.normal(0, white * amount / 100, (2, *values.shape))
    return np.hypot(values + real, imaginary)


def with_lines(values, factors):
    return abs(fft.ifft(fft.fft(values, axis=1) * factors, axis=1))


def motion(values, _white, voxels, random):
    """The head jumps by about so many voxels, between 24 segments of k-space."""
    lines = values.shape[1]
    shifts = random.normal(0, voxels, (3, 24))[:, np.arange(lines) * 24 // lines]
    shifts -= shifts[:, :1]
    x, y, z = np.meshgrid(*map(fft.fftfreq, values.shape), indexing="ij", sparse=True)
    phase = sum(k * shift[None, :, None] for k, shift in zip((x, y, z), shifts, strict=True))
    return abs(fft.ifftn(fft.fftn(values) * np.exp(-2j * np.pi * phase.astype(np.float32))))


def ghosts(values, _white, radians, random):
    """Each line of k-space has an error in its phase."""
    errors = random.normal(0, radians, values.shape[1]).astype(np.float32)
    return with_lines(values, np.exp(1j * errors)[:, None])


def undersampling(values, _white, chance, random):
    line = fft.fftfreq(values.shape[1])
    kept = (abs(line) < 0.03) | (random.random(len(line)) < chance * np.exp(-22 * line**2))
    return with_lines(values, kept[:, None])


def blur(values, _white, voxels, _random):
    return ndimage.gaussian_filter(values, voxels)


def weak_contrast(values, white, factor, random):
    """The step from grey to white matter shrinks by the factor, under 3 % of noise."""
    knee = 0.65 * white
    return noise(np.where(values > knee, knee + factor * (values - knee), values), white, 3, random)


DEGRADATIONS = {
    "none": (blur, [0]),
    "noise": (noise, [10, 20, 30]),
    "motion": (motion, [1, 2.5, 5]),
    "ghosts": (ghosts, [0.2, 0.5]),
    "undersampling": (undersampling, [0.8, 0.3]),
    "blur": (blur, [1.5, 3]),
    "weak contrast": (weak_contrast, [0.3, 0.1]),
}


def trials(bench, scan):
    """For each degradation: its name, the worse Dice and the report, or None for a refusal."""
    image = nib.load(scan.path)
    values = image.get_fdata(dtype=np.float32)
    white = np.median(values[np.isin(scan.truth, scan.entry["dice"]["white"][1])])
    inside = (values != 0) | (scan.entry["group"] != "stripped")
    paths = [bench.folder / f"{scan.entry['name']}{end}" for end in (".nii", "-l.nii", ".json")]
    found = []
    for name, (degrade, amounts) in DEGRADATIONS.items():
        for amount in amounts:
            random = np.random.default_rng([len(found), *scan.entry["name"].encode()])
            degraded = degrade(values, white, amount, random) * inside
            nib.save(nib.Nifti1Image(degraded.astype(np.float32), image.affine), paths[0])
            words = [paths[0], "--preset", "brain", "-o", paths[1], "--report", paths[2]]
            done = subprocess.run([bench.program, "segment", *words], capture_output=True)
            if done.returncode != 0:
                found.append((name, 0, None))
                continue
            worse = min(scan.scores(load(paths[1])).values())
            found.append((name, worse, json.loads(paths[2].read_text())))
    for path in paths:
        path.unlink(missing_ok=True)
    return found


def print_regression(labelled):
    dice = [worse for _, worse, _ in labelled]
    quality = [report["quality"] for *_, report in labelled]
    terms = [[1, own["certainty"], np.log(own["sharpness"])] for own in quality]
    a, b, c = np.linalg.lstsq(terms, dice, rcond=None)[0]
    scores = np.array([own["score"] for own in quality])
    print(f"\nThe least squares are at a = {a:.3f}, b = {b:.3f}, c = {c:.3f}.")
    print(f"The score has r = {np.corrcoef(scores, dice)[0, 1]:.2f},", end=" ")
    print(f"and an RMS error of {np.sqrt(np.mean((scores - dice) ** 2)):.3f}.")


def table(bench, list_path):
    entries = json.loads(list_path.read_text())
    scans = [
        Scan(own, list_path.parent) for own in entries if own["group"] in ("stripped", "heads")
    ]
    with ThreadPoolExecutor(2) as pool:
        found = [one for own in pool.map(lambda scan: trials(bench, scan), scans) for one in own]
    header("degradation", "runs", "Dice under 0.75", "0.75 to 0.8", "0.8 to 0.85", "over 0.85")
    for name in DEGRADATIONS:
        own = [(worse, report) for kind, worse, report in found if kind == name]
        bands = np.digitize([worse for worse, _ in own], DOUBTFUL_DICE + np.array([-0.05, 0, 0.05]))
        is_told = np.array([report is None or bool(report["warnings"]) for _, report in own])
        cells = [f"{is_told[bands == i].sum()} of {np.sum(bands == i)}" for i in range(4)]
        row(name, len(own), *[cell if cell != "0 of 0" else "" for cell in cells])
    print_regression([one for one in found if one[2] is not None])
    return found
