"""Reading a JSON report back, so that every format draws from it what it drew from the run."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import attrs

from incql.checks.arguments import Pairs
from incql.checks.assertion import QualityAssertion, Tolerance
from incql.checks.enums import (
    QualityAssertionMode,
    QualityAssertionScope,
    QualityObservationStatus,
    Shape,
    kind_named,
)
from incql.checks.gate import GateResult
from incql.checks.observation import QualityMetric, QualityObservation, Violation
from incql.checks.observations import Observations, RunRecord
from incql.checks.trends import Period, Trend, period_from
from incql.ir.diagnostics import (
    ExecutionDiagnostic,
    ExecutionObservation,
    SemanticTarget,
    Severity,
    SourceLocation,
)
from incql.ir.errors import SourceError
from incql.report.json_report import FORMAT_VERSION, Printed
from incql.report.outline import Outline
from incql.report.report_schema import first_fault

Json = Mapping[str, Any]
_PLACE = re.compile(r"(.+?):([1-9][0-9]*):([1-9][0-9]*): ")


@attrs.frozen(repr=False, kw_only=True)
class _SavedAssertion(QualityAssertion):
    """It can be shown and judged but not run, so its kind need not be defined in this process."""

    text: str
    saved_id: str

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "assertion_id", self.saved_id)

    def __str__(self) -> str:
        return self.text


def _record(kind: Any, saved: Json, /, **readers: Callable[[Any], Any]) -> Any:
    """Fields that a later release added are left out, and those that it lacks take defaults."""
    given = {f.name: saved[f.name] for f in attrs.fields(kind) if f.init and f.name in saved}
    read = {k: readers[k](v) for k, v in given.items() if k in readers and v is not None}
    return kind(**given | read)


def _each(read: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda items: list(map(read, items))


def _target(saved: Json) -> Any:
    return _record(SemanticTarget, saved, fields=tuple)


def _diagnostic(saved: Json) -> Any:
    if "span" not in saved and not saved["target"] and (at := _PLACE.match(saved["message"])):
        # The first release told the place of a fault in a script only in its message.
        saved = {**saved, "span": {"file": at[1], "line": int(at[2]), "column": int(at[3])}}
    return _record(ExecutionDiagnostic, saved, severity=Severity, target=_target, span=_span)


def _span(saved: Json) -> Any:
    return _record(SourceLocation, saved)


def _assertion(saved: Json) -> Any:
    metadata = json.dumps(saved["metadata"], sort_keys=True, ensure_ascii=False)
    return _record(
        _SavedAssertion,
        {**saved, "saved_id": saved["assertion_id"], "metadata_json": metadata},
        kind=kind_named,
        shape=Shape,
        target=_target,
        scope=QualityAssertionScope,
        severity=Severity,
        mode=QualityAssertionMode,
        arguments=lambda given: Pairs((name, Printed(text)) for name, text in given.items()),
        **dict.fromkeys(
            ("tolerance", "warning_limit"),
            lambda limits: _record(Tolerance, limits, percent=Decimal),
        ),
        location=_span,
        **dict.fromkeys(("expression", "filter"), Printed),
        **dict.fromkeys(("group_by", "key"), lambda texts: tuple(map(Printed, texts))),
        **dict.fromkeys(("evidence_refs", "tags"), tuple),
    )


def _observation(saved: Json) -> Any:
    return _record(
        QualityObservation,
        saved,
        target=_target,
        assertion=_assertion,
        status=QualityObservationStatus,
        metrics=_each(lambda metric: _record(QualityMetric, metric)),
        diagnostics=_each(_diagnostic),
        violations=_each(lambda violation: _record(Violation, violation)),
        trends=_each(lambda trend: _record(Trend, trend, periods=_each(_period))),
    )


def _period(saved: Json) -> Any:
    return _record(Period, saved, period=period_from)


def _run(saved: Json) -> Any:
    return _record(RunRecord, saved, started=datetime.fromisoformat, period=period_from)


def _outline(saved: Json) -> Outline:
    observations = Observations(
        map(_observation, saved["observations"]),
        (_record(ExecutionObservation, execution) for execution in saved["executions"]),
        map(_diagnostic, saved["diagnostics"]),
        saved["sources"],
        _run(saved["run"]) if saved.get("run") else None,
    )
    gate, counting = saved["gate"], set(saved["gate"]["failures"])
    failures = (o for o in observations if o.status == "failed" and o.observation_id in counting)
    result = GateResult(
        gate["outcome"],
        gate["fail_on"],
        tuple(failures),
        tuple(gate["reasons"]),
        gate.get("strict", False),
    )
    return Outline(observations, result, saved["seconds"])


def read_report(path: str | os.PathLike[str]) -> Outline:
    def refusal(reason: str) -> SourceError:
        return SourceError(f"{path} is no JSON report of IncQL: {reason}", code="report.invalid")

    try:
        saved = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise SourceError(f"the report {path} cannot be read: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise refusal(f"it stops being JSON on line {error.lineno}") from None
    except (ValueError, RecursionError):
        raise refusal("it is not JSON") from None
    version = saved.get("format_version") if isinstance(saved, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SourceError(
            f"{path} has format_version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade IncQL",
            code="report.too_new",
        )
    if fault := first_fault(saved):
        raise refusal(fault)
    try:
        return _outline(saved)
    except ValueError:
        raise refusal("a date or number in it has the wrong form") from None
