"""A check that two relations hold the same rows, each as often."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from incql.checks.assertion import states_limit
from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import SameRowsRule
from incql.ir import types
from incql.ir.build import (
    NO_POSITION,
    TRUE,
    all_of,
    any_of,
    call,
    count_where,
    is_true,
    negated,
    total,
    when,
)
from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Cast, Column, Expr, Literal, SortKey
from incql.ir.relations import Aggregate, Filter, Relation, filtered, first_rows
from incql.plan.bind.bound import Bound
from incql.plan.bind.keys import matched_keys
from incql.plan.bind.precision import refusing_rows
from incql.plan.bind.relations import NewColumns, StackedColumns
from incql.plan.lower.base import (
    Listing,
    LoweredCheck,
    Measure,
    Planning,
    Values,
    Verdict,
    counts,
    empty_scope,
    is_tolerated,
    only_warns,
    violation_metrics,
)
from incql.plan.lower.inputs import AggregateInputs
from incql.plan.lower.outcome import scope_of
from incql.plan.lower.paired import agreement
from incql.plan.lower.wording import Case, Shown, Wording

_LEFT, _RIGHT = 0, 1
_COUNTS = ("missing_row_count", "changed_row_count", "extra_row_count")


class SameRowsCheck(LoweredCheck):
    """Rows of both sides are stacked, the left counting 1 and the right -1, and equal rows cancel.

    What is left of one key on both sides has changed; the rest is missing from the right
    side, or extra in it.
    """

    def __init__(self, left: Planning, right: Planning, rule: SameRowsRule) -> None:
        super().__init__(left)
        self._sides = (left, right)
        self._scopes = [scope_of(side) for side in self._sides]
        self._doubts = [
            AggregateInputs(side, scope, [])
            for side, scope in zip(self._sides, self._scopes, strict=True)
        ]
        ours, theirs = left.relation.columns, right.relation.columns
        matched = {name: found for name in ours.by_name if (found := theirs.names.find(name))}
        self._column_faults = [
            *(
                Violation(column=n, expected="present", observed="missing")
                for n in ours.by_name
                if n not in matched
            ),
            *(
                Violation(column=n, expected="absent", observed="present")
                for n in theirs.by_name
                if n not in matched.values()
            ),
        ]
        rows = [side.rows() for side in self._sides]
        pairs = {
            name: (rows[_LEFT].bind(Column(name)), rows[_RIGHT].bind(Column(o)))
            for name, o in matched.items()
        }
        groups = left.assertion.group_by
        if groups and states_limit(left.assertion):
            raise UnsupportedError(
                "cross_relation_rows_equal() cannot tolerate violations group by group",
                code="check.no_groups",
            )
        self._margins = rule.margins
        stated = (*groups, *(rule.keys or left.assertion.key or left.key))
        keys = {
            name: (rows[_LEFT].bind(each.node), rows[_RIGHT].bind(each.node))
            for each in stated
            for name in left.labelled([each])
        }
        self._key_names = list(keys or pairs)
        self._stack(pairs | keys, by_key=bool(rule.keys))

    def _stack(self, pairs: dict[str, tuple[Bound, Bound]], *, by_key: bool) -> None:
        binder = self._sides[_LEFT].binder
        stack, sides = StackedColumns(binder), list(zip(*pairs.values(), strict=True)) or [(), ()]
        keys = matched_keys(sides[_LEFT], sides[_RIGHT], binder.clock.timezone)
        self._undecided = [key.undecided for key in keys]
        parts = {
            name: list(map(stack.add, a.columns, b.columns))
            for name, a, b in zip(pairs, *(key.parts for key in keys), strict=True)
        }
        texts: dict[str, Expr] = {
            name: stack.add(a.text(), b.text()) for name, (a, b) in pairs.items()
        }
        sign = stack.add(Literal(1), Literal(-1))
        position = stack.add(
            *(Cast(side.relation.position or NO_POSITION, types.INTEGER) for side in self._sides)
        )
        left, right = (
            filtered(side.relation.node, scope.inside)
            for side, scope in zip(self._sides, self._scopes, strict=True)
        )

        def group_by(names: list[str]) -> tuple[tuple[str, Expr], ...]:
            columns = (part for name in names for part in parts[name])
            return tuple({part.name: part for part in columns}.items())

        distinct = NewColumns(binder)
        surplus = distinct.add(call("sum", sign))
        is_from = (call("gt", sign, 0), call("lt", sign, 0))
        # Of equal rows, the last is the one too many.
        places = [distinct.add(call("max", when(side, position))) for side in is_from]
        texts = {name: distinct.add(call("min", text)) for name, text in texts.items()}
        unmatched = Filter(
            Aggregate(stack.of(left, right), group_by(list(parts)), distinct.outputs),
            call("ne", surplus, 0),
        )

        keyed = NewColumns(binder)
        is_of = (call("gt", surplus, 0), call("lt", surplus, 0))
        only = [keyed.add(total(when(side, call("abs", surplus)))) for side in is_of]
        self._places = [
            keyed.add(call("min", when(s, place))) for s, place in zip(is_of, places, strict=True)
        ]
        self._key = {name: keyed.add(call("min", texts[name])) for name in self._key_names}
        self._changes = [
            Case(
                keyed.add(self._differs(pairs[name], parts[name], is_of)),
                name,
                self._margins.comparison if pairs[name][0].type.is_number else "==",
                Shown(keyed.add(call("min", when(is_of[_RIGHT], text)))),
                Shown(keyed.add(call("min", when(is_of[_LEFT], text)))),
                "the left relation's value",
            )
            for name, text in texts.items()
            if by_key and name not in self._key_names
        ]
        self._differences: Relation = Aggregate(
            unmatched, group_by(self._key_names if by_key else list(parts)), keyed.outputs
        )
        if self._margins:
            # Where a key repeats, no two of its rows belong together.
            is_one_pair = all_of(*(call("eq", count, 1) for count in only))
            is_changed = any_of(negated(is_one_pair), *(each.when for each in self._changes))
            self._differences = Filter(self._differences, is_changed)
        changed = call("least", *only)
        sizes = (
            call("subtract", only[_LEFT], changed),
            changed,
            call("subtract", only[_RIGHT], changed),
        )
        self._sizes = dict(zip(_COUNTS, sizes, strict=True))

    def _differs(self, pair: Sequence[Bound], parts: Sequence[Expr], is_of: Sequence[Expr]) -> Expr:
        """An aggregate of a key's rows: whether a column changed by more than the margins."""
        varies = any_of(*map(_varies, parts))
        if not (self._margins and all(side.type.is_number for side in pair)):
            return varies
        of = parts[0].type or types.FLOAT64
        a, b = (Bound(call("min", when(side, parts[0])), of) for side in is_of)
        is_close = agreement(a, b, self._margins, self.planning.binder.clock).value
        return all_of(varies, negated(is_true(is_close)))

    def measures(self) -> dict[str, Measure]:
        measures = {
            name: Measure(self._differences, total(size)) for name, size in self._sizes.items()
        }
        for index, name in enumerate(("left", "right")):
            scope, node = self._scopes[index], self._sides[index].relation.node
            counted = {"row_count": TRUE, "in_scope": scope.inside, "doubts": scope.doubt}
            tallies = {tally: count_where(condition) for tally, condition in counted.items()}
            tallies |= refusing_rows(scope.undecided_by(self._undecided[index]))
            measures |= {f"{name}_{k}": Measure(node, value) for k, value in tallies.items()}
        return measures

    def judge(self, values: Values) -> Verdict:
        n = {name: int(value) for name, value in values.items()}
        metrics: list[QualityMetric] = counts(n, "left_row_count", "right_row_count")
        faults = self._column_faults
        if any(side.unseen_rows for side in self._sides):
            return Verdict(not faults, metrics, violations=faults, address_count=len(faults))
        doubts = n["left_doubts"] + n["right_doubts"]
        violations = sum(n[name] for name in _COUNTS) + doubts
        checked = n["left_in_scope"] + n["extra_row_count"] + doubts
        metrics += [*violation_metrics(checked, violations), *counts(n, *_COUNTS)]
        passed = not faults and is_tolerated(self._sides[_LEFT], violations, checked)
        verdict = Verdict(
            passed,
            metrics,
            violations=faults,
            address_count=len(faults) + violations,
            only_warns=not faults and only_warns(self._sides[_LEFT], violations, checked),
        )
        return (
            verdict if checked else evolve(verdict, diagnostics=[empty_scope(n["left_row_count"])])
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        if any(side.unseen_rows for side in self._sides):
            return []
        missing, extra = (
            [Case(TRUE, None, "in both relations", Shown(Literal(word)), observes_count=True)]
            for word in ("missing", "extra")
        )
        wordings = ((_LEFT, missing), (_LEFT, self._changes), (_RIGHT, extra))
        listings = []
        for (name, size), (side, cases) in zip(self._sizes.items(), wordings, strict=True):
            if values[name]:
                wording = Wording(cases, self._key, redact=self._sides[side].redact)
                order = [SortKey(self._places[side]), *map(SortKey, self._key.values())]
                found = Filter(self._differences, call("gt", size, 0))
                query = first_rows(found, order, limit, [self._places[side], *wording.columns()])
                listings.append(Listing(query, wording.read, self._sides[side].relation.locate))
        for name, doubts in zip(("left", "right"), self._doubts, strict=True):
            listings += doubts.listings(int(values[f"{name}_doubts"]), limit)
        return listings


def _varies(part: Expr) -> Expr:
    """An aggregate: whether the rows differ in the part, where null differs from a value."""
    present = call("count", part)
    is_mixed = all_of(call("gt", present, 0), call("lt", present, call("count")))
    return any_of(call("gt", call("count_distinct", part), 1), is_mixed)
