"""Typing the files of a folder apart, where they differ in how they write numbers or dates."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import NULL, all_of, call, case, count_where, is_null, is_present, negated
from incql.ir.conversions import matches, trimmed
from incql.ir.expressions import Cast, Expr
from incql.ir.file_sets import Files, FileTable
from incql.ir.relations import Aggregate, Filter, Relation, numbered
from incql.ir.tables import FileColumn, Meaning, TableColumn
from incql.ir.types import DataType, Kind
from incql.readers.types.census import FILE, Cells, Fetch
from incql.readers.types.inference import Batch, Sample, TypedColumns
from incql.readers.types.meanings import digits_of, has_unit
from incql.readers.types.numbers import number_styles

_POINT, _COMMA = (style.pattern for style in number_styles(None, None))
_DAY, _ANY, _YEAR = "(?:1[3-9]|2[0-9]|3[01])", "[0-9]{1,2}", "[0-9]{2}(?:[0-9]{2})?(?:[^0-9].*)?"
_DAY_FIRST, _MONTH_FIRST, _EITHER_FIRST = (
    f"{first}[./-]{second}[./-]{_YEAR}"
    for first, second in ((_DAY, _ANY), (_ANY, _DAY), (_ANY, _ANY))
)
# Files that have the same share of each of these give a column the same type.
_KINDS_OF_CELLS = (
    *("[+-]?[0-9]+", "0[0-9]+", _POINT, _COMMA, "[+-]?[0-9.,]+[eE].*"),
    *("[0-9]{4}-[0-9]{2}-[0-9]{2}.*", _EITHER_FIRST, ".*[0-9]:[0-9].*", "(?i:true|false)"),
)


@frozen(eq=False)
class Folder:
    """The cells of several files in one table, which has a column `FILE`."""

    table: Relation
    cells: Mapping[str, Cells]
    # One for each file. Files with different delimiters come from different programs.
    delimiters: Sequence[str | None]
    # Types a batch as if the source were only these files.
    infer: Callable[[Files, Batch], TypedColumns]
    fetch: Fetch

    def counts(self, conditions: Sequence[Expr]) -> list[Sequence[int]]:
        """For each file, its rows that meet each condition."""
        counted = numbered(list(map(count_where, conditions)))
        rows = self.fetch(Aggregate(self.table, ((FILE.name, FILE),), counted))
        found = {file: counts for file, *counts in rows}
        return [found.get(file, [0] * len(counted)) for file in range(len(self.delimiters))]

    def typed(self, files: Files, name: str) -> tuple[TableColumn, TypedColumns]:
        table = self.table
        # A condition that lists the files would change with each new one, and void their states.
        rows = (
            evolve(table, chosen=files)
            if isinstance(table, FileTable)
            else Filter(table, _is_in(files))
        )
        found = self.infer(files, (rows, {name: self.cells[name]}))
        return next(column for column in found.columns if column.name == name), found


def _is_in(files: Files) -> Expr:
    return call("in", FILE, *files)


def _gathered(keys: Iterable[Hashable]) -> list[Files]:
    found: dict[Hashable, list[int]] = {}
    for file, key in enumerate(keys):
        found.setdefault(key, []).append(file)
    return list(map(tuple, found.values()))


def _by_mark(number: Expr) -> tuple[Expr, Expr]:
    point, comma = matches(number, _POINT), matches(number, _COMMA)
    return all_of(point, negated(comma)), all_of(comma, negated(point))


def _evidence(
    column: TableColumn, found: Mapping[str, object], sample: Sequence[str | None]
) -> tuple[Expr, Expr] | None:
    """The cells that only one reading takes, and those of the other. None where files agree."""
    text, is_unsure = trimmed(column.written or column.value), column.has_strays or column.doubt
    is_text, meaning = column.type == types.TEXT, column.meaning
    # Where files disagree, too few amounts may convert for the whole to have a meaning.
    if meaning.column.type.is_number if meaning else is_text and any(map(has_unit, sample)):
        return _by_mark(digits_of(text))
    if column.type.is_number and (is_unsure or found.get("decimal") == "," or "thousands" in found):
        return _by_mark(digits_of(text) if column.has_strays else text)
    has_dates = is_text and any(re.match(_EITHER_FIRST, c or "") for c in sample)
    if has_dates or (column.type.is_temporal and is_unsure):
        return matches(text, _DAY_FIRST), matches(text, _MONTH_FIRST)
    return None


def _alike(folder: Folder, evidence: tuple[Expr, Expr]) -> list[Files]:
    """A file whose cells settle nothing follows those with its delimiter, if these all agree."""
    sides = [(first > second) - (first < second) for first, second in folder.counts(evidence)]
    files = list(zip(folder.delimiters, sides, strict=True))
    settled = {mark: {s for m, s in files if m == mark and s} for mark in set(folder.delimiters)}
    return _gathered(
        side or (min(settled[mark]) if len(settled[mark]) == 1 else mark) for mark, side in files
    )


def _exact_type(found: Sequence[DataType]) -> DataType | None:
    if all(of.kind is Kind.INTEGER for of in found):
        return types.integer(max(of.precision for of in found))
    return types.common_decimal(found)


def _common_type(found: Sequence[DataType]) -> DataType | None:
    if found and all(of.is_number for of in found):
        return _exact_type(found) if all(of.is_exact for of in found) else types.FLOAT64
    if set(found) == {types.DATE, types.TIMESTAMP}:
        return types.TIMESTAMP
    return found[0] if len(set(found)) == 1 and found[0].is_temporal else None


def _joined(own: Mapping[Files, TableColumn]) -> TableColumn | None:
    """One column that reads each row as its file's does. None if they have no type in common."""

    def by_file(values: Mapping[Files, Expr], of: DataType) -> Expr:
        return case(*((_is_in(files), Cast(value, of)) for files, value in values.items()))

    typed = {files: column for files, column in own.items() if column.type.kind is not Kind.NULL}
    columns = list(typed.values())
    if (of := _common_type([column.type for column in columns])) is None:
        return None
    exact = {
        files: term
        for files, c in typed.items()
        if (term := (c.value, c.type) if c.type.is_exact else c.exact) and of.kind is Kind.FLOAT
    }
    exact_type = _exact_type([each for _, each in exact.values()]) if exact else None
    exact_values = {files: value for files, (value, _) in exact.items()}
    return evolve(
        columns[0],
        type=of,
        value=by_file({files: column.value for files, column in typed.items()}, of),
        written=by_file(
            {files: column.written or NULL for files, column in typed.items()}, types.TEXT
        ),
        has_strays=any(column.has_strays for column in columns),
        exact=(by_file(exact_values, exact_type), exact_type) if exact_type else None,
        doubt=next((column.doubt for column in columns if column.doubt), None),
        has_nanoseconds=any(column.has_nanoseconds for column in columns),
        meaning=_joined_meaning(typed),
    )


def _joined_meaning(own: Mapping[Files, TableColumn]) -> Meaning | None:
    """None unless the files that have a meaning agree on its unit."""
    meanings = [column.meaning for column in own.values() if column.meaning]
    if len({each.unit for each in meanings}) != 1:
        return None
    column = _joined({f: c.meaning.column if c.meaning else c for f, c in own.items()})
    return evolve(meanings[0], column=column) if column else None


def with_own_conventions(folder: Folder, whole: TypedColumns, sample: Sample) -> TypedColumns:
    """Each file has its own decimal mark and order of day and month, where its cells settle it."""
    columns, notes, detected = [], list(whole.diagnostics), dict(whole.detected)
    for column in whole.columns:
        name = column.name
        evidence = name in folder.cells and _evidence(column, detected[name], sample[name])
        groups = _alike(folder, evidence) if evidence else []
        own = {files: folder.typed(files, name) for files in groups} if groups[1:] else {}
        apart = {files: each for files, (each, _) in own.items()}
        if column.type == types.TEXT and (meaning := _joined_meaning(apart)):
            columns.append(evolve(column, meaning=meaning))
            detected[name] = {**detected[name], "used_as": meaning.column.type.name}
            continue
        joined = _joined(apart)
        columns.append(evolve(joined, is_error=column.is_error) if joined else column)
        if joined is None:
            continue
        found = [typed for _, typed in own.values()]
        notes = [note for note in notes if not (note.target and name in note.target.fields)]
        notes += dict.fromkeys(note for each in found for note in each.diagnostics)
        first, *others = (each.detected[name] for each in found)
        shared = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        doubt = {"doubt": joined.doubt} if joined.doubt else {}
        detected[name] = {**shared, "type": str(joined.type), **doubt}
    return TypedColumns(tuple(columns), tuple(notes), detected)


def types_by_file(folder: Folder, column: TableColumn) -> list[FileColumn]:
    """The column as each file alone would have it, for a schema check."""
    text = column.written or column.value
    kinds = [matches(trimmed(text), pattern) for pattern in _KINDS_OF_CELLS]
    counts = folder.counts(
        [is_present(text), all_of(is_present(text), is_null(column.value)), *kinds]
    )
    shares = (tuple((n > 0, n * 2 > cells, n == cells) for n in rest) for cells, *rest in counts)
    found: dict[int, FileColumn] = {}
    for files in _gathered(shares):
        own, _ = folder.typed(files, column.name)
        stated = FileColumn(own.name, own.type, own.written is not None, own.has_strays)
        found |= dict.fromkeys(files, stated)
    return [found[file] for file in sorted(found)]
