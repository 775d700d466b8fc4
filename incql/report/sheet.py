"""A short report as a headline, facts, a table and notes, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import field, frozen

from incql.report.wording import aligned, log_text


@frozen
class Sheet:
    headline: str
    # The words before the headline, which a notebook stresses.
    verdict: str = field(default="", kw_only=True)
    facts: Sequence[tuple[str, str]] = ()
    heads: Sequence[str] = ()
    # A cell is a text, or lines that a terminal puts under the row.
    rows: Sequence[Sequence[str | Sequence[str]]] = ()
    # Where to find the rows that are left out.
    rest: str = ""
    notes: Sequence[str] = ()

    def text(self, most_rows: int | None = None) -> str:
        return log_text(self._lines(most_rows))

    def _lines(self, most_rows: int | None) -> Iterator[str]:
        yield f"{self.verdict}: {self.headline}" if self.verdict else self.headline
        if self.facts:
            yield from ("", *aligned([list(each) for each in self.facts]))
        if rows := self.rows[:most_rows]:
            texts = [[cell for cell in row if isinstance(cell, str)] for row in rows]
            head, *lines = aligned([list(self.heads[: len(texts[0])]), *texts])
            yield from ("", head)
            for row, line in zip(rows, lines, strict=True):
                yield line
                yield from (f"    {each}" for c in row if not isinstance(c, str) for each in c)
        if hidden := len(self.rows) - len(rows):
            yield f"… and {hidden:,} more{self.rest}"
        yield from self.notes
