"""Guessing how a delimited file is punctuated, and where its table starts, from its first lines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from attrs import evolve, frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_COLUMNS
from incql.ir.sources import FileSource
from incql.readers.formats import LocalFile, data_suffix, reading
from incql.readers.headers import Header, find_top, is_comment, refuse_too_wide
from incql.readers.numbers import NumberStyle
from incql.readers.records import CsvDialect, Record, records

DELIMITERS = ",;\t|"
_BY_SUFFIX = {".tsv": "\t", ".tab": "\t", ".psv": "|"}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_SAMPLE_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 200, 20, 1 << 18
_DECIMAL_COMMA = NumberStyle.of(",", None)


@frozen
class Sniffed:
    punctuation: CsvDialect
    top: Header
    # Whether the sample has a blank row with a filled one below it.
    has_gaps: bool
    lines_above: Sequence[str]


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
        counted += bool(line.strip(f' "\r\n{DELIMITERS}')) and not line.startswith("#")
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


def _is_padded(top: Header, punctuation: CsvDialect) -> bool:
    quote, delimiter = re.escape(punctuation.quote), punctuation.delimiter
    text = re.sub(f"{quote}[^{quote}]*{quote}", "x", top.first.text) if quote else top.first.text
    text = text.rstrip(f" {delimiter}")
    return delimiter != " " and 0 < text.count(delimiter) == text.count(f"{delimiter} ")


class _Sniffer:
    def __init__(self, file: LocalFile, source: FileSource) -> None:
        self._file, self._source = file, source
        self._skipped = source.option("skip_rows") or 0
        with lines_of(file) as lines:
            first = next(lines, "")
            named = _SEPARATOR_LINE.fullmatch(first)
            self._skipped = max(self._skipped, bool(named))
            remaining = chain([first], lines)
            self._above = list(islice(remaining, self._skipped))
            self._head = _head(remaining)
        self._delimiter = source.option("delimiter") or (named[1] if named else None)

    def _sample(self, punctuation: CsvDialect) -> list[Record]:
        lines = _without_comments(self._head, punctuation.quote)
        return list(records(lines, punctuation, self._skipped + 1))

    def _tried(self, punctuation: CsvDialect) -> Sniffed:
        sample = self._sample(punctuation)
        top = find_top(
            sample,
            has_titles=self._source.option("skip_rows") is None,
            has_header=self._source.option("header", True),
        )
        if top is None:
            below = f" below line {self._skipped}" if self._skipped else ""
            raise SourceError(f"{self._file.label} is empty{below}", code="source.empty")
        if not punctuation.padded and _is_padded(top, punctuation):
            return self._tried(evolve(punctuation, padded=True))
        last = top.rows[-1].line if top.rows else 0
        has_gaps = any(top.first.line < each.line < last for each in sample if each.is_blank)
        above = [*self._above, *self._head[: top.first.line - self._skipped - 1]]
        return Sniffed(punctuation, top, has_gaps, above)

    def _with_delimiter(self, delimiter: str) -> Sniffed:
        quote = self._source.option("quote")
        if quote is not None or delimiter == '"':
            return self._tried(CsvDialect(delimiter, quote or ""))
        sniffed = self._tried(CsvDialect(delimiter))
        in_apostrophes = f"'[^']*'(?:{re.escape(delimiter)} ?'[^']*')+"
        if re.fullmatch(in_apostrophes, sniffed.top.first.text):
            return self._tried(CsvDialect(delimiter, "'"))
        return sniffed

    def sniffed(self) -> Sniffed:
        if self._delimiter is not None:
            return self._with_delimiter(self._delimiter)
        named = _BY_SUFFIX.get(data_suffix(self._file.label))
        present = [mark for mark in DELIMITERS if any(mark in line for line in self._head)]
        tried = [self._with_delimiter(mark) for mark in present if mark != self._quote]
        tables = [each for each in tried if len(each.top.first.cells) > 1]
        # A title that another delimiter splits into the header of a sound table is that header.
        headers = {each.top.first.line for each in tables if _fit(each.top) > 0}
        tables = [t for t in tables if headers.isdisjoint(r.line for r in t.top.titles)] or tables
        if not tables:
            return self._one_column(named)
        best = max(map(_rank, tables))
        tied = {each.punctuation.delimiter: each for each in tables if _rank(each) == best}
        if named in tied or len(tied) == 1:
            return tied.get(named or "") or next(iter(tied.values()))
        marks = " or ".join("a tab" if mark == "\t" else f"`{mark}`" for mark in tied)
        raise SourceError(
            f"the cells of {self._file.label} could be parted by {marks}; "
            "say which with delimiter (--delimiter)",
            code="source.ambiguous",
        )

    @property
    def _quote(self) -> str | None:
        quote: str | None = self._source.option("quote")
        return quote

    def _one_column(self, named: str | None) -> Sniffed:
        sniffed = self._with_delimiter(named or ",")
        split = [row for row in sniffed.top.rows if len(row.cells) > 1]
        is_stated = self._source.option("decimal") == ","
        is_usual = len(split) * 2 >= len(sniffed.top.rows)
        are_numbers = all(_DECIMAL_COMMA.fits(row.text.strip()) for row in split)
        if named is None and (is_stated or (split and is_usual and are_numbers)):
            return self._with_delimiter(";")
        return sniffed


def _fit(top: Header) -> int:
    """The sampled rows that have a place under the header, less those that have none."""
    width = top.width
    fitting = sum(
        len(row.cells) >= width and not any(row.cells[len(top.first.cells) :]) for row in top.rows
    )
    return 2 * fitting - len(top.rows)


def _rank(sniffed: Sniffed) -> tuple[bool, int, int]:
    top = sniffed.top
    return top.width > 1, _fit(top), -sum(not is_comment(title) for title in top.titles)


def sniff(file: LocalFile, source: FileSource) -> Sniffed:
    """`file` holds UTF-8."""
    sniffed = _Sniffer(file, source).sniffed()
    if len(sniffed.top.first.cells) > MAX_COLUMNS:
        refuse_too_wide(file.label, sniffed.top.width)
    return sniffed
