"""The condition of a range, which counts, lengths and values share."""

from incql.frame.column import ColumnExpr, call_function, combine
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import UntypedText
from incql.ir.printing import empty_range


def _comparable(bound: object) -> object:
    if not isinstance(bound, UntypedText):
        return bound
    number = literals.parse_number(bound)
    return number if number is not None else literals.parse_moment(bound) or bound


def _is_word(bound: object) -> bool:
    return isinstance(bound, str) and isinstance(_comparable(UntypedText(bound)), str)


def within(value: ColumnExpr, low: object, high: object, closed: str = "both") -> ColumnExpr:
    if low is None and high is None:
        raise DeclarationError("states no bound, so it could never fail", status=422)
    terms = []
    if all(map(_is_word, (low, high))) and low != high:
        # Only the column can tell how its texts are ordered.
        terms.append(call_function("is_range", value, low, high))
    elif not any(bound is None or isinstance(bound, ColumnExpr) for bound in (low, high)):
        _refuse_empty_range(_comparable(low), _comparable(high), closed)
    if low is not None:
        terms.append(value >= low if closed in ("both", "lower") else value > low)
    if high is not None:
        terms.append(value <= high if closed in ("both", "upper") else value < high)
    return combine("and", *terms)


def _refuse_empty_range(low: object, high: object, closed: str) -> None:
    try:
        is_empty = low > high or (low == high and closed != "both")  # type: ignore[operator]
    except TypeError:
        return  # Bounds of two types, such as a date and a string: the column decides.
    if is_empty:
        raise DeclarationError(empty_range(literals.scalar(low), literals.scalar(high)), status=421)


def range_in_words(low: object, high: object) -> str:
    if low is None or high is None:
        return f">= {low}" if high is None else f"<= {high}"
    return f"== {low}" if low == high else f"from {low} to {high}"
