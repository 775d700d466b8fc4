"""The arguments and flags that name a suite, its data, and the checks to run."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import click

from incql.cli.flags import Flags, given, split_commas, split_pairs
from incql.cli.session_flags import relation_of

if TYPE_CHECKING:
    from incql.session.checking import RunOptions
    from incql.session.scripts import Suite
    from incql.session.session import Session

SUITE_FLAGS = (
    click.argument("suite"),
    click.argument("data", required=False),
    click.option(
        "--data",
        "named_data",
        metavar="NAME=PATH",
        multiple=True,
        callback=split_pairs,
        help="Bind or replace a named relation.",
    ),
    click.option(
        "--param",
        "params",
        metavar="NAME=VALUE",
        multiple=True,
        callback=split_pairs,
        help="Set a parameter.",
    ),
    click.option(
        "--select", metavar="NAME", multiple=True, help="Run only the checks with this name or tag."
    ),
    click.option(
        "--exclude", metavar="NAME", multiple=True, help="Skip the checks with this name or tag."
    ),
    click.option(
        "--key",
        metavar="COLUMN,…",
        multiple=True,
        callback=split_commas,
        help="Put these columns on each address.",
    ),
    click.option(
        "--max-rows", type=int, metavar="N", help="Check only the first rows, and say so."
    ),
)


def suite_of(session: Session, flags: Flags) -> Suite:
    from incql.session.scripts import Suite
    from incql.syntax.program import DATA
    from incql.syntax.suites import scripts_at

    locations = flags["named_data"] | ({} if flags["data"] is None else {DATA: flags["data"]})
    relations = {
        name: relation_of(session, location, flags) for name, location in locations.items()
    }
    return Suite(session, scripts_at(flags["suite"]), relations, flags["params"])


def run_options_of(flags: Flags) -> RunOptions:
    return cast("RunOptions", given(flags, ("select", "exclude", "key", "max_rows")))
