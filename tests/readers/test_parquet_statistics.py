"""A footer that cannot be trusted decides nothing, for the planner or for DuckDB."""

import json
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from incql import Session, col
from tests.support.asking import failing_rows, observed

SAMPLES = Path(__file__).parent / "samples"
each_way = pytest.mark.parametrize("optimize", [True, False])


@each_way
def test_pyarrow_5_counts_no_nulls_in_a_dictionary(optimize):
    """The values are a, null, b, null."""
    path = SAMPLES / "category_5.0.0.parquet"
    assert failing_rows(path, "not_null(.status)", optimize=optimize) == [1, 3]
    with Session(optimize=optimize) as session:
        assert session.collect(session.read(path).filter(col("status").is_null())).num_rows == 2


@each_way
def test_pyarrow_3_orders_decimals_wrongly(optimize):
    """A third of the 3,000,000 values are 2.00."""
    path = SAMPLES / "bigdec_3.0.0.parquet"
    found = observed(path, "between(.price, 0, 1.5)", optimize=optimize)
    assert found.metric("violation_count") == 1_000_000
    assert Path(found.violations[0].file).name == path.name
    assert observed(path, "max(.price) <= 1.5", optimize=optimize).status == "failed"


@each_way
def test_a_maximum_below_the_minimum(optimize, tmp_path):
    path, largest = tmp_path / "t.parquet", 777_777_777
    pq.write_table(pa.table({"n": [5] * 150_000 + [largest]}), path)
    content = path.read_bytes()
    footer = len(content) - 8 - struct.unpack("<I", content[-8:-4])[0]
    lie = content[footer:].replace(struct.pack("<q", largest), struct.pack("<q", 1))
    path.write_bytes(content[:footer] + lie)
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == 1
    assert failing_rows(path, ".n <= 9", optimize=optimize) == [150_000]


def test_one_old_file_among_others(tmp_path):
    (tmp_path / "a.parquet").write_bytes((SAMPLES / "category_5.0.0.parquet").read_bytes())
    pq.write_table(pa.table({"status": [None, "c"]}), tmp_path / "b.parquet")
    found = observed(tmp_path, "not_null(.status)").violations
    places = [(Path(each.file).name, each.row) for each in found]
    assert places == [("a.parquet", 1), ("a.parquet", 3), ("b.parquet", 0)]


HUGE_INDEX = {"name": "i", "start": 2**63, "stop": 2**63 + 2, "step": 1}


@pytest.mark.parametrize(
    "noted",
    [
        "{cut sho",
        "[1]",
        '{"columns": [1]}',
        json.dumps({"columns": [], "index_columns": [HUGE_INDEX]}),
    ],
)
def test_malformed_pandas_metadata(tmp_path, noted):
    table = pa.table({"s": ["b", "a"]}).replace_schema_metadata({"pandas": noted})
    pq.write_table(table, tmp_path / "t.parquet")
    feather.write_feather(table, tmp_path / "t.arrow")
    for name in ("t.parquet", "t.arrow"):
        assert [each.row for each in observed(tmp_path / name, '.s > "a"').violations] == [1]
