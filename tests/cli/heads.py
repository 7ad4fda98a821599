"""Heads drawn from the atlas, which is read as docs/atlas.md describes it."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

ATLAS = Path(__file__).parents[2] / "data/head.atlas"
CSF = [4, 5, 14, 15, 24, 30, 31, 43, 44, 63]
GREY = [3, 8, 10, 11, 12, 13, 17, 18, 26, 42, 47, 49, 50, 51, 52, 53, 54, 58]
WHITE = [2, 7, 16, 28, 41, 46, 60]
GROUPS = [[*CSF, 506, 513], GREY, [*WHITE, 512], [515, 502], [516], [507], [511]]
# Air, then each of those groups.
CONTRASTS = {
    "T1": (0, 35, 100, 150, 20, 130, 85, 200),
    "T2": (0, 250, 125, 85, 20, 90, 60, 140),
    "FLAIR": (0, 20, 140, 105, 15, 100, 70, 170),
}


def read_atlas(path):
    """The header; and where each cell's entries start, their labels and their weights."""
    line, _, packed = Path(path).read_bytes().partition(b"\n")
    header = json.loads(line)
    cells = np.prod(header["size"])
    data = np.frombuffer(zlib.decompress(packed), np.uint8)
    counts, low, weights, high = np.split(data, cells + header["entries"] * np.arange(3))
    starts = np.cumsum(counts, dtype=np.int64) - counts
    numbers = np.array([label["number"] for label in header["labels"]])
    return header, starts, numbers[low + 256 * high.astype(int) if high.size else low], weights


def table_of(groups):
    table = np.zeros(65536, np.uint8)
    for number, labels in enumerate(groups, 1):
        table[labels] = number
    return table


def smooth_noise(random, shape, period):
    knots = random.normal(size=np.array(shape) // period + 2).astype(np.float32)
    knots = ndimage.zoom(knots, np.array(shape) / knots.shape, order=1)
    return knots / knots.std()


@cache
def anatomy(seed):
    """One that the atlas finds likely, with folds of its own. Gives its labels and their affine."""
    header, starts, labels, weights = read_atlas(ATLAS)
    random = np.random.default_rng(seed)
    noise = np.stack([smooth_noise(random, header["size"], 4).ravel("F") for _ in range(3)])
    cells = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(labels)))
    scores = np.log(weights, dtype=np.float32) + 0.6 * noise[table_of(GROUPS)[labels] % 3, cells]
    chosen = np.zeros(len(starts), np.uint16)
    is_best = scores == np.maximum.reduceat(scores, starts)[cells]
    chosen[cells[is_best]] = np.where(labels == 65535, 0, labels)[is_best]
    affine = nib.affines.from_matvec(header["spacing"] * np.eye(3), header["origin"])
    return chosen.reshape(header["size"], order="F"), affine


@dataclass(frozen=True)
class Head:
    """In millimetres and degrees. `field` is the factor from the back of the head to its front."""

    contrast: str = "T1"
    spacing: tuple = (2, 2, 2)
    view: tuple = (200, 240, 200)
    centre: tuple = (0, 0, 0)
    turn: tuple = (0, 0, 0)
    size: tuple = (1, 1, 1)
    field: float = 1.3
    noise: float = 4
    is_stripped: bool = False
    seed: int = 1

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def shape(self):
        return tuple(int(side / mm) for side, mm in zip(self.view, self.spacing, strict=True))

    @property
    def affine(self):
        corner = np.subtract(self.centre, np.divide(self.view, 2))
        return nib.affines.from_matvec(np.diag(self.spacing), corner)

    @property
    def to_atlas(self):
        turn = Rotation.from_euler("xyz", self.turn, degrees=True).as_matrix()
        matrix = turn / np.array(self.size)[:, None]
        return nib.affines.from_matvec(matrix, -matrix @ self.centre)

    def sample(self, volume, order):
        """Under the head's pose, and a smooth warp of some 3 mm."""
        to_cells = np.linalg.inv(anatomy(self.seed)[1]) @ self.to_atlas @ self.affine
        indices = np.indices(self.shape, np.float32).reshape(3, -1)
        cells = (to_cells[:3, :3] @ indices + to_cells[:3, 3:]).reshape(3, *self.shape)
        cells += 1.3 * np.sin(np.roll(cells, 1, 0) / 13 + self.seed)
        return ndimage.map_coordinates(volume, cells, order=order)

    def parts(self):
        return self.sample(anatomy(self.seed)[0], 0)

    def tissues(self):
        return table_of([CSF, GREY, WHITE])[self.parts()]

    def values(self):
        means = np.array(CONTRASTS[self.contrast], np.float32)
        clean = means[table_of(GROUPS)[anatomy(self.seed)[0]]]
        clean = self.sample(ndimage.gaussian_filter(clean, np.divide(self.spacing, 5)), 1)
        clean *= self.field ** np.linspace(-0.5, 0.5, self.shape[1])[:, None]
        random = np.random.default_rng([self.seed, len(self.contrast), ord(self.contrast[-1])])
        real, imaginary = random.normal(0, self.noise, (2, *self.shape))
        values = np.hypot(clean + real, imaginary)
        return values * (self.tissues() > 0) if self.is_stripped else values

    def save(self, name, values=None, affine=None):
        values = np.rint(self.values()).astype(np.int16) if values is None else values
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        nib.save(nib.Nifti1Image(values, self.affine if affine is None else affine), name)
        return Path(name)


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def tissue_dice(labels, truth):
    """The worse of grey and white matter."""
    return min(dice(labels == k, truth == k) for k in (2, 3))
