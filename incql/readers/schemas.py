"""The columns that each file of a folder has, and what is said of those that some files lack."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence

from attrs import evolve

from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, warning
from incql.ir.tables import FileColumn, FileSchema, LoadedTable
from incql.ir.types import DataType, Field, ordered_as
from incql.readers.files import some_of


def united_names(headers: Iterable[Sequence[str]], fold: Callable[[str], str]) -> list[list[str]]:
    """For each file, the names that its columns have in the whole: the first spelling wins."""
    spellings: dict[str, str] = {}
    known: set[str] = set()
    renamed: list[list[str]] = []
    last: Sequence[str] | None = None
    for header in headers:
        if header == last:
            renamed.append(renamed[-1])
            continue
        own, names = set(header), []
        for name in header:
            earlier = spellings.get(fold(name), name)
            names.append(name if name in known or earlier in own else earlier)
            own.add(names[-1])
        known.update(names)
        spellings = {fold(name): name for name in reversed(names)} | spellings
        renamed.append(names)
        last = header
    return renamed


def schemas_of(files: Iterable[tuple[str, tuple[FileColumn, ...]]]) -> tuple[FileSchema, ...]:
    """The files, each given with its columns, gathered by those."""
    alike: dict[tuple[FileColumn, ...], list[str]] = {}
    for label, columns in files:
        alike.setdefault(columns, []).append(label)
    return tuple(FileSchema(tuple(labels), columns) for columns, labels in alike.items())


def _lacking(name: str, files: Sequence[str]) -> ExecutionDiagnostic:
    said = f"`{name}` is null in every row of {some_of(files)}, where there is no such column"
    return evolve(warning("source.missing_column", said), target=SemanticTarget(fields=(name,)))


def with_missing_columns(table: LoadedTable, wanted: Container[str]) -> LoadedTable:
    """With a warning for each wanted column that some of its files lack."""
    names = [({column.name for column in each.columns}, each.files) for each in table.schemas]
    said = (
        _lacking(column.name, sorted(files))
        for column in table.columns
        if column.name in wanted and not column.is_hidden
        if (files := [file for own, some in names if column.name not in own for file in some])
    )
    return evolve(table, diagnostics=(*table.diagnostics, *said))


def with_both_orders(a: DataType, b: DataType) -> DataType:
    """The type `b`, with the orders and the zone that two files declare for it."""
    pairs = zip(a.fields, b.fields, strict=True)
    fields = tuple(Field(x.name, with_both_orders(x.type, y.type)) for x, y in pairs)
    both = ordered_as(a, a.levels, b.levels) if a.levels or b.levels else b
    return evolve(both, fields=fields, zone=a.zone or b.zone)
