"""The rules that one column's profile hints at."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

from incql.explore.axes import round_step
from incql.explore.records import ColumnProfile, TableProfile
from incql.explore.suggest.proposal import DIRT_SHARE, ROWS_FOR_A_PATTERN, Proposal, is_near
from incql.explore.suggest.roles import Role, calendar_range, role_of, words_of
from incql.explore.suggest.spellings import Spellings
from incql.explore.suggest.text import formats, is_closed, one_of, value_set
from incql.ir.printing import counted, print_field, print_value, quote

_ROWS_FOR_A_MEAN = 100
_MOST_INTEGERS_IN_A_SET = 5
# More values than this, of which none ends in 60 to 99, are not so by chance.
_VALUES_FOR_A_CLOCK = 30
_YEARS_TO_A_SLIP = 100
# Reads them from the table, so it is called only for a column that needs them.
Spelled = Callable[[ColumnProfile], Spellings]


def _digits(number: Fraction) -> str:
    return f"{(Decimal(number.numerator) / number.denominator).normalize():f}"


def _seen(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _outward(low: Fraction, high: Fraction, step: Fraction) -> tuple[Fraction, Fraction]:
    return math.floor(low / step) * step, math.ceil(high / step) * step


def _presence(column: ColumnProfile, field: str) -> Iterator[Proposal]:
    rows, nulls = column.n_rows, column.n_null
    if is_near(nulls, rows):
        yield Proposal(f"not_null({field})", f"no nulls in {counted(rows, 'row')}")
    if nulls:
        # Half as many again, and three standard errors of the count.
        allowed = Fraction(nulls * 3, 2 * rows) + Fraction(3 * math.isqrt(nulls), rows)
        _, limit = _outward(allowed, allowed, round_step(allowed / 10))
        if limit < 1:
            evidence = f"{counted(nulls, 'null')}, {nulls / rows:.2%} of the rows"
            yield Proposal(f"null_rate({field}, {_digits(limit)})", evidence)


def may_be_key(column: ColumnProfile, *, is_first: bool) -> bool:
    repeats = column.n_finite - column.n_distinct_finite
    if column.n_finite < 2 or not is_near(repeats, column.n_finite):
        return False
    if role_of(column) is Role.KEY or (is_first and column.type != "number"):
        return True
    # Amounts and sentences are often all different by chance; codes and addresses by design.
    are_words = column.type == "string" and all(
        each.value is not None and " " not in each.value for each in column.most_common
    )
    return are_words and column.n_finite >= ROWS_FOR_A_PATTERN


def _bounds(column: ColumnProfile) -> tuple[Fraction, Fraction]:
    """Round bounds with room for the extremes that this sample did not happen to have."""
    low, q1, q3, high = map(Fraction, (column.min, column.q1, column.q3, column.max))
    span, distinct = high - low, column.n_distinct_finite
    is_scale = column.type == "integer" and 1 < distinct == span + 1 <= 100
    if is_scale and column.n_finite >= 20 * distinct:
        return low, high
    share = Fraction(1, 10) if column.n_finite >= _ROWS_FOR_A_MEAN else Fraction(1, 2)
    room = span * share or abs(high) / 10 or Fraction(1)
    # The longer a tail, the farther the next sample's extreme may lie.
    below, above = max(room, (q1 - low) / 2), max(room, (high - q3) / 2)
    step = round_step((span + below + above) / 20)
    step = max(step, Fraction(1)) if column.type == "integer" else step
    lower, upper = _outward(low - below, high + above, step)
    for ceiling in (1, 100):
        # A share or a percentage that comes close to its natural limit.
        if low >= 0 and ceiling * Fraction(9, 10) <= high <= ceiling and span:
            upper = min(upper, Fraction(ceiling))
    # Values of one sign keep it.
    lower = max(lower, Fraction(0)) if low >= 0 else lower
    upper = min(upper, Fraction(0)) if high < 0 else upper
    return lower, upper


def _extremes(column: ColumnProfile) -> str:
    return f"seen {_seen(column.min)} to {_seen(column.max)}"


def _is_clock_time(column: ColumnProfile, spelled: Spelled) -> bool:
    """Whether it is written as 1745 for a quarter to six."""
    if "time" not in words_of(column.name) or not (column.min >= 0 and 100 <= column.max <= 2400):
        return False
    parts = (value.partition(".") for value in spelled(column).values)
    minutes = [(int(whole) % 100, rest.strip("0")) for whole, _, rest in parts if whole.isdecimal()]
    return len(minutes) > _VALUES_FOR_A_CLOCK and all(m < 60 and not rest for m, rest in minutes)


def _numbers(column: ColumnProfile, field: str, role: Role, spelled: Spelled) -> Iterator[Proposal]:
    seen = _extremes(column)
    nan = ".allow_nan()" if column.n_nan else ""
    if column.n_nan or column.n_pos_inf or column.n_neg_inf:
        yield Proposal(f"finite({field})", "no NaN or infinity")
    counts = {each.value: each.count for each in column.most_common}
    is_set = column.type == "integer" and 1 < len(counts) <= _MOST_INTEGERS_IN_A_SET
    if role is Role.KEY and column.min >= 0:
        yield Proposal(f"{field} >= {min(int(column.min), 1)}", seen)
    elif role is Role.DATE_PART and (limits := calendar_range(column)):
        yield Proposal(f"between({field}, {limits[0]}, {limits[1]}){nan}", seen)
    elif role is Role.FLAG and len(counts) == 2:
        yield Proposal(f"one_of({field}, [0, 1]){nan}", "a flag")
    elif role in (Role.AMOUNT, Role.CODE) and is_set and is_closed(counts):
        yield one_of(field, counts)
    elif role is Role.CODE and column.type == "integer":
        yield from formats(column, field, spelled(column))
    elif role is Role.AMOUNT and _is_clock_time(column, spelled):
        yield Proposal(f"between({field}, 0, 2400){nan}", "times of day, as hhmm")
    elif role is Role.AMOUNT:
        yield from _range(column, field, nan)


def _texts(column: ColumnProfile, field: str, role: Role, spelled: Spelled) -> Iterator[Proposal]:
    if column.main_type == "string" or (column.main_type == "integer" and role is Role.CODE):
        spellings = spelled(column)
        members = value_set(field, spellings) if role is not Role.KEY else None
        yield from [members] if members else ()
        # Where the set will be a comment, a pattern may still hold.
        if members is None or column.n_distinct_finite > len(column.most_common):
            yield from formats(column, field, spellings)
    elif column.main_type == "datetime":
        yield from formats(column, field, spelled(column))


def _range(column: ColumnProfile, field: str, nan: str) -> Iterator[Proposal]:
    seen = _extremes(column)
    low, high = _bounds(column)
    if column.n_negative and is_near(column.n_negative, column.n_finite):
        # A few negative amounts are dirt, and no bound is to allow for them.
        yield Proposal(f"{field} >= 0", seen)
        rule = f"{field} <= {_digits(high)}"
        yield Proposal(f"({rule}){nan}" if nan else rule, seen)
    else:
        yield Proposal(f"between({field}, {_digits(low)}, {_digits(high)}){nan}", seen)
    is_measure = column.n_finite >= _ROWS_FOR_A_MEAN and column.n_distinct_finite > 10
    is_scale = (low, high) == (column.min, column.max)
    if is_measure and not is_scale and (size := _size(column, field)):
        yield Proposal(f"({size.rule}){nan}", size.evidence) if nan else size


def _size(column: ColumnProfile, field: str) -> Proposal | None:
    """A range that holds 0 still holds when cents become euros, but the mean or spread moves."""
    # The profile leaves infinities out of these, and a check would not.
    if column.mean is None or not column.stddev or column.n_pos_inf or column.n_neg_inf:
        return None
    name, seen, spread = "mean", Fraction(column.mean), Fraction(column.stddev)
    room = max(abs(seen) / 4, spread / 8, 6 * spread / math.isqrt(column.n_finite))
    low, high = _outward(seen - room, seen + room, round_step(room / 5))
    if low * high <= 0:
        name, seen = "stddev", spread
        low, high = _outward(seen / 2, seen * 2, round_step(seen / 10))
    rule = f"{_digits(low)} <= {name}({field}) <= {_digits(high)}"
    return Proposal(rule, f"the {name} is {_seen(float(seen))}")


def _earliest(column: ColumnProfile, field: str) -> Proposal:
    """Time moves on, so dates get no upper bound."""
    first, last = column.min, column.max
    seen = f"seen {first.isoformat()[:10]} to {last.isoformat()[:10]}"
    if column.q1 is not None and column.q3 is not None:
        reach = _YEARS_TO_A_SLIP + 3 * (column.q3.year - column.q1.year)
        # A year such as 0213, or 1900 for an unknown one, is dirt and sets no bound.
        if first.year < column.q1.year - reach:
            bound = date(column.q1.year - reach + _YEARS_TO_A_SLIP // 2, 1, 1)
            return Proposal(f"{field} >= {print_value(bound)}", seen, DIRT_SHARE)
    year = max(first.year - 1 - (last.year - first.year) // 4, 1)
    return Proposal(f"{field} >= {print_value(date(year, 1, 1))}", seen)


def column_proposals(
    column: ColumnProfile, role: Role, spelled: Spelled, *, is_first: bool
) -> Iterator[Proposal]:
    """A redacted profile has no values, and so gives no value set, range or format."""
    field = print_field(column.name)
    if column.n_null == column.n_rows:
        return
    yield from _presence(column, field)
    if column.n_stray or column.main_type != column.type:
        rule = f"has_type({field}, {quote(column.main_type)})"
        yield Proposal(rule, f"all {counted(column.n_finite, 'value')}", DIRT_SHARE)
    if may_be_key(column, is_first=is_first):
        yield Proposal(f"unique({field})", f"{column.n_finite:,} values, all different")
    if column.min is None:
        return
    if column.type == "string":
        yield from _texts(column, field, role, spelled)
    elif column.type in ("integer", "number"):
        yield from _numbers(column, field, role, spelled)
    elif column.type in ("date", "datetime"):
        yield _earliest(column, field)


def table_keys(profile: TableProfile) -> Iterator[Proposal]:
    """For a table that no one column is the key of: pairs of columns, then whole rows."""
    rows = profile.n_rows
    parts = [
        column
        for column in profile.columns.values()
        if column.type in ("integer", "string", "date", "datetime") and column.n_finite == rows
    ]
    for a, b in combinations(parts[:5], 2):
        pairs = a.n_distinct_finite * b.n_distinct_finite
        # By chance alone ten pairs of rows would collide, so if none does it is by design.
        is_design = rows <= pairs <= rows * rows // 20
        if is_design and not any(is_near(rows - c.n_distinct_finite, rows) for c in (a, b)):
            rule = f"unique([{print_field(a.name)}, {print_field(b.name)}])"
            yield Proposal(rule, f"{rows:,} pairs, all different")
    if rows > 1:
        yield Proposal("unique_rows()", "no row is repeated")
