"""Runs of batch, and what they leave in their folder."""

import csv
from pathlib import Path

from scene import make_scene, save

OUT = Path("out")


def scan(name, seed=1):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return save(make_scene(seed), Path(name))


def batch(voxseg, *words, code=0, folder=OUT):
    """How many items were done, skipped and failed."""
    done = voxseg.run("batch", *words, "-o", folder, code=code)
    return tuple(int(word) for word in done.stdout.split() if word.isdigit())


def table(name="volumes.tsv", folder=OUT):
    with (folder / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def names(folder=OUT):
    return [row["name"] for row in table(folder=folder) if row["label"] == "1"]


def contents(folder):
    """Every file but the reports, which have times in them."""
    return {
        path.relative_to(folder): path.suffix == ".json" or path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
