"""`incql drift`."""

from __future__ import annotations

from typing import Any

import click

from incql.checks.drift import METHODS
from incql.cli.console import say, show
from incql.cli.explore_flags import exploring
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import TEXT_OR_JSON_FLAG, given, split_commas, wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, relation_of

_DRIFT_FLAGS = (
    click.argument("data", metavar="CURRENT"),
    click.argument("reference", required=False),
    TEXT_OR_JSON_FLAG,
    click.option(
        "--columns",
        metavar="COLUMN,…",
        multiple=True,
        callback=split_commas,
        help="The columns to compare or save. Default: all.",
    ),
    click.option(
        "--max-distance", type=float, metavar="D", help="The distance to allow. Default: 0.1."
    ),
    click.option("--method", type=click.Choice(METHODS), help="Default: by the column's type."),
    click.option("--output", metavar="FILE", help="Also write a page with plots, or a .json."),
    click.option(
        "--save-baseline", metavar="FILE", help="Save CURRENT as a later run's REFERENCE."
    ),
)


@click.command("drift", cls=FlagsByTopic)
@with_flags(_DRIFT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Rank a table's columns by their drift from a reference.

    REFERENCE is another table, or a saved baseline. To gate on drift, use the check no_drift.
    """
    from incql.outputs.files import refuse_overlap, write_text
    from incql.report.drift import drift_page, drift_text
    from incql.report.explore_json import explore_json, fields_of

    reference, baseline, output = flags["reference"], flags["save_baseline"], flags["output"]
    if reference is None and (baseline is None or output is not None):
        raise click.UsageError("give a REFERENCE to compare with, or only --save-baseline")
    columns = flags["columns"] or None
    with exploring(flags) as (session, data):
        outputs = list(given(flags, ("output", "save_baseline")).values())
        refuse_overlap(outputs, list(given(flags, ("data", "reference")).values()))
        if reference is not None:
            other = relation_of(session, reference, flags)
            report = session.drift(data, other, columns, **given(flags, ("max_distance", "method")))
            as_json = explore_json(fields_of(report))
            if output is not None:
                is_json = output.lower().endswith(".json")
                write_text(output, as_json if is_json else drift_page(report))
            show(as_json if wants_json(flags) else drift_text(report))
        if baseline is not None:
            session.save_baseline(data, baseline, columns)
            say(f"wrote {baseline}")
    return 0
