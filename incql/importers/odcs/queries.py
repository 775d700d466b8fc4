"""A quality rule in SQL: one query, whose first value is compared."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.counts import row_count
from incql.frame.column import call_function, col
from incql.importers.entries import Entry, no_counterpart
from incql.importers.odcs.contract import Contract, Element
from incql.importers.odcs.operators import Operators
from incql.importers.odcs.servers import with_variables
from incql.importers.odcs.types import PropertyType
from incql.importers.queries import (
    Parts,
    Query,
    has_namesake,
    sql_expression,
    table_named,
    tables_of,
)
from incql.importers.rule_file import ImportedRule
from incql.importers.scalars import as_name
from incql.ir.errors import IncqlError, UnsupportedError
from incql.sql import measuring, rewriting
from incql.sql.parse import DIALECTS

_OF_THE_SERVER = ("schema", "dataset", "project", "catalog", "database")
_OF_THE_OBJECT, _OF_THE_PROPERTY = ("object", "model", "table"), ("property", "field", "column")


def _filled(contract: Contract, element: Element, query: str) -> str:
    """Quotes around a placeholder are dropped, and the name gets its own where it needs them."""
    server = contract.server
    names = dict.fromkeys(_OF_THE_OBJECT, element.table)
    names |= {key: server.setting(key) or element.table for key in _OF_THE_SERVER}
    names |= dict.fromkeys(_OF_THE_PROPERTY, element.path) if element.path else {}

    def spelled(found: re.Match[str]) -> str:
        if found[1] in _OF_THE_PROPERTY and element.is_in_list:
            raise no_counterpart("a query about the items of an array")
        parts = [element.table] if found[1] in _OF_THE_OBJECT else names[found[1]].split(".")
        return ".".join(rewriting.identifier_text(part, server.written_dialect) for part in parts)

    filled = re.sub(rf"""["'`]?\$?\{{({"|".join(names)})\}}["'`]?""", spelled, query)
    return with_variables(contract.file, filled)


def _table(contract: Contract, own: str, read: list[Parts], parts: Parts) -> str:
    """A query names an object by either of its names, below any schema but not below two."""
    if len(parts) > 1 and has_namesake(parts, read):
        return table_named(contract.file, own, parts, is_exact=True)
    for each in contract.objects:
        stored = str(each.entry.get("physicalName", default=each.name)).rpartition(".")[2]
        if parts[-1].casefold() in (each.name.casefold(), stored.casefold()):
            return each.table
    return table_named(contract.file, own, parts)


def _of_rows(query: str, dialect: str, operators: Operators) -> QualityAssertion | None:
    """A plain count of rows needs no query of its own, and its rows then have addresses."""
    is_plain, where = measuring.counted_rows(query, dialect)
    if not is_plain or dialect not in DIALECTS:
        return None
    if where is None:
        return satisfies(operators.condition(row_count()))
    with suppress(IncqlError):
        condition = sql_expression(where, dialect)
        limited = operators.tolerating(satisfies(~condition))
        if limited is not None:
            return limited
        return satisfies(operators.condition(call_function("count_if", condition)))
    return None


def _keep_as_text(contract: Contract, table: str, query: str) -> None:
    """A query must see a string of digits as the string that the contract says it is."""
    declared, owner = contract.file.tables[table], contract.object_named(table)
    if owner is None or declared.reader == "table" or contract.server.format != "csv":
        return
    words = set(re.findall(r"\w+", query.casefold()))
    types = {
        str(each.path): "string"
        for each in owner.children()
        if str(each.path).casefold() in words
        and PropertyType(each, contract.server).kind == "string"
    }
    if types:
        earlier = declared.options.get("types") or {}
        options = {**declared.options, "types": {**earlier, **types}}  # type: ignore[dict-item]
        contract.file.declare(evolve(declared, options=options))


def add_query(contract: Contract, element: Element, stated: Entry, rule: ImportedRule) -> None:
    server = contract.server
    query = _filled(contract, element, stated.require("query", as_name))
    operators, dialect = Operators(stated), server.dialect
    if server.written_dialect != dialect:
        query = rewriting.rewritten_query(query, server.written_dialect, dialect)
    table_of = partial(_table, contract, element.table, tables_of(query, dialect))
    if (found := Query.of(query, dialect, table_of, rule.table)) is None:
        raise UnsupportedError("the query reads no table")
    rule.table = found.table
    if (check := _of_rows(found.text, dialect, operators)) is None:
        for table in found.tables.values():
            _keep_as_text(contract, table, found.text)
        first = evolve(found, text=measuring.first_value(found.text, dialect, "measured"))
        check = first.check(operators.condition(col("measured"))).allow_null(False)
    rule.add(check)
