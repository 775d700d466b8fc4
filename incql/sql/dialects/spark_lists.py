"""Spark's lists and JSON. Few of its aggregates take an array, so they are spelled out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from incql.ir import patterns, types
from incql.sql import nodes
from incql.sql.nodes import Builder, Node, function, invoke, template
from incql.sql.primitives.lists import Loop, Reduction


def _transform(loop: Loop, value: Node) -> Node:
    names = f"({loop.element}, {loop.index})" if loop.index else loop.element
    return template(f"transform(#0, {names} -> #1 )")(loop.items, value)


# One null among arrays would make all of them null.
_flatten = template("flatten(array_compact(#0))")


def _with(values: Node, body: str, *more: Node) -> Node:
    """`body` reads the values that are not null as `incql_all`, which is computed once."""
    return template(f"transform(array(array_compact(#0)), incql_all -> {body})[0]")(values, *more)


def _total(type_name: str, term: str = "incql_one") -> str:
    step = f"CAST(coalesce(incql_sum, 0) + {term} AS {type_name})"
    return f"aggregate(incql_all, CAST(NULL AS {type_name}), (incql_sum, incql_one) -> {step})"


_MEAN = f"{_total('DOUBLE')} / nullif(size(incql_all), 0)"
_VARIANCE = (
    f"CASE WHEN size(incql_all) > 1 THEN transform(array({_MEAN}), incql_mean -> "
    f"{_total('DOUBLE', 'pow(incql_one - incql_mean, 2)')})[0] / (size(incql_all) - 1) END"
)
_PLACE = "((size(incql_all) - 1) * #1 )"
_BELOW, _ABOVE = (f"get(incql_all, CAST({name}{_PLACE} AS INT))" for name in ("floor", "ceil"))
_QUANTILE = (
    f"CASE WHEN {_BELOW} = {_ABOVE} THEN {_BELOW} "
    f"ELSE {_BELOW} * (ceil{_PLACE} - {_PLACE}) + {_ABOVE} * ({_PLACE} - floor{_PLACE}) END"
)
_MODE = (
    "array_min(transform(incql_all, incql_one -> named_struct('rank', -size(filter(incql_all, "
    "incql_other -> incql_other = incql_one)), 'value', incql_one))).value"
)


def _covariance(first: Node, second: Node) -> Node:
    """The two lists are null in the same places."""
    centred = f"transform(incql_all, incql_value -> incql_value - {_MEAN})"
    products = template("zip_with(#0, #1, (incql_a, incql_b) -> incql_a * incql_b)")(
        _with(first, centred), _with(second, centred)
    )
    return _with(products, f"{_total('DOUBLE')} / nullif(size(incql_all) - 1, 0)")


def _sum(values: Node, of: types.DataType | None) -> Node:
    if of is None or not of.is_exact:
        return _with(values, _total("DOUBLE"))
    # At 38 digits, Spark would drop places of the sum to make room for a carry.
    return _with(values, _total(f"DECIMAL(37, {of.scale})"))


_OF_VALUES: dict[str, Builder] = {
    "collect": template("coalesce(#0, array())"),
    "count": template("coalesce(array_size(array_compact(#0)), 0)"),
    "count_distinct": template("coalesce(array_size(array_distinct(array_compact(#0))), 0)"),
    "min": function("array_min"),
    "max": function("array_max"),
    "mean": lambda values: _with(values, _MEAN),
    "mode": lambda values: _with(values, _MODE),
    "variance": lambda values: _with(values, _VARIANCE),
    "stddev": lambda values: _with(values, f"sqrt({_VARIANCE})"),
    "quantile": lambda values, at: _with(invoke("array_sort", values), _QUANTILE, at),
}


def _over_elements(asked: Reduction) -> Node:
    values = asked.values(_transform, _flatten)
    if asked.function == "sum":
        return _sum(values, nodes.type_of(asked.arguments[0]))
    if asked.function == "covariance":
        return _covariance(values, asked.values(_transform, _flatten, 1))
    if asked.function not in _OF_VALUES:
        raise asked.refusal("spark")
    return _OF_VALUES[asked.function](values, *asked.arguments[1:])


def _unnest(items: Node, element: str, index: str) -> list[Node]:
    names = [nodes.identifier(index), nodes.identifier(element)]
    return [exp.Aliases(this=invoke("posexplode_outer", items), expressions=names)]


def _split(text: Node, delimiter: Node) -> Node:
    pieces = [delimiter] if delimiter.is_string else delimiter.expressions
    return invoke("split", text, nodes.string(patterns.escape("".join(p.name for p in pieces))))


# Spark stops reading after the first value. Within an array, it must go on to the mark.
IS_ONE_VALUE = (
    "try_variant_get(try_parse_json('[' || {} || ',\"incql end\"]'), '$[1]', 'string') "
    "<=> 'incql end'"
)

PRIMITIVES: dict[str, Callable[..., Any]] = {
    "over_elements": _over_elements,
    "element_index": lambda index: index,
    "unnest": _unnest,
    "element_at": template(
        "get(#0, try_cast(#1 + CASE WHEN #1 < 0 THEN array_size(#0) ELSE 0 END AS INT))"
    ),
    "index_of": template("array_position(#0, #1) - 1"),
    "list_of_one": function("array"),
    "list_length": function("array_size"),
    "split": _split,
    "as_json": function("parse_json"),
    "parse_json": template(f"IF({IS_ONE_VALUE.format('#0')}, try_parse_json(#0), NULL)"),
    "json_member": template("try_element_at(try_cast(#0 AS MAP<STRING, VARIANT>), #1)"),
    "json_items": template("try_cast(#0 AS ARRAY<VARIANT>)"),
    "json_text": lambda value: nodes.cast(value, "STRING"),
}
