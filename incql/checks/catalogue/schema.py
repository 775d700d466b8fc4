"""Checks on a relation's columns, which read no rows of a typed source."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from incql.checks.arguments import Flag, Names, TypedNames
from incql.checks.registry import check
from incql.checks.rules import ColumnFacts, SchemaFault, SchemaRule
from incql.ir.names import ColumnNames, nearest
from incql.ir.types import Kind


def _by_path(columns: Sequence[ColumnFacts]) -> dict[str, ColumnFacts]:
    """The columns, each before its nested fields. A column of the whole name wins over a field."""
    found: dict[str, ColumnFacts] = {}
    for column in columns:
        found[column.name] = column
        for path, nested in _by_path(column.fields).items():
            found.setdefault(path, nested)
    return found


def _missing(name: str, known: Iterable[str]) -> SchemaFault:
    close = nearest(name, known)
    return SchemaFault(name, "present", f"missing; the nearest is {close}" if close else "missing")


def _unlisted(columns: Sequence[ColumnFacts], wanted: Collection[str]) -> Iterator[str]:
    """A struct that is listed by some of its fields must be listed by them all."""
    for column in columns:
        if any(path in wanted for path in _by_path(column.fields)):
            yield from _unlisted(column.fields, wanted)
        elif column.name not in wanted:
            yield column.name


@check
def has_columns(names: Names, exact: Flag = False, ordered: Flag = False) -> SchemaRule:
    """The columns exist: with `exact` no others, and with `ordered` in this order."""

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        actual = _by_path(columns)
        known = ColumnNames(actual)
        found = {name: known.find(name) for name in names}
        faults = [_missing(name, actual) for name, match in found.items() if match is None]
        wanted = dict.fromkeys(match for match in found.values() if match is not None)
        if exact:
            faults += [
                SchemaFault(name, "absent", "present") for name in _unlisted(columns, wanted)
            ]
        if ordered:
            places = {name: place for place, name in enumerate(n for n in actual if n in wanted)}
            faults += [
                SchemaFault(name, f"in place {place + 1}", f"in place {places[name] + 1}")
                for place, name in enumerate(wanted)
                if places[name] != place
            ]
        return faults

    # Only reading a JSON column tells its fields.
    return SchemaRule(find_faults, names, tuple(name for name in names if "." in name))


def _has_type(column: ColumnFacts, name: str) -> bool:
    if column.type.kind is Kind.NULL or (name == "string" and column.from_text):
        return True
    fits = column.type.name == name or (name == "number" and column.type.is_number)
    return fits and not column.has_strays


@check
def has_schema(types: TypedNames) -> SchemaRule:
    """The columns exist and have these types. Any column of a text file is a string too."""

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        by_name = _by_path(columns)
        known = ColumnNames(by_name)
        faults = []
        for name, wanted in types:
            match = known.find(name)
            if match is None:
                faults.append(_missing(name, by_name))
            elif not _has_type(column := by_name[match], wanted):
                strays = " with cells that do not convert" if column.has_strays else ""
                faults.append(SchemaFault(match, wanted, column.type.name + strays))
        return faults

    names = tuple(name for name, _ in types)
    return SchemaRule(find_faults, names, names)
