"""One expectation's arguments, and the modifiers that most kinds share."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from incql.checks.arguments import rate, text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.values import between
from incql.frame import constants
from incql.frame.column import ColumnExpr, call_function, col, value_list
from incql.importers.entries import Entry
from incql.importers.great_expectations.row_conditions import scope_of, value_of
from incql.importers.rule_file import ChecksByPart, RuleFile
from incql.importers.scalars import as_flag, as_number

_SURE_DIGITS = 14


def loosened(bound: Any, rounding: str) -> Any:
    """A bound that was printed from a float, without the digits that hang on the order of a sum."""
    is_long = isinstance(bound, Decimal) and len(bound.as_tuple().digits) > _SURE_DIGITS
    return Context(_SURE_DIGITS, rounding).plus(bound) if is_long else bound


class Expectation:
    """`is_old` says that it is in the form of version 0."""

    def __init__(self, file: RuleFile, given: Entry, is_old: bool) -> None:
        self.file, self.given, self.is_old = file, given, is_old

    @property
    def name(self) -> str:
        return str(self.given.require("column", text))

    @property
    def text(self) -> ColumnExpr:
        """The column, for what reads it as text."""
        return col(self.name)

    @property
    def value(self) -> ColumnExpr:
        return value_of(self.name)

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self.given.get(key, as_flag, default))

    def constant(self, value: object) -> object:
        is_time = self.flag("parse_strings_as_datetimes") and isinstance(value, str)
        return constants.datetime(str(value)) if is_time else value

    def parsed(self, value: ColumnExpr) -> ColumnExpr:
        is_time = self.flag("parse_strings_as_datetimes")
        return call_function("measured_in", value, timedelta()) if is_time else value

    def members(self) -> list[object] | None:
        """The `value_set`, in which a null means nothing."""
        self.flag("parse_strings_as_datetimes")
        listed = self.given.get("value_set", value_list)
        return listed and [self.constant(v) for v in listed if v is not None and v == v]

    def among(self, members: list[object]) -> ColumnExpr:
        """The column, as it is compared with these."""
        return value_of(self.name, beside=members)

    def within(self, value: ColumnExpr, *, is_computed: bool = False) -> QualityAssertion | None:
        """None where no bound is stated."""
        self.flag("parse_strings_as_datetimes")
        low, high = (self.constant(self.given.get(key)) for key in ("min_value", "max_value"))
        is_open = self.flag("strict_min"), self.flag("strict_max")
        if low is None and high is None:
            return None
        if is_computed:
            low = low if is_open[0] else loosened(low, ROUND_FLOOR)
            high = high if is_open[1] else loosened(high, ROUND_CEILING)
        closed = ("both", "lower", "upper", "none")[2 * is_open[0] + is_open[1]]
        return between(value, low, high, closed)

    def scoped(self, check: QualityAssertion) -> QualityAssertion:
        scope = scope_of(self.given, self.is_old)
        return check if scope is None else check.where(scope)

    @property
    def mostly(self) -> Decimal:
        return Decimal(
            loosened(self.given.get("mostly", lambda m: rate(as_number(m)), 1), ROUND_FLOOR)
        )

    def of_rows(self, check: QualityAssertion) -> QualityAssertion:
        check = self.scoped(check)
        return check.tolerate(percent=(1 - self.mostly) * 100) if self.mostly < 1 else check

    def of_schema(self, check: QualityAssertion) -> QualityAssertion:
        """No choice of rows changes a schema."""
        self.given.get("row_condition")
        self.given.get("mostly")
        return check


Meaning = Callable[[Expectation], QualityAssertion | ChecksByPart]
