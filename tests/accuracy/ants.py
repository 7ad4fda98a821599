"""ANTs Atropos, with and without N4."""

import hashlib
import shutil
import subprocess

from ants_commands import ATROPOS, N4
from scans import load


def is_installed():
    return all(shutil.which(command[0]) for command in (ATROPOS, N4))


def atropos(channels, mask, folder, with_n4):
    """The labels. They take a minute, so they are kept in `folder` under a digest of the input."""
    digest = hashlib.sha256(repr([ATROPOS, with_n4 and N4]).encode())
    for path in [*channels, mask]:
        digest.update(load(path).tobytes())
    labels = folder / f"atropos-{digest.hexdigest()[:16]}.nii.gz"
    if not labels.exists():
        inputs = []
        for index, channel in enumerate(channels):
            corrected = folder / f"n4-{index}.nii"
            if with_n4:
                subprocess.run([*N4, "-i", channel, "-x", mask, "-o", corrected], check=True)
            inputs += ["-a", corrected if with_n4 else channel]
        unfinished = folder / "atropos.nii.gz"
        subprocess.run([*ATROPOS, *inputs, "-x", mask, "-o", unfinished], check=True)
        unfinished.rename(labels)
    return load(labels)
