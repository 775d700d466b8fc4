"""`incql leakage`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.explore_flags import EXPLORE_FLAGS, exploring
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import Flags, given, split_commas, wants_json, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS

_SETTINGS = ("correlation_threshold", "equality_threshold", "method", "score_threshold")


def _refuse_half_a_question(flags: Flags) -> None:
    has_times = [flags[name] is not None for name in ("feature_time", "target_time")]
    if any(has_times) and not all(has_times):
        raise click.UsageError("--feature-time and --target-time go together")
    if flags["target"] is None and (not any(has_times) or given(flags, ("features", *_SETTINGS))):
        raise click.UsageError("name the column to predict with --target")


@click.command("leakage", cls=FlagsByTopic)
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option(
    "--features",
    metavar="COLUMN,…",
    multiple=True,
    callback=split_commas,
    help="The columns to judge. Default: all the others.",
)
@click.option(
    "--correlation-threshold",
    type=float,
    metavar="R",
    help="The correlation that is suspicious. Default: 0.95.",
)
@click.option(
    "--equality-threshold",
    type=float,
    metavar="SHARE",
    help="The share of rows equal to the target that is suspicious. Default: 0.9.",
)
@click.option(
    "--method",
    type=click.Choice(["linear", "predictive"]),
    help="Use predictive for a target of classes. Default: linear.",
)
@click.option(
    "--score-threshold",
    type=float,
    metavar="SHARE",
    help="The predictive score that is suspicious. Default: 0.9.",
)
@click.option("--feature-time", metavar="COLUMN", help="When the features were observed.")
@click.option("--target-time", metavar="COLUMN", help="When the target event happened.")
@with_flags(EXPLORE_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Find the features that give a target away."""
    from incql.report.explore_json import explore_json, fields_of
    from incql.report.explore_text import leakage_sheet, timing_sheet

    _refuse_half_a_question(flags)
    fields: dict[str, Any] = {}
    texts = []
    with exploring(flags) as (session, data):
        if flags["target"] is not None:
            features, settings = flags["features"] or None, given(flags, _SETTINGS)
            report = session.leakage(data, flags["target"], features, **settings)
            fields |= fields_of(report)
            texts.append(leakage_sheet(report).text())
        if flags["feature_time"] is not None:
            timing = session.leakage_timing(data, flags["feature_time"], flags["target_time"])
            fields["timing"] = timing
            texts.append(timing_sheet(timing).text())
        else:
            texts.append("Times were not checked; give --feature-time and --target-time.\n")
    show(explore_json({"timing": None} | fields) if wants_json(flags) else "\n".join(texts))
    return 0
