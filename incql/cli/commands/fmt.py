"""`incql fmt`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from incql.cli.console import say, show
from incql.cli.flags import DEBUG_FLAG


def _format_input(*, only_checks: bool) -> int:
    from incql.syntax.formatting import formatted
    from incql.syntax.text import Script

    given = sys.stdin.buffer.read()
    text = formatted(Script.of_bytes(given, "<stdin>"))
    if not only_checks:
        show(text)
    return int(only_checks and text.encode() != given)


def _format_file(path: Path, *, only_checks: bool) -> int:
    from incql.ir.sources import GUESSED_ENCODING
    from incql.outputs.files import write_text
    from incql.readers.decoding import encoding_of
    from incql.report.wording import printable
    from incql.syntax.formatting import formatted
    from incql.syntax.text import Script

    text, old = formatted(Script.read(path)), path.read_bytes()
    # Git may have checked the file out with CRLF, which is no matter of layout.
    if old.count(b"\r\n") == old.count(b"\n") > 0:
        text = text.replace("\n", "\r\n")
    if text.encode() == old:
        return 0
    if not only_checks:
        if encoding_of([old]) == GUESSED_ENCODING:
            # On a wrong guess, writing it as UTF-8 would change its letters for good.
            raise click.UsageError(f"{printable(str(path))} is not UTF-8; save it as UTF-8 first")
        write_text(path, text)
    show(f"{'would format' if only_checks else 'formatted'} {printable(str(path))}\n")
    return int(only_checks)


def _files_at(path: str) -> list[Path]:
    if not os.path.isdir(path):
        return [Path(path)]
    from incql.syntax.suites import scripts_at

    return [Path(script.name) for script in scripts_at(path)]


@click.command("fmt")
@click.argument("paths", metavar="PATH…", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if a file would change.")
@DEBUG_FLAG
def command(paths: tuple[str, ...], check: bool) -> int:
    """Rewrite scripts in the canonical layout.

    A PATH is a script, a folder of them, or - for standard input. A script that does not parse
    is left as it is, and the exit code is 2.
    """
    from incql.ir.errors import IncqlError

    if paths == ("-",):
        return _format_input(only_checks=check)
    if "-" in paths:
        raise click.UsageError("- must be the only PATH, since its text goes to standard output")
    codes = []
    for file in [file for path in paths for file in _files_at(path)]:
        try:
            codes.append(_format_file(file, only_checks=check))
        except IncqlError as error:
            say(str(error))
            codes.append(2)
    return max(codes)
