"""Checks that give each row an outcome and count the violations, in all or for each group."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from incql.checks.assertion import Tolerance, limits_of, states_limit
from incql.checks.observation import QualityMetric
from incql.checks.rules import RowRule
from incql.ir import types
from incql.ir.build import FALSE, TRUE, all_of, any_of, call, count_where, total
from incql.ir.expressions import Cast, Column, Expr, Literal
from incql.ir.relations import Aggregate, Filter, Relation
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.bind.keys import key_of
from incql.plan.bind.precision import refusing_rows
from incql.plan.bind.relations import RelationBinder, grouping
from incql.plan.lower.base import (
    Listing,
    LoweredCheck,
    Marked,
    Measure,
    Planning,
    Values,
    Verdict,
    counts,
    empty_scope,
    is_tolerated,
    only_nulls,
    only_warns,
    violation_metrics,
)
from incql.plan.lower.joining import KeySet
from incql.plan.lower.outcome import Outcome, outcome_of, scope_of
from incql.plan.lower.wording import Case, row_cases
from incql.plan.metrics import States, metrics_in


def tallied_by_group(
    node: Relation,
    groups: Mapping[str, Bound],
    tallies: Sequence[Mapping[str, Expr]],
    binder: RelationBinder,
) -> tuple[Aggregate, list[dict[str, Expr]]]:
    """One row for each group, and the column in it of each tally of each check."""
    keys: dict[Expr, Bound] = {Column(name): key for name, key in groups.items()}
    grouped = grouping(node, keys, binder)
    values = (value for each in tallies for value in each.values())
    states = States(metrics_in(grouped.node, values, grouped.parts))
    return states.measured, [{n: states.finished(v) for n, v in each.items()} for each in tallies]


class CountingCheck(LoweredCheck):
    """A check that gives each row an outcome, and counts the violations.

    A subclass sets `predicate`, over the columns that `prepared` gives each row.
    """

    predicate: Bound
    # The metrics that report the rows whose outcome is null, and NaN.
    null_metrics: tuple[str, ...] = ("null_count",)
    nan_metrics: tuple[str, ...] = ("nan_count",)

    def __init__(self, planning: Planning) -> None:
        super().__init__(planning)
        self.scope = scope_of(planning)
        self.groups = planning.labelled(planning.assertion.group_by)
        self.row_key = planning.row_key()

    @abstractmethod
    def cases(self) -> list[Case]:
        """The ways in which a row in scope violates the check."""

    def prepared(self, node: Relation) -> Relation:
        return node

    def own_key(self) -> dict[str, Bound]:
        """What names a row when the user has given no key."""
        return {}

    def shown_counts(self) -> dict[str, Expr]:
        """The rows that the metrics count as null and as NaN."""
        return {"shown_nulls": self.outcome.null, "shown_nans": self.outcome.nan}

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_of(self.predicate, self.scope, self.planning)

    @property
    def routes_rows(self) -> bool:
        return True

    def mark(self, node: Relation) -> Marked:
        return Marked(self.prepared(node), self.outcome.violation, self._cases)

    @cached_property
    def _cases(self) -> list[Case]:
        return [*self.scope.cases, *self.cases()]

    def undecided_rows(self) -> Expr:
        groups = key_of(*self.groups.values())
        return self.scope.undecided_by(self.predicate.undecided, groups.undecided)

    def tallies(self) -> dict[str, Expr]:
        assertion, outcome = self.planning.assertion, self.outcome
        conditions = {
            "row_count": TRUE,
            "in_scope": self.scope.counted,
            "violations": outcome.violation,
            "allowed_nulls": outcome.null if assertion.null_allowed else FALSE,
            "allowed_nans": outcome.nan if assertion.nan_allowed else FALSE,
            **self.shown_counts(),
        }
        tallies = {name: count_where(condition) for name, condition in conditions.items()}
        return tallies | refusing_rows(self.undecided_rows())

    @cached_property
    def _by_group(self) -> tuple[Aggregate, dict[str, Expr]]:
        """One row for each group, and the column of each tally in it."""
        node = self.prepared(self.planning.relation.node)
        table, [tally] = tallied_by_group(node, self.groups, [self.tallies()], self.planning.binder)
        return table, tally

    def _group_fails(self, tally: Mapping[str, Expr]) -> Expr:
        return any_of(*(self._exceeds(tally, each) for each in limits_of(self.planning.assertion)))

    def _exceeds(self, tally: Mapping[str, Expr], tolerance: Tolerance) -> Expr:
        violations = tally["violations"]
        seen = call("subtract", tally["in_scope"], tally["allowed_nulls"], tally["allowed_nans"])
        checked = Cast(call("add", seen, self.planning.unseen_rows), types.decimal(19, 0))
        limits = []
        if tolerance.rows is not None:
            limits.append(call("gt", violations, tolerance.rows))
        if tolerance.percent is not None:
            allowed = call("multiply", checked, Literal(tolerance.percent))
            limits.append(call("gt", call("multiply", violations, 100), allowed))
        return any_of(*limits)

    def measures(self) -> dict[str, Measure]:
        if not self.groups:
            node = self.prepared(self.planning.relation.node)
            return {name: Measure(node, value) for name, value in self.tallies().items()}
        return self.totals(*self._by_group)

    def totals(self, groups: Relation, tally: Mapping[str, Expr]) -> dict[str, Measure]:
        """The measures, from a table with a row for each group and a column for each tally."""
        totals = {name: total(column) for name, column in tally.items()}
        if self.groups:
            fails = self._group_fails(tally)
            totals["group_count"] = count_where(call("gt", tally["in_scope"], 0))
            totals["failing_group_count"] = count_where(fails)
            totals["addresses"] = total(call("case", fails, tally["violations"], 0))
            assertion = self.planning.assertion
            if assertion.tolerance and assertion.warning_limit:
                totals["beyond_warning"] = count_where(self._exceeds(tally, assertion.tolerance))
        return {name: Measure(groups, value) for name, value in totals.items()}

    def judge(self, values: Values) -> Verdict:
        n = {name: int(value) for name, value in values.items()}
        checked = n["in_scope"] - n["allowed_nulls"] - n["allowed_nans"]
        metrics = [*counts(n, "row_count"), *violation_metrics(checked, n["violations"])]
        metrics += [QualityMetric.count(name, n["shown_nulls"]) for name in self.null_metrics]
        metrics += [QualityMetric.count(name, n["shown_nans"]) for name in self.nan_metrics]
        diagnostics = []
        if not n["in_scope"]:
            diagnostics.append(empty_scope(n["row_count"]))
        elif not checked:
            diagnostics.append(only_nulls(or_nans=bool(n["allowed_nans"])))
        if not self.groups:
            passed = is_tolerated(self.planning, n["violations"], checked)
            warns = only_warns(self.planning, n["violations"], checked)
            return Verdict(
                passed, metrics, diagnostics, address_count=n["violations"], only_warns=warns
            )
        metrics += counts(n, "group_count", "failing_group_count")
        return Verdict(
            not n["failing_group_count"],
            metrics,
            diagnostics,
            address_count=n["addresses"],
            only_warns=bool(self.planning.assertion.warning_limit) and not n.get("beyond_warning"),
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        planning = self.planning
        rows = self.mark(planning.relation.node)
        if self.groups and states_limit(planning.assertion):
            groups, tally = self._by_group
            parts = [part for _, part in groups.keys]
            failing = KeySet(
                Filter(groups, self._group_fails(tally)),
                parts,
                parts,
                planning.binder,
                nulls_match=True,
            )
            violation = all_of(rows.violation, failing.contains)
            rows = Marked(failing.joined_to(groups.input), violation, rows.cases)
        key = self.groups | (self.row_key or self.own_key())
        return [planning.listing(self.explained(rows), key, limit)]


class RowCheck(CountingCheck):
    def __init__(self, planning: Planning, rule: RowRule) -> None:
        super().__init__(planning)
        self._rule, self.condition = rule, rule.predicate.node
        self._rows = self._binder()
        self._bind()

    def _binder(self) -> ExpressionBinder:
        return self.planning.rows()

    def _bind(self) -> None:
        self.predicate = self._rows.condition(self._rule.predicate.node)

    def _in_row(self, condition: Expr) -> Expr:
        return self._rows.condition(condition).value

    def shown_counts(self) -> dict[str, Expr]:
        shown = super().shown_counts()
        for name, stated in (("shown_nulls", self._rule.nulls), ("shown_nans", self._rule.nans)):
            if stated is not None:
                shown[name] = all_of(self.scope.inside, self._in_row(stated.node))
        return shown

    def cases(self) -> list[Case]:
        return row_cases(
            self.planning.assertion, self._rule.predicate.node, self._rows, self._rule.expectation
        )
