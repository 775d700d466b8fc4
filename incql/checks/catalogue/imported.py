"""Checks that carry the rules of other tools."""

from collections.abc import Mapping
from typing import Annotated

from incql.checks.arguments import Pairs, Text, optional, relation, text
from incql.checks.registry import check, condition_rule
from incql.checks.rules import NoRowsRule, QueryRule, UnsupportedRule
from incql.frame.column import ColumnExpr, as_field
from incql.ir.errors import DeclarationError


def _named_relations(given: object) -> Pairs:
    if not isinstance(given, Mapping | Pairs):
        raise DeclarationError("must map names to relations, such as {customers: customers}")
    return Pairs((text(name), relation(each)) for name, each in sorted(dict(given).items()))


@check
def sql_check(
    query: Text,
    condition: Annotated[ColumnExpr | None, optional(as_field), "FieldLike | None"] = None,
    alias: Text = "this",
    others: Annotated[Pairs | None, optional(_named_relations), "Mapping[str, Any] | None"] = None,
) -> QueryRule:
    """A SELECT from `alias`, the relation, gives no row, or rows that satisfy the condition."""
    if alias in dict(others or ()):
        raise DeclarationError(f"`{alias}` names the checked relation, and one of the others too")
    of_result = NoRowsRule() if condition is None else condition_rule(condition)
    return QueryRule(query, alias, dict(others or ()), of_result)


@check
def unsupported(reason: Text) -> UnsupportedRule:
    """Holds the place of a rule that cannot run. It is `unsupported` whatever the data."""
    return UnsupportedRule(reason)
