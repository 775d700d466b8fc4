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
    is_null,
    is_true,
    negated,
    total,
)
from incql.ir.expressions import Expr, Literal
from incql.ir.relations import Aggregate, Filter, Relation, filtered
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, merged, tainted
from incql.plan.bind.comparison import key_parts
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.base import Measure, Planning, Values, Verdict, warning
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.evidence import Case, Shown, taint_cases
from incql.plan.lower.joining import KeySet
from incql.plan.lower.outcome import outcome_of


def shown_together(values: Sequence[Bound]) -> Shown:
    if len(values) == 1:
        return Shown.of(values[0])
    texts = [call("coalesce", value.text(), "null") for value in values]
    separated = [part for text in texts for part in (Literal(", "), text)]
    return Shown(call("concat", *separated[1:]))


class _KeyedCheck(CountingCheck):
    """A row's outcome is null where a key part is null, else what `settled` is given."""

    null_metrics: tuple[str, ...] = ("null_key_count",)
    nan_metrics = ()

    def __init__(self, planning: Planning, fields: Sequence[ColumnExpr], null_keys: str) -> None:
        super().__init__(planning)
        rows = planning.rows()
        self.parts = [rows.bind(each.node) for each in fields]
        self.key = {
            part.column or output_name(each): part
            for each, part in zip(fields, self.parts, strict=True)
        }
        self._null_keys = null_keys
        self.key_is_null = (
            FALSE if null_keys == "equal" else any_of(*(p.missing() for p in self.parts))
        )
        # A stray cell is a key like any other, but a key computed from one is unknown.
        self._strays = merged(
            taint.only(is_null(part.value))
            for part in self.parts
            if part.written is None
            for taint in part.strays
        )
        self.has_key = all_of(negated(self.key_is_null), negated(is_true(tainted(self._strays))))

    def settled(self, holds: Expr) -> Bound:
        when_null = FALSE if self._null_keys == "violate" else NULL
        value = case((tainted(self._strays), NULL), (self.key_is_null, when_null), otherwise=holds)
        return Bound(value, types.BOOLEAN, strays=self._strays)

    def shown_counts(self) -> dict[str, Expr]:
        return {"shown_nulls": all_of(self.scope.inside, self.key_is_null)}

    def own_key(self) -> dict[str, Bound]:
        return self.key

    def key_cases(self, expected: str, shown: Mapping[str, Bound]) -> list[Case]:
        nulls = [Case(part.missing(), name, "not null") for name, part in self.key.items()]
        return [
            *taint_cases(self._strays, TRUE),
            *(nulls if self._null_keys != "equal" else ()),
            Case(TRUE, ", ".join(shown), expected, shown_together(list(shown.values()))),
        ]


class KeyCheck(_KeyedCheck):
    def __init__(self, planning: Planning, rule: KeyRule) -> None:
        every_column = [col(name) for name in planning.relation.columns.by_name]
        super().__init__(planning, every_column if rule.keys is None else rule.keys, rule.null_keys)
        self._rule = rule
        self._shown = planning.labelled(rule.shown) or self.key
        binder = planning.binder
        keyed_by = (*self.groups.values(), *self.parts)
        parts = list(dict.fromkeys(part for key in keyed_by for part in key.finer_identity()))
        holds = AggregateBinder(planning.rows()).condition(rule.condition.node).value
        keys, outputs = NewColumns(binder), NewColumns(binder)
        key_columns = [keys.add(part) for part in parts]
        self._size, breaks = outputs.add(call("count")), outputs.add(negated(holds))
        keyed = filtered(planning.relation.node, all_of(self.scope.inside, self.has_key))
        self._failing = Filter(Aggregate(keyed, keys.outputs, outputs.outputs), breaks)
        nulls_match = rule.null_keys == "equal" or bool(self.groups) or len(parts) > len(self.parts)
        self._failing_keys = KeySet(
            self._failing, key_columns, parts, binder, nulls_match=nulls_match
        )
        self.predicate = self.settled(negated(self._failing_keys.contains))

    def prepared(self, node: Relation) -> Relation:
        return self._failing_keys.joined_to(node)

    def own_key(self) -> dict[str, Bound]:
        return {} if self._rule.keys is None else self.key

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

    def judge(self, values: Values) -> Verdict:
        violations = int(values["violations"]) + int(values.get("in_failing_keys", 0))
        verdict = super().judge({**values, "violations": violations})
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
        pairs = [
            key_parts(a, b, binder.clock.timezone)
            for a, b in zip(self.parts, other_keys, strict=True)
        ]
        parts = [part for own, _ in pairs for part in own]
        keys = NewColumns(binder)
        key_columns = [keys.add(part) for _, theirs in pairs for part in theirs]
        present = filtered(other.node, negated(any_of(*(key.missing() for key in other_keys))))
        self._known = KeySet(
            Aggregate(present, keys.outputs, ()),
            key_columns,
            parts,
            binder,
            nulls_match=len(parts) > len(pairs),
        )
        self._other_keys = present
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
        return self.key_cases(f"in {place}" if rule.must_occur else f"not in {place}", self.key)
