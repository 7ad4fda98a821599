from __future__ import annotations

import json
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _shutdown
from ._errors import SegmentationWarning
from ._voxels import Axes, from_array


class Result:
    """What segment found. Arrays have the axes of the input, and any class or channel last.

    Each but the labels is None unless its keyword was True. affine is from the indices along
    x, y and z to RAS millimetres.
    """

    __module__ = "voxseg"

    def __init__(
        self,
        axes: Axes,
        arrays: dict[str, NDArray[Any]],
        affine: list[list[float]],
        report: str,
        origin: bytes,
    ) -> None:
        self._axes = axes
        self._origin = origin
        volumes = {name: axes.from_library(array) for name, array in arrays.items()}
        self.labels: NDArray[np.uint8 | np.uint16] = volumes["labels"]
        self.affine: NDArray[np.float64] = np.array([*affine, [0, 0, 0, 1]])
        self.report: dict[str, Any] = json.loads(report)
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
        """Writes the labels as they are now, in the format of the suffix, where the input lies.

        It replaces only voxseg's own, unedited result, unless it may overwrite.
        """
        labels = from_array(self.labels, self._axes, "the labels")
        with _shutdown.CALLS.running():
            loss = _native.save(labels, self._origin, os.fsencode(path), bool(overwrite))
        if loss:
            warnings.warn(loss, SegmentationWarning, stacklevel=2)

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.labels.shape))
        return f"<voxseg.Result: {len(self.report['classes'])} classes in {shape} voxels>"
