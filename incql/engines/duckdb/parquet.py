"""Reading Parquet files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from attrs import frozen
from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import SCAN_POSITION, native_columns
from incql.ir import types
from incql.ir.build import call
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import FILE_STRIDE, OpenTable, locate_in
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import to_sql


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


def open_parquet(connection: Connection, source: FileSource, files: Sequence[str]) -> OpenTable:
    # By default, statistics hide NaN, a folder named `a=1` overwrites a column, and the
    # first file's schema wins over the others.
    is_hive = bool(source.option("hive_partitioning"))
    options = {"can_have_nan": True, "hive_partitioning": is_hive, "union_by_name": len(files) > 1}
    listed = exp.Array(expressions=[path_literal(file) for file in files])
    named = (nodes.named_argument(k, exp.Boolean(this=v)) for k, v in options.items())
    from_item = to_sql(nodes.invoke("read_parquet", listed, *named), DUCKDB)
    try:
        columns = native_columns(connection, from_item)
    except EngineError as error:
        raise SourceError(
            f"{source.path} cannot be read as Parquet", detail=error.detail
        ) from error
    names = [column.name for column in columns]
    # Of two names that differ only in case, DuckDB numbers the second.
    lowered = {name.lower() for name in names}
    is_renamed = any((m := re.fullmatch(r"(.*)_\d+", n)) and m[1] in lowered for n in lowered)
    if is_renamed:
        true_names = _true_names(files[0])
        columns = native_columns(connection, from_item, true_names + names[len(true_names) :])
    position: Expr = Column("file_row_number")
    if len(files) > 1:
        position = call(
            "add",
            call("multiply", Cast(Column("file_index"), types.INTEGER), FILE_STRIDE),
            position,
        )
    locate = locate_in(files)
    if not lowered.isdisjoint(("file_row_number", "file_index")):
        # A real column hides the virtual one, so rows are counted across the files.
        position, locate = SCAN_POSITION, locate_in(files if len(files) == 1 else ())
        files = ()
    several = tuple(files) if len(files) > 1 else ()
    table = Table(from_item, source.path)
    if not is_hive and not is_renamed:
        table = ParquetTable(from_item, source.path, to_sql(listed, DUCKDB), position)
    return OpenTable(
        table,
        columns,
        position,
        locate,
        several,
        detected={"format": "parquet"},
    )
