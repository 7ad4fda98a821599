"""The command in a wheel. It lies outside the package, whose imports would slow every start."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "voxseg", "bin", "voxseg")  # noqa: PTH118, PTH120
    os.execv(program, ["voxseg", *sys.argv[1:]])
