"""An assertion with `columns(…)` in it is a template for the checks of the matching columns."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.registry import definition_of
from incql.checks.suite import refuse_too_many
from incql.frame.column import ColumnExpr, col
from incql.ir.expressions import Column, Expr, rewriter, walk
from incql.ir.lists import leaves
from incql.ir.selectors import Selector
from incql.ir.types import Schema


def _parts(assertion: QualityAssertion) -> tuple[Any, ...]:
    given = (value for _, value in assertion.arguments)
    return (*given, assertion.filter, assertion.added_group_by, assertion.key)


def _uses(value: object, *, in_list: bool = False) -> Iterator[tuple[Selector, bool]]:
    """Each selector, and whether it stands there for a whole list."""
    if isinstance(value, tuple):
        for item in leaves(value):
            yield from _uses(item, in_list=True)
    elif isinstance(value, ColumnExpr):
        for node in walk(value.node):
            if isinstance(node, Selector):
                yield node, in_list and node is value.node and not node.each


def selectors_of(assertion: QualityAssertion) -> list[Selector]:
    return list(dict.fromkeys(found for part in _parts(assertion) for found, _ in _uses(part)))


def instances_of(assertion: QualityAssertion, schema: Schema) -> list[QualityAssertion]:
    """The checks that it makes for a relation. One with no selector is its only instance."""
    uses = [use for part in _parts(assertion) for use in _uses(part)]
    if not uses:
        return [assertion]
    matches = {selector: selector.chosen_from(schema) for selector, _ in uses}
    looped = list(dict.fromkeys(selector for selector, is_list in uses if not is_list))
    refuse_too_many(math.prod(len(matches[selector]) for selector in looped))
    return [
        _instance(assertion, matches, dict(zip(looped, turn, strict=True)))
        for turn in itertools.product(*map(matches.__getitem__, looped))
    ]


def _instance(
    template: QualityAssertion,
    matches: Mapping[Selector, Sequence[str]],
    turn: Mapping[Selector, str],
) -> QualityAssertion:
    def column(node: Expr) -> Expr | None:
        return Column(turn[node]) if isinstance(node, Selector) else None

    def spliced(item: object) -> list[Any]:
        node = item.node if isinstance(item, ColumnExpr) else None
        if isinstance(node, Selector) and not node.each:
            return list(map(col, matches[node]))
        return [filled(item)]

    def filled(value: Any) -> Any:
        if isinstance(value, ColumnExpr):
            return ColumnExpr(rewriter(column)(value.node), value.output_name)
        if isinstance(value, tuple) and any(_uses(value)):
            items = [each for item in value for each in spliced(item)]
            # `[c, .id]` names `id` twice in one of its turns.
            once = {
                each.node if isinstance(each, ColumnExpr) else repr(each): each for each in items
            }
            return type(value)(once.values())
        return value

    made = definition_of(template).declare(**{k: filled(v) for k, v in template.arguments})
    name = template.name if template.is_named else made.name
    for selector, chosen in turn.items():
        if template.is_named and selector.name in name:
            name = name.replace(selector.name, chosen)
        elif template.is_named or chosen not in made.subject:
            name = f"{name}:{chosen}"
    return evolve(
        template,
        name=name,
        target=made.target,
        arguments=made.arguments,
        subject=made.subject,
        expression=made.expression,
        group_by=(*made.group_by, *filled(template.added_group_by)),
        filter=filled(template.filter),
        key=filled(template.key),
    )
