"""Which values of a column are missing, and which are valid."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from incql.checks.arguments import choice, text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.presence import not_null
from incql.checks.catalogue.text import does_not_match, matches
from incql.checks.catalogue.values import between, none_of, one_of
from incql.frame.column import ColumnExpr, combine, value_list
from incql.importers.entries import Entry
from incql.importers.patterns import our_pattern
from incql.importers.placed import Numeral
from incql.importers.scalars import as_count, as_flag, as_number
from incql.importers.soda.check import Check, column
from incql.importers.soda.text_formats import FORMATS, NUMERIC
from incql.ir.errors import UnsupportedError

_LENGTHS = {"valid length": "eq", "valid min length": "ge", "valid max length": "le"}
_SIDES = ("missing", "valid", "invalid")
KEYS = (
    *(f"{side} {form}" for side in _SIDES for form in ("values", "format", "regex")),
    *(*_LENGTHS, "valid min", "valid max", "include null"),
)


def _is_text(values: list[Any]) -> bool:
    return all(isinstance(each, str) for each in values)


class Validity:
    """A check's settings come before those of `configurations for`, and their lists add up."""

    def __init__(self, check: Check, name: str) -> None:
        self.column, self._filled = column(name), check.scan.variables.filled
        own, shared = {key: check.stated.get(key) for key in KEYS}, check.configured(name)
        merged = {**shared, **{key: value for key, value in own.items() if value is not None}}
        for key in ("missing values", "valid values"):
            if isinstance(first := own[key], list) and isinstance(more := shared.get(key), list):
                merged[key] = [*first, *more]
        self._stated = Entry(merged, check.stated.line)
        self._keys = {key for key, v in merged.items() if v not in (None, []) and v is not False}
        self._is_scoped = bool(check.filters)
        self._includes_null = self._stated.get("include null", as_flag, False)

    def _values(self, side: str) -> list[Any]:
        values = [
            as_number(v) if isinstance(v, Numeral) else self._filled(v) if isinstance(v, str) else v
            for v in self._stated.get(f"{side} values", value_list, [])
            if v is not None
        ]
        if len({isinstance(each, str) for each in values}) > 1:
            fault = f"`{side} values` must be all text or all numbers, as in Soda"
            raise UnsupportedError(fault, hint="put the numbers in quotes")
        return values

    def _patterns(self, side: str) -> Iterator[str]:
        if (name := self._stated.get(f"{side} format", text)) is not None:
            yield FORMATS[choice(*FORMATS)(name)]
        if (pattern := self._stated.get(f"{side} regex", text)) is not None:
            yield our_pattern(self._filled(pattern))

    def _matching(self, side: str) -> list[ColumnExpr]:
        found = [self.column.to_text().contains_match(each) for each in self._patterns(side)]
        if not (values := self._values(side)):
            return found
        # SQL's NaN is a value that no list has.
        is_listed = self.column.is_in(values)
        are_numbers = not isinstance(values[0], str | bool)
        return [~self.column.is_nan() & is_listed if are_numbers else is_listed, *found]

    def _bounds(self) -> tuple[Any, Any]:
        def bound(value: object) -> object:
            return as_number(self._filled(value) if isinstance(value, str) else value)

        return self._stated.get("valid min", bound), self._stated.get("valid max", bound)

    def _valid_terms(self) -> list[ColumnExpr]:
        terms, length, value = self._matching("valid"), self.column.to_text().length(), self.number
        for key, sign in _LENGTHS.items():
            if key in self._stated:
                terms.append(combine(sign, length, self._stated.get(key, as_count)))
        # SQL's NaN is above every number.
        low, high = self._bounds()
        if high is not None:
            terms += [~value.is_nan(), value <= high]
        if low is not None:
            terms.append(value >= low if high is not None else value.is_nan() | (value >= low))
        return terms

    @property
    def number(self) -> ColumnExpr:
        """Text of a numeric format, as the number in it."""
        if (name := self._stated.get("valid format", text)) not in NUMERIC:
            return self.column
        written = self.column.to_text()
        digits = written.replace(" ", "").replace(",", ".").extract(r"-?[\d.]+")
        return written.contains_match(NUMERIC[name]).if_else(digits, None).to_number()

    @property
    def missing(self) -> ColumnExpr:
        return combine("or", self.column.is_null(), *self._matching("missing"))

    @property
    def invalid(self) -> ColumnExpr:
        return ~self._not_invalid

    @property
    def _not_invalid(self) -> ColumnExpr:
        """It is never null, so that every row counts towards a percentage."""
        passes = self.missing | self._fits
        return self.column.is_not_null() & passes if self._includes_null else passes

    @property
    def _fits(self) -> ColumnExpr:
        terms = [*self._valid_terms(), *(~each for each in self._matching("invalid"))]
        if not terms:
            raise UnsupportedError("nothing says which values are valid, so it could not fail")
        return combine("and", *terms)

    @property
    def valid(self) -> ColumnExpr:
        terms = self._valid_terms() or [~each for each in self._matching("invalid")]
        is_valid = combine("and", ~self.missing, *terms)
        return is_valid | self.column.is_null() if terms and self._includes_null else is_valid

    @property
    def counted(self) -> ColumnExpr:
        """The values that an aggregate takes."""
        return self.valid.if_else(self.number, None) if self._keys else self.column

    def none_missing(self) -> QualityAssertion:
        if not self._matching("missing"):
            return not_null(self.column)
        if self._keys == {"missing values"} and _is_text(values := self._values("missing")):
            return none_of(self.column, values).allow_null(False)
        return satisfies(~self.missing)

    def none_invalid(self, *, counts_nulls: bool) -> QualityAssertion:
        """The catalogue's checks word a failure best, and leave nulls out of their percentage."""
        if counts_nulls or self._includes_null:
            return satisfies(self._not_invalid)
        # A null stays unknown, so that a strict run hears of a column that has nothing else.
        passes = combine("or", *self._matching("missing"), self._fits)
        return self._plain_check() or satisfies(passes)

    def _plain_check(self) -> QualityAssertion | None:
        value, (low, high) = self.column, self._bounds()
        match sorted(self._keys):
            case ["valid values"]:
                return one_of(value, self._values("valid"))
            case ["invalid values"] if _is_text(values := self._values("invalid")):
                return none_of(value, values)
            case ["valid regex" | "valid format"]:
                return matches(value, *self._patterns("valid"), partial=True)
            case ["invalid regex" | "invalid format"]:
                return does_not_match(value, *self._patterns("invalid"), partial=True)
            case ["valid max"] | ["valid max", "valid min"]:
                return between(value, low, high)
            # `allow_nan` would also take a row out of scope for a NaN in its filter.
            case ["valid min"] if not self._is_scoped:
                return between(value, low).allow_nan()
        return None
