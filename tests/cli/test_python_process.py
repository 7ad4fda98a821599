"""The Python package as a guest in its process: threads, signals, the exit and the console."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import noise
from python_package import WARNINGS_FAIL, package, run_python, segment

pytestmark = WARNINGS_FAIL

PRELUDE = """
import os, threading, time, numpy, voxseg
values = numpy.random.default_rng(1).normal(size=(64, 64, 64))

def endless(**keywords):
    voxseg.segment(values, optimizer="gibbs", cooling=1, t0=50, sweeps=10**6, **keywords)

def get_going(work):
    start = time.process_time()
    threading.Thread(target=work, daemon=True).start()
    while time.process_time() < start + 0.2:
        time.sleep(0.01)
"""


def test_warnings_go_through_warnings_and_nothing_is_printed(scene, capfd):
    with pytest.warns(package.SegmentationWarning, match="no human head") as caught:
        result = segment(scene.values, preset="brain")
    assert [str(each.message) for each in caught] == result.report["warnings"]
    assert caught[0].filename == __file__
    assert capfd.readouterr() == ("", "")


def digest_for(seed):
    return segment(noise((40, 30, 20), 1), seed=seed, threads=1 + seed % 3).report["labels_digest"]


def test_threads_and_forked_processes_get_their_own_labels():
    expected = [digest_for(seed) for seed in range(12)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(digest_for, range(12))) == expected
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(digest_for, range(12)).get(60) == expected


def test_ctrl_c_stops_a_call_during_which_other_threads_run(scene):
    def interrupt():
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = {"optimizer": "gibbs", "cooling": 1, "t0": 50, "sweeps": 10**6}
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        segment(noise((99, 99, 99), 1), output="l.nii", **endless)
    signal.signal(signal.SIGINT, earlier)
    assert not list(Path().iterdir())
    assert np.array_equal(segment(scene.values).labels, scene.labels)


def test_nothing_is_printed_of_a_header_that_nibabel_would_mend(scene, caplog):
    image = nib.Nifti1Image(scene.values, scene.affine)
    image.header["pixdim"][1] *= -1
    assert np.array_equal(segment(image).labels, scene.labels)
    assert not caplog.records


@pytest.mark.parametrize(
    "work",
    [
        "endless(output='l.nii')",
        "[voxseg.segment(values[:9, :9, :9]) for _ in range(10**9)]",
        "[each.save('l.nii.gz') for each in [voxseg.segment(values)] * 10**6]",
    ],
)
def test_a_daemon_thread_in_a_call_lets_the_interpreter_end(work):
    done = run_python(
        PRELUDE
        + f"""
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

# So that a call would return while the interpreter is being finalised.
import builtins
builtins.slow = Slow()
get_going(lambda: {work})
"""
    )
    assert done.stderr == ""
    assert {path.name for path in Path().iterdir()} <= {"l.nii.gz"}


def test_exit_handlers_may_call_and_forked_children_may_exit():
    handler = "import atexit; atexit.register(lambda: print(voxseg.segment(values).labels.shape))"
    done = run_python(
        handler + PRELUDE + "get_going(endless)\nif os.fork(): assert os.wait()[1] == 0"
    )
    assert done.stdout == "(64, 64, 64)\n" * 2


def test_a_calls_threads_do_not_limit_anothers():
    done = run_python(
        PRELUDE
        + """
get_going(lambda: endless(threads=1, device="cpu"))
alone = len(os.listdir("/proc/self/task"))
threads = os.cpu_count() + 2
voxseg.segment(numpy.tile(values, (2, 2, 2)), threads=threads, device="cpu")
print(len(os.listdir("/proc/self/task")) > alone + 1)
"""
    )
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_one_thread_starts_no_workers_even_for_the_atlas():
    done = run_python(
        PRELUDE
        + """
before = len(os.listdir("/proc/self/task"))
voxseg.segment(values + 9, preset="brain", threads=1, device="cpu")
while len(os.listdir("/proc/self/task")) > before:
    time.sleep(0.01)
print("none is left")
"""
    )
    assert done.stdout == "none is left\n"
