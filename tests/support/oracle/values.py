"""The value of an expression in one row, or over rows."""

import calendar
import datetime as dt
import math
import operator
import re
import statistics
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from incql.ir.expressions import Column, Literal
from tests.support.random_tables import Stray

NAN, STRAY = "nan", "stray"


@dataclass(frozen=True)
class Value:
    """`known` is None where it is unknown; `read` has NAN or STRAY if it met one on the way."""

    known: object
    read: frozenset = frozenset()

    @property
    def is_null(self):
        return self.known is None and not self.read


def of_cell(cell):
    if isinstance(cell, Value):
        return cell
    if isinstance(cell, Stray):
        return Value(None, frozenset([STRAY]))
    if cell != cell:
        return Value(None, frozenset([NAN]))
    return Value(Fraction(cell) if type(cell) in (int, float, Decimal) else cell)


def computed(function, *operands):
    """Unknown if an operand is. A zero divisor gives NaN."""
    read = frozenset().union(*(operand.read for operand in operands))
    if any(operand.known is None for operand in operands):
        return Value(None, read)
    try:
        return Value(function(*(operand.known for operand in operands)), read)
    except ZeroDivisionError:
        return Value(None, read | {NAN})


def logic(deciding, terms):
    truths = [term.known for term in terms]
    known = deciding if deciding in truths else None if None in truths else not deciding
    return Value(known, frozenset().union(*(term.read for term in terms)))


def rounded(number, places):
    scale = 10 ** int(places)
    size = Fraction(math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)), scale)
    return size if number >= 0 else -size


def _chain(operation):
    def apply(first, *rest):
        for operand in rest:
            first = operation(first, operand)
        return first

    return apply


@dataclass(frozen=True)
class Months:
    count: int

    def __radd__(self, day):
        year, month = divmod(day.year * 12 + day.month - 1 + int(self.count), 12)
        return dt.date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _split_part(text, delimiter, place):
    parts = text.split(delimiter)
    return parts[int(place) - (place > 0)] if abs(place) <= len(parts) else ""


_STRICT = {
    "months": Months,
    "date_trunc": lambda day, unit: day - dt.timedelta({"week": day.weekday(), "day": 0}[unit]),
    "date_diff": lambda a, b, unit: math.trunc((b - a).days / {"week": 7, "day": 1}[unit]),
    "split_part": _split_part,
    "extract": lambda text, pattern: (found := re.search(pattern, text)) and found[1],
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "add": _chain(operator.add),
    "subtract": _chain(operator.sub),
    "multiply": _chain(operator.mul),
    "divide": _chain(lambda a, b: Fraction(a) / b),
    "modulo": lambda a, b: a - b * math.trunc(Fraction(a) / b),
    "negate": operator.neg,
    "not": operator.not_,
    "abs": abs,
    "floor": math.floor,
    "round": rounded,
    "in": lambda value, *members: value in members,
    "length": len,
    "lower": str.lower,
    "contains": operator.contains,
    "starts_with": str.startswith,
    "day": lambda day: day.day,
}


def _applied(name, operands):
    if name in ("and", "or"):
        return logic(name == "or", operands)
    if name == "is_null":
        return Value(operands[0].is_null)
    if name == "coalesce":
        return next((each for each in operands if not each.is_null), Value(None))
    if name == "greatest":
        present = [each for each in operands if not each.is_null]
        return computed(lambda *known: max(known), *present) if present else Value(None)
    if name == "case":
        test, then, *rest = operands
        return _applied("if_else", [test, then, _applied(name, rest) if rest[1:] else rest[0]])
    if name == "if_else":
        test, then, otherwise = operands
        return test if test.known is None and test.read else then if test.known else otherwise
    return computed(_STRICT[name], *operands)


def in_row(node, row):
    if isinstance(node, Column):
        return of_cell(row[node.name])
    if isinstance(node, Literal):
        return of_cell(node.value)
    return _applied(node.function, [in_row(argument, row) for argument in node.arguments])


def identity(cell):
    """What keys and groups compare: NaN is equal to itself."""
    return "NaN" if cell != cell else cell


def _quantile(numbers, fraction):
    ordered, place = sorted(numbers), (len(numbers) - 1) * fraction
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place - math.floor(place))


_OF_VALUES = {
    "sum": sum,
    "mean": statistics.mean,
    "min": min,
    "max": max,
    "median": statistics.median,
    "quantile": _quantile,
    "mode": lambda values: min(statistics.multimode(values)),
    "variance": lambda numbers: statistics.variance(numbers) if len(numbers) > 1 else None,
    "stddev": lambda numbers: statistics.stdev(numbers) if len(numbers) > 1 else None,
}
_COUNTS = ("count", "count_distinct", "row_count")


def aggregated_values(node):
    """The expressions whose NaNs and strays are violations, because an aggregate uses them."""
    if getattr(node, "function", None) == "corr":
        return list(node.arguments)
    if getattr(node, "function", None) in (*_OF_VALUES, "count_if"):
        return [node.arguments[0]]
    return [value for operand in node.operands for value in aggregated_values(operand)]


def over_rows(node, rows):
    if isinstance(node, Literal):
        return of_cell(node.value)
    name = node.function
    if name in _COUNTS:
        if not node.arguments:
            return Value(len(rows))
        cells = [identity(row[node.arguments[0].name]) for row in rows]
        present = [cell for cell in cells if cell is not None]
        return Value(len(set(present) if name == "count_distinct" else present))
    if name == "corr":
        pairs = [[in_row(side, row).known for side in node.arguments] for row in rows]
        sides = list(zip(*(map(float, pair) for pair in pairs if None not in pair), strict=True))
        both_vary = sides and all(len(set(side)) > 1 for side in sides)
        return Value(statistics.correlation(*sides) if both_vary else None)
    if name not in (*_OF_VALUES, "count_if"):
        return _applied(name, [over_rows(argument, rows) for argument in node.arguments])
    values = [in_row(node.arguments[0], row).known for row in rows]
    known = [value for value in values if value is not None]
    if name == "count_if":
        return Value(sum(known))
    more = [Fraction(argument.value) for argument in node.arguments[1:]]
    return Value(_OF_VALUES[name](known, *more) if known else None)
