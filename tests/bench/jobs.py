"""Whole jobs on each device: where their time goes, and what crosses the bus."""

import gzip
import json
import math
import os
import shutil
import statistics
import struct
import subprocess

from commands import STUDY_OUTPUTS, ct_of, phantom, study_options
from measure import HERE, Times, figure, json_from, print_header, print_row, python_with

RUNS = 5
BATCH_ITEMS = 200
BATCH_HEADS = 40
NOT_COMPUTE = ("start", "read", "write")
CORRECTIONS = ["--bias", "--denoise", "--partial-volume", "--optimizer", "icm"]


def repeated_along_z(source, target, times):
    """For NIfTI-1 in this machine's byte order."""
    with (gzip.open if source.suffix == ".gz" else open)(source, "rb") as file:
        header = bytearray(file.read(348))
        start = int(struct.unpack_from("f", header, 108)[0])
        struct.pack_into("h", header, 46, times * struct.unpack_from("h", header, 46)[0])
        with target.open("wb") as copy:
            copy.write(header + file.read(start - len(header)))
            for _ in range(times):
                file.seek(start)
                shutil.copyfileobj(file, copy)
    return target


def jobs_of(bench):
    """For each name: the words after `segment`, and the bytes a voxel of the outputs."""
    ct = ct_of(bench)
    long_ct = repeated_along_z(ct, bench.scratch / "long.nii", 8)
    phantom = bench.scratch / "corrected.nii"
    making = ["--size", "512x512x256", "--bias", 30, "--partial-volume"]
    Times().add_run([[bench.voxseg, "phantom", "-o", phantom, *making]])
    jobs = {
        "the CT": ([ct], 1),
        "the CT, `--preset ct`": ([ct, "--preset", "ct"], 1),
        "the long CT": ([long_ct], 1),
        "the long CT, `--preset ct`": ([long_ct, "--preset", "ct"], 1),
        "the corrected phantom": ([phantom, *CORRECTIONS], 1),
    }
    if bench.brain:
        brain = [bench.brain[0], "--preset", "brain", "--mask", bench.brain[1]]
        maps = [f"--{name}={bench.scratch / name}.nii.gz" for name in ("fractions", "posteriors")]
        jobs["the T1, `--preset brain`"] = (brain, 1)
        jobs["the same with fractions and posteriors"] = (brain + maps, 1 + 2 * 3 * 4)
    if bench.head:
        structures = ["--preset", "brain", "--structures", bench.scratch / "structures.nii.gz"]
        jobs["the head, with its structures"] = ([bench.head, *structures], 2)
        jobs[f"the head, with {', '.join(STUDY_OUTPUTS)}"] = (
            [bench.head, *study_options(bench)],
            10,
        )
    os.sync()
    return jobs


def compute_of(report):
    return sum(stage["seconds"] for stage in report["stages"] if stage["name"] not in NOT_COMPUTE)


def stored_bytes(bench, path):
    info = json_from(bench.voxseg, "info", "--json", path)
    bits = int("".join(filter(str.isdigit, info["type"])))
    return math.prod(info["size"]) * bits // 8


def print_job(bench, name, words, output_bytes):
    labels, report = bench.scratch / "labels.nii.gz", bench.scratch / "report.json"
    times = {device: Times() for device in ("cuda", "cpu", "auto")}
    reports = {device: [] for device in times}
    for _ in range(RUNS):
        for device, own in times.items():
            ending = ["-o", labels, "--report", report, "--device", device]
            own.add_run([[bench.voxseg, "segment", *words, *ending]])
            reports[device].append(json.loads(report.read_text()))
    gpu, cpu = (statistics.median(map(compute_of, reports[own])) for own in ("cuda", "cpu"))
    kernels = statistics.median(own["gpu_ms"] for own in reports["cuda"]) / 1000
    last = reports["cuda"][-1]
    needed = stored_bytes(bench, words[0]) + output_bytes * math.prod(last["grid"]["size"])
    best = min(times["cuda"].median, times["cpu"].median)
    print_row(
        name,
        *(figure(own.median) for own in times.values()),
        f"{reports['auto'][-1]['device']}, {times['auto'].median / best - 1:+.0%}",
        *map(figure, (gpu, cpu, cpu / gpu)),
        f"{figure(kernels)}, {kernels / gpu:.0%}",
        figure((last["bytes_to_device"] + last["bytes_from_device"]) / needed),
    )


def print_jobs(bench):
    print_header(
        f"Whole jobs, in seconds, medians of {RUNS}",
        *("job", "whole, GPU", "CPU", "auto", "its choice, over the best"),
        *(
            "compute, GPU",
            "CPU",
            "ratio",
            "kernels, and their share",
            "the bus over the scan and the outputs",
        ),
    )
    for name, job in jobs_of(bench).items():
        print_job(bench, name, *job)


def print_batch_of(bench, source, *options, copies=BATCH_ITEMS):
    copies = copies if bench.has_gpu else 10
    folder = bench.scratch / "batch"
    folder.mkdir()
    items = [shutil.copy(source, folder / f"{i}-{source.name}") for i in range(copies)]
    os.sync()  # Else the batch's own writes would wait for these.
    devices = ("cuda", "cpu", "auto") if bench.has_gpu else ("cpu",)
    for device in [bench.batch_device] if bench.batch_device else devices:
        times, results = Times(), folder / device
        ending = ["-o", results, "--device", device]
        while sum(times.seconds) < 8:
            shutil.rmtree(results, ignore_errors=True)
            times.add_run([[bench.voxseg, "batch", *items, *options, *ending]])
        reports = [json.loads(path.read_text()) for path in results.glob("*_dseg.json")]
        print_row(
            " ".join([f"{copies} of {source.name}", *options]),
            device if device != "auto" else f"auto: {reports[0]['device']}",
            times,
            figure(copies / times.median),
            figure(statistics.median(map(compute_of, reports))),
            figure(max(report["longest_launch_ms"] for report in reports)),
            times.memory(),
        )
    shutil.rmtree(folder)


def print_batches(bench):
    print_header(
        "Batches, with previews",
        *("items", "device", "time", "items/s", "an item's compute, s"),
        *("longest launch, ms", "peak memory"),
    )
    print_batch_of(bench, ct_of(bench), *(["--preset", "ct"] if bench.ct else []))
    print_batch_of(bench, phantom(bench, "96x96x48", "small.nii"))
    if bench.head:
        print_batch_of(bench, bench.head, "--preset", "brain", "--structures", copies=BATCH_HEADS)
    if bench.head and bench.has_gpu:
        print_batch_of(bench, bench.head, "--preset", "brain", "--structures")


def print_python_calls(bench):
    python = python_with("numpy", "voxseg")
    if not (python and bench.ct):
        return print("\nskipped: Python, for want of --ct or of the installed package")
    print("\n## Calls from Python, on arrays\n")
    scans = filter(None, [bench.ct, bench.head])
    return subprocess.run([python, HERE / "python_calls.py", *scans], check=True)
