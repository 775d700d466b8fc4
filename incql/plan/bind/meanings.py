"""Cells such as `$9.50`, `5%` and `9:00`, where they are compared or ordered."""

from __future__ import annotations

import re
from datetime import datetime
from decimal import Decimal

from attrs import evolve

from incql.ir import clocks, literals, types
from incql.ir.build import call
from incql.ir.conversions import WHITESPACE
from incql.ir.errors import PlanError
from incql.ir.printing import quote
from incql.ir.tables import PERCENT
from incql.plan.bind.bound import Bound, Meant, constant, derived

# Any span of a file leads from here to a year of four digits.
SOME_MIDNIGHT = datetime(5000, 1, 1)


def on_its_own_scale(meant: Meant) -> Bound:
    """Among themselves, percentages need no `percent`."""
    value = meant.value
    return (
        evolve(value, doubt=None) if value.doubt and value.doubt.code == "column.percent" else value
    )


def by_meaning(operand: Bound) -> Bound:
    """What the operand is ordered by."""
    return on_its_own_scale(operand.meaning) if operand.meaning else operand


def meant_span(operand: Bound) -> Bound | None:
    """A clock time is computed with as the time since midnight."""
    meant = operand.meaning
    return meant.value if meant and meant.value.type == types.DURATION else None


def on_some_day(span: Bound) -> Bound:
    """A span as a datetime, for what engines can do only with those."""
    return derived(call("add", SOME_MIDNIGHT, span.value), types.TIMESTAMP, span)


def _constant_beside(text: str, meant: Meant) -> tuple[Bound, Bound] | None:
    """The column's value, and that of a text which is written as its cells are, or plainly."""
    if meant.value.type == types.DURATION:
        span = clocks.parse_span(text)
        span = literals.parse_duration(text) if span is None else span
        return None if span is None else (meant.value, constant(span))
    has_unit = bool(meant.unit) and meant.unit in text
    bare = text.replace(meant.unit, "").strip(WHITESPACE)
    # Only a point after them shows that commas part thousands.
    is_grouped = re.fullmatch(r"[+-]?[0-9]{1,3}(?:,[0-9]{3})+\.[0-9]+", bare)
    number = literals.parse_number(bare.replace(",", "") if is_grouped else bare)
    if not isinstance(number, int | Decimal):
        return None
    if has_unit:
        return on_its_own_scale(meant), constant(literals.scalar(number * meant.scale))
    return meant.value, constant(number)


def refuse_order_as_text(column: Bound, other: Bound) -> None:
    """As text, 0.5 is below "10%", and $1,000,000 below "$1,200". A code such as "9Z" is text."""
    text = other.constant
    if not isinstance(text, str) or text.isalnum() or not re.search("[0-9]", text):
        return
    has_numbers = column.written is not None and column.type.is_number
    if column.meaning or (has_numbers and literals.parse_as(text, column.type) is None):
        wanted, example = ("clock time", '"13:30"') if meant_span(column) else ("number", "1200.5")
        raise PlanError(
            f"{quote(text)} is not a {wanted} that these cells can be ordered by",
            code="type.mismatch",
            hint=f"write it plainly, as in {example}",
        )


def as_meant(left: Bound, right: Bound) -> tuple[Bound, Bound] | None:
    """Both sides as what they stand for; None if they are better left as they are."""
    a, b = left.meaning, right.meaning
    if a and b:
        if (a.value.type == types.DURATION) != (b.value.type == types.DURATION):
            return None
        if a.unit == b.unit == PERCENT and bool(a.value.doubt) == bool(b.value.doubt):
            return on_its_own_scale(a), on_its_own_scale(b)
        return a.value, b.value
    if a is None:
        swapped = as_meant(right, left) if b else None
        return (swapped[1], swapped[0]) if swapped else None
    if isinstance(right.constant, str):
        return _constant_beside(right.constant, a)
    is_alike = right.type == types.TEXT or (right.type.is_number and a.value.type.is_number)
    return (a.value, right) if is_alike else None
