"""Profiles and the reports on duplicates and leakage, as JSON."""

from __future__ import annotations

import json
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import attrs

from incql.explore.records import DuplicateReport, TableProfile

FORMAT_VERSION = 1
# The properties that JSON has beside a record's fields.
_DERIVED = {
    TableProfile: ("null_counts", "distinct_counts", "all_absent_columns", "constant_columns"),
    DuplicateReport: ("duplicate_group_first_rows", "duplicate_group_sizes"),
}


def _plain(value: object) -> Any:
    if isinstance(value, Decimal):
        # Readers take a number as a float, so one that would lose digits goes as text.
        return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return fields_of(value)


def fields_of(record: Any) -> dict[str, Any]:
    names = [field.name for field in attrs.fields(type(record))]
    names += [name for of, more in _DERIVED.items() if isinstance(record, of) for name in more]
    return {name: getattr(record, name) for name in names}


def explore_json(fields: dict[str, Any]) -> str:
    report = {"format_version": FORMAT_VERSION, **fields}
    return json.dumps(report, indent=2, allow_nan=False, default=_plain) + "\n"
