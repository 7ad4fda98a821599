"""Whole commands, from starting the process to its exit."""

import os
import shutil
import sys

from measure import HERE, Times, figure, print_header, print_row, python_with, time_in_turn

sys.path.append(str(HERE.parent / "accuracy"))
from ants_commands import ATROPOS, N4

OUR_SECONDS = 5
PEER_SECONDS = 60
STUDY_OUTPUTS = ("parcels", "thickness", "lesions", "modulated")


def phantom(bench, size, name):
    path = bench.scratch / name
    Times().add_run([[bench.voxseg, "phantom", "-o", path, "--size", size]])
    return path


def segment(bench, image, *options):
    return [[bench.voxseg, "segment", image, "-o", bench.scratch / "labels.nii.gz", *options]]


def ct_of(bench):
    return bench.ct or phantom(bench, "512x512x64", "phantom.nii.gz")


def study_options(bench):
    return [
        "--preset",
        "brain",
        *(f"--{own}={bench.scratch / own}.nii.gz" for own in STUDY_OUTPUTS),
    ]


def peers_for(bench, image, mask):
    """With a mask it is a brain, whose bias field the peers correct too. Absent peers are None."""
    labels, corrected = bench.scratch / "peer.nii.gz", bench.scratch / "corrected.nii"
    python = python_with("sklearn", "nibabel")
    sklearn = [python, HERE / "sklearn_peer.py", image, labels, *([mask] if mask else [])]
    seg_em = ["seg_EM", "-in", image, "-out", labels, "-nopriors", 3]
    if mask:
        n4 = [*N4, "-i", image, "-x", mask, "-o", corrected]
        peers = {"N4 and Atropos": [n4, [*ATROPOS, "-a", corrected, "-x", mask, "-o", labels]]}
        peers["seg_EM"] = [[*seg_em, "-mask", mask]]
    else:
        mask = bench.scratch / "everything.nii.gz"
        if shutil.which("ThresholdImage"):
            Times().add_run([["ThresholdImage", 3, image, mask, -1e30, 1e30]])
        peers = {"Atropos": [[*ATROPOS, "-a", image, "-x", mask, "-o", labels]]}
        peers["seg_EM"] = [[*seg_em, "-bc_order", 0]]
    peers["scikit-learn, without a field"] = [sklearn]
    return {name: own if shutil.which(own[0][0] or "") else None for name, own in peers.items()}


def print_beside_peers(bench, title, image, options, peers, has_earlier=True):
    print_header(title, "program", "time", "peak memory", "times voxseg on the CPU")
    devices = ["cpu", "cuda", "auto"] if bench.has_gpu else ["cpu"]
    ours = {f"voxseg, {own}": segment(bench, image, *options, "--device", own) for own in devices}
    if bench.earlier and has_earlier:
        # It would not replace the files that a later version has written.
        words = [*ours["voxseg, cpu"][0][1:], "--overwrite"]
        ours["the earlier voxseg, cpu"] = [[bench.earlier, *words]]
    times = time_in_turn(ours, OUR_SECONDS)
    peers = peers if bench.has_peers else {}
    times |= time_in_turn({name: own for name, own in peers.items() if own}, PEER_SECONDS)
    for name, own in times.items():
        print_row(name, own, own.memory(), figure(own.median / times["voxseg, cpu"].median))
    for name in peers.keys() - times.keys():
        print_row(name, "skipped: not installed", "", "")


def print_ct(bench):
    title, image = bench.ct.name if bench.ct else "A 512x512x64 phantom", ct_of(bench)
    print_beside_peers(bench, title, image, [], peers_for(bench, image, None))
    if bench.ct:
        print_beside_peers(bench, f"{title}, with the ct preset", image, ["--preset", "ct"], {})


def print_brain(bench):
    if not bench.brain:
        return print("\nskipped: the brain preset, for want of --brain")
    image, mask = bench.brain
    title, options = f"{image.name}, with the brain preset", ["--preset", "brain", "--mask", mask]
    return print_beside_peers(bench, title, image, options, peers_for(bench, image, mask))


def print_head(bench):
    if not bench.head:
        return print("\nskipped: a whole head, for want of --head")
    options = ["--preset", "brain", "--structures", bench.scratch / "structures.nii.gz"]
    threads = len(os.sched_getaffinity(0))
    samseg = ["run_samseg", "-i", bench.head, "-o", bench.scratch / "samseg", "--threads", threads]
    peers = {"SAMSEG": [samseg] if shutil.which(samseg[0]) else None}
    title = f"{bench.head.name}, with its structures"
    print_beside_peers(bench, title, bench.head, options, peers)
    title = f"{bench.head.name}, with {', '.join(STUDY_OUTPUTS)}"
    return print_beside_peers(bench, title, bench.head, study_options(bench), {}, has_earlier=False)


def print_device_choice(bench):
    devices = ("cpu", "cuda", "auto")
    print_header(
        "The choice of device, on int16 phantoms", "size", "options", *devices, "auto over the best"
    )
    jobs = [(size, []) for size in ("64x64x64", "512x512x76", "512x512x256", "512x512x1024")]
    for optimizer in ("gibbs", "icm", "mean-field"):
        jobs += [(size, ["--optimizer", optimizer]) for size in ("512x512x76", "512x512x256")]
    for size, options in jobs:
        image = phantom(bench, size, "sized.nii")
        commands = {own: segment(bench, image, *options, "--device", own) for own in devices}
        times = time_in_turn(commands, 1.5)
        best = min(times["cpu"].median, times["cuda"].median)
        over = f"{times['auto'].median / best - 1:+.0%}"
        print_row(size, " ".join(options), *times.values(), over)
