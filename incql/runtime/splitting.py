"""Acting on the evidence: what stops a split, and a run that checks, gates and then writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from incql.checks.enums import QualityAssertionMode
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.gate import GateResult, gate
from incql.checks.observation import QualityObservation
from incql.checks.observations import Observations
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, Severity, failure, note
from incql.ir.display import as_html, as_pretty
from incql.ir.errors import IncqlError
from incql.ir.printing import counted
from incql.ir.relations import Project, Relation, Sort, sources_in
from incql.ir.steps import Step, Union
from incql.ir.tables import LoadedTable
from incql.readers.stamps import is_local
from incql.runtime.observing import observations_of
from incql.runtime.routing import Routed, parts_of, routed_nodes
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages
from incql.runtime.tasks import Job, Task
from incql.runtime.writing import Write, relations_to_write, warnings_of, write_all

Answer = tuple[Task, QualityObservation]
# The steps that give every row of their input.
_KEEP_EVERY_ROW = (Project, Sort, Step, Union)


class QualitySplit(NamedTuple):
    """The two parts add up to the input. `quarantined` has one more column, `failed_checks`."""

    accepted: LazyFrame
    quarantined: LazyFrame
    observations: Observations

    def _repr_html_(self) -> str:
        return as_html(self)

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        as_pretty(self, printer, cycle)


class QuarantineError(IncqlError):
    """A split that cannot be trusted. `observations` are those of all its checks."""

    code = "quarantine.stopped"

    def __init__(self, message: str, observations: Sequence[QualityObservation]) -> None:
        super().__init__(message)
        self.observations = observations


def why_it_stops(task: Task, observation: QualityObservation) -> str | None:
    """Why a check keeps its split from being made, if it does."""
    status = observation.status
    if task.assertion.mode is not QualityAssertionMode.Quarantine or status is Status.Passed:
        return None
    if observation.work_truncated:
        fault = "was cut short by a budget"
    elif status is Status.Skipped:
        fault = "was skipped"
    elif status is not Status.Failed:
        errors = (d.message for d in observation.diagnostics if d.severity is Severity.Error)
        fault = f"could not run: {next(errors, status)}"
    elif task.planned and task.planned.lowered.routes_rows and _violations(observation):
        return None
    else:
        fault = "failed, and has no rows to set aside"
    return f"the split of {task.job.label} is stopped: {task.assertion.name} {fault}"


def _lost_lines(run: Run, plan: Relation) -> Iterator[str]:
    """A line that is no row could go to neither part, and so stops the split."""
    for source in sources_in([plan]):
        table = run.tables.get(source)
        if isinstance(table, LoadedTable) and table.bad_lines is not None:
            lines, first = table.bad_lines[0], table.bad_lines[0].first[0]
            yield (
                f"the split of {run.shown(source.label)} is stopped: {lines.count:,} of its lines "
                f"cannot be read as rows, and would be in neither part; mend them, starting with "
                f"{first.file}:{first.line}"
            )


def split(run: Run, job: Job) -> tuple[LazyFrame, LazyFrame, Observations]:
    """The accepted rows and the quarantined ones, which hold while the input stays as it is."""
    outcome = run_stages(run, Request([job]))
    observations = observations_of(run, outcome)
    reasons = map(why_it_stops, outcome.tasks, observations)
    for reason in filter(None, (*_lost_lines(run, run.resolved(job.frames[0]).plan), *reasons)):
        raise QuarantineError(reason, observations)
    parts = parts_of(job.frames[0], job.assertions, run.clock, tuple(run.stamps.values()))
    accepted, quarantined = map(run.resolved, parts)
    return accepted, quarantined, observations


def _violations(observation: QualityObservation) -> int:
    return observation.metric("violation_count") or 0


def _kept_whole(plan: Relation) -> Iterator[Routed]:
    """The quarantined parts of which the plan gives every row."""
    if isinstance(plan, Routed) and plan.part == "quarantined":
        yield plan
    elif isinstance(plan, _KEEP_EVERY_ROW):
        for source in plan.inputs:
            yield from _kept_whole(source)


class Publication:
    """The writes of a run whose checks have been answered."""

    def __init__(
        self, run: Run, tasks: Sequence[Task], observations: Observations, writes: Sequence[Write]
    ) -> None:
        self._run = run
        self._observations = observations
        self._writes = writes
        self._answers: dict[tuple[Relation, str], list[Answer]] = {}
        for task, observation in zip(tasks, observations, strict=True):
            if len(task.job.frames) == 1:
                about = (task.job.frames[0].plan, task.declared.assertion_id)
                self._answers.setdefault(about, []).append((task, observation))

    def carry_out(self) -> GateResult:
        """Write if the gate passes, and note in the observations what became of the outputs."""
        result = self._gate()
        problems = list(dict.fromkeys(self._stops()))
        if result and not problems and self._writes:
            writes = list(map(self._without_idle_checks, self._writes))
            try:
                relations, notes = (
                    relations_to_write(self._run, writes),
                    self._observations.diagnostics,
                )
                for warning in warnings_of(relations):
                    if all(warning.message != each.message for each in notes):
                        notes.append(warning)
                # A strict gate minds what only the written relations warn of, too.
                if result := self._gate():
                    write_all(self._run, relations)
            except IncqlError as error:
                problems = [self._run.scrubbed(error).diagnostic()]
        self._observations.diagnostics.extend(problems)
        if problems and result:
            result = evolve(result, outcome="errored", reasons=tuple(p.message for p in problems))
        self._note(is_written=bool(result))
        return result

    def _of(self, routed: Routed) -> Iterator[tuple[str, list[Answer]]]:
        """The answers to a split's checks, unless an earlier run made the split."""
        is_ours = routed.part != "violating" and routed.clock is None
        for name, check in routed.checks if is_ours else ():
            yield name, self._answers.get((routed.input, check.assertion_id), [])

    def _stops(self) -> Iterator[ExecutionDiagnostic]:
        for routed in (node for write in self._writes for node in routed_nodes(write.frame.plan)):
            for lost in () if routed.part == "violating" else _lost_lines(self._run, routed.input):
                yield failure(QuarantineError.code, lost)
            for name, answers in self._of(routed):
                unseen = f"a split is stopped: this run does not observe its check {name}"
                for reason in [why_it_stops(*answer) for answer in answers] or [unseen]:
                    if reason is not None:
                        yield failure(QuarantineError.code, reason)

    def _set_aside(self) -> Iterator[tuple[Write, QualityObservation]]:
        """The checks whose violating rows an output holds."""
        for write in self._writes:
            for routed in _kept_whole(write.frame.plan):
                for task, observation in (a for _, answers in self._of(routed) for a in answers):
                    if _violations(observation) and not why_it_stops(task, observation):
                        yield write, observation

    def _gate(self) -> GateResult:
        # A check that fails in spite of its tolerance has more bad rows than may be set aside.
        handled = {id(o) for _, o in self._set_aside() if o.assertion.tolerance is None}
        observations = self._observations
        judged = (evolve(o, status=Status.Passed) if id(o) in handled else o for o in observations)
        options = self._run.options
        return gate(
            Observations(judged, (), observations.diagnostics),
            options.fail_on,
            strict=options.strict,
        )

    def _without_idle_checks(self, write: Write) -> Write:
        """Marking for a check that no row violates could cost a join and a sort for nothing."""

        def lightened(plan: Relation) -> Relation:
            # Only local files are proven to be what the checks saw.
            if isinstance(plan, Routed) and all(map(is_local, sources_in([plan]))):
                idle = {
                    name
                    for name, answers in self._of(plan)
                    if answers and not any(_violations(o) for _, o in answers)
                }
                plan = evolve(plan, checks=tuple(c for c in plan.checks if c[0] not in idle))
            return plan.with_inputs(lightened) if routed_nodes(plan) else plan

        return evolve(write, frame=evolve(write.frame, plan=lightened(write.frame.plan)))

    def _note(self, *, is_written: bool) -> None:
        notes = self._observations.diagnostics
        if is_written:
            for write, observation in self._set_aside():
                count = _violations(observation)
                message = f"{counted(count, 'row')} set aside in {write.path}"
                said = note("quarantine.set_aside", message)
                observation.diagnostics.append(evolve(said, target=observation.target))
            notes += (note("output.written", f"wrote {write.path}") for write in self._writes)
        elif self._writes:
            message = "no data was written, and old outputs are as they were"
            notes.append(note("output.withheld", message))
