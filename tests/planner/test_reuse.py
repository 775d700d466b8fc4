"""A repeated call reuses its plan. Each case has data that a wrong key would be fooled by."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import incql as q
from incql import Session, col, parse_quality
from incql.runtime import reuse, run, statements


@pytest.fixture(scope="module")
def session():
    with Session() as own:
        yield own


def rows(session, data, check, **options):
    """The rows that violate it, or its status if that is neither a pass nor a failure."""
    [seen] = session.observe_quality(data, [check], **options)
    return [each.row for each in seen.violations] if seen.status in ("passed", "failed") else "none"


def test_a_frame_of_other_rows_needs_no_new_plan_or_sql(session, monkeypatch):
    checks = 'quality {\n unique(.id)\n between(.n, 0, 9)\n one_of(.s, ["a"])\n max(.id) < 99\n}'
    session.observe_quality({"id": [1], "n": [1.0], "s": ["a"]}, parse_quality(checks))
    monkeypatch.setattr(reuse, "plan", None)
    monkeypatch.setattr(run.Run, "optimized", None)
    other = {"id": [7, 7, 8], "n": [1.0, 2.0, 10.0], "s": ["b", "a", "a"]}
    with Session() as another:
        seen = another.observe_quality(other, parse_quality(checks))
    assert [[each.row for each in o.violations] for o in seen] == [[0, 1], [2], [0], []]
    assert seen[0].target.relation == "dict (3 × 3)"


def test_the_sql_of_addresses_is_reused_only_for_the_same_question(session, monkeypatch):
    check = col("n") > 0
    assert rows(session, {"n": [1, -1]}, check) == [1]
    assert rows(session, {"n": [-1, 1, -1, -1]}, check) == [0, 2, 3]
    assert rows(session, {"n": [-1, 1, -1, -1]}, check, max_reports=2) == [0, 2]
    monkeypatch.setattr(statements, "render", None)
    assert rows(session, {"n": [-5, 1, 1]}, check) == [0]


def test_an_address_has_the_label_of_this_frame(session, kept_plans):
    for label in ("first", "second"):
        frame = pd.DataFrame({"n": [1, -1]}, index=["zero", label])
        [seen] = session.observe_quality(frame, [col("n") > 0])
        assert list(seen.violations[0].key.values()) == [label]
    assert len(kept_plans) == 1


def test_the_places_and_types_of_columns_count(session):
    check = col("a") > 5
    assert rows(session, {"a": [1, 9], "b": [9, 1]}, check) == [0]
    assert rows(session, {"b": [1, 9], "a": [9, 1]}, check) == [1]
    assert rows(session, {"b": [1, 9], "a": [9.0, float("nan")]}, check) == [1]
    assert rows(session, {"b": [1, 9], "a": ["10", "x"]}, check) == [1]


def test_the_order_of_categories_counts(session):
    def sizes(*order):
        return pd.DataFrame({"size": pd.Categorical(["s", "l"], order, ordered=True)})

    assert rows(session, sizes("s", "m", "l"), col("size") < "m") == [1]
    assert rows(session, sizes("l", "m", "s"), col("size") < "m") == [0]


def test_the_zone_of_the_run_and_of_the_column_count(session):
    late = datetime(2024, 1, 1, 23, tzinfo=UTC)
    [check] = parse_quality("quality { day(.at) == 1 }")

    def table(zone):
        return pa.table({"at": pa.array([late], pa.timestamp("us", zone))})

    assert rows(session, table("UTC"), check) == []
    [seen] = session.observe_quality(table("Asia/Tokyo"), [check])
    assert [each.code for each in seen.diagnostics] == ["time.other_zone"]
    with Session(timezone="Asia/Tokyo") as east:
        assert rows(east, table("UTC"), check) == [0]


def test_a_check_that_reads_the_clock_is_planned_anew():
    data = {"at": [datetime(2024, 6, 1, tzinfo=UTC)]}
    [check] = parse_quality("quality { .at < now() }")
    for year, expected in ((2025, []), (2023, [0])):
        with Session(now=datetime(year, 1, 1, tzinfo=UTC)) as session:
            assert rows(session, data, check) == expected


def test_values_that_python_holds_equal_are_told_apart(session):
    for one, expected in ((1, "1"), (Decimal("1.0"), "1.0")):
        [seen] = session.observe_quality({"n": [5]}, [col("n") == one])
        assert seen.violations[0].expected.endswith(f" {expected}")


def test_the_options_count(session):
    data, check = {"n": [1, -7], "a": ["x", "y"]}, col("n") > 0
    [plain] = session.observe_quality(data, [check])
    [keyed] = session.observe_quality(data, [check], key="a")
    [hidden] = session.observe_quality(data, [check], redact=True)
    assert (plain.violations[0].observed, keyed.violations[0].key) == ("-7", {"a": "y"})
    assert "-7" not in repr(hidden.violations)
    assert rows(session, data, check, max_rows=1) == "none"


def test_a_key_that_an_unselected_check_states_counts(session):
    data, check = {"n": [-1], "a": ["x"], "b": ["y"]}, q.between("n", 0, 9).named("own")
    for name, value in (("a", "x"), ("b", "y")):
        seen = session.observe_quality(data, [check, q.primary_key(name)], select=["own"])
        assert seen[0].violations[0].key == {name: value}


def test_equal_runs_have_equal_sql(session):
    data = {"n": [1, 1, -1], "g": ["a", "a", "b"]}
    checks = [q.unique("n"), q.between("n", 0, 9).grouped_by("g").tolerate(rows=0)]
    for suite in (checks, checks[:1]):
        first, second = (session.observe_quality(data, suite).executions for _ in range(2))
        assert [each.sql for each in first] == [each.sql for each in second]


def test_no_frame_is_held_alive(session, kept_plans):
    table = pa.table({"n": [1, -1]})
    alive = weakref.ref(table)
    assert rows(session, table, col("n") > 0) == [1]
    del table
    gc.collect()
    assert len(kept_plans) == 1 and alive() is None


def test_only_the_latest_small_plans_are_kept(session, kept_plans, monkeypatch):
    monkeypatch.setattr(reuse, "MOST_PLANS", 2)
    rows(session, {"s": ["a"]}, q.one_of("s", ["x" * 200_000]))
    assert not kept_plans
    for bound in range(4):
        rows(session, {"n": [9]}, col("n") > bound)
    assert len(kept_plans) == 2


def test_nothing_is_kept_without_the_optimizer(kept_plans):
    with Session(optimize=False) as plain:
        assert rows(plain, {"n": [1, -1]}, col("n") > 0) == [1]
    assert not kept_plans


def test_threads_get_their_own_addresses():
    def labels(thread):
        frame = pd.DataFrame({"n": [-1]}, index=[f"thread {thread}"])
        with Session(threads=1) as own:
            seen = (own.observe_quality(frame, [col("n") > 0])[0] for _ in range(8))
            return {label for each in seen for label in each.violations[0].key.values()}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(labels, range(3))) == [{f"thread {n}"} for n in range(3)]


def test_sql_that_reads_a_table_of_its_run_is_made_anew(session):
    check = q.one_of("n", list(range(5_000)))
    for data, expected in (([1, -1], [1]), ([-1, 1], [0])):
        seen = session.observe_quality({"n": data}, [check])
        assert any("IN (SELECT" in each.sql for each in seen.executions)
        assert [each.row for each in seen[0].violations] == expected
