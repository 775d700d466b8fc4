"""The rows that violate checks, and those that do not, as a step of a lazy plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from attrs import evolve, field, frozen

from incql.checks.arguments import Pairs
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.checks.registry import condition_rule, rule_of
from incql.checks.rules import LookupRule, Rule, SqlRule
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.build import any_of, call, is_true, negated, when
from incql.ir.expressions import Expr
from incql.ir.expressions import Literal as Constant
from incql.ir.names import folded
from incql.ir.relations import Relation, filtered, nodes
from incql.ir.types import TEXT
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import BoundRelation, RelationBinder, bind_node, with_columns
from incql.plan.bind.scalars import Clock
from incql.plan.lower.base import Planning
from incql.plan.lowering import lower, refuse_wrong_scope
from incql.sources.stamps import Stamp

REASONS = "failed_checks"
_SEPARATOR = "; "
# Engines refuse a long chain of operators.
_TERMS_IN_A_CHAIN = 50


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
        values = (value for _, check in self.checks for _, value in check.arguments)
        return (self.input, *(value.plan for value in values if isinstance(value, LazyFrame)))

    def with_inputs(self, change: Callable[[Relation], Relation]) -> Relation:
        checks = tuple((name, _with_relations(check, change)) for name, check in self.checks)
        return evolve(self, input=change(self.input), checks=checks)


def _with_relations(
    check: QualityAssertion, change: Callable[[Relation], Relation]
) -> QualityAssertion:
    if not any(isinstance(value, LazyFrame) for _, value in check.arguments):
        return check
    arguments = (
        (name, evolve(value, plan=change(value.plan)) if isinstance(value, LazyFrame) else value)
        for name, value in check.arguments
    )
    return evolve(check, arguments=Pairs(arguments))


def routed_nodes(plan: Relation) -> list[Routed]:
    return [node for node in nodes(plan) if isinstance(node, Routed)]


def parts_of(
    frame: LazyFrame,
    assertions: Sequence[QualityAssertion],
    clock: Clock | None = None,
    stamps: tuple[Stamp, ...] = (),
) -> tuple[LazyFrame, LazyFrame]:
    """The accepted rows and the quarantined ones."""
    seen: Counter[str] = Counter()
    checks = []
    for assertion in assertions:
        name = assertion.name
        seen[name] += 1
        if assertion.mode is QualityAssertionMode.Quarantine:
            checks.append((name if seen[name] == 1 else f"{name}#{seen[name]}", assertion))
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


def _rule(assertion: QualityAssertion) -> Rule:
    rule = rule_of(assertion)
    if isinstance(rule, SqlRule):
        from incql.sql.parse import expression_from_sql

        rule = condition_rule(ColumnExpr(expression_from_sql(rule.text, rule.dialect)))
    refuse_wrong_scope(rule, 1)
    return rule


def _joined(texts: Sequence[Expr]) -> Expr:
    while len(texts) > 1:
        chains = (texts[i : i + _TERMS_IN_A_CHAIN] for i in range(0, len(texts), _TERMS_IN_A_CHAIN))
        texts = [call("concat", *chain) if len(chain) > 1 else chain[0] for chain in chains]
    return texts[0] if texts else Constant("")


def _marked(plan: Routed, binder: RelationBinder) -> tuple[BoundRelation, dict[str, Expr]]:
    """The input's rows, and for each check what is true of those that violate it."""
    source = binder.bind(plan.input)
    node, guards, violations = source.node, source.guards, {}
    for name, assertion in plan.checks:
        rule = _rule(assertion)
        if isinstance(rule, LookupRule):
            guards += binder.bind(rule.other.plan).guards
        check = lower(rule, [Planning(assertion, binder, source)])
        if check.routes_rows or plan.part == "violating":
            marked = check.mark(node)
            node, violations[name] = marked.node, marked.violation
    # A join or a window gives its rows in any order.
    presorted = source.presorted and node is source.node
    return evolve(source, node=node, guards=guards, presorted=presorted), violations


@bind_node.register
def _routed(plan: Routed, binder: RelationBinder) -> BoundRelation:
    # Each part may be read in a run of its own, and both must agree on now().
    own_clock, binder.clock = binder.clock, plan.clock or binder.clock
    try:
        marked, violations = _marked(plan, binder)
    finally:
        binder.clock = own_clock
    violates = is_true(any_of(*violations.values()))
    kept = negated(violates) if plan.part == "accepted" else violates
    rows = evolve(marked, node=filtered(marked.node, kept))
    if plan.part != "quarantined":
        return rows
    names = [when(v, Constant(_SEPARATOR + name), Constant("")) for name, v in violations.items()]
    reasons = Bound(call("substring", _joined(names), len(_SEPARATOR) + 1), TEXT)
    added = with_columns(rows, [(unused_name(REASONS, rows.columns.by_name), reasons)], binder)
    columns = Columns({**rows.columns.by_name, **added.columns.by_name})
    return evolve(rows, node=added.node, columns=columns)
