"""The sections of a file, and the tables that their checks are of."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from incql.checks.arguments import text
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.queries import dialect_of, table_named, tables_of
from incql.importers.rule_file import ImportedRule, RuleFile
from incql.importers.soda import validity
from incql.importers.soda.check import NAME, Check, Scan, unquoted
from incql.importers.soda.checks import HARMLESS, checks_of, split_item
from incql.importers.soda.variables import Variables
from incql.ir.errors import IncqlError, UnsupportedError
from incql.syntax.program import DATA

_HEADER = re.compile(
    rf"(?P<kind>checks for|filter|configurations for) (?P<table>{NAME})"
    r"(?: \[?(?P<filter>[^\]]+)\]?)?"
)
# These judge nothing.
_REPORTS = ("variables", "profile columns", "discover ", "sample ")
_HINTS = {"dataset": "it belongs to a data contract, and only SodaCL 3 is read"}
Items = list[tuple[object, int | None]]


class Sections:
    def __init__(self, document: Mapping[str, object], file: RuleFile) -> None:
        self._top, self._file = Entry(document), file
        self._scan = Scan(file, Variables(file, self._top.child("variables").value), {}, {})
        # By the header of each section of checks: its table and filter, or why it has none.
        self._places: dict[str, tuple[str, str | None] | IncqlError] = {}

    def read(self) -> None:
        """All tables and filters are known before any check."""
        headers = [each for each in self._top if not each.startswith(_REPORTS)]
        for step in (self._declare, self._add_section):
            for header in headers:
                with self._file.part():
                    step(header)

    def _declare(self, header: str) -> None:
        try:
            found = _HEADER.fullmatch(" ".join(self._scan.variables.filled(header).split()))
            if found is None:
                raise no_counterpart(f"the section `{header}`", _HINTS.get(header))
            table = self._scan.table(found["table"])
        except IncqlError as error:
            self._places[header] = error
            return
        if found["kind"] == "checks for":
            self._places[header] = table, found["filter"]
        elif found["kind"] == "filter":
            where = self._top.child(header).require("where", text)
            self._scan.filters[table, found["filter"]] = where
        else:
            self._configure(table, self._top.child(header))

    def _configure(self, table: str, stated: Entry) -> None:
        for key in stated:
            setting, _, name = key.partition(" for ")
            if setting not in validity.KEYS or not name:
                fault = f"`{key}` must be like `valid values for status`"
                raise MalformedError(fault, stated.line_of(key))
            place = table, unquoted(name.strip()).casefold()
            self._scan.configurations.setdefault(place, {})[setting] = stated.get(key)

    def _add_section(self, header: str) -> None:
        place = self._places.get(header)
        if header == "checks":
            self._add_checks(None, None, self._top.items(header))
        elif header.startswith(("for each dataset ", "for each table ")):
            self._add_for_each(header)
        elif isinstance(place, IncqlError):
            self._refuse(header, place)
        elif place is not None:
            self._add_checks(*place, self._top.items(header))

    def _refuse(self, header: str, reason: IncqlError) -> None:
        line, written = self._top.line_of(header), self._top.value[header]
        table = next((rule.table for rule in self._file.rules), next(iter(self._file.tables), DATA))
        with self._file.rule(
            table, "section", written, name=header.strip() or "section", line=line
        ):
            raise reason

    def _add_for_each(self, header: str) -> None:
        stated = self._top.child(header)
        listed = stated.items("datasets") + stated.items("tables")
        checks = stated.items("checks")
        try:
            tables = list(self._datasets([str(item) for item, _ in listed]))
            if not tables or not checks:
                raise UnsupportedError("the section has no dataset, or no check")
            stated.refuse_unread()
        except IncqlError as error:
            self._refuse(header, error)
            return
        for table in tables:
            self._add_checks(table, None, checks)

    def _datasets(self, listed: list[str]) -> Iterator[str]:
        """No database is asked for its tables, so a pattern chooses among `--param datasets`."""
        filled = list(map(self._scan.variables.filled, listed))
        out = [each.removeprefix("exclude ") for each in filled if each.startswith("exclude ")]
        named = [
            each.removeprefix("include ") for each in filled if not each.startswith("exclude ")
        ]
        patterns = [each for each in named if re.search("[%*]", each)] if named else ["%"]
        names = [each for each in named if each not in patterns]
        if patterns:
            if not self._scan.variables.is_set("datasets"):
                hint = "list those to choose from with --param datasets=orders,customers"
                raise UnsupportedError(f"`{patterns[0]}` needs the names of the tables", hint=hint)
            known = re.findall(NAME, self._scan.variables.value("datasets"))
            names += (each for each in known if _fits(each, patterns))
        yield from dict.fromkeys(self._scan.table(n.strip()) for n in names if not _fits(n, out))

    def _add_checks(self, table: str | None, partition: str | None, items: Items) -> None:
        """With no table, each check is of the first that its query reads."""
        shared: Mapping[str, object] = {}
        for item, line in items:
            if isinstance(item, Mapping) and list(item) == ["attributes"]:
                shared = Entry(item, line).child("attributes").value
                continue
            first = str(next(iter(item), "") if isinstance(item, Mapping) else item).strip()
            own = table or next(iter(self._file.tables), DATA)
            with self._file.rule(own, "check", item, name=first or "check", line=line) as rule:
                self._fill(rule, item, partition, shared, has_table=table is not None)

    def _fill(
        self,
        rule: ImportedRule,
        item: object,
        partition: str | None,
        shared: Mapping[str, object],
        *,
        has_table: bool,
    ) -> None:
        line, stated = split_item(item, rule.line)
        filled = self._scan.variables.filled
        rule.name = stated.get("name", str, "").strip() or rule.name
        rule.name = filled(rule.name).strip() or rule.name
        check = Check(self._scan, rule.table, partition, stated)
        if not has_table:
            rule.table = self._table_of_query(check, line)
            check = Check(self._scan, rule.table, partition, stated)
        attributes = {**shared, **stated.child("attributes").value}
        rule.construct, checks = checks_of(check, filled(line))
        stated.refuse_unread(*HARMLESS)
        for part, each in checks.items():
            rule.add(each.with_metadata(attributes) if attributes else each, part)

    def _table_of_query(self, check: Check, line: str) -> str:
        name = "fail" if line == "failed rows" else re.split(r"[^\w$]", line)[0]
        query = check.own_query(name) or ""
        if not (read := tables_of(query, dialect_of(query))):
            raise UnsupportedError("outside `checks for`, a check needs a query of some table")
        return table_named(self._file, "", read[0], is_exact=len(read[0]) > 1)


def _fits(name: str, patterns: list[str]) -> bool:
    globs = (each.strip().casefold().replace("%", "*").replace("_", "?") for each in patterns)
    return any(fnmatchcase(name.strip().casefold(), each) for each in globs)
