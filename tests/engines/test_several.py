"""Relations of several engines in one run."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import (
    IncqlError,
    Session,
    col,
    cross_relation_rows_equal,
    no_drift,
    not_null,
    parse_quality,
    python_check,
    references,
    unique,
)
from incql.checks.registry import DEFINED_KINDS
from tests.engines.test_differential import facts
from tests.support.random_suites import KINDS, PAIR_KINDS, random_suite
from tests.support.random_tables import NOW, altered, random_table


@pytest.fixture
def pg(postgres_host):
    return postgres_host


def moved(observations):
    notes = (each.message for each in observations.diagnostics if each.code == "rows.moved")
    return sum(int(each.split()[0].replace(",", "")) for each in notes)


def test_aggregates_are_compared_without_moving_rows(pg, tmp_path):
    table = pg.create("n int", "SELECT generate_series(1, 1000)")
    (tmp_path / "t.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1, 1000)))
    checks = parse_quality(
        "quality {\ncross_relation_row_count_equal()\ncross_relation_equal(min(.n), min(.n))\n}"
    )
    with pg.session(max_fetch=0) as session:
        found = session.observe_quality_pair(tmp_path / "t.csv", session.table(table), checks)
    assert [each.status for each in found] == ["failed", "passed"]
    assert (found[0].metric("left_row_count"), found[0].metric("right_row_count")) == (999, 1000)
    assert {each.engine for each in found.executions} == {"duckdb", "postgresql"}


def test_references_to_a_file_move_keys_and_the_offending_rows(pg):
    rows = "SELECT i, CASE WHEN i IN (7, 70) THEN 99 ELSE i % 5 END FROM generate_series(1, 5000) i"
    orders = pg.create("id int PRIMARY KEY, customer int", rows)
    with Session(connections={"shop": pg.engine}) as session:
        check = references("customer", pa.table({"id": range(5)}), "id")
        found = session.observe_quality(session.table(orders, connection="shop"), [check])
    assert (found[0].metric("violation_count"), found[0].metric("row_count")) == (2, 5000)
    assert [(v.key["id"], v.observed) for v in found[0].violations] == [("7", "99"), ("70", "99")]
    assert 0 < moved(found) < 20


def test_references_to_a_large_table_move_only_the_keys_that_match(pg, tmp_path):
    customers = pg.create("id int", "SELECT generate_series(1, 5000)")
    (tmp_path / "new.csv").write_text("customer\n1\n2\n9999\n")
    with pg.session() as session:
        check = references("customer", session.table(customers), "id")
        found = session.observe_quality(tmp_path / "new.csv", [check])
    assert [(v.line, v.observed) for v in found[0].violations] == [(4, "9999")]
    assert moved(found) <= 3


def test_rows_of_two_servers(pg, mariadb_host):
    table = pa.table(
        {
            "id": [1, 2, 3],
            "total": pa.array([Decimal("0.10"), None, 3], pa.decimal128(30, 2)),
            "x": [0.1, 1e300, None],
            "day": [date(2026, 1, 31), None, None],
            "at": pa.array([datetime(2026, 1, 31, 8, tzinfo=UTC)] * 3, pa.timestamp("us", "UTC")),
            "s": ["a", "b", "c"],
        }
    )
    changed = table.set_column(5, "s", pa.array(["a", "B", "c"]))
    with pg.session(connections={"old": mariadb_host.engine}) as session:
        theirs = session.table(mariadb_host.store(changed, "copied"), connection="old")
        ours, check = pg.load(table, session), cross_relation_rows_equal("id")
        [found] = session.observe_quality_pair(ours, theirs, [check])
        [refused] = session.observe_quality_pair(ours, theirs, [check], max_fetch=5)
    assert [(v.key, v.column, v.observed) for v in found.violations] == [({"id": "2"}, "s", "B")]
    assert refused.diagnostics[0].code == "budget.max_fetch"


@pytest.mark.parametrize("seed", range(6))
def test_random_suites_across_engines_give_the_answers_of_one(pg, seed):
    random = Random(seed)
    table = random_table(random, size=24)
    tables = table.arrow(), altered(random, table).arrow()
    suite = random_suite(random, size=6, kinds={"references": KINDS["references"]})
    pairs = random_suite(random, kinds=PAIR_KINDS)

    def observed(session, own, other):
        found = [
            *session.observe_quality(own, suite, relations={"other": other}),
            *session.observe_quality_pair(own, other, pairs),
        ]
        return [facts(each, has_order=False) for each in found]

    with pg.session(now=NOW, max_reports=100) as session:
        spread = list(tables)
        spread[seed % 2] = pg.load(tables[seed % 2], session)
        assert observed(session, *spread) == observed(session, *tables)


def test_steps_and_queries_across_engines(pg, tmp_path):
    name = pg.create("id int, n int", "VALUES (1, 10), (2, 20)")
    labels = pa.table({"id": [2], "label": ["two"]})
    with Session(connections={"shop": pg.engine}) as session:
        table = session.table(name, connection="shop")
        joined = table.join(labels, "id", "id", join_type="inner").select("n", "label")
        query = session.sql("SELECT n, label FROM t JOIN l USING (id)", t=table, l=labels)
        for frame in (joined, query):
            assert session.collect(frame).to_pylist() == [{"n": 20, "label": "two"}]
        there = session.sql(f"SELECT n FROM {name} WHERE n::text ~ '^2'", connection="shop")
        session.write_parquet(there, tmp_path / "out.parquet")
        plan = session.explain(table, [unique("id"), references("id", labels, "id")])
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [{"n": 20}]
    assert "spans engines" in plan


def test_a_filter_chooses_partitions_under_a_database_engine(pg, tmp_path):
    for day in (1, 2):
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table({"n": [day]}), tmp_path / f"day={day}" / "part.parquet")
    with pg.session() as session:
        second = session.read(tmp_path, hive_partitioning=True).filter(col("day") == 2)
        assert session.observe_quality(second, [col("n") == 2]).passed


@pytest.mark.parametrize("kind", ["postgres", "sqlite", "duckdb"])
def test_features_on_a_named_connection(request, kind, tmp_path):
    @python_check(elementwise=True)
    def is_even(n):
        return n % 2 == 0

    statements = ["CREATE TABLE featured (id int PRIMARY KEY, n int)"]
    statements.append("INSERT INTO featured VALUES (1, 2), (2, 3), (3, 4)")
    if kind == "duckdb":
        given = duckdb.connect().execute(";".join(statements))
    else:
        host = request.getfixturevalue(f"{kind}_host")
        given, _ = host.engine, list(map(host.run, statements))
    try:
        with Session(connections={"shop": given}) as session:
            table = session.table("featured", connection="shop")
            session.save_baseline(table, tmp_path / "before.parquet")
            checks = [is_even("n"), no_drift("n", session.read(tmp_path / "before.parquet"))]
            odd, drift = session.observe_quality(table, checks, whole_rows=True)
            [hidden] = session.observe_quality(table, [col("n") < 4], redact=True)
            accepted, *_ = session.split_quality(table, [(col("n") < 4).quarantine()])
            assert session.collect(accepted).num_rows == 2
            assert session.profile(table).n_rows == 3
            days = [{"history": tmp_path / "past.db", "period": f"2026-01-0{n}"} for n in (1, 2)]
            same = parse_quality("quality { sum(.n) == last_run(sum(.n)) }")
            statuses = [session.observe_quality(table, same, **day)[0].status for day in days]
    finally:
        del DEFINED_KINDS["is_even"]
    assert [v.whole_row for v in odd.violations] == [{"id": "2", "n": "3"}]
    assert (drift.metric("distance"), hidden.violations[0].observed) == (0, None)
    assert statuses == ["skipped", "passed"]


def test_a_connection_that_is_not_named_errors_only_its_own_checks(pg):
    local = pa.table({"n": [1]})
    with Session(connections={"shop": pg.engine}) as session:
        checks = [references("n", session.table("t", connection="shp"), "n"), not_null("n")]
        unknown, own = session.observe_quality(local, checks)
        with pytest.raises(IncqlError, match="takes a name") as caught:
            session.table("t", connection="postgresql://me:hunter2@127.0.0.1/db")
    assert (unknown.diagnostics[0].hint, own.status) == ("did you mean `shop`?", "passed")
    assert "hunter2" not in str(caught.value)


def test_a_timeout_stops_a_named_connection(pg):
    pg.run("CREATE OR REPLACE VIEW asleep AS SELECT 1 AS n FROM pg_sleep(300)")
    with Session(connections={"shop": pg.engine}, timeout=1) as session:
        [found] = session.observe_quality(
            session.table("asleep", connection="shop"), [col("n") > 0]
        )
    assert found.diagnostics[0].code == "budget.timeout"


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite", "duckdb"])
def test_violations_are_appended_to_a_table(request, kind, incql_command, tmp_path):
    def run(sql):
        if kind != "duckdb":
            return host.run(sql)
        with duckdb.connect(url) as connection:
            return connection.execute(sql).fetchall()

    host = None if kind == "duckdb" else request.getfixturevalue(f"{kind}_host")
    url = host.engine if host else str(tmp_path / "shop.duckdb")
    run("CREATE TABLE to_check (id int PRIMARY KEY, s varchar(20))")
    run("INSERT INTO to_check VALUES (1, 'ok'), (2, 'it''s é'), (3, NULL)")
    (tmp_path / "s.incql").write_text('quality {\n.s == "ok" AS is_ok\nnot_null(.s) AS filled\n}')
    command = ("check", "s.incql", "shop:to_check", "--connection", f"shop={url}", "--violations")
    assert [incql_command(*command, "shop:failing").code for _ in "12"] == [1, 1]
    rows = run("SELECT check_name, column_name, observed, cells FROM failing ORDER BY 1")
    assert [(*row[:3], json.loads(row[3])) for row in rows[::2]] == [
        ("filled", "s", None, {"id": "3", "s": None}),
        ("is_ok", "s", "it's é", {"id": "2", "s": "it's é"}),
    ]
    assert run("SELECT count(*), count(DISTINCT run_id) FROM failing") == [(4, 2)]

    # It takes the first check's row and refuses the second's, so it must end with neither.
    run("CREATE TABLE picky AS SELECT * FROM failing WHERE 1 = 0")
    run("CREATE UNIQUE INDEX one_a_run ON picky (run_started)")
    refused = incql_command(*command, "shop:picky")
    assert (refused.code, run("SELECT count(*) FROM picky")) == (2, [(0,)])
    assert "nothing was appended to `picky`" in refused.err
    for done in (refused, incql_command("run", *command[1:], "shop:picky")):
        assert (done.code, "2 failed" in done.out) == (2, True), done.out + done.err


def test_a_files_amounts_and_clock_times_meet_a_table(pg, tmp_path):
    table = pg.create(
        "id int, pay numeric(9, 2), most interval, written text",
        "VALUES (1, 1200.50, '9h'::interval, '$9.00'), (2, -7.25, '10h', '$10.00')",
    )
    (tmp_path / "t.csv").write_text('id,paid,worked\n1,"$1,200.50",9:30\n2,($7.25),9:45\n')
    with pg.session() as session:
        file, stored = session.read(tmp_path / "t.csv"), session.table(table)
        joined = session.observe_quality(
            stored.join(file, "id"),
            parse_quality("quality {\n.paid == .pay\n.worked <= .most\n}"),
        )
        sums = session.observe_quality_pair(
            file, stored, parse_quality("quality { cross_relation_equal(sum(.paid), sum(.pay)) }")
        )
        [text] = session.observe_quality(stored, col("written") > 0)
    assert [each.metric("violation_count") for each in joined] == [0, 1]
    # A database's text has no reader to say what it means, so it is no number.
    assert (sums[0].status, text.status) == ("passed", "failed")
