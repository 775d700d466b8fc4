"""Keeping the plan and SQL of checks on a small table in memory, for the next table like it.

A kept plan is made on a stand-in for the table, so it holds none of the caller's data. A run takes
it out of the store while it uses it, so no two runs share one, in whatever threads they are.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import cast

from attrs import asdict, evolve
from attrs.filters import exclude

from incql.checks import rules
from incql.checks.arguments import structure
from incql.checks.history import last_runs_of
from incql.checks.other_relations import other_relations
from incql.frame.lazy import LazyFrame
from incql.ir.relations import Scan, Table
from incql.ir.sources import InMemoryTable, NamedRelation
from incql.ir.tables import LoadedTable, Place
from incql.plan.bind.relations import Tables
from incql.plan.bind.times import Clock
from incql.plan.passes import base as passes
from incql.plan.planner import Check, Plan, PlannedCheck, Settings, plan
from incql.runtime.run import Run
from incql.runtime.statements import Statements
from incql.sql.dialect import DUCKDB

MOST_PLANS = 16
_MOST_CHECKS = 200
# Of a table's description, and of the text of a plan's checks and of its SQL.
_MOST_CHARACTERS = 100_000
# These rest on no other relation, no earlier run and no function of the user's.
_RULES = (rules.RowRule, rules.AggregateRule, rules.KeyRule, rules.OrderRule, rules.SchemaRule)
_STAND_IN = NamedRelation("table")
_FRAME = LazyFrame(Scan(_STAND_IN))


class _CurrentRun:
    """The clock and the locator of a kept plan, which are those of the run that has it."""

    last_run = None

    def __init__(self, clock: Clock, table: LoadedTable) -> None:
        self.clock, self.timezone = clock, clock.timezone
        self.table: LoadedTable | None = table
        self.told_the_time = False

    @property
    def now(self) -> datetime:
        self.told_the_time = True
        return self.clock.now

    def locate(self, positions: Sequence[int]) -> list[Place]:
        assert self.table is not None
        return self.table.locate(positions)


class _KeptPlan:
    def __init__(self, checks: Sequence[Check], table: LoadedTable, settings: Settings) -> None:
        self.current = _CurrentRun(settings.clock, table)
        table = evolve(_unlabelled(table), locate=self.current.locate)
        self.plan = plan(
            [evolve(check, frames=(_FRAME,)) for check in checks],
            (),
            {_STAND_IN: table},
            evolve(settings, clock=cast(Clock, self.current)),
        )
        self.statements = Statements(table.node, (each.frame.plan for each in self.plan.queries))
        self._binders = {c.lowered.planning.binder for c in self._planned()}
        self._as_planned = self._growth()
        self._is_short = sum(len(str(check.assertion)) for check in checks) <= _MOST_CHARACTERS

    def _planned(self) -> list[PlannedCheck]:
        return [each for each in self.plan.checks if isinstance(each, PlannedCheck)]

    def _growth(self) -> int:
        return sum(binder.names_given + len(binder.warnings) for binder in self._binders)

    @property
    def has_errors(self) -> bool:
        return len(self._planned()) < len(self.plan.checks)

    @property
    def serves_again(self) -> bool:
        """Listing addresses may bind more, after which it is no longer what a new plan would be."""
        return (
            self._is_short
            and not self.current.told_the_time
            and self._growth() == self._as_planned
            and self.statements.characters <= _MOST_CHARACTERS
        )


# The one that was used longest ago comes first. Each use of the dict is one atomic step.
_KEPT: dict[Hashable, _KeptPlan] = {}


def reused_plan(
    run: Run, checks: Sequence[Check], tables: Tables, settings: Settings
) -> Plan | None:
    """The plan of the checks, if it is of a kind that is kept."""
    if len(tables) != 1 or not 0 < len(checks) <= _MOST_CHECKS or not _allows(run, settings):
        return None
    [(source, table)] = tables.items()
    if not (isinstance(source, InMemoryTable) and isinstance(table, LoadedTable)):
        return None
    # On a large table the passes look at the data, and planning is the lesser cost.
    is_small = source.origin is not None and source.table.num_rows < passes.MIN_ROWS
    scan = Scan(source)
    if not (is_small and type(table.node) is Table and all(_is_plain(c, scan) for c in checks)):
        return None
    # Equality passes over a part of a type, such as its zone or its categories.
    every_field = repr(asdict(_unlabelled(table), filter=exclude("locate")))
    if len(every_field) > _MOST_CHARACTERS:
        return None
    stated = tuple((check.assertion, structure(check.primary_key)) for check in checks)
    key = (stated, table.columns, every_field, structure(settings.key), settings.clock.timezone)
    kept = _KEPT.pop(key, None) or _KeptPlan(checks, table, settings)
    if kept.has_errors:
        return None  # An error may name the table.
    kept.current.clock, kept.current.table = settings.clock, table
    run.statements = kept.statements
    run.cleanup.callback(_put_back, run, key, kept)
    return evolve(kept.plan, relations={scan: kept.plan.relations[_FRAME.plan]})


def _put_back(run: Run, key: Hashable, kept: _KeptPlan) -> None:
    run.statements, kept.current.table = None, None
    if kept.serves_again:
        _KEPT[key] = kept
        for oldest in list(_KEPT)[:-MOST_PLANS]:
            _KEPT.pop(oldest, None)


def _allows(run: Run, settings: Settings) -> bool:
    needs_more = settings.redact or settings.needs_key or settings.max_rows is not None
    return (
        run.options.optimize and run.engine.dialect is DUCKDB and not (needs_more or run.increments)
    )


def _is_plain(check: Check, scan: Scan) -> bool:
    assertion = check.assertion
    return (
        assertion.is_built_in
        and type(check.rule) in _RULES
        and [frame.plan for frame in check.frames] == [scan]
        and check.past is None
        and not other_relations(assertion)
        and not last_runs_of(assertion)
    )


def _unlabelled(table: LoadedTable) -> LoadedTable:
    """Its label tells the number of rows, on which no plan rests."""
    return evolve(table, node=evolve(cast(Table, table.node), label=_STAND_IN.name))
