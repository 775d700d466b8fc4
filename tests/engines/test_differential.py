"""Random suites on random tables give DuckDB's statuses, counts and addresses."""

import re
from random import Random

import pytest

from tests.engines.hosts import comparable
from tests.engines.support_table import declared_gap
from tests.support.random_suites import PAIR_KINDS, random_suite
from tests.support.random_tables import NOW, altered, random_table


def observed(host, seed, size):
    random = Random(seed)
    table = random_table(random, size=size)
    tables = table.arrow(), altered(random, table).arrow()
    suite, pairs = random_suite(random), random_suite(random, kinds=PAIR_KINDS)
    with host.session(now=NOW, max_reports=100) as session:
        own, other = (host.load(each, session) for each in tables)
        return [
            *session.observe_quality(own, suite, relations={"other": other}),
            *session.observe_quality_pair(own.named("own"), other.named("other"), pairs),
        ]


def without_folder(expected):
    """An address may name another row, and each engine has its own copy of the table."""
    return expected and re.sub(r"\S*/(?=table\d+\.parquet)", "", expected)


def facts(observation, *, has_order):
    # With no order, which of two tied rows comes first is open.
    is_open = not has_order and observation.assertion.kind in (
        "monotonic",
        "no_gaps",
        "disjoint_ranges",
    )
    if is_open:
        return observation.metric("row_count"), observation.metric("checked_count")
    addresses = [
        (v.row if has_order else None, v.key, v.column, without_folder(v.expected), v.observed)
        for v in observation.violations
    ]
    metrics = {m.name: comparable(observation.metric(m.name)) for m in observation.metrics}
    return observation.status, metrics, addresses if has_order else sorted(map(str, addresses))


def assert_same(host, duckdb_host, seed, size):
    found, expected = (observed(each, seed, size) for each in (host, duckdb_host))
    compared = [
        (
            str(ours.assertion.name),
            *(facts(o, has_order=host.has_order) for o in (ours, theirs)),
            [d.message for d in ours.diagnostics],
        )
        for ours, theirs in zip(found, expected, strict=True)
        if not declared_gap(host.name, ours)
    ]
    assert len(compared) >= len(found) - 3
    if size:
        assert {each.status for each in expected} >= {"passed", "failed"}
    different = [each for each in compared if each[1] != each[2]]
    assert not different, "\n".join(str(part) for each in different for part in each)


@pytest.mark.parametrize("seed", range(12))
def test_postgres(postgres_host, duckdb_host, seed):
    assert_same(postgres_host, duckdb_host, seed, None)


@pytest.mark.parametrize(("seed", "size"), [(0, 24), (1, 24), (3, 12), (4, 40), (5, 24), (2, 0)])
def test_spark(spark_host, duckdb_host, seed, size):
    assert_same(spark_host, duckdb_host, seed, size)


@pytest.mark.long
@pytest.mark.parametrize(
    ("seed", "size"), [pytest.param(7, 12, marks=pytest.mark.always), (6, 24), (8, 40), (2, 0)]
)
def test_trino(trino_host, duckdb_host, seed, size):
    assert_same(trino_host, duckdb_host, seed, size)
