"""Scans, memory and the limits on size."""

import operator
import tracemalloc
from functools import reduce

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot

import incql
from incql import DeclarationError, col, satisfies

X = col("x")


@pytest.fixture
def hundred(tmp_path):
    pq.write_table(pa.table({"x": range(100)}), tmp_path / "t.parquet")
    return tmp_path / "t.parquet"


def scans(observations):
    """The table scans in the queries that gave the answers."""
    ids = {i for observation in observations for i in observation.execution_observation_ids}
    queries = [
        sqlglot.parse_one(execution.sql, "duckdb")
        for execution in observations.executions
        if execution.execution_id in ids
    ]
    return sum(len(list(query.find_all(sqlglot.exp.Table))) for query in queries)


def test_two_hundred_checks_share_one_scan(session, hundred):
    observations = session.observe_quality(hundred, [k < X for k in range(200)], max_reports=0)
    counts = [observation.metric("violation_count") for observation in observations]
    assert counts == [min(k + 1, 100) for k in range(200)]
    assert scans(observations) == 1


def test_row_and_aggregate_checks_share_a_scan_and_only_failures_cost_another(session, hundred):
    suite = [
        incql.row_count(1),
        incql.null_rate("x", 0),
        X.mean() < 50,
        satisfies(X > 5).where(X > 10),
        satisfies(X > 0).tolerate(rows=1),
    ]
    assert scans(session.observe_quality(hundred, suite)) == 1
    assert scans(session.observe_quality(hundred, [*suite, X > 0])) == 2


def test_a_check_that_breaks_the_shared_query_is_found(session, hundred):
    suite = [X >= 0, X > 0, (X + 2**62) * X > X, X < 100, X.sum() == 4950]
    statuses = [observation.status for observation in session.observe_quality(hundred, suite)]
    assert statuses == ["passed", "failed", "errored", "passed", "passed"]


def test_ten_million_bad_rows_stay_in_the_engine(session, hundred, tmp_path):
    path = tmp_path / "bad.parquet"
    with duckdb.connect() as connection:
        connection.sql("SELECT -(range % 7) AS x FROM range(10000000)").write_parquet(str(path))
    session.observe_quality(hundred, [X > 0])  # Imports are not growth.
    tracemalloc.start()
    try:
        [observation] = session.observe_quality(path, [X > 0])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert observation.metric("violation_count") == 10_000_000 and observation.reports_truncated
    assert [violation.row for violation in observation.violations] == list(range(10))
    assert peak < 2_000_000


def test_an_expression_may_nest_a_hundred_levels(session, hundred):
    value = X
    for level in range(99):
        value = abs(value) if level % 2 else value + 1
    [observation] = session.observe_quality(hundred, [value > 50])
    assert [violation.row for violation in observation.violations] == [0]
    with pytest.raises(DeclarationError, match="100 levels"):
        satisfies(abs(value) > 50)


def test_a_flat_chain_is_not_nesting(session, hundred):
    chain = reduce(operator.or_, (n == X for n in range(1, 1001)))
    [observation] = session.observe_quality(hundred, [chain])
    assert [violation.row for violation in observation.violations] == [0]


def test_an_expression_that_doubles_at_each_step_is_refused():
    with pytest.raises(DeclarationError, match="1,000,000 terms"):
        reduce(lambda value, _: abs(value) + abs(value), range(40), X)


def test_too_many_assertions_are_refused_before_data_is_read(session):
    with pytest.raises(DeclarationError, match="10,000 assertions"):
        session.observe_quality("missing.csv", [incql.not_null("x")] * 10_001)


def test_too_many_columns_are_refused(session):
    wide = pa.table([pa.array([1])] * 10_001, [f"c{n}" for n in range(10_001)])
    [observation] = session.observe_quality(wide, [incql.not_null("c0")])
    assert observation.status == "errored" and "10,000" in observation.diagnostics[0].message
