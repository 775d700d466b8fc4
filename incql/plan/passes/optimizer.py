"""Applying the passes to the plans of one run."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from incql.ir.relations import Relation
from incql.plan.passes.addresses import (
    STOP_AT_FIRST_ROWS,
    found_early,
    share_rare_violations,
    stop_at_last_violation,
)
from incql.plan.passes.base import Pass, Probe
from incql.plan.passes.batches import Batch, batches
from incql.plan.passes.counts import (
    FOOTER_STATISTICS,
    ONCE_PER_VALUE,
    SIMPLE_CONDITIONS,
)
from incql.plan.passes.groups import GROUPS_AS_WINDOWS
from incql.plan.passes.keys import (
    EQUAL_NEIGHBOURS,
    KEPT_GROUPS,
    SUSPECT_BUCKETS,
    SUSPECT_FINGERPRINTS,
)
from incql.plan.passes.lists import KEPT_LISTS
from incql.plan.passes.notable import NOTABLE_ROWS

PASSES = (
    SIMPLE_CONDITIONS,
    KEPT_LISTS,
    GROUPS_AS_WINDOWS,
    FOOTER_STATISTICS,
    ONCE_PER_VALUE,
    EQUAL_NEIGHBOURS,
    SUSPECT_BUCKETS,
    SUSPECT_FINGERPRINTS,
    KEPT_GROUPS,
    STOP_AT_FIRST_ROWS,
)


class Optimizer:
    """Applies the passes.

    A part that several plans share is rewritten once, so what a pass keeps serves them all.
    """

    def __init__(self, probe: Probe | None) -> None:
        self._probe = probe
        self._done: dict[Relation, tuple[Relation, frozenset[Pass]]] = {}

    def optimized(self, plan: Relation) -> tuple[Relation, list[Pass]]:
        """The plan to run, and the passes that changed it."""
        sieved = NOTABLE_ROWS.rewrite(plan, None)
        rewritten, fired = self._rewritten(sieved or plan)
        return rewritten, [*([NOTABLE_ROWS] if sieved else []), *(p for p in PASSES if p in fired)]

    def expect_listings(self, listings: Iterable[tuple[Relation, int]]) -> list[Batch]:
        """Take note of the address queries to come, each with its number of violations.

        The batches that it gives answer some of them, and are ready to run.
        """
        if (probe := self._probe) is None:
            return []
        violations = dict(listings)
        sieved = {query: NOTABLE_ROWS.rewrite(query, None) or query for query in violations}
        found = list(batches(sieved, probe))
        taken = {query for batch in found for query in batch.queries}
        rest = {query: plan for query, plan in sieved.items() if query not in taken}
        counted = [(plan, violations[query]) for query, plan in rest.items()]
        shared = share_rare_violations(counted, probe)
        found += batches({q: shared[plan] for q, plan in rest.items() if plan in shared}, probe)
        plans = {query: stop_at_last_violation(query, n) for query, n in counted} | shared
        self._done |= {
            query: (self._with_kept_lists(plan), frozenset())
            for query, plan in plans.items()
            if plan
        }
        for query, n in counted:
            if early := found_early(query, n, probe, lambda plan: self._rewritten(plan)[0]):
                self._done[query] = self._with_kept_lists(early), frozenset()
        return [evolve(batch, plan=self._with_kept_lists(batch.plan)) for batch in found]

    def _with_kept_lists(self, plan: Relation) -> Relation:
        node = plan.with_inputs(self._with_kept_lists)
        return KEPT_LISTS.rewrite(node, self._probe) or node

    def _rewritten(self, plan: Relation) -> tuple[Relation, frozenset[Pass]]:
        if plan not in self._done:
            fired = set().union(*(self._rewritten(source)[1] for source in plan.inputs))
            node = plan.with_inputs(lambda source: self._rewritten(source)[0])
            for each in PASSES:
                applies = self._probe is not None or not each.needs_probe
                changed = each.rewrite(node, self._probe) if applies else None
                if changed is not None:
                    node = changed
                    fired.add(each)
            self._done[plan] = node, frozenset(fired)
        return self._done[plan]
