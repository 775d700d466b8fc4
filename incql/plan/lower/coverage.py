"""Whether each value of a long list occurs: a join, where a short list has a count for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from incql.checks.observation import Violation
from incql.checks.rules import CoverageRule
from incql.ir import types
from incql.ir.build import NO_POSITION, call, count_where, negated
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, SortKey
from incql.ir.relations import Aggregate, Filter, Project, Unnest, filtered, first_rows
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.aggregated import AggregateCheck
from incql.plan.lower.base import Listing, Measure, Planning, Values, Verdict
from incql.plan.lower.joining import KeySet
from incql.plan.metrics import ONE_ROW

_SEPARATOR = "\x1f"


def coverage_check(planning: Planning, rule: CoverageRule) -> CoverageCheck | None:
    """None for groups, and unless the values are compared with the field just as they are."""
    first, rows = rule.values[0], planning.rows()
    listed = _SEPARATOR.join(map(str, rule.values))
    is_separable = listed.count(_SEPARATOR) == len(rule.values) - 1
    if planning.assertion.group_by or not is_separable or rows.bind(rule.field.node).type.is_uuid:
        return None
    match rows.bind(rule.field.is_in([first]).node).value:
        case Call("in", (compared, member)) if member == Literal(first):
            return CoverageCheck(planning, rule, compared, listed)
    return None


class CoverageCheck(AggregateCheck):
    """The rule of the first value alone counts the rows, the nulls and the unusable cells."""

    def __init__(self, planning: Planning, rule: CoverageRule, compared: Expr, listed: str) -> None:
        super().__init__(planning, rule.term_by_term(rule.values[:1]))
        self._coverage, binder = rule, planning.binder
        items = Column(binder.fresh_name(), types.list_of(types.TEXT))
        text = Column(binder.fresh_name(), types.TEXT)
        self._place = Column(binder.fresh_name(), types.INTEGER)
        whole = Project(ONE_ROW, ((items.name, call("split", listed, _SEPARATOR)),))
        members = Unnest(whole, items, text.name, self._place.name)
        first = rule.values[0]
        of = types.INTEGER if isinstance(first, int) else types.of_value(first)
        keys = NewColumns(binder)
        key = keys.add(compared)
        seen = Aggregate(filtered(planning.relation.node, self.scope.inside), keys.outputs, ())
        member = text if of == types.TEXT else Cast(text, of)
        found = KeySet(seen, [key], [member], binder, nulls_match=False)
        self._members, self._is_missing = found.joined_to(members), negated(found.contains)

    def measures(self) -> dict[str, Measure]:
        missing = Measure(self._members, count_where(self._is_missing))
        return super().measures() | {"missing": missing}

    def _missing(self, values: Values) -> int:
        """A value may yet lie in the rows that a budget leaves out."""
        return 0 if self.planning.unseen_rows else int(values["missing"])

    def judge(self, values: Values) -> Verdict:
        missing, found = self._missing(values), len(self._coverage.values) - int(values["missing"])
        own = {"breaks": bool(missing), "lacks 0": False, "shown observed": str(found)}
        verdict = super().judge({**values, **own})
        return evolve(verdict, address_count=verdict.address_count + missing)

    def listings(self, values: Values, limit: int) -> list[Listing]:
        faults = super().listings(values, limit)
        if not self._missing(values):
            return faults
        missing = Filter(self._members, self._is_missing)
        query = first_rows(missing, [SortKey(self._place)], limit, [NO_POSITION, self._place])
        return [Listing(query, self._read, self.planning.relation.locate), *faults]

    def _read(self, row: Sequence[Any]) -> Violation:
        rule = self._coverage
        [(column, expected)] = rule.term_by_term([rule.values[row[0]]]).wanted
        return Violation(column=column, expected=expected, observed="missing")
