"""From paths, arrays and other packages' images to what the library takes.

nibabel and SimpleITK are never imported: their images are known by what they have.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import INPUT, USAGE, Error


class NibabelImage(Protocol):
    @property
    def affine(self) -> Any: ...
    @property
    def dataobj(self) -> Any: ...


class SimpleItkImage(Protocol):
    def GetDirection(self) -> Any: ...


Volume: TypeAlias = "str | os.PathLike[str] | NDArray[Any] | NibabelImage | SimpleItkImage"


@dataclass(frozen=True)
class Axes:
    """How the caller's arrays have the axes of space: as the first input does."""

    count: int = 3
    is_reversed: bool = False

    @staticmethod
    def of(volume: object) -> Axes:
        if _is_simple_itk(volume):
            return Axes(min(len(volume.GetSize()), 3), is_reversed=True)  # type: ignore[attr-defined]
        return Axes(min(len(getattr(volume, "shape", "xyz")), 3))

    def to_library(self, array: NDArray[Any]) -> NDArray[Any]:
        """With x, y, z and the volumes."""
        count = min(self.count, array.ndim)
        if self.is_reversed:
            array = array.transpose(*reversed(range(count)), *range(count, array.ndim))
        array = np.expand_dims(array, tuple(range(count, 3)))
        return array.reshape(*array.shape[:3], int(np.prod(array.shape[3:])))

    def from_library(self, array: NDArray[Any]) -> NDArray[Any]:
        """With the volumes last, if there are several."""
        array = array[(slice(None),) * self.count + (0,) * (3 - self.count)]
        if self.is_reversed:
            array = array.transpose(*reversed(range(self.count)), self.count)
        return array[..., 0] if array.shape[-1] == 1 else array


def _is_simple_itk(volume: object) -> bool:
    return hasattr(volume, "GetDirection") and hasattr(volume, "GetNumberOfComponentsPerPixel")


def _plain_numbers(array: NDArray[Any], role: str) -> NDArray[Any]:
    """The array itself, unless the library has no such type, or could not read it where it lies."""
    if array.dtype.names:
        array = np.stack([array[name] for name in array.dtype.names[:3]], -1)
    if array.dtype.kind not in "buif":
        raise Error(f"{role}: its voxels are {array.dtype}. Give real numbers.", INPUT)
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.float32(np.nan), array.data.astype("f8"))
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    size = max(4, min(array.itemsize, 8)) if array.dtype.kind == "f" else array.itemsize
    is_whole = all(stride % array.itemsize == 0 for stride in array.strides)
    return np.require(array if is_whole else array.copy(), f"={array.dtype.kind}{size}", "A")


def _from_nibabel(image: Any, role: str) -> tuple[_native.Array, bool]:
    stored = image.dataobj
    slope, intercept = 1.0, 0.0
    # The stored numbers give the very labels that the file would.
    if hasattr(stored, "get_unscaled") and np.isscalar(getattr(stored, "slope", None)):
        slope, intercept, stored = float(stored.slope), float(stored.inter), stored.get_unscaled()
    array = np.asanyarray(stored)
    are_channels = bool(array.dtype.names) or (array.ndim > 4 and array.shape[3] == 1)
    voxels = Axes(min(array.ndim, 3)).to_library(_plain_numbers(array, role))
    if hasattr(image.header, "get_sform"):
        # A new image has the header that saving would write.
        header = type(image)(array, image.affine, image.header).header.binaryblock
        return _native.Array(voxels, None, header, slope, intercept), are_channels
    affine = None if image.affine is None else image.affine[:3].tolist()
    return _native.Array(voxels, affine, b"", slope, intercept), are_channels


def _from_simple_itk(image: Any, role: str) -> tuple[_native.Array, bool]:
    import SimpleITK  # type: ignore[import-not-found, import-untyped, unused-ignore]

    dimensions = image.GetDimension()
    count = min(dimensions, 3)
    array = _plain_numbers(SimpleITK.GetArrayViewFromImage(image), role)
    array = array.transpose(*reversed(range(dimensions)), *range(dimensions, array.ndim))
    steps = np.reshape(image.GetDirection(), (dimensions, dimensions)) * image.GetSpacing()
    affine = np.eye(3, 4)
    affine[:count, :count] = steps[:count, :count]
    affine[:count, 3] = image.GetOrigin()[:count]
    affine[:2] *= -1  # From LPS.
    voxels = Axes(count).to_library(array)
    return _native.Array(voxels, affine.tolist(), b"", 1, 0), array.ndim > dimensions


def to_library(volume: Any, axes: Axes, role: str) -> tuple[bytes | _native.Array, bool]:
    """With whether its further axis holds channels, which need not be asked for."""
    if isinstance(volume, str | bytes | os.PathLike):
        return os.fsencode(volume), False
    try:
        if _is_simple_itk(volume):
            return _from_simple_itk(volume, role)
        if hasattr(volume, "dataobj") and hasattr(volume, "affine"):
            return _from_nibabel(volume, role)
        if hasattr(volume, "__array__") or isinstance(volume, memoryview):
            array = _plain_numbers(np.asanyarray(volume), role)
            return _native.Array(axes.to_library(np.atleast_1d(array)), None, b"", 1, 0), False
    except Error:
        raise
    except Exception as cause:
        # Other packages read their files only now, and raise what they like.
        raise Error(f"{role}: it cannot be read ({cause}). Check its file.", INPUT) from cause
    kind = type(volume).__name__
    raise Error(f"{role}: {kind} is no volume. Give a path, an array or an image.", USAGE)
