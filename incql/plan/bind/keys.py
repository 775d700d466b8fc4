"""When two keys are the same, for `unique`, groups, `dedupe`, joins, `duplicates` and windows.

They are where `==` says so. Beyond that, NaN equals NaN and a stray is what was written.
"""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import (
    FALSE,
    NO_TEXT,
    NULL,
    all_of,
    any_of,
    call,
    case,
    is_null,
    is_true,
    negated,
    when,
)
from incql.ir.expressions import Expr, Literal
from incql.ir.types import Kind
from incql.plan.bind.arithmetic import scaled
from incql.plan.bind.bound import Bound, Taint, Term, as_text, merged, tainted
from incql.plan.bind.coercion import as_written, unify
from incql.plan.bind.nanoseconds import finer_digits
from incql.plan.bind.precision import is_another_number, nearest_float

# What two spellings of one number may differ in: a sign and zeros before it, and zeros after it.
_DIGITS = r"^[+-]?0*([0-9]*(?:\.[0-9]*[1-9])?)"


@frozen
class KeyPart:
    """One field of a key. `detail` is text that tells apart the cells which share a `value`."""

    value: Expr
    detail: Expr | None = None

    @property
    def columns(self) -> tuple[Expr, ...]:
        return (self.value,) if self.detail is None else (self.value, self.detail)


@frozen
class Key:
    """The fields of a key, in the form in which they are compared."""

    parts: tuple[KeyPart, ...]
    # True where some field is null.
    is_null: Expr
    # A stray cell is a key like any other, but a key that was computed from one is unknown.
    strays: tuple[Taint, ...]
    # True where lost digits could make it the same as another key, or not.
    undecided: Expr

    @property
    def columns(self) -> list[Expr]:
        """Two rows have the same key just where all these are the same, null included."""
        return [column for part in self.parts for column in part.columns]

    @property
    def has_details(self) -> bool:
        """If not, no column of a known key is null, so that plain equality matches it."""
        return any(part.detail is not None for part in self.parts)

    def is_known(self, *, nulls_equal: bool = False) -> Expr:
        is_absent = FALSE if nulls_equal else self.is_null
        return all_of(negated(is_absent), negated(is_true(tainted(self.strays))))


def key_of(*fields: Bound) -> Key:
    return _key(fields, list(map(_part, fields)))


def matched_keys(left: Sequence[Bound], right: Sequence[Bound], timezone: str) -> tuple[Key, Key]:
    """The keys of two relations, whose columns compare pair by pair."""
    pairs = [_matched_parts(a, b, timezone) for a, b in zip(left, right, strict=True)]
    return _key(left, [a for a, _ in pairs]), _key(right, [b for _, b in pairs])


def _key(fields: Sequence[Bound], parts: Sequence[KeyPart]) -> Key:
    unknown = ((each, each.strays if each.written is None else each.errors) for each in fields)
    return Key(
        tuple(parts),
        any_of(*(each.missing() for each in fields)),
        merged(taint.only(is_null(each.value)) for each, taints in unknown for taint in taints),
        any_of(*(any_of(f.undecided, FALSE if f.digits else f.rounded) for f in fields)),
    )


def _part(field: Bound, *, beside_float: bool = False) -> KeyPart:
    """`beside_float`: the other side has floats, which many a long decimal was written from."""
    if field.doubt is not None and field.written is not None:
        return KeyPart(_plain_number(field.written) if _is_too_wide(field) else field.written)
    value = _nearest(field)
    details = [(is_null(field.value), field.fault_cell())] if field.faults() else []
    if field.digits is not None:
        digits = _digits_of(field.digits) if field.type.is_number else _with_finer_digits(field)
        details.append((field.rounded, digits))
    if (term := field.exact_term) is not None:
        differs = is_another_number(value, term.value, term.type, only_large=beside_float)
        details.append((differs, _digits_of(as_text(term.value, term.type))))
    detail = case(*details)
    return KeyPart(value, None if detail == NULL else detail)


def _with_finer_digits(moment: Bound) -> Expr:
    return call("concat", as_text(moment.value, moment.type), " ", finer_digits(moment))


def _is_too_wide(field: Bound) -> bool:
    return field.doubt is not None and field.doubt.code == "number.too_many_digits"


def _plain_number(text: Expr) -> Expr:
    """A stored decimal's text, less what its column's scale decides. Tiny ones have exponents."""
    digits = _digits_of(text)
    exponent = call("coalesce", call("regexp_group", text, "(E.*)", 1), "")
    return when(call("eq", digits, ""), Literal("0"), call("concat", digits, exponent))


def _digits_of(number: Expr) -> Expr:
    sign = when(call("starts_with", number, "-"), Literal("-"), Literal(""))
    return call("concat", sign, call("regexp_group", number, _DIGITS, 1))


def _nearest(field: Bound) -> Expr:
    """The float that is nearest to the exact value, which one that was computed need not be."""
    exact = field.exact
    if exact is None or field.digits is not None or field.type != types.FLOAT64:
        return field.value
    top, bottom = exact.numerator, exact.denominator
    if bottom is None:
        return call("coalesce", nearest_float(top.value, top.type), field.value)
    # Floats hold whole numbers, and give the nearest quotient of them.
    shift = 10 ** max(top.type.scale, bottom.type.scale)
    wholes = [scaled(term, Term(Literal(shift), types.of_value(shift))) for term in (top, bottom)]
    if shift == 1 or not all(wholes):
        return field.value
    quotient = call("divide", *(nearest_float(t.value, t.type) for t in filter(None, wholes)))
    return call("coalesce", quotient, field.value)


def _matched_parts(left: Bound, right: Bound, timezone: str) -> tuple[KeyPart, KeyPart]:
    if _is_too_wide(left) and _is_too_wide(right):
        return _part(left), _part(right)
    for side in filter(_is_too_wide, (left, right)):
        side.trusted()
    if left.written is not None and right.written is not None:
        a, b = left.type, right.type
        are_alike = (a.is_number, a.is_temporal) == (b.is_number, b.is_temporal)
        if not are_alike or left.doubt or right.doubt:
            return KeyPart(left.written), KeyPart(right.written)
    if left.written is not None and right.type.kind is Kind.TEXT:
        left = as_written(left)
    if right.written is not None and left.type.kind is Kind.TEXT:
        right = as_written(right)
    sides, common = unify([left, right], timezone)
    if common.kind is Kind.NULL:
        sides = [evolve(side, value=NO_TEXT) for side in sides]
    has_float = any(side.exact is None for side in sides)
    first, second = (_part(side, beside_float=has_float) for side in sides)
    if first.detail is None and second.detail is None:
        return first, second
    return (
        KeyPart(first.value, first.detail or NO_TEXT),
        KeyPart(second.value, second.detail or NO_TEXT),
    )
