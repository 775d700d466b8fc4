"""What Soda's verdicts do not show: history, sections, variables, and faulty files."""

import codecs
from pathlib import Path

import duckdb
import pytest

from incql import import_checks
from incql.cli.main import run
from incql.importers.formats import read_rule_file
from incql.storage import InvalidCheckError
from tests.importers.running import checked_both_ways, observations

ORDERS = "id,status,total,note\n1,paid,10,\n2,it's,-4,\n2,NA,7,\n"


@pytest.fixture(autouse=True)
def orders():
    Path("orders.csv").write_text(ORDERS)


def saved(text):
    Path("checks.yml").write_text(text, encoding="utf-8")
    return "checks.yml"


def of_orders(*lines):
    return saved("checks for orders:\n" + "".join(f"  - {line}\n" for line in lines))


def statuses(found):
    return [each["status"] for each in found.values()]


def refusals(path, **params):
    return [(rule.line, rule.refusal) for rule in read_rule_file(path, params).rules]


def night(suite, day, size):
    Path("orders.csv").write_text("id\n" + "1\n" * size)
    past = ("--history", "runs.db", "--period", f"2026-03-{day:02}")
    return statuses(observations(suite, "--data", "orders=orders.csv", *past)[0])


def test_a_change_is_from_the_last_run_a_window_of_them_or_last_week():
    suite = of_orders(
        "change for row_count = -10",
        "change percent for row_count = -25",
        "change avg last 2 for row_count = 5",
        "change min last 7 percent for row_count = 200",
        "change max last 7 for row_count > -10",
        "change same day last week for row_count = 20",
        "change for duplicate_count(id) = 0",
        "change percent for missing_count(id) < 5",
    )
    assert night(suite, 1, 10) == ["skipped"] * 8
    assert night(suite, 2, 40)[5] == "skipped"
    assert night(suite, 8, 30) == ["passed"] * 4 + ["failed"] + ["passed"] * 3
    assert run(["import", suite, "--output", "scripts"]) == 0
    script = Path("scripts/checks.incql").read_text()
    assert 'row_count() - last_run(row_count(), "mean of 2") == 5' in script


def test_a_change_from_zero_has_no_percentage_and_fails():
    suite = of_orders("change percent for row_count < 500: {filter: id = 1}")
    assert night(suite, 1, 0) == ["skipped"]
    assert night(suite, 2, 3) == ["failed"]


def test_a_change_with_no_history_is_no_pass():
    suite = of_orders("change for row_count < 5", "schema: {fail: {when schema changes: any}}")
    found, code = observations(suite, "orders.csv")
    assert (statuses(found), code) == (["errored"] * 2, 2)


def test_only_the_listed_changes_of_a_schema_count():
    changes = ("[column add]", "[column delete]", "any")
    suite = of_orders(*(f"schema: {{fail: {{when schema changes: {each}}}}}" for each in changes))
    past = ("--history", "runs.db", "--period", "2026-03-01")
    observations(suite, "--data", "orders=orders.csv", *past)
    assert night(suite, 2, 1) == ["passed", "failed", "failed"]


FOR_EACH = """\
for each dataset T:
  datasets:
    - orders
    - include dim_%
    - exclude dim_old
  checks:
    - row_count > 2
"""


def test_for_each_checks_every_table_that_fits():
    Path("dim.csv").write_text("id\n1\n")
    listed = ("--param", "datasets=DIM_shop,dim_old,facts")
    tables = ("--data", "orders=orders.csv", "--data", "DIM_shop=dim.csv")
    found, _ = observations(saved(FOR_EACH), *listed, *tables)
    assert {table: each["status"] for (table, _), each in found.items()} == {
        "orders": "passed",
        "DIM_shop": "failed",
    }


def test_a_pattern_with_no_tables_to_choose_from_is_not_passed_over():
    [(line, reason)] = refusals(saved(FOR_EACH))
    assert (line, "--param datasets=" in reason) == (1, True)


def test_a_parameter_replaces_a_variable_and_stays_text_in_sql():
    suite = saved(
        "variables: {state: paid, most: 0}\nchecks for ${table}:\n"
        "  - row_count <= ${most}:\n      name: none ${state}\n      filter: status = '${state}'\n"
    )
    given = ("--param", "table=orders", "--param", "state=it's")
    found, _ = observations(suite, "orders.csv", *given)
    assert [v["line"] for v in found["orders", "none it's"]["violations"]] == [3]
    checks = import_checks(suite, {"table": "orders", "state": "x' OR status <> 'x"})
    assert str(checks["orders"][0].filter) == ".status == \"x' OR status <> 'x\""


def test_the_environment_is_not_read(monkeypatch):
    monkeypatch.setenv("most", "5")
    [(_, reason)] = refusals(of_orders("row_count < ${most}"))
    assert "--param most=VALUE" in reason


def test_a_warning_keeps_the_gate_open_and_names_and_attributes_are_kept():
    suite = of_orders(
        "attributes: {team: sales}",
        "min(total): {name: no refunds, warn: when < 0, fail: when < -9}",
    )
    found = checked_both_ways(suite, "orders.csv")
    assert {name: (o["status"], o["assertion"]["severity"]) for (_, name), o in found.items()} == {
        "no refunds": ("passed", "error"),
        "no refunds:warn": ("failed", "warning"),
    }
    assert dict(import_checks(suite)["orders"][0].metadata) == {"team": "sales"}
    assert run(["check", suite, "orders.csv"]) == 0


def test_queries_run_from_files_and_outside_a_section():
    Path("refunds.sql").write_text("SELECT * FROM orders WHERE total < 0;\n")
    suite = saved(
        "checks:\n  - failed rows: {fail sql_file: refunds.sql}\n"
        "  - most = 10: {most query: SELECT max(total) FROM orders}\n"
        "  - none = 0: {none query: SELECT total FROM orders WHERE false}\n"
    )
    assert statuses(checked_both_ways(suite, "orders.csv")) == ["failed", "passed", "failed"]


def test_a_header_with_more_spaces_keeps_its_checks():
    suite = saved("checks for orders: [row_count > 0]\nchecks  for orders: [row_count > 9]\n")
    assert len(import_checks(suite)["orders"]) == 2


def test_a_query_reads_the_schema_that_it_names():
    with duckdb.connect("shop.duckdb") as database:
        database.execute("CREATE TABLE orders AS SELECT 1 AS total; CREATE SCHEMA staging")
        database.execute("CREATE TABLE staging.orders AS SELECT -1 AS total")
    query = "failed rows: {{fail query: SELECT * FROM {} WHERE total < 0}}"
    suite = of_orders(query.format("orders"), query.format("staging.orders"))
    assert statuses(observations(suite, "--engine", "shop.duckdb")[0]) == ["passed", "failed"]


def test_a_list_may_hold_truth_values_or_whole_numbers():
    Path("orders.csv").write_text("id,paid\n1,true\n2,false\n")
    lists = {"paid": "[true]", "id": "[1]"}
    suite = of_orders(
        *(f"invalid_percent({c}) = 50: {{valid values: {v}}}" for c, v in lists.items())
    )
    assert statuses(observations(suite, "orders.csv")[0]) == ["passed"] * 2


def test_a_group_with_no_value_is_no_pass():
    query = "SELECT id, max(length(note)) AS longest FROM orders GROUP BY id"
    suite = of_orders(f'group by: {{query: "{query}", fields: [id], checks: [longest < 9]}}')
    assert statuses(observations(suite, "orders.csv")[0]) == ["failed"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("invalid_count(note) = 0: {valid length: 2}", 2),
        ("invalid_count(note) = 0: {valid values: [1], valid min: 0}", 2),
        ("missing_count(id) = 0: {filter: id > 9}", 2),
        ("row_count = 0: {filter: id > 9}", 0),
        ("failed rows: {fail query: SELECT * FROM orders WHERE id > 9}", 0),
    ],
)
def test_a_strict_run_stops_where_a_check_saw_no_value(line, code):
    suite = of_orders("missing_count(id) = 0", line)
    assert run(["check", suite, "orders.csv", "--strict"]) == code


UNSUPPORTED = {
    "anomaly detection for row_count": "no_anomaly()",
    "distribution_difference(total) > 0.05": "no_drift()",
    "group evolution: {query: SELECT 1}": "group evolution",
    "missing_cuont(id) = 0": "did you mean `missing_count`",
    "missing_count(id)": "no threshold",
    "missing_count(id) == 0": "the threshold `== 0`",
    "missing_count(id) = 0: {fail: when > 5}": "not both",
    "freshness(day) < 1d: {fail: when > 5h}": "not both",
    "freshness(day) > 1d": "of a freshness",
    "row_count(id) > 0": "takes no column",
    "row_count between 9 and 1": "wrong way round",
    "invalid_count(id) = 0": "could not fail",
    "invalid_count(id) = 0: {valid min: 0, valid valeus: [1]}": "`valid valeus`",
    "invalid_count(id) = 0: {valid regex: '(?=a)'}": "lookaround",
    "missing_count(id) = 0: {missing values: [NA, 0]}": "put the numbers in quotes",
    "{missing_count(id) = 0: null, filter: id > 1}": "indent it",
    "schema: {name: shape}": "states nothing to check",
    "schema: {fail: {when column missing: [id]}}": "`when column missing`",
    "failed rows: {fail query: DELETE FROM orders}": "SELECT",
    "failed rows: {fail sql_file: absent.sql}": "no SQL file",
    "row_count > 0: {filter: '{% if x %}true{% endif %}'}": "Jinja",
    "row_count > ${ 1 + 1 }": "Jinja",
    "change avg last 99 for row_count < 5": "up to 60",
    "change for percentile(id, 0.5) < 5": "history lacks",
}


def test_what_cannot_run_says_why_on_its_own_line():
    found = refusals(of_orders(*UNSUPPORTED))
    assert [line for line, _ in found] == list(range(2, len(UNSUPPORTED) + 2))
    pairs = zip(UNSUPPORTED.values(), found, strict=True)
    assert [(said, reason) for said, (_, reason) in pairs if said not in (reason or "")] == []


def test_a_section_that_cannot_run_stops_the_gate_and_a_report_does_not():
    suite = saved(
        "checks for orders: [row_count > 0]\nprofile columns: {columns: [orders.%]}\n"
        "checks for orders [absent]: [row_count > 1]\nreconciliation live: {checks: []}\n"
        "for each dataset T: {datasets: [orders], checks: [row_count > 2], filter: id > 1}\n"
    )
    found, code = observations(suite, "orders.csv")
    assert (statuses(found), code) == (["passed"] + ["unsupported"] * 3, 2)


def test_each_fault_of_a_malformed_file_has_its_line():
    suite = saved(
        "checks for a: row_count > 0\n"
        "filter b [day]: {}\n"
        "configurations for b: {valid for id: 1}\n"
        "checks for b:\n"
        "  - 5\n"
        "  - invalid_count(id) = 0:\n"
        "      valid min: low\n"
    )
    with pytest.raises(InvalidCheckError) as raised:
        import_checks(suite)
    assert [fault.line for fault in raised.value.faults] == [1, 2, 3, 5, 7]


CLEAN = """\
checks for orders:
  - invalid_count(total) = 0:
      valid min: 0
  - invalid_count(id) < 2:
      valid min: 0
"""
TYPED = """\
---
checks for  orders :  # Café
- invalid_count(total) = 0: &positive
    valid min: "0"
- "invalid_count(id) < 2": {<<: *positive, samples limit: 5}
"""


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        TYPED.encode(),
    ],
    ids=["bom", "utf-16", "typed"],
)
def test_a_file_as_people_save_it_gives_the_same(content):
    Path("other.yaml").write_bytes(content)
    assert import_checks("other.yaml") == import_checks(saved(CLEAN))
