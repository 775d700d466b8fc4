"""Strict conversion of text, as bound expressions that give null where a cell does not convert.

Engines' casts are lax, each in its own way (`0x10`, `1_000`, `epoch`), so a full match
guards every one.
"""

from __future__ import annotations

from incql.ir import types
from incql.ir.build import FALSE, TRUE, call, case, when
from incql.ir.expressions import Cast, Expr
from incql.ir.types import DataType, Kind

INTEGER = "[+-]?[0-9]+"
DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
NOT_FINITE = "[+-]?(?:[nN][aA][nN]|[iI][nN][fF](?:[iI][nN][iI][tT][yY])?)"
FINITE = f"{DECIMAL}(?:[eE][+-]?[0-9]{{1,3}})?"
FLOAT = f"(?:{FINITE}|{NOT_FINITE})"
JSON_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?"
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
TIMESTAMP = f"{DATE}[T ]{TIME}"
OFFSET = "(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)"
# What `trim` removes and a blank cell consists of.
WHITESPACE = " \t\n\r\x0b\x0c\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"


def matches(text: Expr, pattern: str) -> Expr:
    return call("full_match", text, pattern)


def trimmed(text: Expr) -> Expr:
    return call("trim", text, WHITESPACE)


def _guarded(text: Expr, pattern: str, target: DataType) -> Expr:
    return when(matches(text, pattern), Cast(text, target, or_null=True))


def exact_pattern(target: DataType) -> str:
    """The decimals that `target` holds without rounding."""
    whole = f"0*[0-9]{{0,{target.precision - target.scale}}}"
    return rf"[+-]?(?:{whole}(?:\.[0-9]{{0,{target.scale}}}0*)?)"


def _to_instant(text: Expr, timezone: str) -> Expr:
    # DuckDB takes an offset only after seconds.
    with_seconds = case(
        (
            matches(text, f"{DATE}[T ][0-9]{{2}}:[0-9]{{2}}{OFFSET}"),
            call("concat", call("substring", text, 1, 16), ":00", call("substring", text, 17, 6)),
        ),
        otherwise=text,
    )
    return case(
        (matches(text, TIMESTAMP + OFFSET), Cast(with_seconds, types.INSTANT, or_null=True)),
        otherwise=call("to_instant", from_text(text, types.TIMESTAMP), timezone),
    )


def from_text(text: Expr, target: DataType, timezone: str = "UTC") -> Expr:
    match target.kind:
        case Kind.INTEGER:
            return _guarded(text, INTEGER, target)
        case Kind.DECIMAL:
            return when(matches(text, DECIMAL), _guarded(text, exact_pattern(target), target))
        case Kind.FLOAT:
            number = Cast(text, target, or_null=True)
            return case(
                # 1e999 is a number that the type cannot hold, not an infinity.
                (
                    matches(text, FINITE),
                    when(call("lt", call("abs", number), float("inf")), number),
                ),
                (matches(text, NOT_FINITE), number),
            )
        case Kind.BOOLEAN:
            lowered = call("lower", text)
            return case((call("eq", lowered, "true"), TRUE), (call("eq", lowered, "false"), FALSE))
        case Kind.DATE:
            return _guarded(text, DATE, target)
        case Kind.TIME:
            return _guarded(text, TIME, target)
        case Kind.TIMESTAMP:
            return _guarded(text, f"{DATE}(?:[T ]{TIME})?", target)
        case Kind.INSTANT:
            return _to_instant(text, timezone)
        case _:
            return text
