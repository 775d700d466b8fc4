"""Records as a notebook shows them: plain tables, which take the notebook's theme."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch

from incql.checks.enums import QualityAssertionMode
from incql.checks.gate import GateResult, gate
from incql.checks.observations import Observations
from incql.explore.records import DuplicateReport, LeakageReport, TimingReport
from incql.frame.lazy import LazyFrame
from incql.ir.printing import counted
from incql.ir.relations import sources_in
from incql.ir.sources import InMemoryTable
from incql.report.explore_text import duplicates_sheet, leakage_sheet, timing_sheet
from incql.report.html_parts import as_text, table
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.sheet import Sheet
from incql.report.steps import step_rows
from incql.runtime.splitting import QualitySplit

_ROWS_SHOWN = 200
_COLUMNS_SHOWN = 40
_LEFT = "text-align:left;vertical-align:top;white-space:pre-wrap"


def notebook_html(record: object) -> str:
    sheet = sheet_of(record)
    facts = "".join(
        f'<tr><th scope="row" style="{_LEFT}">{as_text(name)}</th><td>{as_text(value)}</td></tr>'
        for name, value in sheet.facts
    )
    hidden = len(sheet.rows) - _ROWS_SHOWN
    notes = [f"… and {hidden:,} more{sheet.rest}"] * (hidden > 0) + list(sheet.notes)
    verdict = f"<b>{as_text(sheet.verdict)}:</b> " if sheet.verdict else ""
    # The classes keep a notebook from typesetting what lies between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>{verdict}{as_text(sheet.headline)}</p>"
        + (f"<table><tbody>{facts}</tbody></table>" if facts else "")
        + (table(sheet.heads, sheet.rows[:_ROWS_SHOWN], _LEFT) if sheet.rows else "")
        + "".join(f"<p>{as_text(note)}</p>" for note in notes)
        + "</div>"
    )


def notebook_text(record: object) -> str:
    return sheet_of(record).text(_ROWS_SHOWN).rstrip()


@singledispatch
def sheet_of(record: object) -> Sheet:
    raise TypeError(f"{type(record).__name__} has no view")


sheet_of.register(DuplicateReport, duplicates_sheet)
sheet_of.register(LeakageReport, leakage_sheet)
sheet_of.register(TimingReport, timing_sheet)


def _of_entries(verdict: str, headline: str, entries: list[Entry], notes: list[str]) -> Sheet:
    return Sheet(
        headline,
        verdict=verdict,
        heads=["Status", "Relation", "Check", "Found", "Details"],
        rows=[
            [e.status, e.relation_and_table, e.name, e.finding, list(e.details())] for e in entries
        ],
        rest="; to_arrow() has them all",
        notes=notes,
    )


def _remarks(outline: Outline) -> list[str]:
    return [line for remark in outline.remarks for line in remark_lines(remark)]


@sheet_of.register
def _observations(observations: Observations) -> Sheet:
    outline = Outline(observations, gate(observations))
    verdict = f"Gate {outline.gate.outcome}"
    return _of_entries(verdict, outline.summary, outline.worst_first, _remarks(outline))


@sheet_of.register
def _gate(result: GateResult) -> Sheet:
    entries = Outline(Observations(result.failures), result).entries
    settings = f'fail_on="{result.fail_on}"' + ", strict" * result.strict
    headline = "; ".join(result.reasons) or "no failure counts"
    return _of_entries(
        f"Gate {result.outcome}", headline, entries, [f"exit code {result.exit_code} ({settings})"]
    )


@sheet_of.register
def _split(split: QualitySplit) -> Sheet:
    outline = Outline(split.observations, gate(split.observations))
    routing = [o for o in split.observations if o.assertion.mode is QualityAssertionMode.Quarantine]
    counts = [count for o in routing if (count := o.metric("violation_count"))]
    if not counts:
        headline = "no row is quarantined" + ", since no check is a quarantine()" * (not routing)
    else:
        # A row may violate several checks, and only reading the parts tells how many do.
        rows = "at least " * (len(counts) > 1) + counted(max(counts), "row")
        headline = f"{rows} quarantined by {counted(len(counts), 'check')}"
    notes = [*_remarks(outline), "The parts are .accepted and .quarantined."]
    return _of_entries("Split", headline, outline.worst_first, notes)


def _columns_of_sources(frame: LazyFrame) -> Iterator[str]:
    for source in sources_in([frame.plan]):
        if isinstance(source, InMemoryTable) and source.origin is not None:
            names = source.table.schema.names
            more = f" and {len(names) - _COLUMNS_SHOWN:,} more" * (len(names) > _COLUMNS_SHOWN)
            yield f"{source.label} has {', '.join(names[:_COLUMNS_SHOWN])}{more}."


@sheet_of.register
def _frame(frame: LazyFrame) -> Sheet:
    """Showing a plan must not run it: that may take long, and it knows no session."""
    unread = "Nothing has run yet: session.collect() or session.to_native() gives the rows."
    return Sheet(
        frame.label,
        verdict="LazyFrame",
        heads=["Step", "Of"],
        rows=list(step_rows(frame.plan)),
        notes=[*_columns_of_sources(frame), unread],
    )
