"""Real scans with labels. docs/accuracy.md describes the list."""

import itertools
import json
from collections import defaultdict

import ants
import nibabel as nib
import numpy as np
import samseg_peer
from markdown_table import header, row
from scans import load

METHODS = ("`--preset brain`", "with `--atlas none`", "N4, Atropos", "SAMSEG")
HEAD_GROUPS = ("stripped", "altered", "heads", "clinical")
CT_GROUPS = ("ct", "torsos")


def overlap(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


class Scan:
    def __init__(self, entry, folder):
        self.entry = entry
        self.path = folder / entry["input"]
        self.truth = load(folder / entry["truth"])
        self.structures = load(folder / entry["structures"]) if "structures" in entry else None

    def scores(self, tissues, structures=None):
        found = {
            name: overlap(np.isin(tissues, ours), np.isin(self.truth, true))
            for name, (ours, true) in self.entry["dice"].items()
        }
        if structures is not None and self.structures is not None:
            numbers = np.unique(self.structures)[1:]
            found["structures"] = np.mean(
                [overlap(structures == k, self.structures == k) for k in numbers]
            )
        return found

    def scores_by_intensity(self, tissues):
        """In the order of the classes that scores best."""
        orders = [np.array([0, *order]) for order in itertools.permutations((1, 2, 3))]
        candidates = [self.scores(order[tissues]) for order in orders]
        return max(candidates, key=lambda found: sum(found.values()))

    def save_mask(self, path):
        """What is not 0 if the scan is stripped, and else the true brain."""
        image = nib.load(self.path)
        inside = image.get_fdata() != 0
        if inside.sum() > 1.6 * np.count_nonzero(self.truth):
            inside = self.truth > 0
        nib.save(nib.Nifti1Image(inside.astype(np.uint8), image.affine), path)
        return path


def scores_of(bench, scan, with_samseg):
    """For each method that can do the scan."""
    brain, structures = [scan.path, "--preset", "brain"], bench.folder / "structures.nii"
    tissues = bench.segment(*brain, "--structures", structures)
    found = {METHODS[0]: scan.scores(tissues, load(structures))}
    if "grey" in scan.entry["dice"]:
        mask = scan.save_mask(bench.folder / "mask.nii")
        tissues = bench.segment(*brain, "--atlas", "none", "--mask", mask)
        found[METHODS[1]] = scan.scores_by_intensity(tissues)
        if ants.is_installed():
            tissues = ants.atropos([scan.path], mask, bench.folder, with_n4=True)
            found[METHODS[2]] = scan.scores_by_intensity(tissues.astype(np.uint8))
    if with_samseg and samseg_peer.is_installed():
        theirs = samseg_peer.label([scan.path], bench.folder)
        found[METHODS[3]] = scan.scores(theirs["labels"], theirs["structures"])
    return found


def print_rows(title, scans, methods):
    for measure in scans[0][METHODS[0]]:
        cells = []
        for method in methods:
            own = [scan[method][measure] for scan in scans if measure in scan.get(method, {})]
            worst = f" ({min(own):.3f})" if len(own) > 1 else ""
            cells.append(f"{np.mean(own):.3f}{worst}" if own else "")
        row(title, measure, *cells)


def head_tables(bench, list_path, samseg_names):
    groups, singles = defaultdict(list), {}
    for entry in json.loads(list_path.read_text()):
        if entry["group"] not in HEAD_GROUPS:
            continue
        found = scores_of(bench, Scan(entry, list_path.parent), entry["name"] in samseg_names)
        groups[entry["group"]].append(found)
        if entry["name"] in samseg_names:
            singles[f"{entry['group']} {entry['name']}"] = found
    header("scans", "Dice of", *METHODS[:3])
    for group, scans in groups.items():
        print_rows(f"{len(scans)} {group}", scans, METHODS[:3])
    header("scan", "Dice of", *METHODS)
    for title, found in singles.items():
        print_rows(title, [found], METHODS)
    if not (samseg_names and samseg_peer.is_installed()):
        print("\nskipped: SAMSEG, which needs --samseg, and run_samseg on PATH")


def ct_table(bench, list_path):
    found, structures = defaultdict(dict), bench.folder / "structures.nii"
    for entry in json.loads(list_path.read_text()):
        if entry["group"] not in CT_GROUPS:
            continue
        scan = Scan(entry, list_path.parent)
        labels = bench.segment(scan.path, *entry["args"], "--structures", structures)
        for kind, title in (("dice", "Dice"), ("recall", "recall")):
            for name, (own, true, *output) in entry.get(kind, {}).items():
                ours = np.isin(load(structures) if output else labels, own)
                truth = np.isin(scan.truth, true)
                score = overlap(ours, truth) if kind == "dice" else ours[truth].mean()
                found[f"{title} of {name.replace('_', ' ')}"][entry["name"]] = score
    header("measure", "`--preset ct`, in each scan")
    for measure, scores in sorted(found.items()):
        row(measure, ", ".join(f"{name} {score:.3f}" for name, score in scores.items()))
