"""The checks that read the history."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import (
    DeclarationError,
    Session,
    col,
    gate,
    no_anomaly,
    parse_quality,
    row_count,
    run_script,
)
from incql.functions import last_run
from incql.history.timeline import accept, prune, read_timeline
from incql.storage import load_checks, save_checks
from tests.history.conftest import day, rows

KEEPS_UP = "row_count() >= 0.9 * last_run(row_count())"
USUAL = "no_anomaly(row_count())"


def statuses(observations):
    return [each.status for each in observations]


def addresses(observation):
    return [(each.column, each.expected, each.observed) for each in observation.violations]


def test_with_no_store_they_are_errored(session):
    checks = parse_quality(f"quality {{\n{KEEPS_UP}\n{USUAL}\nschema_unchanged()\nunique(.id)\n}}")
    found = session.observe_quality(pa.table(rows(3)), checks)
    assert statuses(found) == ["errored"] * 3 + ["passed"]
    assert {each.diagnostics[0].code for each in found[:3]} == {"history.missing"}
    assert "count" in session.explain(pa.table(rows(3)), checks).lower()


def test_a_rerun_replaces_its_period_and_is_compared_with_the_one_before(nightly, store):
    assert statuses(nightly(0, rows(100), KEEPS_UP)) == ["skipped"]
    for _ in range(2):
        [half] = nightly(1, rows(50), KEEPS_UP)
        assert addresses(half) == [(None, ">= 90.0", "50")]
    assert nightly(1, rows(200), KEEPS_UP).passed
    assert not nightly(2, rows(100), KEEPS_UP).passed
    assert [run.record.period for run in read_timeline(str(store)).runs] == [day(0), day(1), day(2)]
    # A backfill sees nothing later.
    assert statuses(nightly(-1, rows(1), KEEPS_UP)) == ["skipped"]


def test_a_tie_that_could_decide_is_an_error_beside_last_run_too(nightly):
    check = ".x >= previous(.x, order_by=.t) WHERE last_run(row_count()) > 0"
    nightly(0, {"t": [1, 1], "x": [1, 9]}, check)
    [tied] = nightly(1, {"t": [1, 1], "x": [1, 9]}, check)
    assert (tied.status, tied.diagnostics[-1].code) == ("errored", "window.tie")


@pytest.mark.parametrize("earlier", [1e30, float("inf")])
def test_a_span_of_whole_numbers_may_have_been_of_floats(nightly, earlier):
    check = 'sum(.x) < last_run(sum(.x), "max of 7")'
    nightly(0, {"x": [earlier]}, check)
    assert nightly(1, {"x": [1]}, check).passed


def test_a_span_reads_several_periods_or_one_day(nightly):
    for at, size in {0: 90, 1: 10, 2: 40, 4: 30}.items():
        nightly(at, rows(size, total=0.5), f"{KEEPS_UP}\nsum(.total) > 0")
    checks = """
        last_run(row_count(), "mean of 9") == 42.5
        round(last_run(row_count(), "mean of 3"), 5) == 26.66667
        last_run(row_count(), "min of 2") == 30 and last_run(row_count(), "max of 3") == 40
        last_run(sum(.total), "mean of 2") == 17.5
        last_run(row_count(), "4 days ago") == 10
        row_count() > last_run(row_count(), "min of 3")
        last_run(row_count(), "2 days ago") > 0
        last_run(row_count(), "mean of 2") > 0 GROUP BY .id
    """
    found = nightly(5, rows(10, total=0.5), checks)
    assert statuses(found) == ["passed"] * 5 + ["failed", "skipped", "unsupported"]
    with pytest.raises(DeclarationError, match='like "mean of 7"'):
        last_run(col("id").count(), "median of 3")


def test_a_metric_outlasts_a_bound_name_or_message_but_not_a_filter(nightly):
    nightly(0, rows(100, total=2), "sum(.total) > 0 AS sold")
    checks = """
        (sum(.total) > 0.8 * last_run(sum(.total))).message("low") AS other
        sum(.total) > last_run(sum(.total)) WHERE .id >= 0
        last_run(count()) == 100
    """
    assert statuses(nightly(1, rows(50, total=2), checks)) == ["failed", "skipped", "passed"]


def test_errored_and_truncated_runs_are_no_baseline(nightly):
    check = "sum(.total) == last_run(sum(.total))"
    nightly(0, rows(100, total=1), check)
    assert statuses(nightly(1, rows(7), check)) == ["errored"]
    assert nightly(2, rows(90, total=1), check, max_rows=10)[0].work_truncated
    assert nightly(3, rows(100, total=1), check).passed


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 2],
        [0.1, 0.2, 1e-30],
        [Decimal("12345678901234567890.123"), Decimal("0.001")],
        [2**62 + 1, 1],
    ],
)
def test_last_run_loses_no_digit(nightly, values):
    metrics = ("sum(.x)", "max(.x)", "null_rate(.x)", "mean(.x)")[: 4 if values[0] < 9 else 3]
    checks = "\n".join(f"{each} == last_run({each})" for each in metrics)
    for number in range(2):
        found = nightly(number, {"x": [*values, None]}, checks)
    assert statuses(found) == ["passed"] * len(metrics)


def test_last_run_is_a_value_for_rows_and_filters(nightly):
    def load(*hours):
        return {"at": [datetime(2026, 1, 1, h) for h in hours], "s": [None] * len(hours)}

    checks = ".at > last_run(max(.at))\nnot_null(.s) WHERE .at > last_run(max(.at))"
    nightly(0, load(1, 5), checks)
    late, blank = nightly(1, load(6, 4, 7), checks)
    assert [each.row for each in late.violations] == [1]
    assert [each.row for each in blank.violations] == [0, 2]


def test_each_group_has_its_own_last_run_and_one_that_is_gone_fails(nightly):
    check = f"{KEEPS_UP} GROUP BY .c"
    nightly(0, {"c": ["a"] * 10 + ["b"] * 4 + [None] * 6 + ["it's"] * 2}, check)
    [found] = nightly(1, {"c": ["a"] * 10 + ["new"] + [None] * 3 + ["it's"] * 2}, check)
    seen = [(each.key["c"], each.observed) for each in found.violations]
    assert seen == [("b", "no rows"), (None, "3")]
    assert found.diagnostics[0].code == "history.too_short"


def test_last_run_takes_an_aggregate():
    with pytest.raises(DeclarationError, match="takes an aggregate"):
        last_run("total")


def test_anomalies_of_runs_until_the_level_is_accepted(nightly, store):
    found = [nightly(n, rows(1000 + n % 3), USUAL)[0].status for n in range(16)]
    assert found == ["skipped"] * 14 + ["passed"] * 2
    assert statuses(nightly(16, rows(2000), USUAL)) == ["failed"]
    assert statuses(nightly(17, rows(2000), USUAL)) == ["failed"]
    assert [each.period for each in accept(str(store))] == [day(17)]
    assert statuses(nightly(17, rows(300), USUAL)) == ["failed"]
    assert nightly(17, rows(2000), USUAL).passed
    assert nightly(18, rows(2010), USUAL).passed
    assert statuses(nightly(19, rows(1000), USUAL)) == ["failed"]


def test_a_level_of_a_time_column_can_be_accepted_too(store):
    def run(days):
        data = pa.table(
            {"on": [day(n) for n in range(days) for _ in range(300 if n > 19 else 100)]}
        )
        with Session(now=day(days), history=store) as session:
            return session.observe_quality(data, [no_anomaly(row_count(), "on")]).passed

    assert not run(21)
    accept(str(store))
    assert run(21) and run(22)


def test_weekly_and_hourly_runs_find_their_rhythm(session, store):
    def status(period, count, name):
        checks, table = [no_anomaly(row_count())], session.read(pa.table(rows(count))).named(name)
        return session.observe_quality(table, checks, history=store, period=period)[0].status

    assert [status(day(7 * n), 500, "weekly") for n in range(9)][-2:] == ["skipped", "passed"]
    assert status(day(63), 250, "weekly") == "failed"
    twice_daily = [datetime(2026, 1, 1) + timedelta(hours=12 * n) for n in range(17)]
    found = [status(at, 900 if at.hour else 100, "often") for at in twice_daily[:-1]]
    assert (found[-1], status(twice_daily[-1], 900, "often")) == ("passed", "failed")


def test_a_schema_change_is_named_until_it_is_accepted(nightly, store):
    check, old = "schema_unchanged()", {"id": [1], "a": [1], "s": [{"x": 1}]}
    new = {"id": ["1"], "b": [1], "s": [{"x": 1}]}
    assert statuses(nightly(0, old, check)) == ["skipped"]
    assert nightly(1, old, check).passed
    for number in (2, 3):
        assert addresses(nightly(number, new, check)[0]) == [
            ("id", "integer", "retyped to string"),
            ("a", "present", "dropped"),
            ("b", "absent", "added"),
        ]
        prune(str(store), None, keep=1)
    accept(str(store))
    assert nightly(3, new, check).passed and nightly(4, new, check).passed
    [nested] = nightly(5, new | {"s": [{"x": "1"}]}, check)
    assert ("s.x", "integer", "retyped to string") in addresses(nested)


def test_only_the_listed_changes_of_a_schema_count(nightly):
    check = 'schema_unchanged(changes=["dropped", "moved"])'
    nightly(0, {"a": [1], "b": [1]}, check)
    assert nightly(1, {"a": ["1"], "b": [1], "c": [1]}, check).passed
    assert addresses(nightly(2, {"b": [1], "a": ["1"]}, check)[0]) == [
        ("a", "in place 1", "moved to 2"),
        ("b", "in place 2", "moved to 1"),
        ("c", "present", "dropped"),
    ]


def test_a_text_files_schema_does_not_flicker(nightly, tmp_path):
    def status(number, line):
        (tmp_path / "t.csv").write_text(f"price,note\n{line}\n")
        return nightly(number, tmp_path / "t.csv", "schema_unchanged()")[0].status

    lines = ["1.5,x", "2,", "2.5,y", "2.5,7", "free,y"]
    assert list(map(status, range(5), lines)) == ["skipped", "passed", "passed", "failed", "failed"]


def test_deliveries_of_one_table_share_a_past_and_other_tables_do_not(session, store, tmp_path):
    def status(number, name):
        (tmp_path / name).write_text("x\n1\n")
        checks = parse_quality(f"quality {{ {KEEPS_UP} }}")
        return session.observe_quality(tmp_path / name, checks, history=store, period=day(number))

    names = ["o_2026-01-31.csv", "o_2026-02-01.csv", "shop1.csv", "shop2.csv", "shop1.csv"]
    found = [status(*each)[0].status for each in enumerate(names)]
    assert found == ["skipped", "passed", "skipped", "skipped", "passed"]
    assert [status(9 + n, f"shop_200{n}.csv")[0].status for n in (1, 2)] == ["skipped"] * 2


def test_redaction_holds_in_the_store(nightly, store):
    checks = f"{USUAL} GROUP BY .who\nmax(.who) != 'a'\nsum(.pay) < 0\nno_anomaly(sum(.pay))"
    checks = checks.replace("'", '"')
    for number in range(15):
        nightly(
            number,
            {"who": ["Zelda"] * 50 + ["Yann"] * 50, "pay": [77731] * 100},
            checks,
            redact=True,
        )
    found = nightly(15, {"who": ["Zelda"] * 50, "pay": [77731] * 50}, checks, redact=True)
    assert statuses(found) == ["failed", "passed", "failed", "errored"]
    assert not any(word in store.read_bytes() for word in (b"Zelda", b"Yann", b"7773100"))


@pytest.mark.parametrize("fault", ["no database", "newer"])
def test_a_store_that_cannot_be_used_hides_no_verdict_and_is_left_alone(nightly, store, fault):
    if fault == "newer":
        nightly(0, rows(1), "unique(.id)")
        with sqlite3.connect(store) as database:
            database.execute("UPDATE incql_history SET format_version = 99")
        database.close()
    else:
        store.write_text("id,total\n" * 50)
    before = store.read_bytes()
    assert statuses(nightly(1, rows(1), f"unique(.id)\n{USUAL}")) == ["passed", "errored"]
    [reason] = gate(nightly(1, rows(1), "unique(.id)")).reasons
    assert ("upgrade" if fault == "newer" else "not a database") in reason
    assert store.read_bytes() == before


@pytest.mark.parametrize("ending", ["yml", "json", "incql"])
def test_they_survive_a_stored_rule_set(tmp_path, ending):
    by_week = 'no_anomaly(sum(.x), by=.at, every="1w", ignore=["2026-12-25"]) GROUP BY .c'
    checks = parse_quality(f"quality {{\n{KEEPS_UP}\n{by_week}\nschema_unchanged()\n}}")
    save_checks(checks, tmp_path / f"rules.{ending}")
    assert list(map(str, load_checks(tmp_path / f"rules.{ending}"))) == list(map(str, checks))


def test_a_date_parameter_picks_the_delivery_and_keeps_the_past(store, tmp_path):
    script = tmp_path / "rules.incql"
    script.write_text(f'param on = date("2026-01-01")\nquality {{ {KEEPS_UP} WHERE .on == on }}')
    data = pa.table({"on": [day(0)] * 9 + [day(1)] * 4})
    found = [run_script(script, data, {"on": day(n)}, history=store, period=day(n)) for n in (0, 1)]
    assert [each[0].status for each in found] == ["skipped", "failed"]


@pytest.mark.parametrize(
    "names", [("shop_2001.csv", "shop_2002.csv"), ("o_2026-01-01.csv", "o_2026-01-02.csv")]
)
def test_two_tables_of_one_run_keep_their_own_pasts(store, tmp_path, names):
    script = tmp_path / "rules.incql"
    script.write_text("".join(f'quality {{\nFROM read("{n}")\n{KEEPS_UP}\n}}\n' for n in names))
    for number, sizes in enumerate([(100, 10), (20, 10)]):
        for name, size in zip(names, sizes, strict=True):
            (tmp_path / name).write_text("x\n" + "1\n" * size)
        found = run_script(script, history=store, period=day(number))
    assert statuses(found) == ["failed", "passed"]


def test_two_date_parameters_are_two_filters(store, tmp_path):
    script = tmp_path / "rules.incql"
    checks = "\n".join(f"{KEEPS_UP} WHERE .on == {name}" for name in "ab")
    script.write_text(f"param a = today()\nparam b = today()\nquality {{\n{checks}\n}}")
    for number, size in enumerate([100, 20]):
        a, b = day(number), day(number - 7)
        data = pa.table({"on": [a] * size + [b] * 10})
        found = run_script(script, data, {"a": a, "b": b}, history=store, period=a)
    assert statuses(found) == ["failed", "passed"]


def test_the_past_of_another_table_with_the_same_name_stops_a_strict_run(nightly):
    nightly(0, {"sku": [1], "price": [2]}, "row_count(1)")
    found = nightly(1, rows(5, email="a"), KEEPS_UP)
    assert "history.other_table" in {each.code for each in found.diagnostics}
    assert gate(found, strict=True).outcome == "errored"
    assert gate(nightly(2, rows(5, phone="a"), KEEPS_UP), strict=True).outcome == "passed"


def test_a_run_with_no_value_does_not_switch_the_next_one_off(nightly):
    check = "max(.id) >= last_run(max(.id))"
    tables = [pa.table(rows(9)).slice(0, size) for size in (9, 0, 5)]
    found = [nightly(number, table, check)[0] for number, table in enumerate(tables)]
    assert addresses(found[2]) == [("max(.id)", ">= 8", "4")]


def test_tables_of_one_name_in_two_databases_keep_their_own_pasts(store, tmp_path):
    script, names = tmp_path / "rules.incql", ("east", "west")
    blocks = (
        f'quality {{\nFROM table("orders", connection="{n}")\n{KEEPS_UP}\n}}\n' for n in names
    )
    script.write_text("".join(blocks))
    connections = {name: f"sqlite:///{tmp_path / name}.db" for name in names}
    for number, sizes in enumerate([(100, 10), (20, 10)]):
        for name, size in zip(names, sizes, strict=True):
            with closing(sqlite3.connect(tmp_path / f"{name}.db")) as database:
                database.executescript(
                    "DROP TABLE IF EXISTS orders; CREATE TABLE orders (x INTEGER);"
                    f"INSERT INTO orders VALUES {', '.join(['(1)'] * size)}"
                )
        with Session(history=store, connections=connections) as session:
            found = run_script(script, session=session, period=day(number))
    assert statuses(found) == ["failed", "passed"]


def test_covers_leaves_no_past_for_the_count_of_its_first_value(session, tmp_path):
    table, history = pa.table({"s": ["a", "a", "a", "b"]}), tmp_path / "covers.db"

    def observed(item, period):
        checks = parse_quality(f"quality {{ {item} }}")
        return session.observe_quality(table, checks, history=history, period=period)[0]

    assert observed('covers(.s, ["a", "b"])', "2026-01-01").passed
    later = observed('count_if(.s in ["a"]) == last_run(count_if(.s in ["a"]))', "2026-01-02")
    assert later.status == "skipped"
