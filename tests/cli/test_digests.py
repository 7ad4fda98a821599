"""Pins every voxel that the presets give a synthesised head and a synthesised CT.

The scans are made with integers alone, so that they are the same with any NumPy on any processor.
docs/development.md says what to do when a digest moves.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from heads import ATLAS, CONTRASTS, GROUPS, read_atlas, table_of
from phantoms import get
from scipy import ndimage

DIGESTS = json.loads((Path(__file__).parent / "digests.json").read_text())


def uniform_noise(shape, width, seed):
    """Integers from 0 to `width` - 1, by the finaliser of SplitMix64."""
    bits = (np.arange(np.prod(shape), dtype=np.uint64) + np.uint64(seed << 32)).reshape(shape)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(40)).astype(np.int64) % width


def blurred(values):
    for axis in range(3):
        values = ndimage.convolve1d(values, [1, 6, 1], axis) // 8
    return values


@cache
def likeliest_labels():
    """The atlas's, with its rows shifted along a triangle wave so that a warp is needed."""
    header, starts, labels, weights = read_atlas(ATLAS)
    ranked = np.maximum.reduceat(weights.astype(np.int64) << 16 | labels, starts)
    volume = (ranked & 0xFFFF).reshape(header["size"], order="F")
    for y in range(volume.shape[1]):
        volume[:, y] = np.roll(volume[:, y], abs(y // 10 % 8 - 4) - 2, axis=0)
    return volume


def head(contrast):
    values = blurred(np.array(CONTRASTS[contrast])[table_of(GROUPS)[likeliest_labels()]])
    values = values * (700 + np.arange(values.shape[1]))[:, None] // 780
    noisy = values + uniform_noise(values.shape, 13, len(contrast)) + 1
    return noisy, [[1.4375, 0, 0, -90], [0, 1.5, -0.25, -100], [0, 0.25, 1.5, -120], [0, 0, 0, 1]]


def chest():
    x, y, z = np.ogrid[-170:170:2, -150:150:2, -80:80:4]

    def tube(left, front, width, depth):
        return ((x - left) * depth) ** 2 + ((y - front) * width) ** 2 < (width * depth) ** 2

    values = np.full((170, 150, 40), -1000)
    for where, hounsfield in [
        ((abs(y + 104) < 3) & (abs(x) < 150), 250),  # The table.
        (tube(0, 0, 140, 100), -100),
        (tube(0, 0, 124, 84), 45),
        ((tube(-68, 5, 42, 55) | tube(68, 5, 42, 55)) & (z > -10), -830),
        (tube(0, 45, 9, 9) & (z > 20), -995),  # The trachea.
        (tube(-60, 30, 20, 20) & (abs(z + 48) < 20), -990),  # Bowel gas.
        (tube(0, -12, 14, 14), 320),  # An enhanced aorta.
        (tube(0, -55, 22, 22), 650),
        (tube(0, -55, 17, 17), -60),  # Fatty marrow.
    ]:
        values = np.where(where, hounsfield, values)
    return blurred(values) + uniform_noise(values.shape, 41, 1) - 20, np.diag([2, 2, 4, 1])


SCANS = {"T1": lambda: head("T1"), "FLAIR": lambda: head("FLAIR"), "CT": chest}


def digests_of(voxseg, scans, words, outputs):
    for name in scans:
        values, affine = SCANS[name]()
        nib.save(nib.Nifti1Image(values.astype(np.int16), np.array(affine)), f"{name}.nii")
    files = [word for name in outputs for word in (f"--{name}", f"{name}.nii")]
    voxseg.run("segment", *(f"{name}.nii" for name in scans), *words.split(), *files)
    return {name: hashlib.sha256(get(f"{name}.nii").tobytes()).hexdigest()[:32] for name in outputs}


@pytest.mark.parametrize("case", DIGESTS, ids=lambda case: f"{case['scans']} {case['segment']}")
def test_no_voxel_has_moved(voxseg, case):
    assert digests_of(voxseg, case["scans"], case["segment"], case["outputs"]) == case["outputs"]
