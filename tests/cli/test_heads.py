"""--preset brain under the atlas."""

import csv
import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from heads import Head, dice, tissue_dice
from phantoms import brain, get, put, scan
from scene import every_order
from scipy import ndimage

BRAIN = ("--preset", "brain")
STRUCTURES = (*BRAIN, "--structures", "structures.nii")
HEAD = Head()
HEADS = {
    "T2 under a field of four to one": Head("T2", field=4, seed=2),
    "FLAIR in thick slices": Head("FLAIR", spacing=(1.5, 1.5, 4)),
    "stripped": Head(is_stripped=True, field=1 / 3),
    "tilted and far from the origin": Head(turn=(30, 12, -15), centre=(300, -200, 900)),
    "small and long": Head(size=(0.72, 0.8, 0.75), spacing=(1.5, 1.5, 1.5), view=(160, 200, 160)),
    "cropped": Head(view=(130, 160, 90), seed=2),
}


@pytest.mark.parametrize("name", HEADS)
def test_a_head_is_found(voxseg, name):
    head = HEADS[name]
    report = voxseg.segment(head.save("v.nii"), *BRAIN)
    truth = head.tissues()
    assert tissue_dice(voxseg.labels(), truth) > (0.8 if "thick" in name else 0.88)
    assert dice(voxseg.labels() > 0, truth > 0) > 0.94
    assert report["atlas"]["used"]
    assert report["atlas"]["agrees_with_header"]
    found = nib.affines.apply_affine(np.array(report["atlas"]["affine"]), head.centre)
    assert np.linalg.norm(found) < 5
    assert ("covers" in report["log"]) == (name == "cropped")


def test_any_order_of_the_axes_gives_the_same_tissues_and_structures(voxseg):
    image = nib.load(Head(spacing=(3, 3.1, 3.3), turn=(9, 4, -6)).save("head.nii"))
    first = None
    # A head is slow to fit. Every seventh order still has each permutation, and each axis reversed.
    for order in list(every_order())[::7]:
        image.as_reoriented(order).to_filename("v.nii")
        voxseg.run("segment", "v.nii", "-o", "tissues.nii", *STRUCTURES)
        found = [
            np.asarray(nib.as_closest_canonical(nib.load(name, mmap=False)).dataobj)
            for name in ("tissues.nii", "structures.nii")
        ]
        first = first or found
        assert all(map(np.array_equal, found, first)), order


def with_noisy_background(head):
    """As MP2RAGE, which divides two images."""
    values = head.values()
    air = (head.parts() == 0) | (head.parts() == 515)
    return np.where(air, np.random.default_rng(1).uniform(0, 220, air.shape), values)


def with_neck(head):
    values = head.values()
    lowest = np.flatnonzero((head.parts() > 0).sum((0, 1)) > 1000)[0] + 3
    values[..., :lowest] = values[..., lowest, None]
    values[:, 45:90, :15] = 90 + values[:, 45:90, :15] % 20
    return values


def defaced(head):
    _, y, z = np.indices(head.shape)
    return head.values() * ((y - z < 50) | (head.tissues() > 0))


ALTERATIONS = {
    "noisy background": (HEAD, with_noisy_background),
    "neck": (Head(view=(200, 240, 360)), with_neck),
    "defaced": (HEAD, defaced),
    "background not 0": (
        Head(is_stripped=True),
        lambda head: head.values() + np.random.default_rng(1).normal(0, 0.01, head.shape),
    ),
}


@pytest.mark.parametrize("name", ALTERATIONS)
def test_what_surrounds_a_brain_does_not_matter(voxseg, name):
    head, alter = ALTERATIONS[name]
    voxseg.segment(head.save("v.nii", alter(head).astype(np.float32)), *BRAIN)
    assert tissue_dice(voxseg.labels(), head.tissues()) > 0.88


def test_two_contrasts_give_maps_that_agree_with_the_labels(voxseg):
    inputs = [HEAD.but(contrast=name).save(f"{name}.nii") for name in ("T2", "T1")]
    maps = ["--fractions", "f.nii", "--posteriors", "p.nii", "--bias-out", "b.nii"]
    voxseg.segment(*inputs, "--preset", "brain-t2", *maps, "--mask-out", "m.nii")
    labels = voxseg.labels()
    assert tissue_dice(labels, HEAD.tissues()) > 0.88
    assert np.array_equal(get("m.nii"), labels > 0)
    for name in ("f.nii", "p.nii"):
        assert np.allclose(get(name).sum(-1), labels > 0, atol=1e-3)
        assert np.mean((1 + get(name).argmax(-1) == labels)[labels > 0]) > 0.9
    field = get("b.nii")[50, :, 55, 1]
    assert field[90] / field[30] == pytest.approx(HEAD.field**0.5, abs=0.04)


def test_structures_have_freesurfers_numbers_on_their_own_sides(voxseg):
    # Stored from right to left.
    affine = HEAD.affine @ nib.affines.from_matvec(np.diag([-1, 1, 1]), [HEAD.shape[0] - 1, 0, 0])
    source = HEAD.save("v.nii", HEAD.values()[::-1].astype(np.float32), affine)
    report = voxseg.segment(source, *STRUCTURES)
    found, truth = get("structures.nii")[::-1], HEAD.parts()
    for number in [2, 3, 4, 7, 8, 10, 11, 12, 16, 17, 41, 42, 43, 46, 47, 49, 50, 51, 53]:
        assert dice(found == number, truth == number) > 0.7, number
    for number in [13, 18, 26, 52, 54, 58]:
        assert dice(found == number, truth == number) > 0.5, number
    assert np.array_equal(found > 0, voxseg.labels()[::-1] > 0)
    rows = {row["label"]: row for row in report["structures"]}
    assert (rows[17]["name"], rows[49]["name"]) == ("Left-Hippocampus", "Right-Thalamus")
    assert set(np.unique(found)) <= {0, *rows}
    for number, row in rows.items():
        assert row["volume_ml"] == pytest.approx(np.sum(found == number) * 0.008)
    assert report["intracranial_ml"] == pytest.approx(np.sum(HEAD.tissues() > 0) * 0.008, rel=0.03)
    assert voxseg.segment(source, *BRAIN)["labels_digest"] == report["labels_digest"]


def test_every_voxel_of_a_users_mask_gets_a_tissue(voxseg):
    truth = HEAD.tissues()
    mask = ndimage.binary_dilation(truth > 0, iterations=4) & (np.indices(HEAD.shape)[0] < 55)
    voxseg.segment(HEAD.save("v.nii"), *STRUCTURES, "--mask", HEAD.save("m.nii", np.uint8(mask)))
    assert np.array_equal(voxseg.labels() > 0, mask)
    assert get("structures.nii")[mask & (truth > 0)].all()
    assert not get("structures.nii")[~mask].any()
    assert tissue_dice(voxseg.labels() * (truth > 0), truth * mask) > 0.88


@pytest.mark.parametrize("words", [BRAIN, ("--mask", "nonzero", "--bias", "--partial-volume")])
def test_ignored_voxels_are_labelled_and_change_no_fit(voxseg, words):
    head = HEAD.but(is_stripped=True)
    x, y, z = np.indices(head.shape)
    lesion = (x - 62) ** 2 + (y - 70) ** 2 + (z - 62) ** 2 < 100
    ignored = ndimage.binary_dilation(lesion, iterations=3)
    words = [*words, "--no-denoise", "--ignore", head.save("i.nii", np.uint8(ignored))]
    means = []
    for value in (60, 230):
        values = np.where(lesion, value, head.values()).astype(np.float32)
        voxseg.segment(head.save("v.nii", values), *words, "--save-model", "m.json")
        assert voxseg.labels()[lesion].all()
        means.append([row["mean"] for row in json.loads(Path("m.json").read_text())["classes"]])
    assert np.allclose(*means, atol=0.05)


@pytest.mark.parametrize("axes", [[0, 2, 1], [1, 0, 2]])
def test_a_header_with_a_wrong_orientation_gives_tissues_but_no_sides(voxseg, axes):
    source = HEAD.save("v.nii", affine=HEAD.affine[[*axes, 3]])
    report = voxseg.segment(source, *BRAIN)
    assert tissue_dice(voxseg.labels(), HEAD.tissues()) > 0.88
    assert not report["atlas"]["agrees_with_header"]
    voxseg.refuses(source, "left and right", words=STRUCTURES)


def scrambled(head):
    """A head's outline and texture, without its anatomy."""
    values, inside = head.values(), head.tissues() > 0
    texture = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=head.shape), 1.5)
    values[inside] = np.sort(values[inside])[texture[inside].argsort().argsort()]
    return head.save("v.nii", values.astype(np.float32))


def test_a_head_that_the_atlas_does_not_fit_is_refused(voxseg):
    voxseg.refuses(scrambled(HEAD), "atlas does not fit", "--atlas none", words=BRAIN)
    stretched = HEAD.save("v.nii", affine=np.diag([1.5, 1.5, 1.5, 1]) @ HEAD.affine)
    voxseg.refuses(stretched, "atlas does not fit", "voxel size", words=BRAIN)


def test_what_is_no_human_head_is_labelled_by_intensity(voxseg):
    mouse = Head(is_stripped=True).save("mouse.nii", affine=np.diag([0.15, 0.15, 0.15, 1]))
    voxseg.run("phantom", "-o", "ours.nii", "--size", "80x90x70", "--spacing", "2x2x2")
    voxseg.run("phantom", "-o", "small.nii", "--size", "64x64x64")
    shells = put("shells.nii", scan(brain()[0]), (3, 3, 3))
    for source in (mouse, "ours.nii", "small.nii", shells):
        report = voxseg.segment(source, *BRAIN)
        assert not report["atlas"]["used"]
        assert report["atlas"]["reason"] in report["log"]
        assert "intracranial_ml" not in report
        without = voxseg.segment(source, *BRAIN, "--atlas", "none")
        assert report["labels_digest"] == without["labels_digest"]
        voxseg.refuses(source, "no human head", words=["--atlas", "brain"])
        voxseg.refuses(source, "no human head", words=STRUCTURES)


def test_the_users_own_classes_take_the_place_of_the_atlas(voxseg):
    head = Head(is_stripped=True, spacing=(3, 3, 3))
    source, truth = head.save("v.nii"), head.tissues()
    voxseg.segment(source, *BRAIN, "--atlas", "none", "--save-model", "m.json")
    assert tissue_dice(voxseg.labels(), truth) > 0.85
    priors = head.save("p.nii", np.float32(truth[..., None] == [1, 2, 3]) + 0.1)
    init = head.save("i.nii", truth)
    for words in (["--priors", priors], ["--model", "m.json"], ["--init", init], ["-k", 4]):
        atlas = voxseg.segment(source, *BRAIN, *words)["atlas"]
        assert not atlas["used"]
        assert atlas["reason"].startswith(words[0])
        assert atlas["reason"].endswith("was given")
        voxseg.refuses(source, words[0], words=[*STRUCTURES, *words], code=2)
    voxseg.refuses(source, "--preset brain", words=STRUCTURES[2:], code=2)


def test_under_the_users_own_classes_a_whole_head_still_loses_its_scalp(voxseg):
    source, truth = HEAD.save("v.nii"), HEAD.tissues()
    voxseg.segment(source, *BRAIN, "--save-model", "m.json")
    priors = HEAD.save("p.nii", np.float32(truth[..., None] == [1, 2, 3]) + 0.1)
    init = HEAD.save("i.nii", truth)
    for words in (["--priors", priors], ["--model", "m.json"], ["--init", init], ["-k", 4]):
        assert "found the brain" in voxseg.segment(source, *BRAIN, *words)["atlas"]["reason"]
        assert dice(voxseg.labels() > 0, truth > 0) > 0.94
        assert words[0] == "-k" or tissue_dice(voxseg.labels(), truth) > 0.8
    voxseg.segment(source, *BRAIN, "--priors", priors, "--mask", "nonzero")
    assert np.array_equal(voxseg.labels() > 0, get(source) != 0)


def test_a_class_for_the_scalp_keeps_the_scalp(voxseg):
    source, truth = HEAD.save("v.nii"), HEAD.tissues()
    scalp = (HEAD.parts() > 0) & ~ndimage.binary_dilation(truth > 0, iterations=3)
    classes = np.where(scalp, 4, truth).astype(np.uint8)
    priors = HEAD.save("p.nii", np.float32(classes[..., None] == [1, 2, 3, 4]))
    for words in (["--priors", priors], ["--init", HEAD.save("i.nii", classes)]):
        assert len(voxseg.segment(source, *BRAIN, *words)["classes"]) == 4
        assert np.mean(voxseg.labels()[scalp] > 0) > 0.9


def test_the_users_own_classes_label_what_the_atlas_does_not_fit(voxseg):
    stretched = HEAD.save("v.nii", affine=np.diag([1.5, 1.5, 1.5, 1]) @ HEAD.affine)
    report = voxseg.segment(stretched, *BRAIN, "-k", 4)
    assert report["atlas"]["reason"] == "-k 4 was given"
    assert "the atlas finds no human brain" in report["warnings"][0]
    assert np.all(voxseg.labels()[HEAD.tissues() > 1] > 0)


def test_a_raw_bids_dataset_gives_a_table_of_structures(voxseg):
    HEAD.save("bids/sub-1/anat/sub-1_T1w.nii.gz")
    Path("bids/sub-2/anat").mkdir(parents=True)
    scrambled(HEAD).rename("bids/sub-2/anat/sub-2_T1w.nii")
    Path("bids/dataset_description.json").write_text('{"Name": "x", "BIDSVersion": "1.8.0"}')
    words = ["batch", "bids", *BRAIN, "--structures", "--mask-out", "-o", "out"]
    voxseg.run(*words, code=1)
    assert "sub-2\t" in Path("out/failures.tsv").read_text()
    with Path("out/volumes.tsv").open() as file:
        rows = {(row["kind"], row["class"]): row for row in csv.DictReader(file, delimiter="\t")}
    found = get("out/sub-1/anat/sub-1_structures.nii.gz")
    assert int(rows["structure", "Left-Hippocampus"]["voxels"]) == np.sum(found == 17)
    assert rows["tissue", "grey matter"]["label"] == "1"
    labelled_ml = 0.008 * get("out/sub-1/anat/sub-1_desc-brain_mask.nii.gz").sum()
    assert labelled_ml <= float(rows["cranium", "intracranial"]["volume_ml"]) < 1.1 * labelled_ml
    assert "1 skipped" in voxseg.run(*words, code=1).stdout
