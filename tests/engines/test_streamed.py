"""Databases with no dialect of ours, on real SQLite, MariaDB and PostgreSQL."""

import json
import secrets
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import (
    IncqlError,
    Session,
    between,
    col,
    covers,
    no_rows,
    not_null,
    one_of,
    parse_quality,
    references,
    row_count,
    unique,
)
from incql.engines.streamed import urls
from incql.session.session import runner_of
from tests.engines.test_cases import relation, without_order
from tests.support.cases import all_cases, evidence
from tests.support.servers import free_port, wait_for


def observe(host, table, checks, **options):
    with host.session() as session:
        return session.observe_quality(session.table(table), checks, **options)


def moved(observations):
    return sum(each["rows_moved"] for each in observations.sources.values())


def codes(observations):
    return [(each.status, each.diagnostics[0].code) for each in observations]


def test_the_case_files(streamed, tmp_path, python_kinds):
    wrong, tried = [], 0
    for case in all_cases():
        stored = [each.arrow() for each in case.tables if each.columns is not None]
        if not stored or not all(map(streamed.can_hold, stored)):
            continue
        with streamed.session(**case.options) as session:
            relations = {t.name: relation(streamed, t, session, tmp_path) for t in case.tables}
            run = session.observe_quality_pair if case.is_pair else session.observe_quality
            found = run(*map(relations.get, case.checked), parse_quality(case.block(), **relations))
        for check, observation in zip(case.checks, found, strict=True):
            gives, tried = without_order(check.gives), tried + 1
            said = [each.code for each in observation.diagnostics]
            if evidence(observation, gives) != gives and "check.no_order" not in said:
                wrong.append((case.name, check.script, evidence(observation, gives), gives, said))
    assert not wrong, "\n".join(map(str, wrong))
    assert tried > 150


def test_no_digit_is_lost(streamed):
    exact = Decimal(
        "1234567.891" if streamed.name == "sqlite" else "12345678901234567890.123456789"
    )
    table = pa.table(
        {
            "i": [2**63 - 1, -(2**63), None],
            "d": pa.array([exact, None, 0], pa.decimal128(30, 9)),
            "x": [0.1 + 0.2, 1e-300, None],
            "f": pa.array([1234567.0, 0.5, None], pa.float32()),
            "s": ["é😀 ", "", None],
            "b": [True, False, None],
            "day": [date(1, 1, 1), date(9999, 12, 31), None],
            "at": [datetime(2026, 1, 31, 8, 0, 0, 1), datetime(2026, 1, 1), None],
            "t": [time(23, 59, 59, 999_999), time(), None],
        }
    )
    with streamed.session() as session:
        assert session.collect(streamed.load(table, session)).to_pylist() == table.to_pylist()


def test_addresses_carry_the_primary_key_and_only_needed_columns_move(streamed):
    table = streamed.create(
        "a int, b varchar(5), n int, other int, PRIMARY KEY (b, a)",
        "VALUES (2, 'x', -2, 0), (1, 'x', -1, 0), (3, 'y', 1, 0)",
    )
    found = observe(streamed, table, [between("n", 0)])
    assert [(v.row, list(v.key.items()), v.observed) for v in found[0].violations] == [
        (None, [("b", "x"), ("a", "1")], "-1"),
        (None, [("b", "x"), ("a", "2")], "-2"),
    ]
    assert not any("other" in each.sql for each in found.executions)
    [note] = found.diagnostics
    assert (note.code, note.message.split(" from ")[0]) == (
        "rows.moved",
        f"3 rows of {table} moved",
    )


def strays(observation):
    return {v.key["id"]: v.observed for v in observation.violations}


def test_what_does_not_fit_a_sqlite_column_is_a_stray(sqlite_host):
    table = sqlite_host.create(
        "id INTEGER PRIMARY KEY, n INTEGER, x REAL, day DATE, ok BOOLEAN",
        "VALUES (1, 5, 1, '2026-01-31', 1), (2, 'five', 'a lot', '2026-02-30', 2), "
        "(3, 1.5, NULL, 'soon', 0), (4, x'00ff', 2.5, NULL, NULL)",
    )
    checks = [col("n") > 0, col("x") > 0, col("day") > date(2000, 1, 1), col("ok") | ~col("ok")]
    assert list(map(strays, observe(sqlite_host, table, checks))) == [
        {"2": "five", "3": "1.5", "4": "x'00ff'"},
        {"2": "a lot"},
        {"2": "2026-02-30", "3": "soon"},
        {"2": "2"},
    ]
    [found] = observe(sqlite_host, table, checks[:1])
    said = [each.message for each in found.diagnostics if each.code == "source.strays"]
    assert said == ["3 values do not fit `n`, whose type is integer"]


def test_a_stray_after_many_clean_batches(sqlite_host):
    numbers = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 9000)"
    table = sqlite_host.create(
        "id INTEGER PRIMARY KEY, n INTEGER", f"{numbers} SELECT i, iif(i = 5000, '-', i) FROM r"
    )
    [found] = observe(sqlite_host, table, [col("n") > 1])
    assert (strays(found), found.metric("row_count")) == ({"1": "1", "5000": "-"}, 9000)


def test_what_does_not_fit_a_mariadb_column_is_a_stray(mariadb_host):
    table = mariadb_host.create(
        "id int PRIMARY KEY, day date, at datetime, t time, ok boolean, u bigint unsigned, "
        "wide decimal(60, 0)",
        f"VALUES (1, '2026-01-31', '2026-01-31', '08:00', 1, {2**64 - 1}, {10**50}), "
        "(2, '0000-00-00', '2026-00-10', '100:00', 2, 0, 1)",
    )
    checks = [col(n) > date(2000, 1, 1) for n in ("day", "at")]
    checks += [col("t") > time(1), col("ok"), col("u") == 2**64 - 1, col("wide") > 0]
    *found, wide = observe(mariadb_host, table, checks)
    cells = ["0000-00-00", "2026-00-10 00:00:00", "100:00:00", "2", "0"]
    assert list(map(strays, found)) == [{"2": cell} for cell in cells]
    assert codes([wide]) == [("errored", "number.too_many_digits")]


def test_postgres_infinity_and_nan(streamed_postgres_host):
    host = streamed_postgres_host
    table = host.create(
        "id int PRIMARY KEY, day date, n numeric, ip inet",
        "VALUES (1, '2026-01-31', 0.10000000000000000001, '10.0.0.1'), "
        "(2, 'infinity', 'NaN', NULL)",
    )
    checks = [col("day") > date(2000, 1, 1), col("n") > 0.1, col("ip") == "10.0.0.1"]
    assert list(map(strays, observe(host, table, checks))) == [{"2": "infinity"}, {"2": "NaN"}, {}]


START = datetime(2026, 1, 1)
EVENTS = pa.table(
    {
        "id": range(240),
        "day": [None if n == 7 else (START + timedelta(hours=n)).date() for n in range(240)],
        "at": [START + timedelta(hours=n, microseconds=n % 2) for n in range(240)],
        "s": [["eu", "EU", "eu ", "us", None][n % 5] for n in range(240)],
        "n": [None if n % 11 == 0 else n % 7 for n in range(240)],
    }
)
# Each with the most rows that may move for it.
FILTERS = {
    '.day == date("2026-01-03")': 24,
    ".day == today() - 1": 24,
    '.day >= "2026-01-09"': 48,
    '.day == "2026-01-03" and lower(.s) == "eu"': 25,
    '.at >= "2026-01-03" and .at < "2026-01-04"': 48,
    '.at <= "2026-01-02T01:00:00"': 48,
    '.at > "2026-01-10T01:00:00"': 24,
    '.s == "eu"': 144,
    '.s != "eu"': 240,
    '.s < "a"': 240,
    ".id in [3, 5] or .id > 237": 4,
    ".id < 2.5": 240,
    "not (.n == 1)": 240,
    ".n is null": 240,
    ".id == -1": 0,
}


@pytest.mark.parametrize("timezone", ["UTC", "Pacific/Auckland"])
def test_filters_go_to_the_server_and_change_no_answer(streamed, timezone):
    def facts(observations):
        return [(o.status, o.metrics, {str(v.key) for v in o.violations}) for o in observations]

    options = {
        "now": datetime(2026, 1, 5, 13, tzinfo=UTC),
        "timezone": timezone,
        "max_reports": 300,
    }
    with streamed.session(**options) as session, Session(**options) as local:
        table = streamed.load(EVENTS, session)
        for condition, most in FILTERS.items():
            scoped = "".join(f"{each} WHERE {condition}\n" for each in (".n > 2", "mean(.n) > 3"))
            checks = parse_quality(f"quality {{\n{scoped}row_count(240)\n}}")
            found = session.observe_quality(table, checks, key="id")
            assert facts(found) == facts(local.observe_quality(EVENTS, checks, key="id")), condition
            assert moved(found) <= most + 48 * (timezone != "UTC"), condition


def test_a_filter_step_goes_to_the_server(streamed):
    with streamed.session() as session:
        day = streamed.load(EVENTS, session).filter(col("day") == date(2026, 1, 3))
        found = session.observe_quality(day, [row_count(24, 24), unique("id")])
    assert (found.passed, moved(found)) == (True, 24)


def test_a_filter_from_the_first_day_to_the_last(sqlite_host):
    name = sqlite_host.create("at datetime", "VALUES ('2026-01-01 08:00:00')")
    ever = (col("at") >= datetime(1, 1, 1)) & (col("at") < datetime(9999, 12, 31))
    with sqlite_host.session(timezone="Europe/Berlin") as session:
        assert session.observe_quality(session.table(name).filter(ever), [row_count(1, 1)]).passed


def test_a_long_list_keeps_no_scope_from_the_server(sqlite_host):
    name = sqlite_host.create("id int, n int", "VALUES (1, 1), (2, 2), (3, 3)")
    scope = (col("id") == 2) & col("n").is_in(range(600))
    checks = [kind("n", range(600)).where(scope) for kind in (one_of, covers)]
    with sqlite_host.session() as session:
        listed, covered = found = session.observe_quality(session.table(name), checks)
    assert (listed.metric("checked_count"), covered.metric("observed"), moved(found)) == (1, 1, 1)


def test_a_scope_does_not_narrow_the_relation_that_is_referred_to(sqlite_host):
    name = sqlite_host.create("id int, parent int", "VALUES (1, NULL), (2, 1)")
    with sqlite_host.session() as session:
        table = session.table(name)
        check = references("parent", table, "id").where(col("id") == 2)
        assert session.observe_quality(table, [check]).passed


@pytest.mark.parametrize(("kind", "stray"), [("sqlite", "31.1.2026"), ("mariadb", "0000-00-00")])
def test_a_filter_hides_no_stray(request, kind, stray):
    host = request.getfixturevalue(f"{kind}_host")
    table = host.create(
        "id int PRIMARY KEY, day date",
        f"VALUES (1, '2026-01-31'), (2, '{stray}'), (3, '2026-01-01')",
    )
    found = observe(host, table, [(col("id") > 0).where(col("day") == date(2026, 1, 31))])
    assert (strays(found[0]), moved(found)) == ({"2": stray}, 2)


def test_a_split_has_the_rows_that_are_out_of_scope(sqlite_host, incql_command, tmp_path):
    table = sqlite_host.create("id int, n int", "VALUES (1, -1), (2, -1), (3, 1)")
    (tmp_path / "s.incql").write_text("quality { QUARANTINE .n > 0 WHERE .id == 1 }")
    parts = ("--accepted", "good.csv", "--quarantined", "bad.csv")
    done = incql_command("run", "s.incql", table, "--engine", sqlite_host.engine, *parts)
    assert (done.code, (tmp_path / "good.csv").read_text()) == (0, "id,n\n2,-1\n3,1\n")


def test_max_fetch(streamed):
    table = streamed.create("n int", "VALUES (1), (2), (3)")
    assert observe(streamed, table, [unique("n")], max_fetch=3).passed
    refused = observe(streamed, table, [unique("n")], max_fetch=2)
    assert (codes(refused), refused.diagnostics) == ([("errored", "budget.max_fetch")], [])
    assert observe(streamed, table, [row_count(3, 3)], max_fetch=0).passed
    with streamed.session(max_fetch=2) as session:
        query, small = session.sql(f"SELECT * FROM {table}"), pa.table({"n": [1]})
        found = session.observe_quality(small, [references("n", query, "n"), unique("n")])
    assert [each.status for each in found] == ["errored", "passed"]


def test_one_transaction_covers_a_run(streamed):
    if streamed.name == "sqlite":
        streamed.run("PRAGMA journal_mode = WAL")
    orders, customers = (streamed.create("n int", "VALUES (1)") for _ in "12")
    with streamed.session() as session:
        runner_of(session).progress = lambda step: (
            step == f"fetching the rows of {orders}" and streamed.run(f"DELETE FROM {customers}")
        )
        check = references("n", session.table(customers), "n")
        assert session.observe_quality(session.table(orders), [check]).passed
    assert streamed.run(f"SELECT count(*) FROM {customers}") == [(0,)]


def test_sql_runs_on_the_server_with_bound_values(streamed):
    table = streamed.create("id int, s varchar(20), day date", "VALUES (1, 'a:b%', '2026-01-31')")
    text = f"SELECT id, s FROM {table} WHERE s = 'a:b%' AND s <> :s AND day = :day AND id IN :ids"
    with streamed.session() as session:
        query = session.sql(text, s="\\' OR 1=1 -- ", day=date(2026, 1, 31), ids=[1, 2])
        assert session.collect(query).to_pylist() == [{"id": 1, "s": "a:b%"}]
        assert session.observe_quality(query, [no_rows()])[0].status == "failed"
        assert session.observe_quality(
            session.sql(f"{text} AND id = 2", s="", day=date.max, ids=[1]), [no_rows()]
        ).passed
        bound = session.sql(
            "SELECT id + n AS sum FROM t, u", t=session.table(table), u=pa.table({"n": [2]})
        )
        assert session.collect(bound).to_pylist() == [{"sum": 3}]
        with pytest.raises(IncqlError, match="one SELECT"):
            session.sql(f"DELETE FROM {table}")


def test_views_and_odd_names(streamed):
    quote = "`" if streamed.name == "mariadb" else '"'
    name = f"V.{secrets.token_hex(4)} %s:x"
    streamed.run(f"CREATE VIEW {quote}{name}{quote} AS SELECT 1 AS {quote}a %s:b{quote}")
    [found] = observe(streamed, f'"{name}"', [col("a %s:b") == 1])
    assert (found.status, found.diagnostics) == ("passed", [])


def test_a_database_of_which_only_sqlalchemy_knows(sqlite_host, monkeypatch):
    monkeypatch.delitem(urls._SERVERS, "sqlite")
    name = sqlite_host.store(EVENTS, "events", ["id"])
    found = observe(sqlite_host, name, [(col("n") > 0).where(col("id") < 15)])
    assert (strays(found[0]), moved(found)) == ({"7": "0", "14": "0"}, 15)
    assert codes(observe(sqlite_host, name, [unique("n")], max_fetch=239)) == [
        ("errored", "budget.max_fetch")
    ]


def test_a_missing_table_errors_only_its_own_checks(streamed):
    table = streamed.create("n int", "VALUES (1)")
    with streamed.session() as session:
        checks = [references("n", session.table(f"{table}s"), "n"), not_null("n")]
        missing, other = session.observe_quality(session.table(table), checks)
    assert (codes([missing]), other.status) == ([("errored", "source.not_found")], "passed")
    assert f"did you mean `{table}`" in missing.diagnostics[0].message


def test_a_sqlite_file_that_is_not_there_is_not_made(tmp_path):
    with Session(engine=f"sqlite:///{tmp_path}/gone.db") as session:
        found = session.observe_quality(session.table("t"), [not_null("n")])
    assert (codes(found), list(tmp_path.iterdir())) == ([("errored", "engine.connection")], [])


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("snowflake://me:hunter2@127.0.0.1/db", "pip install snowflake-sqlalchemy"),
        ("mssql+pyodbc://me:hunter2@127.0.0.1/db", "pip install pyodbc"),
        ("nonsense://me:hunter2@127.0.0.1/db", "check the URL's spelling"),
    ],
)
def test_a_missing_driver_names_what_to_install(url, advice):
    with pytest.raises(IncqlError) as caught:
        Session(engine=url)
    assert advice in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_refused_login_errors_only_its_own_checks(mariadb_url, incql_command, tmp_path):
    (tmp_path / "t.csv").write_text("n\n1\n")
    (tmp_path / "s.incql").write_text(
        'quality {\nunique(.n)\nreferences(.n, table("t", connection="shop"), .n)\n}'
    )
    wrong = mariadb_url.replace("root@", "root:hunter2@")
    for url in (wrong, f"mysql://me:hunter2@127.0.0.1:{free_port()}/db", f"{wrong}?nonsense=1"):
        connection = ("--connection", f"shop={url}")
        done = incql_command("check", "s.incql", "t.csv", *connection, "--format", "json")
        own, other = json.loads(done.out)["observations"]
        assert (own["status"], other["diagnostics"][0]["code"]) == ("passed", "engine.connection")
        assert "hunter2" not in done.out + done.err


def test_a_lost_connection(mariadb_host):
    table = mariadb_host.create("n int", "VALUES (1)")
    others = (
        "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND db = 'test'"
    )

    def kill(step):
        for (number,) in mariadb_host.run(others) if step.startswith("fetching") else ():
            mariadb_host.run(f"KILL {number}")

    with mariadb_host.session() as session:
        runner_of(session).progress = kill
        lost = session.observe_quality(session.table(table), [unique("n")])
        assert codes(lost) == [("errored", "engine.connection")]
        runner_of(session).progress = lambda _: None
        assert session.observe_quality(session.table(table), [unique("n")]).passed


def test_a_timeout_stops_the_server(mariadb_host):
    name = f"v{secrets.token_hex(4)}"
    mariadb_host.run(f"CREATE VIEW {name} AS SELECT SLEEP(300) AS n")
    assert codes(observe(mariadb_host, name, [col("n") >= 0], timeout=1)) == [
        ("skipped", "budget.timeout")
    ]
    asleep = "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'"
    wait_for(lambda: not mariadb_host.run(asleep))
