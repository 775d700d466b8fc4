"""`incql profile`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.explore_flags import EXPLORE_FLAGS, exploring
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS


@click.command("profile", cls=FlagsByTopic)
@click.option("--approximate", is_flag=True, help="Estimate distinct counts and quartiles.")
@click.option("--output", metavar="FILE", help="Also write a page with plots, or JSON to a .json.")
@with_flags(EXPLORE_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Describe every column of a table."""
    from incql.outputs.files import write_text
    from incql.report.explore_json import explore_json, fields_of
    from incql.report.profile_page import profile_page
    from incql.report.profile_text import profile_text

    with exploring(flags) as (session, data):
        profile = session.profile(data, approximate=flags["approximate"])
        if (output := flags["output"]) is not None:
            is_json = output.lower().endswith(".json")
            write_text(
                output, explore_json(fields_of(profile)) if is_json else profile_page(profile)
            )
    show(explore_json(fields_of(profile)) if wants_json(flags) else profile_text(profile))
    return 0
