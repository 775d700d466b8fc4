"""One table as a workbook of each format. A text that starts with `#` is an error cell."""

import struct
from datetime import time, timedelta
from zipfile import ZipFile

from openpyxl.utils import range_boundaries

_ERROR_CODES = {"#DIV/0!": 0x07, "#REF!": 0x17, "#N/A": 0x2A}
_CALC = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
_RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def _area(cells):
    left, top, right, bottom = range_boundaries(cells)
    return top - 1, bottom - 1, left - 1, right - 1


def _cells(rows):
    return ((r, c, v) for r, row in enumerate(rows) for c, v in enumerate(row) if v is not None)


def _span(value):
    if isinstance(value, time):
        return timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    return value


def _xlsx(path, rows, merged, table):
    from openpyxl import Workbook
    from openpyxl.worksheet.table import Table

    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    if table:
        book.active.add_table(Table(displayName="Data", ref=table, totalsRowCount=1))
    book.save(path)


def _xls(path, rows, merged, table):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for row, column, value in _cells(rows):
        if value in _ERROR_CODES:
            sheet.row(row).set_cell_error(column, _ERROR_CODES[value])
        elif isinstance(value, time | timedelta):
            style = xlwt.easyxf(num_format_str="h:mm" if isinstance(value, time) else "[h]:mm")
            sheet.write(row, column, _span(value) / timedelta(1), style)
        else:
            sheet.write(row, column, value)
    sheet.merged_ranges.extend(map(_area, merged))
    if table:
        # No library writes the Feature11 record of [MS-XLS], which goes before the sheet's end.
        cells = struct.pack("<4H", *_area(table))
        body = struct.pack("<HH8sH5xH6x8s4I48x", 0x872, 1, cells, 5, 1, cells, 0, 1, 1, 1)
        records = sheet.get_biff_data()
        records = records[:-4] + struct.pack("<HH", 0x872, len(body)) + body + records[-4:]
        sheet.get_biff_data = lambda: records
    book.save(path)


def _ods(path, rows, merged, with_totals):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import (
        CoveredTableCell,
        DatabaseRange,
        DatabaseRanges,
        Table,
        TableCell,
        TableRow,
    )
    from odf.text import P

    book, table, areas = OpenDocumentSpreadsheet(), Table(name="Sheet"), list(map(_area, merged))

    def cell_at(row, column, value):
        around = [a for a in areas if a[0] <= row <= a[1] and a[2] <= column <= a[3]]
        if value is None:
            return CoveredTableCell() if around else TableCell()
        if isinstance(value, time | timedelta):
            minutes, seconds = divmod(int(_span(value).total_seconds()), 60)
            written = f"PT{minutes // 60:02}H{minutes % 60:02}M{seconds:02}S"
            cell = TableCell(valuetype="time", timevalue=written)
        elif value in _ERROR_CODES:
            cell = TableCell(valuetype="string", stringvalue="")
            cell.setAttrNS(_CALC, "value-type", "error")
        elif isinstance(value, str):
            cell = TableCell(valuetype="string")
        else:
            cell = TableCell(valuetype="float", value=value)
        cell.addElement(P(text=str(value)))
        for top, bottom, left, right in around:
            cell.setAttribute("numberrowsspanned", bottom - top + 1)
            cell.setAttribute("numbercolumnsspanned", right - left + 1)
        return cell

    for number, values in enumerate(rows):
        table.addElement(row := TableRow())
        for column, value in enumerate(values):
            row.addElement(cell_at(number, column, value))
    book.spreadsheet.addElement(table)
    book.spreadsheet.addElement(ranges := DatabaseRanges())
    for sheet, cells in (("Sheet", with_totals), ("'An.other'", "A1:B2")) if with_totals else ():
        address = ":".join(f"{sheet}.{corner}" for corner in cells.split(":"))
        ranges.addElement(declared := DatabaseRange(targetrangeaddress=address))
        declared.setAttrNS(_CALC, "contains-footer", "true")
    book.save(str(path))


def _record(kind, body=b""):
    def number(n):
        return bytes([n]) if n < 0x80 else bytes([n & 0x7F | 0x80, n >> 7])

    return number(kind) + number(len(body)) + body


def _wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _relationship(kind, target):
    return (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIP}/{kind}" Target="{target}"/></Relationships>'
    )


def _binary_cell(column, value):
    style = {time: 1, timedelta: 2}.get(type(value), 0)
    start = struct.pack("<II", column, style)
    if value in _ERROR_CODES:
        return _record(3, start + bytes([_ERROR_CODES[value]]))
    if isinstance(value, str):
        return _record(6, start + _wide(value))
    return _record(5, start + struct.pack("<d", _span(value) / timedelta(1) if style else value))


def _xlsb(path, rows, merged, table):
    """No library writes this format, so these are the fewest records of [MS-XLSB]."""
    size = struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)
    sheet = _record(129) + _record(148, size) + _record(145)
    for number, row in enumerate(rows):
        sheet += _record(0, struct.pack("<I13x", number))
        sheet += b"".join(_binary_cell(column, value) for _, column, value in _cells([row]))
    sheet += _record(146) + _record(177, struct.pack("<I", len(merged)))
    sheet += b"".join(_record(176, struct.pack("<4I", *_area(cells))) for cells in merged)
    listed = _record(156, struct.pack("<II", 0, 1) + _wide("rId1") + _wide("Sheet"))
    # The built-in formats General, h:mm:ss and [h]:mm:ss.
    formats = b"".join(_record(47, struct.pack("<HH12x", 0, each)) for each in (0, 21, 46))
    with ZipFile(path, "w") as archive:
        write = archive.writestr
        write("_rels/.rels", _relationship("officeDocument", "xl/workbook.bin"))
        write("xl/workbook.bin", _record(131) + listed + _record(144) + _record(132))
        write("xl/_rels/workbook.bin.rels", _relationship("worksheet", "worksheets/sheet1.bin"))
        write("xl/styles.bin", _record(617, struct.pack("<I", 3)) + formats + _record(618))
        write("xl/worksheets/sheet1.bin", sheet + _record(178) + _record(130))
        if table:
            write("xl/worksheets/_rels/sheet1.bin.rels", _relationship("table", "../tables/t.bin"))
            write("xl/tables/t.bin", _record(343, struct.pack("<8I", *_area(table), 0, 1, 1, 1)))


def save_workbook(path, rows, merged=(), table_with_totals=None):
    write = {"xlsx": _xlsx, "xls": _xls, "xlsb": _xlsb, "ods": _ods}[path.suffix[1:]]
    write(path, rows, merged, table_with_totals)
    return str(path)
