"""The two samples that are compared, and how a baseline stands for one."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.checks.drift import BASELINE_COLUMN, BASELINE_PREFIX, BASELINE_ROWS
from incql.frame.column import ColumnExpr
from incql.ir import types
from incql.ir.build import call
from incql.ir.errors import IncqlError, PlanError, in_context
from incql.ir.expressions import Cast, Expr, Literal, column_names
from incql.ir.relations import Filter, Relation
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.bind.relations import BoundRelation


@frozen(eq=False)
class Sample:
    """The values of one side of a comparison."""

    node: Relation
    value: Bound
    groups: Sequence[Bound] = ()
    # How many rows each one stands for.
    weight: Expr = Literal(1)


def is_baseline(relation: BoundRelation) -> bool:
    own = {name for name in relation.columns.by_name if name.startswith(BASELINE_PREFIX)}
    if own and own != {BASELINE_COLUMN, BASELINE_ROWS}:
        raise PlanError(
            "the baseline is damaged, or in a format that this IncQL does not know",
            code="drift.baseline",
            hint="save it again, or upgrade IncQL",
        )
    return bool(own)


def reference_sample(
    relation: BoundRelation,
    rows: ExpressionBinder,
    label: str,
    field: ColumnExpr,
    groups: Sequence[ColumnExpr] = (),
) -> Sample:
    try:
        value, *keys = (rows.bind(each.node) for each in (field, *groups))
    except IncqlError as error:
        raise in_context(error, f"in {label}: ") from None
    if not is_baseline(relation):
        return Sample(relation.node, value, keys)
    names = {relation.columns.names.find(n) for n in column_names(field.node)}
    if groups or len(names) != 1 or None in names:
        raise PlanError(
            "a baseline keeps each column on its own, so it has no groups or combined columns",
            code="drift.baseline",
            hint="compare with the table itself",
        )
    column, weight = (relation.columns.by_name[n].value for n in (BASELINE_COLUMN, BASELINE_ROWS))
    own = Filter(relation.node, call("eq", column, names.pop()))
    return Sample(own, value, weight=Cast(weight, types.INTEGER))
