"""A model's enforced contract: its columns, their types, and its constraints."""

from __future__ import annotations

import re
from collections.abc import Sequence

from incql.checks.arguments import relation
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.keys import primary_key, references, unique
from incql.checks.catalogue.presence import not_null
from incql.checks.catalogue.schema import has_columns
from incql.importers.dbt.data_test import DataTest, values_of
from incql.importers.dbt.generic_tests import resolved_entry
from incql.importers.dbt.project import Project, RuleOpener, Tables
from incql.importers.dbt.schema_tests import of_type
from incql.importers.entries import Entry, no_counterpart
from incql.importers.scalars import as_list


def add_contract(
    project: Project,
    tables: Tables,
    opened: RuleOpener,
    table: str,
    model: Entry,
    columns: Sequence[Entry],
) -> None:
    named = {column.require("name", str).strip('"`'): column for column in columns}
    with opened("contract", list(named), f"contract_{table}", model.line) as rule:
        rule.add(has_columns(list(named), exact=True))
    for name, column in named.items():
        if (written := column.get("data_type")) is not None:
            with opened(
                "contract", {name: written}, f"contract_{table}_{name}", column.line
            ) as rule:
                rule.add(of_type(project, name, [str(project.resolved(written))]))
    owners = [(model, None), *((column, name) for name, column in named.items())]
    for owner, name in owners:
        for each in owner.children("constraints"):
            keys = [name] if name else list(map(str, each.get("columns", as_list, [])))
            kind = str(each.require("type"))
            title = each.get("name", str, "_".join([kind, "constraint", table, *keys]))
            with opened("constraint", each.value, title, each.line) as rule:
                given = resolved_entry(project, {**each.value, "columns": keys}, each.line)
                rule.add(_constraint(kind, DataTest(project, tables, rule.table, given, None)))


def _constraint(kind: str, stated: DataTest) -> QualityAssertion:
    keys = values_of(stated.columns("columns", is_quoted=True))
    match kind:
        case "not_null":
            return not_null(keys)
        case "unique":
            return unique(keys)
        case "primary_key":
            return primary_key(keys)
        case "check":
            return satisfies(stated.sql("expression").value)
        case "foreign_key" if "to" in stated.given:
            parent = relation(stated.other_table("to"))
            return references(keys, parent, values_of(stated.columns("to_columns")) or keys)
        case "foreign_key":
            written = re.fullmatch(r"([^()]+)\((.+)\)\s*", stated.given.require("expression", str))
            if written is not None:
                parent = relation(stated.project.table_at(stated.table, written[1]))
                return references(keys, parent, values_of(stated.project.expressions(written[2])))
    raise no_counterpart(f"this constraint of the type `{kind}`")
