"""The values that may enter a statistic."""

from __future__ import annotations

import math

from incql.ir import types
from incql.ir.build import call, when
from incql.ir.expressions import Cast, Expr
from incql.plan.bind.bound import Bound


def finite_number(number: Bound) -> Expr:
    """The number, null for NaN and the infinities. A float has 64 bits."""
    if not number.is_float:
        return number.value
    value = number.value if number.type == types.FLOAT64 else Cast(number.value, types.FLOAT64)
    # Every engine ranks NaN above infinity.
    return when(call("lt", call("abs", value), math.inf), value)


def text_if_doubted(column: Bound) -> Bound:
    """A column whose type cannot be trusted, as the text that it was."""
    if column.doubt is None or column.written is None:
        return column.trusted()
    return Bound(column.written, types.TEXT, column=column.column)
