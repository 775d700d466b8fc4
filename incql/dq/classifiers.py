"""Classifiers. Each boolean one states a check of the catalogue, whose true is ok."""

from __future__ import annotations

from typing import Any, ClassVar

from attrs import field, frozen

from incql.checks import arguments
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.text import does_not_match, length_between, matches
from incql.checks.catalogue.values import between, none_of, not_between, one_of
from incql.dq import fields
from incql.dq.classifier import Classifier
from incql.dq.fields import checked
from incql.dq.scales import Scale
from incql.dq.signals import BinSignal, Signal
from incql.frame.column import ColumnExpr
from incql.ir import patterns
from incql.ir.expressions import Column


def _closed(value: object) -> str:
    return str(arguments.choice("both", "lower", "upper", "none")(value))


def _bound(value: object) -> Any:
    return None if value is None else arguments.bound(value)


def _length(value: object) -> int | None:
    return None if value is None else arguments.count(value)


def _scale(value: object) -> Scale:
    return fields.instance_of(Scale, "LinearScale(0, 10)", value)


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


@frozen(field_transformer=checked)
class _OfRange(Classifier):
    min_val: Any = field(default=None, converter=_bound, eq=arguments.structure)
    max_val: Any = field(default=None, converter=_bound, eq=arguments.structure)
    closed: str = field(default="both", converter=_closed)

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


@frozen(field_transformer=checked)
class _OfSet(Classifier):
    values: tuple[Any, ...] = field(converter=arguments.values, eq=arguments.structure)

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


@frozen(field_transformer=checked)
class _OfPattern(_OfText):
    pattern: str = field(converter=arguments.text)
    partial: bool = field(default=False, converter=arguments.flag)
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


@frozen(field_transformer=checked)
class HasLength(_OfText):
    """Ok where the number of characters is within inclusive bounds."""

    min_len: int | None = field(default=None, converter=_length)
    max_len: int | None = field(default=None, converter=_length)

    def _check(self, value: ColumnExpr) -> Any:
        return length_between(value, self.min_len, self.max_len)


class Categorizer(Classifier):
    """A classifier that gives each row a bin, of which none is ok or failed."""


@frozen(field_transformer=checked)
class ScaleCategorizer(Categorizer):
    """The bin of each number on a scale."""

    scale: Scale = field(converter=_scale)

    def _suffix(self) -> str:
        return "scale_category"

    def _signal(self, column: str, name: str, parameters: str) -> Signal:
        return BinSignal(name, self.tags or (), parameters, Column(column), self.scale)
