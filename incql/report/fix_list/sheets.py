"""Laying out the sheets. Whatever is not a count is written as text, so nothing is a formula."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from incql.ir.printing import shortened

_LONGEST_CELL = 32_767
_LONGEST_NAME = 31
_LINE_HEIGHT, _MOST_LINES = 15, 12
_TEXT: dict[str, object] = {"num_format": "@", "valign": "top"}
_STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 16},
    "head": {"bold": True, "bg_color": "#1F3864", "font_color": "#FFFFFF"} | _TEXT,
    "data head": {"bold": True, "bg_color": "#D9E1F2"} | _TEXT,
    "count": {"num_format": "0", "valign": "top", "align": "left"},
    "words": {"text_wrap": True, "valign": "top"},
    "cell": _TEXT,
    "bad": {"bold": True, "bg_color": "#FFC7CE", "font_color": "#9C0006"} | _TEXT,
    "doubtful": {"bold": True, "bg_color": "#FFEB9C", "font_color": "#7F6000"} | _TEXT,
}
Cell = tuple[str | int | None, str]


class Worksheet:
    """It is written from top to bottom. A cell is its value and the name of its style."""

    def __init__(self, sheet: Any, styles: dict[str, Any], widths: Sequence[int]) -> None:
        self.name: str = sheet.name
        self._sheet, self._styles, self._widths = sheet, styles, widths
        self._row, self._head = 0, (0, 0)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

    def add(self, cells: Iterable[Cell] = ()) -> None:
        sheet, lines = self._sheet, 1
        for column, (value, style) in enumerate(cells):
            if isinstance(value, int):
                sheet.write_number(self._row, column, value, self._styles["count"])
            elif value:
                text = shortened(value, _LONGEST_CELL)
                sheet.write_string(self._row, column, text, self._styles[style])
                if style == "words":
                    width = self._widths[column] - 2
                    lines = max(lines, sum(len(line) // width + 1 for line in text.split("\n")))
            elif style in ("bad", "doubtful"):
                sheet.write_blank(self._row, column, None, self._styles[style])
        if lines > 1:
            sheet.set_row(self._row, min(lines, _MOST_LINES) * _LINE_HEIGHT)
        self._row += 1

    def start_table(self, heads: Sequence[Cell]) -> None:
        self._head = (self._row, len(heads))
        self.add(heads)

    def end_table(self, frozen_columns: int) -> None:
        """Keep its head in view, and let it be filtered."""
        top, width = self._head
        self._sheet.freeze_panes(top + 1, frozen_columns)
        self._sheet.autofilter(top, 0, self._row - 1, width - 1)


class Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._styles = {name: workbook.add_format(style) for name, style in _STYLES.items()}
        # Excel keeps this name for itself.
        self._taken = {"history"}

    def sheet(self, wish: str, widths: Sequence[int]) -> Worksheet:
        """A new sheet, with the nearest name that Excel takes."""
        plain = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ud800-\U0010ffff]+", " ", wish).strip() or "Rows"
        name, number = plain[:_LONGEST_NAME], 1
        while name.lower() in self._taken:
            number += 1
            name = f"{plain[: _LONGEST_NAME - len(str(number)) - 1]} {number}"
        self._taken.add(name.lower())
        return Worksheet(self._workbook.add_worksheet(name), self._styles, widths)
