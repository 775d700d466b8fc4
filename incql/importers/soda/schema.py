"""The check `schema`."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from functools import partial

from incql.checks.arguments import choice
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.history import schema_unchanged
from incql.checks.catalogue.schema import has_columns, has_schema
from incql.frame.column import value_list
from incql.importers.entries import Entry, no_counterpart
from incql.importers.rule_file import ChecksByPart
from incql.importers.scalars import as_count, as_names
from incql.importers.soda.check import Check
from incql.importers.warehouse_types import stored_type_of
from incql.ir.stored_types import EITHER_TYPE

_CHANGES = {
    "column add": "added",
    "column delete": "dropped",
    "column type change": "retyped",
    "column index change": "moved",
}
_has_columns = partial(has_columns, case_sensitive=True)


def schema_checks(check: Check) -> ChecksByPart:
    found: ChecksByPart = {}
    for part, each in _of_level(check.stated.child("fail")):
        found[part] = each
    for part, each in _of_level(check.stated.child("warn")):
        found[f"warn:{part}"] = each.with_severity("warning")
    return found if len(found) != 1 else dict.fromkeys([None], *found.values())


def _names(given: object) -> list[str]:
    return list(dict.fromkeys(as_names(given)))


def _glob(written: str) -> str:
    """Soda matches the start of a name, so `pii` forbids `pii_email` too."""
    return "*".join(map(glob.escape, re.split("[%*]+", written.rstrip("%*")))) + "*"


def _our_type(written: str) -> str:
    """The file does not say whose `float` it means."""
    found = [stored_type_of(written, dialect) for dialect in ("duckdb", "postgres")]
    if None in found:
        raise no_counterpart(f"the type `{written}`")
    return EITHER_TYPE.join(map(str, found))


def _changes(given: object) -> list[str]:
    listed = _CHANGES if given == "any" else map(choice(*_CHANGES), value_list(given))
    return [_CHANGES[each] for each in listed]


def _of_level(stated: Entry) -> Iterator[tuple[str, QualityAssertion]]:
    optional = stated.get("with optional columns", _names, [])
    if required := stated.get("when required column missing", _names):
        yield "required", _has_columns(required, optional=optional)
    if forbidden := stated.get("when forbidden column present", _names):
        yield "forbidden", has_columns([], forbidden=list(dict.fromkeys(map(_glob, forbidden))))
    typed, all_columns = map(stated.child, ("when wrong column type", "when mismatching columns"))
    if listed := [*all_columns, *(required or ())] * bool(all_columns.value):
        yield "columns", _has_columns(_names(listed), exact=True, optional=optional)
    if types := {**typed.value, **all_columns.value}:
        ours = {name: _our_type(str(each)) for name, each in types.items() if each is not None}
        if untyped := [name for name in typed if name not in ours]:
            yield "present", _has_columns(untyped, optional=optional)
        if ours:
            yield "types", has_schema(ours, optional=optional, text_by_kind=True)
    for name in (indexes := stated.child("when wrong column index")):
        yield f"index:{name}", _has_columns([name], first_at=indexes.require(name, as_count))
    if changes := stated.get("when schema changes", _changes):
        yield "changes", schema_unchanged(changes=changes)
    stated.refuse_unread()
