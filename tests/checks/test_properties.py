"""Seeded properties over random tables and suites. INCQL_SEEDS=200 runs a longer hunt."""

import os
from random import Random

import pyarrow.parquet as pq
import pytest

from incql import Session, parse_quality, satisfies
from incql.checks import registry
from tests.support.oracle.answers import answer, as_answered
from tests.support.random_suites import (
    KINDS,
    PAIR_KINDS,
    makers_of,
    random_aggregate,
    random_condition,
    random_suite,
)
from tests.support.random_tables import NOW, altered, random_table

SEEDS = range(int(os.environ.get("INCQL_SEEDS", 4)))
each_source = pytest.mark.parametrize("source", ["arrow", "parquet", "csv"])


@pytest.fixture(scope="module")
def session():
    with Session(now=NOW, max_reports=100, threads=1) as opened:
        yield opened


def relation(table, source, path):
    if source == "csv":
        return table.write_csv(path.with_suffix(".csv"))
    if source == "parquet":
        pq.write_table(table.arrow(), path.with_suffix(".parquet"), row_group_size=5)
        return path.with_suffix(".parquet")
    return table.arrow()


def disagreements(observations, *tables, from_text):
    found = []
    for observation in observations:
        expected = answer(observation.assertion, *tables, from_text=from_text)
        if (given := as_answered(observation, expected)) != expected:
            found.append(f"{observation.assertion}\n{given}\n{expected}\n{observation.diagnostics}")
    return "\n\n".join(found)


def facts(observation):
    return observation.status, observation.metrics, observation.violations


def test_the_generators_cover_the_catalogue():
    built_in = {
        name
        for name, kind in registry.KINDS.items()
        if kind.define.__module__.startswith("incql.checks.catalogue.")
        # These have an oracle of their own, beside the feature that offers them.
        and not kind.define.__module__.endswith((".history", ".leakage", ".drift", ".imported"))
    }
    assert {*KINDS, *PAIR_KINDS} == built_in


@each_source
@pytest.mark.parametrize("seed", SEEDS)
def test_every_kind_agrees_with_the_oracle(session, tmp_path, seed, source):
    random, from_text = Random(f"{seed} {source}"), source == "csv"
    table, other = (random_table(random, strays=from_text) for _ in range(2))
    suite = random_suite(random) + random_suite(random, 15, {"satisfies": KINDS["satisfies"]})
    observations = session.observe_quality(
        relation(table, source, tmp_path / "t"),
        suite,
        relations={"other": relation(other, source, tmp_path / "other")},
    )
    found = disagreements(observations, table, other, from_text=from_text)
    assert not found, found


@each_source
@pytest.mark.parametrize("seed", SEEDS)
def test_python_checks_agree_with_the_oracle(session, tmp_path, seed, source, python_kinds):
    random, from_text = Random(f"{seed} {source}"), source == "csv"
    table, suite = random_table(random, strays=from_text), makers_of(python_kinds)
    observations = session.observe_quality(
        relation(table, source, tmp_path / "t"), random_suite(random, 6, suite)
    )
    found = disagreements(observations, table, from_text=from_text)
    assert not found, found


@each_source
@pytest.mark.parametrize("seed", SEEDS)
def test_every_pair_kind_agrees_with_the_oracle(session, tmp_path, seed, source):
    random, from_text = Random(f"{seed} {source}"), source == "csv"
    left = random_table(random, strays=from_text)
    right = altered(random, left)
    observations = session.observe_quality_pair(
        relation(left, source, tmp_path / "left"),
        relation(right, source, tmp_path / "right"),
        random_suite(random, 5, PAIR_KINDS),
        max_reports=100,
    )
    found = disagreements(observations, left, right, from_text=from_text)
    assert not found, found


@pytest.mark.parametrize("seed", SEEDS[::6])
def test_a_fused_suite_equals_each_check_alone(session, seed):
    random = Random(seed)
    table, suite = random_table(random, size=16).arrow(), random_suite(random)
    # A suite's primary key would give the other checks' addresses a key that they lack alone.
    given = {"relations": {"other": random_table(random).arrow()}, "key": "u"}
    fused = session.observe_quality(table, suite, **given)
    alone = [session.observe_quality(table, [each], **given)[0] for each in suite]
    assert list(map(facts, fused)) == list(map(facts, alone))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_budget_never_passes_and_fails_only_what_the_whole_would(session, seed):
    random = Random(seed)
    table, other = random_table(random, size=24), random_table(random)
    suite = [each for each in random_suite(random) if each.shape != "schema"]
    budget = random.choice([0, 4, 12, 23])
    observations = session.observe_quality(
        table.arrow(), suite, relations={"other": other.arrow()}, max_rows=budget, max_reports=0
    )
    for observation in observations:
        whole = answer(observation.assertion, table, other)["status"]
        allowed = {"skipped", "failed"} if whole == "failed" else {"skipped"}
        assert observation.status in allowed, observation.assertion
        assert observation.work_truncated
        assert [observation.metric(m) for m in ("rows_checked", "rows_not_checked")] == [
            budget,
            24 - budget,
        ]


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_printed_expression_parses_back_equal(seed):
    random = Random(seed)
    conditions = [random_condition(random, 3) for _ in range(100)]
    conditions += [random_aggregate(random) >= 1 for _ in range(20)]
    parsed = parse_quality("quality {\n" + "\n".join(map(str, conditions)) + "\n}")
    assert parsed == list(map(satisfies, conditions))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_printed_assertion_parses_back_equal(seed):
    random = Random(seed)
    suite = random_suite(random) + random_suite(random, kinds=PAIR_KINDS)
    assert parse_quality("quality {\n" + "\n".join(map(str, suite)) + "\n}") == suite
