"""One run: the sources that it has opened, the queries that it has made, and its clock."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from attrs import evolve

from incql.engines.probes import probe_of
from incql.engines.protocol import Engine, Opening, Rows
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation, SemanticTarget, Severity
from incql.ir.errors import IncqlError, PlanError, SourceError
from incql.ir.limits import room_for_nesting
from incql.ir.printing import quote, shortened
from incql.ir.relations import Filter, Relation, Scan
from incql.ir.sources import NamedRelation, Source
from incql.ir.tables import OpenTable, Place
from incql.plan.bind.relations import BoundRelation, Guard, RelationBinder
from incql.plan.bind.scalars import Clock
from incql.plan.lower.evidence import NO_POSITION, first_rows
from incql.plan.needs import Needs
from incql.plan.passes.base import Pass
from incql.plan.passes.optimizer import Optimizer
from incql.plan.pruning import prune
from incql.runtime.deadline import Deadline
from incql.runtime.options import Options
from incql.sources.markers import without_marker_literals, without_markers
from incql.sql.render import render

Result = TypeVar("Result")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:20]


def _clock(options: Options) -> Clock:
    now = options.now or datetime.now(UTC)
    zoned = now if now.tzinfo else now.replace(tzinfo=ZoneInfo(options.timezone))
    return Clock(zoned.astimezone(UTC), options.timezone)


def place_in_words(place: Place) -> str:
    if place.line is not None:
        return f"{place.file}:{place.line}"
    return f"row {place.row}" + (f" of {place.file}" if place.file else "")


class Run:
    """Say what it will read through `needs` before the first `bind`."""

    def __init__(self, engine: Engine, options: Options, progress: Callable[[str], None]) -> None:
        self.engine = engine
        self.options = options
        self.progress = progress
        self.needs = Needs()
        self.deadline = Deadline(options.timeout, engine.interrupt)
        self.binder = RelationBinder(self._open, _clock(options))
        self.executions: list[ExecutionObservation] = []
        self.opened: dict[Source, OpenTable | IncqlError] = {}
        self._guarded: dict[Guard, ExecutionDiagnostic | None] = {}
        self._optimizer = Optimizer(probe_of(engine, self.fetch_sql, self.binder.fresh_name))
        for frame in options.relations.values():
            self.needs.add_frame(frame)

    def resolved(self, frame: LazyFrame) -> LazyFrame:
        """The frame with each relation that it knows only by name put in its place."""
        return evolve(
            frame, plan=_with_relations(frame.plan, self.options.relations), name=frame.label
        )

    def bind(self, frame: LazyFrame) -> BoundRelation:
        """The frame's relation, with the warnings of its steps; a step that must refuse raises."""
        relation = self.binder.bind(self.resolved(frame).plan)
        warnings = []
        for guard in relation.guards:
            if guard not in self._guarded:
                self._guarded[guard] = self._tripped(guard)
            found = self._guarded[guard]
            if found is not None and found.severity is Severity.Error:
                raise SourceError(found.message, code=found.code)
            warnings += [found] if found else []
        diagnostics = tuple(
            evolve(each, target=evolve(each.target or SemanticTarget(), relation=frame.label))
            for each in (*relation.diagnostics, *warnings)
        )
        return evolve(relation, diagnostics=diagnostics)

    def optimized(self, plan: Relation) -> tuple[Relation, list[Pass]]:
        """The plan as it will run, and the passes that changed it. A pass may run a query."""
        rewritten, fired = self._optimizer.optimized(plan) if self.options.optimize else (plan, [])
        return prune(rewritten), fired

    def foresee(self, listings: Iterable[tuple[Relation, int]]) -> None:
        """Let address queries share a pass. Each comes with its number of violations."""
        if self.options.optimize:
            self._optimizer.foresee(listings)

    def sql(self, plan: Relation, *, pretty: bool = False) -> str:
        return render(self.optimized(plan)[0], self.engine.dialect, pretty=pretty)

    def fetch(self, plan: Relation) -> Rows:
        """The rows of a query whose size does not grow with the data."""
        return self.fetch_sql(self.sql(plan))

    def fetch_sql(self, sql: str) -> Rows:
        rows: Rows = self.execute(sql, self.engine.fetch)
        return rows

    def execute(self, sql: str, through: Callable[[str], Result]) -> Result:
        """Run SQL under the deadline. It is `executions[-1]` afterwards, even if it failed."""
        self.deadline.refuse_if_passed()
        started, rows = time.perf_counter(), None
        try:
            with self.deadline.enforced():
                result = through(sql)
            rows = len(result) if isinstance(result, Sized) else None
        finally:
            identity = digest(sql, [source.label for source in self.opened], len(self.executions))
            seconds = time.perf_counter() - started
            shown = without_marker_literals(sql) if self.options.redact else sql
            self.executions.append(
                ExecutionObservation(
                    f"execution-{identity}", self.engine.name, shown, seconds, rows
                )
            )
        return result

    def scrubbed(self, error: IncqlError) -> IncqlError:
        """The error, without what may quote data if the run redacts."""
        if self.options.redact:
            error.detail = error.__cause__ = error.__context__ = None
        return error

    def _open(self, source: Source) -> OpenTable:
        if isinstance(source, NamedRelation):
            raise PlanError(
                f"no relation is named `{source.name}`; "
                f"give it with relations= or --data {source.name}=PATH",
                code="relation.unknown",
            )
        if source not in self.opened:
            self.progress(f"reading {source.label}")
            try:
                opened = self.engine.open(
                    source, Opening(self.needs, self.options.timezone, self.fetch_sql)
                )
                self.opened[source] = without_markers(opened) if self.options.redact else opened
            except IncqlError as error:
                self.opened[source] = error
        table = self.opened[source]
        if isinstance(table, IncqlError):
            raise table.with_traceback(None)
        return table

    def _tripped(self, guard: Guard) -> ExecutionDiagnostic | None:
        relation = guard.relation
        columns = [relation.position or NO_POSITION, guard.cell]
        found = self.fetch(
            first_rows(Filter(relation.node, guard.trips), relation.order, 1, columns)
        )
        if not found:
            return None
        [(position, cell)] = found
        shown = "" if cell is None or self.options.redact else f" {quote(shortened(cell))}"
        at = "" if position is None else f" at {place_in_words(relation.locate([position])[0])}"
        first = f"; the first is{shown}{at}" if shown or at else ""
        return ExecutionDiagnostic(guard.severity, guard.code, guard.message + first)


def _with_relations(plan: Relation, relations: Mapping[str, LazyFrame]) -> Relation:
    if not relations:
        return plan
    if (
        isinstance(plan, Scan)
        and isinstance(plan.source, NamedRelation)
        and plan.source.name in relations
    ):
        return relations[plan.source.name].plan
    return plan.with_inputs(lambda source: _with_relations(source, relations))


@contextmanager
def running(engine: Engine, options: Options, progress: Callable[[str], None]) -> Iterator[Run]:
    run = Run(engine, options, progress)
    try:
        with room_for_nesting(), engine.run_scope():
            yield run
    except IncqlError as error:
        run.scrubbed(error)
        raise
    except RecursionError:
        raise PlanError("the plan has too many steps in one chain", code="limit.nesting") from None
