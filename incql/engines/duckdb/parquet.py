"""Reading Parquet files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen
from sqlglot import exp

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import SCAN_POSITION, native_columns
from incql.engines.duckdb.subsets import by_files, is_among, table_of
from incql.ir import types
from incql.ir.build import call
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column, Expr, column_names
from incql.ir.file_sets import Files, Memory
from incql.ir.locations import Location
from incql.ir.names import folded
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import (
    FILE_STRIDE,
    Description,
    LoadedTable,
    Original,
    TableColumn,
    Wanted,
    locate_in,
    too_wide_column,
)
from incql.ir.types import DataType
from incql.readers.files import PARTITION_TYPES, hive_partitions, unstored_partitions
from incql.readers.formats import LocalFile, reading
from incql.readers.schemas import with_missing_columns
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_text, to_sql

if TYPE_CHECKING:
    from incql.engines.duckdb.footers import FileFooter
    from incql.engines.duckdb.uniting import AlikeFiles

# DuckDB reads a decimal of more than 38 digits as a float, without a word.
_MAY_HIDE_DECIMALS = (types.Kind.FLOAT, types.Kind.STRUCT, types.Kind.OTHER)
_FILE_INDEX = Column("file_index")


@frozen(cache_hash=True)
class ParquetTable(Table):
    """Files whose footers describe the table's columns, under the same names."""

    files: str  # A list, in SQL.
    position: Expr


def path_literal(path: str) -> nodes.Node:
    """DuckDB reads a path as a glob, and `~` or a scheme at its start as more than a name."""
    is_special = path.startswith("~") or ":" in path.partition("/")[0]
    return nodes.string(glob.escape(os.path.abspath(path) if is_special else path))


def types_by_name(names: Mapping[str, str]) -> nodes.Node:
    """As a reader's option gives the types of columns."""
    pairs = (
        exp.PropertyEQ(this=nodes.string(k), expression=nodes.string(v)) for k, v in names.items()
    )
    return exp.Struct(expressions=list(pairs))


def _true_names(path: str) -> list[str]:
    import pyarrow.parquet as pq

    return list(pq.ParquetFile(path).schema_arrow.names)


def _refuse_truncated(file: LocalFile) -> None:
    with reading(file.label), open(file.path, "rb") as stream:
        stream.seek(-4, os.SEEK_END)
        if stream.read() != b"PAR1":
            raise SourceError(
                f"{file.label} is truncated: it starts as Parquet, but has no footer",
                code="source.damaged",
            )


def _scan(listed: nodes.Node, **options: bool | str | nodes.Node) -> str:
    # By default, statistics hide NaN, and a folder named `a=1` overwrites a column.
    options = {"can_have_nan": True, "hive_partitioning": False} | options
    named = (nodes.named_argument(name, exp.convert(value)) for name, value in options.items())
    return to_sql(nodes.invoke("read_parquet", listed, *named), DUCKDB)


def _with_file_index(
    connection: Connection, listed: nodes.Node, options: dict[str, Any], only: Files | None
) -> str:
    """DuckDB's own `file_index` counts only the partitions that a filter leaves."""
    found = connection.fetch(f"SELECT file FROM glob({to_sql(listed, DUCKDB)})")
    names = [quoted_text(file, DUCKDB) for (file,) in found]
    members = ", ".join(names)
    chosen = "" if only is None else f" WHERE incql_file IN ({', '.join(names[i] for i in only)})"
    return (
        f"(SELECT * EXCLUDE (incql_file), file_row_number, "
        f"enum_code(CAST(incql_file AS ENUM({members}))) AS file_index "
        f"FROM {_scan(listed, **options, filename='incql_file')}{chosen})"
    )


def _listed(files: Sequence[LocalFile]) -> nodes.Node:
    return exp.Array(expressions=[path_literal(file.path) for file in files])


@contextmanager
def _read_as_parquet(source: FileSource) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise SourceError(
            f"{source.label} cannot be read as Parquet", detail=error.detail
        ) from error


def describe_parquet(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], memory: Memory | None
) -> Description:
    from incql.engines.duckdb.footers import survey_footers

    for file in files:
        _refuse_truncated(file)
    with _read_as_parquet(source):
        footers = survey_footers(connection.fetch, to_sql(_listed(files), DUCKDB))
        table = _scanned(connection, source, files, footers)

    def load(wanted: Wanted) -> LoadedTable:
        loaded, read = _load(connection, source, files, footers, table, wanted)
        subset = partial(_subset, connection, source, *read, loaded)
        loaded = by_files(
            connection, with_missing_columns(loaded, wanted), memory, len(files), subset
        )
        if not wanted.keeps_originals:
            return loaded
        declaring = [file for file, each in zip(files, footers, strict=True) if each.has_types]
        return evolve(loaded, columns=_with_originals(loaded.columns, declaring))

    return evolve(Description.of(table), loader=load)


def _with_originals(
    columns: Sequence[TableColumn], declaring: Sequence[LocalFile]
) -> tuple[TableColumn, ...]:
    """DuckDB reads a duration of Arrow's as an integer, and IncQL a UUID as text."""
    from incql.readers.parquet.files import duration_types, one_type

    durations = duration_types(declaring)

    def original(column: TableColumn) -> Original | None:
        if column.type.is_uuid and isinstance(column.value, Cast):
            return Original("parquet", column.value.operands[0])
        found = durations.get(column.name.lower())
        return (
            Original("parquet", column.value, partial(one_type, column.name, found))
            if found
            else None
        )

    return tuple(evolve(column, original=original(column)) for column in columns)


def _load(
    connection: Connection,
    source: FileSource,
    files: Sequence[LocalFile],
    footers: Sequence[FileFooter],
    table: LoadedTable,
    wanted: Wanted,
) -> tuple[LoadedTable, tuple[Sequence[LocalFile], Sequence[FileFooter]]]:
    """The table as DuckDB scans it, unless it would misread a file or lose what it declares.

    It comes with the files that are scanned, and their footers.
    """
    asked = [each for each in table.columns if each.name in wanted]
    has_categories = any(each.has_ordered_categories for each in footers)
    may_be_declared = [
        each.name
        for each in asked
        if each.type.kind in (types.Kind.INSTANT, types.Kind.STRUCT)
        or (
            (each.type == types.TEXT or (each.type.is_number and has_categories))
            and wanted.orders(each.name)
        )
    ]
    has_floats = any(each.type.kind in _MAY_HIDE_DECIMALS for each in asked)
    misread = [each.is_untrusted or (each.has_wide_decimals and has_floats) for each in footers]
    declaring = [file for file, each in zip(files, footers, strict=True) if each.has_types]
    if Location(source.path).is_s3:
        from incql.readers.parquet.ranges import fetch_columns

        names = {folded(each.name) for each in asked}
        fetch_columns(
            [(f, None if is_copied else names) for f, is_copied in zip(files, misread, strict=True)]
        )
    if not any(misread) and not (may_be_declared and declaring):
        return table, (files, footers)
    from incql.readers.parquet.files import declared_types, faithful_copy

    too_wide: set[str] = set()
    if any(misread):
        files = [
            faithful_copy(file, connection.scratch_path(), wanted, too_wide) if is_misread else file
            for file, is_misread in zip(files, misread, strict=True)
        ]
        with _read_as_parquet(source):
            # Each copy narrows its decimals in its own way.
            footers = [
                evolve(each, schema=file.path) if each.has_wide_decimals else each
                for file, each in zip(files, footers, strict=True)
            ]
            table = _scanned(connection, source, files, footers)
    stated, warnings = declared_types(
        declaring, {c.name: c.type for c in table.columns if c.name in may_be_declared}
    )
    columns = (
        too_wide_column(each.name, each.value)
        if each.name in too_wide
        else evolve(each, type=stated.get(each.name, each.type))
        for each in table.columns
    )
    return evolve(table, columns=tuple(columns), diagnostics=tuple(warnings)), (files, footers)


def _subset(
    connection: Connection,
    source: FileSource,
    files: Sequence[LocalFile],
    footers: Sequence[FileFooter],
    whole: LoadedTable,
    only: Files,
) -> Table:
    node = table_of(whole)
    if len(only) == len(files):
        return node
    if not isinstance(node, ParquetTable) or len({each.schema for each in footers}) > 1:
        some = table_of(_scanned(connection, source, files, footers, only))
        return Table(some.sql, some.label, sorted_by=some.sorted_by)
    listed = _listed([files[place] for place in only])
    rows = f"(SELECT *, file_row_number, {_by_file(only)} AS file_index FROM {_scan(listed)})"
    return ParquetTable(rows, node.label, to_sql(listed, DUCKDB), node.position)


def _columns(connection: Connection, from_item: str, first: LocalFile) -> tuple[TableColumn, ...]:
    columns = native_columns(connection, from_item)
    names = [column.name for column in columns]
    # Of two names that differ only in case, DuckDB numbers the second.
    lowered = {name.lower() for name in names}
    if not any((m := re.fullmatch(r"(.*)_\d+", n)) and m[1] in lowered for n in lowered):
        return columns
    true_names = _true_names(first.path)
    return native_columns(connection, from_item, true_names + names[len(true_names) :])


def _hides_positions(columns: Sequence[TableColumn]) -> bool:
    """A real column hides the virtual one of its name."""
    return any(column.name.lower() in ("file_row_number", "file_index") for column in columns)


def _by_file(values: Sequence[str | int | None]) -> str:
    """SQL for the value of the row's file."""
    if len(set(values)) == 1:
        return to_sql(exp.convert(values[0]), DUCKDB)
    listed = to_sql(exp.Array(expressions=list(map(exp.convert, values))), DUCKDB)
    return f"{listed}[CAST(file_index AS BIGINT) + 1]"


def _part(
    connection: Connection,
    source: FileSource,
    members: Mapping[int, tuple[LocalFile, FileFooter]],
    partition_types: Callable[[], Mapping[str, DataType]],
    only: Files | None,
) -> tuple[AlikeFiles, bool]:
    """Files with the same columns, and whether DuckDB's own scan would lack or replace one."""
    from incql.engines.duckdb.uniting import AlikeFiles

    files, footers = zip(*members.values(), strict=True)
    index, labels = footers[0].index, tuple(file.label for file in files)
    scan = _scan(_listed(files))
    stored = _columns(connection, _scan(_listed(files[:1])), files[0])
    columns = [evolve(column, is_hidden=column.name in index.unnamed) for column in stored]
    row = "row_number() OVER () - 1" if _hides_positions(stored) else "file_row_number"
    starts = [place * FILE_STRIDE for place in members]
    added = [f"{_by_file(starts)} + {row} AS incql_position"]
    taken = {column.name.lower() for column in stored}
    if has_range := index.range is not None and index.range.name.lower() not in taken:
        first, step = (
            _by_file([getattr(f.index.range, end) for f in footers]) for end in ("start", "step")
        )
        added.append(f"{first} + {step} * ({row}) AS incql_index")
        columns.append(TableColumn(index.range.name, types.INTEGER, Column("incql_index")))
    own = [unstored_partitions(source, file.path, (c.name for c in columns)) for file in files]
    is_hive = bool(source.option("hive_partitioning"))
    is_replaced = is_hive and own[0] != hive_partitions(files[0].path)
    for place, name in enumerate(sorted(own[0])):
        of = partition_types().get(name.lower(), types.TEXT)
        values = [each.get(name) for each in own]
        added.append(
            f"TRY_CAST({_by_file(values)} AS {DUCKDB.type_name(of)}) AS incql_partition_{place}"
        )
        columns.append(TableColumn(name, of, Column(f"incql_partition_{place}")))
    if only is not None:
        chosen = tuple(at for at, place in enumerate(members) if place in only)
        scan += f" WHERE {is_among(_FILE_INDEX, chosen)}" * (len(chosen) < len(members))
    from_item = f"(SELECT *, {', '.join(added)} FROM {scan})"
    return AlikeFiles(labels, from_item, tuple(columns), "incql_position"), has_range or is_replaced


def _scanned(
    connection: Connection,
    source: FileSource,
    files: Sequence[LocalFile],
    footers: Sequence[FileFooter],
    only: Files | None = None,
) -> LoadedTable:
    """With `only`, the other files give it columns and no rows."""
    from incql.engines.duckdb.uniting import united, with_parts, would_unite_wrongly

    labels = tuple(file.label for file in files)
    alike: dict[object, dict[int, tuple[LocalFile, FileFooter]]] = {}
    for place, (file, footer) in enumerate(zip(files, footers, strict=True)):
        index = footer.index
        key = footer.schema, index.unnamed, index.range and index.range.name
        alike.setdefault(key, {})[place] = file, footer
    own_scan = cache(partial(_in_one_scan, connection, source, files, only))

    def partition_types() -> dict[str, DataType]:
        return {column.name.lower(): column.type for column in own_scan().columns}

    found = [
        _part(connection, source, members, partition_types, only) for members in alike.values()
    ]
    parts = [part for part, _ in found]
    if not any(is_apart for _, is_apart in found) and not would_unite_wrongly(parts):
        table = with_parts(own_scan(), parts, source.label)
    elif len(files) > 1 and any(_hides_positions(part.columns) for part in parts):
        # Only a scan of one file can then tell a row's file.
        each_alone = ({place: member} for some in alike.values() for place, member in some.items())
        parts = [_part(connection, source, one, partition_types, only)[0] for one in each_alone]
        table = united(connection, parts, labels, source.label)
    else:
        table = united(connection, parts, labels, source.label)
    return evolve(table, detected={"format": "parquet"})


def _in_one_scan(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], only: Files | None
) -> LoadedTable:
    """As DuckDB unites the files, which lets it skip partitions and the passes read footers."""
    is_hive, is_several = bool(source.option("hive_partitioning")), len(files) > 1
    # By default, the first file's schema wins over the others.
    options: dict[str, Any] = {"hive_partitioning": is_hive, "union_by_name": is_several}
    if stated := source.option(PARTITION_TYPES):
        options["hive_types"] = types_by_name({name: DUCKDB.type_name(of) for name, of in stated})
    listed = _listed(files)
    from_item = _scan(listed, **options)
    columns = _columns(connection, from_item, files[0])
    is_renamed = any(column_names(c.value) not in ((), (c.name,)) for c in columns)
    labels = tuple(file.label for file in files)
    position: Expr = Column("file_row_number")
    if _hides_positions(columns):
        # Rows are then counted across the files.
        position, labels = SCAN_POSITION, () if is_several else labels
    elif is_several:
        start = call("multiply", Cast(_FILE_INDEX, types.INTEGER), FILE_STRIDE)
        position = call("add", start, position)
        if is_hive:
            from_item = _with_file_index(connection, listed, options, only)
        elif only is not None:
            chosen = is_among(_FILE_INDEX, only)
            from_item = f"(SELECT *, file_row_number, file_index FROM {from_item} WHERE {chosen})"
    table = Table(from_item, source.path)
    if not is_hive and not is_renamed:
        table = ParquetTable(from_item, source.path, to_sql(listed, DUCKDB), position)
    return LoadedTable(table, columns, position, locate_in(labels), labels if is_several else ())
