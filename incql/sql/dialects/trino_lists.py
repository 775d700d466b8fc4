"""Trino's lists and JSON. Few of its aggregates take an array, so they are spelled out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve
from sqlglot import exp

from incql.ir import types
from incql.sql import nodes
from incql.sql.dialects.trino_values import let
from incql.sql.nodes import Builder, Node, function, identifier, template
from incql.sql.primitives.lists import Loop, Reduction

_ONLY_ELEMENT = "only_element"
# One call of `sequence` gives 10,000 numbers at most.
_indexes = (
    "slice(flatten(transform(sequence(0, cardinality(#0) / 10000), incql_block -> sequence("
    "incql_block * 10000, least(incql_block * 10000 + 9999, cardinality(#0))))), "
    "1, cardinality(#0))"
)


def _transform(loop: Loop, value: Node) -> Node:
    if loop.index is None:
        return template(f"transform(#0, {loop.element} -> #1 )")(loop.items, value)
    pairs = f"zip_with(#0, {_indexes}, ({loop.element}, {loop.index}) -> #1 )"
    return template(pairs)(loop.items, value)


def _over(body: str, values: str = "#0") -> Builder:
    """`body` reads the values that are not null as `incql_all`."""
    present = f"filter({values}, incql_one -> incql_one IS NOT NULL)"
    return template(let("incql_all", present, body))


def _total(type_name: str, term: str = "incql_one") -> str:
    step = f"CAST(coalesce(incql_sum, 0) + {term} AS {type_name})"
    return (
        f"reduce(incql_all, CAST(NULL AS {type_name}), (incql_sum, incql_one) -> {step}, "
        "incql_sum -> incql_sum)"
    )


_MEAN = f"{_total('DOUBLE')} / cardinality(incql_all)"
_SQUARES = let("incql_mean", _MEAN, _total("DOUBLE", "pow(incql_one - incql_mean, 2)"))
_VARIANCE = f"{_SQUARES} / nullif(cardinality(incql_all) - 1, 0)"
_BELOW, _ABOVE = (f"incql_all[CAST({name}(incql_at) AS BIGINT) + 1]" for name in ("floor", "ceil"))
_BETWEEN = (
    f"CASE WHEN cardinality(incql_all) = 0 THEN NULL WHEN {_BELOW} = {_ABOVE} THEN {_BELOW} "
    f"ELSE {_BELOW} * (ceil(incql_at) - incql_at) + {_ABOVE} * (incql_at - floor(incql_at)) END"
)
# (list, fraction)
quantile_of = _over(
    let("incql_at", "(cardinality(incql_all) - 1) * CAST(#1 AS DOUBLE)", _BETWEEN),
    "array_sort(CAST(#0 AS ARRAY(DOUBLE)))",
)


# Of the map `incql_counts`.
COMMONEST = let(
    "incql_most",
    "array_max(map_values(incql_counts))",
    "array_min(map_keys(map_filter(incql_counts, (incql_one, incql_n) -> incql_n = incql_most)))",
)
_centred = _over(
    let("incql_mean", _MEAN, "transform(incql_all, incql_one -> incql_one - incql_mean)")
)
_products = template("zip_with(#0, #1, (incql_one, incql_other) -> incql_one * incql_other)")


def _covariance(first: Node, second: Node) -> Node:
    """The two lists are null in the same places."""
    products = _products(_centred(first), _centred(second))
    return _over(f"{_total('DOUBLE')} / nullif(cardinality(incql_all) - 1, 0)")(products)


def _sum(values: Node, of: types.DataType | None) -> Node:
    is_exact = of is not None and of.is_exact
    return _over(_total(f"DECIMAL(38, {of.scale})" if of and is_exact else "DOUBLE"))(values)


_OF_VALUES: dict[str, Builder] = {
    "collect": template("coalesce(#0, ARRAY[])"),
    "count": _over("coalesce(cardinality(incql_all), 0)"),
    "count_distinct": _over("coalesce(cardinality(array_distinct(incql_all)), 0)"),
    "min": _over("array_min(incql_all)"),
    "max": _over("array_max(incql_all)"),
    "mean": _over(_MEAN),
    "variance": _over(_VARIANCE),
    "stddev": _over(f"sqrt({_VARIANCE})"),
    "quantile": quantile_of,
    "mode": template(
        let(
            "incql_counts",
            "array_histogram(filter(#0, incql_one -> incql_one IS NOT NULL))",
            COMMONEST,
        )
    ),
}


def _list_of_one(value: Node) -> Node:
    listed = template("ARRAY[ #0 ]")(value)
    listed.meta[_ONLY_ELEMENT] = value
    return listed


def _in_a_chain(parts: Sequence[Loop], value: Node) -> Node:
    """The value that reads these named parts, which a row takes along from one step to the next.

    Lambdas within each other would say it too, but each level multiplies Trino's time to type them.
    """
    row = f"{parts[0].element}_row"
    cells = {part.element: f"{row}[{place}]" for place, part in enumerate(parts, 1)}

    def from_row(node: Node) -> Node:
        is_part = isinstance(node, exp.Column) and node.name in cells
        return nodes.keyword(cells[node.name]) if is_part else node

    first, *others = (part.items.meta[_ONLY_ELEMENT] for part in parts)
    chain = template("ARRAY[ROW(#0)]")(first)
    for place, part in enumerate(others, 1):
        step = f"transform(#0, {row} -> ROW({', '.join([*cells.values()][:place])}, #1))"
        chain = template(step)(chain, part.transform(from_row))
    return template(f"transform(#0, {row} -> #1 )[1]")(chain, value.transform(from_row))


def _over_elements(asked: Reduction) -> Node:
    loops = [each for each in asked.loops if _ONLY_ELEMENT not in each.items.meta]
    flat = asked
    if parts := asked.loops[len(loops) :]:
        flat = evolve(
            asked, loops=loops, arguments=[_in_a_chain(parts, a) for a in asked.arguments]
        )
    values = flat.values(_transform, function("flatten"))
    if asked.function == "covariance":
        return _covariance(values, flat.values(_transform, function("flatten"), 1))
    if asked.function == "sum":
        return _sum(values, nodes.type_of(asked.arguments[0]))
    if asked.function not in _OF_VALUES:
        raise asked.refusal("trino")
    return _OF_VALUES[asked.function](values, *asked.arguments[1:])


def _unnest(items: Node, element: str, index: str) -> list[Node]:
    # UNNEST takes a row apart, so each element goes into one.
    wrapped = "transform(#0, incql_one -> ROW(incql_one))"
    rows = template(f"UNNEST({wrapped}) WITH ORDINALITY AS incql_items( #1, #2 )")
    place = identifier(f"{index}_from_1")
    return [
        exp.Join(this=rows(items, identifier(element), place).this, side="LEFT", on=exp.true()),
        exp.Alias(this=template("#0 - 1")(place), alias=identifier(index)),
    ]


# Trino rounds a fraction to a float. So while it is parsed, each is a string with this mark.
_MARK = "incql-fraction-918273645:"
_TOKEN = r'("(?:[^"\\]++|\\.)*+")|(-?[0-9]+[.eE][0-9eE+-]*)'
_MARKED = (
    f"regexp_replace(incql_json, '{_TOKEN}', "
    f"incql_token -> coalesce(incql_token[1], '\"{_MARK}' || incql_token[2] || '\"'))"
)
_JSON_TEXT = (
    f"coalesce(replace(json_extract_scalar(incql_json, '$'), '{_MARK}'), "
    f"nullif(regexp_replace(json_format(incql_json), '\"{_MARK}([^\"]*)\"', '$1'), 'null'))"
)
_IF_VALID = f"IF(try(json_parse(incql_json)) IS NOT NULL, json_parse({_MARKED}))"

PRIMITIVES: dict[str, Callable[..., Any]] = {
    "over_elements": _over_elements,
    "element_index": lambda index: index,
    "unnest": _unnest,
    "element_at": template("element_at(#0, CASE WHEN #1 < 0 THEN #1 ELSE #1 + 1 END)"),
    "index_of": template("array_position(#0, #1) - 1"),
    "list_of_one": _list_of_one,
    "list_length": function("cardinality"),
    "split": function("split"),
    "as_json": template(let("incql_json", "#0", f"json_parse({_MARKED})")),
    "parse_json": template(let("incql_json", "#0", _IF_VALID)),
    "json_member": template("element_at(try_cast(#0 AS MAP(VARCHAR, JSON)), #1)"),
    "json_items": template("try_cast(#0 AS ARRAY(JSON))"),
    "json_text": template(let("incql_json", "#0", _JSON_TEXT)),
}
