"""Patients and specimens with known parts, made without voxseg."""

import numpy as np
from phantoms import noise
from scipy import ndimage

SPACING = (2, 2, 4)
SHAPE = (170, 150, 40)
X, Y, Z = np.meshgrid(
    *((np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(SHAPE, SPACING, strict=True)),
    indexing="ij",
)


def tube(x, y, width, depth=None):
    return np.hypot((X - x) / width, (Y - y) / (depth or width)) < 1


def patient(lung=-830, agent=45, marrow=-60):
    """Hounsfield units, and where each part is. The lungs run out at the top."""
    parts = {
        "blanket": (tube(0, 0, 152, 112), -850),
        "table": ((np.abs(Y + 104) < 2.5) & (np.abs(X) < 150), 250),
        "fat": (tube(0, 0, 140, 100), -100),
        "muscle": (tube(0, 0, 124, 84), 45),
        "lungs": ((tube(-68, 5, 42, 55) | tube(68, 5, 42, 55)) & (Z > -10), lung),
        "windpipe": (tube(0, 45, 9) & (Z > 20), -995),
        "gas": (tube(-60, 30, 20) & (np.abs(Z + 48) < 20), -990),
        "organ": (tube(65, 10, 35) & (Z < -25), min(agent, 180)),
        "aorta": (tube(0, -12, 14), agent),
        "cortex": (tube(0, -55, 22), 650),
        "marrow": (tube(0, -55, 17), marrow),
    }
    values, index = np.full(SHAPE, -1000.0), np.zeros(SHAPE, int)
    for number, (where, value) in enumerate(parts.values(), 1):
        values[where], index[where] = value, number
    places = {name: index == number for number, name in enumerate(["air", *parts])}
    return np.rint(ndimage.gaussian_filter(values, (0.5, 0.5, 0)) + noise(SHAPE, 12)), places


def porous(share, shape=(72, 72, 72), seed=3):
    """The part of each voxel that blurred pores fill, some of them smaller than a voxel."""
    field = ndimage.gaussian_filter(noise([2 * n for n in shape], 1, seed), 3.5)
    pores = ndimage.gaussian_filter(1.0 * (field < np.quantile(field, share)), 1)
    return pores.reshape(shape[0], 2, shape[1], 2, shape[2], 2).mean((1, 3, 5))


def dice(ours, true):
    return 2 * np.sum(ours & true) / (ours.sum() + true.sum())
