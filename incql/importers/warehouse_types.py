"""The warehouses' names of types, as `has_schema` takes them."""

from __future__ import annotations

import re

from incql.ir.stored_types import stored_type_name

# By a pattern of the warehouses' names, without their sizes.
_STORED = {
    "integer|int4|signed|serial|mediumint": "int32",
    "int8|long|bigserial": "int64",
    "int2|short|smallserial": "int16",
    "hugeint": "int128",
    "float|float4|binary_float": "float32",
    "float8|binary_double": "float64",
    "n?(var)?char(acter|2)?( varying)?|bpchar|str(ing)?|n?clob": "string",
    "datetime|timestamp(_?ntz| without time zone)": "timestamp",
    "time without time zone": "time",
    "numeric|decimal|number|big(numeric|decimal)": "number",
    r".*\[\d*\]|array.*": "list",
    "struct.*|record|row": "struct",
    "bytes|varbinary": "binary",
    "timestamp(_l?|l)tz|datetime2|smalldatetime|datetimeoffset": "datetime",
}


def _lookup(name: str) -> str | None:
    return next((ours for pattern, ours in _STORED.items() if re.fullmatch(pattern, name)), None)


def stored_type_of(written: str, dialect: str) -> str | None:
    name = " ".join(written.lower().split())
    bare = re.sub(r" ?\(.*\)", "", name)
    exact = stored_type_name(name) if bare != name else None
    if bare == "float" and dialect == "postgres":
        exact = "float64"
    if bare == "timestamp" and dialect in ("spark", "databricks"):
        exact = "timestamptz"
    found = exact or _lookup(bare) or stored_type_name(bare)
    found = found or stored_type_name(re.sub("^u(?=.*int)", "", bare).replace("integer", "int"))
    return f"u{found}" if found and bare.startswith("u") and found.startswith("int") else found
