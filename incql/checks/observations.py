"""The list that a run returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from attrs import field, frozen

from incql.checks.gate import gate
from incql.checks.observation import QualityObservation, report_names
from incql.ir.diagnostics import ExecutionDiagnostic, ExecutionObservation
from incql.ir.display import VIEWS, as_html, as_pretty
from incql.ir.errors import IncqlError
from incql.ir.names import did_you_mean

if TYPE_CHECKING:
    import pyarrow as pa


class UnknownCheckError(IncqlError, KeyError):
    pass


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

    _repr_html_ = as_html
    _repr_pretty_ = as_pretty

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

    @overload
    def __getitem__(self, key: SupportsIndex | str | tuple[str, str], /) -> QualityObservation: ...
    @overload
    def __getitem__(self, key: slice, /) -> list[QualityObservation]: ...
    def __getitem__(self, key: Any, /) -> Any:
        """By place, by the name that reports show, or by relation and name."""
        if not isinstance(key, str | tuple):
            return super().__getitem__(key)
        relation, name = key if isinstance(key, tuple) else (None, key)
        named = zip(report_names(self), self, strict=True)
        found = [o for own, o in named if own == name and relation in (None, o.target.relation)]
        if len(found) == 1:
            return found[0]
        if found:
            fault = f"`{name}` is a check of {len(found)} relations"
            hint = f"write [{found[0].target.relation!r}, {name!r}]"
        else:
            fault = f"no check{f' of `{relation}`' * bool(relation)} is named `{name}`"
            hint = did_you_mean(name, set(report_names(self)) - {name})
        raise UnknownCheckError(fault, code="name.unknown", hint=hint)

    def __contains__(self, item: object, /) -> bool:
        return item in report_names(self) if isinstance(item, str) else super().__contains__(item)

    def _ipython_key_completions_(self) -> list[str]:
        return report_names(self)
