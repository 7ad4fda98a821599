"""Results that were packed anew, copied, or kept in git are still ours, and no edit is lost."""

import gzip
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from batches import OUT, batch, contents, scan, table
from scene import cut, write
from test_released import RELEASED
from test_replacing import resave_nifti

TABLES = ["--slice-table", "s.tsv", "--component-table", "p.tsv", "--color-table", "c.tsv"]


def repack(path, level=9):
    write(path, gzip.compress(gzip.decompress(path.read_bytes()), level))


def backups():
    return sorted(path.read_bytes() for path in Path().glob(".*.bak"))


def remove_hidden(folder=Path()):
    for path in list(folder.glob(".*")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def check_out_with_crlf(folder):
    """As git does on Windows: without hidden files, and with new modes and times."""
    remove_hidden(folder)
    for path in folder.iterdir():
        data = path.read_bytes()
        path.unlink()
        write(path, data if b"\0" in data else data.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("level", [0, 1, 9])
def test_labels_are_ours_with_any_compressor_or_none(voxseg, level):
    # It has several of the pieces that a seal's digest is made of.
    voxseg.run("phantom", "-o", "v.nii", "--size", "96x96x40")
    words = ["segment", "v.nii", "--stop-after", "kmeans", "--posteriors"]
    voxseg.run(*words, "a.nii.gz", "-o", "l.nii.gz")
    write(Path("b.nii"), gzip.decompress(Path("a.nii.gz").read_bytes()))
    repack(Path("l.nii.gz"), level)
    voxseg.run(*words, "b.nii", "-o", "l.nii.gz")
    write(Path("c.nii.gz"), gzip.compress(Path("b.nii").read_bytes(), level))
    voxseg.run(*words, "c.nii.gz", "-o", "l.nii.gz")
    assert Path("c.nii.gz").read_bytes() == Path("a.nii.gz").read_bytes()
    assert np.array_equal(nib.load("c.nii.gz").dataobj, nib.load("b.nii").dataobj)

    plain = Path("b.nii").read_bytes()
    write(Path("c.nii.gz"), gzip.compress(plain[:-1] + bytes([plain[-1] ^ 1]), level))
    assert "changed" in voxseg.run(*words, "c.nii.gz", "-o", "l.nii.gz", code=4).stderr


def test_a_scan_that_is_packed_anew_is_still_a_scan(voxseg):
    voxseg.run("phantom", "-o", "p.nii.gz", "--size", "9x9x9")
    repack(Path("p.nii.gz"))
    assert "is a scan" in voxseg.run("segment", scan("v.nii"), "-o", "p.nii.gz", code=4).stderr


@pytest.mark.parametrize("copy", [remove_hidden, check_out_with_crlf])
def test_a_copied_run_is_replaced_without_a_word_unless_it_is_edited(voxseg, copy):
    words = ["segment", scan("v.nii"), "-o", "l.nrrd", "--report", "r.json", *TABLES]
    words += ["--save-model", "m.json"]
    voxseg.run(*words)
    copy(Path())
    assert "warning" not in voxseg.run(*words, "-k", 2).stderr
    assert not backups()
    for name in ["s.tsv", "c.tsv", "m.json"]:
        copy(Path())
        path = write(Path(name), Path(name).read_bytes().replace(b"1", b"7"))
        assert name in voxseg.run(*words, code=4).stderr
        path.unlink()
        voxseg.run(*words)


def test_a_table_with_crlf_is_known_by_the_seal_beside_it(voxseg):
    words = ["segment", scan("v.nii"), "-o", "l.nii", *TABLES]
    voxseg.run(*words)
    write(Path("s.tsv"), Path("s.tsv").read_bytes().replace(b"\n", b"\r\n"))
    assert "warning" not in voxseg.run(*words).stderr


def test_tables_that_nothing_vouches_for_are_kept_every_time(voxseg):
    words = ["segment", scan("v.nii"), "-o", "l.nii", *TABLES]
    voxseg.run(*words)
    edits = []
    for note in [b"first\n", b"second\n"]:
        for name in TABLES[1::2]:
            Path(f".{name}.voxseg").unlink()
            edits.append(write(Path(name), Path(name).read_bytes() + note).read_bytes())
        log = voxseg.run(*words).stderr
    assert "kept as .s.tsv.2.bak" in log
    assert backups() == sorted(edits)


def test_each_report_that_was_cut_short_keeps_its_backup(voxseg):
    voxseg.segment(scan("v.nii"))
    kept = []
    for length in [300, 400]:
        kept.append(cut(Path("report.json"), length).read_bytes())
        voxseg.segment("v.nii")
    assert backups() == sorted(kept)


def test_each_surplus_map_keeps_its_backup(voxseg):
    words = ["segment", scan("v.nii"), "-o", "l.nii", "--posteriors", "p%d.nii"]
    kept = []
    for seed in [1, 2]:
        scan("v.nii", seed)
        voxseg.run(*words)
        kept.append(Path("p3.nii").read_bytes())
        voxseg.run(*words, "-k", 2)
    assert backups() == sorted(kept)


def test_a_batch_resumes_after_gzip_and_git(voxseg):
    items = [scan("a.nii"), scan("b.nii", 2), "--slice-table"]
    batch(voxseg, *items)
    rows = table()
    repack(OUT / "a_dseg.nii.gz")
    check_out_with_crlf(OUT)
    assert batch(voxseg, *items) == (0, 2, 0)
    assert table() == rows
    assert batch(voxseg, *items, "--force") == (2, 0, 0)
    assert not [*OUT.rglob("*.bak"), *OUT.glob(".voxseg/earlier/*")]
    resave_nifti(OUT / "a_dseg.nii.gz")
    voxseg.run("batch", *items, "-o", OUT, code=4)


def test_a_releases_batch_is_ours_after_git(voxseg):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    shutil.copytree(RELEASED.with_name("7cb1d1d") / "batch", OUT)
    check_out_with_crlf(OUT)
    assert batch(voxseg, "--list", "list.csv", "other.nii", "--beta", "0.3") == (2, 0, 0)


def annex(path):
    stored = Path(".git/annex/objects", path.name, path.name).absolute()
    stored.parent.mkdir(parents=True)
    path.rename(stored).chmod(0o444)
    path.symlink_to(stored)


@pytest.mark.parametrize("lock", [annex, lambda path: path.chmod(0o444)])
@pytest.mark.parametrize("name", ["l.nii.gz", "s.tsv", ".s.tsv.voxseg"])
def test_a_write_protected_result_is_not_replaced(voxseg, lock, name):
    words = ["segment", scan("v.nii"), "-o", "l.nii.gz", *TABLES]
    voxseg.run(*words)
    lock(Path(name))
    before = contents(Path())
    log = voxseg.run(*words, "-k", 2, "--overwrite", code=4).stderr
    assert f"{name}: it is write-protected" in log
    assert "read NIfTI" not in log
    assert contents(Path()) == before


def test_a_batch_adds_to_annexed_items_and_does_not_redo_them(voxseg):
    batch(voxseg, scan("a.nii"))
    for path in list(OUT.glob("a_*")):
        annex(path)
    before = contents(Path(".git"))
    assert batch(voxseg, "a.nii", scan("b.nii", 2)) == (1, 1, 0)
    assert batch(voxseg, "a.nii", "b.nii", "-k", 2, code=1) == (1, 0, 1)
    assert contents(Path(".git")) == before


def test_a_replaced_file_keeps_its_group(voxseg):
    groups = {*os.getgroups(), *([50] if os.geteuid() == 0 else [])} - {os.getegid()}
    if not groups:
        pytest.skip("the user has one group")
    voxseg.segment(scan("v.nii"))
    os.chown(voxseg.output, -1, min(groups))
    voxseg.segment("v.nii", "-k", 2)
    assert voxseg.output.stat().st_gid == min(groups)


@pytest.mark.parametrize("option", [*TABLES[::2], "--save-model", "--preview"])
def test_a_dash_is_no_files_name(voxseg, option):
    voxseg.refuses(scan("v.nii"), "/dev/stdout", words=[option, "-"], code=2)


@pytest.mark.parametrize("name", ["=1+1", "-2", "@x", "Mar 1"])
def test_a_class_has_one_name_in_all_tables_and_it_is_text(voxseg, name):
    rows = [f'{{"label": {k}, "name": "{name}", "mean": {40 * k}, "variance": 9}}' for k in (1, 2)]
    model = write(Path("m.json"), f'{{"classes": [{",".join(rows)}]}}'.encode())
    voxseg.segment(scan("v.nii"), "--model", model, "--keep-model", *TABLES)
    assert table("c.tsv", Path())[0]["name"] == table("s.tsv", Path())[0]["class"] == f"'{name}"


def preloaded(voxseg, code):
    """An environment in which these functions stand in for the C library's."""
    if voxseg.is_sanitized:
        pytest.skip("a sanitizer must be the first library")
    heads = "".join(
        f"#include <{name}.h>\n" for name in ["stdio", "sys/stat", "sys/syscall", "time", "unistd"]
    )
    write(Path("shim.c"), (heads + code).encode())
    subprocess.run(["cc", "-shared", "-fPIC", "shim.c", "-o", "shim.so"], check=True)
    return os.environ | {"LD_PRELOAD": str(Path("shim.so").absolute())}


def test_folders_are_synced_once_their_files_have_their_names(voxseg):
    env = preloaded(
        voxseg,
        """int fsync(int file) {
             struct stat status;
             fstat(file, &status);
             if (!access("a/l.nii", F_OK) && !access("b/r.json", F_OK))
               fprintf(stderr, "synced %lu\\n", status.st_ino);
             return 0;
           }""",
    )
    folders = [Path("a"), Path("b")]
    for folder in folders:
        folder.mkdir()
    log = voxseg.run("segment", scan("v.nii"), "-o", "a/l.nii", "--report", "b/r.json", env=env)
    assert re.findall(r"synced (\d+)", log.stderr) == [str(each.stat().st_ino) for each in folders]


@pytest.mark.parametrize("days", [1, -1])
def test_another_machines_files_do_not_age_by_this_ones_clock(voxseg, days):
    env = preloaded(
        voxseg,
        f"""int clock_gettime(clockid_t clock, struct timespec* now) {{
              const int status = syscall(SYS_clock_gettime, clock, now);
              if (clock == CLOCK_REALTIME) now->tv_sec += {days} * 86400;
              return status;
            }}""",
    )
    new, old = (write(OUT / f".voxseg-0badf00d-{n}-12345678.part", b"") for n in (1, 2))
    os.utime(old, (new.stat().st_mtime - 7200,) * 2)
    voxseg.run("batch", scan("a.nii"), "-o", OUT, env=env)
    assert list(OUT.glob(".voxseg-*")) == [new]


def test_a_lease_is_refreshed_during_one_long_item(voxseg):
    OUT.mkdir()
    os.mkfifo(OUT / "a_preview.png")
    with subprocess.Popen([voxseg.program, "batch", scan("a.nii"), "-o", OUT]) as process:

        def wait_for(find):
            for _ in range(6000):
                if found := find():
                    return found
                time.sleep(0.02)
            process.kill()
            pytest.fail("it never happened")

        # The item lasts until its preview is read.
        (lease,) = wait_for(lambda: [p for p in OUT.glob(".voxseg/*.claims") if p.stat().st_size])
        os.utime(lease, (0, 0))
        wait_for(lambda: lease.stat().st_mtime)
        (OUT / "a_preview.png").read_bytes()
    assert (process.returncode, lease.exists()) == (0, False)
