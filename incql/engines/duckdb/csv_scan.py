"""Tables of text cells: DuckDB's scan of a delimited file, and a few rows from Python."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import path_literal, types_by_name
from incql.ir.build import call
from incql.ir.expressions import Column, Expr
from incql.ir.relations import Table
from incql.readers.csv.splitting import CsvDialect
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_text, to_sql

# A file with a longer line is cleaned first.
USUAL_LINE_BYTES = 2_000_000
# The rows of a buffer that fills no row group are copied twice, but each thread holds several.
_SMALL_BUFFER, _LARGE_BUFFER, _BUFFERS_PER_THREAD = 8_000_000, 32_000_000, 16


def csv_scan(
    connection: Connection,
    path: str,
    width: int,
    dialect: CsvDialect,
    *,
    first_line: int = 1,
    line_end: str = "\n",
    line_bytes: int = USUAL_LINE_BYTES,
) -> Table:
    is_large = os.path.getsize(path) > _SMALL_BUFFER
    memory, threads = connection.memory_and_threads() if is_large else (0, 1)
    has_room = memory // threads >= _LARGE_BUFFER * _BUFFERS_PER_THREAD
    buffer_bytes = _LARGE_BUFFER if has_room else _SMALL_BUFFER
    # DuckDB's sniffer drops and rounds data in silence, so every choice is spelled out.
    options = {
        "auto_detect": exp.false(),
        "compression": nodes.string("none"),
        "header": exp.false(),
        "skip": nodes.number(first_line - 1),
        "new_line": nodes.string(line_end.encode("unicode_escape").decode()),
        "delim": nodes.string(dialect.delimiter),
        "quote": nodes.string(dialect.quote),
        "escape": nodes.string(dialect.quote),
        "hive_partitioning": exp.false(),
        "max_line_size": nodes.number(line_bytes),
        "buffer_size": nodes.number(max(buffer_bytes, line_bytes)),
        "columns": types_by_name({f"c{i}": "VARCHAR" for i in range(width)}),
    }
    named = (nodes.named_argument(name, value) for name, value in options.items())
    return Table(to_sql(nodes.invoke("read_csv", path_literal(path), *named), DUCKDB), path)


def table_of_cells(
    connection: Connection, label: str, rows: Sequence[Sequence[str | None]]
) -> Table:
    """A few rows of text from Python, whose columns `cell_at` gives."""
    table = Table(connection.staging_table(), label)
    listed = quoted_text(json.dumps(rows), DUCKDB)
    connection.fetch(
        f"CREATE TEMP TABLE {table.sql} AS "
        f"SELECT unnest(from_json({listed}, '[[\"VARCHAR\"]]')) AS cells"
    )
    return table


def cell_at(place: int) -> Expr:
    return call("cell_at", Column("cells"), place + 1)
