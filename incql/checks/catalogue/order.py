"""Checks on order and time."""

from typing import Annotated

from incql.checks.arguments import Field, Flag, OptionalFields, Span, Step, choice
from incql.checks.registry import check
from incql.checks.rules import AggregateRule, OrderRule, RangeRule
from incql.frame.column import call_function, combine, lit
from incql.ir.literals import Hours

Direction = Annotated[str, choice("increasing", "decreasing")]


@check
def monotonic(
    field: Field,
    direction: Direction = "increasing",
    strict: Flag = False,
    order_by: OptionalFields = None,
) -> OrderRule:
    """Each value follows the one before, in file order or by `order_by`. Nulls are skipped."""
    test = ("gt" if strict else "ge") if direction == "increasing" else ("lt" if strict else "le")
    return OrderRule(field, combine(test, field, call_function("previous", field)), order_by or ())


@check
def no_gaps(field: Field, step: Step) -> OrderRule:
    """In sorted order, no value is more than `step` (a number, or a span) past the one before."""
    value = call_function("measured_in", field, lit(step))
    before = call_function("previous", value)
    is_elapsed = isinstance(step, Hours)
    follows = value <= (
        before + step if is_elapsed else call_function("one_step_on", before, lit(step))
    )
    return OrderRule(value, follows, (value,), prefix_proves=False)


@check
def disjoint_ranges(start: Field, end: Field, gaps: Flag = True) -> RangeRule:
    """No two ranges overlap, and unless `gaps` is true each starts where another ends.

    A range has its start but not its end, and a null end is open.
    """
    return RangeRule(start, end, gaps)


@check
def fresh(field: Field, max_age: Span, *, end_of_day: Flag = False) -> AggregateRule:
    """The latest time is at most `max_age`, such as "2h", before now().

    A date stands for the start of its day, or with `end_of_day` for the end.
    """
    latest = call_function("measured_in", field, lit(max_age)).max()
    latest = call_function("last_moment", latest) if end_of_day else latest
    return AggregateRule(latest >= call_function("now") - max_age)
