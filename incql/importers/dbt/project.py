"""What a dbt file's rules share: its variables, and the dialect of its SQL."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from attrs import frozen

from incql.frame.column import ColumnExpr, col, lit
from incql.importers.dbt.jinja import Reference, resolved, typed
from incql.importers.documents import content_of, document_of
from incql.importers.entries import no_counterpart
from incql.importers.queries import THIS, Query, sql_expression, table_named
from incql.importers.rule_file import ImportedRule, RuleFile, Table
from incql.ir.catalog import CatalogTable
from incql.ir.errors import IncqlError, UnsupportedError
from incql.ir.expressions import Literal, has_aggregate
from incql.ir.printing import shortened
from incql.sql import rewriting
from incql.sql.parse import DIALECTS

_DIALECTS_OF_ADAPTERS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}
_NAME = re.compile(r"[^\W\d]\w*")
_UNSET = object()
Tables = Callable[[Reference], str]
# Opens a rule of one table, given its construct, what is written, its name and its line.
RuleOpener = Callable[[str, object, str, int | None], AbstractContextManager[ImportedRule]]


@frozen(eq=False)
class Sql:
    """An expression of the file. `text` is written anew from its tree, and so is safe to embed."""

    text: str
    value: ColumnExpr

    def __str__(self) -> str:
        return self.text

    @property
    def constant(self) -> object:
        return self.value.node.value if isinstance(self.value.node, Literal) else None

    @property
    def is_aggregate(self) -> bool:
        return has_aggregate(self.value.node)

    @property
    def is_number(self) -> bool:
        return type(self.constant) in (int, Decimal)


class Project:
    def __init__(self, file: RuleFile, adapter: str) -> None:
        self.file, self.adapter = file, adapter
        named = _DIALECTS_OF_ADAPTERS.get(adapter, adapter)
        # That of the file's SQL, and that of the SQL which is made from it.
        self._own = named if rewriting.is_dialect(named) else "duckdb"
        alike = "spark" if named == "databricks" else named
        self.dialect = alike if alike in DIALECTS else "duckdb"
        self.is_our_engine = self._own in (*DIALECTS, "databricks", "trino")
        self._placed: dict[tuple[str, ...], str] = {}

    @cached_property
    def _project_variables(self) -> Mapping[Any, object]:
        above = (each / "dbt_project.yml" for each in Path(self.file.path).resolve().parents)
        if (path := next(filter(Path.is_file, above), None)) is None:
            return {}
        try:
            stated: Any = document_of(content_of(path), str(path))
        except (OSError, IncqlError) as error:
            raise UnsupportedError(f"the project's variables cannot be read: {error}") from None
        match stated:
            case {"name": str(name), "vars": {**variables}}:
                own = variables.get(name)
                return variables | (own if isinstance(own, dict) else {})
        return {}

    def _variable(self, name: str, default: object = _UNSET) -> object:
        if not self.file.has_parameter(name) and name in self._project_variables:
            return resolved(self._project_variables[name], self._outer_variable)
        return self._outer_variable(name, default)

    def _outer_variable(self, name: str, default: object = _UNSET) -> object:
        is_needed = self.file.has_parameter(name) or default is _UNSET
        return typed(self.file.parameter(name)) if is_needed else default

    def resolved(self, value: object) -> Any:
        return resolved(value, self._variable)

    def translated(self, text: str) -> ColumnExpr:
        """SQL that was put together from `Sql`."""
        return sql_expression(text, self.dialect)

    def sql(self, written: object) -> Sql:
        """What dbt would paste into its query."""
        if isinstance(written, Reference | list | dict):
            raise UnsupportedError(f"`{shortened(str(written))}` is no SQL expression")
        text = rewriting.rewritten_expression(str(written), self._own, self.dialect)
        return Sql(text, self.translated(text))

    def column(self, written: object, *, is_quoted: bool = False) -> Sql:
        """A name, even one that is a keyword, or else an expression."""
        name = "" if isinstance(written, Reference | list | dict) else str(written)
        if (is_quoted and name) or _NAME.fullmatch(name):
            return Sql(rewriting.identifier_text(name, self.dialect, is_exact=is_quoted), col(name))
        return self.sql(written)

    def expressions(self, written: object, *, is_quoted: bool = False) -> list[Sql]:
        """What is pasted into a list may be several columns."""
        if is_quoted or not isinstance(written, str):
            return [self.column(written, is_quoted=is_quoted)]
        parts = [written] if re.search("[('\"`]", written) else written.split(",")
        return [self.column(part.strip()) for part in parts]

    def quoted(self, name: str) -> str:
        return rewriting.identifier_text(name, self._own, is_exact=True)

    def text(self, value: str) -> Sql:
        return Sql(rewriting.string_text(value, self.dialect), lit(value))

    def between_quotes(self, written: object) -> Sql:
        """dbt puts quotes around it and escapes nothing, so the warehouse's escapes hold."""
        text = str(written)
        if "\\" not in text or "'" in re.sub(r"''|\\.", "", text):
            return self.text(text.replace("''", "'"))
        return self.sql(f"'{text}'")

    def place(self, table: str, parts: Sequence[str]) -> None:
        """Compiled SQL names the table by these parts, or without the database."""
        for first in (0, 1):
            self._placed.setdefault(tuple(map(str.casefold, parts[first:])), table)

    def _table_at(self, own: str, parts: tuple[str, ...]) -> str:
        placed = own if parts == (THIS,) else self._placed.get(tuple(map(str.casefold, parts)))
        return placed or table_named(self.file, own, parts)

    def table_at(self, own: str, written: str) -> str:
        """The table that SQL names so, in a rule of the table `own`."""
        return self._table_at(own, tuple(CatalogTable(written.strip()).parts))

    def query(self, table: str, text: str) -> Query:
        """The project's own SQL. It is a query of `table`, if it reads that, else of another."""
        # Any other warehouse's rows come to DuckDB, which runs the query.
        if not self.is_our_engine:
            text = rewriting.rewritten_query(text, self._own, self.dialect)
        found = Query.of(text, self.dialect, partial(self._table_at, table), table)
        if found is None:
            raise UnsupportedError("the test's SQL reads no table", hint="run it with dbt")
        return found


def add_unit_test(file: RuleFile, table: str, name: str, line: int | None) -> None:
    with file.rule(table, "unit test", name, name=name, line=line):
        raise no_counterpart("a unit test, which runs a model's code,", "run it with dbt")


def stored_table(name: str, parts: Sequence[object]) -> Table:
    """`parts` name it in the database; those that are not known are None."""
    location = CatalogTable.of(str(part) for part in parts if part).name
    return Table(name, location=None if location == name else location)


def external_table(
    name: str, source: str, identifier: str, meta: Mapping[str, Any]
) -> Table | None:
    """The local file that dbt-duckdb reads as a source, where it is a plain path."""
    template = meta.get("external_location")
    if not isinstance(template, str):
        return None
    path = template.strip("'").replace("{name}", identifier).replace("{identifier}", identifier)
    path = path.replace("{schema}", source)
    return None if re.search(r"[({$]|://", path) else Table(name, "read", path)


def free_name(taken: set[str], *candidates: str) -> str:
    name = next((each for each in candidates if each not in taken), candidates[-1])
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def source_name(taken: set[str], source: str, table: str, *, is_alone: bool) -> str:
    """A source's table keeps its own name if no other table has it."""
    title = f"{source}_{table}"
    return free_name(taken, *([table] if is_alone else []), title, f"source_{title}")
