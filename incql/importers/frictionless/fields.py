"""A field of a Table Schema: what its cells must look like, and what they mean."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.text import has_format, matches
from incql.checks.catalogue.values import has_type, one_of
from incql.frame.column import ColumnExpr, col
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.layouts import ISO_DATE, ISO_TIME, names_a_date, written_in
from incql.importers.patterns import BASE64
from incql.importers.rule_file import Checks
from incql.importers.scalars import as_flag, as_list, as_name, as_number, as_text, as_values
from incql.ir.errors import DeclarationError

NUMBERS = ("integer", "number", "year")
MOMENTS = ("date", "datetime", "time", "yearmonth")
_TYPES = (
    *(*NUMBERS, *MOMENTS, "string", "boolean", "duration"),
    *("geopoint", "geojson", "object", "array", "list", "any"),
)
_WORDS = {
    "trueValues": ["true", "True", "TRUE", "1"],
    "falseValues": ["false", "False", "FALSE", "0"],
}
_DAYS, _HOURS = ("".join(rf"(\d+([.,]\d+)?{unit})?" for unit in units) for units in ("YMWD", "HMS"))
_DURATION = f"[+-]?P{_DAYS}(T{_HOURS})?"
_PATTERNS = {
    "yearmonth": r"\d+-0?([1-9]|1[0-2])",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:(.|\n)*",
    "uuid": r"(urn:uuid:)?\{?(-*[0-9A-Fa-f]){32}\}?",
    "binary": BASE64,
    "any time": r"(?i)([01]?\d|2[0-3]):[0-5]?\d(:[0-5]?\d(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-][\d:]+)?",
}
_YEAR_OR_MONTH = r"\d{4}(-(0?[1-9]|1[0-2]))?"
_POINTS = {"default": r"^([^,]*),([^,]*)$", "array": r"^\s*\[([^,]*),([^,]*)\]\s*$"}


def missing_values(owner: Entry, inherited: Sequence[str]) -> Sequence[str]:
    return list(map(as_text, owner.get("missingValues", as_values, inherited)))


@frozen(eq=False)
class Field:
    """`cell` is null where the value is missing. `is_text` says that the file stores no types."""

    name: str
    entry: Entry
    type: str
    format: str
    column: str
    cell: ColumnExpr
    is_text: bool

    @classmethod
    def of(cls, entry: Entry, column: str | None, *, is_text: bool) -> Field:
        name = entry.require("name", as_name)
        kind = entry.get("type", as_text, "string")
        if kind not in _TYPES:
            raise MalformedError(f"`{kind}` is no type of a field", entry.line_of("type"))
        layout = entry.get("format", as_text, "default").removeprefix("fmt:") or "default"
        column = column or name.strip()
        return cls(name, entry, kind, layout, column, col(column), is_text)

    def without_first_spaces(self) -> Field:
        """The reader drops them only if the header has them too. Dates stay as it read them."""
        if self.type in MOMENTS:
            return self
        return evolve(self, cell=self.text.extract(r"[^ ](?:.|\n)*"))

    def missing_only(self, missing: Sequence[str]) -> Field:
        """With missing values that the reader does not know. To it, an empty cell is null."""
        text = self.cell.to_text()
        if "" not in missing and self.is_text:
            text = text.coalesce("")
            # As a constant, "" would be refused beside a number, where it must be a stray.
            text = text.substring(1) if self.type in (*NUMBERS, *MOMENTS) else text
        elif self.is_text:
            missing = [each for each in missing if each]
        if not missing:
            return self if text.equals(self.cell.to_text()) else evolve(self, cell=text)
        return evolve(self, cell=text.is_in(missing).if_else(None, text))

    def like(self, column: str) -> Field:
        """The same field under another name, in a table that has no schema."""
        return evolve(self, name=column, column=column, cell=col(column))

    @property
    def text(self) -> ColumnExpr:
        return self.cell.to_text()

    @property
    def item(self) -> Field | None:
        """What each element of a list or an array must be."""
        if self.type == "list":
            stated = {"type": self.entry.get("itemType", as_text)}
            cell = self.value.each()
        elif self.type == "array" and self.entry.get("arrayItem"):
            stated = {"type": "any", **self.entry.child("arrayItem").value}
            cell = self.value.each()
        else:
            return None
        entry = Entry({**stated, "name": f"{self.name}[]"}, self.entry.line)
        return evolve(Field.of(entry, self.column, is_text=self.type == "list"), cell=cell)

    @property
    def layout(self) -> str | None:
        usual = {"date": ISO_DATE, "yearmonth": "%Y-%m"}.get(self.type)
        if self.format == "default" or self.type == "yearmonth":
            return usual
        return None if self.format == "any" else self.format

    def _words(self, key: str) -> list[str]:
        words = self.entry.get(key, lambda each: list(map(as_text, as_list(each))), _WORDS[key])
        return list(dict.fromkeys(words if self.is_text else [*words, _WORDS[key][0]]))

    @property
    def _digits(self) -> ColumnExpr:
        """The number without its unit and its groups, and with a decimal point."""
        group = self.entry.get("groupChar", as_text, "")
        mark = self.entry.get("decimalChar", as_name, ".")
        is_bare = self.entry.get("bareNumber", as_flag, True)
        if is_bare and not group and mark == ".":
            return self.cell
        digits = self.text.trim()
        if not is_bare:
            digits = digits.extract(r"(-?\d(.*\d)?|-.*\d)").coalesce(digits)
        if group and (self.is_text or group != "."):
            digits = digits.replace(group, "")
        if mark != "." and group != "." and self.is_text:
            digits = digits.replace(".", "..")  # A point is then no decimal mark.
        return digits if mark == "." else digits.replace(mark, ".")

    @property
    def value(self) -> ColumnExpr:
        """What a constraint compares."""
        match self.type:
            case "integer" | "number" | "year":
                return self._digits.to_number()
            case "date" | "yearmonth":
                has_layout = self.layout is not None and names_a_date(self.layout)
                return self.cell.to_date(self.layout) if has_layout else self.cell
            case "boolean":
                return self.text.is_in(self._words("trueValues"))
            case "list":
                return self.text.split(self.entry.get("delimiter", as_text, ","))
            case "array":
                return self.cell.json_value("$")
            case "datetime" | "time":
                return self.cell
        return self.text

    @property
    def key(self) -> ColumnExpr:
        return self.text if self.type in ("list", "array") else self.value

    def constant(self, written: object) -> Any:
        """A bound or an allowed value, which is spelled as the cells are."""
        text = as_text(written)
        if self.type in NUMBERS:
            if type(written) is str:
                plain = text.replace(self.entry.get("groupChar", as_text, ""), "")
                written = plain.replace(self.entry.get("decimalChar", as_name, "."), ".")
            return as_number(written)
        if self.type == "boolean":
            return written if isinstance(written, bool) else text in self._words("trueValues")
        return self._moment(text) if self.type in MOMENTS else text

    def _moment(self, text: str) -> dt.date | dt.time:
        try:
            if self.layout is not None:
                moment = dt.datetime.strptime(text, self.layout)
            else:
                moment = dt.datetime.fromisoformat(
                    f"2000-01-01T{text}" if self.type == "time" else text
                )
        except (ValueError, re.error):
            raise DeclarationError(
                f"must be a {self.type} as the cells are, not `{text}`"
            ) from None
        if self.type == "time" and moment.tzinfo:
            raise no_counterpart("a time of day with a zone")
        if self.type == "time":
            return moment.time()
        return moment if self.type == "datetime" else moment.date()

    def type_checks(self) -> Checks:
        cell = self.cell
        match self.type, self.format:
            case "string", "default":
                yield has_type(cell, "string"), None
            case "string", "email":
                yield has_format(cell, "email"), None
            case ("string", "uri" | "uuid" | "binary" as name) | ("yearmonth" as name, _):
                yield matches(cell, _PATTERNS[name]), None
            case "duration", _:
                yield (
                    satisfies(self.text.is_match(_DURATION) & self.text.contains_match(r"\d")),
                    None,
                )
            case "integer", _:
                yield has_type(self._digits, "integer"), None
            case "number", _:
                yield has_type(self._digits, "number").allow_nan(), None
            case "year", _:
                yield matches(cell, r"\d{4}" if self.is_text else r"\d{1,4}"), None
            case "boolean", _:
                yield one_of(self.text, [w for key in _WORDS for w in self._words(key)]), None
            case "date" | "datetime" | "time", _:
                yield from self._moment_checks()
            case "geopoint", "default" | "array" | "object":
                yield satisfies(self._is_point()), None
            case "object" | "array", _:
                start = r"^\s*\{" if self.type == "object" else r"^\s*\["
                yield matches(cell, start, partial=True), None
                if self.is_text:
                    yield has_format(cell, "json"), "json"
            case "list", _:
                yield has_type(cell, "string"), None
            case _:
                raise no_counterpart(f"the type `{self.type}` in the format `{self.format}`")

    def _moment_checks(self) -> Checks:
        cell = self.cell
        if self.layout is not None and not self.is_text and names_a_date(self.layout):
            yield has_type(cell.to_date(self.layout), "date"), None
        elif self.layout is not None:
            yield written_in(cell, self.layout), None
        elif self.type == "time":
            yield matches(cell, _PATTERNS["any time"] if self.format == "any" else ISO_TIME), None
        elif self.format == "any":
            yield has_type(cell, "datetime").where(~self.text.is_match(_YEAR_OR_MONTH)), None
        else:
            yield has_format(cell, "iso_datetime"), None
            yield matches(cell, "^.{16}:", partial=True), "seconds"

    def _is_point(self) -> ColumnExpr:
        if self.format == "object":
            parts = [self.cell.json_value(f"$.{key}") for key in ("lon", "lat")]
            shape = (
                self.text.is_match("[^,]*,[^,]*") & parts[0].is_not_null() & parts[1].is_not_null()
            )
        else:
            shape = self.text.is_match(_POINTS[self.format])
            parts = [self.text.extract(_POINTS[self.format], group).trim() for group in (1, 2)]
        longitude, latitude = (abs(part.to_number()) for part in parts)
        return self.cell.is_null() | (shape & (longitude <= 180) & (latitude <= 90))
