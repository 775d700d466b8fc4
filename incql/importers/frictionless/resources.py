"""The resources of a package: where each one is, and how it is read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

from incql.checks.catalogue.counts import row_count
from incql.importers.documents import content_of, document_of
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.frictionless.dialects import Dialect
from incql.importers.frictionless.schemas import Schema
from incql.importers.rule_file import RuleFile, Table
from incql.importers.scalars import as_count, as_name, as_names, as_text
from incql.ir.errors import UnsupportedError
from incql.ir.locations import Location
from incql.readers.formats import named_format
from incql.readers.options import checked_options
from incql.syntax.program import DATA

_OF_BYTES = ("hash", "md5", "sha256", "bytes")
_OF_TABLES = ("csv", "excel", "parquet")


class Package:
    def __init__(self, file: RuleFile) -> None:
        self._file = file
        self._folder = os.path.dirname(file.path)
        self._schemas: dict[str, Schema] = {}

    def _local(self, path: str, line: int | None) -> str | None:
        """None for a URL, which is opened only where the user names it."""
        if Location(path).is_url:
            return None
        if os.path.isabs(path) or ".." in path.replace("\\", "/").split("/") or "\0" in path:
            raise MalformedError(f"the path `{path}` leaves the folder of the package", line)
        return os.path.normpath(os.path.join(self._folder, path))

    @contextmanager
    def _part(self, table: str, resource: Entry, key: str) -> Iterator[Entry | None]:
        """A schema or a dialect, which may be in a file of its own."""
        stated, line = resource.get(key), resource.line_of(key)
        if not isinstance(stated, str):
            yield None if stated is None else resource.child(key)
        elif (path := self._local(stated, line)) is None:
            with self._file.rule(table, key, stated, name=key, line=line):
                raise UnsupportedError(
                    f"the {key} is at a URL", hint="save it beside the package, and name that file"
                )
            yield None
        else:
            try:
                document = document_of(content_of(path), path)
            except OSError as error:
                raise MalformedError(f"{path} cannot be read: {error.strerror}", line) from None
            if not isinstance(document, Mapping):
                raise MalformedError(f"{path} holds no {key}", line)
            with self._file.included(path):
                yield Entry(document)

    def add_schema(self, entry: Entry) -> None:
        dialect = Dialect()
        self._schemas[DATA] = Schema(self._file, DATA, entry, dialect, None)
        self._file.declare(Table(DATA, "read", None, dialect.options))

    def add_resource(self, resource: Entry) -> None:
        paths = resource.get("path", as_names, [])
        name = resource.get("name", as_name) or (PurePosixPath(paths[0]).stem if paths else None)
        if not name:
            raise MalformedError("`name` is missing", resource.line)
        if name in self._file.tables:
            raise MalformedError(f"two resources are named `{name}`", resource.line)
        is_one_file = len(paths) == 1 and "extrapaths" not in resource
        location = self._local(paths[0], resource.line_of("path")) if is_one_file else None
        file_format = named_format(paths[0] if paths else "")
        file_format = file_format or named_format(f"data.{resource.get('format', as_text)}")
        dialect = self._dialect(name, resource)
        with self._part(name, resource, "schema") as schema:
            if schema is not None:
                self._schemas[name] = Schema(self._file, name, schema, dialect, file_format)
        # What is no table is never opened.
        is_table = file_format is not None or name in self._schemas
        options = dialect.options_for(file_format)
        self._file.declare(Table(name, "read", location, options) if is_table else Table(name))
        # With no schema it must still be there, and each of its lines a row.
        if "schema" not in resource and location and file_format in _OF_TABLES:
            with self._file.rule(name, "path", paths[0], name="path", line=resource.line) as rule:
                rule.add(row_count(0))
        for stats in (resource, resource.child("stats")):
            self._add_stats(name, stats)

    def _dialect(self, name: str, resource: Entry) -> Dialect:
        dialect = Dialect()
        if encoding := resource.get("encoding", _encoding):
            dialect.options["encoding"] = encoding
        with self._part(name, resource, "dialect") as stated:
            if stated is not None:
                dialect.read(stated)
            for entry, key in dialect.refused:
                written = {key: entry.value[key]}
                with self._file.rule(name, "dialect", written, name=key, line=entry.line_of(key)):
                    raise no_counterpart(f"this `{key}`")
        return dialect

    def _add_stats(self, table: str, stats: Entry) -> None:
        for key in (key for key in ("rows", *_OF_BYTES) if stats.get(key)):
            written, line = {key: stats.value[key]}, stats.line_of(key)
            with self._file.rule(table, key, written, name=key, line=line) as rule:
                if key != "rows":
                    raise no_counterpart(f"`{key}`, which is about the file's bytes,")
                rows = stats.require(key, as_count)
                rule.add(row_count(rows, rows))

    def _schema_of(self, name: str) -> Schema | None:
        """A resource that the descriptor lacks can still be given by its name."""
        if name not in self._file.tables:
            self._file.declare(Table(name, "read", None, {"null_values": []}))
        return self._schemas.get(name)

    def add_rules(self) -> None:
        for schema in self._schemas.values():
            with self._file.included(schema.path):
                schema.add_rules(self._schema_of)


def _encoding(written: object) -> object:
    return dict(checked_options({"encoding": as_text(written)}))["encoding"] if written else None
