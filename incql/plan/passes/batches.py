"""Listing the addresses of many checks in one query, where each would cost a query of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from incql.ir import types
from incql.ir.build import call, case, when
from incql.ir.expressions import Column, Expr, SortKey
from incql.ir.relations import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Project,
    Relation,
    Sort,
    Table,
    Unnest,
    computes_window,
    numbered,
)
from incql.plan.passes.base import Probe, is_scan
from incql.plan.passes.truth import Truth

_FEWEST_QUERIES, _MOST_QUERIES = 16, 500
# In a larger scan, a query that stops at its first rows is cheaper than a share of two passes.
_MOST_ROWS = 1_000_000
_MOST_ADDRESSES = 1_000
Row = tuple[Any, ...]


@frozen(eq=False)
class Batch:
    """Several address queries as one.

    The plan gives the rows of all the queries, each row after the place of its query.
    """

    plan: Relation
    queries: Sequence[Relation]

    def read(self, rows: Sequence[Row]) -> dict[Relation, list[Row]]:
        found: list[list[Row]] = [[] for _ in self.queries]
        for row in sorted(rows, key=lambda row: row[1]):
            found[row[0]].append(row[1:])
        return dict(zip(self.queries, found, strict=True))


class _Shape(NamedTuple):
    """What the queries of a batch share."""

    rows: Relation
    position: Column
    # The type of each output, or the output itself if that is not known.
    outputs: tuple[object, ...]


class _Member(NamedTuple):
    query: Relation
    condition: Expr
    limit: int
    outputs: Sequence[Expr]


def _suits(rows: Relation, probe: Probe) -> bool:
    """Whether two passes over these rows are cheap, and give each row one position."""
    if isinstance(rows, Table):
        return True  # A pass has kept it.
    if is_scan(rows):
        return probe.is_repeatable(rows) and probe.row_count(rows) <= _MOST_ROWS
    if isinstance(rows, Project):
        return not computes_window(rows.outputs) and _suits(rows.input, probe)
    return isinstance(rows, Filter) and _suits(rows.input, probe)


def batches(plans: Mapping[Relation, Relation], probe: Probe) -> Iterator[Batch]:
    """`plans` has each address query with the plan that stands for it. Some join no batch."""
    alike: dict[_Shape, list[_Member]] = {}
    for query, plan in plans.items():
        match plan:
            case Project(
                Limit(Sort(Filter(rows, condition), (SortKey(Column() as at, False),)), int(n), 0),
                named,
            ) if named[0][1] == at and 0 < n <= _MOST_ADDRESSES:
                outputs = [value for _, value in named]
                shape = _Shape(rows, at, tuple(value.type or value for value in outputs))
                alike.setdefault(shape, []).append(_Member(query, condition, n, outputs))
    for shape, members in alike.items():
        if len(members) >= _FEWEST_QUERIES and _suits(shape.rows, probe):
            for start in range(0, len(members), _MOST_QUERIES):
                some = members[start : start + _MOST_QUERIES]
                yield Batch(_together(shape, some, probe), [each.query for each in some])


def _together(shape: _Shape, members: Sequence[_Member], probe: Probe) -> Relation:
    """One pass finds each check's first positions, and a second words the rows that lie there."""
    lists, own, place, position, unused = (probe.fresh_name() for _ in range(5))
    truth = Truth({})
    firsts = (
        call("least_few", when(truth.when(each.condition, True), shape.position), each.limit)
        for each in members
    )
    found: Relation = Aggregate(shape.rows, (), ((lists, call("cell_list", *firsts)),))
    found = Unnest(Unnest(found, Column(lists), own, place), Column(own), position, unused)
    rows = Join(shape.rows, found, "inner", call("eq", shape.position, Column(position)))
    which = Column(place, types.INTEGER)
    slots = zip(*(each.outputs for each in members), strict=True)
    return Project(rows, numbered([which, *(_chosen(which, slot) for slot in slots)]))


def _chosen(which: Expr, values: Sequence[Expr]) -> Expr:
    """The value in that place. The commonest needs no branch."""
    [(usual, _)] = Counter(values).most_common(1)
    others = ((place, value) for place, value in enumerate(values) if value != usual)
    return case(*((call("eq", which, place), value) for place, value in others), otherwise=usual)
