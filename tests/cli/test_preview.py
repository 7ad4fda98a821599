import shlex
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from heads import Head
from phantoms import get, noise, put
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
    large = [picture[22:318, 380 * view + 22 : 380 * view + 358] for view in range(3)]
    for panel in large:
        rows, columns = np.nonzero(panel.max(-1) > 55)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.06)
        # Right, anterior and superior all lie to the left or the top.
        bright_rows, bright_columns = np.nonzero(panel.min(-1) > 140)
        assert bright_rows.mean() < rows.mean() - 15
        assert bright_columns.mean() < columns.mean() - 15
        # The scan shows, and only the borders have colour.
        assert 0.005 < np.mean(np.ptp(panel, axis=-1) > 40) < 0.06
    small = [picture[340:530, 190 * i : 190 * i + 190] for i in range(6)]
    yellow = [np.sum(panel[..., 0] > panel[..., 2] + 50) for panel in small]
    assert yellow[1] < yellow[2] < yellow[3] > yellow[5]


@pytest.mark.parametrize("shape", [(1, 1, 40), (50, 30, 1), (2, 300, 2)])
@pytest.mark.parametrize("classes", [2, 30])
def test_any_shape_and_number_of_classes(voxseg, shape, classes):
    values = 1e-20 * noise(shape, 1)
    values.flat[3] = np.nan
    assert preview(voxseg, put("v.nii", values), "-k", classes)[:640].std() > 0


def test_colour_tables(voxseg, scene):
    words = [save(scene, "v.nii"), "--preset", "brain", "--color-table"]
    legend = preview(voxseg, *words, "c.txt")[737:797, 25].tolist()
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


def test_what_a_mask_has_missed_is_seen_and_what_has_no_data_is_black(voxseg):
    values = np.asarray(marked_head((2, 2, 2)).dataobj).copy()
    hole = np.zeros(values.shape, bool)
    hole[26:38, 26:38, 26:38] = True
    source = put("v.nii", values, (2, 2, 2))
    masked = preview(voxseg, source, "--mask", put("m.nii", ~hole, (2, 2, 2)))
    assert masked[170, 190].min() > 140
    assert preview(voxseg, put("v.nii", np.where(hole, np.nan, values)))[170, 190].max() == 0


def test_structures_get_a_row_of_their_own(voxseg):
    words = [Head(spacing=(3, 3, 3)).save("head.nii"), "--preset", "brain"]
    plain = preview(voxseg, *words)
    picture = preview(voxseg, *words, "--structures", "s.nii")
    assert np.array_equal(picture[: len(plain)], plain)
    swatches = {tuple(pixel) for left in (25, 405, 785) for pixel in picture[1275:, left]}
    assert len(swatches) > len(np.unique(get("s.nii"))) - 3
