"""Checks on aggregates: of the whole relation, and of each group."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import AggregateRule
from incql.frame.column import output_name
from incql.ir.build import (
    FALSE,
    NO_POSITION,
    TRUE,
    all_of,
    any_of,
    call,
    count_where,
    is_null,
    is_true,
    negated,
    total,
    when,
)
from incql.ir.diagnostics import ExecutionDiagnostic, failure
from incql.ir.expressions import Call, Expr, Literal, calls, conjuncts
from incql.ir.functions import Trait
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Filter, Project, Relation, filtered, first_rows
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound
from incql.plan.bind.precision import refusing_aggregates, refusing_rows
from incql.plan.bind.relations import NewColumns, grouping
from incql.plan.lower.base import (
    NO_GROUPS,
    NO_ROWS,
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
    unusable_cells,
    violation_metrics,
)
from incql.plan.lower.counting import RowCheck
from incql.plan.lower.inputs import AggregateInputs, value_metric
from incql.plan.lower.joining import KeySet
from incql.plan.lower.outcome import scope_of
from incql.plan.lower.wording import (
    Case,
    Shown,
    Wording,
    aggregate_cases,
    is_count,
    key_texts,
    subject_and_bound,
)
from incql.plan.metrics import States, metrics_in

_UNIT_BY_SUFFIX = {"rate": "ratio", "count": "count"}


def _stays_broken(term: Expr, *, grouped: bool) -> bool:
    """Whether more rows can never mend the term once it is false."""
    match term:
        case Call("lt" | "le", (Call("null_rate"), Literal())):
            return not grouped
        case Call("lt" | "le", (aggregate, Literal())):
            return calls(aggregate, Trait.RISES)
        case Call("gt" | "ge", (aggregate, Literal())):
            return calls(aggregate, Trait.FALLS)
    return False


class _OnAggregates(LoweredCheck):
    def __init__(self, planning: Planning, rule: AggregateRule) -> None:
        super().__init__(planning)
        self.rule = rule
        self.scope = scope_of(planning)
        planning.row_key()  # An unknown key is an error whether or not the check fails.

    def bind(self, keys: Mapping[Expr, Bound]) -> None:
        planning, condition = self.planning, self.rule.condition.node
        self.binder = AggregateBinder(
            planning.rows(), inside=self.scope.inside, keys=keys, unseen_rows=planning.unseen_rows
        )
        bound = self.binder.condition(condition)
        self.inputs = AggregateInputs(planning, self.scope, self.binder.inputs)
        self.undecided = bound.undecided
        self.tallies = (
            self.inputs.tallies
            | {"with_cells": count_where(all_of(self.scope.inside, any_of(*self.binder.has_cells)))}
            | refusing_rows(self.scope.undecided_by(*self.binder.undecided))
            | refusing_aggregates(bound.undecided)
        )
        # `allow_nan` is about the cells that are read. An aggregate that is NaN has no value.
        self.has_no_value = is_null(bound.value)
        self.breaks = is_true(any_of(negated(bound.value), self.has_no_value))
        if planning.unseen_rows:
            lasting = (t for t in conjuncts(condition) if _stays_broken(t, grouped=bool(keys)))
            self.breaks = is_true(
                any_of(*(negated(self.binder.condition(t).value) for t in lasting))
            )
            self.has_no_value = FALSE
        self.cases = aggregate_cases(condition, self.binder)
        if self.rule.wanted:
            missing = Shown(Literal("missing"))
            self.cases = [
                Case(
                    negated(self.binder.condition(term).value), *words, missing, observes_count=True
                )
                for term, words in zip(conjuncts(condition), self.rule.wanted, strict=True)
            ]

    def saw_no_value(self, values: Values) -> list[ExecutionDiagnostic]:
        reads = self.inputs.reads_values or self.binder.has_cells
        is_blank = reads and not any(values[n] for n in ("with_values", "with_cells", "faults"))
        return [only_nulls(or_nans=bool(values["nan_count"]))] if is_blank else []


class AggregateCheck(_OnAggregates):
    def __init__(self, planning: Planning, rule: AggregateRule) -> None:
        super().__init__(planning, rule)
        self.bind({})
        subject = subject_and_bound(conjuncts(rule.condition.node)[0])[0]
        shown = {"observed": subject, **{name: value.node for name, value in rule.metrics.items()}}
        self._shown = {
            name: self.binder.as_used(node)
            for name, node in shown.items()
            if is_count(node) or not planning.redact
        }
        self._wording = Wording(self.cases, {}, redact=planning.redact)
        self._culprits = rule.culprits and RowCheck(planning, rule.culprits)

    def mark(self, node: Relation) -> Marked:
        return self._culprits.mark(node) if self._culprits else super().mark(node)

    def undecided_rows(self) -> Expr:
        return self._culprits.undecided_rows() if self._culprits else FALSE

    def violating_rows(self, values: Values) -> Marked:
        if values["faults"] and not (values["breaks"] and values["culprits"]):
            return self.inputs.faulty_rows
        return super().violating_rows(values)

    def measures(self) -> dict[str, Measure]:
        values = {
            "row_count": count_where(TRUE),
            "in_scope": count_where(self.scope.counted),
            "breaks": self.breaks,
            "has_no_value": self.has_no_value,
            "culprits": count_where(self._culprits.outcome.violation if self._culprits else FALSE),
            **self.tallies,
            **{f"shown {name}": value.text() for name, value in self._shown.items()},
            **{f"lacks {i}": self.cases[i].when for i in range(len(self.rule.wanted))},
            **{f"wording {i}": column for i, column in enumerate(self._wording.columns())},
        }
        return {name: Measure(self.planning.relation.node, value) for name, value in values.items()}

    def _metrics(self, values: Values) -> list[QualityMetric]:
        metrics = counts(values, "row_count")
        for name, value in self._shown.items():
            if (text := values[f"shown {name}"]) is not None:
                metric = value_metric(name, value, text)
                unit = _UNIT_BY_SUFFIX.get(name.rpartition("_")[2], metric.unit)
                metrics.append(QualityMetric(name, metric.value, unit))
        if self.inputs.reads_values:
            metrics += counts(values, "null_count", "nan_count")
        return metrics

    def _what_was_missing(self, values: Values) -> list[ExecutionDiagnostic]:
        """Says where there was no value to judge, or no row or cell behind it."""
        if values["has_no_value"]:
            is_nan = values.get("shown observed") == "NaN" or not self.inputs.reads_values
            cause = "it is not a number" if is_nan else "there is no value to compute it from"
            if not values["in_scope"]:
                cause = "no row is in scope"
            return [failure("aggregate.no_value", f"the aggregate has no value: {cause}")]
        if values["in_scope"]:
            return [] if values["breaks"] else self.saw_no_value(values)
        if self.rule.warns_without_rows:
            return [empty_scope(int(values["row_count"]))]
        is_expected = self.planning.assertion.min_count is not None
        return [] if values["breaks"] or is_expected else [NO_ROWS]

    def judge(self, values: Values) -> Verdict:
        faults, breaks = int(values["faults"]), bool(values["breaks"])
        metrics, diagnostics = self._metrics(values), self._what_was_missing(values)
        if faults:
            metrics.append(QualityMetric.count("violation_count", faults))
            diagnostics.insert(0, unusable_cells(faults))
        culprits = int(values["culprits"]) if breaks else 0
        own = []
        if breaks and self.rule.wanted:
            own = [
                Violation(column=column, expected=expected, observed="missing")
                for index, (column, expected) in enumerate(self.rule.wanted)
                if values[f"lacks {index}"]
            ]
        elif breaks and not culprits:
            own = [self._wording.read([values[f"wording {i}"] for i in range(3)])]
        return Verdict(
            not breaks and not faults, metrics, diagnostics, own, len(own) + (culprits or faults)
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        if self._culprits and values["breaks"] and values["culprits"]:
            return self._culprits.listings(values, limit)
        return self.inputs.listings(int(values["faults"]), limit)


class GroupedAggregateCheck(_OnAggregates):
    """A group fails if its condition does, or if one of its rows has a cell that cannot be used."""

    def __init__(self, planning: Planning, rule: AggregateRule) -> None:
        super().__init__(planning, rule)
        fields, binder = planning.assertion.group_by, planning.binder
        rows = binder.rows(planning.relation)
        keys = {each.node: rows.bind(each.node) for each in fields}
        grouped = grouping(filtered(planning.relation.node, self.scope.counted), keys, binder)
        self.bind(grouped.keys)
        self._key, self._order = grouped.key, grouped.order
        self._parts = grouped.columns
        self.tallies |= {
            f"{name} of key": tally for name, tally in refusing_rows(self._key.undecided).items()
        }
        labels = {
            keys[each.node].column or output_name(each): grouped.keys[each.node] for each in fields
        }
        self._wording = Wording(self.cases, key_texts(labels), redact=planning.redact)
        new = NewColumns(binder)
        self._size = new.add(count_where(TRUE))
        self._breaks = new.carry(all_of(self.breaks, call("gt", count_where(self.scope.inside), 0)))
        self._tallies = {name: new.carry(value) for name, value in self.tallies.items()}
        self._wording_columns = [new.carry(column) for column in self._wording.columns()]
        self._is_undecided = new.carry(self.undecided)
        states = States(metrics_in(grouped.node, (v for _, v in new.outputs), grouped.parts))
        finished = tuple((name, states.finished(value)) for name, value in new.outputs)
        self._groups = Project(states.measured, (*grouped.parts, *finished))
        self._fails = any_of(self._breaks, call("gt", self._tallies["faults"], 0))

    @property
    def routes_rows(self) -> bool:
        return True

    @cached_property
    def _failing(self) -> KeySet:
        failing = Filter(self._groups, any_of(self._fails, self._is_undecided))
        binder, flag = self.planning.binder, self._is_undecided
        return KeySet(failing, self._parts, self._key.columns, binder, nulls_match=True, flag=flag)

    def mark(self, node: Relation) -> Marked:
        condition = shortened(print_expression(self.rule.condition.node))
        return Marked(
            self._failing.joined_to(node),
            all_of(self.scope.counted, self._failing.contains),
            [*self.inputs.cases, Case(TRUE, None, f"a group with {condition}")],
        )

    def undecided_rows(self) -> Expr:
        own = self.scope.undecided_by(self._key.undecided, *self.binder.undecided)
        return any_of(own, all_of(self.scope.counted, self._failing.flag))

    def measures(self) -> dict[str, Measure]:
        totals = {
            "group_count": count_where(TRUE),
            "failing_group_count": count_where(self._fails),
            "broken_groups": count_where(self._breaks),
            "checked": total(self._size),
            "violations": total(when(self._fails, self._size, Literal(0))),
            **{name: total(column) for name, column in self._tallies.items()},
        }
        measures = {name: Measure(self._groups, value) for name, value in totals.items()}
        return measures | {"row_count": Measure(self.planning.relation.node, count_where(TRUE))}

    def judge(self, values: Values) -> Verdict:
        n = {name: int(value) for name, value in values.items()}
        metrics = counts(n, "row_count", "group_count", "failing_group_count")
        metrics += violation_metrics(n["checked"], n["violations"])
        if self.inputs.reads_values:
            metrics += counts(n, "null_count", "nan_count")
        found = n["violations"], n["checked"]
        passed = is_tolerated(self.planning, *found)
        diagnostics = [unusable_cells(n["faults"])] if n["faults"] and not passed else []
        if not n["group_count"]:
            if self.rule.passes_without_groups or self.planning.unseen_rows:
                diagnostics.append(empty_scope(n["row_count"]))
            else:
                passed = False
                diagnostics.append(NO_GROUPS)
        elif passed:
            diagnostics += self.saw_no_value(n)
        return Verdict(
            passed,
            metrics,
            diagnostics,
            address_count=n["faults"] + n["broken_groups"],
            only_warns=bool(n["group_count"]) and only_warns(self.planning, *found),
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        listings = self.inputs.listings(int(values["faults"]), limit)
        if values["broken_groups"]:
            columns = [NO_POSITION, *self._wording_columns]
            query = first_rows(Filter(self._groups, self._breaks), self._order, limit, columns)
            listings.append(Listing(query, self._wording.read, self.planning.relation.locate))
        return listings
