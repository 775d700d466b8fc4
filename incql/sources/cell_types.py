"""Typing a column of text from all its cells."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from incql.ir import conversions, types
from incql.ir.build import call, count_where, is_present, when
from incql.ir.conversions import from_text, matches
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.tables import TableColumn
from incql.ir.types import DataType, Kind


def census(text: Expr, timezone: str) -> dict[str, Expr]:
    """The aggregates that `typed_column` decides from."""
    plain = matches(text, conversions.DECIMAL)
    digits = call("trim", text, "+-")
    whole = call("length", call("regexp_extract", digits, "[0-9]*"))
    return {
        "cells": call("count", text),
        "integers": count_where(matches(text, conversions.INTEGER)),
        "decimals": count_where(plain),
        "numbers": count_where(matches(text, conversions.FLOAT)),
        "codes": count_where(matches(text, "0[0-9]+")),
        "booleans": count_where(is_present(from_text(text, types.BOOLEAN))),
        "dates": count_where(is_present(from_text(text, types.DATE))),
        "local_times": count_where(is_present(from_text(text, types.TIMESTAMP))),
        "times": count_where(is_present(from_text(text, types.INSTANT, timezone))),
        "whole": call("max", when(plain, whole)),
        "scale": call("max", when(plain, call("subtract", call("length", digits), whole, 1))),
    }


def _number_type(n: Mapping[str, int]) -> DataType:
    scale = max(n["scale"], 0)
    if n["numbers"] > n["decimals"] or n["whole"] + scale > types.MAX_PRECISION:
        return types.FLOAT64
    if n["decimals"] > n["integers"]:
        return types.decimal(n["whole"] + scale, scale)
    return types.INTEGER if n["whole"] < types.INT64_DIGITS else types.integer(types.MAX_PRECISION)


def _moment_type(n: Mapping[str, int]) -> DataType:
    if n["times"] > n["local_times"]:
        return types.INSTANT
    return types.TIMESTAMP if n["local_times"] > n["dates"] else types.DATE


def typed_column(
    name: str, text: Expr, counted: Mapping[str, Any], asked: str | None, timezone: str
) -> TableColumn:
    n = {key: int(value or 0) for key, value in counted.items()}
    options = {
        "number": (_number_type(n), n["numbers"]),
        "datetime": (_moment_type(n), n["times"]),
        "boolean": (types.BOOLEAN, n["booleans"]),
        "integer": (_number_type({**n, "numbers": 0, "decimals": 0, "scale": 0}), n["integers"]),
        "date": (types.DATE, n["dates"]),
    }
    if asked is None and not n["cells"]:
        return TableColumn(name, types.NULL_TYPE, Literal(None), text)
    if asked is None:
        asked = next(
            (kind for kind, (_, fits) in options.items() if fits * 2 > n["cells"]), "string"
        )
        asked = "string" if n["codes"] else asked
    if asked == "string":
        return TableColumn(name, types.TEXT, text)
    of, fits = options[asked]
    has_strays = fits < n["cells"] or of.kind is Kind.FLOAT
    is_direct = not has_strays and of.kind is not Kind.INSTANT
    return TableColumn(
        name,
        of,
        Cast(text, of) if is_direct else from_text(text, of, timezone),
        text,
        fits < n["cells"],
    )
