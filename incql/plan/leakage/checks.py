"""The checks on leakage."""

from __future__ import annotations

from datetime import timedelta

from attrs import evolve

from incql.checks.leakage import FeatureLeakage, LeakageRule, LeakageVerdict, TimingRule
from incql.checks.observation import QualityMetric, Violation
from incql.frame.column import ColumnExpr, call_function
from incql.ir.build import TRUE, count_where
from incql.ir.diagnostics import failure, warning
from incql.ir.errors import UnsupportedError
from incql.ir.relations import filtered
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.finite import text_if_doubted
from incql.plan.leakage.prediction import class_counts, prediction
from incql.plan.leakage.scan import JoinedScan, feature_batches
from incql.plan.leakage.verdict import judge_feature, judge_prediction, method_advice
from incql.plan.lower.base import Listing, LoweredCheck, Measure, Planning, Values, Verdict, counts
from incql.plan.lower.counting import RowCheck
from incql.plan.lower.inputs import AggregateInputs
from incql.plan.lower.outcome import scope_of

# A wider plan takes an engine longer to plan than to run, and fits no select list of PostgreSQL.
_MAX_COLUMNS = 512


def as_times(
    first: ColumnExpr, second: ColumnExpr, rows: ExpressionBinder
) -> tuple[ColumnExpr, ColumnExpr]:
    """Two fields in a form that compares by time or by number, and never as words."""
    if any(rows.bind(each.node).type.is_quantity for each in (first, second)):
        return first, second
    # What is measured in spans is a time.
    span = timedelta(seconds=1)
    return call_function("measured_in", first, span), call_function("measured_in", second, span)


def lower_leakage(planning: Planning, rule: TimingRule | LeakageRule) -> LoweredCheck:
    if isinstance(rule, LeakageRule):
        return LeakageCheck(planning, rule)
    first, second = map(ColumnExpr, rule.predicate.node.operands)
    first, second = as_times(first, second, planning.rows())
    return RowCheck(planning, evolve(rule, predicate=first <= second))


class LeakageCheck(LoweredCheck):
    """Its addresses are features, then the rows with a NaN or a cell that does not convert."""

    def __init__(self, planning: Planning, rule: LeakageRule) -> None:
        if planning.assertion.group_by:
            raise UnsupportedError(
                "no_leakage() judges a whole relation; choose a group with WHERE",
                code="check.no_groups",
            )
        super().__init__(planning)
        self._rule = rule
        scope = scope_of(planning)
        self._features = planning.labelled(rule.features)
        target = planning.rows().bind(rule.target.node)
        read = [text_if_doubted(each) for each in (target, *self._features.values())]
        self._inputs = AggregateInputs(planning, scope, read)
        rows, features = filtered(planning.relation.node, scope.inside), self._features.values()
        scans = [
            JoinedScan(rows, target, list(features)[batch], planning.binder)
            for batch in feature_batches(len(features), _MAX_COLUMNS)
        ]
        self._measures = [
            {name: Measure(scan.node, value) for name, value in results.items()}
            for scan in scans
            for results in scan.results
        ]
        self._target = {name: Measure(rows, v) for name, v in class_counts(target).items()}
        if rule.thresholds.score is not None:
            for measures, feature in zip(self._measures, features, strict=True):
                node, right = prediction(rows, target, feature, planning.binder)
                measures |= {name: Measure(node, value) for name, value in right.items()}

    def measures(self) -> dict[str, Measure]:
        node = self.planning.relation.node
        return {
            "row_count": Measure(node, count_where(TRUE)),
            **{name: Measure(node, tally) for name, tally in self._inputs.tallies.items()},
            **self._target,
            **{
                f"{index} {name}": measure
                for index, measures in enumerate(self._measures)
                for name, measure in measures.items()
            },
        }

    def _judged(self, index: int, feature: str, values: Values) -> FeatureLeakage:
        thresholds = self._rule.thresholds
        found = {name: values[f"{index} {name}"] for name in self._measures[index]}
        linear = judge_feature(feature, found, thresholds, redact=self.planning.redact)
        if thresholds.score is None:
            return linear
        return judge_prediction(linear, values, found, thresholds.score)

    def judge(self, values: Values) -> Verdict:
        rule, faults = self._rule, int(values["faults"])
        reports = [self._judged(*each, values) for each in enumerate(self._features)]
        proven = [r for r in reports if r.verdict.is_proven]
        undecided = [r for r in reports if r.verdict is LeakageVerdict.CannotDecide]
        suspicious = [r for r in reports if r.verdict is LeakageVerdict.Suspicious]
        failing = [*proven, *undecided, *(suspicious if rule.fails_on_suspicion else ())]
        if self.planning.unseen_rows:
            # Later rows could undo any of these verdicts.
            failing = undecided = suspicious = []
        tallies = {
            "feature_count": len(reports),
            "proven_count": len(proven),
            "suspicious_count": len(suspicious),
            "undecided_count": len(undecided),
            "violation_count": len(failing) + faults,
        }
        diagnostics = method_advice(values, rule.thresholds)
        if undecided:
            message = f"{len(undecided):,} of {len(reports):,} features could not be judged"
            diagnostics.append(failure("leakage.undecided", message))
        if not rule.fails_on_suspicion:
            diagnostics += [
                warning("leakage.suspicious", f"`{r.feature}` is {r.reason}") for r in suspicious
            ]
        violations = [
            Violation(column=r.feature, expected="no leakage", observed=f"{r.verdict} {r.reason}")
            for r in failing
        ]
        metrics = [
            *counts(values, "row_count", "null_count", "nan_count"),
            *(QualityMetric.count(name, count) for name, count in tallies.items()),
        ]
        addresses = len(failing) + faults
        return Verdict(not addresses, metrics, diagnostics, violations, addresses)

    def listings(self, values: Values, limit: int) -> list[Listing]:
        return self._inputs.listings(int(values["faults"]), limit)
