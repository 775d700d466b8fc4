"""Splitting lines into records, as DuckDB does, with the line on which each starts."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from attrs import frozen

from incql.ir.limits import MAX_COLUMNS, MAX_LINE_BYTES
from incql.readers.grid.records import Record

UNCLOSED = "a quote is never closed"
MISPLACED = "text follows a closing quote"


@frozen
class CsvDialect:
    delimiter: str = ","
    # Empty where nothing is quoted.
    quote: str = '"'
    # Spaces after a delimiter are no part of the cell.
    padded: bool = False
    # Before a quote, a delimiter or itself, it makes that plain text.
    escape: str = ""


class _Splitter:
    def __init__(self, lines: Iterable[str], dialect: CsvDialect, widest: int) -> None:
        self._lines, self._dialect, self._widest = iter(lines), dialect, widest
        # Lines that a broken quote took, and that are to be read again.
        self._again: deque[str] = deque()
        delimiter, quote = map(re.escape, (dialect.delimiter, dialect.quote or '"'))
        space = "" if dialect.delimiter == " " else " "
        before = space and (" *" if dialect.padded else " ?")
        self._opening = re.compile(f"{before}{quote}")
        self._inside = re.compile(f"(?:[^{quote}]++|{quote}{quote})*+")
        self._closing = re.compile(f"{quote}{space and ' *'}(?:({delimiter})|\\r?\\n?\\Z)")
        self._csv_dialect = csv.reader(
            (),
            delimiter=dialect.delimiter,
            quotechar=dialect.quote or None,
            skipinitialspace=dialect.padded,
            strict=True,
        ).dialect

    def _next_line(self) -> str | None:
        return self._again.popleft() if self._again else next(self._lines, None)

    def records(self, number: int) -> Iterator[Record]:
        delimiter, quote = self._dialect.delimiter, self._dialect.quote
        padded = self._dialect.padded
        while (line := self._next_line()) is not None:
            text = line.rstrip("\r\n")
            if quote and quote in text:
                record = self._simple(number, text) or self._quoted(number, line, text)
            else:
                cells = text.split(delimiter)
                if padded:
                    cells[1:] = [cell.lstrip(" ") for cell in cells[1:]]
                record = Record(number, cells, text)
            yield record
            number += record.lines

    def _simple(self, number: int, text: str) -> Record | None:
        """The usual line, several times as fast. None where a space or a quote needs thought."""
        dialect = self._dialect
        if text[0] == " " or (
            not dialect.padded and f"{dialect.delimiter} {dialect.quote}" in text
        ):
            return None
        try:
            return Record(number, next(csv.reader((text,), self._csv_dialect)), text)
        except csv.Error:
            return None

    def _quoted(self, number: int, line: str, text: str) -> Record:
        cells: list[str] = []
        taken: list[str] = []
        at, size, quote = 0, len(line), self._dialect.quote

        def broken(fault: str) -> Record:
            self._again.extendleft(reversed(taken))
            return Record(number, [], text, fault=fault)

        while True:
            opening = self._opening.match(line, at)
            if opening:
                pieces, start = [], opening.end()
                while (end := self._inside.match(line, start).end()) == len(line):  # type: ignore[union-attr]
                    pieces.append(line[start:])
                    following = self._next_line()
                    if following is None:
                        return broken(UNCLOSED)
                    taken.append(following)
                    line, start, size = following, 0, size + len(following)
                    if size > MAX_LINE_BYTES or len(cells) > self._widest:
                        return broken(UNCLOSED)
                closing = self._closing.match(line, end)
                if closing:
                    cells.append("".join((*pieces, line[start:end])).replace(quote * 2, quote))
                    if not closing[1]:
                        break
                    at = closing.end()
                    continue
                # After a space that the file does not pad with, a quote may be plain text.
                if pieces or line[at] == quote or self._dialect.padded:
                    return broken(UNCLOSED if pieces else MISPLACED)
            end = line.find(self._dialect.delimiter, at)
            cell = line[at:].rstrip("\r\n") if end < 0 else line[at:end]
            cells.append(cell.lstrip(" ") if self._dialect.padded and cells else cell)
            if end < 0:
                break
            at = end + 1
        return Record(number, cells, text, 1 + len(taken))


def records(
    lines: Iterable[str], dialect: CsvDialect, first_line: int = 1, widest: int = MAX_COLUMNS
) -> Iterator[Record]:
    """A record with a broken quote has a `fault`, and the next one starts on the next line."""
    if not dialect.escape or dialect.escape == dialect.quote:
        return _Splitter(lines, dialect, widest).records(first_line)
    return _unescaped(lines, dialect, first_line, widest)


def _unescaped(
    lines: Iterable[str], dialect: CsvDialect, first_line: int, widest: int
) -> Iterator[Record]:
    """While a line is split, half a surrogate pair, which no text holds, hides each escape."""
    marks = dialect.escape + dialect.delimiter + dialect.quote
    hidden = {dialect.escape + mark: chr(0xD800 + place) for place, mark in enumerate(marks)}
    escaped = re.compile("|".join(map(re.escape, hidden)))
    as_meant = {ord(stand_in): pair[1] for pair, stand_in in hidden.items()}
    as_written = {ord(stand_in): pair for pair, stand_in in hidden.items()}
    plain = (escaped.sub(lambda pair: hidden[pair[0]], line) for line in lines)
    for record in _Splitter(plain, dialect, widest).records(first_line):
        if record.lines > 1 or not record.text.isascii():
            cells = [cell.translate(as_meant) for cell in record.cells]
            record = record._replace(cells=cells, text=record.text.translate(as_written))
        yield record
