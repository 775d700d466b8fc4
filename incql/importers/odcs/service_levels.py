"""The service levels that rows can show: how new the latest is, and how old the oldest."""

from __future__ import annotations

import re
from datetime import timedelta
from decimal import Decimal

from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.order import fresh
from incql.frame.column import call_function, col
from incql.importers.entries import Entry
from incql.importers.odcs.contract import Contract, Element
from incql.importers.odcs.types import PropertyType
from incql.importers.scalars import as_text
from incql.ir.errors import UnsupportedError

LEVELS = ("latency", "freshness", "retention")
_SHORT_NAMES = {"ly": "latency", "re": "retention"}
_DAY = 86_400
# In seconds. As in datacontract-cli, a month has 30 days and a year 365.
_UNITS: dict[str, Decimal | int] = {
    "ms|milliseconds?": Decimal("0.001"),
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3_600,
    "d|days?": _DAY,
    "w|wks?|weeks?": 7 * _DAY,
    "mo|months?": 30 * _DAY,
    "y|yrs?|years?": 365 * _DAY,
}
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]{1,12})?)"
_ISO_UNITS = ("y", "mo", "w", "d", "h", "m", "s")
_ISO = "p{}{}{}{}(?:t{}{}{})?".format(*(f"(?:{_AMOUNT}{letter})?" for letter in "ymwdhms"))
_LONGEST = 1_000 * 365 * _DAY


def _span(stated: Entry, level: str) -> timedelta:
    value = stated.get("value", as_text, "").strip().lower()
    amounts: list[tuple[str, str]] = []
    if found := re.fullmatch(_ISO, value):
        amounts = [(n, unit) for n, unit in zip(found.groups(), _ISO_UNITS, strict=True) if n]
    elif found := re.fullmatch(rf"{_AMOUNT} ?([a-z]*)", value):
        unit = found[2] or stated.get("unit", as_text, "d").strip().lower()
        amounts = [(found[1], "mo" if (level, unit) == ("retention", "m") else unit)]
    seconds = sum(
        Decimal(amount) * size
        for amount, unit in amounts
        for names, size in _UNITS.items()
        if re.fullmatch(names, unit)
    )
    if not 0 < seconds <= _LONGEST:
        written = f"{value} {stated.get('unit', as_text, '')}".strip()
        raise UnsupportedError(f"`{written}` is no span of time, such as `4 d` or `PT6H`")
    return timedelta(seconds=float(seconds))


def _element(contract: Contract, reference: str) -> Element | None:
    """With one object, its name may be left out. A column need not be among its properties."""
    if found := contract.referred_to(reference):
        return found
    table, _, column = reference.rpartition(".")
    only = contract.objects[0] if len(contract.objects) == 1 else None
    if only and (found := only.find(reference)):
        return found
    owner = contract.object_named(table) if table else only
    return (
        owner and Element(owner.table, column, Entry({}), column, col(column)) if column else None
    )


def _add(contract: Contract, stated: Entry, level: str, reference: str) -> None:
    element = _element(contract, reference)
    with contract.rule(element or contract.objects[0], level, stated.value, stated.line) as rule:
        rule.name = stated.get("id", as_text) or rule.name
        rule.description = stated.get("description", str)
        if element is None:
            raise UnsupportedError(
                f"the {level} names no property of this contract",
                hint="give it an `element`, such as orders.updated_at",
            )
        moment, span = PropertyType(element, contract.server).value, _span(stated, level)
        oldest = moment.min() > call_function("now") - span
        rule.add(satisfies(oldest) if level == "retention" else fresh(moment, span))


def add_service_levels(contract: Contract, root: Entry) -> None:
    """The others, and a retention with no element, are promises about the service."""
    usual = root.get("slaDefaultElement", as_text, "")
    for stated in root.children("slaProperties") if contract.objects else ():
        with contract.file.part():
            name = stated.require("property", as_text).lower()
            level, references = _SHORT_NAMES.get(name, name), stated.get("element", as_text, usual)
            if level in LEVELS and (references or level != "retention"):
                for reference in references.split(","):
                    _add(contract, stated, level, reference.strip())
