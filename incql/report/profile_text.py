"""A profile for a terminal."""

from __future__ import annotations

import math
from collections.abc import Sequence

from incql.explore.records import ColumnProfile, TableProfile
from incql.report.explore_wording import bar_heights, distinct, figure, findings, share, summary
from incql.report.wording import aligned, cell, diagnostic_text, log_text, place

_BARS = " ▁▂▃▄▅▆▇█"
_MOST_BARS = 13
_COMMON_SHOWN = 3
_HEADER = ("column", "type", "null", "distinct", "min", "median", "max", "histogram")


def _sparkline(column: ColumnProfile) -> str:
    counts: Sequence[int] = bar_heights(column)
    if column.histogram and len(counts) > _MOST_BARS:
        counts = [sum(counts[i : i + 2]) for i in range(0, len(counts), 2)]
    counts = counts[:_MOST_BARS]
    return "".join(_BARS[math.ceil(8 * count / max(counts))] for count in counts)


def _details(column: ColumnProfile, redacted: bool) -> list[str]:
    parts = findings(column)
    if column.mean is not None:
        spread = "" if column.stddev is None else f", stddev {figure(column.stddev)}"
        parts.append(f"mean {figure(column.mean)}{spread}")
    signs = {"zero": column.n_zero, "negative": column.n_negative}
    parts += [f"{count:,} {name}" for name, count in signs.items() if count]
    if column.min_length is not None:
        lengths = dict.fromkeys(map(str, (column.min_length, column.max_length)))
        parts.append(f"length {' to '.join(lengths)}")
    repeated = [each for each in column.most_common[:_COMMON_SHOWN] if each.count > 1]
    if repeated and not column.histogram and not redacted:
        parts.append(
            ", ".join(f"{figure(e.value)} {share(e.count, column.n_rows)}" for e in repeated)
        )
    strays = [
        f"{place(stray)}  expected {stray.expected}".lstrip()
        + ("" if redacted else f"  observed {cell(stray.observed)}")
        for stray in column.strays
    ]
    return ["; ".join(parts), *strays] if parts else strays


def profile_text(profile: TableProfile) -> str:
    table = [
        [
            name,
            column.type,
            share(column.n_null, column.n_rows),
            distinct(column, profile),
            *(figure(value, 16) for value in (column.min, column.median, column.max)),
            _sparkline(column),
        ]
        for name, column in profile.columns.items()
    ]
    details = [
        ["" if index else name, text]
        for name, column in profile.columns.items()
        for index, text in enumerate(_details(column, profile.redacted))
    ]
    lines = [f"{profile.relation}: {summary(profile)}", "", *aligned([_HEADER, *table])]
    lines += ["", *aligned(details)] if details else []
    return log_text([*lines, *map(diagnostic_text, profile.diagnostics)])
