"""A rectangle of cells, as a spreadsheet names it."""

from __future__ import annotations

import re
from functools import reduce
from typing import NamedTuple

from incql.ir.errors import DeclarationError
from incql.ir.sources import FileSource

_CORNER = r"\$?([A-Z]{1,3})(?:\$?([1-9][0-9]{0,9}))?"


class CellRange(NamedTuple):
    """Rows and columns count from 1, and both ends are inside. No `bottom` is the last row."""

    top: int
    left: int
    bottom: int | None
    right: int

    @classmethod
    def parse(cls, text: str) -> CellRange:
        match = re.fullmatch(f"{_CORNER}:{_CORNER}", text.strip().upper())
        if match is None:
            hint = "choose the sheet with sheet (--sheet)" if "!" in text else ""
            raise DeclarationError('must be cells such as "A5:F15", "A5:F" or "B:D"', hint=hint)
        left, top, right, bottom = match.groups()
        cells = cls(int(top or 1), _number(left), int(bottom) if bottom else None, _number(right))
        if cells.right < cells.left or (cells.bottom or cells.top) < cells.top:
            raise DeclarationError("must go from the top left cell to the bottom right one")
        return cells

    def columns(self, first_column: int = 1) -> slice:
        """The cells of a row that are inside, given the column of its first."""
        return slice(max(self.left - first_column, 0), max(self.right - first_column + 1, 0))


def range_of(source: FileSource) -> CellRange | None:
    text = source.option("range")
    return None if text is None else CellRange.parse(text)


def rows_above(source: FileSource) -> int:
    """The rows that the options put above the table."""
    cells = range_of(source)
    return cells.top - 1 if cells else int(source.option("skip_rows", 0))


def _number(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters, 0)
