"""The step of a lazy plan that counts the codes of each quality column, in one pass."""

from __future__ import annotations

from attrs import frozen

from incql.dq import signals as codes
from incql.dq.scales import MAX_BINS
from incql.dq.signals import BinSignal, Signal
from incql.ir import types
from incql.ir.build import TRUE, call, case, count_where
from incql.ir.expressions import Cast, Column, Expr, Literal, SortKey
from incql.ir.relations import Aggregate, Filter, Join, Relation, Table
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import (
    BoundRelation,
    NewColumns,
    RelationBinder,
    bind_node,
    with_columns,
)

_VERSION = 1
_TEXTS = ("classifier", "type", "parameters")
_COLUMNS = (
    *("version", "classifier", "type", "bins", "false", "true", "none", "nan", "under", "over"),
    *(f"p{number:03}" for number in range(MAX_BINS + 1)),
    "parameters",
)


@frozen(cache_hash=True)
class Summarized(Relation):
    """A row for each of `signals`: the input's column of its codes, itself, and its parameters."""

    input: Relation
    signals: tuple[tuple[str, Signal, str], ...]


def _row(signal: Signal, parameters: str, code: Expr, counts: NewColumns) -> dict[str, Expr]:
    facts: dict[str, int | str] = {"version": _VERSION, "classifier": signal.name}
    counted = {"none": codes.NONE, "nan": codes.NAN}
    if isinstance(signal, BinSignal):
        bins = len(signal.scale.upper_edges())
        facts |= {"type": "categorical", "bins": bins}
        counted |= {"under": codes.UNDERFLOW, "over": codes.OVERFLOW}
        counted |= {f"p{n:03}": n for n in range(0 if signal.scale.has_bin_zero else 1, bins + 1)}
    else:
        facts["type"] = "boolean"
        counted |= {"false": codes.FAILED, "true": codes.OK}
    return {
        **{name: Literal(fact) for name, fact in facts.items()},
        **{name: counts.add(count_where(call("eq", code, n))) for name, n in counted.items()},
        "parameters": Literal(parameters),
    }


def _numbers(count: int, name: str) -> Relation:
    """The integers below `count`, in SQL that every engine spells alike."""
    rows = ", ".join(f"({number})" for number in range(count + 1))
    table = Table(f"(VALUES {rows}) AS incql_numbers({name})", "classifiers")
    # VALUES needs a row even where there is no classifier.
    return Filter(table, call("lt", Column(name), count))


@bind_node.register
def _summarized(plan: Summarized, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    counts, index = NewColumns(binder), Column(binder.fresh_name())
    counts.add(call("count"))
    rows = [
        _row(signal, parameters, source.columns.by_name[name].value, counts)
        for name, signal, parameters in plan.signals
    ]
    totals = Aggregate(source.node, (), counts.outputs)
    relation = BoundRelation(
        Join(_numbers(len(rows), index.name), totals, "inner", TRUE),
        Columns({}),
        order=(SortKey(index),),
        presorted=False,
        key=("classifier",),
        guards=source.guards,
        diagnostics=source.diagnostics,
    )

    def column(name: str) -> Bound:
        of = types.TEXT if name in _TEXTS else types.INTEGER
        cells = ((call("eq", index, i), row[name]) for i, row in enumerate(rows) if name in row)
        return Bound(Cast(case(*cells), of), of)

    return with_columns(relation, ((f"dq.{name}", column(name)) for name in _COLUMNS), binder)
