"""Giving the tables of an author's query plain names, so that relations can be bound to them."""

from __future__ import annotations

import re
from collections.abc import Callable

import sqlglot
from sqlglot import exp

from incql.sql.queries import is_defined_above
from incql.sql.statements import statements


def _spelled(name: str, dialect: str) -> str:
    reserved = sqlglot.Dialect.get_or_raise(dialect).tokenizer_class.KEYWORDS
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name.upper() not in reserved
    return exp.to_identifier(name, quoted=not is_plain).sql(dialect)


def with_plain_tables(
    text: str, dialect: str, relation_of: Callable[[tuple[str, ...]], str]
) -> tuple[str, dict[str, str]]:
    """The query, changed only in its tables' names, and the relation that each stands for.

    `relation_of` tells the relation from the parts of a table's name.
    """
    trees = statements(text, dialect)
    defined = {each.alias.lower() for tree in trees for each in tree.find_all(exp.CTE)}
    tables = [
        table
        for tree in trees
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier)
        and isinstance(table.parts[0], exp.Identifier)
        and (table.db or not is_defined_above(table, table.name.casefold()))
    ]
    bound: dict[str, str] = {}
    pieces, end = [], 0
    for table in sorted(tables, key=lambda each: each.this.meta["start"]):
        relation, name = relation_of(tuple(part.name for part in table.parts)), table.name.lower()
        while name in defined or bound.get(name, relation) != relation:
            name += "_"
        bound[name] = relation
        first, last = table.parts[0].meta["start"], table.this.meta
        is_renamed = name != table.name.lower() and not table.alias
        alias = f" AS {text[last['start'] : last['end'] + 1]}" * is_renamed
        pieces += [text[end:first], _spelled(name, dialect), alias]
        end = last["end"] + 1
    return "".join([*pieces, text[end:]]).strip(), bound
