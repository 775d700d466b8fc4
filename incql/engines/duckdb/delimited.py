"""Reading delimited text: once, as text, into a temporary table that is then typed."""

from __future__ import annotations

from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import path_literal
from incql.engines.protocol import Opening
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Column
from incql.ir.limits import MAX_LINE_BYTES
from incql.ir.relations import Project, Table
from incql.ir.sources import FileSource
from incql.ir.tables import OpenTable
from incql.sources.cell_types import type_columns
from incql.sources.delimited import DelimitedFile
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import render, to_sql


def _scan(file: DelimitedFile, width: int, null_values: tuple[str, ...]) -> str:
    columns = [
        exp.PropertyEQ(this=nodes.string(f"c{i}"), expression=nodes.string("VARCHAR"))
        for i in range(width)
    ]
    # DuckDB's sniffer drops and rounds data in silence, so every choice is spelled out.
    options = {
        "auto_detect": exp.false(),
        "header": exp.true(),
        "delim": nodes.string(file.delimiter),
        "quote": nodes.string('"'),
        "escape": nodes.string('"'),
        "hive_partitioning": exp.false(),
        "max_line_size": nodes.number(MAX_LINE_BYTES),
        "buffer_size": nodes.number(MAX_LINE_BYTES),
        "nullstr": exp.Array(expressions=[nodes.string(text) for text in ("", *null_values)]),
        "columns": exp.Struct(expressions=columns),
    }
    named = (nodes.named_argument(name, value) for name, value in options.items())
    return to_sql(nodes.invoke("read_csv", path_literal(file.path), *named), DUCKDB)


def open_delimited(
    connection: Connection, source: FileSource, path: str, opening: Opening
) -> OpenTable:
    file = DelimitedFile(path, source.option("delimiter", "\t" if path.endswith(".tsv") else ","))
    header = file.header()
    cells = {name: Column(f"c{i}") for i, name in enumerate(header)}
    scan = Table(_scan(file, len(header), source.option("null_values", ())), path)
    staged = Table(connection.staging_table(), path)
    try:
        select = render(Project(scan, tuple((cell.name, cell) for cell in cells.values())), DUCKDB)
        opening.fetch(f"CREATE TEMP TABLE {staged.sql} AS {select}")
    except EngineError as error:
        file.refuse_bad_lines()
        raise SourceError(f"{path} cannot be read as CSV", detail=error.detail) from error
    typed = type_columns(
        staged,
        {name: Column(f"c{i}") for i, name in enumerate(header)},
        lambda plan: opening.fetch(render(plan, DUCKDB)),
        source=source,
        wanted=opening.wanted,
        timezone=opening.timezone,
    )
    return OpenTable(
        staged,
        typed.columns,
        Column("rowid"),
        file.locate,
        diagnostics=typed.diagnostics,
        detected={"format": "csv", "delimiter": file.delimiter},
    )
