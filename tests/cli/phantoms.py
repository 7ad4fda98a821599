"""Volumes with known tissues, made without voxseg."""

from pathlib import Path

import nibabel as nib
import numpy as np

T1 = (40, 110, 150)
T2 = (240, 125, 90)


def put(name, values, spacing=(1, 1, 1)):
    nib.save(nib.Nifti1Image(np.asarray(values, np.float32), np.diag([*spacing, 1])), name)
    return Path(name)


def get(name):
    return np.asarray(nib.load(name).dataobj)


def noise(shape, sd, seed=1):
    return np.random.default_rng(seed).normal(0, sd, shape)


def coordinates(shape):
    return np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in shape), indexing="ij", sparse=True)


def mix(labels_at, shape, classes, steps=3):
    """The part of each voxel that each label from 1 fills, along a last axis."""
    fine = labels_at(*coordinates([n * steps for n in shape]))
    cubes = fine.reshape(shape[0], steps, shape[1], steps, shape[2], steps)
    return np.stack([(cubes == k).mean((1, 3, 5)) for k in range(1, classes + 1)], -1)


def folded_shells(x, y, z):
    depth = np.sqrt(x**2 + y**2 + z**2) + 0.08 * np.sin(7 * x) * np.sin(6 * y + 1) * np.cos(5 * z)
    return 1 + (depth < 0.82) + (depth < 0.58)


def brain(shape=(56, 60, 48)):
    """Fractions, which are 0 outside a ball, and the labels of their largest parts."""
    x, y, z = coordinates(shape)
    inside = x**2 + y**2 + z**2 < 0.95
    fractions = mix(folded_shells, shape, 3) * inside[..., None]
    return fractions, (1 + fractions.argmax(-1)) * inside


def shading(shape, strength=0.2):
    x, y, z = coordinates(shape)
    return 1 + strength * np.sin(0.9 * x + 0.5 * y - 0.6 * z + 0.3)


def scan(fractions, means=T1, sd=6, field=1, seed=1):
    inside = fractions.any(-1)
    return (fractions @ means * field + noise(inside.shape, sd, seed)) * inside


def agreement(labels, truth):
    return np.mean((labels == truth)[truth > 0])
