import json
import secrets
import signal
import subprocess
import sys
import traceback
from decimal import Decimal

import pyarrow as pa
import pytest
import sqlalchemy as sa

from incql import (
    IncqlError,
    Session,
    between,
    col,
    gate,
    matches,
    not_null,
    one_of,
    references,
    unique,
)
from incql.session.session import runner_of
from tests.support.servers import free_port, wait_for

PASSWORD = "hunter2"


@pytest.fixture
def pg(postgres_host):
    return postgres_host


def observe(pg, table, checks, **options):
    with pg.session() as session:
        return session.observe_quality(session.table(table), checks, **options)


def test_addresses_use_the_primary_key_and_have_no_row(pg):
    table = pg.create("a int, b text, n int, PRIMARY KEY (b, a)", "VALUES (2,'x',-2), (1,'x',-1)")
    [observation] = observe(pg, table, [between("n", 0)])
    assert [(v.row, list(v.key.items()), v.observed) for v in observation.violations] == [
        (None, [("b", "x"), ("a", "1")], "-1"),
        (None, [("b", "x"), ("a", "2")], "-2"),
    ]


def test_names(pg):
    schema = f"S{secrets.token_hex(4)}"
    pg.run(f'CREATE SCHEMA "{schema}"')
    for name, rows in [("orders", 1), ("Orders", 2), ('a.b""; %s', 3)]:
        pg.run(f'CREATE TABLE "{schema}"."{name}" AS SELECT generate_series(1, {rows}) AS "%s A"')

    def rows(name):
        return observe(pg, f"{schema}.{name}", [not_null("%s A")])[0].metric("row_count")

    assert list(map(rows, ["orders", "Orders", "ORDERS", '"a.b""; %s"'])) == [1, 2, 1, 3]
    [missing] = observe(pg, f"{schema}.ordres", [not_null("n")])
    assert missing.status == "errored"
    assert "did you mean" in missing.diagnostics[0].message
    with pytest.raises(IncqlError, match="a table is named like"):
        pg.session().table("a..b")


def test_a_numeric_may_be_nan_or_have_any_digits(pg):
    table = pg.create(
        "sized numeric(5, 2), free numeric, huge numeric",
        "VALUES ('NaN', 0.10000000000000000001, 1e40), (0.1, 'Infinity', 1), (1, 0.1, NULL)",
    )
    checks = [col("sized") >= 0.1, col("free") <= 0.1, col("huge") > 0, not_null("huge")]
    sized, free, huge, present = observe(pg, table, checks)
    assert (sized.metric("violation_count"), sized.metric("nan_count")) == (1, 1)
    assert free.metric("violation_count") == 2
    assert huge.status == "errored"
    assert "38 digits" in huge.diagnostics[0].message
    assert present.metric("violation_count") == 1


def test_text_compares_by_code_point_whatever_its_collation(pg):
    pg.run(
        "CREATE COLLATION IF NOT EXISTS blind "
        "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    pg.run("DROP TYPE IF EXISTS size CASCADE; CREATE TYPE size AS ENUM ('small', 'large')")
    table = pg.create(
        "s text COLLATE blind, e size, j json, u uuid",
        "VALUES ('a', 'small', '{}', gen_random_uuid()), ('A', 'large', '{}', gen_random_uuid())",
    )
    checks = [
        unique("s"),
        col("s") < "B",
        col("e") > "small",
        unique("j"),
        matches("u", "[0-9a-f-]+"),
    ]
    assert [o.metric("violation_count") for o in observe(pg, table, checks)] == [0, 1, 1, 2, 0]


def test_a_role_that_may_only_select_and_has_odd_settings(pg):
    table = pg.create("s text, d date", r"VALUES ('a\b', '2026-01-02')")
    secret = pg.create("n int")
    role = f"r{secrets.token_hex(4)}"
    pg.run(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON {table} TO {role}")
    pg.run(f"ALTER ROLE {role} SET standard_conforming_strings = off")
    pg.run(f"ALTER ROLE {role} SET DateStyle = German")
    with Session(engine=pg.engine.replace("postgres@", f"{role}@")) as session:
        checks = [
            one_of("s", ["a\\b"]),
            col("d").year() == 1,
            references("s", session.table(secret), "n"),
        ]
        listed, dated, denied = session.observe_quality(session.table(table), checks, key="d")
    assert [o.status for o in (listed, dated, denied)] == ["passed", "failed", "errored"]
    assert dated.violations[0].key == {"d": "2026-01-02"}
    assert "permission denied" in denied.diagnostics[0].message


def test_a_run_sees_one_snapshot_and_cannot_write(pg):
    table = pg.create("n int", "VALUES (-1), (-2)")
    with pg.session() as session:
        runner_of(session).progress = lambda step: (
            "addresses" in step and pg.run(f"DELETE FROM {table}")
        )
        overflows = col("n") * (2**63 - 1) < 0
        errored, failed = session.observe_quality(session.table(table), [overflows, col("n") > 0])
    assert pg.run(f"SELECT count(*) FROM {table}") == [(0,)]
    assert errored.status == "errored"
    assert failed.metric("violation_count") == len(failed.violations) == 2
    pg.run(f"CREATE SEQUENCE {table}_s; CREATE VIEW {table}_v AS SELECT nextval('{table}_s') AS n")
    [writes] = observe(pg, f"{table}_v", [col("n") > 0])
    assert "read-only transaction" in writes.diagnostics[0].message


def sleepers(pg, view):
    return pg.run(
        "SELECT pid FROM pg_stat_activity "
        f"WHERE wait_event = 'PgSleep' AND query LIKE '%{view}%' AND pid <> pg_backend_pid()"
    )


@pytest.fixture
def slow_view(pg):
    name = f"v{secrets.token_hex(4)}"
    pg.run(f"CREATE VIEW {name} AS SELECT 1 AS n FROM pg_sleep(300)")
    return name


def test_a_timeout_cancels_the_query_on_the_server(pg, slow_view):
    [observation] = observe(pg, slow_view, [not_null("n")], timeout=1)
    assert (observation.status, observation.diagnostics[0].code) == ("skipped", "budget.timeout")
    assert not sleepers(pg, slow_view)


def test_a_timeout_ends_the_wait_for_a_lock(pg):
    table = pg.create("n int")
    with pg.connection.transaction():
        pg.run(f"LOCK TABLE {table}")
        [observation] = observe(pg, table, [not_null("n")], timeout=0.5)
    assert observation.diagnostics[0].code == "budget.timeout"


def test_ctrl_c_cancels_the_query_on_the_server(pg, slow_view, tmp_path):
    (tmp_path / "s.incql").write_text("quality { not_null(.n) }")
    command = [sys.executable, "-m", "incql", "check", "s.incql", slow_view, "--engine", pg.engine]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(lambda: sleepers(pg, slow_view))
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
    assert not sleepers(pg, slow_view)


def test_a_lost_connection_is_errored_and_the_next_run_connects_again(pg):
    table, name = pg.create("n int", "VALUES (1)"), secrets.token_hex(4)
    end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
    end += f"WHERE application_name = '{name}'"
    with Session(engine=f"{pg.engine}?application_name={name}") as session:
        runner_of(session).progress = lambda step: "checking" in step and pg.run(end)
        lost = session.observe_quality(session.table(table), [not_null("n"), unique("n")])
        assert {(o.status, o.diagnostics[0].code) for o in lost} == {
            ("errored", "engine.connection")
        }
        runner_of(session).progress = lambda _: None
        assert session.observe_quality(session.table(table), [unique("n")])[0].status == "passed"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/db",
        "postgresql://me@127.0.0.1:{port}/db?password={secret}",
        "postgresql://me:{secret}%zz@127.0.0.1:{port}/db",
        "postgresql://me:x@{secret}@127.0.0.1:{port}/db",
        "postgresql://me:{secret}/x@127.0.0.1:{port}/db",
        "postgresql://me:{secret}@127.0.0.1:{port}/db?nonsense=1",
        "mysql://me:{secret}@127.0.0.1:{port}/db",
    ],
)
def test_the_password_is_never_printed(url, incql_command, tmp_path):
    url = url.format(secret=PASSWORD, port=free_port())
    (tmp_path / "s.incql").write_text("quality { not_null(.n) }")
    done = incql_command("check", "s.incql", "orders", "--engine", url, "--format", "json")
    assert done.code == 2
    assert PASSWORD not in done.out + done.err
    with pytest.raises(IncqlError) as caught, Session(engine=url) as session:
        session.collect(session.table("orders"))
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_url_in_the_place_of_the_data_is_not_printed(incql_command, tmp_path):
    (tmp_path / "s.incql").write_text("quality { not_null(.n) }")
    done = incql_command("check", "s.incql", f"postgresql://me:{PASSWORD}@127.0.0.1/db")
    assert (done.code, "--engine" in done.err) == (2, True)
    assert PASSWORD not in done.out + done.err


def test_the_command_line_takes_a_table_and_the_usual_variables(
    pg, incql_command, tmp_path, monkeypatch
):
    table = pg.create("id int PRIMARY KEY, n int", "VALUES (7, NULL)")
    for name in ("host", "port", "user"):
        monkeypatch.setenv(f"PG{name.upper()}", str(getattr(pg.connection.info, name)))
    (tmp_path / "s.incql").write_text("quality { not_null(.n) }")
    done = incql_command(
        "check", "s.incql", f"public.{table}", "--engine", "postgresql://", "--format", "json"
    )
    [observation] = json.loads(done.out)["observations"]
    assert (done.code, observation["violations"][0]["key"]) == (1, {"id": "7"})


@pytest.mark.parametrize("name", ['"a/b*"', "public.json"])
def test_a_table_may_be_named_like_a_file(pg, incql_command, tmp_path, name):
    pg.run(f"CREATE TABLE {name} AS SELECT 1 AS n")
    (tmp_path / "s.incql").write_text("quality { not_null(.n) }")
    assert incql_command("check", "s.incql", name, "--engine", pg.engine).code == 0


def plan_of(pg, sql):
    return "\n".join(line for (line,) in pg.run(f"EXPLAIN {sql}"))


def test_200_row_checks_cost_one_scan(pg):
    table = pg.create("n int", "SELECT generate_series(1, 1000)")
    observations = observe(pg, table, [col("n") > -bound for bound in range(200)])
    [execution] = (each for each in observations.executions if each.rows)
    assert (plan_of(pg, execution.sql).count("Scan on"), execution.rows) == (1, 1)


def test_more_counts_than_a_select_list_holds(pg):
    table = pg.create("n int", "VALUES (0)")
    observations = observe(pg, table, [col("n") >= -bound for bound in range(900)])
    assert {o.status for o in observations} == {"passed"}


def test_keys_in_which_null_matches_are_joined_by_hash_or_merge(pg):
    table = pg.create("g int, n bigint", "SELECT i % 7, i % 9000 FROM generate_series(1, 20000) i")
    pg.run(f"ANALYZE {table}")
    observations = observe(pg, table, [unique("n").grouped_by("g"), unique("g", 0).grouped_by("n")])
    plans = [plan_of(pg, execution.sql) for execution in observations.executions]
    assert any("Join" in plan for plan in plans)
    assert not any("Nested Loop" in plan for plan in plans)
    assert max(execution.rows for execution in observations.executions) <= 10


def test_a_table_belongs_to_its_session_s_engine(pg, session):
    table, local = pg.create("n int"), pa.table({"n": [1]})
    with pg.session() as remote, Session(engine=f"{pg.engine}?dbname=template1") as other:
        observations = [
            *session.observe_quality(local, [references("n", remote.table(table), "n")]),
            *other.observe_quality(remote.table(table), [not_null("n")]),
        ]
    assert {(o.status, o.diagnostics[0].code) for o in observations} == {
        ("errored", "engine.mixed")
    }


def test_collect_keeps_types_and_digits(pg):
    table = pg.create("n numeric, i smallint", "VALUES (1.5, 1), (0.125, NULL)")
    with pg.session() as session:
        assert session.collect(session.table(table).sort("n")).to_pydict() == {
            "n": [Decimal("0.125"), Decimal("1.5")],
            "i": [None, 1],
        }
        with pytest.raises(IncqlError, match="a session on Spark"):
            session.to_native(session.table(table))


def reader(pg, grants):
    role = f"r{secrets.token_hex(4)}"
    pg.run(f"CREATE ROLE {role} LOGIN; GRANT {grants} TO {role}")
    return pg.engine.replace("postgres@", f"{role}@")


@pytest.mark.parametrize("is_streamed", [False, True])
def test_row_security_gives_a_warning_that_a_strict_gate_minds(pg, is_streamed):
    table = pg.create("n int", "VALUES (1), (-1)")
    pg.run(
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON {table} USING (n > 0);"
        f"CREATE VIEW {table}_v WITH (security_invoker) AS SELECT * FROM {table}"
    )
    url = reader(pg, f"SELECT ON {table}, {table}_v")
    engine = sa.create_engine(url.replace(":", "+psycopg:", 1), poolclass=sa.NullPool)
    with Session(engine=engine if is_streamed else url) as session:
        query = session.sql(f"SELECT n FROM {table}")
        for relation in (session.table(table), session.table(f"{table}_v"), query):
            found = session.observe_quality(relation, [col("n") > 0])
            assert found.diagnostics[0].code == "source.row_security"
            assert (found.passed, gate(found, strict=True).outcome) == (True, "errored")
    assert observe(pg, table, [col("n") > 0]).diagnostics == []


def test_inet_and_money(pg):
    table = pg.create(
        "ip inet, net cidr, price money",
        "VALUES ('10.0.0.1', '10.0.0.0/8', 1234.56), ('10.0.0.1/24', NULL, -0.1), (NULL, NULL, 0)",
    )
    checks = [one_of("ip", ["10.0.0.1"]), matches("net", r"10\.0\.0\.0/8"), col("price") >= 0]
    *found, total = observe(pg, table, [*checks, col("price").sum() == Decimal("1234.46")])
    assert [[v.observed for v in o.violations] for o in found] == [["10.0.0.1/24"], [], ["-0.10"]]
    assert total.status == "passed"


def test_grants_on_the_checked_columns_suffice(pg):
    table = pg.create("id int PRIMARY KEY, n numeric, pay numeric", "VALUES (1, -1, NULL)")
    checks = [col("n") > 0, col("pay") > 0, not_null("pay"), col("pay").is_null(), unique("pay")]
    with Session(engine=reader(pg, f"SELECT (n) ON {table}")) as session:
        granted, *denied = session.observe_quality(session.table(table), checks, whole_rows=True)
    assert [(v.key, v.whole_row) for v in granted.violations] == [(None, {"n": "-1"})]
    assert {(o.status, o.diagnostics[0].code) for o in denied} == {("errored", "engine.denied")}
    assert all("`pay`" in each.diagnostics[0].message for each in denied)


def test_violations_have_the_granted_columns(pg, incql_command, tmp_path):
    table = pg.create("id int PRIMARY KEY, n int, pay int", "VALUES (1, -1, 5)")
    (tmp_path / "s.incql").write_text("quality { .n > 0 AS positive }")
    engine = ("--engine", reader(pg, f"SELECT (id, n) ON {table}"))
    assert incql_command("check", "s.incql", table, *engine, "--violations", "v.csv").code == 1
    head, row = (tmp_path / "v.csv").read_text().splitlines()
    assert head.endswith('"observed","id","n"')
    assert row.endswith('"1","-1"')


def test_violations_that_cannot_be_fetched_leave_the_verdicts(pg, incql_command, tmp_path):
    table = pg.create("n int", "VALUES (0)")
    pg.run(f"CREATE VIEW {table}_shares AS SELECT n, 1 / n AS share FROM {table}")
    (tmp_path / "s.incql").write_text("quality { .n > 0 AS positive }")
    flags = ("--engine", pg.engine, "--violations", "v.csv", "--fail-on", "never")
    done = incql_command("check", "s.incql", f"{table}_shares", *flags)
    assert (done.code, "1 failed" in done.out, "division by zero" in done.err) == (2, True, True)


def test_behind_pgbouncer(pg, pgbouncer_url, incql_command, tmp_path):
    table, store = pg.create("n int", "VALUES (1)"), f"{pgbouncer_url}?table=pooled_rules"
    for least in range(3):
        checks = "".join(f".n > {-least - n}\n" for n in range(12))
        (tmp_path / "s.incql").write_text(f"quality {{\n{checks}}}")
        assert incql_command("rules", "save", "s.incql", store).code == 0
        assert incql_command("check", store, table, "--engine", pgbouncer_url).code == 0


def test_a_url_that_names_the_driver_runs_on_the_server(pg):
    table = pg.create("n int", "VALUES (1)")
    with Session(engine=pg.engine.replace(":", "+psycopg:", 1), max_fetch=0) as session:
        assert session.observe_quality(session.table(table), [unique("n")]).passed
