"""The foreign keys of an object and of its properties."""

from __future__ import annotations

from incql.checks.arguments import relation
from incql.checks.catalogue.keys import references
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.odcs.contract import Contract, Element
from incql.importers.rule_file import ImportedRule
from incql.importers.scalars import as_names, as_text
from incql.ir.errors import UnsupportedError


def _resolved(contract: Contract, references: list[str], own: Element | None) -> list[Element]:
    found = []
    for each in references:
        element = contract.referred_to(each) or (own and own.find(each))
        if element is None:
            raise UnsupportedError(f"`{each}` is no property of this contract")
        if element.is_in_list:
            raise no_counterpart("a key among the items of an array")
        found.append(element)
    if len({element.table for element in found}) != 1:
        raise UnsupportedError("the parts of a key must be properties of one object")
    return found


def _add(contract: Contract, owner: Element, stated: Entry, rule: ImportedRule) -> None:
    if (kind := stated.get("type", as_text, "foreignKey")) != "foreignKey":
        raise no_counterpart(f"a relationship of the type `{kind}`")
    if owner.is_in_list:
        raise no_counterpart("a key among the items of an array")
    keys = [owner]
    if owner.path is None:
        keys = _resolved(contract, stated.require("from", as_names), owner)
        rule.name += f":{','.join(str(key.path) for key in keys)}"
    targets = _resolved(contract, stated.require("to", as_names), None)
    if len(keys) != len(targets):
        raise MalformedError("`from` and `to` differ in length", stated.line)
    rule.table, rule.description = keys[0].table, stated.get("description", str)
    parent = relation(targets[0].table)
    rule.add(references([key.cell for key in keys], parent, [each.cell for each in targets]))


def add_relationships(contract: Contract, table: Element) -> None:
    for owner in (table, *table.properties()):
        for stated in owner.entry.children("relationships"):
            with contract.rule(owner, "relationships", stated.value, stated.line) as rule:
                _add(contract, owner, stated, rule)
