"""Observing: measure, judge, then fetch the addresses of what failed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from attrs import evolve

from incql.checks.observation import Violation
from incql.ir.errors import DeadlineError, IncqlError
from incql.ir.tables import Locator
from incql.plan.fusion import FusedQuery
from incql.plan.lower.base import Listing, warning
from incql.runtime.bad_lines import bad_line_tasks
from incql.runtime.evidence import Evidence, evidence_of
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task, fused_queries, plan_tasks

# For each locator, the addresses that still lack their place: the list, the index, the position.
_Unplaced = dict[Locator, list[tuple[list[Violation], int, int]]]


def observe(run: Run, jobs: Sequence[Job]) -> Evidence:
    tasks = plan_tasks(run, jobs)
    answer(run, tasks)
    return evidence_of(run, tasks)


def answer(run: Run, tasks: list[Task]) -> None:
    """Give each planned task its verdict and addresses, or its error.

    A source that left out bad lines adds a failed task, so that no caller's gate can miss them.
    """
    tasks += bad_line_tasks(run, tasks)
    queries = fused_queries(run, tasks)
    for number, fused in enumerate(queries, 1):
        run.progress(f"checking, query {number} of {len(queries)}")
        _measure(run, fused, tasks)
    unplaced: _Unplaced = {}
    wanting: list[tuple[Task, list[Listing], int]] = []
    for task in tasks:
        if task.is_live and task.check is not None:
            verdict = task.verdict = task.check.judge(task.values)
            limit = 0 if verdict.passed else min(run.options.max_reports, verdict.address_count)
            task.violations = verdict.violations[:limit]
            if len(task.violations) < limit:
                listings = task.check.listings(task.values, limit - len(task.violations))
                wanting.append((task, listings, verdict.address_count))
    # If the shared pass fails, each check's own query meets the cause and reports it.
    with suppress(IncqlError):
        run.foresee((each.query, count) for _, listings, count in wanting for each in listings)
    for task, listings, _ in wanting:
        _list_addresses(run, task, listings, unplaced)
    # Finding a line may mean reading the file, so all checks share one search.
    for locate, wanted in unplaced.items():
        places = locate([position for _, _, position in wanted])
        for (violations, index, _), place in zip(wanted, places, strict=True):
            violations[index] = evolve(
                violations[index], row=place.row, file=place.file, line=place.line
            )


def _measure(run: Run, fused: FusedQuery, tasks: Sequence[Task]) -> None:
    """If the query fails, halve it until the check at fault stands alone."""
    ran = len(run.executions)
    try:
        [row] = run.fetch(fused.query)
    except IncqlError as error:
        if len(fused.wants) > 1 and not isinstance(error, DeadlineError):
            for half in fused.halves():
                _measure(run, half, tasks)
            return
        for index in fused.wants:
            tasks[index].error = tasks[index].error or error
    else:
        for index, values in fused.answers(row).items():
            tasks[index].values |= values
    for index in fused.wants:
        tasks[index].execution_ids += [execution.execution_id for execution in run.executions[ran:]]


def _list_addresses(run: Run, task: Task, listings: list[Listing], unplaced: _Unplaced) -> None:
    limit, violations = run.options.max_reports, task.violations
    run.progress(f"finding the addresses of {task.assertion.name}")
    try:
        for listing in listings:
            if len(violations) == limit:
                break
            rows = run.fetch(listing.query)
            task.execution_ids.append(run.executions[-1].execution_id)
            for position, *row in rows[: limit - len(violations)]:
                if position is not None:
                    unplaced.setdefault(listing.locate, []).append(
                        (violations, len(violations), position)
                    )
                violations.append(listing.read(row))
    except IncqlError as error:
        # The counts stand, so the check has still failed.
        cause = run.scrubbed(error)
        task.diagnostics.append(
            warning("addresses.unavailable", f"the addresses could not be listed: {cause}")
        )
