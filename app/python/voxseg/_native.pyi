from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class Array:
    affine: list[list[float]]
    def __init__(
        self,
        voxels: NDArray[Any],
        affine: Sequence[Sequence[float]] | None,
        header: bytes,
        slope: float,
        intercept: float,
    ) -> None: ...
    def view(self) -> NDArray[Any]: ...

class Result:
    labels: Array
    volumes: dict[str, Array]
    report: str
    def save(self, path: bytes, overwrite: bool, /) -> str: ...

class Segmenter:
    def segment(
        self,
        inputs: Sequence[bytes | Array],
        options: Sequence[tuple[str, bytes | Array]],
        keep: Sequence[str],
        takes_signals: bool,
        /,
    ) -> Result: ...

class OptionInfo:
    name: str
    help: str
    placeholder: str
    initial: str
    range: str
    takes_several: bool
    takes_arrays: bool
    can_be_kept: bool

def segment_options() -> list[OptionInfo]: ...
def version() -> str: ...
