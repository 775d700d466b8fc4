"""Standard output for results, and standard error for progress."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import TextIO

import click

_QUIET_SECONDS = 2.0
_LOG_EVERY_SECONDS = 10.0
# The words of the command line. Any of them may hold a password, and be quoted back.
ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


def without_passwords(message: str) -> str:
    from incql.ir.locations import Location

    hidden = reduce(lambda text, word: Location(word).hidden_in(text), ARGUMENTS.get(), message)
    return without_quoted_passwords(hidden)


def without_quoted_passwords(output: str) -> str:
    """For a report, in which a word that happens to be a password is most likely data."""
    from incql.ir.locations import Location

    # `${env.NAME}` can put a variable's URL where an error quotes it.
    urls = (each for each in os.environ.values() if "://" in each)
    words = map(Location, (*ARGUMENTS.get(), *urls))
    return reduce(lambda text, word: word.hidden_where_quoted(text), words, output)


def wants_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def _write(stream: TextIO, text: str) -> None:
    """A reader that has gone away does not change the exit code."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Otherwise Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError) and stream is sys.stdout:
            from incql.ir.errors import SourceError

            message = f"standard output cannot be written: {error.strerror}"
            raise SourceError(message, code="output.unwritable") from error


def show(text: str) -> None:
    _write(sys.stdout, without_quoted_passwords(text))


def say(message: str) -> None:
    from incql.report.wording import log_text

    _write(sys.stderr, log_text(f"incql: {without_passwords(message)}".split("\n")))


def error_text(error: BaseException) -> str:
    """What a user may see of an error. An unforeseen one could quote data."""
    from incql.ir.errors import IncqlError

    if isinstance(error, click.ClickException):
        return without_passwords(error.format_message())
    if isinstance(error, IncqlError):
        return without_passwords(str(error))
    if isinstance(error, KeyboardInterrupt):
        return "the run was interrupted"
    return f"an internal error occurred ({type(error).__name__}); run again with --debug to see it"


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
