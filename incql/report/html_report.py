"""One HTML page that needs no network. All of it but search and filter works without scripts."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from importlib import resources

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.printing import shortened
from incql.report.bars import Bar, bar_of
from incql.report.html_parts import as_text, table
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import (
    STATUS_ORDER,
    address_parts,
    diagnostic_text,
    status_counts,
)

_ADDRESS_HEADS = ("Place", "Key", "Column", "Expected", "Observed")
_OPEN_AT_FIRST = 20
_LONGEST_CAUSE = 70


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _preformatted(text: str) -> str:
    lines = "\n".join(map(as_text, text.split("\n")))
    return f'<pre tabindex="0">{lines}</pre>'


def _bar(bar: Bar) -> str:
    counts = ", ".join(f"{n:,} {part}" for part, n in bar.parts.items())
    label = f"{bar.noun}: {counts}" if bar.noun else next(iter(bar.parts))
    pieces = (f'<i class="{part}" style="flex-grow:{n}"></i>' for part, n in bar.parts.items() if n)
    return f'<span class="bar" role="img" aria-label="{label}">{"".join(pieces)}</span>'


def _legend(bar: Bar) -> str:
    parts = [f'<span><i class="{part}"></i>{n:,} {part}</span>' for part, n in bar.parts.items()]
    parts += [f"<span>({n:,} {part} among these)</span>" for part, n in bar.within.items()]
    return f'<p class="legend"><span>{bar.noun.title()}:</span> {" ".join(parts)}</p>'


def _addresses(entry: Entry) -> str:
    rows = []
    for violation in entry.violations:
        *where, expected, observed = address_parts(entry.observation, violation)
        rows.append([*where, expected.partition(" ")[2], observed.partition(" ")[2]])
    used = [index for index, cells in enumerate(zip(*rows, strict=True)) if any(cells)]
    shown = table([_ADDRESS_HEADS[i] for i in used], [[row[i] for i in used] for row in rows])
    more = '<p class="quiet">… and more</p>' if entry.observation.reports_truncated else ""
    return f'<div class="scroll" tabindex="0">{shown}</div>{more}'


def _body(entry: Entry, bar: Bar | None, queries: Mapping[str, int]) -> Iterator[str]:
    observation = entry.observation
    if entry.advice:
        yield f'<p class="advice"><b>Advice:</b> {as_text(entry.advice)}</p>'
    yield from (f'<p class="note">{as_text(diagnostic_text(note))}</p>' for note in entry.notes)
    if entry.violations:
        yield _addresses(entry)
    if bar and bar.noun:
        yield _legend(bar)
    rule = f"<code>{as_text(str(observation.assertion))}</code><br>{as_text(entry.rule)}"
    metrics = " · ".join(
        f"{m.name} {float(m.value):.4g}" if m.unit == "ratio" else f"{m.name} {m.value}"
        for m in observation.metrics
    )
    yield f'<p class="quiet">{rule}{" · " * bool(entry.rule and metrics)}{as_text(metrics)}</p>'
    # One query may serve thousands of checks, so the page holds its text once.
    numbers = [queries[i] for i in observation.execution_observation_ids if i in queries]
    if numbers:
        links = " ".join(f'<a href="#query-{n}">Query {n}</a>' for n in numbers)
        yield f'<details class="sql"><summary>SQL</summary>{links}</details>'


def _check(entry: Entry, queries: Mapping[str, int], *, is_open: bool) -> str:
    bar = bar_of(entry.observation)
    # The whole cause of an error is in the body.
    gist = entry.gist if bar else shortened(entry.gist.partition("; ")[0], _LONGEST_CAUSE)
    return (
        f'<details class="check {entry.level}" data-status="{entry.status}"{" open" * is_open}>'
        f'<summary><span class="status">{entry.status}</span> '
        f'<span class="name"><b>{as_text(entry.name)}</b> '
        f'<span class="quiet">{as_text(entry.relation)}</span></span> '
        f'<span class="found">{as_text(gist)}</span> {_bar(bar) if bar else ""}</summary>'
        f'<div class="body">{"".join(_body(entry, bar, queries))}</div></details>\n'
    )


def _controls(outline: Outline) -> str:
    counts = status_counts(outline.observations)
    choices = {"all": len(outline.entries)} | {
        s.value: counts[s] for s in STATUS_ORDER if counts[s]
    }
    filters = "".join(
        f'<label><input type="radio" name="status" value="{status}"'
        f"{' checked' * (status == 'all')}>{status} <b>{n:,}</b></label>"
        for status, n in choices.items()
    )
    return (
        '<div id="controls" role="search" hidden>'
        '<input id="search" type="search" aria-label="Search" placeholder="Search ( / )">'
        f'<div role="radiogroup" aria-label="Status">{filters}</div>'
        '<span id="shown" class="quiet" role="status"></span></div>'
    )


def _appendix(outline: Outline) -> Iterator[str]:
    if outline.observations.sources:
        rows = [
            [label, json.dumps(dict(detected), ensure_ascii=False, default=str)[1:-1]]
            for label, detected in outline.observations.sources.items()
        ]
        yield f'<h2>Sources</h2><div class="scroll">{table(["Source", "Read as"], rows)}</div>'
    if outline.observations.executions:
        yield "<h2>Queries</h2>"
    for number, execution in enumerate(outline.observations.executions, 1):
        facts = f"{as_text(execution.engine)}, {execution.seconds:.3f} s"
        yield (
            f'<details class="query"><summary>Query {number} <span class="quiet">{facts}</span>'
            f'</summary><div id="query-{number}">{_preformatted(execution.sql)}</div></details>\n'
        )


def html_report(outline: Outline) -> str:
    gate, script = outline.gate, _asset("page.js")
    queries = {e.execution_id: n for n, e in enumerate(outline.observations.executions, 1)}
    opened = {group[0] for group in outline.by_cause()[:_OPEN_AT_FIRST]}
    checks = "".join(
        _check(e, queries, is_open=e in opened and e.status not in (Status.Passed, Status.Skipped))
        for e in outline.worst_first
    )
    remarks = "".join(_preformatted("\n".join(remark_lines(each))) for each in outline.remarks)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    strict = " · strict" * gate.strict
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>IncQL: gate {gate.outcome}</title>
<style>{_asset("page.css")}</style>
</head>
<body>
<header data-outcome="{gate.outcome}">
<h1>Gate {gate.outcome}</h1>
<p>{outline.summary}
<span class="quiet">· exit code {gate.exit_code} · fail on {as_text(gate.fail_on)}{strict}</span>
</p>
{remarks}
</header>
<main>
{_controls(outline) if checks else ""}
{checks}{"".join(_appendix(outline))}
</main>
<script>{script}</script>
</body>
</html>
"""
