"""A profile as one HTML page that loads nothing and runs nothing, and as a table for notebooks."""

from __future__ import annotations

from incql.explore.records import ColumnProfile, TableProfile
from incql.report import profile_plots
from incql.report.explore_wording import distinct, figure, findings, share, summary
from incql.report.html_parts import as_text
from incql.report.wording import cell, place

_STYLE = """
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2430; --dim: #5a6675;
  --rule: #dfe3e9; --bar: #3b82c4; --box: #b7d3ec; --link: #1d5f9e; --note: #7a4a00;
  --note-back: #fdf0d5; }
@media (prefers-color-scheme: dark) { :root { --page: #12161c; --card: #1b212a; --ink: #e4e9f0;
  --dim: #9aa7b6; --rule: #303946; --bar: #5b9fdd; --box: #2f5578; --link: #8cc0f0;
  --note: #f5cf85; --note-back: #3d3015; } }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px 16px; max-width: 1360px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
h1, h2, p, li, dd { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 0 0 6px; font-size: 16px; }
h2 small, header p, dt, th { color: var(--dim); font-weight: 400; }
header p { margin: 2px 0 16px; }
a { color: var(--link); text-decoration: none; }
.overview, section { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; }
.overview { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; white-space: nowrap; }
th, td { padding: 6px 8px; text-align: left; }
td { border-top: 1px solid var(--rule); }
td:last-child { white-space: normal; min-width: 160px; }
td svg { display: block; }
.figure { text-align: right; }
main { display: grid; gap: 16px; margin-top: 16px;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 340px), 1fr)); }
section { padding: 14px 16px; min-width: 0; }
section svg { display: block; width: 100%; max-width: 460px; margin: 10px 0; }
mark { display: inline-block; margin: 1px 0; padding: 0 7px; border-radius: 9px; font-size: 12px;
  color: var(--note); background: var(--note-back); }
dl { display: flex; flex-wrap: wrap; gap: 0 20px; margin: 0; font-size: 13px; }
dl div { display: flex; flex: 1 0 auto; justify-content: space-between; gap: 10px; padding: 2px 0;
  min-width: calc(50% - 10px); max-width: 100%; border-top: 1px solid var(--rule); }
dd { margin: 0; text-align: right; }
ul { margin: 8px 0 0; padding-left: 18px; font-size: 13px; }
svg text { fill: var(--dim); font-size: 11px; }
.bar { fill: var(--bar); } .bar:hover { opacity: .7; } .box { fill: var(--box); }
.grid { stroke: var(--rule); } .whisker { stroke: var(--dim); }
.median { stroke: var(--ink); stroke-width: 2; }
"""
_FIGURES = ("null", "distinct", "min", "median", "max", "mean")


def _marks(column: ColumnProfile) -> str:
    return " ".join(f"<mark>{as_text(note)}</mark>" for note in findings(column))


def _table(profile: TableProfile, *, linked: bool) -> str:
    rows = []
    for index, (name, column) in enumerate(profile.columns.items()):
        figures = [
            share(column.n_null, column.n_rows),
            distinct(column, profile),
            *(figure(v, 16) for v in (column.min, column.median, column.max, column.mean)),
        ]
        label = f'<a href="#column-{index}">{as_text(name)}</a>' if linked else as_text(name)
        rows.append(
            f"<tr><td>{label}</td><td>{as_text(column.type)}</td>"
            f"<td>{profile_plots.miniature(column)}</td>"
            + "".join(f'<td class="figure">{as_text(each)}</td>' for each in figures)
            + f"<td>{_marks(column)}</td></tr>\n"
        )
    header = "".join(f'<th class="figure">{name}</th>' for name in _FIGURES)
    return (
        f"<table><thead><tr><th>column</th><th>type</th><th>shape</th>{header}<th>notes</th></tr>"
        f"</thead>\n<tbody>{''.join(rows)}</tbody></table>"
    )


def _warnings(profile: TableProfile) -> str:
    return "".join(f"<p><mark>{as_text(each.message)}</mark></p>" for each in profile.diagnostics)


def profile_table(profile: TableProfile) -> str:
    title = f"<p><b>{as_text(profile.relation)}</b>: {summary(profile)}</p>"
    return f"<div>{title}{_warnings(profile)}{_table(profile, linked=False)}</div>"


def _facts(column: ColumnProfile, profile: TableProfile) -> dict[str, str]:
    signs = {"zero": column.n_zero, "negative": column.n_negative, "positive": column.n_positive}
    measures = ("min", "max", "mean", "stddev", "q1", "q3", "median", "min_length", "max_length")
    return {
        "null": f"{column.n_null:,} ({share(column.n_null, column.n_rows)})",
        "distinct": distinct(column, profile),
        **{name.replace("_", " "): figure(getattr(column, name)) for name in measures},
        **{name: f"{count:,}" for name, count in signs.items() if any(signs.values())},
    }


def _section(index: int, column: ColumnProfile, profile: TableProfile) -> str:
    plot = ""
    if column.histogram:
        plot = profile_plots.histogram(column)
    elif column.most_common:
        plot = profile_plots.common_values(column)
    facts = "".join(
        f"<div><dt>{name}</dt><dd>{as_text(value)}</dd></div>"
        for name, value in _facts(column, profile).items()
        if value
    )
    strays = "".join(
        f"<li>{as_text(place(stray))} "
        f"{'' if profile.redacted else as_text(cell(stray.observed))} is not {stray.expected}</li>"
        for stray in column.strays
    )
    return (
        f'<section id="column-{index}"><h2>{as_text(column.name)} '
        f"<small>{as_text(column.type)}</small></h2>"
        f"{_marks(column)}{plot}<dl>{facts}</dl>{strays and f'<ul>{strays}</ul>'}</section>\n"
    )


def plain_page(title: str, body: str, more_style: str = "") -> str:
    """A page in the profile's look, which loads nothing and runs nothing."""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{as_text(title)}</title>
<style>{_STYLE}{more_style}</style>
</head>
<body>
{body}
</body>
</html>
"""


def profile_page(profile: TableProfile) -> str:
    sections = (_section(i, column, profile) for i, column in enumerate(profile.columns.values()))
    body = f"""\
<header><h1>{as_text(profile.relation)}</h1><p>{summary(profile)}</p>{_warnings(profile)}</header>
<div class="overview" tabindex="0">{_table(profile, linked=True)}</div>
<main>
{"".join(sections)}</main>"""
    return plain_page(f"Profile of {profile.relation}", body)
