"""SAMSEG, from PyPI's samseg."""

import hashlib
import os
import shutil
import subprocess

import numpy as np
from scans import load

CSF = [4, 5, 14, 15, 24, 30, 31, 43, 44, 62, 63, 72]
GREY = [3, 8, 10, 11, 12, 13, 17, 18, 26, 42, 47, 49, 50, 51, 52, 53, 54, 58, 80]
WHITE = [2, 7, 16, 28, 41, 46, 60, 77]


def is_installed():
    return shutil.which("run_samseg") is not None


def label(path, folder):
    """Its tissues and structures. They take minutes, so they are kept under the scan's digest."""
    own = folder / f"samseg-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    if not (own / "seg.mgz").exists():
        threads = str(len(os.sched_getaffinity(0)))
        command = ["run_samseg", "-i", path, "-o", own, "--threads", threads]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    structures = load(own / "seg.mgz")
    tissues = np.select([np.isin(structures, own) for own in (CSF, GREY, WHITE)], [1, 2, 3])
    return tissues, structures
