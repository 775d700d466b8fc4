"""Spark's dialect for a session whose settings cannot be changed, as on Databricks serverless.

Each function takes a dialect, and spells again what would depend on one setting.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from attrs import evolve

from incql.ir import types
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.sql.dialect import Dialect
from incql.sql.dialects import shared
from incql.sql.nodes import Node, cast, invoke, kind_of, string, template, type_of, typed
from incql.sql.primitives.lists import Reduction

# Spark's sum has ten more digits than its argument, if there is room.
_DIGITS_OF_A_SUM = 10
# However long a result is, Spark keeps this many of its places.
_PLACES_KEPT = 6
_OVERFLOW = string("[ARITHMETIC_OVERFLOW]")
_UNIFYING = "eq ne lt le gt ge same in case coalesce nullif least greatest modulo"


def _respelled(dialect: Dialect, **spellings: Callable[..., Node]) -> Dialect:
    """Each spelling is given the former one before the arguments."""
    own = {name: partial(new, dialect.primitives[name]) for name, new in spellings.items()}
    return evolve(dialect, primitives={**dialect.primitives, **own})


def _exact_type(node: Node) -> DataType | None:
    of = type_of(node)
    return of if of is not None and of.is_exact else None


def _or_raise(tried: Node, words: Node, *operands: Node) -> Node:
    given = reduce(template("#0 AND #1"), map(template("#0 IS NOT NULL"), operands))
    return template("coalesce(#0, IF(#1, raise_error(#2), NULL))")(tried, given, words)


def without_ansi(dialect: Dialect) -> Dialect:
    """Without ANSI mode an overflow wraps around or gives null, and so does a bad cast."""

    def checked(name: str) -> Callable[..., Node]:
        def step(plain: Any, left: Node, right: Node) -> Node:
            if Kind.FLOAT in (kind_of(left), kind_of(right)):
                return typed(plain(left, right), types.widest(map(type_of, (left, right))))
            return _or_raise(invoke(f"try_{name}", left, right), _OVERFLOW, left, right)

        return lambda plain, *operands: reduce(partial(step, plain), operands)

    def signed(plain: Any, value: Node) -> Node:
        if kind_of(value) is not Kind.INTEGER:
            return plain(value)  # type: ignore[no-any-return]
        guarded = template("IF(#0 < 0 AND #1 < 0, raise_error(#2), #1)")
        return guarded(value, plain(value), _OVERFLOW)

    def refuse_long(value: Node) -> None:
        if (of := _exact_type(value)) and of.precision + _DIGITS_OF_A_SUM > MAX_PRECISION:
            raise dialect.refusal("without ANSI mode, a sum of long decimals may overflow unseen")

    def total(plain: Any, value: Node) -> Any:
        refuse_long(value)
        return plain(value)

    def over_elements(plain: Any, asked: Reduction) -> Any:
        if asked.function == "sum":
            refuse_long(asked.arguments[0])
        return plain(asked)

    def counted(plain: Any, time: Node, count: Node) -> Any:
        return plain(time, _or_raise(cast(count, "INT", or_null=True), _OVERFLOW, count))

    def checked_cast(own: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
        source = type_of(value) or types.TEXT
        if target.is_exact:
            room = target.precision - target.scale - source.precision + source.scale
            may_fail = not (source.is_exact and room > 0)
        else:
            may_fail = source.kind is Kind.TEXT and target.kind is not Kind.TEXT
        if or_null or not may_fail or source.kind is Kind.NULL:
            return dialect.cast(own, value, target, or_null)
        words = template("'[CAST_INVALID_INPUT] ' || #0")(value)
        words = words if source.kind is Kind.TEXT else _OVERFLOW
        return _or_raise(dialect.cast(own, value, target, True), words, value)

    arithmetic = {name: checked(name) for name in ("add", "subtract", "multiply")}
    respelled = _respelled(
        dialect,
        **arithmetic,
        **dict.fromkeys(("negate", "abs"), signed),
        **dict.fromkeys(("add_days", "add_months"), counted),
        sum=total,
        over_elements=over_elements,
        refuse=lambda _, condition, words: cast(
            template("IF(#0, raise_error(#1), NULL)")(condition, words), "BIGINT"
        ),
    )
    repeating = dialect.repeating | {*arithmetic, "negate", "abs"}
    return evolve(respelled, cast=checked_cast, repeating=repeating)


def with_lossy_decimals(dialect: Dialect) -> Dialect:
    """Where a result's type would pass 38 digits, Spark by default drops places to make room."""

    def as_decimal(value: Node, precision: int, scale: int) -> Node:
        target = types.decimal(precision, scale)
        return typed(dialect.cast(dialect, value, target, False), target)

    def aligned(operands: Sequence[Node], most: int) -> list[Node]:
        """Each number in one type, so that Spark has none to choose."""
        known = [of for of in map(_exact_type, operands) if of]
        scale = max((of.scale for of in known), default=0)
        digits = min(scale + max((of.precision - of.scale for of in known), default=0), most)
        return [as_decimal(each, digits, scale) if _exact_type(each) else each for each in operands]

    def unifying(plain: Any, *operands: Node) -> Any:
        scales = {of.scale for of in map(_exact_type, operands) if of}
        return plain(*(aligned(operands, MAX_PRECISION) if len(scales) > 1 else operands))

    def adding(plain: Any, *operands: Node) -> Any:
        def step(left: Node, right: Node) -> Node:
            pair = aligned([left, right], MAX_PRECISION - 1)
            first, second = map(_exact_type, pair)
            if not (first and second):
                return typed(plain(left, right), types.FLOAT64)
            return typed(plain(*pair), types.decimal(first.precision + 1, first.scale))

        is_fine = any(of.scale > _PLACES_KEPT for of in map(_exact_type, operands) if of)
        return reduce(step, operands) if is_fine else plain(*operands)

    def multiplying(plain: Any, *operands: Node) -> Any:
        known = [of for of in map(_exact_type, operands) if of]
        if len(known) < 2 or sum(of.scale for of in known) <= _PLACES_KEPT:
            return plain(*operands)
        if sum(of.precision + 1 for of in known) - 1 > MAX_PRECISION:
            raise dialect.refusal("this session rounds a product of long decimals")
        return plain(*(aligned([each], MAX_PRECISION)[0] for each in operands))

    unified = dict.fromkeys(_UNIFYING.split(), unifying)
    return _respelled(dialect, **unified, add=adding, subtract=adding, multiply=multiplying)


_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_MICROSECOND = "INTERVAL '0 00:00:00.000001' DAY TO SECOND"
_LENGTHS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}
_microseconds = template(
    f"CAST(CAST(CAST(#0 AS TIMESTAMP_NTZ) - {_EPOCH} AS DECIMAL(20, 6)) * 1000000 AS BIGINT)"
)
# A time of day that names no zone, and a date alone.
_WITH_A_ZONE = (r"^(.*:[0-9.]+)$(?<![+-][0-9]{2}:[0-9]{2})", "$1Z"), (r"^[0-9-]+$", "$0 00:00Z")


def _in_utc(instant: Node) -> Node:
    return typed(template(f"{_EPOCH} + {_MICROSECOND} * unix_micros(#0)")(instant), types.TIMESTAMP)


def _as_instant(time: Node) -> Node:
    return typed(invoke("timestamp_micros", _microseconds(time)), types.INSTANT)


def _truncated(_: Any, time: Node, unit: Node) -> Node:
    if length := _LENGTHS.get(unit.name):
        whole = template(f"{_EPOCH} + {_MICROSECOND} * (#0 - pmod(#0, {length}))")
        return whole(_microseconds(time))
    day = cast(time, "DATE")
    return cast(day if unit.name == "day" else invoke("trunc", day, unit), "TIMESTAMP_NTZ")


def _of_utc_times(plain: Any, first: Node, *rest: Node) -> Any:
    """Spark moves an instant, and measures between two, by the clock of the session's zone."""
    found = plain(*(_in_utc(n) if kind_of(n) is Kind.INSTANT else n for n in (first, *rest)))
    is_moved = [kind_of(each) for each in (first, *rest)].count(Kind.INSTANT) == 1
    return _as_instant(found) if is_moved else found


def in_any_zone(dialect: Dialect) -> Dialect:
    """No cast stands between an instant and another type, since it would use the session's zone."""

    def zoned_cast(own: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
        source = kind_of(value)
        if source is Kind.INSTANT and target.kind is not Kind.INSTANT:
            found = dialect.cast(own, _in_utc(value), target, or_null)
            return template("#0 || '+00'")(found) if target.kind is Kind.TEXT else found
        if target.kind is Kind.INSTANT and source in (Kind.DATE, Kind.TIMESTAMP):
            return _as_instant(value)
        if target.kind is Kind.INSTANT and source is Kind.TEXT:
            value = typed(shared.replacing(value, *_WITH_A_ZONE), types.TEXT)
        return dialect.cast(own, value, target, or_null)

    def to_local(_: Any, instant: Node, zone: Node) -> Node:
        return _in_utc(invoke("from_utc_timestamp", instant, zone))

    def to_instant(_: Any, time: Node, zone: Node) -> Node:
        if zone.name == "UTC":
            return _as_instant(time)
        # Of an hour that happens twice, the second has the next day's offset.
        local, day = cast(time, "TIMESTAMP_NTZ"), "INTERVAL '24' HOUR"
        later = template(f"convert_timezone(#1, 'UTC', #0 + {day}) - {day}")(local, zone)
        chosen = "IF(convert_timezone('UTC', #1, #2) = #0, #2, convert_timezone(#1, 'UTC', #0))"
        return _as_instant(template(chosen)(local, zone, later))

    respelled = _respelled(
        dialect,
        **dict.fromkeys(("add", "subtract"), _of_utc_times),
        to_local=to_local,
        to_instant=to_instant,
        date_trunc=_truncated,
        epoch_microseconds=lambda _, time: _microseconds(time),
    )
    return evolve(respelled, cast=zoned_cast)
