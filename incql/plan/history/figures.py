"""Measuring the metrics that are set beside their past: of each group, and of each period."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from attrs import evolve

from incql.ir.build import TRUE, all_of, call, count_where
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr
from incql.ir.identity import digest
from incql.ir.printing import print_expression
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Conversion
from incql.plan.bind.keys import key_of
from incql.plan.bind.precision import refusing_aggregates, refusing_rows
from incql.plan.breakdown import GROUPS, Breakdown, key_column
from incql.plan.history.naming import measured_scope
from incql.plan.lower.base import Measure, Planning, Values
from incql.plan.lower.outcome import scope_of
from incql.plan.lower.wording import is_count
from incql.plan.past import Reading, Readings

_OWN = "past "


def refuse_remembering(metric: Expr, planning: Planning) -> None:
    if planning.redact and not is_count(metric):
        raise PlanError(
            f"the history would have to keep {print_expression(metric)}, which redaction withholds",
            code="history.redacted",
            hint="use a count or a rate, or no_anomaly with by=",
        )


class Figures:
    """The metrics that a check sets beside their past.

    With neither groups nor periods they share the scan of the other checks.
    """

    def __init__(
        self,
        planning: Planning,
        metrics: Sequence[Expr],
        convert: Conversion = lambda value: value,
        period: Expr | None = None,
    ) -> None:
        self._planning = evolve(planning, assertion=measured_scope(planning.assertion))
        self.scope = scope = scope_of(self._planning)
        self.binder = AggregateBinder(planning.rows(), inside=scope.inside)
        self.metrics = {metric: convert(self.binder.bind(metric)) for metric in metrics}
        self.groups = planning.labelled(planning.assertion.group_by)
        key = key_of(*self.groups.values())
        self._keys = (*([period] if period else ()), *key.columns)
        self._values: dict[str, Expr] = {
            "row_count": count_where(TRUE),
            "rows": count_where(all_of(scope.inside)),
            **({"period": key_column(0, period)} if period else {}),
            **{f"value {i}": each.trusted().text() for i, each in enumerate(self.metrics.values())},
            **{f"cell {i}": call("min", f.text()) for i, f in enumerate(self.groups.values())},
            **refusing_rows(scope.undecided_by(key.undecided, *self.binder.undecided)),
        }
        for index, each in enumerate(self.metrics.values()):
            refusals = refusing_aggregates(each.undecided).items()
            self._values |= {f"{name} {index}": value for name, value in refusals}

    def add(self, tallies: Mapping[str, Expr]) -> None:
        self._values |= tallies

    def measures(self) -> dict[str, Measure]:
        node, values = self._planning.relation.node, {} if self._keys else self._values
        return {_OWN + name: Measure(node, value) for name, value in values.items()}

    def breakdown(self) -> Breakdown | None:
        node = self._planning.relation.node
        return Breakdown(node, self._keys, self._values) if self._keys else None

    def rows(self, values: Values) -> list[Values]:
        """The values of each group and period."""
        if self._keys:
            return list(values[GROUPS])
        return [{name: values[_OWN + name] for name in self._values}]

    def reading(self, row: Values, metric: int = 0) -> tuple[str, Reading]:
        """The digest of the row's group, and what was read of it."""
        cells = [row[f"cell {i}"] for i in range(len(self.groups))]
        kept = cells if cells and not self._planning.redact else None
        group = digest(json.dumps(cells)) if cells else ""
        return group, Reading(row[f"value {metric}"], int(row["rows"]), kept)

    def readings(self, values: Values, metric: int = 0) -> Readings:
        rows = (row for row in self.rows(values) if row["rows"] or not self.groups)
        return dict(self.reading(row, metric) for row in rows)

    def key(self, cells: Sequence[str | None] | None) -> dict[str, str | None]:
        """A group as an address names it."""
        is_hidden = self._planning.redact or cells is None
        return {} if is_hidden else dict(zip(self.groups, cells or (), strict=False))
