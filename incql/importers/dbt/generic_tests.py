"""dbt's generic tests, as checks that fail on the same data."""

from __future__ import annotations

import re
from collections.abc import Callable

from incql.checks.arguments import text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.keys import references, unique
from incql.checks.catalogue.presence import not_null
from incql.checks.catalogue.values import one_of
from incql.frame.column import value_list
from incql.importers.entries import Entry, no_counterpart


def _relationships(column: str, given: Entry) -> QualityAssertion:
    target = given.require("to", text)
    if (model := re.fullmatch(r"""\s*ref\(\s*["'](\w+)["']\s*\)\s*""", target)) is None:
        raise no_counterpart(f"`{target}`")
    return references(column, model[1], given.require("field", text))


TESTS: dict[str, Callable[[str, Entry], QualityAssertion]] = {
    "not_null": lambda column, _: not_null(column),
    "unique": lambda column, _: unique(column),
    "accepted_values": lambda column, given: one_of(column, given.require("values", value_list)),
    "relationships": _relationships,
}
