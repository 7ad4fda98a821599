import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from batches import OUT, Page, batch, contents, names, scan, table
from phantoms import get, put
from scene import cut, make_scene, save


def phantoms(voxseg, sizes):
    for seed, size in enumerate(sizes):
        voxseg.run("phantom", "-o", f"p{seed}.nii.gz", "--size", size, "--seed", seed)
    return [Path(f"p{seed}.nii.gz") for seed in range(len(sizes))]


@pytest.mark.parametrize("words", [[], ["--preset", "brain", "--max-memory", "1"]])
def test_each_good_item_gets_the_labels_of_segment(voxseg, words):
    items = phantoms(voxseg, ["50x40x30", "21x70x9", "50x40x30", "50x40x30"])
    cut(items[2], 3000)
    assert batch(voxseg, *items, "missing.nii", *words, code=1) == (3, 0, 2)
    for name in ["p0", "p1", "p3"]:
        report = voxseg.segment(f"{name}.nii.gz", *words[:2])
        assert (OUT / f"{name}_dseg.nii.gz").read_bytes() == voxseg.output.read_bytes()
        assert json.loads((OUT / f"{name}_dseg.json").read_text())["classes"] == report["classes"]
        rows = [row for row in table() if row["name"] == name]
        assert [float(row["volume_ml"]) for row in rows] == pytest.approx(
            [row["volume_ml"] for row in report["classes"]]
        )
    assert [row["name"] for row in table("failures.tsv")] == ["p2", "missing"]
    assert not list(OUT.glob("p2*"))


def test_a_second_run_does_only_what_has_changed(voxseg):
    items = [scan("a.nii"), scan("b.nii", 2), scan("c.nii", 3)]
    words = [*items, "--mask", scan("mask.nii")]
    assert batch(voxseg, *words) == (3, 0, 0)
    items[0].touch()
    assert batch(voxseg, *words, "--device", "cpu", "--threads", 1) == (0, 3, 0)
    before = items[1].stat()
    os.utime(scan("b.nii", 4), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert batch(voxseg, *words) == (1, 2, 0)
    (OUT / "a_dseg.nii.gz").unlink()
    cut(OUT / "b_preview.png", 100)
    cut(OUT / "c_dseg.json", 100)
    assert batch(voxseg, *words) == (3, 0, 0)
    scan("mask.nii", 2)
    assert batch(voxseg, *words) == (3, 0, 0)
    for more in (["--force"], ["--beta", 0.2], ["--posteriors"], ["--seed", 2], ["-k", 2]):
        words += more
        assert batch(voxseg, *words) == (3, 0, 0)
        words = [word for word in words if word != "--force"]
    assert get(OUT / "a_probseg.nii.gz").shape[3] == 2


def test_a_failure_hides_old_results_until_it_is_mended(voxseg):
    batch(voxseg, scan("a.nii"), scan("b.nii", 2))
    batch(voxseg, cut(Path("a.nii"), 500), "b.nii", code=1)
    assert (names(), len(table("failures.tsv"))) == (["b"], 1)
    assert batch(voxseg, scan("a.nii"), "b.nii") == (0, 2, 0)
    assert (names(), table("failures.tsv")) == (["a", "b"], [])


def test_killed_ten_times_it_ends_as_an_undisturbed_run(voxseg):
    items = phantoms(voxseg, ["64x64x40", "30x90x20", "64x64x40"] * 6)
    start = time.monotonic()
    batch(voxseg, *items, folder=Path("calm"))
    seconds = time.monotonic() - start
    moments = random.Random(1)
    for _ in range(10):
        words = [voxseg.program, "batch", *items, "-o", OUT, "--quiet"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(0.03, 0.3) * seconds)
            process.kill()
    (OUT / ".voxseg-0123456789abcdef.part").parent.mkdir(exist_ok=True)
    (OUT / ".voxseg-0123456789abcdef.part").write_text("left behind")
    batch(voxseg, *items)
    assert contents(OUT) == contents(Path("calm"))


def test_shards_share_a_folder(voxseg):
    items = [scan(f"{n % 2}/s{n // 2}.nii", n) for n in range(8)]
    batch(voxseg, *items, folder=Path("whole"))
    assert batch(voxseg, *items, "--shard", "1/3") == (3, 0, 0)
    voxseg.run("batch", *items, "--merge", "-o", OUT, code=1)
    words = [voxseg.program, "batch", *items, "-o", OUT, "--shard"]
    assert [shard.wait() for shard in [subprocess.Popen([*words, f"{i}/3"]) for i in (0, 2)]] == [
        0,
        0,
    ]
    assert contents(OUT) == contents(Path("whole"))
    voxseg.run("batch", *items, "--merge", "-o", OUT)
    assert batch(voxseg, *items, "--shard", "9/10") == (0, 0, 0)


def test_names_that_collide_never_overwrite(voxseg):
    items = [scan("a/mri/t1.nii"), scan("b/mri/t1.nii", 2), scan("x.nii"), scan("x.nii.gz", 2)]
    assert batch(voxseg, *items, items[0]) == (4, 0, 0)
    assert names()[:2] == ["a_t1", "b_t1"]
    assert len(set(names())) == 4

    batch(voxseg, items[0])
    first = (OUT / "t1_dseg.nii.gz").read_bytes()
    Path("a").rename("moved")
    assert batch(voxseg, "moved/mri/t1.nii") == (0, 1, 0)
    assert batch(voxseg, items[1]) == (1, 0, 0)
    assert batch(voxseg, items[1]) == (0, 1, 0)
    assert (OUT / "t1_dseg.nii.gz").read_bytes() == first


def test_no_output_replaces_an_input(voxseg):
    items = [scan("a.nii.gz"), scan("a_dseg.nii.gz", 2)]
    before = items[1].read_bytes()
    assert "is an input" in voxseg.run("batch", *items, "-o", ".", code=4).stderr
    assert items[1].read_bytes() == before


@pytest.mark.parametrize("name", ["volumes.tsv", "index.html", "labels.ctbl"])
def test_no_summary_replaces_the_list(voxseg, name):
    Path(name).write_text(f"{scan('a.nii.gz')}\n")
    assert "is an input" in voxseg.run("batch", "--list", name, "-o", ".", code=4).stderr
    assert Path(name).read_text() == "a.nii.gz\n"


def test_what_no_item_can_mend_ends_the_batch(voxseg):
    item = scan("a.nii")
    voxseg.run("batch", item, "-o", item, code=4)
    voxseg.run("batch", item, "-o", OUT, "--device", "cuda:998,999", code=5)
    voxseg.run("batch", item, "-o", OUT, "--model", "none.json", code=3)
    for words in ([], [item, "--shard", "3/3"], [item, "--shard", "1"]):
        voxseg.run("batch", "-o", OUT, *words, code=2)


LISTS = {
    "csv": 'name,channels,mask\none,a.nii;b.nii,m.nii\ntwo,"c, d.nii",\n',
    "excel": "\ufeffsep=;\r\nStudy 7;;;\r\n\r\nMask;Name;Channel 2;Channel 1;\r\n"
    "m.nii; one ;b.nii;a.nii;\r\n;two;;c, d.nii;\r\n;;;;\r\n",
    "tsv": 'name\tage\tchannels\tmask\r"one"\t61\t"a.nii,b.nii"\tm.nii\rtwo\t58\tc, d.nii',
}


@pytest.mark.parametrize("kind", LISTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lists_as_spreadsheets_save_them(voxseg, kind, encoding):
    first, second, _ = (scan(f"data/{name}.nii", n) for n, name in enumerate(["a", "b", "c, d"]))
    mask = save(make_scene().but(values=np.uint8(make_scene(5).labels > 1)), "data/m.nii")
    text = LISTS[kind] if encoding == "utf-8" else LISTS[kind].lstrip("\ufeff")
    Path("data/list.txt").write_bytes(text.encode(encoding))
    assert batch(voxseg, "--list", "data/list.txt") == (2, 0, 0)
    assert names() == ["one", "two"]
    voxseg.segment(first, second, "--mask", mask)
    assert np.array_equal(get(OUT / "one_dseg.nii.gz"), voxseg.labels())
    assert get(OUT / "two_dseg.nii.gz").all()


def test_a_list_of_paths_and_one_with_priors(voxseg):
    Path("list.txt").write_text(f"{scan('a.nii')}\n\n{scan('b.nii').absolute()}\n")
    assert batch(voxseg, "--list", "list.txt") == (2, 0, 0)
    scene = make_scene()
    for k in (1, 2, 3):
        save(scene.but(values=np.uint8(scene.labels == k)), f"p{k}.nii")
    Path("list.txt").write_text("channels,priors,name\na.nii,p3.nii;p2.nii;p1.nii,../up\n")
    batch(voxseg, "--list", "list.txt", "--prior-weight", 0.6)
    assert np.array_equal(get(OUT / ".._up_dseg.nii.gz"), 4 - scene.labels)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("name,scan\na,a.nii\n", "no column"),
        ("name,channels\na,a.nii,b.nii\n", "line 2 has 3 cells"),
        ("name,channels\n\na,\n", "line 3 names no file"),
        ('name,channels\n"a,a.nii\n', "never closed"),
        ("name,channels\n", "lists nothing"),
        ("channel 1,channel 2\n,b.nii\n", "line 2 skips"),
        ("PK\3\4", "CSV or TSV"),
    ],
)
def test_wrong_lists_are_refused(voxseg, text, says):
    Path("list.csv").write_text(text)
    message = voxseg.run("batch", "--list", "list.csv", "-o", OUT, code=3).stderr
    assert "list.csv" in message
    assert says in message


def test_names_stay_text_and_trouble_comes_first(voxseg):
    plain = ["sub-01", "<script>&amp;#?%20", 'a"b,c', "größe"]
    converted = ["=1+1", "@x", "007", "1e5", "3-4", "MAR1"]
    items = [scan(f"{name}.nii") for name in plain + converted]
    large = put("large.nii", make_scene().values, (3, 3, 3))
    batch(voxseg, *items, large, "<b>.nii", code=1)
    assert names() == [*plain, *(f"'{name}" for name in converted), "large"]
    page = Page(OUT / "index.html")
    assert page.headings == ["<b>", "large", *plain, *converted]
    assert (page.tags.count("script"), page.tags.count("b")) == (1, 0)
    assert all((OUT / link).is_file() for link in page.links)


def test_memory_does_not_grow_with_the_items(voxseg):
    if voxseg.is_sanitized:
        pytest.skip("AddressSanitizer holds on to freed memory")
    (source,) = phantoms(voxseg, ["48x48x24"])

    def peak_kib(count):
        items = [shutil.copy(source, f"{n}.nii.gz") for n in range(count)]
        words = ["batch", *items, "-o", f"out{count}", "--no-preview", "-q", "--threads", "2"]
        process = os.posix_spawn(voxseg.program, ["voxseg", *words, "--sweeps", "2"], os.environ)
        _, status, usage = os.wait4(process, 0)
        assert status == 0
        return usage.ru_maxrss

    # Keeping as little as each item's labels would take 50 MB.
    assert peak_kib(1000) < peak_kib(50) + 15_000


def test_results_among_the_scans_are_no_items_and_stale_ones_are_set_aside(voxseg):
    batch(voxseg, scan("out/a.nii.gz"), "--posteriors")
    assert batch(voxseg, *OUT.glob("*.nii.gz"), "--uncertainty") == (1, 0, 0)
    assert (OUT / "a_probseg.nii.gz").exists()
    log = voxseg.run("batch", *OUT.glob("*.nii.gz"), "-k", 2, "-o", OUT).stderr
    assert names() == ["a"]
    assert "a_probseg.nii.gz is from an earlier run" in log
    assert not (OUT / "a_probseg.nii.gz").exists()
    assert get(OUT / ".voxseg/earlier/a_probseg.nii.gz").shape[3] == 3
    voxseg.run("batch", "out/a.nii.gz", "--merge", "-o", OUT, code=3)
    assert names() == ["a"]


def test_a_list_gives_each_item_its_own_voxels_to_ignore(voxseg):
    values = np.repeat([10, 20, 30, 500], 50).reshape(20, 10, 1) + np.eye(20, 10)[..., None]
    put("v.nii", values)
    put("lesion.nii", values > 100)
    Path("list.csv").write_text("name,channels,Ignore\na,v.nii,lesion.nii\nb,v.nii,\n")
    batch(voxseg, "--list", "list.csv")
    assert np.array_equal(get(OUT / "a_dseg.nii.gz"), np.minimum(values // 10, 3))
    assert np.array_equal(get(OUT / "b_dseg.nii.gz") == 3, values > 100)
