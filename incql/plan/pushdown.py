"""The conditions that a server can test before it sends a table's rows.

A test may let too many rows through, since the plan applies the real condition again. It must keep
every row for which that condition is not certainly false.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import TypeVar

from attrs import evolve, frozen

from incql.ir.errors import IncqlError
from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Constants,
    Expr,
    Literal,
    column_names,
    conjuncts,
    last_runs,
    walk,
)
from incql.ir.functions import FUNCTIONS, MIRRORED, Trait
from incql.ir.lists import is_long
from incql.ir.tables import TableColumn
from incql.ir.types import DataType, Kind, Scalar
from incql.plan.bind.bound import of_column
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.times import Clock

Point = TypeVar("Point", int, datetime)
_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)
# No zone is further from UTC.
_FARTHEST_ZONE = timedelta(hours=16)
# Every collation and character set holds such text equal to itself.
_PLAIN_TEXT = re.compile(r"[ -~]*[!-~]")


@frozen
class Range:
    """`low <= column < high`, for integers, dates, and times in whole seconds with no zone."""

    column: str
    low: int | date | None
    high: int | date | None


@frozen
class OneOf:
    column: str
    values: tuple[Scalar, ...]


@frozen
class IsNull:
    column: str


@frozen
class Junction:
    """All of its tests, or any. Any of none is true of no row."""

    is_all: bool
    tests: tuple[Test, ...]


Test = Range | OneOf | IsNull | Junction


def columns_tested(test: Test) -> list[str]:
    if not isinstance(test, Junction):
        return [test.column]
    return list(dict.fromkeys(name for each in test.tests for name in columns_tested(each)))


def reads_rows_apart(*values: Expr, may_aggregate: bool = False) -> bool:
    """Whether no row's value depends on other rows, as that of a window does."""
    banned = Trait.WINDOW if may_aggregate else Trait.WINDOW | Trait.AGGREGATE
    return all(
        isinstance(node, Column | Literal | Constants)
        or (isinstance(node, Call) and not FUNCTIONS[node.function].traits & banned)
        for node in walk(*values)
    )


def server_test(
    condition: Expr,
    columns: Mapping[str, DataType],
    clock: Clock,
    calculate: Callable[[Expr], Scalar],
) -> Test | None:
    """For a user's condition on some of a table's `columns`. A row of nulls never meets it."""
    # The past is recalled only once the tables are loaded.
    if not reads_rows_apart(condition) or last_runs(condition):
        return None
    bound = {n: of_column(TableColumn(n, of, Column(n, of))) for n, of in columns.items()}
    binder, translator = ExpressionBinder(Columns(bound), clock, []), _Translator(calculate)
    tests: list[Test | None] = []
    for term in _terms(condition):
        try:
            value = binder.condition(term)
            is_plain = not value.strays and not value.nans
            tests.append(translator.test(value.value) if is_plain else None)
        except (IncqlError, OverflowError):
            tests.append(None)  # The plan will meet the fault, and report it.
    known = tuple(filter(None, tests))
    if not known:
        return None
    # Beside a null, a stray that the rest of the condition reads leaves the row in doubt.
    is_whole = len(known) == len(tests) and translator.is_whole
    return Junction(True, known if is_whole else tuple(map(_or_null, known)))


def _terms(condition: Expr) -> list[Expr]:
    parts = conjuncts(condition)
    return [condition] if len(parts) == 1 else [term for part in parts for term in _terms(part)]


def _or_null(test: Test) -> Test:
    return Junction(False, (test, *map(IsNull, columns_tested(test))))


class _Translator:
    def __init__(self, calculate: Callable[[Expr], Scalar]) -> None:
        self._calculate = calculate
        self.is_whole = True

    def test(self, value: Expr) -> Test | None:
        match value:
            case Call("and", terms):
                known = tuple(filter(None, map(self.test, terms)))
                self.is_whole &= len(known) == len(terms)
                return Junction(True, known) if known else None
            case Call("or", terms):
                known = tuple(filter(None, map(self.test, terms)))
                return Junction(False, known) if len(known) == len(terms) else None
            case Call("in", (_, Constants())):
                return None
            case Call("in", (subject, *members)) if not is_long(members):
                found = self.test(Call("or", tuple(Call("eq", (subject, m)) for m in members)))
                return _merged(found) if isinstance(found, Junction) else None
            case Call(test, (left, right)) if test in MIRRORED and test != "ne":
                if column_names(right):
                    test, left, right = MIRRORED[test], right, left
                return None if column_names(right) else self._comparison(test, left, right)
        return None

    def _comparison(self, test: str, subject: Expr, bound: Expr) -> Test | None:
        value = bound.value if isinstance(bound, Literal) else self._calculate(bound)
        if isinstance(subject, Cast) and subject.type.kind is Kind.INTEGER:
            subject = subject.operand
        of = subject.type
        if isinstance(subject, Column) and of is not None and not of.is_temporal:
            if of.kind is Kind.INTEGER and type(value) is int and abs(value) < 2**63 - 1:
                if test == "eq":
                    return OneOf(subject.name, (value,))
                return Range(subject.name, *_ends(test, value, value + 1))
            is_text = of.kind is Kind.TEXT and not of.is_uuid and isinstance(value, str)
            is_certain = is_text and test == "eq" and _PLAIN_TEXT.fullmatch(str(value))
            return OneOf(subject.name, (str(value),)) if is_certain else None
        if not isinstance(value, date) or of is None or not of.is_temporal:
            return None
        if isinstance(value, datetime):
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            start = moment.replace(microsecond=0)
            # Within its second, a cell may lie on either side.
            low, high = _ends(test, start, start + _SECOND)
            is_exact = test == "lt" and moment == start
            ends = (start if low else None, start if is_exact else high and start + _SECOND)
        else:
            start = datetime.combine(value, time())
            ends = _ends(test, start, start + _DAY)
            if of.kind is not Kind.DATE:
                ends = (ends[0] and start, ends[1] and start + _DAY)
        return _of_the_column(subject, *ends)


def _ends(test: str, value: Point, following: Point) -> tuple[Point | None, Point | None]:
    ends = {
        "eq": (value, following),
        "lt": (None, value),
        "le": (None, following),
        "gt": (following, None),
        "ge": (value, None),
    }
    return ends[test]


def _merged(tests: Junction) -> Test:
    listed = [each for each in tests.tests if isinstance(each, OneOf)]
    if not listed or len(listed) < len(tests.tests):
        return tests
    return evolve(listed[0], values=tuple(value for each in listed for value in each.values))


def _midnight(moment: datetime) -> datetime:
    return datetime.combine(moment.date(), time())


def _of_the_column(subject: Expr, low: datetime | None, high: datetime | None) -> Test | None:
    """The range of a column, from that of a time which is computed from it."""
    of = subject.type
    if of is None or not of.is_temporal:
        return None
    if of.kind is Kind.DATE:
        # A date stands for its midnight, and for any time of that day which was cut to it.
        low, high = (end and _midnight(end + _DAY - _SECOND) for end in (low, high))
    match subject:
        case Column(name) if of.kind is Kind.DATE:
            return Range(name, low and low.date(), high and high.date())
        case Column(name):
            return Range(name, low, high)
        case Cast(operand, _, False) | Call("to_instant" | "to_local", (operand, Literal("UTC"))):
            return _of_the_column(operand, low, high)
        case Call("to_instant" | "to_local", (operand, _)):
            return _of_the_column(
                operand, low and low - _FARTHEST_ZONE, high and high + _FARTHEST_ZONE
            )
    return None
