"""Single passes, against the device's ceilings and the same pass in PyTorch."""

import json
from dataclasses import asdict, dataclass

from measure import HERE, Times, figure, json_from, print_header, print_row, python_with

SMALL, LARGE = (512, 512, 76), (512, 512, 1024)
PEER_PASSES = ("k-means", "em", "metropolis")
# A peer whose classes differ from ours by more than this share of the voxels did other work.
MOST_DISAGREEMENT = 1e-3


@dataclass
class Case:
    passes: tuple
    size: tuple
    classes: int = 3
    channels: int = 1
    int16: bool = False
    full: bool = False
    masked: bool = False
    priors: bool = False
    slice_thickness: float = 1
    remoteness: float = 0
    has_peer: bool = False

    def arguments(self):
        words = [*self.passes, "--size", "x".join(map(str, self.size))]
        for name in ("classes", "channels", "slice_thickness", "remoteness"):
            words += ["--" + name.replace("_", "-"), getattr(self, name)]
        flags = ("int16", "full", "masked", "priors")
        return words + [f"--{name}" for name in flags if getattr(self, name)]

    def __str__(self):
        kind = "int16" if self.int16 else "float32"
        if self.channels > 1:
            kind = f"{self.channels} channels, {'full' if self.full else 'diagonal'}"
        extras = ", masked, thick slices" if self.masked else ""
        extras += ", priors" if self.priors else ""
        return f"{self.size[2]} slices, K={self.classes}, {kind}{extras}"

    def bytes_per_voxel(self, name):
        """The least that must move: samples, labels, priors and, for mean field, beliefs."""
        samples = 2 if self.int16 else 4 * self.channels
        if name in ("k-means", "em", "class-sums"):
            return samples + 1
        if name == "denoising":
            return 2 * samples + 1
        return samples + 2 + self.classes * (2 * (name == "mean-field") + self.priors)

    def operations_per_voxel(self, name):
        """Those of core/math, with a multiply-add or four neighbours' bytes as one. A voxel adds to
        one class's sums, but to all in EM on one channel."""
        classes, channels = self.classes, self.channels
        factors = channels * (channels + 1) // 2 if self.full else channels
        cost, sums = 2 * channels + factors, 2 + 4 * channels + 2 * factors
        cost += 3 if self.priors else 0
        clamping, philox, exp, log, support = 2 * channels, 10, 10, 10, 14
        sharing_classes = classes if channels == 1 else 1
        counts = {
            "k-means": classes * (3 * channels + 1) + 8 * channels,
            "class-sums": cost + sums,
            "em": classes * (cost + exp + 2) + log + 8 + sharing_classes * sums,
            "metropolis": philox + 2 * cost + log + support + 12,
            "denoising": 26 * (5 * channels + exp + 12),
            "icm": classes * (cost + support + 4),
            "gibbs": philox + classes * (cost + support + exp + 8),
            "mean-field": classes * (cost + support + exp + 8),
        }
        return clamping + counts[name.removesuffix("-cold")]


SWEEPS = ("metropolis", "metropolis-cold")
WEIGHING_SWEEPS = ("icm", "gibbs", "mean-field")
SUMS = ("k-means", "em")
# Class sums are a pass only here: the CPU keeps them up to date as it sweeps.
GPU_CASES = [
    Case(SWEEPS, LARGE, int16=True, has_peer=True),
    Case(WEIGHING_SWEEPS, LARGE, int16=True),
    Case(("metropolis", "icm"), LARGE, 5, int16=True, masked=True, slice_thickness=3),
    Case((*SUMS, "class-sums", "metropolis"), LARGE, has_peer=True),
    Case(WEIGHING_SWEEPS, LARGE),
    # A job with priors holds its samples as floats.
    Case(("metropolis", *WEIGHING_SWEEPS), LARGE, priors=True),
    Case(SUMS, SMALL, 32, 16, has_peer=True),
    Case(("em",), SMALL, 32, 16, full=True, has_peer=True),
]
COMMON_CASES = [
    Case((*SWEEPS, "gibbs", "icm", "mean-field"), SMALL, int16=True),
    Case((*SUMS, "denoising"), SMALL),
    Case((*SUMS, "metropolis", "icm", "denoising"), SMALL, 8, 3, full=True),
]


def with_peer(bench, what, case, *options):
    """Our results, and PyTorch's on the same input."""
    python = case.has_peer and bench.has_peers and python_with("torch")
    saving = ["--save", bench.scratch] if python else []
    ours = json_from(bench.rates, what, *case.arguments(), *options, *saving)
    if not python:
        return ours, {}
    names = [name for name in case.passes if name in PEER_PASSES] or [what]
    given = json.dumps({"case": asdict(case), "ours": ours})
    return ours, json_from(python, "-B", HERE / "torch_peer.py", bench.scratch, *names, given=given)


def peer_cells(ours, peer):
    if not peer:
        return "", ""
    if peer["disagreement"] > MOST_DISAGREEMENT:
        return f"its results differ from ours by {peer['disagreement']:.2%}", ""
    times = Times(peer["seconds"], peer["peak_bytes"])
    return f"{times}, {times.memory()}", f"{figure(times.median / ours.median)}x"


def print_passes(bench, device):
    ceilings = json_from(bench.rates, "ceilings", "--device", device)
    print_header(
        f"Passes on {device}, which copies {figure(ceilings['bytes'] / 1e9)} GB/s and does "
        f"{figure(ceilings['operations'] / 1e9)} G multiply-adds/s",
        *("pass", "volume", "time", "Gvoxel/s", "of memory", "of arithmetic", "PyTorch", "ratio"),
    )
    for case in (GPU_CASES if device == "cuda" else []) + COMMON_CASES:
        ours, peers = with_peer(bench, "passes", case, "--device", device)
        for name in case.passes:
            times = Times(ours[name]["seconds"])
            rate = ours["voxels"] / times.median
            memory = rate * case.bytes_per_voxel(name) / ceilings["bytes"]
            arithmetic = rate * case.operations_per_voxel(name) / ceilings["operations"]
            shares = f"{memory:.0%}", f"{arithmetic:.0%}"
            peer = peer_cells(times, peers.get(name))
            print_row(name, case, times, figure(rate / 1e9), *shares, *peer)


def print_table(bench):
    samples, classes, channels = 100_000, 40_000, 64
    ceilings = json_from(bench.rates, "ceilings", "--device", "cuda")
    print_header(
        f"{samples} samples against {classes} classes in {channels} channels",
        *("means", "kernels", "of tensor ceiling", "whole call", "labels", "PyTorch", "ratio"),
    )
    for remoteness in (0, 1e6):
        case = Case((), (samples, 1, 1), classes, channels)
        case.remoteness, case.has_peer = remoteness, not remoteness
        ours, peers = with_peer(bench, "table", case, "--device", "cuda")
        times = Times(ours["seconds"][-len(ours["call_seconds"]) :])
        rate = samples * classes * 2 * channels / times.median
        print_row(
            f"half of them {remoteness:g} sd away" if remoteness else "overlapping",
            times,
            f"{rate / ceilings['tensor_operations']:.0%}" if ceilings["tensor_operations"] else "",
            Times(ours["call_seconds"]),
            "the CPU's" if ours["equals_cpu"] else "NOT the CPU's",
            *peer_cells(times, peers.get("table")),
        )


def print_chunking(bench):
    print_header(
        "4 EM passes, labelling and 16 sweeps with their sums, from a fresh planner",
        *("volume", "default budget", "no budget", "cost"),
    )
    for case in (Case(("chunking",), size, int16=True) for size in (SMALL, LARGE)):
        ours = json_from(bench.rates, "passes", *case.arguments(), "--device", "cuda")["chunking"]
        chunked, whole = Times(ours["seconds"]), Times(ours["unchunked_seconds"])
        print_row(case, chunked, whole, f"{chunked.median / whole.median - 1:.1%}")
