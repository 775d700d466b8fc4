"""IncQL beside what DQX itself gave, which `write_verdicts.py` records."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import incql
from incql.cli.main import run
from incql.storage import DataFrameConverter, checks_from_dicts, load_checks, save_checks
from tests.importers.dqx import cases
from tests.importers.running import observations

KEPT = json.loads(Path(__file__).with_name("verdicts.json").read_text("utf-8"))
EVERY = {cases.key_of(*each): cases.rule_of(*each) for each in (*cases.BY_ROW, *cases.BY_VERDICT)}


def test_the_same_rows(session):
    keys = [cases.key_of(*each) for each in cases.BY_ROW]
    checks = checks_from_dicts([{"name": f"r{i}", **EVERY[key]} for i, key in enumerate(keys)])
    split = session.split_quality(cases.TABLE, checks, relations={"other": cases.OTHER})
    found = {key: [] for key in keys}
    for row in session.collect(split.quarantined.select("row", "failed_checks")).to_pylist():
        for name in row["failed_checks"].split("; "):
            found[keys[int(name[1:])]].append(row["row"])
    assert {k: sorted(v) for k, v in found.items()} == {k: KEPT["flagged"][k] for k in keys}


def test_the_same_verdicts_from_the_file_and_from_its_script(tmp_path):
    for name, table in (("data", cases.TABLE), ("other", cases.OTHER)):
        pq.write_table(table, tmp_path / f"{name}.parquet")
    rules = [{"name": f"r{place}", **rule} for place, rule in enumerate(EVERY.values())]
    (tmp_path / "checks.json").write_text(json.dumps(rules))
    data = (tmp_path / "data.parquet", "--data", f"other={tmp_path / 'other.parquet'}")
    data += ("--max-reports", 0)
    found = {key: set() for key in EVERY}
    assert run(["import", "checks.json", "--output", "scripts"]) == 0
    assert load_checks("scripts/checks.incql") == load_checks("checks.json")
    for (_, name), seen in observations("checks.json", *data)[0].items():
        found[list(EVERY)[int(name[1:].partition("#")[0])]].add(seen["status"])
    verdicts = {
        k: "failed" if "failed" in v <= {"failed", "passed"} else v for k, v in found.items()
    }
    assert verdicts == {key: "failed" if KEPT["flagged"][key] else {"passed"} for key in EVERY}


def test_a_date_in_a_text_file_is_judged_as_written(session, tmp_path):
    (tmp_path / "days.csv").write_text("day\n31.01.2026\n28.02.2026\n")
    rules = [
        cases.rule_of("is_valid_date", {"column": "day", "date_format": layout})
        for layout in (None, "yyyy-MM-dd", "dd.MM.yyyy")
    ]
    found = session.observe_quality(session.read(tmp_path / "days.csv"), checks_from_dicts(rules))
    assert [each.metric("violation_count") for each in found] == [2, 2, 0]


def test_json_keys_of_nulls_alone_do_not_pass_a_strict_run(session):
    rule = cases.rule_of("has_json_keys", {"column": "a", "keys": ["k"]})
    table = pa.table({"a": pa.nulls(1, pa.string())})
    found = session.observe_quality(table, checks_from_dicts([rule]))
    assert (found[0].status, incql.gate(found, strict=True).outcome) == ("passed", "errored")


def test_a_table_that_dqx_wrote_loads_as_its_rules():
    schema = DataFrameConverter.to_dataframe(None, cases.SHARED).schema
    table = pa.Table.from_pylist(KEPT["rows"], schema).select(list(KEPT["rows"][0]))
    assert DataFrameConverter.from_dataframe(table) == [{"criticality": "error", **cases.SHARED[0]}]


def test_our_table_has_what_dqx_reads():
    [row] = DataFrameConverter.to_dataframe(None, cases.SHARED).to_pylist()
    [theirs] = KEPT["rows"]
    for column in ("criticality", "message_expr"):
        assert row[column] == theirs[column]
    # DQX takes text that is no JSON as it stands.
    assert dict(row["user_metadata"]) == theirs["user_metadata"] | {"owner": "finance"}


@pytest.mark.parametrize("location", ["sqlite:///{}/rules.db", "{}/rules.yml"])
def test_shared_rules_come_back_as_they_were_saved(location, tmp_path):
    save_checks(cases.SHARED, location.format(tmp_path))
    [check] = load_checks(location.format(tmp_path))
    assert (check.metadata, check.advice) == (cases.SHARED[0]["user_metadata"], "Ask finance.")
    table = DataFrameConverter.to_dataframe(None, cases.SHARED)
    assert DataFrameConverter.from_dataframe(table) == cases.SHARED


def test_a_rule_with_no_counterpart_is_unsupported_and_the_rest_run(tmp_path, incql_command):
    Path("data.csv").write_text("n\n1\n")
    Path("checks.yml").write_text(
        "- check: {function: is_not_null, arguments: {column: n}}\n"
        "- check: {function: is_latitude, arguments: {column: n}}\n"
        "- name: regional\n"
        "  filter: n = {{ region }}\n"
        "  check: {function: is_not_null, arguments: {column: n}}\n"
        "- check: {function: sql_expression, arguments: {expression: 'soundex(n) = 1'}}\n"
    )
    found, code = observations("checks.yml", "data.csv")
    seen = {n: (o["status"], o["assertion"]["location"]["line"]) for (_, n), o in found.items()}
    assert (code, seen) == (
        2,
        {
            "not_null:n": ("passed", 1),
            "is_latitude": ("unsupported", 2),
            "regional": ("unsupported", 3),
            "sql_expression": ("unsupported", 6),
        },
    )
    assert observations("checks.yml", "data.csv", "--skip-unsupported")[1] == 0
    assert "# Not imported: is_latitude (checks.yml:2)" in incql_command("import", "checks.yml").out
    assert len(incql.import_checks("checks.yml")["DATA"]) == 4
    with pytest.raises(incql.storage.InvalidCheckError, match="is_latitude"):
        load_checks("checks.yml")
