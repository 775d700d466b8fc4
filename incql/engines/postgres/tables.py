"""Opening a table or view: its columns, their types, and its primary key."""

from __future__ import annotations

from collections.abc import Container, Sequence

import psycopg
from attrs import evolve

from incql.engines.catalogs import (
    ROW_SECURITY,
    find_table,
    no_such_table,
    refuse_repeated_names,
    unreadable_column,
)
from incql.engines.dbapi import DbApiEngine
from incql.engines.protocol import ReadContext
from incql.ir import types
from incql.ir.build import call, when
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Cast, Column
from incql.ir.paths import SPELLED_NUMBER
from incql.ir.relations import Table
from incql.ir.tables import Description, LoadedTable, TableColumn, Wanted, too_wide_column
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.sql.dialects.postgres import POSTGRES
from incql.sql.render import dotted_name, quoted_name

_TYPES = {
    "bool": types.BOOLEAN,
    "int2": types.integer(5),
    "int4": types.integer(10),
    "int8": types.INTEGER,
    "float4": types.FLOAT32,
    "float8": types.FLOAT64,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP,
    "timestamptz": types.INSTANT,
    "time": types.TIME,
    "interval": types.DURATION,
    "bytea": types.BLOB,
}
# Their casts to text add what nobody wrote, such as /32 after an address.
_ADDRESSES = ("inet", "cidr", "macaddr", "macaddr8")
_NUMBERS = ("numeric", "money")
_RELATIONS = """
    SELECT c.oid, n.nspname::text, c.relname::text
    FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND CASE WHEN %s::text IS NULL THEN pg_catalog.pg_table_is_visible(c.oid)
               ELSE lower(n.nspname::text) = lower(%s) END
      AND (%s::text IS NULL OR lower(c.relname::text) = lower(%s))
"""
_PRIMARY_KEY = """
    SELECT a.attname::text
    FROM pg_catalog.pg_constraint AS c
    CROSS JOIN unnest(c.conkey) WITH ORDINALITY AS part(attnum, place)
    JOIN pg_catalog.pg_attribute AS a ON a.attrelid = c.conrelid AND a.attnum = part.attnum
    WHERE c.conrelid = %s AND c.contype = 'p' ORDER BY part.place
"""
_NOT_GRANTED = """
    SELECT attname::text FROM pg_catalog.pg_attribute
    WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped
      AND NOT pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')
"""
_TYPE_NAMES = """
    SELECT t.oid, typname::text, format_type(t.oid, NULL), typcategory IN ('S', 'E'), ARRAY(
        SELECT enumlabel::text FROM pg_catalog.pg_enum
        WHERE enumtypid = t.oid ORDER BY enumsortorder
    )
    FROM pg_catalog.pg_type AS t WHERE t.oid = ANY(%s::oid[])
"""
_ELEMENT_TYPES = """
    SELECT a.oid, a.typelem, e.typtype = 'c'
    FROM pg_catalog.pg_type AS a JOIN pg_catalog.pg_type AS e ON e.oid = a.typelem
    WHERE a.oid = ANY(%s::oid[]) AND a.typcategory = 'A'
"""


def table_names(engine: DbApiEngine, schema: CatalogTable | None) -> list[str]:
    name = schema and ".".join(schema.parts)
    return sorted(row[2] for row in engine.fetch(_RELATIONS, name, name, None, None))


def _find(engine: DbApiEngine, source: CatalogTable) -> tuple[int, str, str]:
    *schemas, name = source.parts
    if len(schemas) > 1:
        raise SourceError(f"a table of PostgreSQL is `name` or `schema.name`, not `{source.name}`")
    schema = schemas[0] if schemas else None
    found = find_table(source.parts, engine.fetch(_RELATIONS, schema, schema, name, name))
    if found is None:
        others = (row[2] for row in engine.fetch(_RELATIONS, schema, schema, None, None))
        raise no_such_table("PostgreSQL", source, others)
    return found


def declared_decimal(column: psycopg.Column) -> DataType | None:
    precision, scale = column.precision, column.scale
    if precision is None or scale is None or not 0 <= scale <= precision <= MAX_PRECISION:
        return None
    return types.decimal(precision, scale)


def _numerics(
    table: str, columns: Sequence[psycopg.Column], context: ReadContext
) -> dict[str, tuple[DataType | None, bool]]:
    """For each NUMERIC: the decimal that holds its finite values, and whether it has no others.

    Its declaration tells neither: any may hold NaN, and one with no precision holds any number.
    """
    if not columns:
        return {}
    declared = [declared_decimal(column) for column in columns]
    asked, suspects = [], []
    for column, of in zip(columns, declared, strict=True):
        cell = f"CAST({quoted_name(column.name, POSTGRES)} AS NUMERIC)"
        suspects.append(f"{cell} = 'NaN'" if of else "TRUE")
        # Only a finite number has a scale.
        finite = f"FILTER (WHERE scale({cell}) IS NOT NULL)"
        asked.append(
            f"ARRAY[count({cell}) - count(scale({cell})), max(scale({cell})), "
            f"length(trunc(max(abs({cell})) {finite})::text)]"
        )
    [row] = context.fetch(f"SELECT {', '.join(asked)} FROM {table} WHERE {' OR '.join(suspects)}")
    found = {}
    for column, of, (not_finite, scale, whole) in zip(columns, declared, row, strict=True):
        digits = (whole or 1) + (scale or 0)
        measured = types.decimal(digits, scale or 0) if digits <= MAX_PRECISION else None
        found[column.name] = of or measured, not not_finite
    return found


def _numeric_column(name: str, cell: Column, of: DataType | None, finite: bool) -> TableColumn:
    if of is None:
        return too_wide_column(name, cell)
    cell = Column(cell.name, of)
    if finite:
        return TableColumn(name, of, cell)
    rough = Cast(cell, types.FLOAT64)
    exact = when(call("lt", call("abs", rough), float("inf")), cell)
    return TableColumn(name, types.FLOAT64, rough, exact=(exact, of))


def _stored_type(
    column: psycopg.Column, name: str, spelled: str, is_text: bool, levels: list[str]
) -> DataType:
    if name in _ADDRESSES:
        return types.TEXT
    if name in _NUMBERS:
        return declared_decimal(column) or types.decimal(MAX_PRECISION, 0)
    if name == "uuid" or is_text:
        return types.ordered_as(types.TEXT, levels) if is_text else types.UUID
    return _TYPES.get(name) or DataType(Kind.OTHER, native=spelled)


def _as_text(cell: str, spelled: str = "TEXT") -> str:
    """Under its own collation or type, `a` could equal `A`; and JSON has no equality."""
    return f'CAST({cell} AS {spelled}) COLLATE "C"'


def _array(cell: str, name: str, element: DataType, *, of_rows: bool) -> tuple[str, DataType]:
    """How to read an array, given its elements' type and that type's name, and what that gives."""
    if of_rows or element.is_json:
        of = DataType(Kind.OTHER, native="jsonb", element=types.JSON)
        return _as_text(f"to_jsonb({cell})"), of
    if name == "money":
        cell = f"CAST({cell} AS NUMERIC[])"
    if name in _NUMBERS:
        # Any may hold NaN, or more digits than a decimal.
        element = DataType(Kind.OTHER, native=SPELLED_NUMBER)
    return cell if name in _TYPES else _as_text(cell, "TEXT[]"), types.list_of(element)


def _read(name: str, native: str) -> str:
    cell = quoted_name(name, POSTGRES)
    if native in _NUMBERS:
        return cell if native == "numeric" else f"CAST({cell} AS NUMERIC)"
    if native in _ADDRESSES:
        cell = f"NULLIF(concat({cell}), '')"
    return cell if native in _TYPES else _as_text(cell)


def _has_row_security(engine: DbApiEngine, table: str) -> bool:
    """With the setting off, the server refuses any query to which a policy would apply."""
    try:
        with engine.step() as connection, connection.transaction(force_rollback=True):
            connection.execute(f"SET LOCAL row_security = off; SELECT FROM {table} LIMIT 0")
    except EngineError as error:
        if error.code != "engine.denied":
            raise
        return True
    return False


def describe_table(engine: DbApiEngine, source: CatalogTable, context: ReadContext) -> Description:
    oid, *parts = _find(engine, source)
    table = dotted_name(parts, POSTGRES)
    # This waits for the table's lock, under the run's deadline.
    context.fetch(f"SELECT FROM {table} LIMIT 0")
    denied = {name for (name,) in engine.fetch(_NOT_GRANTED, oid)}
    key = tuple(name for (name,) in engine.fetch(_PRIMARY_KEY, oid))
    return describe_rows(engine, table, source.label, context, denied).then(
        lambda loaded: evolve(
            loaded, key=key if denied.isdisjoint(key) else (), detected={"table": ".".join(parts)}
        )
    )


def describe_rows(
    engine: DbApiEngine, table: str, label: str, context: ReadContext, denied: Container[str] = ()
) -> Description:
    """`table` is a FROM item, and the role may not read its `denied` columns."""
    # A table's row type tells its columns to any role.
    whole_row = f"SELECT (CAST(NULL AS {table})).*" if denied else f"SELECT * FROM {table}"
    described = engine.description_of(whole_row)
    if not described:
        raise SourceError(f"{label} has no columns")
    refuse_repeated_names(label, [column.name for column in described])
    codes = [column.type_code for column in described]
    arrays = {code: rest for code, *rest in engine.fetch(_ELEMENT_TYPES, codes)}
    codes += [element for element, _ in arrays.values()]
    natives = {code: rest for code, *rest in engine.fetch(_TYPE_NAMES, codes)}
    stored = {c.name: _stored_type(c, *natives[c.type_code]) for c in described}
    selected = []
    for index, column in enumerate(described):
        read = quoted_name(column.name, POSTGRES)
        if column.type_code in arrays:
            code, of_rows = arrays[column.type_code]
            element = _stored_type(column, *natives[code])
            read, of = _array(read, natives[code][0], element, of_rows=of_rows)
            stored[column.name] = (
                of if of.is_json else evolve(stored[column.name], element=of.element)
            )
        else:
            read = _read(column.name, natives[column.type_code][0])
        if column.name not in denied:
            selected.append(f"{read} AS c{index}")
    node = Table(f"(SELECT {', '.join(selected)} FROM {table}) AS t", label)
    said = (ROW_SECURITY,) if _has_row_security(engine, table) else ()

    def load(wanted: Wanted) -> LoadedTable:
        asked = [
            c
            for c in described
            if c.name in wanted and c.name not in denied and natives[c.type_code][0] in _NUMBERS
        ]
        numerics, columns = _numerics(table, asked, context), []
        for index, (name, of) in enumerate(stored.items()):
            cell = Column(f"c{index}", of)
            if name in denied:
                why = f"PostgreSQL refuses: permission denied for column `{name}`"
                columns.append(unreadable_column(name, of, why, "engine.denied"))
            elif name in numerics:
                columns.append(_numeric_column(name, cell, *numerics[name]))
            else:
                columns.append(TableColumn(name, of, cell))
        return LoadedTable(node, tuple(columns), diagnostics=said)

    return Description(stored, load)
