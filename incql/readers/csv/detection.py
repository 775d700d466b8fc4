"""Detecting the dialect of a delimited file, and where its table starts, from its first lines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from attrs import evolve, frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_COLUMNS
from incql.ir.sources import FileSource
from incql.readers.csv.splitting import CsvDialect, records
from incql.readers.formats import LocalFile, data_suffix, reading
from incql.readers.grid.headers import Header, find_header, is_comment, refuse_too_wide
from incql.readers.grid.records import Record
from incql.readers.ranges import rows_above
from incql.readers.types.numbers import NumberStyle

_DELIMITERS = ",;\t|"
# A line of only these has no filled cell, whatever the dialect.
BLANK = f' "\r\n{_DELIMITERS}'
_BY_SUFFIX = {".tsv": "\t", ".tab": "\t", ".psv": "|"}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_SAMPLE_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 200, 20, 1 << 18
_DECIMAL_COMMA = NumberStyle.of(",", None)


@frozen
class CsvLayout:
    dialect: CsvDialect
    header: Header
    lines_above: Sequence[str]
    sample: Sequence[Record]


@contextmanager
def lines_of(file: LocalFile) -> Iterator[Iterator[str]]:
    with reading(file.label), open(file.path, encoding="utf-8-sig", newline="") as lines:
        yield lines


def _head(lines: Iterator[str]) -> list[str]:
    """The first lines. Blank lines and comments do not use up the sample."""
    head, counted, size = [], 0, 0
    for line in lines:
        head.append(line)
        size += len(line)
        counted += bool(line.strip(BLANK)) and not line.startswith("#")
        enough = _FEWEST_LINES if size > _SAMPLE_CHARACTERS else _SAMPLE_LINES
        if counted >= enough or (counted > 1 and size > 32 * _SAMPLE_CHARACTERS):
            break
    return head


def _without_comments(head: Sequence[str], quote: str) -> Iterator[str]:
    """A quote in a comment above the table opens no cell."""
    is_above = True
    for line in head:
        is_above = is_above and (line.startswith("#") or not line.strip())
        yield line.replace(quote, "") if is_above and quote and line.count(quote) % 2 else line


def _is_padded(header: Header, dialect: CsvDialect) -> bool:
    quote, delimiter = re.escape(dialect.quote), dialect.delimiter
    text = (
        re.sub(f"{quote}[^{quote}]*{quote}", "x", header.first.text) if quote else header.first.text
    )
    text = text.rstrip(f" {delimiter}")
    return delimiter != " " and 0 < text.count(delimiter) == text.count(f"{delimiter} ")


class _LayoutDetector:
    def __init__(self, file: LocalFile, source: FileSource) -> None:
        self._file, self._source = file, source
        self._quote: str | None = source.option("quote")
        self._skipped = rows_above(source)
        with lines_of(file) as lines:
            first = next(lines, "")
            named = _SEPARATOR_LINE.fullmatch(first)
            self._skipped = max(self._skipped, bool(named))
            remaining = chain([first], lines)
            self._above = list(islice(remaining, self._skipped))
            self._head = _head(remaining)
        self._delimiter = source.option("delimiter") or (named[1] if named else None)

    def _sample(self, dialect: CsvDialect) -> list[Record]:
        lines = _without_comments(self._head, dialect.quote)
        return list(records(lines, dialect, self._skipped + 1))

    def _tried(self, dialect: CsvDialect) -> CsvLayout:
        dialect = evolve(dialect, escape=self._source.option("escape", ""))
        sample = self._sample(dialect)
        header = find_header(sample, self._source)
        if header is None:
            below = f" below line {self._skipped}" if self._skipped else ""
            raise SourceError(f"{self._file.label} is empty{below}", code="source.empty")
        if not dialect.padded and _is_padded(header, dialect):
            return self._tried(evolve(dialect, padded=True))
        above = [*self._above, *self._head[: header.first.line - self._skipped - 1]]
        return CsvLayout(dialect, header, above, sample)

    def _with_delimiter(self, delimiter: str) -> CsvLayout:
        if self._quote is not None or delimiter == '"':
            return self._tried(CsvDialect(delimiter, self._quote or ""))
        layout = self._tried(CsvDialect(delimiter))
        in_apostrophes = f"'[^']*'(?:{re.escape(delimiter)} ?'[^']*')+"
        if re.fullmatch(in_apostrophes, layout.header.first.text):
            return self._tried(CsvDialect(delimiter, "'"))
        return layout

    def layout(self) -> CsvLayout:
        if self._delimiter is not None:
            return self._with_delimiter(self._delimiter)
        named = _BY_SUFFIX.get(data_suffix(self._file.label))
        present = [mark for mark in _DELIMITERS if any(mark in line for line in self._head)]
        tried = [self._with_delimiter(mark) for mark in present if mark != self._quote]
        tables = [each for each in tried if len(each.header.first.cells) > 1]
        # A title that another delimiter splits into the header of a sound table is that header.
        headers = {each.header.first.line for each in tables if _fit(each.header) > 0}
        tables = [
            t
            for t in tables
            if headers.isdisjoint(r.line for r in t.header.titles if r.filled == 1)
        ] or tables
        if not tables:
            return self._one_column(named)
        best = max(map(_rank, tables))
        tied = {each.dialect.delimiter: each for each in tables if _rank(each) == best}
        if named in tied or len(tied) == 1:
            return tied.get(named or "") or next(iter(tied.values()))
        marks = " or ".join("a tab" if mark == "\t" else f"`{mark}`" for mark in tied)
        raise SourceError(
            f"the cells of {self._file.label} could be parted by {marks}; "
            "say which with delimiter (--delimiter)",
            code="source.ambiguous",
        )

    def _one_column(self, named: str | None) -> CsvLayout:
        layout = self._with_delimiter(named or ",")
        split = [row for row in layout.header.rows if len(row.cells) > 1]
        is_stated = self._source.option("decimal") == ","
        is_usual = len(split) * 2 >= len(layout.header.rows)
        are_numbers = all(_DECIMAL_COMMA.fits(row.text.strip()) for row in split)
        if named is None and (is_stated or (split and is_usual and are_numbers)):
            return self._with_delimiter(";")
        return layout


def _fit(header: Header) -> int:
    """The sampled rows that have a place under the header, less those that have none."""
    width = header.width
    fitting = sum(
        len(row.cells) >= width and not any(row.cells[len(header.first.cells) :])
        for row in header.rows
    )
    return 2 * fitting - len(header.rows)


def _rank(layout: CsvLayout) -> tuple[bool, int, int]:
    header = layout.header
    return header.width > 1, _fit(header), -sum(not is_comment(title) for title in header.titles)


def detect_layout(file: LocalFile, source: FileSource) -> CsvLayout:
    """`file` holds UTF-8."""
    layout = _LayoutDetector(file, source).layout()
    if len(layout.header.first.cells) > MAX_COLUMNS:
        refuse_too_wide(file.label, layout.header.width)
    return layout
