"""A session that, like Databricks serverless, refuses its settings and its cache."""

import datetime as dt
from contextlib import closing, contextmanager
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import Session, UnsupportedError, col, not_null
from incql.functions import duration
from incql.session.session import runner_of
from incql.testing.conformance import conformance_faults
from tests.engines import test_cases
from tests.support.cases import all_cases


@pytest.fixture
def locked(spark, spark_host, settings):
    """Gives the host, once the settings are as asked and out of reach."""
    from pyspark.errors import AnalysisException

    def refuse(*_):
        raise AnalysisException("[CONFIG_NOT_AVAILABLE] Configuration is not available.")

    @contextmanager
    def lock(**asked):
        for name, value in asked.items():
            settings(f"spark.sql.{name}", value)
        with pytest.MonkeyPatch.context() as patch:
            for method in ("get", "set", "unset"):
                patch.setattr(type(spark.conf), method, refuse)
            patch.setattr(type(spark.catalog), "cacheTable", refuse)
            yield spark_host

    return lock


# The fixture's own settings are the worst: no ANSI mode, and a zone that is not UTC.
SERVERLESS = {"ansi.enabled": "true", "session.timeZone": "Etc/UTC"}
WITH_SUMMER_TIME = {"session.timeZone": "Europe/Berlin", "timestampType": "TIMESTAMP_NTZ"}


def test_it_conforms(locked):
    with (
        locked(**WITH_SUMMER_TIME) as host,
        host.session() as session,
        closing(runner_of(session).choice.start()) as engine,
    ):
        assert conformance_faults(engine) == []


def test_time_zones(locked, tmp_path, python_kinds):
    cases = [case for case in all_cases() if case.name.startswith("time_zones")]
    with locked(**WITH_SUMMER_TIME) as host:
        for case in cases[:2]:
            test_cases.test_case(host, case, tmp_path, python_kinds)


@pytest.mark.parametrize("asked", [SERVERLESS, WITH_SUMMER_TIME], ids=["serverless", "worst"])
def test_no_answer_depends_on_a_setting(locked, asked, tmp_path):
    tiny = Decimal("1e-18")
    table = pa.table(
        {
            "n": [2**63 - 1],
            "wide": pa.array([Decimal("0.01")], pa.decimal128(38, 2)),
            "fine": pa.array([tiny], pa.decimal128(38, 18)),
            "long": pa.array([Decimal("1e-8")], pa.decimal128(20, 8)),
            "at": [dt.datetime(2026, 3, 28, 23, 30, tzinfo=dt.UTC)],
        }
    )
    checks = [
        (col("n") + 1 < 0, "errored"),
        (col("wide") <= Decimal("0.005"), "failed"),
        (col("fine") + col("fine") == 0, "failed"),
        (col("long") * col("long") == 0, "unsupported"),
        ((col("at") + duration("24h")).hour() == 23, "passed"),
        (col("at").day() == 29, "failed"),
    ]
    (tmp_path / "t.csv").write_text("n\n1\n-2\n")
    with locked(**asked) as host, host.session() as session:
        found = session.observe_quality(host.load(table, session), [c for c, _ in checks])
        [of_text] = session.observe_quality(tmp_path / "t.csv", col("n") > 0)
    assert [each.status for each in found] == [status for _, status in checks]
    assert found[-1].violations[0].observed.startswith(("28", "2026-03-28"))
    assert [each.line for each in of_text.violations] == [3]


def test_a_setting_that_nothing_makes_up_for(locked):
    with locked(**{"legacy.statisticalAggregate": "true"}) as host, host.session() as session:
        [found] = session.observe_quality(host.load(pa.table({"n": [1]}), session), not_null("n"))
    assert found.status == "unsupported"
    assert "statisticalAggregate=false" in found.diagnostics[0].message


def test_spark_3(spark, monkeypatch):
    monkeypatch.setattr(spark, "version", "3.5.6")
    [found] = Session(engine=spark).observe_quality(spark.range(1), not_null("id"))
    assert "needs Spark 4 or later, and the session runs 3.5.6" in found.diagnostics[0].message
    monkeypatch.setattr("pyspark.__version__", "3.5.6")
    with pytest.raises(UnsupportedError, match=r"the installed pyspark is 3\.5\.6"):
        Session(engine=spark)
