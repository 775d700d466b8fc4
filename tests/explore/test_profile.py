import math
import pickle
import random
import statistics
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import attrs
import duckdb
import numpy as np
import pyarrow as pa
import pytest

from incql import IncqlError, Session, col
from incql.explore.records import ValueCount

NAN, INF = math.nan, math.inf


def profiled(session, values, of=None, **options):
    return session.profile(pa.table({"x": pa.array(values, of)}), **options).columns["x"]


def test_nothing_and_zeros_are_different_columns(session):
    nothing = profiled(session, [None] * 3, pa.float64())
    zeros = profiled(session, [0.0, -0.0, 0.0])
    assert (nothing.n_null, zeros.n_null) == (3, 0)
    assert (nothing.n_zero, zeros.n_zero) == (0, 3)
    assert (nothing.n_distinct_finite, zeros.n_distinct_finite) == (0, 1)
    assert (nothing.null_fraction, zeros.null_fraction) == (1.0, 0.0)
    assert (nothing.mean, zeros.mean) == (None, 0.0)
    assert (nothing.stddev, nothing.min, nothing.max, nothing.quartiles) == (None,) * 4


def test_the_table_names_its_empty_and_constant_columns(session):
    table = pa.table({"a": [7.0] * 3, "b": [1.0, 2.0, 3.0], "c": [None] * 3, "d": [1, NAN, 1]})
    profile = session.profile(table)
    assert profile.null_counts == {"a": 0, "b": 0, "c": 3, "d": 0}
    assert profile.distinct_counts == {"a": 1, "b": 3, "c": 0, "d": 1}
    assert (profile.all_absent_columns, profile.constant_columns) == (["c"], ["a"])
    assert not profile.approximate
    assert pickle.loads(pickle.dumps(profile)) == profile
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        profile.n_rows = 0


@pytest.mark.parametrize(
    ("values", "direction"),
    [
        ([1, 2, 3], 1),
        ([3, 2, 1], -1),
        ([1, 3, 2], 0),
        ([4, 4, 4], 0),
        ([5, None, None], None),
        ([None, None, None], None),
        ([1, None, NAN, INF, 2], 1),
        ([2, None, 2], 0),
        ([*range(3000), 5], 0),
        ([*[None] * 2000, 2, 1], -1),
    ],
)
def test_monotonic_direction(session, values, direction):
    assert profiled(session, values, pa.float64()).monotonic_direction == direction


@pytest.mark.parametrize("of", [pa.float32(), pa.float64()])
def test_no_nan_or_infinity_enters_a_statistic(session, of):
    x = profiled(session, [NAN, INF, INF, -INF, None, -2, 0, 8], of)
    assert (x.n_nan, x.n_pos_inf, x.n_neg_inf, x.n_null) == (1, 2, 1, 1)
    assert (x.n_negative, x.n_zero, x.n_positive, x.n_distinct_finite) == (1, 1, 1, 3)
    assert (x.min, x.max, x.mean, x.quartiles) == (-2, 8, 2, (-1, 0, 4))
    assert x.stddev == pytest.approx(math.sqrt(28))


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1e9, 1), (-1e12, 0.01), (0, 1e-9), (1e15, 1000)]
)
def test_statistics_agree_with_numpy(session, offset, scale):
    rng = random.Random(7)
    values = np.array([offset + scale * rng.gauss(0, 1) for _ in range(1001 + int(scale))])
    x = profiled(session, values)
    # Subtracting the offset is exact here, and spares NumPy its own rounding.
    assert x.stddev == pytest.approx(np.std(values - offset, ddof=1), rel=1e-12, abs=0)
    assert x.mean == pytest.approx(np.mean(values), rel=1e-15, abs=scale * 1e-14)
    assert x.quartiles == pytest.approx(np.quantile(values, [0.25, 0.5, 0.75]), rel=1e-15, abs=0)
    assert (x.min, x.max) == (values.min(), values.max())
    assert x.n_distinct_finite == len(np.unique(values))
    edges = [each.low for each in x.histogram] + [x.max]
    assert [each.count for each in x.histogram] == list(np.histogram(values, edges)[0])


@pytest.mark.parametrize(
    ("values", "of"),
    [
        ([2**62 + 1, 2**62 + 2, 2**62 + 6], pa.int64()),
        ([-(2**63), 0, 2**63 - 1], pa.int64()),
        ([2**64 - 1, 2**64 - 2, 2**64 - 9], pa.uint64()),
        ([-128, 5, 127], pa.int8()),
        ([Decimal(10**36 + n) for n in (1, 2, 9)], pa.decimal128(38, 0)),
        ([Decimal("0.1"), Decimal("0.2"), Decimal("0.3")], pa.decimal128(5, 2)),
        ([-1e308, 1e300, 1e308], pa.float64()),
        ([1e-310, 2e-310, 7e-310], pa.float64()),
    ],
)
def test_extreme_numbers_keep_their_digits(session, values, of):
    x = profiled(session, values, of)
    assert (x.min, x.max, x.n_distinct_finite) == (min(values), max(values), 3)
    assert x.mean == pytest.approx(float(statistics.mean(values)), rel=1e-7, abs=0)
    assert x.stddev == pytest.approx(float(statistics.stdev(values)), rel=1e-12, abs=0)
    assert sum(each.count for each in x.histogram) == 3


def test_text(session):
    x = profiled(session, ["b", "Zoë", "b", "", " \u00a0", None, " a"])
    assert (x.min_length, x.max_length, x.mean_length, x.n_blank) == (0, 3, 1.5, 2)
    assert (x.min, x.max, x.mean, x.n_distinct_finite) == ("", "b", None, 5)
    assert x.most_common[:2] == [ValueCount("b", 2), ValueCount("", 1)]
    assert (x.main_type, x.n_stray) == ("string", 0)


@pytest.mark.parametrize(
    ("values", "main_type", "strays"),
    [
        (["1", "n/a", "3", None], "integer", [(1, "n/a")]),
        (["1", "2.5", "3", "-"], "number", [(3, "-")]),
        (["2026-01-31", "2026-02-30", "2026-03-01"], "date", [(1, "2026-02-30")]),
        (["true", "FALSE", "maybe"], "boolean", [(2, "maybe")]),
        (["007", "12", "x"], "string", []),
    ],
)
def test_cells_that_stray_from_the_main_type(session, values, main_type, strays):
    x = profiled(session, values)
    assert (x.type, x.main_type, x.n_stray) == ("string", main_type, len(strays))
    assert [(stray.row, stray.observed) for stray in x.strays] == strays


def test_a_stray_cell_of_a_file_has_its_line(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,x\n1,10\n2,twelve\n3,\n4,9\n5,1000\n")
    x = session.profile(path).columns["x"]
    assert (x.n_stray, x.n_null, x.n_nan, x.min, x.max, x.median) == (1, 1, 0, 9, 1000, 10)
    assert [(stray.line, stray.observed) for stray in x.strays] == [(3, "twelve")]


@pytest.mark.parametrize(
    ("first", "step", "of"),
    [
        (date(1969, 12, 30), timedelta(days=2), pa.date32()),
        (datetime(2026, 1, 1, 8, 0, 0, 5), timedelta(hours=7), pa.timestamp("ns")),
        (datetime(2026, 1, 1, tzinfo=UTC), timedelta(seconds=1), pa.timestamp("us", "UTC")),
    ],
)
def test_dates_have_their_range(session, first, step, of):
    x = profiled(session, [first, None, first + step, first + 4 * step], of)
    assert (x.min, x.median, x.max) == (first, first + step, first + 4 * step)
    assert (x.monotonic_direction, sum(each.count for each in x.histogram)) == (1, 3)


def test_dates_that_could_be_read_two_ways_are_text_with_a_warning(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,x\n1,01/02/2026\n2,03/04/2026\n")
    profile = session.profile(path)
    assert (profile.columns["x"].type, profile.columns["x"].min) == ("string", "01/02/2026")
    assert "column.ambiguous_type" in [each.code for each in profile.diagnostics]


def test_an_infinite_date_is_counted_apart(session):
    days = duckdb.sql("SELECT unnest(['infinity', '2026-01-31', '-infinity']::DATE[]) AS x")
    x = session.profile(days).columns["x"]
    assert (x.n_pos_inf, x.n_neg_inf, x.min, x.max) == (1, 1, *[date(2026, 1, 31)] * 2)


def test_other_types(session):
    table = pa.table(
        {
            "flag": [True, False, True],
            "list": [[1], [1], None],
            "struct": [{"a": 1}, {"a": 2}, None],
            "time": [time(9), time(8), None],
            "bytes": [b"\xff", b"a", b"a"],
        }
    )
    profile = session.profile(table)
    assert profile.distinct_counts == {"flag": 2, "list": 1, "struct": 2, "time": 2, "bytes": 2}
    assert profile.columns["flag"].most_common == [ValueCount(True, 2), ValueCount(False, 1)]
    assert profile.columns["time"].min == "08:00:00"


def test_no_rows_and_no_columns(session):
    x = profiled(session, [], pa.int64())
    assert (x.n_rows, x.null_fraction, x.mean, x.histogram) == (0, None, None, [])
    with pytest.raises(IncqlError) as refusal:
        session.profile(pa.table({}))
    assert refusal.value.status == 410


def test_any_frame(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("g,x\na,1\nb,5\na,2\nc,-1\n")
    sums = session.read(path).filter(col("x") > 0).group_by("g").agg(col("x").sum().alias("sum"))
    profile = session.profile(sums)
    assert (profile.n_rows, profile.columns["sum"].mean) == (2, 4)


def test_an_approximate_profile_says_so_and_comes_close(session):
    rng = np.random.default_rng(3)
    numbers = 1e12 + rng.normal(size=40_000)
    words = ["often" if n % 10 == 0 else f"w{n}" for n in range(40_000)]
    profile = session.profile(
        pa.table({"x": numbers, "y": numbers - 1e12 + rng.random(40_000), "w": words}),
        approximate=True,
    )
    x, w = profile.columns["x"], profile.columns["w"]
    assert profile.approximate
    assert x.quartiles == pytest.approx(np.quantile(numbers, [0.25, 0.5, 0.75]), abs=0.02, rel=0)
    assert sum(each.count for each in profile.columns["y"].histogram) == 40_000
    assert w.n_distinct_finite == pytest.approx(36_001, rel=0.3)
    assert w.most_common[0] == ValueCount("often", 4_000)


def test_redaction_keeps_counts_and_no_value():
    table = pa.table({"n": [987654, 987655], "s": ["secret", "secret"], "m": ["1", "2"]})
    table = pa.concat_tables([table, pa.table({"n": [987656], "s": ["secret"], "m": ["private"]})])
    with Session(redact=True) as session:
        profile = session.profile(table)
    shown = repr(profile) + str(profile) + profile._repr_html_()
    assert not any(value in shown for value in ("98765", "secret", "private"))
    assert profile.redacted
    assert (profile.distinct_counts["n"], profile.columns["m"].strays[0].row) == (3, 2)


def test_a_table_of_500_columns(session):
    table = pa.table({f"c{n}": [n, n + 1] if n % 50 == 1 else [None, None] for n in range(500)})
    profile = session.profile(table)
    assert (len(profile.all_absent_columns), profile.columns["c451"].median) == (490, 451.5)
