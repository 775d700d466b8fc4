"""Reading delimited text and sheets. DuckDB scans a regular file itself, else a clean copy."""

from __future__ import annotations

import os
from collections.abc import Sequence

from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import path_literal
from incql.engines.duckdb.staging import Stage, Staged, describe_parts
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import all_of, call
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines, Description
from incql.readers.csv.files import CsvFile
from incql.readers.csv.splitting import CsvDialect
from incql.readers.encodings import count_blank_rows
from incql.readers.excel.sheets import Sheet, with_declarations
from incql.readers.formats import LocalFile
from incql.readers.grid.clean_copy import CleanCopy
from incql.readers.grid.table import Grid
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import to_sql

# A file with a longer line is cleaned first.
_USUAL_LINE_BYTES = 2_000_000
# The rows of a buffer that fills no row group are copied twice, but each thread holds several.
_SMALL_BUFFER, _LARGE_BUFFER, _BUFFERS_PER_THREAD = 8_000_000, 32_000_000, 16
_BYTES_PER_CHARACTER = 4


def _scan(
    connection: Connection,
    path: str,
    width: int,
    dialect: CsvDialect,
    *,
    first_line: int = 1,
    line_end: str = "\n",
    line_bytes: int = _USUAL_LINE_BYTES,
) -> Table:
    columns = [
        exp.PropertyEQ(this=nodes.string(f"c{i}"), expression=nodes.string("VARCHAR"))
        for i in range(width)
    ]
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
        "columns": exp.Struct(expressions=columns),
    }
    named = (nodes.named_argument(name, value) for name, value in options.items())
    return Table(to_sql(nodes.invoke("read_csv", path_literal(path), *named), DUCKDB), path)


def _line_feeds(cells: Sequence[Expr]) -> Expr:
    """The line ends within a row's cells. The sum is a balanced tree, as rows may be wide."""
    if len(cells) > 1:
        half = len(cells) // 2
        return call("add", _line_feeds(cells[:half]), _line_feeds(cells[half:]))
    [cell] = cells
    removed = call(
        "subtract", call("length", cell), call("length", call("replace", cell, "\n", ""))
    )
    return call("case", call("contains", cell, "\n"), removed, 0)


def _staged_from_copy(connection: Connection, grid: Grid, copy: CleanCopy, stage: Stage) -> Staged:
    line_bytes = max(_USUAL_LINE_BYTES, copy.longest * _BYTES_PER_CHARACTER + 1)
    scan = _scan(connection, str(copy.path), copy.width + 1, CsvDialect(), line_bytes=line_bytes)
    cells = [Column(f"c{place + 1}") for place in range(len(grid.names))]
    table, rows, _, _ = stage(scan, cells, Cast(Column("c0"), types.INTEGER))
    if rows != copy.rows:
        raise SourceError(f"only {rows:,} of the {copy.rows:,} rows of {grid.label} were read")
    return Staged(table, rows, None, has_marks=True)


class _Sheet(Sheet):
    def __init__(
        self, connection: Connection, source: FileSource, file: LocalFile, bad_lines: BadLines
    ) -> None:
        super().__init__(source, file, connection.scratch_path, bad_lines)
        self._connection = connection

    def staged(self, stage: Stage) -> Staged:
        return _staged_from_copy(self._connection, self, self.clean_copy(), stage)


class _DelimitedFile(CsvFile):
    def __init__(
        self, connection: Connection, source: FileSource, file: LocalFile, bad_lines: BadLines
    ) -> None:
        super().__init__(source, file, connection.scratch_path, bad_lines)
        self._connection = connection

    def _looks_regular(self) -> bool:
        survey, dialect = self.text.survey, self.dialect
        # DuckDB skips records, not lines, and takes a blank line for a row of one column.
        above = (row for row in self.layout.sample if row.line < self.first_line)
        has_plain_top = all(row.lines == 1 for row in above) and not (
            dialect.quote and any(dialect.quote in line for line in self.layout.lines_above)
        )
        minds_blanks = self.width == 1 or self.source.option("keep_blank_rows")
        return (
            survey.line_end is not None
            and has_plain_top
            and not (dialect.padded or dialect.escape or self.layout.has_gaps)
            and self.source.option("range") is None
            and not (minds_blanks and survey.blank_lines_at_end)
            and dialect.delimiter != " "
            and (dialect.delimiter + dialect.quote).isascii()
        )

    def _staged_directly(self, stage: Stage) -> Staged | None:
        """None unless every line is accounted for, as a row or a line end within a cell."""
        survey, file = self.text.survey, self.text.file
        scan = _scan(
            self._connection,
            file.path,
            self.width,
            self.dialect,
            first_line=self.first_line,
            line_end=survey.line_end or "",
        )
        cells = [Column(f"c{place}") for place in range(self.width)]
        ends = dict.fromkeys((cells[0], cells[-1]))
        may_be_blank = all_of(*(call("lt", call("coalesce", cell, ""), "!") for cell in ends))
        lines = survey.lines - survey.blank_lines_at_end - self.first_line + 1
        has_long_cells = any(row.lines > 1 for row in self.header.rows)
        for counts_feeds in (True,) if has_long_cells else (False, True):
            mark = _line_feeds(cells) if counts_feeds else None
            table, rows, feeds, flagged = stage(scan, cells, mark, may_be_blank)
            is_whole = rows + feeds == lines
            has_gaps = (flagged or not is_whole) and survey.blank_lines_at_end < count_blank_rows(
                file, self.first_line, self.dialect.delimiter + self.dialect.quote
            )
            if is_whole and not has_gaps:
                self.blank_rows = survey.blank_lines_at_end
                return Staged(table, rows, self.first_line, has_marks=bool(feeds))
            self._connection.fetch(f"DROP TABLE {table.sql}")
            if has_gaps:
                break
        return None

    def staged(self, stage: Stage) -> Staged:
        if not self.is_copied and self._looks_regular():
            try:
                if staged := self._staged_directly(stage):
                    return staged
            except EngineError as error:  # The copy names the line at fault, which DuckDB cannot.
                if error.code != EngineError.code:
                    raise
        return _staged_from_copy(self._connection, self, self.clean_copy(), stage)


def describe_delimited(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    parts = [_DelimitedFile(connection, source, file, bad_lines) for file in files]
    delimiter = parts[0].dialect.delimiter
    return describe_parts(connection, source, parts, context, bad_lines, delimiter=delimiter)


def describe_workbooks(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    parts = [_Sheet(connection, source, file, bad_lines) for file in files]
    return describe_parts(connection, with_declarations(source, parts), parts, context, bad_lines)
