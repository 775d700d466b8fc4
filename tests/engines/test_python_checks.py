import datetime as dt
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa
import pytest

from incql import python_check, render_report
from incql.checks.registry import DEFINED_KINDS

AWKWARD = 'it\'s {"a",b} \\ %s é'
MOMENT = dt.datetime(2026, 10, 25, 0, 30, tzinfo=dt.UTC)
TABLE = pa.table(
    {
        "id": [1, 2, 3, 4],
        "s": ["ok", AWKWARD, None, ""],
        "x": [0.1, 0.1 + 2**-55, float("nan"), 0.1],
        "d": pa.array([Decimal("1.50")] * 4, pa.decimal128(5, 2)),
        "t": pa.array([MOMENT] * 4, pa.timestamp("us", tz="UTC")),
    }
)


@pytest.fixture(autouse=True)
def own_kinds_are_forgotten():
    with patch.dict(DEFINED_KINDS, clear=True):
        yield


def test_rows_go_to_python_and_the_answers_come_back(host):
    @python_check(elementwise=True)
    def is_ok(text):
        return text == "ok"

    @python_check(elementwise=True)
    def is_exact(x, d, t):
        return (x, d, t) == (0.1, Decimal("1.50"), MOMENT)

    @python_check
    def raises(values):
        raise ValueError

    checks = [is_ok("s"), is_exact("x", "d", "t"), raises("id"), is_ok("s").tolerate(rows=2)]
    with host.session() as session:
        data = host.load(TABLE, session)
        found = session.observe_quality(data, checks, key="id")
        assert [each.status for each in found] == ["failed", "failed", "errored", "passed"]
        assert [[v.key["id"] for v in o.violations] for o in found[:2]] == [["2", "4"], ["2", "3"]]
        assert "3 rows of" in render_report(found, "text")
        accepted = session.split_quality(data, is_ok("s").quarantine()).accepted
        assert sorted(session.collect(accepted)["id"].to_pylist()) == [1, 3]
