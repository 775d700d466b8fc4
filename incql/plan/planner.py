"""`plan`: from checks and loaded tables to the queries that answer them. It does no I/O."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module

from attrs import evolve, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.rules import ReferringRule, Rule, SchemaRule
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import IncqlError
from incql.ir.relations import Aggregate, Filter, Project, Relation, Scan, nodes, sources_in
from incql.ir.tables import LoadedTable
from incql.plan.bind.relations import BoundRelation, RelationBinder, Tables
from incql.plan.bind.times import Clock
from incql.plan.breakdown import BreakdownQuery, fuse_breakdowns
from incql.plan.fusion import Query, fuse
from incql.plan.lower.base import LoweredCheck, Measure, Planning
from incql.plan.lower.windowed import shared_measures
from incql.plan.lowering import lower
from incql.plan.past import Past
from incql.plan.spelling import refuse_unspellable

# The formats in which a row has a line.
_LINED = ("csv", "json", "excel")


@frozen(eq=False)
class Check:
    """An assertion, what it means, and the relations that it is about."""

    assertion: QualityAssertion
    rule: Rule
    frames: tuple[LazyFrame, ...]
    # The key that another check of the relation states, for the addresses of rows with no line.
    primary_key: tuple[ColumnExpr, ...] = ()
    past: Past | None = None

    @property
    def others(self) -> tuple[LazyFrame, ...]:
        """The relations that it refers to."""
        return (self.rule.other,) if isinstance(self.rule, ReferringRule) else ()

    @property
    def reads_rows(self) -> bool:
        return not isinstance(self.rule, SchemaRule)


@frozen(eq=False, kw_only=True)
class Settings:
    clock: Clock
    key: tuple[ColumnExpr, ...] = ()
    # Whether even a row that has a line needs a key, to be known again in a later run.
    needs_key: bool = False
    redact: bool = False
    # The most entries that the engine takes in a select list.
    max_columns: int | None = None
    # A budget of rows, and the size of each relation that it applies to.
    max_rows: int | None = None
    sizes: Mapping[Relation, int | IncqlError] = field(factory=dict)


@frozen(eq=False)
class PlannedCheck:
    lowered: LoweredCheck
    measures: Mapping[str, Measure]
    warnings: tuple[ExecutionDiagnostic, ...]


@frozen(eq=False)
class Plan:
    """The bound relations, the lowered checks and their queries.

    What could not be planned has its error in its place, and the rest goes on.
    """

    relations: Mapping[Relation, BoundRelation | IncqlError]
    checks: Sequence[PlannedCheck | IncqlError]
    # They name their checks by their index.
    queries: Sequence[Query | BreakdownQuery]


def plan(
    checks: Sequence[Check], frames: Iterable[LazyFrame], tables: Tables, settings: Settings
) -> Plan:
    """`frames` are the relations to bind beside those of the checks."""
    binder = RelationBinder(tables, settings.clock)
    of_checks = (frame for check in checks for frame in (*check.frames, *check.others))
    relations: dict[Relation, BoundRelation | IncqlError] = {}
    for root in dict.fromkeys(frame.plan for frame in (*of_checks, *frames)):
        try:
            relations[root] = bind_plan(root, binder)
        except IncqlError as error:
            relations[root] = error
    planned: list[PlannedCheck | IncqlError] = []
    for check in checks:
        try:
            planned.append(_planned(check, binder, settings))
        except IncqlError as error:
            planned.append(error)
    shared = shared_measures(each.lowered for each in planned if isinstance(each, PlannedCheck))
    for index, each in enumerate(planned):
        if isinstance(each, PlannedCheck) and each.lowered in shared:
            planned[index] = evolve(each, measures=shared[each.lowered])
    measures = ((i, c.measures) for i, c in enumerate(planned) if isinstance(c, PlannedCheck))
    lowered = ((i, c.lowered) for i, c in enumerate(planned) if isinstance(c, PlannedCheck))
    breakdowns = fuse_breakdowns((index, each.breakdown()) for index, each in lowered)
    return Plan(relations, planned, [*fuse(measures, settings.max_columns), *breakdowns])


def bind_plan(root: Relation, binder: RelationBinder) -> BoundRelation:
    if not all(isinstance(node, Scan | Filter | Project | Aggregate) for node in nodes(root)):
        import_module("incql.plan.transforms")
    return binder.bind(root)


def _with_stated_key(side: Planning, check: Check, settings: Settings) -> Planning:
    """A key that is no key of the relation fails its own check, and must not stop the others."""
    tables = (side.binder.tables[each] for each in sources_in([check.frames[0].plan]))
    are_texts = (isinstance(t, LoadedTable) and t.detected.get("format") in _LINED for t in tables)
    has_lines = side.relation.position and all(are_texts)
    if not check.primary_key or side.key or (has_lines and not settings.needs_key):
        return side
    try:
        side.labelled(check.primary_key)
    except IncqlError:
        return side
    return evolve(side, key=check.primary_key)


def _planned(check: Check, binder: RelationBinder, settings: Settings) -> PlannedCheck:
    for frame in (*check.frames, *check.others):
        refuse_unspellable(check.assertion, frame.plan, binder.bind(frame.plan))
    sides = []
    for frame in check.frames:
        side = Planning(
            check.assertion, binder, binder.bind(frame.plan), settings.key, settings.redact
        )
        if check.reads_rows and (budget := settings.max_rows) is not None:
            if isinstance(size := settings.sizes[frame.plan], IncqlError):
                raise size
            if size > budget:
                side = evolve(
                    side, relation=side.relation.prefix(budget), unseen_rows=size - budget
                )
        sides.append(_with_stated_key(evolve(side, past=check.past), check, settings))
    with binder.warning_apart() as warnings:
        lowered = lower(check.rule, sides)
        return PlannedCheck(lowered, lowered.measures(), tuple(dict.fromkeys(warnings)))
