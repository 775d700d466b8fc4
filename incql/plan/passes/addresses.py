"""Passes on the queries that list addresses."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from attrs import evolve

from incql.ir.build import any_of, call
from incql.ir.expressions import Call, Column, Expr, SortKey, column_names, rewrite, walk
from incql.ir.relations import Filter, Limit, Project, Relation, Sort
from incql.plan.passes.base import Pass, Probe, is_large, is_scan, scan_under_filters

# DuckDB tests a longer list by a join, after which a limit takes whichever rows come first.
_MEMBERS_WITHOUT_JOIN = 4
# Beyond this, the join and a sort cost less than comparing with each member.
_MAX_MEMBERS = 64
# A check with more violations than this soon finds its first ten alone.
_RARE = 1_000
# Fewer checks gain more from filters that the scan can use one at a time.
_MIN_SHARING = 4


def _in_short_lists(value: Expr) -> Expr | None:
    match value:
        case Call("in", (subject, *members)) if len(members) > _MEMBERS_WITHOUT_JOIN:
            subject = rewrite(subject, _in_short_lists)
            starts = range(0, len(members), _MEMBERS_WITHOUT_JOIN)
            return any_of(
                *(call("in", subject, *members[i : i + _MEMBERS_WITHOUT_JOIN]) for i in starts)
            )
    return None


def _longest_list(*values: Expr) -> int:
    lists = (part for part in walk(*values) if isinstance(part, Call) and part.function == "in")
    return max((len(each.arguments) - 1 for each in lists), default=0)


@lru_cache(maxsize=1)
def _with_short_lists(scan: Project) -> Project | None:
    """Cached, since every failed check of a wide table asks about the same scan."""
    if _longest_list(*(value for _, value in scan.outputs)) > _MAX_MEMBERS:
        return None
    return evolve(scan, outputs=tuple((n, rewrite(v, _in_short_lists)) for n, v in scan.outputs))


def _in_scan_order(rows: Relation) -> Relation | None:
    """The filters on a scan, in a form that keeps its order."""
    if isinstance(rows, Project):
        return _with_short_lists(rows)
    assert isinstance(rows, Filter)
    source = _in_scan_order(rows.input)
    if source is None or _longest_list(rows.condition) > _MAX_MEMBERS:
        return None
    return Filter(source, rewrite(rows.condition, _in_short_lists))


def _stop_at_first_rows(node: Relation, probe: Probe) -> Relation | None:
    match node:
        case Limit(Sort(rows, (SortKey(Column(name), False),))):
            scan = scan_under_filters(rows)
            if isinstance(scan, Project) and probe.is_scan_order(scan, name):
                ordered = _in_scan_order(rows)
                return None if ordered is None else evolve(node, input=ordered)
    return None


STOP_AT_FIRST_ROWS = Pass(
    "stop_at_first_rows",
    "the first rows of a scan are wanted in the scan's own order, so nothing need be sorted",
    _stop_at_first_rows,
)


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
    shared = {}
    for scan, queries in by_scan.items():
        if len(queries) >= _MIN_SHARING and is_large(scan, probe):
            rows = Filter(scan, any_of(*(condition for condition, _ in queries.values())))
            names = dict.fromkeys(name for _, read in queries.values() for name in read)
            kept, _ = probe.keep(Project(rows, tuple((name, Column(name)) for name in names)))
            shared |= {query: _reading_from(kept, query) for query in queries}
    return shared


def _reading_from(kept: Relation, node: Relation) -> Relation:
    return kept if is_scan(node) else node.with_inputs(lambda source: _reading_from(kept, source))
