"""The functions of users' SQL, each as the function of ours that means the same."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlglot import exp

from incql.frame.column import PUBLIC_FUNCTIONS, ColumnExpr, call_function, combine, lit
from incql.ir.errors import PlanError
from incql.ir.expressions import Literal
from incql.ir.names import did_you_mean

Translate = Callable[[Any], ColumnExpr]
Build = Callable[..., ColumnExpr]


def refusal(what: str) -> PlanError:
    return PlanError(f"{what} cannot be used in a SQL expression", code="sql.refused")


def _substring(text: ColumnExpr, start: ColumnExpr, length: ColumnExpr | None = None) -> ColumnExpr:
    first = start.node.value if isinstance(start.node, Literal) else None
    if first == 0:
        raise refusal("SUBSTRING from position 0, on which engines disagree,")
    if not isinstance(first, int) or first < 0:  # A negative position counts from the end.
        start = (start < 0).if_else(text.length() + start + 1, start)
    return text.substring(start, length)


def _substring_as_standard(
    text: ColumnExpr, start: ColumnExpr, length: ColumnExpr | None = None
) -> ColumnExpr:
    """The positions before the first count, and hold nothing."""
    if isinstance(start.node, Literal) and isinstance(start.node.value, str):
        raise refusal("SUBSTRING with a pattern")
    return text.substring(start, None if length is None else length + (start - 1).least(0))


def _characters(count: ColumnExpr) -> ColumnExpr:
    given = count.node.value if isinstance(count.node, Literal) else None
    if type(given) is not int or given < 0:
        raise refusal("LEFT or RIGHT with anything but a constant length")
    return count


def _logarithm(base: ColumnExpr, value: ColumnExpr | None = None) -> ColumnExpr:
    base, value = (lit(10), base) if value is None else (base, value)
    # The quotient is off in its last digit, which would put log10(1000) below 3.
    return (value.ln() / base.ln()).round(12)


def _concat_skipping_nulls(*values: ColumnExpr) -> ColumnExpr:
    return call_function("concat", *(value.to_text().coalesce("") for value in values))


def _extract(text: ColumnExpr, pattern: ColumnExpr, group: ColumnExpr | int = 0) -> ColumnExpr:
    """In SQL, no match gives empty text."""
    return call_function("extract", text, pattern, group).coalesce(text.substring(1, 0))


def _contains_in_any_case(text: ColumnExpr, pattern: ColumnExpr) -> ColumnExpr:
    if not isinstance(pattern.node, Literal):
        raise refusal("a pattern that is not a quoted text")
    return text.contains_match(f"(?i){pattern.node.value}")


def _own(name: str) -> Build:
    return PUBLIC_FUNCTIONS[name]


def _weekday_from_sunday(first: int, value: ColumnExpr) -> ColumnExpr:
    return value.weekday() % 7 + first


def _unless_any_is_null(name: str, *values: ColumnExpr) -> ColumnExpr:
    has_null = combine("or", *(each.is_null() for each in values))
    return has_null.if_else(None, call_function(name, *values))


def _part_or_null(text: ColumnExpr, delimiter: ColumnExpr, place: ColumnExpr) -> ColumnExpr:
    has_it = call_function("split", text, delimiter).length() >= place
    return has_it.if_else(call_function("split_part", text, delimiter, place), None)


# Where Trino gives null, and the others a value.
_OF_TRINO: dict[type[Any], Build] = {
    exp.Least: partial(_unless_any_is_null, "least"),
    exp.Greatest: partial(_unless_any_is_null, "greatest"),
    exp.SplitPart: _part_or_null,
    exp.RegexpExtract: lambda text, pattern, group=0: text.extract(pattern, group),
}
# By sqlglot's class: what builds it, and the keys of its arguments in order.
_BY_CLASS: dict[type[Any], tuple[Build, str]] = {
    exp.Lower: (_own("lower"), "this"),
    exp.Upper: (_own("upper"), "this"),
    exp.Trim: (_own("trim"), "this"),
    exp.Length: (_own("length"), "this"),
    exp.Contains: (_own("contains"), "this expression"),
    exp.StartsWith: (_own("starts_with"), "this expression"),
    exp.EndsWith: (_own("ends_with"), "this expression"),
    exp.Substring: (_substring, "this start length"),
    exp.Left: (lambda text, n: text.substring(1, _characters(n)), "this expression"),
    exp.Right: (
        lambda text, n: text.substring(text.length() - _characters(n) + 1),
        "this expression",
    ),
    exp.Replace: (lambda text, find, by="": text.replace(find, by), "this expression replacement"),
    exp.RegexpLike: (_own("contains_match"), "this expression"),
    exp.RegexpILike: (_contains_in_any_case, "this expression"),
    exp.RegexpExtract: (_extract, "this expression group"),
    exp.SplitPart: (_own("split_part"), "this delimiter part_index"),
    exp.Normalize: (_own("normalize"), "this"),
    exp.RegexpFullMatch: (_own("is_match"), "this expression"),
    exp.Abs: (_own("abs"), "this"),
    exp.Round: (_own("round"), "this decimals"),
    exp.Floor: (_own("floor"), "this"),
    exp.Ceil: (_own("ceil"), "this"),
    exp.Sign: (
        lambda x: (x > 0).if_else(1, (x < 0).if_else(-1, (x == 0).if_else(0, None))),
        "this",
    ),
    exp.Sqrt: (_own("sqrt"), "this"),
    exp.Ln: (_own("ln"), "this"),
    exp.Log: (_logarithm, "this expression"),
    exp.Exp: (_own("exp"), "this"),
    exp.Pow: (_own("power"), "this expression"),
    exp.IsNan: (_own("is_nan"), "this"),
    exp.IsInf: (lambda x: ~x.is_nan() & ~x.is_finite(), "this"),
    exp.Least: (_own("least"), "this expressions"),
    exp.Greatest: (_own("greatest"), "this expressions"),
    exp.Coalesce: (_own("coalesce"), "this expressions"),
    exp.Nullif: (_own("null_if"), "this expression"),
    exp.Year: (_own("year"), "this"),
    exp.Quarter: (lambda moment: (moment.month() / 3).ceil(), "this"),
    exp.Month: (_own("month"), "this"),
    exp.Day: (_own("day"), "this"),
    exp.DayOfMonth: (_own("day"), "this"),
    exp.DayOfWeekIso: (_own("weekday"), "this"),
    exp.Hour: (_own("hour"), "this"),
    exp.Minute: (_own("minute"), "this"),
    exp.Second: (_own("second"), "this"),
    exp.Date: (_own("to_date"), "this"),
    exp.DateAdd: (lambda moment, more: moment + more, "this expression"),
    exp.TsOrDsAdd: (lambda day, days: day.to_date() + days, "this expression"),
    exp.CurrentDate: (_own("today"), ""),
    exp.CurrentTimestamp: (_own("now"), ""),
    exp.CountIf: (_own("count_if"), "this"),
    exp.Sum: (_own("sum"), "this"),
    exp.Avg: (_own("mean"), "this"),
    exp.Min: (_own("min"), "this"),
    exp.Max: (_own("max"), "this"),
    exp.LogicalAnd: (_own("min"), "this"),
    exp.LogicalOr: (_own("max"), "this"),
    exp.Stddev: (_own("stddev"), "this"),
    exp.StddevSamp: (_own("stddev"), "this"),
    exp.Variance: (_own("variance"), "this"),
    exp.Corr: (_own("corr"), "this expression"),
    exp.Mode: (_own("mode"), "this"),
    exp.Median: (_own("median"), "this"),
    exp.PercentileCont: (_own("quantile"), "this expression"),
}
_BY_NAME: dict[str, Build] = {
    "now": _own("now"),
    "mean": _own("mean"),
    "nfc_normalize": _own("normalize"),
    "prefix": _own("starts_with"),
    "suffix": _own("ends_with"),
    "isfinite": lambda x: ~x.is_nan() & x.is_finite(),
    "isnull": lambda x: x.is_null(),
    "isnotnull": lambda x: x.is_not_null(),
}
_PARTS = {part: part for part in ("year", "month", "day", "hour", "minute", "second")} | {
    "isodow": "weekday",
    "dayofweekiso": "weekday",
}
# Notes that sqlglot makes about a dialect, which change nothing here.
_NOTES = frozenset(
    [
        "safe",
        "big_int",
        "ignore_nulls",
        "zero_start",
        "negative_length_returns_empty",
        "date_part_boundary",
        "null_if_pos_overflow",
        "is_nvl",
        "is_null",
        "binary",
        "casts_non_integer_decimals",
    ]
)


def translate(node: Any, value: Translate, dialect: str) -> ColumnExpr:
    is_anonymous = isinstance(node, exp.Anonymous)
    name = (node.name if is_anonymous else node.sql_name()).lower()
    build, keys = _meaning(node, name, dialect)
    if isinstance(node, exp.Extract):
        return build(value(node.expression))
    if isinstance(node, exp.Count):
        return _count(node, value)
    stated = {k: v for k, v in node.args.items() if v and not (k in _NOTES and v is True)}
    if "unit" in stated and stated["unit"].name.lower() in ("day", "days"):
        del stated["unit"]
    settled = {"this"} if is_anonymous else {"coalesce", "zero_based"}
    if stated.keys() - set(keys.split()) - settled:
        raise refusal(f"`{node.sql(dialect)}`, with these arguments,")
    given = [stated[key] for key in keys.split() if key in stated]
    arguments = [value(a) for each in given for a in (each if isinstance(each, list) else [each])]
    try:
        return build(*arguments)
    except TypeError:
        raise refusal(f"{name}() with {len(arguments)} arguments") from None


def _meaning(node: Any, name: str, dialect: str) -> tuple[Build, str]:
    if isinstance(node, exp.Substring) and dialect == "postgres":
        return _substring_as_standard, "this start length"
    if type(node) in _OF_TRINO and dialect == "trino":
        return _OF_TRINO[type(node)], _BY_CLASS[type(node)][1]
    if type(node) in _BY_CLASS:
        return _BY_CLASS[type(node)]
    if isinstance(node, exp.Anonymous) and name in _BY_NAME:
        return _BY_NAME[name], "expressions"
    if isinstance(node, exp.Concat):
        skips_nulls = node.args.get("coalesce")
        return (_concat_skipping_nulls if skips_nulls else _own("concat")), "expressions"
    if isinstance(node, exp.DayOfWeek):
        return partial(_weekday_from_sunday, int(dialect == "spark")), "this"
    if type(node) is exp.Quantile and dialect == "spark":  # DuckDB's does not interpolate.
        return _own("quantile"), "this quantile"
    if isinstance(node, exp.Count):
        return _own("count"), ""
    if isinstance(node, exp.Extract):
        if node.name.lower() not in _PARTS:
            raise refusal(f"the part `{node.name}` of a date")
        return _own(_PARTS[node.name.lower()]), ""
    if name.startswith("read_") or name.endswith("_scan") or name in ("glob", "sniff_csv"):
        raise refusal(f"the file function {name}()")
    known = [*_BY_NAME, *(kind.sql_name().lower() for kind in _BY_CLASS)]
    hint = "" if name in known else did_you_mean(name, known)
    raise PlanError(f"the function {name}() is not known here", hint=hint, code="sql.refused")


def _count(node: Any, value: Translate) -> ColumnExpr:
    counted = node.this
    if node.expressions or (isinstance(counted, exp.Distinct) and len(counted.expressions) != 1):
        raise refusal("COUNT of several values, or of none,")
    if isinstance(counted, exp.Distinct):
        return value(counted.expressions[0]).count_distinct()
    if counted is None or isinstance(counted, exp.Star | exp.Literal):
        return call_function("count")
    return value(counted).count()
