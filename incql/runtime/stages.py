"""The stages of a run. Every command and every method of a session goes through `run_stages`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import frozen

from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import DeclarationError
from incql.ir.sources import InMemoryTable
from incql.plan.bind.relations import BoundRelation, Tables
from incql.plan.planner import Check, Plan, Settings, plan
from incql.runtime.expanding import expand, instantiate, tasks_of
from incql.runtime.forecasting import forecast
from incql.runtime.guarding import Guarded
from incql.runtime.loading import (
    count_rows,
    describe,
    load,
    plans_of,
    refuse_changed_inputs,
    unreadable_lines,
)
from incql.runtime.locating import locate
from incql.runtime.measuring import judge, measure
from incql.runtime.parts import Workload
from incql.runtime.remembering import HISTORY_HINT, History, recall
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task

if TYPE_CHECKING:
    from incql.runtime.known.matching import KnownViolations


@frozen(eq=False)
class Request:
    jobs: Sequence[Job] = ()
    # Relations that the caller will query itself.
    frames: Sequence[LazyFrame] = ()
    # What the caller will read beside what the checks and steps do; None is every column.
    fields: Sequence[ColumnExpr] | None = ()
    # The caller hands on the rows themselves, which are no report and are never redacted.
    delivers_rows: bool = False
    plans_only: bool = False
    # False for checks that a feature makes for its own ends.
    is_recorded: bool = True

    @property
    def only_observes(self) -> bool:
        """Whether the checks run, and nothing else reads their relations."""
        return self.fields == () and not (self.frames or self.plans_only)


@frozen(eq=False)
class Outcome:
    tasks: list[Task]
    plan: Plan
    # The tasks of the plan's checks, in its order.
    planned: list[Task]
    relations: Guarded
    diagnostics: Sequence[ExecutionDiagnostic] = ()
    # Where the observations are to be recorded.
    history: History | None = None


def run_stages(run: Run, request: Request) -> Outcome:
    """A check that fails at a stage keeps its error, and the others go on."""
    options, frames = run.options, list(map(run.resolved, request.frames))
    tasks = tasks_of(run, request.jobs)

    if tasks and request.is_recorded:
        _start_increments(run)
    described = describe(run, plans_of(run, tasks, frames))  # I/O
    needs = expand(run, tasks, frames, request.fields, described)
    needs.keeps_originals = request.fields is None
    if request.only_observes:
        described = forecast(run, described, tasks)
    work = Workload(tasks, frames, request.fields, request.plans_only)
    tables = load(run, described, needs, work)  # I/O
    if options.redact and not request.delivers_rows:
        tables = run.hidden_names.applied(tables, needs, has_checks=bool(tasks))
    tasks = instantiate(run, tasks, tables)
    known = _known_violations(run, tasks)  # I/O
    history = None
    if tasks and not request.plans_only:
        history = run.history(needs) if request.is_recorded else None
        recall(history, tasks)  # I/O
    live = [task for task in tasks if task.is_live]
    settings = Settings(
        clock=run.clock,
        key=options.key,
        needs_key=known is not None,
        redact=options.redact,
        max_columns=run.max_columns,
        max_rows=options.max_rows,
        sizes=count_rows(run, live, tables),  # I/O, and only under a budget of rows
    )
    planned = _plan(run, request, [task.check for task in live if task.check], tables, settings)
    relations = Guarded(run, planned, tables)
    relations.admit(live, settings.sizes)  # I/O
    if request.plans_only:
        return Outcome(tasks, planned, live, relations)

    states = measure(run, planned, live)  # I/O
    judge(run, live, states)
    relations.confirm(live)  # I/O, and only where rows tie
    if known is not None:
        known.set_aside(live, settings)  # I/O
    locate(run, live)  # I/O
    refuse_changed_inputs(run, live)  # I/O
    said = known.close() if known is not None else []  # I/O
    said += run.increments.close(live) if run.increments and live else []  # I/O
    tasks += unreadable_lines(run, tasks, relations)
    return Outcome(tasks, planned, live, relations, [*said, *run.moves.notes()], history)


def _plan(
    run: Run, request: Request, checks: Sequence[Check], tables: Tables, settings: Settings
) -> Plan:
    if request.only_observes and any(isinstance(source, InMemoryTable) for source in tables):
        from incql.runtime.reuse import reused_plan

        if (reused := reused_plan(run, checks, tables, settings)) is not None:
            return reused
    return plan(checks, map(run.resolved, request.frames), tables, settings)


def _start_increments(run: Run) -> None:
    options = run.options
    if not options.incremental or run.increments or run.open_states is None:
        return
    if options.history is None:
        raise DeclarationError(
            "an incremental run keeps its states in a history, and there is none",
            code="history.missing",
            hint=HISTORY_HINT,
        )
    if options.optimize:
        from incql.runtime.incremental.increments import RunIncrements

        run.increments = RunIncrements(run, run.open_states(options.history, run.record.period))


def _known_violations(run: Run, tasks: Sequence[Task]) -> KnownViolations | None:
    options = run.options
    if not tasks or not (options.known is not None or options.update_known or options.prune_known):
        return None
    from incql.runtime.known.matching import KnownViolations

    return KnownViolations(run, tasks)


def relation_of(
    run: Run,
    frame: LazyFrame,
    fields: Sequence[ColumnExpr] | None = None,
    *,
    delivers_rows: bool = False,
) -> BoundRelation:
    """A relation for the caller's own queries. With `fields`, no other column may be read."""
    request = Request((), [frame], fields, delivers_rows, plans_only=True)
    return run_stages(run, request).relations.of(run.resolved(frame))
