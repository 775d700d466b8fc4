"""The outcome of each row in scope, for the kinds that judge rows."""

import datetime as dt
import ipaddress
import math
import operator
import re
import statistics
import uuid
from collections import defaultdict
from fractions import Fraction
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.oracle.values import (
    NAN,
    Value,
    computed,
    identity,
    in_row,
    logic,
    of_cell,
    rounded,
)
from tests.support.random_suites import SQL_CONDITIONS
from tests.support.random_tables import COLUMNS


def cells(fields, row):
    return tuple(identity(row[field.node.name]) for field in fields)


def _parses(parse):
    def test(text):
        try:
            return parse(text) is not None
        except ValueError:
            return False

    return test


_is_date = _parses(lambda text: dt.date.fromisoformat(text) if "-" in text else None)
_is_moment = _parses(lambda text: dt.datetime.fromisoformat(text) if "-" in text else None)
_SPELLED = {
    "string": lambda text: True,
    "integer": lambda text: text.lstrip("-").isdigit(),
    "number": lambda text: "_" not in text and _parses(float)(text),
    "boolean": lambda text: text in ("true", "false"),
    "date": _is_date,
    "datetime": _is_moment,
    "iso_date": _is_date,
    "iso_datetime": lambda text: _is_moment(text) and not _is_date(text),
    "email": lambda text: text.count("@") == 1 and "." in text.partition("@")[2],
    "url": lambda text: bool(urlsplit(text).netloc),
    "uuid": _parses(uuid.UUID),
    "ipv4": _parses(ipaddress.IPv4Address),
    "ipv6": _parses(ipaddress.IPv6Address),
}


def _text(field, row):
    cell = row[field.node.name]
    return Value(None if cell is None else str(cell))


def _between(row, field, min, max, closed):
    def inside(value):
        low, high = of_cell(min).known, of_cell(max).known
        above = low is None or value > low or (value == low and closed in ("both", "lower"))
        below = high is None or value < high or (value == high and closed in ("both", "upper"))
        return above and below

    return computed(inside, in_row(field.node, row))


def _one_of(row, field, values, case_sensitive):
    fold = (lambda value: value) if case_sensitive else str.lower
    members = [fold(of_cell(value).known) for value in values]
    return computed(lambda value: fold(value) in members, in_row(field.node, row))


def _matches(row, field, pattern, partial):
    find = re.search if partial else re.fullmatch
    return computed(lambda text: bool(find(pattern, text, re.ASCII)), _text(field, row))


def are_close(a, b, absolute, relative):
    return abs(a - b) <= max(Fraction(absolute or 0), Fraction(relative or 0) * max(abs(a), abs(b)))


def _close_to(row, field, other, absolute, relative):
    second = in_row(other.node, row) if hasattr(other, "node") else of_cell(other)
    return computed(lambda *ab: are_close(*ab, absolute, relative), in_row(field.node, row), second)


def _not_nan(row, field):
    value = in_row(field.node, row)
    return Value(False) if NAN in value.read else computed(lambda _: True, value)


def _opposite(outcome):
    return lambda *args, **kwargs: computed(lambda truth: not truth, outcome(*args, **kwargs))


def _spelled(row, field, name):
    return computed(_SPELLED[name], _text(field, row))


OF_A_ROW = {
    "satisfies": lambda row, condition: in_row(condition.node, row),
    "sql_condition": lambda row, sql, dialect: in_row(SQL_CONDITIONS[sql].node, row),
    "not_null": lambda row, field: Value(None not in cells(field, row)),
    "not_empty": lambda row, field: Value(
        all(cell is not None and str(cell).strip() != "" for cell in cells(field, row))
    ),
    "is_absent": lambda row, field: Value(row[field.node.name] is None),
    "no_rows": lambda row: Value(False),
    "not_nan": _not_nan,
    "finite": lambda row, field: computed(lambda _: True, in_row(field.node, row)),
    "between": _between,
    "not_between": _opposite(_between),
    "one_of": _one_of,
    "none_of": _opposite(_one_of),
    "close_to": _close_to,
    "matches": _matches,
    "does_not_match": _opposite(_matches),
    "length_between": lambda row, field, min, max: computed(
        lambda text: (min or 0) <= len(text) <= max, _text(field, row)
    ),
    "has_format": _spelled,
    "has_type": _spelled,
    # The kinds of `python_kinds`.
    "is_whole": lambda row, number: computed(lambda n: n % 1 == 0, in_row(number.node, row)),
    "exceeds": lambda row, left, right, by: computed(
        lambda a, b: a > b + by, in_row(left.node, row), in_row(right.node, row)
    ),
    "is_shorter": lambda row, text, length: computed(lambda t: len(t) < length, _text(text, row)),
}


def _by_key(rows, key_of, holds, when_null):
    sharing = defaultdict(list)
    for row in rows:
        sharing[key_of(row)].append(row)
    keys = map(key_of, rows)
    return [Value(when_null if None in key else holds(sharing[key])) for key in keys]


def _is_alone(rows):
    return len(rows) == 1


def _unique(rows, other, field, decimals, nulls_equal=False):
    def on_grid(cell):
        number = of_cell(cell).known
        is_rounded = decimals is not None and isinstance(number, Fraction)
        return rounded(number, decimals) if is_rounded else cell

    def key_of(row):
        key = tuple(map(on_grid, cells(field, row)))
        return (key,) if nulls_equal else key

    return _by_key(rows, key_of, _is_alone, None)


def _unique_rows(rows, other):
    return _by_key(
        rows, lambda row: tuple((identity(row[name]),) for name in COLUMNS), _is_alone, None
    )


def _determines(rows, other, field, dependent):
    def agree(sharing):
        columns = zip(*(cells(dependent, row) for row in sharing), strict=True)
        return all(len(set(column) - {None}) <= 1 for column in columns)

    return _by_key(rows, lambda row: cells(field, row), agree, None)


def _references(rows, parents, fields, other, other_fields):
    known = {cells(other_fields, row) for row in parents}
    keys = [cells(fields, row) for row in rows]
    return [Value(None if None in key else key in known) for key in keys]


def _in_order(rows, field, order_by, follows):
    read = [[in_row(each.node, row) for each in (field, *order_by)] for row in rows]
    outcomes = [logic(False, [computed(lambda _: True, v) for v in values]) for values in read]
    usable = [index for index, outcome in enumerate(outcomes) if outcome.known]
    usable.sort(key=lambda index: [value.known for value in read[index][1:]])
    for before, index in pairwise(usable):
        outcomes[index] = Value(follows(read[before][0].known, read[index][0].known))
    return outcomes


def _monotonic(rows, other, field, direction, strict, order_by):
    def follows(before, value):
        return not strict if before == value else (value > before) == (direction == "increasing")

    return _in_order(rows, field, order_by or (), follows)


def _no_gaps(rows, other, field, step):
    return _in_order(rows, field, [field], lambda a, b: b - a <= of_cell(step).known)


def _disjoint_ranges(rows, other, start, end, gaps):
    outcomes, ranges = [], []
    for index, row in enumerate(rows):
        low, high = in_row(start.node, row), in_row(end.node, row)
        high = Value(math.inf) if high.is_null else high
        outcomes.append(computed(operator.le, low, high))
        if computed(operator.lt, low, high).known:
            ranges.append((low.known, high.known, index))
    for mine in ranges:
        ends = [each[1] for each in ranges if each < mine]
        is_joined = gaps or not ends or mine[0] in ends
        outcomes[mine[2]] = Value(is_joined and all(each <= mine[0] for each in ends))
    return outcomes


def _no_outliers(rows, other, field, threshold):
    values = [in_row(field.node, row) for row in rows]
    known = [value.known for value in values if value.known is not None]
    if not known:
        return values
    centre = statistics.median(known)
    distances = [abs(each - centre) for each in known]
    deviation = statistics.median(distances) * Fraction("1.4826")
    reach = Fraction(threshold) * (deviation or statistics.mean(distances) * Fraction("1.2533"))
    return [computed(lambda number: abs(number - centre) <= reach, value) for value in values]


AMONG_ROWS = {
    "disjoint_ranges": _disjoint_ranges,
    "no_outliers": _no_outliers,
    "unique": _unique,
    "primary_key": lambda rows, other, field: _by_key(
        rows, lambda row: cells(field, row), _is_alone, False
    ),
    "unique_rows": _unique_rows,
    "determines": _determines,
    "references": _references,
    "monotonic": _monotonic,
    "no_gaps": _no_gaps,
}
