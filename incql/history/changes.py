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


def change_of(before: Result | None, now: Result) -> str | None:
    if now.status is not (before.status if before else Status.Passed):
        return _NEWLY.get(now.status)
    if before and before.only_warns != now.only_warns:
        return "back to a warning" if now.only_warns else "beyond a warning"
    return None


def change_in_words(before: Result | None, result: Result) -> str | None:
    change = change_of(before, result)
    return change and f"{change}: {result.name} on {result.relation}"
