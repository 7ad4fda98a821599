import shlex
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import noise, put
from PIL import Image
from scene import save


def marked_head(spacing):
    """A ball, 120 mm across, whose part to the right, front and top is bright."""
    x, y, z = np.meshgrid(*(np.arange(-64 + s / 2, 64, s) for s in spacing), indexing="ij")
    values = (x**2 + y**2 + z**2 < 60**2) * (100 + 100 * ((x > -20) & (y > -20) & (z > -20)))
    return nib.load(put("head.nii", values + noise(x.shape, 1), spacing))


def preview(voxseg, source, *words):
    voxseg.segment(source, "--preview", "p.png", *words)
    return np.asarray(Image.open("p.png")).astype(int)


@pytest.mark.parametrize("order", [[[0, 1], [1, 1], [2, 1]], [[2, -1], [0, -1], [1, 1]]])
@pytest.mark.parametrize("spacing", [(2, 2, 2), (1, 2, 4)])
def test_slices_are_oriented_and_in_proportion(voxseg, order, spacing):
    marked_head(spacing).as_reoriented(order).to_filename("v.nii")
    picture = preview(voxseg, "v.nii")
    for view in range(3):
        plain = picture[20:300, 380 * view + 20 : 380 * view + 360, 0]
        rows, columns = np.nonzero(plain > 80)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.05)
        # Right, anterior and superior all lie to the left or the top.
        bright_rows, bright_columns = np.nonzero(plain > 200)
        assert bright_rows.mean() < rows.mean() - 15
        assert bright_columns.mean() < columns.mean() - 15
        red, _, blue = picture[440, 380 * view + 150]
        assert red > blue + 50


@pytest.mark.parametrize("shape", [(1, 1, 40), (50, 30, 1), (2, 300, 2)])
@pytest.mark.parametrize("classes", [2, 30])
def test_any_shape_and_number_of_classes(voxseg, shape, classes):
    values = 1e-20 * noise(shape, 1)
    values.flat[3] = np.nan
    assert preview(voxseg, put("v.nii", values), "-k", classes)[:640].std() > 0


def test_colour_tables(voxseg, scene):
    words = [save(scene, "v.nii"), "--preset", "brain", "--color-table"]
    legend = preview(voxseg, *words, "c.txt")[660:720, 25].tolist()
    rows = [shlex.split(line) for line in Path("c.txt").read_text().splitlines()[2:]]
    assert [(row[0], row[7]) for row in rows] == [
        ("1", "CSF"),
        ("2", "grey matter"),
        ("3", "white matter"),
    ]
    assert all(list(map(int, row[1:4])) in legend for row in rows)
    voxseg.segment(*words, "c.ctbl")
    assert Path("c.ctbl").read_text().splitlines()[3].split() == [
        "2",
        "grey_matter",
        *rows[1][1:4],
        "255",
    ]
    voxseg.refuses("v.nii", "p.jpg", words=["--preview", "p.jpg"], code=2)


def test_what_is_masked_out_is_black(voxseg, scene):
    values = scene.values * (np.indices(scene.values.shape)[0] % 2)
    picture = preview(
        voxseg, save(scene.but(values=values.astype(np.int16)), "v.nii"), "--mask", "nonzero"
    )
    assert np.mean(picture[20:300, 20:360, 0] > 0) < 0.5
