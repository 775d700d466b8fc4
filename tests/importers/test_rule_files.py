"""What holds for the rule files of every other tool."""

from pathlib import Path

import pyarrow as pa
import pytest

from incql import Session, import_checks
from incql.cli.main import run
from incql.storage import InvalidCheckError
from tests.importers.running import checked_both_ways, observations

SCHEMA = """\
models:
  - name: orders
    columns:
      - name: id
        tests:
          - unique
          - not_null:
              name: paid orders have an id
              config: {where: "status = 'paid'", severity: warn}
          - our_own_macro
      - name: customer
        tests:
          - relationships: {to: "ref('customers')", field: id}
  - name: customers
    columns:
      - name: id
        tests: [not_null, not_null]
"""
RELATIONSHIP = "relationships_orders_customer__id__ref_customers_"
BOTH = ("--data", "orders=orders.csv", "--data", "customers=customers.csv")


@pytest.fixture(autouse=True)
def files():
    Path("schema.yml").write_text(SCHEMA)
    Path("orders.csv").write_text("id,status,customer\n1,paid,7\n2,open,9\n,paid,7\n")
    Path("customers.csv").write_text("id,name\n7,Ada\n")


def statuses(found):
    return {name: each["status"] for (_, name), each in found.items()}


def test_a_file_and_its_scripts_give_the_same_observations():
    found = checked_both_ways("schema.yml", *BOTH)
    assert statuses(found) == {
        "unique_orders_id": "passed",
        "paid orders have an id": "failed",
        "our_own_macro_orders_id": "unsupported",
        RELATIONSHIP: "failed",
        "not_null_customers_id": "passed",
        "not_null_customers_id#2": "passed",
    }
    assert found["orders", RELATIONSHIP]["violations"][0]["line"] == 3


def test_a_rule_with_no_counterpart_keeps_its_line_and_stops_the_gate():
    found, code = observations("schema.yml", *BOTH, "--fail-on", "never")
    assert found["orders", "our_own_macro_orders_id"]["assertion"]["location"]["line"] == 10
    assert code == 2
    found, code = observations("schema.yml", *BOTH, "--fail-on", "never", "--skip-unsupported")
    assert (statuses(found)["our_own_macro_orders_id"], code) == ("skipped", 0)


def test_the_script_reads_as_a_person_would_write_it(capsys):
    assert run(["import", "schema.yml"]) == 0
    script, said = capsys.readouterr()
    assert '    WARN not_null(.id) WHERE .status == "paid" AS "paid orders have an id"\n' in script
    assert "    # Not imported: our_own_macro_orders_id (schema.yml:10): " in script
    assert "imported 5 of 6 rules" in said


def test_import_replaces_no_file(capsys):
    Path("suite").mkdir()
    Path("suite/orders.incql").write_text("# mine")
    assert run(["import", "schema.yml", "--output", "suite"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert [each.read_text() for each in Path("suite").iterdir()] == ["# mine"]


def test_a_table_with_no_data_errors_its_own_checks():
    found, code = observations("schema.yml", "--data", "customers=customers.csv")
    assert (statuses(found)["not_null_customers_id"], code) == ("passed", 2)
    [fault] = found["orders", "unique_orders_id"]["diagnostics"]
    assert "--data orders=PATH" in fault["message"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["orders.csv"], "DATA could be any of them"),
        (["--data", "order=orders.csv"], "did you mean `orders`"),
        ([*BOTH, "--param", "day=1"], "nothing uses a parameter named `day`"),
    ],
)
def test_an_input_that_fits_nothing_is_refused(arguments, said, capsys):
    assert run(["check", "schema.yml", *arguments]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("orders", [["orders.csv"], ["--data", "orders=orders.csv"]])
def test_the_one_table_that_has_rules_is_given_as_data_or_by_its_name(orders):
    Path("one.yml").write_text(SCHEMA.partition("  - name: customers")[0])
    found = checked_both_ways("one.yml", *orders, "--data", "customers=customers.csv")
    assert statuses(found)[RELATIONSHIP] == "failed"


def test_every_fault_of_a_malformed_file_has_its_line():
    Path("bad.yml").write_text(SCHEMA.replace("field: id", "").replace("[not_null, not_null]", "3"))
    with pytest.raises(InvalidCheckError) as raised:
        import_checks("bad.yml")
    assert [fault.line for fault in raised.value.faults] == [13, 17]


def test_a_map_of_no_known_format_says_which_are_known():
    Path("other.json").write_text('{"a": 1}')
    with pytest.raises(InvalidCheckError, match=r"no list of rules, and no file of .*dbt"):
        import_checks("other.json")


def test_python_gets_the_assertions_by_relation():
    checks = import_checks("schema.yml")
    assert list(checks) == ["orders", "customers"]
    observed = Session().observe_quality(
        "orders.csv", checks["orders"], relations={"customers": pa.table({"id": [7, 9]})}
    )
    assert [each.status for each in observed] == ["passed", "failed", "unsupported", "passed"]


def test_lint_finds_a_column_that_the_data_lacks(capsys):
    Path("customers.csv").write_text("key,name\n7,Ada\n")
    assert run(["lint", "schema.yml", *BOTH]) == 1
    assert "schema.yml:17: not_null_customers_id" in capsys.readouterr().out
