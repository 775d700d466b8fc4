"""What a reader makes of a source: its findings, the columns, and the first rows."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from incql.frame.lazy import LazyFrame
from incql.ir.build import call, count_where
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.relations import Aggregate, Project
from incql.ir.tables import LoadedTable
from incql.ir.types import DataType
from incql.plan.bind.bound import tainted
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages


@frozen
class InspectedColumn:
    name: str
    type: DataType
    nulls: int
    strays: int
    doubt: str | None


@frozen
class Inspection:
    label: str
    detected: Mapping[str, object]
    row_count: int
    columns: list[InspectedColumn]
    # As they were written; none if the run redacts.
    first_rows: list[tuple[str | None, ...]]
    diagnostics: tuple[ExecutionDiagnostic, ...]


def inspect(run: Run, frame: LazyFrame, rows: int) -> Inspection:
    frame = run.resolved(frame)
    loaded = run_stages(run, Request(frames=[frame], fields=None, plans_only=True)).relations
    relation = loaded.of(frame)
    bound = relation.columns.by_name
    counts = [call("count")] + [
        count_where(condition)
        for column in bound.values()
        for condition in (column.missing(), tainted(column.strays))
    ]
    outputs = tuple((f"incql_count_{index}", count) for index, count in enumerate(counts))
    [(row_count, *found)] = run.fetch(Aggregate(relation.node, (), outputs))
    columns = [
        InspectedColumn(
            name, column.type, nulls, strays, column.doubt.message if column.doubt else None
        )
        for (name, column), nulls, strays in zip(
            bound.items(), found[::2], found[1::2], strict=True
        )
    ]
    cells = tuple((f"incql_cell_{i}", column.text()) for i, column in enumerate(bound.values()))
    first = [] if run.options.redact else run.fetch(Project(relation.prefix(rows).node, cells))
    opened = (table for table in loaded.tables.values() if isinstance(table, LoadedTable))
    detected = next(opened).detected
    return Inspection(
        run.shown(frame.label), detected, row_count, columns, first, relation.diagnostics
    )
