"""Checks that are Python functions."""

import datetime as dt
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import incql
from incql import col, gate, python_check, unique

pytestmark = pytest.mark.usefixtures("own_kinds_are_forgotten")
TABLE = pa.table({"n": [2.0, 3.0, None, float("nan"), 3.0, 4.0], "g": list("aabbbc")})


def even():
    @python_check(elementwise=True)
    def is_even(n):
        return n % 2 == 0

    return is_even


@pytest.mark.parametrize("form", [lambda a: a, np.array, pd.Series, pl.Series, pa.Array.to_pylist])
def test_it_runs_in_batches_and_sees_each_row_once(session, form):
    sizes = []

    @python_check
    def not_last(numbers):
        sizes.append(len(numbers))
        return form(pc.less(numbers, 149_999))

    found = session.observe_quality({"n": np.arange(150_000)}, not_last("n"), max_fetch=1)
    assert [(v.row, v.column, v.observed) for v in found[0].violations] == [
        (149_999, "n", "149999")
    ]
    assert sum(sizes) == 150_000 and max(sizes) < 100_000
    assert "150,000 rows of dict (150,000 × 1) moved" in incql.render_report(found, "text")


def test_cells_of_a_text_file(session, tmp_path):
    seen = []

    @python_check(elementwise=True)
    def sees(price, code: str, day, *, unit="kg", least=0.5):
        seen.append((price, code, day, unit, least))
        return price > least

    file = tmp_path / "a.csv"
    file.write_text("price,code,day\n1.50,7,2026-01-02\n0.25,8,2026-01-03\nn/k,9,2026-01-04\n,1,\n")
    [found] = session.observe_quality(file, sees("price", "code", "day", unit="g"))
    assert seen == [
        (Decimal("1.50"), "7", dt.date(2026, 1, 2), "g", 0.5),
        (Decimal("0.25"), "8", dt.date(2026, 1, 3), "g", 0.5),
    ]
    assert [(v.line, v.observed) for v in found.violations] == [(3, "0.25"), (4, "n/k")]


def test_a_parameter_annotated_float_gets_floats(session, tmp_path):
    seen = []

    @python_check(elementwise=True)
    def is_light(weight: float):
        seen.append(weight)
        return weight * 1.5 < 9

    (tmp_path / "a.csv").write_text("a,b\n1.10,1.1\n0.07,x\n7,y\n")
    found = session.observe_quality(tmp_path / "a.csv", [is_light("a"), is_light("b")])
    assert [[v.observed for v in each.violations] for each in found] == [["7"], ["x", "y"]]
    assert list(map(repr, seen)) == ["1.1", "0.07", "7.0", "1.1"]


def test_values_that_would_read_alike_stay_apart(session):
    @python_check(elementwise=True)
    def is_first(a, b):
        return a in ("x", "1:x")

    @python_check(elementwise=True)
    def is_pair(items):
        return len(items) == 2

    table = {"a": ["x", "xy", "1:x", "1"], "b": ["yz", "z", "", "x"]}
    table["l"] = [["a", "b"], ["a, b"], ["a", None], ["a", "NULL", ""]]
    found = session.observe_quality(table, [is_first("a", "b"), is_pair("l")])
    assert [[v.row for v in each.violations] for each in found] == [[1, 3], [1, 3]]


def test_times_keep_their_zone(session):
    @python_check(elementwise=True)
    def at_nine(moment):
        return moment.hour == 9

    times = pd.DataFrame({"t": pd.to_datetime(["2026-01-01 09:00"]).tz_localize("Asia/Tokyo")})
    assert session.observe_quality(times, at_nine("t")).passed


def test_a_null_answer_is_a_null(session):
    @python_check
    def undecided(numbers):
        return pa.array([None if n == 3 else True for n in numbers.to_pylist()])

    checks = [undecided("n").allow_nan(), undecided("n").allow_nan().allow_null(False)]
    lenient, demanding = session.observe_quality(TABLE, checks)
    assert (lenient.status, lenient.metric("null_count")) == ("passed", 3)
    assert [v.row for v in demanding.violations] == [1, 2, 4]


@pytest.mark.parametrize(
    ("function", "elementwise", "complaint"),
    [
        (lambda n: 1 / 0, True, "ZeroDivisionError at test_python_checks.py"),
        (lambda n: sys.exit(0), False, "SystemExit"),
        (lambda n: next(iter(())), False, "StopIteration"),
        (lambda n: open("/absent/file"), False, "FileNotFoundError"),  # noqa: SIM115
        (lambda n: None, True, "True or False"),
        (lambda n: 1, True, "True or False"),
        (lambda n: "no", True, "True or False"),
        (lambda n: True, False, "elementwise=True"),
        (lambda n: None, False, "a boolean for each row"),
        (lambda n: n, False, "type double"),
        (lambda n: [True, None, None, True], False, "returned None"),
        (lambda n: n.to_pandas().map({2: True}), False, "a boolean for each row"),
        (lambda n: n.to_pandas()[::-1] > 2, False, "another order"),
        (lambda n: [True], False, "1 for 4 rows"),
        (lambda n: [True] * 9, False, "9 for 4 rows"),
        (lambda n: [True, True, False, True], False, "differently for equal values"),
    ],
)
def test_a_fault_errors_that_check_alone(session, function, elementwise, complaint):
    @python_check(elementwise=elementwise)
    def faulty(n):
        return function(n)

    found = session.observe_quality(TABLE, [faulty("n"), even()("n"), col("g") != "z"])
    assert [each.status for each in found] == ["errored", "failed", "passed"]
    assert complaint in found[0].diagnostics[0].message
    assert gate(found, "never").exit_code == 2
    with pytest.raises(incql.QuarantineError):
        session.split_quality(TABLE, faulty("n").quarantine())


def test_redaction(session):
    @python_check(elementwise=True)
    def refuses(text):
        raise ValueError(text)

    @python_check(elementwise=True)
    def fails(text):
        return False

    checks, table = [refuses("s"), fails("s")], {"s": ["hunter2"]}
    assert "hunter2" in session.observe_quality(table, checks)[0].diagnostics[0].message
    found = session.observe_quality(table, checks, redact=True)
    assert [each.status for each in found] == ["errored", "failed"]
    assert "hunter2" not in incql.render_report(found, "json")


def test_a_slow_function_meets_the_deadline(session):
    @python_check(elementwise=True)
    def slow(n):
        time.sleep(0.001)
        return True

    [found] = session.observe_quality({"n": np.arange(60_000)}, slow("n"), timeout=0.5)
    assert found.work_truncated and found.status == "skipped"


def test_quarantine_and_violations(session):
    frame, check = pd.DataFrame({"n": [1, 2, 3, 2]}, index=list("abcd")), even()("n")
    split = session.split_quality(frame, [check.quarantine()])
    assert list(session.to_native(split.accepted).index) == ["b", "d"]
    assert session.to_native(split.quarantined).failed_checks.tolist() == ["is_even:n"] * 2
    assert list(session.to_native(session.violations(frame, check)).index) == ["a", "c"]
    again = session.observe_quality(split.accepted, [check, unique("n")])
    assert [each.status for each in again] == ["passed", "failed"]
    totals = session.read(frame).group_by("n").agg(total=col("n").sum())
    assert session.observe_quality(totals, even()("total"))[0].metric("violation_count") == 2
    query = session.sql("SELECT sum(n) AS n FROM good", good=split.accepted)
    assert session.collect(query)["n"].to_pylist() == [4]


def test_explain_calls_nothing(session):
    @python_check
    def never(numbers):
        raise AssertionError

    said = session.explain(TABLE, [never("n"), unique("n")])
    assert "the answers of never()" in said and "Cannot run" not in said
    assert "never()" in session.explain(session.violations(TABLE, never("n")))


def test_the_commands(incql_command):
    Path("own_odd.py").write_text(
        "import incql\n@incql.python_check(elementwise=True)\n"
        "def divisible(n, by=2): return n % by == 0\n"
    )
    Path("n.csv").write_text("n,m\n3,3\n4,6\n")
    Path("n.incql").write_text(
        'quality {\nQUARANTINE divisible(.n, by=3)\ndivisible(columns("m"), 3)\n}'
    )
    plugin = ("--plugin", "own_odd.py")
    assert incql_command("lint", "n.incql", "n.csv", *plugin).code == 0
    outputs = ("--accepted=good.csv", "--quarantined=bad.csv", "--violations=v.csv")
    done = incql_command("run", "n.incql", "n.csv", *plugin, *outputs, "--output=r.html")
    assert done.code == 0, done
    assert Path("good.csv").read_text() == "n,m\n3,3\n"
    assert "to pass divisible" in Path("v.csv").read_text()
    assert incql_command("rules", "save", "n.incql", "n.yml", *plugin).code == 0
    done = incql_command("check", "n.yml", "n.csv", *plugin, "--violations=fixes.xlsx")
    assert "n.csv:3  n  expected to pass divisible  observed 4" in done.out


@pytest.mark.parametrize(
    ("function", "complaint"),
    [(lambda n: n, "with a name"), (5, "takes a function"), (lambda: 1, "first parameter")],
)
def test_what_is_no_check(function, complaint):
    with pytest.raises(incql.DeclarationError, match=complaint):
        python_check(function)
