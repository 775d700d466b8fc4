"""A bound plan as an indented tree."""

from __future__ import annotations

from incql.ir import relations as r
from incql.ir.expressions import Column
from incql.ir.printing import print_expression, shortened

_WIDTH = 160


def outputs_text(outputs: r.Outputs) -> str:
    return ", ".join(n if v == Column(n) else f"{n} = {print_expression(v)}" for n, v in outputs)


def _headline(node: r.Relation) -> str:
    match node:
        case r.Table(_, label):
            return f"scan {label}"
        case r.Filter(_, condition):
            return f"filter {print_expression(condition)}"
        case r.Project(_, outputs, keep):
            return f"{'with' if keep else 'select'} {outputs_text(outputs)}"
        case r.Aggregate(_, keys, outputs):
            by = f" by {outputs_text(keys)}" if keys else ""
            return f"aggregate{by}: {outputs_text(outputs)}"
        case r.Sort(_, keys):
            return f"sort {', '.join(print_expression(key.value) for key in keys)}"
        case r.Limit(_, count, offset):
            return f"limit {count}" + (f" after {offset}" if offset else "")
        case r.Join(_, _, how, condition):
            return f"{how} join on {print_expression(condition)}"
    return type(node).__name__.lower()


def plan_lines(node: r.Relation, depth: int = 0) -> list[str]:
    own = "  " * depth + shortened(_headline(node), _WIDTH)
    return [own, *(line for source in node.inputs for line in plan_lines(source, depth + 1))]
