"""Observations as an Arrow table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import pyarrow as pa

from incql.checks.observation import QualityObservation, report_names
from incql.report.wording import headline

_TEXT, _COUNT = pa.string(), pa.int64()
_TEXTS = pa.list_(_TEXT)
_NUMBERS = {
    **dict.fromkeys(("row_count", "checked_count", "violation_count"), _COUNT),
    "violation_rate": pa.float64(),
    **dict.fromkeys(("null_count", "nan_count"), _COUNT),
}
_VIOLATION = pa.struct(
    {"row": _COUNT, "file": _TEXT, "line": _COUNT, "key": pa.map_(_TEXT, _TEXT)}
    | dict.fromkeys(("column", "expected", "observed"), _TEXT)
    | {"cells": pa.map_(_TEXT, _TEXT)}
)
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("relation", "name", "status", "finding"), _TEXT),
        **dict.fromkeys(("kind", "mode", "severity"), _TEXT),
        **dict.fromkeys(("fields", "tags"), _TEXTS),
        **_NUMBERS,
        "metrics": pa.map_(_TEXT, _TEXT),
        "violations": pa.list_(_VIOLATION),
        "diagnostics": pa.list_(pa.struct(dict.fromkeys(("severity", "code", "message"), _TEXT))),
        **dict.fromkeys(("reports_truncated", "work_truncated", "redacted"), pa.bool_()),
        **dict.fromkeys(("advice", "assertion_id", "observation_id"), _TEXT),
    }
)


def _row(observation: QualityObservation, name: str) -> dict[str, Any]:
    assertion = observation.assertion
    return {
        **attrs.asdict(assertion, recurse=False),
        **attrs.asdict(observation, recurse=False),
        **attrs.asdict(observation.target),
        **{metric: observation.metric(metric) for metric in _NUMBERS},
        "name": name,
        "finding": headline(observation),
        "metrics": {metric.name: metric.value for metric in observation.metrics},
        "violations": list(map(attrs.asdict, observation.violations)),
        "diagnostics": list(map(attrs.asdict, observation.diagnostics)),
    }


def arrow_table(observations: Sequence[QualityObservation]) -> pa.Table:
    rows = list(map(_row, observations, report_names(observations)))
    return pa.Table.from_pylist(rows, schema=_SCHEMA)
