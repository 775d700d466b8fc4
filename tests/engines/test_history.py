from collections import Counter
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from incql import parse_quality, row_count

START = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(("every", "form"), [("1h", "%F %H"), ("1w", "%G %V"), ("1mo", "%Y %m")])
def test_periods(host, every, form):
    times = [START + timedelta(hours=n * n % 1400) for n in range(300)]
    with host.session(now=START + timedelta(70)) as session:
        table = host.load(pa.table({"at": times}), session)
        periods = session.anomalies(table, row_count(), "at", every)
    found = {f"{each.period:{form}}": each.value for each in periods if each.value}
    assert found == Counter(f"{each:{form}}" for each in times)


def test_checks_on_the_past(host, tmp_path):
    checks = parse_quality("""quality {
        no_anomaly(sum(.n), by=.at) GROUP BY .c
        sum(.n) >= 0.9 * last_run(sum(.n)) GROUP BY .c
        max(.at) > last_run(max(.at))
        schema_unchanged()
    }""")
    groups = ["a", "b", None]
    rows = [{"at": START + timedelta(n), "c": c, "n": 50} for n in range(20) for c in groups]
    loads = [rows[:-3], [row for row in rows[:-1] if row["c"] != "b"]]
    with host.session(now=START + timedelta(20), history=tmp_path / "history.db") as session:
        for number, load in enumerate(loads, 1):
            table = host.load(pa.Table.from_pylist(load), session).named("orders")
            if not host.has_order:
                host.run(f"CREATE OR REPLACE VIEW nightly AS TABLE {table.plan.source.name}")
                table = session.table("nightly")
            found = session.observe_quality(table, checks, period=f"2026-01-0{number}")
    assert [[v.key["c"] for v in each.violations] for each in found] == [[None], ["b"], [], []]
    assert [each.status for each in found] == ["failed", "failed", "passed", "passed"]
