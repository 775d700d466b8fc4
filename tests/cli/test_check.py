"""`incql check` and `incql explain`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest


@pytest.fixture
def check(incql_command):
    """Runs a block of these items on orders.csv."""
    Path("orders.csv").write_text("id,total\n1,5.50\n2,-7.25\n3,\n")

    def run(items, *arguments, command="check"):
        Path("rules.incql").write_text(f"quality {{\n{items}\n}}\n")
        return incql_command(command, "rules.incql", "orders.csv", *arguments)

    return run


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize(
    ("items", "flags", "code"),
    [
        ("unique(.id)", "", 0),
        (".total > 0", "", 1),
        (".nope > 0", "", 2),
        (".total >", "", 2),
        ("", "", 2),
        (".total > 0", "--fail-on require", 0),
        ("REQUIRE .total > 0", "--fail-on require", 1),
        ("WARN .total > 0", "", 0),
        ("WARN .total > 0", "--fail-on warning", 1),
        (".nope > 0", "--fail-on never", 2),
        (".total > 0", "--max-rows 1", 2),
        (".total > 0", "--max-rows -1", 2),
        (".total > 0", "--timeout 0.000001", 2),
        (".total > 0 AS positive\nunique(.id)", "--exclude positive", 0),
        (".total > 0 AS positive\nunique(.id)", "--select positiv", 2),
        (".id < year(now())", "--now 0002-01-01", 1),
        (".id < hour(now())", "--now 2026-01-01T00:00Z --timezone Asia/Tokyo", 0),
        ("unique(.id)", "--threads 1 --memory-limit 500MB", 0),
        ("unique(.id)", "--memory-limit lots", 2),
        ("unique(.id)", "--param unused=1", 2),
        ("unique(.id)", "--data unused=orders.csv", 2),
    ],
)
def test_exit_codes(check, items, flags, code):
    finished = check(items, *flags.split())
    assert finished.code == code, finished
    assert "Traceback" not in finished.err and "internal error" not in finished.err


@pytest.mark.parametrize("missing", ["orders.csv", "rules.incql"])
def test_a_missing_file_is_named(check, incql_command, missing):
    check("unique(.id)")
    Path(missing).unlink()
    finished = incql_command("check", "rules.incql", "orders.csv")
    assert finished.code == 2 and missing in finished.out + finished.err


def test_the_report_gives_failures_first_with_their_address(check):
    finished = check('unique(.id)\n(.total > 0).message("ask finance") AS positive', "--key", "id")
    assert finished.out.startswith("FAILED")
    for words in ("positive", "rules.incql:3", "orders.csv:3", "> 0", "-7.25", "ask finance"):
        assert words in finished.out
    assert "1 passed, 1 failed" in finished.out and "\x1b" not in finished.out


def test_json_has_the_gate_and_the_addresses(check):
    report = strict_json(check(".total > 0", "--format", "json", "--key", "id").out)
    assert report["format_version"] == 1
    assert {"outcome": "failed", "fail_on": "error", "exit_code": 1}.items() <= report[
        "gate"
    ].items()
    assert report["observations"][0]["violations"] == [
        {
            "row": 1,
            "file": "orders.csv",
            "line": 3,
            "key": {"id": "2"},
            "column": "total",
            "expected": "> 0",
            "observed": "-7.25",
            "cells": None,
            "whole_row": None,
        }
    ]


def test_json_is_printed_for_a_bad_script_too(check):
    report = strict_json(check(".total >", "--format", "json").out)
    assert (
        report["gate"]["exit_code"] == 2 and "rules.incql:2" in report["diagnostics"][0]["message"]
    )


def test_json_stays_strict_beside_infinity_and_nan(check):
    Path("orders.csv").write_text("x,m,d\n1,0.10,2026-01-01\ninf,0.20,2026-01-02\nNaN,,\n")
    items = 'finite(.x)\nmax(.x) < 9\nsum(.m) > 1\nmax(.d) < date("2026-01-01")'
    report = strict_json(check(items, "--format", "json").out)
    assert [v["observed"] for v in report["observations"][0]["violations"]] == ["inf", "NaN"]
    assert report["summary"]["failed"] == 4


@pytest.mark.parametrize("format", ["text", "json"])
def test_redact(check, format):
    finished = check(".total > 0\nmin(.total) > 0", "--redact", "--format", format)
    assert finished.code == 1 and "-7.25" not in finished.out + finished.err


def test_data_and_params_replace_what_the_script_says(incql_command):
    Path("a.csv").write_text("x\n1\n")
    Path("b.csv").write_text("x\n9\n")
    Path("s.incql").write_text(
        'param limit = 5\nt = read_csv("a.csv")\nquality {\n FROM t\n .x < limit\n}\n'
    )
    flags = ["", "--data t=b.csv", "--data t=b.csv --param limit=10", "--param limit=many"]
    assert [incql_command("check", "s.incql", *f.split()).code for f in flags] == [0, 1, 0, 2]


def test_a_folder_of_scripts_has_one_gate(check, incql_command):
    check("unique(.id)")
    Path("more.incql").write_text("quality < .total > 0 >")
    finished = incql_command("check", ".", "orders.csv")
    assert finished.code == 1 and "1 passed, 1 failed" in finished.out


def test_explain_shows_the_sql_and_judges_nothing(check):
    finished = check(".total > 0", command="explain")
    assert finished.code == 0 and "SELECT" in finished.out and "FAILED" not in finished.out
    assert check(".nope > 0", command="explain").code == 2


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour(check):
    check(".total > 0")
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    command = [sys.executable, "-m", "incql", "check", "rules.incql", "orders.csv"]
    try:
        assert subprocess.run(command, stdout=theirs, env=environment).returncode == 1
        assert b"\x1b[" in os.read(ours, 4096)
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_long_work_shows_progress_and_ctrl_c_stops_it(tmp_path):
    # One small file, named often enough to keep the engine busy for minutes.
    with duckdb.connect() as connection:
        rows = connection.sql("SELECT range::DOUBLE AS x FROM range(2000000)")
        rows.write_parquet(str(tmp_path / "one.parquet"))
    (tmp_path / "parts").mkdir()
    for number in range(300):
        os.link(tmp_path / "one.parquet", tmp_path / "parts" / f"{number}.parquet")
    (tmp_path / "temporary").mkdir()
    (tmp_path / "s.incql").write_text("quality < length(to_text(sqrt(.x))) > 0 >")
    with subprocess.Popen(
        [sys.executable, "-m", "incql", "check", "s.incql", "parts", "--threads", "1"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "temporary")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("checking" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, out) == (130, "") and "Traceback" not in err
    assert not list((tmp_path / "temporary").iterdir())
