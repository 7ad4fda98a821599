"""timed_calls.py FOLDER: times calls of the Python package, which is in the folder or installed.

It says whether it has the package, and then answers each line that describes a call with the
seconds on the clock and of CPU. All lines are JSON.
"""

import importlib.util
import json
import resource
import sys
import time
import warnings

import nibabel as nib
import numpy as np


def cpu_seconds():
    """With those of the workers that read files."""
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + workers.ru_utime + workers.ru_stime


def serve(voxseg):
    by_name = {option.name: option for option in voxseg._options.TABLE.values()}
    presets = set()
    for line in sys.stdin:
        call = json.loads(line)
        source = call["path"]
        if call["order"]:
            image = nib.load(source, mmap=False)
            source = nib.Nifti1Image(np.asarray(image.dataobj, order=call["order"]), image.affine)
        keywords = {
            by_name[name].keyword: by_name[name].can_be_kept or value
            for name, value in call["options"].items()
        }
        # Only the first call under a preset loads its atlas.
        if (preset := keywords.get("preset")) not in presets:
            presets.add(preset)
            voxseg.segment(source, preset=preset, device="cpu")
        clock, cpu = time.perf_counter(), cpu_seconds()
        voxseg.segment(source, **keywords)
        print(json.dumps([time.perf_counter() - clock, cpu_seconds() - cpu]), flush=True)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    warnings.simplefilter("ignore")
    has_package = importlib.util.find_spec("voxseg") is not None
    print(json.dumps(has_package), flush=True)
    if has_package:
        serve(importlib.import_module("voxseg"))
