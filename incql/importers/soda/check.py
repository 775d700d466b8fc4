"""One check of a file: its line, its settings, and the table and filter of its section."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from incql.checks.arguments import text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.frame.column import ColumnExpr, col
from incql.importers.documents import content_of, text_of
from incql.importers.entries import Entry
from incql.importers.queries import dialect_of, query_check, quoted_table, sql_expression
from incql.importers.rule_file import RuleFile, Table
from incql.importers.soda.thresholds import Zone, alarms
from incql.importers.soda.variables import Variables
from incql.ir.catalog import CatalogTable
from incql.ir.errors import UnsupportedError

NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[^\s<>=()\[\],"`])+"""
ONE_PLACE = "a check has its threshold in its line, or `warn` and `fail`, and not both"


def names_in(listed: str) -> list[str]:
    return re.findall(NAME, listed)


def unquoted(name: str) -> str:
    return name[1:-1] if re.fullmatch(r'"[^"]+"|`[^`]+`|\[[^\]]+\]', name) else name


def expression(sql: str) -> ColumnExpr:
    return sql_expression(sql, dialect_of(sql))


def column(name: str) -> ColumnExpr:
    """Soda pastes it into SQL, so that a cast serves too."""
    return expression(name) if "::" in name and unquoted(name) == name else col(unquoted(name))


@frozen(eq=False)
class Scan:
    """What the sections of a file share. Tables, filters and columns are known in lower case."""

    file: RuleFile
    variables: Variables
    filters: dict[tuple[str, str], str]
    configurations: dict[tuple[str, str], dict[str, object]]

    def table(self, written: str) -> str:
        """The name by which `--data` binds it."""
        stored = re.sub(r"\[([^\]]+)\]", r'"\1"', written)
        name = ".".join(CatalogTable(stored).parts)
        for known in self.file.tables:
            if known.casefold() == name.casefold():
                return known
        is_plain = stored == name and "." not in name
        self.file.declare(Table(name, location=None if is_plain else stored))
        return name

    def filter(self, table: str, name: str | None) -> str | None:
        if name is None:
            return None
        if (where := self.filters.get((table, name))) is None:
            raise UnsupportedError(f"the file has no `filter {table} [{name}]`")
        return self.variables.in_sql(where)

    def rows(self, table: str, *conditions: str | None) -> str:
        """What follows FROM in a query."""
        location = self.file.tables[table].location or table
        where = " AND ".join(f"({each}\n)" for each in conditions if each)
        return quoted_table(location, dialect_of(where)) + (f" WHERE {where}" if where else "")


@frozen(eq=False)
class Check:
    """`partition` names the filter of its section."""

    scan: Scan
    table: str
    partition: str | None
    stated: Entry

    def sql(self, key: str) -> str | None:
        written = self.stated.get(key, text)
        return None if written is None else self.scan.variables.in_sql(written.strip())

    def own_query(self, name: str) -> str | None:
        """That of `NAME query` or `NAME sql_file`, without its last semicolon."""
        query = self.sql(f"{name} query")
        if query is None and (path := self.stated.get(f"{name} sql_file", text)):
            query = self.scan.variables.in_sql(self._sql_file(path.strip()))
        return query and query.strip().rstrip(";")

    def _sql_file(self, name: str) -> str:
        path = Path(self.scan.file.path).parent / name
        if path.suffix.lower() != ".sql" or not path.is_file():
            raise UnsupportedError(f"there is no SQL file `{name}` beside the checks")
        try:
            return text_of(content_of(path), name)
        except OSError as error:
            raise UnsupportedError(f"`{name}` cannot be read: {error.strerror}") from None

    @property
    def filters(self) -> list[str]:
        both = self.scan.filter(self.table, self.partition), self.sql("filter")
        return [each for each in both if each]

    def scoped(self, check: QualityAssertion) -> QualityAssertion:
        for each in self.filters:
            check = check.where(expression(each))
        return check

    def holds(self, condition: ColumnExpr) -> QualityAssertion:
        return self.scoped(satisfies(condition))

    def rows(self, *conditions: str) -> str:
        return self.scan.rows(self.table, *self.filters, *conditions)

    def query(self, sql: str, condition: ColumnExpr | None = None) -> QualityAssertion:
        return query_check(self.scan.file, self.table, sql, condition)

    def configured(self, name: str) -> Mapping[str, object]:
        """What `configurations for` says of a column."""
        return self.scan.configurations.get((self.table, unquoted(name).casefold()), {})

    def alarms(self) -> dict[str, str]:
        return alarms(self.stated, self.scan.variables.filled)

    def passing(self, threshold: str | None, default: str | None = None) -> dict[str, Zone]:
        """By level, the values that pass. A threshold in the line leaves no room for others."""
        stated = self.alarms()
        if threshold and stated:
            raise UnsupportedError(ONE_PLACE)
        if stated:
            return {level: ~Zone.of(each) for level, each in stated.items()}
        if (threshold := threshold or default) is None:
            raise UnsupportedError("the check has no threshold, and no `warn` or `fail`")
        return {"fail": Zone.of(threshold)}
