"""A metric over time, with the band that was expected of it."""

from __future__ import annotations

import math
from contextlib import suppress
from datetime import date, datetime

from attrs import frozen


@frozen
class Period:
    """One period of a metric. `period` is its start.

    `lower`, `upper` and `is_anomaly` are None where it was not judged: too little came before it,
    or it is ignored. With `is_new_level`, values like this one are the normal from here on.
    """

    period: date
    value: float | None
    lower: float | None = None
    upper: float | None = None
    is_anomaly: bool | None = None
    is_new_level: bool = False


@frozen
class Trend:
    """The latest periods of a metric, oldest first. `group` tells it from the check's others."""

    group: str
    periods: list[Period]


def plotted(text: str | None) -> float | None:
    """A metric's text as a period's value. Only a finite number has one."""
    with suppress(ValueError):
        return number if math.isfinite(number := float(text or "")) else None
    return None


def period_from(text: str) -> date:
    """The date or time whose `isoformat` this is."""
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
