"""What the checks will ask of a table, from their plan over a draft of it.

It is a forecast. A reader acts on it to save time, and no answer rests on its being right.
"""

from __future__ import annotations

from collections.abc import Sequence

from incql.checks.rules import RowRule, SchemaRule
from incql.ir.expressions import Expr
from incql.ir.relations import Filter, Project, Relation, Scan, nodes
from incql.ir.sources import Source
from incql.ir.tables import Demand, LoadedTable
from incql.plan.needs import Needs
from incql.plan.passes.notable import on_table
from incql.plan.passes.truth import counted_condition
from incql.plan.planner import Check, PlannedCheck, Settings, plan

# Planning is done twice, which for more checks than this costs more than it can save.
_MOST_CHECKS = 400


def _conditions(check: Check, planned: object, table: Relation) -> list[Expr] | None:
    """None unless all that the check measures is how many rows meet these."""
    if not isinstance(check.rule, RowRule) or not isinstance(planned, PlannedCheck):
        return None
    conditions = []
    for measure in planned.measures.values():
        found, condition = on_table(measure.source), counted_condition(measure.value)
        if found is None or found[0] != table or (condition is None and measure.value.operands):
            return None
        conditions += [] if condition is None else [found[1](condition)]
    return conditions


def demand_on(
    source: Source, draft: LoadedTable, checks: Sequence[Check], settings: Settings
) -> Demand | None:
    """None where the checks would need most of the table anyway."""
    own = [
        check
        for check in checks
        if any(Scan(source) in nodes(frame.plan) for frame in (*check.frames, *check.others))
    ]
    frames = {frame.plan: frame for check in own for frame in (*check.frames, *check.others)}
    steps = (node for root in frames for node in nodes(root))
    if len(own) > _MOST_CHECKS or not all(isinstance(n, Scan | Filter | Project) for n in steps):
        return None
    alone = [check for check in own if len(check.frames) == 1 and not check.others]
    planned = dict(zip(alone, plan(alone, (), {source: draft}, settings).checks, strict=True))
    kept, conditions = Needs(), []
    for frame in frames.values():
        kept.add_frame(frame)
    for check in own:
        found = _conditions(check, planned.get(check), draft.node)
        if found is not None:
            conditions += found
        elif not isinstance(check.rule, SchemaRule):
            kept.add_check(check.assertion, check.rule)
            kept.add_fields(settings.key)
    return Demand(tuple(dict.fromkeys(conditions)), kept)
