"""A made-up organ: layers around a cavity, cut into sectors, with a few nodules in them."""

from dataclasses import dataclass, replace
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

CLASSES = ("cavity", "inner layer", "middle layer", "outer layer", "nodule")
SECTORS = 32
FIRST_NODULE = 40_001
# In radii of the organ. Each has a mirror image.
NODULES = ((0.45, 0.3, 0.2), (0.35, -0.45, -0.3))
# Air, the bed around the organ, then each class.
CONTRASTS = {
    "rising": (0, 30, 60, 100, 140, 180, 230),
    "mixed": (0, 120, 240, 60, 170, 90, 20),
    "Hounsfield": (-1000, -100, 10, 150, 60, 250, 700),
}


def rows():
    """Each label's number, name, class and mirror."""
    found = [(1, "cavity", CLASSES[0], "")]
    for layer in (1, 2, 3):
        for sector in range(SECTORS):
            number = 1000 * layer + sector
            found.append((number, f"sector {layer}.{sector}", CLASSES[layer], number ^ 1))
    for i in range(2 * len(NODULES)):
        found.append((FIRST_NODULE + i, f"nodule {i}", CLASSES[4], FIRST_NODULE + (i ^ 1)))
    return found


def write_table(name="table.tsv", has_mirrors=False):
    lines = [("number", "name", "class", "mirror"), *rows()]
    text = "".join("\t".join(map(str, line[: 3 + has_mirrors])) + "\n" for line in lines)
    Path(name).write_text(text)
    return Path(name)


def classes_of(structures):
    table = np.zeros(65536, np.uint8)
    for number, _, name, _ in rows():
        table[number] = CLASSES.index(name) + 1
    return table[structures]


@dataclass(frozen=True)
class Organ:
    """In millimetres and degrees. The seed gives it a pose, a size and a shape of its own."""

    seed: int = 1
    contrast: str = "rising"
    voxel: float = 0.4
    radius: float = 12
    shape: tuple = (88, 104, 80)
    turn: tuple = (0, 0, 0)
    shift: tuple = (0, 0, 0)
    noise: float = 8
    field: float = 1.2
    bed: float = 1.25

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def affine(self):
        return nib.affines.from_matvec(
            self.voxel * np.eye(3), np.multiply(self.shape, -self.voxel / 2)
        )

    def coordinates(self):
        """Of each voxel in the organ's own space, in radii."""
        random = np.random.default_rng(self.seed)
        at = nib.affines.apply_affine(self.affine, np.moveaxis(np.indices(self.shape), 0, -1))
        turn = Rotation.from_euler("xyz", random.normal(self.turn, 6), degrees=True).as_matrix()
        at = ((at - self.shift) / self.radius + random.normal(0, 0.05, 3)) @ turn
        at = np.moveaxis(at * random.normal(1, 0.05, 3), -1, 0).astype(np.float32)
        for shift in (1, 2):
            at = at + 0.035 * np.sin(3 * np.roll(at, shift, 0) + random.uniform(0, 7, (3, 1, 1, 1)))
        return at

    def structures(self):
        """The bed is -1."""
        x, y, z = self.coordinates()
        bumps = 0.09 * np.cos(5 * x) * np.sin(4 * y + 1) + 0.06 * np.sin(5 * z + 2 * y)
        depth = np.sqrt(x**2 + (y / 1.25) ** 2 + (z / (0.85 + 0.15 * np.tanh(y))) ** 2) + bumps
        layer = np.digitize(depth, [0.35, 0.6, 0.8, 1])
        around = np.minimum((np.arctan2(y, abs(x)) / np.pi + 0.5) * 4, 3).astype(int)
        along = np.digitize(z / np.sqrt(x**2 + y**2 + z**2 + 1e-9), [-0.5, 0, 0.5])
        sector = 2 * (4 * along + around) + (x > 0)
        labels = np.select(
            [layer == 0, layer < 4], [1, 1000 * layer + sector], -1 * (depth < self.bed)
        )
        for i, (a, b, c) in enumerate(NODULES):
            inside = (abs(x) - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 < 0.16**2
            labels[inside] = FIRST_NODULE + 2 * i + (x > 0)[inside]
        return labels

    def labels(self):
        return np.maximum(self.structures(), 0).astype(np.uint16)

    def values(self):
        structures = self.structures()
        indices = np.where(structures > 0, classes_of(np.maximum(structures, 0)) + 1, -structures)
        clean = ndimage.gaussian_filter(np.float32(CONTRASTS[self.contrast])[indices], 0.5)
        clean *= self.field ** np.linspace(-0.5, 0.5, self.shape[1])[:, None]
        noise = np.random.default_rng(self.seed).normal(0, self.noise, self.shape)
        return np.rint(clean + noise).astype(np.int16)

    def save(self, name, values=None):
        nib.save(nib.Nifti1Image(self.values() if values is None else values, self.affine), name)
        return Path(name)


def mean_dice(found, truth):
    """Over the labels that the truth has, and the worst of them."""
    sizes = np.bincount(found.ravel(), minlength=65536) + np.bincount(
        truth.ravel(), minlength=65536
    )
    both = np.bincount(truth[found == truth], minlength=65536)
    labels = np.setdiff1d(truth, [0])
    each = 2 * both[labels] / sizes[labels]
    return each.mean(), each.min()
