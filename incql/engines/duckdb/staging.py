"""Reading files of text cells once, into one temporary table of typed and odd cells."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.csv_scan import csv_scan
from incql.engines.duckdb.remembered_parts import StagedOnDemand, meanings_of
from incql.engines.duckdb.text_parts import POSITION, ROWID, Stage, Staged, TextPart, locator
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import FALSE, NO_POSITION, NO_TEXT, NULL, call, is_null, when
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, column_names, walk
from incql.ir.file_sets import FileSet, file_table
from incql.ir.names import folded
from incql.ir.relations import Project, Relation, Table
from incql.ir.sources import FileSource
from incql.ir.tables import (
    FILE_STRIDE,
    BadLines,
    Demand,
    Description,
    Draft,
    FileColumn,
    FileSchema,
    LoadedTable,
    Original,
    TableColumn,
    Wanted,
)
from incql.plan.bind.times import Clock
from incql.readers.csv.splitting import CsvDialect
from incql.readers.files import unstored_partitions
from incql.readers.grid.headers import refuse_too_wide
from incql.readers.schemas import schemas_of, united_names, with_missing_columns
from incql.readers.types.census import FILE, Cells, lax_value, looks_repetitive, odd_cell
from incql.readers.types.inference import Batch, TypedColumns, TypeInferrer
from incql.sql.dialect import DUCKDB
from incql.sql.render import render, render_expression

if TYPE_CHECKING:
    from incql.engines.duckdb.sieving import Sieving

# What to store of a scan, given the cells of the wanted columns and what must go beside them.
_Select = Callable[[Table, Sequence[Expr], Mapping[str, Expr]], Relation]
# Adding a column costs time for each that the table has.
_MOST_STORED_CONVERSIONS = 32
# From here on, a pattern for every cell of a column costs more than one more query.
_MANY_ROWS = 100_000


def _every_cell(
    cells: Sequence[Cells], scan: Table, texts: Sequence[Expr], extra: Mapping[str, Expr]
) -> Relation:
    """Each step is its own projection, so that no cast is done twice."""
    steps: list[dict[str, Expr]] = [dict(extra), {}, {}]
    for step in steps[1:]:
        step |= {name: Column(name) for name in extra}
    for text, each in zip(texts, cells, strict=True):
        assert isinstance(each.odd, Column)
        odd, plain = each.odd, each.plain
        for step, value in zip(steps, (text, odd, odd), strict=True):
            step[odd.name] = value
        if each.plain_type is not None and isinstance(plain, Column):
            steps[0][plain.name] = lax_value(text, each.plain_type)
            steps[1] |= {odd.name: odd_cell(odd, plain), plain.name: plain}
            steps[2][plain.name] = when(is_null(odd), plain)
    plan: Relation = scan
    for step in steps:
        plan = Project(plan, tuple(step.items()))
    return plan


def _original(place: int) -> Column:
    return Column(f"original_{place}", types.TEXT)


def _with_places(table: Table, files: Sequence[tuple[int, int, int]]) -> str:
    """Each file is its index, what turns a rowid of the whole into a position, and its rows."""
    if len(files) == 1:
        [(index, shift, _)] = files
        return f"SELECT *, {index} AS file, CAST({shift} AS BIGINT) AS shift FROM {table.sql}"
    listed = f"from_json('{json.dumps(files)}', '[[\"BIGINT\"]]')"
    places = f"SELECT unnest(repeat([own], own[3])) AS own FROM unnest({listed}) AS files(own)"
    return (
        f"SELECT * EXCLUDE (own), own[1] AS file, own[2] AS shift "
        f"FROM {table.sql} POSITIONAL JOIN ({places})"
    )


class _Stager:
    def __init__(
        self,
        connection: Connection,
        source: FileSource,
        parts: Sequence[TextPart],
        context: ReadContext,
        delimiter: str | None,
        strings: Container[str],
    ) -> None:
        self._delimiter, self.keeps_originals = delimiter, False
        self._connection, self._source, self._parts = connection, source, parts
        self._fetch, self._strings, self._memory = context.fetch, strings, context.memory
        # Whether the table tells each row's file.
        self.has_files = len(parts) > 1 or context.memory is not None
        partitions = [unstored_partitions(source, part.label, part.names) for part in parts]
        headers = ([*part.names, *own] for part, own in zip(parts, partitions, strict=True))
        # For each file its own columns, and then its partitions, whose values `_constants` has.
        self._names = united_names(headers, folded)
        self._constants = [list(own.values()) for own in partitions]
        self._sample = sample = self._sample_of(range(len(parts)))
        refuse_too_wide(source.label, len(sample))
        self.columns = list(sample)
        self._repetitive = {name for name, cells in sample.items() if looks_repetitive(cells)}
        self._clock = Clock(context.now, context.timezone)
        self.inferrer = TypeInferrer(source, sample, self.fetch, self._clock, delimiter)

    def _sample_of(self, files: Iterable[int]) -> dict[str, list[str | None]]:
        """The first cells of each column that these files have, with the partitions last."""
        sample: dict[str, list[str | None]] = {}
        constants: dict[str, list[str | None]] = {}
        for index in files:
            part, names = self._parts[index], self._names[index]
            for place, name in enumerate(names[: len(part.names)]):
                if not sample.setdefault(name, []):
                    sample[name] = [row[place] for row in part.sample if place < len(row)]
            for name, value in zip(names[len(part.names) :], self._constants[index], strict=True):
                constants.setdefault(name, [value])
        return sample | {name: cells for name, cells in constants.items() if name not in sample}

    def fetch(self, plan: Relation) -> Sequence[Sequence[Any]]:
        return self._fetch(render(self._memory.answered(plan) if self._memory else plan, DUCKDB))

    def _store(
        self,
        scan: Table,
        columns: Mapping[str, Cells],
        texts: Mapping[str, Expr],
        extra: Mapping[str, Expr],
        select: _Select | None = None,
    ) -> Table:
        select = select or partial(_every_cell, list(columns.values()))
        chosen = [self.inferrer.without_nulls(n, texts.get(n, NO_TEXT)) for n in columns]
        if self._keeps_stated_nulls:
            pairs = enumerate(zip(columns, chosen, strict=True))
            nulls = {
                _original(i).name: when(is_null(c), texts.get(n, NO_TEXT)) for i, (n, c) in pairs
            }
            extra = {**extra, **nulls}
        table = Table(self._connection.staging_table(), self._source.label)
        query = render(select(scan, chosen, extra), DUCKDB)
        with self._connection.keeping_order():
            self._fetch(f"CREATE TEMP TABLE {table.sql} AS {query}")
        return table

    @property
    def _keeps_stated_nulls(self) -> bool:
        """The cells that `null_values` names are stored as nulls."""
        return bool(self.keeps_originals and self._delimiter and self._source.option("null_values"))

    def _stage_of(
        self, index: int, columns: Mapping[str, Cells], select: _Select | None = None
    ) -> Stage:
        def stage(
            scan: Table,
            cells: Sequence[Expr],
            mark: Expr | None = None,
            flag: Expr = FALSE,
            originals: Sequence[Expr] = (),
        ) -> tuple[Table, int, int, int]:
            constants = (NO_TEXT if v is None else Literal(v) for v in self._constants[index])
            texts = dict(zip(self._names[index], (*cells, *constants), strict=True))
            extra = {"flag": flag} | ({} if mark is None else {"mark": mark})
            if self.has_files:
                extra = {"flag": flag, "mark": Cast(mark or NO_POSITION, types.INTEGER)}
            if originals and self.keeps_originals:
                own = dict(zip(self._names[index], originals, strict=False))
                extra |= {_original(i).name: own.get(n, NO_TEXT) for i, n in enumerate(columns)}
            table = self._store(scan, columns, texts, extra, select)
            marks = "0" if mark is None else "coalesce(sum(mark), 0)"
            [(rows, marked, flagged)] = self._fetch(
                f"SELECT count(*), {marks}, count(CASE WHEN flag THEN 1 END) FROM {table.sql}"
            )
            return table, rows, marked, flagged

        return stage

    def _stage_small(self, indexes: Iterable[int], columns: Mapping[str, Cells]) -> list[Staged]:
        """Many small files in one scan, of a file that has all their rows."""
        path, counts = self._connection.scratch_path(), []
        with path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, quoting=csv.QUOTE_ALL, lineterminator="\n")
            for index in indexes:
                places = {name: place for place, name in enumerate(self._names[index], 1)}
                pick = [0, *(places.get(name, -1) for name in columns)]
                width, rest = len(self._parts[index].names) + 1, [*self._constants[index], None]
                rows = [row[:width] + rest for row in self._parts[index].small_rows()]
                writer.writerows([row[place] for place in pick] for row in rows)
                counts.append(len(rows))
        scan = csv_scan(self._connection, str(path), len(columns) + 1, CsvDialect())
        texts = {name: Column(f"c{place}") for place, name in enumerate(columns, 1)}
        extra = {"flag": FALSE, "mark": Cast(Column("c0"), types.INTEGER)}
        table = self._store(scan, columns, texts, extra)
        return [Staged(table, count, None, has_marks=True) for count in counts]

    def _cells(self, names: Sequence[str]) -> dict[str, Cells]:
        columns = {}
        for index, name in enumerate(names):
            of = self.inferrer.likely_type(name)
            plain = NULL if of is None else Column(f"plain_{index}", of)
            odd = Column(f"odd_{index}", types.TEXT)
            columns[name] = Cells(odd, plain, of, name in self._strings)
        return columns

    def _with_repeats(self, columns: Mapping[str, Cells], rows: int) -> dict[str, Cells]:
        return {
            name: evolve(cells, is_repetitive=name in self._repetitive)
            if rows >= _MANY_ROWS and cells.plain_type is None and cells.proven is None
            else cells
            for name, cells in columns.items()
        }

    def stage(self, names: Sequence[str]) -> tuple[Batch, list[Staged]]:
        columns = self._cells(names)
        files = self._stage_files(columns, range(len(self._parts)))
        return (files[0].table, self._with_repeats(columns, sum(f.rows for f in files))), files

    def on_demand(self, names: Sequence[str]) -> tuple[Batch, StagedOnDemand]:
        """For an incremental run: no file is staged until a query has no state of it."""
        assert self._memory is not None
        columns = self._cells(names)
        renamed = {
            index: repr(pairs)
            for index, (part, own) in enumerate(zip(self._parts, self._names, strict=True))
            if (pairs := [(a, b) for a, b in zip(part.names, own, strict=False) if a != b])
        }
        staged = StagedOnDemand(partial(self._stage_files, columns))
        files = FileSet(self._memory, staged.subset, meanings_of(columns), POSITION, FILE, renamed)
        return (file_table(self._source.label, files, len(self._parts)), columns), staged

    def typed(self, batch: Batch) -> TypedColumns:
        stage = self.on_demand if self._memory else self.stage
        return self.inferrer.typed(batch, lambda others: stage(others)[0])

    def sieving(self, names: Sequence[str]) -> Sieving:
        from incql.engines.duckdb.sieving import Sieving

        [part], [own], [constants] = self._parts, self._names, self._constants
        whole = (row for row in part.sample if len(row) == len(part.names))
        rows = (dict(zip(own, (*row, *constants), strict=True)) for row in whole)
        sample = [[row[name] for name in names] for row in rows]
        texts = (self.inferrer.without_nulls, self.inferrer.pattern)
        return Sieving(self._connection, self._source.label, self._cells(names), sample, *texts)

    def sieved(self, sieving: Sieving) -> tuple[Table, TypedColumns, Staged]:
        """One scan, and another only for a column that is not what its first rows suggest."""
        [part] = self._parts
        file = part.staged(self._stage_of(0, sieving.columns, sieving.select))
        sieved = sieving.sieved(file.table, file.rows, self._fetch)

        def read_again(names: Collection[str]) -> None:
            chosen = {name: cells for name, cells in sieving.columns.items() if name in names}
            sieved.show(part.staged(self._stage_of(0, chosen)).table, names)

        typed = self.typed((sieved.view, self._with_repeats(sieved.columns, file.rows)))
        if disproved := sieved.disproved(typed.columns):
            if not disproved <= sieved.kept:
                read_again(sieved.kept | disproved)
            columns = sieved.columns | {name: sieving.columns[name] for name in disproved}
            typed = self.typed((sieved.view, self._with_repeats(columns, file.rows)))

        def converted() -> tuple[TableColumn, ...]:
            columns = self.stored(sieved.stored, typed.columns)
            sieved.refresh()
            return columns

        def read_more(names: Collection[str]) -> None:
            read_again(names)
            converted()

        self.stored(sieved.notable, typed.columns)
        return sieved.table(read_more), evolve(typed, columns=converted()), file

    def _stage_files(self, columns: Mapping[str, Cells], chosen: Sequence[int]) -> list[Staged]:
        if not self.has_files:
            return [self._parts[0].staged(self._stage_of(0, columns))]
        whole = Table(self._connection.staging_table(), self._source.label)
        files: list[Staged] = []
        rows = 0

        def add(staged: Sequence[Staged]) -> None:
            """These files are the next ones, and have one table."""
            nonlocal rows
            starts = list(accumulate((file.rows for file in staged), initial=rows))
            places = (
                (index, index * FILE_STRIDE - start, file.rows)
                for index, file, start in zip(chosen[len(files) :], staged, starts, strict=False)
            )
            into = f"INSERT INTO {whole.sql}" if files else f"CREATE TEMP TABLE {whole.sql} AS"
            self._fetch(f"{into} {_with_places(staged[0].table, list(places))}")
            self._connection.fetch(f"DROP TABLE {staged[0].table.sql}")
            placed = zip(staged, starts, strict=False)
            files.extend(evolve(file, table=whole, start=start) for file, start in placed)
            rows = starts[-1]

        for are_small, indexes in groupby(chosen, lambda i: self._parts[i].is_small):
            if are_small:
                add(self._stage_small(indexes, columns))
            for index in () if are_small else indexes:
                add([self._parts[index].staged(self._stage_of(index, columns))])
        return files

    def _typed_alone(self, files: Sequence[int], batch: Batch) -> TypedColumns:
        """As if the source were only these files."""
        own = self._sample_of(files)
        sample = {name: own.get(name, []) for name in self._sample}
        delimiter = self._delimiters[files[0]]
        inferrer = TypeInferrer(self._source, sample, self.fetch, self._clock, delimiter)
        return inferrer.typed(batch, lambda _: (batch[0], {}))

    @cached_property
    def _delimiters(self) -> list[str | None]:
        return [self._delimiter and str(part.detected["delimiter"]) for part in self._parts]

    def by_file(
        self, batch: Batch, whole: TypedColumns, wanted: Wanted
    ) -> tuple[TypedColumns, tuple[FileSchema, ...]]:
        """The columns with each file's own conventions, and what columns each file has."""
        if len(self._parts) == 1:
            return whole, ()
        from incql.readers.types.by_file import Folder, types_by_file, with_own_conventions

        folder = Folder(*batch, self._delimiters, self._typed_alone, self.fetch)
        typed = with_own_conventions(folder, whole, self._sample)
        asked = (c for c in typed.columns if c.name in folder.cells and wanted.asks_type(c.name))
        stated = {column.name: types_by_file(folder, column) for column in asked}
        untyped = {name: FileColumn(name) for name in self.columns}
        return typed, schemas_of(
            (part.label, tuple(stated[n][index] if n in stated else untyped[n] for n in names))
            for index, (part, names) in enumerate(zip(self._parts, self._names, strict=True))
        )

    def with_originals(
        self, columns: Sequence[TableColumn], batch: Batch
    ) -> tuple[TableColumn, ...]:
        file_format, originals = self._parts[0].detected["format"], {}
        partitions = {
            n for p, own in zip(self._parts, self._names, strict=True) for n in own[len(p.names) :]
        }
        for place, (name, cells) in enumerate(batch[1].items() if self.keeps_originals else ()):
            stored, text = _original(place), cells.joined(cells.odd)
            if file_format == "json" and name not in partitions:
                originals[name] = Original("json", stored)
            elif file_format == "csv":
                cell = call("coalesce", text, stored) if self._keeps_stated_nulls else text
                originals[name] = Original("csv", cell)
        return tuple(evolve(column, original=originals.get(column.name)) for column in columns)

    def stored(self, table: Table, columns: Sequence[TableColumn]) -> tuple[TableColumn, ...]:
        """Store the values that take a pattern for every cell, so that each pass need not."""
        result, count = [], 0
        for column in columns:
            calls = {node.function for node in walk(column.value) if isinstance(node, Call)}
            is_plain = any(name.startswith("plain_") for name in column_names(column.value))
            if "full_match" in calls and not is_plain and count < _MOST_STORED_CONVERSIONS:
                count += 1
                name, of = f"value_{count}", DUCKDB.type_name(column.type)
                value = render_expression(column.value, DUCKDB)
                self._fetch(
                    f"ALTER TABLE {table.sql} ADD {name} {of}; "
                    f"ALTER TABLE {table.sql} ALTER {name} TYPE {of} USING {value}"
                )
                column = evolve(column, value=Column(name))
            result.append(column)
        return tuple(result)


def describe_parts(
    connection: Connection,
    source: FileSource,
    parts: Sequence[TextPart],
    context: ReadContext,
    bad_lines: BadLines,
    *,
    delimiter: str | None = None,
    strings: Container[str] = (),
) -> Description:
    """The files, united by column name. Loading adds to `bad_lines`."""
    stager = _Stager(connection, source, parts, context, delimiter, strings)

    def loaded(
        table: Relation, typed: TypedColumns, staged: Callable[[int], Staged], rows: int
    ) -> LoadedTable:
        labels, is_several = [part.label for part in parts], len(parts) > 1
        detected = {**parts[0].detected, **({"files": len(parts)} if is_several else {})}
        return LoadedTable(
            table,
            typed.columns,
            POSITION if stager.has_files else ROWID,
            locator(connection, labels, staged),
            tuple(labels) if is_several else (),
            diagnostics=(*(d for part in parts for d in part.diagnostics), *typed.diagnostics),
            detected={**detected, "columns": typed.detected},
            bad_lines=(bad_lines, rows) if bad_lines.count else None,
        )

    def load(wanted: Wanted) -> LoadedTable:
        stager.keeps_originals = wanted.keeps_originals
        names = [name for name in stager.columns if name in wanted]
        staged: Callable[[int], Staged]
        if context.memory is None:
            batch, files = stager.stage(names)
            staged, rows = files.__getitem__, sum(file.rows for file in files)
        else:
            batch, demand = stager.on_demand(names)
            staged, rows = demand.file, demand.stage_new(parts, context.memory, bad_lines)
        typed, schemas = stager.by_file(batch, stager.typed(batch), wanted)
        columns = typed.columns if context.memory else stager.stored(staged(0).table, typed.columns)
        typed = evolve(typed, columns=stager.with_originals(columns, batch))
        table = loaded(batch[0], typed, staged, rows)
        return with_missing_columns(evolve(table, schemas=schemas), wanted)

    def draft(wanted: Wanted) -> Draft:
        sieving = stager.sieving([name for name in stager.columns if name in wanted])

        def load_for(demand: Demand) -> LoadedTable:
            if not sieving.plan_for(demand):
                return load(wanted)
            table, typed, file = stager.sieved(sieving)
            return loaded(table, typed, lambda _: file, file.rows)

        return Draft(sieving.draft(stager.columns), load_for)

    return Description(dict.fromkeys(stager.columns), load, None if stager.has_files else draft)
