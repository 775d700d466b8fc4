"""Reading JSON and JSON Lines. Each value is taken as text, and typed like a cell of CSV."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from attrs import evolve, frozen
from sqlglot import exp

from incql.checks.arguments import Pairs
from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import path_literal
from incql.engines.duckdb.remembered_parts import parts_of
from incql.engines.duckdb.staging import describe_parts
from incql.engines.duckdb.text_parts import Stage, Staged, TextPart
from incql.engines.duckdb.uniform_json import uniform_file
from incql.engines.failures import has_known_cause
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import NO_TEXT, call, is_present, when
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr, Literal
from incql.ir.limits import MAX_LINE_BYTES
from incql.ir.names import folded
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import (
    BadLines,
    Description,
    FileColumn,
    FileSchema,
    LoadedTable,
    TableColumn,
    Wanted,
)
from incql.ir.types import DataType, Field, Kind
from incql.readers.encodings import TextFile, as_utf8
from incql.readers.formats import LocalFile, data_suffix
from incql.readers.grid.headers import refuse_too_wide
from incql.readers.json import shapes
from incql.readers.json.layout import broken_line, json_layout, numbered_copy, plain_start
from incql.readers.json.records import nested_record_warnings, records_copy
from incql.readers.types.inference import SAMPLE_ROWS
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.primitives.lists import OVERFLOW_MARK, pointer_step
from incql.sql.render import to_sql

# Parts the keys of a nested value's name, where a dot could be part of a key.
_STEP = "\u2063."
# An object with more keys than this is a map, and stays JSON text.
_MOST_FIELDS = 1_000
# So does one that lies deeper than this, as Arrow limits the nesting of types.
_DEEPEST_STRUCT = 16
_SMALLEST_BUFFER = 1 << 24
# Each gets `OVERFLOW_MARK` while it is parsed, so that it keeps its digits.
_FRACTION = r"(\.[0-9]+)([ \t\r\n]*[,}\]])"
# For an output, a number's own exponent is made to overflow too, by a mark for its spelling.
_EXPONENTS = {
    letter: f"e+73645182{place}" for place, letter in enumerate(("e+", "e-", "e", "E+", "E-", "E"))
}
_MANTISSA = r"([:,\[][ \t\r\n]*-?[0-9]+(?:\.[0-9]+)?)"


@frozen
class _Value:
    name: str
    pointer: str
    # DuckDB's word for its type in all records, or `OBJECT`.
    kind: str
    # What DuckDB tells of it, where it stays JSON text.
    structure: object = None


def _is_struct(shape: object, depth: int) -> bool:
    """DuckDB tells the names of fields apart by more than case."""
    if not isinstance(shape, dict) or depth > _DEEPEST_STRUCT:
        return False
    return "" not in shape and 0 < len({key.lower() for key in shape}) == len(shape) <= _MOST_FIELDS


def _values(shape: Mapping[str, object], parent: _Value | None = None) -> Iterator[_Value]:
    for key, inner in shape.items():
        step = pointer_step(key)
        name, pointer = (
            (parent.name + _STEP + key, parent.pointer + step) if parent else (key, step)
        )
        if _is_struct(inner, pointer.count("/")):
            assert isinstance(inner, dict)
            yield (value := _Value(name, pointer, "OBJECT"))
            yield from _values(inner, value)
        else:
            yield _Value(name, pointer, inner if isinstance(inner, str) else "VARCHAR", inner)


def _listed(texts: Iterable[str]) -> str:
    return to_sql(exp.Array(expressions=list(map(nodes.string, texts))), DUCKDB)


def _with_overflow(text: str) -> str:
    return re.sub(_FRACTION, rf"\1{OVERFLOW_MARK}\2", text)


def _as_written(record: str, pointers: Sequence[str]) -> str:
    """SQL for the list of the values' JSON texts, whose exponents are as in the file."""
    marked, text = record, "CAST(part AS VARCHAR)"
    for letter, mark in _EXPONENTS.items():
        pattern, change = f"{_MANTISSA}{re.escape(letter)}([0-9])", rf"\g<1>{mark}\2"
        pointers = [re.sub(pattern, change, pointer) for pointer in pointers]
        marked = f"regexp_replace({marked}, '{pattern}', '\\1{mark}\\2', 'g')"
        text = f"replace({text}, '{mark}', '{letter}')"
    return f"list_transform(json_extract({marked}, {_listed(pointers)}), lambda part: {text})"


class _JsonFile:
    is_small = False

    def __init__(
        self,
        connection: Connection,
        source: FileSource,
        text: TextFile,
        context: ReadContext,
        bad_lines: BadLines,
    ) -> None:
        self.label, self._fetch = text.file.label, context.fetch
        file = plain_start(text.file, connection.scratch_path)
        if path := source.option("records"):
            file = records_copy(file, path, connection.scratch_path)
        layout = "array" if path else json_layout(file)
        self.detected: dict[str, object] = {"format": "json", "encoding": text.encoding}
        self._records = connection.staging_table()
        self._first_line: int | None = None
        self._has_marks = False
        if layout != "newline_delimited":
            self._load_document(file, layout)
        elif self._load_lines(file, text.survey.lines - text.survey.blank_lines_at_end):
            self._first_line = 1
        else:
            copy = numbered_copy(file, source, bad_lines, connection.scratch_path)
            self._load(copy, layout, "json -> '/1' AS json, CAST(json ->> '/0' AS BIGINT) AS line")
            self._has_marks = True
        self.values = list(_values(self._shape()))
        refuse_too_wide(self.label, len(self.values))
        self.diagnostics = [*text.notes, *self._repeated_keys()]
        if layout != "array" and data_suffix(self.label) == ".json" and self._counts()[0] == 1:
            self.diagnostics += nested_record_warnings(file)
        self.names = [value.name for value in self.values]
        first = self._fetch(f"SELECT COLUMNS('^c') FROM {self._scan().sql} LIMIT {SAMPLE_ROWS}")
        self.sample = list(map(list, first))

    def _load(self, file: LocalFile, layout: str, outputs: str = "json") -> None:
        size = min(max(os.path.getsize(file.path), _SMALLEST_BUFFER), MAX_LINE_BYTES)
        self._fetch(
            f"CREATE OR REPLACE TEMP TABLE {self._records} AS SELECT {outputs} FROM "
            f"read_json_objects({to_sql(path_literal(file.path), DUCKDB)}, format = '{layout}', "
            f"compression = 'uncompressed', hive_partitioning = false, "
            f"maximum_object_size = {size})"
        )

    def _load_document(self, file: LocalFile, layout: str) -> None:
        try:
            self._load(file, layout)
        except EngineError as error:
            if has_known_cause(error):
                raise
            line = broken_line(file)
            raise SourceError(
                f"{self.label} is truncated, or no valid JSON" + f" on line {line}" * bool(line),
                code="source.damaged",
                detail=None if line else error.detail,
            ) from error

    def _load_lines(self, file: LocalFile, lines: int) -> bool:
        """Whether each line was an object."""
        try:
            self._load(file, "newline_delimited")
        except EngineError as error:
            if has_known_cause(error):
                raise
            return False
        return self._counts() == (lines, lines)

    def _counts(self) -> tuple[int, int]:
        objects = "count(CASE WHEN starts_with(json, '{') THEN 1 END)"
        [(rows, count)] = self._fetch(f"SELECT count(*), {objects} FROM {self._records}")
        return rows, count

    def _shape(self) -> dict[str, object]:
        rows, objects = self._counts()
        if rows != objects:
            raise SourceError(f"{self.label} is no table: not all its records are JSON objects")
        # The aggregate holds kilobytes for each record, so it gets one record of each structure.
        examples = f"SELECT min(rowid) FROM {self._records} GROUP BY json_structure(json)"
        [(shape,)] = self._fetch(
            f"SELECT json_group_structure(json) FROM "
            f"(SELECT unnest(list(json ORDER BY rowid)) AS json "
            f"FROM {self._records} WHERE rowid IN ({examples}))"
        )
        try:
            keys = json.loads(shape or "null")
        except RecursionError:
            raise SourceError(f"{self.label} nests too deeply", code="limit.nesting") from None
        if not isinstance(keys, dict) or not keys:
            raise SourceError(f"{self.label} is empty: no record has a key", code="source.empty")
        return keys

    @cached_property
    def declared(self) -> list[list[Any]]:
        """Each value's name and kind, its structure, and whether it is ever an array or object."""
        nests = {value.name: isinstance(value.structure, list | dict) for value in self.values}
        if mixed := [value for value in self.values if value.structure == "JSON"]:
            kinds = f"json_type(json, {_listed(value.pointer for value in mixed)}) AS kinds"
            asked = (f"bool_or(kinds[{i + 1}] IN ('ARRAY', 'OBJECT'))" for i in range(len(mixed)))
            [row] = self._fetch(
                f"SELECT {', '.join(asked)} FROM (SELECT {kinds} FROM {self._records})"
            )
            nests |= {value.name: bool(found) for value, found in zip(mixed, row, strict=True)}
        return [[v.name, v.kind, v.structure, nests[v.name]] for v in self.values]

    def _repeated_keys(self) -> list[ExecutionDiagnostic]:
        objects = _listed(["", *(v.pointer for v in self.values if v.kind == "OBJECT")])
        repeats = f"list_filter(json_keys(json, {objects}), lambda k: len(k) > list_unique(k))"
        place = "line" if self._has_marks else "rowid + 1"
        [(count, first)] = self._fetch(
            f"SELECT count(*), min({place}) FROM {self._records} WHERE len({repeats}) > 0"
        )
        if not count:
            return []
        unit = "line" if self._has_marks or self._first_line else "record"
        said = (
            f"{self.label}, {unit} {first}: a key is repeated, and only its first value is read"
            + f"; so it is in {count:,} records" * (count > 1)
        )
        return [warning("source.repeated_keys", said)]

    def _scan(self) -> Table:
        # A key that ends like a fraction is changed in the record, and so in its pointer.
        pointers = [_with_overflow(value.pointer) for value in self.values]
        record = f"regexp_replace(json, '{_FRACTION}', '\\1{OVERFLOW_MARK}\\2', 'g')"
        line = ", line" * self._has_marks
        cells = ", ".join(
            f"replace(cells[{i + 1}], '{OVERFLOW_MARK}', '') AS c{i}, "
            f"replace(originals[{i + 1}], '{OVERFLOW_MARK}', '') AS o{i}"
            for i in range(len(self.values))
        )
        lists = (
            f"json_extract_string({record}, {_listed(pointers)}) AS cells, "
            f"{_as_written(record, pointers)} AS originals"
        )
        return Table(
            f"(SELECT {cells}{line} FROM (SELECT {lists}{line} FROM {self._records}))", self.label
        )

    def staged(self, stage: Stage) -> Staged:
        cells = [Column(f"c{place}") for place in range(len(self.values))]
        originals = [NO_TEXT if _STEP in n else Column(f"o{i}") for i, n in enumerate(self.names)]
        mark = Column("line") if self._has_marks else None
        table, rows, _, _ = stage(self._scan(), cells, mark, originals=originals)
        return Staged(table, rows, self._first_line, self._has_marks)

    def small_rows(self) -> Iterable[list[str]]:
        raise TypeError("only DuckDB parses JSON")


def _as_field(column: TableColumn) -> tuple[Expr, DataType]:
    """A field has no second form, so one that would lose a cell is text until it is used."""
    if column.type.kind is Kind.NULL or column.has_strays or column.doubt or column.has_nanoseconds:
        return Cast(column.written or column.value, types.TEXT), types.TEXT
    return column.value, column.type


def _nested(columns: Sequence[TableColumn], structs: set[str]) -> tuple[TableColumn, ...]:
    children: dict[str | None, list[TableColumn]] = {}
    for column in columns:
        parent, step, _ = column.name.rpartition(_STEP)
        children.setdefault(parent if step else None, []).append(column)

    def whole(column: TableColumn) -> TableColumn:
        inner = {c.name.rpartition(_STEP)[2]: c for c in children.get(column.name, ())}
        if column.name not in structs or column.doubt or not _is_struct(inner, 0):
            return column
        fields = {key: _as_field(whole(child)) for key, child in inner.items()}
        pairs = (part for key, (value, _) in fields.items() for part in (Literal(key), value))
        of = DataType(Kind.STRUCT, fields=tuple(Field(k, t) for k, (_, t) in fields.items()))
        value = when(is_present(column.value), call("struct_of", *pairs))
        return TableColumn(column.name, of, value, original=column.original)

    # A field has no meaning of its own, so the path of one that needs it finds a column of its own.
    taken = {folded(column.name) for column in children[None]}
    meant = (
        evolve(column, name=path, is_hidden=True, original=None)
        for column in columns
        if column.meaning and column.type == types.TEXT
        if folded(path := _dotted(column.name)) not in taken
    )
    return (*map(whole, children[None]), *meant)


def _nested_schema(schema: FileSchema, columns: Sequence[TableColumn]) -> FileSchema:
    """With each struct as the fields of it that these files have."""
    names, whole = {c.name for c in schema.columns}, {c.name: c.type for c in columns}

    def present(path: str, of: DataType) -> DataType:
        inner = ((f"{path}{_STEP}{field.name}", field) for field in of.fields)
        return evolve(
            of, fields=tuple(Field(f.name, present(p, f.type)) for p, f in inner if p in names)
        )

    own = (
        FileColumn(c.name, present(c.name, whole[c.name])) if whole[c.name].fields else c
        for c in schema.columns
        if c.name in whole
    )
    return evolve(schema, columns=tuple(own))


def _shapes(parts: Sequence[TextPart]) -> dict[str, object]:
    """Those of the values that stay JSON text, and that are an array or an object at times."""
    by_file = [
        (
            {name: shapes.of_structure(own) for name, _, own, nests in part.declared if nests},
            {name for name, kind, *_ in part.declared if kind != "NULL"},
        )
        for part in parts
    ]
    return {
        name: shapes.common(*(found.get(name) for found, names in by_file if name in names))
        for name in {name for found, _ in by_file for name in found}
    }


def _dotted(text: str) -> str:
    return text.replace(_STEP, ".")


def describe_json(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], context: ReadContext
) -> Description:
    bad_lines = BadLines()

    @cache
    def text_of(file: LocalFile) -> TextFile:
        return as_utf8(file, source.option("encoding"), connection.scratch_path)

    def opened(file: LocalFile) -> _JsonFile:
        return _JsonFile(connection, source, text_of(file), context, bad_lines)

    is_one = len(files) == 1 and not (source.option("records") or context.memory)
    if is_one and (uniform := uniform_file(connection, text_of(files[0]), context)):
        return describe_parts(
            connection, source, [uniform], context, bad_lines, strings=uniform.strings
        )
    parts = parts_of(files, opened, context.memory)
    kinds: dict[str, set[str]] = {}
    for name, kind, *_ in (value for part in parts for value in part.declared):
        kinds.setdefault(name, set()).update({kind} - {"NULL"})
    nested = {_dotted(name): name for name in kinds}
    # Options name a nested value with dots.
    options = tuple(
        (option, Pairs((nested.get(name, name), each) for name, each in given))
        if isinstance(given, Pairs)
        else (option, given)
        for option, given in source.options
    )
    flat = describe_parts(
        connection,
        evolve(source, options=options),
        parts,
        context,
        bad_lines,
        strings={name for name, found in kinds.items() if found <= {"VARCHAR", "OBJECT"}},
    )
    structs = {name for name, found in kinds.items() if found == {"OBJECT"}}

    def load(wanted: Wanted) -> LoadedTable:
        table = shapes.with_shapes(flat.loader(_WithFields(wanted)), _shapes(parts))
        found = table.detected["columns"]
        assert isinstance(found, Mapping)
        leaves = {_dotted(name): each for name, each in found.items() if name not in structs}
        columns = _nested(table.columns, structs)
        return evolve(
            table,
            columns=columns,
            schemas=tuple(_nested_schema(each, columns) for each in table.schemas),
            diagnostics=tuple(map(_with_dots, table.diagnostics)),
            detected={**table.detected, "columns": leaves},
        )

    return Description({name: None for name in flat.columns if _STEP not in name}, load)


def _with_dots(diagnostic: ExecutionDiagnostic) -> ExecutionDiagnostic:
    target = diagnostic.target
    target = target and evolve(target, fields=tuple(map(_dotted, target.fields)))
    return evolve(diagnostic, message=_dotted(diagnostic.message), target=target)


@frozen
class _WithFields:
    """The wanted columns, and all that is nested in them."""

    wanted: Wanted

    @property
    def keeps_originals(self) -> bool:
        return self.wanted.keeps_originals

    def orders(self, name: str) -> bool:
        return True

    def asks_type(self, name: str) -> bool:
        return self.wanted.asks_type(name)

    def __contains__(self, name: object) -> bool:
        return str(name).partition(_STEP)[0] in self.wanted
