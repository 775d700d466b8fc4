"""Evaluating a quality block into its assertions."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from attrs import evolve

from incql.checks.arguments import frozen_value, print_argument
from incql.checks.assertion import QualityAssertion
from incql.checks.other_relations import other_relations
from incql.checks.suite import flattened, refuse_too_many
from incql.frame.column import ColumnExpr, lit, value_list
from incql.frame.lazy import LazyFrame
from incql.frame.selectors import ColumnSelection
from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import DeclarationError
from incql.ir.printing import describe, shortened
from incql.syntax.expressions import Evaluator
from incql.syntax.ledger import Block, contents
from incql.syntax.placing import placed
from incql.syntax.trees import Node, lines_of
from incql.syntax.values import word_or_string
from incql.syntax.vocabulary import Place

Sources = tuple[LazyFrame, ...]
# Gathers the values that the lines of a block evaluate to.
Given = list[tuple[Node, object]]
_LINE_KEPT = 1_000
_PREFIXES: dict[str, Callable[[QualityAssertion], QualityAssertion]] = {
    "expect": lambda assertion: assertion.with_mode("observe"),
    "require": QualityAssertion.require,
    "quarantine": QualityAssertion.quarantine,
    "warn": lambda assertion: assertion.with_severity("warning"),
}


def labels(sources: Sources) -> str:
    return ", ".join(frame.label for frame in sources)


def refuse_other_source(checks: object, sources: Sources) -> None:
    """Each block among the checks must have these relations as its FROM, or none."""
    for block in contents(checks):
        if isinstance(block, Block) and block.sources and block.sources != sources:
            used = labels(sources) if sources else "a block with no FROM"
            raise DeclarationError(
                f"this block is FROM {labels(block.sources)}, and would be checked against {used}; "
                "give it no FROM to use it for several relations",
                code="block.other_source",
            )


def keyed(assertions: Sequence[QualityAssertion], key: Any) -> list[QualityAssertion]:
    """With the key on the addresses of each check that has rows, and no key of its own."""
    return [a if a.key or a.shape == "schema" else a.keyed_by(key) for a in assertions]


def evaluate_item(evaluator: Evaluator, line: Node, given: Given) -> list[QualityAssertion]:
    if line.data == "source":
        raise evaluator.script.error(
            line, "FROM must be the first line of its block, and come once"
        )
    with evaluator.at(line):
        return _Item(evaluator, line, given).assertions()


def evaluate_block(
    evaluator: Evaluator,
    node: Node,
    relation: Callable[[Node], LazyFrame],
    item: Callable[[Evaluator, Node, Given], list[QualityAssertion]] = evaluate_item,
    with_key: Callable[[Sequence[QualityAssertion], Any], list[QualityAssertion]] = keyed,
) -> Block:
    lines = lines_of(node)
    sources: Sources = ()
    key: Node | None = None
    if lines and lines[0].data == "source":
        parts: list[Any] = lines.pop(0).children[1:]
        *named, key = parts
        sources = tuple(relation(each) for each in named if each is not None)
    if not lines:
        raise DeclarationError("this block has no checks", code="suite.empty", status=422)
    assertions: list[QualityAssertion] = []
    given: Given = []
    for line in lines:
        assertions += item(evaluator, line, given)
        with evaluator.at(line):
            refuse_too_many(len(assertions))
    nested = [(line, value) for line, value in given if isinstance(value, Block)]
    if not sources and nested and len(nested) == len(given):
        sources = nested[0][1].sources
    for line, inner in nested:
        with evaluator.at(line):
            refuse_other_source(inner, sources)
    if key is not None:
        fields: list[Any] = key.children[1:]
        with evaluator.at(key):
            assertions = with_key(assertions, list(map(evaluator.value, fields)))
    block: Block = evaluator.made(node, Block(assertions, sources))
    return block


class _Item:
    """One line of a block."""

    def __init__(self, evaluator: Evaluator, node: Node, given: Given) -> None:
        self._evaluator = evaluator
        self._node = node
        self._given = given
        parts: list[Any] = node.children
        self._prefix, self._expression, self._where, self._group_by, self._loop, self._alias = parts

    def assertions(self) -> list[QualityAssertion]:
        made: list[tuple[QualityAssertion, object]] = []
        with closing(self._turns()) as turns:
            for value in turns:
                made += ((assertion, value) for assertion in self._declared())
                refuse_too_many(len(made))
        if not made:
            raise DeclarationError(
                "this line makes no check: its list is empty", code="suite.empty", status=422
            )
        if self._alias is None:
            return [assertion for assertion, _ in made]
        name = word_or_string(self._alias.children[1])
        if self._loop is None and len(made) == 1:
            return [made[0][0].named(name)]
        subjects = [assertion.subject or str(assertion.kind) for assertion, _ in made]
        if len(set(subjects)) < len(subjects) or not any(
            assertion.subject for assertion, _ in made
        ):
            # The checks are about the same fields, so the loop's values must tell them apart.
            subjects = [
                _spelled(value) if self._loop else assertion.name for assertion, value in made
            ]
        return [
            assertion.named(f"{name}:{subject}")
            for (assertion, _), subject in zip(made, subjects, strict=True)
        ]

    def _turns(self) -> Generator[object, None, None]:
        """Bind the variable of FOR to each of its values in turn."""
        if self._loop is None:
            yield None
            return
        _, variable, _, listed = self._loop.children
        scope, name = self._evaluator.scope, str(variable)
        with self._evaluator.at(listed):
            given = self._evaluator.evaluate(listed)
            for value in given if isinstance(given, ColumnSelection) else value_list(given):
                with self._evaluator.at(variable):
                    scope.define(name, value)
                yield value
                del scope.names[name]

    def _value(self, node: Node, place: Place = Place.VALUE) -> Any:
        value = self._evaluator.evaluate_for(place, node)
        self._evaluator.host.ledger.settle(value)
        return value

    def _declared(self) -> Sequence[QualityAssertion]:
        evaluator = self._evaluator
        evaluator.host.sizes.count_item()
        value = self._value(self._expression, Place.ITEM)
        self._given += ((self._expression, each) for each in contents(value))
        with evaluator.at(self._expression):
            assertions = list(flattened(lit(value) if isinstance(value, bool) else value))
        if self._where is not None:
            condition = self._value(self._where.children[1])
            with evaluator.at(self._where):
                assertions = [assertion.where(condition) for assertion in assertions]
        if self._group_by is not None:
            keys = [self._value(key) for key in self._group_by.children[1:]]
            with evaluator.at(self._group_by):
                assertions = [assertion.grouped_by(*keys) for assertion in assertions]
        if self._prefix is not None:
            assertions = list(map(_PREFIXES[self._prefix.lower()], assertions))
        here = evaluator.script.location(self._node)
        return [placed(each, self._located(each, here)) for each in assertions]

    def _located(self, assertion: QualityAssertion, here: SourceLocation) -> SourceLocation:
        """Where the check was made, with the line's text if that says all of it."""
        at, evaluator = assertion.location or here, self._evaluator
        is_made_here = at.file == here.file and here.line <= at.line <= (here.end_line or here.line)
        if at.text or not is_made_here:
            is_changed = self._prefix or self._where or self._group_by
            return (
                at if self._expression.data == "name" and not is_changed else evolve(at, text=None)
            )
        # A path that is spelled in the line may hold a password, or a partition's value.
        if not all(other.label in evaluator.scope for other in other_relations(assertion)):
            return at
        return evolve(at, text=shortened(evaluator.script.written(self._node), _LINE_KEPT))


def _spelled(value: object) -> str:
    if isinstance(value, ColumnExpr):
        return describe(value.node)
    return (
        value
        if isinstance(value, str)
        else print_argument(frozen_value(value), lambda frame: frame.label)
    )
