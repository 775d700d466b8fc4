"""Bringing a relation's rows or schema back to the caller."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation
from incql.ir.errors import QualityWarning, UnsupportedError
from incql.plan.bind.relations import BoundRelation
from incql.plan.output import as_deliverable, output_query
from incql.readers.stamps import refuse_changed
from incql.runtime.routing import routed_nodes
from incql.runtime.run import Run
from incql.runtime.stages import relation_of

if TYPE_CHECKING:
    import pyarrow as pa

_SAID_BY_PYTHON = ("filter.stray_cells", "source.bad_lines", "time.other_zone")


class ObservedCollection(NamedTuple):
    data: pa.Table
    observation: ExecutionObservation


def _refuse_changed_splits(frame: LazyFrame) -> None:
    refuse_changed(stamp for node in routed_nodes(frame.plan) for stamp in node.stamps)


def whole_relation(run: Run, frame: LazyFrame, *, delivers_rows: bool = False) -> BoundRelation:
    _refuse_changed_splits(frame)
    return relation_of(run, frame, delivers_rows=delivers_rows)


def warn_of_lost_rows(diagnostics: Iterable[ExecutionDiagnostic]) -> None:
    """Where there is no report to say so, Python's warnings do."""
    for each in diagnostics:
        if each.code in _SAID_BY_PYTHON:
            warnings.warn(each.message, QualityWarning, stacklevel=4)


def _rows_of(run: Run, frame: LazyFrame) -> BoundRelation:
    return as_deliverable(whole_relation(run, frame, delivers_rows=True), run.fetch)


def collect(run: Run, frame: LazyFrame) -> ObservedCollection:
    relation = _rows_of(run, frame)
    warn_of_lost_rows(relation.diagnostics)
    table = run.fetch_arrow(output_query(relation))
    return ObservedCollection(
        table.rename_columns(list(relation.columns.by_name)), run.executions[-1]
    )


def to_native(run: Run, frame: LazyFrame) -> Any:
    from incql.runtime.native_frames import as_native, handed_table

    source = handed_table(frame)
    if source is not None and run.sites.of(source) == run.sites.embedded:
        _refuse_changed_splits(frame)
        native, relation = as_native(run, frame, source)
        warn_of_lost_rows(relation.diagnostics)
        return native
    refusal = UnsupportedError(
        "to_native() needs a relation that starts from a data frame, or a session on Spark",
        code="engine.unsupported",
        hint="collect() gives an Arrow table",
    )
    if run.engine.native_session() is None:
        raise refusal
    relation = _rows_of(run, frame)
    query, names = output_query(relation), list(relation.columns.by_name)
    if run.site_of(query) is not None:
        raise refusal
    return run.on_its_engine(query, lambda engine, sql: engine.to_native(sql, names))
