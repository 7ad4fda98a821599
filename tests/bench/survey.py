"""Every recipe, output, optimiser and format on the CPU, from the command and from Python, for a
scan and for ten times its voxels. Each row runs once.

A row's floor is the job that it adds to, plus writing as many bytes as its further files hold.
"""

import json
import os
import re
import shutil
import struct
import subprocess
import time
import timeit
from dataclasses import dataclass, field
from functools import cache

from commands import ct_of, phantom
from measure import HERE, Times, figure, print_header, print_row, python_with

GROWTH = 10
# The exit codes for an output that a recipe does not have, or that its scan does not allow.
REFUSALS = 2, 3
# See convert.py for these names.
PLAIN = [f"volume.{ending}" for ending in "nii hdr mgh nrrd mha mrc gipl vtk tif".split()]
PLAIN += ["series.dcm"]
COMPRESSED = ["volume.nii.gz", "volume.mgz", "mosaic.png", "series.png", "series-JPEG.dcm"]
COMPRESSED += ["series-JPEG2000.dcm", *(f"packed.{own}" for own in ("nrrd", "mha", "mnc", "tif"))]
LABEL_FORMATS = {".nii": [".mgh"], ".nii.gz": [".nrrd", ".seg.nrrd", ".mha", ".mgz", ".tif"]}
# Beside those that a batch lists.
OTHER_OUTPUTS = [
    ("report", "report.json"),
    ("preview", "preview.png"),
    ("color-table", "colours.txt"),
    ("mesh", "mesh%02d.ply"),
    ("mesh", "mesh%02d.gii"),
    ("to-mni", "warp.nii.gz"),
]
# The cheapest fit, which leaves little but the files.
LEAST_WORK = {"stop-after": "kmeans"}


@dataclass
class Row:
    name: str
    scan: str
    options: dict
    floor: "Row | None" = None
    # The names of the further outputs, by their options.
    outputs: dict = field(default_factory=dict)
    # Python gets the file, and writes the labels, only where their formats are the matter.
    source: str | None = None
    labels: str | None = None
    order: str = "F"


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int = 0
    further_bytes: int = 0

    def __str__(self):
        return f"{figure(self.seconds)}, {figure(self.cpu_seconds)}"


def words_of(options):
    return [f"--{name}" if own is True else f"--{name}={own}" for name, own in options.items()]


def bytes_within(path):
    """A gzip file ends with the size of its contents."""
    if path.suffix != ".gz":
        return path.stat().st_size
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        return struct.unpack("<I", file.read())[0]


def cpu_seconds_per_written_byte(folder):
    """The least of a few tries, as a virtual machine's first use of its memory is slow."""
    block, blocks = bytes(1 << 20), 64

    def write():
        with (folder / "zeros").open("wb") as file:
            for _ in range(blocks):
                file.write(block)

    return min(timeit.repeat(write, timer=time.process_time, repeat=5, number=1)) / (blocks << 20)


class Survey:
    def __init__(self, bench, python, caller):
        self.bench, self.python, self.caller = bench, python, caller
        magnitudes = bench.head or phantom(bench, "256x256x128", "magnitudes.nii")
        self.scans = {"any": ct_of(bench), "mr": magnitudes, "ct": bench.ct, "head": bench.head}
        self.sizes = bench.voxels, GROWTH * bench.voxels
        self.results, self.atlas = bench.scratch / "results", bench.scratch / "organ.atlas"
        self.byte_seconds = cpu_seconds_per_written_byte(bench.scratch)
        self.costs = {}
        self.input_of = cache(self.make_input)
        self.make_atlas = cache(self.make_atlas)

    def help_of(self, command):
        words = [self.bench.voxseg, command, "--help"]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def make_input(self, scan, voxels, source):
        path = self.bench.scratch / f"{scan.name}-{voxels}" / (source or "resampled.nii")
        path.parent.mkdir(exist_ok=True)
        if source:
            words = [HERE / "convert.py", self.input_of(scan, voxels, None), path]
        else:
            words = [HERE / "resample.py", scan, path, voxels]
        Times().add_run([[self.python, "-B", *words]])
        os.sync()
        return path

    def make_atlas(self):
        """Of the head's own tissues, as if they were another organ's."""
        labels, table = self.atlas.with_suffix(".nii"), self.atlas.with_suffix(".csv")
        table.write_text("number,name,class\n1,a,a\n2,b,b\n3,c,c\n")
        head = self.input_of(self.bench.head, self.sizes[0], None)
        segment = [self.bench.voxseg, "segment", head, "--preset=brain", "-o", labels]
        atlas = [self.bench.voxseg, "atlas", labels, "--labels", table, "-o", self.atlas]
        Times().add_run([segment, atlas])

    def recipe_rows(self):
        least = Row("thresholds", "any", {"thresholds": "-500,150"})
        plain = Row("plain", "mr", {})
        recipes = [
            least,
            plain,
            Row("specimen", "mr", {"mask": "body"}, plain),
            Row("ct", "ct", {"preset": "ct"}, least),
            Row("brain", "head", {"preset": "brain"}),
            Row("atlas", "head", {"atlas": str(self.atlas)}),
        ]
        outputs = re.findall(r"--(\S+) .* as NAME_(\S+)", self.help_of("batch")) + OTHER_OUTPUTS
        for own in recipes:
            yield own
            yield Row(f"{own.name}, in C order", own.scan, own.options, own, order="C")
            small = own.options | {"min-component": 20}
            yield Row(f"{own.name} --min-component", own.scan, small, own)
            for option, name in outputs:
                title = f"{own.name} --{option} {name[name.index('.'):]}"
                yield Row(title, own.scan, own.options, own, {option: name})
        for option in "bias", "denoise", "partial-volume":
            yield Row(f"plain --{option}", "mr", {option: True}, plain)

    def optimiser_rows(self):
        floor = Row("no optimiser", "any", {"stop-after": "em"})
        yield floor
        for name in re.search(r"--optimizer ([a-z|-]+)", self.help_of("segment"))[1].split("|"):
            yield Row(f"optimiser {name}", "any", {"optimizer": name}, floor)

    def format_rows(self):
        """NIfTI is the floor, as it is only copied or inflated."""
        reading = {}
        for sources in PLAIN, COMPRESSED:
            for source in sources:
                floor = reading.get(sources[0])
                name = f"reading {source}"
                reading[source] = Row(name, "any", LEAST_WORK, floor, {}, source, ".nii")
        yield from reading.values()

        def writing(ending, floor):
            return Row(f"writing {ending}", "any", LEAST_WORK, floor, {}, floor.source, ending)

        for nifti, endings in LABEL_FORMATS.items():
            yield (floor := writing(nifti, reading[PLAIN[0]]))
            yield from (writing(ending, floor) for ending in endings)
        yield writing(".png", reading["mosaic.png"])
        yield writing(".dcm", reading["series.dcm"])

    def command(self, row, image):
        shutil.rmtree(self.results, ignore_errors=True)
        self.results.mkdir()
        labels = self.results / f"labels{row.labels or '.nii.gz'}"
        words = words_of(self.options_of(row))
        return [self.bench.voxseg, "segment", image, "-o", labels, *words], labels

    def options_of(self, row):
        if "atlas" in row.options:
            self.make_atlas()
        files = {option: str(self.results / name) for option, name in row.outputs.items()}
        return row.options | files | {"device": "cpu"}

    def is_offered(self, row):
        if not row.outputs:
            return True
        words, _ = self.command(row, self.input_of(self.scans[row.scan], self.sizes[0], None))
        return subprocess.run(words, capture_output=True).returncode not in REFUSALS

    def further_bytes(self, labels):
        return sum(bytes_within(own) for own in self.results.iterdir() if own != labels)

    def run_command(self, row, image):
        words, labels = self.command(row, image)
        times = Times()
        times.add_run([words])
        return Cost(
            times.median, times.cpu_seconds[0], times.peak_bytes, self.further_bytes(labels)
        )

    def run_call(self, row, image):
        _, labels = self.command(row, image)
        options = self.options_of(row) | ({"output": str(labels)} if row.labels else {})
        call = {"path": str(image), "order": None if row.source else row.order, "options": options}
        print(json.dumps(call), file=self.caller.stdin, flush=True)
        return Cost(*json.loads(self.caller.stdout.readline()), 0, self.further_bytes(labels))

    def cost(self, run, row, voxels):
        key = run.__name__, row.name, voxels
        if key not in self.costs:
            self.costs[key] = run(row, self.input_of(self.scans[row.scan], voxels, row.source))
        return self.costs[key]

    def cells(self, run, row):
        """The times at both sizes, their ratio, and the larger over its floor, in CPU seconds."""
        small, large = (self.cost(run, row, voxels) for voxels in self.sizes)
        over = ""
        if row.floor:
            floor = self.cost(run, row.floor, self.sizes[1]).cpu_seconds
            over = figure(large.cpu_seconds / (floor + large.further_bytes * self.byte_seconds))
        return small, large, figure(large.cpu_seconds / small.cpu_seconds), over

    def print_row(self, row):
        cells = [""] * 6
        if row.order == "F":
            small, large, *_ = cells = list(self.cells(self.run_command, row))
            cells += [f"{large.peak_bytes / 1e6:.0f}", figure(large.peak_bytes / small.peak_bytes)]
        print_row(row.name, *cells, *(self.cells(self.run_call, row) if self.caller else []))

    def print_rows(self):
        times = ("smaller", "larger", "ratio", "over its floor")
        print_header(
            f"One scan resampled to {self.sizes[0]:,} and to {self.sizes[1]:,} voxels. Times are"
            " seconds on the clock and of CPU; their ratios are of the latter",
            *("job", f"command: {times[0]}", *times[1:], "peak MB", "ratio"),
            *(f"Python: {times[0]}", *times[1:]),
        )
        rows = [*self.recipe_rows(), *self.optimiser_rows(), *self.format_rows()]
        rows = [row for row in rows if re.search(self.bench.only, row.name)]
        for row in rows:
            if self.scans[row.scan] and self.is_offered(row):
                self.print_row(row)
        for scan in sorted({row.scan for row in rows if not self.scans[row.scan]}):
            print(f"\nskipped: the survey's rows that need --{scan}")


def print_survey(bench):
    python = python_with("nibabel", "SimpleITK")
    if not python:
        return print("\nskipped: the survey, for want of nibabel and SimpleITK")
    words = [python, "-B", HERE / "timed_calls.py", bench.bin / "python"]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as caller:
        has_package = json.loads(caller.stdout.readline())
        if not has_package:
            print("\nskipped: the survey's calls, for want of the Python package")
        return Survey(bench, python, caller if has_package else None).print_rows()
