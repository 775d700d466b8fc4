"""Pieces of HTML in which users' text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from incql.report.wording import printable


def as_text(text: str) -> str:
    return escape(printable(text))


def table(
    heads: Sequence[str], rows: Iterable[Sequence[str | Sequence[str]]], style: str = ""
) -> str:
    """A cell is text, or its lines. It knows its heading, which a narrow page shows beside it."""
    styled = f' style="{style}"' if style else ""

    def cell(head: str, lines: str | Sequence[str]) -> str:
        text = "<br>".join(map(as_text, [lines] if isinstance(lines, str) else lines))
        return f'<td data-head="{as_text(head)}"{styled}>{text}</td>'

    head = "".join(f'<th scope="col"{styled}>{as_text(text)}</th>' for text in heads)
    body = "".join(f"<tr>{''.join(map(cell, heads, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
