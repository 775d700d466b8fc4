"""Markdown for a pull request or a job summary.

Users' text is always code, where nothing is markup, a link, a mention or an emoji.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.printing import counted, shortened
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import inert_in_logs, printable

_MARKS = {"passed": "✅", "failed": "❌", "errored": "⛔"}
# A comment on GitHub holds 65,536 characters.
_ROOM = 60_000
_LINES_IN_BLOCK = 30
_LONGEST_LINE = 400


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    shown = printable(shortened(text, _LONGEST_LINE))
    fence, space = _fence(shown, 1), " " * ("`" in shown)
    return f"{fence}{space}{shown}{space}{fence}" if shown else ""


def _block(lines: Sequence[str]) -> str:
    if len(lines) > _LINES_IN_BLOCK:
        lines = [*lines[: _LINES_IN_BLOCK - 2], "…", lines[-1]]
    text = "\n".join(shortened(line, _LONGEST_LINE) for line in lines)
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}\n\n" if lines else ""


def _section(first: Entry, others: Sequence[Entry]) -> str:
    more = f" and {counted(len(others), 'other check')}" if others else ""
    title = (
        f"{first.status.title()}: {_code(first.name)} on {_code(first.relation_and_table)}{more}"
    )
    facts = " · ".join(filter(None, map(_code, (first.finding, first.rule))))
    parts = [f"### {title}\n\n", facts and f"{facts}\n\n", _block(list(first.details()))]
    return "".join(parts)


def _row(entry: Entry) -> str:
    found = "; ".join(filter(None, (entry.finding, *(note.message for note in entry.notes))))
    cells = (
        _code(text).replace("|", "\\|") for text in (entry.relation_and_table, entry.name, found)
    )
    return f"| {entry.status} | {' | '.join(cells)} |\n"


def _fitting(pieces: Sequence[str], room: int) -> Iterator[str]:
    for index, piece in enumerate(pieces):
        room -= len(piece)
        if room < 0:
            yield f"\n… and {len(pieces) - index:,} more, which the other formats list.\n\n"
            return
        yield piece


def markdown_report(outline: Outline) -> str:
    outcome = outline.gate.outcome
    text = f"## {_MARKS[outcome]} IncQL: gate {outcome}\n\n{outline.summary}\n\n"
    text += _block([line for remark in outline.remarks for line in remark_lines(remark)])
    sections = [
        _section(first, others)
        for first, *others in outline.by_cause()
        if first.status is not Status.Passed
    ]
    text += "".join(_fitting(sections, _ROOM - len(text)))
    if outline.entries:
        rows = _fitting(list(map(_row, outline.worst_first)), _ROOM - len(text))
        text += (
            f"<details><summary>All checks ({len(outline.entries):,})</summary>\n\n"
            "| Status | Relation | Check | Found |\n| --- | --- | --- | --- |\n"
            f"{''.join(rows)}\n</details>\n"
        )
    return inert_in_logs(text)
