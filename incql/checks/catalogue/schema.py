"""Checks on a relation's columns, which read no rows of a typed source."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from incql.checks.arguments import Count, Flag, Names, TypedNames
from incql.checks.catalogue.bounds import range_in_words
from incql.checks.registry import check
from incql.checks.rules import ColumnFacts, SchemaFault, SchemaRule
from incql.ir.errors import DeclarationError, UnsupportedError
from incql.ir.names import ColumnNames, nearest
from incql.ir.selectors import fits_glob
from incql.ir.stored_types import EITHER_TYPE, holds_text_column, kind_in_text, stored_name_of
from incql.ir.types import TYPE_NAMES, Kind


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


def _unwanted(
    columns: Sequence[ColumnFacts], listed: Collection[str] | None, forbidden: Sequence[str]
) -> list[SchemaFault]:
    """The columns that are forbidden, or that are not `listed` where there is such a list."""
    banned = (path for path in _by_path(columns) for glob in forbidden if fits_glob(path, glob))
    names = dict.fromkeys((*(() if listed is None else _unlisted(columns, listed)), *banned))
    return [SchemaFault(name, "absent", "present") for name in names]


def _misplaced(name: str, wanted: int, columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
    places = {column.name: f"at index {index}" for index, column in enumerate(columns)}
    fault = SchemaFault(name, f"at index {wanted}", places.get(name, "in a struct"))
    return [fault] * (fault.expected != fault.observed)


def _refuse_contradiction(allowed: Iterable[str], forbidden: Collection[str]) -> None:
    if both := next((name for name in allowed if name in forbidden), None):
        raise DeclarationError(f"`{both}` is both listed and forbidden")


def _paths(*names: str) -> tuple[str, ...]:
    """Those that may be fields of a JSON column, which only reading it tells."""
    return tuple(name for name in names if "." in name)


@check
def has_columns(
    names: Names,
    exact: Flag = False,
    ordered: Flag = False,
    *,
    optional: Names = (),
    forbidden: Names = (),
    first_at: Count = None,
    min_count: Count = None,
    max_count: Count = None,
    case_sensitive: Flag = False,
) -> SchemaRule:
    """The columns exist, and no `forbidden` one: with `exact` no others but the `optional`
    ones, and with `ordered` in this order.

    `first_at` is the index, from 0, of the first name among all columns. `min_count` and
    `max_count` bound the number of all columns. With `case_sensitive`, letter case counts.
    """
    is_counted = (min_count, max_count) != (None, None)
    if not (names or (first_at is None and (forbidden or is_counted))):
        raise DeclarationError("needs at least one field", status=440)
    _refuse_contradiction((*names, *optional), forbidden)

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        actual = _by_path(columns)
        known = ColumnNames(actual)
        found = {name: known.find(name) for name in names}
        absent = (name for name, match in found.items() if match is None)
        faults = [_missing(name, actual) for name in absent if name not in optional]
        if case_sensitive:
            faults += [
                SchemaFault(match, f"the name {name}", f"the name {match}")
                for name, match in found.items()
                if match is not None and match != name
            ]
        wanted = dict.fromkeys(match for match in found.values() if match is not None)
        listed = {*wanted, *filter(None, map(known.find, optional))}
        faults += _unwanted(columns, listed if exact else None, forbidden)
        if ordered:
            places = {name: place for place, name in enumerate(n for n in actual if n in wanted)}
            faults += [
                SchemaFault(name, f"in place {place + 1}", f"in place {places[name] + 1}")
                for place, name in enumerate(wanted)
                if places[name] != place
            ]
        if first_at is not None and (first := found[names[0]]) is not None:
            faults += _misplaced(first, first_at, columns)
        if len(columns) < (min_count or 0) or (max_count is not None and len(columns) > max_count):
            counts = range_in_words(min_count, max_count), str(len(columns))
            faults.append(SchemaFault("the number of columns", *counts))
        return faults

    mentioned = (*names, *optional, *forbidden)
    return SchemaRule(find_faults, mentioned, _paths(*mentioned))


def _has_type(column: ColumnFacts, name: str) -> bool:
    if column.type.kind is Kind.NULL or (name == "string" and column.from_text):
        return True
    if name in TYPE_NAMES:
        fits = column.type.name == name or (name == "number" and column.type.is_number)
    elif column.from_text:
        fits = holds_text_column(name, column.type, column.name)
    else:
        fits = stored_name_of(column.type) == name
    return fits and not column.has_strays


def _has_any_type(column: ColumnFacts, choice: str) -> bool:
    """A type that a text file cannot tell matters only if no other fits."""
    unknown = None
    for name in choice.split(EITHER_TYPE):
        try:
            if _has_type(column, name):
                return True
        except UnsupportedError as error:
            unknown = error
    if unknown is not None:
        raise unknown
    return False


@check
def has_schema(
    types: TypedNames,
    *,
    exact: Flag = False,
    optional: Names = (),
    forbidden: Names = (),
    text_by_kind: Flag = False,
) -> SchemaRule:
    """The columns exist, unless `optional`, and have these types; with `exact` there are no
    others. A type may be a choice, such as `"int32 or int64"`. Any column of a text file is a
    string too.

    With `text_by_kind`, a text file's column needs only a stored type's kind, such as integer.
    """
    names = tuple(name for name, _ in types)
    _refuse_contradiction((*names, *optional), forbidden)

    def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
        by_name = _by_path(columns)
        known = ColumnNames(by_name)
        faults = []
        for name, wanted in types:
            match = known.find(name)
            if text_by_kind and match is not None and by_name[match].from_text:
                wanted = EITHER_TYPE.join(map(kind_in_text, wanted.split(EITHER_TYPE)))
            if match is None:
                faults += [_missing(name, by_name)] * (name not in optional)
            elif not _has_any_type(column := by_name[match], wanted):
                found = column.type.name if wanted in TYPE_NAMES else stored_name_of(column.type)
                strays = " with cells that do not convert" if column.has_strays else ""
                faults.append(SchemaFault(match, wanted, found + strays))
        listed = set(filter(None, map(known.find, (*names, *optional))))
        return faults + _unwanted(columns, listed if exact else None, forbidden)

    others = (*optional, *forbidden)
    return SchemaRule(find_faults, (*names, *others), (*names, *_paths(*others)))
