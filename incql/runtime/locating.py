"""Fetching the addresses of the checks that failed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from attrs import evolve

from incql.checks.observation import Violation
from incql.engines.protocol import Rows
from incql.ir.diagnostics import ExecutionObservation, warning
from incql.ir.errors import IncqlError
from incql.ir.relations import Relation
from incql.ir.tables import LabelledPlace, Locator, Place
from incql.plan.lower.base import Listing
from incql.plan.lower.wording import with_place
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.runtime.whole_rows import with_whole_rows

# For each locator, the addresses that still lack a place: the task, the index, the position, and
# whether that is of another row, which the address names.
_Unplaced = dict[Locator, list[tuple[Task, int, int, bool]]]
_Answered = Mapping[Relation, tuple[Rows, ExecutionObservation]]


def locate(run: Run, tasks: Sequence[Task]) -> None:
    unplaced: _Unplaced = {}
    wanting: list[tuple[Task, list[Listing], int]] = []
    for task in tasks:
        if task.planned and (verdict := task.verdict) and not verdict.passed:
            limit = min(run.options.max_reports, verdict.address_count)
            task.violations = verdict.violations[:limit]
            if len(task.violations) < limit:
                listings = list(verdict.listings or ()) or task.planned.lowered.listings(
                    task.values, limit - len(task.violations)
                )
                if run.options.shows_whole_rows:
                    listings = [with_whole_rows(each, task.fields) for each in listings]
                if run.increments is not None:
                    listings = list(map(run.increments.narrowed, listings))
                wanting.append((task, listings, verdict.address_count))
    # If the shared pass fails, each check's own query meets the cause and reports it.
    answered: _Answered = {}
    with suppress(IncqlError):
        answered = run.expect_listings(
            (each.query, n) for _, listings, n in wanting for each in listings
        )
    for task, listings, _ in wanting:
        _list_addresses(run, task, listings, answered, unplaced)
    # Finding a line may mean reading the file, so all checks share one search.
    for find_places, wanted in unplaced.items():
        places = find_places([position for _, _, position, _ in wanted])
        for (task, index, _, is_other), place in zip(wanted, places, strict=True):
            if is_other:
                own = task.violations[index]
                task.violations[index] = evolve(own, expected=with_place(own.expected, place))
                continue
            found = evolve(task.violations[index], row=place.row, file=place.file, line=place.line)
            is_labelled = not (run.options.redact or run.options.key or task.assertion.key)
            task.violations[index] = _labelled(found, place) if is_labelled else found


def _labelled(violation: Violation, place: Place) -> Violation:
    """With the row's own label as its key. A key that only repeats the fault gives way."""
    if not isinstance(place, LabelledPlace) or place.label is None:
        return violation
    own = violation.key or {}
    return evolve(violation, key=place.label | ({} if ", ".join(own) == violation.column else own))


def _rows_of(run: Run, listing: Listing) -> Rows:
    if listing.wanted is None:
        return run.fetch(listing.query)
    table = run.fetch_arrow(listing.query).take(listing.wanted)
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _list_addresses(
    run: Run, task: Task, listings: list[Listing], answered: _Answered, unplaced: _Unplaced
) -> None:
    limit, violations = run.options.max_reports, task.violations
    run.progress(f"finding the addresses of {task.assertion.name}")
    try:
        for listing in listings:
            if len(violations) == limit:
                break
            early = answered.get(listing.query) if listing.wanted is None else None
            rows, execution = early or (_rows_of(run, listing), run.executions[-1])
            task.execution_ids.append(execution.execution_id)
            for position, *row in rows[: limit - len(violations)]:
                other = listing.other_row and listing.other_row(row)
                for at, is_other in ((position, False), (other, True)):
                    if at is not None:
                        wanted = (task, len(violations), at, is_other)
                        unplaced.setdefault(listing.locate, []).append(wanted)
                violations.append(listing.read(row))
    except IncqlError as error:
        # The counts stand, so the check has still failed.
        cause = run.scrubbed(error)
        task.diagnostics.append(
            warning("addresses.unavailable", f"the addresses could not be listed: {cause}")
        )
