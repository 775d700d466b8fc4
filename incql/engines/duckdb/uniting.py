"""Uniting Parquet or Arrow files by column name, so that no file's type rounds another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import reduce

from attrs import evolve, frozen

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import native_columns
from incql.ir import types
from incql.ir.errors import SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.names import folded
from incql.ir.relations import Table
from incql.ir.tables import (
    FileColumn,
    FileSchema,
    LoadedTable,
    TableColumn,
    locate_in,
    too_wide_column,
)
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import as_text
from incql.readers.schemas import united_names, with_both_orders
from incql.sql.dialect import DUCKDB
from incql.sql.render import render_expression

_POSITION = Column("incql_position", types.INTEGER)
_NUMBER_TYPE = re.compile(r"\b(?:float|double|decimal|u?(?:tiny|small|big|huge)?int(?:eger)?)\b")


@frozen(eq=False)
class AlikeFiles:
    """Files that have the same columns. `position` is SQL, and counts in all the files."""

    files: tuple[str, ...]
    from_item: str
    columns: tuple[TableColumn, ...]
    position: str


def _renamed(parts: Sequence[AlikeFiles]) -> list[dict[str, TableColumn]]:
    names = united_names(([c.name for c in part.columns] for part in parts), folded)
    return [dict(zip(own, p.columns, strict=True)) for own, p in zip(names, parts, strict=True)]


def _by_name(parts: Sequence[AlikeFiles]) -> dict[str, list[TableColumn]]:
    found: dict[str, list[TableColumn]] = {}
    for name, column in (pair for own in _renamed(parts) for pair in own.items()):
        found.setdefault(name, []).append(column)
    return found


def _types(columns: Iterable[TableColumn]) -> set[DataType]:
    return {column.type for column in columns if column.type.kind is not Kind.NULL}


def _has_floats_among_others(found: set[DataType]) -> bool:
    has_floats = any(of.kind is Kind.FLOAT for of in found)
    return has_floats and len(found) > 1 and all(of.is_number for of in found)


def _exact_type(name: str, found: Iterable[DataType], label: str) -> DataType | None:
    """Where no decimal holds the digits of every file, DuckDB would drop places without a word."""
    if not (exact := [of for of in found if of.is_exact]):
        return None
    if (common := types.common_decimal(exact)) is None:
        raise SourceError(
            f"the files of {label} give `{name}` decimal types that no one type holds "
            "without rounding; check them apart",
            code="source.mixed_types",
        )
    return common


def _inner_numbers(of: DataType, path: str = "") -> dict[str, str]:
    """The type of each number within a struct, list or map."""
    if of.kind is Kind.OTHER:
        return {f"{path}/{i}": n for i, n in enumerate(_NUMBER_TYPE.findall(of.native or ""))}
    inner = (_inner_numbers(field.type, f"{path}/{field.name.lower()}") for field in of.fields)
    own = {path: "float" if of.kind is Kind.FLOAT else "exact"} if of.is_number and path else {}
    return own | {key: value for each in inner for key, value in each.items()}


def _rounds_within(found: Iterable[DataType]) -> bool:
    are_floats: dict[str, set[bool]] = {}
    for path, name in (pair for of in found for pair in _inner_numbers(of).items()):
        are_floats.setdefault(path, set()).add(name in ("float", "double"))
    return any(len(each) > 1 for each in are_floats.values())


def would_unite_wrongly(parts: Sequence[AlikeFiles]) -> bool:
    """Whether DuckDB's own union would make floats of other files' numbers, or two columns of one
    name: it overlooks only the case of ASCII letters."""
    return any(
        _has_floats_among_others(_types(own)) or len({c.name.encode().lower() for c in own}) > 1
        for own in _by_name(parts).values()
    )


def with_parts(table: LoadedTable, parts: Sequence[AlikeFiles], label: str) -> LoadedTable:
    """The united table, with what its parts say of its columns."""
    by_name, columns = _by_name(parts), []
    for column in table.columns:
        own = by_name.get(column.name, [])
        found = _types(own)
        if column.type.is_exact and any(of.scale > column.type.scale for of in found):
            _exact_type(column.name, found, label)
        if len(found) > 1 and _rounds_within(found):
            doubt = (
                f"within `{column.name}`, some files of {label} have floats where others have "
                "exact numbers; check them apart"
            )
            column = evolve(column, doubt=doubt, doubt_code="source.mixed_types")
        columns.append(evolve(column, is_hidden=bool(own) and all(c.is_hidden for c in own)))
    schemas = (
        FileSchema(part.files, tuple(FileColumn(n, c.type) for n, c in own.items()))
        for part, own in zip(parts, _renamed(parts), strict=True)
    )
    is_several = sum(len(part.files) for part in parts) > 1
    return evolve(table, columns=tuple(columns), schemas=tuple(schemas) if is_several else ())


def _forms(column: TableColumn, exact: DataType | None) -> tuple[Expr, Expr, Expr | None]:
    """A number as a float, as text, and exactly. Through its text, a 32-bit 0.1 stays 0.1."""
    text = as_text(column.value, column.type)
    value = column.value if column.type == types.FLOAT64 else Cast(text, types.FLOAT64)
    return value, text, Cast(column.value, exact) if exact and column.type.is_exact else None


def united(
    connection: Connection, parts: Sequence[AlikeFiles], files: tuple[str, ...], label: str
) -> LoadedTable:
    by_name = _by_name(parts)
    places = {name: place for place, name in enumerate(by_name)}
    exact_types = {
        name: _exact_type(name, _types(own), label)
        for name, own in by_name.items()
        if _has_floats_among_others(_types(own))
    }
    selects = []
    for part, own in zip(parts, _renamed(parts), strict=True):
        outputs = [f"{part.position} AS {_POSITION.name}"]
        for name, column in own.items():
            is_mixed = name in exact_types and column.type.is_number
            forms = _forms(column, exact_types[name]) if is_mixed else (column.value,)
            outputs += (
                f"{render_expression(value, DUCKDB)} AS {form}_{places[name]}"
                for form, value in zip(("value", "text", "exact"), forms, strict=False)
                if value is not None
            )
        selects.append(f"SELECT {', '.join(outputs)} FROM {part.from_item}")
    from_item = f"({' UNION ALL BY NAME '.join(selects)})"
    native = {column.name: column for column in native_columns(connection, from_item)}
    columns = []
    for name, place in places.items():
        column = native[f"value_{place}"]
        stated = (each.type for each in by_name[name] if each.type == column.type)
        column = evolve(column, name=name, type=reduce(with_both_orders, stated, column.type))
        if any(each.doubt for each in by_name[name]):
            column = too_wide_column(name, column.value)
        elif name in exact_types:
            exact = (Column(f"exact_{place}", of), of) if (of := exact_types[name]) else None
            column = evolve(column, written=Column(f"text_{place}", types.TEXT), exact=exact)
        columns.append(column)
    scan = Table(from_item, label, sorted_by=_POSITION.name if len(parts) > 1 else None)
    table = LoadedTable(scan, tuple(columns), _POSITION, locate_in(files), files * (len(files) > 1))
    return with_parts(table, parts, label)
