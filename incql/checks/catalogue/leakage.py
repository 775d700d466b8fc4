"""Checks that a training set does not give its answers away."""

from typing import Annotated

from incql.checks.arguments import Field, Fields, OtherRelation, choice, optional
from incql.checks.leakage import (
    CORRELATION_THRESHOLD,
    EQUALITY_THRESHOLD,
    METHODS,
    LeakageMethod,
    LeakageRule,
    Threshold,
    Thresholds,
    TimingRule,
    threshold,
)
from incql.checks.registry import check
from incql.checks.rules import Expectation, LookupRule

FailOn = Annotated[str, choice("proven", "suspicious")]


@check
def no_leakage(
    target: Field,
    features: Fields,
    fail_on: FailOn = "proven",
    correlation_threshold: Threshold = CORRELATION_THRESHOLD,
    equality_threshold: Threshold = EQUALITY_THRESHOLD,
    *,
    method: Annotated[LeakageMethod | None, optional(choice(*METHODS))] = None,
    score_threshold: Annotated[float | None, optional(threshold)] = None,
) -> LeakageRule:
    """No feature is a copy or an affine image of the target. One that cannot be judged fails."""
    thresholds = Thresholds.of(correlation_threshold, equality_threshold, method, score_threshold)
    return LeakageRule(target, features, thresholds, fails_on_suspicion=fail_on == "suspicious")


@check
def not_after(feature_time: Field, target_time: Field) -> TimingRule:
    """No feature was observed after its target event. The same instant passes."""
    return TimingRule(
        feature_time <= target_time, Expectation(feature_time, "not after", target_time)
    )


@check
def no_overlap(key: Fields, other: OtherRelation) -> LookupRule:
    """No key occurs in another relation too. Rows with a null key part are counted and left out."""
    return LookupRule(key, other, key, must_occur=False)
