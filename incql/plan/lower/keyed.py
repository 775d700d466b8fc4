"""Checks on keys: among the rows of one relation, and against another relation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import evolve

from incql.checks.observation import QualityMetric
from incql.checks.rules import KeyRule, LookupRule
from incql.frame.column import ColumnExpr, col, output_name
from incql.ir import types
from incql.ir.build import (
    FALSE,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    count_where,
    negated,
    total,
)
from incql.ir.diagnostics import warning
from incql.ir.expressions import Expr
from incql.ir.relations import Aggregate, Filter, Relation, filtered
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, listed_text, tainted
from incql.plan.bind.keys import key_of, matched_keys
from incql.plan.bind.relations import NewColumns, exactness_guards
from incql.plan.lower.base import Listing, Measure, Planning, Values, Verdict, only_nulls
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.joining import KeyGroups, KeySet
from incql.plan.lower.outcome import outcome_of
from incql.plan.lower.wording import Case, Shown, taint_cases


class _KeyedCheck(CountingCheck):
    """A row's outcome is null where a key part is null, else what `settled` is given."""

    null_metrics: tuple[str, ...] = ("null_key_count",)
    nan_metrics = ()

    def __init__(self, planning: Planning, fields: Sequence[ColumnExpr], null_keys: str) -> None:
        super().__init__(planning)
        rows = planning.rows()
        self.parts = [rows.bind(each.node) for each in fields]
        self.labelled = {
            part.column or output_name(each): part
            for each, part in zip(fields, self.parts, strict=True)
        }
        self.key = key_of(*self.parts)
        self._null_keys = null_keys
        self._key_is_null = FALSE if null_keys == "equal" else self.key.is_null

    def settled(self, holds: Expr, undecided: Expr = FALSE) -> Bound:
        key, when_null = self.key, FALSE if self._null_keys == "violate" else NULL
        value = case((tainted(key.strays), NULL), (self._key_is_null, when_null), otherwise=holds)
        lost = any_of(key.undecided, undecided)
        return Bound(value, types.BOOLEAN, strays=key.strays, undecided=lost)

    def shown_counts(self) -> dict[str, Expr]:
        return {"shown_nulls": all_of(self.scope.inside, self._key_is_null)}

    def own_key(self) -> dict[str, Bound]:
        return self.labelled

    def key_cases(self, expected: str, shown: Mapping[str, Bound]) -> list[Case]:
        nulls = [Case(part.missing(), name, "not null") for name, part in self.labelled.items()]
        first, *others = values = list(shown.values())
        observed = Shown(listed_text(values)) if others else Shown.of(first)
        return [
            *taint_cases(self.key.strays, TRUE),
            *(nulls if self._null_keys != "equal" else ()),
            Case(TRUE, ", ".join(shown), expected, observed),
        ]


class KeyCheck(_KeyedCheck):
    def __init__(self, planning: Planning, rule: KeyRule) -> None:
        every_column = [col(name) for name in planning.relation.columns.by_name]
        super().__init__(planning, every_column if rule.keys is None else rule.keys, rule.null_keys)
        self._rule = rule
        self._shown = planning.labelled(rule.shown) or self.labelled
        binder = planning.binder
        parts = list(dict.fromkeys(key_of(*self.groups.values(), *self.parts).columns))
        aggregates = AggregateBinder(planning.rows())
        holds = aggregates.condition(rule.condition.node).value
        keys, outputs = NewColumns(binder), NewColumns(binder)
        key_columns = [keys.add(part) for part in parts]
        self._size, breaks = outputs.add(call("count")), outputs.add(negated(holds))
        nulls_equal = rule.null_keys == "equal"
        has_key = all_of(self.scope.inside, self.key.is_known(nulls_equal=nulls_equal))
        keyed = filtered(planning.relation.node, has_key)
        self._failing = Filter(KeyGroups(keyed, keys.outputs, outputs.outputs), breaks)
        nulls_match = nulls_equal or bool(self.groups) or self.key.has_details
        self._failing_keys = KeySet(
            self._failing, key_columns, parts, binder, nulls_match=nulls_match
        )
        undecided, cells = any_of(*aggregates.undecided), aggregates.has_cells
        self._is_compared = all_of(has_key, any_of(*cells)) if cells else None
        self.predicate = self.settled(negated(self._failing_keys.contains), undecided)

    def prepared(self, node: Relation) -> Relation:
        return self._failing_keys.joined_to(node)

    def shown_counts(self) -> dict[str, Expr]:
        compared = {} if self._is_compared is None else {"compared": self._is_compared}
        return super().shown_counts() | compared

    def own_key(self) -> dict[str, Bound]:
        return {} if self._rule.keys is None else self.labelled

    def cases(self) -> list[Case]:
        return self.key_cases(self._rule.expected, self._shown)

    def measures(self) -> dict[str, Measure]:
        failing_keys = {"failing_keys": Measure(self._failing, call("count"))}
        if self.groups:
            return super().measures() | failing_keys
        # The sizes of the failing groups count their rows, which saves the join that marks them.
        apart = outcome_of(self.settled(TRUE), self.scope, self.planning)
        tallies = self.tallies() | {
            "violations": count_where(apart.violation),
            "allowed_nulls": count_where(
                apart.null if self.planning.assertion.null_allowed else FALSE
            ),
            "allowed_nans": count_where(FALSE),
        }
        measures = {
            name: Measure(self.planning.relation.node, value) for name, value in tallies.items()
        }
        return (
            measures | failing_keys | {"in_failing_keys": Measure(self._failing, total(self._size))}
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        measures = self.measures()
        if "in_failing_keys" not in measures:
            return super().listings(values, limit)
        counts = measures["violations"], measures["in_failing_keys"]
        return [evolve(each, counts=counts) for each in super().listings(values, limit)]

    def judge(self, values: Values) -> Verdict:
        violations = int(values["violations"]) + int(values.get("in_failing_keys", 0))
        verdict = super().judge({**values, "violations": violations})
        if values.get("compared") == 0 and verdict.passed and not verdict.diagnostics:
            verdict = evolve(verdict, diagnostics=[only_nulls(or_nans=False)])
        name = self._rule.failing_groups_metric
        if any(metric.name == name for metric in verdict.metrics):
            return verdict
        return evolve(
            verdict,
            metrics=[*verdict.metrics, QualityMetric.count(name, int(values["failing_keys"]))],
        )


class LookupCheck(_KeyedCheck):
    null_metrics = ("null_count", "null_key_count")

    def __init__(self, planning: Planning, rule: LookupRule) -> None:
        super().__init__(planning, rule.keys, "left_out")
        self._rule = rule
        binder = planning.binder
        other = binder.bind(rule.other.plan)
        other_keys = [binder.rows(other).bind(each.node) for each in rule.other_keys]
        ours, theirs = matched_keys(self.parts, other_keys, binder.clock.timezone)
        keys = NewColumns(binder)
        key_columns = [keys.add(column) for column in theirs.columns]
        self._other_keys = filtered(other.node, theirs.is_known())
        self._known = KeySet(
            Aggregate(self._other_keys, keys.outputs, ()),
            key_columns,
            ours.columns,
            binder,
            nulls_match=ours.has_details,
        )
        guards = exactness_guards(other, theirs.undecided, "the other relation's key")
        self.other = evolve(other, guards=other.guards + guards)
        occurs = self._known.contains
        self.predicate = self.settled(occurs if rule.must_occur else negated(occurs))

    def prepared(self, node: Relation) -> Relation:
        return self._known.joined_to(node)

    def measures(self) -> dict[str, Measure]:
        if self._rule.must_occur:
            return super().measures()
        return super().measures() | {"other_keys": Measure(self._other_keys, call("count"))}

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        if values.get("other_keys") != 0:
            return verdict
        cause = f"{self._rule.other.label} has no key, so no row could have failed"
        return evolve(verdict, diagnostics=[*verdict.diagnostics, warning("other.empty", cause)])

    def cases(self) -> list[Case]:
        rule = self._rule
        place = f"{rule.other.label} ({', '.join(map(output_name, rule.other_keys))})"
        return self.key_cases(
            f"in {place}" if rule.must_occur else f"not in {place}", self.labelled
        )
