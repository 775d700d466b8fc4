"""From the readings of a metric to its judged periods."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from incql.checks.history import AnomalyRule
from incql.checks.trends import Period
from incql.ir.expressions import Call, Expr, calls
from incql.ir.functions import Trait
from incql.plan.history.detector import Nature, Point, judge_series
from incql.plan.history.forecast import Rhythm
from incql.plan.past import Reading

_NATURES = {"sum": Nature.SUM, "null_rate": Nature.SHARE, "max": Nature.GREATEST}
_FLAGGED_SIDES = {"both": (-1, 1), "up": (1,), "down": (-1,)}
# A rerun whose value is further than this share from the accepted one is judged anew.
_ACCEPTED_WITHIN = 0.1
_LARGEST = 1e60
EMPTY_PERIOD = Reading("0", 0)


class Entry(NamedTuple):
    """One period of a series. `step` is its number in the calendar."""

    period: date
    step: int
    reading: Reading
    stretch: float = 1.0
    is_ignored: bool = False


def nature_of(metric: Expr) -> Nature:
    match metric:
        case Call("divide", (Call("count" | "count_if", (_,)), Call("row_count" | "count", ()))):
            return Nature.SHARE
        case Call(name) if name in _NATURES:
            return _NATURES[name]
    return Nature.COUNT if calls(metric, Trait.COUNTS) else Nature.OTHER


def numbers_to_judge(filled: Collection[int], end: int, last: int, most: int) -> list[int]:
    """The periods before `end` that a series with rows in `filled` consists of.

    It starts after any gap of more than `most`, as a mistyped year leaves. A feed that has long
    been dead keeps the periods in which it lived, so that it stays an outage.
    """
    ordered = sorted(filled)
    first = max((b for a, b in pairwise(ordered) if b - a > most), default=ordered[0])
    lived = min(ordered[-1] + 1, end - last)
    learnt = range(max(first, lived - most), min(lived + most, end - last))
    return [*learnt, *range(max(first, end - last), end)]


def _value(reading: Reading, nature: Nature) -> float:
    """No rows count as zero. Rows that give no value, as all nulls do for a mean, count as NaN."""
    if reading.value is None:
        return 0.0 if nature is Nature.SUM or reading.rows == 0 else math.nan
    return float(reading.value)


def _workable(value: float) -> float:
    """The detector squares ratios. A number too large for that is flagged, as an infinity is."""
    if abs(value) > _LARGEST:
        return math.copysign(math.inf, value)
    return 0.0 if abs(value) < 1 / _LARGEST else value


def judged_periods(
    entries: Sequence[Entry], rhythm: Rhythm, rule: AnomalyRule, accepted: Mapping[date, float]
) -> list[Period]:
    nature = nature_of(rule.metric.node)
    values = [_value(each.reading, nature) for each in entries]
    points = [
        Point(
            each.step,
            each.step % rhythm.cycle,
            _workable(value),
            each.reading.rows,
            each.stretch,
            math.isclose(value, accepted.get(each.period, math.nan), rel_tol=_ACCEPTED_WITHIN),
        )
        for each, value in zip(entries, values, strict=True)
        if not each.is_ignored
    ]
    judgements = iter(judge_series(points, rhythm, nature, rule.sensitivity))
    periods = []
    for each, value in zip(entries, values, strict=True):
        shown = value if math.isfinite(value) else None
        if each.is_ignored or (found := next(judgements)) is None:
            periods.append(Period(each.period, shown))
            continue
        is_flagged = found.side in _FLAGGED_SIDES[rule.direction] or shown is None
        periods.append(
            Period(each.period, shown, found.lower, found.upper, is_flagged, found.is_new_level)
        )
    return periods
