"""A check that compares an aggregate of two relations, group by group."""

from __future__ import annotations

from attrs import evolve, frozen

from incql.checks.rules import PairRule
from incql.ir.build import (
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
from incql.ir.expressions import Expr, Literal, SortKey
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Aggregate, Filter, Join, Relation, filtered, first_rows
from incql.plan.bind.bound import Bound
from incql.plan.bind.keys import Key, matched_keys
from incql.plan.bind.precision import refusing_rows
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.base import (
    NO_GROUPS,
    Listing,
    LoweredCheck,
    Measure,
    Planning,
    Values,
    Verdict,
    counts,
    is_tolerated,
    only_warns,
    violation_metrics,
)
from incql.plan.lower.paired import Side, agreement, comparable_sides
from incql.plan.lower.wording import Case, Shown, Wording, is_count


@frozen(eq=False)
class _Groups:
    """A row for each group of one side. Beside a group that it lacks, `size` is null."""

    node: Relation
    parts: list[Expr]
    labels: dict[str, Expr]
    value: Bound
    size: Expr
    faults: Expr
    undecided: Expr


def _groups_of(side: Side, fields: dict[str, Bound], key: Key) -> _Groups:
    planning = side.planning
    keys, new = NewColumns(planning.binder), NewColumns(planning.binder)
    parts: list[Expr] = [keys.add(column) for column in key.columns]
    labels: dict[str, Expr] = {n: new.add(call("min", f.text())) for n, f in fields.items()}
    value = side.value.mapped(new.carry)
    size, faults = new.add(count_where(TRUE)), new.carry(side.inputs.tallies["faults"])
    unsure = count_where(side.scope.undecided_by(key.undecided, *side.binder.undecided))
    undecided = (
        side.undecided if unsure == Literal(0) else any_of(side.undecided, call("gt", unsure, 0))
    )
    undecided = new.carry(undecided)
    rows = filtered(planning.relation.node, side.scope.counted)
    node = Aggregate(rows, keys.outputs, new.outputs)
    return _Groups(node, parts, labels, value, size, faults, undecided)


class GroupedPairCheck(LoweredCheck):
    """A group fails if its two aggregates disagree, or if only one relation has it."""

    def __init__(self, left: Planning, right: Planning, rule: PairRule) -> None:
        super().__init__(left)
        self._sides = comparable_sides(left, right, rule)
        clock = left.binder.clock
        fields = [side.labelled(left.assertion.group_by) for side in (left, right)]
        keys = matched_keys(list(fields[0].values()), list(fields[1].values()), clock.timezone)
        a, b = map(_groups_of, self._sides, fields, keys)
        pairs = list(zip(a.parts, b.parts, strict=True))
        self._groups = Join(a.node, b.node, "full", all_of(*(call("same", *p) for p in pairs)))
        self._order = [SortKey(call("coalesce", *pair)) for pair in pairs]
        agree = agreement(a.value, b.value, rule.margins, clock)
        self._undecided = any_of(a.undecided, b.undecided, agree.undecided)
        self._size = call("add", *(call("coalesce", each.size, 0) for each in (a, b)))
        self._faults = {"left": a.faults, "right": b.faults}
        cases = [
            Case(
                is_null(size), None, "in both relations", Shown(Literal(word)), observes_count=True
            )
            for word, size in (("missing", b.size), ("extra", a.size))
        ]
        differs = Case(
            negated(is_true(agree.value)),
            shortened(print_expression(rule.right.node)),
            rule.margins.comparison,
            Shown.of(b.value),
            Shown.of(a.value),
            "the left aggregate",
        )
        cases.append(evolve(differs, observes_count=is_count(rule.right.node)))
        # Of a part of the rows, only a cell that cannot be used proves anything.
        is_partial = left.unseen_rows or right.unseen_rows
        self._breaks = any_of(*(each.when for each in cases if not is_partial))
        self._is_partial = bool(is_partial)
        labels: dict[str, Expr] = {
            name: call("coalesce", text, other)
            for (name, text), other in zip(a.labels.items(), b.labels.values(), strict=True)
        }
        self._wording = Wording(cases, labels, redact=left.redact)

    def measures(self) -> dict[str, Measure]:
        fails = any_of(self._breaks, *(call("gt", each, 0) for each in self._faults.values()))
        totals = {
            "group_count": count_where(TRUE),
            "failing_group_count": count_where(fails),
            "broken_groups": count_where(self._breaks),
            "checked": total(self._size),
            "violations": total(when(fails, self._size, Literal(0))),
            **{f"{name} faults": total(each) for name, each in self._faults.items()},
            **refusing_rows(self._undecided),
        }
        return {name: Measure(self._groups, value) for name, value in totals.items()} | {
            f"{side.name}_row_count": Measure(side.planning.relation.node, count_where(TRUE))
            for side in self._sides
        }

    def judge(self, values: Values) -> Verdict:
        n = {name: int(value) for name, value in values.items()}
        found = n["violations"], n["checked"]
        metrics = counts(n, "left_row_count", "right_row_count")
        metrics += counts(n, "group_count", "failing_group_count")
        metrics += violation_metrics(n["checked"], n["violations"])
        if not (n["group_count"] or self._is_partial):
            return Verdict(False, metrics, [NO_GROUPS])
        return Verdict(
            is_tolerated(self.planning, *found),
            metrics,
            address_count=n["broken_groups"] + n["left faults"] + n["right faults"],
            only_warns=only_warns(self.planning, *found),
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        listings = [
            each
            for side in self._sides
            for each in side.inputs.listings(int(values[f"{side.name} faults"]), limit)
        ]
        if values["broken_groups"]:
            columns = [NO_POSITION, *self._wording.columns()]
            query = first_rows(Filter(self._groups, self._breaks), self._order, limit, columns)
            listings.append(Listing(query, self._wording.read, self.planning.relation.locate))
        return listings
