"""The pass that looks values up in a long list, where `IN` would try each member in turn."""

from __future__ import annotations

from attrs import evolve

from incql.ir import lists
from incql.ir.build import all_of, call, is_present, is_true, may_raise, when
from incql.ir.expressions import (
    Call,
    Cast,
    Constants,
    Expr,
    KeptConstants,
    OverElements,
    rewriter,
    walk,
)
from incql.ir.relations import Aggregate, Filter, Outputs, Project, Relation
from incql.ir.types import TEXT, Kind
from incql.plan.passes.base import Pass, Probe

# Each lookup is a join, and a query with more of them is slow to plan.
_MOST_LOOKUPS = 64


def _is_lookup(node: Expr) -> bool:
    """A join computes its key in every row, even where a CASE would have spared it."""
    match node:
        case Call("in", (subject, Constants())):
            return not any(map(may_raise, walk(subject)))
    return False


def _has_none(node: Expr) -> bool:
    """A loop over a list's elements can hold no subquery."""
    return node.size <= lists.LONG or isinstance(node, OverElements)


def _values(node: Relation) -> list[Expr]:
    if isinstance(node, Filter):
        return [node.condition]
    return [value for _, value in node.outputs] if isinstance(node, Aggregate | Project) else []


def _is_among(value: Expr, kept: KeptConstants) -> Expr:
    own = value.type and value.type.kind
    if kept.type == TEXT or (own is kept.type.kind and own in (Kind.INTEGER, Kind.DATE)):
        return call("in", value, kept)
    # To join two types, DuckDB may round one to the other, so that 7 would be found as 7.01.
    alike = Cast(value, kept.type, or_null=True)
    is_found = all_of(call("eq", alike, value), call("in", alike, kept))
    return when(is_present(value), is_true(is_found))


def _kept_lists(node: Relation, probe: Probe) -> Relation | None:
    found = dict.fromkeys(filter(_is_lookup, walk(*_values(node), stop=_has_none)))
    tables = {
        test: kept
        for test in list(found)[:_MOST_LOOKUPS]
        if isinstance(listed := test.operands[1], Constants) and (kept := probe.keep_list(listed))
    }
    if not tables:
        return None

    def looked_up(part: Expr) -> Expr | None:
        if part in tables:
            return _is_among(rewritten(part.operands[0]), tables[part])
        return part if _has_none(part) else None

    def all_rewritten(outputs: Outputs) -> Outputs:
        return tuple((name, rewritten(value)) for name, value in outputs)

    rewritten = rewriter(looked_up)
    if isinstance(node, Filter):
        return Filter(node.input, rewritten(node.condition))
    assert isinstance(node, Aggregate | Project)
    return evolve(node, outputs=all_rewritten(node.outputs))


KEPT_LISTS = Pass(
    "kept_lists",
    "a list has many constants of one type, and what is looked up in it cannot raise",
    _kept_lists,
)
