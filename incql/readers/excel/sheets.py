"""The table of a sheet, with what the workbook declares of it: merged ranges, totals and errors."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from attrs import evolve

from incql.ir.diagnostics import note
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines
from incql.readers.formats import LocalFile, Scratch
from incql.readers.grid.headers import Header, find_header, joined, looks_like_data
from incql.readers.grid.records import Record
from incql.readers.grid.table import Grid
from incql.readers.ranges import range_of, rows_above
from incql.readers.types.inference import ERROR_CELLS, SAMPLE_ROWS, UNCALCULATED

if TYPE_CHECKING:
    from incql.readers.excel.declarations import Area

# A row as the sheet stores it, and with the value of each merged range in all its cells.
_Row = tuple[Record, Record]


def _with_merges(rows: Iterable[Record], merged: Iterable[Area], left: int) -> Iterator[_Row]:
    """`left` is the column of a row's first cell. A row with no cell of its own stays blank."""
    waiting = sorted(merged, reverse=True)
    active: list[tuple[Area, str]] = []
    for row in rows:
        active = [(area, value) for area, value in active if area.bottom >= row.line - 1]
        while waiting and waiting[-1].top < row.line:
            area = waiting.pop()
            if area.top == row.line - 1 and 0 <= area.left - left < len(row.cells):
                active.append((area, row.cells[area.left - left]))
        if not active or (row.is_blank and len(row.cells) > 1):
            yield row, row
            continue
        cells = list(row.cells)
        for area, value in active:
            places = range(area.left - left, min(area.right - left + 1, len(cells)))
            cells[places.start : places.stop] = [value] * len(places)
        yield row, row._replace(cells=cells)


def _without_last(rows: Iterable[_Row], count: int) -> Iterator[_Row]:
    """Blank rows at the very end do not count."""
    held: deque[_Row] = deque()
    for row in rows:
        held.append(row)
        while len(held) > count and not row[0].is_blank:
            yield held.popleft()


def _continues_header(upper: _Row, lower: _Row) -> bool:
    """Whether a row names the columns below a merged name, or is covered by one from above."""
    if not upper[0].touches(lower[0]) or looks_like_data(lower[0]):
        return False
    own, spread = upper[0].cells, upper[1].cells
    below, spread_below = lower[0].cells, lower[1].cells
    if any(b and b == a and not c for a, b, c in zip(spread, spread_below, below, strict=False)):
        return True
    # The columns that share a name with their neighbour, by a merged range.
    grouped = {
        place
        for second in range(1, min(len(own), len(below)))
        if spread[second] and not own[second] and spread[second] == spread[second - 1]
        for place in (second - 1, second)
    }
    others = (cell for place, cell in enumerate(below) if place not in grouped and spread[place])
    return bool(grouped) and all(spread_below[place] for place in grouped) and not any(others)


class Sheet(Grid):
    def __init__(
        self, source: FileSource, file: LocalFile, scratch: Scratch, bad_lines: BadLines
    ) -> None:
        from incql.readers.excel.workbooks import Worksheet

        self._sheet = Worksheet(file, source.option("sheet"))
        self._totals: list[int] = []
        self._last: Record | None = None
        self._rest = self._table_rows(source)
        self._head: list[_Row] = []
        filled = 0
        while filled < SAMPLE_ROWS and (row := next(self._rest, None)):
            self._head.append(row)
            filled += not row[0].is_blank
        super().__init__(source, file.label, self._header(source), scratch, bad_lines)
        self.clean_copy()
        place = {"sheet": self._sheet.name, "first_column": self._left + 1}
        self.detected = {"format": "excel", **place, **self.detected}
        for line in self._totals:
            said = f"{self.label}, line {line}: the totals row of a table is left out"
            self.notes.append(note("source.totals_row", said))
        if self._last is not None:
            self.note_last_row(self._last)
        self._note_error_cells()
        del self._sheet, self._head, self._rest  # A folder's workbooks are not all kept in memory.

    def _table_rows(self, source: FileSource) -> Iterator[_Row]:
        sheet, cells = self._sheet, range_of(source)
        rows = _with_merges(sheet.rows(), sheet.declared.merged, sheet.first_column)
        rows = islice(rows, rows_above(source), cells.bottom if cells else None)
        if footer := source.option("skip_footer"):
            rows = _without_last(rows, footer)
        if cells is not None:
            inside = cells.columns(sheet.first_column + 1)
            rows = ((a.cropped(inside), b.cropped(inside)) for a, b in rows)
        left = self._left = max(sheet.first_column, cells.left - 1 if cells else 0)
        for row in rows:
            own = row[0]
            totals = [
                area for area in sheet.declared.totals if area.top < own.line <= area.bottom + 1
            ]
            if totals:
                # Another table may lie beside the one that ends here.
                is_total = [
                    any(area.left <= column <= area.right for area in totals)
                    for column in range(left, left + len(own.cells))
                ]
                if any(is_total):
                    self._totals.append(own.line)
                    kept = ["" if out else c for out, c in zip(is_total, own.cells, strict=True)]
                    row = (own._replace(cells=kept),) * 2
                    if row[0].is_blank:
                        continue
            yield row

    def _header(self, source: FileSource) -> Header:
        """Titles are found among the cells as stored, since a merged title fills its row."""
        stored = find_header([row for row, _ in self._head], source)
        if stored is None:
            cells = source.option("range")
            raise self._sheet.empty(f" in {cells}" if cells else "")
        rows = [row for row in self._head if row[0].line >= stored.first.line and row[0].filled]
        depth = source.option("header_rows", 1)
        if source.option("header", True) and source.option("header_rows") is None:
            while depth < len(rows) and _continues_header(rows[depth - 1], rows[depth]):
                depth += 1
        first, *below = (spread for _, spread in rows)
        # The rows that only a tall header's merged cells fill belong to it.
        bottom = max(
            (a.bottom + 1 for a in self._sheet.declared.merged if a.top + 1 == first.line),
            default=0,
        )
        if depth == 1 and source.option("header", True) and below and bottom < below[0].line:
            first = first._replace(lines=max(bottom - first.line + 1, 1))
        has_merges = any(stored is not spread for stored, spread in rows[:depth])
        return joined(Header(first, stored.titles, tuple(below)), depth, spreads=not has_merges)

    def rows(self) -> Iterator[Record]:
        for stored, spread in chain(self._head, self._rest):
            if stored.line >= self.first_line:
                self._last = self._last if stored.is_blank else stored
                yield spread

    def _note_error_cells(self) -> None:
        names, declared = dict(enumerate(self.names, self._left)), self._sheet.declared
        self.error_cells = {
            (names[column], text)
            for row, cells in declared.errors.items()
            for column, text in cells.items()
            if column in names and row + 1 >= self.first_line
        }
        if unknown := sorted(name for name, text in self.error_cells if text == UNCALCULATED):
            listed = ", ".join(f"`{name}`" for name in unknown)
            said = (
                f"{self.label}: formulas in {listed} were never calculated, and count as errors; "
                "open and save it in a spreadsheet program"
            )
            self.notes.append(note("source.uncalculated", said))


def with_error_cells(source: FileSource, cells: Iterable[Sequence[str]]) -> FileSource:
    """The source, with what its workbooks say of the cells for `TypeInferrer` to read."""
    errors = tuple(sorted(set(map(tuple, cells))))
    return evolve(source, options=(*source.options, (ERROR_CELLS, errors)))
