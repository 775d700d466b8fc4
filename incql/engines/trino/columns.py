"""Trino's types: how a column is read, what the planner takes it for, and how its values arrive."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from attrs import frozen

from incql.ir import types
from incql.ir.types import DataType, Field, Kind
from incql.sql.dialects.trino import TRINO
from incql.sql.dialects.trino_values import SPAN, SPAN_FIELD
from incql.sql.render import quoted_name

if TYPE_CHECKING:
    import pyarrow as pa

_AS_STORED = {
    "boolean": types.BOOLEAN,
    "tinyint": types.integer(3),
    "smallint": types.integer(5),
    "integer": types.integer(10),
    "bigint": types.INTEGER,
    "real": types.FLOAT32,
    "double": types.FLOAT64,
    "varchar": types.TEXT,
    "date": types.DATE,
    "varbinary": types.BLOB,
    "unknown": types.NULL_TYPE,
}
_TEXT = "CAST({0} AS VARCHAR)"
_CONVERTED = {
    "char": ("rtrim(CAST({0} AS VARCHAR), ' ')", types.TEXT),
    "uuid": (_TEXT, types.UUID),
    "ipaddress": (_TEXT, types.TEXT),
    "json": ("json_format({0})", DataType(Kind.OTHER, native="json")),
    "interval day to second": (
        f"IF({{0}} IS NOT NULL, CAST(ROW(to_milliseconds({{0}}) * 1000) AS {SPAN}))",
        types.DURATION,
    ),
    **{
        name: (_TEXT, DataType(Kind.OTHER, native=name))
        for name in ("time with time zone", "interval year to month")
    },
}
_TIMES = {
    "time": types.TIME,
    "timestamp": types.TIMESTAMP,
    "timestamp with time zone": types.INSTANT,
}
_MICROSECONDS = 6


def _spelled(of: DataType) -> str:
    """The name of a type that `Stored.read` gives."""
    if of.element is not None:
        return f"ARRAY({_spelled(of.element)})"
    if of.kind is Kind.STRUCT:
        fields = (f"{quoted_name(each.name, TRINO)} {_spelled(each.type)}" for each in of.fields)
        return f"ROW({', '.join(fields)})"
    if of.kind in (Kind.OTHER, Kind.NULL):
        is_text = of.kind is Kind.NULL or of.native in _CONVERTED
        return "VARCHAR" if is_text else of.native.replace("blob", "VARBINARY")
    return TRINO.type_name(of)


@frozen
class Stored:
    """A type, as the server's signature of it tells it."""

    name: str
    sizes: tuple[int, ...] = ()
    # An array's element, a map's key and value, or a row's fields.
    parts: tuple[tuple[str, Stored], ...] = ()

    @classmethod
    def of(cls, signature: Mapping[str, Any]) -> Stored:
        sizes, parts = [], []
        for place, argument in enumerate(signature["arguments"], 1):
            value = argument["value"]
            if argument["kind"] == "LONG":
                sizes.append(value)
            else:
                name = (value.get("fieldName") or {}).get("name") or f"field{place}"
                parts.append((name, cls.of(value.get("typeSignature", value))))
        return cls(signature["rawType"].lower(), tuple(sizes), tuple(parts))

    @property
    def is_span(self) -> bool:
        return [name for name, _ in self.parts] == [SPAN_FIELD]

    @property
    def has_nanoseconds(self) -> bool:
        return self.name in _TIMES and max(self.sizes, default=0) > _MICROSECONDS

    def finest_text(self, cell: str) -> str:
        """A time with all its digits, and an instant in UTC."""
        if self.name == "timestamp with time zone":
            return f"replace(CAST(at_timezone({cell}, 'UTC') AS VARCHAR), ' UTC', '+00')"
        return _TEXT.format(cell)

    def read(self, cell: str) -> tuple[str, DataType]:
        """The SQL that gives the cell as plans need it, and the type of that."""
        if self.is_span:
            return cell, types.DURATION
        if self.name == "decimal":
            return cell, types.decimal(*self.sizes)
        if self.name in _CONVERTED:
            sql, of = _CONVERTED[self.name]
            return sql.format(cell), of
        if self.name in _TIMES:
            if self.has_nanoseconds:
                # A cast would round, and could reach the next day.
                cell = rf"regexp_replace({self.finest_text(cell)}, '(\.\d{{6}})\d+', '$1')"
            elif _TIMES[self.name] is types.INSTANT:
                # The driver would misread an hour that its own zone has twice.
                cell = f"at_timezone({cell}, 'UTC')"
            return f"CAST({cell} AS {TRINO.type_name(_TIMES[self.name])})", _TIMES[self.name]
        if self.name == "map":
            entry = Stored("row", (), (("key", self.parts[0][1]), ("value", self.parts[1][1])))
            entries, of = Stored("array", (), (("", entry),)).read(f"map_entries({cell})")
            return f"CAST({entries} AS {_spelled(of)})", of
        if self.name == "array":
            element, of = self.parts[0][1].read("e")
            items = cell if element == "e" else f"transform({cell}, e -> {element})"
            return items, types.list_of(of)
        if self.name == "row":
            return self._read_row(cell)
        return cell, _AS_STORED.get(self.name) or DataType(Kind.OTHER, native=self.name)

    def _read_row(self, cell: str) -> tuple[str, DataType]:
        cells = [f"({cell})[{place}]" for place in range(1, len(self.parts) + 1)]
        read = [part.read(each) for each, (_, part) in zip(cells, self.parts, strict=True)]
        fields = (Field(name, of) for (name, _), (_, of) in zip(self.parts, read, strict=True))
        values = [sql for sql, _ in read]
        of = DataType(Kind.STRUCT, fields=tuple(fields))
        converted = f"IF({cell} IS NOT NULL, CAST(ROW({', '.join(values)}) AS {_spelled(of)}))"
        return cell if values == cells else converted, of

    def arrow_type(self) -> pa.DataType:
        import pyarrow as pa

        if self.is_span or self.name == "interval day to second":
            return pa.duration("us")
        parts = [(name, part.arrow_type()) for name, part in self.parts]
        match self.name:
            case "decimal":
                return pa.decimal128(*self.sizes)
            case "array":
                return pa.list_(parts[0][1])
            case "row":
                return pa.struct(parts)
            case "timestamp with time zone":
                return pa.timestamp("us", tz="UTC")
        return pa.type_for_alias(_ARROW_NAMES.get(self.name, "string"))

    def converter(self) -> Callable[[Any], Any] | None:
        """What makes the driver's value, if not null, the one that other engines give."""
        if self.is_span:
            return lambda row: timedelta(microseconds=row[0])
        if self.name not in ("array", "row"):
            return None
        parts = {name: unless_null(part.converter()) for name, part in self.parts}
        if self.name == "row":
            return lambda row: {n: f(each) for (n, f), each in zip(parts.items(), row, strict=True)}
        [element] = parts.values()
        return lambda items: list(map(element, items))


def unless_null(convert: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    return lambda value: value if value is None or convert is None else convert(value)


_ARROW_NAMES = {
    "boolean": "bool",
    "tinyint": "int8",
    "smallint": "int16",
    "integer": "int32",
    "bigint": "int64",
    "real": "float32",
    "double": "float64",
    "date": "date32",
    "time": "time64[us]",
    "timestamp": "timestamp[us]",
    "varbinary": "binary",
    "unknown": "null",
}
