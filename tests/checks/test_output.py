from decimal import Decimal

import pyarrow as pa
import pytest

from incql import col, no_overlap, satisfies
from incql.frame.lazy import as_frame
from incql.functions import stddev


@pytest.mark.parametrize(
    ("cells", "collected"), [(["1", "2.5", None], [1, 2.5, None]), (["1", "x"], ["1.0", "x"])]
)
def test_a_converted_column_is_text_only_if_a_cell_is_stray(session, cells, collected):
    frame = as_frame(pa.table({"s": cells})).select(col("s").to_number())
    assert session.collect(frame).column(0).to_pylist() == collected


def test_a_number_that_no_float_holds_is_collected_as_written(session, tmp_path):
    (tmp_path / "t.csv").write_text("big,small\n9007199254740993,1\n2,2\nNaN,NaN\n")
    table = session.collect(tmp_path / "t.csv")
    assert table["big"].to_pylist() == ["9007199254740993", "2", "NaN"]
    assert table["small"].type == pa.float64()


def test_a_decimal_below_one_keeps_its_zero(session, tmp_path):
    table = pa.table({"a": [Decimal("0.5")]})
    session.write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "a\n0.5\n"
    assert session.observe_quality(table, col("a") > 1)[0].violations[0].observed == "0.5"


def test_an_aggregate_that_is_nan_fails_even_where_nan_cells_are_allowed(session):
    table = pa.table({"x": [1.0, float("nan"), float("inf"), 2.0]})
    [spread] = session.observe_quality(table, satisfies(stddev("x") <= 0.5).allow_nan())
    assert spread.status == "failed"


def test_no_overlap_with_nothing_warns(session):
    table = pa.table({"k": [1]})
    [apart] = session.observe_quality(table, no_overlap("k", table[:0]))
    assert (apart.status, [d.code for d in apart.diagnostics]) == ("passed", ["other.empty"])
