"""One HTML page that needs no network. All of it but search and filter works without scripts."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from importlib import resources

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import Severity
from incql.ir.printing import counted, shortened
from incql.report.bars import Bar, bar_of
from incql.report.html_parts import as_text, table
from incql.report.html_rows import rows_of
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.titles import Title, titles, written_text
from incql.report.trend_plot import trend_plots
from incql.report.wording import STATUS_ORDER, diagnostic_text, status_counts

_LONGEST_TITLE = 200
_NAMES_LISTED = 3


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _lines(text: str) -> str:
    return "\n".join(map(as_text, text.expandtabs(4).split("\n")))


def _preformatted(text: str) -> str:
    return f'<pre tabindex="0">{_lines(text)}</pre>'


def _bar(bar: Bar) -> str:
    counts = ", ".join(f"{n:,} {part}" for part, n in bar.parts.items())
    label = f"{bar.noun}: {counts}" if bar.noun else next(iter(bar.parts))
    pieces = (f'<i class="{part}" style="flex-grow:{n}"></i>' for part, n in bar.parts.items() if n)
    return f'<span class="bar" role="img" aria-label="{label}">{"".join(pieces)}</span>'


def _legend(bar: Bar) -> str:
    parts = [f'<span><i class="{part}"></i>{n:,} {part}</span>' for part, n in bar.parts.items()]
    parts += [f"<span>({n:,} {part} among these)</span>" for part, n in bar.within.items()]
    return f'<p class="legend"><span>{bar.noun.title()}:</span> {" ".join(parts)}</p>'


def _definition(entry: Entry) -> Iterator[str]:
    """The check as its author wrote it, and as it ran: with its parameters and defaults."""
    assertion, facts = entry.observation.assertion, {}
    if written := written_text(assertion):
        facts["Written"] = f"<code>{_lines(written)}</code>"
    facts["Ran as" if written else "Check"] = f"<code>{as_text(str(assertion))}</code>"
    facts["Name"] = as_text(" · ".join(filter(None, [entry.name, entry.rule])))
    facts["Metrics"] = as_text(
        " · ".join(
            f"{m.name} {float(m.value):.4g}" if m.unit == "ratio" else f"{m.name} {m.value}"
            for m in entry.observation.metrics
        )
    )
    yield from (f"<dt>{name}</dt><dd>{text}</dd>" for name, text in facts.items() if text)


def _body(entry: Entry, bar: Bar | None, queries: Mapping[str, int]) -> Iterator[str]:
    """What a row of the table unfolds to, from top to bottom."""
    if entry.advice:
        yield f'<p class="advice"><b>Advice:</b> {as_text(entry.advice)}</p>'
    yield from (f'<p class="note">{as_text(diagnostic_text(note))}</p>' for note in entry.notes)
    yield trend_plots(entry.observation.trends)
    if entry.violations:
        yield rows_of(entry)
    if bar and bar.noun:
        yield _legend(bar)
    yield f'<dl class="quiet">{"".join(_definition(entry))}</dl>'
    # One query may serve thousands of checks, so the page holds its text once.
    numbers = [queries[i] for i in entry.observation.execution_observation_ids if i in queries]
    if numbers:
        links = " ".join(f'<a href="#query-{n}">Query {n}</a>' for n in numbers)
        yield f'<details class="sql"><summary>SQL</summary>{links}</details>'


def _check(entry: Entry, title: Title, queries: Mapping[str, int]) -> str:
    bar = bar_of(entry.observation)
    gist, text = as_text(entry.gist), as_text(shortened(title.text, _LONGEST_TITLE))
    # A pass may have seen nothing, which must show before it is unfolded.
    warnings = [note.message for note in entry.notes if note.severity is Severity.Warning]
    if warnings and entry.status is Status.Passed:
        gist += f' <span class="caveat">{as_text(warnings[0])}</span>'
    name = f"<b>{as_text(title.name)}</b> " if title.name else ""
    return (
        f'<details class="check {entry.level}" data-status="{entry.status}">'
        f'<summary><span class="status">{entry.status}</span> '
        f'<span class="name" title="{text}">{name}<code>{text}</code></span> '
        f'<span class="found">{gist}</span> {_bar(bar) if bar else ""}</summary>'
        f'<div class="body">{"".join(_body(entry, bar, queries))}</div></details>\n'
    )


def _about(entries: Sequence[Entry]) -> str:
    """What was read of a relation, and how its checks went."""
    observations = [entry.observation for entry in entries]
    sizes = {each.metric("row_count") for each in observations} - {None}
    files = dict.fromkeys(v.file for each in observations for v in each.violations if v.file)
    counts = status_counts(observations)
    facts = [
        *filter(None, [entries[0].table]),
        *(list(files) if len(files) == 1 and entries[0].relation not in files else ()),
        *([counted(max(sizes), "row")] if sizes else ()),
        ", ".join(f"{counts[status]:,} {status}" for status in STATUS_ORDER if counts[status]),
    ]
    return as_text(" · ".join(facts))


def _relations(outline: Outline) -> Iterator[str]:
    """A table for each relation. That with the worst check comes first."""
    queries = {e.execution_id: n for n, e in enumerate(outline.observations.executions, 1)}
    titled = dict(zip(outline.entries, titles(outline.observations), strict=True))
    by_relation: dict[str, list[Entry]] = {}
    for entry in outline.worst_first:
        by_relation.setdefault(entry.relation, []).append(entry)
    for relation, entries in by_relation.items():
        checks = "".join(_check(entry, titled[entry], queries) for entry in entries)
        yield (
            f'<section class="relation"><h2>{as_text(relation)} '
            f'<span class="quiet">{_about(entries)}</span></h2>\n{checks}</section>\n'
        )


def _run_facts(outline: Outline) -> Iterator[str]:
    """When the run was, what it read, and how it was judged."""
    observations, gate = outline.observations, outline.gate
    if run := observations.run:
        started = run.started.astimezone(UTC)
        yield f'<time datetime="{started.isoformat()}">{started:%Y-%m-%d %H:%M:%S} UTC</time>'
        if run.period != started.date():
            yield f"for {run.period.isoformat()}"
        yield from (as_text(f"{name}={value}") for name, value in run.params.items())
    places = (each.assertion.location for each in observations)
    scripts = list(dict.fromkeys(place.file for place in places if place))
    read = list(observations.sources or dict.fromkeys(e.relation for e in outline.entries))
    if read:
        yield as_text(f"checked {_some(read)}" + (f" with {_some(scripts)}" if scripts else ""))
    yield f"exit code {gate.exit_code}"
    yield f"fail on {as_text(gate.fail_on)}"
    yield from ["strict"] * gate.strict
    yield from ["values redacted"] * any(each.redacted for each in observations)


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _remarks(outline: Outline) -> Iterator[str]:
    """Errors are in view. Warnings and notes are counted, so that they leave room for checks."""
    lesser = [each for each in outline.remarks if each.severity is not Severity.Error]
    texts = {each: _preformatted("\n".join(remark_lines(each))) for each in outline.remarks}
    yield from (text for each, text in texts.items() if each.severity is Severity.Error)
    if lesser:
        warnings = [each for each in lesser if each.severity is Severity.Warning]
        counts = {"warning": len(warnings), "note": len(lesser) - len(warnings)}
        said = ", ".join(counted(n, noun) for noun, n in counts.items() if n)
        yield (
            f'<details class="remarks"><summary><b class="{"caveat" * bool(warnings)}">{said}</b> '
            f"{as_text((warnings or lesser)[0].message)}</summary>"
            f"{''.join(texts[each] for each in lesser)}</details>"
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
        '<button id="unfold" type="button">Unfold</button>'
        '<span id="shown" class="quiet" role="status"></span></div>'
    )


def _appendix(outline: Outline) -> Iterator[str]:
    if outline.observations.sources:
        yield "<h2>Sources</h2>"
    for label, detected in outline.observations.sources.items():
        rows = [[k, json.dumps(v, ensure_ascii=False, default=str)] for k, v in detected.items()]
        yield (
            f'<details class="source"><summary>{as_text(label)}</summary>'
            f'<div class="scroll">{table(["Setting", "Read as"], rows)}</div></details>\n'
        )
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
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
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
<h1>Gate {gate.outcome}</h1> <p>{outline.summary}</p>
<p class="quiet run">{" · ".join(_run_facts(outline))}</p>
{"".join(_remarks(outline))}
</header>
<main>
{_controls(outline) if outline.entries else ""}
{"".join(_relations(outline))}{"".join(_appendix(outline))}
</main>
<script>{script}</script>
</body>
</html>
"""
