"""Judging one feature from what a scan measured."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from attrs import evolve

from incql.checks.leakage import FeatureLeakage, LeakageVerdict, Thresholds
from incql.ir.diagnostics import ExecutionDiagnostic, note
from incql.ir.tables import Place

# Any two rows lie on a line.
_FEWEST_ROWS = 3
# Fewer rows than this can all fall on one side of a threshold by chance.
_FEWEST_OF_OTHER_CLASSES = 5
# A number with more values than this is more likely an amount than a class.
_MOST_NUMBERED_CLASSES = 20


def _finite(value: float | None) -> float | None:
    return value + 0.0 if value is not None and math.isfinite(value) else None


def _undecidable(found: Mapping[str, Any], compared: int) -> str | None:
    if compared < _FEWEST_ROWS:
        return f"cannot decide: fewer than {_FEWEST_ROWS} rows have both values"
    return None if found["target_varies"] else "cannot decide: the target is constant"


def judge_feature(
    name: str, found: Mapping[str, Any], thresholds: Thresholds, *, redact: bool
) -> FeatureLeakage:
    """`worst`, if it is in `found`, must be a `Place` by now and no longer a position."""
    compared, equal = int(found["compared"] or 0), int(found["equal"] or 0)
    undecidable = _undecidable(found, compared)
    is_judged = undecidable is None and bool(found["feature_varies"])
    pearson = _finite(found.get("pearson")) if is_judged else None
    pearson = None if pearson is None else min(abs(pearson), 1.0)
    line = "tidy_" if found.get("tidy_fits") == compared else ""
    slope, intercept, residual = (
        _finite(found.get(line + part)) if is_judged else None
        for part in ("slope", "intercept", "residual")
    )
    fits_floats = found.get(f"{line}fits") == compared and bool(found["rises_clearly"])
    fits_exactly = found.get("exact_fits") == compared
    is_copy = is_judged and equal == compared
    is_affine = bool(slope) and (fits_floats or fits_exactly)
    if is_affine and pearson is not None:
        pearson = 1.0
    if is_affine and fits_exactly:
        residual = 0.0
    worst = (found.get("worst") if residual and not is_affine else None) or Place()
    correlates = pearson is not None and pearson >= thresholds.correlation
    mostly_equal = is_judged and equal / compared >= thresholds.equality

    if undecidable is not None:
        verdict, reason = LeakageVerdict.CannotDecide, undecidable
    elif is_copy:
        verdict, reason = LeakageVerdict.TargetCopy, "a copy of the target"
    elif not found["is_numeric"]:
        verdict = LeakageVerdict.CannotDecide
        reason = "cannot decide: no copy, and only numbers can be compared further"
    elif not found["feature_varies"]:
        verdict, reason = LeakageVerdict.NoSignal, "no signal: the feature is constant"
    elif is_affine:
        verdict, reason = LeakageVerdict.AffineImage, "an affine image of the target"
    elif correlates:
        verdict, reason = LeakageVerdict.Suspicious, "suspicious: it correlates with the target"
    elif mostly_equal:
        verdict, reason = LeakageVerdict.Suspicious, "suspicious: it mostly equals the target"
    elif pearson is None:
        verdict = LeakageVerdict.CannotDecide
        reason = "cannot decide: the values differ by less than a float can tell"
    else:
        verdict, reason = LeakageVerdict.NoSignal, "no signal"

    return FeatureLeakage(
        feature=name,
        verdict=verdict,
        reason=reason,
        n_rows=int(found["rows"] or 0),
        n_compared=compared,
        n_equal=equal,
        equal_fraction=equal / compared if compared else None,
        abs_pearson=pearson,
        suspicious_correlation=correlates,
        suspicious_equality=mostly_equal,
        proven_target_copy=is_copy,
        proven_affine=is_affine,
        affine_slope=None if redact else slope,
        affine_intercept=None if redact else intercept,
        affine_max_residual=None if redact else residual,
        affine_worst_row=worst.row,
        affine_worst_file=worst.file,
        affine_worst_line=worst.line,
        feature_constant_on_compared=bool(compared) and not found["feature_varies"],
        target_constant_on_compared=bool(compared) and not found["target_varies"],
    )


def _has_classes(target: Mapping[str, Any]) -> bool:
    return bool(2 <= target["classes"] <= target["labelled"] / 2)


def method_advice(target: Mapping[str, Any], thresholds: Thresholds) -> list[ExecutionDiagnostic]:
    """Where the linear method was used on a target that looks like classes."""
    classes = int(target["classes"])
    is_amount = target["is_measured"] and classes > _MOST_NUMBERED_CLASSES
    if thresholds.score is not None or is_amount or not _has_classes(target):
        return []
    said = (
        f"the target has {classes:,} classes, which a feature can give away without being linear "
        'in them; method="predictive" (--method predictive) fits better'
    )
    return [note("leakage.other_method", said)]


def _unscorable(target: Mapping[str, Any], others: int) -> str | None:
    if target["classes"] == 1:
        return "cannot decide: the target is constant"
    if others < _FEWEST_OF_OTHER_CLASSES:
        return (
            f"cannot decide: fewer than {_FEWEST_OF_OTHER_CLASSES} rows are outside "
            "the commonest class"
        )
    if not _has_classes(target):
        return 'cannot decide: the target has too many values to be classes; use method="linear"'
    return None


def judge_prediction(
    linear: FeatureLeakage, target: Mapping[str, Any], right: Mapping[str, Any], least: float
) -> FeatureLeakage:
    """What the linear method proved stays proven. The score decides the rest."""
    majority = int(right["by_majority"] or 0)
    others = int(target["labelled"]) - majority
    undecidable = _unscorable(target, others)
    if undecidable is None and not linear.n_compared:
        undecidable = "cannot decide: the feature has no values"
    if undecidable is not None:
        undecided = evolve(linear, verdict=LeakageVerdict.CannotDecide, reason=undecidable)
        return linear if linear.verdict.is_proven else undecided
    by_threshold, by_categories = (int(right[n] or 0) for n in ("by_threshold", "by_categories"))
    score = float(Fraction(max(by_threshold, by_categories, majority) - majority, others))
    is_cut = by_threshold >= by_categories
    scored = evolve(linear, predictive_score=score)
    if score:
        scored = evolve(scored, predicted_by="threshold" if is_cut else "categories")
    if linear.verdict.is_proven:
        return scored
    if score < least:
        return evolve(scored, verdict=LeakageVerdict.NoSignal, reason="no signal")
    how = "one threshold on it" if is_cut else "its category"
    reason = f"suspicious: {how} all but determines the target"
    return evolve(scored, verdict=LeakageVerdict.Suspicious, reason=reason)
