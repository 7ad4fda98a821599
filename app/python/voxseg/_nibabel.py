"""nibabel's images. It gives each an affine, also where the file states no orientation."""

from __future__ import annotations

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._voxels import Axes, Voxels, plain_numbers

# FreeSurfer's voxels begin at this byte.
_MGH_HEADER_BYTES = 284


def _is_a(value: object, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _with_space_first(image: Any, array: NDArray[Any]) -> tuple[NDArray[Any], bool]:
    """With whether the further axes hold channels."""
    if not _is_a(image, "Minc1Image") or array.ndim < 4:
        return array, bool(array.dtype.names) or (array.ndim > 4 and array.shape[3] == 1)
    # Only a file names its axes. By convention, time is the first and a vector the last.
    usual = ["time", "zspace", "yspace", "xspace", "vector_dimension"][: array.ndim]
    names = getattr(getattr(image.dataobj, "minc_file", None), "_dim_names", usual)
    order = sorted(range(array.ndim), key=lambda axis: not names[axis].endswith("space"))
    return array.transpose(order), "time" not in names


def _values_of(image: Any, role: str) -> Voxels:
    stored = image.dataobj
    slope, intercept = 1.0, 0.0
    # The stored numbers give the very labels that the file would. Other proxies, such as AFNI's,
    # scale by more than their slope says.
    if type(stored).__name__ == "ArrayProxy":
        slope, intercept, stored = float(stored.slope), float(stored.inter), stored.get_unscaled()
    array, are_channels = _with_space_first(image, np.asanyarray(stored))
    array = Axes(min(array.ndim, 3)).to_library(plain_numbers(array, role))
    return Voxels(array, slope=slope, intercept=intercept, are_channels=are_channels)


def _affine_of_header(image: Any) -> Any:
    # Some versions of nibabel move SPM's origin in the header that they are asked.
    return image.header.copy().get_best_affine()


def _lies_as_header_says(image: Any) -> bool:
    return image.affine is None or np.allclose(image.affine, _affine_of_header(image))


def _nifti_header(image: Any) -> bytes:
    """The one that saving would write. nibabel's own way to it would print what it mends."""
    header = image.header.copy()
    if not _lies_as_header_says(image):
        header.set_sform(image.affine, "aligned")
        header["qform_code"] = 0
    return bytes(header.binaryblock)


def _mgh_header(image: Any) -> bytes:
    header = image.header.copy()
    # On loading, nibabel sets a flag of 0 to 1, and the place to that of a new header.
    blank = type(header)()
    if all(np.array_equal(header[field], blank[field]) for field in ("delta", "Mdc", "Pxyz_c")):
        header["goodRASFlag"] = 0
    return bytes(header.binaryblock).ljust(_MGH_HEADER_BYTES, b"\0")


def _spm_matrices(image: Any) -> list[str]:
    """The names of those in the .mat file from which it was loaded."""
    holder = image.file_map.get("mat")
    if holder is None or holder.file_like is None:
        return []
    try:
        with holder.get_prepare_fileobj() as file:
            contents = file.read()
    except OSError:
        return []
    if not contents:
        return []
    # nibabel has read the file with it.
    from scipy.io import whosmat  # type: ignore[import-not-found, import-untyped, unused-ignore]

    return [name for name, *_ in whosmat(BytesIO(contents))]


def _placed(voxels: Voxels, image: Any, knows_sides: bool) -> Voxels:
    affine = None if image.affine is None else image.affine[:3].tolist()
    return replace(voxels, affine=affine, knows_sides=knows_sides)


def _placed_as_analyze(voxels: Voxels, image: Any) -> Voxels:
    """Only SPM's "mat" states sides: its older "M", like the header, leaves them to each site."""
    if matrices := _spm_matrices(image):
        return _placed(voxels, image, "mat" in matrices)
    if _lies_as_header_says(image):
        return replace(voxels, header=bytes(image.header.binaryblock))
    # A crop or a copy of an image without sides still has the directions that nibabel guessed.
    guess, own = np.sign(_affine_of_header(image)[:3, :3]), np.sign(image.affine[:3, :3])
    return _placed(voxels, image, "mat" in image.file_map and not np.array_equal(guess, own))


def from_image(image: Any, role: str) -> Voxels:
    """With its header where the library can read that as it would the file's."""
    voxels = _values_of(image, role)
    if _is_a(image, "Nifti1Pair"):
        return replace(voxels, header=_nifti_header(image))
    if _is_a(image, "AnalyzeImage"):
        return _placed_as_analyze(voxels, image)
    if _is_a(image, "MGHImage") and _lies_as_header_says(image):
        return replace(voxels, header=_mgh_header(image))
    # nibabel reads no orientation from ECAT.
    return _placed(voxels, image, not _is_a(image, "EcatImage"))
