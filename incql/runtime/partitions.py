"""Telling a reader which rows the filters on its source keep, so that it opens no other files."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from attrs import evolve

from incql.ir.build import all_of, any_of, is_true
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr, Window, calls, conjuncts, walk
from incql.ir.functions import Trait
from incql.ir.relations import Filter, Project, Relation, Scan
from incql.ir.sources import Source
from incql.ir.tables import LoadedTable
from incql.plan.bind.bound import tainted
from incql.plan.bind.relations import RelationBinder
from incql.plan.federation import placed_at
from incql.runtime.run import Run, Uses


def _reads_other_rows(condition: Expr) -> bool:
    is_relative = Trait.AGGREGATE, Trait.WINDOW
    return any(
        isinstance(node, Window) or any(calls(node, trait) for trait in is_relative)
        for node in walk(condition)
    )


def _terms(condition: Expr) -> Iterator[Expr]:
    parts = conjuncts(condition)
    yield from parts if len(parts) == 1 else (term for part in parts for term in _terms(part))


def uses_of(source: Source, plans: Iterable[Relation]) -> Uses:
    """For each place where the plans read the source, the filters that stand directly on it."""
    pending: list[tuple[Relation, tuple[Expr, ...]]] = [(plan, ()) for plan in plans]
    seen, uses = set(pending), set()
    while pending:
        node, above = pending.pop()
        if isinstance(node, Scan) and node.source == source:
            uses.add(above)
        is_by_row = isinstance(node, Filter) and not _reads_other_rows(node.condition)
        terms = (*_terms(node.condition), *above) if isinstance(node, Filter) and is_by_row else ()
        below = {(each, terms) for each in node.inputs} - seen
        seen |= below
        pending += below
    return frozenset(uses)


def rows_in_use(run: Run, source: Source, uses: Uses, table: LoadedTable) -> Container[int]:
    """The positions that some filter may keep, judged by the few columns that `table` has."""
    placed = evolve(table, node=placed_at(table.node, run.sites.of(source)))
    binder = RelationBinder({source: placed}, run.clock)
    relation = binder.bind(Scan(source))

    def may_keep(terms: Iterable[Expr]) -> Iterator[Expr]:
        for term in terms:
            # A term that needs another column is left to the filter itself.
            with suppress(PlanError):
                bound = binder.rows(relation).condition(term)
                yield any_of(is_true(bound.value), tainted(bound.strays), bound.undecided)

    assert relation.position is not None
    kept = Filter(relation.node, any_of(*(all_of(*may_keep(terms)) for terms in uses)))
    return {row for (row,) in run.fetch(Project(kept, (("position", relation.position),)))}
