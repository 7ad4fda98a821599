"""Timing whole processes, and printing figures.

A child's peak memory starts from its parent's, so the benchmark itself imports nothing large.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
MOST_RUNS = 11


@dataclass
class Times:
    seconds: list = field(default_factory=list)
    cpu_seconds: list = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def median(self):
        return statistics.median(self.seconds)

    def __str__(self):
        unit, scale = ("s", 1) if self.median >= 0.1 else ("ms", 1000)
        middle, low, high = (figure(scale * s) for s in (self.median, *self.range()))
        spread = f"{low} to {high}" if len(self.seconds) > 1 else "one run"
        return f"{middle} {unit} ({spread})"

    def range(self):
        return min(self.seconds), max(self.seconds)

    def memory(self):
        return f"{self.peak_bytes / 1e6:.0f} MB"

    def add_run(self, commands):
        """Runs the commands one after another, as one measurement."""
        start, cpu_seconds = time.perf_counter(), 0
        for command in commands:
            with tempfile.TemporaryFile("w+") as log:
                child = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
                _, status, usage = os.wait4(child.pid, 0)
                child.returncode = os.waitstatus_to_exitcode(status)
                if child.returncode != 0:
                    log.seek(0)
                    sys.exit(f"{' '.join(child.args)} failed:\n{log.read()}")
            self.peak_bytes = max(self.peak_bytes, 1024 * usage.ru_maxrss)
            cpu_seconds += usage.ru_utime + usage.ru_stime
        self.seconds.append(time.perf_counter() - start)
        self.cpu_seconds.append(cpu_seconds)


def time_in_turn(contenders, enough_seconds):
    """Times each list of commands in turn, so that a drift hits all alike, until it has had
    MOST_RUNS or `enough_seconds`."""
    times = {name: Times() for name in contenders}
    for _ in range(MOST_RUNS):
        for name, commands in contenders.items():
            if sum(times[name].seconds) < enough_seconds:
                times[name].add_run(commands)
    return times


def json_from(*command, given=None):
    words = [str(word) for word in command]
    return json.loads(
        subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def python_with(*modules):
    """An interpreter that has the modules, or None."""
    probe = f"import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, {modules})))"
    tools = HERE.parents[1] / "build/python-tools/bin/python"
    for python in (sys.executable, "/usr/bin/python3", tools):
        if Path(python).exists() and subprocess.run([python, "-c", probe]).returncode == 0:
            return python
    return None


def figure(value):
    """Three digits, without an exponent."""
    return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def print_header(title, *columns):
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells):
    print("| " + " | ".join(str(cell) for cell in cells) + " |")
