"""Strict runs, and `.passed`."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from incql import col, gate, parse_quality, row_count
from incql.storage import load_run_config

DATA = pa.table({"day": [1, 2], "amount": [5, None]})


def outcomes(observations):
    return gate(observations).outcome, gate(observations, strict=True).outcome


@pytest.mark.parametrize("day", [2, 3], ids=["only nulls", "no rows"])
@pytest.mark.parametrize(
    "check",
    [
        "(.amount > 0)",
        "between(.amount, 0, 9)",
        "unique(.amount)",
        "monotonic(.amount)",
        "references(.amount, other, .amount)",
        "determines(.amount, .day)",
        "determines(.day, .amount)",
        "(count_distinct(.amount) <= 1)",
        "(.amount > 0).grouped_by(.day)",
    ],
)
def test_a_check_that_saw_nothing(check, day, session):
    def run(modifier):
        block = f"quality {{\nrow_count(1)\n{check}{modifier} WHERE .day == {day} AS vacant\n}}"
        return session.observe_quality(DATA, parse_quality(block, other=DATA))

    assert outcomes(run("")) == ("passed", "errored")
    assert "vacant" in gate(run(""), strict=True).reasons[0]
    assert outcomes(run(".allow_no_rows()")) == ("passed", "passed")


@pytest.mark.parametrize(
    "check", ["null_rate(.amount, 0)", "count_if(.amount < 0) == 0", "group_row_count([.day], 1)"]
)
def test_an_aggregate_of_no_rows(check, session):
    block = parse_quality(f"quality {{\nrow_count(1)\n{check} WHERE .day == 3\n}}")
    assert outcomes(session.observe_quality(DATA, block)) == ("passed", "errored")


@pytest.mark.parametrize(
    "check", ["row_count(0, 0) WHERE .day == 3", "is_absent(.amount) WHERE .day == 2"]
)
def test_a_check_that_is_about_absence_proves_it(check, session):
    block = parse_quality(f"quality {{\n{check}\n}}")
    assert outcomes(session.observe_quality(DATA, block)) == ("passed", "passed")


def test_rows_that_were_hidden_or_not_read(session, tmp_path):
    (tmp_path / "a.csv").write_text("x\n" + "1\n" * 9 + "oops\n")
    filtered = session.read(tmp_path / "a.csv").filter(col("x") > 0)
    assert outcomes(session.observe_quality(filtered, [col("x") > 0])) == ("passed", "errored")

    (tmp_path / "a.csv").write_text("x\n1\n")
    assert outcomes(session.observe_quality(tmp_path, [col("x") > 0])) == ("passed", "passed")
    (tmp_path / "b.csv.bak").write_text("x\n-1\n")
    found = session.observe_quality(tmp_path, [col("x") > 0])
    assert outcomes(found) == outcomes(list(found)) == ("passed", "errored")


def test_passed_is_about_the_status_and_truth_is_as_it_was(session):
    found = session.observe_quality(DATA, [row_count(1), col("day") > 1, col("gone") > 1])
    assert [each.passed for each in found] == [True, False, False]
    assert (found.passed, bool(found), all(found)) == (False, True, True)
    assert session.observe_quality(DATA, [row_count(1)]).passed


def test_the_flag_the_setting_and_the_saved_report(incql_command):
    Path("t.csv").write_text("id,note\n1,\n2,\n")
    assert incql_command("init", "t.csv").code == 0
    assert "strict = true" in Path("incql.toml").read_text()
    assert load_run_config("default", "incql.toml").input is not None
    assert incql_command("check").code == 0

    Path("t.incql").write_text("quality {\nunique(.id)\nlength_between(.note, 1, 5)\n}\n")
    done = incql_command("check", "--output", "run.json")
    assert (done.code, "allow_no_rows" in done.out) == (2, True)
    assert json.loads(Path("run.json").read_text())["gate"]["strict"] is True
    assert incql_command("report", "run.json").code == 2
    assert incql_command("check", "--no-strict").code == 0
    assert incql_command("check", "t.incql", "t.csv", "--strict").code == 2
    assert incql_command("check", "t.incql", "t.csv").code == 2
    assert incql_command("check", "t.incql", "t.csv", "--no-strict").code == 0
