"""The names under which a relation's metrics are remembered.

A name has the aggregate, its scope and its groups, and no bound, name or message of any check.
"""

from __future__ import annotations

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.history import PERIOD_HOURS, AnomalyRule, SchemaChangeRule, last_runs_of
from incql.checks.rules import Rule
from incql.frame.column import ColumnExpr, combine
from incql.ir.expressions import Call, Expr, conjuncts, last_runs, rewriter
from incql.ir.printing import print_expression
from incql.ir.run_spans import run_span_of

SCHEMA = "schema"
ROW_COUNT = "row_count()"
# How many periods an anomaly is judged against, at most: two years of days, 12 weeks of hours.
_MOST_PERIODS, _MOST_HOURS = 731, 2016
PERIODS_PLOTTED = 90


def periods_recalled(every: str | None) -> int:
    return _MOST_HOURS if every and PERIOD_HOURS[every] == 1 else _MOST_PERIODS


def measured_scope(assertion: QualityAssertion) -> QualityAssertion:
    """Without the terms of its WHERE that ask for `last_run`, which no first run could decide."""
    if assertion.filter is None or not last_runs(assertion.filter.node):
        return assertion
    terms = [ColumnExpr(each) for each in conjuncts(assertion.filter.node) if not last_runs(each)]
    return evolve(assertion, filter=combine("and", *terms) if terms else None)


def metric_name(metric: Expr, assertion: QualityAssertion) -> str:
    scope = measured_scope(assertion).filter
    one_spelling = rewriter(lambda n: Call("row_count", ()) if n == Call("count", ()) else None)
    parts = {
        "": print_expression(one_spelling(metric)),
        " WHERE ": "" if scope is None else str(scope),
        " GROUP BY ": ", ".join(map(str, assertion.group_by)),
        " with ": "blank as null" * assertion.empty_allowed,
    }
    return "".join(word + text for word, text in parts.items() if text)


def series_name(rule: AnomalyRule, assertion: QualityAssertion) -> str:
    name = metric_name(rule.metric.node, assertion)
    return name if rule.by is None else f"{name} BY {rule.by} EVERY {rule.every or '1d'}"


def wanted_by(assertion: QualityAssertion, rule: Rule) -> dict[str, int]:
    """The metrics whose past the check reads, each with the number of periods."""
    if isinstance(rule, AnomalyRule):
        return {series_name(rule, assertion): periods_recalled(rule.every) * (rule.by is None)}
    if isinstance(rule, SchemaChangeRule):
        return {SCHEMA: 1}
    periods = 1 if assertion.group_by else PERIODS_PLOTTED
    asked = last_runs_of(assertion)
    periods = _MOST_HOURS if any(map(run_span_of, asked)) else periods
    return {metric_name(each.operands[0], assertion): periods for each in asked}
