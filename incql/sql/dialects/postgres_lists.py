"""PostgreSQL's lists and JSON. An array of several dimensions is the list of all its elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from incql.sql import nodes
from incql.sql.nodes import Node, function, identifier, template
from incql.sql.primitives.lists import Reduction

_STRING = r'"(?:[^"\\\u0001-\u001f]|\\["\\/bfnrt]|\\u(?!0000)[0-9A-Fa-f]{4})*"'
_SCALAR = r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
# In what is left of a text, `"` is a string and `0` any other value.
_CONTAINER = r'\[(?:["0](?:,["0])*)?\]|\{(?:":["0](?:,":["0])*)?\}'
# Before version 16 there is no test for JSON, so values are folded up until one or none is left.
_is_json = template(
    "WITH RECURSIVE incql_json(rest) AS (SELECT translate(regexp_replace(regexp_replace(#0, "
    f"'{_STRING}|(\"|$)', '\"\\1\\1', 'g'), '{_SCALAR}', '0', 'g'), E' \\t\\r\\n', '') "
    f"UNION ALL SELECT regexp_replace(rest, '{_CONTAINER}', '0', 'g') FROM incql_json "
    f"WHERE rest ~ '{_CONTAINER}') SELECT bool_or(rest IN ('0\"', '\"\"')) FROM incql_json"
)


def _over_elements(asked: Reduction) -> Node:
    """The values are columns of a query of their own, or the aggregate could be the outer one's."""
    columns = {
        place: nodes.typed(exp.Column(this=identifier(f"v{place}")), nodes.type_of(value))
        for place, value in enumerate(asked.arguments)
        if not (place and asked.function == "quantile")
    }
    is_listed = asked.function == "collect"
    indexes = [
        loop.index or (f"incql_place{depth}" if is_listed else None)
        for depth, loop in enumerate(asked.loops)
    ]
    parts = [
        template(
            f"unnest(#0) {'WITH ORDINALITY' if index else ''} "
            f"AS {loop.element}s({', '.join(filter(None, (loop.element, index)))})"
        )(loop.items).this
        for loop, index in zip(asked.loops, indexes, strict=True)
    ]
    values = [exp.Alias(this=asked.arguments[p], alias=c.this.copy()) for p, c in columns.items()]
    rows = exp.Select(
        expressions=values or [nodes.number(1)],
        from_=exp.From(this=parts[0]),
        joins=[exp.Join(this=part) for part in parts[1:]],
    )
    if is_listed:
        rows.set("order", exp.Order(expressions=[nodes.keyword(str(each)) for each in indexes]))
        return nodes.invoke("ARRAY", rows)
    value = asked.aggregate(*(columns.get(p, each) for p, each in enumerate(asked.arguments)))
    return template("SELECT #0 FROM #1 AS incql_values")(value, rows)


def _unnest(items: Node, element: str, index: str) -> list[Node]:
    # Functions of sets in one select list run side by side, and the shorter is padded with null.
    rows = template("CASE WHEN cardinality(#0) > 0 THEN cardinality(#0) ELSE 1 END")(items)
    places = template("generate_series(0, cardinality(#0) - 1)")(items)
    return [
        exp.Alias(this=value, alias=identifier(name))
        for value, name in (
            (nodes.invoke("unnest", items), element),
            (places, index),
            (nodes.invoke("generate_series", nodes.number(1), rows), f"{index}_padding"),
        )
    ]


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "over_elements": _over_elements,
    "element_index": template("#0 - 1"),
    "unnest": _unnest,
    # A subscript would depend on the array's lower bound and dimensions.
    "element_at": template(
        "SELECT incql_at FROM unnest(#0) WITH ORDINALITY AS incql_ats(incql_at, incql_place) "
        "WHERE incql_place - 1 = #1 + CASE WHEN #1 < 0 THEN cardinality(#0) ELSE 0 END"
    ),
    "index_of": template("array_position(#0, #1) - 1"),
    "list_of_one": template("ARRAY[ #0 ]"),
    "list_length": function("cardinality"),
    "split": template("CASE WHEN #0 = '' THEN ARRAY[#0] ELSE string_to_array(#0, #1) END"),
    "as_json": lambda text: nodes.cast(text, "JSONB"),
    "parse_json": lambda text: template("CASE WHEN #0 THEN CAST(#1 AS JSONB) END")(
        _is_json(text), text
    ),
    "json_member": template("#0 -> CAST(#1 AS TEXT)"),
    "json_items": template(
        "CASE WHEN jsonb_typeof(#0) = 'array' THEN ARRAY(SELECT jsonb_array_elements(#0)) END"
    ),
    "json_text": template("(#0 #>> '{}') COLLATE \"C\""),
}
