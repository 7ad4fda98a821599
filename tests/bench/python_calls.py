"""Calls of the installed Python package on a CT that is held as an array.

python python_calls.py ct.nii.gz
"""

import gzip
import statistics
import struct
import sys
import time

import numpy as np
import voxseg

CALLS = 15


def read_ct(path):
    """For NIfTI-1 of int16, so that a GPU node needs no nibabel."""
    with gzip.open(path) as file:
        whole = file.read()
    shape = struct.unpack_from("3h", whole, 42)
    start = int(struct.unpack_from("f", whole, 108)[0])
    slope, intercept = struct.unpack_from("2f", whole, 112)
    stored = np.frombuffer(whole, "i2", offset=start).reshape(shape, order="F")
    return np.int16(stored * (slope or 1) + intercept), struct.unpack_from("3f", whole, 80)


def timed(array, **keywords):
    start = time.perf_counter()
    result = voxseg.segment(array, **keywords)
    return 1000 * (time.perf_counter() - start), result.report


def main(path):
    array, spacing = read_ct(path)
    print(
        "| order | preset | device | first, second, median in ms | the CPU's labels | stages, ms |"
    )
    print("|---|---|---|---|---|---|")
    for order, preset in ("F", None), ("C", None), ("F", "ct"):
        own = np.asarray(array, order=order)
        times, reports = zip(
            *(timed(own, spacing=spacing, preset=preset) for _ in range(CALLS)), strict=True
        )
        _, on_cpu = timed(own, spacing=spacing, preset=preset, device="cpu")
        is_same = {report["labels_digest"] for report in reports} == {on_cpu["labels_digest"]}
        stages = ", ".join(
            f"{each['name']} {1000 * each['seconds']:.1f}" for each in reports[-1]["stages"]
        )
        figures = f"{times[0]:.0f}, {times[1]:.1f}, {statistics.median(times[1:]):.1f}"
        print(
            f"| {order} | {preset} | {reports[-1]['device']} | {figures} | {is_same} | {stages} |"
        )


if __name__ == "__main__":
    main(sys.argv[1])
