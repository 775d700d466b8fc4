"""Standard output for results, and standard error for progress."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_LOG_EVERY_SECONDS = 10.0


def wants_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def show(text: str) -> None:
    """Write a result. A reader that has gone away does not change the exit code."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(message: str) -> None:
    from incql.report.wording import printable

    sys.stderr.write(f"incql: {printable(message)}\n")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives the function that names the current step, which shows once work takes a while."""
    from incql.report.wording import printable

    steps, done, started = ["starting"], threading.Event(), time.monotonic()
    on_terminal = sys.stderr.isatty()

    def tell() -> None:
        wait, has_shown = _QUIET_SECONDS, False
        while not done.wait(wait):
            line = f"incql: {printable(steps[0])[:60]} ({time.monotonic() - started:.0f} s)"
            sys.stderr.write(f"\r{line}\x1b[K" if on_terminal else f"{line}\n")
            sys.stderr.flush()
            wait, has_shown = 0.5 if on_terminal else _LOG_EVERY_SECONDS, True
        if has_shown and on_terminal:
            sys.stderr.write("\r\x1b[K")

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield lambda step: steps.__setitem__(0, step)
    finally:
        done.set()
        teller.join()
