"""A pass on the queries that list addresses."""

from __future__ import annotations

from attrs import evolve

from incql.ir.expressions import Column, SortKey
from incql.ir.relations import Limit, Project, Relation, Sort
from incql.plan.passes.base import Pass, Probe, scan_under_filters


def _stop_at_first_rows(node: Relation, probe: Probe) -> Relation | None:
    match node:
        case Limit(Sort(rows, (SortKey(Column(name), False),))):
            scan = scan_under_filters(rows)
            if isinstance(scan, Project) and probe.is_scan_order(scan, name):
                return evolve(node, input=rows)
    return None


STOP_AT_FIRST_ROWS = Pass(
    "stop_at_first_rows",
    "the first rows of a scan are wanted in the scan's own order, so nothing need be sorted",
    _stop_at_first_rows,
)
