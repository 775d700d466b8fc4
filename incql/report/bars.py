"""How the rows or groups of a check divide into pass, fail, null and NaN."""

from __future__ import annotations

from attrs import frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import QualityObservation

# These judge a null themselves, so their nulls are among the rows that they check.
_ABOUT_PRESENCE = ("not_null", "not_empty", "is_absent")


@frozen
class Bar:
    """`parts` do not overlap. `within` has the nulls and NaNs that are inside pass or fail."""

    noun: str
    parts: dict[str, int]
    within: dict[str, int]


def bar_of(observation: QualityObservation) -> Bar | None:
    metric, assertion = observation.metric, observation.assertion
    if observation.status not in (Status.Passed, Status.Failed):
        return None
    nulls = metric("null_key_count") or metric("null_count") or 0
    unknown = {"null": nulls, "NaN": metric("nan_count") or 0}
    checked, groups = metric("checked_count"), metric("group_count")
    if groups is not None:
        failing = metric("failing_group_count") or 0
        return Bar("groups", {"pass": groups - failing, "fail": failing}, {})
    if checked is not None:
        failing = metric("violation_count") or 0
        unchecked = (metric("row_count") or checked + sum(unknown.values())) - checked
        allowed = {
            "null": assertion.null_allowed and assertion.kind not in _ABOUT_PRESENCE,
            "NaN": assertion.nan_allowed,
        }
        apart = {k: n if allowed[k] and n <= unchecked else 0 for k, n in unknown.items()}
        within = {k: n for k, n in unknown.items() if n and not apart[k]}
        return Bar("rows", {"pass": checked - failing, "fail": failing, **apart}, within)
    if nulls and metric("null_rate"):
        return Bar("rows", {"pass": round(nulls / metric("null_rate")) - nulls, "null": nulls}, {})
    return Bar("", {"pass" if observation.status is Status.Passed else "fail": 1}, {})
