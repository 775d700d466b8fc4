"""The one place that settles a row's outcome: pass, fail, null or NaN."""

from __future__ import annotations

from attrs import evolve, frozen

from incql.checks.assertion import QualityAssertion
from incql.ir.build import FALSE, TRUE, all_of, any_of, is_null, is_true, negated
from incql.ir.expressions import Expr, column_names
from incql.plan.bind.bound import Bound, Taint, merged, tainted
from incql.plan.lower.base import Planning
from incql.plan.lower.wording import Case, taint_cases, violating_taints


@frozen
class Scope:
    """The rows that a check is about.

    `doubt` is true where a NaN or a stray cell leaves the WHERE unknown, or the row has an error
    cell that the check reads: a violation.
    """

    inside: Expr = TRUE
    doubt: Expr = FALSE
    cases: tuple[Case, ...] = ()
    undecided: Expr = FALSE

    @property
    def counted(self) -> Expr:
        return any_of(self.inside, self.doubt)

    def undecided_by(self, *undecided: Expr) -> Expr:
        """True of a row if lost digits decide its scope or, in scope, one of these values."""
        return any_of(self.undecided, all_of(self.inside, any_of(*undecided)))


def scope_of(planning: Planning) -> Scope:
    assertion, scope = planning.assertion, Scope()
    if assertion.filter is not None:
        condition = planning.binder.rows(planning.relation).condition(assertion.filter.node)
        scope = scope_where(condition, assertion)
    if not (errors := _error_cells(planning)):
        return scope
    doubt = any_of(scope.doubt, all_of(scope.inside, tainted(errors)))
    return evolve(scope, doubt=doubt, cases=(*scope.cases, *taint_cases(errors, scope.inside)))


def _error_cells(planning: Planning) -> tuple[Taint, ...]:
    """They violate a check that reads their column, even where the rest of the row settles it."""
    assertion = planning.assertion
    read = {*assertion.target.fields, *column_names(*(each.node for each in assertion.group_by))}
    columns = planning.relation.columns
    faulty = columns.errors
    found = map(columns.names.find, sorted(read) if faulty else ())
    return merged(*(faulty[name] for name in found if name in faulty))


def scope_where(condition: Bound, assertion: QualityAssertion) -> Scope:
    taints = violating_taints(condition, assertion)
    unknown = is_null(condition.value)
    cases = taint_cases(taints, unknown, ", to decide WHERE")
    return Scope(
        condition.value, all_of(unknown, tainted(taints)), tuple(cases), condition.undecided
    )


@frozen
class Outcome:
    """Conditions on a row. Each is true, or else false or null."""

    violation: Expr
    null: Expr
    nan: Expr


def outcome_of(predicate: Bound, scope: Scope, planning: Planning) -> Outcome:
    assertion = planning.assertion
    unknown = is_null(predicate.value)
    has_stray, has_nan = tainted(predicate.strays), tainted(predicate.nans)
    no_stray = negated(is_true(has_stray))
    nan = all_of(unknown, no_stray, has_nan)
    null = all_of(unknown, no_stray, negated(is_true(has_nan)))
    breaks = any_of(
        negated(predicate.value),
        all_of(unknown, tainted(violating_taints(predicate, assertion))),
        FALSE if assertion.null_allowed else null,
    )
    return Outcome(
        violation=any_of(scope.doubt, all_of(scope.inside, breaks)),
        null=all_of(scope.inside, null),
        nan=all_of(scope.inside, nan),
    )
