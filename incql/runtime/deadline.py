"""Stopping an engine when a run's time is up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from incql.ir.errors import DeadlineError, IncqlError

# An interrupt that arrives between two queries is lost, so it is repeated.
_REPEAT_SECONDS = 0.05


class Deadline:
    def __init__(self, seconds: float | None, interrupt: Callable[[], None]) -> None:
        self._seconds = seconds
        self._ends = None if seconds is None else time.monotonic() + seconds
        self._interrupt = interrupt

    def refuse_if_passed(self) -> None:
        if self._ends is not None and time.monotonic() >= self._ends:
            raise DeadlineError(f"the timeout of {self._seconds:g} s stopped the run", status=404)

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Interrupt the engine if the deadline passes inside the block."""
        if self._ends is None:
            yield
            return
        self.refuse_if_passed()
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(done, self._ends), daemon=True)
        watcher.start()
        try:
            yield
        except IncqlError:
            self.refuse_if_passed()
            raise
        finally:
            done.set()
            watcher.join()

    def _watch(self, done: threading.Event, ends: float) -> None:
        wait = min(ends - time.monotonic(), threading.TIMEOUT_MAX)
        while not done.wait(max(wait, 0)):
            self._interrupt()
            wait = _REPEAT_SECONDS
