"""The check that a relation, or its scope, is empty."""

from __future__ import annotations

from attrs import evolve

from incql.checks.observation import EMPTY_SCOPE
from incql.ir import types
from incql.ir.build import FALSE, TRUE
from incql.ir.expressions import Expr, Literal
from incql.plan.bind.bound import Bound
from incql.plan.lower.base import NO_ROWS, Planning, Values, Verdict
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.wording import MOST_CELLS, Case, Shown


class NoRowsCheck(CountingCheck):
    """Every row is checked, so a tolerance is a share of the relation and not of the scope."""

    null_metrics = nan_metrics = ()

    def __init__(self, planning: Planning) -> None:
        super().__init__(planning)
        self.predicate = Bound(FALSE, types.BOOLEAN)

    def cases(self) -> list[Case]:
        columns = self.planning.relation.columns.by_name.items()
        cells = [(name, value.text()) for name, value in columns if name not in self.row_key]
        return [
            Case(
                TRUE,
                None,
                "no row",
                Shown(Literal("a row")),
                observes_count=True,
                cells=tuple(cells[:MOST_CELLS]),
            )
        ]

    def tallies(self) -> dict[str, Expr]:
        tallies = super().tallies()
        return tallies | {"in_scope": tallies["row_count"]}

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        said = [each for each in verdict.diagnostics if each.code != EMPTY_SCOPE]
        is_idle = self.planning.assertion.filter is not None and not values["row_count"]
        return evolve(verdict, diagnostics=[*said, *[NO_ROWS] * is_idle])
