"""A test of a manifest or a `schema.yml`, as checks: ours where we know it, else its own SQL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from incql.importers.dbt import comparisons, core_tests, dbt_expectations, dbt_utils, schema_tests
from incql.importers.dbt.data_test import DataTest, Failures, Meaning
from incql.importers.dbt.project import Project, Tables
from incql.importers.dbt.thresholds import Thresholds, tolerating
from incql.importers.entries import Entry, no_counterpart
from incql.importers.placed import PlacedMap
from incql.importers.queries import Query
from incql.importers.rule_file import ImportedRule
from incql.ir.errors import UnsupportedError

COMPILE_HINT = "run `dbt compile`, and check target/manifest.json, which then has the test's SQL"


def _narrowed(meaning: Meaning) -> Meaning:
    def narrowed(test: DataTest) -> Failures:
        test.narrow()
        return meaning(test)

    return narrowed


_PACKAGES: dict[str, Mapping[str, Meaning]] = {
    "": core_tests.TESTS,
    "dbt_utils.": dbt_utils.TESTS | comparisons.OF_DBT_UTILS,
    "dbt_expectations.": {name: _narrowed(each) for name, each in dbt_expectations.TESTS.items()}
    | schema_tests.TESTS
    | comparisons.OF_DBT_EXPECTATIONS,
}
TESTS = {
    package + name: meaning
    for package, tests in _PACKAGES.items()
    for name, meaning in tests.items()
}


def resolved_entry(project: Project, written: Mapping[str, Any], line: int | None) -> Entry:
    placed = PlacedMap(line or 1)
    placed.update(project.resolved(written))
    return Entry(placed)


def add_generic_test(
    rule: ImportedRule, project: Project, tables: Tables, given: Mapping[str, Any], config: Entry
) -> None:
    """`given` are its arguments as written, and `config` is resolved."""
    if rule.construct not in TESTS:
        raise no_counterpart(f"the test `{rule.construct}`")
    if "sql_header" in config:
        raise no_counterpart("`sql_header`")
    thresholds, where = Thresholds.of(config), config.get("where")
    arguments = resolved_entry(project, given, rule.line)
    test = DataTest(project, tables, rule.table, arguments, project.sql(where) if where else None)
    found = TESTS[rule.construct](test)
    arguments.refuse_unread()
    counts = thresholds.tolerated(found.fail_calc)
    is_exact = found.query is None and found.counts_alike
    if found.check is not None and counts is not None and (is_exact or counts == (0, 0)):
        rule.add(tolerating(found.check, *counts))
    elif found.query is not None:
        query = Query(found.query, rule.table, others=found.others)
        rule.add_all(thresholds.of_query(project, query, found.fail_calc))
    else:
        raise UnsupportedError(
            f"`{rule.construct}` cannot count its failures as its `warn_if`, `error_if`, "
            "`fail_calc` or `limit` asks"
        )
