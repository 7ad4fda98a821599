"""--mask-label: some labels of a file as the mask."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import OUT, batch
from PIL import Image
from scene import LPS, SHAPE, save, write

X, Y, Z = np.indices(SHAPE)
REGIONS = np.array([0, 1, 2, 256, 257, 65535])[(Y + Z) // 3 % 6]


@pytest.fixture(autouse=True)
def _files(scene, _own_folder):
    save(scene, "v.nii")
    save(scene.but(values=REGIONS), "m.nii", dtype="u2")


def only(scene, *labels):
    return scene.without(~np.isin(REGIONS, labels))


@pytest.mark.parametrize("labels", [[1], [2, 1], [256], [257, 65535, 2]])
@pytest.mark.parametrize("dtype", ["u2", "i4", "f4"])
def test_only_the_chosen_labels_are_inside(voxseg, scene, labels, dtype):
    save(scene.but(values=REGIONS), "m.nii", dtype=dtype)
    words = ["--mask", "m.nii", "--mask-label", ",".join(map(str, labels))]
    report = voxseg.reads("v.nii", only(scene, *labels), *words)
    assert report["masked_voxels"] == (~np.isin(REGIONS, labels)).sum()
    assert not report["warnings"]


def test_classify(voxseg, scene):
    voxseg.segment("v.nii", "--save-model", "model.json")
    voxseg.classify(
        "v.nii", "model.json", "--mask", "m.nii", "--mask-label", 1, "--mask-label", 256
    )
    assert np.array_equal(voxseg.labels(), only(scene, 1, 256).labels)
    words = ["classify", "v.nii", "--model", "model.json", "-o", "x.nii", "--mask-label", 1]
    assert "--mask-label: it needs" in voxseg.run(*words, code=2).stderr


def test_a_cropped_mask_in_another_order(voxseg, scene):
    nib.load("m.nii").slicer[2:, 3:18].as_reoriented([[1, -1], [2, 1], [0, 1]]).to_filename("c.nii")
    cropped = only(scene, 2, 257).without((X < 2) | (Y < 3) | (Y >= 18))
    voxseg.reads("v.nii", cropped, "--mask", "c.nii", "--mask-label", "2,257")


def test_a_resampled_mask(voxseg, scene):
    finer = nib.affines.from_matvec(np.diag([1, 1 / 3, 1]), [0, -1 / 3, 0])
    save(scene.but(values=REGIONS.repeat(3, 1), affine=scene.affine @ finer), "f.nii", dtype="u2")
    voxseg.reads("v.nii", only(scene, 256), "--mask", "f.nii", "--mask-label", 256, "--resample")


def test_labels_that_lie_outside_the_image(voxseg, scene):
    wider = np.pad(REGIONS, [(0, 4), (0, 0), (0, 0)], constant_values=9)
    save(scene.but(values=wider), "w.nii", dtype="u2")
    words = ["--mask", "w.nii", "--mask-label", 9, "--resample"]
    voxseg.refuses("v.nii", "w.nii", "outside the image", words=words)


def test_a_palette_gives_its_indices_and_colours_are_no_labels(voxseg, scene):
    Image.fromarray(scene.values[..., 0].T.astype("u1")).save("v.png")
    picture = Image.fromarray((Y[..., 0].T % 3).astype("u1"), "P")
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    picture.save("m.png")
    voxseg.segment("v.png", "--mask", "m.png", "--mask-label", 2)
    assert np.array_equal(voxseg.labels().squeeze() > 0, Y[..., 0] % 3 == 2)
    picture.convert("RGB").save("m.png")
    voxseg.refuses("v.png", "m.png", "channels", words=["--mask", "m.png", "--mask-label", 255])


def test_the_layers_of_a_slicer_segmentation(voxseg, scene):
    layers = np.stack([REGIONS * (REGIONS < 3), 7 * (X > 12)]).astype("u1")
    steps, origin = (LPS @ scene.affine)[:3, :3].T, (LPS @ scene.affine)[:3, 3]
    vectors = [f"({x},{y},{z})" for x, y, z in [*steps, origin]]
    header = (
        "NRRD0004\ntype: uint8\ndimension: 4\nspace: left-posterior-superior\nsizes: 2 24 20 12\n"
        f"space directions: none {' '.join(vectors[:3])}\nkinds: list domain domain domain\n"
        f"encoding: raw\nspace origin: {vectors[3]}\n\n"
    )
    mask = write(Path("m.seg.nrrd"), header.encode() + layers.tobytes("F"))
    inside = (REGIONS == 2) | (X > 12)
    voxseg.reads("v.nii", scene.without(~inside), "--mask", mask, "--mask-label", "2,7")


def test_absent_labels_do_not_pass_in_silence(voxseg, scene):
    report = voxseg.reads("v.nii", only(scene, 2), "--mask", "m.nii", "--mask-label", "2,3,300")
    assert "no label 3 or 300" in report["warnings"][0]
    voxseg.refuses("v.nii", "m.nii", "no label 3", words=["--mask", "m.nii", "--mask-label", 3])


def test_a_soft_mask_has_no_labels(voxseg, scene):
    save(scene.but(values=X / X.max()), "m.nii", dtype="f4")
    voxseg.refuses("v.nii", "m.nii", "whole numbers", words=["--mask", "m.nii", "--mask-label", 1])


@pytest.mark.parametrize(
    "words", ["", "--mask body", "--mask nonzero", "--mask none", "--preset ct"]
)
def test_it_needs_a_file(voxseg, words):
    words = [*words.split(), "--mask-label", 1]
    voxseg.refuses("v.nii", "--mask-label", "a file", words=words, code=2)
    batch(voxseg, "v.nii", *words, code=2)
    assert not OUT.exists()


@pytest.mark.parametrize("text", ["0", "65536", "1.5", "1,,2", "1,", "lung", ""])
def test_what_is_no_label(voxseg, text):
    words = ["--mask", "m.nii", "--mask-label", text]
    voxseg.refuses("v.nii", "--mask-label", "whole number", words=words, code=2)


def test_a_batch_takes_a_lists_masks_and_knows_when_the_labels_change(voxseg, scene):
    words = ["--list", write(Path("list.csv"), b"channels,mask\nv.nii,m.nii\n"), "--mask-label"]
    assert batch(voxseg, *words, "1,2") == (1, 0, 0)
    assert batch(voxseg, *words, "2,1,1") == (0, 1, 0)
    assert batch(voxseg, *words, "256") == (1, 0, 0)
    assert np.array_equal(nib.load(OUT / "v_dseg.nii.gz").dataobj, only(scene, 256).labels)
    assert batch(voxseg, *words, "3", code=1) == (0, 0, 1)
    write(Path("list.csv"), b"name,channels,mask\nanna,v.nii,m.nii\nben,v.nii,\n")
    assert "'ben' has none" in voxseg.run("batch", *words, 1, "-o", OUT, code=2).stderr
