"""What a check on drift asks."""

from __future__ import annotations

from decimal import Decimal
from typing import Annotated, Literal, get_args

from attrs import field, frozen

from incql.checks.arguments import margin
from incql.checks.enums import Shape
from incql.checks.rules import ReferringRule
from incql.frame.column import ColumnExpr, col

DriftMethod = Literal["ks", "total_variation", "psi"]
METHODS = get_args(DriftMethod)
MAX_DISTANCE = 0.1
MaxDistance = Annotated[Decimal | float, margin]
# A baseline is a table with a row for each value of each column. These two say which column a
# row is about and how many rows had the value. Their names state the version of the format.
BASELINE_PREFIX = "incql_baseline_"
BASELINE_COLUMN, BASELINE_ROWS = f"{BASELINE_PREFIX}1_column", f"{BASELINE_PREFIX}1_rows"


@frozen(eq=False)
class DriftRule(ReferringRule):
    """The values of a field are spread as they are in the other relation."""

    shape = Shape.Aggregate
    value: ColumnExpr
    max_distance: float
    # With none, the field's type decides.
    method: DriftMethod | None
    # What it reads of a baseline, beside the field.
    baseline_columns: tuple[ColumnExpr, ...] = field(
        init=False, factory=lambda: (col(BASELINE_COLUMN), col(BASELINE_ROWS))
    )
