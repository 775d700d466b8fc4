"""Holding a saved report to the JSON Schema that the package ships."""

from __future__ import annotations

import json
from importlib import resources
from typing import Any

from jsonschema import Draft202012Validator


def report_schema() -> Any:
    return json.loads(resources.files(__package__).joinpath("report.schema.json").read_bytes())


def first_fault(saved: object) -> str | None:
    error = next(Draft202012Validator(report_schema()).iter_errors(saved), None)
    if error is None:
        return None
    # Any other message of the validator quotes the value, which may be a cell.
    fault = error.message if error.validator == "required" else "it has the wrong form"
    return f"at {error.json_path}, {fault}"
