"""SimpleITK's and ANTs's images. ITK gives the identity as the direction where none is stated."""

from __future__ import annotations

import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._voxels import Axes, Voxels, plain_numbers

# From nifti1.h: sizeof_hdr, dim, datatype, pixdim and magic. All other fields are 0.
_NIFTI_FIELDS = struct.Struct("<i36x8h14xh4x8f236x4s")
_NIFTI_UINT8 = 2


def is_simple_itk(volume: object) -> bool:
    return hasattr(volume, "GetDirection") and hasattr(volume, "GetMetaDataKeys")


def is_ants(volume: object) -> bool:
    return hasattr(volume, "direction") and hasattr(volume, "has_components")


def _is_turned(direction: Any) -> bool:
    return not np.array_equal(direction, np.eye(len(direction)))


def _placed(array: NDArray[Any], direction: Any, spacing: Any, origin: Any, role: str) -> Voxels:
    """The array has x first. It has sides unless it lies as ITK puts an array without a place."""
    count = min(len(spacing), 3)
    affine = np.eye(3, 4)
    affine[:count, :count] = (direction * spacing)[:count, :count]
    affine[:count, 3] = origin[:count]
    affine[:2] *= -1  # From LPS.
    return Voxels(
        Axes(count).to_library(plain_numbers(array, role)),
        affine.tolist(),
        knows_sides=_is_turned(direction) or any(origin[:count]),
        are_channels=array.ndim > len(spacing),
    )


def _header_without_forms(spacing: tuple[float, ...]) -> bytes:
    pixdim = (1, *spacing, *[1] * 7)[:8]
    return _NIFTI_FIELDS.pack(
        _NIFTI_FIELDS.size, len(spacing), *[1] * 7, _NIFTI_UINT8, *pixdim, b"n+1"
    )


def _forms_agree(tags: dict[str, str]) -> bool:
    """Whether the sform and the qform agree on the right. SimpleITK does not tell qfac."""
    if "0" in (tags["sform_code"], tags["qform_code"]):
        return True
    sform = np.array([tags[f"srow_{row}"].split()[:3] for row in "xyz"], float)
    b, c, d = (float(tags[f"quatern_{part}"]) for part in "bcd")
    a = max(1 - b * b - c * c - d * d, 0) ** 0.5
    sign = np.sign(np.linalg.det(sform))
    right = (1 - 2 * (c * c + d * d), 2 * (b * c - a * d), 2 * (b * d + a * c) * sign)
    return bool(sform[0] / np.linalg.norm(sform, axis=0) @ right > 0)


def _format_has_directions(tags: dict[str, str]) -> bool:
    """Those of NRRD, MetaImage and DICOM, whose group 0020 holds the orientation."""
    return tags.get("ITK_InputFilterName") == "MetaImageIO" or any(
        key.startswith(("NRRD_space", "0020|")) for key in tags
    )


def from_simple_itk(image: Any, role: str) -> Voxels:
    import SimpleITK  # type: ignore[import-not-found, import-untyped, unused-ignore]

    dimensions = image.GetDimension()
    array = SimpleITK.GetArrayViewFromImage(image)
    array = array.transpose(*reversed(range(dimensions)), *range(dimensions, array.ndim))
    direction = np.reshape(image.GetDirection(), (dimensions, dimensions))
    voxels = _placed(array, direction, image.GetSpacing(), image.GetOrigin(), role)
    # An image that was read from one file has its header's fields.
    tags = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    if "sform_code" in tags:
        if tags["sform_code"] != "0" or tags["qform_code"] != "0":
            return replace(voxels, knows_sides=_forms_agree(tags))
        if not voxels.knows_sides:
            return replace(voxels, affine=None, header=_header_without_forms(image.GetSpacing()))
        # A NIfTI has been given a place since. Analyze's comes from a field that few writers set.
        return replace(voxels, knows_sides=tags.get("nifti_type") != "0")
    if "ITK_original_direction" in tags:
        return replace(voxels, knows_sides=_is_turned(direction) or _format_has_directions(tags))
    return voxels


def from_ants(image: Any, role: str) -> Voxels:
    return _placed(image.numpy(), np.array(image.direction), image.spacing, image.origin, role)
