from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from incql import col, one_of, unique


def test_a_collation_does_not_make_letters_of_two_cases_equal(session, tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute("CREATE TABLE t (k VARCHAR COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('A')")
    known, distinct = session.observe_quality(
        tmp_path / "t.duckdb", [one_of("k", ["a"]), unique("k")]
    )
    assert ([v.row for v in known.violations], distinct.status) == ([1], "passed")


def test_a_database_table_may_have_a_json_column(session, tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute("CREATE TABLE t (j JSON); INSERT INTO t VALUES ('{}'), ('[]')")
    [known] = session.observe_quality(tmp_path / "t.duckdb", [one_of("j", ["{}"])])
    assert [v.observed for v in known.violations] == ["[]"]


def test_files_whose_decimals_have_no_common_type_are_not_rounded(session, tmp_path):
    for name, value, scale in (("a", "-0.0001", 4), ("b", "1", 0)):
        column = pa.array([Decimal(value)], pa.decimal128(38, scale))
        pq.write_table(pa.table({"k": column}), tmp_path / f"{name}.parquet")
    [checked] = session.observe_quality(tmp_path, col("k") >= 0)
    assert (checked.status, checked.diagnostics[0].code) == ("errored", "source.mixed_types")


def test_json_exponents_go_out_as_they_came(session, saved):
    line = (
        '{"a":1.234567890123456789012E-7,"b":[1e3,-2.50e+2,1e-400,0.10],'
        '"s":"x:1e5,[2E3]","k,1e2":1E2}\n'
    )
    session.write_json(session.read(saved(line, "t.jsonl")), "out.jsonl")
    assert Path("out.jsonl").read_text() == line
