import os
import resource
import signal
import stat
import subprocess
import time
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from conftest import assert_same_place
from dicom_files import slices_of, store_all
from scene import patch_header, save, write

V = Path("v.nii")
SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]
SHEAR = np.array([[1, 0, 0, 0], [0, 1, 0.8, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def names():
    return sorted(path.name for path in Path().iterdir())


SOURCES = {
    "nifti": lambda scene: save(scene, V),
    "stale pixdim": lambda scene: patch_header(save(scene, V), qform_code=0, pixdim=[1] * 8),
    "dicom": lambda scene: store_all(slices_of(scene)),
    "rounded dicom": lambda scene: store_all(slices_of(scene, digits=3)),
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("source", SOURCES)
def test_plain_itk_reads_the_labels_in_place(voxseg, scene, plain_itk, source, suffix):
    voxseg.run("segment", SOURCES[source](scene), "-o", "labels" + suffix)
    assert_same_place(*plain_itk("labels" + suffix), scene)


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_a_file_that_is_deflated_in_pieces_is_one_stream_with_any_threads(voxseg, suffix):
    # Noise hardly shrinks, and the blank half shrinks to nothing.
    values = np.random.default_rng(1).random((128, 128, 81), np.float32)
    values[..., 40:] = 0
    nib.save(nib.Nifti1Image(values, np.eye(4)), V)
    words = ["segment", V, "-o", "l.nii", "--mask", "nonzero", "--stop-after", "em", "--posteriors"]
    voxseg.run(*words, "plain.nii")
    for threads in (1, 3):
        voxseg.run(*words, f"{threads}{suffix}", "--threads", threads)
    whole = Path("1" + suffix).read_bytes()
    assert whole == Path("3" + suffix).read_bytes()
    head_end = {".nii.gz": b"", ".nrrd": b"\n\n", ".mha": b"= LOCAL\n"}[suffix]
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS)
    plain = stream.decompress(whole[whole.index(head_end) + len(head_end) :])
    assert (stream.eof, stream.unused_data) == (True, b"")
    assert plain.endswith(Path("plain.nii").read_bytes()[352:])


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_shear_survives(voxseg, scene, plain_itk, suffix):
    scene = scene.but(affine=scene.affine @ SHEAR)
    voxseg.run("segment", save(scene, V), "-o", "labels" + suffix)
    assert_same_place(*plain_itk("labels" + suffix), scene)


@pytest.mark.parametrize(
    ("output", "code", "says"),
    [
        ("nowhere/labels.nii", 4, "folder does not exist"),
        ("folder.nii", 4, "is a folder"),
        ("x" * 300 + ".nii", 4, "shorter"),
        ("labels.jpg", 2, ".nii.gz"),
    ],
)
def test_outputs_are_checked_before_the_input(voxseg, output, code, says):
    Path("folder.nii").mkdir()
    assert says in voxseg.run("segment", "absent.nii", "-o", output, code=code).stderr


def test_read_only_folder(voxseg):
    if os.geteuid() == 0:
        pytest.skip("root may write anywhere")
    Path("locked").mkdir(mode=0o555)
    assert "permissions" in voxseg.run("segment", "absent", "-o", "locked/l.nii", code=4).stderr


def test_an_input_is_never_replaced(voxseg, scene):
    before = save(scene, V).read_bytes()
    save(scene, "mask.nii")
    Path("link.nii").symlink_to(V)
    os.link(V, "hard.nii")
    for output in [V, "./v.nii", "link.nii", "hard.nii", "mask.nii"]:
        done = voxseg.run("segment", V, "--mask", "mask.nii", "-o", output, code=4)
        assert "is an input" in done.stderr
    voxseg.refuses(store_all(slices_of(scene)), "input", words=["--report", "scan/003.dcm"], code=4)
    voxseg.refuses(V, "two outputs", words=["--report", voxseg.output], code=2)
    assert V.read_bytes() == before


def test_replacing_keeps_links_and_permissions(voxseg, scene):
    target = write(Path("store/old.nii.gz"), bytes(99999))
    target.chmod(0o640)
    voxseg.output.symlink_to(target)
    voxseg.reads(save(scene, V), scene, "--overwrite")
    assert voxseg.output.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_full_disk_keeps_the_earlier_result(voxseg, scene, suffix):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    output = write(Path("labels" + suffix), b"earlier")
    words = [save(scene, V), "-o", output, "--overwrite"]
    done = voxseg.run("segment", *words, code=4, preexec_fn=limit_files)
    assert f"{output}: it cannot be written" in done.stderr
    assert output.read_bytes() == b"earlier"
    assert names() == [output.name, V.name]


def test_a_failed_report_keeps_the_earlier_labels(voxseg, scene):
    output = write(Path("labels.nii"), b"earlier")
    done = voxseg.run(
        "segment", save(scene, V), "-o", output, "--overwrite", "--report", "/dev/full", code=4
    )
    assert "Free some space" in done.stderr
    assert output.read_bytes() == b"earlier"
    assert names() == [output.name, V.name]


def test_standard_output(voxseg, scene):
    done = voxseg.run("segment", save(scene, V), "-o", "l.nii", "--report", "/dev/stdout")
    assert done.stdout.startswith('{\n  "format": 1')
    with Path("/dev/full").open("w") as full:
        assert "standard output" in voxseg.run("info", V, stdout=full, code=4).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interruption_keeps_the_earlier_result(voxseg, scene, ending):
    # A report to a pipe that nobody reads holds the program between writing and renaming.
    output = write(Path("labels.nii"), b"earlier")
    os.mkfifo("pipe")
    command = [
        voxseg.program,
        "segment",
        save(scene, V),
        "-o",
        output,
        "--overwrite",
        "--report",
        "pipe",
    ]
    before = names()
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while names() == before and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(ending)
    assert process.returncode == -ending
    assert output.read_bytes() == b"earlier"
    assert names() == before or ending == signal.SIGKILL
