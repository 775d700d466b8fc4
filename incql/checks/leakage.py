"""What leakage means: the rules of its checks, the verdicts, and the report on one feature."""

from __future__ import annotations

from enum import IntEnum
from typing import Annotated, Literal, get_args

from attrs import frozen

from incql.checks import arguments
from incql.checks.enums import Shape
from incql.checks.rules import RowRule, Rule
from incql.frame.column import ColumnExpr
from incql.ir.errors import DeclarationError

CORRELATION_THRESHOLD = 0.95
EQUALITY_THRESHOLD = 0.9
SCORE_THRESHOLD = 0.9
LeakageMethod = Literal["linear", "predictive"]
METHODS = get_args(LeakageMethod)


class LeakageVerdict(IntEnum):
    NoSignal = 430
    Suspicious = 431
    TargetCopy = 432
    AffineImage = 433
    CannotDecide = 434
    FutureInformation = 435

    @property
    def is_proven(self) -> bool:
        return self in (self.TargetCopy, self.AffineImage, self.FutureInformation)


@frozen(kw_only=True)
class FeatureLeakage:
    """One feature against the target, on the rows where both have a finite value."""

    feature: str
    verdict: LeakageVerdict
    # The verdict in words, which quote no cell.
    reason: str
    n_rows: int
    n_compared: int
    n_equal: int
    equal_fraction: float | None
    abs_pearson: float | None
    suspicious_correlation: bool
    suspicious_equality: bool
    proven_target_copy: bool
    proven_affine: bool
    affine_slope: float | None
    affine_intercept: float | None
    affine_max_residual: float | None
    affine_worst_row: int | None
    affine_worst_file: str | None
    affine_worst_line: int | None
    feature_constant_on_compared: bool
    target_constant_on_compared: bool
    # Values cannot tell when they became known; only the times can.
    temporal_checked: bool = False
    # Under the predictive method: the share of the errors of always guessing the commonest class
    # that the feature removes, and how. It is of every row that has a target.
    predictive_score: float | None = None
    predicted_by: Literal["threshold", "categories"] | None = None


def threshold(value: object) -> float:
    try:
        return float(arguments.rate(value))
    except DeclarationError as error:
        raise DeclarationError(error.message, status=436) from None


Threshold = Annotated[float, threshold]


@frozen
class Thresholds:
    """At or above these, a feature is suspicious. Only the predictive method has a `score`."""

    correlation: float
    equality: float
    score: float | None = None

    @classmethod
    def of(
        cls, correlation: float, equality: float, method: str | None, score: float | None
    ) -> Thresholds:
        if method == "predictive":
            return cls(correlation, equality, SCORE_THRESHOLD if score is None else score)
        if score is not None:
            raise DeclarationError('score_threshold needs method="predictive"', status=436)
        return cls(correlation, equality)


@frozen(eq=False)
class LeakageRule(Rule):
    """No feature gives the target away, and each could be judged."""

    shape = Shape.Aggregate
    target: ColumnExpr
    features: tuple[ColumnExpr, ...]
    thresholds: Thresholds
    fails_on_suspicion: bool


@frozen(eq=False)
class TimingRule(RowRule):
    """A comparison of two times. Where both are text they are converted, not sorted as words."""
