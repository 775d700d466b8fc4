"""One delimited file, from its bytes to a table of text cells."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from incql.ir.errors import SourceError
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines
from incql.readers.csv.detection import detect_layout, lines_of
from incql.readers.csv.ends import last_line, without_footer
from incql.readers.csv.splitting import records
from incql.readers.encodings import as_utf8
from incql.readers.formats import LocalFile, Scratch
from incql.readers.grid.headers import Header, find_header, joined
from incql.readers.grid.records import Record
from incql.readers.grid.suspects import escape_warnings
from incql.readers.grid.table import Grid
from incql.readers.ranges import range_of


class CsvFile(Grid):
    def __init__(
        self, source: FileSource, file: LocalFile, scratch: Scratch, bad_lines: BadLines
    ) -> None:
        self.text = as_utf8(file, source.option("encoding"), scratch)
        self.text = self.text.cut_to(without_footer(self.text.file, source, scratch))
        self.layout = detect_layout(self.text.file, source)
        self.dialect = self.layout.dialect
        self._range = range_of(source)
        header = joined(self._header(source), source.option("header_rows", 1), spreads=True)
        super().__init__(source, file.label, header, scratch, bad_lines)
        self.detected = {
            "format": "csv",
            **({"compression": file.compression} if file.compression else {}),
            "encoding": self.text.encoding,
            "delimiter": self.dialect.delimiter,
            "quote": self.dialect.quote,
            **self.detected,
        }
        self.notes += self.text.notes
        self.notes += escape_warnings(self.label, self.first_rows, self.dialect.quote, source)
        if self.first_rows and len((last := self._last_row()).cells) >= self.width:
            self.note_last_row(last)

    def _cropped(self, record: Record) -> Record:
        return record.cropped(self._range.columns()) if self._range else record

    def _header(self, source: FileSource) -> Header:
        if self._range is None:
            return self.layout.header
        header = find_header(list(map(self._cropped, self.layout.sample)), source)
        if header is None:
            fault = f"{self.text.file.label} is empty in {source.option('range')}"
            raise SourceError(fault, code="source.empty")
        return header

    def _last_row(self) -> Record:
        """Of a row that spans lines beyond the sample, this is a part that fits no header."""
        lines, last = self.text.survey.lines, self.layout.sample[-1]
        if last.line + last.lines > lines:
            return self.first_rows[-1]
        text, below = last_line(self.text.file)
        return self._cropped(next(records([text], self.dialect, lines - below)))

    def rows(self) -> Iterator[Record]:
        with lines_of(self.text.file) as lines:
            below = islice(lines, self.first_line - 1, None)
            widest = len((self.layout.header if self._range else self.header).first.cells)
            found = records(below, self.dialect, self.first_line, widest)
            yield from map(self._cropped, found) if self._range else found
