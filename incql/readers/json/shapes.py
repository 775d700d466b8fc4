"""The types of the JSON arrays and objects that a column keeps as text.

A shape is the type of a plain value, a list of one shape, or a map of shapes. None is any JSON.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import reduce

from attrs import evolve

from incql.ir import types
from incql.ir.tables import LoadedTable

# A fraction is read exactly, whatever its digits.
_FRACTION = types.decimal(types.MAX_PRECISION, 9)
# As DuckDB and Spark name them.
_PLAIN = {
    **dict.fromkeys(("VARCHAR", "STRING"), types.TEXT),
    **dict.fromkeys(("BIGINT", "UBIGINT"), types.INTEGER),
    **dict.fromkeys(("DOUBLE", "DECIMAL"), _FRACTION),
    "BOOLEAN": types.BOOLEAN,
}
_DEEPEST = 16
_TOKEN = re.compile(r"`((?:[^`]|``)*)`|(\w+)(?:\([0-9, ]*\))?|([<>])")


def of_structure(structure: object, depth: int = 0) -> object:
    """The shape of what DuckDB's `json_structure` tells."""
    if isinstance(structure, str) or depth > _DEEPEST:
        return _PLAIN.get(structure) if isinstance(structure, str) else None
    if isinstance(structure, list):
        return [of_structure(structure[0], depth + 1) if structure else None]
    assert isinstance(structure, dict)
    return {key: of_structure(each, depth + 1) for key, each in structure.items()} or None


def of_variant_schema(schema: str) -> object:
    """The shape of a type that Spark spells as `ARRAY<OBJECT<price: DECIMAL(3,1)>>`."""
    return of_structure(_structure(_TOKEN.finditer(schema)))


def _structure(tokens: Iterator[re.Match[str]]) -> object:
    name = next(tokens)[2]
    if name not in ("ARRAY", "OBJECT"):
        return name
    next(tokens)
    if name == "ARRAY":
        element = _structure(tokens)
        next(tokens)
        return [element]
    members = {}
    while not (key := next(tokens))[3]:
        members[key[2] or key[1].replace("``", "`")] = _structure(tokens)
    return members


def common(*shapes: object) -> object:
    """The shape that the values of several files have."""

    def both(a: object, b: object) -> object:
        if isinstance(a, list) and isinstance(b, list):
            return [both(a[0], b[0])]
        if isinstance(a, dict) and isinstance(b, dict):
            return a | b | {key: both(a[key], b[key]) for key in a.keys() & b.keys()}
        return a if a == b else None

    return reduce(both, shapes)


def with_shapes(table: LoadedTable, shapes: Mapping[str, object]) -> LoadedTable:
    """`shapes` has the columns in which some cell is an array or an object."""
    columns = (
        evolve(column, type=types.json_type(shapes[column.name]))
        if column.name in shapes and column.type == types.TEXT
        else column
        for column in table.columns
    )
    return evolve(table, columns=tuple(columns))
