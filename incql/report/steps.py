"""The steps of a user's plan, in the order in which they were written."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from incql.frame.lazy import LazyFrame
from incql.ir import relations as r
from incql.ir.expressions import Expr, SortKey
from incql.ir.printing import print_expression, print_value, shortened
from incql.ir.types import Scalar
from incql.plan.explanation import outputs_text
from incql.runtime.native_frames import spine
from incql.runtime.routing import Routed

_WIDTH = 200


def step_rows(plan: r.Relation) -> Iterator[tuple[str, str]]:
    for name, arguments in map(_step, reversed(list(spine(plan)))):
        yield name, shortened(arguments, _WIDTH)


def _step(node: r.Relation) -> tuple[str, str]:
    match node:
        case r.Scan(source):
            return "read", source.label
        case Routed(_, checks, part):
            return part, ", ".join(name for name, _ in checks)
        case r.Project(_, outputs, keep):
            return "with_column" if keep else "select", outputs_text(outputs)
        case r.Aggregate(_, keys, outputs):
            return "aggregate", outputs_text(outputs) + f" by {outputs_text(keys)}" * bool(keys)
    name = re.sub(r"(?<=.)(?=[A-Z])", "_", type(node).__name__.removeprefix("Key")).lower()
    stated = [
        (each.name, text)
        for each in attrs.fields(type(node))[1:]
        if (value := getattr(node, each.name)) not in (None, (), False) and (text := _text(value))
    ]
    return name, stated[0][1] if len(stated) == 1 else ", ".join(map("=".join, stated))


def _text(value: object) -> str:
    if isinstance(value, Expr):
        return print_expression(value)
    if isinstance(value, SortKey):
        return print_expression(value.value) + " desc" * value.descending
    if isinstance(value, r.Relation):
        return LazyFrame(value).label
    if isinstance(value, tuple):
        texts = list(filter(None, map(_text, value)))
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
    return print_value(value) if isinstance(value, Scalar) else ""
