"""The value of an expression that reads no column, such as `today() - 1`."""

from __future__ import annotations

from contextlib import closing

from incql.engines.registry import start_embedded
from incql.ir import literals, types
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Expr, Literal, column_names, has_aggregate, last_runs
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Project, numbered
from incql.ir.types import Scalar
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.times import Clock
from incql.plan.metrics import ONE_ROW
from incql.sql.dialect import DUCKDB
from incql.sql.render import render


def is_constant(expression: Expr) -> bool:
    return not (column_names(expression) or has_aggregate(expression) or last_runs(expression))


def constant_value(expression: Expr, clock: Clock) -> Scalar:
    """The embedded engine computes it, so that it is what a check would find it to be."""
    printed = shortened(print_expression(expression))
    if not is_constant(expression):
        raise DeclarationError(f"`{printed}` reads rows, and one value is needed here")
    bound = ExpressionBinder(Columns({}), clock, []).bind(expression)
    if isinstance(bound.value, Literal):
        return bound.value.value
    with closing(start_embedded(threads=1)) as engine:
        [(text,)] = engine.fetch(render(Project(ONE_ROW, numbered([bound.text()])), DUCKDB))
    value = (
        text if text is None or bound.type == types.TEXT else literals.parse_as(text, bound.type)
    )
    if value is None:
        raise DeclarationError(f"`{printed}` gives no number, text, date or time")
    return value
