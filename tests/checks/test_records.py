import datetime as dt
import math
import os
import pickle
import subprocess
import sys
from decimal import Decimal
from random import Random

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import incql
from incql import DeclarationError, IncqlError, col, parse_quality, satisfies, unique
from tests.support.random_suites import PAIR_KINDS, random_suite

X = col("x")


def test_enums_are_their_strings():
    def values(members):
        return " ".join(members)

    assert values(incql.QualityObservationStatus) == "passed failed errored skipped unsupported"
    assert values(incql.QualityAssertionScope) == "relation field group cross_relation"
    assert values(incql.QualityAssertionMode) == "observe require quarantine"
    assert values(incql.QualityAssertionSeverity) == "info warning error"
    assert incql.QualityAssertionKind.RowCount == "row_count"
    assert incql.not_null("x").kind is incql.QualityAssertionKind.NotNull


def test_an_assertion_has_the_fields_of_its_call():
    groups = incql.group_row_count(["a", "b"], 2, 9)
    assert (groups.name, groups.scope) == ("group_row_count:a,b", "group")
    assert (groups.min_count, groups.max_count, groups.target.fields) == (2, 9, ("a", "b"))
    assert (groups.mode, groups.severity) == ("observe", "error")
    rate = incql.null_rate("x", 0.02)
    assert (rate.max_rate, rate.scope, str(rate.expression)) == (0.02, "field", ".x")
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        rate.name = "other"


def test_assertions_compare_hash_and_pickle_by_value():
    def suite():
        return random_suite(Random(1)) + random_suite(Random(1), kinds=PAIR_KINDS)

    assert pickle.loads(pickle.dumps(suite())) == suite()
    assert len({*suite(), *suite()}) == len(suite())
    [parsed] = parse_quality("\n\nquality < unique(.x) >")
    assert parsed == unique("x") and parsed.location.line == 3


def test_assertions_that_differ_in_anything_have_different_ids():
    base = satisfies(X > 1)
    variants = [
        *(satisfies(bound < X) for bound in (1, 1.5, "1", True, dt.date(2026, 1, 1))),
        satisfies(X >= 1),
        satisfies(col("X") > 1),
        base.require(),
        base.with_severity("info"),
        base.named("satisfies:x"),
        base.where(X > 0),
        base.grouped_by("g"),
        base.keyed_by("g"),
        base.tolerate(rows=1),
        base.tolerate(percent=1),
        base.allow_null(False),
        base.allow_nan(),
        base.allow_empty(),
        base.message("g"),
        base.tag("g"),
        base.with_metadata({"g": None}),
        base.with_metadata({"g": "null"}),
        unique(["a", "b"]),
        unique("a,b"),
        *(incql.references("x", pa.table({"x": [n]}), "x") for n in (1, 2)),
    ]
    assert len({each.assertion_id for each in variants}) == len(set(variants)) == len(variants)


def test_ids_and_pickles_hold_in_another_process(tmp_path):
    assertion = incql.one_of("x", {"a", "b", "c"})
    (tmp_path / "a.pickle").write_bytes(pickle.dumps(assertion))
    program = (
        "import pickle; loaded = pickle.load(open('a.pickle', 'rb')); import incql; "
        "made = incql.one_of('x', {'a', 'b', 'c'}); print(made.assertion_id, len({made, loaded}))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env={**os.environ, "PYTHONHASHSEED": "7"},
        text=True,
    )
    assert printed.split() == [assertion.assertion_id, "1"]


def test_observations_are_repeatable_and_name_their_queries(session):
    table, suite = pa.table({"x": [1, -1]}), [X > 0, X > 0]
    first, again = session.observe_quality(table, suite), session.observe_quality(table, suite)
    other = session.observe_quality(pa.table({"x": [1, -2]}), suite)
    assert first == again == pickle.loads(pickle.dumps(first))
    assert len({each.observation_id for each in (*first, *other)}) == 4
    executions = {execution.execution_id: execution for execution in first.executions}
    assert first[0].execution_observation_ids
    assert all("SELECT" in executions[i].sql for i in first[0].execution_observation_ids)
    assert first[0].assertion.assertion_id in first[0].evidence_refs


def test_metrics_are_plain_digits_and_typed(session):
    table = pa.table({"x": [1e-9], "m": [Decimal("1.50")], "d": [dt.date(2026, 1, 2)]})
    suite = [X.max() > 0, col("m").sum() > 0, col("d").max() > "2026-01-01"]
    observations = session.observe_quality(table, suite)
    assert [o.metric("observed") for o in observations] == [
        1e-9,
        Decimal("1.5"),
        dt.date(2026, 1, 2),
    ]
    assert "0.000000001" in [metric.value for metric in observations[0].metrics]
    assert observations[0].metric("absent") is None


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        (np.int8(3), 3),
        (np.float32(0.1), Decimal("0.1")),
        (np.True_, True),
        (np.datetime64("2026-01-02T03:04:05", "ns"), dt.datetime(2026, 1, 2, 3, 4, 5)),
        (np.timedelta64(3, "D"), dt.timedelta(3)),
        (pd.Timestamp("2026-01-02T03:00+01:00"), dt.datetime(2026, 1, 2, 2, tzinfo=dt.UTC)),
    ],
)
def test_a_value_of_another_library_is_the_plain_value(given, plain):
    assert satisfies(given < X) == satisfies(plain < X)


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: incql.between("x", 2, 1), "no value lies between"),
        (lambda: incql.between("x", 1, 1, closed="none"), "no value lies between"),
        (lambda: incql.between("x", math.nan), "NaN"),
        (lambda: incql.between("x"), "no bound"),
        (lambda: incql.between("x", 1, closed="uper"), "did you mean `upper`"),
        (lambda: incql.row_count(5, 4), "no value lies between"),
        (lambda: incql.row_count(-1), "0 or more"),
        (lambda: incql.null_rate("x", 1.01), "from 0 to 1"),
        (lambda: unique([]), "at least one field"),
        (lambda: unique(["x", X]), "twice"),
        (lambda: unique(X.sum()), "aggregate"),
        (lambda: incql.one_of("x", []), "at least one value"),
        (lambda: incql.one_of("x", [1, None]), "is null"),
        (lambda: incql.one_of("x", "abc"), "a list"),
        (lambda: pd.NaT < X, "is null"),
        (lambda: incql.close_to("x", "y"), "no bound"),
        (lambda: incql.references(["a", "b"], "other", "a"), "cannot refer"),
        (lambda: incql.fresh("x", "soon"), "a span"),
        (lambda: incql.no_gaps("x", 0), "above 0"),
        (lambda: incql.has_type("x", "int"), "must be one of"),
        (lambda: satisfies(X + 1), "not a condition"),
        (lambda: satisfies(True), "reads no column"),
        (lambda: unique("x").tolerate(), "needs percent="),
        (lambda: unique("x").tolerate(percent=101), "0 to 100"),
        (lambda: incql.row_count(1).tolerate(rows=1), "does not fit"),
        (lambda: incql.has_columns(["x"]).where(X > 0), "does not fit"),
        (lambda: unique("x") & unique("y"), "cannot be used as a value"),
        (lambda: unique("x").with_metadata({"a": object()}), "JSON"),
    ],
)
def test_a_contradiction_is_refused_at_declaration(declare, words):
    with pytest.raises(DeclarationError, match=words):
        declare()


def test_an_expression_has_no_truth_in_python():
    with pytest.raises(IncqlError, match="write `&`"):
        assert 0 < X < 9


def test_an_empty_suite_and_a_repeated_name_are_refused(session):
    table = pa.table({"x": [1]})
    with pytest.raises(DeclarationError) as refusal:
        session.observe_quality(table, [])
    assert pickle.loads(pickle.dumps(refusal.value)).status == 422
    with pytest.raises(DeclarationError, match="given twice"):
        session.observe_quality(table, [unique("x").named("a"), satisfies(X > 0).named("a")])
