"""PostgreSQL's differences.

Text columns are read under the collation "C", so that they compare by code point.
"""

from __future__ import annotations

import re
from functools import reduce

from attrs import evolve
from sqlglot import exp

from incql.ir.types import INT64_DIGITS, Kind, widest
from incql.sql import nodes
from incql.sql.dialect import Dialect, Traits
from incql.sql.dialects import postgres_lists, shared
from incql.sql.dialects.postgres_casts import postgres_cast
from incql.sql.nodes import Builder, Node, function, identifier, infix, invoke, template

_NAN, _INFINITY = "CAST('NaN' AS FLOAT8)", "CAST('Infinity' AS FLOAT8)"


def _same(left: Node, right: Node) -> Node:
    """IS NOT DISTINCT FROM forces a nested loop. Arrays hash, and hold nulls equal."""
    sides = [nodes.type_of(left), nodes.type_of(right)]
    of = widest(sides)
    if of is None or None in sides or of.kind in (Kind.STRUCT, Kind.OTHER):
        return infix(exp.NullSafeEQ)(left, right)
    is_wide = of.kind is Kind.DECIMAL or of.precision > INT64_DIGITS
    name = "NUMERIC" if is_wide else POSTGRES.type_name(of)
    return template(f"ARRAY[CAST(#0 AS {name})] = ARRAY[CAST(#1 AS {name})]")(left, right)


def _pattern(pattern: Node, form: str = "{}") -> Node:
    spelled = re.sub(r"\\.", lambda m: r"\Z" if m[0] == r"\z" else m[0], pattern.name)
    return nodes.string(form.format(spelled))


def _zone(zone: Node) -> Node:
    # Without the colon, a name such as CET is an abbreviation, which has no summer time.
    return zone if "/" in zone.name or zone.name == "UTC" else nodes.string(f":{zone.name}")


def _part(name: str) -> Builder:
    return template(f"CAST(floor(date_part('{name}', #0)) AS BIGINT)")


def _extreme(name: str, of_booleans: str) -> Builder:
    return lambda value: invoke(
        of_booleans if nodes.kind_of(value) is Kind.BOOLEAN else name, value
    )


def _unless_float(name: str) -> Builder:
    """For an integer, PostgreSQL would choose the function of floats."""
    return lambda value: invoke(
        name, nodes.cast(value, "NUMERIC") if nodes.kind_of(value) is Kind.INTEGER else value
    )


_float_text = template(
    "CASE WHEN #0 = 'NaN' THEN 'NaN' "
    "WHEN abs(#0) >= 1e16 OR (abs(#0) < CAST(1e-4 AS REAL) AND #0 <> 0) "
    "THEN replace(CAST(#0 AS TEXT), 'Infinity', 'inf') "
    "WHEN #0 = 0 THEN CAST(#0 AS TEXT) || '.0' "
    "ELSE CAST(CAST(CAST(#0 AS TEXT) AS NUMERIC) AS TEXT) "
    "|| CASE WHEN #0 = trunc(#0) THEN '.0' ELSE '' END END"
)
# It raises for each result that is not finite, and for one too small to hold.
_power = template(
    f"CASE WHEN #0 IS NULL OR #1 IS NULL THEN NULL WHEN #0 = 0 AND #1 < 0 THEN {_INFINITY} "
    f"WHEN #0 = 0 OR abs(#0) >= {_INFINITY} OR abs(#1) >= {_INFINITY} "
    f"THEN CASE WHEN #0 = -{_INFINITY} AND #1 <> trunc(#1) THEN power(abs(#0), #1) "
    "ELSE power(#0, #1) END "
    f"WHEN #0 < 0 AND #1 <> trunc(#1) THEN {_NAN} "
    "WHEN #1 * ln(abs(#0)) > 709.782712893384 "
    f"THEN CASE WHEN #0 < 0 AND #1 / 2 <> trunc(#1 / 2) THEN -1 ELSE 1 END * {_INFINITY} "
    "WHEN #1 * ln(abs(#0)) < -745.13 THEN 0 ELSE power(#0, #1) END"
)
_quantile = template("percentile_cont(#1) WITHIN GROUP (ORDER BY #0)")
_NO_UNICODE_LOCALE = "the server has no UTF-8 locale, which letter case needs"

PRIMITIVES: dict[str, Builder | str] = {
    **postgres_lists.PRIMITIVES,
    "same": _same,
    # sqlglot would add a cast to a double, even where the operands are single floats.
    "divide": lambda *floats: reduce(template("#0 / #1"), floats),
    "float_modulo": "it has no remainder of floats",
    "float_round": shared.float_round("FLOAT8"),
    "floor": _unless_float("floor"),
    "ceil": _unless_float("ceil"),
    "sqrt": template(f"sqrt(CASE WHEN #0 < 0 THEN {_NAN} ELSE #0 END)"),
    "ln": template(f"CASE WHEN #0 < 0 THEN {_NAN} WHEN #0 = 0 THEN -{_INFINITY} ELSE ln(#0) END"),
    "exp": template(
        f"CASE WHEN #0 > 709.782712893384 THEN abs(#0) + {_INFINITY} "
        "WHEN #0 < -745.13 THEN 0 ELSE exp(#0) END"
    ),
    "power": _power,
    "is_nan": template(f"#0 = {_NAN}"),
    "float_text": _float_text,
    "lower": _NO_UNICODE_LOCALE,
    "upper": _NO_UNICODE_LOCALE,
    "trim": function("btrim"),
    "contains": template("strpos(#0, #1) > 0"),
    "ends_with": template("right(#0, length(#1)) = #1"),
    "by_code_point": template('#0 COLLATE "C"'),
    "full_match": lambda text, pattern: template("#0 ~ #1")(text, _pattern(pattern, "^(?:{})$")),
    "search": lambda text, pattern: template("#0 ~ #1")(text, _pattern(pattern)),
    "regexp_extract": lambda text, pattern: template("coalesce(substring(#0, #1), left(#0, 0))")(
        text, _pattern(pattern, "({})")
    ),
    **{name: _part(name) for name in ("year", "month", "day", "hour", "minute", "second")},
    "weekday": _part("isodow"),
    "to_instant": lambda time, zone: invoke("timezone", _zone(zone), nodes.cast(time, "TIMESTAMP")),
    "to_local": lambda instant, zone: invoke("timezone", _zone(zone), instant),
    "add_days": template("#0 + CAST(#1 AS INTEGER)"),
    "days_between": template("#1 - #0"),
    "microseconds": template("#0 * INTERVAL '1 microsecond'"),
    "field": "its composite and JSON columns are read as a whole",
    "min": _extreme("min", "bool_and"),
    "max": _extreme("max", "bool_or"),
    "quantile": _quantile,
    "replace_matches": lambda text, pattern, replacement: template(
        r"regexp_replace(#0, #1, replace(#2, '\', '\\'), 'g')"
    )(text, _pattern(pattern), replacement),
    "regexp_group": lambda text, pattern, group: template(
        "coalesce((regexp_match(#0, #1))[#2], left(#0, 0))"
    )(text, _pattern(pattern), group),
    "preferred_group": "it takes the longest match, where this pattern prefers another",
    "normalize": template("normalize(#0)"),
    "date_trunc": template("date_trunc(#1, CAST(#0 AS TIMESTAMP))"),
    "add_months": template("#0 + #1 * INTERVAL '1 month'"),
    "mode": template("mode() WITHIN GROUP (ORDER BY #0)"),
    "struct_of": "it reads no JSON files",
    "approx_count_distinct": shared.STANDARD["count_distinct"],
    "approx_quantile": _quantile,
    "epoch_microseconds": template("CAST(extract(epoch FROM #0) * 1000000 AS BIGINT)"),
}


def _fence(select: Node) -> None:
    if not select.args.get("offset"):
        select.set("offset", exp.Offset(expression=nodes.number(0)))


POSTGRES = shared.dialect_of(
    "postgres",
    traits=Traits(),
    primitives=PRIMITIVES,
    type_names={"float64": "FLOAT8", "string": "TEXT", "instant": "TIMESTAMPTZ"},
    cast=postgres_cast,
    max_columns=1664,
    asks_for_types=True,
    repeating=frozenset(
        ("try_cast", "float_text", "float_round", "sqrt", "ln", "exp", "power", "substring")
    ),
    fence=_fence,
    unfolds_everywhere=True,
)

_NEED_UNICODE = ("length", "substring", "trim", "by_code_point", "full_match", "search")


def for_server(encoding: str, unicode_collation: str | None) -> Dialect:
    """The dialect of one database. "C" knows the case of ASCII alone, so case needs a locale."""
    changed: dict[str, Builder | str] = {}
    if encoding != "UTF8":
        changed = dict.fromkeys(_NEED_UNICODE, f"the database's encoding is {encoding}, not UTF8")
    elif unicode_collation is not None:
        locale = identifier(unicode_collation)
        lower = template('lower(#0 COLLATE #1) COLLATE "C"')
        upper = template("upper(replace(#0, 'ß', 'ẞ') COLLATE #1) COLLATE \"C\"")
        changed = {
            "lower": lambda text: lower(text, locale),
            "upper": lambda text: upper(text, locale),
        }
    return evolve(POSTGRES, primitives={**POSTGRES.primitives, **changed})
