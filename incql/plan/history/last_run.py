"""Any check that asks for `last_run`: it is lowered as usual, with the earlier values in place."""

from __future__ import annotations

import copy
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from attrs import evolve

from incql.checks.history import AnomalyRule, last_runs_of
from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import AggregateRule, Rule
from incql.checks.trends import Period, Trend, plotted
from incql.frame.column import ColumnExpr
from incql.ir import literals
from incql.ir.build import NO_TEXT, all_of, call, case, is_true, negated
from incql.ir.diagnostics import warning
from incql.ir.errors import PlanError, UnsupportedError
from incql.ir.expressions import Cast, Expr, Literal, calls, conjuncts, walk
from incql.ir.functions import Trait
from incql.ir.printing import print_expression, shortened
from incql.ir.run_spans import RunSpan, run_span_of
from incql.ir.types import NULL_TYPE, DataType, Kind, Scalar, widest
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, constant, null_of
from incql.plan.bind.relations import Guard
from incql.plan.breakdown import Breakdown
from incql.plan.history.detector import Nature
from incql.plan.history.figures import Figures, refuse_remembering
from incql.plan.history.naming import PERIODS_PLOTTED, metric_name
from incql.plan.history.series import nature_of
from incql.plan.lower.base import (
    Listing,
    LoweredCheck,
    Marked,
    Measure,
    Planning,
    Values,
    Verdict,
)
from incql.plan.lower.wording import subject_and_bound
from incql.plan.past import Memo, Readings

# Each earlier group is a branch of the query.
_MOST_GROUPS = 1_000
_SUMMARIES: dict[str, Callable[[list[Any]], Any]] = {
    "mean": statistics.mean,
    "min": min,
    "max": max,
}
_MEAN_PLACES = 6
Lowering = Callable[[Rule, Sequence[Planning]], LoweredCheck]


def _value(text: str | None, of: DataType) -> Bound | None:
    """A stored value as the metric's type is now. None if it has none, or no longer fits."""
    if text is None:
        return None
    value: Scalar = text
    if of.kind is Kind.BOOLEAN:
        value = literals.parse_boolean(text)
    elif of.is_temporal:
        value = literals.parse_moment(text)
    elif of.kind is not Kind.TEXT:
        value = literals.parse_number(text)
        if value is not None and of.kind is Kind.FLOAT:
            return Bound(Literal(float(text), is_data=True), of)
    return None if value is None else constant(value)


def _over(
    span: RunSpan, runs: Sequence[tuple[date, Readings]], period: date, of: DataType
) -> str | None:
    """An ungrouped metric's value over the span, as it would be stored."""
    texts = [(at, text) for at, own in runs if "" in own and (text := own[""].value) is not None]
    if span.summary is None:
        day = period.toordinal() - span.size
        return next((text for at, text in reversed(texts) if at.toordinal() == day), None)
    if not of.is_number:
        raise PlanError(f"last_run() takes the {span.summary} of numbers only")
    last = [text for _, text in texts[-span.size :] if literals.parse_number(text) is not None]
    if not last:
        return None
    # An earlier run may have had floats, with an exponent or no finite value.
    numbers = list(map(Decimal, last))
    if of.kind is Kind.FLOAT or not all(each.is_finite() for each in numbers):
        return repr(_SUMMARIES[span.summary](list(map(float, last))))
    exact = _SUMMARIES[span.summary](numbers)
    return f"{exact:.{min(max(-exact.as_tuple().exponent, 0), of.scale + _MEAN_PLACES)}f}"


class LastRunCheck(LoweredCheck):
    """With no earlier value it is skipped, and so is a group that has none."""

    def __init__(self, rule: Rule, sides: Sequence[Planning], lower: Lowering) -> None:
        super().__init__(planning := sides[0])
        assertion, asked = planning.assertion, last_runs_of(planning.assertion)
        metrics = list(dict.fromkeys(each.operands[0] for each in asked))
        if assertion.group_by and any(map(run_span_of, asked)):
            raise UnsupportedError("last_run() takes no `span` under GROUP BY")
        if len(sides) > 1 or isinstance(rule, AnomalyRule):
            raise UnsupportedError(f"last_run() cannot stand in {assertion.kind}")
        for metric in metrics:
            refuse_remembering(metric, planning)
        if planning.redact and assertion.group_by:
            raise PlanError(
                "last_run() needs the groups' keys, which redaction withholds",
                code="history.redacted",
                hint="use no_anomaly",
            )
        self._figures = Figures(planning, metrics)
        self._names = {metric: metric_name(metric, assertion) for metric in metrics}
        self._cells: dict[str, Sequence[str | None]] = {}
        self._earlier = {each: self._recalled(each) for each in asked}
        self._known = [g for g in self._cells if all(g in v for v in self._earlier.values())]
        if len(self._cells) > _MOST_GROUPS:
            raise PlanError(
                f"last_run() takes {_MOST_GROUPS:,} groups at most", code="limit.periods"
            )
        binder = copy.copy(planning.binder)
        binder.clock = evolve(binder.clock, last_run=self._bound)
        if assertion.group_by:
            for each in asked:
                assertion = assertion.where(ColumnExpr(each).is_not_null())
        self._inner = lower(rule, [evolve(planning, assertion=assertion, binder=binder)])
        self.other = self._inner.other
        self.question = self._inner.question if self._known else None
        self._inner_measures = self._inner.measures() if self._known else {}
        self._condition = rule.condition.node if isinstance(rule, AggregateRule) else None

    def _recalled(self, asked: Expr) -> dict[str, Bound]:
        metric = asked.operands[0]
        past, of = self.planning.past, self._figures.metrics[metric].type
        runs = past.readings.get(self._names[metric], ()) if past else ()
        if past and (span := run_span_of(asked)):
            self._cells[""] = ()
            value = _value(_over(span, runs, past.period, of), of)
            return {"": value} if value else {}
        earlier = reversed(runs)
        # A run with no rows has no mean, and must not switch the next run's check off.
        valued = (own for _, own in earlier if any(each.value is not None for each in own.values()))
        readings: Readings = next(valued, {})
        values = {}
        for group, reading in readings.items():
            if (value := _value(reading.value, of)) and (reading.cells or not group):
                values[group], self._cells[group] = value, reading.cells or ()
        return values

    def _bound(self, asked: Expr, bind: Callable[[Expr], Bound]) -> Bound:
        values = self._earlier[asked]
        if not values:
            return null_of(self._figures.metrics[asked.operands[0]].type)
        if "" in values:
            return values[""]
        texts = [bind(field.node).text() for field in self.planning.assertion.group_by]

        def is_of(group: str) -> Expr:
            cells = (NO_TEXT if c is None else Literal(c, is_data=True) for c in self._cells[group])
            return all_of(*(call("same", *pair) for pair in zip(texts, cells, strict=True)))

        of = widest([each.type for each in values.values()]) or NULL_TYPE
        return Bound(case(*((is_of(g), Cast(each.value, of)) for g, each in values.items())), of)

    def _without_rows(self, group: str) -> Iterator[tuple[str, Expr]]:
        """Whether the condition is false of an earlier group, should it have no rows now."""
        if self._condition is None or not group:
            return
        known: dict[Expr, Bound] = {asked: values[group] for asked, values in self._earlier.items()}
        for node in walk(self._condition):
            if calls(node, Trait.AGGREGATE):
                is_volume = nature_of(node) in (Nature.COUNT, Nature.SUM)
                known[node] = constant(0) if is_volume else null_of(NULL_TYPE)
        known |= {field.node: null_of(NULL_TYPE) for field in self.planning.assertion.group_by}
        condition = AggregateBinder(self.planning.rows(), keys=known).condition(self._condition)
        yield f"gone {group}", is_true(negated(condition.value))

    def measures(self) -> dict[str, Measure]:
        node = self.planning.relation.node
        gone = {n: Measure(node, v) for group in self._known for n, v in self._without_rows(group)}
        return {**self._inner_measures, **self._figures.measures(), **gone}

    def _of_inner(self, values: Values) -> Values:
        return {name: values[name] for name in self._inner_measures}

    def breakdown(self) -> Breakdown | None:
        return self._figures.breakdown()

    def judge(self, values: Values) -> Verdict:
        names = self._names.values()
        readings = {name: self._figures.readings(values, i) for i, name in enumerate(names)}
        present = next(iter(readings.values()))
        if not self._known:
            rows = sum(int(row["row_count"]) for row in self._figures.rows(values))
            said = warning("history.too_short", "no earlier run gives last_run() a value")
            metrics = [QualityMetric.count("row_count", rows)]
            return Verdict(True, metrics, [said], is_skipped=True, memo=Memo(readings))
        verdict = evolve(self._inner.judge(self._of_inner(values)), memo=Memo(readings))
        if not (self.planning.assertion.group_by or self.planning.unseen_rows):
            verdict.trends.extend(self._trends(readings))
        if new := len(present.keys() - self._known):
            fault = f"no earlier run gives last_run() a value in {new:,} of the groups"
            verdict.diagnostics.append(warning("history.too_short", fault))
        gone = [g for g in self._known if g not in present and values.get(f"gone {g}")]
        return self._with_gone(verdict, gone) if gone and not self.planning.unseen_rows else verdict

    def _trends(self, readings: Mapping[str, Readings]) -> Iterator[Trend]:
        past = self.planning.past
        for metric, name in self._names.items():
            if past and self._figures.metrics[metric].type.is_number:
                runs = (*past.readings[name][-PERIODS_PLOTTED:], (past.period, readings[name]))
                yield Trend(name, [Period(at, plotted(each[""].value)) for at, each in runs])

    def _with_gone(self, verdict: Verdict, groups: Sequence[str]) -> Verdict:
        assert self._condition is not None
        subject = subject_and_bound(conjuncts(self._condition)[0])[0]
        gone = [
            Violation(
                key=self._figures.key(self._cells[group]),
                column=shortened(print_expression(subject)),
                expected=shortened(print_expression(self._condition)),
                observed="no rows",
            )
            for group in groups
        ]
        more: Mapping[str, int] = dict.fromkeys(("group_count", "failing_group_count"), len(gone))
        return evolve(
            verdict,
            passed=False,
            only_warns=False,
            metrics=[
                QualityMetric.count(m.name, int(m.value) + more[m.name]) if m.name in more else m
                for m in verdict.metrics
            ],
            violations=[*gone, *verdict.violations],
            address_count=verdict.address_count + len(gone),
        )

    def guards(self, values: Values | None = None) -> tuple[Guard, ...]:
        return self._inner.guards(values) if self._known else super().guards(values)

    def listings(self, values: Values, limit: int) -> list[Listing]:
        return self._inner.listings(self._of_inner(values), limit)

    def violating_rows(self, values: Values) -> Marked:
        return self._inner.violating_rows(self._of_inner(values))
