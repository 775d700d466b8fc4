"""The order of values: by their type, text by code point, and a category by its levels."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from incql.ir import types
from incql.ir.build import all_of, call, case, is_null, is_present
from incql.ir.errors import PlanError, UnsupportedError
from incql.ir.expressions import Cast, Expr, Literal, SortKey
from incql.ir.printing import print_value, shortened
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import Bound, Taint, constant, derived, merged
from incql.plan.bind.meanings import by_meaning
from incql.plan.bind.nanoseconds import finer_digits
from incql.plan.bind.paths import as_json_number


def no_order() -> UnsupportedError:
    return UnsupportedError(
        "the relation's rows have no order of their own; give order_by=", code="check.no_order"
    )


def category_of(operands: Sequence[Bound]) -> DataType | None:
    """The ordered category by which the operands compare, if one is and the others could be."""
    ordered = [each for each in operands if each.type.levels]
    if not ordered:
        return None
    of = ordered[0].type
    if any(each.type.levels != of.levels for each in ordered):
        raise PlanError(
            "these categories have different orders, so neither says which value is less",
            code="type.mismatch",
            hint="compare their to_text()",
        )
    fits = (
        each.type.kind in (of.kind, Kind.NULL) or (each.type.is_number and of.is_number)
        for each in operands
    )
    return of if all(fits) else None


def rank(value: Bound, category: DataType) -> Bound:
    """The value's place among the levels. A cell that is none of them is a stray."""
    if category.levels == types.LOST_ORDER:
        raise PlanError(
            "the category is ordered, but its source does not state one order for it",
            code="column.lost_order",
            hint="store it with a dictionary, or compare its to_text()",
        )
    if (given := value.constant) is not None:
        given = float(str(given)) if category.kind is Kind.FLOAT and value.type.is_number else given
        if given not in category.levels:
            raise PlanError(
                f"{print_value(value.constant)} is no level of the ordered category",
                code="type.mismatch",
                detail=f"they are {shortened(', '.join(map(print_value, category.levels)))}",
            )
        return constant(category.levels.index(given))
    places = (
        (call("eq", value.value, Literal(level, is_data=True)), Literal(place))
        for place, level in enumerate(category.levels)
    )
    ranked = derived(case(*places), types.INTEGER, value)
    is_none = all_of(is_present(value.value), is_null(ranked.value))
    stray = Taint(is_none, value.column, value.text(), "a level of the category")
    return evolve(ranked, strays=merged(ranked.strays, [stray]))


def level_at(place: Bound, category: DataType) -> Bound:
    levels = (
        (call("eq", place.value, index), Literal(level, is_data=True))
        for index, level in enumerate(category.levels)
    )
    return derived(Cast(case(*levels), category), category, place)


def ordered(value: Bound) -> Expr:
    """What an engine orders as the values are ordered, with NaN and strays as null."""
    if value.type.levels:
        return rank(value, value.type).value
    comparable = value.comparable()
    return call("by_code_point", comparable) if value.type == types.TEXT else comparable


def sort_keys(value: Bound, *, descending: bool = False) -> list[SortKey]:
    value = by_meaning(value)
    if value.type.is_any_json:
        numbers = sort_keys(as_json_number(value), descending=descending)
        return [*numbers, SortKey(ordered(value), descending)]
    keys = [ordered(value), *([value.exact_term.value] if value.exact_term else [])]
    keys += [] if value.type.is_number else [finer_digits(value)]
    return [SortKey(key, descending) for key in keys if not isinstance(key, Literal)]
