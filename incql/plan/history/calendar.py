"""Periods of the calendar, as the wall clock of the run's zone shows them. Each has a number."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from statistics import median
from zoneinfo import ZoneInfo

from incql.checks.history import PERIOD_HOURS
from incql.ir import types
from incql.ir.build import call
from incql.ir.expressions import Cast, Expr
from incql.plan.history.forecast import DAILY, MONTHLY, WEEKLY, rhythm_of_hours

# Periods are counted from this Monday, so a number also tells the place in the week.
_START = datetime(1, 1, 1)
_EPOCH = date(1970, 1, 1)
_HOUR = timedelta(hours=1)
_RHYTHMS = {"1d": DAILY, "1w": WEEKLY, "1mo": MONTHLY}


def wall_time(moment: date, zone: ZoneInfo) -> datetime:
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment


def usual_step(periods: Sequence[date], zone: ZoneInfo) -> str | None:
    """The length of period that runs keep to. None if they come more often than hourly."""
    gaps = [(b - a) / _HOUR for a, b in pairwise(wall_time(each, zone) for each in periods[-30:])]
    usual = median(gaps or [24])
    return next((n for n, hours in reversed(PERIOD_HOURS.items()) if usual >= 0.9 * hours), None)


class Calendar:
    def __init__(self, every: str, timezone: str) -> None:
        self.zone = ZoneInfo(timezone)
        self._hours, self._is_monthly = PERIOD_HOURS[every], every == "1mo"
        self.is_within_days = self._hours < 24
        self.rhythm = _RHYTHMS.get(every) or rhythm_of_hours(self._hours)
        # In the unit of `key`: hours, days or months.
        self._length = 1 if self._is_monthly else self._hours // 24 or self._hours

    def key(self, local: Expr) -> Expr:
        """An integer that the times of one period share. It grows with time."""

        def whole(value: Expr) -> Expr:
            return Cast(value, types.INTEGER)

        if self._is_monthly:
            months = call("multiply", whole(call("year", local)), 12)
            return call("add", months, call("subtract", whole(call("month", local)), 13))
        days = whole(call("days_between", _EPOCH, Cast(local, types.DATE)))
        units: Expr = call("add", days, _EPOCH.toordinal() - 1)
        if self.is_within_days:
            units = call("add", call("multiply", units, 24), whole(call("hour", local)))
        if self._length == 1:
            return units
        return call("subtract", units, call("modulo", units, self._length))

    def key_of(self, number: int) -> int:
        return number * self._length

    def number_of_key(self, key: int) -> int:
        return key // self._length

    def number(self, moment: date) -> int:
        local = wall_time(moment, self.zone)
        if self._is_monthly:
            return (local.year - 1) * 12 + local.month - 1
        return (local - _START) // (self._hours * _HOUR)

    def start(self, number: int) -> datetime:
        if self._is_monthly:
            return datetime(number // 12 + 1, number % 12 + 1, 1, tzinfo=self.zone)
        return (_START + number * self._hours * _HOUR).replace(tzinfo=self.zone)

    def stretch(self, number: int) -> float:
        """Its length as a share of the usual one. An hour that the clocks skip has none."""
        if self._is_monthly:
            return 1.0
        start, end = (self.start(each).astimezone(UTC) for each in (number, number + 1))
        return max((end - start) / (self._hours * _HOUR), 0.0)

    def numbers_on(self, days: Sequence[date]) -> set[int]:
        """The periods that have a part of one of these days."""
        return {
            number
            for day in days
            for number in range(self.number(day), self.number(datetime.combine(day, time.max)) + 1)
        }

    def label(self, start: date) -> str:
        if self._is_monthly:
            return start.isoformat()[:7]
        return start.isoformat()[:16].replace("T", " ")[: 16 if self.is_within_days else 10]
