"""Opening a workbook, choosing its sheet, and giving that sheet's cells as text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from incql.ir.errors import IncqlError, SourceError
from incql.ir.extras import import_extra
from incql.ir.names import folded
from incql.readers.excel.declarations import (
    Area,
    Declarations,
    of_office_sheet,
    of_old_office_sheet,
    of_open_document_sheet,
)
from incql.readers.formats import LocalFile, reading
from incql.readers.grid.records import Record
from incql.readers.types.inference import UNCALCULATED

# How `.ods` stores a time, which the library leaves as text if no clock shows it.
_ISO_SPAN = re.compile(
    r"(-?)P(?:([0-9]{1,6})D)?T(?:([0-9]{1,7})H)?(?:([0-9]{1,9})M)?(?:([0-9]{1,9}(?:\.[0-9]+)?)S)?"
)
_FULL_PLACES = 9


@contextmanager
def _unpacking(label: str) -> Iterator[None]:
    try:
        yield
    except (IncqlError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic of the library's Rust is no Exception.
        raise SourceError(
            f"{label} is no readable workbook: it is truncated, damaged, protected by a "
            "password, or another kind of zip archive",
            code="source.damaged",
            detail=str(error).partition("\n")[0],
        ) from error


def _is_open_document(content: bytes) -> bool:
    return content.startswith(b"PK") and "content.xml" in ZipFile(BytesIO(content)).namelist()


def _chosen(
    calamine: Any, book: Any, label: str, asked: str | int | None, *, with_merges: bool
) -> tuple[int, Any]:
    """The sheet's place, and the sheet."""
    load = partial(book.get_sheet_by_index, load_merged_cells=with_merges)
    names: list[str] = book.sheet_names
    kinds = book.sheets_metadata
    with_cells = [n for n, kind in enumerate(kinds) if kind.typ == calamine.SheetTypeEnum.WorkSheet]
    if asked is not None:
        matching = [n for n, name in enumerate(names) if folded(name) == folded(str(asked))]
        if isinstance(asked, int):
            matching = [asked] if asked < len(names) else []
        if not matching:
            listed = ", ".join(f"`{name}`" for name in names)
            raise SourceError(
                f"{label} has no sheet `{asked}`; it has {listed}", code="source.not_found"
            )
        if matching[0] not in with_cells:
            fault = f"the sheet `{names[matching[0]]}` of {label} is a chart, and has no cells"
            raise SourceError(fault, code="source.empty")
        return matching[0], load(matching[0])
    shown = [n for n in with_cells if kinds[n].visible == calamine.SheetVisibleEnum.Visible]
    for places in (shown, with_cells):
        sheets = ((place, load(place)) for place in places)
        filled = [(place, sheet) for place, sheet in sheets if sheet.start is not None]
        if len(filled) > 1:
            listed = ", ".join(f"`{sheet.name}`" for _, sheet in filled)
            raise SourceError(
                f"{label} has data in several sheets: {listed}; choose one with sheet (--sheet)",
                code="source.ambiguous",
            )
        if filled:
            return filled[0]
    raise SourceError(f"{label} is empty", code="source.empty")


def _number_text(number: float) -> str:
    """Past nine places a float holds the noise of a formula, and a sheet shows fifteen digits."""
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    is_short = round(number, _FULL_PLACES) == number
    return f"{Decimal(repr(number) if is_short else f'{number:.15g}'):f}".removesuffix(".0")


def _fraction(microseconds: int) -> str:
    return f".{microseconds:06}".removesuffix("000") if microseconds else ""


def _span_text(span: timedelta) -> str:
    minutes, seconds = divmod(abs(span) // timedelta(seconds=1), 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{_fraction(abs(span).microseconds)}"
    return "-" * (span < timedelta()) + clock


def _iso_span(text: str) -> timedelta | None:
    if (match := _ISO_SPAN.fullmatch(text)) is None or text.endswith("T"):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    span = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -span if match[1] else span


def _text(value: object, has_times: bool) -> str:
    """The cell as a faithful CSV export would hold it."""
    match value:
        case bool():
            return str(value).lower()
        case float():
            return _number_text(value)
        case datetime():
            return f"{value.date()} {_text(value.time(), has_times)}"
        case date():
            return f"{value} 00:00:00" if has_times else str(value)
        case time():
            return f"{value:%H:%M:%S}{_fraction(value.microsecond)}"
        case timedelta():
            return _span_text(value)
    return str(value)


class Worksheet:
    """The sheet of a workbook that the user means. A row's cells start at `first_column`."""

    def __init__(self, file: LocalFile, asked: str | int | None) -> None:
        calamine = import_extra("python_calamine", "excel", "reading Excel")
        self._label = file.label
        with reading(file.label):
            # The library trusts a path's suffix, but looks into bytes.
            content = Path(file.path).read_bytes()
        with _unpacking(file.label):
            book = calamine.CalamineWorkbook.from_filelike(BytesIO(content))
            self._is_open_document = _is_open_document(content)
            place, self._sheet = _chosen(
                calamine, book, file.label, asked, with_merges=not self._is_open_document
            )
            self.name: str = self._sheet.name
            if self._sheet.start is None:
                raise self.empty()
            self.first_column: int = self._sheet.start[1]
            self.declared = self._declarations(content, place)
            kinds: set[tuple[int, type]] = set()
            for row, values in enumerate(self._values()):
                kinds.update(enumerate(map(type, values), self.first_column))
                if calamine.CellError in map(type, values):
                    self.declared.errors.setdefault(row, {}).update(
                        (column, cell.value)
                        for column, cell in enumerate(values, self.first_column)
                        if type(cell) is calamine.CellError
                    )
            self._with_times = {column for column, kind in kinds if kind is datetime}
            for row, column in self.declared.uncalculated:
                is_total = any(area.holds(row, column) for area in self.declared.totals)
                if column >= self.first_column and not is_total:  # Any other is no data.
                    self.declared.errors.setdefault(row, {})[column] = UNCALCULATED

    def empty(self, where: str = "") -> SourceError:
        fault = f"the sheet `{self.name}` of {self._label} is empty{where}"
        return SourceError(fault, code="source.empty")

    def _declarations(self, content: bytes, place: int) -> Declarations:
        if self._is_open_document:
            return of_open_document_sheet(ZipFile(BytesIO(content)), place)
        if content.startswith(b"PK"):
            declared = of_office_sheet(ZipFile(BytesIO(content)), place)
        else:
            declared = of_old_office_sheet(content, place)
        for (top, left), (bottom, right) in self._sheet.merged_cell_ranges:
            declared.merged.append(Area(top, bottom, left, right))
        return declared

    def _values(self) -> Iterator[list[Any]]:
        for values in self._sheet.iter_rows(preserve_errors=True):
            for place in (column - self.first_column for column in self.declared.times):
                if isinstance(values[place], str):
                    values[place] = _iso_span(values[place]) or values[place]
            yield values

    def rows(self) -> Iterator[Record]:
        """Every row from the first, under its own number."""
        places = range(self.first_column, self.first_column + self._sheet.width)
        has_times = [place in self._with_times for place in places]
        # The library ends at the last row that has a value.
        more = repeat([""] * len(places), max(self.declared.errors, default=0) - self._sheet.end[0])
        with _unpacking(self._label):
            for row, values in enumerate(chain(self._values(), more)):
                cells = [
                    value if type(value) is str else _text(value, with_time)
                    for value, with_time in zip(values, has_times, strict=True)
                ]
                for column, text in self.declared.errors.get(row, {}).items():
                    cells += [""] * (column - self.first_column + 1 - len(cells))
                    cells[column - self.first_column] = text
                yield Record(row + 1, cells)
