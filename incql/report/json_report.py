"""The JSON report. Its `format_version` changes only when an older reader would misread it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import date
from typing import Any

import attrs

from incql.checks.arguments import print_argument
from incql.checks.assertion import QualityAssertion, Tolerance
from incql.checks.observation import QualityObservation
from incql.frame.column import ColumnExpr
from incql.ir.printing import quote
from incql.report.outline import Outline
from incql.report.wording import status_counts

FORMAT_VERSION = 1


@attrs.frozen
class Printed:
    """An expression, value or relation that is known by its printed form alone."""

    text: str

    def __str__(self) -> str:
        return self.text


def _plain(value: object) -> Any:
    """A record as JSON values. An expression is its printed form."""
    if isinstance(value, ColumnExpr | Printed):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if attrs.has(type(value)):
        return {name: _plain(item) for name, item in attrs.asdict(value, recurse=False).items()}  # type: ignore[arg-type]
    return value


def _limits(limits: Tolerance | None) -> dict[str, Any] | None:
    if limits is None:
        return None
    return {
        "percent": None if limits.percent is None else f"{limits.percent:f}",
        "rows": limits.rows,
    }


def _assertion(assertion: QualityAssertion) -> dict[str, Any]:
    fields = {f.name: getattr(assertion, f.name) for f in attrs.fields(QualityAssertion)}
    del fields["metadata_json"], fields["arguments"], fields["is_built_in"]
    return {
        **{name: _plain(value) for name, value in fields.items()},
        "arguments": {
            k: print_argument(v, lambda frame: quote(frame.label)) for k, v in assertion.arguments
        },
        "tolerance": _limits(assertion.tolerance),
        "warning_limit": _limits(assertion.warning_limit),
        "metadata": assertion.metadata,
        "text": str(assertion),
    }


def _observation(observation: QualityObservation) -> dict[str, Any]:
    fields = attrs.asdict(observation, recurse=False)
    return {
        name: _assertion(value) if name == "assertion" else _plain(value)
        for name, value in fields.items()
    }


def json_report(outline: Outline) -> str:
    observations, gate = outline.observations, outline.gate
    report = {
        "format_version": FORMAT_VERSION,
        "run": _plain(observations.run),
        "gate": {
            "outcome": gate.outcome,
            "fail_on": gate.fail_on,
            "strict": gate.strict,
            "exit_code": gate.exit_code,
            "reasons": gate.reasons,
            "failures": [failure.observation_id for failure in gate.failures],
        },
        "summary": status_counts(observations),
        "observations": [_observation(observation) for observation in observations],
        "executions": _plain(observations.executions),
        "diagnostics": _plain(observations.diagnostics),
        "sources": _plain(observations.sources),
        "seconds": outline.seconds,
    }
    return json.dumps(report, indent=2, allow_nan=False, default=str) + "\n"
