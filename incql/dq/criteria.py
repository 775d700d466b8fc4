"""Criteria, which pick rows by their quality columns, and the thresholds of `Fail`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from attrs import field, frozen

from incql.checks import arguments
from incql.dq import fields
from incql.dq.fields import checked
from incql.dq.scales import MAX_BINS
from incql.dq.signals import (
    NAN,
    NONE,
    OK,
    SPECIAL_BINS,
    BinSignal,
    BooleanSignal,
    Signal,
    with_tags,
)
from incql.frame.column import ColumnExpr, combine, lit
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean


def any_true(conditions: Iterable[ColumnExpr]) -> ColumnExpr:
    return combine("or", lit(False), *conditions)


@frozen(field_transformer=checked)
class Criteria:
    tags: tuple[str, ...] | None = field(default=None, converter=fields.optional_names)
    none_is_ok: bool = field(default=False, converter=arguments.flag)
    nan_is_ok: bool = field(default=False, converter=arguments.flag)

    def reads(self, signals: Iterable[Signal]) -> list[Signal]:
        """The quality columns that it judges."""
        return [s for s in with_tags(signals, self.tags) if isinstance(s, BooleanSignal)]

    def refuse_unread(self, signals: Sequence[Signal]) -> None:
        """Criteria that read nothing would let every row pass."""
        if not self.reads(signals):
            raise unmatched(self, self.tags, signals, "boolean classifier")

    def matches(self, codes: Sequence[ColumnExpr]) -> ColumnExpr:
        """Whether a row with these codes is picked; never unknown."""
        raise NotImplementedError

    def _excused(self) -> list[int]:
        return [code for code, ok in ((NONE, self.none_is_ok), (NAN, self.nan_is_ok)) if ok]


def unmatched(
    reader: object, labels: tuple[str, ...] | None, signals: Sequence[Signal], kind: str
) -> DeclarationError:
    hint = ""
    if labels:
        known = {label for signal in signals for label in (*signal.tags, signal.name)}
        hint = "" if labels[0] in known else did_you_mean(labels[0], sorted(known))
        kind += f" for {', '.join(f'`{label}`' for label in labels)}"
    elif labels is not None:
        kind += " without tags"
    return DeclarationError(
        f"{type(reader).__name__}() finds no {kind}", code="dq.unmatched", hint=hint
    )


class AnyFailed(Criteria):
    """The rows that are not ok in some boolean quality column."""

    def matches(self, codes: Sequence[ColumnExpr]) -> ColumnExpr:
        return any_true(code.not_in([OK, *self._excused()]) for code in codes)


class AllOk(Criteria):
    """The rows that are ok in every boolean quality column."""

    def matches(self, codes: Sequence[ColumnExpr]) -> ColumnExpr:
        return ~AnyFailed(self.tags, self.none_is_ok, self.nan_is_ok).matches(codes)


def _bin(value: object) -> int | str:
    if isinstance(value, str):
        return str(arguments.choice(*SPECIAL_BINS)(value))
    if (number := arguments.count(value)) > MAX_BINS:
        raise DeclarationError(f"must be bins from 0 to {MAX_BINS}, not {number}")
    return number


def _bins(value: object) -> tuple[int | str, ...]:
    is_collection = isinstance(value, set | frozenset | range)
    return fields.several(_bin, arguments.frozen_value(value) if is_collection else value)


@frozen(field_transformer=checked, init=False)
class _BinCriteria(Criteria):
    """`none_is_ok` and `nan_is_ok` add the bins "none" and "nan" to the list."""

    column_names: tuple[str, ...] | None = field(converter=fields.optional_names, kw_only=True)
    bins: tuple[int | str, ...] = field(converter=_bins, kw_only=True)

    def __init__(
        self,
        column_names: object = None,
        bins: object = None,
        tags: str | Sequence[str] | None = None,
        none_is_ok: bool = False,
        nan_is_ok: bool = False,
    ) -> None:
        if bins is None:
            column_names, bins = None, column_names
        self.__attrs_init__(tags, none_is_ok, nan_is_ok, column_names=column_names, bins=bins)

    def reads(self, signals: Iterable[Signal]) -> list[Signal]:
        binned = [s for s in with_tags(signals, self.tags) if isinstance(s, BinSignal)]
        names = self.column_names
        return [s for s in binned if names is None or {s.name, *s.tags} & set(names)]

    def refuse_unread(self, signals: Sequence[Signal]) -> None:
        read = self.reads(signals)
        for name in self.column_names or ():
            if not any(name == signal.name or name in signal.tags for signal in read):
                raise unmatched(self, (name,), signals, "categorizer")
        if not read:
            raise unmatched(self, self.tags, signals, "categorizer")

    def _codes(self) -> list[int]:
        listed = (SPECIAL_BINS[each] if isinstance(each, str) else each for each in self.bins)
        return [*listed, *self._excused()]


class InBins(_BinCriteria):
    """The rows in which some categorizer gives one of the bins."""

    def matches(self, codes: Sequence[ColumnExpr]) -> ColumnExpr:
        return any_true(code.is_in(self._codes()) for code in codes)


class NotInBins(_BinCriteria):
    """The rows in which some categorizer gives a bin that is not listed."""

    def matches(self, codes: Sequence[ColumnExpr]) -> ColumnExpr:
        return any_true(code.not_in(self._codes()) for code in codes)


class Threshold:
    __slots__ = ()

    def breach(self, matching: int, rows: int) -> str | None:
        """The limit in words, if so many matching rows break it."""
        raise NotImplementedError


def _at_least_one(value: object) -> int:
    if not (count := arguments.count(value)):
        raise DeclarationError("must be 1 or more, since every table has 0 matching rows")
    return count


@frozen(field_transformer=checked)
class RowCountThreshold(Threshold):
    """Fails at this many matching rows."""

    row_count: int = field(converter=_at_least_one)

    def breach(self, matching: int, rows: int) -> str | None:
        return f"fails at {self.row_count:,}" if matching >= self.row_count else None


@frozen(field_transformer=checked)
class PercentThreshold(Threshold):
    """Fails when more than this percentage of the rows match."""

    percent: Decimal = field(converter=arguments.percent)

    def breach(self, matching: int, rows: int) -> str | None:
        is_above = matching * 100 > Fraction(self.percent) * rows
        return f"fails above {self.percent.normalize():f}%" if is_above else None
