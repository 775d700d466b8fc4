"""The rules of a whole project, from the `manifest.json` that dbt writes."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from typing import Any

from incql.importers.dbt import freshness
from incql.importers.dbt.comparisons import OF_DBT_UTILS
from incql.importers.dbt.contracts import add_contract
from incql.importers.dbt.data_test import ROW_COUNT
from incql.importers.dbt.generic_tests import COMPILE_HINT, TESTS, add_generic_test
from incql.importers.dbt.jinja import Reference
from incql.importers.dbt.project import (
    Project,
    add_unit_test,
    external_table,
    free_name,
    source_name,
    stored_table,
)
from incql.importers.dbt.thresholds import Thresholds
from incql.importers.entries import Entry, MalformedError
from incql.importers.rule_file import ImportedRule, RuleFile, Table
from incql.importers.scalars import as_list, as_tags
from incql.ir.errors import IncqlError, UnsupportedError, without_hint

_TABLE_TYPES = ("model", "seed", "snapshot", "source")
_BULK = ("macro_sql", "raw_code", "raw_sql", "block_contents", "unrendered_config", "docs")
_VARIABLE = re.compile(r"\b(?:var|env_var)\s*\(|\btarget\.")
# The packages whose macros have the meanings that we know; an adapter's is `dbt_` and its name.
_KNOWN_PACKAGES = ("dbt", "dbt_utils", "dbt_expectations")


def _without_bulk(node: dict[str, Any]) -> dict[str, Any]:
    if "unique_id" in node and "resource_type" in node:
        for key in _BULK:
            node.pop(key, None)
        if node["resource_type"] != "test":
            node.pop("compiled_code", None)
            if not (isinstance(node.get("contract"), dict) and node["contract"].get("enforced")):
                node.pop("columns", None)
    return node


def parsed(content: bytes) -> object:
    """Most of a manifest is code and prose, which is let go as it is read."""
    return json.loads(content, parse_float=Decimal, object_hook=_without_bulk)


def recognizes(document: Mapping[str, object]) -> bool:
    metadata = document.get("metadata")
    return isinstance(metadata, Mapping) and "dbt_schema_version" in metadata


def _nodes(document: Entry, section: str) -> dict[str, Entry]:
    nodes = document.child(section)
    return {key: nodes.child(key) for key in nodes}


def _is_enabled(node: Entry) -> bool:
    return node.child("config").get("enabled") is not False


def _place(node: Entry) -> tuple[str, str, str]:
    name = node.get("identifier") or node.get("alias") or node.require("name")
    return node.get("database", str, ""), node.get("schema", str, ""), str(name)


def _is_ephemeral(node: Entry) -> bool:
    return bool(node.child("config").get("materialized") == "ephemeral")


class _Reader:
    def __init__(self, document: Entry, file: RuleFile) -> None:
        self._document, self._file = document, file
        adapter = document.child("metadata").get("adapter_type", str, "duckdb")
        self._project = Project(file, adapter)
        self._nodes = _nodes(document, "nodes") | _nodes(document, "sources")
        self._tables = {
            key: node
            for key, node in self._nodes.items()
            if node.get("resource_type") in _TABLE_TYPES
        }
        self._names: dict[str, str] = {}
        self._by_name: dict[object, list[str]] = {}
        self._declare_tables()
        known = (*_KNOWN_PACKAGES, f"dbt_{adapter}")
        macros = (key.split(".", 2) for key in document.child("macros") if key.count(".") > 1)
        own = (name for _, package, name in macros if package not in known)
        # The macros that the project replaces; `duckdb__test_unique` replaces `test_unique`.
        self._replaced = {
            name.rpartition("__")[2]
            for name in own
            if name.partition("__")[0] in ("default", adapter, name)
        }

    def _declare_tables(self) -> None:
        """Models have their own names, and a source has its own if no other table has it."""
        taken: set[str] = set()
        times = Counter(node.require("name", str) for node in self._tables.values())
        databases = Counter(_place(node)[0] for node in self._tables.values())
        # The engine is the one database of these, under whatever name its file or copy has.
        is_single = self._project.adapter in ("duckdb", "postgres", "redshift")
        home = databases.most_common(1)[0][0] if is_single and databases else None
        for key, node in self._tables.items():
            name, (database, schema, identifier) = node.require("name", str), _place(node)
            self._by_name.setdefault(name, []).append(key)
            table: Table | None = None
            if source := node.get("source_name"):
                own = source_name(taken, source, name, is_alone=times[name] == 1)
                meta = {**node.child("source_meta").value, **node.child("meta").value}
                table = external_table(own, schema, identifier, meta)
            else:
                name += f"_v{node.get('version')}" * ("version" in node)
                own = free_name(taken, name, f"{node.get('package_name')}_{name}")
            stored = (database * (database != home), schema, identifier)
            self._names[key] = own
            self._file.declare(table or stored_table(own, stored))
            self._project.place(own, (database, schema, identifier))

    def _table_of(self, user: Entry, reference: Reference) -> str:
        return self._names[self._key_of(user, reference)]

    def _key_of(self, user: Entry, reference: Reference) -> str:
        def fits(node: Entry) -> bool:
            version = node.get("version", str)
            return (
                node.get("source_name") == reference.source
                and reference.package in (None, node.get("package_name"))
                and version == (reference.version or node.get("latest_version", str, version))
            )

        found = [key for key in self._by_name.get(reference.name, ()) if fits(self._tables[key])]
        if not found:
            raise UnsupportedError(f"the manifest has no table `{reference.name}`")
        return next((key for key in _parents(user) if key in found), found[0])

    @contextmanager
    def _rule(
        self, table: str, construct: str, written: object, name: str, line: int | None
    ) -> Iterator[ImportedRule]:
        """dbt has taken the project, so what we cannot read is no fault of the file."""
        with self._file.rule(table, construct, written, name=name, line=line) as rule:
            try:
                yield rule
            except MalformedError as error:
                raise UnsupportedError(without_hint(error)) from None

    def read(self) -> None:
        for key, node in self._nodes.items():
            with self._file.part():
                if _is_enabled(node):
                    self._read_node(key, node)
        for test in filter(_is_enabled, _nodes(self._document, "unit_tests").values()):
            table = next(filter(None, map(self._names.get, _parents(test))), test.require("model"))
            add_unit_test(self._file, table, test.require("name", str), test.line)

    def _read_node(self, key: str, node: Entry) -> None:
        if node.get("resource_type") == "test":
            self._read_test(node)
        elif key in self._names:
            opened = partial(self._rule, self._names[key])
            if "source_name" in node:
                title = f"{node.get('source_name')}_{node.get('name')}"
                freshness.add_freshness(self._project, opened, title, node.value, node.line)
            elif node.child("contract").get("enforced"):
                columns, tables = _nodes(node, "columns"), partial(self._table_of, node)
                add_contract(
                    self._project, tables, opened, self._names[key], node, [*columns.values()]
                )

    def _subject(self, test: Entry, model: object) -> str | None:
        """The key of the table that a generic test is about."""
        if (attached := test.get("attached_node")) in self._tables:
            return str(attached)
        try:
            reference = self._project.resolved(model)
            return self._key_of(test, reference) if isinstance(reference, Reference) else None
        except UnsupportedError:
            return None

    def _read_test(self, test: Entry) -> None:
        generic, config = test.child("test_metadata"), test.child("config")
        package, macro = generic.get("namespace", str, "dbt"), generic.get("name", str)
        kind = "singular" if macro is None else f"{package}.{macro}".removeprefix("dbt.")
        given = dict(generic.child("kwargs").value)
        subject = self._subject(test, given.pop("model", None))
        tables = [key for key in (subject, *_parents(test)) if key in self._tables]
        query = test.get("compiled_code", str) or test.get("compiled_sql", str)
        written = {kind: given} if macro else test.get("original_file_path")
        table = self._names[str(tables[0])] if tables else test.require("name", str)
        with self._rule(table, kind, written, test.require("name", str), test.line) as rule:
            rule.description = test.get("description", str)
            rule.tags = as_tags(test.get("tags"))
            thresholds = Thresholds.of(config)
            rule.severity = thresholds.severity
            try:
                self._refuse_own_meaning(rule, given, config, has_query=bool(query))
                if any(_is_ephemeral(self._tables[str(key)]) for key in tables):
                    raise UnsupportedError("an ephemeral model has no table")
                add_generic_test(rule, self._project, partial(self._table_of, test), given, config)
            except IncqlError as error:
                if not query:
                    raise UnsupportedError(
                        without_hint(error), hint=error.hint or COMPILE_HINT
                    ) from None
                if "sql_header" in config:
                    raise
                compiled = self._project.query(rule.table, query)
                rule.table = compiled.table
                rule.add_all(thresholds.of_query(self._project, compiled))

    def _refuse_own_meaning(
        self, rule: ImportedRule, given: Mapping[str, Any], config: Entry, *, has_query: bool
    ) -> None:
        """Where only the compiled SQL says what dbt would run."""
        if rule.construct == "singular":
            raise UnsupportedError(f"the manifest has no SQL for {rule.written}")
        macros = {f"test_{rule.construct.rpartition('.')[2]}"} if rule.construct in TESTS else set()
        macros |= {"get_where_subquery"} if config.get("where") else set()
        for name in sorted(macros & self._replaced):
            raise UnsupportedError(f"the project has its own macro `{name}`")
        # A `fail_calc` may read any column of the macro's query.
        has_own_calc = Thresholds.of(config).has_own_calc(ROW_COUNT)
        sets_its_calc = rule.construct.removeprefix("dbt_utils.") in OF_DBT_UTILS
        if has_query and (_VARIABLE.search(str(given)) or (has_own_calc and not sets_its_calc)):
            raise UnsupportedError("it has a variable, or counts in its own way")


def _parents(node: Entry) -> list[str]:
    return list(map(str, node.child("depends_on").get("nodes", as_list, [])))


def read(document: Mapping[str, object], file: RuleFile) -> None:
    manifest = Entry(document)
    if "manifest" not in manifest.child("metadata").require("dbt_schema_version", str):
        raise MalformedError("of the files that dbt writes, only manifest.json has rules", None)
    _Reader(manifest, file).read()
