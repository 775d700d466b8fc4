"""The tests of dbt_expectations that are about a table's columns, and the types of contracts."""

from __future__ import annotations

import glob
from collections.abc import Callable, Sequence

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.schema import has_columns, has_schema
from incql.importers.dbt.data_test import DataTest, Failures, Meaning
from incql.importers.dbt.project import Project
from incql.importers.entries import no_counterpart
from incql.importers.scalars import as_list
from incql.importers.warehouse_types import stored_type_of
from incql.ir.stored_types import EITHER_TYPE, kind_of_stored


def _type_name(project: Project, written: str) -> str:
    if (found := stored_type_of(written, project.adapter)) is None:
        raise no_counterpart(f"the type `{written}`")
    # A warehouse has its own widths, so its rows are held to the kind of a type alone.
    return found if project.is_our_engine else kind_of_stored(found)


def of_type(project: Project, column: str, types: Sequence[object]) -> QualityAssertion:
    return has_schema({column: EITHER_TYPE.join(_type_name(project, str(t)) for t in types)})


def _column(test: DataTest) -> str:
    return str(test.given.require("column_name", str).strip('"`'))


def _names(test: DataTest) -> list[str]:
    return list(dict.fromkeys(map(str, test.given.require("column_list", as_list))))


def _of_columns(check: Callable[[DataTest], QualityAssertion]) -> Meaning:
    """`transform` only makes the comparison ignore letter case, as ours does."""

    def meaning(test: DataTest) -> Failures:
        test.given.get("transform")
        return Failures(check(test), counts_alike=False)

    return meaning


_CHECKS: dict[str, Callable[[DataTest], QualityAssertion]] = {
    "expect_column_to_exist": lambda t: has_columns([_column(t)]),
    "expect_column_values_to_be_in_type_list": lambda t: of_type(
        t.project, _column(t), t.given.require("column_type_list", as_list)
    ),
    "expect_column_values_to_be_of_type": lambda t: of_type(
        t.project, _column(t), [t.given.require("column_type")]
    ),
    "expect_table_columns_to_contain_set": lambda t: has_columns(_names(t)),
    "expect_table_columns_to_match_ordered_list": lambda t: has_columns(_names(t), True, True),
    "expect_table_columns_to_match_set": lambda t: has_columns(_names(t), exact=True),
    "expect_table_columns_to_not_contain_set": lambda t: has_columns(
        [], forbidden=list(map(glob.escape, _names(t)))
    ),
}
TESTS = {name: _of_columns(check) for name, check in _CHECKS.items()}
