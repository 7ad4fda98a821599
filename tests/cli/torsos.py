"""A trunk and a head in Hounsfield units, with known structures, made without voxseg."""

import numpy as np
from phantoms import noise
from scipy import ndimage

SPACING = (2.5, 2.5, 4)
LEFT, RIGHT, AIRWAYS, SUBCUTANEOUS, VISCERAL, MUSCLE, BONE, CRANIAL, REST = range(1, 10)


def axes(shape):
    """Millimetres to the right, the front and the top, from the middle."""
    ranges = ((np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(shape, SPACING, strict=True))
    return np.meshgrid(*ranges, indexing="ij")


def imaged(shape, parts):
    """The values and the structures of parts that each cover those before them."""
    values, structures = np.full(shape, -1000.0), np.zeros(shape, np.uint8)
    for where, value, structure in parts:
        values[where], structures[where] = value, structure
    return np.rint(ndimage.gaussian_filter(values, (0.4, 0.4, 0)) + noise(shape, 10)), structures


def trunk(lungs=(-860, -820), touching=False):
    """An abdomen under a chest. A lung of 40 HU has collapsed. The lungs may touch in front."""
    shape = (156, 120, 80)
    x, y, z = axes(shape)

    def tube(right, front, width, depth=None):
        return np.hypot((x - right) / width, (y - front) / (depth or width)) < 1

    def ball(right, front, up, radius):
        return np.sqrt((x - right) ** 2 + (y - front) ** 2 + (z - up) ** 2) < radius

    cavity = tube(0, 0, 126, 86) & ~tube(0, -95, 62, 45)
    chest = cavity & (z > 10) & (z < 140)
    bridge = chest & (y > 76) if touching else False
    left, right = (chest & (sign * x > 36) | bridge & (sign * x > 0) for sign in (-1, 1))
    return imaged(
        shape,
        [
            ((np.abs(y + 130) < 7) & (np.abs(x) < 150), 150, 0),
            (tube(0, 0, 160, 120), 20, REST),
            (tube(0, 0, 158, 118), -105, SUBCUTANEOUS),
            (tube(0, 0, 138, 98), 45, MUSCLE),
            (cavity, -95, VISCERAL),
            (cavity & ball(70, 15, -45, 62), 58, REST),
            (ball(-55, -10, -80, 28), 170, REST),
            (ball(-50, 45, -40, 22), -995, REST),
            (ball(0, 35, 45, 34), 45, REST),
            (tube(-8, 0, 12), 260, REST),
            ((tube(-38, -38, 16) | tube(38, -38, 16)) & (z < -112), 45, MUSCLE),
            (left, lungs[0], LEFT if lungs[0] < -300 else REST),
            (right, lungs[1], RIGHT if lungs[1] < -300 else REST),
            (tube(12, 22, 9) & (z > 85), -995, AIRWAYS),
            (tube(0, -42, 21), 600, BONE),
            (tube(0, -42, 18), 150, BONE),
        ],
    )


def head():
    """A skull that is open to the neck's muscles below."""
    shape = (90, 100, 60)
    x, y, z = axes(shape)
    depth = np.sqrt((x / 0.85) ** 2 + y**2 + ((z - 15) / 0.8) ** 2)
    radius = np.hypot(x, y)
    return imaged(
        shape,
        [
            ((depth < 100) | (radius < 55) & (z < 0), 40, MUSCLE),
            (depth < 93, 1100, BONE),
            ((radius < 18) & (z < 0), 700, BONE),
            ((radius < 9) & (z < 0), 30, REST),
            (depth < 85, 32, CRANIAL),
        ],
    )
