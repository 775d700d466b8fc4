"""Finding the header below the titles, and naming the columns, in a text file or a sheet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest

from attrs import frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_COLUMNS
from incql.ir.sources import FileSource
from incql.readers.grid.records import Record

_VALUE = re.compile(r"\s*[+-]?[.,]?[0-9][0-9.,:/TZ +-]*(?:[eE][+-]?[0-9]+)?\s*")
_YEAR = re.compile(r"\s*(?:19|20)[0-9]{2}\s*")
# The most lines of details above a table, and the most cells of one: `Balance;1.020,50;EUR`.
_DETAIL_LINES, _DETAIL_CELLS = 30, 3


def looks_like_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def looks_like_year(cell: str) -> bool:
    return _YEAR.fullmatch(cell) is not None


def looks_like_data(record: Record) -> bool:
    """Whether it holds a value other than a year, which may well name a column."""
    return any(looks_like_value(cell) and not looks_like_year(cell) for cell in record.cells)


def is_comment(record: Record) -> bool:
    first = record.cells[0] if record.cells else record.text
    return first.startswith("#")


@frozen
class Header:
    """The first record of a table, the titles above it, and a sample of the records below.

    A header of several rows is one record, which spans their lines.
    """

    first: Record
    titles: tuple[Record, ...]
    rows: tuple[Record, ...]

    @property
    def width(self) -> int:
        """Without the empty cells at the end, but at least 1."""
        return max(self.first.width, 1)


def _is_header_after_all(above: Record, below: Record) -> bool:
    """A line such as `#,name` or `,value` is the header if it fits the values below it."""
    if len(above.cells) != len(below.cells) or not above.touches(below):
        return False
    if is_comment(above):
        is_name = re.fullmatch(r"#\w*", above.cells[0]) is not None
        return above.filled > 1 and (is_name or any(map(looks_like_value, below.cells)))
    if len(above.cells) == 2 and not above.cells[0].strip():
        return bool(below.cells[0].strip())
    return all(looks_like_value(cell) for cell in below.cells if cell.strip())


def find_header(sample: Sequence[Record], source: FileSource) -> Header | None:
    """None if every record is blank."""
    filled = [record for record in sample if not record.is_blank]
    if not filled:
        return None
    index, depth = 0, source.option("header_rows", 1)
    if source.option("skip_rows") is None and source.option("range") is None:
        index = _count_titles(filled, has_header=source.option("header", True))
        # An upper row that names one group of columns looks like a title.
        for _ in range(min(depth - 1, index)):
            lowest = filled[index + depth - 1 : index + depth]
            if filled[index - 1].touches(filled[index]) and all(map(looks_like_data, lowest)):
                index -= 1
    return Header(filled[index], tuple(filled[:index]), tuple(filled[index + 1 :]))


def _count_titles(filled: Sequence[Record], *, has_header: bool) -> int:
    uncommented = [i for i, record in enumerate(filled) if not is_comment(record)]
    index = next((i for i in uncommented if filled[i].filled > 1), -1) if has_header else -1
    if index >= 0 and (below := _header_below_details(filled, index)):
        return below
    if index > 0 and _is_header_after_all(filled[index - 1], filled[index]):
        return index - 1
    if index < 0 or not _can_be_titles(filled, index):
        return uncommented[0] if uncommented else len(filled) - 1
    return index


def _is_labelled(record: Record) -> bool:
    """Such as `Account:;1234`, and not `Name:;Age:`."""
    label, *rest = (cell.strip() for cell in record.cells if cell.strip())
    return label.endswith(":") and not any(cell.endswith(":") for cell in rest)


def _header_below_details(filled: Sequence[Record], start: int) -> int | None:
    """The header, if the lines from `start` to it are keys and values, as a bank writes them."""
    for index in range(start + 1, min(start + _DETAIL_LINES + 1, len(filled))):
        last, header = filled[index - 1], filled[index]
        if last.fault or last.filled > _DETAIL_CELLS or looks_like_value(last.cells[0]):
            return None
        if header.filled < 2 or looks_like_data(header) or _is_labelled(header):
            continue
        details, rows = filled[start:index], filled[index + 1 :]
        is_wider = header.filled > max(each.filled for each in details)
        if all(_is_labelled(each) for each in details if each.filled > 1):
            is_table = is_wider or not rows or looks_like_data(rows[0])
        elif not last.touches(header):
            is_wider = header.filled > details[0].filled
            is_table = is_wider and header.filled == header.width and _fills(rows, header)
        else:
            # With nothing between them, the details could be the rows of a narrow table.
            is_narrow = all(each.width <= 2 and each.cells[0].strip() for each in details)
            has_values = sum(map(looks_like_data, rows)) * 2 > len(rows)
            is_table = is_wider and is_narrow and has_values and _fills(rows, header)
        if is_table:
            return index
    return None


def _fills(rows: Sequence[Record], header: Record) -> bool:
    """Whether most rows fit the header, and reach past its second column."""
    wide = [row for row in rows if 2 < row.width <= header.width <= len(row.cells)]
    return len(wide) * 2 > len(rows) or not rows


def joined(header: Header, depth: int, *, spreads: bool) -> Header:
    """The header of `depth` rows, whose cells give names such as `2026 revenue`.

    With `spreads`, a cell of an upper row also stands above the empty ones to its right, as a
    merged one does that was saved as text.
    """
    rows = [header.first]
    while len(rows) < depth and len(rows) <= len(header.rows):
        following = header.rows[len(rows) - 1]
        if not rows[-1].touches(following):
            break
        rows.append(following)
    if len(rows) == 1:
        return header
    columns: list[list[str]] = []
    for cells in zip_longest(*(row.cells for row in rows), fillvalue=""):
        parts = [cell.strip() for cell in cells]
        if spreads and columns and any(parts):
            level = next(place for place, part in enumerate(parts) if part)
            # A name with nothing below it is a column of its own, and no group.
            parts[:level] = columns[-1][:level] if columns[-1][level] else parts[:level]
        columns.append(parts)
    names = [" ".join(part for part, _ in groupby(filter(None, parts))) for parts in columns]
    fault = next((row.fault for row in rows if row.fault), None)
    first = Record(rows[0].line, names, rows[0].text, sum(row.lines for row in rows), fault)
    return Header(first, header.titles, header.rows[len(rows) - 1 :])


def _can_be_titles(filled: Sequence[Record], header: int) -> bool:
    """Else the lines above start a table of one column, or one with a broken quote."""
    plain = [record for record in filled[:header] if not is_comment(record)]
    if not plain:
        return True
    cells, rows = filled[header].cells, filled[header + 1 :]
    if looks_like_value(cells[0]):
        return False
    if not rows:
        is_apart = not plain[-1].touches(filled[header])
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
