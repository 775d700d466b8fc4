"""Operators: what becomes of a classified table. Each reads all of its rows."""

from __future__ import annotations

from attrs import field, frozen

from incql.checks import arguments
from incql.dq import fields
from incql.dq.criteria import Criteria, Threshold
from incql.dq.fields import checked


def _criteria(value: object) -> Criteria:
    return fields.instance_of(Criteria, "AnyFailed()", value)


def _threshold(value: object) -> Threshold:
    return fields.instance_of(Threshold, "RowCountThreshold(1)", value)


def _included(value: object) -> str:
    return str(arguments.choice("none", "criteria", "all")(value))


class Operator:
    __slots__ = ()


@frozen(field_transformer=checked)
class Enrich(Operator):
    """Adds the quality columns to the table itself, or to a copy of it named `to_table`."""

    to_table: str | None = field(default=None, converter=fields.optional_name)
    tags: tuple[str, ...] | None = field(default=None, converter=fields.optional_names)


@frozen(field_transformer=checked)
class Summary(Operator):
    """Makes a table of counts with a row for each quality column, named `<table>_dq_summary`."""

    tags: tuple[str, ...] | None = field(default=None, converter=fields.optional_names)
    table: str | None = field(default=None, converter=fields.optional_name)


@frozen(field_transformer=checked)
class Filter(Operator):
    """Takes the matching rows out of the table, and puts them in `to_table` if there is one."""

    criteria: Criteria = field(converter=_criteria)
    to_table: str | None = field(default=None, converter=fields.optional_name)
    include_quality_columns: str = field(default="none", converter=_included)


@frozen(field_transformer=checked)
class Select(Operator):
    """Copies the matching rows to `to_table`."""

    criteria: Criteria = field(converter=_criteria)
    to_table: str = field(converter=arguments.label)
    include_quality_columns: str = field(default="none", converter=_included)


@frozen(field_transformer=checked)
class Fail(Operator):
    """Raises `DataQualityProcessingError` when the matching rows break the threshold."""

    criteria: Criteria = field(converter=_criteria)
    threshold: Threshold = field(converter=_threshold)
