"""A history: as text, as JSON, and as a page of trends."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date
from itertools import groupby
from typing import Any

import attrs

from incql.checks.enums import QualityObservationStatus as Status
from incql.history.store import Result
from incql.history.timeline import CheckHistory, Timeline
from incql.ir.printing import counted
from incql.report.html_parts import as_text
from incql.report.profile_page import plain_page
from incql.report.trend_plot import AMBER, BLUE, RED, period_label, trend_plots
from incql.report.wording import STATUS_ORDER, aligned, log_text

FORMAT_VERSION = 1
# A status shows in its height too, for those who do not tell its colour.
_HEIGHTS = {Status.Passed: 8, Status.Skipped: 3, Status.Failed: 18}
_STYLE = f"""
main {{ grid-template-columns: repeat(auto-fill, minmax(min(100%, 500px), 1fr)); }}
section:has(figure + figure) {{ grid-column: 1 / -1; }}
.overview td {{ width: 1%; }} .overview td:last-child {{ width: auto; min-width: 260px; }}
.overview td:first-child {{ max-width: 380px; overflow: hidden; text-overflow: ellipsis; }}
.strip {{ width: 100%; max-width: none; height: 18px; }}
.axis {{ display: flex; justify-content: space-between; }}
.passed {{ fill: #3a9d5d; background: #3a9d5d; }} .failed {{ fill: {RED}; background: {RED}; }}
.skipped {{ fill: #8d97a5; background: #8d97a5; }} .band {{ background: {BLUE}40; }}
.errored, .unsupported {{ fill: {AMBER}; background: {AMBER}; }}
i {{ display: inline-block; width: 11px; height: 11px; margin: 0 5px -1px 12px; }}
i:first-child {{ margin-left: 0; }} i.round {{ border-radius: 6px; }}
i.level {{ width: 0; border-left: 2px dashed {AMBER}; }}
"""


class _ByRun:
    """The results of each run, and what changed with it, by the run's id."""

    def __init__(self, timeline: Timeline) -> None:
        self.results: dict[str, list[Result]] = defaultdict(list)
        self.changes: dict[str, list[tuple[Result, str]]] = defaultdict(list)
        for check in timeline.checks:
            for result in check.results:
                self.results[result.run_id].append(result)
            for result, change in check.changes():
                self.changes[result.run_id].append((result, change))

    def counts(self, run_id: str) -> dict[str, int]:
        counts = Counter(each.status for each in self.results[run_id])
        return {status.value: counts[status] for status in Status}


def _about(result: Result) -> str:
    return f"{result.name} on {result.relation}"


def _state(check: CheckHistory) -> str:
    if (since := check.failing_since) is None:
        return check.latest.status.value
    status = check.outcomes[-1].status
    return f"{'failing' if status is Status.Failed else status} since {period_label(since)}"


def _summary(timeline: Timeline) -> str:
    said = f"{counted(len(timeline.runs), 'run')} of {counted(len(timeline.checks), 'check')}"
    if not timeline.runs:
        return said
    first, last = (period_label(timeline.runs[place].record.period) for place in (0, -1))
    return f"{said}, from {first} to {last}"


def history_text(timeline: Timeline, most: int | None) -> str:
    by_run, runs = _ByRun(timeline), timeline.runs[-(most or 0) :]
    rows = [["period", "ran at (UTC)", "checks"]]
    for run in (each.record for each in runs):
        counts = ", ".join(f"{n:,} {status}" for status, n in by_run.counts(run.id).items() if n)
        started = f"{run.started.astimezone(UTC):%Y-%m-%d %H:%M}"
        rows.append([period_label(run.period), started, counts])
    head, *listed = aligned(rows)
    lines = [f"{timeline.location}: {_summary(timeline)}", *([head] if runs else ())]
    for line, each in zip(listed, runs, strict=True):
        changes = by_run.changes[each.record.id]
        lines += [line, *(f"    {how}: {_about(result)}" for result, how in changes)]
    for check in (check for check in timeline.checks if check.failing_since):
        # It may have left its suite.
        is_current = check.latest.period == runs[-1].record.period
        last = "" if is_current else f" (last run {period_label(check.latest.period)})"
        lines.append(f"{_state(check)}: {_about(check.latest)}{last}")
    return log_text(lines)


def history_json(timeline: Timeline, most: int | None) -> str:
    by_run = _ByRun(timeline)

    def named(result: Result) -> dict[str, Any]:
        return {"relation": result.relation, "name": result.name, "status": result.status}

    runs = [
        {
            **attrs.asdict(run.record),
            "relations": run.relations,
            "summary": by_run.counts(run.record.id),
            "changes": [{**named(r), "change": how} for r, how in by_run.changes[run.record.id]],
            "results": [
                {**named(result), "metrics": result.metrics}
                for result in sorted(by_run.results[run.record.id], key=lambda each: each.place)
            ],
        }
        for run in timeline.runs[-(most or 0) :]
    ]
    checks = [
        {**named(each.latest), "period": each.latest.period, "failing_since": each.failing_since}
        for each in timeline.checks
    ]
    report = {"format_version": FORMAT_VERSION, "runs": runs, "checks": checks}
    return json.dumps(report, indent=2, default=lambda moment: moment.isoformat()) + "\n"


def _strip(check: CheckHistory, periods: Sequence[date]) -> str:
    """A bar for each stretch of periods with one status."""
    statuses = {each.period: each.status for each in check.results}
    bars, start = [], 0
    for status, alike in groupby(periods, statuses.get):
        stretch = list(alike)
        if status is not None:
            height = _HEIGHTS.get(status, 13)
            span = " to ".join(dict.fromkeys(period_label(stretch[end]) for end in (0, -1)))
            bars.append(
                f'<rect class="{status}" x="{start}" y="{18 - height}" width="{len(stretch)}" '
                f'height="{height}"><title>{span}: {status}</title></rect>'
            )
        start += len(stretch)
    counts = Counter(statuses.values())
    label = ", ".join(f"{counts[status]:,} {status}" for status in STATUS_ORDER if counts[status])
    return (
        f'<svg class="strip" viewBox="0 0 {len(periods)} 18" preserveAspectRatio="none" '
        f'role="img" aria-label="{label}">{"".join(bars)}</svg>'
    )


def _overview(
    checks: Sequence[CheckHistory], plots: Sequence[str], periods: Sequence[date]
) -> Iterator[str]:
    ends = "".join(f"<span>{period_label(each)}</span>" for each in (*periods[:1], *periods[-1:]))
    yield f'<tr><th>check<th>relation<th>now<th><div class="axis">{ends}</div></tr>'
    for number, (check, plot) in enumerate(zip(checks, plots, strict=True)):
        name, state = as_text(check.latest.name), as_text(_state(check))
        link = f'<a href="#check-{number}">{name}</a>' if plot else name
        yield (
            f'<tr><td title="{name}">{link}<td>{as_text(check.latest.relation)}'
            f"<td>{f'<mark>{state}</mark>' if check.failing_since else state}"
            f"<td>{_strip(check, periods)}</tr>\n"
        )


def history_page(timeline: Timeline) -> str:
    periods = list(dict.fromkeys(run.record.period for run in timeline.runs))
    checks = sorted(timeline.checks, key=lambda check: check.failing_since is None)
    plots = [trend_plots(trends, name) for name, trends in (check.trends() for check in checks)]
    sections = "".join(
        f'<section id="check-{number}"><h2>{as_text(check.latest.name)} '
        f"<small>{as_text(check.latest.relation)}</small></h2>{plot}</section>\n"
        for number, (check, plot) in enumerate(zip(checks, plots, strict=True))
        if plot
    )
    keys = {status: status for status in ("passed", "failed", "errored", "skipped")}
    keys |= {"band": "expected", "failed round": "anomaly", "level": "new level"}
    legend = " ".join(f'<i class="{style}"></i>{words}' for style, words in keys.items())
    body = f"""<header><h1>Trends of {as_text(timeline.location)}</h1>
<p>{_summary(timeline)}</p><p>{legend}</p></header>
<div class="overview" tabindex="0"><table>{"".join(_overview(checks, plots, periods))}</table></div>
<main>
{sections}</main>"""
    return plain_page(f"Trends of {timeline.location}", body, _STYLE)
