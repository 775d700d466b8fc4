"""The ranges and the spans of time that the packages' tests share."""

from __future__ import annotations

from attrs import frozen

from incql.checks.arguments import choice, count
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.values import between
from incql.frame.column import ColumnExpr
from incql.importers.dbt.data_test import DataTest, Failures
from incql.importers.dbt.jinja import typed
from incql.importers.dbt.project import Sql
from incql.importers.entries import no_counterpart

_MULTIPLES = {"quarter": (3, "month"), "week": (7, "day")}
_UNITS = ("year", "month", "day", "hour", "minute", "second", "millisecond", *_MULTIPLES)


@frozen(eq=False)
class Range:
    low: Sql | None
    high: Sql | None
    is_strict: bool

    @classmethod
    def of(cls, test: DataTest, *, is_strict: bool) -> Range:
        low, high = test.optional_sql("min_value"), test.optional_sql("max_value")
        if low is None and high is None:
            raise no_counterpart("a range with no `min_value` and no `max_value`")
        return cls(low, high, is_strict)

    @property
    def bounds(self) -> list[str]:
        ends, equal = {">": self.low, "<": self.high}, "" if self.is_strict else "="
        return [f"{sign}{equal} {end}" for sign, end in ends.items() if end is not None]

    def check(self, value: ColumnExpr) -> QualityAssertion:
        low, high = (None if end is None else end.value for end in (self.low, self.high))
        return between(value, low, high, closed="none" if self.is_strict else "both")

    def of_rows(self, test: DataTest, value: ColumnExpr) -> Failures:
        check, low = self.check(value), self.low
        if self.high is None and low is not None and low.is_number:
            above = value > low.value if self.is_strict else value >= low.value
            check = test.passing_nan(check, value, above)
        return test.rows(check)


def interval(test: DataTest, default: int | None = None) -> str:
    """`interval` times `datepart`, as SQL."""
    unit = test.given.require("datepart", lambda u: choice(*_UNITS)(str(u).lower().rstrip("s")))
    times, unit = _MULTIPLES.get(unit, (1, unit))
    length = (
        test.given.get("interval", typed, default) if default else test.given.require("interval")
    )
    return f"INTERVAL '{count(typed(length)) * times}' {unit.upper()}"
