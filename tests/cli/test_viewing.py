"""Outputs as other tools take them: 3D Slicer's readers, pipelines and a browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from batches import OUT, batch, scan, table
from conftest import assert_same_place
from phantoms import get, put
from scene import LPS, make_scene, save, write


def test_slicers_readers_find_names_colours_and_geometry(voxseg, scene):
    slicerio = pytest.importorskip("slicerio")
    names = ["a := b", "Liquor, außen", ""]
    classes = [
        {"label": label, "mean": mean, "variance": 9, "name": name}
        for label, mean, name in zip([2, 7, 300], [20, 60, 100], names, strict=True)
    ]
    model = write(Path("m.json"), json.dumps({"classes": classes}).encode())
    words = ["--model", model, "-o", "l.seg.nrrd", "--color-table", "c.ctbl"]
    for _ in range(2):
        voxseg.run("classify", save(scene, "v.nii"), *words)
    read = slicerio.read_segmentation("l.seg.nrrd")
    segments = read["segments"]
    assert [each["labelValue"] for each in segments] == [2, 7, 300]
    assert [each["name"] for each in segments][::2] == ["a := b", "label 300"]
    assert "Segment1_Name:=Liquor, außen\n".encode() in Path("l.seg.nrrd").read_bytes()
    colours = [line.split()[2:5] for line in Path("c.ctbl").read_text().splitlines()[2:]]
    assert np.allclose([each["color"] for each in segments], np.float32(colours) / 255, atol=1e-5)
    labels = np.array([0, 2, 7, 300])[scene.labels]
    assert_same_place(read["voxels"], LPS @ read["ijkToLPS"], scene.but(labels=labels))
    voxseg.reads("v.nii", scene, "--mask", "l.seg.nrrd")


@pytest.mark.parametrize("option", ["--posteriors", "--fractions"])
def test_a_file_for_each_class(voxseg, scene, option):
    source = save(scene, "v.nii")
    voxseg.segment(source, option, "all.nii")
    voxseg.segment(source, option, "p%02d.nii.gz", "-k", 4)
    assert "p04.nii.gz" in voxseg.segment(source, option, "p%02d.nii.gz")["warnings"][0]
    files = sorted(Path().glob("p*"))
    assert [file.name for file in files] == ["p01.nii.gz", "p02.nii.gz", "p03.nii.gz"]
    assert np.array_equal(np.stack([get(file) for file in files], -1), get("all.nii"))
    voxseg.refuses(
        source, "is an input", words=["--priors", "p%02d.nii.gz", option, "p%02d.nii.gz"], code=4
    )
    write(Path("q3.nii"), b"mine")
    voxseg.refuses(source, "q3.nii", words=[option, "q%d.nii"], code=4)


def test_the_report_on_standard_output(voxseg, scene):
    expected = voxseg.segment(save(scene, "v.nii"), "--save-model", "m.json")
    for words in (["segment"], ["classify", "--model", "m.json"]):
        printed = json.loads(voxseg.run(*words, "v.nii", "-o", "l.nii", "--report", "-").stdout)
        assert printed["labels_digest"] == expected["labels_digest"]
    assert not Path("-").exists()


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    program = shutil.which("chromedriver")
    if not program:
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for word in ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1500,900"]:
        options.add_argument(word)
    driver = webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(program))
    yield driver
    driver.quit()


def test_a_page_of_500_items_in_a_browser(voxseg, browser):
    markup = ["<img src=x onerror=alert(1)>", "<script>alert(2)<\\script>", "'\"><b>&amp;", "<!--"]
    sizes = np.random.default_rng(1).uniform(0.95, 1.05, 500)
    sizes[77] = 2
    names = [*markup, *(f"s{n}" for n in range(len(markup), 500))]
    values = make_scene().values[:, ::4, ::3]
    items = [
        put(f"{name}.nii", values, (1, 1, size)) for name, size in zip(names, sizes, strict=True)
    ]
    write(items[300], b"damaged")
    write(items[400], items[400].read_bytes() + bytes(601))
    batch(voxseg, *items, "--stop-after", "kmeans", code=1)
    browser.get((OUT / "index.html").absolute().as_uri())

    def shown(what):
        return browser.execute_script(
            f"return [...document.querySelector('tbody').rows].map(row => {what})"
        )

    order = shown("row.cells[0].textContent")
    assert order[:7] == ["s300", "s77", "s400", *markup]
    assert [text.split(":")[0] for text in shown("row.cells[1].textContent")[:3]] == [
        "Failed",
        "Unusual",
        "Warning",
    ]
    assert browser.execute_script("return [document.scripts.length, document.images.length]") == [
        1,
        499,
    ]
    loaded = shown("row.querySelector('img')?.naturalWidth > 0")
    assert all(loaded[1:4])
    assert sum(loaded) < 100
    volumes = {
        row["name"].removeprefix("'"): float(row["volume_ml"])
        for row in table()
        if row["label"] == "2"
    }
    heading = browser.find_element("xpath", "//th[contains(., 'label 2')]")
    for is_falling in (False, True):
        heading.click()
        *done, last = shown("row.cells[0].textContent")
        assert [volumes[name] for name in done] == sorted(volumes.values(), reverse=is_falling)
        assert last == "s300"
    browser.find_element("xpath", "//th[contains(., 'name')]").click()
    assert shown("row.cells[0].textContent")[-2:] == ["s498", "s499"]


def test_a_page_without_previews_or_results(voxseg, browser):
    batch(voxseg, scan("a.nii"), "absent.nii", "--no-preview", code=1)
    browser.get((OUT / "index.html").absolute().as_uri())
    assert browser.execute_script(
        "return [...document.querySelectorAll('tr')].map(row => row.cells.length)"
    ) == [5, 5, 5]
