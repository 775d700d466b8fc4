"""The primitives of lists and JSON. An index counts from 0."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import frozen
from sqlglot import exp

from incql.ir.errors import UnsupportedError
from incql.sql.nodes import (
    Builder,
    Node,
    function,
    identifier,
    invoke,
    number,
    string,
    template,
)


@frozen(eq=False)
class Loop:
    """A rendered list, and the names of an element and of its index, if anything reads that."""

    items: Node
    element: str
    index: str | None


@frozen(eq=False)
class Reduction:
    """An aggregate over the elements of nested lists, from the outermost in."""

    function: str
    # How the engine spells that aggregate over rows.
    aggregate: Builder
    arguments: Sequence[Node]
    loops: Sequence[Loop]

    def values(
        self, transform: Callable[[Loop, Node], Node], flatten: Builder, place: int = 0
    ) -> Node:
        """One list of the aggregate's argument in that place."""
        values = transform(self.loops[-1], self.arguments[place] if self.arguments else number(1))
        for loop in reversed(self.loops[:-1]):
            values = flatten(transform(loop, values))
        return values

    def refusal(self, engine: str) -> UnsupportedError:
        return UnsupportedError(
            f"{engine} has no {self.function}() of a list's elements",
            code="engine.unsupported",
            hint="explode() the list first",
        )


def _with_lambda(name: str, loop: Loop, value: Node) -> Node:
    names = ", ".join(filter(None, (loop.element, loop.index)))
    return template(f"{name}( #0, lambda {names}: #1 )")(loop.items, value)


def _transform(loop: Loop, value: Node) -> Node:
    if isinstance(value, exp.Column) and value.name == loop.element:
        return loop.items
    return _with_lambda("list_transform", loop, value)


_OF_LIST = {
    "collect": template("coalesce(#0, [])"),
    "count": template("coalesce(list_count(#0), 0)"),
    "count_distinct": template("coalesce(list_unique(#0), 0)"),
    # Of the commonest values, it takes the first.
    "mode": template("list_mode(list_sort(#0))"),
}
# The two lists are null in the same places.
_covariance = template(
    "list_sum(list_transform(#0, lambda incql_one, incql_at: (incql_one - list_avg(#0)) "
    "* (list_extract(#1, incql_at) - list_avg(#1)))) / nullif(list_count(#0) - 1, 0)"
)


def _counted_condition(asked: Reduction) -> Node | None:
    """That of a count of the elements of one list for which a condition is true."""
    counted = asked.arguments[0] if asked.function == "count" and asked.arguments else None
    if asked.loops[1:] or not isinstance(counted, exp.Case) or counted.args.get("default"):
        return None
    branch, *others = counted.args["ifs"]
    return None if others or not isinstance(branch.args["true"], exp.Literal) else branch.this


def _over_elements(asked: Reduction) -> Node:
    if (condition := _counted_condition(asked)) is not None:
        # A filter is quicker than an aggregate of a list.
        kept = _with_lambda("list_filter", asked.loops[0], condition)
        return template("coalesce(len(#0), 0)")(kept)
    values = asked.values(_transform, function("flatten"))
    if asked.function in _OF_LIST:
        return _OF_LIST[asked.function](values)
    if asked.function == "covariance":
        return _covariance(values, asked.values(_transform, function("flatten"), 1))
    spelled = asked.aggregate(*asked.arguments)
    is_plain = isinstance(spelled, exp.Anonymous) and spelled.expressions[0] is asked.arguments[0]
    if not is_plain or (asked.arguments[1:] and asked.function != "quantile"):
        raise asked.refusal("duckdb")
    return invoke("list_aggregate", values, string(spelled.name), *asked.arguments[1:])


def _unnest(items: Node, element: str, index: str) -> list[Node]:
    padded = template("CASE WHEN len(#0) > 0 THEN #0 ELSE [NULL] END")(items)
    places = template("CASE WHEN len(#0) > 0 THEN range(len(#0)) ELSE [NULL] END")(items)
    return [
        exp.Alias(this=invoke("unnest", each), alias=identifier(name))
        for each, name in ((padded, element), (places, index))
    ]


# DuckDB rounds a long fraction to a float, but keeps the digits of one that overflows. So each
# has this exponent for as long as it is parsed. Its likes within strings get it and lose it too.
OVERFLOW_MARK = "e+918273645"
_LONG_FRACTION = r"([0-9]{8}\.[0-9]+|\.[0-9]{8,})([ \t\r\n]*(?:[,}\]]|$))"
_marked = template(f"regexp_replace(#0, '{_LONG_FRACTION}', '\\1{OVERFLOW_MARK}\\2', 'g')")


def pointer_step(key: str) -> str:
    """The key as a step of a JSON pointer."""
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _json_member(value: Node, key: Node) -> Node:
    # A pointer is the one path that takes any key, but it also takes digits for an index.
    pointer = string(pointer_step(key.name))
    member = invoke("json_extract", value, pointer)
    if not key.name.isdigit():
        return member
    return template("CASE WHEN json_type(#0) = 'OBJECT' THEN #1 END")(value, member)


PRIMITIVES: dict[str, Callable[..., Any]] = {
    # A `Reduction`. A null list has no elements. `collect` gives the values themselves, in order.
    "over_elements": _over_elements,
    # The index of an element, from the name that its `Loop` gives it.
    "element_index": template("#0 - 1"),
    # (list, two names): the select list that gives a row for each element, with it and its index.
    # A list with no elements gives one row of nulls.
    "unnest": _unnest,
    # Null past the ends. A negative index counts from the end, so that -1 is the last.
    "element_at": template("list_extract(#0, CASE WHEN #1 < 0 THEN #1 ELSE #1 + 1 END)"),
    # (list, value): the index of the first element that equals a value which the list has.
    "index_of": template("list_position(#0, #1) - 1"),
    "list_of_one": function("list_value"),
    "list_length": function("len"),
    # The parts between the occurrences of a constant, plain delimiter. Empty text has one part.
    "split": function("string_split"),
    # The engine's own form of a JSON text. `parse_json` gives null where the text is no JSON.
    "as_json": _marked,
    "parse_json": lambda text: template("CASE WHEN json_valid(#0) THEN #1 END")(
        text, _marked(text)
    ),
    # The value of a constant key; null where there is none, and for anything but an object.
    "json_member": _json_member,
    # The list of an array's values; null for anything else.
    "json_items": template("CASE WHEN json_type(#0) = 'ARRAY' THEN json_extract(#0, '$[*]') END"),
    # A string without its quotes, null for JSON's null, and any other value as JSON.
    "json_text": template(f"replace(json_extract_string(#0, '$'), '{OVERFLOW_MARK}', '')"),
}
