"""An installed copy: its command, tests/consumer, and the example in docs/cpp.md."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD
from dicom_files import slices_of, store_all
from heads import Head

ROOT = Path(__file__).parents[2]


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_project_of_its_own_gets_the_commands_labels(voxseg, scene):
    if voxseg.is_sanitized:
        pytest.skip("a plain program cannot load a library that is built with sanitizers")
    run("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("moved").absolute()
    project = Path(shutil.copytree(ROOT / "tests/consumer", "project"))
    page = (ROOT / "docs/cpp.md").read_text()
    (project / "mine.cpp").write_text(re.search(r"```cpp\n(.*?)```", page, re.S)[1])
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(
            "add_executable(mine mine.cpp)\n" + re.search(r"```cmake\n(.*?)```", page, re.S)[1]
        )
    run("cmake", "-S", project, "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "built")

    folder = store_all(slices_of(scene))
    run("built/consumer", folder, "consumed.nii.gz")
    run(prefix / "bin/voxseg", "segment", folder, "-o", "command.nii.gz")
    assert Path("consumed.nii.gz").read_bytes() == Path("command.nii.gz").read_bytes()
    assert subprocess.run(["built/consumer", "absent", "l.nii"], check=False).returncode == 3

    Head(spacing=(3, 3, 3)).save("t1.nii.gz")
    assert run("built/mine") == "2 2\n"
    voxseg.run("segment", "t1.nii.gz", "--preset", "brain", "-o", "command.nii.gz")
    assert Path("labels.nii.gz").read_bytes() == Path("command.nii.gz").read_bytes()
