"""The tables that a folder or schema holds, and how a script names and reads each."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import PurePath

from attrs import evolve

from incql.checks.arguments import print_argument
from incql.frame.lazy import LazyFrame, as_frame, is_relation
from incql.ir.catalog import CatalogTable
from incql.ir.errors import IncqlError
from incql.ir.printing import quote
from incql.ir.relations import Scan
from incql.ir.sources import FileSource
from incql.readers.files import data_files, iceberg_versions, is_delta_table, names_in
from incql.readers.formats import named_format, reading
from incql.readers.options import FORMAT_OPTIONS
from incql.runtime.loading import describe
from incql.runtime.run import Run
from incql.syntax.free_names import is_free_name


def _without_numbers(name: str) -> list[str]:
    """What the parts of one table have in common, as `orders-2026-01.csv` and the next do."""
    words = re.split(r"[\W_]+", name)
    is_hash = re.compile(r"[0-9a-f]*[0-9][0-9a-f]*|[0-9a-f]{4}").fullmatch
    return [re.sub(r"[0-9]+", "", word) for word in words if not is_hash(word)]


def _entries(folder: FileSource) -> dict[str, FileSource]:
    """Each file or folder in it that holds data, with the reader options that it can use."""
    with reading(folder.label):
        files = sorted(data_files(names_in(folder.path), folder, mixed=True))
    entries = {}
    for file in files:
        name = PurePath(file).parts[0]
        path = os.path.join(folder.path, name)
        usable = FORMAT_OPTIONS.get(
            "delta" if is_delta_table(path) else named_format(file) or "", ()
        )
        options = tuple(option for option in folder.options if option[0] in usable)
        entries[name] = evolve(folder, path=path, options=options)
    return entries


def _tables_in(run: Run, source: FileSource) -> dict[str, LazyFrame] | None:
    """None where the folder holds the parts of one table."""
    if (
        not os.path.isdir(source.path)
        or is_delta_table(source.path)
        or iceberg_versions(source.path)
    ):
        return None
    entries = _entries(source)
    names = {tuple(_without_numbers(name)) for name in entries}
    if len(names) < 2 or any("=" in name for name in entries):
        return None
    columns = set()
    for described in describe(run, [Scan(entry) for entry in entries.values()]).values():
        if isinstance(described, IncqlError):
            raise described
        columns.add(frozenset(described.columns))
    if len(columns) == 1:
        return None
    return {name: LazyFrame(Scan(entry)) for name, entry in entries.items()}


def _tables_of_schema(run: Run, schema: CatalogTable) -> dict[str, LazyFrame] | None:
    """None where the name is that of a table, or of nothing."""
    if not isinstance(describe(run, [Scan(schema)])[schema], IncqlError):
        return None
    try:
        return tables_of(run, schema)
    except IncqlError:  # With no such schema, the name's own error is the one to report.
        return None


def tables_of(run: Run, schema: CatalogTable | None) -> dict[str, LazyFrame]:
    """Those of a schema, or those of the session's database that need none in their name."""
    parts, site = (schema.parts, run.sites.of(schema)) if schema else ([], run.sites.main)
    tables = {}
    for name in run.database_at(site).table_names(schema):
        table = CatalogTable.of([*parts, name])
        tables[name] = LazyFrame(Scan(evolve(schema, name=table.name) if schema else table))
    return tables


def script_names(tables: Mapping[str, LazyFrame]) -> dict[str, LazyFrame]:
    named: dict[str, LazyFrame] = {}
    for given, frame in tables.items():
        stem = re.sub(r"(\.[A-Za-z]\w{1,6}){1,2}$", "", given) if named_format(given) else given
        name = re.sub(r"^(?=[0-9]|$)", "table_", re.sub(r"(?a)\W+", "_", stem).strip("_"))
        name += "" if is_free_name(name) else "_table"
        # A name may become that of a file, on a disk that ignores case.
        taken = set(map(str.lower, named))
        choices = (name, *(f"{name}_{n}" for n in range(1, len(named) + 1)))
        named[next(each for each in choices if each.lower() not in taken)] = frame
    return named


def several_tables(run: Run, data: object) -> dict[str, LazyFrame] | None:
    """The tables by their names in a script, or None if the data is one table."""
    if isinstance(data, Mapping) and data and all(map(_is_table, data.values())):
        return script_names({str(name): as_frame(each) for name, each in data.items()})
    if not isinstance(data, str | os.PathLike | LazyFrame):
        return None
    match as_frame(data).plan:
        case Scan(FileSource() as source) if tables := _tables_in(run, source):
            return script_names(tables)
        case Scan(CatalogTable() as schema) if tables := _tables_of_schema(run, schema):
            return script_names(tables)
    return None


def _is_table(value: object) -> bool:
    """A dict of columns is one table, and a column can pass for a relation."""
    is_column = len(getattr(value, "shape", "..")) == 1 or hasattr(value, "chunks")
    return isinstance(value, str | LazyFrame) or (is_relation(value) and not is_column)


def reading_line(name: str, frame: LazyFrame, script_folder: str | os.PathLike[str]) -> str:
    match frame.plan:
        case Scan(CatalogTable(table, _, connection)):
            named = f", connection={quote(connection)}" if connection else ""
            return f"{name} = table({quote(table)}{named})"
        case Scan(FileSource(path, of, options) as source) if source.label == path:
            if os.path.exists(path) and not os.path.isabs(path):
                path = PurePath(os.path.relpath(path, script_folder)).as_posix()
            given = (f", {option}={print_argument(value, str)}" for option, value in options)
            return f"{name} = read{f'_{of}' if of else ''}({quote(path)}{''.join(given)})"
    return f"# Give {name} with --data {name}=PATH."
