"""Prints the tables of docs/accuracy.md. Run it through scripts/accuracy."""

import argparse
import subprocess
from pathlib import Path

import ants
import any_organ
import numpy as np
import patients
import quality
from markdown_table import header, row
from real import ct_table, head_tables
from scans import Cell, coarsen, dice, load, save, simulate, smooth_field

OUR_OPTIONS = (["--preset", "brain"], ["--preset", "brain", "--atlas", "none"], [])
BRAINWEB_CELLS = [
    Cell(1, 0),
    Cell(3, 20),
    Cell(5, 40),
    Cell(9, 0),
    Cell(9, 40),
    Cell(1, 40, 3),
    Cell(5, 0, 3),
    Cell(9, 20, 5),
    Cell(1, 20, 1, "T1+T2"),
    Cell(9, 40, 1, "T1+T2"),
    Cell(5, 20, 3, "T1+T2"),
]
PHANTOM_CELLS = [Cell(1, 0), Cell(9, 0), Cell(5, 40), Cell(3, 20, 3), Cell(7, 40, 1, "T1+T2")]


class Bench:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.lost = []

    def run(self, *words):
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr.decode())

    def segment(self, *words):
        self.run("segment", *words, "-o", self.folder / "labels.nii")
        return load(self.folder / "labels.nii")

    def compare(self, name, channels, truth, spacing=(1, 1, 1), judged=0):
        """A row of METHODS, of which the `judged` one must beat both of Atropos."""
        paths = [
            save(self.folder / f"{i}.nii", values, spacing) for i, values in enumerate(channels)
        ]
        mask = save(self.folder / "mask.nii", (truth > 0).astype(np.uint8), spacing)
        results = [self.segment(*paths, "--mask", mask, *words) for words in OUR_OPTIONS]
        if ants.is_installed():
            results += [
                ants.atropos(paths, mask, self.folder, with_n4) for with_n4 in (False, True)
            ]
        scores = [np.mean(dice(labels, truth)) for labels in results]
        if scores[judged] < max(scores[3:], default=0):
            self.lost.append(name)
        row(name, *[f"{score:.4f}" for score in scores], *["skipped"] * (5 - len(scores)))

    def phantom(self, cell):
        """Gives the image, whose last axis is the contrast, and its true labels and fractions."""
        paths = [self.folder / f"phantom-{name}.nii" for name in ("image", "truth", "fractions")]
        self.run(
            *["phantom", "-o", paths[0], "--truth", paths[1], "--fractions", paths[2]],
            *["--size", f"128x128x{96 // cell.slice_mm}", "--spacing", f"1x1x{cell.slice_mm}"],
            *["--noise", 3 * cell.noise, "--bias", cell.field, "--partial-volume"],
            *["--contrasts", len(cell.contrasts.split("+"))],
        )
        image, truth, fractions = map(load, paths)
        return image.reshape(*truth.shape, -1), truth, fractions


METHODS = ("`--preset brain`", "with `--atlas none`", "defaults", "Atropos", "N4, Atropos")
CELL_COLUMNS = ("noise", "field", "slices", "contrasts")


def brainweb_table(bench, image, labels):
    header("scan", *METHODS)
    image = image.astype(np.float32)
    bench.compare("BrainWeb", [image], labels)
    shaded = image * smooth_field(labels > 0, 40, 0)
    bench.compare("with a further field of 0.8 to 1.2", [shaded.astype(np.float32)], labels)
    bench.compare("in under 20 grey levels", [np.rint(image / 10).astype(np.int16)], labels)


def grid_table(bench, labels):
    header("anatomy", *CELL_COLUMNS, *METHODS)
    for cell in BRAINWEB_CELLS if labels is not None else []:
        # Here deep grey matter is no brighter than the cortex, so an atlas can only blur it.
        spacing = (1, 1, cell.slice_mm)
        bench.compare(f"BrainWeb | {cell}", *simulate(labels, cell), spacing, judged=1)
    for cell in PHANTOM_CELLS:
        image, truth, _ = bench.phantom(cell)
        bench.compare(f"phantom | {cell}", np.moveaxis(image, -1, 0), truth, (1, 1, cell.slice_mm))


ERROR_COLUMNS = ("volume errors, %", "error of fractions", "of posteriors")


def fraction_errors(bench, true, inside, spacing, *words):
    maps = [bench.folder / name for name in ("fractions.nii", "posteriors.nii")]
    mask = save(bench.folder / "mask.nii", inside.astype(np.uint8), spacing)
    bench.segment(*words, "--mask", mask, "--fractions", maps[0], "--posteriors", maps[1])
    true, fractions, posteriors = (each[inside] for each in (true, *map(load, maps)))
    errors = 100 * (fractions.sum(0, float) / true.sum(0, float) - 1)
    spreads = [f"{np.std(found - true):.3f}" for found in (fractions, posteriors)]
    return ", ".join(f"{error:+.1f}" for error in errors), *spreads


def fractions_table(bench):
    header(*CELL_COLUMNS, "ring", *ERROR_COLUMNS)
    thick = [(Cell(3, 20, 3, "T1+T2"), True), (Cell(3, 20, 3), False)]
    for cell, has_ring in [(cell, True) for cell in PHANTOM_CELLS] + thick:
        *_, true = bench.phantom(cell)
        x, y, z = np.meshgrid(*(np.linspace(-1, 1, n) for n in true.shape[:3]), indexing="ij")
        inside = has_ring | (x**2 + y**2 + (0.8 * z) ** 2 < 0.87**2)
        words = [bench.folder / "phantom-image.nii", "--channels", "--bias", "--partial-volume"]
        errors = fraction_errors(bench, true, inside, (1, 1, cell.slice_mm), *words)
        row(cell, "in" if has_ring else "masked", *errors)


def brain_fractions_table(bench, labels):
    header("voxels, mm", "noise", "options", *ERROR_COLUMNS)
    for spacing, noise in [((1, 1, 3), 5), ((2, 2, 2), 1), ((2, 2, 2), 5)]:
        image, true = coarsen(labels, spacing, noise)
        path = save(bench.folder / "0.nii", image, spacing)
        for options in ("--preset brain", "--preset brain --atlas none", "--partial-volume"):
            errors = fraction_errors(
                bench, true, true.sum(-1) > 0.999, spacing, path, *options.split()
            )
            row("x".join(map(str, spacing)), f"{noise} %", f"`{options}`", *errors)


def main():
    parser = argparse.ArgumentParser(prog="scripts/accuracy", description=__doc__)
    parser.add_argument("--real", type=Path, metavar="LIST", help="labelled scans, in JSON")
    parser.add_argument("--samseg", nargs="+", default=[], metavar="NAME", help="its scans")
    parser.add_argument("--brainweb", nargs=2, type=Path, metavar=("T1", "LABELS"))
    parser.add_argument(
        "--organs", nargs="*", metavar="MAP", help="only atlases of other organs; maps of heads"
    )
    parser.add_argument("--quality", action="store_true", help="only the calibration of quality")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    bench = Bench(options.build / "voxseg", options.build / "accuracy")
    bench.folder.mkdir(exist_ok=True)

    if options.quality:
        quality.table(bench, options.real)
        return
    if options.organs is not None:
        any_organ.made_up_table(bench)
        if options.organs and options.real:
            any_organ.brain_table(bench, options.organs, options.real)
        return
    if options.real:
        head_tables(bench, options.real, options.samseg)
        patients.tables(bench, options.real, options.samseg)
        patients.volume_table(bench, options.real)
        ct_table(bench, options.real)
    labels = load(options.brainweb[1]) if options.brainweb else None
    if options.brainweb:
        brainweb_table(bench, load(options.brainweb[0]), labels)
    grid_table(bench, labels)
    fractions_table(bench)
    if options.brainweb:
        brain_fractions_table(bench, labels)
    print()
    for is_there, what in [
        (options.real, "the real scans, which --real names"),
        (options.brainweb, "BrainWeb, which --brainweb names"),
        (ants.is_installed(), "Atropos and N4, from conda-forge's ants, which must be on PATH"),
    ]:
        if not is_there:
            print("skipped:", what)
    if bench.lost:
        raise SystemExit(f"Atropos is better on: {bench.lost}")


if __name__ == "__main__":
    main()
