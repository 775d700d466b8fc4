from decimal import Decimal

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


def test_files_whose_decimals_have_no_common_type_are_not_rounded(session, tmp_path):
    for name, value, scale in (("a", "-0.0001", 4), ("b", "1", 0)):
        column = pa.array([Decimal(value)], pa.decimal128(38, scale))
        pq.write_table(pa.table({"k": column}), tmp_path / f"{name}.parquet")
    [checked] = session.observe_quality(tmp_path, col("k") >= 0)
    assert (checked.status, checked.diagnostics[0].code) == ("errored", "source.mixed_types")
