"""`incql suggest`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from incql.cli.console import show
from incql.cli.explore_flags import EXPLORE_FLAGS, exploring
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS


@click.command("suggest", cls=FlagsByTopic)
@click.option("--output", metavar="FILE", help="Also write the suite to this file.")
@with_flags(EXPLORE_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Propose a suite for a table or a folder, to edit and keep."""
    from incql.outputs.files import write_text
    from incql.report.explore_json import explore_json
    from incql.session.session import suggested

    with exploring(flags) as (session, data):
        suite = suggested(session, data, Path(flags["output"] or ".").parent)
        if flags["output"] is not None:
            write_text(flags["output"], suite)
    show(explore_json({"relation": data.label, "suite": suite}) if wants_json(flags) else suite)
    return 0
