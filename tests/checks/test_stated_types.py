"""What a source states of its columns decides how they compare: orders, UUIDs, digits and zones."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from incql import IncqlError, Session, col, no_gaps
from incql.frame.lazy import as_frame
from incql.functions import max as largest
from incql.storage import load_checks, save_checks
from tests.support.asking import failing_rows, observed
from tests.support.random_suites import COMPARISONS

LEVELS, RISKS = ["low", "medium", "high"], ["low", "medium", None, "high", "low"]
TOO_MANY = "number.too_many_digits"


@pytest.fixture(
    params=["pandas", "arrow", "polars", "pandas file", "polars file", "feather", "duckdb file"]
)
def risks(request, tmp_path):
    frame = pd.DataFrame({"risk": pd.Categorical(RISKS, LEVELS, ordered=True)})
    enums = pl.DataFrame({"risk": pl.Series(RISKS, dtype=pl.Enum(LEVELS))})
    path = tmp_path / "t.parquet"
    match request.param:
        case "pandas":
            return frame
        case "arrow":
            return pa.table(frame)
        case "polars":
            return enums
        case "pandas file":
            frame.to_parquet(path)
        case "polars file":
            enums.write_parquet(path)
        case "feather":
            pyarrow.feather.write_feather(frame, path := tmp_path / "t.arrow")
        case "duckdb file":
            with duckdb.connect(path := tmp_path / "t.duckdb") as database:
                database.execute("CREATE TABLE t (risk ENUM ('low', 'medium', 'high'))")
                database.executemany("INSERT INTO t VALUES (?)", [[each] for each in RISKS])
    return path


def test_an_ordered_category_compares_in_its_own_order(risks, session):
    expected = {
        '.risk <= "medium"': [3],
        '"medium" < .risk': [0, 1, 4],
        'between(.risk, "medium", "high")': [0, 4],
        "monotonic(.risk)": [4],
        'greatest(.risk, "medium") == "medium"': [3],
        '.risk != "huge"': [],
        '.risk < "huge"': "type.mismatch",
        'to_text(.risk) < "low"': [0, 1, 4],
    }
    assert {item: failing_rows(risks, item, session=session) for item in expected} == expected
    assert observed(risks, 'max(.risk) <= "medium"').status == "failed"
    assert observed(risks, 'min(.risk) == "low"').status == "passed"


def test_steps_keep_the_order_of_a_category(session, tmp_path):
    pd.DataFrame({"risk": pd.Categorical(RISKS, LEVELS, ordered=True)}).to_parquet(
        tmp_path / "t.parquet"
    )
    frame = session.read(tmp_path / "t.parquet")
    ordered = session.collect(frame.sort("risk"))["risk"].to_pylist()
    assert ordered == ["low", "low", "medium", "high", None]
    assert session.collect(frame.filter(col("risk") > "medium")).num_rows == 1
    top = frame.group_by().agg(largest("risk").alias("top"))
    assert session.collect(top)["top"].to_pylist() == ["high"]
    assert failing_rows(frame.rename({"risk": "r"}).union(top.rename({"top": "r"})), '.r < "high"')


def test_an_unordered_category_is_text():
    frame = pd.DataFrame({"risk": pd.Categorical(RISKS, LEVELS)})
    assert failing_rows(frame, '.risk < "low"') == [0, 1, 4]


IDS = [uuid.UUID(int=0xABC0 + n) for n in range(3)]
UUIDS = pa.table({"id": pa.array([each.bytes for each in IDS], pa.uuid())})


@pytest.mark.parametrize("stored", [False, True])
def test_a_uuid_beside_text_is_a_uuid(stored, tmp_path):
    parent = UUIDS
    if stored:
        pq.write_table(UUIDS, parent := tmp_path / "p.parquet")
    child = pa.table({"id": [str(IDS[0]).upper(), str(IDS[1]), str(uuid.UUID(int=1)), "none"]})
    other = {"parent": parent}
    assert failing_rows(child, "references(.id, parent, .id)", relations=other) == [2, 3]
    assert failing_rows(child.slice(0, 3), "no_overlap(.id, parent)", relations=other) == [0, 1]
    assert failing_rows(parent, f'.id != "{str(IDS[1]).upper()}"') == [1]
    assert failing_rows(parent, f'none_of(.id, ["{str(IDS[2]).upper()}"])') == [2]


@pytest.fixture(params=["arrow", "parquet"])
def stored(request, tmp_path):
    def store(**columns):
        if request.param == "arrow":
            return pa.table(columns)
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        return tmp_path / "t.parquet"

    return store


def test_a_wide_decimal_whose_values_fit_is_exact(stored, session, tmp_path):
    values = [Decimal("1000000.000000000001"), Decimal(1000000)]
    data = stored(a=pa.array(values, pa.decimal256(40, 12)))
    assert failing_rows(data, ".a <= 1000000") == [0]
    assert failing_rows(data, "unique(.a)") == []
    session.write_csv(data, tmp_path / "out.csv")
    assert list(map(Decimal, (tmp_path / "out.csv").read_text().split()[1:])) == values


def test_a_wide_decimal_that_does_not_fit_is_refused(stored, session, tmp_path):
    data = stored(a=pa.array([Decimal(10**45 + 1)], pa.decimal256(50, 0)), b=[1])
    assert failing_rows(data, ".a > 0") == TOO_MANY
    assert failing_rows(data, ".b > 1") == [0]
    session.write_parquet(data, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["a"].to_pylist() == [str(10**45 + 1)]


@pytest.mark.parametrize("test", COMPARISONS)
def test_a_large_integer_beside_a_float_compares_as_python_does(test, stored, session):
    whole = [2**53 + 1, 2**53, 2**53 + 3, -(2**53) - 1, 2**63 - 1, 5]
    rough = list(map(float, whole))
    wanted = [row for row, pair in enumerate(zip(whole, rough, strict=True)) if not test(*pair)]
    [found] = session.observe_quality(stored(n=whole, x=rough), [test(col("n"), col("x"))])
    assert [each.row for each in found.violations] == wanted


def test_a_large_integer_is_no_key_of_the_float_beside_it(session):
    whole, rough = pa.table({"k": [2**53 + 1, 2**53]}), pa.table({"k": [float(2**53)]})
    assert failing_rows(whole, "references(.k, other, .k)", relations={"other": rough}) == [0]


def test_a_filter_is_exact_or_refused_where_digits_were_lost(session, tmp_path):
    (tmp_path / "t.csv").write_text(f"n\n{10**45}\n{10**45 + 1}\n1e3\n")
    kept = session.read(tmp_path / "t.csv").filter(col("n") > col("n") - 1)
    assert failing_rows(kept, "row_count(0, 1)") == TOO_MANY


@pytest.mark.parametrize(
    ("times", "step", "gaps"),
    [
        (["2026-10-24 00:00", "2026-10-25 00:00", "2026-10-26 00:00"], "1d", []),
        (["2026-10-19 08:00", "2026-10-26 08:00"], "1w", []),
        # The day on which the clocks go forward has 23 hours.
        (["2026-03-29 00:00", "2026-03-30 00:30"], "1d", [1]),
        (["2026-10-24 00:00", "2026-10-26 00:00"], "1d", [1]),
    ],
)
def test_steps_of_days_follow_the_calendar(times, step, gaps, tmp_path):
    (tmp_path / "t.csv").write_text("at\n" + "\n".join(times))
    instants = pd.DataFrame({"at": pd.to_datetime(times).tz_localize("Europe/Berlin")})
    for data in (tmp_path / "t.csv", instants):
        assert failing_rows(data, f'no_gaps(.at, "{step}")', timezone="Europe/Berlin") == gaps


@pytest.mark.parametrize(
    "item", ["hour(.t) <= 23", 'to_date(.t) >= date("2020-01-01")', "weekday(.t) > 0"]
)
def test_a_part_of_a_time_with_its_own_zone_warns(item, stored):
    data = stored(t=pa.array([dt.datetime(2024, 1, 6, 4)], pa.timestamp("us", "America/New_York")))

    def warnings(zone):
        with Session(timezone=zone) as session:
            found = observed(data, item, session=session)
        return [each.message for each in found.diagnostics if each.code == "time.other_zone"]

    [said] = warnings("UTC")
    assert "America/New_York" in said
    assert warnings("America/New_York") == []


def test_24_hours_are_no_calendar_day(session, tmp_path):
    midnights = pd.DataFrame({"t": pd.date_range("2026-10-24", periods=4, tz="Europe/Berlin")})
    for step in ('"24h"', '"1440m"', 'duration("24h")'):
        assert failing_rows(midnights, f"no_gaps(.t, {step})") == [2]
    for name in ("rules.yml", "rules.incql"):
        save_checks([no_gaps("t", "24h"), no_gaps("t", "1d").named("daily")], tmp_path / name)
        found = session.observe_quality(midnights, load_checks(tmp_path / name))
        assert [each.status for each in found] == ["failed", "passed"]
    assert no_gaps("t", "24h").assertion_id == no_gaps("t", "1d").assertion_id


def test_wide_decimals_of_two_scales_are_the_same_keys():
    def table(scale, *more):
        return pa.table({"a": pa.array([Decimal("1" * 45), 0, *more], pa.decimal256(70, scale))})

    left, right = table(8, 5, 6, Decimal("1e-7")), table(12, 5, Decimal("1e-7"), Decimal("6e-9"))
    assert failing_rows(left, "references(.a, o, .a)", relations={"o": right}) == [3]
    assert (
        failing_rows(left, "no_overlap(.a, o)", relations={"o": pa.table({"a": [5]})}) == TOO_MANY
    )


def test_a_wide_decimal_s_type_does_not_follow_its_values(stored, session):
    def type_of(value):
        return session.collect(stored(a=pa.array([Decimal(value)], pa.decimal256(50, 10)))).schema

    assert type_of("1.5") == type_of("123.25")


def test_an_order_that_a_file_has_lost(tmp_path):
    frame = pd.DataFrame(
        {
            "risk": pd.Categorical(["high", "low"], LEVELS, ordered=True),
            "n": pd.Categorical([3, 1], [3, 2, 1], ordered=True),
        }
    )
    frame.to_parquet(path := tmp_path / "t.parquet", use_dictionary=False)
    assert failing_rows(path, '.risk <= "low"') == "column.lost_order"
    assert failing_rows(path, '.risk == "low" GROUP BY .risk') == [0]
    assert [each.code for each in observed(path, ".n <= 3").diagnostics] == ["column.lost_order"]
    assert failing_rows(frame, ".n <= 3") == [1]


def test_an_ordered_category_in_a_struct(stored):
    risks = pa.array(pd.Categorical(["high", "low"], LEVELS, ordered=True))
    data = stored(s=pa.StructArray.from_arrays([risks], ["risk"]))
    assert failing_rows(data, '.s.risk <= "medium"') == [0]


def test_chunks_that_list_other_levels():
    def table(*orders):
        chunks = [pa.array(pd.Categorical(each, each, ordered=True)) for each in orders]
        return pa.table({"risk": pa.chunked_array(chunks)})

    assert failing_rows(table(["low", "high"], LEVELS), '.risk <= "medium"') == [1, 4]
    assert failing_rows(table(["high", "low"], LEVELS), '.risk <= "medium"') == "column.lost_order"


def test_levels_that_are_floats():
    frame = pd.DataFrame({"f": pd.Categorical([0.5, 0.1], [0.5, 0.1], ordered=True)})
    assert failing_rows(frame, ".f >= 0.1") == [0]


@pytest.mark.parametrize(
    "item", ["mean(.i) <= mean(.f)", ".i / 1 == .f", ".i / 2 <= .f / 2", "mean(.i) == max(.f)"]
)
def test_a_large_quotient_beside_a_float_is_refused(item):
    assert failing_rows(pa.table({"i": [2**53 + 1], "f": [float(2**53)]}), item) == TOO_MANY


def test_a_large_integer_constant_is_not_rounded():
    table = pa.table({"g": pa.array([2.0**53], pa.float32()), "f": [2.0**60]})
    assert failing_rows(table, f".g >= {2**53 + 1}") == [0]
    assert failing_rows(table, f".g == {2**53}") == []
    assert failing_rows(table, ".f >= 1152921504606847000") == [0]


@pytest.mark.parametrize("item", [f"max(.i) <= {2**53}", "sum(.i) == sum(.j)"])
def test_an_exponent_among_large_integers_rounds_no_aggregate(item, tmp_path):
    (tmp_path / "t.csv").write_text(f"i,j\n{2**53 + 1},{2**53}\n1e3,1e3\n")
    assert failing_rows(tmp_path / "t.csv", item) == TOO_MANY


def test_an_output_does_not_round_the_integer_that_it_picks(session):
    def picked(number):
        table = pa.table({"i": [number], "z": pa.array([None], pa.float64())})
        return session.collect(as_frame(table).select(col("z").coalesce(col("i")).alias("x")))

    assert picked(5)["x"].to_pylist() == [5.0]
    with pytest.raises(IncqlError, match="more digits"):
        picked(2**53 + 1)
