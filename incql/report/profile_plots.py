"""The plots of a profile, as SVG. Colours come from the page's classes."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any

from incql.explore.records import ColumnProfile
from incql.ir.printing import counted, shortened
from incql.report.explore_wording import bar_heights, figure, share
from incql.report.html_parts import as_text

_WIDTH, _LEFT, _RIGHT = 340, 40, 334
_TOP, _BASE = 10, 112
_BOX = _BASE + 12
_ROW = 21
_VALUES_SHOWN = 8
_THINNEST = 1.5


def svg(height: int, title: str, parts: list[str]) -> str:
    return (
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{as_text(title)}">'
        f"{''.join(parts)}</svg>"
    )


def rect(x: float, y: float, width: float, height: float, style: str, tip: str) -> str:
    return (
        f'<rect class="{style}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}">'
        f"<title>{as_text(tip)}</title></rect>"
    )


def line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<path class="{style}" d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"/>'


def label(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{as_text(words)}</text>'


def _short_count(count: int) -> str:
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size:
            return f"{count / size:.3g}{suffix}"
    return str(count)


def _number(value: Any) -> Fraction:
    if isinstance(value, datetime):
        return Fraction((value.replace(tzinfo=None) - datetime.min) // timedelta(microseconds=1))
    return Fraction(value.toordinal() if isinstance(value, date) else value)


def _edges(column: ColumnProfile) -> list[Fraction]:
    """The bins' bounds; where they are withheld, or there is one value, equal steps."""
    bins = column.histogram
    if bins[0].low is None or bins[0].low == bins[-1].high:
        return [Fraction(step) for step in range(len(bins) + 1)]
    edges = [_number(each.low) for each in bins] + [_number(bins[-1].high)]
    if edges[-1] == edges[-2]:
        edges[-1] += edges[-2] - edges[-3]
    return edges


def histogram(column: ColumnProfile) -> str:
    """Bars over a value axis, and under them the quartiles as a box."""
    bins, edges = column.histogram, _edges(column)
    tallest = max(each.count for each in bins)
    # Where each value has a bin of its own, it stands at the middle of that bin.
    is_discrete = bins[-1].low is not None and bins[-1].low == bins[-1].high
    shift = (edges[-1] - edges[-2]) / 2 if is_discrete else 0

    def x_of(point: Fraction) -> float:
        return _LEFT + float((point - edges[0]) / (edges[-1] - edges[0])) * (_RIGHT - _LEFT)

    parts = []
    for count in dict.fromkeys((tallest, tallest // 2, 0)):
        y = _BASE - count / tallest * (_BASE - _TOP)
        parts += [line(_LEFT, y, _RIGHT, y, "grid")]
        parts += [label(_LEFT - 5, y + 4, _short_count(count), "end")]
    for each, low, high in zip(bins, edges, edges[1:], strict=False):
        if each.count:
            height = max(each.count / tallest * (_BASE - _TOP), _THINNEST)
            span = figure(each.low) + ("" if is_discrete else f" to {figure(each.high)}")
            tip = counted(each.count, "row") + ("" if each.low is None else f": {span}")
            width = max(x_of(high) - x_of(low) - 1, _THINNEST)
            parts.append(rect(x_of(low), _BASE - height, width, height, "bar", tip))
    if column.min is not None and column.min == column.max:
        parts.append(label((_LEFT + _RIGHT) / 2, _BOX + 6, figure(column.min), "middle"))
    elif column.quartiles is not None:
        points = (column.min, *column.quartiles, column.max)
        least, q1, median, q3, most = (x_of(_number(point) + shift) for point in points)
        tip = "quartiles: " + ", ".join(map(figure, column.quartiles))
        parts += [
            line(least, _BOX, most, _BOX, "whisker"),
            rect(q1, _BOX - 4, max(q3 - q1, _THINNEST), 8, "box", tip),
            line(median, _BOX - 6, median, _BOX + 6, "median"),
            label(_LEFT, _BOX + 20, figure(column.min)[:22]),
            label(_RIGHT, _BOX + 20, figure(column.max)[:22], "end"),
        ]
    return svg(_BOX + 26, f"Histogram of {column.name}", parts)


def common_values(column: ColumnProfile) -> str:
    """A bar for each of the most common values."""
    shown, parts = column.most_common[:_VALUES_SHOWN], []
    start, longest = 138, 110
    for index, each in enumerate(shown):
        y, width = index * _ROW + 3, max(each.count / shown[0].count * longest, _THINNEST)
        name = "withheld" if each.value is None else figure(each.value, 200)
        parts += [
            label(start - 6, y + 11, shortened(name, 19), "end"),
            rect(start, y, width, 14, "bar", f"{counted(each.count, 'row')}: {name}"),
            label(
                start + width + 5,
                y + 11,
                f"{_short_count(each.count)} ({share(each.count, column.n_rows)})",
            ),
        ]
    return svg(len(shown) * _ROW + 2, f"The most common values of {column.name}", parts)


def miniature(column: ColumnProfile) -> str:
    """A plot for a cell of a table. It needs no style sheet, so that it shows in a notebook."""
    counts = bar_heights(column)
    bars = []
    for index, count in enumerate(counts):
        step, height = 100 / max(len(counts), 6), max(20 * count / max(counts), 1)
        if count:
            bars.append(f"M{index * step:.1f} 20v-{height:.1f}h{step * 0.85:.1f}v{height:.1f}z")
    if not bars:
        return ""
    return (
        '<svg width="100" height="20" viewBox="0 0 100 20" aria-hidden="true">'
        f'<path fill="#3b82c4" d="{"".join(bars)}"/></svg>'
    )
