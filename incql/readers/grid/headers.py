"""Finding the header below the titles, and naming the columns, in a text file or a sheet."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_COLUMNS
from incql.readers.grid.records import Record

_VALUE = re.compile(r"\s*[+-]?[.,]?[0-9][0-9.,:/TZ +-]*(?:[eE][+-]?[0-9]+)?\s*")


def looks_like_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def is_comment(record: Record) -> bool:
    first = record.cells[0] if record.cells else record.text
    return first.startswith("#")


@frozen
class Header:
    """The first record of a table, the titles above it, and a sample of the records below."""

    first: Record
    titles: tuple[Record, ...]
    rows: tuple[Record, ...]

    @property
    def width(self) -> int:
        """Without the empty cells at the end, but at least 1."""
        filled = [place for place, cell in enumerate(self.first.cells, 1) if cell.strip()]
        return max(filled, default=1)


def _is_header_after_all(above: Record, below: Record) -> bool:
    """A line such as `#,name` or `,value` is the header if it fits the values below it."""
    if len(above.cells) != len(below.cells) or above.line + above.lines != below.line:
        return False
    if is_comment(above):
        is_name = re.fullmatch(r"#\w*", above.cells[0]) is not None
        return above.filled > 1 and (is_name or any(map(looks_like_value, below.cells)))
    if len(above.cells) == 2 and not above.cells[0].strip():
        return bool(below.cells[0].strip())
    return all(looks_like_value(cell) for cell in below.cells if cell.strip())


def find_header(sample: Sequence[Record], *, has_titles: bool, has_header: bool) -> Header | None:
    """None if every record is blank."""
    filled = [record for record in sample if not record.is_blank]
    if not filled:
        return None
    index = 0
    if has_titles:
        uncommented = [i for i, record in enumerate(filled) if not is_comment(record)]
        index = next((i for i in uncommented if filled[i].filled > 1), -1) if has_header else -1
        if index > 0 and _is_header_after_all(filled[index - 1], filled[index]):
            index -= 1
        elif index < 0 or not _can_be_titles(filled, index):
            index = uncommented[0] if uncommented else len(filled) - 1
    return Header(filled[index], tuple(filled[:index]), tuple(filled[index + 1 :]))


def _can_be_titles(filled: Sequence[Record], header: int) -> bool:
    """Else the lines above start a table of one column, or one with a broken quote."""
    plain = [record for record in filled[:header] if not is_comment(record)]
    if not plain:
        return True
    cells, rows = filled[header].cells, filled[header + 1 :]
    if looks_like_value(cells[0]):
        return False
    if not rows:
        is_apart = plain[-1].line + plain[-1].lines < filled[header].line
        return is_apart or len(plain[-1].cells) == len(cells)
    return sum(len(row.cells) > 1 for row in rows) * 2 > len(rows)


def refuse_too_wide(label: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise SourceError(
            f"{label} has {width:,} columns, and the limit is {MAX_COLUMNS:,}",
            code="limit.columns",
            status=403,
        )


def distinct_names(written: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name for each column, and a sentence for each that had none of its own."""
    given = [name.strip() for name in written]
    reserved, numbers = set(given), dict[str, int]()
    names, changes = [], []
    for place, name in enumerate(given, 1):
        if name and name not in numbers:
            numbers[name] = 1
            names.append(name)
            continue
        base = name or f"column_{place}"
        chosen = base
        while chosen in reserved:
            numbers[base] = numbers.get(base, 1) + 1
            chosen = f"{base}_{numbers[base]}"
        reserved.add(chosen)
        names.append(chosen)
        fault = f"repeats the name `{name}`" if name else "has no name"
        changes.append(f"column {place} {fault}, and is called `{chosen}`")
    return names, changes
