"""Reading delimited text and sheets. DuckDB scans a regular file itself, else a clean copy."""

from __future__ import annotations

import os
from array import array
from collections.abc import Sequence
from functools import partial
from heapq import merge

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.csv_scan import USUAL_LINE_BYTES, csv_scan
from incql.engines.duckdb.remembered_parts import parts_of
from incql.engines.duckdb.staging import describe_parts
from incql.engines.duckdb.text_parts import Stage, Staged
from incql.engines.failures import has_known_cause
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import all_of, call
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines, Description
from incql.readers.csv.files import CsvFile
from incql.readers.csv.lines import other_lines
from incql.readers.csv.splitting import CsvDialect
from incql.readers.encodings import count_blank_rows
from incql.readers.excel.sheets import Sheet, with_error_cells
from incql.readers.formats import LocalFile
from incql.readers.grid.table import Grid

_BYTES_PER_CHARACTER = 4
_SMALL_FILE_BYTES = 16_000
# Where more of the rows span lines, the scan counts those lines faster than Python does.
_FEW_LONG_ROWS = 0.03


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


def _staged_from_copy(connection: Connection, grid: Grid, stage: Stage) -> Staged:
    copy, width = grid.clean_copy(), grid.counts.width
    line_bytes = max(USUAL_LINE_BYTES, copy.longest * _BYTES_PER_CHARACTER + 1)
    scan = csv_scan(connection, str(copy.path), width + 1, CsvDialect(), line_bytes=line_bytes)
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

    @property
    def declared(self) -> list[list[str]]:
        return sorted(map(list, self.error_cells))

    def staged(self, stage: Stage) -> Staged:
        return _staged_from_copy(self._connection, self, stage)

    @property
    def is_small(self) -> bool:
        return os.path.getsize(self.clean_copy().path) < _SMALL_FILE_BYTES


class _DelimitedFile(CsvFile):
    declared = None

    def __init__(
        self, connection: Connection, source: FileSource, file: LocalFile, bad_lines: BadLines
    ) -> None:
        super().__init__(source, file, connection.scratch_path, bad_lines)
        self._connection = connection

    @property
    def is_small(self) -> bool:
        return os.path.getsize(self.text.file.path) < _SMALL_FILE_BYTES

    @property
    def _minds_blanks(self) -> bool:
        return self.width == 1 or bool(self.source.option("keep_blank_rows"))

    def _looks_regular(self) -> bool:
        survey, dialect = self.text.survey, self.dialect
        # DuckDB skips records, not lines, and takes a blank line for a row of one column.
        above = (row for row in self.layout.sample if row.line < self.first_line)
        has_plain_top = all(row.lines == 1 for row in above) and not (
            dialect.quote and any(dialect.quote in line for line in self.layout.lines_above)
        )
        # It skips an empty line, but not one of spaces or of empty cells.
        blanks = [row for row in self.layout.sample if row.line >= self.first_line and row.is_blank]
        return (
            survey.line_end is not None
            and has_plain_top
            and not (dialect.padded or dialect.escape or any(row.text for row in blanks))
            and self.source.option("range") is None
            and not (self._minds_blanks and (blanks or survey.blank_lines_at_end))
            and dialect.delimiter != " "
            and (dialect.delimiter + dialect.quote).isascii()
        )

    def _staged_directly(self, stage: Stage) -> Staged | None:
        """None unless every line is accounted for, as a row or a line end within a cell."""
        survey, file = self.text.survey, self.text.file
        scan = csv_scan(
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
        long_rows = sum(row.lines > 1 for row in self.header.rows)
        mark = _line_feeds(cells) if long_rows > len(self.header.rows) * _FEW_LONG_ROWS else None
        table, rows, feeds, flagged = stage(scan, cells, mark, may_be_blank)
        lines, blanks = survey.lines - self.first_line + 1, survey.blank_lines_at_end
        skipped: list[int] = []
        if rows + feeds + blanks != lines and (
            others := other_lines(file, self.dialect, self.first_line)
        ):
            blanks = len(others.empty)
            skipped = list(merge(others.empty, others.continued if mark is None else ()))
        is_whole = rows + feeds + (len(skipped) or blanks) == lines
        punctuation = self.dialect.delimiter + self.dialect.quote
        has_blank_rows = flagged and blanks < count_blank_rows(file, self.first_line, punctuation)
        if not is_whole or has_blank_rows or (blanks and self._minds_blanks):
            self._connection.fetch(f"DROP TABLE {table.sql}")
            return None
        self.counts.blank_rows = blanks
        gaps = array("q", (line - above for above, line in enumerate(skipped)))
        return Staged(table, rows, self.first_line, bool(feeds), gaps)

    def staged(self, stage: Stage) -> Staged:
        if not self.is_copied and self._looks_regular():
            try:
                if staged := self._staged_directly(stage):
                    return staged
            except EngineError as error:  # The copy names the line at fault, which DuckDB cannot.
                if has_known_cause(error):
                    raise
        return _staged_from_copy(self._connection, self, stage)


def describe_delimited(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    opened = partial(_DelimitedFile, connection, source, bad_lines=bad_lines)
    parts = parts_of(files, opened, context.memory)
    delimiter = str(parts[0].detected["delimiter"])
    return describe_parts(connection, source, parts, context, bad_lines, delimiter=delimiter)


def describe_workbooks(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    opened = partial(_Sheet, connection, source, bad_lines=bad_lines)
    parts = parts_of(files, opened, context.memory)
    declaring = with_error_cells(source, (pair for part in parts for pair in part.declared))
    return describe_parts(connection, declaring, parts, context, bad_lines)
