"""Every sort of relation that can be handed in gives the same answers."""

import datetime as dt
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import incql
from incql import IncqlError, col

COLUMNS = {"id": [1, 2, 2, 4], "x": [1.5, -1.0, None, 3.0], "s": ["a", "b", None, "z"]}
TABLE = pa.table(COLUMNS)
SUITE = [col("x") > 0, incql.unique("id"), incql.not_null("s"), incql.monotonic("x")]
MAKERS = {
    "arrow": lambda: TABLE,
    "arrow in chunks": lambda: pa.concat_tables([TABLE[:1], TABLE[1:]]),
    "arrow batch": lambda: TABLE.to_batches()[0],
    "arrow stream": lambda: TABLE.to_reader(),
    "arrow dataset": lambda: pyarrow.dataset.dataset(TABLE),
    "arrow dictionary": lambda: TABLE.set_column(2, "s", TABLE["s"].dictionary_encode()),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[9, 8, 7, 6]),
    "pandas with a named index": lambda: pd.DataFrame(COLUMNS).set_index("id"),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas categories": lambda: pd.DataFrame(COLUMNS).astype({"s": "category"}),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS).cast({"s": pl.Categorical}),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS),
    "duckdb": lambda: duckdb.connect().from_arrow(TABLE),
}


def rows(observations):
    return [[violation.row for violation in o.violations] or o.diagnostics for o in observations]


@pytest.mark.parametrize("library", MAKERS)
def test_a_table_of_any_library(session, library):
    assert rows(session.observe_quality(MAKERS[library](), SUITE)) == [[1], [1, 2], [2], [1]]


@pytest.mark.parametrize("path", ["parts", "parts/*.parquet"])
def test_a_folder_or_glob_of_parquet_is_one_relation(session, tmp_path, path):
    (tmp_path / "parts").mkdir()
    pq.write_table(TABLE[:2], tmp_path / "parts" / "a.parquet")
    pq.write_table(TABLE[2:].select(["s", "x", "id"]), tmp_path / "parts" / "b.parquet")
    [observation] = session.observe_quality(session.read_parquet(tmp_path / path), SUITE[1])
    assert [violation.file[-9:] for violation in observation.violations] == [
        "a.parquet",
        "b.parquet",
    ]


def test_mixed_objects_are_judged_cell_by_cell(session):
    frame = pd.DataFrame({"x": [1, "two", None, -3.5]})
    assert rows(session.observe_quality(frame, [col("x") > 0])) == [[1, 3]]


def test_nan_is_null_only_where_its_library_says_so(session):
    columns, suite = {"x": [1.0, float("nan")]}, [incql.not_null("x")]
    makers = (pa.table, pl.DataFrame, pd.DataFrame)
    statuses = [session.observe_quality(make(columns), suite)[0].status for make in makers]
    assert statuses == ["passed", "passed", "failed"]


@pytest.mark.parametrize(
    ("column", "bound"),
    [
        (pa.array([2**64 - 2, 2**64 - 1], pa.uint64()), 2**64 - 2),
        (pa.array([-128, 127], pa.int8()), 0),
        (pa.array([0.5, 0.75], pa.float16()), 0.5),
        (pa.array([Decimal(10**30), Decimal(10**30 + 1)], pa.decimal128(38, 5)), 10**30),
        (pa.array([Decimal("0.1"), Decimal("0.2")], pa.decimal256(50, 2)), 0.1),
        (pa.array([0, 10**9], pa.timestamp("ns", "Asia/Tokyo")), dt.datetime(1970, 1, 1)),
        (pa.array([0, 1], pa.timestamp("s")), dt.datetime(1970, 1, 1)),
        (pa.array([0, 86_400_000], pa.date64()), dt.date(1970, 1, 1)),
        (pa.array([60, 61], pa.duration("s")), dt.timedelta(minutes=1)),
        (pa.array([dt.time(8), dt.time(9)]), dt.time(8)),
        (pa.array(["a", "b"], pa.large_string()), "a"),
        (pa.array(["a", "b"], pa.string_view()), "a"),
        (pa.array([False, True]), False),
    ],
    ids=lambda given: str(getattr(given, "type", "")),
)
def test_a_column_of_any_type_compares_exactly(session, column, bound):
    table = pa.table({"x": column})
    assert rows(session.observe_quality(table, [col("x") <= bound])) == [[1]]


def test_nested_values_are_keys_and_have_fields(session):
    table = pa.table({"tags": [[1], [1], None], "place": [{"city": "a"}, {"city": None}, None]})
    suite = [incql.unique("tags"), incql.not_null("tags"), incql.not_null("place.city")]
    assert rows(session.observe_quality(table, suite)) == [[0, 1], [2], [1, 2]]


def test_large_tables_that_differ_in_one_middle_cell_are_two_relations(session):
    values = list(range(50_000))
    left = pa.table({"x": values})
    values[25_000] = -1
    right = pa.table({"x": values})
    [same] = session.observe_quality_pair(left, right, [incql.cross_relation_rows_equal()])
    ids = {session.observe_quality(t, [col("x") >= 0])[0].observation_id for t in (left, right)}
    assert (same.metric("violation_count"), len(ids)) == (2, 2)


@pytest.mark.parametrize("data", [None, 3, [1], {1}], ids=type)
def test_anything_else_is_refused(session, data):
    with pytest.raises(IncqlError, match=r"expected a relation|cannot be read"):
        session.observe_quality(data, SUITE)


@pytest.mark.parametrize("check", [col("tags") > 1, incql.monotonic("tags")])
def test_a_column_of_the_wrong_type_is_named(session, check):
    [observation] = session.observe_quality(pa.table({"tags": [[1], [2]]}), [check])
    assert observation.status == "errored"
    assert observation.diagnostics[0].message.startswith("`tags` is of type")


def test_an_arrow_column_serves_as_a_list_of_values():
    assert incql.one_of("id", TABLE["id"]) == incql.one_of("id", COLUMNS["id"])
