"""The check on anomalies: over a time column of the relation, or over the runs of the history."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from attrs import evolve

from incql.checks.history import AnomalyRule
from incql.checks.observation import QualityMetric, Violation, plain_digits
from incql.checks.trends import Period, Trend
from incql.frame.column import output_name
from incql.ir import types
from incql.ir.build import all_of, any_of, call, count_where, is_null
from incql.ir.diagnostics import ExecutionDiagnostic, note, warning
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr
from incql.ir.printing import print_expression, shortened
from incql.plan.bind import coercion
from incql.plan.bind.bound import tainted
from incql.plan.bind.times import zone_warnings
from incql.plan.breakdown import Breakdown
from incql.plan.history.calendar import Calendar, usual_step
from incql.plan.history.figures import Figures, refuse_remembering
from incql.plan.history.forecast import WEEKLY, Rhythm
from incql.plan.history.naming import PERIODS_PLOTTED, periods_recalled, series_name
from incql.plan.history.series import EMPTY_PERIOD, Entry, judged_periods, numbers_to_judge
from incql.plan.lower.base import (
    Listing,
    LoweredCheck,
    Marked,
    Measure,
    Planning,
    Values,
    Verdict,
    is_tolerated,
    only_warns,
    unusable_cells,
)
from incql.plan.lower.inputs import AggregateInputs
from incql.plan.lower.outcome import Scope
from incql.plan.lower.wording import is_count, taint_cases
from incql.plan.past import Alarm, Memo, Past, Reading

_GROUPS_PLOTTED, _LEVELS_SAID = 12, 5


class _Series(NamedTuple):
    group: str
    key: dict[str, str | None]
    entries: Sequence[Entry]
    periods: Sequence[Period]

    @property
    def label(self) -> str:
        cells = self.key.items()
        return ", ".join(f"{k}={'null' if v is None else shortened(v)}" for k, v in cells)


def _text(number: float, digits: int = 15) -> str:
    """With no exponent. A whole number keeps all its digits."""
    rounded = round(number) if abs(number) >= 10**digits else float(f"{number:.{digits}g}")
    return plain_digits(float(rounded)).removesuffix(".0")


def _band(period: Period) -> tuple[str, str]:
    """With as few digits as tell its ends from each other and from the value."""
    assert period.lower is not None and period.upper is not None
    figures = {period.lower, period.upper, period.value} - {None}
    enough = (n for n in range(4, 15) if len({_text(f or 0, n) for f in figures}) == len(figures))
    digits = next(enough, 15)
    return _text(period.lower, digits), _text(period.upper, digits)


class _AnomalyCheck(LoweredCheck):
    figures: Figures
    inputs: AggregateInputs
    rhythm: Rhythm

    def __init__(self, planning: Planning, rule: AnomalyRule) -> None:
        super().__init__(planning)
        self.rule, self.name = rule, series_name(rule, planning.assertion)
        self.past = planning.past or Past(planning.binder.clock.now)
        self._shows_values = is_count(rule.metric.node) or not planning.redact
        planning.row_key()  # An unknown key is an error whether or not the check fails.

    @abstractmethod
    def entries(self, values: Values) -> Iterator[tuple[str, Sequence[Entry]]]:
        """Each group's digest and periods."""

    @abstractmethod
    def period_key(self, period: date) -> dict[str, str | None]:
        """A period as an address names it."""

    def readings(self, values: Values) -> Memo:
        return Memo()

    def measures(self) -> dict[str, Measure]:
        return self.figures.measures()

    def breakdown(self) -> Breakdown | None:
        return self.figures.breakdown()

    def _total(self, values: Values, name: str) -> int:
        return sum(int(row[name]) for row in self.figures.rows(values))

    def _series(self, values: Values) -> list[_Series]:
        accepted: dict[str, dict[date, float]] = {}
        for each in self.past.accepted:
            accepted.setdefault(each.group, {})[each.period] = float(each.value)
        found = []
        for group, entries in self.entries(values):
            cells = next((e.reading.cells for e in reversed(entries) if e.reading.cells), None)
            periods = judged_periods(entries, self.rhythm, self.rule, accepted.get(group, {}))
            found.append(_Series(group, self.figures.key(cells), entries, periods))
        return sorted(found, key=lambda each: (each.label, each.group))

    def judge(self, values: Values) -> Verdict:
        faults, last = self._total(values, "faults"), self.rule.last
        counted = ("row_count", *(("null_count", "nan_count") * self.inputs.reads_values))
        metrics = [QualityMetric.count(name, self._total(values, name)) for name in counted]
        diagnostics = []
        if faults:
            metrics.append(QualityMetric.count("violation_count", faults))
            diagnostics.append(unusable_cells(faults))
        if self.planning.unseen_rows:
            return Verdict(not faults, metrics, diagnostics, address_count=faults)
        series = self._series(values)
        latest = [(each, period) for each in series for period in each.periods[-last:]]
        judged = [pair for pair in latest if pair[1].is_anomaly is not None]
        odd = [pair for pair in judged if pair[1].is_anomaly]
        metrics += self._metrics(series, judged, odd)
        diagnostics += (*self._unjudged(series, len(judged)), *self._new_levels(series))
        alarms = [
            Alarm(self.name, each.group, period.period, repr(period.value))
            for each, period in odd
            if period.value is not None and self._shows_values
        ]
        return Verdict(
            not faults and is_tolerated(self.planning, len(odd), len(judged)),
            metrics,
            diagnostics,
            [self._address(*pair) for pair in odd],
            faults + len(odd),
            is_skipped=not (judged or faults),
            only_warns=not faults and only_warns(self.planning, len(odd), len(judged)),
            trends=self._trends(series),
            memo=evolve(self.readings(values), alarms=alarms),
        )

    def _metrics(
        self,
        series: Sequence[_Series],
        judged: Sequence[tuple[_Series, Period]],
        odd: Sequence[tuple[_Series, Period]],
    ) -> list[QualityMetric]:
        counts = {"period_count": len(judged), "anomaly_count": len(odd)}
        figures = {}
        if self.figures.groups:
            groups, failing = ({each.group for each, _ in pairs} for pairs in (judged, odd))
            counts |= {
                "group_count": len(series),
                "failing_group_count": len(failing),
                "skipped_group_count": len(series) - len(groups),
            }
        elif series and self._shows_values:
            shown = odd[-1][1] if odd else series[0].periods[-1]
            figures = {"observed": shown.value, "lower": shown.lower, "upper": shown.upper}
        return [
            *(QualityMetric.count(*each) for each in counts.items()),
            *(QualityMetric(n, _text(v), "float") for n, v in figures.items() if v is not None),
        ]

    def _unjudged(self, series: Sequence[_Series], judged: int) -> Iterator[ExecutionDiagnostic]:
        last, needed = self.rule.last, self.rhythm.warm_up
        young = [
            each
            for each in series
            if any(
                period.is_anomaly is None and not entry.is_ignored
                for entry, period in zip(each.entries[-last:], each.periods[-last:], strict=True)
            )
        ]
        if young or not series:
            had = max((len(each.entries[:-last]) for each in young), default=0)
            where = f" in {len(young):,} of the groups" if judged and self.figures.groups else ""
            found = f", and has {had:,}" if had < needed else " that are no outage"
            said = f"too little history{where}: it needs {needed} earlier periods{found}"
            yield warning("history.too_short", said)
        elif not judged:
            yield note("anomaly.ignored", "the period is one of those to ignore")

    def _new_levels(self, series: Sequence[_Series]) -> list[ExecutionDiagnostic]:
        """It is said for a while, since the first quiet run is the one that needs explaining."""
        said = [
            f"since {', '.join(map(str, self.period_key(period.period).values()))}, "
            f"a changed level counts as normal{f' for {each.label}' * bool(each.key)}"
            for each in series
            for period in each.periods[-self.rule.last - self.rhythm.lasting :]
            if period.is_new_level
        ]
        return [warning("anomaly.new_level", each) for each in said[:_LEVELS_SAID]]

    def _address(self, series: _Series, period: Period) -> Violation:
        expected, observed = "within its usual band", None
        if self._shows_values:
            expected = "from {} to {}".format(*_band(period))
            observed = None if period.value is None else _text(period.value)
            if period.value == 0 and (period.lower or 0) <= 0 <= (period.upper or 0):
                expected = "rows, as in the periods before"
        return Violation(
            key=series.key | self.period_key(period.period),
            column=shortened(print_expression(self.rule.metric.node)),
            expected=expected,
            observed=observed,
        )

    def _trends(self, series: Sequence[_Series]) -> list[Trend]:
        """Of the groups that fail, and then of the largest."""
        last = self.rule.last

        def rank(each: _Series) -> tuple[bool, int]:
            fails = any(period.is_anomaly for period in each.periods[-last:])
            return not fails, -sum(entry.reading.rows or 0 for entry in each.entries)

        trends = []
        for each in sorted(series, key=rank)[:_GROUPS_PLOTTED]:
            periods = list(each.periods[-max(last, PERIODS_PLOTTED, self.rhythm.cycle) :])
            if not self._shows_values:
                periods = [evolve(p, value=None, lower=None, upper=None) for p in periods]
            hidden = f"group {each.group[:6]}" if each.group else ""
            trends.append(Trend(each.label or hidden, periods))
        return trends

    def listings(self, values: Values, limit: int) -> list[Listing]:
        return self.inputs.listings(self._total(values, "faults"), limit)

    def violating_rows(self, values: Values) -> Marked:
        has_faults = self._total(values, "faults")
        return self.inputs.faulty_rows if has_faults else super().violating_rows(values)


class ColumnAnomalyCheck(_AnomalyCheck):
    """Only the judged periods' cells can be at fault, and a time that places its row nowhere."""

    def __init__(self, planning: Planning, rule: AnomalyRule) -> None:
        super().__init__(planning, rule)
        assert rule.by is not None
        clock = planning.binder.clock
        self._calendar = calendar = Calendar(rule.every or "1d", clock.timezone)
        self.rhythm, self._end = calendar.rhythm, calendar.number(clock.now)
        given = planning.rows().bind(rule.by.node).trusted()
        self._column = given.column or output_name(rule.by)
        if given.type == types.DATE and calendar.is_within_days:
            raise PlanError(
                f"`{self._column}` holds dates, so it has no hours", code="type.mismatch"
            )
        planning.binder.warnings += zone_warnings(given, "its period", clock)
        moment = coercion.as_moment(given, clock.timezone)
        local = coercion.retimed(moment, types.TIMESTAMP, clock.timezone)
        key = calendar.key(local.value)
        self.figures = Figures(planning, [rule.metric.node], coercion.as_number, key)
        # One more, in case the clocks have skipped one of the last.
        self._last = rule.last + (not calendar.stretch(self._end - 1))
        scope, unplaced = self.figures.scope, is_null(local.value)
        stray = all_of(scope.inside, unplaced)
        is_judged: Expr = all_of(
            call("ge", key, calendar.key_of(max(self._end - self._last, 0))),
            call("lt", key, calendar.key_of(self._end)),
        )
        judged = Scope(
            all_of(scope.inside, is_judged),
            any_of(all_of(scope.doubt, is_judged), all_of(stray, tainted(local.strays))),
            (*scope.cases, *taint_cases(local.strays, stray)),
        )
        self.inputs = AggregateInputs(planning, judged, self.figures.binder.inputs)
        timeless = count_where(all_of(scope.inside, given.missing()))
        self.figures.add({**self.inputs.tallies, "timeless": timeless})

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        if timeless := self._total(values, "timeless"):
            said = f"{timeless:,} of the rows have no `{self._column}`, and so are in no period"
            verdict.diagnostics.append(warning("anomaly.no_time", said))
        return verdict

    def period_key(self, period: date) -> dict[str, str | None]:
        return {self._column: self._calendar.label(period)}

    def entries(self, values: Values) -> Iterator[tuple[str, Sequence[Entry]]]:
        calendar, rule = self._calendar, self.rule
        groups: dict[str, dict[int, Reading]] = {}
        for row in self.figures.rows(values):
            if row["rows"] and row["period"] is not None:
                number = calendar.number_of_key(int(row["period"]))
                # The first period of all is a stand-in for no time, and not every zone has it.
                if calendar.number(date(2, 1, 1)) <= number < self._end:
                    group, reading = self.figures.reading(row)
                    groups.setdefault(group, {})[number] = reading
        ignored, most = calendar.numbers_on(rule.ignore), periods_recalled(rule.every)
        for group, filled in groups.items():
            entries = [
                Entry(
                    calendar.start(n), n, filled.get(n, EMPTY_PERIOD), stretch or 1.0, n in ignored
                )
                for n in numbers_to_judge(filled, self._end, self._last, most)
                if (stretch := calendar.stretch(n)) or n in filled
            ]
            yield group, entries


class RunAnomalyCheck(_AnomalyCheck):
    """A period with no run is unknown. A group that a run did not see had no rows."""

    def __init__(self, planning: Planning, rule: AnomalyRule) -> None:
        super().__init__(planning, rule)
        refuse_remembering(rule.metric.node, planning)
        self.figures = Figures(planning, [rule.metric.node], coercion.as_number)
        self.inputs = AggregateInputs(planning, self.figures.scope, self.figures.binder.inputs)
        self.figures.add(self.inputs.tallies)
        self._earlier = self.past.readings.get(self.name, ())
        periods = [*(period for period, _ in self._earlier), self.past.period]
        days = Calendar("1d", planning.binder.clock.timezone)
        if every := rule.every or usual_step(periods, days.zone):
            calendar = Calendar(every, planning.binder.clock.timezone)
            self.rhythm, self._steps = calendar.rhythm, list(map(calendar.number, periods))
        else:
            calendar, self.rhythm, self._steps = days, WEEKLY, list(range(len(periods)))
        ignored = calendar.numbers_on(rule.ignore)
        self._ignored = {each for each in periods if calendar.number(each) in ignored}

    def period_key(self, period: date) -> dict[str, str | None]:
        return {"period": period.isoformat()}

    def readings(self, values: Values) -> Memo:
        return Memo({self.name: self.figures.readings(values)})

    def entries(self, values: Values) -> Iterator[tuple[str, Sequence[Entry]]]:
        runs = [*self._earlier, (self.past.period, self.figures.readings(values))]
        firsts: dict[str, int] = {}
        for place, (_, readings) in enumerate(runs):
            for group in readings:
                firsts.setdefault(group, place)
        for group, first in firsts.items():
            entries = [
                Entry(period, step, readings.get(group, EMPTY_PERIOD), 1.0, period in self._ignored)
                for (period, readings), step in zip(runs[first:], self._steps[first:], strict=True)
            ]
            yield group, entries
