"""NumPy's arrays, in the types and the order of axes that the library has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import INPUT, Error


@dataclass(frozen=True)
class Voxels:
    """The fields of the library's Array."""

    array: NDArray[Any]
    affine: list[list[float]] | None = None
    header: bytes = b""
    slope: float = 1.0
    intercept: float = 0.0
    knows_sides: bool = True
    are_channels: bool = False
    """Its further axis holds channels, which need not be asked for."""


@dataclass(frozen=True)
class Axes:
    """How the caller's arrays have the axes of space: as the first input does."""

    count: int = 3
    is_reversed: bool = False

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


def plain_numbers(array: NDArray[Any], role: str) -> NDArray[Any]:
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


def from_array(array: Any, axes: Axes, role: str) -> Voxels:
    return Voxels(axes.to_library(np.atleast_1d(plain_numbers(np.asanyarray(array), role))))
