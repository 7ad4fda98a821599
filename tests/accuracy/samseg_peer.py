"""SAMSEG, from PyPI's samseg."""

import hashlib
import os
import shutil
import subprocess

import numpy as np
from scans import load

CSF = [4, 5, 14, 15, 24, 30, 31, 43, 44, 62, 63, 72]
GREY = [3, 8, 10, 11, 12, 13, 17, 18, 26, 42, 47, 49, 50, 51, 52, 53, 54, 58, 80]
WHITE = [2, 7, 16, 28, 41, 46, 60, 77, 99]
LESION = 99


def is_installed():
    return shutil.which("run_samseg") is not None


def label(paths, folder, with_lesions=False):
    """Its outputs, by voxseg's names. They take minutes, so they are kept under the scans' digest.

    A lesion must be brighter than the cortex in the last channel, which is the FLAIR.
    """
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
    own = folder / f"samseg-{digest}{'-lesions' * with_lesions}"
    if not (own / "seg.mgz").exists():
        threads = str(len(os.sched_getaffinity(0)))
        command = ["run_samseg", "-i", *paths, "-o", own, "--threads", threads]
        if with_lesions:
            command += ["--lesion", "--lesion-mask-pattern", *"0" * (len(paths) - 1), "1"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    structures = load(own / "seg.mgz")
    tissues = np.select([np.isin(structures, own) for own in (CSF, GREY, WHITE)], [1, 2, 3])
    return {"labels": tissues, "structures": structures, "lesions": structures == LESION}
