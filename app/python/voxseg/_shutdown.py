"""Gets daemon threads out of the library before the interpreter ends.

CPython ends such a thread where it next takes the GIL, which aborts the process if C++ frames are
on its stack. Its work would also outlive the libraries, and leave temporary files.
"""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Calls:
    def __init__(self) -> None:
        self._ends: set[threading.Event] = set()
        self._exiting_thread: int | None = None
        atexit.register(self._stop_all)
        # A child has none of its parent's other threads to wait for.
        os.register_at_fork(after_in_child=self._ends.clear)

    def poll(self) -> None:
        """Ends a thread in silence at exit, except the one that runs the exit handlers."""
        if self._exiting_thread not in (None, threading.get_ident()):
            raise SystemExit

    @contextmanager
    def running(self) -> Iterator[None]:
        end = threading.Event()
        try:
            # In this order, a call is either waited for or never begun.
            self._ends.add(end)
            self.poll()
            yield
        finally:
            self._ends.discard(end)
            end.set()

    def _stop_all(self) -> None:
        self._exiting_thread = threading.get_ident()
        for end in self._ends.copy():
            end.wait()


CALLS = _Calls()
