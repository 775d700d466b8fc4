"""The plans that only exploring makes, on the other engines."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from incql.checks.catalogue.leakage import no_leakage
from tests.engines.conftest import host, postgres_host, spark_host, trino_host  # noqa: F401
from tests.explore.test_prediction import flights

START = datetime(2026, 1, 1)
TABLE = pa.table(
    {
        "y": [1.0, 2.0, 3.0, 4.0],
        "near": [1.0, 2.1, 2.9, 4.2],
        "line": [Decimal(n) / 10 for n in (8, 11, 14, 17)],
        "same": [7] * 4,
        "flag": [True, False, True, None],
        "word": ["1", "2", "3", "x"],
        "day": [date(2026, 1, n) for n in (1, 2, 3, 9)],
        "local": [START + timedelta(hours=n) for n in (0, 1, 2, 3)],
        "instant": [START.replace(tzinfo=UTC) + timedelta(hours=n) for n in (0, 0, 0, 9)],
    }
)


@pytest.fixture
def loaded(host):  # noqa: F811
    with host.session() as session:
        yield session, host.load(TABLE, session)


def test_leakage(loaded):
    session, frame = loaded
    verdicts = {"near": 431, "line": 433, "same": 430, "flag": 430, "word": 434, "day": 434}
    report = session.leakage(frame, "y", list(verdicts))
    assert {name: each.verdict for name, each in report.items()} == verdicts
    [checked] = session.observe_quality(frame, no_leakage("y", list(verdicts), "suspicious"))
    assert {each.column: int(each.observed[:3]) for each in checked.violations} == {
        name: verdict for name, verdict in verdicts.items() if verdict != 430
    }
    assert session.leakage_timing(frame, "instant", "local").max_future_lead == timedelta(hours=6)


def test_profile(loaded):
    session, frame = loaded
    columns = session.profile(frame.select("line", "flag", "word", "local", "instant")).columns
    assert (columns["line"].median, columns["flag"].max) == (1.25, True)
    assert [stray.observed for stray in columns["word"].strays] == ["x"]
    assert columns["local"].median == START + timedelta(minutes=90)
    assert columns["instant"].max == datetime(2026, 1, 1, 9, tzinfo=UTC)


def test_predictive_leakage(host):  # noqa: F811
    with host.session() as session:
        frame = host.load(flights(200), session)
        names = ["delay", "ticket"]
        report = session.leakage(frame, "late", names, method="predictive")
        check = no_leakage("late", names, "suspicious", method="predictive")
        [checked] = session.observe_quality(frame, check)
    assert [each.verdict for each in report.values()] == [431, 430]
    assert [each.column for each in checked.violations] == ["delay"]
