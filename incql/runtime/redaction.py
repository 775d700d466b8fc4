"""What a run that redacts keeps out of its records, beyond the cells that it never fetches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.other_relations import with_other_relations
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, note
from incql.ir.errors import IncqlError, reworded
from incql.ir.locations import without_partition_values, without_partitions_in
from incql.ir.names import folded
from incql.ir.sources import FileSource, Source
from incql.ir.tables import BadLines, LoadedTable, Place
from incql.ir.types import Kind
from incql.plan.bind.relations import Tables
from incql.plan.needs import Needs
from incql.readers.grid.headers import looks_like_value
from incql.readers.types.null_markers import without_markers

WITHHELD_SQL = "-- A reader's query, which redaction withholds."


def redact_error(error: IncqlError, paths: Sequence[str]) -> IncqlError:
    error.detail = error.__cause__ = error.__context__ = None
    return reworded(error, lambda text: without_partitions_in(text, paths))


def redacted_table(table: LoadedTable, label: str) -> LoadedTable:
    """Without its null markers, and without the values in the names of its folders."""

    def locate(positions: Sequence[int]) -> list[Place]:
        return [
            evolve(each, file=each.file and without_partition_values(each.file))
            for each in table.locate(positions)
        ]

    bad_lines = table.bad_lines
    if bad_lines is not None:
        first = [
            evolve(line, file=without_partition_values(line.file), text=None)
            for line in bad_lines[0].first
        ]
        bad_lines = (BadLines(bad_lines[0].count, first), bad_lines[1])

    def quoted(said: ExecutionDiagnostic) -> list[str]:
        return [file for file in table.files if file in said.message]

    notes = (
        evolve(each, message=without_partitions_in(each.message, [label, *quoted(each)]))
        for each in table.diagnostics
    )
    schemas = tuple(
        evolve(each, files=tuple(map(without_partition_values, each.files)))
        for each in table.schemas
    )
    return without_markers(
        evolve(table, locate=locate, bad_lines=bad_lines, diagnostics=tuple(notes), schemas=schemas)
    )


def _has_guessed_header(source: Source, table: LoadedTable) -> bool:
    is_grid = table.detected.get("format") in ("csv", "excel")
    return is_grid and isinstance(source, FileSource) and source.option("header") is None


def _stands_out(table: LoadedTable) -> bool:
    """Whether the header is unlike a row: it is all words, above a column that is not."""
    has_value = any(looks_like_value(each.name) or "@" in each.name for each in table.columns)
    return not has_value and any(c.type.kind not in (Kind.TEXT, Kind.NULL) for c in table.columns)


def redacted_assertion(assertion: QualityAssertion) -> QualityAssertion:
    """It names the relation that it refers to, which may be by a path."""

    def shown(frame: LazyFrame) -> LazyFrame:
        label = without_partition_values(frame.label)
        return frame if label == frame.label else frame.named(label)

    return with_other_relations(assertion, shown)


class HiddenNames:
    """A first row that was taken for names may be data, unless something vouches for it."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], str] = {}
        self._fresh = (f"hidden_{number}" for number in count(1))

    def applied(self, tables: Tables, needs: Needs, *, has_checks: bool) -> Tables:
        """Checks vouch for a header by naming a column. With no checks, its look must do."""
        loaded = {s: table for s, table in tables.items() if isinstance(table, LoadedTable)}
        names = {s: {folded(each.name) for each in table.columns} for s, table in loaded.items()}
        doubted = {
            source
            for source, table in loaded.items()
            if _has_guessed_header(source, table)
            and not any(map(needs.mentions, names[source]))
            and (has_checks or not _stands_out(table))
        }
        known = set().union(*(names[source] for source in loaded.keys() - doubted))
        hidden = {
            s: self._hidden(loaded[s], needs)
            for s in loaded
            if s in doubted and not names[s] & known
        }
        return {**tables, **hidden}

    def _hidden(self, table: LoadedTable, needs: Needs) -> LoadedTable:
        names: dict[str, str] = {}
        seen: Counter[str] = Counter()
        for each in table.columns:
            # Names that match across tables must still match, and those of one table differ.
            seen[folded(each.name)] += 1
            spelling = (folded(each.name), seen[folded(each.name)])
            if spelling not in self._names:
                self._names[spelling] = next(n for n in self._fresh if not needs.mentions(n))
            names[each.name] = self._names[spelling]
        columns = tuple(
            evolve(
                c,
                name=names[c.name],
                doubt=c.doubt and c.doubt.replace(f"`{c.name}`", f"`{names[c.name]}`"),
            )
            for c in table.columns
        )
        found = table.detected.get("columns")
        assert isinstance(found, Mapping)
        detected = {
            **table.detected,
            "columns": {names[name]: each for name, each in found.items()},
        }
        said = note(
            "source.hidden_names",
            "the first row may be data, so redaction hides the names that were taken from it",
            "if they are names, say so with header=true (--header)",
        )
        notes = (each for each in table.diagnostics if not _names_columns(each))
        return evolve(
            table, columns=columns, detected=detected, diagnostics=(*notes, said), schemas=()
        )


def _names_columns(diagnostic: ExecutionDiagnostic) -> bool:
    is_about_one = diagnostic.target is not None and bool(diagnostic.target.fields)
    return is_about_one or diagnostic.code == "source.renamed_columns"
