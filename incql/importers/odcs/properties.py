"""The rules that an object and its properties state by their keys."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.keys import primary_key, unique
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.schema import has_columns
from incql.checks.catalogue.text import length_between, matches
from incql.checks.catalogue.values import between, one_of
from incql.importers.entries import Entry, no_counterpart
from incql.importers.odcs.contract import Contract, Element
from incql.importers.odcs.quality import add_quality
from incql.importers.odcs.types import PropertyType
from incql.importers.patterns import our_pattern
from incql.importers.scalars import (
    as_count,
    as_flag,
    as_list,
    as_names,
    as_number,
    as_text,
    as_values,
)
from incql.ir.errors import DeclarationError

# The keys that describe an element, or that another module reads.
_DESCRIPTIVE = (
    *("id", "name", "physicalName", "physicalType", "logicalType", "description", "businessName"),
    *("deprecated", "synonyms", "authoritativeDefinitions", "tags", "customProperties", "context"),
    *("dataGranularityDescription", "semanticType", "partitioned", "partitionKeyPosition"),
    *("classification", "encryptedName", "transformSourceObjects", "transformLogic", "examples"),
    *("transformDescription", "criticalDataElement", "primaryKey", "primaryKeyPosition"),
    *("properties", "items", "quality", "relationships"),
)
_DESCRIPTIVE_OPTIONS = ("defaultTimezone", "elementType", "distanceMetric", "embeddingModel")
_Meaning = Callable[[Element, PropertyType, str], QualityAssertion]


def _bound(_: Element, of: PropertyType, key: str) -> QualityAssertion:
    """In 3.0, `exclusiveMinimum` is a switch beside `minimum`."""
    end = "min" if key.lower().endswith("minimum") else "max"
    switch = of.options.get(f"exclusive{end.title()}imum")
    is_open = key.startswith("exclusive") or switch is True
    read = of.constant if of.meant not in (None, "string") else _plain_bound
    bounds: dict[str, Any] = {end: of.options.require(key, read)}
    check = between(of.value, **bounds, closed="none" if is_open else "both")
    # To the engines NaN is above every number.
    is_number = isinstance(bounds[end], int | Decimal | float)
    return check.allow_nan() if end == "min" and is_number and of.meant != "integer" else check


def _plain_bound(written: object) -> object:
    return written if isinstance(written, int | Decimal) else as_text(written)


def _size(element: Element, of: PropertyType, key: str) -> QualityAssertion:
    size = of.options.require(key, as_count)
    bounds = {"min": size, "max": size} if key == "dimensions" else {key[:3]: size}
    return length_between(element.cell, **bounds)


def _step(written: object) -> Any:
    if not 0 < (step := as_number(written)) < math.inf:
        raise DeclarationError("must be a number above 0")
    return step


def _multiple(element: Element, of: PropertyType, key: str) -> QualityAssertion:
    step = of.options.require(key, _step)
    if isinstance(step, int):
        return satisfies(element.cell % step == 0)
    # A float such as 0.3 is a multiple of 0.1 only as it is spelled.
    return satisfies(element.cell.to_text().to_number() % step == 0)


def _members(element: Element, of: PropertyType, key: str) -> QualityAssertion:
    names = of.options.require(key, as_names)
    cells = [
        (found.cell if (found := element.find(name)) else element.cell.field(name))
        for name in names
    ]
    return not_null(cells).where(element.cell.is_not_null())


def _allowed(element: Element, of: PropertyType, listed: object) -> QualityAssertion:
    values = as_values(listed)
    return one_of(*of.among(values)) if values else is_absent(element.cell)


OPTIONS: dict[str, _Meaning] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _bound),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "dimensions"), _size),
    "pattern": lambda element, of, key: matches(
        element.cell, our_pattern(of.options.require(key, as_text)), partial=True
    ),
    "format": lambda _, of, __: of.format_check(),
    "multipleOf": _multiple,
    "uniqueItems": lambda element, *_: unique(element.cell.each()),
    "timezone": lambda _, of, key: of.zone_check(has_zone=of.options.require(key, as_flag)),
    "enum": lambda element, of, key: _allowed(element, of, of.options.require(key, as_list)),
}


def _states_a_rule(of: PropertyType, key: str) -> bool:
    value = of.options.value[key]
    if key.startswith("exclusive") and isinstance(value, bool):
        return False
    if key == "uniqueItems":
        return bool(of.options.get(key, as_flag))
    if key == "format":
        return of.has_own_format
    return value not in (None, []) and key not in _DESCRIPTIVE_OPTIONS


def _enum_of(entry: Entry) -> object:
    """Before 3.2, the tool kept it as a custom property."""
    for custom in entry.children("customProperties"):
        if custom.get("property") == "enum" and "enum" not in entry:
            with suppress(ValueError, RecursionError):
                value = custom.get("value")
                value = json.loads(value, parse_float=Decimal) if isinstance(value, str) else value
                return value if isinstance(value, list) else None
    return entry.get("enum", as_list)


def _add_property(contract: Contract, element: Element) -> None:
    entry, of = element.entry, PropertyType(element, contract.server)
    if of.is_stated:
        written = {key: entry.value[key] for key in ("logicalType", "physicalType") if key in entry}
        with contract.rule(element, "type", written, entry.line) as rule:
            rule.description = entry.get("description", str)
            for check, part in of.checks():
                rule.add(check, part)
    for key in ("required", "unique"):
        if entry.get(key, as_flag):
            with contract.rule(element, key, {key: True}, entry.line_of(key)) as rule:
                rule.add(element.presence if key == "required" else unique(element.cell))
    if listed := _enum_of(entry):
        with contract.rule(element, "enum", {"enum": listed}, entry.line_of("enum")) as rule:
            rule.add(_allowed(element, of, listed))
    for key in (key for key in of.options if _states_a_rule(of, key)):
        written = {key: of.options.value[key]}
        with contract.rule(element, key, written, of.options.line_of(key)) as rule:
            if (meaning := _members if key == "required" else OPTIONS.get(key)) is None:
                raise no_counterpart(f"the option `{key}`")
            rule.add(meaning(element, of, key))
    contract.refuse_keys(element, entry.unread(*_DESCRIPTIVE))
    add_quality(contract, element)


def _add_primary_key(contract: Contract, owner: Element, members: Sequence[Element]) -> None:
    keys = [each for each in members if each.entry.get("primaryKey", as_flag)]
    keys.sort(key=lambda each: each.entry.get("primaryKeyPosition", as_number, 0))
    if keys:
        line = keys[0].entry.line_of("primaryKey")
        with contract.rule(owner, "primaryKey", [key.name for key in keys], line) as rule:
            rule.add(primary_key([key.cell for key in keys]))


def add_object(contract: Contract, table: Element) -> None:
    properties = list(table.properties())
    # A key that is not required may be absent from every document.
    is_document = contract.server.format == "json"
    present = [
        str(each.path)
        for each in (table.children() if is_document else properties)
        if not each.is_in_list and (not is_document or each.entry.get("required", as_flag))
    ]
    if present := list(dict.fromkeys(present)):
        with contract.rule(table, "properties", present, table.entry.line_of("properties")) as rule:
            rule.description = table.entry.get("description", str)
            rule.add(has_columns(present))
    for each in properties:
        with contract.file.part():
            _add_property(contract, each)
    for owner in (table, *properties):
        _add_primary_key(contract, owner, list(owner.children()))
    contract.refuse_keys(table, table.entry.unread(*_DESCRIPTIVE))
    add_quality(contract, table)
