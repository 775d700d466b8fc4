"""A whole history, read to be shown: its runs, each check over time, and what can be done to it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from attrs import frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.suite import RELATION_PREFIX, is_selected, refuse_unknown_labels
from incql.checks.trends import Period, Trend, plotted
from incql.history.changes import change_of
from incql.history.database import HistoryError, sqlite_path, transaction
from incql.history.store import Result, Store, StoredRun
from incql.ir.locations import Location

# Of a check with no band, the first of these metrics that it has is plotted.
_PLOTTED = ("observed", "distance", "violation_count", "failing_group_count")


@frozen
class CheckHistory:
    """One check's results, oldest first. It goes by its latest name."""

    results: Sequence[Result]

    @property
    def latest(self) -> Result:
        return self.results[-1]

    @property
    def outcomes(self) -> list[Result]:
        return [each for each in self.results if each.status is not Status.Skipped]

    @property
    def failing_since(self) -> date | None:
        """The first period of the unbroken stretch without a pass that it is in."""
        since = None
        for each in self.outcomes:
            since = None if each.status is Status.Passed else since or each.period
        return since

    def changes(self) -> Iterator[tuple[Result, str]]:
        before = None
        for each in self.outcomes:
            if change := change_of(before, each):
                yield each, change
            before = each

    def trends(self) -> tuple[str, list[Trend]]:
        """The name of the figure that it follows, and that figure for each group."""
        groups: dict[str, dict[str, Period]] = {}
        for trend in (trend for each in self.results for trend in each.trends):
            own = groups.setdefault(trend.group, {})
            own.update((period.period.isoformat(), period) for period in trend.periods)
        if groups:
            return "", [Trend(g, [own[at] for at in sorted(own)]) for g, own in groups.items()]
        name = next((n for n in _PLOTTED if any(n in each.metrics for each in self.results)), "")
        periods = [Period(each.period, plotted(each.metrics.get(name))) for each in self.outcomes]
        return name, [Trend("", periods)] if any(each.value for each in periods) else []


@frozen
class Timeline:
    location: str
    runs: Sequence[StoredRun]
    checks: Sequence[CheckHistory]


@contextmanager
def _existing(location: str, *, to_write: bool = False) -> Iterator[Store]:
    path, shown = sqlite_path(location), Location(location).shown
    if path is not None and not os.path.lexists(path):
        raise HistoryError(f"the history {shown} does not exist")
    with transaction(location) as database:
        if database.version() is None:
            raise HistoryError(f"{shown} holds no history", hint="record a run with --history")
    with transaction(location, to_write=to_write) as database:
        yield Store(database)


def _checks(store: Store) -> list[CheckHistory]:
    by_check: dict[str, list[Result]] = {}
    for result in store.results():
        by_check.setdefault(result.check, []).append(result)
    return list(map(CheckHistory, by_check.values()))


def read_timeline(location: str) -> Timeline:
    with _existing(location) as store:
        return Timeline(Location(location).shown, store.runs(), _checks(store))


def _labels(check: CheckHistory) -> set[str]:
    """What `select` can name it by. A history keeps no tags."""
    name = check.latest.name
    return {name, name.partition(":")[0], RELATION_PREFIX + check.latest.relation}


def accept(location: str, select: Sequence[str] = ()) -> list[Result]:
    """Make normal what failed the last time: of all checks, or of the selected ones."""
    with _existing(location, to_write=True) as store:
        checks = _checks(store)
        refuse_unknown_labels(set().union(*map(_labels, checks)), select)
        selected = (each for each in checks if is_selected(_labels(each), select, ()))
        chosen = [result for each in selected for result in each.outcomes[-1:] if result.alarms]
        store.accept(alarm for result in chosen for alarm in result.alarms)
        return chosen


def prune(location: str, before: date | None, keep: int | None) -> int:
    """Remove the periods before one, or all but the latest few. Gives the number of runs."""
    with _existing(location, to_write=True) as store:
        if keep is not None:
            periods = list(dict.fromkeys(run.record.period for run in store.runs()))
            before = periods[-keep:][0] if periods else None
        return 0 if before is None else store.prune(before)
