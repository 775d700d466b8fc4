"""The table of what a script may call. Nothing outside it can be reached."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, StrEnum, auto
from functools import partial
from typing import Any

import incql.checks.condition_methods  # noqa: F401  (registers the built-in kinds too)
from incql.checks.assertion import MODIFIERS
from incql.checks.enums import (
    QualityAssertionKind,
    QualityAssertionMode,
    QualityAssertionScope,
    QualityObservationStatus,
)
from incql.checks.registry import KINDS
from incql.frame import constants
from incql.frame.column import PUBLIC_FUNCTIONS, call_function, col, lit
from incql.frame.lazy import GroupedFrame, LazyFrame
from incql.frame.selectors import columns
from incql.ir import literals
from incql.ir.diagnostics import QualityAssertionSeverity
from incql.ir.errors import DeclarationError
from incql.ir.functions import FUNCTIONS
from incql.ir.types import BOOLEAN


def _some(value: object) -> object:
    """The value itself, for an argument that could be `None`."""
    return value


def _float(text: object) -> object:
    """The way to write `float("inf")` and `float("nan")`."""
    number = literals.parse_number(text) if isinstance(text, str) else None
    if number is None:
        raise DeclarationError('float() takes a number as text, such as "inf"')
    return number


VALUE_MAKERS: dict[str, Callable[..., Any]] = {
    "col": col,
    "lit": lit,
    "columns": columns,
    "Some": _some,
    "float": _float,
    "date": constants.date,
    "datetime": constants.datetime,
    "time": constants.time,
    "duration": constants.duration,
}
ENUMS: dict[str, type[StrEnum]] = {
    each.__name__: each
    for each in (
        QualityAssertionKind,
        QualityAssertionMode,
        QualityAssertionScope,
        QualityAssertionSeverity,
        QualityObservationStatus,
    )
}
# Session methods that describe a relation and read nothing.
READERS = (
    *("read", "read_csv", "read_parquet", "read_json", "read_excel", "read_delta", "table"),
    *("read_iceberg", "sql", "sql_file"),
)
# Session methods that a run carries out after the whole script has been read.
OBSERVERS = {
    "observe_quality": ("data",),
    "observe_quality_pair": ("left", "right"),
    "split_quality": ("data",),
}
WRITERS = {f"write_{each}": each for each in ("csv", "parquet", "json", "delta")}
SESSION_METHODS = (*READERS, *OBSERVERS, *WRITERS, "violations")
# Those that a relation takes as methods of its own too.
SESSION_METHODS_OF_FRAMES = ("observe_quality", "split_quality", *WRITERS, "violations")
EXPRESSION_METHODS = (
    *("alias", "is_null", "is_not_null", "is_in", "not_in", "between"),
    *("over", "each", "field"),
)
ASSERTION_METHODS = MODIFIERS
FRAME_METHODS: dict[type, tuple[str, ...]] = {
    LazyFrame: (
        *("named", "filter", "select", "with_column", "group_by", "rename", "derive", "convert"),
        *("clean", "replace", "split", "concat", "join", "defaults", "limit", "dedupe", "sort"),
        *("aggregate", "union", "drop", "explode"),
    ),
    GroupedFrame: ("agg",),
}
# The internal functions that `incql import` writes, such as those of SQL's casts.
_OF_IMPORTS = ("converts_to", "fits_layout", "last_moment", "measured_in", "typed_divide")


def find_function(name: str) -> Callable[..., Any] | None:
    if name in KINDS:
        return KINDS[name].declare
    if name in _OF_IMPORTS:
        return partial(call_function, name)
    return PUBLIC_FUNCTIONS.get(name) or VALUE_MAKERS.get(name)


class Place(Enum):
    """What is wanted where a call stands."""

    ANYTHING = auto()
    ITEM = auto()
    VALUE = auto()
    RELATION = auto()


def names_for(place: Place) -> list[str]:
    """The checks and functions that could stand there."""
    if place is Place.RELATION:
        return [*READERS, "violations"]
    if place is Place.VALUE:
        return [*PUBLIC_FUNCTIONS, *VALUE_MAKERS, "row_count", "null_rate"]
    conditions = (name for name in PUBLIC_FUNCTIONS if FUNCTIONS[name].returns == BOOLEAN)
    return [*KINDS, *conditions] if place is Place.ITEM else function_names()


def function_names() -> list[str]:
    return [*KINDS, *PUBLIC_FUNCTIONS, *VALUE_MAKERS, *SESSION_METHODS]
