"""The rest of each failing row, which the HTML report shows."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from incql import col, monotonic, unique
from tests.engines.conftest import host, postgres_host, spark_host, trino_host  # noqa: F401


@pytest.fixture
def checked(incql_command):
    def check(*arguments, script="quality { .a > 0 }"):
        Path("t.csv").write_text("a,secret,day\n1,x,01/02/2026\n-7351,hunter2,03/04/2026\n")
        Path("s.incql").write_text(script)
        done = incql_command("check", "s.incql", "t.csv", "--output", "r.json", *arguments)
        return done, json.loads(Path("r.json").read_text())

    return check


@pytest.mark.parametrize(
    ("arguments", "is_whole"),
    [
        ([], False),
        (["--whole-rows"], True),
        (["--format", "html"], True),
        (["--output", "r.html"], True),
        (["--output", "r.html", "--no-whole-rows"], False),
    ],
)
def test_only_a_page_or_the_flag_asks_for_them(arguments, is_whole, checked):
    [violation] = checked(*arguments)[1]["observations"][0]["violations"]
    whole = {"a": "-7351", "secret": "hunter2", "day": "03/04/2026"}
    assert violation["whole_row"] == (whole if is_whole else None)


def test_redaction_wins(checked):
    done, report = checked("--redact", "--whole-rows", "--format", "html")
    assert "t.csv:3" in done.out
    assert not any(cell in done.out + json.dumps(report) for cell in ("hunter2", "-7351"))


def test_a_path_in_a_line_is_not_shown_as_written(checked, tmp_path):
    (tmp_path / "name=hunter3").mkdir()
    Path("name=hunter3/o.csv").write_text("a\n1\n")
    script = 'quality { references(.a, read_csv("name=hunter3/o.csv"), .a) }'
    done, report = checked("--redact", "--format", "html", script=script)
    assert done.code == 1 and "hunter3" not in done.out + json.dumps(report)


def test_a_column_that_is_only_shown_changes_no_verdict(incql_command):
    Path("t.csv").write_text("a,b\n1,5\n2,n/a\n3,7\n")
    Path("s.incql").write_text("quality { .a > 0 }")
    plain, whole = (
        json.loads(
            incql_command("check", "s.incql", "t.csv", "--strict", "--format=json", *more).out
        )
        for more in ([], ["--whole-rows"])
    )
    assert (whole["gate"], whole["diagnostics"]) == (plain["gate"], plain["diagnostics"])


def test_a_saved_run_draws_the_same_rows(checked, incql_command):
    checked("--output", "first.html")
    incql_command("report", "r.json", "--output", "again.html")
    assert Path("again.html").read_bytes() == Path("first.html").read_bytes()


def test_on_other_engines(host):  # noqa: F811
    table = pa.table({"n": [1, 2, 3], "a": [5, 4, 4], "s": ["x", None, "z" * 300]})
    checks = [col("a") > 4, unique("a"), monotonic("a", order_by="n")]
    with host.session() as session:
        data = host.load(table, session)
        first, repeated, falling = session.observe_quality(data, checks, key="n", whole_rows=True)
    rows = [{"n": "2", "a": "4", "s": None}, {"n": "3", "a": "4", "s": "z" * 199 + "…"}]
    assert [each.whole_row for each in first.violations] == rows
    assert [each.whole_row for each in repeated.violations] == rows
    assert [each.whole_row for each in falling.violations] == rows[:1]


def test_a_wide_row_keeps_the_checked_columns(session):
    table = pa.table({f"c{n}": [n] for n in range(100)})
    [found] = session.observe_quality(table, col("c99") < 0, whole_rows=True)
    assert list(found.violations[0].whole_row) == [*(f"c{n}" for n in range(59)), "c99"]
