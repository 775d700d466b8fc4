"""The lines of a delimited file on which no row starts."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import chain, islice

from attrs import frozen

from incql.readers.csv.splitting import CsvDialect, records
from incql.readers.formats import CHUNK_BYTES, LocalFile, reading

_EMPTY = (b"\n", b"\r\n")


@frozen
class OtherLines:
    """Both are in order."""

    empty: Sequence[int]
    # The lines of a quoted cell after its first.
    continued: Sequence[int]


def other_lines(file: LocalFile, dialect: CsvDialect, first_line: int) -> OtherLines | None:
    """Only a line with an odd number of quotes is split, so the caller must check the total.

    None if a quote is broken. Every line of `file` ends in a line feed.
    """
    empty, continued, quote = array("q"), array("q"), dialect.quote.encode() or b"\0"
    mark = quote[0]
    with reading(file.label), open(file.path, "rb", CHUNK_BYTES) as stream:
        lines = islice(enumerate(stream, 1), first_line - 1, None)
        for number, line in lines:
            if mark not in line:
                if len(line) < 3 and line in _EMPTY:
                    empty.append(number)
            elif line.count(mark) & 1:
                texts = chain([line.decode()], (each.decode() for _, each in lines))
                record = next(records(texts, dialect, number))
                if record.fault:
                    return None
                continued.extend(range(number + 1, number + record.lines))
    return OtherLines(empty, continued)
