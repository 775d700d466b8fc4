"""Leaving out the files whose folders, such as `year=2026`, show that a filter drops their rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from attrs import evolve

from incql.checks.arguments import Pairs
from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.csv_scan import cell_at, table_of_cells
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import call
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.names import ColumnNames
from incql.ir.relations import Aggregate, Table, numbered
from incql.ir.sources import FileSource
from incql.ir.tables import LoadedTable, TableColumn
from incql.ir.types import Kind
from incql.plan.bind.times import Clock
from incql.readers.files import PARTITION_TYPES, hive_partitions
from incql.readers.formats import named_format
from incql.readers.types.census import Cells
from incql.readers.types.inference import TypeInferrer
from incql.sql.dialect import DUCKDB
from incql.sql.render import render

_DATE = "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
# The types that DuckDB gives the partitions of Parquet files, in its order.
_STORED_TYPES = {
    types.DATE: _DATE,
    types.TIMESTAMP: f"{_DATE}(?:[ T][0-9:.]+)?",
    types.INTEGER: "0|-?[1-9][0-9]*",
}
# Readers disagree on whether these are null.
_UNSURE = re.compile("=(?:null)?/", re.IGNORECASE)

Values = Mapping[str, Sequence[str | None]]


def _as_stored(
    connection: Connection, table: Table, name: str, cell: Expr, cells: Sequence[str | None]
) -> TableColumn:
    for of, pattern in _STORED_TYPES.items():
        if all(re.fullmatch(pattern, each) for each in cells if each):
            value = Cast(cell, of, or_null=True)
            counts = numbered([call("count", cell), call("count", value)])
            [(written, converted)] = connection.fetch(render(Aggregate(table, (), counts), DUCKDB))
            if written == converted:
                return TableColumn(name, of, value)
    return TableColumn(name, types.TEXT, cell)


def _as_text(
    connection: Connection, table: Table, source: FileSource, values: Values, clock: Clock
) -> tuple[TableColumn, ...]:
    known = ColumnNames(values)
    options = tuple(
        (name, Pairs(p for p in given if known.find(p[0])) if isinstance(given, Pairs) else given)
        for name, given in source.options
    )
    inferrer = TypeInferrer(
        evolve(source, options=options),
        values,
        lambda plan: connection.fetch(render(plan, DUCKDB)),
        clock,
        ",",
    )
    cells = {name: Cells(inferrer.without_nulls(name, cell_at(i))) for i, name in enumerate(values)}
    return inferrer.typed((table, cells), lambda _: (table, {})).columns


def chosen_files(
    connection: Connection, source: FileSource, labels: Sequence[str], context: ReadContext
) -> tuple[list[str], FileSource]:
    """The files that the run needs, and the source with the types that all partitions give."""
    file_format = source.format or named_format(labels[0])
    found = [hive_partitions(label) for label in labels]
    names = [name for name in found[0] if all(name in each for each in found)]
    if not (names and file_format and context.choose_rows and labels[1:]):
        return list(labels), source
    values = {name: [each[name] for each in found] for name in names}
    table = table_of_cells(connection, source.label, list(zip(*values.values(), strict=True)))
    options = dict(source.options)
    if file_format == "parquet":
        columns = tuple(
            _as_stored(connection, table, name, cell_at(place), cells)
            for place, (name, cells) in enumerate(values.items())
        )
    else:
        columns = _as_text(connection, table, source, values, Clock(context.now, context.timezone))
        texts = {column.name: "string" for column in columns if column.type.kind is Kind.TEXT}
        stated = ColumnNames(dict(source.option("types", ())))
        added = (pair for pair in texts.items() if stated.find(pair[0]) is None)
        options["types"] = Pairs((*source.option("types", ()), *added))
    chosen = context.choose_rows(LoadedTable(table, columns, Column("rowid")))
    kept = [label for i, label in enumerate(labels) if i in chosen or _UNSURE.search(label)]
    if len(kept) == len(labels):
        return kept, source
    options[PARTITION_TYPES] = tuple((column.name, column.type) for column in columns)
    # With no file there would be no columns. The filter drops this one's rows.
    return kept or [labels[-1]], evolve(source, options=tuple(options.items()))
