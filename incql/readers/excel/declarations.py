"""What a workbook declares of a sheet, and no reading library tells: totals rows, formulas with no
result, and in `.ods` merged ranges and errors. Rows and columns count from 0."""

from __future__ import annotations

import posixpath
import re
import struct
from collections.abc import Iterator
from io import BytesIO
from itertools import product
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from attrs import define, field

from incql.ir.extras import import_extra
from incql.readers.ranges import CellRange

# The types of the records of `.xlsb` that name a sheet and that start a table.
_SHEET_RECORD, _TABLE_RECORD = 156, 343
# In `.xls`, the records that give a sheet's offset, and that end the part which lists those.
_OFFSET_RECORD, _END_RECORD = 0x85, 0x0A
# Its Feature11 or Feature12 record of a table: the range, and the number of totals rows.
_TABLE_FEATURE = re.compile(
    rb"([\x72\x78]\x08)..\1.{10}\x05\x00\x00.{4}\x01\x00.{6}(.{8}).{12}(.{4})", re.DOTALL
)
# The end of a formula that no result follows, and of one whose result is not 0.
_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f|<(?:\w+:)?f\b[^<>]*/)>(?!<(?:\w+:)?v>[^<])")
_OWN_RESULT = re.compile(rb"(?:</(?:\w+:)?f|<(?:\w+:)?f\b[^<>]*/)><(?:\w+:)?v>(?!0<)[^<]")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_TABLE, _OFFICE, _TEXT = (_ODF % name for name in ("table", "office", "text"))
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_ODF_RANGE = re.compile(r"\$?(?:'(?P<quoted>(?:[^']|'')*)'|(?P<plain>[^.]*))\.([^:]+):.*\.([^.]+)")


class Area(NamedTuple):
    """Both ends are inside."""

    top: int
    bottom: int
    left: int
    right: int

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right


@define
class Declarations:
    merged: list[Area] = field(factory=list)
    totals: list[Area] = field(factory=list)
    # For each row, the text of its error cells by their column.
    errors: dict[int, dict[int, str]] = field(factory=dict)
    # The row and column of each formula that has no result, as when a program wrote it.
    uncalculated: list[tuple[int, int]] = field(factory=list)
    # The columns with times, where the library cannot tell.
    times: set[int] = field(factory=set)


def _related(archive: ZipFile, part: str) -> list[dict[str, str]]:
    """The part's relationships, each with the name of its `Target` in the archive."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.namelist():
        return []
    return [
        each.attrib
        | {"Target": posixpath.normpath(posixpath.join("/", folder, each.attrib["Target"]))[1:]}
        for each in ElementTree.fromstring(archive.read(listing))
    ]


def _binary_records(content: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0

    def number() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (content[at] & 0x7F) << shift, shift + 7, at + 1
            if content[at - 1] < 0x80:
                return value

    while at < len(content):
        kind, size = number(), number()
        yield kind, content[at : at + size]
        at += size


def _sheet_ids(workbook: bytes, *, is_binary: bool) -> list[str]:
    if not is_binary:
        sheets = ElementTree.fromstring(workbook).iterfind("{*}sheets/{*}sheet")
        return [next(v for k, v in each.items() if k.endswith("}id")) for each in sheets]
    found = (body for kind, body in _binary_records(workbook) if kind == _SHEET_RECORD)
    return [
        body[12 : 12 + 2 * int.from_bytes(body[8:12], "little")].decode("utf-16-le", "replace")
        for body in found
    ]


def _last_rows(table: str, count: int) -> Area:
    cells = CellRange.parse(table if ":" in table else f"{table}:{table}")
    end = cells.bottom or 0
    return Area(end - count, end - 1, cells.left - 1, cells.right - 1)


def _totals(table: bytes, *, is_binary: bool) -> Area:
    if is_binary:
        body = next(body for kind, body in _binary_records(table) if kind == _TABLE_RECORD)
        _, bottom, left, right, rows = struct.unpack_from("<4I12xI", body)
        return Area(bottom - rows + 1, bottom, left, right)
    element = ElementTree.fromstring(table)
    return _last_rows(element.attrib["ref"], int(element.get("totalsRowCount", 0)))


def _uncalculated(sheet: bytes, workbook: bytes) -> Iterator[tuple[int, int]]:
    """A writer that cannot calculate gives no result, or 0 for each and asks for a calculation."""
    if not _FORMULA.search(sheet):
        return
    asking = ElementTree.fromstring(workbook).find("{*}calcPr[@fullCalcOnLoad='1']")
    has_only_zeros = asking is not None and not _OWN_RESULT.search(sheet)
    if not (has_only_zeros or _NO_RESULT.search(sheet)):
        return
    row = 0
    for _, element in ElementTree.iterparse(BytesIO(sheet)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 1)), 0
        for cell in element:
            name = cell.get("r")
            column = CellRange.parse(f"{name}:{name}").left if name else column + 1
            result = cell.findtext("{*}v")
            has_result = bool(result) or (result == "" and cell.get("t") == "str")
            if cell.find("{*}f") is not None and (has_only_zeros or not has_result):
                yield row - 1, column - 1
        element.clear()


def of_office_sheet(archive: ZipFile, place: int) -> Declarations:
    """The sheet at that place of an `.xlsx` or `.xlsb` file."""
    roots = (r["Target"] for r in _related(archive, "") if r["Type"].endswith("/officeDocument"))
    workbook = next(roots, "")
    if workbook not in archive.namelist():
        return Declarations()
    is_binary = workbook.endswith(".bin")
    own = _sheet_ids(archive.read(workbook), is_binary=is_binary)[place]
    sheet = next(each["Target"] for each in _related(archive, workbook) if each["Id"] == own)
    tables = (
        each["Target"] for each in _related(archive, sheet) if each["Type"].endswith("/table")
    )
    totals = (_totals(archive.read(table), is_binary=is_binary) for table in tables)
    found = Declarations(totals=[area for area in totals if area.top <= area.bottom])
    if not is_binary:
        found.uncalculated = list(_uncalculated(archive.read(sheet), archive.read(workbook)))
    return found


def _sheet_offsets(stream: bytes) -> Iterator[int]:
    at = kind = 0
    while kind != _END_RECORD:
        kind, size = struct.unpack_from("<HH", stream, at)
        if kind == _OFFSET_RECORD:
            yield int.from_bytes(stream[at + 4 : at + 8], "little")
        at += 4 + size


def of_old_office_sheet(content: bytes, place: int) -> Declarations:
    """The sheet at that place of an `.xls` file."""
    with import_extra("olefile", "excel", "reading Excel").OleFileIO(BytesIO(content)) as streams:
        if not streams.exists("Workbook"):  # Excel 95, which has no tables.
            return Declarations()
        stream = streams.openstream("Workbook").read()
    offsets, found = list(_sheet_offsets(stream)), Declarations()
    end = min((at for at in offsets if at > offsets[place]), default=len(stream))
    for _, cells, totals in _TABLE_FEATURE.findall(stream, offsets[place], end):
        _, bottom, left, right = struct.unpack("<4H", cells)
        if rows := int.from_bytes(totals, "little"):
            found.totals.append(Area(bottom - rows + 1, bottom, left, right))
    return found


class _OpenDocumentSheet:
    def __init__(self) -> None:
        self.found = Declarations()
        self._row = 0

    def add_rows(self, element: ElementTree.Element) -> None:
        rows = range(self._row, self._row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
        column = 0
        for cell in element:
            columns = range(column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
            if f"{_OFFICE}value-type" in cell.attrib:
                self._add_cells(cell, rows, columns)
            elif f"{_TABLE}formula" in cell.attrib and len(cell) == 0:
                self.found.uncalculated += product(rows, columns)
            column = columns.stop
        self._row = rows.stop

    def _add_cells(self, cell: ElementTree.Element, rows: range, columns: range) -> None:
        down = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        across = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
        if down * across > 1:
            self.found.merged += (
                Area(row, row + down - 1, column, column + across - 1)
                for row in rows
                for column in columns
            )
        if cell.get(f"{_CALC}value-type") == "error":
            text = cell.findtext(f"{_TEXT}p") or "#ERROR!"
            for row in rows:
                self.found.errors.setdefault(row, {}).update(dict.fromkeys(columns, text))
        elif cell.get(f"{_OFFICE}value-type") == "time":
            self.found.times.update(columns)


def _footer(table: ElementTree.Element, sheet: str | None) -> list[Area]:
    """The totals row of a database range, if it has one on that sheet."""
    match = _ODF_RANGE.fullmatch(table.get(f"{_TABLE}target-range-address", ""))
    if match is None or table.get(f"{_CALC}contains-footer") != "true":
        return []
    name = match["plain"] or (match["quoted"] or "").replace("''", "'")
    return [_last_rows(f"{match[3]}:{match[4]}", 1)] if name == sheet else []


def of_open_document_sheet(archive: ZipFile, place: int) -> Declarations:
    sheet = _OpenDocumentSheet()
    names: list[str | None] = []
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{_TABLE}table-row":
                if len(names) == place:
                    sheet.add_rows(element)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                names.append(element.get(f"{_TABLE}name"))
            elif element.tag == f"{_TABLE}database-range":
                sheet.found.totals += _footer(element, names[place])
    return sheet.found
