"""Passes on the queries that list addresses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from attrs import evolve

from incql.ir.build import FALSE, any_of, call
from incql.ir.expressions import Column, Expr, SortKey, column_names
from incql.ir.relations import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Project,
    Relation,
    Sort,
    Table,
    nodes,
    unchanged,
)
from incql.plan.passes.base import (
    Pass,
    Probe,
    has_many_rows,
    is_scan,
    passed_on,
    scan_under_filters,
)

# A check with more violations than this soon finds its first ten alone.
_RARE = 1_000
# Fewer checks gain more from filters that the scan can use one at a time.
_MIN_SHARING = 4
# The start of a scan would hold this many times the wanted rows, if violations lay evenly.
_EARLY_MARGIN = 2.5
# The shares of a scan between which its start is worth a query of its own.
_LEAST_EARLY, _MOST_EARLY = 0.02, 0.25


def _stop_at_first_rows(node: Relation, probe: Probe) -> Relation | None:
    """An engine may give a limit any rows, but the first ones lie no later than those."""
    match node:
        case Limit(Sort(Filter() as rows, (SortKey(Column(name), False),) as order), int(count), 0):
            scan = scan_under_filters(rows)
            if (
                scan is None
                or not has_many_rows(scan, probe)
                or not probe.is_scan_order(scan, name)
            ):
                return None
            latest = (("latest", call("max", Column(name))),)
            [last] = probe.fetch_one(Aggregate(Limit(rows, count), (), latest))
            early = Filter(rows, FALSE if last is None else call("le", Column(name), last))
            return evolve(node, input=Sort(early, order))
    return None


STOP_AT_FIRST_ROWS = Pass(
    "stop_at_first_rows",
    "the first rows of a scan are wanted, and any that many rows bound where they lie",
    _stop_at_first_rows,
)


def stop_at_last_violation(query: Relation, violations: int) -> Relation | None:
    """Where every violation is wanted, the scan can stop at the last and the sort come after."""
    match query:
        case Project(Limit(Sort(Filter() as rows, order), int(count), 0), outputs):
            if violations <= count and scan_under_filters(rows) is not None:
                return Project(Sort(Limit(rows, count), order), outputs)
    return None


def found_early(
    query: Relation, violations: int, probe: Probe, optimized: Callable[[Relation], Relation]
) -> Relation | None:
    """Look first in the start of a scan that is joined to a few keys. Enough rows there are the
    first of all."""
    match query:
        case Project(
            Limit(Sort(Filter(Join(scan, _, "left") as join, test), order), int(count), 0), outputs
        ) if is_scan(scan) and len(order) == 1 and not order[0].descending:
            share, position = count * _EARLY_MARGIN / violations, order[0].value
        case _:
            return None
    is_numbered = isinstance(position, Column) and position.name in passed_on(scan)
    if share > _MOST_EARLY or not is_numbered or not has_many_rows(scan, probe):
        return None
    rows, joined = probe.row_count(scan), optimized(join)
    others = (Project(each, ()) for each in nodes(joined.inputs[1]) if isinstance(each, Table))
    if sum(map(probe.row_count, others)) > rows * _LEAST_EARLY:
        return None
    is_early = call("lt", position, math.ceil(rows * max(share, _LEAST_EARLY)))
    first = Limit(Sort(Filter(Filter(joined, is_early), test), order), count)
    names = column_names(position, *(value for _, value in outputs))
    kept, found = probe.keep(Project(first, unchanged(names)))
    return Project(Sort(kept, order), outputs) if found == count else None


def share_rare_violations(
    listings: Iterable[tuple[Relation, int]], probe: Probe
) -> dict[Relation, Relation]:
    """Keep in one pass the rows that several address queries of a scan would each search for.

    Each query comes with its number of violations. Those that share get a replacement.
    """
    by_scan: dict[Relation, dict[Relation, tuple[Expr, tuple[str, ...]]]] = {}
    for query, violations in listings:
        match query:
            case Project(Limit(Sort(Filter(scan, condition), order)), outputs) if is_scan(scan):
                read = (condition, *(key.value for key in order), *(value for _, value in outputs))
                if violations <= _RARE:
                    by_scan.setdefault(scan, {})[query] = condition, column_names(*read)
    shared: dict[Relation, Relation] = {}
    for scan, queries in by_scan.items():
        if len(queries) >= _MIN_SHARING and has_many_rows(scan, probe):
            rows = Filter(scan, any_of(*(condition for condition, _ in queries.values())))
            names = dict.fromkeys(name for _, read in queries.values() for name in read)
            kept, _ = probe.keep(Project(rows, unchanged(names)))
            shared |= {query: _reading_from(kept, query) for query in queries}
    return shared


def _reading_from(kept: Relation, node: Relation) -> Relation:
    return kept if is_scan(node) else node.with_inputs(lambda source: _reading_from(kept, source))
