"""Time and memory on the CPU for ten times the voxels, by preset and kind of output."""

import os

from commands import ct_of, segment
from measure import HERE, Times, figure, print_header, print_row, python_with, time_in_turn

VOXELS = (4_000_000, 40_000_000)
SECONDS = 4


def outputs_in(folder):
    def files(*names):
        return [f"--{name.partition('.')[0]}={folder / name}" for name in names]

    return {
        "labels": [],
        "report, preview, slice table": files("report.json", "preview.png", "slice-table.tsv"),
        "mask, components": files("mask-out.nii.gz", "components.nii.gz", "component-table.tsv"),
        "posteriors, uncertainty": files("posteriors.nii.gz", "uncertainty.nii.gz"),
        "fractions": files("fractions.nii.gz"),
        "structures, field, corrected": files(
            "structures.nii.gz", "bias-out.nii.gz", "corrected.nii.gz"
        ),
    }


def print_scaling(bench):
    python = python_with("nibabel")
    if not python:
        return print("\nskipped: scaling, for want of nibabel")
    print_header(
        f"One scan resampled to {VOXELS[0]:,} and to {VOXELS[1]:,} voxels, on the CPU",
        *("preset", "outputs", "time", "the larger", "ratio", "peak memory", "the larger", "ratio"),
    )
    scans = {None: ct_of(bench), "ct": bench.ct, "brain": bench.head}
    for preset, scan in scans.items():
        if not scan:
            print_row(preset, "skipped: no such scan was given")
            continue
        images = [bench.scratch / f"{voxels}.nii" for voxels in VOXELS]
        for voxels, image in zip(VOXELS, images, strict=True):
            Times().add_run([[python, HERE / "resample.py", scan, image, voxels]])
        os.sync()
        for name, outputs in outputs_in(bench.scratch).items():
            if "structures" in name and preset != "brain":
                continue
            words = [*(["--preset", preset] if preset else []), *outputs, "--device", "cpu"]
            commands = {image: segment(bench, image, *words) for image in images}
            small, large = time_in_turn(commands, SECONDS).values()
            print_row(
                preset or "none",
                name,
                *(small, large, figure(large.median / small.median)),
                *(small.memory(), large.memory(), figure(large.peak_bytes / small.peak_bytes)),
            )
    return None
