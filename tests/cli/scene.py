"""A small volume whose labels are known, and NIfTI files of it."""

import itertools
from dataclasses import dataclass, replace

import nibabel as nib
import numpy as np

SHAPE = (24, 20, 12)
LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def oblique_affine():
    turn = nib.eulerangles.euler2mat(0.3, -0.2, 0.1)
    return nib.affines.from_matvec(turn @ np.diag([0.9, 1.1, 2.5]), [11.5, -20.25, -7])


@dataclass(frozen=True)
class Scene:
    values: np.ndarray
    labels: np.ndarray
    affine: np.ndarray

    def but(self, **changes):
        return replace(self, **changes)

    def scaled(self, slope, intercept):
        labels = self.labels if slope > 0 else np.where(self.labels > 0, 4 - self.labels, 0)
        return self.but(values=self.values * float(slope) + intercept, labels=labels)

    def without(self, where):
        return self.but(labels=np.where(where, 0, self.labels))

    def cropped(self, part):
        """The part must start at the first voxel."""
        return self.but(values=self.values[part], labels=self.labels[part])


def make_scene(seed=1):
    """No flip or swap of axes maps it onto itself, and each slice has all three classes."""
    x, y, z = np.indices(SHAPE)
    labels = 1 + (x + z > 14 + seed) + ((x > 16) & (y > 4 + z // 2))
    noise = np.random.default_rng(seed).integers(-4, 5, SHAPE)
    return Scene((40 * labels - 20 + noise).astype(np.int16), labels, oblique_affine())


def nifti_of(scene, dtype=None, kind=nib.Nifti1Image, order="<"):
    values = scene.values.astype(dtype or scene.values.dtype)
    image = kind(values, scene.affine, kind.header_class(endianness=order))
    image.set_data_dtype(values.dtype)
    if hasattr(image, "set_sform"):
        image.set_sform(scene.affine, 1)
        image.set_qform(scene.affine, 1)
    return image


def save(scene, path, **options):
    nifti_of(scene, **options).to_filename(path)
    return path


def patch_header(path, **fields):
    """Sets fields of a NIfTI-1 file as they are given, which nibabel's writer would not."""
    data = path.read_bytes()
    header = nib.Nifti1Header(data[:348], check=False)
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock + data[348:])
    return path


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def cut(path, keep):
    return write(path, path.read_bytes()[:keep])


def channels_of(scene, count):
    """The scene's own values first, then other contrasts, along a further axis."""
    random = np.random.default_rng(1)
    others = [
        random.permutation([30, 60, 90])[scene.labels - 1]
        + random.integers(-4, 5, scene.labels.shape)
        for _ in range(count - 1)
    ]
    return scene.but(values=np.stack([scene.values, *others], -1).astype(np.int16))


def blobs(classes, channels, spread, shape=SHAPE):
    """Correlated Gaussians whose means are `spread` apart, with labels that lie anywhere."""
    random = np.random.default_rng(1)
    labels = random.integers(0, classes, shape)
    means = spread * random.standard_normal((classes, channels))
    means = means[np.argsort(means[:, 0])]
    shapes = np.eye(channels) + random.standard_normal((classes, channels, channels)) / channels
    noise = np.einsum("...ij,...j", shapes[labels], random.standard_normal((*shape, channels)))
    return Scene(means[labels] + noise, labels + 1, oblique_affine())


def every_order():
    """The 48 orders and directions of the axes, for nibabel's as_reoriented."""
    for axes in itertools.permutations(range(3)):
        for flips in itertools.product((1, -1), repeat=3):
            yield np.column_stack([axes, flips])
