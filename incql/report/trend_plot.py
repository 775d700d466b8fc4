"""A metric over time with its band and anomalies, as SVG that needs no style sheet."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import groupby

from incql.checks.trends import Period, Trend
from incql.report.html_parts import as_text

_WIDTH, _HEIGHT = 560, 160
_LEFT, _RIGHT, _TOP, _BASE = 52, 550, 10, 136
BLUE, RED, AMBER = "#3b82c4", "#e0404c", "#d9822b"
# With more periods than these, only the anomalies get a dot and a tip.
_MOST_DOTS = 200
_Scale = Callable[[float], float]


def period_label(period: date) -> str:
    has_time = isinstance(period, datetime) and period.time() != time()
    return period.isoformat()[: 16 if has_time else 10].replace("T", " ")


def _moment(period: date) -> float:
    wall = period if isinstance(period, datetime) else datetime.combine(period, time())
    return (wall.replace(tzinfo=None) - datetime.min).total_seconds()


def _figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def _ticks(low: float, high: float) -> dict[float, str]:
    """Round numbers between the two, each with its label."""
    rough = (high - low) / 4
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough)
    sizes = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
    largest = max(abs(low), abs(high))
    size, suffix = next((each for each in sizes if 5 <= largest / each[0] < 1e5), (1, ""))
    values = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
    return {value: f"{value / size:.6g}{suffix * bool(value)}" for value in values}


def _label(x: float, y: float, words: str, anchor: str) -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="11" '
        f'fill="currentColor" opacity=".8">{as_text(words)}</text>'
    )


def _tip(period: Period) -> str:
    said = f"{period_label(period.period)}: "
    said += "no value" if period.value is None else _figure(period.value)
    if period.lower is not None and period.upper is not None:
        said += f", expected {_figure(period.lower)} to {_figure(period.upper)}"
    return said + ", an anomaly" * bool(period.is_anomaly) + ", a new level" * period.is_new_level


def _marks(placed: Sequence[tuple[float, Period]], y_of: _Scale) -> Iterator[str]:
    def path(points: Sequence[tuple[float, float | None]]) -> str:
        return "M" + "L".join(f"{x:.1f} {y_of(value or 0):.1f}" for x, value in points)

    for is_judged, stretch in groupby(placed, lambda each: each[1].lower is not None):
        if is_judged:
            own = list(stretch)
            own = own if own[1:] else [(own[0][0] + shift, own[0][1]) for shift in (-4, 4)]
            edge = [*((x, p.upper) for x, p in own), *((x, p.lower) for x, p in reversed(own))]
            yield f'<path class="band" d="{path(edge)}z" fill="{BLUE}" opacity=".2"/>'
    for has_value, stretch in groupby(placed, lambda each: each[1].value is not None):
        if has_value:
            line = path([(x, period.value) for x, period in stretch])
            yield f'<path d="{line}" fill="none" stroke="{BLUE}" stroke-width="1.3"/>'
    for x, period in placed:
        tip = f"<title>{as_text(_tip(period))}</title>"
        if period.is_new_level:
            dashed = f'stroke="{AMBER}" stroke-width="1.5" stroke-dasharray="4 3"'
            yield f'<path class="new-level" d="M{x:.1f} {_TOP}V{_BASE}" {dashed}>{tip}</path>'
        at = f'cx="{x:.1f}" cy="{_BASE if period.value is None else y_of(period.value):.1f}"'
        if period.is_anomaly:
            yield f'<circle class="anomaly" {at} r="4" fill="{RED}">{tip}</circle>'
        elif period.value is not None and len(placed) <= _MOST_DOTS:
            reach = 'stroke="transparent" stroke-width="7"'
            yield f'<circle {at} r="1.6" fill="{BLUE}" {reach}>{tip}</circle>'


def _plot(periods: Sequence[Period], title: str) -> str:
    figures = [n for p in periods for n in (p.value, p.lower, p.upper) if n is not None]
    low, high = min(figures), max(figures)
    room = max((high - low) * 0.06, abs(high) * 1e-4) or 1.0
    low, high = max(low - room, 0.0) if low >= 0 else low - room, high + room
    if not 1e-300 < high - low < math.inf:
        return ""
    first, last = (_moment(periods[place].period) for place in (0, -1))

    def x_of(period: Period) -> float:
        share = (_moment(period.period) - first) / (last - first) if last > first else 0.5
        return _LEFT + 6 + share * (_RIGHT - _LEFT - 12)

    def y_of(value: float) -> float:
        return _BASE - (value - low) / (high - low) * (_BASE - _TOP)

    parts = []
    for value, words in _ticks(low, high).items():
        rule = (
            f'<path d="M{_LEFT} {y_of(value):.1f}H{_RIGHT}" stroke="currentColor" opacity=".15"/>'
        )
        parts += [rule, _label(_LEFT - 5, y_of(value) + 4, words, "end")]
    ends = {len(periods) // 2: "middle"} if periods[8:] else {}
    for place, anchor in (ends | {0: "start", len(periods) - 1: "end"}).items():
        period = periods[place]
        if anchor != "middle" or abs(x_of(period) - _WIDTH / 2) < _WIDTH / 6:
            parts.append(_label(x_of(period), _BASE + 17, period_label(period.period), anchor))
    parts += _marks([(x_of(period), period) for period in periods], y_of)
    return (
        f'<svg class="trend" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{as_text(title)}" style="display:block;width:100%;max-width:640px;margin:0">'
        f"{''.join(parts)}</svg>"
    )


def trend_plots(trends: Sequence[Trend], figure: str = "") -> str:
    """A plot for each group that has a value to show. `figure` names what is plotted."""
    plots = []
    for trend in trends:
        if any(period.value is not None for period in trend.periods):
            anomalies = sum(bool(period.is_anomaly) for period in trend.periods)
            caption = " · ".join(filter(None, (figure, trend.group)))
            title = f"{caption or 'The metric'} over time; anomalies: {anomalies:,}"
            shown = f'<figcaption style="font-size:12px">{as_text(caption)}</figcaption>'
            plot = _plot(trend.periods, title)
            plots.append(f'<figure style="margin:0">{shown * bool(caption)}{plot}</figure>')
    columns = "repeat(auto-fill,minmax(min(100%,460px),1fr))"
    grid = f"display:grid;gap:6px 16px;margin:6px 0;grid-template-columns:{columns}"
    return f'<div style="{grid}">{"".join(plots)}</div>' if plots else ""
