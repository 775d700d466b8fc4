"""The names of types as a table stores them, such as `int32` and `decimal(16,2)`."""

from __future__ import annotations

import re

from incql.ir.errors import UnsupportedError
from incql.ir.types import MAX_PRECISION, TYPE_NAMES, DataType, Kind

# Between the types of a choice, such as "int32 or int64".
EITHER_TYPE = " or "
# By the digits of the largest value.
_INTEGER_BITS = {3: 8, 5: 16, 10: 32, 19: 64, 20: 64, MAX_PRECISION: 128}
_OF_KINDS = {Kind.TIMESTAMP: "timestamp", Kind.INSTANT: "timestamptz"}
_NAMES = (
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64, 128)),
    *("float32", "float64", "time", "duration", "uuid", "binary", "json", "list", "struct"),
    *_OF_KINDS.values(),
)
_SQL_NAMES = {
    "tinyint": "int8",
    "smallint": "int16",
    "int": "int32",
    "bigint": "int64",
    "real": "float32",
    "double": "float64",
    "double precision": "float64",
    "varchar": "string",
    "text": "string",
    "bool": "boolean",
    "interval": "duration",
    "timestamp with time zone": "timestamptz",
    "blob": "binary",
    "bytea": "binary",
    "jsonb": "json",
}
_KINDS = {r"u?int\d+": "integer", r"float\d+|decimal.*": "number", "timestamp(tz)?": "datetime"}
_DECIMAL = re.compile(r"(?:decimal|numeric) ?\( ?([0-9]{1,2}) ?(?:, ?([0-9]{1,2}) ?)?\)")


def stored_type_name(text: str) -> str | None:
    """The one name of a type that has several spellings; None for what names no type."""
    name = " ".join(text.lower().split())
    if digits := _DECIMAL.fullmatch(name):
        precision, scale = int(digits[1]), int(digits[2] or 0)
        is_valid = max(scale, 1) <= precision <= MAX_PRECISION
        return f"decimal({precision},{scale})" if is_valid else None
    return name if name in (*_NAMES, *TYPE_NAMES) else _SQL_NAMES.get(name)


def integer_of(bits: int, *, is_unsigned: bool = False) -> DataType:
    digits = len(str(2 ** (bits if is_unsigned else bits - 1)))
    return DataType(Kind.INTEGER, min(digits, MAX_PRECISION), is_unsigned=is_unsigned)


def stored_name_of(of: DataType) -> str:
    if of.kind is Kind.INTEGER:
        return f"{'u' * of.is_unsigned}int{_INTEGER_BITS.get(of.precision, 64)}"
    if of.is_number:
        return str(of).replace(" ", "")
    if of.is_json and not of.is_list:
        return "json"
    return "uuid" if of.is_uuid else _OF_KINDS.get(of.kind) or _SQL_NAMES.get(of.name, of.name)


def kind_of_stored(name: str) -> str:
    """The type without its width or its zone."""
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), name)


def kind_in_text(name: str) -> str:
    """All that a text file can show of a type."""
    kind = kind_of_stored(name)
    return kind if kind in (*TYPE_NAMES, "list", "struct") else "string"


def holds_text_column(name: str, inferred: DataType, column: str) -> bool:
    """A text file stores no types, so a column has each one that holds all its cells."""
    digits = _DECIMAL.fullmatch(name)
    if name == stored_name_of(inferred) or (name.startswith("float") and inferred.is_number):
        return True
    if digits and inferred.is_exact:
        whole, scale = int(digits[1]) - int(digits[2]), int(digits[2])
        if inferred.scale <= scale and inferred.precision - inferred.scale <= whole:
            return True
    if (inferred.kind is Kind.INTEGER and (digits or "int" in name)) or (
        inferred.kind is Kind.TEXT and name in ("uuid", "json")
    ):
        raise UnsupportedError(
            f"`{column}` is read from text, which stores no {name}",
            hint=f'ask for "{inferred.name}", and check its values with between() or has_format()',
        )
    return False
