"""The types of values, the same on every engine."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal, get_args

from attrs import evolve, field, frozen

Scalar = bool | int | Decimal | float | str | date | time | timedelta | None
MAX_PRECISION = 38
INT64_DIGITS = 19
# The names by which users ask for a type.
TypeName = Literal["string", "integer", "number", "boolean", "date", "datetime"]
TYPE_NAMES: tuple[TypeName, ...] = get_args(TypeName)


class Kind(StrEnum):
    NULL = "null"  # No value says what the type is.
    BOOLEAN = "boolean"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "string"
    DATE = "date"
    TIMESTAMP = "datetime"  # A wall-clock time, read in the session's zone.
    INSTANT = "instant"
    TIME = "time"
    DURATION = "duration"
    STRUCT = "struct"
    OTHER = "other"


@frozen(cache_hash=True)
class DataType:
    """The type of a column or value.

    `precision` and `scale` count the digits of exact numbers; `bits` sizes a float.
    """

    kind: Kind
    precision: int = 0
    scale: int = 0
    bits: int = 0
    fields: tuple[Field, ...] = ()
    native: str = ""
    # What a source declares beside the type. A type that has these equals one that does not.
    # The values of an ordered category, first to last, if that is not their type's own order.
    levels: tuple[Scalar, ...] = field(default=(), eq=False, repr=False)
    is_uuid: bool = field(default=False, eq=False, repr=False)
    is_unsigned: bool = field(default=False, eq=False, repr=False)
    # The zone that a column of instants is kept in.
    zone: str | None = field(default=None, eq=False, repr=False)
    # That of a list's elements. A list is of the kind OTHER, or TEXT where it is JSON's text.
    element: DataType | None = field(default=None, eq=False, repr=False)
    # A text that holds a JSON value. An array has its `element`, and an object its `members`.
    holds_json: bool = field(default=False, eq=False, repr=False)
    members: tuple[Field, ...] = field(default=(), eq=False, repr=False)

    @property
    def is_list(self) -> bool:
        return self.element is not None

    @property
    def is_json(self) -> bool:
        return self.holds_json or self.native in ("json", "jsonb")

    @property
    def is_any_json(self) -> bool:
        """Whether it may be a number in one row, and a text or a list in the next."""
        return self.is_json and not self.is_list and not self.members

    @property
    def is_exact(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.DECIMAL)

    @property
    def is_number(self) -> bool:
        return self.is_exact or self.kind is Kind.FLOAT

    @property
    def is_temporal(self) -> bool:
        return self.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)

    @property
    def is_quantity(self) -> bool:
        """Whether its values lie on a line: numbers, dates, times and spans."""
        return self.is_number or self.is_temporal or self.kind in (Kind.TIME, Kind.DURATION)

    @property
    def name(self) -> str:
        """The closest of `TYPE_NAMES`, else the kind."""
        if self.kind in (Kind.DECIMAL, Kind.FLOAT):
            return "number"
        if self.is_list:
            return "list"
        return "datetime" if self.kind is Kind.INSTANT else self.native or self.kind.value

    def __str__(self) -> str:
        if self.element is not None:
            return f"list of {'json' if self.element.is_json else self.element}"
        if self.kind is Kind.DECIMAL:
            return f"decimal({self.precision}, {self.scale})"
        if self.kind is Kind.FLOAT:
            return f"float{self.bits}"
        return "datetime with zone" if self.kind is Kind.INSTANT else self.name


@frozen
class Field:
    name: str
    type: DataType


@frozen
class Schema:
    """The columns of a relation, in order. Indexing by name gives a column's type."""

    fields: tuple[Field, ...]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.fields]

    def __getitem__(self, name: str) -> DataType:
        return {each.name: each.type for each in self.fields}[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __str__(self) -> str:
        return "\n".join(f"{each.name}: {each.type}" for each in self.fields)


def integer(digits: int = INT64_DIGITS) -> DataType:
    """Up to 19 digits are a 64-bit integer; more are a decimal with no fraction."""
    return DataType(Kind.INTEGER, min(digits, MAX_PRECISION))


def decimal(precision: int, scale: int) -> DataType:
    return DataType(Kind.DECIMAL, min(max(precision, scale, 1), MAX_PRECISION), scale)


NULL_TYPE = DataType(Kind.NULL)
BOOLEAN = DataType(Kind.BOOLEAN)
INTEGER = integer()
FLOAT32 = DataType(Kind.FLOAT, bits=32)
FLOAT64 = DataType(Kind.FLOAT, bits=64)
TEXT = DataType(Kind.TEXT)
UUID = DataType(Kind.TEXT, is_uuid=True)
DATE = DataType(Kind.DATE)
TIMESTAMP = DataType(Kind.TIMESTAMP)
INSTANT = DataType(Kind.INSTANT)
TIME = DataType(Kind.TIME)
DURATION = DataType(Kind.DURATION)
BLOB = DataType(Kind.OTHER, native="blob")
# Its value is their number. It has no fixed length, and so can only be added to a date or time.
MONTHS = DataType(Kind.OTHER, native="span of months")
JSON = DataType(Kind.TEXT, holds_json=True)
# A JSON value in an engine's own form, which only primitives read.
PARSED_JSON = DataType(Kind.OTHER, native="parsed json")


def list_of(element: DataType) -> DataType:
    return DataType(Kind.OTHER, native=f"{element}[]", element=element)


def json_type(shape: object) -> DataType:
    """The type of JSON values that have a shape: a type, a list of one shape, or a map of them."""
    if isinstance(shape, list):
        return evolve(JSON, element=json_type(shape[0]))
    if isinstance(shape, dict):
        return evolve(JSON, members=tuple(Field(k, json_type(v)) for k, v in shape.items()))
    return shape if isinstance(shape, DataType) else JSON


def of_value(value: Scalar) -> DataType:
    """A number with more digits than a decimal holds is a float."""
    if value is None:
        return NULL_TYPE
    if isinstance(value, bool):
        return BOOLEAN
    if isinstance(value, int | Decimal):
        whole, _, fraction = f"{Decimal(value):f}".lstrip("-").partition(".")
        if len(whole) + len(fraction) > MAX_PRECISION:
            return FLOAT64
        if isinstance(value, Decimal):
            return decimal(len(whole) + len(fraction), len(fraction))
        return integer(len(whole) if abs(value) < 2**63 else MAX_PRECISION)
    if isinstance(value, float):
        return FLOAT64
    if isinstance(value, str):
        return TEXT
    if isinstance(value, datetime):
        return INSTANT if value.tzinfo else TIMESTAMP
    if isinstance(value, date):
        return DATE
    return TIME if isinstance(value, time) else DURATION


# The levels of a category that is ordered, in a source that does not say how.
LOST_ORDER = (None,)


def ordered_as(of: DataType, *orders: Sequence[Any]) -> DataType:
    """The type of a category whose parts list these of its levels, first to last."""
    levels = max(orders, key=len, default=())
    for order in set(map(tuple, orders)):
        rest = iter(levels)
        if order == LOST_ORDER or not all(level in rest for level in order):
            return evolve(of, levels=LOST_ORDER)
    return of if list(levels) == sorted(levels) else evolve(of, levels=tuple(levels))


def common_decimal(exact: Collection[DataType]) -> DataType | None:
    """The decimal that holds the values of all these exact types. None where no one does."""
    scale = max(of.scale for of in exact)
    digits = scale + max(of.precision - of.scale for of in exact)
    return decimal(digits, scale) if digits <= MAX_PRECISION else None


def of_sum(of: DataType) -> DataType:
    """The type that holds a sum of exact numbers."""
    return integer(MAX_PRECISION) if of.kind is Kind.INTEGER else decimal(MAX_PRECISION, of.scale)


def widest(options: Iterable[DataType | None]) -> DataType | None:
    known = [of for of in options if of is not None and of.kind is not Kind.NULL]
    ranks = {Kind.FLOAT: 2, Kind.DECIMAL: 1}
    return max(known, key=lambda of: (ranks.get(of.kind, 0), of.bits, of.precision), default=None)
