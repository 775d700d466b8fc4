"""Bringing a relation's rows or schema back to the caller."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation
from incql.plan.bind.relations import BoundRelation
from incql.plan.output import as_deliverable, output_query
from incql.runtime.routing import routed_nodes
from incql.runtime.run import Run
from incql.sources.stamps import refuse_changed

if TYPE_CHECKING:
    import pyarrow as pa

_LOSE_ROWS = ("filter.stray_cells", "source.bad_lines")


class ObservedCollection(NamedTuple):
    data: pa.Table
    observation: ExecutionObservation


def bind_whole(run: Run, frame: LazyFrame) -> BoundRelation:
    refuse_changed(stamp for node in routed_nodes(frame.plan) for stamp in node.stamps)
    run.needs.add_everything()
    return run.bind(frame)


def warn_of_lost_rows(diagnostics: Iterable[ExecutionDiagnostic]) -> None:
    """Where there is no report to say so, Python's warnings do."""
    for each in diagnostics:
        if each.code in _LOSE_ROWS:
            warnings.warn(each.message, stacklevel=4)


def collect(run: Run, relation: BoundRelation) -> ObservedCollection:
    warn_of_lost_rows(relation.diagnostics)
    relation = as_deliverable(relation, run.fetch)
    names = list(relation.columns.by_name)
    # Engines fold case and cut long names, so the true ones are put on afterwards.
    query = output_query(relation, [f"incql_out_{index}" for index in range(len(names))])
    table = run.execute(run.sql(query), run.engine.fetch_arrow)
    return ObservedCollection(table.rename_columns(names), run.executions[-1])
