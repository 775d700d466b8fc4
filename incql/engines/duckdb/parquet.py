"""Reading Parquet files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from attrs import evolve, frozen
from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.footers import survey_footers
from incql.engines.duckdb.native import SCAN_POSITION, native_columns
from incql.ir import types
from incql.ir.build import call
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import (
    FILE_STRIDE,
    Description,
    LoadedTable,
    TableColumn,
    Wanted,
    locate_in,
    too_wide_column,
)
from incql.readers.formats import LocalFile, reading
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import to_sql

# DuckDB reads a decimal of more than 38 digits as a float, without a word.
_MAY_HIDE_DECIMALS = (types.Kind.FLOAT, types.Kind.STRUCT, types.Kind.OTHER)


@frozen(cache_hash=True)
class ParquetTable(Table):
    """Files whose footers describe the table's columns, under the same names."""

    files: str  # A list, in SQL.
    position: Expr


def path_literal(path: str) -> nodes.Node:
    """DuckDB reads a path as a glob, and `~` or a scheme at its start as more than a name."""
    is_special = path.startswith("~") or ":" in path.partition("/")[0]
    return nodes.string(glob.escape(os.path.abspath(path) if is_special else path))


def _true_names(path: str) -> list[str]:
    import pyarrow.parquet as pq

    return list(pq.ParquetFile(path).schema_arrow.names)


def _refuse_truncated(file: LocalFile) -> None:
    with reading(file.label), open(file.path, "rb") as stream:
        stream.seek(-4, os.SEEK_END)
        if stream.read() != b"PAR1":
            raise SourceError(
                f"{file.label} is truncated: it starts as Parquet, but has no footer",
                code="source.damaged",
            )


def _scan(listed: nodes.Node, **options: bool | str) -> str:
    named = (nodes.named_argument(name, exp.convert(value)) for name, value in options.items())
    return to_sql(nodes.invoke("read_parquet", listed, *named), DUCKDB)


def _with_file_index(connection: Connection, listed: nodes.Node, options: dict[str, bool]) -> str:
    """DuckDB's own `file_index` counts only the partitions that a filter leaves."""
    found = connection.fetch(f"SELECT file FROM glob({to_sql(listed, DUCKDB)})")
    members = ", ".join(to_sql(nodes.string(file), DUCKDB) for (file,) in found)
    return (
        f"(SELECT * EXCLUDE (incql_file), file_row_number, "
        f"enum_code(CAST(incql_file AS ENUM({members}))) AS file_index "
        f"FROM {_scan(listed, **options, filename='incql_file')})"
    )


def _refuse_rounding(
    connection: Connection, listed: nodes.Node, columns: Sequence[TableColumn], path: str
) -> None:
    """Where no decimal holds the digits of every file, DuckDB drops places without a word."""
    scales = {
        column.name.lower(): column.type.scale
        for column in columns
        if column.type.kind is types.Kind.DECIMAL and column.type.precision == types.MAX_PRECISION
    }
    query = f"SELECT name, max(scale) FROM parquet_schema({to_sql(listed, DUCKDB)}) GROUP BY 1"
    for name, scale in connection.fetch(query) if scales else ():
        if scale and scale > scales.get(name.lower(), scale):
            raise SourceError(
                f"the files of {path} give `{name}` decimal types that no one type holds "
                "without rounding; check them apart",
                code="source.mixed_types",
            )


def _listed(files: Sequence[LocalFile]) -> nodes.Node:
    return exp.Array(expressions=[path_literal(file.path) for file in files])


@contextmanager
def _read_as_parquet(source: FileSource) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise SourceError(
            f"{source.label} cannot be read as Parquet", detail=error.detail
        ) from error


def describe_parquet(
    connection: Connection, source: FileSource, files: Sequence[LocalFile]
) -> Description:
    for file in files:
        _refuse_truncated(file)
    table = _scanned(connection, source, files)
    return evolve(Description.of(table), loader=partial(_load, connection, source, files, table))


def _load(
    connection: Connection,
    source: FileSource,
    files: Sequence[LocalFile],
    table: LoadedTable,
    wanted: Wanted,
) -> LoadedTable:
    """The table as DuckDB scans it, unless it would misread a file or lose what it declares."""
    with _read_as_parquet(source):
        footers = survey_footers(connection.fetch, to_sql(_listed(files), DUCKDB))
    asked = [each for each in table.columns if each.name in wanted]
    has_categories = any(each.has_ordered_categories for each in footers)
    may_be_declared = [
        each.name
        for each in asked
        if each.type.kind in (types.Kind.INSTANT, types.Kind.STRUCT)
        or (
            (each.type == types.TEXT or (each.type.is_number and has_categories))
            and wanted.orders(each.name)
        )
    ]
    has_floats = any(each.type.kind in _MAY_HIDE_DECIMALS for each in asked)
    misread = [each.is_untrusted or (each.has_wide_decimals and has_floats) for each in footers]
    declaring = [file for file, each in zip(files, footers, strict=True) if each.has_types]
    if not any(misread) and not (may_be_declared and declaring):
        return table
    from incql.readers.parquet.files import declared_types, faithful_copy

    too_wide: set[str] = set()
    if any(misread):
        copies = [
            faithful_copy(file, connection.scratch_path(), wanted, too_wide) if is_misread else file
            for file, is_misread in zip(files, misread, strict=True)
        ]
        table = _scanned(connection, source, copies)
    stated, warnings = declared_types(
        declaring, {c.name: c.type for c in table.columns if c.name in may_be_declared}
    )
    columns = (
        too_wide_column(each.name, each.value)
        if each.name in too_wide
        else evolve(each, type=stated.get(each.name, each.type))
        for each in table.columns
    )
    return evolve(table, columns=tuple(columns), diagnostics=tuple(warnings))


def _scanned(connection: Connection, source: FileSource, files: Sequence[LocalFile]) -> LoadedTable:
    # By default, statistics hide NaN, a folder named `a=1` overwrites a column, and the
    # first file's schema wins over the others.
    is_hive, is_several = bool(source.option("hive_partitioning")), len(files) > 1
    options = {"can_have_nan": True, "hive_partitioning": is_hive, "union_by_name": is_several}
    listed = _listed(files)
    from_item = _scan(listed, **options)
    with _read_as_parquet(source):
        columns = native_columns(connection, from_item)
    names = [column.name for column in columns]
    # Of two names that differ only in case, DuckDB numbers the second.
    lowered = {name.lower() for name in names}
    is_renamed = any((m := re.fullmatch(r"(.*)_\d+", n)) and m[1] in lowered for n in lowered)
    if is_renamed:
        true_names = _true_names(files[0].path)
        columns = native_columns(connection, from_item, true_names + names[len(true_names) :])
    if is_several:
        _refuse_rounding(connection, listed, columns, source.path)
    labels = tuple(file.label for file in files)
    position: Expr = Column("file_row_number")
    if not lowered.isdisjoint(("file_row_number", "file_index")):
        # A real column hides the virtual one, so rows are counted across the files.
        position, labels = SCAN_POSITION, () if is_several else labels
    elif is_several:
        start = call("multiply", Cast(Column("file_index"), types.INTEGER), FILE_STRIDE)
        position = call("add", start, position)
        from_item = _with_file_index(connection, listed, options) if is_hive else from_item
    table = Table(from_item, source.path)
    if not is_hive and not is_renamed:
        table = ParquetTable(from_item, source.path, to_sql(listed, DUCKDB), position)
    several = labels if is_several else ()
    return LoadedTable(
        table, columns, position, locate_in(labels), several, detected={"format": "parquet"}
    )
