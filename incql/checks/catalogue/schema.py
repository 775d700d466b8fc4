"""Checks on a relation's columns, which read no rows of a typed source."""

from collections.abc import Sequence

from incql.checks.arguments import Flag, Names, TypedNames
from incql.checks.registry import check
from incql.checks.rules import ColumnFacts, SchemaFault, SchemaRule
from incql.ir.names import ColumnNames, nearest
from incql.ir.types import Kind


def _missing(name: str, columns: Sequence[ColumnFacts]) -> SchemaFault:
    close = nearest(name, (column.name for column in columns))
    return SchemaFault(name, "present", f"missing; the nearest is {close}" if close else "missing")


@check
def has_columns(names: Names, exact: Flag = False, ordered: Flag = False) -> SchemaRule:
    """The columns exist: with `exact` no others, and with `ordered` in this order."""

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        actual = [column.name for column in columns]
        known = ColumnNames(actual)
        found = {name: known.find(name) for name in names}
        faults = [_missing(name, columns) for name, match in found.items() if match is None]
        wanted = dict.fromkeys(match for match in found.values() if match is not None)
        if exact:
            faults += [
                SchemaFault(name, "absent", "present") for name in actual if name not in wanted
            ]
        if ordered:
            places = {name: place for place, name in enumerate(n for n in actual if n in wanted)}
            faults += [
                SchemaFault(name, f"in place {place + 1}", f"in place {places[name] + 1}")
                for place, name in enumerate(wanted)
                if places[name] != place
            ]
        return faults

    return SchemaRule(find_faults)


def _has_type(column: ColumnFacts, name: str) -> bool:
    if column.type.kind is Kind.NULL or (name == "string" and column.from_text):
        return True
    fits = column.type.name == name or (name == "number" and column.type.is_number)
    return fits and not column.has_strays


@check
def has_schema(types: TypedNames) -> SchemaRule:
    """The columns exist and have these types. Any column of a text file is a string too."""

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        by_name = {column.name: column for column in columns}
        known = ColumnNames(by_name)
        faults = []
        for name, wanted in types:
            match = known.find(name)
            if match is None:
                faults.append(_missing(name, columns))
            elif not _has_type(column := by_name[match], wanted):
                strays = " with cells that do not convert" if column.has_strays else ""
                faults.append(SchemaFault(match, wanted, column.type.name + strays))
        return faults

    return SchemaRule(find_faults, tuple(name for name, _ in types))
