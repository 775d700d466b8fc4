"""Every case gives dbt's own verdict, on every seeded table."""

import json
from pathlib import Path

import pytest

from incql.importers.dbt.generic_tests import TESTS
from tests.importers.dbt.seeded import CASES, HERE, TABLES, schema, write_database
from tests.importers.dbt.verdicts import verdicts
from tests.importers.running import assert_imported_alike, observations

RECORDED = json.loads((HERE / "verdicts.json").read_text("utf-8"))
# By a piece of the case's text. docs/from-dbt.md gives the reasons.
NOT_RUN = {
    '"where": "id in (select': "unsupported",
    '"error_if": "=2"': "unsupported",
    '"error_if": "between': "unsupported",
    '"error_if": ">2", "limit": 2': "unsupported",
    '"flag", "values": [0, 1]': "errored",
}
FAIL_ON_NAN = (
    'max_to_be_between": {"column_name": "amt", "min_value": 10}',
    'min_to_be_between": {"column_name": "amt", "min_value": 1, "row_condition"',
    'sum_to_be_between": {"column_name": "amt"',
    '"column_A": "amt"',
)


def expected(case, table):
    if table == "dirty" and any(piece in case for piece in FAIL_ON_NAN):
        return "fail"
    said = RECORDED[case][TABLES.index(table)].split()[0]
    return next((status for piece, status in NOT_RUN.items() if piece in case), said)


def test_every_test_that_is_known_has_a_case():
    assert {kind for case in CASES.values() for kind in case} == set(TESTS)


def test_the_script_has_the_same_checks():
    Path("schema.json").write_text(schema(["dirty"]))
    assert_imported_alike("schema.json")


@pytest.mark.parametrize("table", TABLES)
def test_the_verdicts_are_those_of_dbt(table):
    write_database("shop.duckdb")
    Path("schema.json").write_text(schema([table]))
    arguments = ("schema.json", table, "--engine", "shop.duckdb", "--max-reports", "0")
    said = verdicts(observations(*arguments)[0])
    ours = {case: said[f"{table}_{i}"] for i, case in enumerate(CASES)}
    # Where the package's own query breaks, dbt has no verdict.
    wanted = {case: each for case in CASES if (each := expected(case, table)) != "error"}
    assert {case: ours[case] for case in wanted} == wanted
