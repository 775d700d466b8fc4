"""Checks that a table is as it has been."""

from decimal import Decimal
from typing import Annotated

from incql.checks.arguments import Aggregate, choice, count, optional, row_field
from incql.checks.history import (
    DIRECTIONS,
    USUAL_CHANGES,
    AnomalyDirection,
    AnomalyRule,
    Days,
    Every,
    SchemaChangeRule,
    Sensitivity,
)
from incql.checks.registry import check
from incql.frame.column import ColumnExpr, value_list
from incql.ir.errors import DeclarationError
from incql.ir.expressions import last_runs


@check
def no_anomaly(
    metric: Aggregate,
    by: Annotated[ColumnExpr | None, optional(row_field), "FieldLike | None"] = None,
    every: Every = None,
    last: Annotated[int, count] = 1,
    sensitivity: Sensitivity = Decimal(1),
    direction: Annotated[AnomalyDirection, choice(*DIRECTIONS)] = "both",
    ignore: Days = None,
) -> AnomalyRule:
    """The metric is as usual: in the last complete periods of `by`, or else in this run."""
    if not last:
        raise DeclarationError("last must be 1 or more")
    if by is None and last != 1:
        raise DeclarationError("last needs by; with no time column, this run alone is judged")
    if last_runs(metric.node):
        raise DeclarationError("the metric cannot have last_run() in it")
    return AnomalyRule(metric, by, every, last, float(sensitivity), direction, ignore or ())


def _changes(given: object) -> tuple[str, ...]:
    if not (listed := value_list(given)):
        raise DeclarationError("names no change, so it could never fail")
    return tuple(sorted(set(map(choice(*USUAL_CHANGES, "moved"), listed))))


@check
def schema_unchanged(
    *, changes: Annotated[tuple[str, ...], _changes, "Iterable[str]"] = USUAL_CHANGES
) -> SchemaChangeRule:
    """No column was added, dropped or retyped since the schema that the history accepts.

    `changes` lists those that count, and may have `"moved"` too.
    """
    return SchemaChangeRule(lambda _: [], (), changes=changes)
