"""The rows that violate checks, and those that do not, as a step of a lazy plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Literal

from attrs import evolve, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.checks.other_relations import other_relations, with_other_relations
from incql.checks.templates import instances_of
from incql.frame.lazy import LazyFrame
from incql.ir.build import any_of, call, concatenated, is_true, negated, when
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Expr
from incql.ir.expressions import Literal as Constant
from incql.ir.names import folded
from incql.ir.relations import Relation, filtered, nodes
from incql.ir.types import TEXT
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import (
    BoundRelation,
    RelationBinder,
    bind_node,
    exactness_guards,
    setting_columns,
)
from incql.plan.bind.times import Clock
from incql.plan.lower.base import LoweredCheck, Planning
from incql.plan.lowering import lower
from incql.readers.stamps import Stamp
from incql.runtime.expanding import is_query_check, meaning_of

REASONS = "failed_checks"
_SEPARATOR = "; "


@frozen(cache_hash=True)
class Routed(Relation):
    """One part of a split, or with `violating` the rows that break a check, as they are."""

    input: Relation
    # Each check under the name that a quarantined row carries.
    checks: tuple[tuple[str, QualityAssertion], ...]
    part: Literal["accepted", "quarantined", "violating"]
    # Where the checks were observed in an earlier run: its clock, and the files that it read.
    clock: Clock | None = field(default=None, repr=False)
    stamps: tuple[Stamp, ...] = field(default=(), repr=False)

    @property
    def inputs(self) -> tuple[Relation, ...]:
        others = (each for _, check in self.checks for each in other_relations(check))
        return (self.input, *(each.plan for each in others))

    def with_inputs(self, change: Callable[[Relation], Relation]) -> Relation:
        def changed(frame: LazyFrame) -> LazyFrame:
            return evolve(frame, plan=change(frame.plan))

        checks = tuple((name, with_other_relations(check, changed)) for name, check in self.checks)
        return evolve(self, input=change(self.input), checks=checks)


def routed_nodes(plan: Relation) -> list[Routed]:
    return [node for node in nodes(plan) if isinstance(node, Routed)]


def _named(assertions: Sequence[QualityAssertion]) -> Iterator[tuple[str, QualityAssertion]]:
    seen: Counter[str] = Counter()
    for assertion in assertions:
        name = assertion.name
        if is_query_check(assertion):
            raise DeclarationError(
                f"`{name}` judges the rows of its query, which are not the relation's own",
                code="check.no_rows",
            )
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}", assertion


def violating(frame: LazyFrame, assertions: Sequence[QualityAssertion]) -> LazyFrame:
    """The rows that violate any of the checks, each once."""
    return evolve(frame, plan=Routed(frame.plan, tuple(_named(assertions)), "violating"))


def parts_of(
    frame: LazyFrame,
    assertions: Sequence[QualityAssertion],
    clock: Clock | None = None,
    stamps: tuple[Stamp, ...] = (),
) -> tuple[LazyFrame, LazyFrame]:
    """The accepted rows and the quarantined ones."""
    checks = [
        each for each in _named(assertions) if each[1].mode is QualityAssertionMode.Quarantine
    ]
    accepted = Routed(frame.plan, tuple(checks), "accepted", clock, stamps)
    return (
        LazyFrame(accepted, f"{frame.label}.accepted"),
        LazyFrame(evolve(accepted, part="quarantined"), f"{frame.label}.quarantined"),
    )


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name of a column that we add, with underscores before it if the data has one such."""
    names = set(map(folded, taken))
    while name in names:
        name = f"_{name}"
    return name


def lowered_on(
    source: BoundRelation, assertion: QualityAssertion, binder: RelationBinder
) -> LoweredCheck:
    return lower(meaning_of(assertion, 1), [Planning(assertion, binder, source)])


def marked_by(check: LoweredCheck, rows: BoundRelation) -> tuple[BoundRelation, Expr]:
    """The rows with what the check needs beside them, and what is true of those that violate it."""
    marked = check.mark(check.planning.prepare(rows.node))
    rows = rows.with_columns_of(marked.node)
    guards = exactness_guards(rows, check.undecided_rows(), check.planning.assertion.name)
    guards += (*check.guards(), *(check.other.guards if check.other else ()))
    return evolve(rows, guards=rows.guards + guards), marked.violation


def _instances(plan: Routed, source: BoundRelation) -> list[tuple[str, QualityAssertion]]:
    """The checks, with those that `columns(…)` makes, each under a name of its own."""
    named: dict[str, QualityAssertion] = {}
    stated, schema = {name for name, _ in plan.checks}, source.schema
    for name, assertion in plan.checks:
        for each in instances_of(assertion, schema):
            numbered = (each.name if n == 1 else f"{each.name}#{n}" for n in count(1))
            free = (n for n in numbered if n not in stated and n not in named)
            named[name if each is assertion else next(free)] = each
    return list(named.items())


@bind_node.register
def _routed(plan: Routed, binder: RelationBinder) -> BoundRelation:
    violations = {}
    with binder.at(plan.clock):
        source = marked = binder.bind(plan.input)
        for name, assertion in _instances(plan, source):
            check = lowered_on(source, assertion, binder)
            if check.routes_rows or plan.part == "violating":
                marked, violations[name] = marked_by(check, marked)
    violates = is_true(any_of(*violations.values()))
    kept = negated(violates) if plan.part == "accepted" else violates
    rows = evolve(marked, node=filtered(marked.node, kept))
    if plan.part != "quarantined":
        return rows
    names = [when(v, Constant(_SEPARATOR + name), Constant("")) for name, v in violations.items()]
    reasons = Bound(call("substring", concatenated(names), len(_SEPARATOR) + 1), TEXT)
    return setting_columns(rows, {unused_name(REASONS, rows.columns.by_name): reasons}, binder)
