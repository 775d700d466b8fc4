"""Observations as a notebook shows them: a plain table, which takes the notebook's theme."""

from __future__ import annotations

from incql.report.html_parts import as_text, table
from incql.report.outline import Outline, remark_lines

_ROWS_SHOWN = 200


def notebook_table(outline: Outline) -> str:
    rows: list[list[str | list[str]]] = [
        [entry.status, entry.relation, entry.name, entry.finding, list(entry.details())]
        for entry in outline.worst_first[:_ROWS_SHOWN]
    ]
    notes = [line for remark in outline.remarks for line in remark_lines(remark)]
    if (hidden := len(outline.entries) - len(rows)) > 0:
        notes.insert(0, f"… and {hidden:,} more; to_arrow() has them all")
    # The classes keep a notebook from typesetting what lies between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>Gate {outline.gate.outcome}:</b> {outline.summary}</p>"
        + table(["Status", "Relation", "Check", "Found", "Details"], rows, "text-align:left")
        + "".join(f"<p>{as_text(note)}</p>" for note in notes)
        + "</div>"
    )
