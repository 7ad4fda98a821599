"""Runs of batch, and what they leave in their folder."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from scene import make_scene, save, write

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


class Page(HTMLParser):
    def __init__(self, path=OUT / "index.html"):
        super().__init__()
        self.tags, self.links, self.headings = [], [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [unquote(value) for key, value in attributes if key in ("href", "src")]

    def handle_data(self, text):
        if self.tags[-2:] == ["tr", "th"] and text.strip():
            self.headings.append(text)


def dataset(*names, folder="bids", title="study", make=scan):
    """Each of the names is like sub-01_ses-a_T1w."""
    for seed, name in enumerate(names, 1):
        levels = [part for part in name.split("_") if part[:4] in ("sub-", "ses-")]
        make(Path(folder, *levels, "anat", f"{name}.nii.gz"), seed)
    description = {"Name": title, "BIDSVersion": "1.10.0"}
    Path(folder, "dataset_description.json").write_text(json.dumps(description))
    return folder


def listed(*rows):
    return ["--list", write(Path("list.csv"), "\n".join(["name,channels", *rows]).encode())]
