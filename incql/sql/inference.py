"""The types of bound expressions, for dialects whose spelling depends on them.

Only a type's kind and a float's size are reliable. None is a type that is not known.
"""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.ir import types
from incql.ir.expressions import Call, Literal
from incql.ir.relations import Table
from incql.ir.types import DataType, Field, Kind


@frozen(cache_hash=True)
class TypedTable(Table):
    fields: tuple[Field, ...]
    # The column to sort by, where rows have an order and a scan would not give them in it.
    sorted_by: str | None = None


_FIXED = {
    name: of
    for of, names in {
        types.BOOLEAN: "and or not eq ne lt le gt ge same is_null in is_nan contains "
        "starts_with ends_with full_match search",
        types.INTEGER: "length year month day weekday hour minute second days_between count "
        "count_distinct row_number approx_count_distinct epoch_microseconds to_byte",
        types.FLOAT64: "float_round sqrt ln exp power mean stddev quantile "
        "approx_quantile correlation",
        types.TEXT: "float_text lower upper trim substring replace concat by_code_point "
        "regexp_extract replace_matches split_part translate pad_left regexp_group",
        types.INSTANT: "to_instant",
        types.TIMESTAMP: "to_local",
        types.DATE: "add_days",
        types.DURATION: "microseconds",
    }.items()
    for name in names.split()
}
_LIKE_THE_FIRST = ("nullif", "negate", "abs", "round", "floor", "ceil", "min", "max", "lag")
_LIKE_THE_WIDEST = ("coalesce", "least", "greatest", "add", "subtract", "multiply", "divide")


def widest(options: Sequence[DataType | None]) -> DataType | None:
    known = [of for of in options if of is not None and of.kind is not Kind.NULL]
    ranks = {Kind.FLOAT: 2, Kind.DECIMAL: 1}
    return max(known, key=lambda of: (ranks.get(of.kind, 0), of.bits, of.precision), default=None)


def result_type(call: Call, arguments: Sequence[DataType | None]) -> DataType | None:
    name = call.function
    if name == "subtract" and all(of and of.is_temporal for of in arguments):
        return types.DURATION
    if name in _LIKE_THE_FIRST:
        return arguments[0]
    if name in _LIKE_THE_WIDEST or name in ("modulo", "float_modulo"):
        return widest(arguments)
    if name == "case":
        return widest([*arguments[1::2], arguments[-1]])
    if name == "sum":
        return widest([*arguments, types.integer(types.MAX_PRECISION)]) if arguments[0] else None
    if name == "field" and arguments[0] and isinstance(member := call.arguments[1], Literal):
        return next((f.type for f in arguments[0].fields if f.name == member.value), None)
    return _FIXED.get(name)
