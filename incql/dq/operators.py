"""Operators: what becomes of a classified table. Each reads all of its rows."""

from __future__ import annotations

from attrs import field, frozen

from incql.checks import arguments
from incql.dq.criteria import Criteria, Threshold
from incql.dq.fields import NAME, OPTIONAL_NAME, TAGS, checked, instance_of

_CRITERIA = checked(instance_of(Criteria, "AnyFailed()"))
_INCLUDED = checked(arguments.choice("none", "criteria", "all"))


class Operator:
    __slots__ = ()


@frozen
class Enrich(Operator):
    """Adds the quality columns to the table itself, or to a copy of it named `to_table`."""

    to_table: str | None = field(default=None, converter=OPTIONAL_NAME)
    tags: tuple[str, ...] | None = field(default=None, converter=TAGS)


@frozen
class Summary(Operator):
    """Makes a table of counts with a row for each quality column, named `<table>_dq_summary`."""

    tags: tuple[str, ...] | None = field(default=None, converter=TAGS)
    table: str | None = field(default=None, converter=OPTIONAL_NAME)


@frozen
class Filter(Operator):
    """Takes the matching rows out of the table, and puts them in `to_table` if there is one."""

    criteria: Criteria = field(converter=_CRITERIA)
    to_table: str | None = field(default=None, converter=OPTIONAL_NAME)
    include_quality_columns: str = field(default="none", converter=_INCLUDED)


@frozen
class Select(Operator):
    """Copies the matching rows to `to_table`."""

    criteria: Criteria = field(converter=_CRITERIA)
    to_table: str = field(converter=NAME)
    include_quality_columns: str = field(default="none", converter=_INCLUDED)


@frozen
class Fail(Operator):
    """Raises `DataQualityProcessingError` when the matching rows break the threshold."""

    criteria: Criteria = field(converter=_CRITERIA)
    threshold: Threshold = field(converter=checked(instance_of(Threshold, "RowCountThreshold(1)")))
