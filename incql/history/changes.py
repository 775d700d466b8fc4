"""When the outcome of a check has changed. Being skipped is no outcome."""

from __future__ import annotations

from incql.checks.enums import QualityObservationStatus as Status
from incql.history.store import Result

_NEWLY = {
    Status.Passed: "fixed",
    Status.Failed: "newly failing",
    Status.Errored: "newly errored",
    Status.Unsupported: "newly unsupported",
}


def change_of(before: Status | None, now: Status) -> str | None:
    return None if now is (before or Status.Passed) else _NEWLY.get(now)


def change_in_words(before: Status | None, result: Result) -> str | None:
    change = change_of(before, result.status)
    return change and f"{change}: {result.name} on {result.relation}"
