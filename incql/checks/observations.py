"""The list that a run returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from incql.checks.gate import gate
from incql.checks.observation import QualityObservation
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation

if TYPE_CHECKING:
    import pyarrow as pa


# `report.views` fills this in, since how a run is shown is for a higher layer to say.
VIEWS: dict[str, Callable[[Observations], Any]] = {}


@frozen
class RunRecord:
    """Which run this was. `started` is the real time, in UTC, whatever `now()` gave.

    `period` is the logical date, or a time for a job that runs more often than daily. `params`
    has the parameters that the caller gave, as text and without passwords.
    """

    id: str
    started: datetime
    period: date
    params: Mapping[str, str] = field(factory=dict, hash=False)


class Observations(list[QualityObservation]):
    """One observation for each assertion, with what the run as a whole has to say.

    `executions` are the queries that the observations name, `diagnostics` concern a relation
    or the run, and `sources` has what each file's reader detected. `run` is None only where no
    run started, or for a saved report of the first release.
    """

    def __init__(
        self,
        observations: Iterable[QualityObservation] = (),
        executions: Iterable[ExecutionObservation] = (),
        diagnostics: Iterable[ExecutionDiagnostic] = (),
        sources: Mapping[str, Mapping[str, object]] | None = None,
        run: RunRecord | None = None,
    ) -> None:
        super().__init__(observations)
        self.executions = list(executions)
        self.diagnostics = list(diagnostics)
        self.sources = dict(sources or {})
        self.run = run

    @property
    def passed(self) -> bool:
        """Whether `gate` passes the run, with its default arguments."""
        return bool(gate(self))

    def to_arrow(self) -> pa.Table:
        """One row for each observation. The columns are the same for every suite."""
        return VIEWS["arrow"](self)

    def _repr_html_(self) -> str:
        return str(VIEWS["html"](self))
