"""What a series is expected to do next: a level, a slope and a season, and the usual error.

A series that has never been negative is followed in square roots, where the noise of counts is
the same at any size, and its season multiplies its level. Any other is followed as it is.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple


class Rhythm(NamedTuple):
    """What a length of period means for a series. Each number counts periods."""

    # The length of the season, and of the shorter one within it.
    cycle: int
    day: int
    # How many are needed before any is judged.
    warm_up: int
    # So many alarms to one side are a new level, unless `calm` ordinary ones in a row part them.
    lasting: int
    calm: int
    # How many errors the usual error is taken from.
    memory: int


HOURLY = Rhythm(cycle=168, day=24, warm_up=168, lasting=36, calm=16, memory=336)
DAILY = Rhythm(cycle=7, day=7, warm_up=14, lasting=7, calm=2, memory=56)
WEEKLY = Rhythm(cycle=1, day=1, warm_up=8, lasting=4, calm=1, memory=40)
MONTHLY = Rhythm(cycle=12, day=1, warm_up=8, lasting=3, calm=1, memory=36)


def rhythm_of_hours(hours: int) -> Rhythm:
    """For periods of several hours, which divide a day."""
    return Rhythm(*(max(2, each // hours) for each in HOURLY))._replace(
        warm_up=max(DAILY.warm_up, HOURLY.warm_up // hours),
        lasting=max(DAILY.lasting, HOURLY.lasting // hours),
        memory=max(DAILY.memory, HOURLY.memory // hours),
    )


class Sample(NamedTuple):
    """`step` is its time, in periods. `slot` is its place in the season."""

    step: float
    slot: int
    value: float


# How far each smoother moves its level and its slope towards a new value: for a series that
# stays put, one that grows, and one that wanders. The one that has lately been best is asked.
_GAINS = ((0.1, 0.0), (0.3, 0.02), (0.85, 0.08))
_SEASON_GAIN = 0.2
_LOSS_GAIN = 0.04
# No one value moves a smoother by more than an error of so many spreads would.
_MOST_PULL = 2.0
# The 80th percentile and the median of the size of a normal error, in standard deviations.
_EIGHTIETH, _MIDDLE = 1.2816, 0.6745
_WEEKDAYS = 5


class _Smoother:
    __slots__ = ("gain", "level", "loss", "season", "slope", "slope_gain")

    def __init__(self, gains: tuple[float, float], level: float, slope: float, season: list[float]):
        self.gain, self.slope_gain = gains
        self.level, self.slope, self.season = level, slope, season
        self.loss = 0.0


class Forecast:
    """The next value of a series, and its usual error.

    It takes and gives values on its own scale: see `scaled` and `unscaled`.
    """

    def __init__(
        self, rhythm: Rhythm, samples: Sequence[Sample], *, is_count: bool, is_signed: bool
    ) -> None:
        self.rhythm = rhythm
        self.is_signed = is_signed or any(each.value < 0 for each in samples)
        # With this under the root, the noise of a small count is that of a large one.
        self._offset = 3 / 8 if is_count else 0.0
        self._errors: deque[float] = deque(maxlen=rhythm.memory)
        self._errors_by_slot: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=12))
        self._usual = 0.0
        self._learnt = 0
        rehearsed = self.fit(samples)
        # A season that was fitted to these same samples flatters them.
        each_slot = len(samples) / rhythm.day
        flattery = math.sqrt((each_slot + 1) / max(each_slot - 1, 1))
        for sample, error in zip(samples, rehearsed, strict=True):
            self._note(sample.slot, error * flattery)
        self._usual = self._usual_error()

    def scaled(self, value: float) -> float:
        if self.is_signed:
            return value
        return math.sqrt(value + self._offset) if value >= 0 else -math.sqrt(-value)

    def unscaled(self, value: float) -> float:
        return value if self.is_signed else max(max(value, 0.0) ** 2 - self._offset, 0.0)

    def fit(self, samples: Sequence[Sample]) -> list[float]:
        """Start again from these samples, and give the error that each would have had."""
        own = [each._replace(value=self.scaled(each.value)) for each in samples]
        typical = median(each.value for each in own)
        self._multiplies = not self.is_signed and typical > 0
        slope, middle = _slope(own, self.rhythm), median(each.step for each in own)
        flat = [each._replace(value=each.value - slope * (each.step - middle)) for each in own]
        shape = _season(flat, self.rhythm)
        level = sum(shape) / len(shape) or typical
        self._multiplies &= level > 0
        season = [each / level if self._multiplies else each - level for each in shape]
        self._weight = sum(each**2 for each in season) / len(season)
        first = level + slope * (own[0].step - middle)
        self._step = own[0].step
        self._smoothers = [
            _Smoother(gains, first if gains[1] else level, slope if gains[1] else 0.0, [*season])
            for gains in _GAINS
        ]
        self._best = self._smoothers[0]
        reach = median(abs(each.value - shape[each.slot]) for each in flat) / _MIDDLE
        errors = []
        for step, slot, value in own:
            misses = [abs(value - self._of(each, step, slot)) for each in self._smoothers]
            size = self._size(self._of(self._smoothers[1], step, slot))
            errors.append([miss / size for miss in misses])
            self._update(step, slot, value, max(reach, abs(level) / 200), season_gain=0.0)
        for smoother, column in zip(self._smoothers, zip(*errors, strict=True), strict=True):
            smoother.loss = median(column) * self._size(level)
        self._choose()
        return [each[self._smoothers.index(self._best)] for each in errors]

    def _of(self, smoother: _Smoother, step: float, slot: int) -> float:
        level = smoother.level + smoother.slope * min(step - self._step, self.rhythm.memory)
        if self._multiplies:
            return max(level, 0.0) * smoother.season[slot]
        return level + smoother.season[slot]

    def expected(self, step: float, slot: int) -> float:
        return self._of(self._best, step, slot)

    def _size(self, expected: float) -> float:
        """What an error is measured in. It keeps up with growth, and half way with the season."""
        level = self._best.level
        if not self._multiplies or level <= 0:
            return 1.0
        return math.sqrt(level * max(expected, level / 10))

    def spread(self, step: float, slot: int, expected: float) -> float:
        """The standard deviation of the error, as the past shows it."""
        usual = self._usual
        own = self._errors_by_slot[slot % self.rhythm.day]
        if len(own) >= 5 and self.rhythm.day > 1:
            usual = max(usual, median(own) / _MIDDLE)
        # What a wandering series has done while it was not watched is in doubt too.
        unseen = min(step - self._step - 1, 8) * self._best.gain**2
        return usual * self._size(expected) * math.sqrt(1 + max(unseen, 0.0))

    def _usual_error(self) -> float:
        errors = sorted(self._errors)
        # Few errors may be small by chance.
        return errors[len(errors) * 4 // 5] / _EIGHTIETH * (1 + 2.5 / len(errors))

    def _note(self, slot: int, error: float) -> None:
        self._errors.append(error)
        self._errors_by_slot[slot % self.rhythm.day].append(error)

    def learn(self, sample: Sample, spread: float, noise: float = 1.0) -> None:
        """`noise` is how many times the usual error this sample was bound to have."""
        step, slot, value = sample.step, sample.slot, self.scaled(sample.value)
        expected = self.expected(step, slot)
        # A period in which nothing ever happens says nothing of the others' errors.
        if sample.value or self.unscaled(expected) > self.unscaled(self._best.level) / 100:
            self._note(slot, abs(value - expected) / self._size(expected) / noise)
            self._learnt += 1
            if self._learnt % (1 + self.rhythm.memory // 100) == 0:
                self._usual = self._usual_error()
        self._update(step, slot, value, spread, _SEASON_GAIN)
        self._choose()

    def _update(
        self, step: float, slot: int, value: float, spread: float, season_gain: float
    ) -> None:
        most, passed = _MOST_PULL * spread, min(step - self._step, self.rhythm.memory)
        for each in self._smoothers:
            error = value - self._of(each, step, slot)
            each.loss += _LOSS_GAIN * (min(abs(error), 2 * most) - each.loss)
            error = max(-most, min(most, error))
            each.level += each.slope * passed
            pull, turn = error, error
            if self._multiplies:
                share = each.season[slot]
                pull = error * share / max(self._weight, share * share)
                turn = error / each.level if each.level > 0 else 0.0
            each.level += each.gain * pull
            each.slope += each.slope_gain * pull / max(passed, 1) / self.rhythm.day**0.25
            each.season[slot] += season_gain * (1 - each.gain) * turn
        self._step = step

    def _choose(self) -> None:
        # A livelier smoother must be clearly better.
        self._best = min(self._smoothers, key=lambda each: each.loss * (1 + each.gain / 8))

    def move_level(self, samples: Sequence[Sample]) -> None:
        """Expect from now on what these samples show, in the same season."""
        for each in self._smoothers:
            pairs = [(self.scaled(s.value), self._of(each, s.step, s.slot)) for s in samples]
            each.level += each.slope * min(samples[-1].step - self._step, self.rhythm.memory)
            if self._multiplies and all(expected > 0 for _, expected in pairs):
                factor = median(value / expected for value, expected in pairs)
                each.level, each.slope = each.level * factor, each.slope * factor
            else:
                each.level += median(value - expected for value, expected in pairs)
        self._step = samples[-1].step

    def move_slot(self, samples: Sequence[Sample]) -> None:
        """Expect what these samples show of their one place in the season."""
        value, slot = median(self.scaled(each.value) for each in samples), samples[0].slot
        for each in self._smoothers:
            if not self._multiplies:
                each.season[slot] = value - each.level
            elif each.level > 0:
                each.season[slot] = value / each.level


def _slope(samples: Sequence[Sample], rhythm: Rhythm) -> float:
    """The median slope between like periods, where most of them agree on its sign."""
    alike = defaultdict(list)
    for each in samples:
        alike[each.slot if rhythm.day > 1 else 0].append(each)
    slopes = [
        (b.value - a.value) / (b.step - a.step)
        for group in alike.values()
        for a, b in combinations(group[-12:], 2)
        if b.step > a.step and b.value != a.value
    ]
    rising = sum(each > 0 for each in slopes)
    agree = len(slopes) >= 4 and max(rising, len(slopes) - rising) >= 0.8 * len(slopes)
    return median(slopes) if agree else 0.0


def _season(samples: Sequence[Sample], rhythm: Rhythm) -> list[float]:
    """The typical value of each slot. With few samples of it, like slots have a say."""
    by_slot = defaultdict(list)
    for each in samples:
        by_slot[each.slot].append(each.value)
    typical = median(each.value for each in samples)
    like = [typical] * rhythm.cycle
    is_hourly = 1 < rhythm.day < rhythm.cycle
    if is_hourly:
        like = _hours_of_week(samples, rhythm.day, typical)
    shape = []
    for slot in range(rhythm.cycle):
        own = by_slot[slot]
        if len(own) < 2:
            shape.append(own[0] if own and rhythm.cycle == rhythm.day else like[slot])
        elif is_hourly:
            shape.append(median([*own, like[slot], like[slot]]))
        elif len(own) == 2 and min(own) < 0.85 * max(own):
            shape.append(median([*own, like[slot]]))  # One of the two may be a fault.
        else:
            shape.append(median(own))
    return shape


def _hours_of_week(samples: Sequence[Sample], day: int, typical: float) -> list[float]:
    """The shape of a working day or of a weekend's, at the height of each day of the week."""
    by_hour = defaultdict(list)
    for _, slot, value in samples:
        by_hour[slot // day >= _WEEKDAYS, slot % day].append(value)
    shape = [
        median(by_hour[slot // day >= _WEEKDAYS, slot % day] or [typical])
        for slot in range(7 * day)
    ]
    is_signed = any(each.value < 0 for each in samples)
    # The busy hours set a day's height. Taken by the peak, one weekly batch would set it alone.
    busy = [sorted(shape[start : start + day])[day * 3 // 4] for start in range(0, 7 * day, day)]
    by_day = defaultdict(list)
    for _, slot, value in samples:
        if is_signed or shape[slot] > busy[slot // day] / 2:
            by_day[slot // day].append(value - shape[slot] if is_signed else value / shape[slot])
    if is_signed:
        return [each + median(by_day[slot // day] or [0.0]) for slot, each in enumerate(shape)]
    return [each * median(by_day[slot // day] or [1.0]) for slot, each in enumerate(shape)]
