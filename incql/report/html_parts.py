"""Pieces of HTML in which users' text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from incql.report.wording import printable


def as_text(text: str) -> str:
    return escape(printable(text))


def table(heads: Sequence[str], rows: Iterable[Sequence[str | Sequence[str]]]) -> str:
    """A cell is text, or its lines."""

    def cell(lines: str | Sequence[str]) -> str:
        return f"<td>{'<br>'.join(map(as_text, [lines] if isinstance(lines, str) else lines))}</td>"

    head = "".join(f'<th scope="col">{as_text(text)}</th>' for text in heads)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
