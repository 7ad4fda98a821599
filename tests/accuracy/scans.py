"""Scans with known labels, made from BrainWeb's."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from scipy import ndimage

# CSF, grey and white matter.
MEANS = {"T1": (40, 110, 150), "T2": (240, 125, 90)}
BLUR_MM = 0.5


@dataclass(frozen=True)
class Cell:
    """Noise is in % of the brightest tissue, and the field's range in % of 1."""

    noise: int
    field: int
    slice_mm: int = 1
    contrasts: str = "T1"

    def __str__(self):
        return f"{self.noise} % | {self.field} % | {self.slice_mm} mm | {self.contrasts}"


def smooth_field(mask, percent, seed):
    """From 1 - percent / 200 to 1 + percent / 200 in the mask. It is no polynomial."""
    random = np.random.default_rng(seed)
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in mask.shape), indexing="ij", sparse=True)
    field = np.zeros(mask.shape)
    for _ in range(3):
        centre = random.uniform(-1, 1, 3)
        squares = sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True))
        field += random.choice([-1, 1]) * np.exp(-squares / (2 * random.uniform(0.6, 1) ** 2))
    low, high = field[mask].min(), field[mask].max()
    return 1 + percent / 100 * ((field - low) / (high - low) - 0.5)


def thicken(volume, slices):
    kept = volume[..., : volume.shape[-1] // slices * slices]
    return kept.reshape(*kept.shape[:-1], -1, slices).mean(-1)


def simulate(labels, cell):
    """Gives the channels, with Rician noise and in whole grey levels, and the true labels."""
    tissues = np.stack([labels == label for label in range(4)]).astype(np.float32)
    truth = thicken(tissues, cell.slice_mm).argmax(0).astype(np.uint8)
    fractions = thicken(ndimage.gaussian_filter(tissues, (0, *[BLUR_MM] * 3)), cell.slice_mm)
    channels = []
    for index, contrast in enumerate(cell.contrasts.split("+")):
        seed = [cell.noise, cell.field, cell.slice_mm, index]
        means = np.array([0, *MEANS[contrast]])
        signal = np.tensordot(means, fractions, 1) * smooth_field(truth > 0, cell.field, seed)
        sd = cell.noise / 100 * means.max()
        real, imaginary = np.random.default_rng(seed).normal(0, sd, (2, *truth.shape))
        channels.append(np.rint(np.hypot(signal + real, imaginary) * (truth > 0)).astype(np.int16))
    return channels, truth


def coarsen(labels, spacing, noise):
    """Gives a T1 in larger voxels, with Gaussian noise, and its true fractions, class last."""
    tissues = np.stack([labels == label for label in (1, 2, 3)]).astype(np.float32)
    for axis, size in enumerate(spacing, 1):
        tissues = thicken(tissues.swapaxes(axis, -1), size).swapaxes(axis, -1)
    fractions = np.moveaxis(tissues, 0, -1)
    sd = noise / 100 * max(MEANS["T1"])
    image = np.random.default_rng(noise).normal(fractions @ MEANS["T1"], sd)
    return image.astype(np.float32), fractions


def save(path, volume, spacing=(1, 1, 1)):
    nib.save(nib.Nifti1Image(volume, np.diag([*spacing, 1])), path)
    return path


def load(path):
    return np.asarray(nib.load(path).dataobj)


def dice(labels, truth):
    """For each label but 0."""
    return [
        2 * np.sum((labels == k) & (truth == k)) / (np.sum(labels == k) + np.sum(truth == k))
        for k in range(1, int(truth.max()) + 1)
    ]
