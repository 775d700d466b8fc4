"""Values of each group of a relation that Python judges, such as those of a time series."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen

from incql.frame.lazy import LazyFrame
from incql.ir.errors import PlanError
from incql.ir.expressions import Column, Expr
from incql.ir.relations import Limit, Project, Relation, numbered
from incql.plan.metrics import States, metrics_in

MOST_ROWS = 500_000
# Under this name, a check's values have a row of its breakdown's values for each group.
GROUPS = "groups"


def key_column(place: int, key: Expr) -> Column:
    """What a breakdown's values call one of its keys."""
    return Column(f"incql_breakdown_{place}", key.type)


@frozen(eq=False)
class Breakdown:
    """The values that a check needs of each group of a relation."""

    source: Relation
    keys: tuple[Expr, ...]
    values: Mapping[str, Expr]


@frozen(eq=False)
class BreakdownQuery:
    """One query for the breakdowns of several checks.

    `wants` has, for each check by its index, a breakdown of one relation by the same keys.
    """

    wants: Mapping[int, Breakdown]

    @cached_property
    def _values(self) -> list[Expr]:
        return list(dict.fromkeys(v for each in self.wants.values() for v in each.values.values()))

    @cached_property
    def frame(self) -> LazyFrame:
        first = next(iter(self.wants.values()))
        columns = {key_column(*each): each[1] for each in enumerate(first.keys)}
        keyed = Project(first.source, tuple((c.name, key) for c, key in columns.items()), keep=True)
        states = States(metrics_in(keyed, self._values, tuple((c.name, c) for c in columns)))
        finished = Project(states.measured, numbered(list(map(states.finished, self._values))))
        return LazyFrame(Limit(finished, MOST_ROWS + 1), "breakdown")

    def only(self, checks: Container[int]) -> BreakdownQuery:
        return BreakdownQuery({i: wanted for i, wanted in self.wants.items() if i in checks})

    def read(self, rows: Sequence[Sequence[Any]]) -> dict[int, list[dict[str, Any]]]:
        if len(rows) > MOST_ROWS:
            raise PlanError(
                f"the groups and periods come to more than {MOST_ROWS:,}",
                code="limit.periods",
                hint="take fewer groups or longer periods, or filter the relation",
            )
        place = {value: index for index, value in enumerate(self._values)}
        places = {i: {n: place[v] for n, v in b.values.items()} for i, b in self.wants.items()}
        return {
            index: [{name: row[at] for name, at in own.items()} for row in rows]
            for index, own in places.items()
        }


def fuse_breakdowns(checks: Iterable[tuple[int, Breakdown | None]]) -> list[BreakdownQuery]:
    alike: dict[object, dict[int, Breakdown]] = {}
    for index, breakdown in checks:
        if breakdown is not None:
            alike.setdefault((breakdown.source, breakdown.keys), {})[index] = breakdown
    return list(map(BreakdownQuery, alike.values()))
