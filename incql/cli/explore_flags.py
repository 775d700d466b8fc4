"""What the commands that describe one table share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from incql.cli.console import error_text, show
from incql.cli.flags import TEXT_OR_JSON_FLAG, Flags, wants_json
from incql.cli.session_flags import relation_of, session_of

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

EXPLORE_FLAGS = (click.argument("data"), TEXT_OR_JSON_FLAG)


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
