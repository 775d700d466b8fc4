import csv
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import IncqlError, col, row_count, unique
from incql.runtime import violation_file

ADDRESS = ["check", "relation", "file", "line", "row", "column", "expected", "observed"]


def test_violations_are_all_the_failing_rows(session):
    table = pa.table({"a": [*range(30), 4, None]})
    failing = session.violations(table, col("a") > 19)
    assert session.collect(failing).to_pydict() == {"a": [*range(20), 4]}
    assert session.collect(session.violations(table, unique("a"))).to_pydict() == {"a": [4, 4]}
    with pytest.raises(IncqlError, match="no rows of its own"):
        session.collect(session.violations(table, row_count(99)))
    with pytest.raises(IncqlError, match="row_count has no rows of its own"):
        session.collect(session.violations(table, [unique("a"), row_count(1)]))


@pytest.fixture
def listed(incql_command):
    def check(script, table, *arguments):
        Path("s.incql").write_text(script)
        Path("t.csv").write_text(table, newline="")
        done = incql_command("check", "s.incql", "t.csv", "--violations", "v.csv", *arguments)
        assert done.code != 2 or "--max-rows" in arguments, done.err
        with open("v.csv", newline="") as file:
            return list(csv.reader(file))

    return check


def test_each_row_has_its_check_and_its_address(listed):
    script = "quality {\n.a > 0 AS positive\nunique(.row)\nrow_count(9)\n.row > 0\n}"
    assert listed(script, 'row,a,n\n1,5,"x\ny"\n\n2,-1.5,\n2,0,z\n') == [
        [*ADDRESS[:4], "_row", *ADDRESS[5:], "row", "a", "n"],
        ["positive", "t.csv", "t.csv", "5", "1", "a", "> 0", "-1.5", "2", "-1.5", ""],
        ["positive", "t.csv", "t.csv", "6", "2", "a", "> 0", "0", "2", "0", "z"],
        ["unique:row", "t.csv", "t.csv", "5", "1", "row", "unique", "2", "2", "-1.5", ""],
        ["unique:row", "t.csv", "t.csv", "6", "2", "row", "unique", "2", "2", "0", "z"],
    ]


@pytest.mark.parametrize(
    ("check", "wording"),
    [
        (".a < .b", [["2", "a", "< 1", "5"], ["3", "a", "< 2", "x"]]),
        ("null_rate(.g, 0)", [["4", "g", "not null", ""]]),
        ("sum(.a) > 0", [["3", "a", "a number", "x"]]),
        ("max(.b) < 9 GROUP BY .g", [["4", "", "a group with max(.b) < 9", ""]]),
        ("monotonic(.a)", [["3", "a", "a number", "x"], ["4", "a", ">= 5", "3"]]),
    ],
)
def test_each_row_says_what_was_expected(check, wording, listed):
    rows = listed(f"quality {{ {check} }}", "a,b,g\n5,1,k\nx,2,k\n3,9,\n")[1:]
    assert [[row[3], *row[5:8]] for row in rows] == wording


def test_lines_are_right_across_batches_and_cells_of_several_lines(listed, monkeypatch):
    monkeypatch.setattr(violation_file, "_BATCH_ROWS", 4)
    text, lines = "a,note\n", []
    for n in range(60):
        lines += [str(text.count("\n") + 1)] if n % 2 else []
        text += f'{n},"two\nlines"\n' if n in (10, 33) else f"{n},one\n"
    assert [row[3] for row in listed("quality { .a % 2 == 0 }", text)[1:]] == lines


def test_a_formula_stays_text_and_a_number_a_number(listed):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", " =1", "-5", "+1.5e3", "a=b"]
    table = "=h,a\n" + "".join(f'"{cell}",0\n' for cell in cells)
    header, *rows = listed("quality { .a > 0 AS '=name' }", table)
    assert (header[8], rows[0][0]) == ("'=h", "'=name")
    assert [row[8] for row in rows] == ["'" + cell for cell in cells[:6]] + cells[6:]


def test_a_clean_run_leaves_no_stale_rows(listed):
    assert len(listed("quality { .a > 1 }", "a\n1\n")) == 2
    assert listed("quality { .a > 0 }", "a\n1\n") == [ADDRESS]


def test_a_budget_lists_what_it_checked(listed):
    assert len(listed("quality { .a > 0 }", "a\n0\n0\n0\n", "--max-rows", "2")) == 3


def test_relations_share_a_file_and_rows_with_no_place_have_none(listed):
    script = """sums = DATA.group_by(.g).agg(a=sum(.a) / 2)
        quality { FROM sums
            .a > 9 }
        quality { .a > 1 }"""
    assert listed(script, "a,g,x\n1,k,y\n2,k,z\n") == [
        [*ADDRESS, "g", "a", "x"],
        ["satisfies:a", "sums", "", "", "", "a", "> 9", "1.5", "k", "1.5", ""],
        ["satisfies:a", "t.csv", "t.csv", "2", "0", "a", "> 1", "1", "k", "1", "y"],
    ]


def test_parquet_keeps_types_and_cells(incql_command):
    Path("data").mkdir()
    for name in "pq":
        pq.write_table(pa.table({"a": [1, -1], "s": ["x", "=1"]}), f"data/{name}.parquet")
    Path("s.incql").write_text("quality { .a > 0 AS n }")
    assert incql_command("check", "s.incql", "data", "--violations", "v.parquet").code == 1
    same = {"check": "n", "relation": "data", "line": None, "row": 1, "a": -1, "s": "=1"}
    same |= {"column": "a", "expected": "> 0", "observed": "-1"}
    assert pq.read_table("v.parquet").to_pylist() == [
        same | {"file": f"data/{name}.parquet"} for name in "pq"
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["v.csv", "--redact"], "--redact"), (["t.csv"], "is an input"), (["v.txt"], ".parquet")],
)
def test_a_file_that_must_not_be_written_is_refused(arguments, complaint, incql_command):
    Path("s.incql").write_text("quality { .a > 1 }")
    Path("t.csv").write_text("a\n1\n")
    done = incql_command("check", "s.incql", "t.csv", "--violations", *arguments)
    assert (done.code, complaint in done.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["s.incql", "t.csv"]
