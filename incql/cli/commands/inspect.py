"""`incql inspect`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import TEXT_OR_JSON_FLAG, wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, relation_of, session_of


@click.command("inspect", cls=FlagsByTopic)
@click.argument("file")
@click.option(
    "--rows", type=click.IntRange(0, 1000), default=5, metavar="N", help="Rows to show. Default: 5."
)
@TEXT_OR_JSON_FLAG
@with_flags(READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Show how a file is read: what was detected, the columns, and the first rows."""
    from incql.report.inspection import inspection_json, inspection_text
    from incql.runtime.inspection import inspect
    from incql.session.session import runner_of

    with session_of(flags) as session, runner_of(session).run() as run:
        inspection = inspect(run, relation_of(session, flags["file"], flags), flags["rows"])
    show((inspection_json if wants_json(flags) else inspection_text)(inspection))
    return 0
