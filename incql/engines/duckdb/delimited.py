"""Reading delimited text and sheets. DuckDB scans a regular file itself, else a tidy copy."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import path_literal
from incql.engines.duckdb.staging import Stage, Staged, describe_parts
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import all_of, call
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines, Description
from incql.readers.csv.detection import detect_layout, lines_of
from incql.readers.csv.splitting import CsvDialect, records
from incql.readers.encodings import as_utf8, count_blank_rows
from incql.readers.formats import LocalFile
from incql.readers.grid.clean_copy import CleanCopy, write_clean_copy
from incql.readers.grid.headers import (
    Header,
    distinct_names,
    find_header,
    looks_like_value,
    refuse_too_wide,
)
from incql.readers.grid.records import Record
from incql.readers.types.inference import SAMPLE_ROWS
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import to_sql

# A file with a longer line is cleaned first.
_USUAL_LINE_BYTES = 2_000_000
# The rows of a buffer that fills no row group are copied twice, but each thread holds several.
_SMALL_BUFFER, _LARGE_BUFFER, _BUFFERS_PER_THREAD = 8_000_000, 32_000_000, 16
_BYTES_PER_CHARACTER = 4
_RENAMINGS_SHOWN = 10


def _scan(
    connection: Connection,
    path: str,
    width: int,
    marks: CsvDialect,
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
        "delim": nodes.string(marks.delimiter),
        "quote": nodes.string(marks.quote),
        "escape": nodes.string(marks.quote),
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


class _Grid:
    """Records under a header, which are read through a tidy copy."""

    def __init__(
        self,
        connection: Connection,
        source: FileSource,
        label: str,
        header: Header,
        bad_lines: BadLines,
    ) -> None:
        self._connection, self._source, self._bad_lines = connection, source, bad_lines
        self.label, self._top = label, header
        self._has_header = source.option("header", True)
        self._tidied: CleanCopy | None = None
        self._blank_rows = 0
        first = header.first
        if first.fault:
            raise SourceError(f"{label}, line {first.line}: {first.fault}", code="source.bad_line")
        self._first_line = first.line + first.lines * self._has_header
        self._named = header.width if self._has_header else len(first.cells)
        self.sample = [
            [cell or None for cell in row.cells]
            for row in (first, *header.rows)[self._has_header :]
        ]
        self.detected: dict[str, object] = {"header": self._has_header, "skip_rows": first.line - 1}
        self._notes: list[ExecutionDiagnostic] = []
        self.names: list[str] = []

    def _note(self, severity: Severity, code: str, message: str, *fields: str) -> None:
        target = SemanticTarget(fields=fields)
        self._notes.append(ExecutionDiagnostic(severity, code, f"{self.label}: {message}", target))

    def _name_columns(self, width: int) -> None:
        refuse_too_wide(self.label, width)
        written = self._top.first.cells[:width] if self._has_header else [""] * width
        self.names, changes = distinct_names(written)
        if changes and self._has_header:
            more = len(changes) - _RENAMINGS_SHOWN
            said = "; ".join(changes[:_RENAMINGS_SHOWN]) + f"; and {more:,} more" * (more > 0)
            self._note(Severity.Warning, "source.renamed_columns", said)
        if self._source.option("header") is None and all(map(looks_like_value, written)):
            said = "the header looks like data; if it is, set header=false (--no-header)"
            self._note(Severity.Warning, "source.doubtful_header", said)
        if titles := len(self._top.titles):
            said = (
                f"the table starts on line {self._top.first.line}, below {titles:,} "
                f"line{'s' * (titles > 1)} of title; skip_rows says otherwise"
            )
            self._note(Severity.Info, "source.title", said)

    @property
    def diagnostics(self) -> list[ExecutionDiagnostic]:
        if not (count := self._blank_rows):
            return self._notes
        were = "row was" if count == 1 else "rows were"
        said = f"{self.label}: {count:,} blank {were} skipped; keep_blank_rows keeps them"
        return [*self._notes, ExecutionDiagnostic(Severity.Info, "source.blank_rows", said)]

    def _tidy(self, rows: Iterable[Record]) -> CleanCopy:
        self._tidied = write_clean_copy(
            rows,
            self._named,
            len(self._top.first.cells),
            self.label,
            self._source,
            self._connection.scratch_path(),
            self._bad_lines,
        )
        self._blank_rows = self._tidied.blank_rows
        return self._tidied

    def staged(self, stage: Stage) -> Staged:
        copy = self._tidied
        assert copy is not None
        line_bytes = max(_USUAL_LINE_BYTES, copy.longest * _BYTES_PER_CHARACTER + 1)
        scan = _scan(
            self._connection, str(copy.path), copy.width + 1, CsvDialect(), line_bytes=line_bytes
        )
        cells = [Column(f"c{place + 1}") for place in range(len(self.names))]
        table, rows, _, _ = stage(scan, cells, Cast(Column("c0"), types.INTEGER))
        if rows != copy.rows:
            raise SourceError(f"only {rows:,} of the {copy.rows:,} rows of {self.label} were read")
        return Staged(table, rows, None, has_marks=True)


class _Sheet(_Grid):
    def __init__(
        self, connection: Connection, source: FileSource, file: LocalFile, bad_lines: BadLines
    ) -> None:
        from incql.readers.excel.sheets import read_sheet

        name, rows = read_sheet(file, source.option("sheet"))
        head: list[Record] = []
        filled = 0
        for row in islice(rows, source.option("skip_rows", 0), None):
            head.append(row)
            filled += not row.is_blank
            if filled == SAMPLE_ROWS:
                break
        header = find_header(
            head,
            has_titles=source.option("skip_rows") is None,
            has_header=source.option("header", True),
        )
        if header is None:
            raise SourceError(f"the sheet `{name}` of {file.label} is empty", code="source.empty")
        super().__init__(connection, source, file.label, header, bad_lines)
        below = (row for row in chain(head, rows) if row.line >= self._first_line)
        self._name_columns(self._tidy(below).filled_width)
        self.detected = {"format": "excel", "sheet": name, **self.detected}


class _DelimitedFile(_Grid):
    def __init__(
        self, connection: Connection, source: FileSource, file: LocalFile, bad_lines: BadLines
    ) -> None:
        self._text = as_utf8(file, source.option("encoding"), connection.scratch_path)
        self._sniffed = detect_layout(self._text.file, source)
        self.marks = self._sniffed.dialect
        super().__init__(connection, source, file.label, self._sniffed.header, bad_lines)
        # Only the rows can tell whether the columns after the last name are empty.
        has_unnamed_end = self._named < len(self._top.first.cells)
        self._name_columns(self._tidy_file().filled_width if has_unnamed_end else self._named)
        self.detected = {
            "format": "csv",
            **({"compression": file.compression} if file.compression else {}),
            "encoding": self._text.encoding,
            "delimiter": self.marks.delimiter,
            "quote": self.marks.quote,
            **self.detected,
        }
        if self._text.encoding == "cp1252" and source.option("encoding") is None:
            said = "it is not UTF-8, and is read as cp1252; encoding says otherwise"
            self._note(Severity.Info, "source.encoding", said)

    def _tidy_file(self) -> CleanCopy:
        with lines_of(self._text.file) as lines:
            below = islice(lines, self._first_line - 1, None)
            widest = len(self._top.first.cells)
            return self._tidy(records(below, self.marks, self._first_line, widest))

    def _looks_regular(self) -> bool:
        survey, marks, header = self._text.survey, self.marks, self._top
        # DuckDB skips records, not lines, and takes a blank line for a row of one column.
        has_plain_top = header.first.lines == 1 and not (
            marks.quote and any(marks.quote in line for line in self._sniffed.lines_above)
        )
        minds_blanks = self._named == 1 or self._source.option("keep_blank_rows")
        return (
            survey.line_end is not None
            and has_plain_top
            and not (marks.padded or self._sniffed.has_gaps)
            and not (minds_blanks and survey.blank_lines_at_end)
            and marks.delimiter != " "
            and (marks.delimiter + marks.quote).isascii()
        )

    def _staged_directly(self, stage: Stage) -> Staged | None:
        """None unless every line is accounted for, as a row or a line end within a cell."""
        survey, file = self._text.survey, self._text.file
        scan = _scan(
            self._connection,
            file.path,
            self._named,
            self.marks,
            first_line=self._first_line,
            line_end=survey.line_end or "",
        )
        cells = [Column(f"c{place}") for place in range(self._named)]
        ends = dict.fromkeys((cells[0], cells[-1]))
        may_be_blank = all_of(*(call("lt", call("coalesce", cell, ""), "!") for cell in ends))
        lines = survey.lines - survey.blank_lines_at_end - self._first_line + 1
        has_long_cells = any(row.lines > 1 for row in self._top.rows)
        for counts_feeds in (True,) if has_long_cells else (False, True):
            mark = _line_feeds(cells) if counts_feeds else None
            table, rows, feeds, flagged = stage(scan, cells, mark, may_be_blank)
            is_whole = rows + feeds == lines
            has_gaps = (flagged or not is_whole) and survey.blank_lines_at_end < count_blank_rows(
                file, self._first_line, self.marks.delimiter + self.marks.quote
            )
            if is_whole and not has_gaps:
                self._blank_rows = survey.blank_lines_at_end
                return Staged(table, rows, self._first_line, has_marks=bool(feeds))
            self._connection.fetch(f"DROP TABLE {table.sql}")
            if has_gaps:
                break
        return None

    def staged(self, stage: Stage) -> Staged:
        if self._tidied is None and self._looks_regular():
            try:
                if staged := self._staged_directly(stage):
                    return staged
            except EngineError as error:  # Tidying names the line at fault, which DuckDB cannot.
                if error.code != EngineError.code:
                    raise
        if self._tidied is None:
            self._tidy_file()
        return super().staged(stage)


def describe_delimited(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    parts = [_DelimitedFile(connection, source, file, bad_lines) for file in files]
    delimiter = parts[0].marks.delimiter
    return describe_parts(connection, source, parts, context, bad_lines, delimiter=delimiter)


def describe_workbooks(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()
    parts = [_Sheet(connection, source, file, bad_lines) for file in files]
    return describe_parts(connection, source, parts, context, bad_lines)
