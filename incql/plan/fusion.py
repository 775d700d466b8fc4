"""Fusing the measures of many checks into one query for each relation that they read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from incql.ir.expressions import Expr, Literal
from incql.ir.relations import Aggregate, Relation
from incql.plan.lower.base import Measure
from incql.plan.lower.evidence import numbered


@frozen(eq=False)
class FusedQuery:
    """`wants` has, for each check by its index, the values that it needs of `source`."""

    source: Relation
    wants: Mapping[int, Mapping[str, Expr]]

    @property
    def columns(self) -> list[Expr]:
        return list(
            dict.fromkeys(value for wanted in self.wants.values() for value in wanted.values())
        )

    @property
    def query(self) -> Relation:
        return Aggregate(self.source, (), numbered(self.columns))

    def answers(self, row: Sequence[Any]) -> dict[int, dict[str, Any]]:
        by_column = dict(zip(self.columns, row, strict=True))
        return {
            i: {name: by_column[value] for name, value in wanted.items()}
            for i, wanted in self.wants.items()
        }

    def halves(self) -> Iterator[FusedQuery]:
        """Two queries that share the checks, to find the one that made this one fail."""
        wants = list(self.wants.items())
        for half in (wants[: len(wants) // 2], wants[len(wants) // 2 :]):
            yield FusedQuery(self.source, dict(half))


def constants(measures: Mapping[str, Measure]) -> dict[str, Any]:
    """The measures that planning has answered already."""
    return {name: m.value.value for name, m in measures.items() if isinstance(m.value, Literal)}


def fuse(
    checks: Iterable[tuple[int, Mapping[str, Measure]]], max_columns: int | None = None
) -> list[FusedQuery]:
    by_source: dict[Relation, dict[int, dict[str, Expr]]] = {}
    for index, measures in checks:
        for name, measure in measures.items():
            if not isinstance(measure.value, Literal):
                by_source.setdefault(measure.source, {}).setdefault(index, {})[name] = measure.value
    return [
        part
        for source, wants in by_source.items()
        for part in _within(FusedQuery(source, wants), max_columns)
    ]


def _within(fused: FusedQuery, max_columns: int | None) -> Iterator[FusedQuery]:
    if max_columns is None or len(fused.wants) == 1 or len(fused.columns) <= max_columns:
        yield fused
        return
    for half in fused.halves():
        yield from _within(half, max_columns)
