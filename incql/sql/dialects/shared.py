"""The defaults that a dialect starts from, so that it lists only its differences."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from incql.sql.dialect import Dialect, Traits, plain_cast
from incql.sql.nodes import Builder, Node, cast, invoke, number, string, template
from incql.sql.primitives import PRIMITIVES

# A primitive is taken over from DuckDB only by name, so that none passes unexamined.
_STANDARD = """and or not eq ne lt le gt ge is_null in case coalesce nullif least greatest add
    subtract multiply negate modulo abs length replace concat count count_distinct mean stddev
    total lag lead row_number translate correlation same float_modulo round sqrt exp contains
    starts_with by_code_point year month day hour minute second sum min max variance covariance"""
STANDARD: dict[str, Builder] = {name: PRIMITIVES[name] for name in _STANDARD.split()}
STANDARD["to_byte"] = lambda code: cast(code, "SMALLINT")

# Engines count characters in 32 bits, and hold no text of this length.
character_count = template("CAST(CASE WHEN #0 > 1000000000 THEN 1000000000 ELSE #0 END AS INT)")


def substring(text: Node, *limits: Node) -> Node:
    return invoke("substring", text, *map(character_count, limits))


def pad_left(text: Node, width: Node, filler: Node) -> Node:
    return invoke("lpad", text, character_count(width), filler)


def split_part(text: Node, delimiter: Node, place: Node) -> Node:
    return invoke("split_part", text, delimiter, character_count(place))


STANDARD |= {"substring": substring, "pad_left": pad_left, "split_part": split_part}
_TYPE_NAMES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "float32": "REAL",
    "float64": "DOUBLE",
    "string": "VARCHAR",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
    "duration": "INTERVAL",
}


def _guards(traits: Traits) -> dict[str, Builder | str]:
    """Where a bad cast gives 0, the usual spellings would take each zero for NaN, and go on."""
    no_nan = {
        "without_nan": lambda value: value,
        "is_nan": template("CASE WHEN #0 IS NOT NULL THEN FALSE END"),
    }
    return {
        **({"without_nan": PRIMITIVES["without_nan"]} if traits.has_nan else no_nan),
        "refuse": PRIMITIVES["refuse"]
        if traits.casts_raise
        else "it cannot stop a query whose answer depends on lost digits",
    }


def dialect_of(
    name: str,
    *,
    traits: Traits,
    primitives: Mapping[str, Builder | str],
    type_names: Mapping[str, str | None],
    **settings: Any,
) -> Dialect:
    """The defaults with these differences. A type that the engine lacks is named None."""
    return Dialect(
        name=name,
        traits=traits,
        primitives={**STANDARD, **_guards(traits), **primitives},
        type_names={of: said for of, said in {**_TYPE_NAMES, **type_names}.items() if said},
        **{"cast": plain_cast, **settings},
    )


def _rounding_error(left: Node, right: float, product: Node, constant: Builder) -> Node:
    """What the float `product` lacks of the true one, exactly, by Dekker's splitting."""
    splitter = float(2**27 + 1)
    right_high = right * splitter - (right * splitter - right)
    high = template("#0 * #1 - (#0 * #1 - #0)")(left, constant(splitter))
    return template("#1 * #2 - #4 + #1 * #3 + (#0 - #1) * #2 + (#0 - #1) * #3")(
        left, high, constant(right_high), constant(right - right_high), product
    )


def float_round(double: str) -> Builder:
    """Round a float's true value, as DuckDB does: 2.675 is a little less, and so gives 2.67."""

    def constant(value: float) -> Node:
        return cast(string(repr(value)), double)

    def build(value: Node, places: Node) -> Node:
        digits = max(-300, min(int(places.name), 300))
        factor, size = float(f"1e{abs(digits)}"), invoke("abs", value)
        there, back = ("#0 * #1", "#0 / #1") if digits >= 0 else ("#0 / #1", "#0 * #1")
        scaled = template(there)(size, constant(factor))
        # Scaling may have rounded up to a half.
        error = _rounding_error(size, factor, scaled, constant) if digits > 0 else number(0)
        whole = template(
            "floor(#0) + CASE sign(#0 - floor(#0) - 0.5) WHEN 1 THEN 1 WHEN -1 THEN 0 "
            "ELSE CASE WHEN #1 < 0 THEN 0 ELSE 1 END END"
        )(scaled, error)
        # A larger float has no such digit to round.
        limit = constant(float(f"{2**53}e{-digits}") if digits > -290 else 1e308)
        return template("CASE WHEN #1 < #2 THEN sign(#0) * #3 ELSE #0 END")(
            value, size, limit, template(back)(whole, constant(factor))
        )

    return build


def replacing(text: Node, *replacements: tuple[str, str]) -> Node:
    """The text after each replacement, written as Java writes them."""
    for pattern, replacement in replacements:
        text = invoke("regexp_replace", text, string(pattern), string(replacement))
    return text


def without_empty_parts(span: Node) -> Node:
    """A span's text, from the form `-1 days -00:00:00`."""
    return replacing(span, (r"^-?0 days | -?00:00:00$", ""), (r"^(-?1) days", "$1 day"))


def java_float_text(value: Node, text: Node, text_type: str) -> Node:
    """From Java's `text` of a float, which has an exponent for other sizes, spelled differently."""
    plain = replacing(cast(cast(text, "DECIMAL(38, 21)"), text_type), (r"(\.[0-9]+?)0*$", "$1"))
    other = replacing(
        text,
        (r"(?:\.0)?E", "e+"),
        (r"\+-", "-"),
        (r"e-([0-9])$", "e-0$1"),
        ("Infinity", "inf"),
    )
    choice = "CASE WHEN abs(#0) >= CAST(1e-4 AS REAL) AND abs(#0) < 1e16 THEN #1 ELSE #2 END"
    return template(choice)(value, plain, other)
