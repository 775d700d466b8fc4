"""The cells of a sheet, as the text that a faithful CSV export would hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from incql.ir.errors import IncqlError, SourceError
from incql.ir.extras import import_extra
from incql.ir.names import folded
from incql.readers.formats import LocalFile, reading
from incql.readers.grid.records import Record

_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}
_ERROR_DETAIL = re.compile(r"Error\((\w+)\)")
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]{8,}")
_ROUNDED = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
# A time of day is stored as a time on the day before the first.
_DAY_ZERO, _MIDNIGHT = "1899-12-31 ", " 00:00:00"
_ROWS_AT_ONCE = 10_000


@contextmanager
def _unpacking(label: str) -> Iterator[None]:
    try:
        yield
    except (IncqlError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic of the library's Rust is no Exception.
        raise SourceError(
            f"{label} is no readable workbook: it is truncated, damaged, protected by a "
            "password, or another kind of zip archive",
            code="source.damaged",
            detail=str(error).partition("\n")[0],
        ) from error


def _load(book: Any, name: str, cell_type: str) -> Any:
    # With no rows skipped, a row's index is its place in the sheet.
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=cell_type)


def _chosen(book: Any, label: str, asked: str | int | None) -> tuple[str, Any]:
    names: list[str] = book.sheet_names
    if asked is not None:
        matching = [name for name in names if folded(name) == folded(str(asked))]
        if isinstance(asked, int):
            matching = names[asked : asked + 1]
        if not matching:
            listed = ", ".join(f"`{name}`" for name in names)
            raise SourceError(
                f"{label} has no sheet `{asked}`; it has {listed}", code="source.not_found"
            )
        return matching[0], _load(book, matching[0], "string")
    sheets = {name: _load(book, name, "string") for name in names}
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height and sheet.width}
    filled = {name: s for name, s in filled.items() if s.visible == "visible"} or filled
    if not filled:
        raise SourceError(f"{label} is empty", code="source.empty")
    if len(filled) > 1:
        listed = ", ".join(f"`{name}`" for name in filled)
        raise SourceError(
            f"{label} has data in several sheets: {listed}; choose one with sheet (--sheet)",
            code="source.ambiguous",
        )
    return next(iter(filled.items()))


def _cell(text: str | None, number: float | None, has_times: bool) -> str:
    if text is None:
        return ""
    if number is not None and _ROUNDED.fullmatch(text) and float(text) != number:
        # The library's text has nine decimals, and a spreadsheet shows fifteen digits.
        return f"{Decimal(f'{number:.15g}'):f}"
    if number is None and _MOMENT.fullmatch(text):
        text = text.removeprefix(_DAY_ZERO)
        return text if has_times else text.removesuffix(_MIDNIGHT)
    return text


def _records(texts: Any, numbers: Any, errors: dict[tuple[int, int], str]) -> Iterator[Record]:
    import pyarrow.compute as pc

    with_time = r"^\d{4}-\d\d-\d\d (0[1-9]|[12]|00:([1-9]|0[1-9]|00:([1-9]|0[1-9]|00\.)))"
    has_times = [bool(pc.any(pc.match_substring_regex(c, with_time)).as_py()) for c in texts]
    for start in range(0, texts.num_rows, _ROWS_AT_ONCE):
        written, exact = (batch.slice(start, _ROWS_AT_ONCE).columns for batch in (texts, numbers))
        columns = [
            [
                errors.get((row, place)) or _cell(text, number, has_times[place])
                for row, (text, number) in enumerate(
                    zip(written[place].to_pylist(), exact[place].to_pylist(), strict=True), start
                )
            ]
            for place in range(texts.num_columns)
        ]
        for line, cells in enumerate(zip(*columns, strict=True), start + 1):
            yield Record(line, list(cells))


def read_sheet(file: LocalFile, asked: str | int | None) -> tuple[str, Iterator[Record]]:
    """The sheet's name, and its rows under their own numbers."""
    fastexcel = import_extra("fastexcel", "excel", "reading Excel")
    with reading(file.label):
        # The library trusts a path's suffix, but looks into bytes.
        content = Path(file.path).read_bytes()
    with _unpacking(file.label):
        book = fastexcel.read_excel(content)
        name, sheet = _chosen(book, file.label, asked)
        if not sheet.height or not sheet.width:
            raise SourceError(f"the sheet `{name}` of {file.label} is empty", code="source.empty")
        texts, faults = sheet.to_arrow_with_errors()
        numbers = _load(book, name, "float").to_arrow()
    errors = {}
    for fault in faults.errors if faults else ():
        kind = _ERROR_DETAIL.search(fault.detail)
        errors[fault.offset_position] = _ERRORS.get(kind[1] if kind else "", "#ERROR!")
    return name, _records(texts, numbers, errors)
