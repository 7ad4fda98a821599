"""The Python package, as the build lays it out in VOXSEG_BUILD/python."""

import os
import subprocess
import sys

import pytest
from conftest import BUILD

sys.path.insert(0, str(BUILD / "python"))
package = pytest.importorskip("voxseg", reason="the Python package is not built")
segment = package.segment
ENVIRONMENT = os.environ | {"PYTHONPATH": str(BUILD / "python")}
WARNINGS_FAIL = pytest.mark.filterwarnings("error::voxseg.SegmentationWarning")


def run_python(program):
    """In an interpreter of its own, which must end well."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done
