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


@pytest.mark.parametrize(("offset", "slope"), [(-32768, 1), (5.5, -0.25)])
def test_imagejs_calibration(voxseg, scene, offset, slope):
    stored = scene.scaled(1, 32700)
    line = {"axes": "ZYX", "cf": 0, "c0": offset, "c1": slope}
    tifffile.imwrite(TIFF, pixels(stored.values, "u2"), imagej=True, metadata=line)
    assert_labels(voxseg, TIFF, stored.scaled(slope, offset))
    tifffile.imwrite(TIFF, pixels(stored.values, "u2"), imagej=True, metadata=line | {"cf": 4})
    voxseg.refuses(TIFF, "no straight line")


@pytest.mark.parametrize(
    ("options", "metadata", "spacing"),
    [
        (
            {"imagej": True, "resolution": (0.01, 0.02)},
            {"unit": "nm", "zunit": "micron", "spacing": 2},
            [1e-4, 5e-5, 2e-3],
        ),
        (
            {"imagej": True, "resolution": (2, 2)},
            {"unit": "\\u00B5m", "yunit": "mm"},
            [5e-4, 0.5, 1e-3],
        ),
        ({"resolution": (2, 4)}, {"unit": "um", "spacing": 3}, [5e-4, 2.5e-4, 3e-3]),
        ({"imagej": True, "resolution": (72, 72)}, {"unit": "inch"}, [1, 1, 1]),
        ({"resolution": (96, 96), "resolutionunit": "INCH"}, {}, [1, 1, 1]),
        ({"resolution": (28.35, 28.35), "resolutionunit": "CENTIMETER"}, {}, [1, 1, 1]),
        ({"resolution": (2540, 2540), "resolutionunit": "INCH"}, {}, [0.01, 0.01, 1]),
        (
            {"ome": True},
            {
                "PhysicalSizeX": 2,
                "PhysicalSizeY": 30,
                "PhysicalSizeYUnit": "Å",
                "PhysicalSizeZ": 4,
                "PhysicalSizeZUnit": "µm",
            },
            [2e-3, 3e-6, 4e-3],
        ),
    ],
    ids=str,
)
def test_units_and_resolutions(voxseg, scene, options, metadata, spacing):
    tifffile.imwrite(TIFF, pixels(scene.values), metadata={"axes": "ZYX"} | metadata, **options)
    assert voxseg.info(TIFF)["spacing_mm"] == pytest.approx(spacing, rel=1e-5)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [{"imagej": True}, {}], ids=str)
def test_a_large_stack_has_one_directory(voxseg, scene, order, kind):
    two = channels_of(scene, 2)
    pages = np.ascontiguousarray(np.moveaxis(pixels(two.values, "u2"), -1, 1))
    tifffile.imwrite(TIFF, pages, truncate=True, byteorder=order, metadata={"axes": "ZCYX"}, **kind)
    assert_labels(voxseg, TIFF, two)
    voxseg.refuses(cut(TIFF, -2000), "claims 24 pages")


@pytest.mark.parametrize("order", ["Channel,Z", "Z,Channel", "Unknown,Channel"])
def test_imagej2_lists_its_axes(voxseg, scene, order):
    two = channels_of(scene, 2)
    is_slowest = order.endswith("Channel")
    pages = np.moveaxis(pixels(two.values), -1, 0 if is_slowest else 1).reshape(24, 20, 24)
    text = (
        f"SCIFIO=0.46.0\naxes=X,Y,{order}\nlengths=24,20,{'12,2' if is_slowest else '2,12'}\n"
        "scales=0.5,0.25,2.0,2.0\nunits=micron,\\u00B5m,mm,mm\nimages=24\n"
    )
    tifffile.imwrite(TIFF, pages, description=text, metadata=None)
    spacing = assert_labels(voxseg, TIFF, two)["grid"]["spacing_mm"]
    assert spacing == pytest.approx([5e-4, 2.5e-4, 2 if "Z" in order else 1])


@pytest.mark.parametrize("path", [PNG, TIFF])
@pytest.mark.parametrize("colour", [(1, 1, 1), (0, 1, 0), (1, 0.5, 0)])
def test_a_palette_that_only_tints_leaves_one_channel(voxseg, flat, path, colour):
    image = Image.fromarray(pixels(flat.values)[0])
    image.putpalette(np.outer(range(256), colour).astype("u1").tobytes())
    image.save(path)
    assert assert_labels(voxseg, path, flat)["channels"] == 1


def test_an_unknown_unit_of_resolution_is_not_inches(voxseg, scene):
    tifffile.imwrite(TIFF, pixels(scene.values), resolution=(2, 2), resolutionunit=5)
    voxseg.refuses(TIFF, "unit of length")
    assert voxseg.info(TIFF, "--spacing", "2x3x4")["spacing_mm"] == pytest.approx([2, 3, 4])


def test_ome_says_where_each_page_belongs(voxseg, scene):
    def ome(body, images=1):
        image = (
            "<o:Image ID='i'><o:Pixels DimensionOrder = 'XYZCT' SizeX='24' SizeY='20'\nSizeZ='12' "
            f"SizeC='1' SizeT='1'>{body}</o:Pixels></o:Image>"
        )
        text = (
            f"<?xml version='1.0'?><!-- SizeZ=\"3\" --><o:OME xmlns:o='o'>{image * images}</o:OME>"
        )
        tifffile.imwrite(TIFF, pixels(scene.values)[::-1], description=text, metadata=None)
        return TIFF

    assert_labels(
        voxseg, ome("".join(f"<o:TiffData IFD='{11 - z}' FirstZ='{z}'/>" for z in range(12))), scene
    )
    voxseg.refuses(ome("", images=2), "2 separate images")
    voxseg.refuses(
        ome("".join(f"<o:TiffData><o:UUID>{n}</o:UUID></o:TiffData>" for n in "ab")),
        "several files",
    )


def test_png_of_one_bit_keeps_its_values(voxseg, flat):
    Image.fromarray(pixels(flat.labels)[0] > 1).save(PNG)
    assert voxseg.info(PNG)["range"] == [0, 1]


def slice_files(scene, pattern, numbers):
    Path("slices").mkdir(exist_ok=True)
    paths = [Path("slices", pattern.format(number)) for number in numbers]
    for path, page in zip(paths, pixels(scene.values), strict=True):
        Image.fromarray(page).save(path)
    return paths


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("s{}.tif", range(1, 13)),
        ("scan 2_rec{:04}.PNG", range(95, 107)),
        ("{0:04}_IM{0:04}.tif", range(1, 13)),
        ("{}_v1.tiff", range(0, 60, 5)),
    ],
)
def test_a_folder_of_slices_is_a_stack(voxseg, scene, pattern, numbers):
    paths = slice_files(scene, pattern, numbers)
    Image.new("L", (5, 5)).save("slices/overview.png")
    write(Path("slices/scan.log"), b"settings")
    report = assert_labels(voxseg, "slices", scene, "--spacing", "0.5x0.25x2")
    assert report["grid"]["spacing_mm"] == [0.5, 0.25, 2]
    voxseg.refuses(paths[0], "folder", words=paths[1:])
    paths[4].unlink()
    voxseg.refuses("slices", "1 of its 12 slices")
    gap = scene.without(np.indices(scene.labels.shape)[2] == 4)
    assert_labels(voxseg, "slices", gap, "--allow-uneven-slices")
    Image.new("L", (5, 5)).save(paths[4])
    voxseg.refuses("slices", paths[4], "size")
    voxseg.refuses(write(paths[4], b"").parent, paths[4], "empty")


@pytest.mark.parametrize("other", ["z{}_c2.tif", "mask{}.tif"])
def test_a_folder_with_two_stacks_is_refused(voxseg, scene, other):
    slice_files(scene, "z{}_c1.tif", range(12))
    slice_files(scene, other, range(12))
    voxseg.refuses("slices", "a folder of its own")


def test_pictures_that_are_named_as_channels_are_channels(voxseg, flat):
    three = channels_of(flat, 3)
    for pattern, words in ("a7_ch{}.png", []), ("a{}.png", ["--channels"]):
        paths = [pattern.format(n) for n in range(3)]
        for n, path in enumerate(paths):
            Image.fromarray(pixels(three.values[..., n])[0]).save(path)
        assert_labels(voxseg, paths[0], three, *paths[1:], *words)
        if not words:
            voxseg.refuses(".", "named as channels")


def test_spacing_is_for_files_that_state_none(voxseg, scene):
    tifffile.imwrite(TIFF, pixels(scene.values))
    assert "--spacing" in voxseg.segment(TIFF)["warnings"][0]
    assert not voxseg.segment(TIFF, "--spacing", "1x1x2")["warnings"]
    for dpi in (25.4, 600):
        tifffile.imwrite(TIFF, pixels(scene.values), resolution=(dpi, dpi), resolutionunit="INCH")
        assert voxseg.info(TIFF, "--spacing", "3x3x2")["spacing_mm"] == pytest.approx([3, 3, 2])
    voxseg.refuses(save(scene, "v.nii"), "0.9x1.1x2.5", words=["--spacing", "1x1x2"])
    plain = save(scene.but(affine=np.eye(4)), "v.nii")
    voxseg.reads(
        plain, scene.but(affine=np.diag([1, 1, 2, 1])), "--spacing", "1x1x2", "--mask", plain
    )
