"""The cells that may stand for null, and what is said about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping

from attrs import evolve

from incql.ir.conversions import WHITESPACE
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity
from incql.ir.printing import counted
from incql.ir.tables import LoadedTable

NULL_MARKERS = (
    *("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>", "NaT"),
    *("NULL", "null", "Null", "(null)", "\\N", "None"),
)
_MADE_NULL, _KEPT = "source.null_marker", "source.null_marker_kept"


def marker_of(cell: str) -> str:
    return cell.strip(WHITESPACE)


def marker_notes(
    name: str, cells: Mapping[str, int], nulls: Container[str], *, is_typed: bool
) -> list[ExecutionDiagnostic]:
    """One note for each marker among the counted cells. `nulls` are those read as null."""
    counts: Counter[tuple[str, bool]] = Counter()
    for cell, times in cells.items():
        counts[marker_of(cell), cell in nulls] += times
    notes = []
    for (marker, is_null), times in counts.items():
        if not marker:
            continue
        if not is_null:
            how = "text, since no typed column has it; null_values would make it null"
        else:
            how = "null" if is_typed else "null, as in the file's typed columns"
        notes.append(
            ExecutionDiagnostic(
                Severity.Info,
                _MADE_NULL if is_null else _KEPT,
                f"`{marker}` in `{name}` ({counted(times, 'cell')}) is read as {how}",
                SemanticTarget(fields=(name,)),
            )
        )
    return notes


def without_markers(table: LoadedTable) -> LoadedTable:
    """A marker is a cell, so under redaction neither the notes nor `detected` quote one."""
    notes = tuple(
        evolve(note, message="a null marker " + note.message.partition("` ")[2])
        if note.code in (_MADE_NULL, _KEPT)
        else note
        for note in table.diagnostics
    )
    detected = dict(table.detected)
    if isinstance(columns := detected.get("columns"), Mapping):
        detected["columns"] = {
            name: {key: value for key, value in found.items() if key != "null_values"}
            for name, found in columns.items()
        }
    return evolve(table, diagnostics=notes, detected=detected)
