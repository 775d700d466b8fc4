"""The rules that a `schema.yml` states."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from attrs import frozen

from incql.frame.step_arguments import listed
from incql.importers.dbt import freshness
from incql.importers.dbt.contracts import add_contract
from incql.importers.dbt.data_test import truth
from incql.importers.dbt.generic_tests import COMPILE_HINT, add_generic_test, resolved_entry
from incql.importers.dbt.jinja import Reference, has_jinja, typed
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
from incql.importers.placed import Numeral
from incql.importers.rule_file import ImportedRule, RuleFile
from incql.importers.scalars import as_names, as_tags
from incql.ir.errors import IncqlError, UnsupportedError, without_hint

_MODELS = ("models", "seeds", "snapshots")
_SECTIONS = (*_MODELS, "sources", "unit_tests", "exposures", "semantic_models", "macros")
# A test's settings, which older files have among its arguments.
_DECIDING = ("severity", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc")
_OTHER_SETTINGS = (
    *("tags", "meta", "store_failures", "store_failures_as"),
    *("database", "schema", "alias"),
)
_TESTS = ("tests", "data_tests")
_LIKE_TESTS = re.compile(r"(?i)(data[-_ ]?)?tests?")
_REF = re.compile(r"""ref\(\s*\\?["'](\w+)""")


def recognizes(document: Mapping[str, object]) -> bool:
    is_another = "resources" in document
    return not is_another and any(isinstance(document.get(each), list) for each in _SECTIONS)


def _setting(key: str, *owners: Entry) -> Any:
    """Newer files have it under `config`. The first owner that states it decides."""
    places = (place for owner in owners for place in (owner.child("config"), owner))
    return next((place.get(key) for place in places if key in place), None)


def _map_setting(key: str, *owners: Entry) -> Entry:
    return Entry(_setting(key, *owners) or {}, owners[0].line_of(key), f"`{key}`")


def _as_dbt_reads(value: Any) -> Any:
    """To its YAML, `1.10` is 1.1 and `010` is 8."""
    if isinstance(value, list):
        return list(map(_as_dbt_reads, value))
    if isinstance(value, Numeral):
        import yaml

        return yaml.safe_load(value)
    return value


def _default_name(kind: str, owner: _Owner, given: Mapping[str, Any]) -> str:
    """The name that dbt makes, so that its selectors and logs still fit."""
    package, _, test = kind.rpartition(".")
    values = (given[key] for key in sorted(given))
    parts = (p for v in values for p in (v.values() if isinstance(v, dict) else listed(v)))
    arguments = "__".join(re.sub(r"\W+", "_", str(part), flags=re.ASCII) for part in parts)
    start = filter(None, (package, "source" * owner.is_source, test, owner.title))
    return f"{'_'.join(start)}_{arguments}"


@frozen
class _Owner:
    """A table, with the entries whose settings hold for its rules, the nearest first."""

    table: str
    title: str
    entries: Sequence[Entry]
    is_source: bool = False


class _Reader:
    def __init__(self, document: Entry, file: RuleFile) -> None:
        self._document, self._file = document, file
        self._project = Project(file, str(file.parameter("target.type", "duckdb")))
        self._tables: dict[Reference, str] = {}
        self._taken = set(_REF.findall(repr(document.value)))

    def _table_of(self, reference: Reference) -> str:
        """One that the file does not describe is where dbt puts it by default."""
        name, source, version = reference.name, reference.source, reference.version
        key = Reference(name, source, version=version)
        if key not in self._tables and source is None:
            return name if version is None else f"{name}_v{version}"
        if key not in self._tables:
            self._tables[key] = free_name(self._taken, name, f"{source}_{name}")
            self._file.declare(stored_table(self._tables[key], (source, name)))
        return self._tables[key]

    def _place(self, written: object) -> object:
        """What is not resolved stays as written, and so names no table by chance."""
        with suppress(IncqlError):
            return self._project.resolved(written)
        return written

    def read(self) -> None:
        # Every table is declared before a test can refer to it.
        models: list[tuple[_Owner, list[Entry]]] = []
        sources: list[_Owner] = []
        for section in _MODELS:
            for written, line in self._document.items(section):
                with self._file.part():
                    models += self._versions(Entry(written, line, f"each item of `{section}`"))
        with self._file.part():
            sources += self._sources()
        for owner, columns in models:
            with self._file.part():
                self._read_model(owner, columns)
        for owner in sources:
            with self._file.part():
                self._read_source(owner)
        for test in self._document.children("unit_tests"):
            if self._is_enabled([test]):
                name, model = test.require("name", str), test.require("model", str)
                add_unit_test(self._file, self._table_of(Reference(model)), name, test.line)

    def _versions(self, model: Entry) -> Iterator[tuple[_Owner, list[Entry]]]:
        name, columns = model.require("name", str), list(model.children("columns"))
        self._taken.add(name)
        versions = {each.require("v", str): each for each in model.children("versions")}
        if not versions:
            self._file.declare(stored_table(name, [self._place(_setting("alias", model)) or name]))
            yield _Owner(name, name, [model]), columns
            return
        highest = max(versions, key=lambda v: (len(v), v))
        self._tables[Reference(name)] = f"{name}_v{model.get('latest_version', str, highest)}"
        for number, version in versions.items():
            table = f"{name}_v{number}"
            self._taken.add(table)
            self._file.declare(
                stored_table(table, [self._place(_setting("alias", version)) or table])
            )
            yield _Owner(table, table, [version, model]), _columns_of(version, columns)

    def _sources(self) -> Iterator[_Owner]:
        sources = self._document.children("sources")
        pairs = [(table, source) for source in sources for table in source.children("tables")]
        times = Counter(table.require("name", str) for table, _ in pairs)
        for table, source in pairs:
            name, of = table.require("name", str), source.require("name", str)
            own = source_name(self._taken, of, name, is_alone=times[name] == 1)
            self._tables[Reference(name, of)] = own
            schema = self._place(source.get("schema", default=of))
            identifier = str(self._place(table.get("identifier", default=name)))
            meta = {**_map_setting("meta", source).value, **_map_setting("meta", table).value}
            self._file.declare(
                external_table(own, str(schema), identifier, meta)
                or stored_table(own, (self._place(source.get("database")), schema, identifier))
            )
            yield _Owner(own, f"{of}_{name}", [table, source], is_source=True)

    def _enabled(self, entries: Sequence[Entry]) -> bool:
        """Raises where the Jinja of `enabled` is not resolved."""
        stated = _setting("enabled", *entries)
        return stated is None or truth(typed(self._project.resolved(stated)))

    def _is_enabled(self, entries: Sequence[Entry]) -> bool:
        """What may be enabled is, so that its rules can say what is not known."""
        with suppress(UnsupportedError):
            return self._enabled(entries)
        return True

    @contextmanager
    def _rule(
        self, owner: _Owner, construct: str, written: object, name: str, line: int | None
    ) -> Iterator[ImportedRule]:
        with self._file.rule(owner.table, construct, written, name=name, line=line) as rule:
            yield rule
            self._enabled(owner.entries)

    def _read_model(self, owner: _Owner, columns: list[Entry]) -> None:
        if not self._is_enabled(owner.entries):
            return
        own = next((e for e in owner.entries if {*_TESTS} & {*e}), owner.entries[0])
        self._read_tests(owner, own, columns)
        contract = _map_setting("contract", *owner.entries)
        enforced = Entry({"enabled": contract.get("enforced", default=False)})
        if self._is_enabled([enforced]):
            constrained = next((e for e in owner.entries if "constraints" in e), owner.entries[0])
            opened = partial(self._rule, owner)
            add_contract(self._project, self._table_of, opened, owner.table, constrained, columns)

    def _read_source(self, owner: _Owner) -> None:
        if not self._is_enabled(owner.entries):
            return
        table = owner.entries[0]
        self._read_tests(owner, table, list(table.children("columns")))
        stated: dict[str, Any] = {}
        for place in (
            p for entry in reversed(owner.entries) for p in (entry, entry.child("config"))
        ):
            _inherit_freshness(stated, place.value)
        opened = partial(self._rule, owner)
        line = table.line_of("freshness")
        freshness.add_freshness(self._project, opened, owner.title, stated, line)

    def _read_tests(self, owner: _Owner, own: Entry, columns: Sequence[Entry]) -> None:
        for entry in (own, *columns):
            self._refuse_mistyped_tests(owner, entry)
            for written, line in (*entry.items("tests"), *entry.items("data_tests")):
                with self._file.part():
                    self._read_test(owner, None if entry is own else entry, written, line)

    def _refuse_mistyped_tests(self, owner: _Owner, entry: Entry) -> None:
        """dbt passes over them, and their author believes that they hold."""
        for place, known in ((entry, _TESTS), (entry.child("config"), ())):
            for key in filter(_LIKE_TESTS.fullmatch, place.unread(*known)):
                name = f"{key}_{entry.get('name', str, owner.title)}"
                with self._rule(owner, key, place.value[key], name, place.line_of(key)):
                    raise UnsupportedError(
                        f"dbt runs no tests under this `{key}`",
                        hint="write `data_tests`, in line with `name`",
                    )

    def _read_test(
        self, owner: _Owner, column: Entry | None, written: object, line: int | None
    ) -> None:
        kind, stated = _kind_and_keys(written, line)
        given = {key: stated.get(key) for key in stated if key != "arguments"}
        given |= stated.child("arguments").value
        config = dict(Entry(given.pop("config", None) or {}, line, "`config`").value)
        outside = {key: given.pop(key, None) for key in (*_DECIDING, *_OTHER_SETTINGS)}
        config |= {key: value for key, value in outside.items() if value is not None}
        if not self._is_enabled([Entry(config)]):
            return
        if column is not None:
            name = column.require("name", str)
            is_quoted = truth(column.get("quote"))
            given["column_name"] = self._project.quoted(name) if is_quoted else name
        title, description = given.pop("name", None), given.pop("description", None)
        given = {key: _as_dbt_reads(value) for key, value in given.items()}
        title = _default_name(kind, owner, given) if title is None else str(title)
        with self._rule(owner, kind.removeprefix("dbt."), written, title, line) as rule:
            inherited = [*filter(None, [column]), *(owner.entries if owner.is_source else ())]
            tags = (config.pop("tags", None), *(_setting("tags", each) for each in inherited))
            rule.tags = [tag for each in tags for tag in as_tags(self._place(each))]
            if isinstance(description, str) and not has_jinja(description):
                rule.description = description
            deciding = {key: config[key] for key in (*_DECIDING, "sql_header") if key in config}
            try:
                settings = resolved_entry(self._project, deciding, line)
                rule.severity = Thresholds.of(settings).severity
                add_generic_test(rule, self._project, self._table_of, given, settings)
            except MalformedError:
                raise
            except IncqlError as error:
                raise UnsupportedError(
                    without_hint(error), hint=error.hint or COMPILE_HINT
                ) from None


def _kind_and_keys(written: object, line: int | None) -> tuple[str, Entry]:
    test = Entry({written: {}} if isinstance(written, str) else written, line, "a test")
    if "test_name" in test:
        others = {key: value for key, value in test.value.items() if key != "test_name"}
        return test.require("test_name", str), Entry(others, line)
    if len(test.value) != 1:
        raise MalformedError("a test has one key, its name; indent its arguments under it", line)
    [kind] = test
    return kind, test.child(kind)


def _columns_of(version: Entry, inherited: list[Entry]) -> list[Entry]:
    """Those of the model that the version includes, and its own, which replace them."""
    stated = list(version.children("columns"))
    choice = next((each for each in stated if "name" not in each), Entry({}))
    included, excluded = choice.get("include", as_names, ["*"]), choice.get("exclude", as_names, [])
    kept = [
        column
        for column in inherited
        if (included in (["all"], ["*"]) or column.get("name", str) in included)
        and column.get("name", str) not in excluded
    ]
    return list({c.get("name", str): c for c in (*kept, *stated) if "name" in c}.values())


def _inherit_freshness(stated: dict[str, Any], nearer: Mapping[str, Any]) -> None:
    """Each level is inherited on its own, and null switches it, or all freshness, off."""
    if "freshness" in nearer:
        own, inherited = nearer["freshness"], stated.get("freshness")
        are_maps = isinstance(own, dict) and isinstance(inherited, dict)
        stated["freshness"] = {**stated["freshness"], **own} if are_maps else own
    ways = {key: nearer.get(key) for key in ("loaded_at_field", "loaded_at_query")}
    if ways.keys() & nearer.keys():
        stated |= ways


def read(document: Mapping[str, object], file: RuleFile) -> None:
    _Reader(Entry(document), file).read()
