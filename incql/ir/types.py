"""The types of values, the same on every engine."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum

from attrs import frozen

MAX_PRECISION = 38
INT64_DIGITS = 19
# The names by which users ask for a type.
TYPE_NAMES = ("string", "integer", "number", "boolean", "date", "datetime")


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
    """`precision` and `scale` count the digits of exact numbers; `bits` sizes a float."""

    kind: Kind
    precision: int = 0
    scale: int = 0
    bits: int = 0
    fields: tuple[Field, ...] = ()
    native: str = ""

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
    def name(self) -> str:
        """The closest of `TYPE_NAMES`, else the kind."""
        if self.kind in (Kind.DECIMAL, Kind.FLOAT):
            return "number"
        return "datetime" if self.kind is Kind.INSTANT else self.native or self.kind.value

    def __str__(self) -> str:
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
        return [field.name for field in self.fields]

    def __getitem__(self, name: str) -> DataType:
        return {field.name: field.type for field in self.fields}[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __str__(self) -> str:
        return "\n".join(f"{field.name}: {field.type}" for field in self.fields)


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
DATE = DataType(Kind.DATE)
TIMESTAMP = DataType(Kind.TIMESTAMP)
INSTANT = DataType(Kind.INSTANT)
TIME = DataType(Kind.TIME)
DURATION = DataType(Kind.DURATION)
