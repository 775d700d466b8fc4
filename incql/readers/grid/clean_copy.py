"""Writing a clean copy of a table that an engine cannot scan as it is.

The copy is plain CSV with no header. Each record starts with the line that it came from.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from attrs import define, frozen

from incql.ir.errors import SourceError
from incql.ir.sources import FileSource
from incql.ir.tables import BadLine, BadLines
from incql.readers.formats import reading
from incql.readers.grid.records import Record
from incql.readers.grid.suspects import ESCAPE_HINT, footer_hint

_SHOWN_CHARACTERS = 200
_FOOTER_LINES = 10
# A number that commas have split, such as `$1,200.00`.
_SPLIT_NUMBER = re.compile(r"(?:^|,)[^,0-9\"]{0,5}[1-9][0-9]{0,2}((?:,[0-9]{3})+)(?![0-9/:-])")


@define
class RowCounts:
    # The cells of each row, and the last that any row fills.
    width: int
    filled_width: int
    blank_rows: int = 0


@frozen
class CleanCopy:
    path: Path
    rows: int
    longest: int


def bad_line(
    label: str, source: FileSource, line: int, fault: str, found: BadLines, text: str
) -> None:
    """Refuse the line, or note it if the user asked for a report."""
    if source.option("on_bad_line") != "report":
        raise SourceError(
            f'{label}, line {line}: {fault}; on_bad_line="report" (--on-bad-line report) '
            "lists such lines and checks the rest",
            code="source.bad_line",
        )
    found.add(BadLine(label, line, fault, text[:_SHOWN_CHARACTERS]))


def _ragged(record: Record, width: int) -> str:
    count = len(record.cells)
    span = f" in {record.lines} lines" if record.lines > 1 else ""
    return f"it has {count} cell{'s' * (count != 1)}{span}, where the header has {width}"


def _has_split_numbers(record: Record, width: int) -> bool:
    commas = sum(groups.count(",") for groups in _SPLIT_NUMBER.findall(",".join(record.cells)))
    is_by_commas = record.text.count(",") >= len(record.cells) - 1
    return is_by_commas and 0 < len(record.cells) - width <= commas


def _advice(
    record: Record, rest: Iterator[Record], width: int, is_first: bool, source: FileSource
) -> str:
    """The option that may explain a bad line. It uses up `rest` only if the line ends the read."""
    quote = source.option("quote", '"')
    if quote and f"\\{quote}" in record.text and source.option("escape") is None:
        return f" ({ESCAPE_HINT})"
    if _has_split_numbers(record, width):
        return " (a number with commas between its thousands needs quotes around it)"
    if source.option("on_bad_line") == "report":
        return ""
    if is_first:
        return " (if the table starts lower, or is parted otherwise, set skip_rows or delimiter)"
    below = list(islice((row for row in rest if not row.is_blank), _FOOTER_LINES))
    is_footer = len(below) < _FOOTER_LINES and all(len(row.cells) != width for row in below)
    if record.fault or not is_footer:
        return ""
    lines = (below[-1] if below else record).line - record.line + 1
    return f" ({footer_hint(lines, source)})"


def _joined(cells: list[str]) -> str:
    text = ",".join(cells)
    if '"' in text:
        cells = [cell.replace('"', '""') for cell in cells]
    if '"' in text or "\n" in text or "\r" in text or text.count(",") >= len(cells):
        return '"' + '","'.join(cells) + '"'
    return text


def clean_rows(
    rows: Iterable[Record],
    named: int,
    counts: RowCounts,
    label: str,
    source: FileSource,
    bad_lines: BadLines,
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells. It needs `named` cells, but a header may end in empty ones."""
    width, keeps_blanks, is_first = counts.width, source.option("keep_blank_rows", False), True
    # With one column, a blank line is a null if a row follows it.
    waiting = range(0)
    for record in (rest := iter(rows)):
        cells = record.cells
        if not (cells and cells[0].strip()) and record.is_blank:
            is_cell = width == 1 and len(cells) == 1
            if is_cell and not keeps_blanks and not record.text.strip():
                waiting = range(waiting.start if waiting else record.line, record.line + 1)
                continue
            if not (is_cell or keeps_blanks or named == 1 < len(cells) == width):
                counts.blank_rows += 1
                continue
            cells = cells if is_cell else [""] * width
        if waiting:
            yield from ((line, [""]) for line in waiting)
            waiting, is_first = range(0), False
        if len(cells) != width or record.fault:
            if record.fault or len(cells) < named or "".join(cells[width:]).strip():
                fault = record.fault or _ragged(record, named)
                fault += _advice(record, rest, width, is_first and not record.fault, source)
                bad_line(label, source, record.line, fault, bad_lines, record.text)
                continue
            cells = cells[:width] + [""] * (width - len(cells))
        while counts.filled_width < width and "".join(cells[counts.filled_width :]).strip():
            counts.filled_width += 1
        is_first = False
        yield record.line, cells
    counts.blank_rows += len(waiting)


def write_clean_copy(rows: Iterable[tuple[int, list[str]]], label: str, path: Path) -> CleanCopy:
    count = longest = 0
    with reading(label), open(path, "w", encoding="utf-8", newline="") as copy:
        for line, cells in rows:
            longest = max(longest, copy.write(f"{line},{_joined(cells)}\n"))
            count += 1
    return CleanCopy(path, count, longest)
