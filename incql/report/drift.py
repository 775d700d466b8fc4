"""A ranking of drift: as text, as a page with overlaid plots, and in a notebook."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from incql.explore.drift import ColumnDrift, DriftBin, DriftReport
from incql.ir.printing import counted, shortened
from incql.report import profile_plots as plots
from incql.report.explore_wording import figure, share
from incql.report.html_parts import as_text, table
from incql.report.profile_page import plain_page
from incql.report.wording import aligned, log_text, place

_HEADS = ("column", "verdict", "method", "distance", "limit")
_TOP, _BASE, _LEFT, _RIGHT, _ROW = 10, 112, 40, 334, 27
_STYLE = """
:root { --before: #d9822b; }
.before { fill: var(--before); fill-opacity: .25; stroke: var(--before); }
.now { fill: var(--bar); fill-opacity: .6; }
i { display: inline-block; width: 11px; height: 11px; margin: 0 5px -1px 0; }
i.before { border: 1px solid var(--before); background: #d9822b40; margin-left: 12px; }
i.now { background: var(--bar); opacity: .6; }
td:last-child { min-width: 0; }
"""


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _figures(column: ColumnDrift) -> list[str]:
    method = (column.method or "").replace("_", " ").replace("ks", "KS").replace("psi", "PSI")
    return [column.name, column.verdict, method, _number(column.distance), _number(column.limit)]


def _findings(column: ColumnDrift) -> Iterator[str]:
    if column.note:
        yield column.note
    for each in column.moved:
        found = "" if each.observed is None else f"; observed {each.observed}"
        yield f"{place(each)} expected {each.expected}{found}".strip()


def _summary(report: DriftReport) -> str:
    return (
        f"{counted(report.n_rows, 'row')} against {report.n_reference_rows:,} of "
        f"{report.reference}; {len(report.drifted):,} of "
        f"{counted(len(report.columns), 'column')} drifted"
    )


def drift_text(report: DriftReport) -> str:
    columns = report.columns.values()
    head, *rows = aligned([_HEADS, *map(_figures, columns)])
    lines = [f"{report.relation}: {_summary(report)}", head]
    for row, column in zip(rows, columns, strict=True):
        lines += [row, *(f"    {each}" for each in _findings(column))]
    lines += (f"{each.severity}: {each.message}" for each in report.diagnostics)
    return log_text(lines)


def _bars(bins: list[DriftBin], sizes: tuple[int, int]) -> Iterator[tuple[int, str, float, str]]:
    """For each bin and side: its index, its style, its share of the tallest, and its words."""
    shares = [
        (index, style, rows, size)
        for index, each in enumerate(bins)
        for style, rows, size in (
            ("before", each.reference_rows, sizes[1]),
            ("now", each.rows, sizes[0]),
        )
        if rows
    ]
    tallest = max(rows / size for _, _, rows, size in shares)
    for index, style, rows, size in shares:
        yield index, style, rows / size / tallest, share(rows, size)


def _histogram(column: ColumnDrift) -> str:
    bins = column.bins
    sizes = (sum(each.rows for each in bins), sum(each.reference_rows for each in bins))
    width, parts = (_RIGHT - _LEFT) / len(bins), [plots.line(_LEFT, _BASE, _RIGHT, _BASE, "grid")]
    for index, style, size, words in _bars(bins, sizes):
        each, height = bins[index], size * (_BASE - _TOP)
        tip = words + ("" if each.low is None else f": {figure(each.low)} to {figure(each.high)}")
        parts.append(
            plots.rect(_LEFT + index * width, _BASE - height, width - 1, height, style, tip)
        )
        if size == 1:
            parts.append(plots.label(_LEFT - 5, _TOP + 4, words, "end"))
    if bins[0].low is not None:
        parts += [
            plots.label(_LEFT, _BASE + 16, f"≤ {figure(bins[0].low)[:19]}"),
            plots.label(_RIGHT, _BASE + 16, f"≥ {figure(bins[-1].high)[:19]}", "end"),
        ]
    return plots.svg(_BASE + 22, f"The values of {column.name}, now and before", parts)


def _categories(column: ColumnDrift, report: DriftReport) -> str:
    start, longest, parts = 138, 150, []
    for index, each in enumerate(column.bins):
        name = "withheld" if report.redacted else figure(each.low, 200) or "null"
        parts.append(plots.label(start - 6, index * _ROW + 16, shortened(name, 19), "end"))
    for index, style, size, words in _bars(column.bins, (report.n_rows, report.n_reference_rows)):
        y = index * _ROW + (2 if style == "before" else 13)
        parts += [
            plots.rect(start, y, size * longest, 10, style, words),
            plots.label(start + size * longest + 5, y + 9, words),
        ]
    label = f"The commonest values of {column.name}, now and before"
    return plots.svg(len(column.bins) * _ROW + 2, label, parts)


def _section(column: ColumnDrift, report: DriftReport) -> str:
    name, verdict, method, distance, limit = map(as_text, _figures(column))
    plot = ""
    if column.bins:
        plot = _histogram(column) if column.is_ordered else _categories(column, report)
    said = verdict if verdict == "steady" else f"<mark>{verdict}</mark>"
    figures = f" · {method} {distance}, limit {limit}" if distance else ""
    findings = "".join(f"<li>{as_text(each)}</li>" for each in _findings(column))
    return (
        f"<section><h2>{name}</h2>{said}{figures}{plot}"
        f"{findings and f'<ul>{findings}</ul>'}</section>\n"
    )


def _overview(report: DriftReport) -> str:
    return table(_HEADS, map(_figures, report.columns.values()))


def drift_page(report: DriftReport) -> str:
    said = "".join(f"<p><mark>{as_text(each.message)}</mark></p>" for each in report.diagnostics)
    body = f"""<header><h1>Drift of {as_text(report.relation)}</h1>
<p>{as_text(_summary(report))}</p>{said}
<p><i class="now"></i>{as_text(report.relation)}
<i class="before"></i>{as_text(report.reference)}</p>
</header>
<main>
{"".join(_section(column, report) for column in report.columns.values())}</main>"""
    return plain_page(f"Drift of {report.relation}", body, _STYLE)


class DisplayedDrift(DriftReport):
    __slots__ = ()

    def __str__(self) -> str:
        return drift_text(self)

    def _repr_html_(self) -> str:
        title = f"<p><b>{as_text(self.relation)}</b>: {as_text(_summary(self))}</p>"
        return f"<div>{title}{_overview(self)}</div>"


def displayable(report: DriftReport) -> DriftReport:
    return DisplayedDrift(**attrs.asdict(report, recurse=False))
