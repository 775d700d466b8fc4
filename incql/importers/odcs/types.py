"""A property's logical and physical type, and its `format`."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.schema import has_schema
from incql.checks.catalogue.text import has_format, length_between, matches
from incql.checks.catalogue.values import between, has_type, one_of
from incql.frame.column import ColumnExpr
from incql.importers.entries import no_counterpart
from incql.importers.layouts import ISO_DATE, ISO_OFFSET, ISO_TIME, names_a_date, written_in
from incql.importers.odcs.contract import Element
from incql.importers.odcs.servers import Server
from incql.importers.patterns import BASE64
from incql.importers.rule_file import Checks
from incql.importers.scalars import as_flag, as_number, as_text
from incql.importers.warehouse_types import stored_type_of
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.stored_types import kind_of_stored

_LOGICAL = {
    **{name: name for name in ("string", "integer", "number", "boolean", "date", "time")},
    "timestamp": "datetime",
    "object": "struct",
    "array": "list",
    "vector": "list",
}
_MOMENTS = ("date", "datetime", "time")
# What DuckDB, which reads the files for datacontract-cli, takes for true or false.
_TRUTHS = ("true", "false", "t", "f", "1", "0", "yes", "no", "y", "n")
_JDK_PARTS = {
    **dict.fromkeys(("yyyy", "uuuu", "YYYY", "y", "u"), "%Y"),
    **dict.fromkeys(("dd", "d", "DD"), "%d"),
    **dict.fromkeys(("Z", "ZZ", "ZZZ", "ZZZZZ", "X", "XX", "XXX", "x", "xx", "xxx"), "%z"),
    **{"S" * digits: "%f" for digits in range(1, 10)},
    "yy": "%y",
    "uu": "%y",
    "MM": "%m",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "a": "%p",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "T": "T",
    "E": "%a",
    "EEE": "%a",
    "EEEE": "%A",
}
_ISO_NAMES = ("date", "date-time", "datetime", "timestamp", "time", "iso8601", "iso 8601")
_STRING_FORMATS = {"date": "iso_date", "date-time": "iso_datetime"} | {
    name: name for name in ("email", "uuid", "ipv4", "ipv6", "url", "json")
}
_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_STRING_PATTERNS = {
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S*",
    "hostname": rf"{_LABEL}(\.{_LABEL})*\.?",
    "byte": BASE64,
    "time": ISO_TIME,
}
# They say how a value is held or shown, and allow every value.
_NO_FORMATS = ("password", "binary", "f32", "f64", "float", "double")
_OWN_WIDTHS = ("snowflake", "bigquery", "oracle", "tsql")


def _strptime(pattern: str) -> str:
    """The standard's own examples write a bare `T`, and `YYYY` and `DD`, which the JDK does not."""

    def part(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0][1:-1].replace("%", "%%") or "'"
        if found[0] not in _JDK_PARTS:
            raise no_counterpart(f"`{found[0]}` in the format `{pattern}`")
        return _JDK_PARTS[found[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*|[%\[]", part, pattern)


def _integer_range(cell: ColumnExpr, name: str) -> QualityAssertion | None:
    found = re.fullmatch(r"(u?)(?:i|int)?(8|16|32|64|128)", name)
    if found is None:
        return None
    bits = int(found[2]) - (not found[1])
    # Our integers end at 38 digits, a little short of 128 bits.
    most = min(2**bits, 10**38) - 1
    return between(cell, 0 if found[1] else max(-most - 1, 1 - 10**38), most)


class PropertyType:
    """Where types are stored, the physical one decides. Text is held to the logical one."""

    def __init__(self, element: Element, server: Server) -> None:
        entry = element.entry
        self._element, self._server, self.cell = element, server, element.cell
        self.options = entry.child("logicalTypeOptions")
        self._format = self.options.get("format", as_text, "")
        physical = entry.get("physicalType", as_text, "")
        # The standard's own examples write `varchar[50]`.
        self._physical = re.sub(r"(?i)(?<=char)\[(\d+)\]$", r"(\1)", physical)
        self._logical = entry.get("logicalType", as_text, "").lower()
        self._stored = stored_type_of(self._physical, server.written_dialect)
        physical = self._stored and kind_of_stored(self._stored)
        logical = _LOGICAL.get(self._logical)
        if logical is None and self._logical != "map":
            named = stored_type_of(self._logical, server.written_dialect)
            logical = named and kind_of_stored(named)
        is_timed = physical == "datetime" or re.search("[Hh]|time", self._format)
        if logical == "date" and (is_timed or physical == "time"):  # All there was before 3.1.
            logical = "time" if physical == "time" else "datetime"
        physical = {"uuid": "string", "json": None}.get(physical or "", physical)
        self.kind = (physical or logical) if server.stores_types else (logical or physical)
        # What its values are compared as.
        self.meant = logical or physical

    @property
    def is_stated(self) -> bool:
        return bool(self._logical or self._physical)

    @property
    def _layout(self) -> str | None:
        has_one = self.meant in _MOMENTS and self._format.lower() not in ("", *_ISO_NAMES)
        return _strptime(self._format) if has_one else None

    @property
    def value(self) -> ColumnExpr:
        """What a bound is compared with."""
        layout = self._layout
        if layout is None or layout.startswith((ISO_DATE, "%H:%M")):
            return self.cell
        if self.meant == "date":
            return self.cell.to_date(layout)
        if self._server.stores_types and self.kind != "string":
            return self.cell
        raise no_counterpart(f"a bound on times in the format `{self._format}`")

    def constant(self, written: object) -> Any:
        if self.meant in ("integer", "number"):
            return as_number(written)
        if self.meant == "boolean":
            return as_flag(written)
        if self.meant in _MOMENTS:
            parse = literals.parse_time if self.meant == "time" else literals.parse_moment
            if (moment := parse(as_text(written))) is None:
                raise DeclarationError(f"must be a {self.meant} in ISO 8601, not `{written}`")
            return moment
        is_plain = isinstance(written, int | Decimal) and self.meant != "string"
        return written if is_plain else as_text(written)

    def among(self, listed: list[object]) -> tuple[ColumnExpr, list[Any]]:
        """The value and the list, as text unless all of the list is of the property's type."""
        try:
            values = [self.constant(each) for each in listed]
        except DeclarationError:
            values = list(map(as_text, listed))
        if any(isinstance(each, str) for each in values):
            return self.cell.to_text(), list(map(as_text, listed))
        return self.value, values

    def checks(self) -> Checks:
        cell, kind, server = self.cell, self.kind, self._server
        is_column = not self._element.is_in_list
        if self._stored == "json" and not (server.is_our_engine and is_column):
            kind = kind if kind in ("struct", "list") and server.is_text else "json"
        if kind is None and self._stored != "json":
            raise no_counterpart(f"the type `{self._physical or self._logical}`")
        path = str(self._element.path)
        if is_column and server.is_our_engine and self._stored:
            yield has_schema({path: self._stored}, text_by_kind=True), None
        elif is_column and kind != "json" and (server.stores_types or kind in ("struct", "list")):
            yield has_schema({path: self._stored_kind()}, text_by_kind=True), None
            if kind == "integer":
                yield has_type(cell, "integer"), "values"
        else:
            yield self._cells_check(str(kind)), None
        if (size := self._size_check()) is not None:
            yield size, "size"

    def _stored_kind(self) -> str:
        """A warehouse may keep integers as decimals, and 3.0 had one type for dates and times."""
        if self.kind == "date" and not self._stored:
            return "date or datetime"
        return {"integer": "number", "string": "string or uuid"}.get(str(self.kind), str(self.kind))

    def _cells_check(self, kind: str) -> QualityAssertion:
        cell = self.cell
        if kind in _MOMENTS and (layout := self._layout) is not None:
            return self._in_layout(layout)
        match kind:
            case "string" | "binary":
                return has_type(
                    cell.to_text() if kind == "binary" or self._stored == "uuid" else cell, "string"
                )
            case "number":
                return has_type(cell, "number").allow_nan()
            case "integer" | "date" | "datetime":
                return has_type(cell, kind)
            case "boolean":
                return one_of(cell, _TRUTHS, case_sensitive=False)
            case "time":
                return matches(cell, rf"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?{ISO_OFFSET}?")
            case "struct" | "list":
                return matches(cell, r"^\{" if kind == "struct" else r"^\[", partial=True)
            case "json":
                return has_format(cell, "json")
        raise no_counterpart(f"the type `{self._physical or self._logical}` in these cells")

    def _size_check(self) -> QualityAssertion | None:
        """The values fit the physical type, wherever they are held now."""
        cell, stored = self.cell, self._stored or ""
        if stored == "string" and (size := re.search(r"\( *(\d{1,18})\b", self._physical)):
            return length_between(cell, max=int(size[1]))
        if stored == "uuid":
            return has_format(cell, "uuid")
        if self.kind not in ("integer", "number"):
            return None
        if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", stored):
            limit = 10 ** min(int(digits[1]) - int(digits[2]), 37)
            return between(cell, -limit, limit, closed="none").allow_nan()
        # `integer` and `int` often mean no width at all.
        is_narrow = stored in ("int8", "int16") and self._server.written_dialect not in _OWN_WIDTHS
        return _integer_range(cell, stored) if is_narrow else None

    def _in_layout(self, layout: str) -> QualityAssertion:
        """What is stored as a date has no layout, and `to_date` takes it as it is."""
        is_text = self._server.is_text or self._stored == "string" or layout == ISO_DATE
        if is_text or not names_a_date(layout):
            return written_in(self.cell, layout)
        return has_type(self.cell.to_date(layout), "date")

    @property
    def has_own_format(self) -> bool:
        """Whether the `format` asks for more than the type does."""
        if self.meant in _MOMENTS:
            return self.kind == "string" and bool(self._format)
        return self._format.lower() not in ("", *_NO_FORMATS)

    def format_check(self) -> QualityAssertion:
        name = self._format.lower()
        if (layout := self._layout) is not None:
            return self._in_layout(layout)
        if name in _STRING_FORMATS:
            return has_format(self.cell, _STRING_FORMATS[name])
        if name in _STRING_PATTERNS:
            return matches(self.cell, _STRING_PATTERNS[name])
        if (check := _integer_range(self.cell, name)) is not None:
            return check
        if "yy" in name:
            return written_in(self.cell, _strptime(self._format))
        raise no_counterpart(f"the format `{self._format}`")

    def zone_check(self, *, has_zone: bool) -> QualityAssertion:
        """A stored time with a zone is spelled with its offset too."""
        is_zoned = self.cell.to_text().contains_match(rf":\d\d([.,]\d+)? ?({ISO_OFFSET}|UTC)$")
        return satisfies(is_zoned if has_zone else ~is_zoned)
