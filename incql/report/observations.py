"""The list that a run returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from incql.checks.observation import QualityObservation
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation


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
