"""What the commands that describe one table share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from incql.cli.console import error_text, show
from incql.cli.flags import Flags
from incql.cli.session_flags import relation_of, session_of

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

EXPLORE_FLAGS = (
    click.argument("data"),
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="What goes to standard output.",
    ),
)


def wants_json(flags: Flags) -> bool:
    return bool(flags["output_format"] == "json")


@contextmanager
def exploring(flags: Flags) -> Iterator[tuple[Session, LazyFrame]]:
    """The session and DATA. An error still gives JSON, where a program will read it."""
    from incql.ir.errors import IncqlError
    from incql.outputs.files import refuse_overlap

    try:
        if flags.get("output") is not None:
            refuse_overlap([flags["output"]], [flags["data"]])
        with session_of(flags) as session:
            yield session, relation_of(session, flags["data"], flags)
    except IncqlError as error:
        if wants_json(flags):
            from incql.report.explore_json import explore_json

            failure = {"code": error.code, "status": error.status, "message": error_text(error)}
            show(explore_json({"error": failure}))
        raise
