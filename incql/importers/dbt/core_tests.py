"""dbt's own four generic tests."""

from __future__ import annotations

from incql.checks.arguments import relation
from incql.checks.catalogue.keys import references, unique
from incql.checks.catalogue.presence import not_null
from incql.checks.catalogue.values import one_of
from incql.importers.dbt.data_test import DataTest, Failures, Meaning, joined, values_of


def unique_column(test: DataTest) -> Failures:
    column = test.column()
    return test.repeated([column], unique(column.value), f"{column} IS NOT NULL")


def _accepted_values(test: DataTest) -> Failures:
    column, values = test.column(), test.values("values", "quote")
    check = one_of(column.value, values_of(values))
    return test.distinct_values(column, check, f"{column} NOT IN ({joined(values)})")


def _relationships(test: DataTest) -> Failures:
    parent = relation(test.other_table("to"))
    return test.rows(references(test.column().value, parent, test.column("field").value))


TESTS: dict[str, Meaning] = {
    "not_null": lambda test: test.rows(not_null(test.column().value)),
    "unique": unique_column,
    "accepted_values": _accepted_values,
    "relationships": _relationships,
}
