"""Files as people write them, and SQL of other warehouses."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from incql import gate, import_checks
from incql.cli.main import run
from incql.importers import formats
from incql.storage import InvalidCheckError
from tests.importers.dbt.verdicts import verdicts
from tests.importers.running import checked_both_ways

SCHEMA = """\
version: 2
models:
  - name: cafés
    columns:
      - name: code
        tests:
          - accepted_values: &known
              values: [é, 010, 1.10]
              name: known
          - accepted_values:
              <<: *known
              name: lenient
              error_if: ">1"
"""


def the_check(test, params=None):
    model = {"name": "t", "columns": [{"name": "x", "tests": [test]}]}
    Path("schema.json").write_text(json.dumps({"models": [model]}))
    [check] = import_checks("schema.json", params)["t"]
    return check


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_it_is_saved(encoding):
    Path("schema.yml").write_text(SCHEMA, encoding, newline="\r\n")
    Path("data.csv").write_text("code\né\n8\n1.1\n010\n", "utf-8")
    found = checked_both_ways("schema.yml", "data.csv")
    assert verdicts(found) == {"known": "fail", "lenient": "warn"}
    assert [each["line"] for each in found["cafés", "known"]["violations"]] == [5]


@pytest.mark.parametrize(
    "written",
    [
        "{{ my_macro() }}",
        "{{ var('unset') }}",
        "{{ env_var('HOME') }}",
        "{{ ''.__class__ }}",
        "{{ 9 ** 9 ** 9 }}",
        "{% if true %}1{% endif %}",
        "{{ 1",
    ],
)
def test_jinja_that_is_not_resolved_is_unsupported(written):
    assert the_check({"dbt_utils.accepted_range": {"min_value": written}}).kind == "unsupported"


@pytest.mark.parametrize("stated", ["test: [unique]", "config: {data_tests: [unique]}"])
def test_tests_that_dbt_would_pass_over_are_not_dropped(stated):
    Path("schema.yml").write_text(f"{SCHEMA}        {stated}\n", "utf-8")
    check = import_checks("schema.yml")["cafés"][0]
    assert (check.kind, check.location.line) == ("unsupported", 14)


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("mean_to_be_between", {"min_value": 4}),
        ("sum_to_be_between", {"min_value": 4, "group_by": ["g"]}),
        ("sum_to_be_between", {"min_value": 4, "group_by": ["g"], "error_if": ">1"}),
        ("distinct_count_to_be_less_than", {"value": 4, "group_by": ["g"]}),
    ],
)
def test_an_aggregate_of_nulls_passes_as_in_dbt_but_not_a_strict_run(name, stated, session):
    check = the_check({f"dbt_expectations.expect_column_{name}": stated})
    found = session.observe_quality(pa.table({"g": [1], "x": pa.nulls(1, pa.int64())}), check)
    assert (gate(found).outcome, gate(found, strict=True).outcome) == ("passed", "errored")


def with_source(stated):
    Path("schema.yml").write_text(f"sources:\n  - name: s\n    tables: [{{name: t, {stated}}}]\n")
    return "schema.yml"


def test_a_mistyped_level_of_freshness_is_not_dropped():
    [check] = import_checks(with_source("freshness: {eror_after: {count: 1, period: day}}"))["t"]
    assert check.kind == "unsupported"
    assert "error_after" in str(check)


def test_a_setting_that_is_no_map_is_a_fault_with_its_line():
    with pytest.raises(InvalidCheckError, match="3: `meta` must be a map"):
        import_checks(with_source("meta: text"))


def test_an_argument_that_is_not_known_is_never_dropped():
    check = the_check({"not_null": {"only_on": "Mondays"}})
    assert check.kind == "unsupported"
    assert "only_on" in str(check)


@pytest.mark.parametrize(
    ("adapter", "where", "ours"),
    [
        ("snowflake", "iff(y > 1, true, false)", "if_else(.y > 1, true, false)"),
        ("bigquery", '`y` = "a"', '.y == "a"'),
        ("duckdb", 'y = "a"', ".y == .a"),
    ],
)
def test_sql_is_read_in_the_dialect_of_the_warehouse(adapter, where, ours):
    assert ours in str(the_check({"not_null": {"where": where}}, {"target.type": adapter}))


def test_a_warehouses_types_are_held_to_their_kind():
    test = {
        "dbt_expectations.expect_column_values_to_be_in_type_list": {
            "column_type_list": ["NUMBER", "FLOAT", "VARCHAR(16)"]
        }
    }
    assert "number or string" in str(the_check(test, {"target.type": "snowflake"}))


def test_a_foreign_key_and_a_source_in_a_file():
    Path("customers.csv").write_text("id\n1\n")
    Path("orders.csv").write_text("customer\n1\n2\n")
    Path("schema.yml").write_text("""\
sources:
  - {name: raw, meta: {external_location: "{name}.csv"}, tables: [{name: customers}]}
models:
  - name: orders
    config: {contract: {enforced: true}}
    columns:
      - name: customer
        constraints:
          - {type: foreign_key, name: known, to: "source('raw', 'customers')", to_columns: [id]}
""")
    found = checked_both_ways("schema.yml", "orders.csv")
    assert verdicts(found) == {"contract_orders": "pass", "known": "fail"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("exposures: [{name: report}]", "the rule set is empty"),
        ("name: shop\nprofile: shop\nmodels: {shop: {}}", "target/manifest.json"),
        ('{"metadata": {"dbt_schema_version": "run-results/v6.json"}}', "only manifest.json"),
        ('{"metadata": {"dbt_schema_version": "manifest/v12.json"}, "nodes": {', "not JSON"),
        ('{"metadata": {"dbt_schema_version": "manifest/v12.json"}, "nodes": []}', "be a map"),
        ("models:\n- name: t\n  tests:\n  - unique:\n    where: x", "rules.yml:4: a test has one"),
    ],
)
def test_a_file_with_no_rules_to_read(text, said, capsys):
    Path("rules.yml").write_text(text)
    assert run(["import", "rules.yml"]) == 2
    assert said in capsys.readouterr().err


def test_a_manifest_may_be_larger_than_other_rule_files(monkeypatch):
    manifest = json.loads((Path(__file__).parent / "shop" / "manifest.json").read_text("utf-8"))
    manifest["docs"] = {"long": "x" * formats.MAX_SCRIPT_BYTES}
    Path("manifest.json").write_text(json.dumps(manifest, indent=1))
    assert "orders" in import_checks("manifest.json")
    monkeypatch.setattr(formats, "MAX_MANIFEST_BYTES", formats.MAX_SCRIPT_BYTES)
    with pytest.raises(InvalidCheckError, match="at most"):
        import_checks("manifest.json")
