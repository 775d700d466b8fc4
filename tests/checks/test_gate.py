import pyarrow as pa
import pytest

import incql
from incql import IncqlError, QualityGateError, col, gate, row_count, satisfies

TABLE = pa.table({"x": [1, 2, -1]})
GOOD, BAD = satisfies(col("x") > -5), satisfies(col("x") > 0)
LEVELS = ("require", "error", "warning", "never")


@pytest.mark.parametrize(
    ("assertion", "codes"),
    [
        (GOOD.require(), [0, 0, 0, 0]),
        (BAD.require().with_severity("info"), [1, 1, 1, 0]),
        (BAD, [0, 1, 1, 0]),
        (BAD.quarantine(), [0, 1, 1, 0]),
        (BAD.with_severity("warning"), [0, 0, 1, 0]),
        (BAD.with_severity("info"), [0, 0, 0, 0]),
        (satisfies(col("nope") > 0).with_severity("info"), [2, 2, 2, 2]),
        (incql.cross_relation_row_count_equal(), [2, 2, 2, 2]),
        (GOOD.where(col("x") > 9), [0, 0, 0, 0]),
    ],
)
def test_which_failures_count(session, assertion, codes):
    observations = session.observe_quality(TABLE, [GOOD, assertion])
    assert [gate(observations, level).exit_code for level in LEVELS] == codes


@pytest.mark.parametrize(
    ("suite", "outcome"),
    [
        ([GOOD, incql.unique("x")], "errored"),
        ([incql.null_rate("x", 0)], "errored"),
        ([incql.group_row_count("x", 1)], "errored"),
        ([GOOD, incql.has_columns(["x"])], "errored"),
        ([GOOD, row_count(max_count=9)], "errored"),
        ([GOOD, row_count(0)], "passed"),
        ([GOOD, row_count() >= 0], "passed"),
        ([GOOD, row_count(1)], "failed"),
        ([incql.has_columns(["x"])], "passed"),
    ],
)
def test_the_night_that_nothing_loaded(session, suite, outcome):
    assert gate(session.observe_quality(TABLE.slice(0, 0), suite)).outcome == outcome


def test_rows_of_one_relation_do_not_vouch_for_another(session):
    both = [*session.observe_quality(TABLE, GOOD), *session.observe_quality(TABLE[:0], GOOD)]
    assert gate(both).outcome == "errored"


def test_nothing_checked_is_no_pass(session):
    skipped = session.observe_quality(TABLE, [GOOD.tag("slow")], exclude="slow")
    assert [gate(skipped).outcome, gate([]).outcome] == ["errored", "errored"]


def test_it_raises_unless_it_passed(session):
    passed = gate(session.observe_quality(TABLE, [GOOD]))
    passed.raise_if_failed()
    failed = gate(session.observe_quality(TABLE, [GOOD, BAD.named("positive")]))
    assert passed and not failed
    with pytest.raises(QualityGateError, match="positive failed") as raised:
        failed.raise_if_failed()
    assert [each.assertion.name for each in raised.value.gate.failures] == ["positive"]


def test_it_numbers_a_repeated_name_as_reports_do(session):
    assert gate(session.observe_quality(TABLE, [GOOD, BAD])).reasons == ("satisfies:x#2 failed",)


def test_bad_arguments_are_refused():
    with pytest.raises(IncqlError, match="fail_on must be"):
        gate([], "sometimes")
    with pytest.raises(IncqlError, match="not an assertion"):
        gate([GOOD])
