"""The rules that look at the past, and their arguments."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal, get_args

from attrs import frozen

from incql.checks import arguments
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import Shape
from incql.checks.rules import Rule, SchemaRule
from incql.frame.column import ColumnExpr, value_list
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Expr, last_runs

AnomalyDirection = Literal["both", "up", "down"]
USUAL_CHANGES = ("added", "dropped", "retyped")
DIRECTIONS: tuple[AnomalyDirection, ...] = get_args(AnomalyDirection)
# The hours of each length of period. A month's are those of the shortest.
PERIOD_HOURS = {f"{n}h": n for n in (1, 2, 3, 4, 6, 8, 12)} | {"1d": 24, "1w": 168, "1mo": 672}
_IN_WORDS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo"}


@frozen(eq=False)
class AnomalyRule(Rule):
    """The last periods of a metric are like those before: of the column `by`, or of the runs."""

    shape = Shape.Aggregate
    metric: ColumnExpr
    by: ColumnExpr | None
    every: str | None
    last: int
    sensitivity: float
    direction: AnomalyDirection
    ignore: tuple[date, ...]


@frozen(eq=False)
class SchemaChangeRule(SchemaRule):
    """The columns are those of the last schema that was accepted, which lowering supplies."""

    changes: tuple[str, ...] = USUAL_CHANGES


def last_runs_of(assertion: QualityAssertion) -> list[Expr]:
    """The calls of `last_run` in the assertion."""
    given = arguments.expressions_of((assertion.arguments, assertion.filter))
    return last_runs(*(each.node for each in given))


def needs_history(assertion: QualityAssertion, rule: Rule) -> bool:
    if isinstance(rule, AnomalyRule):
        return rule.by is None
    return isinstance(rule, SchemaChangeRule) or bool(last_runs_of(assertion))


def _every(value: object) -> str:
    if isinstance(value, str):
        if word := re.fullmatch(r"(?:1 ?)?(hour|day|week|month)", value):
            return _IN_WORDS[word[1]]
        if value in PERIOD_HOURS:
            return str(value)
    span = literals.parse_duration(value) if isinstance(value, str) else None
    span = span or (None if isinstance(value, str) else arguments.span(value))
    for name, hours in PERIOD_HOURS.items():
        if span == timedelta(hours=hours) and name != "1mo":
            return name
    raise DeclarationError(
        f'must be "1h", "1d", "1w", "1mo", or hours that divide a day, not `{value}`'
    )


def _sensitivity(value: object) -> Decimal:
    number: Decimal = arguments.margin(value)
    if not Decimal("0.01") <= number <= 100:
        raise DeclarationError("must be from 0.01 to 100; the usual one is 1")
    return number


def _day(value: object) -> date:
    day = literals.parse_moment(value) if isinstance(value, str) else arguments.bound(value)
    if not isinstance(day, date) or isinstance(day, datetime):
        raise DeclarationError(f'takes dates such as "2026-12-25", not `{value}`')
    return day


def _days(values: object) -> tuple[date, ...]:
    listed = [values] if isinstance(values, str | date) else value_list(values)
    return tuple(sorted(set(map(_day, listed))))


Every = Annotated[str | None, arguments.optional(_every), "str | dt.timedelta | None"]
Sensitivity = Annotated[Decimal, _sensitivity, "float | Decimal"]
Days = Annotated[
    tuple[date, ...] | None, arguments.optional(_days), "Iterable[dt.date | str] | None"
]
