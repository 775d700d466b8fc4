"""Reading files of text cells once, into one temporary table of typed and odd cells."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, Protocol

from attrs import evolve, frozen

from incql.engines.duckdb.connection import Connection
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import FALSE, NO_POSITION, NO_TEXT, NULL, call, is_null, when
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, column_names, walk
from incql.ir.names import folded
from incql.ir.relations import Project, Relation, Table
from incql.ir.sources import FileSource
from incql.ir.tables import (
    FILE_STRIDE,
    BadLines,
    Demand,
    Description,
    Draft,
    LoadedTable,
    Place,
    TableColumn,
    Wanted,
)
from incql.plan.bind.times import Clock
from incql.readers.files import hive_partitions
from incql.readers.grid.headers import refuse_too_wide
from incql.readers.types.census import Cells, lax_value, looks_repetitive, odd_cell
from incql.readers.types.inference import Batch, TypedColumns, TypeInferrer
from incql.sql.dialect import DUCKDB
from incql.sql.render import render, render_expression

if TYPE_CHECKING:
    from incql.engines.duckdb.sieving import Sieving

# What to store of a scan, given the cells of the wanted columns and what must go beside them.
_Select = Callable[[Table, Sequence[Expr], Mapping[str, Expr]], Relation]
_ROWID = Column("rowid")
# Adding a column costs time for each that the table has.
_MOST_STORED_CONVERSIONS = 32
# From here on, a pattern for every cell of a column costs more than one more query.
_MANY_ROWS = 100_000


@frozen
class Staged:
    """One file's rows. Row `n` is on line `first_line + n`, plus the `mark`s of the rows above.

    With no `first_line`, a row's `mark` is its line.
    """

    table: Table
    rows: int
    first_line: int | None
    has_marks: bool
    # For each blank line that the scan skipped, in order, the row that follows it.
    gaps: Sequence[int] = ()


class Stage(Protocol):
    def __call__(
        self, scan: Table, cells: Sequence[Expr], mark: Expr | None = None, flag: Expr = FALSE
    ) -> tuple[Table, int, int, int]:
        """Store the scan, which has a cell for each name of the file.

        Gives the table, and its numbers of rows, of marks in all, and of rows with the flag.
        """


class TextPart(Protocol):
    """One file, which is ready to be scanned."""

    label: str
    names: list[str]
    sample: list[list[str | None]]
    detected: dict[str, object]

    @property
    def diagnostics(self) -> list[ExecutionDiagnostic]:
        """They are complete once it has been staged."""

    def staged(self, stage: Stage) -> Staged: ...


def _united(parts: Sequence[TextPart]) -> list[list[str]]:
    """For each file, the names that its columns have in the whole: the first spelling wins."""
    spellings: dict[str, str] = {}
    known: set[str] = set()
    renamed = []
    for part in parts:
        own, names = set(part.names), []
        for name in part.names:
            earlier = spellings.get(folded(name), name)
            names.append(name if name in known or earlier in own else earlier)
            own.add(names[-1])
        known.update(names)
        spellings = {folded(name): name for name in reversed(names)} | spellings
        renamed.append(names)
    return renamed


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
        self._connection, self._source, self._parts = connection, source, parts
        self._fetch, self._strings = context.fetch, strings
        self._names = _united(parts)
        is_hive = source.option("hive_partitioning")
        self._constants = [hive_partitions(part.label) if is_hive else {} for part in parts]
        sample: dict[str, list[str | None]] = {}
        for part, names in zip(parts, self._names, strict=True):
            for place, name in enumerate(names):
                if not sample.setdefault(name, []):
                    sample[name] = [row[place] for row in part.sample if place < len(row)]
        for name, value in (pair for each in self._constants for pair in each.items()):
            sample.setdefault(name, [value])
        refuse_too_wide(source.label, len(sample))
        self.columns = list(sample)
        self._repetitive = {name for name, cells in sample.items() if looks_repetitive(cells)}
        clock = Clock(context.now, context.timezone)
        self.inferrer = TypeInferrer(source, sample, self.fetch, clock, delimiter)

    def fetch(self, plan: Relation) -> Sequence[Sequence[Any]]:
        return self._fetch(render(plan, DUCKDB))

    def _stage_of(
        self, index: int, columns: Mapping[str, Cells], select: _Select | None = None
    ) -> Stage:
        select = select or partial(_every_cell, list(columns.values()))

        def stage(
            scan: Table, cells: Sequence[Expr], mark: Expr | None = None, flag: Expr = FALSE
        ) -> tuple[Table, int, int, int]:
            own = {k: Literal(v) for k, v in self._constants[index].items() if v is not None}
            texts = {**own, **dict(zip(self._names[index], cells, strict=True))}
            chosen = [self.inferrer.without_nulls(n, texts.get(n, NO_TEXT)) for n in columns]
            extra = {"flag": flag} | ({} if mark is None else {"mark": mark})
            if len(self._parts) > 1:
                extra = {"flag": flag, "mark": Cast(mark or NO_POSITION, types.INTEGER)}
            table = Table(self._connection.staging_table(), self._source.label)
            query = render(select(scan, chosen, extra), DUCKDB)
            with self._connection.keeping_order():
                self._fetch(f"CREATE TEMP TABLE {table.sql} AS {query}")
            marks = "0" if mark is None else "coalesce(sum(mark), 0)"
            [(rows, marked, flagged)] = self._fetch(
                f"SELECT count(*), {marks}, count(CASE WHEN flag THEN 1 END) FROM {table.sql}"
            )
            return table, rows, marked, flagged

        return stage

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
        files = self._stage_all(columns)
        return (files[0].table, self._with_repeats(columns, sum(f.rows for f in files))), files

    def typed(self, batch: Batch) -> TypedColumns:
        return self.inferrer.typed(batch, lambda others: self.stage(others)[0])

    def sieving(self, names: Sequence[str]) -> Sieving:
        from incql.engines.duckdb.sieving import Sieving

        [part], [own], [constants] = self._parts, self._names, self._constants
        rows = (
            constants | dict(zip(own, r, strict=True)) for r in part.sample if len(r) == len(own)
        )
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

    def _stage_all(self, columns: Mapping[str, Cells]) -> list[Staged]:
        if len(self._parts) == 1:
            return [self._parts[0].staged(self._stage_of(0, columns))]
        whole = Table(self._connection.staging_table(), self._source.label)
        files, rows = [], 0
        for index, part in enumerate(self._parts):
            staged = part.staged(self._stage_of(index, columns))
            into = f"INSERT INTO {whole.sql}" if index else f"CREATE TEMP TABLE {whole.sql} AS"
            shift = f"CAST({index * FILE_STRIDE - rows} AS BIGINT) AS shift"
            self._fetch(f"{into} SELECT *, {shift} FROM {staged.table.sql}")
            self._connection.fetch(f"DROP TABLE {staged.table.sql}")
            files.append(evolve(staged, table=whole))
            rows += staged.rows
        return files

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


def _lines(
    connection: Connection, file: Staged, start: int, rows: Sequence[int]
) -> dict[int, int | None]:
    """`start` is the rowid of the file's first row."""
    first = file.first_line
    if not file.has_marks:
        return {row: None if first is None else first + row for row in rows}
    is_wanted = f"rowid IN (SELECT unnest({[start + row for row in rows]}))"
    query = f"SELECT rowid, mark FROM {file.table.sql} WHERE {is_wanted}"
    if first is not None:
        query = (
            f"SELECT rowid, {first - start} + rowid + sum(mark) OVER (ORDER BY rowid) - mark "
            f"FROM {file.table.sql} WHERE rowid BETWEEN {start} AND {start + max(rows)} "
            f"AND (mark > 0 OR {is_wanted}) QUALIFY {is_wanted}"
        )
    return {rowid - start: line for rowid, line in connection.fetch(query)}


def _below_gaps(file: Staged, row: int, lines: Mapping[int, int | None]) -> int | None:
    line = lines.get(row)
    return line and line + bisect_right(file.gaps, row)


def _locator(
    connection: Connection, labels: Sequence[str], files: Sequence[Staged]
) -> Callable[[Sequence[int]], list[Place]]:
    starts = [0]
    for file in files:
        starts.append(starts[-1] + file.rows)

    def locate(positions: Sequence[int]) -> list[Place]:
        split = [divmod(int(position), FILE_STRIDE) for position in positions]
        lines = {
            index: _lines(connection, files[index], starts[index], [row for _, row in group])
            for index, group in groupby(sorted(set(split)), key=lambda pair: pair[0])
        }
        return [Place(row, labels[i], _below_gaps(files[i], row, lines[i])) for i, row in split]

    return locate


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

    def loaded(table: Table, typed: TypedColumns, files: Sequence[Staged]) -> LoadedTable:
        labels, is_several = [part.label for part in parts], len(parts) > 1
        detected = {**parts[0].detected, **({"files": len(parts)} if is_several else {})}
        return LoadedTable(
            table,
            typed.columns,
            call("add", _ROWID, Column("shift")) if is_several else _ROWID,
            _locator(connection, labels, files),
            tuple(labels) if is_several else (),
            diagnostics=(*(d for part in parts for d in part.diagnostics), *typed.diagnostics),
            detected={**detected, "columns": typed.detected},
            bad_lines=(bad_lines, sum(file.rows for file in files)) if bad_lines.count else None,
        )

    def load(wanted: Wanted) -> LoadedTable:
        batch, files = stager.stage([name for name in stager.columns if name in wanted])
        table, typed = files[0].table, stager.typed(batch)
        return loaded(table, evolve(typed, columns=stager.stored(table, typed.columns)), files)

    def draft(wanted: Wanted) -> Draft:
        sieving = stager.sieving([name for name in stager.columns if name in wanted])

        def load_for(demand: Demand) -> LoadedTable:
            if not sieving.aim_at(demand):
                return load(wanted)
            table, typed, file = stager.sieved(sieving)
            return loaded(table, typed, [file])

        return Draft(sieving.draft(stager.columns), load_for)

    return Description(dict.fromkeys(stager.columns), load, draft if len(parts) == 1 else None)
