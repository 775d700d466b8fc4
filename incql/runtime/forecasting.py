"""Telling a reader what the checks will ask, so that its one scan of a large file can test it."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from incql.checks.templates import selectors_of
from incql.ir.sources import Source
from incql.ir.tables import Description, LoadedTable, Wanted
from incql.plan.planner import Check, Settings
from incql.runtime.loading import Described
from incql.runtime.run import Run
from incql.runtime.tasks import Task


def forecast(run: Run, described: Described, tasks: Sequence[Task]) -> Described:
    """The same sources. One that has a draft loads by the plan of the checks on that draft."""
    options = run.options
    # A template's checks are made only once the columns have their types.
    has_templates = any(selectors_of(task.assertion) for task in tasks)
    if not options.optimize or options.max_rows is not None or has_templates:
        return described
    checks = [task.check for task in tasks if task.is_live and task.check]
    settings = Settings(clock=run.clock, key=options.key, redact=options.redact)
    return {
        source: _fused(source, found, checks, settings) if isinstance(found, Description) else found
        for source, found in described.items()
    }


def _fused(
    source: Source, description: Description, checks: Sequence[Check], settings: Settings
) -> Description:
    if (drafter := description.drafter) is None:
        return description

    def load(wanted: Wanted) -> LoadedTable:
        from incql.plan.demand import demand_on

        draft = drafter(wanted)
        demand = demand_on(source, draft.table, checks, settings)
        return description.loader(wanted) if demand is None else draft.loader(demand)

    return evolve(description, loader=load)
