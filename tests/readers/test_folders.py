import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from incql import IncqlError, col
from incql.engines.duckdb import delimited

FORMATS = ["csv", "jsonl", "parquet", "arrow"]
STORED = ["parquet", "arrow"]


@pytest.fixture
def table(saved):
    def save(name, **columns):
        path, rows = Path(saved(b"", name)), pa.table(columns)
        if path.suffix == ".parquet":
            pq.write_table(rows, path)
        elif path.suffix == ".arrow":
            feather.write_feather(rows, path)
        elif path.suffix == ".jsonl":
            path.write_text("".join(f"{json.dumps(row)}\n" for row in rows.to_pylist()))
        else:
            rows.to_pandas().to_csv(path, index=False)

    return save


def files_of(observation):
    return [violation.file for violation in observation.violations]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_column_that_one_file_lacks(table, observe, kind):
    table(f"in/a.{kind}", id=[1], amount=[5])
    table(f"in/b.{kind}", id=[2], amt=[-5])
    table(f"in/c.{kind}", id=[3], amount=[6])
    schema, values, other = observe("in", 'has_columns(["id", "amount"])', ".amount > 0", ".id > 0")
    assert (schema.status, files_of(schema)) == ("failed", [f"in/b.{kind}"])
    [warning] = values.diagnostics
    assert (warning.code, f"in/b.{kind}" in warning.message) == ("source.missing_column", True)
    assert "in/a" not in warning.message
    assert not other.diagnostics
    assert not observe("in", ".id > 0").diagnostics


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("odd", [[1.5, 2.5], ["x", "y"]])
def test_a_type_check_names_the_file_that_breaks_it(table, observe, kind, odd):
    for name, values in (("a", [1, 2]), ("b", odd), ("c", [3, 4])):
        table(f"in/{name}.{kind}", n=values)
    [found] = observe("in", 'has_schema({"n": "integer"})')
    assert files_of(found) == [f"in/b.{kind}"]


def test_a_field_that_one_json_file_lacks(table, observe):
    table("in/a.jsonl", to=[{"city": "x", "zip": 1}])
    table("in/b.jsonl", to=[{"city": "y"}])
    assert files_of(observe("in", 'has_columns(["to.zip"])')[0]) == ["in/b.jsonl"]


def test_redaction_hides_the_partition_of_a_file_that_lacks_a_column(table, observe):
    table("in/who=Ann Lee/a.csv", id=[1])
    table("in/who=Bo/a.csv", id=[1], n=[1])
    found = observe("in", 'has_columns(["n"])', ".n > 0", redact=True)
    assert found[0].status == "failed"
    assert "Lee" not in repr([(each.violations, each.diagnostics) for each in found])


@pytest.mark.parametrize(
    ("files", "values"),
    [
        (["1,5", "2.25"], ["1.5", "2.25"]),
        (["1.200,5\n3.000", "1,200.5\n3,000"], ["1200.5", "3000", "1200.5", "3000"]),
        (["1,5\n2,5", "1.250"], ["1.5", "2.5", "1250"]),
        (["1,5", "NA", "2.5", "7"], ["1.5", None, "2.5", "7"]),
    ],
)
def test_each_file_has_its_own_decimal_mark(session, saved, files, values):
    for place, cells in enumerate(files):
        saved("id;x\n" + "".join(f"1;{cell}\n" for cell in cells.split("\n")), f"in/{place}.csv")
    found = session.collect(session.read("in"))["x"].to_pylist()
    assert found == [value and Decimal(value) for value in values]


@pytest.mark.parametrize(
    ("files", "total"),
    [
        (["1.200,50 €\n3.000 €", "€1,200.25\n€3,000"], "8400.75"),
        (["EUR 1,5\nEUR 2,5\nEUR 1", "EUR 0.25"], "5.25"),
        (["1,5\n(2,5)\n3,5", "(1,000.25)\n1.5\n2"], "-994.25"),
        (["12,5%", "7.25%"], "19.75"),
    ],
)
def test_each_file_has_its_own_mark_in_amounts(saved, answer, files, total):
    for place, cells in enumerate(files):
        saved("id;x\n" + "".join(f"1;{cell}\n" for cell in cells.split("\n")), f"in/{place}.csv")
    assert answer("in", f"sum(.x) == {total}", percent="points") == "passed"


def test_each_file_has_its_own_date_order(session, saved, observe):
    saved("day\n31/01/2026\n01/02/2026\n", "in/a.csv")
    saved("day\n01/31/2026\n01/02/2026\n", "in/b.csv")
    days = [date(2026, 1, 31), date(2026, 2, 1), date(2026, 1, 31), date(2026, 1, 2)]
    assert session.collect(session.read("in"))["day"].to_pylist() == days
    saved("day\n03/04/2026\n", "in/c.csv")
    [found] = observe("in", "month(.day) < 5")
    assert (found.status, "date_format" in found.diagnostics[0].message) == ("errored", True)


@pytest.mark.parametrize("kind", STORED)
def test_one_float_file_rounds_no_other(table, observe, kind):
    table(f"in/a.{kind}", n=[2**53 + 1], x=[Decimal("1000000.01")], s=[{"n": 2**24 + 1}])
    floats = pa.array([0.1], pa.float32())
    table(f"in/b.{kind}", n=floats, x=floats, s=pa.StructArray.from_arrays([floats], ["n"]))
    table(f"in/c.{kind}", n=[2**53], x=[Decimal("1000000.00")], s=[{"n": 1}])
    big, cents, tenth, unique, nested = observe(
        "in", f".n <= {2**53}", ".x <= 1000000", ".x != 0.1", "unique(.n)", f".s.n <= {2**24}"
    )
    assert files_of(big) == files_of(cents) == [f"in/a.{kind}"]
    assert files_of(tenth) == [f"in/b.{kind}"]
    assert (unique.status, nested.status) == ("passed", "errored")


@pytest.mark.parametrize("kind", STORED)
def test_stored_files_unite_in_order(session, table, kind):
    table(f"in/a.{kind}", id=[1], code=[7], x=[1])
    table(f"in/b.{kind}", ID=[2], code=["x"], x=[0.5])
    table(f"in/c.{kind}", id=[3], code=[8], x=[2])
    assert session.collect(session.read("in")).to_pydict() == {
        "id": [1, 2, 3],
        "code": ["7", "x", "8"],
        "x": [1, 0.5, 2],
    }


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrow"])
@pytest.mark.parametrize("other", ["e\u0301 a", "\u00e9\u00a0a", "\u00c9 A"])
def test_files_may_spell_a_name_otherwise(session, table, kind, other):
    table(f"in/a.{kind}", **{"\u00e9 a": [1]})
    table(f"in/b.{kind}", **{other: [2]})
    assert session.collect(session.read("in")).to_pydict() == {"\u00e9 a": [1, 2]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_partition_replaces_no_stored_column(session, table, kind):
    table(f"in/x=1/a.{kind}", x=[-1], y=[1])
    table(f"in/x=2/a.{kind}", y=[2])
    table(f"in/x=3/a.{kind}", X=[1], y=[3])
    frame = session.read("in", hive_partitioning=True)
    assert session.collect(frame).to_pydict() == {"x": [-1, 2, 1], "y": [1, 2, 3]}
    assert session.collect(frame.filter(col("x") == 1))["y"].to_pylist() == [3]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_filter_on_partitions_opens_no_other(session, saved, table, observe, kind):
    table(f"in/month=12/day=2026-12-01/a.{kind}", n=[1, -1])
    table(f"in/month=12/day=2026-12-02/a.{kind}", n=[2])
    saved(b"\0damaged", f"in/month=01/day=2026-01-01/a.{kind}")
    frame = session.read("in", hive_partitioning=True)
    late = frame.filter((col("day") > date(2026, 6, 1)) & (col("n") != 2))
    assert files_of(observe(late, ".n > 0")[0]) == [f"in/month=12/day=2026-12-01/a.{kind}"]
    # `01` makes the months text, whether or not it is read.
    assert session.collect(late)["month"].to_pylist() == ["12", "12"]
    assert session.collect(frame.filter(col("month") == "13")).num_rows == 0
    for needs_all in (late.union(frame), frame.filter((col("month") == "12") | (col("n") > 0))):
        with pytest.raises(IncqlError, match="month=01"):
            session.collect(needs_all)


@pytest.mark.parametrize("kind", STORED)
def test_the_index_that_pandas_saves(session, saved, observe, kind):
    def save(frame, name):
        write = pq.write_table if kind == "parquet" else feather.write_feather
        write(pa.Table.from_pandas(frame), saved(b"", f"{name}.{kind}"))
        return f"{name}.{kind}"

    kept = save(pd.DataFrame({"v": [1, 1, 2]}, index=[7, 3, 4]), "kept")
    assert session.collect(session.read(kept)).column_names == ["v"]
    repeats, by_name = observe(kept, "unique_rows()", ".__index_level_0__ < 7")
    assert [len(each.violations) for each in (repeats, by_name)] == [2, 1]
    for name, ids in (("a", range(10, 30, 10)), ("b", [5, 1]), ("c", range(3, 1, -1))):
        save(pd.DataFrame({"v": [0, 0]}, index=pd.Index(ids, name="id")), f"in/{name}")
    assert session.collect(session.read("in"))["id"].to_pylist() == [10, 20, 5, 1, 3, 2]


def test_small_files_read_together_as_they_do_apart(session, saved, observe, monkeypatch):
    saved('n,s\n1,"a\nb"\n\n-2,""\n', "in/k=1/a.csv")
    saved("s;n;;\nx;-3;;\n", "in/k=2/a.csv")
    saved("n,s\n", "in/k=3/a.csv")
    saved("n,s\n" + "1,long enough\n" * 2000 + "-4,y\n", "in/k=4/a.csv")
    saved("n\n-5\n", "in/k=5/a.csv")
    frame = session.read("in", hive_partitioning=True)
    together = session.collect(frame)
    places = [(v.file[3:6], v.row, v.line) for v in observe(frame, ".n > 0")[0].violations]
    assert places == [("k=1", 1, 5), ("k=2", 0, 2), ("k=4", 2000, 2002), ("k=5", 0, 2)]
    monkeypatch.setattr(delimited, "_SMALL_FILE_BYTES", 0)
    assert session.collect(frame) == together
