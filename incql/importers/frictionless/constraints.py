"""The rules of one field: its type, and its `constraints`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.keys import unique
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.text import length_between, matches
from incql.checks.catalogue.values import between, one_of
from incql.importers.entries import Entry, no_counterpart
from incql.importers.frictionless.fields import MOMENTS, NUMBERS, Field
from incql.importers.layouts import names_a_date
from incql.importers.patterns import our_pattern
from incql.importers.rule_file import RuleFile
from incql.importers.scalars import as_count, as_flag, as_text, as_values

_BOUNDS = {
    "minimum": ("min", "both"),
    "maximum": ("max", "both"),
    "exclusiveMinimum": ("min", "none"),
    "exclusiveMaximum": ("max", "none"),
}
COMPARISONS = (*_BOUNDS, "enum")
_SWITCHES = ("required", "unique")


def _refuse_unless(fits: bool, field: Field, key: str) -> None:
    if not fits:
        raise no_counterpart(f"`{key}` on this field of the type `{field.type}`")


def _is_comparable(field: Field) -> bool:
    """A date needs a layout that names one, and a time of day one that starts as ours does."""
    if field.type == "time":
        return field.layout in (None, "%H:%M", "%H:%M:%S")
    return field.type in NUMBERS or (
        field.type in MOMENTS and (field.layout is None or names_a_date(field.layout))
    )


def _bound(field: Field, stated: Entry, key: str) -> QualityAssertion:
    _refuse_unless(_is_comparable(field), field, key)
    end, closed = _BOUNDS[key]
    bounds: dict[str, Any] = {end: stated.require(key, field.constant), "closed": closed}
    return between(field.value, **bounds)


def _length(field: Field, stated: Entry, key: str) -> QualityAssertion:
    _refuse_unless(field.type != "object", field, key)
    measured = field.value if field.type in ("array", "list") else field.cell
    return length_between(measured, **{key[:3]: stated.require(key, as_count)})


def _enum(field: Field, stated: Entry, key: str) -> QualityAssertion:
    is_text = field.type in ("string", "any", "boolean", "duration")
    _refuse_unless(is_text or _is_comparable(field), field, key)

    def read(listed: object) -> list[Any]:
        return list(dict.fromkeys(map(field.constant, as_values(listed))))

    values = stated.require(key, read)
    return one_of(field.value, values) if values else is_absent(field.cell)


def _unique(field: Field, *_: object) -> QualityAssertion:
    """To Python, NaN does not equal NaN."""
    check = unique(field.key)
    return check.where(~field.key.is_nan()) if field.type == "number" else check


CONSTRAINTS: dict[str, Callable[[Field, Entry, str], QualityAssertion]] = {
    "required": lambda field, *_: not_null(field.cell),
    "unique": _unique,
    **dict.fromkeys(_BOUNDS, _bound),
    **dict.fromkeys(("minLength", "maxLength"), _length),
    "pattern": lambda field, stated, key: matches(
        field.cell, our_pattern(stated.require(key, as_text))
    ),
    "enum": _enum,
}


def add_field(file: RuleFile, table: str, field: Field) -> None:
    entry = field.entry
    if field.type != "any":
        written = {key: entry.value[key] for key in ("type", "format") if key in entry}
        with file.rule(table, "type", written, name=f"type:{field.name}", line=entry.line) as rule:
            rule.description = entry.get("description", str)
            for check, part in field.type_checks():
                rule.add(check, part)
    stated = entry.child("constraints")
    rules = [(stated, key, CONSTRAINTS.get(key)) for key in stated if key in stated]
    if "categories" in entry and "enum" not in stated:
        rules.append((entry, "categories", _enum))
    # The tool refuses it outside `constraints`, where it would be passed over.
    rules += [(entry, "required", CONSTRAINTS["required"])] * ("required" in entry)
    for owner, key, meaning in rules:
        if key in _SWITCHES and not owner.get(key, as_flag):
            continue
        written, name = {key: owner.value[key]}, f"{key}:{field.name}"
        with file.rule(table, key, written, name=name, line=owner.line_of(key)) as rule:
            if meaning is None:
                raise no_counterpart(f"the constraint `{key}`")
            rule.add(meaning(field, owner, key))
    if (item := field.item) is not None:
        add_field(file, table, item)
