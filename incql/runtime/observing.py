"""The observations that a run returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import ONLY_WARNS, QualityMetric, QualityObservation
from incql.checks.observations import Observations
from incql.frame.lazy import label_in_ids
from incql.ir.catalog import CatalogTable
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity, note, warning
from incql.ir.errors import DeadlineError, UnsupportedError
from incql.ir.identity import digest, identity_text
from incql.ir.names import folded
from incql.ir.relations import sources_in
from incql.ir.sources import Source
from incql.ir.tables import LoadedTable
from incql.runtime.redaction import redacted_assertion
from incql.runtime.run import Run
from incql.runtime.stages import Outcome, Request, run_stages
from incql.runtime.tasks import Job, Task


def observe(run: Run, jobs: Sequence[Job]) -> Observations:
    return observations_of(run, run_stages(run, Request(jobs)))


def observations_of(run: Run, outcome: Outcome) -> Observations:
    tasks = outcome.tasks
    repeats: Counter[str] = Counter()
    relation_ids = {id(task.job): task.job for task in tasks}
    identities = {key: _identity(job) for key, job in relation_ids.items()}
    observations = []
    for task in tasks:
        about = (identities[id(task.job)], task.assertion.assertion_id)
        identity = f"observation-{digest(identity_text(about))}"
        repeats[identity] += 1
        numbered = identity if repeats[identity] == 1 else f"{identity}-{repeats[identity]}"
        observations.append(_observation(run, task, numbered))
    relations = {id(relation): relation for task in tasks for relation in task.relations}
    diagnostics = dict.fromkeys(d for relation in relations.values() for d in relation.diagnostics)
    sources = {
        run.shown(s.label): _detected(run, s, t, tasks)
        for s, t in outcome.relations.tables.items()
        if isinstance(t, LoadedTable) and t.detected
    }
    said = [*diagnostics, *outcome.diagnostics]
    if outcome.history is not None:
        said += outcome.history.record(tasks, observations)
    return Observations(observations, run.executions, said, sources, run.record)


def _detected(
    run: Run, source: Source, table: LoadedTable, tasks: Sequence[Task]
) -> Mapping[str, object]:
    """Of a database's table also where it is, and the checked relations that come from it alone."""
    if run.increments and (rows := run.increments.rows.get(source)):
        return {**table.detected, "rows_read": rows[0], "rows_reused": rows[1]}
    if not isinstance(source, CatalogTable):
        return table.detected
    frames = {frame.label: frame for task in tasks for frame in task.job.frames}
    return {
        **table.detected,
        "database": run.sites.choice(run.sites.of(source)).title,
        "relations": [name for name, f in frames.items() if sources_in([f.plan]) == [source]],
        "rows_moved": run.moves.rows_of(source.label),
    }


def _identity(job: Job) -> str:
    label = ", ".join(map(label_in_ids, job.frames))
    return digest(identity_text((label, [frame.plan for frame in job.frames])))


def _observation(run: Run, task: Task, identity: str) -> QualityObservation:
    assertion = task.assertion
    target = SemanticTarget(run.shown(task.job.label), task.fields)
    fields = _outcome(run, task)
    own = [
        evolve(diagnostic, target=target, span=assertion.location)
        for diagnostic in fields.pop("diagnostics")
    ]
    return QualityObservation(
        observation_id=identity,
        target=target,
        assertion=redacted_assertion(assertion) if run.options.redact else assertion,
        execution_observation_ids=task.execution_ids,
        diagnostics=[*own, *_of_its_columns(task)],
        redacted=run.options.redact,
        evidence_refs=[assertion.assertion_id, *assertion.evidence_refs, *task.execution_ids],
        **fields,
    )


def _of_its_columns(task: Task) -> list[ExecutionDiagnostic]:
    """What was said of the relation as a whole, or of a column that the check reads."""
    fields = set(map(folded, task.fields))
    return [
        diagnostic
        for relation in task.relations
        for diagnostic in relation.diagnostics
        if not (about := diagnostic.target and diagnostic.target.fields)
        or not fields.isdisjoint(map(folded, about))
    ]


def _outcome(run: Run, task: Task) -> dict[str, Any]:
    if not task.selected:
        reason = note("check.not_selected", "left out by select or exclude")
        return {"status": Status.Skipped, "diagnostics": [reason]}
    if isinstance(task.error, DeadlineError):
        stopped = warning(task.error.code, f"{task.error} before this check was answered")
        metrics = (
            _budget_metrics(task.sizes, 0)
            if task.sizes
            else [QualityMetric.count("rows_checked", 0)]
        )
        return {
            "status": Status.Skipped,
            "diagnostics": [stopped],
            "metrics": metrics,
            "work_truncated": True,
        }
    if isinstance(task.error, UnsupportedError) and run.options.skip_unsupported:
        reason = evolve(run.scrubbed(task.error).diagnostic(), severity=Severity.Warning)
        return {"status": Status.Skipped, "diagnostics": [reason]}
    if task.error is not None:
        status = Status.Unsupported if isinstance(task.error, UnsupportedError) else Status.Errored
        return {"status": status, "diagnostics": [run.scrubbed(task.error).diagnostic()]}
    verdict = task.verdict
    assert verdict is not None
    metrics, diagnostics = verdict.metrics, [*verdict.diagnostics, *task.diagnostics]
    status, is_cut = Status.Passed if verdict.passed else Status.Failed, False
    if verdict.only_warns and not verdict.passed:
        said = "the violations are above warn_above(), and within what is tolerated"
        diagnostics.append(note(ONLY_WARNS, said))
    if verdict.is_skipped:
        status = Status.Skipped
    if task.sizes and (budget := run.options.max_rows) is not None:
        of_budget = _budget_metrics(task.sizes, budget)
        replaced = {metric.name for metric in of_budget}
        metrics = [*of_budget, *(metric for metric in metrics if metric.name not in replaced)]
        is_cut = max(task.sizes) > budget
        if is_cut:
            seen = f"only the first {budget:,} of {max(task.sizes):,} rows were checked"
            diagnostics.insert(0, warning("budget.max_rows", seen))
            status = Status.Skipped if verdict.passed else status
    return {
        "status": status,
        "metrics": metrics,
        "diagnostics": diagnostics,
        "violations": task.violations,
        "trends": verdict.trends,
        "reports_truncated": not verdict.passed and verdict.address_count > len(task.violations),
        "work_truncated": is_cut,
    }


def _budget_metrics(sizes: Sequence[int], budget: int) -> list[QualityMetric]:
    names = ["row_count"] if len(sizes) == 1 else ["left_row_count", "right_row_count"]
    checked = sum(min(size, budget) for size in sizes)
    counts = [
        *zip(names, sizes, strict=True),
        ("rows_checked", checked),
        ("rows_not_checked", sum(sizes) - checked),
    ]
    return [QualityMetric.count(name, value) for name, value in counts]
