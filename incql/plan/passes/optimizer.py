"""Applying the passes to the plans of one run."""

from __future__ import annotations

from collections.abc import Iterable

from incql.ir.relations import Relation
from incql.plan.passes.addresses import (
    STOP_AT_FIRST_ROWS,
    share_rare_violations,
    stop_at_last_violation,
)
from incql.plan.passes.base import Pass, Probe
from incql.plan.passes.counts import (
    FOOTER_STATISTICS,
    ONCE_PER_VALUE,
    SIMPLE_CONDITIONS,
)
from incql.plan.passes.keys import EQUAL_NEIGHBOURS, KEPT_GROUPS, SUSPECT_BUCKETS
from incql.plan.passes.notable import NOTABLE_ROWS

PASSES = (
    SIMPLE_CONDITIONS,
    FOOTER_STATISTICS,
    ONCE_PER_VALUE,
    EQUAL_NEIGHBOURS,
    SUSPECT_BUCKETS,
    KEPT_GROUPS,
    STOP_AT_FIRST_ROWS,
)


class Optimizer:
    """A part that several plans share is rewritten once, so what a pass keeps serves them all."""

    def __init__(self, probe: Probe | None) -> None:
        self._probe = probe
        self._done: dict[Relation, tuple[Relation, frozenset[Pass]]] = {}

    def optimized(self, plan: Relation) -> tuple[Relation, list[Pass]]:
        """The plan to run, and the passes that changed it."""
        sieved = NOTABLE_ROWS.rewrite(plan, None)
        rewritten, fired = self._rewritten(sieved or plan)
        return rewritten, [*([NOTABLE_ROWS] if sieved else []), *(p for p in PASSES if p in fired)]

    def expect_listings(self, listings: Iterable[tuple[Relation, int]]) -> None:
        """Take note of the address queries to come, each with its number of violations."""
        if self._probe is None:
            return
        counted = [(NOTABLE_ROWS.rewrite(query, None) or query, n) for query, n in listings]
        plans = {query: stop_at_last_violation(query, violations) for query, violations in counted}
        plans |= share_rare_violations(counted, self._probe)
        self._done |= {query: (plan, frozenset()) for query, plan in plans.items() if plan}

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
