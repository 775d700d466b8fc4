"""A whole project, from its manifest and from its YAML, against what dbt said of it."""

import json
import re
from pathlib import Path

import duckdb
import pytest

from incql import import_checks
from tests.importers.dbt.seeded import HERE, write_database
from tests.importers.dbt.verdicts import verdicts
from tests.importers.running import checked_both_ways, observations

SHOP = HERE / "shop"
RECORDED = json.loads((SHOP / "verdicts.json").read_text("utf-8"))
TESTS = {name: said.split()[0] for name, said in RECORDED["test"].items()}
FRESHNESS = {
    f"source_freshness_raw_{name}": said.replace("error", "fail")
    for name, said in RECORDED["source"].items()
}
CALLS_A_MACRO = "dbt_utils_accepted_range_orders_id___ceiling_"
# Under another name than dbt gave its database.
ENGINE = ("--engine", "copy.duckdb")


@pytest.fixture
def database():
    write_database("copy.duckdb")
    with duckdb.connect("copy.duckdb") as made:
        for model in (SHOP / "models").glob("*.sql"):
            if model.stem != "early":
                name = model.stem.replace("orders", "all_orders")
                made.execute(f"CREATE TABLE {name} AS {model.read_text()}")


def builds(found):
    """Whether dbt could build each model that has an enforced contract."""
    said = {}
    for (table, name), observation in found.items():
        if re.match("contract_|is_priced|.*_constraint_", name):
            said.setdefault(table, set()).add(observation["status"])
    return {table: "error" if "failed" in each else "success" for table, each in said.items()}


CONTRACTS = {name: said for name, said in RECORDED["model"].items() if re.match("has_|kept", name)}


def test_a_compiled_manifest_gives_every_verdict(database):
    found = checked_both_ways(SHOP / "manifest.json", *ENGINE)
    said = verdicts(found)
    # The fixture lacks the SQL of packages' macros, which these two need.
    left = dict.fromkeys([CALLS_A_MACRO, "unique_early_id"], "unsupported")
    assert {name: said[name] for name in TESTS | FRESHNESS} == TESTS | FRESHNESS | left
    assert builds(found) == CONTRACTS


def test_the_yaml_gives_the_same_names_and_verdicts(database):
    said = verdicts(observations(SHOP / "models" / "schema.yml", *ENGINE)[0])
    singular = {path.stem for path in (SHOP / "tests").iterdir()}
    left = dict.fromkeys([CALLS_A_MACRO, "even_orders_id", "even_early_id"], "unsupported")
    stated = {name: each for name, each in TESTS.items() if name not in singular}
    assert said == stated | FRESHNESS | left | {"unique_early_id": "errored"}
    assert builds(observations(SHOP / "models" / "contracts.yml", *ENGINE)[0]) == CONTRACTS


def checks_of(path, table="orders", **params):
    return {check.name: check for check in import_checks(path, params)[table]}


@pytest.mark.parametrize("path", ["manifest.json", "models/schema.yml"])
def test_tags_descriptions_and_severities_are_kept(path):
    checks = checks_of(SHOP / path)
    assert set(checks["unique_orders_id"].tags) == {"key", "nightly"}
    assert checks["one_row_for_each_place"].advice == "A place is taken once."
    assert checks["dbt_utils_expression_is_true_orders_id_var_most_"].severity == "warning"


def test_a_parameter_wins_over_the_projects_variable():
    checks = checks_of(SHOP / "models" / "schema.yml", most="3", is_lax="true")
    assert ".id < 3" in str(checks["dbt_utils_expression_is_true_orders_id_var_most_"])
    assert "dbt_utils_not_constant_orders_grp" not in checks


def edited_manifest(edit):
    manifest = json.loads((SHOP / "manifest.json").read_text("utf-8"))
    for node in manifest["nodes"].values():
        edit(node)
    Path("manifest.json").write_text(json.dumps(manifest))
    return "manifest.json"


def test_what_needs_compiled_sql_says_so_when_there_is_none():
    checks = checks_of(edited_manifest(lambda node: node.pop("compiled_code", None)))
    assert checks["unique_orders_id"].kind == "unique"
    for name in ("no_refunds", "even_orders_id", "not_null_orders__order_"):
        assert checks[name].kind == "unsupported"
        assert "dbt compile" in str(checks[name])


@pytest.mark.parametrize(
    "query",
    [
        "delete from main.all_orders",
        "select * from main.all_orders; drop table main.all_orders",
        "select * from main.all_orders, read_csv('other.csv')",
        "select 1 where false",
    ],
)
def test_compiled_sql_is_one_select_of_tables(query):
    checks = checks_of(edited_manifest(lambda node: node.update(compiled_code=query)))
    assert checks["no_refunds"].kind == "unsupported"
