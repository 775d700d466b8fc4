"""Giving an incremental run a table of files, of which it reads those that it chooses."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.ir.build import call
from incql.ir.expressions import Expr, Window, column_names, walk
from incql.ir.file_sets import Files, FileSet, Memory, file_table
from incql.ir.relations import Table
from incql.ir.tables import FILE_STRIDE, LoadedTable
from incql.sql.dialect import DUCKDB
from incql.sql.render import render_expression


def by_files(
    connection: Connection,
    table: LoadedTable,
    memory: Memory | None,
    count: int,
    subset: Callable[[Files], Table],
) -> LoadedTable:
    """`table` has the columns of every subset, and need not have rows."""
    node, position = table.node, table.position
    if memory is None or not count or position is None or counts_the_scan(position):
        return table
    assert isinstance(node, Table)
    with connection.running():
        described = connection.db.sql(f"SELECT * FROM {node.sql}")
        native = dict(zip(described.columns, map(str, described.types), strict=True))
    meanings = {
        name: repr((column.name, role, native.get(name)))
        for column in table.columns
        for role, value in enumerate((column.value, column.written, *(column.exact or ())[:1]))
        if isinstance(value, Expr)
        for name in column_names(value)
    }
    file = call("whole_divide", position, FILE_STRIDE)
    files = FileSet(memory, cache(subset), meanings, position, file)
    return evolve(table, node=file_table(node.label, files, count))


def counts_the_scan(position: Expr | None) -> bool:
    """Then a row's position depends on the files that are read before it."""
    return position is not None and any(isinstance(part, Window) for part in walk(position))


def is_among(file: Expr, chosen: Files) -> str:
    return render_expression(call("in", file, *chosen), DUCKDB) if chosen else "false"


def table_of(loaded: LoadedTable) -> Table:
    assert isinstance(loaded.node, Table)
    return loaded.node
