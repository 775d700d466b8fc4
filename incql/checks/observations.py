"""The list that a run returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from incql.checks.gate import gate
from incql.checks.observation import QualityObservation
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation

if TYPE_CHECKING:
    import pyarrow as pa


class Observations(list[QualityObservation]):
    """One observation for each assertion, with what the run as a whole has to say.

    `executions` are the queries that the observations name, `diagnostics` concern a relation
    or the run, and `sources` has what each file's reader detected.
    """

    def __init__(
        self,
        observations: Iterable[QualityObservation] = (),
        executions: Iterable[ExecutionObservation] = (),
        diagnostics: Iterable[ExecutionDiagnostic] = (),
        sources: Mapping[str, Mapping[str, object]] | None = None,
    ) -> None:
        super().__init__(observations)
        self.executions = list(executions)
        self.diagnostics = list(diagnostics)
        self.sources = dict(sources or {})

    def to_arrow(self) -> pa.Table:
        """One row for each observation. The columns are the same for every suite."""
        from incql.report.arrow import arrow_table

        return arrow_table(self)

    def _repr_html_(self) -> str:
        from incql.report.notebook import notebook_table
        from incql.report.outline import Outline

        return notebook_table(Outline(self, gate(self)))
