"""Rows that are read as data and may be none: a second header, units, a total or a note."""

from __future__ import annotations

import re
from collections.abc import Sequence

from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.sources import FileSource
from incql.readers.grid.headers import Header, looks_like_year
from incql.readers.grid.records import Record
from incql.readers.types.null_markers import NULL_MARKERS

ESCAPE_HINT = 'if a backslash makes a quote plain text, set escape="\\\\" (--escape)'
# A number, date or time, with any signs and currency code around it.
_FIGURE = re.compile(r"\W*+(?:[A-Z]{3}\W*+)?[0-9](?:[0-9\WeETZ])*+(?:[A-Z]{2,3}\W*+)?")
_UNIT = re.compile(
    r"\(.+\)|\[.+\]|[%‰$€£¥]|°[CF]?|[kmcµμn]?(?:m|g|s|[lL]|W|Wh|V|A|Pa|Hz|J|N)[23²³]?(?:/\S+)?"
    r"|hPa|bar|h|min|sec|days?|years?|t|lbs?|ft|mph|pp[mb]|deg ?[CF]?|pcs|USD|EUR|GBP|CHF|JPY"
)
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall|net) ?-?)?totals?\b|sum\b|(?:closing|ending|final) balance"
    r"|(?:gesamt|end|zwischen)?summe\b|(?:ins)?gesamt\b|(?:end)?saldo\b|total[ea]\b|totaal\b"
    r"|somme\b|suma\b|summa\b|razem\b|celkem\b|итого|всего|合[計计]|[総总][計计]|합계",
    re.IGNORECASE,
)
_ROWS_COMPARED = 50


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def _cell(record: Record, place: int) -> str:
    return record.cells[place].strip() if place < len(record.cells) else ""


def _column(rows: Sequence[Record], place: int) -> list[str]:
    return [_cell(row, place) for row in rows[:_ROWS_COMPARED]]


def _holds_figures(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return sum(map(_is_figure, filled)) * 2 > len(filled)


def _looks_like_names(first: Record, header: Header, source: FileSource) -> bool:
    names = [name.strip() for name in header.first.cells[: header.width]]
    cells, rest = [_cell(first, place) for place in range(len(names))], header.rows[1:]
    has_groups = "" in names[1:] or len(set(names)) < len(names)
    if any(map(_is_figure, cells)):
        are_years = all(map(looks_like_year, filter(None, cells)))
        return has_groups and are_years and not cells[0] and all(_column(rest, 0))
    if len(names) > 1 and cells == names:
        return True
    nulls = {"", *NULL_MARKERS, *(v for v in source.option("null_values", ()) if type(v) is str)}
    columns = ((cell, _column(rest, place)) for place, cell in enumerate(cells))
    words = [
        cell
        for cell, below in columns
        if cell not in nulls and cell.strip("-?.") and cell not in below and _holds_figures(below)
    ]
    if not words:
        return False
    # One word above a column of numbers is as likely a stray cell.
    return has_groups or len(set(words)) > 1 or any(map(_UNIT.fullmatch, words))


def header_warnings(label: str, header: Header, source: FileSource) -> list[ExecutionDiagnostic]:
    if not header.rows or not source.option("header", True) or source.option("header_rows"):
        return []
    first = header.rows[0]
    if not header.first.touches(first) or not _looks_like_names(first, header, source):
        return []
    return [
        warning(
            "source.doubtful_row",
            f"{label}, line {first.line}: it is read as data, but looks like names or units",
            f"if it is, set header_rows={header.first.lines + 1} (--header-rows); "
            f"header_rows={header.first.lines} says that it is data",
        )
    ]


def footer_hint(lines: int, source: FileSource) -> str:
    if source.option("range") is not None:
        return "if it is no data, end the range above it"
    lines += source.option("skip_footer", 0)
    return f"if it is no data, set skip_footer={lines} or pass --skip-footer {lines}"


def _rough_value(cell: str) -> float:
    """Whichever marks the figure has, a group of three digits is taken for no fraction."""
    whole, *fraction = re.split(r"[.,](?=[0-9]{1,2}(?![0-9.,]))", cell, maxsplit=1)
    size = float("0" + ".".join(re.sub("[^0-9]", "", part) for part in (whole, *fraction)))
    return -size if re.match(r"[^0-9]*[-(\u2212]", cell) else size


def _adds_up(last: Record, above: Sequence[Record], *, is_whole: bool) -> bool:
    """Whether a figure is the sum of its column, or too large for a row beside a part of it."""
    for place in range(1, last.width):
        cells = [cell for row in above if _is_figure(cell := _cell(row, place))]
        if len(cells) > 1 and _is_figure(_cell(last, place)):
            own, added = _rough_value(_cell(last, place)), sum(map(_rough_value, cells))
            if added and (abs(own - added) < 0.005 if is_whole else own >= added > 0):
                return True
    return False


def _kind_of_last(last: Record, above: Sequence[Record], *, is_whole: bool) -> str | None:
    filled = {place: cell.strip() for place, cell in enumerate(last.cells) if cell.strip()}
    labels = {place: cell for place, cell in filled.items() if not _is_figure(cell)}
    own_labels = [cell for place, cell in labels.items() if cell not in _column(above, place)]
    starts_oddly = (0 in labels and _holds_figures(_column(above, 0))) or (
        0 not in filled and all(_column(above, 0))
    )
    if len(labels) < len(filled):
        is_named_so = len(labels) <= 2 and any(map(_TOTAL.match, own_labels))
        if is_named_so or (starts_oddly and _adds_up(last, above, is_whole=is_whole)):
            return "a total"
    elif len(filled) == 1 and own_labels and all(row.filled > 1 for row in above):
        is_apart = is_whole and not above[-1].touches(last)
        is_sentence = own_labels[0].count(" ") > 1 and all(row.filled > 2 for row in above)
        if is_apart or is_sentence or (starts_oddly and 0 in labels):
            return "a note"
    return None


def footer_warnings(
    label: str, last: Record, rows: Sequence[Record], source: FileSource
) -> list[ExecutionDiagnostic]:
    """`last` is the last row that is not blank, and `rows` are the first."""
    above = [row for row in rows if row.line < last.line]
    if not above or source.option("skip_footer") == 0:
        return []
    kind = _kind_of_last(last, above, is_whole=len(above) < len(rows))
    if kind is None:
        return []
    hint = footer_hint(1, source)
    if not source.option("skip_footer"):
        hint += "; skip_footer=0 says that it is"
    fault = f"{label}, line {last.line}: the last row is read as data, but looks like {kind}"
    return [warning("source.doubtful_row", fault, hint)]


def escape_warnings(
    label: str, rows: Sequence[Record], quote: str, source: FileSource
) -> list[ExecutionDiagnostic]:
    """Where a quoted cell ends in a backslash or doubles its quotes, nothing is amiss."""
    if not quote or source.option("escape") is not None:
        return []
    pair = f"\\{quote}"
    for row in (row for row in rows if pair in row.text):
        if any(pair in cell and cell in row.text for cell in row.cells):
            fault = f"{label}, line {row.line}: a backslash before a quote is read as text"
            return [warning("source.doubtful_escape", fault, f'{ESCAPE_HINT}; else escape=""')]
    return []
