"""The failing rows of one check in the HTML report: a table, and the same as a file to save."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from urllib.parse import quote

from incql.ir.printing import counted
from incql.outputs.formulas import inert
from incql.report.failing_rows import FailingRow, failing_row
from incql.report.html_parts import as_text
from incql.report.outline import Entry

_ADDRESS = {"Place": "place", "Checked": "label", "Expected": "expected", "Observed": "observed"}


def _cell(row: FailingRow, name: str) -> str:
    text = row.cells.get(name, "")
    is_absent = text is None or (name in row.cells and not text.strip())
    shown = "null" if text is None else f'"{text}"' if is_absent else text
    classes = " ".join(["cell", *["absent"] * is_absent, *["bad"] * (name in row.blamed)])
    content = f"<mark>{as_text(shown)}</mark>" if name in row.blamed else as_text(shown)
    return f'<td class="{classes}" data-head="{as_text(name)}"><span>{content}</span></td>'


def _table(rows: Sequence[FailingRow], names: Sequence[str]) -> str:
    address = {h: part for h, part in _ADDRESS.items() if any(getattr(r, part) for r in rows)}
    heads = [f'<th scope="col" class="{part}">{head}</th>' for head, part in address.items()]
    heads += (f'<th scope="col" class="cell">{as_text(name)}</th>' for name in names)
    lines = (
        "".join(
            f'<td class="{part}" data-head="{head}"><span>{as_text(getattr(row, part))}</span></td>'
            for head, part in address.items()
        )
        + "".join(_cell(row, name) for name in names)
        for row in rows
    )
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{''.join(heads)}</tr></thead><tbody>{body}</tbody></table>"


def _download(entry: Entry, rows: Sequence[FailingRow], names: Sequence[str]) -> str:
    """The file is in the link, so that it needs no script."""
    lines: list[Sequence[str | None]] = [["place", "column", "expected", "observed", *names]]
    for row, violation in zip(rows, entry.violations, strict=True):
        address = [row.place, violation.column, violation.expected, violation.observed]
        lines.append([*address, *map(row.cells.get, names)])
    # Without the mark, Excel takes the file for one of the local code page.
    file = io.StringIO()
    file.write("\ufeff")
    csv.writer(file).writerows([inert(text or "") for text in line] for line in lines)
    content = quote(file.getvalue(), safe=",:=/", errors="backslashreplace")
    name = re.sub(r"\W+", "_", entry.name).strip("_")[:80] or "rows"
    return f'<a download="{name}.csv" href="data:text/csv;charset=utf-8,{content}">Download CSV</a>'


def rows_of(entry: Entry) -> str:
    observation = entry.observation
    rows = [failing_row(observation, violation) for violation in entry.violations]
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    more = ""
    if observation.reports_truncated:
        more = (
            f"The first {counted(len(rows), 'finding')}. "
            "<code>--max-reports</code> lists more, and <code>--violations</code> writes them all."
        )
    return (
        f'<div class="scroll rows" tabindex="0">{_table(rows, names)}</div>'
        f'<p class="quiet">{_download(entry, rows, names)} {more}</p>'
    )
