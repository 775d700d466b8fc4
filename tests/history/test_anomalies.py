"""Anomalies over a table's own time column."""

import json
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from incql import (
    DeclarationError,
    Session,
    gate,
    no_anomaly,
    null_rate,
    parse_quality,
    render_report,
    row_count,
)
from incql.functions import mean
from incql.functions import sum as total
from incql.report.saved import read_report
from tests.history.conftest import day

DAYS = 42


def orders(size=lambda number, country: 100, days=DAYS):
    draw, found = Random(1), []
    for number in range(days):
        for country in ("DE", "FR"):
            noon = datetime.combine(day(number), datetime.min.time()) + timedelta(hours=12)
            count = round(size(number, country) * draw.uniform(0.97, 1.03))
            found += [
                {"at": noon, "country": country, "total": 40.0 + draw.random()}
                for _ in range(count)
            ]
    return pa.Table.from_pylist(found)


def last_day(count, country=None):
    return lambda number, own: count if number == DAYS - 1 and country in (None, own) else 100


def observe(data, checks, now=DAYS, **options):
    with Session(now=day(now)) as session:
        return session.observe_quality(data, parse_quality(f"quality {{\n{checks}\n}}"), **options)


def test_half_a_load_fails_with_its_period_band_and_value():
    data = orders(last_day(50))
    [found] = observe(data, "no_anomaly(row_count(), by=.at)")
    [address] = found.violations
    loaded = sum(each.date() == day(DAYS - 1) for each in data["at"].to_pylist())
    assert (address.key, address.observed) == ({"at": "2026-02-15"}, str(loaded))
    assert loaded < found.metric("lower") < 200 < found.metric("upper")
    assert observe(data, "no_anomaly(row_count(), by=.at)", now=DAYS - 1).passed


def test_a_group_that_stopped_is_judged_in_the_one_scan_of_all_checks():
    checks = "\n".join(
        f"no_anomaly({metric}, by=.at, last=3) GROUP BY .country"
        for metric in ("row_count()", "sum(.total)", "mean(.total)")
    )
    found = observe(orders(last_day(0, "FR")), checks)
    for each in found:
        [address] = each.violations
        assert (address.key, address.observed) == ({"country": "FR", "at": "2026-02-15"}, "0")
    assert len(found.executions) == 1


@pytest.mark.parametrize("days_later", [1, 30, 5000])
def test_an_outage_is_never_learnt(days_later):
    [found] = observe(orders(), "no_anomaly(row_count(), by=.at)", now=DAYS + days_later)
    assert (found.status, found.metric("observed")) == ("failed", 0)


def test_a_lasting_shift_is_accepted_and_said():
    data = orders(lambda number, _: 100 if number < 30 else 160)
    assert not observe(data, "no_anomaly(row_count(), by=.at)", now=31).passed
    [found] = observe(data, "no_anomaly(row_count(), by=.at)", now=39)
    assert (found.status, found.diagnostics[0].code) == ("passed", "anomaly.new_level")


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("", "failed"),
        (', direction="down"', "failed"),
        (', direction="up"', "passed"),
        (", sensitivity=0.3", "passed"),
        (', ignore=["2026-02-15"]', "skipped"),
        (', ignore=[date("2026-02-14")]', "failed"),
    ],
)
def test_options(more, status):
    [found] = observe(orders(last_day(70)), f"no_anomaly(row_count(), by=.at{more})")
    assert found.status == status


@pytest.mark.parametrize("data", [orders(days=9), orders().slice(0, 0)], ids=["young", "empty"])
def test_too_little_history_is_skipped_and_no_strict_pass(data):
    found = observe(data, "no_anomaly(row_count(), by=.at)\nrow_count(0)", now=9)
    assert (found[0].status, found[0].diagnostics[0].code) == ("skipped", "history.too_short")
    assert (gate(found).outcome, gate(found, strict=True).outcome) == ("passed", "errored")


def test_a_budget_gives_no_verdict():
    [found] = observe(orders(), "no_anomaly(row_count(), by=.at)", max_rows=5000)
    assert (found.status, found.work_truncated) == ("skipped", True)


def test_bad_cells_count_in_the_judged_period_and_bad_times_anywhere(tmp_path):
    def addresses(extra):
        lines = [f"{day(n)},{5 + i % 2}" for n in range(DAYS) for i in range(50)]
        (tmp_path / "t.csv").write_text("\n".join(["at,total", extra, *lines]))
        [found] = observe(tmp_path / "t.csv", "no_anomaly(sum(.total), by=.at)")
        return [(each.line, each.observed) for each in found.violations]

    assert addresses(f"{day(3)},n/k") == addresses("1900-01-01,5") == []
    assert addresses(f"{day(DAYS - 1)},n/k") == [(2, "n/k")]
    assert addresses("soon,5") == [(2, "soon")]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("every", ["1h", "6h", "1d", "1w", "1mo"])
def test_periods_are_those_of_the_zones_calendar(every, zone):
    start, draw = datetime(2026, 1, 20, tzinfo=UTC), Random(2)
    times = [start + timedelta(minutes=draw.randrange(100 * 1440)) for _ in range(1500)]
    now = start + timedelta(days=85, hours=7)

    def floor(instant):
        local = instant.astimezone(ZoneInfo(zone)).replace(minute=0, tzinfo=None, fold=0)
        midnight = local.replace(hour=0)
        return {
            "1h": local,
            "6h": local.replace(hour=local.hour // 6 * 6),
            "1d": midnight,
            "1w": midnight - timedelta(local.weekday()),
            "1mo": midnight.replace(day=1),
        }[every]

    with Session(now=now, timezone=zone) as session:
        periods = session.anomalies(pa.table({"at": times}), row_count(), "at", every)
    found = {each.period.replace(tzinfo=None): each.value for each in periods if each.value}
    assert found == Counter(floor(each) for each in times if floor(each) < floor(now))
    # New York's clocks skip this hour.
    skipped = datetime(2026, 3, 8, 2) not in {each.period.replace(tzinfo=None) for each in periods}
    assert skipped == (every != "1h" or zone == "America/New_York")


def test_anomalies_gives_each_period_as_the_check_judges_it():
    data = orders(lambda number, _: {20: 0, 30: 200}.get(number, 100))
    with Session(now=day(DAYS)) as session:
        periods = session.anomalies(data, total("total"), by="at")
    assert [each.period.date() for each in periods] == list(map(day, range(DAYS)))
    assert {each.is_anomaly for each in periods[:14]} == {None}
    assert [n for n, each in enumerate(periods) if each.is_anomaly] == [20, 30]
    [found] = observe(data, "no_anomaly(sum(.total), by=.at)", now=31)
    assert found.metric("upper") == pytest.approx(periods[30].upper)


def test_redaction_keeps_groups_and_values_out_of_every_report():
    data = orders(last_day(0, "FR"))
    found = observe(data, "no_anomaly(mean(.total), by=.at) GROUP BY .country", redact=True)
    [seen] = json.loads(render_report(found, "json"))["observations"]
    assert seen["status"] == "failed" and "FR" not in json.dumps(seen)
    assert {each["value"] for trend in seen["trends"] for each in trend["periods"]} == {None}


def test_the_report_plots_it_and_a_saved_report_plots_the_same(tmp_path):
    found = observe(orders(last_day(50)), "no_anomaly(row_count(), by=.at)")
    page = render_report(found, "html")
    assert (page.count('class="band"'), page.count('class="anomaly"')) == (1, 1)
    render_report(found, "json", output=tmp_path / "run.json")
    assert read_report(tmp_path / "run.json").observations[0].trends == found[0].trends


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"by": "at", "every": "1m"}, "1mo"),
        ({"by": "at", "every": "5h"}, "divide a day"),
        ({"by": "at", "last": 0}, "1 or more"),
        ({"last": 2}, "needs by"),
        ({"sensitivity": 0}, "from 0.01"),
        ({"ignore": ["Christmas"]}, "takes dates"),
    ],
)
def test_bad_arguments(arguments, said):
    with pytest.raises(DeclarationError, match=said):
        no_anomaly(null_rate("x"), **arguments)


def test_columns_that_do_not_fit(session):
    data = pa.table({"on": [date(2026, 1, 1)], "n": [1]})
    checks = [no_anomaly(row_count(), "on", "1h"), no_anomaly(mean("n"), "n")]
    found = session.observe_quality(data, checks)
    assert [each.diagnostics[0].code for each in found] == ["type.mismatch"] * 2


def test_a_feed_of_one_row_a_day_is_missed_at_once():
    data = pa.table({"at": list(map(day, range(DAYS - 1))), "x": [1] * (DAYS - 1)})
    found = observe(data, "no_anomaly(row_count(), by=.at)\nno_anomaly(null_rate(.x), by=.at)")
    assert [each.status for each in found] == ["failed"] * 2
    assert found[1].violations[0].expected == "rows, as in the periods before"


@pytest.mark.parametrize("value", [1.7e308, float("inf"), float("nan"), None])
def test_a_value_beyond_all_bands_is_flagged_and_not_learnt(value):
    data = pa.table({"at": list(map(day, range(DAYS))), "x": [5.0] * 20 + [value] * (DAYS - 20)})
    found = observe(data, "no_anomaly(max(.x), by=.at)")
    assert found[0].status == "failed"
    [trend] = json.loads(render_report(found, "json"))["observations"][0]["trends"]
    assert trend["periods"][-1]["upper"] < 6
    assert "no_anomaly" in render_report(found, "html")


@pytest.mark.parametrize(("country", "only_warns"), [("DE", True), (None, False)])
def test_a_tolerance_counts_anomalies(country, only_warns):
    check = "no_anomaly(row_count(), by=.at).grouped_by(.country).tolerate(rows=1)"
    tolerant, warning = observe(
        orders(last_day(9, country)), f"{check}\n{check}.warn_above(rows=0)"
    )
    assert (tolerant.passed, warning.passed, warning.only_warns) == (only_warns, False, only_warns)
