"""Choosing the lowering for an assertion's rule."""

from __future__ import annotations

from collections.abc import Sequence

from incql.checks import rules
from incql.checks.drift import DriftRule
from incql.checks.history import AnomalyRule, SchemaChangeRule, last_runs_of
from incql.checks.leakage import LeakageRule, TimingRule
from incql.checks.python_checks import PythonRule
from incql.ir.errors import UnsupportedError
from incql.ir.paths import elements_in
from incql.ir.windows import outer_calls
from incql.plan.lower.aggregated import AggregateCheck, GroupedAggregateCheck
from incql.plan.lower.base import LoweredCheck, Planning
from incql.plan.lower.counting import RowCheck
from incql.plan.lower.elementwise import ElementCheck, ElementKeyCheck, reads_elements
from incql.plan.lower.keyed import KeyCheck, LookupCheck
from incql.plan.lower.windowed import WindowCheck, widened


def refuse_wrong_scope(rule: rules.Rule, relations: int) -> None:
    if rule.compares_two_relations and relations != 2:
        reason = "compares two relations; use observe_quality_pair, or `FROM left, right`"
    elif not rule.compares_two_relations and relations != 1:
        reason = "is about one relation; use observe_quality, or a block with one relation in FROM"
    else:
        return
    raise UnsupportedError(f"this check {reason}", code="scope.unsupported")


def lower(rule: rules.Rule, sides: Sequence[Planning]) -> LoweredCheck:
    """`sides` has one planning for each relation that the rule is about."""
    sides = [widened(side, rule) for side in sides]
    if last_runs_of(sides[0].assertion):
        from incql.plan.history.last_run import LastRunCheck

        return LastRunCheck(rule, sides, _by_rule)
    return _by_rule(rule, sides)


def _by_rule(rule: rules.Rule, sides: Sequence[Planning]) -> LoweredCheck:
    planning = sides[0]
    match rule:
        case TimingRule() | LeakageRule():
            from incql.plan.leakage.checks import lower_leakage

            return lower_leakage(planning, rule)
        case AnomalyRule():
            from incql.plan.history.anomalies import ColumnAnomalyCheck, RunAnomalyCheck

            return (RunAnomalyCheck if rule.by is None else ColumnAnomalyCheck)(planning, rule)
        case SchemaChangeRule():
            from incql.plan.history.schema import SchemaChangeCheck

            return SchemaChangeCheck(planning, rule.changes)
        case DriftRule():
            from incql.plan.drift.check import DriftCheck

            return DriftCheck(planning, rule)
        case rules.RowRule(predicate) if reads_elements(planning, predicate):
            return ElementCheck(planning, rule)
        case rules.RowRule(predicate) if any(outer_calls(predicate.node)):
            return WindowCheck(planning, rule)
        case PythonRule():
            from incql.plan.lower.python import PythonCheck

            return PythonCheck(planning, rule)
        case rules.RowRule():
            return RowCheck(planning, rule)
        case rules.CoverageRule():
            from incql.plan.lower.coverage import coverage_check

            return coverage_check(planning, rule) or _by_rule(rule.term_by_term(rule.values), sides)
        case rules.AggregateRule() if planning.assertion.group_by:
            return GroupedAggregateCheck(planning, rule)
        case rules.AggregateRule():
            return AggregateCheck(planning, rule)
        case rules.DependencyRule():
            from incql.plan.lower.dependency import DependencyCheck

            return DependencyCheck(planning, rule)
        case rules.NoRowsRule():
            from incql.plan.lower.no_rows import NoRowsCheck

            return NoRowsCheck(planning)
        case rules.RangeRule():
            from incql.plan.lower.ranges import RangeCheck

            return RangeCheck(planning, rule)
        case rules.KeyRule(keys) if keys and elements_in(*(key.node for key in keys)):
            return ElementKeyCheck(planning, rule, keys)
        case rules.KeyRule():
            return KeyCheck(planning, rule)
        case rules.LookupRule():
            return LookupCheck(planning, rule)
        case rules.OrderRule():
            from incql.plan.lower.ordered import OrderCheck

            return OrderCheck(planning, rule)
        case rules.SchemaRule():
            from incql.plan.lower.schema import SchemaCheck

            return SchemaCheck(planning, rule)
        case rules.PairRule() if planning.assertion.group_by:
            from incql.plan.lower.paired_groups import GroupedPairCheck

            return GroupedPairCheck(planning, sides[1], rule)
        case rules.PairRule():
            from incql.plan.lower.paired import PairCheck

            return PairCheck(planning, sides[1], rule)
        case rules.SameRowsRule():
            from incql.plan.lower.same_rows import SameRowsCheck

            return SameRowsCheck(planning, sides[1], rule)
    raise TypeError(f"{type(rule).__name__} has no lowering")
