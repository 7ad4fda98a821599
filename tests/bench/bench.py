"""Times voxseg beside the peers that it finds: Atropos, seg_EM and SAMSEG on PATH, scikit-learn,
and PyTorch on a GPU. A time is a median, with the fastest and the slowest run."""

import argparse
import os
import re
import tempfile
from functools import partial
from pathlib import Path

import commands
import jobs
import passes
import survey
from measure import json_from

# A part's function, and whether it needs a GPU.
PARTS = {
    "gpu-passes": (partial(passes.print_passes, device="cuda"), True),
    "table": (passes.print_table, True),
    "chunking": (passes.print_chunking, True),
    "cpu-passes": (partial(passes.print_passes, device="cpu"), False),
    "ct": (commands.print_ct, False),
    "brain": (commands.print_brain, False),
    "head": (commands.print_head, False),
    "jobs": (jobs.print_jobs, True),
    "batch": (jobs.print_batches, False),
    "python": (jobs.print_python_calls, False),
    "survey": (survey.print_survey, False),
    "device-choice": (commands.print_device_choice, True),
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"all by default: {', '.join(PARTS)}")
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--ct", type=Path, help="a NIfTI volume; by default a noisy phantom")
    parser.add_argument("--brain", type=Path, nargs=2, metavar=("T1", "MASK"))
    parser.add_argument("--head", type=Path, help="an MR scan of a whole head")
    parser.add_argument("--earlier", type=Path, help="another voxseg, to time beside this one")
    parser.add_argument("--no-peers", dest="has_peers", action="store_false")
    parser.add_argument("--batch-device", choices=("cuda", "cpu", "auto"), help="by default each")
    parser.add_argument("--only", default="", metavar="REGEX", help="the survey's rows to run")
    parser.add_argument("--voxels", type=int, default=4_000_000, help="of its smaller input")
    bench = parser.parse_args()
    for name in set(bench.parts) - set(PARTS):
        parser.error(f"there is no part '{name}'; choose from {', '.join(PARTS)}")
    for path in filter(None, [bench.ct, bench.head, bench.earlier, *(bench.brain or [])]):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return bench


def main():
    bench = parse_arguments()
    bench.voxseg, bench.rates = bench.bin / "voxseg", bench.bin / "voxseg-rates"
    gpus = json_from(bench.voxseg, "devices", "--json")["gpus"]
    bench.has_gpu = bool(gpus)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unnamed CPU'}"
    print(f"# {cores}; {gpus[0]['model'] if gpus else 'no GPU'}")
    with tempfile.TemporaryDirectory() as scratch:
        bench.scratch = Path(scratch)
        for name in bench.parts or PARTS:
            print_part, needs_gpu = PARTS[name]
            if needs_gpu and not gpus:
                print(f"\nskipped: {name}, for want of a GPU")
            else:
                print_part(bench)


if __name__ == "__main__":
    main()
