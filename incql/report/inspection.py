"""An inspection, for a terminal or as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

import attrs

from incql.ir.diagnostics import Severity
from incql.ir.printing import counted
from incql.report.wording import aligned, cell, log_text
from incql.runtime.inspection import InspectedColumn, Inspection


def _settings(found: Mapping[str, object], *skipped: str) -> list[str]:
    """Each finding, spelled as the option that would state it."""
    return [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in found.items()
        if name not in skipped
    ]


def _column_row(column: InspectedColumn, found: Mapping[str, object]) -> list[str]:
    return [
        column.name,
        str(column.type),
        counted(column.nulls, "null") if column.nulls else "",
        counted(column.strays, "stray cell") if column.strays else "",
        " ".join(_settings(found, "type", "doubt")),
    ]


def _lines(inspection: Inspection) -> Iterator[str]:
    columns, by_column = inspection.columns, inspection.detected.get("columns", {})
    assert isinstance(by_column, Mapping)
    size = f"{counted(inspection.row_count, 'row')}, {counted(len(columns), 'column')}"
    yield f"{inspection.label}: {size}"
    yield " ".join(_settings(inspection.detected, "columns"))
    yield ""
    yield from aligned([_column_row(each, by_column.get(each.name, {})) for each in columns])
    if inspection.first_rows:
        yield ""
        rows = ([cell(text) for text in row] for row in inspection.first_rows)
        yield from aligned([[column.name for column in columns], *rows])
    notes = [f"warning: {column.doubt}" for column in columns if column.doubt] + [
        f"{'note' if each.severity is Severity.Info else each.severity}: {each.message}"
        for each in inspection.diagnostics
    ]
    yield from ["", *notes] if notes else []


def inspection_text(inspection: Inspection) -> str:
    return log_text(_lines(inspection))


def inspection_json(inspection: Inspection) -> str:
    report = {
        "format_version": 1,
        "source": inspection.label,
        "detected": inspection.detected,
        "row_count": inspection.row_count,
        "columns": [
            attrs.asdict(column) | {"type": str(column.type)} for column in inspection.columns
        ],
        "first_rows": inspection.first_rows,
        "diagnostics": [attrs.asdict(each) for each in inspection.diagnostics],
    }
    return json.dumps(report, indent=2) + "\n"
