"""Looking for the rows that a relation's steps could not handle, before anything trusts it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from attrs import evolve

from incql.frame.lazy import LazyFrame
from incql.ir.build import NO_POSITION
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity
from incql.ir.errors import IncqlError, SourceError
from incql.ir.printing import quote, shortened
from incql.ir.relations import Filter, Relation, first_rows
from incql.plan.bind.relations import BoundRelation, Guard, RelationBinder, Tables
from incql.plan.planner import Plan
from incql.runtime.hidden_nans import nan_warnings
from incql.runtime.run import Run
from incql.runtime.tasks import Task


class Guarded:
    """The relations of a plan, with the warnings of their steps. One that must refuse raises."""

    def __init__(self, run: Run, plan: Plan, tables: Tables) -> None:
        self.tables = tables
        self._run, self._plan = run, plan
        self._tripped = cache(self._first_trip)
        self._guarded = cache(self._with_warnings)

    def of(self, frame: LazyFrame) -> BoundRelation:
        relation = self._plan.relations[frame.plan]
        if isinstance(relation, IncqlError):
            raise relation.with_traceback(None)
        return self._guarded(relation, frame.label)

    def of_source(self, frame: LazyFrame) -> BoundRelation:
        """For a source that only a step of the plan reads."""
        return self._guarded(
            RelationBinder(self.tables, self._run.clock).bind(frame.plan), frame.label
        )

    def admit(self, tasks: Sequence[Task], sizes: Mapping[Relation, int | IncqlError]) -> None:
        """Give each task its part of the plan, or the first error that stands in its way."""
        for task, planned in zip(tasks, self._plan.checks, strict=True):
            check = task.check
            assert check is not None
            try:
                task.relations = list(map(self.of, check.frames))
                counted = (sizes.get(frame.plan) for frame in check.frames if check.reads_rows)
                task.sizes = [size for size in counted if isinstance(size, int)]
                if isinstance(planned, IncqlError):
                    raise planned
                task.diagnostics += planned.warnings
                task.diagnostics += dict.fromkeys(nan_warnings(check, task.relations[0]))
                if (other := planned.lowered.other) is not None:
                    said = self._guarded(other, check.others[0].label).diagnostics
                    task.diagnostics += (each for each in said if each.severity is Severity.Warning)
                task.planned = planned
            except IncqlError as error:
                task.error = error

    def confirm(self, tasks: Sequence[Task]) -> None:
        """Take back each verdict that rests on rows which its check could not handle."""
        for task in tasks:
            if task.is_live and task.planned:
                try:
                    guards = task.planned.lowered.guards(task.values)
                    for found in filter(None, map(self._tripped, guards)):
                        raise SourceError(found.message, code=found.code)
                except IncqlError as error:
                    task.error, task.verdict = error, None

    def _with_warnings(self, relation: BoundRelation, label: str) -> BoundRelation:
        found = list(relation.diagnostics)
        for each in filter(None, map(self._tripped, relation.guards)):
            if each.severity is Severity.Error:
                raise SourceError(each.message, code=each.code)
            found.append(each)
        diagnostics = (
            evolve(d, target=evolve(d.target or SemanticTarget(), relation=label)) for d in found
        )
        return evolve(relation, diagnostics=tuple(diagnostics))

    def _first_trip(self, guard: Guard) -> ExecutionDiagnostic | None:
        if guard.only_if is not None and self._tripped(guard.only_if) is None:
            return None
        relation, run = guard.relation, self._run
        columns = [relation.position or NO_POSITION, guard.cell]
        found = run.fetch(
            first_rows(Filter(relation.node, guard.trips), relation.order, 1, columns)
        )
        if not found:
            return None
        [(position, cell)] = found
        shown = "" if cell is None or run.options.redact else f" {quote(shortened(cell))}"
        at = "" if position is None else f" at {relation.locate([position])[0]}"
        first = f"; the first is{shown}{at}" if shown or at else ""
        return ExecutionDiagnostic(guard.severity, guard.code, guard.message + first)
