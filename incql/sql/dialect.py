"""A dialect: the table of one engine's differences."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from decimal import Decimal

from attrs import frozen
from sqlglot import exp

from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Call, Cast, Expr, OverElements
from incql.ir.types import INT64_DIGITS, DataType, Kind
from incql.sql import nodes
from incql.sql.nodes import Builder, Node
from incql.sql.primitives import PRIMITIVES


def pinning(volatile: str) -> Callable[[Node], None]:
    """No filter is pushed through a value that could be different each time it is computed."""
    pinned = nodes.template(f"CASE WHEN {volatile} >= 0 THEN #0 END")

    def fence(select: Node) -> None:
        for output in select.expressions:
            if isinstance(output, exp.Alias) and not isinstance(output.this, exp.Column):
                output.set("this", pinned(output.this))

    return fence


@frozen(kw_only=True)
class Traits:
    """What an engine declares of itself. The conformance suite holds it to the first two."""

    # Whether its floats can be NaN.
    has_nan: bool = True
    # Whether a cast of text that spells no number ends the query, with an error that quotes it.
    casts_raise: bool = True
    # Whether all the queries of a transaction see the tables as they were at its start.
    has_snapshots: bool = True


@frozen(eq=False)
class Dialect:
    name: str  # sqlglot's name for it.
    # A primitive that is absent, or text that says why, is unsupported.
    primitives: Mapping[str, Builder | str]
    type_names: Mapping[str, str]
    # A cast of a rendered value from no known type; the flag asks for null where it fails.
    cast: Callable[[Dialect, Node, DataType, bool], Node]
    string: Callable[[str], Node] = nodes.string
    number: Callable[[Decimal], Node] = lambda value: nodes.number(f"{value:f}")
    # What a value becomes as it leaves the engine.
    delivered: Callable[[Node], Node] = lambda value: value
    # The most entries in a select list.
    max_columns: int | None = None
    # Whether its builders ask `nodes.type_of` for the types of their arguments.
    asks_for_types: bool = False
    # What orders a window that has no order, where the engine insists on one.
    any_order: str | None = None
    # The primitives whose spelling repeats an argument; `try_cast` is a cast that may give null.
    repeating: frozenset[str] = frozenset({"float_text"})
    # An engine puts an inner query's expressions in the place of their columns: in a filter that
    # it pushes down, or everywhere. `fence` changes that query so that it does not.
    fence: Callable[[Node], None] = pinning("random()")
    unfolds_everywhere: bool = False
    traits: Traits = Traits()

    def repeats_operands(self, node: Expr) -> bool:
        if isinstance(node, OverElements):
            return True
        if isinstance(node, Cast):
            return node.or_null and "try_cast" in self.repeating
        return isinstance(node, Call) and node.function in self.repeating

    def type_name(self, of: DataType) -> str:
        if of.kind is Kind.DECIMAL or (of.kind is Kind.INTEGER and of.precision > INT64_DIGITS):
            return f"DECIMAL({of.precision}, {of.scale})"
        name = self.type_names.get(f"{of.kind}{of.bits or of.scale or ''}")
        if name is None:
            raise self.refusal(f"it has no type for a {of}")
        return name

    def refusal(self, reason: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self.name} cannot do this exactly: {reason}", code="engine.unsupported"
        )


def plain_cast(dialect: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
    if target.kind in (Kind.STRUCT, Kind.OTHER, Kind.NULL):
        return value
    return nodes.cast(value, dialect.type_name(target), or_null=or_null)


def _string(text: str) -> Node:
    """A NUL character would end the query's text."""
    if "\0" not in text:
        return nodes.string(text)
    pieces = exp.Array(expressions=list(map(nodes.string, text.split("\0"))))
    return nodes.invoke("array_to_string", pieces, nodes.invoke("chr", nodes.number(0)))


DUCKDB = Dialect(
    name="duckdb",
    primitives=PRIMITIVES,
    type_names={
        "boolean": "BOOLEAN",
        "integer": "BIGINT",
        "float32": "FLOAT",
        "float64": "DOUBLE",
        "string": "VARCHAR",
        "date": "DATE",
        "datetime": "TIMESTAMP",
        "instant": "TIMESTAMPTZ",
        "time": "TIME",
        "datetime9": "TIMESTAMP_NS",
        "instant9": "TIMESTAMPTZ_NS",
        "time9": "TIME_NS",
        "duration": "INTERVAL",
    },
    cast=plain_cast,
    string=_string,
)
