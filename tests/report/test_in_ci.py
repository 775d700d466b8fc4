"""What a CI service needs of the reports."""

import json
import os
import subprocess
import sys
from collections import Counter

import pyarrow as pa
import pytest
from attrs import evolve

from incql import IncqlError, col, not_null, render_report, row_count, run_script
from incql.ir.extras import import_extra


def sarif(observations):
    return json.loads(render_report(observations, "sarif"))["runs"][0]


def places(run):
    found = (each["locations"][0]["physicalLocation"] for each in run["results"])
    return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in found]


def test_an_address_on_s3_points_at_its_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.incql").write_text("quality {\n    .n > 0\n}")
    (tmp_path / "t.csv").write_text("n\n1\n-1\n")
    [found] = run_script(tmp_path / "rules.incql", "t.csv")
    remote = [evolve(each, file="s3://lake/t.csv") for each in found.violations]
    run = sarif([evolve(found, violations=remote)])
    assert places(run) == [("rules.incql", 2)]
    assert "s3://lake/t.csv:3" in run["results"][0]["message"]["text"]


@pytest.mark.parametrize("check", [not_null("n"), not_null("absent"), not_null("n").where(False)])
def test_a_result_with_no_file_at_all_still_has_a_place(session, check):
    found = session.observe_quality(pa.table({"n": [1, None]}), check)
    assert places(sarif(found)) == [("incql.toml", 1)]


def test_a_measured_value_is_said_once(session):
    [result] = sarif(session.observe_quality(pa.table({"n": [1]}), row_count(10)))["results"]
    assert result["message"]["text"] == "row_count failed: expected >= 10, observed 1"


def test_sarif_stays_within_githubs_limits(session):
    table = pa.table({"n": range(6_000)})
    wordy = (col("n") < 0).named("x" * 900).message("{" * 900).tag([f"t{n}" for n in range(30)])
    checks = [wordy, (col("n") > 2).named("few"), (col("n") < -1).named("all")]
    run = sarif(session.observe_quality(table, checks, max_reports=6_000))
    assert sorted(Counter(each["ruleIndex"] for each in run["results"]).values()) == [3, 2498, 2498]
    rule = run["tool"]["driver"]["rules"][0]
    assert (len(rule["id"]), len(rule["properties"]["tags"])) == (255, 10)
    assert max(len(rule[key]["text"]) for key in ("help", "fullDescription")) <= 1_024
    assert "7,004 more" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_standard_output_is_utf8_whatever_the_code_page(tmp_path):
    (tmp_path / "rules.incql").write_text('quality { .name == "x" }')
    (tmp_path / "t.csv").write_text("name\nŁódź é\n", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "incql", "check", "rules.incql", "t.csv", "--format", "junit"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert "Łódź é" in done.stdout.decode("utf-8")


def test_a_missing_extra_names_its_own_packages():
    with pytest.raises(IncqlError, match=r'pip install "deltalake>=[0-9.]+"$'):
        import_extra("no_such_module", "delta", "reading")


def test_an_inspected_file_gives_a_runner_no_command(incql_command, tmp_path):
    (tmp_path / "a.csv").write_text("::error::x,b\n##vso[task.complete],2\n")
    shown = incql_command("inspect", "a.csv").out
    assert "task.complete" in shown and "##vso[" not in shown and "\n::" not in shown
