"""`incql duplicates`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.explore_flags import EXPLORE_FLAGS, exploring
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import split_commas, wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS


@click.command("duplicates", cls=FlagsByTopic)
@click.option(
    "--key",
    metavar="COLUMN,…",
    required=True,
    multiple=True,
    callback=split_commas,
    help="The columns that should tell rows apart.",
)
@click.option("--decimals", type=int, metavar="N", help="Round the key's numbers to N places.")
@with_flags(EXPLORE_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """List the rows that share a key."""
    from incql.report.explore_json import explore_json, fields_of
    from incql.report.explore_text import duplicates_sheet

    with exploring(flags) as (session, data):
        report = session.duplicates(data, flags["key"], flags["decimals"])
    show(explore_json(fields_of(report)) if wants_json(flags) else duplicates_sheet(report).text())
    return 0
