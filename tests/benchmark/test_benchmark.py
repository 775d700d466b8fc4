from argparse import Namespace

import pytest

from tests.benchmark import data, dbt_project, editing, other_rows, small, streaming
from tests.benchmark.__main__ import main
from tests.benchmark.known import known_violations
from tests.benchmark.timing import run

TINY = ["--scale", "0.02", "--rounds", "0", "--no-peers"]


def test_every_contender_finds_the_planted_faults(tmp_path, capsys):
    main([str(tmp_path), *TINY, "--only", "files"])
    planted = data.planted_counts(data.lineitem(tmp_path, 0.02))
    assert (planted["returnflag_known"], planted["key_unique"]) == (7, 200)
    assert "IncQL, ten addresses" in capsys.readouterr().out


def test_a_wrong_count_stops_the_benchmark(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "planted_counts", lambda _: {"key_unique": 1})
    with pytest.raises(SystemExit, match="Tuned SQL has wrong counts"):
        main([str(tmp_path), *TINY, "--only", "files"])


def test_the_text_files_have_the_planted_faults(tmp_path, capsys):
    main([str(tmp_path), "--scale", "0.004", "--rounds", "0", "--only", "text"])
    assert capsys.readouterr().out.count("| The same with") == 5


def test_the_checks_on_other_rows_count_what_their_sql_does(tmp_path, capsys):
    other_rows.print_ratios(tmp_path, 0.002, 0)
    assert capsys.readouterr().out.count("`") == 2 * len(other_rows.CHECKS)


def test_the_long_suites_have_their_addresses(tmp_path, capsys):
    main([str(tmp_path), *TINY, "--only", "lists", "addresses"])
    printed = capsys.readouterr().out
    assert "with 4,000 values" in printed
    assert "20 failing checks" in printed


def test_the_warm_calls_find_the_bad_rows(capsys):
    small.print_warm(0)
    assert "| IncQL, three bad rows | 1.00 |" in capsys.readouterr().out


def test_the_known_violations_are_counted(tmp_path, capsys):
    known_violations(Namespace(folder=tmp_path, scale=0.001, rounds=0))
    assert "With 1,000 known violations" in capsys.readouterr().out


def test_the_databases_are_checked_in_full(tmp_path, capsys):
    main([str(tmp_path), "--scale", "0.002", "--rounds", "0", "--only", "postgresql"])
    streaming.print_ratios(0.001, 0, ["SQLite"])
    printed = capsys.readouterr().out
    assert ("| postgresql |" in printed, "| SQLite |" in printed) == (True, True)


def test_the_dbt_project_has_200_tests_and_four_planted_faults(tmp_path):
    dbt_project.build(tmp_path, 10, 10_000)
    found = dbt_project.our_verdicts(run(dbt_project.check(tmp_path, "models/schema.yml")).printed)
    assert sorted(found.values()) == ["fail"] * 4 + ["pass"] * 196


def test_the_language_server_finds_the_planted_faults(tmp_path, capsys):
    editing.report(tmp_path, 0, lines=100)
    assert capsys.readouterr().out.lower().count("diagnostics") == 4
