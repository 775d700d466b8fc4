"""The rules that a profile hints at. They are guesses until the engine has tried them."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, groupby

from attrs import frozen

from incql.checks.catalogue.text import FORMATS
from incql.explore.axes import round_step
from incql.explore.records import ColumnProfile, TableProfile
from incql.ir.printing import print_field, print_value, quote

# A rule that more than this share of rows breaks is no rule, unless they are this few.
_NEAR_SHARE, _NEAR_ROWS = Fraction(1, 50), 3
_ROWS_FOR_A_PATTERN = 20
_ROWS_FOR_A_MEAN = 100
_ROWS_FOR_EACH_VALUE = 3
_LONGEST_SET_MEMBER = 40
_KEY_NAME = re.compile(r"(?i:(?:^|[ _.-])(?:id|uuid|guid|no|sku)|key)$|[a-z](?:Id|ID)$")
_SHAPE_CLASSES = ("[0-9]", "[A-Z]", "[a-z]")


@frozen
class Proposal:
    """One line of a block, and why."""

    rule: str
    evidence: str


def is_near(violations: int, rows: int) -> bool:
    return violations <= rows * _NEAR_SHARE or (violations <= _NEAR_ROWS and violations * 2 < rows)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _digits(number: Fraction) -> str:
    return f"{(Decimal(number.numerator) / number.denominator).normalize():f}"


def _seen(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _outward(low: Fraction, high: Fraction, step: Fraction) -> tuple[Fraction, Fraction]:
    return math.floor(low / step) * step, math.ceil(high / step) * step


def _is_identifier(column: ColumnProfile) -> bool:
    """Whether its values name things, so that tomorrow's will be others."""
    if column.type not in ("integer", "string"):
        return False
    counts_up = bool(column.monotonic_direction) and column.n_finite >= _ROWS_FOR_A_PATTERN
    return bool(_KEY_NAME.search(column.name)) or counts_up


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


def _may_be_key(column: ColumnProfile, is_first: bool) -> bool:
    repeats = column.n_finite - column.n_distinct_finite
    if column.n_finite < 2 or not is_near(repeats, column.n_finite):
        return False
    if _is_identifier(column) or (is_first and column.type != "number"):
        return True
    # Amounts and sentences are often all different by chance; codes and addresses by design.
    are_words = column.type == "string" and all(
        each.value is not None and " " not in each.value for each in column.most_common
    )
    return are_words and column.n_finite >= _ROWS_FOR_A_PATTERN


def _value_set(column: ColumnProfile, field: str) -> Proposal | None:
    common, distinct = column.most_common, column.n_distinct_finite
    seen_once = sum(each.count == 1 for each in common)
    # The share of values seen once estimates the chance that the next row brings a new one.
    is_closed = (
        column.n_finite >= _ROWS_FOR_EACH_VALUE * distinct and seen_once * 10 <= column.n_finite
    )
    if len(common) != distinct or not is_closed or _is_identifier(column):
        return None
    values = sorted(each.value for each in common)
    if column.main_type == "string":
        fits = max(map(len, values)) <= _LONGEST_SET_MEMBER
    else:
        fits = column.type == "integer" and 1 < distinct <= 5
    if not fits:
        return None
    evidence = f"{counted(distinct, 'value')}, the rarest in {counted(common[-1].count, 'row')}"
    return Proposal(f"one_of({field}, [{', '.join(map(print_value, values))}])", evidence)


def _shape(text: str) -> tuple[tuple[str, int], ...]:
    """Runs of digits, capitals or small letters, and each other character as itself."""

    def sort_of(character: str) -> str:
        known = (each for each in _SHAPE_CLASSES if re.fullmatch(each, character))
        return next(known, character)

    return tuple((sort, len(list(run))) for sort, run in groupby(text, sort_of))


def _pattern(values: Sequence[str], has_one_length: bool) -> str | None:
    """The pattern of codes such as ORD-0042, if nearly all of the values share one."""
    shapes = [_shape(value) for value in values]
    [(sorts, count)] = Counter(tuple(sort for sort, _ in shape) for shape in shapes).most_common(1)
    is_code = "[0-9]" in sorts or (sorts == ("[A-Z]",) and has_one_length)
    is_plain = all(sort in _SHAPE_CLASSES or sort in "-_/.:#+" for sort in sorts)
    if count * 5 < len(values) * 4 or not is_code or not is_plain or len(sorts) > 8:
        return None
    alike = [shape for shape in shapes if tuple(sort for sort, _ in shape) == sorts]
    parts = []
    for runs in zip(*alike, strict=True):
        (sort, length), is_fixed = runs[0], len(set(runs)) == 1
        # A counter grows a digit, unless it is padded or all values are equally long.
        is_fixed &= has_one_length or sort != "[0-9]"
        atom = f"[{sort}]" if sort in ".+" else sort
        parts.append(atom + ("+" if not is_fixed else "" if length == 1 else f"{{{length}}}"))
    return "".join(parts)


def _format(column: ColumnProfile, field: str) -> Iterator[Proposal]:
    values = [each.value for each in column.most_common if each.value is not None]
    evidence = f"all {counted(column.n_finite, 'value')}"
    for name, pattern in FORMATS.items():
        fitting = sum(len(v) <= 300 and bool(re.fullmatch(pattern, v)) for v in values)
        if fitting * 2 > len(values):
            yield Proposal(f"has_format({field}, {quote(name)})", evidence)
            return
    if column.n_finite < _ROWS_FOR_A_PATTERN:
        return
    has_one_length = column.min_length == column.max_length
    if values and (shared := _pattern(values, has_one_length)):
        yield Proposal(f"matches({field}, {quote(shared)})", evidence)
    elif has_one_length:
        length = column.min_length
        yield Proposal(f"length_between({field}, {length}, {length})", evidence)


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


def _range(column: ColumnProfile, field: str) -> Iterator[Proposal]:
    seen = f"seen {_seen(column.min)} to {_seen(column.max)}"
    nan = ".allow_nan()" if column.n_nan else ""
    if column.n_nan or column.n_pos_inf or column.n_neg_inf:
        yield Proposal(f"finite({field})", "no NaN or infinity")
    if _is_identifier(column):
        if column.min >= 0:
            yield Proposal(f"{field} >= {min(column.min, 1)}", seen)
        return
    if column.n_negative and is_near(column.n_negative, column.n_finite):
        yield Proposal(f"{field} >= 0", seen)
    low, high = _bounds(column)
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
    year = max(first.year - 1 - (last.year - first.year) // 4, 1)
    seen = f"seen {first.isoformat()[:10]} to {last.isoformat()[:10]}"
    return Proposal(f"{field} >= {print_value(date(year, 1, 1))}", seen)


def column_proposals(column: ColumnProfile, *, is_first: bool) -> Iterator[Proposal]:
    """A redacted profile has no values, and so gives no value set, range or format."""
    field = print_field(column.name)
    if column.n_null == column.n_rows:
        return
    yield from _presence(column, field)
    if column.n_stray or column.main_type != column.type:
        rule = f"has_type({field}, {quote(column.main_type)})"
        yield Proposal(rule, f"all {counted(column.n_finite, 'value')}")
    if _may_be_key(column, is_first):
        yield Proposal(f"unique({field})", f"{column.n_finite:,} values, all different")
    if column.min is None:
        return
    if value_set := _value_set(column, field):
        yield value_set
    elif column.main_type == "string":
        yield from _format(column, field)
    elif column.type in ("integer", "number"):
        yield from _range(column, field)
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
