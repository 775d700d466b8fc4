"""`determines`, whose addresses tell the odd rows of a group from the many that agree."""

from __future__ import annotations

from attrs import evolve

from incql.checks.rules import DependencyRule
from incql.ir import types
from incql.ir.build import all_of, any_of, call, negated
from incql.ir.expressions import Cast, SortKey, Window
from incql.ir.relations import Aggregate, Filter, filtered
from incql.plan.bind.bound import Bound
from incql.plan.bind.keys import key_of
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.base import Marked, Planning
from incql.plan.lower.joining import KeySet
from incql.plan.lower.keyed import KeyCheck
from incql.plan.lower.wording import Blame, Case, Shown

# It ends what is expected of a row that has its group's commonest value, and so is not at fault.
OTHERS_DIFFER = "; other rows differ"


class DependencyCheck(KeyCheck):
    """Every row of a group that disagrees is a violation. Only the wording and order differ."""

    def __init__(self, planning: Planning, rule: DependencyRule) -> None:
        super().__init__(planning, rule)
        self._dependents = planning.labelled(rule.shown)

    def _commonest(self, dependent: Bound) -> tuple[KeySet, KeySet]:
        """The keys that have one commonest value, with its text, and those keys with that value."""
        planning, binder = self.planning, self.planning.binder
        key, value = key_of(*self.groups.values(), *self.parts).columns, key_of(dependent)
        takes_part = all_of(self.scope.inside, self.key.is_known(), value.is_known())
        keys, outputs, windows = (NewColumns(binder) for _ in range(3))
        own_key, own_value = (list(map(keys.add, part)) for part in (key, value.columns))
        size = outputs.add(call("count"))
        text = outputs.add(call("min", call("by_code_point", Cast(dependent.text(), types.TEXT))))
        rank = windows.add(Window(call("row_number"), tuple(own_key), (SortKey(size, True),)))
        as_common = windows.add(Window(call("count"), (*own_key, size)))
        rows = filtered(planning.relation.node, takes_part)
        counted = windows.beside(Aggregate(rows, keys.outputs, outputs.outputs))
        top = Filter(counted, all_of(call("eq", rank, 1), call("eq", as_common, 1)))
        # A plain equality lets every engine join by hash.
        has_nulls = bool(self.groups) or self.key.has_details
        return (
            KeySet(top, own_key, key, binder, nulls_match=has_nulls, flag=text),
            KeySet(
                top,
                [*own_key, *own_value],
                [*key, *value.columns],
                binder,
                nulls_match=has_nulls or value.has_details,
            ),
        )

    def explained(self, rows: Marked) -> Marked:
        *own_faults, disagrees = rows.cases
        node, odd, tied = rows.node, [], []
        for name, dependent in self._dependents.items():
            has_commonest, is_commonest = self._commonest(dependent)
            node = is_commonest.joined_to(has_commonest.joined_to(node))
            has_value = negated(key_of(dependent).is_null)
            differs = all_of(has_value, has_commonest.contains, negated(is_commonest.contains))
            expected, usual = f"{disagrees.expected}, most often", Shown(has_commonest.flag)
            odd.append(Case(differs, name, expected, Shown.of(dependent), usual, "another value"))
            tied.append(all_of(has_value, negated(has_commonest.contains)))
        cases = [
            *own_faults,
            *odd,
            evolve(disagrees, when=any_of(*tied), blame=Blame.SHARED),
            evolve(disagrees, expected=f"{disagrees.expected}{OTHERS_DIFFER}", blame=Blame.NONE),
        ]
        return Marked(node, rows.violation, cases)
