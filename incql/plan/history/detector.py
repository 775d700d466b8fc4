"""Judging each period of a series against those before it, and never against a later one."""

from __future__ import annotations

import copy
import math
from collections import defaultdict, deque
from collections.abc import Sequence
from enum import Enum, auto
from itertools import chain, groupby, pairwise
from statistics import median
from typing import NamedTuple

from incql.plan.history.forecast import Forecast, Rhythm, Sample


class Nature(Enum):
    """What sort of figure a metric is."""

    COUNT = auto()
    SUM = auto()
    SHARE = auto()  # Of the period's rows.
    GREATEST = auto()
    OTHER = auto()


class Point(NamedTuple):
    """One period. `step` is its time in periods, and `slot` its place in the season."""

    step: float
    slot: int
    value: float
    # The rows that the value was taken from, where that is known.
    size: int | None = None
    # Its length, as a share of the usual one: a day can have 23 hours.
    stretch: float = 1.0
    # Someone has said that this value is the new level.
    is_accepted: bool = False


class Judgement(NamedTuple):
    lower: float
    upper: float
    # -1 or 1 for an anomaly below or above the band, else 0.
    side: int
    # With this period, what had been flagged became the normal.
    is_new_level: bool = False


# The half width of the band, in spreads, at a sensitivity of 1.
_WIDTH = 5.0
# However steady a series has been, its spread is at least this share of it.
_LEAST_SPREAD = {Nature.COUNT: 0.032, Nature.SUM: 0.032}
_LEAST_SPREAD_ELSE = 0.01
# The spread of the root of a count of chance events, and what is granted to one that never varied.
_CHANCE, _LEAST_CHANCE = 0.5, 0.16
# Zeros in a row are an outage once they are less likely than e to the minus this.
_SURPRISE = 7.5
_TOO_LUCKY = 0.01
# A count below this share of what was expected is an outage too.
_TRICKLE = 0.05
_VOLUMES = (Nature.COUNT, Nature.SUM)
# A total that moves by more than this share of itself has not just grown unusually.
_LEAP = 0.25


def judge_series(
    points: Sequence[Point], rhythm: Rhythm, nature: Nature, sensitivity: float = 1.0
) -> list[Judgement | None]:
    """A judgement for each point, or None where too little came before it."""
    width = _WIDTH / sensitivity
    levels, total = _Levels(rhythm, nature, width), _Total(rhythm, nature, width)
    # A mean of no rows, or a sum whose usual value is near zero, does not show that rows are gone.
    has_gaps = any(each.size == 0 for each in points)
    rows = _Levels(rhythm, Nature.COUNT, width) if has_gaps else None
    judged: list[Judgement | None] = []
    for point in points:
        of_rows = rows.judge(point._replace(value=point.size or 0, size=None)) if rows else None
        are_gone = point.size == 0 and of_rows is not None and of_rows.side < 0
        if not math.isfinite(point.value):
            band = levels.band(point)
            judged.append(band and band._replace(side=-1 if point.value < 0 else 1))
        elif point.size == 0 and (are_gone or nature not in _VOLUMES):
            band = total.band(point) or levels.band(point)
            if band and of_rows and not are_gone:
                band = Judgement(min(band.lower, 0.0), max(band.upper, 0.0), 0)
            judged.append(band._replace(side=-1 if are_gone else 0) if band and of_rows else None)
        else:
            of_level = levels.judge(point)
            judged.append(total.judge(point) or of_level)
    return judged


def _side(value: float, lower: float, upper: float) -> int:
    return -1 if value < lower else 1 if value > upper else 0


class _Levels:
    """A series that keeps near a level, which may have a season and a slope."""

    def __init__(self, rhythm: Rhythm, nature: Nature, width: float) -> None:
        self._rhythm, self._nature, self._width = rhythm, nature, width
        self._forecast: Forecast | None = None
        self._learnt: deque[Sample] = deque(maxlen=max(4 * rhythm.cycle, 2 * rhythm.warm_up))
        self._sizes: deque[int] = deque(maxlen=rhythm.memory)
        # Whether each of the periods that passed was zero, after what was expected of it.
        self._zeros: deque[tuple[float, bool]] = deque(maxlen=2 * rhythm.memory)
        self._surprise = 0.0
        self._is_out = False
        # The zeros in a row, the most that were no outage, and the periods that had more.
        self._pause = self._longest_pause = self._lived = 0
        # The periods for which zero stays accepted, counted from the last zero.
        self._zero_is_accepted = 0
        self._recent: deque[tuple[Sample, int]] = deque(maxlen=2 * rhythm.warm_up)
        self._streak: list[Sample] = []
        self._streak_side = self._calm = self._since_fit = 0
        self._odd_slots: dict[int, list[tuple[Sample, int]]] = defaultdict(list)
        # The forecast from before the last shift, and the step until which a return is likely.
        self._former: tuple[Forecast, float] | None = None

    def judge(self, point: Point) -> Judgement | None:
        sample = Sample(point.step, point.slot, point.value)
        if point.value and not self._is_out:
            self._longest_pause = max(self._longest_pause, self._pause)
        self._pause = 0 if point.value else self._pause + 1
        self._lived += bool(point.value)
        if self._forecast is None:
            self._warm_up(point, sample)
            return None
        forecast = self._forecast
        expected, spread, noise = self._expectation(forecast, point)
        lower, upper = self._bounds(forecast, point, expected, spread)
        side, usual = _side(point.value, lower, upper), forecast.unscaled(expected)
        if point.is_accepted and (side or point.value == 0):
            self._accept(forecast, sample)
            return Judgement(min(lower, point.value), max(upper, point.value), 0, True)
        if point.value == 0 and self._nature in _VOLUMES and not forecast.is_signed:
            if self._is_outage(expected, usual, is_outside=bool(side)):
                return Judgement(lower or min(usual, 1.0), upper, -1)
            if side or self._is_out or self._zero_is_accepted:
                return Judgement(0.0, upper, 0)
        elif side and self._is_never_normal(point, usual):
            self._is_out = True
            return Judgement(lower, upper, side)
        else:
            self._is_out, self._surprise = False, 0.0
            self._zero_is_accepted -= bool(self._zero_is_accepted)
        self._recent.append((sample, side))
        if side:
            return Judgement(lower, upper, side, self._has_lasted(forecast, point, sample, side))
        self._learn(forecast, point, sample, spread, noise)
        self._zeros.append((expected, point.value == 0))
        return Judgement(lower, upper, 0)

    def band(self, point: Point) -> Judgement | None:
        """What was expected of a period that has no value to learn from."""
        if self._forecast is None:
            return None
        expected, spread, _ = self._expectation(self._forecast, point)
        return Judgement(*self._bounds(self._forecast, point, expected, spread), 0)

    def _warm_up(self, point: Point, sample: Sample) -> None:
        self._learnt.append(sample)
        self._sizes.extend([point.size] if point.size else [])
        if len(self._learnt) < self._rhythm.warm_up:
            return
        samples = list(self._learnt)
        is_volume = self._nature in _VOLUMES
        lost, pauses = _odd_zeros(samples, self._rhythm, self._nature) if is_volume else ([], [])
        samples = sorted(set(samples).difference(lost))
        if len(samples) < self._rhythm.warm_up:
            if not sample.value:
                self._learnt.pop()  # An outage must not push out what came before it.
            return
        forecast = self._start(sorted(set(samples).difference(pauses)))
        self._zeros.extend((forecast.expected(samples[-1].step, s), not v) for _, s, v in samples)

    def _start(self, samples: Sequence[Sample], *, is_signed: bool = False) -> Forecast:
        is_count = self._nature is Nature.COUNT
        self._forecast = Forecast(self._rhythm, samples, is_count=is_count, is_signed=is_signed)
        self._learnt = deque(samples, self._learnt.maxlen)
        self._since_fit = len(samples)
        return self._forecast

    def _expectation(self, forecast: Forecast, point: Point) -> tuple[float, float, float]:
        """The value and its spread on the forecast's scale, and how much few rows add to that."""
        nature, expected = self._nature, forecast.expected(point.step, point.slot)
        spread, noise = forecast.spread(point.step, point.slot, expected), 1.0
        if nature not in _VOLUMES and point.size and self._sizes:
            noise = math.sqrt(max(sum(self._sizes) / len(self._sizes) / point.size, 1.0))
        least = _LEAST_SPREAD.get(nature, _LEAST_SPREAD_ELSE) * abs(expected)
        if not forecast.is_signed:
            least /= 2  # A root moves half as much as its square.
        if nature is Nature.COUNT:
            least = max(least, min(_CHANCE, max(2 * spread, _LEAST_CHANCE)))
        elif nature is Nature.SHARE and point.size:
            chance = _CHANCE / math.sqrt(point.size)
            least = max(least, chance if expected > 0 else 0.7 * chance)
        return expected, max(spread * noise, least), noise

    def _bounds(
        self, forecast: Forecast, point: Point, expected: float, spread: float
    ) -> tuple[float, float]:
        # A smoother's rounding must not put a constant outside its own band.
        reach = self._width * spread + abs(expected) * 1e-12
        lower, upper = forecast.unscaled(expected - reach), forecast.unscaled(expected + reach)
        if self._nature in _VOLUMES and not forecast.is_signed and expected > 0:
            # Beyond chance, noise multiplies a volume, so a half is about as far off as a double.
            chance = min(spread, _CHANCE) if self._nature is Nature.COUNT else 0.0
            below = reach * (1 - min(reach / expected, 0.3) / 2)
            lower = forecast.unscaled(expected - max(below, self._width * chance))
        if point.value < 0 and not forecast.is_signed:
            # It may have been signed all along, and only stayed above zero so far.
            lower = min(lower, expected * (expected - 2 * reach)) if 2 * reach > expected else lower
        if self._nature in _VOLUMES and point.stretch != 1:
            lower, upper = min(lower, lower * point.stretch), max(upper, upper * point.stretch)
        return lower, min(upper, 1.0) if self._nature is Nature.SHARE else upper

    def _is_outage(self, expected: float, usual: float, *, is_outside: bool) -> bool:
        """Whether a zero is a fault, by how often periods like this one were zero."""
        if self._zero_is_accepted:
            self._zero_is_accepted = self._rhythm.warm_up
            return False
        # A feed that fades out takes the forecast down with it, so no one zero is a surprise.
        is_long = min(self._lived, self._pause) >= self._rhythm.warm_up
        if is_long and self._pause > 3 * self._longest_pause:
            self._is_out = True
            return True
        like = [is_zero for then, is_zero in self._zeros if expected / 2 <= then <= 2 * expected]
        chance = sum(like) / len(like) if like else 0.0
        if usual <= 0 or chance > 0.9:
            return False
        is_usual = chance >= 0.05 and sum(like) > 2
        if not is_outside:
            by_luck = math.exp(-usual) if self._nature is Nature.COUNT else 0.0
            has_any = any(is_zero for _, is_zero in self._zeros)
            if not has_any and (1 - by_luck) ** len(like) < _TOO_LUCKY:
                by_luck = 0.0  # Chance would have left a zero by now: the count is kept steady.
            chance = max(chance, by_luck, 0.05 * has_any)
        self._surprise += -math.log(chance) if chance else _SURPRISE
        self._is_out |= self._surprise >= _SURPRISE or (is_outside and not is_usual)
        if is_outside and not self._is_out:
            self._zeros.append((expected, True))
        return self._is_out

    def _is_never_normal(self, point: Point, usual: float) -> bool:
        """Whether a flagged value is that of a feed or a column that has stopped."""
        if self._nature is Nature.SHARE:
            return point.value == 1
        if self._former is not None:
            former = self._former[0]
            usual = min(usual, former.unscaled(former.expected(point.step, point.slot)))
        is_trickle = self._nature is Nature.COUNT and point.value < _TRICKLE * usual
        return is_trickle or point.value == 0

    def _learn(
        self, forecast: Forecast, point: Point, sample: Sample, spread: float, noise: float
    ) -> None:
        self._learnt.append(sample)
        self._sizes.extend([point.size] if point.size else [])
        self._odd_slots.pop(sample.slot, None)
        self._calm += bool(sample.value)
        if self._calm >= self._rhythm.calm:
            self._streak = []
        if sample.value < 0 and not forecast.is_signed:
            self._start(list(self._learnt))
            return
        forecast.learn(sample, spread, noise)
        # While it is young, each further season shows its shape much better.
        self._since_fit += 1
        cycle = self._rhythm.cycle
        if cycle > 1 and self._since_fit in (2 * cycle, 3 * cycle, 4 * cycle):
            forecast.fit(list(self._learnt))

    def _has_lasted(self, forecast: Forecast, point: Point, sample: Sample, side: int) -> bool:
        """Take note of an alarm, and if such alarms have gone on for long, accept the change."""
        rhythm = self._rhythm
        if side != self._streak_side:
            self._streak = []
        self._streak.append(sample)
        self._streak_side, self._calm = side, 0
        odd = self._odd_slots[sample.slot]
        odd.append((sample, side))
        recent = list(self._recent)[-2 * rhythm.lasting - 2 :]
        if self._has_returned(point):
            assert self._former is not None
            self._forecast, self._former = self._former[0], (forecast, self._former[1])
        elif len(self._streak) >= rhythm.lasting or self._agree_on_level(forecast, point):
            self._shift(forecast, self._streak[len(self._streak) // 3 :])
        elif sum(each != 0 for _, each in recent) > 1.5 * rhythm.lasting:
            # No one level fits: the series has another character now.
            self._start([each for each, _ in self._recent][-rhythm.warm_up :])
            self._recent.clear()
        elif rhythm.cycle > 1 and len(odd) >= (3 if rhythm.day > 1 else 2):
            if any(each != side for _, each in odd):
                del odd[0]
                return False
            forecast.move_slot([each for each, _ in self._odd_slots.pop(sample.slot)])
            self._since_fit = 4 * rhythm.cycle
            return True
        else:
            return False
        self._streak = []
        self._odd_slots.clear()
        return True

    def _has_returned(self, point: Point) -> bool:
        """Whether the last alarms are all back at the level from before a recent shift."""
        rhythm = self._rhythm
        if self._former is None or point.step > self._former[1]:
            return False
        return len(self._streak) > rhythm.calm and self._explains(self._former[0], point, 1.0)

    def _agree_on_level(self, forecast: Forecast, point: Point) -> bool:
        """Alarms that all show the same level need not last as long as those of a holiday week."""
        if len(self._streak) < 0.7 * self._rhythm.lasting:
            return False
        moved = copy.deepcopy(forecast)
        moved.move_level(self._streak)
        return self._explains(moved, point, 0.6)

    def _explains(self, forecast: Forecast, point: Point, share_of_band: float) -> bool:
        for sample in self._streak:
            expected, spread, _ = self._expectation(forecast, Point(*sample, point.size))
            if abs(forecast.scaled(sample.value) - expected) > share_of_band * self._width * spread:
                return False
        return True

    def _shift(self, forecast: Forecast, samples: Sequence[Sample]) -> None:
        self._former = (copy.deepcopy(forecast), samples[-1].step + 4 * self._rhythm.lasting)
        if not forecast.is_signed and any(each.value < 0 for each in samples):
            forecast = self._start(list(self._learnt), is_signed=True)
        forecast.move_level(samples)
        # What was learnt is of the old level, so the season is not fitted to it again.
        self._since_fit = 4 * self._rhythm.cycle

    def _accept(self, forecast: Forecast, sample: Sample) -> None:
        self._is_out, self._surprise, self._streak = False, 0.0, []
        self._recent.clear()
        self._odd_slots.clear()
        if sample.value == 0 and self._nature in _VOLUMES and not forecast.is_signed:
            self._zero_is_accepted = self._rhythm.warm_up
        else:
            self._shift(forecast, [sample])
            self._former = None


def _odd_zeros(
    samples: Sequence[Sample], rhythm: Rhythm, nature: Nature
) -> tuple[list[Sample], list[Sample]]:
    """Of a volume's first samples: the zeros of an outage, and those of a feed that often pauses.

    The other zeros belong to the season, or come by chance among small values.
    """
    runs = [list(run) for _, run in groupby(samples, lambda each: each.value == 0)]
    zeros = [run for run in runs if not run[0].value]
    others = sorted(each.value for each in samples if each.value)
    if not zeros or len(others) < 3 or (nature is Nature.COUNT and median(others) < 8):
        return [], []
    filled = {each.slot for each in samples if each.value}
    # A weekend and the nights around it last less than half a week.
    longest_pause = rhythm.cycle // 2 + 1 if rhythm.day > 1 else 0
    odd = [r for r in zeros if len(r) > longest_pause or any(each.slot in filled for each in r)]
    has_run = any(len(run) >= 3 for run in runs if run[0].value)
    lost = [r for r in odd if has_run and (len(odd) == 1 or len(r) >= rhythm.warm_up // 2)]
    is_all_or_nothing = others[len(others) // 10] >= median(others) / 4 > 0
    pauses = zeros if len(odd) > len(lost) and is_all_or_nothing else []
    return [*chain(*lost)], [each for run in pauses if run not in lost for each in run]


class _Total:
    """A series that has only been growing, such as the size of a table, is judged by its gains."""

    def __init__(self, rhythm: Rhythm, nature: Nature, width: float) -> None:
        self._rhythm, self._width = rhythm, width
        self._nature = nature
        self._points: deque[Point] = deque(maxlen=rhythm.warm_up + 1)
        self._gains: _Levels | None = None
        self._largest = self._rising = 0.0
        # What it stood at, and gains that were due and may still come.
        self._base = Point(0.0, 0, 0.0)
        self._owed = 0.0
        self._periods_off = 0

    def band(self, point: Point) -> Judgement | None:
        if self._gains is None or (gain := self._gains.band(point)) is None:
            return None
        return self._around_base(point, gain)

    def _around_base(self, point: Point, gain: Judgement) -> Judgement:
        missed = max(point.step - self._base.step - 1, 0.0)
        most = gain.upper + self._owed + missed * max(self._largest, gain.upper)
        return Judgement(self._base.value + gain.lower, self._base.value + most, 0)

    def _gain(self, before: Point, point: Point) -> Point:
        gain = (point.value - before.value) / max(point.step - before.step, 1.0)
        return point._replace(value=gain, size=None)

    def judge(self, point: Point) -> Judgement | None:
        """None unless the series is such a total."""
        if self._nature not in (*_VOLUMES, Nature.GREATEST):
            return None
        points = self._points
        before = points[-1] if points else point
        points.append(point)
        if self._gains is None:
            self._rising = self._rising + 1 if point.value >= before.value else 0
            if self._rising >= self._rhythm.warm_up:
                self._begin()
            return None
        gain = self._gain(before, point)
        of_gain = self._gains.band(gain) if self._periods_off else None
        judged = None
        if of_gain is None or not self._is_ordinary(point, of_gain):
            is_leap = self._is_leap(before, point)
            of_gain = self._gains.band(gain) if is_leap else (judged := self._gains.judge(gain))
        if of_gain is None:
            self._base = point
            return None
        return self._judged(point, judged or of_gain)

    def _is_ordinary(self, point: Point, gain: Judgement) -> bool:
        band = self._around_base(point, gain)
        return not _side(point.value, band.lower, band.upper)

    def _is_leap(self, before: Point, point: Point) -> bool:
        change = point.value - before.value
        is_large = abs(change) > _LEAP * abs(before.value)
        return is_large and (change < 0 or change > 10 * self._largest)

    def _judged(self, point: Point, gain: Judgement) -> Judgement:
        band = self._around_base(point, gain)
        side = _side(point.value, band.lower, band.upper)
        change, is_new = point.value - self._base.value, gain.is_new_level
        if side and (change < 0 or self._is_leap(self._base, point)):
            # It stays flagged until it is back on its way, or has stayed away for long.
            self._periods_off += point.value != 0
            is_new = self._periods_off >= self._rhythm.lasting or point.is_accepted
            if not is_new:
                return band._replace(side=side)
            falls = sum(b.value < a.value for a, b in pairwise(self._points))
            self._gains, self._rising = (None, 0) if falls >= 3 else (self._gains, self._rising)
        elif not side:
            self._largest = max(self._largest, change / max(point.step - self._base.step, 1.0))
        self._owed = self._owed + gain.upper if side < 0 and not is_new else 0.0
        self._base, self._periods_off = point, 0
        if point.is_accepted:
            return Judgement(min(band.lower, point.value), max(band.upper, point.value), 0, True)
        return band._replace(side=side, is_new_level=is_new)

    def _begin(self) -> None:
        gains = [self._gain(a, b) for a, b in pairwise(self._points)]
        # A table that is loaded only in working hours still grows on most days.
        enough = 0.2 if self._rhythm.day < self._rhythm.cycle and self._rhythm.day > 1 else 0.6
        if sum(each.value > 0 for each in gains) >= enough * len(gains):
            nature = Nature.COUNT if self._nature is Nature.COUNT else Nature.SUM
            self._gains = _Levels(self._rhythm, nature, self._width)
            for each in gains:
                self._gains.judge(each)
            self._largest = max(each.value for each in gains)
            self._base, self._owed, self._periods_off = self._points[-1], 0.0, 0
