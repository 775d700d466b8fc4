"""A relation as the kind of table that the user handed in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from incql.frame.in_memory import in_memory_table, is_polars_plan
from incql.frame.lazy import LazyFrame
from incql.ir.relations import Relation, Scan
from incql.ir.sources import InMemoryTable, Origin
from incql.ir.steps import KeyJoin, Union
from incql.ir.types import INTEGER
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import BoundRelation
from incql.plan.output import as_deliverable, output_query
from incql.readers.arrow.types import as_given
from incql.runtime.routing import unused_name
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages


def spine(plan: Relation) -> Iterator[Relation]:
    """The steps from the relation back to its first source."""
    yield plan
    while plan.inputs:
        yield (plan := plan.inputs[0])


def handed_table(frame: LazyFrame) -> InMemoryTable | None:
    """The table that the relation starts from, if the user handed one in."""
    *_, first = spine(frame.plan)
    source = first.source if isinstance(first, Scan) else None
    return source if isinstance(source, InMemoryTable) else None


def as_native(run: Run, frame: LazyFrame, source: InMemoryTable) -> tuple[Any, BoundRelation]:
    """Rows that come whole from the source are sliced from it, and skip the engine."""
    if is_polars_plan(source.table):
        # Its rows may come in another order each time, so positions need one result.
        collected = in_memory_table(source.table.collect())
        plan = _with_scan(frame.plan, Scan(source), Scan(collected))
        native, relation = as_native(run, evolve(frame, plan=plan), collected)
        return native.lazy(), relation
    whole = LazyFrame(Scan(source))
    bound = run_stages(run, Request((), [frame, whole], (), True, plans_only=True)).relations
    relation, scanned = bound.of(run.resolved(frame)), bound.of(whole)
    origin = source.origin or Origin()
    is_sliced = (
        source.origin is not None
        and relation.position is not None
        and relation.position == scanned.position
        and not any(isinstance(step, KeyJoin | Union) for step in spine(frame.plan))
    )
    if not is_sliced:
        return origin.converted(_fetched(run, relation, dict(relation.columns.by_name))), relation
    own = _places_in(scanned, relation)
    position = unused_name("position", relation.columns.by_name)
    wanted = {name: each for name, each in relation.columns.by_name.items() if name not in own}
    assert relation.position is not None
    table = _fetched(run, relation, {position: Bound(relation.position, INTEGER), **wanted})
    columns = {name: own[name] if name in own else table[name] for name in relation.columns.by_name}
    return origin.sliced(table[position].combine_chunks(), columns), relation


def _with_scan(plan: Relation, old: Scan, new: Scan) -> Relation:
    return new if plan == old else plan.with_inputs(lambda each: _with_scan(each, old, new))


def _places_in(scanned: BoundRelation, relation: BoundRelation) -> dict[str, int]:
    """The place in the source of each column that no step has changed."""

    def cells(column: Bound) -> Bound:
        return evolve(column, column=None, nans=())

    source = list(enumerate(scanned.columns.by_name.items()))
    by_cells = {cells(column): place for place, (_, column) in source}
    # Columns of nothing but nulls are equal, and each must keep its own type.
    by_name = {(name, cells(column)): place for place, (name, column) in source}
    return {
        name: by_name.get((name, cells(column)), by_cells[cells(column)])
        for name, column in relation.columns.by_name.items()
        if cells(column) in by_cells
    }


def _fetched(run: Run, relation: BoundRelation, columns: dict[str, Bound]) -> Any:
    import pyarrow as pa

    chosen = as_deliverable(evolve(relation, columns=Columns(columns)), run.fetch)
    table = run.fetch_arrow(output_query(chosen))
    zoned = map(as_given, table.columns, (column.type for column in columns.values()))
    return pa.table(list(zoned), names=list(columns))
