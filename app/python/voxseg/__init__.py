"""Segments medical volumes without training, on an NVIDIA GPU or on the CPU.

result = voxseg.segment("t1.nii.gz", preset="brain")
result.labels, result.report
result.save("labels.nii.gz")
"""

from __future__ import annotations

import inspect
import json
import os
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._errors import Error, SegmentationWarning
from ._volumes import Axes, Volume, to_library

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import Keywords

__all__ = ["Error", "Result", "SegmentationWarning", "Volume", "segment"]
__version__ = _native.version()

_SEGMENTER = _native.Segmenter()


class Result:
    """What segment found. Arrays have the axes of the input, and any class or channel last.

    Each but the labels is None unless its keyword was True. affine is from the indices along
    x, y and z to RAS millimetres.
    """

    def __init__(self, native: _native.Result, axes: Axes) -> None:
        self._native = native
        volumes = {name: axes.from_library(each.view()) for name, each in native.volumes.items()}
        self.labels: NDArray[np.uint8 | np.uint16] = axes.from_library(native.labels.view())
        self.affine: NDArray[np.float64] = np.array([*native.labels.affine, [0, 0, 0, 1]])
        self.report: dict[str, Any] = json.loads(native.report)
        self.fractions: NDArray[np.float32] | None = volumes.get("fractions")
        self.posteriors: NDArray[np.float32] | None = volumes.get("posteriors")
        self.uncertainty: NDArray[np.float32] | None = volumes.get("uncertainty")
        self.bias_out: NDArray[np.float32] | None = volumes.get("bias-out")
        self.corrected: NDArray[np.float32] | None = volumes.get("corrected")
        self.structures: NDArray[np.uint8 | np.uint16] | None = volumes.get("structures")
        self.lesions: NDArray[np.uint8] | None = volumes.get("lesions")
        self.mask_out: NDArray[np.uint8] | None = volumes.get("mask-out")
        self.components: NDArray[np.uint32] | None = volumes.get("components")
        self.thickness: NDArray[np.float32] | None = volumes.get("thickness")

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the labels in the format of the suffix, where the input lies.

        It replaces only voxseg's own, unedited result, unless it may overwrite.
        """
        if loss := self._native.save(os.fsencode(path), bool(overwrite)):
            warnings.warn(loss, SegmentationWarning, stacklevel=2)

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.labels.shape))
        return f"<voxseg.Result: {len(self.report['classes'])} classes in {shape} voxels>"


def segment(source: Volume | Sequence[Volume], /, **keywords: Unpack[Keywords]) -> Result:
    """Fits classes to a volume, and labels its voxels.

    source is a path, a DICOM folder, a NumPy array, a nibabel or SimpleITK image, or a list of
    these as channels. The keywords are the long options of 'voxseg segment'. None leaves one
    out, and True keeps a volume in the result. Any failure raises voxseg.Error.
    """
    channels = list(source) if isinstance(source, list | tuple) else [source]
    axes = Axes.of(channels[0]) if channels else Axes()
    inputs = [to_library(each, axes, "the input") for each in channels]
    given: dict[str, Any] = dict(keywords)
    if any(are_channels for _, are_channels in inputs) and given.get("volume") is None:
        given.setdefault("channels", True)
    options, keep = _options.to_options(given, axes)
    is_main = threading.current_thread() is threading.main_thread()
    native = _SEGMENTER.segment([each for each, _ in inputs], options, keep, is_main)
    result = Result(native, axes)
    for text in result.report["warnings"]:
        warnings.warn(text, SegmentationWarning, stacklevel=2)
    return result


segment.__doc__ = f"{inspect.getdoc(segment)}\n\n{_options.describe_keywords()}"
segment.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.Parameter("source", inspect.Parameter.POSITIONAL_ONLY),
        *(
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None)
            for keyword in _options.TABLE
        ),
    ],
    return_annotation=Result,
)
