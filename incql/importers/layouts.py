"""Dates and times in a `strptime` layout, also one with no date, which `has_format` refuses."""

from __future__ import annotations

import re

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.text import has_format, matches
from incql.frame.column import ColumnExpr
from incql.importers.entries import no_counterpart
from incql.ir.dates import layout_of, literal_pattern
from incql.ir.errors import DeclarationError

ISO_DATE = "%Y-%m-%d"
ISO_OFFSET = r"(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)"
ISO_TIME = rf"([01]\d|2[0-3]):[0-5]\d:[0-5]\d([.,]\d+)?{ISO_OFFSET}?"
# Each part by itself can be judged without a calendar.
_PARTS = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%H": r"([01]?\d|2[0-3])",
    "%I": r"(0?[1-9]|1[0-2])",
    "%M": r"[0-5]?\d",
    "%S": r"[0-5]?\d",
    "%f": r"\d{1,6}",
    "%p": "[AaPp][Mm]",
    "%z": r"(Z|[+-]([01]\d|2[0-3]):?[0-5]\d)",
    "%%": "%",
}


def names_a_date(layout: str) -> bool:
    try:
        layout_of(layout)
    except DeclarationError:
        return False
    return True


def written_in(value: ColumnExpr, layout: str) -> QualityAssertion:
    if names_a_date(layout):
        return has_format(value, layout)
    pieces = re.findall("%.?|[^%]", layout, re.DOTALL)
    if any(piece.startswith("%") and piece not in _PARTS for piece in pieces):
        raise no_counterpart(f"the layout `{layout}`")
    return matches(value, "".join(_PARTS.get(each) or literal_pattern(each) for each in pieces))
