"""Frames go in, and come back as the kind that they were."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from polars.testing import assert_frame_equal as assert_same_polars

import incql
from incql import between, col, finite, gate, not_nan, not_null, unique

POSITIVE = (col("n") > 0).quarantine().named("positive")


def awkward(index=("a", "b", "b", "d")):
    """Each column has a type that a trip through an engine would change."""
    return pd.DataFrame(
        {
            "n": pd.array([1, -2, None, 2**60 + 1], "Int64"),
            "size": pd.Categorical(["s", "l", "s", None], ["s", "m", "l"], ordered=True),
            "at": pd.date_range("2026-03-28", periods=4, tz="Europe/Berlin", unit="ns"),
            "mixed": [1, "two", 3.5, None],
            "bins": pd.cut([1, 2, 3, 4], 2),
            "half": np.array([0.5, 1, np.nan, 2], "float16"),
            7: pd.array([True, None, False, True], "boolean"),
        }
    ).set_axis(index if isinstance(index, pd.Index) else list(index))


INDEXES = [
    pd.RangeIndex(4),
    pd.Index(["a", "b", "b", "d"]),
    pd.Index([9, 3, 5, 1], name="order"),
    pd.date_range("2026-01-01", periods=4, tz="Asia/Tokyo"),
    pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 1), ("y", 2)], names=["shop", None]),
]


@pytest.mark.parametrize("index", INDEXES)
def test_the_parts_are_the_original_sliced(session, index):
    frame = awkward(index)
    split = session.split_quality(session.read(frame), [POSITIVE, unique("size").quarantine()])
    assert session.to_native(split.accepted).equals(frame.iloc[[3]])
    assert_frame_equal(session.to_native(split.accepted), frame.iloc[[3]])
    quarantined = session.to_native(split.quarantined)
    assert quarantined.pop("failed_checks").tolist() == ["unique:size", "positive", "unique:size"]
    assert_frame_equal(quarantined, frame.iloc[[0, 1, 2]], check_freq=False)


def test_violations_takes_several_checks(session):
    frame = awkward()
    checks = [between("n", 0), between("n", max=5), not_null("size")]
    assert_frame_equal(session.to_native(session.violations(frame, checks)), frame.iloc[[1, 3]])
    none = session.violations(frame, between("n", -5))
    assert_frame_equal(session.to_native(none), frame.iloc[[]])


def test_steps_leave_the_index_and_the_other_columns_alone(session):
    frame = awkward(INDEXES[2])
    steps = session.read(frame).with_column("next", col("n") + 1).sort("n", "desc").limit(4)
    result = session.to_native(steps.rename({"size": "fit"}).select("next", "fit", "at"))
    expected = frame.assign(next=frame.n + 1, fit=frame["size"]).iloc[[3, 0, 1, 2]]
    assert_frame_equal(result, expected[["next", "fit", "at"]], check_column_type=False)


def test_a_changed_column_is_not_taken_from_the_original(session):
    frame = pd.DataFrame({"a": [" x", "y "], "b": [1, 2]}, index=[5, 6])
    result = session.to_native(session.read(frame).clean("a", "trim").with_column("b", 0))
    assert result.to_dict("index") == {5: {"a": "x", "b": 0}, 6: {"a": "y", "b": 0}}


def test_rows_that_are_new_come_as_the_same_kind(session):
    frame = awkward()
    totals = session.read(frame).group_by("at").agg(total=col("n").sum())
    result = session.to_native(totals)
    assert result["at"].tolist() == frame["at"].tolist()
    assert str(result["at"].dt.tz) == "Europe/Berlin"
    assert result["total"].tolist()[3] == 2**60 + 1
    small = pd.DataFrame({"k": [1, 2]}, index=["x", "y"])
    assert session.to_native(session.read(small).union(small)).k.tolist() == [1, 2, 1, 2]
    joined = session.read(small).join({"k": [2, 3]}, "k", join_type="full")
    assert len(session.to_native(joined)) == 3


def test_a_later_change_to_the_frame_does_not_reach_its_parts(session):
    frame = pd.DataFrame({"n": [1, -2, 3]})
    split = session.split_quality(frame, POSITIVE)
    frame.loc[0, "n"] = -9
    frame.loc[9] = [-4]
    assert session.to_native(split.accepted).n.tolist() == [1, 3]


def test_a_subclass_comes_back(session):
    class Ledger(pd.DataFrame):
        _constructor = property(lambda _: Ledger)

    accepted = session.split_quality(Ledger({"n": [1, -1]}, index=[4, 5]), POSITIVE).accepted
    assert type(session.to_native(accepted)) is Ledger


@pytest.mark.parametrize("lazy", [False, True])
def test_polars(session, lazy):
    frame = pl.DataFrame(
        {
            "n": pl.Series([1, -2, None], dtype=pl.Int8),
            "size": pl.Series(["s", "l", "s"], dtype=pl.Enum(["s", "m", "l"])),
            "at": pl.Series([dt.datetime(2026, 1, 1)] * 3).dt.replace_time_zone("Asia/Tokyo"),
            "tags": [["a"], [], None],
        }
    )
    kind = pl.DataFrame.lazy if lazy else pl.DataFrame.clone
    split = session.split_quality(kind(frame), POSITIVE)
    assert_same_polars(session.to_native(split.accepted), kind(frame[[0, 2]]))
    expected = frame[[1]].with_columns(failed_checks=pl.lit("positive"))
    assert_same_polars(session.to_native(split.quarantined), kind(expected))


def test_polars_types_that_arrow_lacks(session):
    frame = pl.DataFrame(
        {"n": pl.Series([2**100, -1], dtype=pl.Int128), "o": pl.Series([{1}, {1}], dtype=pl.Object)}
    )
    assert session.observe_quality(frame, unique("o"))[0].metric("violation_count") == 2
    found = session.to_native(session.violations(frame, POSITIVE))
    assert (found.schema, found["n"].to_list()) == (frame.schema, [-1])


def test_a_span_comes_back_as_one(session):
    frame = pd.DataFrame({"wait": pd.to_timedelta(["25h"])})
    assert list(session.to_native(session.read(frame).union(frame)).wait) == [frame.wait[0]] * 2


def test_a_script_takes_a_dict_of_columns_or_of_relations(tmp_path):
    (tmp_path / "a.incql").write_text("quality { .n > 0 }")
    for data in ({"n": [1, -1]}, {"n": np.array([1, -1])}, {"DATA": [{"n": 1}, {"n": -1}]}):
        assert incql.run_script(tmp_path / "a.incql", data)[0].violations[0].row == 1


@pytest.mark.parametrize("kind", [pa.table, pa.record_batch])
def test_arrow(session, kind):
    table = kind({"n": pa.array([1, -2], pa.int8()), "d": pa.array("xy").dictionary_encode()})
    split = session.split_quality(table, POSITIVE)
    assert session.to_native(split.accepted).equals(table.take([0]))
    quarantined = session.to_native(split.quarantined)
    assert type(quarantined) is type(table)
    assert quarantined.select(["n", "d"]).equals(table.take([1]))


def test_series(session):
    series = pd.Series([1, -2, 3], index=list("abc"), name="n", dtype="Int8")
    split = session.split_quality(session.read(series), POSITIVE)
    assert_series_equal(session.to_native(split.accepted), series.iloc[[0, 2]])
    assert session.to_native(split.quarantined).to_dict("index") == {
        "b": {"n": -2, "failed_checks": "positive"}
    }
    for unnamed in (pd.Series([1, -2]), pl.Series([1, -2]), pa.array([1, -2])):
        found = session.to_native(session.violations(unnamed, col("value") > 0))
        assert (type(found), pa.array(found).to_pylist()) == (type(unnamed), [-2])


def test_dicts(session):
    records = [{"n": 1}, {"n": -2, "late": "x"}, {"late": "y"}]
    split = session.split_quality(session.read(records), [POSITIVE, not_null("late")])
    assert split.observations["not_null:late"].metric("violation_count") == 1
    assert session.to_native(split.accepted) == [records[0], records[2]]
    assert session.to_native(split.quarantined) == [records[1] | {"failed_checks": "positive"}]
    columns = session.read({"n": np.array([1, -2]), "s": ("a", "b")})
    assert session.to_native(session.violations(columns, POSITIVE)) == {"n": [-2], "s": ["b"]}


@pytest.mark.parametrize(
    "values",
    [
        [1.5, True],
        [1, "a"],
        [2**70, 1],
        [Decimal("1.5"), 0.1],
        [dt.datetime(2026, 1, 1), 5],
        [["a"], "bc"],
        [dt.date(2026, 1, 1), dt.datetime(2026, 1, 1, 8)],
        [dt.datetime(2026, 1, 1), dt.datetime(2026, 1, 1, tzinfo=dt.UTC)],
    ],
)
def test_values_that_share_no_type_stay_as_written(session, values):
    for data in ({"x": values}, pd.DataFrame({"x": values}, dtype=object)):
        assert session.collect(data)["x"].to_pylist() == list(map(str, values))


@pytest.mark.parametrize(
    "values",
    [
        [np.True_, False],
        [dt.datetime(2026, 1, 1), pd.Timestamp(2026, 1, 2)],
        [[1], (2,), np.array([3])],
        [Decimal("1.5"), 2],
    ],
)
def test_values_of_one_kind_keep_a_type(session, values):
    for data in ({"x": values}, pd.DataFrame({"x": [*values, None]}, dtype=object)):
        assert session.collect(data)["x"].type != pa.string()


@pytest.mark.parametrize(
    "values", [[1, pd.NA], ["a", np.nan], ["a", pd.NA], [pd.Timestamp(2026, 1, 1), pd.NaT]]
)
def test_what_pandas_writes_for_a_missing_value_is_null_in_records(session, values):
    [found] = session.observe_quality([{"x": each} for each in values], not_null("x"))
    assert [violation.row for violation in found.violations] == [1]


def test_a_period_is_its_label(session):
    months = pd.DataFrame({"p": pd.PeriodIndex(["2026-01", None], freq="M")})
    assert session.collect(months)["p"].to_pylist() == ["2026-01", None]


@pytest.mark.filterwarnings("error")
def test_columns_of_two_levels_take_a_reason(session):
    frame = pd.DataFrame({("a", "x"): [1, -2]})
    split = session.split_quality(frame, (col("('a', 'x')") > 0).quarantine())
    assert list(session.to_native(split.quarantined)) == [("a", "x"), ("failed_checks", "")]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({"a": 1}, "`a` holds a number"),
        ({"a": "xy"}, "`a` holds text"),
        ({"a": [1], "b": [1, 2]}, "`a` has 1 values, `b` 2"),
        ([1, 2], "expected a relation"),
    ],
)
def test_what_is_no_table(session, data, complaint):
    with pytest.raises(incql.DeclarationError, match=complaint):
        session.read(data)


def test_no_records_are_no_pass(session):
    assert gate(session.observe_quality([], not_null("a"))).outcome == "errored"


def test_a_frame_takes_no_reader_option(session):
    with pytest.raises(incql.DeclarationError, match="`delimiter`"):
        session.read(awkward(), delimiter=";")


@pytest.mark.parametrize(
    ("index", "key"),
    list(
        zip(
            INDEXES,
            [
                None,
                {"index": "b"},
                {"order": "3"},
                {"index": "2026-01-02 00:00:00+09:00"},
                {"shop": "x", "level_1": "2"},
            ],
            strict=True,
        )
    ),
)
def test_an_address_has_the_index_label(session, index, key):
    data = session.read(awkward(index))
    for relation in (data, data.filter(col("n") != 1).sort("n", "desc")):
        [violation] = session.observe_quality(relation, POSITIVE)[0].violations
        assert (violation.row, violation.key) == (1, key)


def test_the_label_beside_other_keys(session):
    frame = awkward()

    def keys(check, **options):
        return [v.key for v in session.observe_quality(frame, check, **options)[0].violations]

    assert keys(unique("size")) == [{"index": "a"}, {"index": "b"}]
    assert keys(POSITIVE.grouped_by("size")) == [{"index": "b", "size": "l"}]
    assert keys(POSITIVE.keyed_by("size")) == keys(POSITIVE, key="size") == [{"size": "l"}]
    assert keys(POSITIVE, redact=True) == [None]


def test_equal_frames_keep_their_own_labels(session):
    first, second = (pd.DataFrame({"n": [-1]}, index=[label]) for label in "ab")
    [found] = session.observe_quality(session.read(first).union(second), POSITIVE)
    assert [v.key for v in found.violations] == [{"index": "a"}, {"index": "b"}]


def test_a_report_says_kind_and_shape(session):
    tables = {
        "pandas DataFrame (4 × 7)": awkward(INDEXES[2]),
        "pandas Series (1,000 × 1)": pd.Series(range(1000), name="n"),
        "Polars DataFrame (1 × 1)": pl.DataFrame({"n": [1]}),
        "Polars LazyFrame": pl.LazyFrame({"n": [1]}),
        "Arrow Table (1 × 1)": pa.table({"n": [1]}),
        "DuckDB relation (? × 1)": duckdb.sql("select 1 as n"),
        "list of dicts (1 × 1)": [{"n": 1}],
        "orders": session.read({"n": [1]}).named("orders"),
    }
    for label, table in tables.items():
        assert f" {label} " in incql.render_report(session.observe_quality(table, POSITIVE))


def test_a_search_for_nan_in_a_numpy_column_warns(session):
    frame = pd.DataFrame({"holes": [1.0, np.nan], "full": [1.0, 2.0]})
    frame["arrow"] = pd.arrays.ArrowExtensionArray(pa.array([1.0, np.nan]))
    checks = [not_nan("holes"), finite("holes"), not_nan("full"), finite("full"), not_nan("arrow")]
    found = session.observe_quality(frame, checks)
    assert [[d.code for d in each.diagnostics] for each in found] == [
        ["source.nan_as_null"],
        ["source.nan_as_null"],
        ["check.sees_no_nan"],
        [],
        [],
    ]
    assert [each.status for each in found] == ["passed"] * 4 + ["failed"]
    assert gate(found[:1], strict=True).outcome == "errored"
    assert gate(found[2:4], strict=True).outcome == "passed"
    [renamed] = session.observe_quality(session.read(frame).rename({"holes": "h"}), not_nan("h"))
    assert "`h` is a NumPy float column" in renamed.diagnostics[0].message
