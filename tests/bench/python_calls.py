"""Calls of the installed Python package on a CT, and on a head, that are held as arrays.

python python_calls.py ct.nii.gz [head.nii.gz]
"""

import gzip
import statistics
import struct
import sys
import time
from types import SimpleNamespace

import numpy as np
import voxseg

CALLS = 15
TYPES = {2: "u1", 4: "i2", 16: "f4"}


def read(path, order):
    """For NIfTI-1 with an sform, so that a GPU node needs no nibabel."""
    with gzip.open(path) as file:
        whole = file.read()
    shape = struct.unpack_from("3h", whole, 42)
    kind = TYPES[struct.unpack_from("h", whole, 70)[0]]
    start, slope, intercept = struct.unpack_from("3f", whole, 108)
    stored = np.frombuffer(whole, kind, offset=int(start)).reshape(shape, order="F")
    values = np.array(stored * (slope or 1) + intercept, kind, order=order)
    return SimpleNamespace(dataobj=values, affine=np.frombuffer(whole, "f4", 12, 280).reshape(3, 4))


def timed(image, **keywords):
    start = time.perf_counter()
    result = voxseg.segment(image, **keywords)
    return 1000 * (time.perf_counter() - start), result.report


def main(ct, head=None):
    print(
        "| order | preset | device | first, second, median in ms | the CPU's labels | stages, ms |"
    )
    print("|---|---|---|---|---|---|")
    jobs = [(ct, "F", None), (ct, "C", None), (ct, "F", "ct")]
    jobs += [(head, order, "brain") for order in "FC" if head]
    for path, order, preset in jobs:
        image, keywords = read(path, order), {"preset": preset, "structures": preset == "brain"}
        times, reports = zip(*(timed(image, **keywords) for _ in range(CALLS)), strict=True)
        _, on_cpu = timed(image, **keywords, device="cpu")
        is_same = {report["labels_digest"] for report in reports} == {on_cpu["labels_digest"]}
        stages = ", ".join(
            f"{each['name']} {1000 * each['seconds']:.1f}" for each in reports[-1]["stages"]
        )
        beside = times[-1] - 1000 * sum(each["seconds"] for each in reports[-1]["stages"])
        figures = f"{times[0]:.0f}, {times[1]:.1f}, {statistics.median(times[1:]):.1f}"
        print(
            f"| {order} | {preset} | {reports[-1]['device']} | {figures} | {is_same} |",
            f"{stages}, all else {beside:.1f} |",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
