"""All the rows that violate a failed check, each worded as its address would be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import evolve

from incql.ir import types
from incql.ir.build import TRUE, call, case, is_true
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Filter
from incql.plan.bind.bound import merged
from incql.plan.bind.relations import BoundRelation
from incql.plan.lower.aggregated import AggregateCheck, GroupedAggregateCheck
from incql.plan.lower.counting import CountingCheck, RowCheck
from incql.plan.lower.evidence import Case, taint_cases
from incql.runtime.routing import marked_by
from incql.runtime.tasks import Task


def _expected(found: Case) -> Expr:
    if found.bound is None:
        return Literal(found.expected)
    return call("concat", f"{found.expected} ", call("coalesce", found.bound.text, "null"))


WORDING: dict[str, Callable[[Case], Expr]] = {
    "column": lambda found: Literal(found.column),
    "expected": _expected,
    "observed": lambda found: found.observed.text,
}


class ViolatingRows(NamedTuple):
    rows: BoundRelation
    wording: dict[str, Expr]


def violating_rows(task: Task, budget: int | None) -> ViolatingRows:
    """It raises `UnsupportedError` for a check that has no rows to point to."""
    check, rows = task.check, task.relations[0]
    assert check is not None
    if budget is not None and task.sizes and task.sizes[0] > budget:
        rows = rows.prefix(budget)
    if isinstance(check, AggregateCheck):
        if check.rule.culprits:
            check = RowCheck(check.planning, check.rule.culprits)
        elif task.values["faults"]:
            return _worded(rows, check.inputs.fault, _unusable_cells(check))
    rows, violation = marked_by(check, rows)
    cases = []
    if isinstance(check, CountingCheck):
        cases = [*check.scope.cases, *check.cases()]
    elif isinstance(check, GroupedAggregateCheck):
        condition = shortened(print_expression(check.rule.condition.node))
        cases = [*_unusable_cells(check), Case(TRUE, None, f"a group with {condition}")]
    return _worded(rows, violation, cases)


def _unusable_cells(check: AggregateCheck | GroupedAggregateCheck) -> list[Case]:
    read = check.binder.inputs
    taints = merged(*(each.strays for each in read), *(each.all_nans() for each in read))
    nulls = [Case(each.missing(), each.column, "not null") for each in read]
    cases = [*check.scope.cases, *taint_cases(taints, TRUE), *nulls]
    return [each.only(check.inputs.fault) for each in cases]


def _worded(rows: BoundRelation, violation: Expr, cases: Sequence[Case]) -> ViolatingRows:
    wording: dict[str, Expr] = {
        name: Cast(case(*((each.when, word(each)) for each in cases)), types.TEXT)
        for name, word in WORDING.items()
    }
    return ViolatingRows(evolve(rows, node=Filter(rows.node, is_true(violation))), wording)
