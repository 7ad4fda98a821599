"""Atlases from `voxseg atlas --labels`: of a made-up organ, and of the brain alone."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from markdown_table import header, row
from real import Scan, overlap
from scans import load

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from heads import ATLAS, read_atlas
from organs import Organ, classes_of, mean_dice, write_table

ORGANS = {
    "another subject": Organ(7),
    "another order of the classes' intensities": Organ(8, "mixed"),
    "Hounsfield units": Organ(9, "Hounsfield", field=1, noise=20),
    "noise of half the contrast": Organ(11, noise=20),
    "voxels of 0.8 mm": Organ(15, voxel=0.8, shape=(44, 52, 40)),
}
SULCAL_CSF = (24, 30)


def make_atlas(bench, maps, table):
    atlas = table.with_suffix(".atlas")
    bench.run("atlas", *maps, "--labels", table, "-o", atlas)
    return atlas


def made_up_table(bench):
    folder = bench.folder
    maps = [Organ(i).save(folder / f"organ{i}.nii", Organ(i).labels()) for i in range(1, 7)]
    atlas = make_atlas(bench, maps, write_table(folder / "organ.tsv"))
    header("made-up organ, with", "Dice of classes", "of structures")
    for title, organ in ORGANS.items():
        found = folder / "organ_structures.nii"
        bench.segment(organ.save(folder / "organ.nii"), "--atlas", atlas, "--structures", found)
        structures, truth = load(found).astype(np.uint16), organ.labels()
        scores = mean_dice(classes_of(structures), classes_of(truth)), mean_dice(structures, truth)
        row(title, *(f"{mean:.3f} ({worst:.3f})" for mean, worst in scores))


def write_brain_table(path, maps):
    """The ventricles, grey and white matter are classes 1 to 3. All else is background."""
    brain = [
        label
        for label in read_atlas(ATLAS)[0]["labels"]
        if label["classes"] and label["number"] < 100 and label["number"] not in SULCAL_CSF
    ]
    brain.sort(key=lambda label: label["classes"][0])
    lines = [f"{x['number']},{x['name']},{x['classes'][0]},{x.get('mirror', '')}" for x in brain]
    others = {int(n) for name in maps for n in np.unique(load(name))} - {x["number"] for x in brain}
    lines += [f"{number},other,background," for number in sorted(others)]
    path.write_text("\n".join(["number,name,class,mirror", *lines]))
    return path


def brain_table(bench, maps, list_path):
    atlas = make_atlas(bench, maps, write_brain_table(bench.folder / "brain.csv", maps))
    groups = defaultdict(list)
    for entry in json.loads(list_path.read_text()):
        if entry["group"] in ("stripped", "altered", "heads"):
            scan = Scan(entry, list_path.parent)
            labels = bench.segment(scan.path, "--atlas", atlas)
            groups[entry["group"]].append([overlap(labels == k, scan.truth == k) for k in (2, 3)])
    header("scans", "Dice of grey matter", "of white matter")
    for group, scores in groups.items():
        cells = [f"{np.mean(each):.3f} ({min(each):.3f})" for each in np.transpose(scores)]
        row(f"{len(scores)} {group}", *cells)
