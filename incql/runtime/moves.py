"""The rows that leave the engine where they are: how many did, and how many may."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from incql.ir.diagnostics import ExecutionDiagnostic, note
from incql.ir.errors import SourceError
from incql.ir.printing import counted


class Moves:
    """A run's one record of them, whether they went to the embedded engine or to Python."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        # By the label of what they are rows of, and the words that say from where to where.
        self._rows: Counter[tuple[str, str]] = Counter()
        # Those that were on this machine already, which the limit is not about.
        self._local_rows: Counter[tuple[str, str]] = Counter()

    @property
    def room(self) -> int:
        return self._limit - self._rows.total()

    def refusal(self, label: str) -> SourceError:
        return SourceError(
            f"with the rows of {label}, this run would move more than {self._limit:,}",
            code="budget.max_fetch",
            hint="filter the table, or raise --max-fetch",
        )

    def counted(self, label: str, route: str, batches: Iterable[Any]) -> Iterator[Any]:
        """The batches, up to the limit. `route` ends the sentence "N rows of `label` moved"."""
        for batch in batches:
            if batch.num_rows > self.room:
                raise self.refusal(label)
            self._rows[label, route] += batch.num_rows
            yield batch

    def counted_locally(self, label: str, route: str, batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            self._local_rows[label, route] += batch.num_rows
            yield batch

    def rows_of(self, label: str) -> int:
        return sum(rows for (own, _), rows in self._rows.items() if own == label)

    def notes(self) -> list[ExecutionDiagnostic]:
        return [
            note("rows.moved", f"{counted(rows, 'row')} of {label} moved {route}")
            for (label, route), rows in (self._rows + self._local_rows).items()
        ]
