"""Heads from the atlas with lesions, tumours, cavities and the faults of scanners."""

import numpy as np
from heads import CONTRASTS, Head
from scipy import ndimage

# A lesion holds more water than white matter.
LESION = {"T1": 95, "T2": 175, "FLAIR": 215}


def ball(head, centre, radius):
    """In the atlas's millimetres."""
    to_atlas = head.to_atlas @ head.affine
    indices = np.indices(head.shape, np.float32)
    places = np.tensordot(to_atlas[:3, :3], indices, 1).T + to_atlas[:3, 3]
    return (np.linalg.norm(places - centre, axis=-1) < radius).T


def white_matter_lesions(head, count=14, radius=5.5):
    """Balls in the depth of the cerebral white matter."""
    depth = ndimage.distance_transform_edt(np.isin(head.parts(), (2, 41)), head.spacing)
    deep = np.argwhere(depth > radius)
    centres = np.zeros(head.shape, bool)
    centres[tuple(np.random.default_rng(head.seed).choice(deep, count).T)] = True
    return ndimage.distance_transform_edt(~centres, head.spacing) < radius


def painted(head, where, value, values=None):
    """The head's values, with another one there, under its field and its noise."""
    values = head.values() if values is None else values
    field = head.field ** np.linspace(-0.5, 0.5, head.shape[1])[:, None]
    noise = np.random.default_rng(7).normal(0, head.noise, head.shape)
    share = ndimage.gaussian_filter(np.float32(where), 0.4)
    return np.float32(abs((1 - share) * values + share * (value * field + noise)))


def with_lesions(head, where):
    return painted(head, where, LESION[head.contrast])


def with_fluid(head, where):
    return painted(head, where, CONTRASTS[head.contrast][1])


def huge_ventricles(head, mm=9):
    """Where they lie."""
    away = ndimage.distance_transform_edt(~np.isin(head.parts(), (4, 43)), head.spacing)
    return (away < mm) & np.isin(head.parts(), (2, 4, 31, 41, 43, 63))


def with_thick_skull(head: Head, factor=1.14):
    """A brain in the scalp of a larger head."""
    cranium = ndimage.binary_dilation(head.tissues() > 0)
    larger = head.but(size=tuple(factor * side for side in head.size))
    around = np.where(larger.tissues() > 0, CONTRASTS[head.contrast][4], larger.values())
    return np.float32(np.where(cranium, head.values(), around))


def with_motion(head, voxels):
    """The head jumps between the lines of k-space."""
    values = head.values()
    shifts = np.random.default_rng(2).normal(0, voxels, (values.shape[1], 1))
    line = np.fft.fftfreq(values.shape[0])[:, None, None]
    ghosted = np.fft.ifft2(
        np.fft.fft2(values, axes=(0, 1)) * np.exp(2j * np.pi * line * shifts), axes=(0, 1)
    )
    return np.float32(abs(ghosted))
