"""Contrasts, lesions and volumes in real heads. docs/accuracy.md describes the list."""

import json
from collections import defaultdict

import numpy as np
import samseg_peer
from markdown_table import header, row
from real import overlap
from scans import load

GROUPS = ("sites", "t2", "flair", "together", "lesions", "tumours")


def ours(bench, paths):
    more = {name: bench.folder / f"{name}.nii" for name in ("structures", "lesions")}
    words = [word for name, path in more.items() for word in (f"--{name}", path)]
    labels = bench.segment(*paths, "--preset", "brain", *words)
    return {"labels": labels} | {name: np.array(load(path)) for name, path in more.items()}


def scores_of(entry, folder, method):
    """`method` takes paths. With `like`, the truth is what it gives for that scan."""
    found = method([folder / name for name in entry["input"]])
    found = {name: np.array(volume) for name, volume in found.items()}
    like = method([folder / entry["like"]]) if "like" in entry else None
    scores = {}
    for kind in ("dice", "recall"):
        for name, (own, true, *rest) in entry.get(kind, {}).items():
            output = rest[0] if rest else "labels"
            first = np.isin(found[output], own)
            second = np.isin(like[output] if like else load(folder / entry["truth"]), true)
            scores[name] = overlap(first, second) if kind == "dice" else first[second].mean()
    return scores


def tables(bench, list_path, samseg_names):
    groups, beside = defaultdict(list), []
    for entry in json.loads(list_path.read_text()):
        if entry["group"] not in GROUPS:
            continue
        found = scores_of(entry, list_path.parent, lambda paths: ours(bench, paths))
        for name, score in found.items():
            groups[entry["group"], name].append(score)
        if entry["name"] in samseg_names and samseg_peer.is_installed():
            lesions = "lesions" in found
            theirs = scores_of(
                entry,
                list_path.parent,
                lambda paths, lesions=lesions: samseg_peer.label(paths, bench.folder, lesions),
            )
            beside += [(entry["name"], name, found[name], theirs[name]) for name in found]
    header("scans", "measure", "mean", "worst")
    for (group, name), scores in sorted(groups.items(), key=lambda item: GROUPS.index(item[0][0])):
        row(f"{len(scores)} {group}", name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}")
    header("scan", "measure", "`--preset brain`", "SAMSEG")
    for scan, name, *scores in beside:
        row(scan, name, *[f"{score:.3f}" for score in scores])


def volume_table(bench, list_path):
    """Each structure's volume against the experts', with its two sides together."""
    ratios, report = defaultdict(list), bench.folder / "report.json"
    for entry in json.loads(list_path.read_text()):
        if entry["group"] != "stripped":
            continue
        words = ["--preset", "brain", "--structures", bench.folder / "structures.nii"]
        bench.segment(list_path.parent / entry["input"], *words, "--report", report)
        counts = np.bincount(load(list_path.parent / entry["structures"]).ravel(), minlength=100)
        sums = defaultdict(lambda: np.zeros(2))
        for own in json.loads(report.read_text())["structures"]:
            if counts[own["label"]]:
                name = own["name"].removeprefix("Left-").removeprefix("Right-")
                sums[name] += own["voxels"], counts[own["label"]]
        for name, (found, true) in sums.items():
            ratios[name].append(100 * (found / true - 1))
    header("structure", "bias in volume", "least", "greatest")
    for name, own in ratios.items():
        row(name, *[f"{value:+.0f} %" for value in (np.mean(own), min(own), max(own))])
