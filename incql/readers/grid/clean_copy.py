"""Writing a clean copy of a table that an engine cannot scan as it is.

The copy is plain CSV with no header. Each record starts with the line that it came from.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from attrs import define

from incql.ir.errors import SourceError
from incql.ir.sources import FileSource
from incql.ir.tables import BadLine, BadLines
from incql.readers.formats import reading
from incql.readers.grid.records import Record
from incql.readers.grid.suspects import ESCAPE_HINT, footer_hint

_SHOWN_CHARACTERS = 200
_FOOTER_LINES = 10


@define
class CleanCopy:
    path: Path
    # The columns of the copy, after the line number, and the last that any row fills.
    width: int
    filled_width: int
    rows: int = 0
    blank_rows: int = 0
    longest: int = 0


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


def _advice(
    record: Record, rest: Iterator[Record], width: int, is_first: bool, source: FileSource
) -> str:
    """The option that may explain a bad line. It uses up `rest` only if the line ends the read."""
    quote = source.option("quote", '"')
    if quote and f"\\{quote}" in record.text and source.option("escape") is None:
        return f" ({ESCAPE_HINT})"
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


def write_clean_copy(
    rows: Iterable[Record],
    named: int,
    width: int,
    label: str,
    source: FileSource,
    path: Path,
    bad_lines: BadLines,
) -> CleanCopy:
    """A row needs `named` cells and may fill `width`: a header may end in empty cells."""
    cleaned = CleanCopy(path, width, named)
    keeps_blanks = source.option("keep_blank_rows", False)
    # With one column, a blank line is a null if a row follows it.
    waiting = range(0)
    with reading(label), open(path, "w", encoding="utf-8", newline="") as copy:
        for record in (rest := iter(rows)):
            cells = record.cells
            if not (cells and cells[0].strip()) and record.is_blank:
                is_cell = width == 1 and len(cells) == 1
                if is_cell and not keeps_blanks and not record.text.strip():
                    waiting = range(waiting.start if waiting else record.line, record.line + 1)
                    continue
                if not (is_cell or keeps_blanks or named == 1 < len(cells) == width):
                    cleaned.blank_rows += 1
                    continue
                cells = cells if is_cell else [""] * width
            if waiting:
                copy.writelines(f"{line},\n" for line in waiting)
                cleaned.rows += len(waiting)
                waiting = range(0)
            if len(cells) != width or record.fault:
                if record.fault or len(cells) < named or "".join(cells[width:]).strip():
                    fault = record.fault or _ragged(record, named)
                    fault += _advice(
                        record, rest, width, not (cleaned.rows or record.fault), source
                    )
                    bad_line(label, source, record.line, fault, bad_lines, record.text)
                    continue
                cells = cells[:width] + [""] * (width - len(cells))
            while cleaned.filled_width < width and "".join(cells[cleaned.filled_width :]).strip():
                cleaned.filled_width += 1
            text = f"{record.line},{_joined(cells)}\n"
            copy.write(text)
            cleaned.longest = max(cleaned.longest, len(text))
            cleaned.rows += 1
    cleaned.blank_rows += len(waiting)
    return cleaned
