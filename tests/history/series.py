"""Made-up series with known faults, and the detector's rates on them."""

import math
from typing import NamedTuple

import numpy as np

from incql.plan.history.detector import Nature, Point, judge_series
from incql.plan.history.forecast import DAILY, HOURLY, MONTHLY, WEEKLY, Rhythm

WEEK = np.array([1.0, 1.05, 1.05, 1.0, 0.95, 0.6, 0.45])
OFFICE_WEEK = np.array([1.0, 1, 1, 1, 1, 0, 0])
DAY = np.array([0.08 + math.sin(math.pi * hour / 24) ** 4 for hour in range(24)])
YEAR = np.array([0.9, 0.85, 0.95, 1, 1, 1.05, 1.1, 1.1, 1, 1, 1.1, 1.3])


class Made(NamedTuple):
    rhythm: Rhythm
    nature: Nature
    values: np.ndarray
    size: int | None = None


def made(seed):
    """Series without a fault, by name."""
    rng = np.random.default_rng(seed)
    days, hours = np.arange(200), np.arange(24 * 28)
    weekly, hourly = WEEK[days % 7], DAY[hours % 24] * WEEK[hours // 24 % 7]

    def noise(share, count=200):
        return np.exp(rng.normal(0, share, count))

    count, total, other = Nature.COUNT, Nature.SUM, Nature.OTHER
    office = (hours % 24 >= 8) & (hours % 24 < 18) & (hours // 24 % 7 < 5)
    return {
        "daily": Made(DAILY, count, rng.poisson(5000 * weekly * noise(0.04))),
        "daily, growing 2%": Made(DAILY, count, rng.poisson(900 * weekly * 1.02**days)),
        "daily, shrinking": Made(DAILY, total, (9000 - 35 * days) * weekly * noise(0.03)),
        "daily, noisy": Made(DAILY, total, 5000 * weekly * noise(0.2)),
        "daily, closed at weekends": Made(DAILY, count, rng.poisson(800 * OFFICE_WEEK[days % 7])),
        "daily, small": Made(DAILY, count, rng.poisson(4, 200)),
        "daily, sparse": Made(DAILY, count, rng.poisson(0.3, 200)),
        "daily, in batches": Made(DAILY, count, rng.poisson(500 * (rng.random(200) < 0.5))),
        "daily, constant": Made(DAILY, count, np.full(200, 20)),
        "signed": Made(DAILY, total, rng.normal(2, 10, 200)),
        "negative": Made(DAILY, total, -3000 * weekly * noise(0.04)),
        "wandering": Made(DAILY, other, 500 + np.cumsum(rng.normal(0, 8, 200))),
        "mean": Made(DAILY, other, rng.normal(40, 0.5, 200)),
        "share": Made(DAILY, Nature.SHARE, rng.binomial(1000, 0.02, 200) / 1000, 1000),
        "rare share": Made(DAILY, Nature.SHARE, rng.binomial(500, 0.0005, 200) / 500, 500),
        "cumulative": Made(DAILY, count, 10**6 + np.cumsum(rng.poisson(900 * weekly * noise(0.1)))),
        "cumulative from nothing": Made(
            DAILY, count, np.cumsum(rng.poisson(300 * OFFICE_WEEK[days % 7]))
        ),
        "hourly": Made(HOURLY, count, rng.poisson(2000 * hourly * noise(0.04, len(hours)))),
        "hourly, small": Made(HOURLY, count, rng.poisson(15 * hourly)),
        "hourly, office": Made(HOURLY, count, rng.poisson(400 * office)),
        "weekly": Made(WEEKLY, count, rng.poisson(9000 * 1.005 ** days[:80] * noise(0.04, 80))),
        "monthly": Made(MONTHLY, total, 1e5 * 1.01 ** days[:60] * noise(0.03, 60)),
        "monthly, seasonal": Made(MONTHLY, total, 1e5 * YEAR[days[:60] % 12] * noise(0.02, 60)),
    }


def judged(series, values=None, sensitivity=1.0):
    values = series.values if values is None else values
    cycle = series.rhythm.cycle
    points = [Point(i, i % cycle, float(v), series.size) for i, v in enumerate(values)]
    return judge_series(points, series.rhythm, series.nature, sensitivity)


def alarms(series, values=None):
    return [bool(each and each.side) for each in judged(series, values)]


def false_alarms(series):
    """The share of the judged periods that are flagged."""
    return np.mean([bool(each.side) for each in judged(series) if each])


def caught(series, factor):
    """The share of the periods, each multiplied by a factor, that are flagged."""
    values, rhythm = series.values.astype(float), series.rhythm
    usual = np.median(np.abs(values[values != 0]))
    places = range(rhythm.warm_up + 3, len(values), 11 if rhythm.cycle < 100 else 29)
    planted = [i for i in places if abs(values[i]) >= usual / 10]
    values[planted] *= factor
    flagged = alarms(series, values)
    return np.mean([flagged[i] for i in planted])
