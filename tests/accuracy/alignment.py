"""Moves the headers of real channels, and measures how well voxseg and ANTs bring them back.

Prints the table of docs/channels.md. ANTs is run if antspyx is installed.
"""

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from markdown_table import header, row
from scipy.spatial.transform import Rotation

DEGREES, MILLIMETRES = 15, 20
TOLERANCE_MM = 0.5
LPS = np.diag([-1.0, -1, 1, 1])

# It has a process of its own, in which `ants` is antspyx and not the module beside this one.
ANTS_PROGRAM = """
import json, sys, time, ants
fixed, moving = map(ants.image_read, sys.argv[1:3])
wall, cpu = time.perf_counter(), time.process_time()
found = ants.registration(fixed, moving, "Rigid", outprefix=sys.argv[3])
seconds = time.perf_counter() - wall, time.process_time() - cpu
transform = ants.read_transform(found["fwdtransforms"][0])
print(json.dumps([list(transform.parameters), list(transform.fixed_parameters), seconds]))
"""


def by_ants(first, other):
    """The map from the first's RAS millimetres to the other's, and wall and CPU seconds."""
    command = [sys.executable, "-I", "-c", ANTS_PROGRAM, first, other, other.parent / "ants"]
    settings = os.environ | {"ANTS_RANDOM_SEED": "1"}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=settings, check=True)
    parameters, centre, seconds = map(np.array, json.loads(done.stdout))
    return LPS @ about(centre, parameters[:9].reshape(3, 3), parameters[9:]) @ LPS, seconds


class Voxseg:
    def __init__(self, program):
        self.program = program

    def run(self, first, other, *words):
        report = other.parent / "report.json"
        outputs = ["-o", other.parent / "labels.nii", "--report", report]
        least_work = ["--classes", "2", "--beta", "0", "--device", "cpu", "--quiet"]
        command = [self.program, "segment", first, other, *outputs, *least_work, *words]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        found = json.loads(report.read_text())
        seconds = sum(stage["seconds"] for stage in found["stages"] if stage["name"] == "align")
        return np.array(found["alignments"][0]), seconds

    def __call__(self, first, other):
        """As `by_ants`. The time that one thread takes stands for the CPU's."""
        matrix, seconds = self.run(first, other, "--align")
        return matrix, (seconds, self.run(first, other, "--align", "--threads", "1")[1])


def about(centre, rotation, translation):
    return nib.affines.from_matvec(rotation, centre - rotation @ centre + translation)


def random_motion(random, centre):
    axis, direction = (each / np.linalg.norm(each) for each in random.normal(size=(2, 3)))
    rotation = Rotation.from_rotvec(np.radians(DEGREES) * axis).as_matrix()
    return about(centre, rotation, MILLIMETRES * direction)


class Pair:
    def __init__(self, first, other, folder):
        self.first, self.other = first, nib.load(other)
        self.moved = folder / "moved.nii"
        image = nib.load(first)
        coarse = np.asarray(image.dataobj)[::4, ::4, ::4]
        self.head = nib.affines.apply_affine(image.affine, 4 * np.argwhere(coarse > coarse.mean()))

    def distance(self, first, second):
        """The greatest between where two maps take a point of the head."""
        return np.linalg.norm(nib.affines.apply_affine(first - second, self.head), axis=1).max()

    def measure(self, method, motions):
        """The map of the unmoved channel, each motion's error, and each run's seconds."""
        random, centre = np.random.default_rng(len(self.head)), self.head.mean(0)
        values = np.asarray(self.other.dataobj)
        maps, times = [], []
        for motion in [np.eye(4), *(random_motion(random, centre) for _ in range(motions))]:
            nib.save(nib.Nifti1Image(values, motion @ self.other.affine), self.moved)
            matrix, seconds = method(self.first, self.moved)
            maps.append(np.linalg.inv(motion) @ matrix)
            times.append(seconds)
        return maps[0], [self.distance(each, maps[0]) for each in maps[1:]], times


def cells(errors, times):
    return f"{max(errors):.2f}", "{:.2f}, {:.2f}".format(*np.median(times, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="voxseg")
    parser.add_argument("pairs", type=Path, nargs="+", metavar="FIRST OTHER")
    parser.add_argument("--motions", type=int, default=4)
    parser.add_argument("--ants-motions", type=int, default=1, help="the first so many of those")
    options = parser.parse_args()
    has_ants = options.ants_motions > 0 and any(importlib.metadata.distributions(name="antspyx"))
    ants_columns = ("ANTs: error", "seconds", "apart") if has_ants else ()
    header("channel", "voxels, mm", "error", "seconds", *ants_columns)
    worst = 0
    for first, other in zip(options.pairs[::2], options.pairs[1::2], strict=True):
        with tempfile.TemporaryDirectory() as folder:
            pair = Pair(first, other, Path(folder))
            ours, errors, times = pair.measure(Voxseg(options.program), options.motions)
            worst = max(worst, *errors)
            found = cells(errors, times)
            if has_ants:
                theirs, *measures = pair.measure(by_ants, options.ants_motions)
                found += (*cells(*measures), f"{pair.distance(ours, theirs):.2f}")
        spacing = "x".join(f"{mm:.1f}" for mm in pair.other.header.get_zooms())
        row(other.name.partition(".")[0], spacing, *found)
    if worst > TOLERANCE_MM:
        raise SystemExit(f"a channel came back {worst:.2f} mm off")


if __name__ == "__main__":
    main()
