"""The smallest job that each recipe labels well, with a file for each option that takes one."""

import json
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
import tifffile
import torsos
from heads import ATLAS, Head, read_atlas
from organs import FIRST_NODULE, Organ, write_table
from phantoms import brain, folded_shells, get, mix, noise, scan, shading
from scipy import ndimage

SHAPE = (30, 32, 26)
HEAD = Head(spacing=(5, 5, 5), view=(180, 220, 180), noise=9)
ORGAN = Organ(voxel=1.2, shape=(30, 34, 28), noise=14)


def write_hasty_atlas(source, name):
    """With the coarsest cells and a short schedule, it registers several times as fast."""
    header, starts, numbers, weights = read_atlas(source)
    stride = int(3 / header["spacing"])
    cells = np.arange(len(starts)).reshape(header["size"], order="F")[::stride, ::stride, ::stride]
    kept = cells.ravel("F")
    counts = np.diff(starts, append=len(weights))[kept]
    entries = np.repeat(starts[kept] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    index_of = np.zeros(65536, np.uint8)
    index_of[[label["number"] for label in header["labels"]]] = range(len(header["labels"]))
    header |= {"size": cells.shape, "spacing": stride * header["spacing"], "entries": len(entries)}

    step = {"sample_spacing": 6, "node_spacing": 24, "level": 0, "steps": 2, "pseudo_counts": 1e12}
    header["schedule"] |= {
        "search": [{"level": 1, "samples": 600, "steps": 6, "kept": 1}],
        "outline_level": 1,
        "class_level": 0,
        "coarse": [step | {"bias_degree": 1}],
        "fine": [step | {"bias_degree": 0}],
    }
    # So short a search leaves the pose unclear, which must not raise the limit.
    for contrast in header["limits"]["contrasts"]:
        contrast["least_bits"] = 3 * contrast["least_bits"][:1]
    arrays = np.concatenate([np.uint8(counts), index_of[numbers[entries]], weights[entries]])
    line = json.dumps(header, separators=(",", ":")).encode()
    Path(name).write_bytes(line + b"\n" + zlib.compress(arrays, 1))


def shells(_voxseg):
    fractions = mix(folded_shells, SHAPE, 3)
    return scan(fractions, (70, 170, 120), 14, shading(SHAPE, 0.1)), np.diag([2, 2, 2, 1])


def ball(_voxseg):
    values = scan(brain(SHAPE)[0], (300, 200, 250), 14, shading(SHAPE, 0.05))
    return values + abs(noise(SHAPE, 4)) * (values == 0), np.diag([2, 2, 2, 1])


def trunk(_voxseg):
    values = torsos.trunk()[0][::3, ::3, ::4]
    return values + noise(values.shape, 25), np.diag([7.5, 7.5, 16, 1])


def stripped_head(_voxseg):
    return HEAD.but(is_stripped=True).values(), HEAD.affine


def head(_voxseg):
    write_hasty_atlas(ATLAS, "hasty.atlas")
    return HEAD.values(), HEAD.affine


def organ(voxseg):
    labels = ORGAN.save("map.nii", ORGAN.labels())
    voxseg.run("atlas", labels, "--labels", write_table(), "-o", "whole.atlas")
    write_hasty_atlas("whole.atlas", "hasty.atlas")
    other = ORGAN.but(seed=2)
    # The nodules are only three voxels across, and must stand out to be a class without priors.
    return other.values() + 60 + 60 * (other.labels() >= FIRST_NODULE), ORGAN.affine


def save(name, values, affine):
    nib.save(nib.Nifti1Image(np.rint(values).astype(np.int16), np.float64(affine)), name)


def write_scans(values, affine):
    """The scan, and the same in other forms."""
    save("v.nii", values, affine)
    second = (values + noise(values.shape, 10, seed=2)) * (values != 0)
    save("both.nii", np.stack([values, second], -1), affine)
    save("moved.nii", np.roll(second, 1, 0), affine)
    # A few voxels lie far beyond the rest, and a corner is padding.
    extreme = values.copy()
    extreme[tuple(slice(size // 2, size // 2 + 2) for size in values.shape)] = 9000
    extreme[:6, :6] = -3000 * (values.min() < -500)
    save("extreme.nii", extreme, affine)
    Path("slices").mkdir()
    for z in set(range(values.shape[2])) - {2}:
        tifffile.imwrite(f"slices/{z:02}.tif", get("v.nii")[::-1, ::-1, z].T)


def write_overlays(labels, classes, affine):
    """Masks, and starts that are near the scan's own labels and classes."""
    x = np.indices(labels.shape)[0] / labels.shape[0]
    thirds = (labels > 0) * (1 + (x > 0.6))
    save("mask.nii", thirds * (x > 0.3), affine)
    save("coarse.nii", (thirds * (x > 0.3))[::2, ::2, ::2], affine @ np.diag([2, 2, 2, 1]))
    save("patch.nii", ndimage.binary_erosion(labels > 0, iterations=2) & (x > 0.65), affine)
    save("init.nii", np.roll(labels, 1, 0), affine)
    shares = [ndimage.gaussian_filter(1.0 * (labels == row["label"]), 1) for row in classes]
    save("priors.nii", 100 * np.stack(shares, -1), affine)
    gaussians = [
        {"label": row["label"], "mean": row["mean"][0] + 5, "variance": row["sd"][0] ** 2 + 9}
        for row in classes
    ]
    Path("model.json").write_text(json.dumps({"classes": gaussians}))
