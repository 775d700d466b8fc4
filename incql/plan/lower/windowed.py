"""Row checks that read other rows, and the sorts and groupings that several of them share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce

import attrs
from attrs import evolve

from incql.checks.arguments import expressions_of
from incql.checks.rules import RowRule, Rule
from incql.ir.build import any_of, count_where, when
from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Call, Column, Expr, column_names, walk
from incql.ir.relations import Project, Relation
from incql.ir.types import BOOLEAN, DataType
from incql.ir.windows import OrderedCall, has_window, is_over, reads_other_rows
from incql.plan.bind.bound import merged
from incql.plan.bind.layers import Layers
from incql.plan.bind.relations import Guard, tie_guard, with_other_rows
from incql.plan.bind.ties import may_tie
from incql.plan.bind.windows import OtherRows, WindowBinder
from incql.plan.lower.base import LoweredCheck, Measure, Planning, Values, Verdict
from incql.plan.lower.counting import CountingCheck, RowCheck, tallied_by_group
from incql.plan.lower.outcome import scope_of

# The fields of rules that are not about the checked rows, or that their lowering binds itself.
_BOUND_APART = ("predicate", "other_keys")
_CHEAP_TERMS = 6


def rows_in_scope(planning: Planning, inside: Expr, *, is_check: bool = True) -> OtherRows:
    assertion = planning.assertion
    return OtherRows(
        groups=tuple(each.node for each in assertion.group_by),
        inside=inside,
        is_check=is_check,
        nan_allowed=assertion.nan_allowed,
        blank_is_null=assertion.empty_allowed,
    )


def widened(planning: Planning, rule: Rule) -> Planning:
    """With the windows of its WHERE, groups and key, and those of a rule that is no row check."""
    assertion, base = planning.assertion, planning.relation
    modifiers = (assertion.filter, assertion.group_by, assertion.key)
    stated = [each.node for each in expressions_of(modifiers)]
    own: list[Expr] = []
    if not isinstance(rule, RowRule) and not rule.compares_two_relations:
        fields = attrs.asdict(rule, recurse=False)
        read = tuple(value for name, value in fields.items() if name not in _BOUND_APART)
        own += (each.node for each in expressions_of(read))
    if not has_window(*stated, *own):
        return planning
    if planning.unseen_rows:
        raise UnsupportedError(
            "this check reads other rows, so the first rows alone cannot tell its answer",
            code="plan.unsupported",
            hint="run it without max_rows",
        )
    scoped, first = with_other_rows(base, stated, planning.binder)
    inside = scope_of(evolve(planning, relation=scoped)).inside
    others = rows_in_scope(planning, inside, is_check=False)
    whole, second = with_other_rows(scoped, own, planning.binder, others)

    def prepare(node: Relation) -> Relation:
        return second.on(first.on(node, base.node), scoped.node)

    return evolve(
        planning,
        relation=evolve(whole, columns=scoped.columns),
        rule_columns=whole.columns,
        prepare=prepare,
        guards=whole.guards[len(base.guards) :],
    )


class LayeredCheck(CountingCheck):
    """A counting check that adds columns to its relation.

    Its predicate reads the columns of `layers`, then those that `beside` adds.
    """

    layers: Layers

    @cached_property
    def _columns(self) -> list[tuple[str, Expr]]:
        return []

    def column(self, value: Expr, of: DataType | None = None) -> Column:
        """Computes a value once, for all the counts that read it."""
        self._columns.append((self.planning.binder.fresh_name(), value))
        return Column(self._columns[-1][0], of or value.type)

    def beside(self, node: Relation) -> Relation:
        return reduce(lambda below, each: Project(below, (each,), keep=True), self._columns, node)

    def prepared(self, node: Relation) -> Relation:
        return self.beside(self.layers.on(node, self.planning.relation.node))

    def measures(self) -> dict[str, Measure]:
        return _measured_together([self])[0]


def _measured_together(checks: Sequence[LayeredCheck]) -> list[dict[str, Measure]]:
    """The checks are of one relation, and those that have groups have the same."""
    planning = checks[0].planning
    layers = checks[0].layers.along_with(each.layers for each in checks[1:])
    # A tie that could change a count stops its check, so counting need not settle ties.
    node = layers.on(planning.relation.node, planning.relation.node, is_settled=False)
    node = reduce(lambda below, check: check.beside(below), checks, node)
    groups = next((each.groups for each in checks if each.groups), None)
    tallies = [each.tallies() for each in checks]
    if groups is None:
        return [{name: Measure(node, value) for name, value in each.items()} for each in tallies]
    table, columns = tallied_by_group(node, groups, tallies, planning.binder)
    return [check.totals(table, each) for check, each in zip(checks, columns, strict=True)]


def shared_measures(
    checks: Iterable[LoweredCheck],
) -> Mapping[LoweredCheck, Mapping[str, Measure]]:
    """Measures for the checks that have a sort or a grouping in common, which make it once."""
    cohorts: list[list[LayeredCheck]] = []
    for check in checks:
        if isinstance(check, LayeredCheck):
            cohort = next((each for each in cohorts if _fits(check, each)), None)
            if cohort is None:
                cohorts.append([check])
            else:
                cohort.append(check)
    return {
        check: measures
        for cohort in cohorts
        if cohort[1:]
        for check, measures in zip(cohort, _measured_together(cohort), strict=True)
    }


def _fits(check: LayeredCheck, cohort: Sequence[LayeredCheck]) -> bool:
    if check.planning.relation.node != cohort[0].planning.relation.node:
        return False
    groups = {tuple(each.groups.values()) for each in (check, *cohort) if each.groups}
    passes = check.layers.passes
    # Those with neither read the elements of lists, and share the scan.
    shares = any(passes & each.layers.passes or passes == each.layers.passes for each in cohort)
    return shares and len(groups) <= 1


def _reads_only_earlier_rows(predicate: Expr) -> bool:
    return all(
        isinstance(node, Call)
        and node.function in ("previous", "row_number", "running_sum")
        and not OrderedCall.of(node).order
        for node in walk(predicate)
        if reads_other_rows(node) and not is_over(node)
    )


class WindowCheck(LayeredCheck, RowCheck):
    """A row check that reads other rows.

    Its aggregates and windows are of the rows in scope, within the check's groups.
    """

    _rows: WindowBinder

    def _binder(self) -> WindowBinder:
        planning = self.planning
        others = rows_in_scope(planning, self.scope.inside)
        return planning.binder.windows(planning.relation, others)

    def _bind(self) -> None:
        self.layers = self._rows.layers
        self._bind_predicate()
        rows = self._rows
        # A cell that an aggregate left out is a violation, even where the row's answer is known.
        predicate = self.predicate.unknown_where(
            nans=merged(rows.skipped_nans), strays=merged(rows.skipped_strays)
        )
        predicate = evolve(predicate, undecided=any_of(predicate.undecided, *rows.undecided))
        self.predicate = predicate.mapped(self.layers.per_group)
        if self.predicate.value.size > _CHEAP_TERMS:
            value = self.column(when(self.scope.inside, self.predicate.value), BOOLEAN)
            self.predicate = evolve(self.predicate, value=value)
        self._may_tie = may_tie(rows)

    def _bind_predicate(self) -> None:
        super()._bind()

    def tallies(self) -> dict[str, Expr]:
        return super().tallies() | {"ties": count_where(self._may_tie)}

    def guards(self, values: Values | None = None) -> tuple[Guard, ...]:
        planning, predicate = self.planning, self._rule.predicate.node
        if not self._rows.open_orders or (values is not None and not values["ties"]):
            return planning.guards
        rows = self._binder()
        read = [rows.bind(Column(name)) for name in column_names(predicate)]
        null_is = planning.assertion.null_allowed
        guard = tie_guard(planning.relation, rows, [predicate], read, null_is)
        if values is None:
            marked = planning.relation.with_columns_of(self.prepared(planning.relation.node))
            guard = evolve(guard, only_if=evolve(guard, relation=marked, trips=self._may_tie))
        return (*planning.guards, guard)

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        is_unproven = self.planning.unseen_rows and not (
            not self.layers.passes or _reads_only_earlier_rows(self._rule.predicate.node)
        )
        return evolve(verdict, passed=True) if is_unproven else verdict
