"""The primitives of expressions and checks."""

from __future__ import annotations

from sqlglot import exp

from incql.sql.nodes import (
    Builder,
    Node,
    case,
    cast,
    function,
    grouped,
    infix,
    invoke,
    number,
    string,
    template,
)


def _count(*value: Node) -> Node:
    return invoke("count", *(value or [exp.Star()]))


def _float_text(value: Node) -> Node:
    return case(invoke("isnan", value), string("NaN"), cast(value, "VARCHAR"))


PRIMITIVES: dict[str, Builder] = {
    "and": infix(exp.And),
    "or": infix(exp.Or),
    "not": lambda condition: exp.Not(this=grouped(condition)),
    "eq": infix(exp.EQ),
    "ne": infix(exp.NEQ),
    "lt": infix(exp.LT),
    "le": infix(exp.LTE),
    "gt": infix(exp.GT),
    "ge": infix(exp.GTE),
    # Equality in which null equals null; never null itself.
    "same": infix(exp.NullSafeEQ),
    "is_null": lambda value: exp.Is(this=grouped(value), expression=exp.Null()),
    "in": lambda value, *members: exp.In(this=grouped(value), expressions=list(members)),
    "case": case,
    "coalesce": function("coalesce"),
    "nullif": function("nullif"),
    # These two skip nulls.
    "least": function("least"),
    "greatest": function("greatest"),
    # Integers and decimals raise on overflow. The first two also take a time and a span.
    "add": infix(exp.Add),
    "subtract": infix(exp.Sub),
    "multiply": infix(exp.Mul),
    "negate": lambda value: exp.Neg(this=grouped(value)),
    # Floats only. The binder keeps a zero divisor away from these three.
    "divide": infix(exp.Div),
    "modulo": infix(exp.Mod),  # With the sign of the dividend.
    "float_modulo": infix(exp.Mod),
    "abs": function("abs"),
    # Both round a half away from zero.
    "round": function("round"),
    "float_round": function("round"),
    "floor": function("floor"),
    "ceil": function("ceil"),
    # As IEEE 754 has them: NaN or an infinity, never an error.
    "sqrt": function("sqrt"),
    "ln": function("ln"),
    "exp": function("exp"),
    "power": function("pow"),
    "is_nan": function("isnan"),
    # The float, with NaN as null.
    "without_nan": lambda value: invoke("nullif", value, cast(string("NaN"), "REAL")),
    # (condition, words): a null integer, or where the condition is true an error that quotes the
    # constant words. No integer is spelled so.
    "refuse": lambda condition, words: cast(case(condition, words, exp.Null()), "BIGINT"),
    # The shortest text that reads back as the float.
    "float_text": _float_text,
    "lower": function("lower"),
    "upper": function("upper"),
    # The text without any of the given characters at its ends.
    "trim": function("trim"),
    "length": function("length"),
    "contains": function("contains"),
    "starts_with": function("starts_with"),
    "ends_with": function("ends_with"),
    "substring": function("substring"),
    "replace": function("replace"),
    "concat": infix(exp.DPipe),
    # The same text, ordered by code point wherever it is compared.
    "by_code_point": lambda text: text,
    # Their patterns are constants, as `ir.patterns.portable` writes them.
    "full_match": function("regexp_full_match"),
    "search": function("regexp_matches"),
    "regexp_extract": function("regexp_extract"),  # The first match, or empty text.
    # Like `regexp_group`, where the first alternative and a lazy repeat win over a longer match.
    "preferred_group": function("regexp_extract"),
    "normalize": function("nfc_normalize"),
    # The start of the constant unit in which a time with no zone lies. Weeks start on Monday.
    "date_trunc": lambda time, unit: cast(invoke("date_trunc", unit, time), "TIMESTAMP"),
    # A time with no zone, so many months later. A day that the month lacks becomes its last.
    "add_months": template("#0 + to_months(CAST(#1 AS INTEGER))"),
    # Parts of a time that has no zone.
    "year": function("year"),
    "month": function("month"),
    "day": function("day"),
    "weekday": function("isodow"),
    "hour": function("hour"),
    "minute": function("minute"),
    "second": function("second"),
    "to_instant": lambda time, zone: invoke("timezone", zone, cast(time, "TIMESTAMP")),
    "to_local": lambda instant, zone: invoke("timezone", zone, instant),
    "add_days": lambda day, days: infix(exp.Add)(day, cast(days, "INTEGER")),
    "days_between": lambda start, end: infix(exp.Sub)(end, start),
    "microseconds": function("to_microseconds"),  # A span of that length.
    "field": function("struct_extract"),
    # Aggregates skip nulls. The sum of integers does not overflow at 64 bits.
    "count": _count,
    "count_distinct": lambda value: invoke("count", exp.Distinct(expressions=[value])),
    "sum": function("sum"),
    "total": lambda counts: invoke("coalesce", invoke("sum", counts), number(0)),
    "mean": function("avg"),
    "min": function("min"),
    "max": function("max"),
    "stddev": function("stddev_samp"),
    "variance": function("var_samp"),
    "covariance": function("covar_samp"),
    "mode": template("mode(#0 ORDER BY #0)"),  # Of the commonest values, the least.
    "quantile": function("quantile_cont"),
    # Window functions.
    "lag": function("lag"),
    "lead": function("lead"),
    "row_number": function("row_number"),
}
