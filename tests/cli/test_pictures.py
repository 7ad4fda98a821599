"""PNG and TIFF, written and read back with Pillow and tifffile."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scene import channels_of, cut, make_scene, save, write

PNG = Path("v.png")
TIFF = Path("v.tif")


@pytest.fixture
def flat(scene):
    return scene.cropped(np.s_[:, :, :1])


def pixels(values, dtype="u1"):
    """Pages, rows and columns, then any samples."""
    return np.ascontiguousarray(values.swapaxes(0, 2), dtype)


def assert_labels(voxseg, source, scene, *words):
    report = voxseg.segment(source, *words)
    assert np.array_equal(np.atleast_3d(voxseg.labels()), scene.labels)
    means = scene.values[scene.labels == 1].mean(0)
    assert report["classes"][0]["mean"] == pytest.approx(np.ravel(means), rel=1e-5)
    return report


@pytest.mark.parametrize("path", [PNG, TIFF])
@pytest.mark.parametrize("mode", ["L", "LA", "I;16", "RGB", "RGBA", "P"])
def test_pixel_kinds(voxseg, flat, path, mode):
    if mode == "I;16":
        flat = flat.scaled(300, 0)
        image = Image.fromarray(pixels(flat.values, "u2")[0])
    elif mode == "P":
        palette = np.array([[0, 0, 0], [10, 200, 5], [90, 20, 50], [250, 0, 9]], "u1")
        flat = flat.but(values=palette[flat.labels])
        image = Image.fromarray(pixels(flat.labels)[0])
        image.putpalette(palette.tobytes())
    else:
        flat = channels_of(flat, 3) if "RGB" in mode else flat
        image = Image.fromarray(pixels(flat.values)[0]).convert(mode)
    image.save(path)
    assert_labels(voxseg, path, flat)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": ">i2", "byteorder": ">"},
        {"dtype": "f4", "compression": "zlib", "rowsperstrip": 7},
        {"dtype": "f8", "bigtiff": True},
        {"dtype": "u4", "tile": (16, 16)},
    ],
    ids=str,
)
def test_stack_whole_and_cut(voxseg, scene, options):
    tifffile.imwrite(TIFF, pixels(scene.values, options["dtype"]), **options)
    assert_labels(voxseg, TIFF, scene)
    for keep in [TIFF.stat().st_size - 400, 3000, 20]:
        voxseg.refuses(cut(TIFF, keep), TIFF)


def test_planes_of_colour(voxseg, scene):
    three = channels_of(scene, 3)
    planes = np.moveaxis(pixels(three.values), -1, 1)
    tifffile.imwrite(TIFF, planes, photometric="rgb", planarconfig="separate")
    assert_labels(voxseg, TIFF, three)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}], ids=str)
def test_pages_that_are_channels_and_time_points(voxseg, scene, kind):
    early, late = channels_of(scene, 2), channels_of(make_scene(2), 2)
    pages = np.stack([np.moveaxis(pixels(each.values), -1, 1) for each in (early, late)])
    tifffile.imwrite(TIFF, pages, metadata={"axes": "TZCYX"}, **kind)
    voxseg.refuses(TIFF, "2 volumes")
    assert_labels(voxseg, TIFF, late, "--volume", 1)


def test_spacing_survives(voxseg, scene):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 5}
    tifffile.imwrite(TIFF, pixels(scene.values), imagej=True, resolution=(2, 4), metadata=metadata)
    voxseg.run("segment", TIFF, "-o", "l.tif")
    assert np.array_equal(tifffile.imread("l.tif"), pixels(scene.labels))
    for path in TIFF, "l.tif":
        spacing = json.loads(voxseg.run("info", path, "--json").stdout)["spacing_mm"]
        assert spacing == pytest.approx([5e-4, 2.5e-4, 5e-3])


def test_unequal_pages_are_refused_and_thumbnails_skipped(voxseg, scene):
    tifffile.imwrite(TIFF, pixels(scene.values), metadata=None)
    small = np.zeros((5, 6), "u1")
    tifffile.imwrite(TIFF, small, append=True, subfiletype=1, metadata=None)
    assert_labels(voxseg, TIFF, scene)
    tifffile.imwrite(TIFF, small, append=True, metadata=None)
    voxseg.refuses(TIFF, "page 13 differs")


def test_damaged_and_animated_png(voxseg, flat):
    image = Image.fromarray(pixels(flat.values)[0])
    image.save(PNG)
    whole = PNG.read_bytes()
    for place in [18, 100, -20]:
        damaged = bytearray(whole)
        damaged[place] ^= 4
        voxseg.refuses(write(PNG, damaged), PNG)
        voxseg.refuses(write(PNG, whole[:place]), PNG, "cut short")
    image.save(PNG, save_all=True, append_images=[image.rotate(180)])
    voxseg.refuses(PNG, "animated")


@pytest.mark.parametrize("output", ["l.png", "l.tif"])
@pytest.mark.parametrize("last", [3, 999])
def test_labels_as_a_picture(voxseg, flat, output, last):
    labels = np.array([0, 1, 2, last])
    classes = [{"label": int(labels[k]), "mean": 40 * k - 20, "variance": 9} for k in (1, 2, 3)]
    model = write(Path("model.json"), json.dumps({"classes": classes}).encode())
    done = voxseg.run("classify", save(flat, "v.nii"), "--model", model, "-o", output)
    assert "position" in done.stderr
    assert np.array_equal(Image.open(output), pixels(labels[flat.labels], "u2")[0])


def test_png_holds_one_slice(voxseg, scene):
    assert ".tif" in voxseg.run("segment", save(scene, "v.nii"), "-o", PNG, code=2).stderr
    assert not PNG.exists()


def test_painted_mask_and_indexed_start(voxseg, flat):
    Image.fromarray(pixels(flat.values)[0]).save(PNG)
    inside = np.indices(flat.labels.shape)[1] > 2
    Image.fromarray(pixels(inside[..., None] * [0, 255, 0])[0]).save("mask.png")
    start = Image.fromarray(pixels(flat.labels)[0])
    start.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    start.save("init.png")
    assert_labels(voxseg, PNG, flat.without(~inside), "--mask", "mask.png", "--init", "init.png")
