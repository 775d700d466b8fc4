"""Trino's differences, in a session whose zone is UTC."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from functools import partial, reduce

from sqlglot import exp

from incql.ir import types
from incql.ir.types import Kind
from incql.sql import nodes
from incql.sql.dialect import Traits
from incql.sql.dialects import shared, trino_lists
from incql.sql.dialects import trino_values as values
from incql.sql.dialects.trino_values import length_of, let, span_of
from incql.sql.nodes import Builder, Node, cast, function, invoke, kind_of, string, template

_STANDARD = shared.STANDARD
_LACKS_NAN = "lacks_nan"


def _number(value: Decimal) -> Node:
    """Trino takes digits with no point for a 64-bit integer."""
    digits = f"{value:f}"
    return template("DECIMAL #0")(string(digits)) if abs(value) >= 2**63 else nodes.number(digits)


def _without_nan(value: Node) -> Node:
    kept = template("CASE WHEN NOT is_nan(#0) THEN #0 END")(value)
    kept.meta[_LACKS_NAN] = True
    return kept


def _may_be_nan(value: Node) -> bool:
    is_constant = isinstance(value, exp.Cast) and value.this.is_string and value.this.name != "NaN"
    return kind_of(value) is Kind.FLOAT and not (is_constant or value.meta.get(_LACKS_NAN))


def _plain(operands: Sequence[Node]) -> Sequence[Node]:
    are_spans = any(kind_of(each) is Kind.DURATION for each in operands)
    return list(map(length_of, operands)) if are_spans else operands


# In Trino each comparison with NaN is false. Elsewhere it equals itself, and exceeds any number.
def _less(left: Node, right: Node, *, or_equal: bool = False) -> Node:
    less, greater = ("<=", ">") if or_equal else ("<", ">=")
    if not _may_be_nan(right):
        return template(f"#0 {less} #1")(*_plain([left, right]))
    if not _may_be_nan(left):
        return template(f"NOT (#0 {greater} #1)")(left, right)
    nan = "is_nan(#0) <= is_nan(#1) AND is_nan(#1)" if or_equal else "is_nan(#0) < is_nan(#1)"
    return template(f"#0 {less} #1 OR ({nan})")(left, right)


# A join can hash both halves.
_equal_floats = template(
    "IF(is_nan(#0), 0, #0) = IF(is_nan(#1), 0, #1) AND is_nan(#0) = is_nan(#1)"
)


def _equal(left: Node, right: Node) -> Node:
    if _may_be_nan(left) and _may_be_nan(right):
        return _equal_floats(left, right)
    return _STANDARD["eq"](*_plain([left, right]))


_ANY_VALUE = {
    Kind.BOOLEAN: "FALSE",
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DURATION), "0"),
    Kind.TEXT: "''",
    **dict.fromkeys((Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT), "DATE '1970-01-01'"),
    Kind.TIME: "TIME '00:00'",
}


def _same(left: Node, right: Node) -> Node:
    """IS NOT DISTINCT FROM makes a join try every pair of rows, so null gets a stand-in."""
    of = types.widest([nodes.type_of(left), nodes.type_of(right)])
    if of is None or of.kind not in _ANY_VALUE:
        return _STANDARD["same"](left, right)
    filled = template(f"coalesce(#0, {_ANY_VALUE[of.kind]})")
    equal = _equal_floats if of.kind is Kind.FLOAT else _STANDARD["eq"]
    return template("#0 AND (#1 IS NULL) = (#2 IS NULL)")(
        equal(*map(filled, _plain([left, right]))), left, right
    )


def _extreme(of_array: str) -> Builder:
    """Trino's own `least` and `greatest` give null if any argument is."""
    pick = template(f"{of_array}(filter(#0, incql_one -> incql_one IS NOT NULL))")
    return lambda *options: pick(exp.Array(expressions=list(options)))


def _sum_of(name: str, sign: int, *operands: Node) -> Node:
    kinds = list(map(kind_of, operands))
    if kinds[0] in (Kind.TIMESTAMP, Kind.INSTANT) and kinds[1] in (Kind.DURATION, Kind.NULL):
        return values.moved(operands[0], length_of(operands[1]), sign)
    if kinds[0] in (Kind.TIMESTAMP, Kind.INSTANT):
        return span_of(_STANDARD[name](*map(values.epoch_microseconds, operands)))
    if Kind.DURATION in kinds:
        first, *rest = _plain(operands)
        return span_of(_STANDARD[name](cast(first, "BIGINT"), *rest))
    return _STANDARD[name](*operands)


def _sum(value: Node) -> Node:
    """Trino's sum has the type of its argument, if that is a 64-bit integer or a single float."""
    of = nodes.type_of(value)
    if of == types.FLOAT32:
        return invoke("sum", cast(value, "DOUBLE"))
    if of is None or (of.kind is Kind.INTEGER and of.precision >= types.INT64_DIGITS):
        value = template("coalesce(#0, CAST(NULL AS DECIMAL(1, 0)))")(value)
    return invoke("sum", value)


def _of_doubles(name: str) -> Builder:
    return lambda *arguments: invoke(name, *(cast(each, "DOUBLE") for each in arguments))


def _to_local(instant: Node, zone: Node) -> Node:
    return cast(invoke("at_timezone", instant, zone), values.LOCAL)


def _to_instant(time: Node, zone: Node) -> Node:
    """Of an hour that happens twice, it must be the second, which has the next day's offset."""
    if zone.name == "UTC":
        return cast(time, values.INSTANT)
    local = cast(time, values.LOCAL)
    later = template("date_add('hour', -24, with_timezone(date_add('hour', 24, #0), #1))")
    return template("at_timezone(IF(#0 = #1, #2, with_timezone(#1, #3)), 'UTC')")(
        _to_local(later(local, zone), zone), local, later(local, zone), zone
    )


def _matched(text: Node, pattern: Node, group: Node | None = None) -> Node:
    found = template("coalesce(regexp_extract(#0, #1, #2), substring(#0, 1, 0))")
    return found(text, pattern, group or nodes.number(0))


def _field(struct: Node, name: Node) -> Node:
    """By its place, since names are optional and ignore case."""
    fields = (nodes.type_of(struct) or types.NULL_TYPE).fields
    return template(f"#0[{[each.name for each in fields].index(name.name) + 1}]")(struct)


_INFINITE = "abs(#1) = infinity()"

PRIMITIVES: dict[str, Builder | str] = {
    **trino_lists.PRIMITIVES,
    "eq": _equal,
    "ne": lambda left, right: _STANDARD["not"](_equal(left, right)),
    "lt": _less,
    "le": partial(_less, or_equal=True),
    "gt": lambda left, right: _less(right, left),
    "ge": lambda left, right: _less(right, left, or_equal=True),
    "same": _same,
    "least": _extreme("array_min"),
    "greatest": _extreme("array_max"),
    "add": partial(_sum_of, "add", 1),
    "subtract": partial(_sum_of, "subtract", -1),
    "divide": lambda *floats: reduce(template("#0 / #1"), floats),
    "float_round": shared.float_round("DOUBLE"),
    "floor": function("floor"),
    "ceil": function("ceil"),
    "ln": function("ln"),
    # Java has no answer for a power of one that is not finite.
    "power": template(
        f"IF((#0 = 1 AND #1 IS NOT NULL) OR (#0 = -1 AND {_INFINITE}), 1e0, power(#0, #1))"
    ),
    "is_nan": function("is_nan"),
    "without_nan": _without_nan,
    "float_text": values.float_text,
    "lower": function("lower"),
    "upper": template("upper(replace(#0, 'ß', 'ẞ'))"),
    "trim": template("trim(BOTH #1 FROM #0)"),
    "contains": template("strpos(#0, #1) > 0"),
    "ends_with": template("starts_with(reverse(#0), reverse(#1))"),
    # Trino finds empty text between any two characters.
    "replace": template("replace(#0, #1, IF(#1 = '', substring(#2, 1, 0), #2))"),
    "split_part": template("coalesce(element_at(split(#0, #1), #2), substring(#0, 1, 0 * #2))"),
    "full_match": lambda text, pattern: invoke(
        "regexp_like", text, string(f"\\A(?:{pattern.name})\\z")
    ),
    "search": function("regexp_like"),
    "regexp_extract": _matched,
    "regexp_group": _matched,
    "preferred_group": _matched,
    "replace_matches": template(
        r"regexp_replace(#0, #1, replace(replace(#2, '\', '\\'), '$', '\$'))"
    ),
    "normalize": function("normalize"),
    "date_trunc": template(f"date_trunc(#1, CAST(#0 AS {values.LOCAL}))"),
    "add_months": template(f"date_add('month', #1, CAST(#0 AS {values.LOCAL}))"),
    "weekday": function("day_of_week"),
    "to_instant": _to_instant,
    "to_local": _to_local,
    "add_days": template("date_add('day', CAST(#1 AS BIGINT), #0)"),
    "days_between": template("date_diff('day', #0, #1)"),
    "microseconds": span_of,
    "epoch_microseconds": values.epoch_microseconds,
    "field": _field,
    "struct_of": "it reads no JSON files",
    "sum": _sum,
    "mean": _of_doubles("avg"),
    "stddev": _of_doubles("stddev_samp"),
    "variance": _of_doubles("var_samp"),
    "covariance": _of_doubles("covar_samp"),
    "correlation": _of_doubles("corr"),
    "mode": template(let("incql_counts", "histogram(#0)", trino_lists.COMMONEST)),
    # Trino's own percentiles are estimates.
    "quantile": lambda value, at: trino_lists.quantile_of(
        template("array_agg(#0) FILTER (WHERE #0 IS NOT NULL)")(value), at
    ),
    "approx_quantile": _of_doubles("approx_percentile"),
    "approx_count_distinct": function("approx_distinct"),
}

TRINO = shared.dialect_of(
    "trino",
    traits=Traits(has_snapshots=False),
    primitives=PRIMITIVES,
    type_names={
        "datetime": values.LOCAL,
        "instant": values.INSTANT,
        "time": "TIME(6)",
        "duration": values.SPAN,
    },
    cast=values.trino_cast,
    number=_number,
    delivered=values.without_zone,
    # A query becomes methods of Java, which have a greatest size.
    max_columns=500,
    asks_for_types=True,
    repeating=frozenset(
        ("float_text", "float_round", "power", "to_instant", "epoch_microseconds", "microseconds")
    ),
    # It spells a column out again only where that is used once.
    fence=lambda _: None,
)
