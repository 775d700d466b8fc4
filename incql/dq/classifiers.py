"""Classifiers. Each boolean one states a check of the catalogue, whose true is ok."""

from __future__ import annotations

import re
from datetime import date
from decimal import Decimal
from typing import Any, ClassVar

import attrs
from attrs import field, frozen

from incql.checks import arguments
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.text import does_not_match, length_between, matches
from incql.checks.catalogue.values import between, none_of, not_between, one_of
from incql.dq import fields
from incql.dq.fields import FLAG, checked
from incql.dq.scales import Scale
from incql.dq.signals import BinSignal, BooleanSignal, Signal
from incql.frame.column import ColumnExpr, col
from incql.frame.step_arguments import listed
from incql.ir import literals, patterns, types
from incql.ir.errors import DeclarationError, PlanError
from incql.ir.expressions import Column
from incql.plan.bind.bound import Bound

_POLICY = checked(arguments.choice("fail", "ignore"))
_BOUND = checked(arguments.optional(arguments.bound))
_LENGTH = checked(arguments.optional(arguments.count))
# A column's name, or its name and that of its quality column.
ColumnName = str | tuple[str, str]


def _column(value: object) -> str:
    if isinstance(value, ColumnExpr) and isinstance(value.node, Column):
        return value.node.name
    return fields.name(value)


def _column_name(value: object) -> ColumnName:
    if not isinstance(value, tuple | list):
        return _column(value)
    if len(value) != 2:
        raise DeclarationError("takes names, and pairs of a name and an alias")
    return _column(value[0]), fields.name(value[1])


def _column_names(value: object) -> list[ColumnName]:
    is_one_pair = isinstance(value, tuple) and len(value) == 2 and not isinstance(value[0], tuple)
    return list(fields.several(_column_name)([value] if is_one_pair else listed(value)))


def _in_words(value: object) -> str:
    if isinstance(value, Classifier | Scale):
        given = ((a, getattr(value, a.name)) for a in attrs.fields(type(value)))
        stated = sorted(((a, v) for a, v in given if _is_stated(a, v)), key=lambda p: p[0].kw_only)
        return f"{type(value).__name__}({', '.join(f'{a.name}={_in_words(v)}' for a, v in stated)})"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_in_words, value))
        return f"[{items}]"
    return str(value) if isinstance(value, Decimal | date | ColumnExpr) else repr(value)


def _is_stated(attribute: Any, value: object) -> bool:
    return isinstance(value, ColumnExpr) or value != attribute.default


@frozen
class Classifier:
    """Makes one quality column of each of its columns."""

    column_names: list[ColumnName] = field(converter=checked(_column_names), hash=False)
    tags: tuple[str, ...] | None = field(default=None, converter=fields.TAGS, kw_only=True)
    on_missing_column: str = field(default="fail", converter=_POLICY, kw_only=True)
    on_wrong_type: str = field(default="fail", converter=_POLICY, kw_only=True)
    none_is_ok: bool = field(default=False, converter=FLAG, kw_only=True)
    nan_is_ok: bool = field(default=False, converter=FLAG, kw_only=True)

    def __attrs_post_init__(self) -> None:
        try:
            self.signals()
        except (DeclarationError, PlanError) as error:
            reason = re.sub(r"^\w+\(\): ", "", str(error))
            raise DeclarationError(f"{type(self).__name__}(): {reason}", code=error.code) from None

    def __str__(self) -> str:
        return _in_words(self)

    def signals(self) -> list[tuple[str, Signal]]:
        """Each column that it reads, with the quality column that it makes of it."""
        pairs = (
            (each, f"{each}_{self._suffix()}") if isinstance(each, str) else each
            for each in self.column_names
        )
        parameters = str(self)
        return [(column, self._signal(column, name, parameters)) for column, name in pairs]

    def wanted_type(self, column: Bound) -> str | None:
        """What the column should have been, if it is of a wrong type."""
        for example in self._examples():
            if not _is_like(example, column):
                of = literals.type_of(example)
                return "number" if of.is_number else of.name
        return None

    def _examples(self) -> list[Any]:
        """Values that the column must be comparable with."""
        return [0]

    def _suffix(self) -> str:
        return re.sub("(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    def _signal(self, column: str, name: str, parameters: str) -> Signal:
        assertion = self._check(col(column)).allow_nan(self.nan_is_ok)
        return BooleanSignal(name, self.tags or (), parameters, assertion, self.none_is_ok)

    def _check(self, value: ColumnExpr) -> Any:
        raise NotImplementedError


def _is_like(example: Any, column: Bound) -> bool:
    of = column.type
    if example is None or isinstance(example, ColumnExpr) or of == types.NULL_TYPE:
        return True
    if isinstance(example, str):
        is_date = not of.is_number and literals.parse_as(example, of) is not None
        return of == types.TEXT or column.written is not None or is_date
    own = literals.type_of(example)
    return own == of or (own.is_number and of.is_number) or (own.is_temporal and of.is_temporal)


class _OfAnyType(Classifier):
    def _examples(self) -> list[Any]:
        return []


class _OfText(Classifier):
    def _examples(self) -> list[Any]:
        return [""]


class _OfBooleans(Classifier):
    def _examples(self) -> list[Any]:
        return [True]


class IsNull(_OfAnyType):
    """Ok where the cell is null. NaN is not null."""

    def _check(self, value: ColumnExpr) -> Any:
        return is_absent(value)


class IsNotNull(_OfAnyType):
    """Ok where the cell is not null."""

    def _check(self, value: ColumnExpr) -> Any:
        return not_null(value)


class IsNan(Classifier):
    """Ok where the number is NaN. Null is not NaN."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(value.is_not_null() & value.is_nan())


class IsNotNan(Classifier):
    """Ok where the cell is a number other than NaN, or null."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(value.is_null() | ~value.is_nan())


class IsNullOrNan(Classifier):
    """Ok where the number is null or NaN."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(value.is_null() | value.is_nan())


class IsNotNullNorNan(Classifier):
    """Ok where the number is neither null nor NaN."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(value.is_not_null() & ~value.is_nan())


class IsTrue(_OfBooleans):
    """Ok where the cell is true."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(value)


class IsFalse(_OfBooleans):
    """Ok where the cell is false."""

    def _check(self, value: ColumnExpr) -> Any:
        return satisfies(~value)


class IsZero(Classifier):
    """Ok where the number is 0."""

    def _check(self, value: ColumnExpr) -> Any:
        return one_of(value, [0])


class IsNotZero(Classifier):
    """Ok where the number is not 0."""

    def _check(self, value: ColumnExpr) -> Any:
        return none_of(value, [0])


class IsPositive(Classifier):
    """Ok where the number is above 0."""

    def _check(self, value: ColumnExpr) -> Any:
        return between(value, min=0, closed="none")


class IsPositiveOrZero(Classifier):
    """Ok where the number is 0 or more."""

    def _check(self, value: ColumnExpr) -> Any:
        return between(value, min=0)


class IsNegative(Classifier):
    """Ok where the number is below 0."""

    def _check(self, value: ColumnExpr) -> Any:
        return between(value, max=0, closed="none")


class IsNegativeOrZero(Classifier):
    """Ok where the number is 0 or less."""

    def _check(self, value: ColumnExpr) -> Any:
        return between(value, max=0)


@frozen
class _OfRange(Classifier):
    min_val: Any = field(default=None, converter=_BOUND, eq=arguments.structure)
    max_val: Any = field(default=None, converter=_BOUND, eq=arguments.structure)
    closed: str = field(
        default="both", converter=checked(arguments.choice("both", "lower", "upper", "none"))
    )

    def _examples(self) -> list[Any]:
        return [self.min_val, self.max_val]


class IsBetween(_OfRange):
    """Ok where the value is in a range. `closed` names the ends that belong to it."""

    def _check(self, value: ColumnExpr) -> Any:
        return between(value, self.min_val, self.max_val, self.closed)


class IsNotBetween(_OfRange):
    """Ok where the value is outside a range."""

    def _check(self, value: ColumnExpr) -> Any:
        return not_between(value, self.min_val, self.max_val, self.closed)


@frozen
class _OfSet(Classifier):
    values: tuple[Any, ...] = field(converter=checked(arguments.values), eq=arguments.structure)

    def _examples(self) -> list[Any]:
        return list(self.values)


class IsIn(_OfSet):
    """Ok where the value is in the list."""

    def _check(self, value: ColumnExpr) -> Any:
        return one_of(value, self.values)


class IsNotIn(_OfSet):
    """Ok where the value is not in the list."""

    def _check(self, value: ColumnExpr) -> Any:
        return none_of(value, self.values)


@frozen
class _OfPattern(_OfText):
    pattern: str = field(converter=checked(arguments.text))
    partial: bool = field(default=False, converter=FLAG)
    _declare: ClassVar[Any]

    def _check(self, value: ColumnExpr) -> Any:
        patterns.portable(self.pattern)  # So that a bad one is refused before any data is read.
        return type(self)._declare(value, self.pattern, self.partial)


class Matches(_OfPattern):
    """Ok where the text matches a pattern: whole, or with `partial` anywhere in it."""

    _declare = matches


class DoesNotMatch(_OfPattern):
    """Ok where the text does not match the pattern."""

    _declare = does_not_match


@frozen
class HasLength(_OfText):
    """Ok where the number of characters is within inclusive bounds."""

    min_len: int | None = field(default=None, converter=_LENGTH)
    max_len: int | None = field(default=None, converter=_LENGTH)

    def _check(self, value: ColumnExpr) -> Any:
        return length_between(value, self.min_len, self.max_len)


class Categorizer(Classifier):
    """A classifier that gives each row a bin, of which none is ok or failed."""


@frozen
class ScaleCategorizer(Categorizer):
    """The bin of each number on a scale."""

    scale: Scale = field(converter=checked(fields.instance_of(Scale, "LinearScale(0, 10)")))

    def _suffix(self) -> str:
        return "scale_category"

    def _signal(self, column: str, name: str, parameters: str) -> Signal:
        return BinSignal(name, self.tags or (), parameters, Column(column), self.scale)
