"""The lists and JSON paths of users' SQL."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from incql.frame.column import ColumnExpr, call_function
from incql.ir.expressions import Literal
from incql.sql.parse_functions import Translate, refusal


def _subscript(node: Any, value: Translate) -> ColumnExpr:
    """DuckDB and PostgreSQL count from 1, as Spark does in `element_at`."""
    first = node.args.get("offset") or node.args.get("source_offset") or 0
    index = value(node.expressions[0]).node if len(node.expressions) == 1 else None
    given = index.value if isinstance(index, Literal) else None
    if isinstance(given, str):
        return value(node.this).field(given)
    if type(given) is not int or 0 <= given < first:
        raise refusal(f"a subscript that is no constant from {first} on")
    return value(node.this)[given if given < 0 else given - first]


def _json_path(node: Any, value: Translate) -> ColumnExpr:
    steps = []
    parts = node.expression.expressions if isinstance(node.expression, exp.JSONPath) else [None]
    for part in parts:
        if isinstance(part, exp.JSONPathRoot):
            continue
        if not isinstance(part, exp.JSONPathKey | exp.JSONPathSubscript) or not isinstance(
            part.this, str | int
        ):
            raise refusal("a JSON path with anything but constant keys and indexes")
        steps.append(f"[{json.dumps(part.this, ensure_ascii=False)}]")
    is_cast = type(node.this) is exp.Cast and node.this.is_type("json", "jsonb")
    text = node.this.this if is_cast else node.this
    return call_function("json_value", value(text), "$" + "".join(steps))


def _split(node: Any, value: Translate) -> ColumnExpr:
    delimiter = value(node.expression).node
    text = delimiter.value if isinstance(delimiter, Literal) else None
    if isinstance(node, exp.RegexpSplit) and isinstance(text, str):
        is_plain = re.fullmatch(r"(?:[^\\^$.|?*+()\[\]{}]|\\[^\w\s])+", text)
        text = re.sub(r"\\(.)", r"\1", text) if is_plain else None
    if not isinstance(text, str) or node.args.get("limit") or node.args.get("null"):
        raise refusal("a split by anything but a constant, plain delimiter")
    return call_function("split", value(node.this), text)


def _size(node: Any, value: Translate) -> ColumnExpr:
    return value(node.this).length()


def _contains(node: Any, value: Translate) -> ColumnExpr:
    items = value(node.this)
    has_it = (items.each() == value(node.expression)).count_if() > 0
    return items.is_null().if_else(None, has_it)


RULES: dict[type[Any], Callable[[Any, Translate], ColumnExpr]] = {
    exp.Bracket: _subscript,
    exp.Dot: lambda node, value: value(node.this).field(_field_name(node.expression)),
    exp.JSONExtract: _json_path,
    exp.JSONExtractScalar: _json_path,
    exp.Split: _split,
    exp.StringToArray: _split,
    exp.RegexpSplit: _split,
    exp.ArraySize: _size,
    exp.ArrayContains: _contains,
    exp.ArrayMin: lambda node, value: value(node.this).each().min(),
    exp.ArrayMax: lambda node, value: value(node.this).each().max(),
}


def _field_name(node: Any) -> str:
    if not isinstance(node, exp.Identifier):
        raise refusal(f"`.{node.sql()}`")
    return str(node.name)
