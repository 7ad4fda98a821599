"""Thresholds, connected parts and the tables, against NumPy and SciPy."""

import csv
import json
import re
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from bodies import SPACING, patient, porous
from phantoms import brain, get, noise, put, scan
from scipy import ndimage

SHAPE = (70, 23, 19)
AFFINE = np.array([[0, 0, -2.5, 40], [-0.8, 0, 0, 11], [0, 1.1, 0, -7], [0, 0, 0, 1]])
VOXEL_MM3 = 0.8 * 1.1 * 2.5
BORDERS = ("--thresholds", "-40,25")


def blotches(seed=1):
    """Saves v.nii, and returns its values and their classes."""
    values = np.rint(ndimage.gaussian_filter(noise(SHAPE, 300, seed), 0.8))
    nib.save(nib.Nifti1Image(values.astype("i2"), AFFINE), "v.nii")
    return values, 1 + np.digitize(values, [-40, 25])


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines(), delimiter="\t"))


def parts_of(labels, connectivity=6):
    structure = ndimage.generate_binary_structure(3, {6: 1, 18: 2, 26: 3}[connectivity])
    numbers, counts = np.zeros(labels.shape, int), []
    for label in range(1, labels.max() + 1):
        own, count = ndimage.label(labels == label, structure)
        numbers += (own + sum(counts)) * (own > 0)
        counts.append(count)
    return numbers, counts


def spiral(size=41):
    y, x = np.indices((size, size))
    ring = np.minimum(np.minimum(x, y), size - 1 - np.maximum(x, y))
    return (ring % 2 == 0) != ((x == ring) & (y == ring + 1))


def test_a_value_on_a_border_goes_up(voxseg):
    values, classes = blotches()
    Path("options.toml").write_text("thresholds = [-40, 25]")
    for words in (BORDERS, ["--thresholds= -40, 25"], ["--config", "options.toml"]):
        report = voxseg.segment("v.nii", *words, "--preview", "p.png")
        assert np.array_equal(voxseg.labels(), classes)
    for row in report["classes"]:
        assert row["percent"] == pytest.approx(100 * np.mean(classes == row["label"]))
        assert row["mean"][0] == pytest.approx(values[classes == row["label"]].mean())
    voxseg.segment(put("tenths.nii", values / 10), "--thresholds", "-0.7,0.3,1e6")
    assert np.array_equal(voxseg.labels(), 1 + np.digitize(values, [-7, 3]))
    scaled = nib.Nifti1Image(values.astype("i2"), AFFINE)
    scaled.header.set_slope_inter(0.7, -0.1)
    scaled.to_filename("scaled.nii")
    voxseg.segment("scaled.nii", "--thresholds", "-7.1,6.9")
    assert np.array_equal(voxseg.labels(), 1 + np.digitize(values, [-10, 10]))


@pytest.mark.parametrize(
    "words",
    [
        "--thresholds 2,1",
        "--thresholds 1,,2",
        "--thresholds 1 -k 3",
        "--thresholds 1 --bias",
        "--thresholds 1 --posteriors p.nii",
        "--min-component 0.5",
        "--min-component 3kg",
    ],
)
def test_wrong_usage(voxseg, words):
    blotches()
    done = voxseg.run("segment", "v.nii", "-o", "l.nii", *words.split(), code=2)
    assert words.split()[0] in done.stderr


@pytest.mark.parametrize("connectivity", [6, 18, 26])
@pytest.mark.parametrize("seed", [1, 2])
def test_components_are_scipys(voxseg, connectivity, seed):
    _, classes = blotches(seed)
    inside = np.indices(SHAPE)[0] > 4
    nib.save(nib.Nifti1Image(inside.astype("u1"), AFFINE), "m.nii")
    words = ["--components", "c.nii", "--component-table", "c.tsv", "--connectivity", connectivity]
    report = voxseg.segment("v.nii", *BORDERS, "--mask", "m.nii", *words)
    expected, counts = parts_of(classes * inside, connectivity)
    numbers, rows = get("c.nii"), rows_of("c.tsv")
    assert [row["components"] for row in report["classes"]] == counts
    is_closed = ~np.isin(expected, expected[~ndimage.binary_erosion(inside)])
    assert [row["closed_percent"] for row in report["classes"]] == pytest.approx(
        [100 * (is_closed & (classes == label))[inside].mean() for label in (1, 2, 3)]
    )
    assert (
        len(set(zip(numbers.flat, expected.flat, strict=True))) == sum(counts) + 1 == len(rows) + 1
    )
    sizes = np.bincount(numbers.ravel())[1:]
    assert (np.diff(sizes) <= 0).all()
    for row, box in zip(rows, ndimage.find_objects(numbers), strict=True):
        indices = np.argwhere(numbers == int(row["component"]))
        assert int(row["label"]) == classes[tuple(indices[0])]
        mm3 = len(indices) * VOXEL_MM3
        true = [
            *(len(indices), mm3 / 1000, mm3),
            *nib.affines.apply_affine(AFFINE, indices.mean(0)),
            *np.multiply([own.stop - own.start for own in box], [0.8, 1.1, 2.5]),
            (6 * mm3 / np.pi) ** (1 / 3),
            any(own.start == 0 or own.stop == size for own, size in zip(box, SHAPE, strict=True)),
            box[0].start == 5,
        ]
        assert list(map(float, list(row.values())[3:])) == pytest.approx(true, rel=1e-5, abs=1e-4)


def test_spirals_and_very_many_parts(voxseg):
    checks = np.indices((52, 52, 52)).sum(0) % 2
    for values in (np.repeat(spiral(141)[..., None], 3, -1), checks):
        voxseg.segment(put("v.nii", values), "--thresholds", 0.5, "--components", "c.nii")
        expected, counts = parts_of(1 + values)
        assert (
            len(set(zip(get("c.nii").flat, expected.flat, strict=True)))
            == sum(counts)
            == get("c.nii").max()
        )


@pytest.mark.parametrize("size", ["12", f"{12 * VOXEL_MM3 / 1000}ml", f"{11.5 * VOXEL_MM3} mm3"])
def test_small_parts_go_to_their_surroundings(voxseg, size):
    _, classes = blotches()
    report = voxseg.segment("v.nii", *BORDERS, "--min-component", size)
    before, after = parts_of(classes)[0], parts_of(voxseg.labels())[0]
    stays = np.bincount(before.ravel())[before] >= 12
    assert np.array_equal(voxseg.labels() == classes, stays | (voxseg.labels() == classes))
    assert np.bincount(after.ravel())[1:].min() >= 12
    assert not np.array_equal(voxseg.labels(), classes)
    assert report["classes"][0]["voxels"] == np.sum(voxseg.labels() == 1)


@pytest.mark.parametrize(
    "words", [[], ["--partial-volume"], ["--partial-volume", "--rims", 0]], ids=str
)
def test_absorbing_small_parts_changes_no_fraction(voxseg, words):
    pores = porous(0.15)
    source = put("v.nii", 1000 * (1 - pores) + noise(pores.shape, 40))
    before = voxseg.segment(source, "-k", 2, *words, "--fractions", "a.nii")
    after = voxseg.segment(source, "-k", 2, *words, "--fractions", "b.nii", "--min-component", 50)
    assert after["classes"][0]["voxels"] < before["classes"][0]["voxels"]
    assert np.array_equal(get("a.nii"), get("b.nii"))


def test_a_winding_channel_is_absorbed_to_its_end(voxseg):
    channel = np.zeros((41, 41, 3), bool)
    channel[..., 1] = spiral()
    values = np.indices(channel.shape).sum(0) % 2
    values[:12, 0] = 1
    words = ["--mask", put("m.nii", channel), "--thresholds", 0.5, "--min-component", 5]
    voxseg.segment(put("v.nii", values), *words)
    parts = ndimage.label(channel)[0]
    assert (voxseg.labels()[parts == parts[0, 0, 1]] == 2).all()
    assert np.sum(parts == parts[0, 0, 1]) > 100


@pytest.mark.parametrize(
    ("mm", "unit", "per_ml"), [(1, "ml", 1), (0.05, "mm3", 1e3), (2e-3, "nl", 1e6)]
)
def test_the_printed_table_has_a_fitting_unit_and_the_measures(voxseg, mm, unit, per_ml):
    source = put("w.nii", blotches()[0], (mm,) * 3)
    words = [*BORDERS, "--component-table", "c.tsv", "--thickness", "t.nii", "--report", "r.json"]
    head, *rows = voxseg.run("segment", source, "-o", "l.nii", *words).stdout.splitlines()
    table = dict(zip(head.split(), np.loadtxt(rows).T, strict=True))
    classes = json.loads(Path("r.json").read_text())["classes"]
    table["volume_ml"] = table[f"volume_{unit}"] / per_ml
    for key in ("volume_ml", "percent", "closed_percent", "thickness_mm"):
        assert table[key] == pytest.approx([row[key] for row in classes], rel=1e-3, abs=0)


def test_slices_are_the_files_own(voxseg):
    values, classes = blotches()
    voxseg.segment("v.nii", *BORDERS, "--slice-table", "s.tsv")
    rows = rows_of("s.tsv")
    assert len(rows) == 3 * SHAPE[2]
    for row in rows:
        z = int(row["slice"])
        own = values[..., z][classes[..., z] == int(row["label"])]
        true = [40 - 2.5 * z, own.size, 0.88 * own.size, 0.0088 * own.size, own.mean()]
        keys = ["position_mm", "voxels", "area_mm2", "area_cm2", "mean"]
        assert [float(row[key]) for key in keys] == pytest.approx(true, rel=1e-5)


def test_measures_reach_a_batchs_tables_also_in_microns(voxseg):
    fractions, _ = brain()
    items = [put(name, scan(fractions), (0.002,) * 3) for name in ("a.nii", "=b.nii")]
    words = ["batch", *items, "-o", "out", "--mask", "nonzero", "--fractions"]
    voxseg.run(*words)
    words += ["--component-table", "--slice-table"]
    voxseg.run(*words, "--merge", code=3)
    voxseg.run(*words)
    classes = json.loads(Path("out/a_dseg.json").read_text())["classes"]
    sums = get("out/a_fractions.nii.gz").sum((0, 1, 2), float) * 8e-12
    for row, own, total in zip(rows_of("out/volumes.tsv")[:3], classes, sums, strict=True):
        assert own["fraction_ml"] == pytest.approx(total, rel=1e-5, abs=0)
        for key in ("percent", "fraction_ml", "components", "closed_percent"):
            assert float(row[key]) == pytest.approx(own[key], rel=1e-8, abs=0)
    for name in ("components", "slices"):
        own = rows_of(f"out/a_{name}.tsv")
        assert rows_of(f"out/{name}.tsv") == [
            {"name": item, **row} for item in ("a", "'=b") for row in own
        ]


def test_the_manuals_three_commands(voxseg):
    values, places = patient()
    put("chest.nii.gz", values, SPACING)
    put("waist.nii.gz", values[..., :4], SPACING)
    pores = porous(0.01) * np.pad(np.ones((62, 62, 72)), ((5, 5), (5, 5), (0, 0)))
    core = np.pad(1 - pores, ((9, 9), (9, 9), (0, 0)))
    tifffile.imwrite("core.tif", (4000 + 9000 * core + noise(core.shape, 300)).T.astype("u2"))
    page = (Path(__file__).parents[2] / "docs/measures.md").read_text()
    runs = [voxseg.run(*line.split()) for line in re.findall("`voxseg (segment .*?)`", page)]
    ml = float(runs[0].stdout.splitlines()[2].split()[2])
    assert ml == pytest.approx(places["lungs"].sum() * np.prod(SPACING) / 1000, rel=0.03)
    fat = places["fat"][..., 0] | places["marrow"][..., 0]
    assert float(rows_of("slices.tsv")[1]["area_cm2"]) == pytest.approx(0.04 * fat.sum(), rel=0.15)
    found = json.loads(Path("r.json").read_text())["classes"][0]
    assert 1000 * found["fraction_ml"] == pytest.approx(pores.sum(), rel=0.2)
    assert found["components"] == sum(row["label"] == "1" for row in rows_of("pores.tsv"))
