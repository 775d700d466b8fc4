"""Files of text cells that an incremental run has seen before, and opens only if it must."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from incql.engines.duckdb.subsets import is_among
from incql.engines.duckdb.text_parts import Stage, Staged, TextPart
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity
from incql.ir.expressions import column_names
from incql.ir.file_sets import Files, Memory
from incql.ir.relations import Table
from incql.ir.tables import BadLines
from incql.readers.formats import LocalFile
from incql.readers.types.census import FILE, Cells

_KEY = "part"


class RememberedPart:
    def __init__(
        self, label: str, facts: Mapping[str, Any], opened: Callable[[], TextPart]
    ) -> None:
        self.label, self._open = label, opened
        self.names, self.detected, self.declared = (
            facts[each] for each in ("names", "detected", "declared")
        )
        self.rows: int = facts["rows"]
        self.diagnostics = [
            ExecutionDiagnostic(
                Severity(severity),
                code,
                message,
                None if fields is None else SemanticTarget(fields=tuple(fields)),
                hint=hint,
            )
            for severity, code, message, fields, hint in facts["diagnostics"]
        ]

    @cached_property
    def _part(self) -> TextPart:
        return self._open()

    @property
    def sample(self) -> list[list[str | None]]:
        return self._part.sample if self.rows else []

    @property
    def is_small(self) -> bool:
        return self._part.is_small

    def staged(self, stage: Stage) -> Staged:
        return self._part.staged(stage)

    def small_rows(self) -> Iterable[list[str]]:
        return self._part.small_rows()


def _remember(memory: Memory, file: int, part: TextPart, rows: int) -> None:
    """Once it has been staged, since only then are its diagnostics complete."""
    said = [
        [d.severity.value, d.code, d.message, d.target and list(d.target.fields), d.hint]
        for d in part.diagnostics
    ]
    facts = {"names": part.names, "detected": part.detected, "declared": part.declared}
    memory.keep(file, _KEY, facts | {"rows": rows, "diagnostics": said})


def parts_of(
    files: Sequence[LocalFile], opened: Callable[[LocalFile], TextPart], memory: Memory | None
) -> list[TextPart]:
    """Taking a file from `files` may unpack it, so that waits until the file is opened."""

    def part(place: int) -> TextPart:
        return opened(files[place])

    return [
        RememberedPart(memory.files[place].label, facts, partial(part, place))
        if memory and (facts := memory.recalled(place, _KEY))
        else part(place)
        for place in range(len(files))
    ]


def meanings_of(columns: Mapping[str, Cells]) -> dict[str, str]:
    return {
        stored: repr((name, role, cells.plain_type))
        for name, cells in columns.items()
        for role, value in enumerate((cells.odd, cells.plain))
        for stored in column_names(value)
    }


class StagedOnDemand:
    """`stage` gives a new table of some files. One that has more files serves too."""

    def __init__(self, stage: Callable[[Files], Sequence[Staged]]) -> None:
        self._stage = stage
        self._tables: list[dict[int, Staged]] = []

    def _holding(self, chosen: Files) -> dict[int, Staged]:
        found = next((each for each in self._tables if each.keys() >= set(chosen)), None)
        if found is None:
            self._tables.append(found := dict(zip(chosen, self._stage(chosen), strict=True)))
        return found

    def subset(self, chosen: Files) -> Table:
        files = self._holding(chosen)
        table = files[chosen[0]].table
        if len(files) == len(chosen):
            return table
        rows = f"SELECT rowid, * FROM {table.sql} WHERE {is_among(FILE, chosen)}"
        return Table(f"({rows})", table.label)

    def file(self, place: int) -> Staged:
        return self._holding((place,))[place]

    def stage_new(self, parts: Sequence[TextPart], memory: Memory, bad_lines: BadLines) -> int:
        """Stage the new files, and give the rows of all. One with a bad line stays new."""
        rows = {i: part.rows for i, part in enumerate(parts) if isinstance(part, RememberedPart)}
        new = tuple(place for place in range(len(parts)) if place not in rows)
        files = self._holding(new) if new else {}
        memory.measured.update(new)
        faulty = {each.file for each in bad_lines.first}
        for place in new:
            rows[place] = files[place].rows
            if parts[place].label not in faulty and bad_lines.count == len(bad_lines.first):
                _remember(memory, place, parts[place], rows[place])
        return sum(rows.values())
