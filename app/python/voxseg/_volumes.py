"""From paths, arrays and other packages' images to what the library takes.

None of these packages is needed: their images are known by what they have.
"""

from __future__ import annotations

import os
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from . import _itk, _nibabel
from ._errors import INPUT, USAGE, Error
from ._voxels import Axes, Voxels, from_array


class NibabelImage(Protocol):
    @property
    def affine(self) -> Any: ...
    @property
    def dataobj(self) -> Any: ...


class SimpleItkImage(Protocol):
    def GetDirection(self) -> Any: ...


class AntsImage(Protocol):
    @property
    def direction(self) -> Any: ...
    def numpy(self) -> Any: ...


Volume: TypeAlias = (
    "str | os.PathLike[str] | NDArray[Any] | NibabelImage | SimpleItkImage | AntsImage"
)


def axes_of(volume: Any) -> Axes:
    if _itk.is_simple_itk(volume):
        return Axes(min(len(volume.GetSize()), 3), is_reversed=True)
    return Axes(min(len(getattr(volume, "shape", "xyz")), 3))


def to_library(volume: Any, axes: Axes, role: str) -> bytes | Voxels:
    if isinstance(volume, str | bytes | os.PathLike):
        return os.fsencode(volume)
    try:
        if _itk.is_simple_itk(volume):
            return _itk.from_simple_itk(volume, role)
        if _itk.is_ants(volume):
            return _itk.from_ants(volume, role)
        if hasattr(volume, "dataobj") and hasattr(volume, "affine"):
            return _nibabel.from_image(volume, role)
        # As a bare array, an image of ITK's own Python would lose its place.
        if not hasattr(volume, "GetDirection") and (
            hasattr(volume, "__array__") or isinstance(volume, memoryview)
        ):
            return from_array(volume, axes, role)
    except Error:
        raise
    except Exception as cause:
        # Other packages read their files only now, and raise what they like.
        raise Error(f"{role}: it cannot be read ({cause}). Check its file.", INPUT) from cause
    raise Error(
        f"{role}: {type(volume).__name__} is no volume. "
        "Give a path, an array, or a nibabel, SimpleITK or ANTs image.",
        USAGE,
    )
