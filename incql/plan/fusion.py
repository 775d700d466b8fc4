"""Fusing the metrics of many checks into one query for each relation that they read."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import frozen

from incql.frame.lazy import LazyFrame
from incql.ir.relations import Relation
from incql.plan.lower.base import Measure
from incql.plan.metrics import Metric, States, metrics_in


@frozen(eq=False)
class Query:
    """One query for the metrics of several checks.

    `wants` has, for each check by its index, the metrics that it needs of one relation.
    """

    wants: Mapping[int, Sequence[Metric]]

    @cached_property
    def states(self) -> States:
        return States(list(dict.fromkeys(m for wanted in self.wants.values() for m in wanted)))

    @cached_property
    def frame(self) -> LazyFrame:
        """The filter and aggregate plan whose one row holds the states."""
        return LazyFrame(self.states.stored(self.states.measured), "states")

    def only(self, checks: Container[int]) -> Query:
        wants = {index: wanted for index, wanted in self.wants.items() if index in checks}
        return self if len(wants) == len(self.wants) else Query(wants)


def halves(checks: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    return checks[: len(checks) // 2], checks[len(checks) // 2 :]


def fuse(
    checks: Iterable[tuple[int, Mapping[str, Measure]]], max_columns: int | None = None
) -> list[Query]:
    by_source: dict[Relation, dict[int, list[Metric]]] = {}
    for index, measures in checks:
        for source in dict.fromkeys(measure.source for measure in measures.values()):
            values = (each.value for each in measures.values() if each.source == source)
            if metrics := metrics_in(source, values):
                by_source.setdefault(source, {})[index] = metrics
    return [part for wants in by_source.values() for part in _within(Query(wants), max_columns)]


def _within(query: Query, max_columns: int | None) -> Iterator[Query]:
    width = len(query.states.measured.outputs)
    if max_columns is None or len(query.wants) == 1 or width <= max_columns:
        yield query
        return
    for half in halves(list(query.wants)):
        yield from _within(query.only(set(half)), max_columns)
