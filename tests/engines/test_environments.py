"""Run configs that name a database, and projects that start from one."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.servers import free_port

SUITE = "param least = 0\nquality { WARN .n > least }"


@pytest.fixture
def project(tmp_path, incql_command):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE customers (id INTEGER PRIMARY KEY, n INTEGER);"
            'CREATE TABLE "order lines" (id INTEGER PRIMARY KEY, customer_id INTEGER);'
            "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 60) "
            "INSERT INTO customers SELECT i, i FROM r;"
            'INSERT INTO "order lines" SELECT 100 + id, id % 30 + 1 FROM customers;'
        )

    def write(settings, suite=SUITE):
        (tmp_path / "s.incql").write_text(suite)
        (tmp_path / "incql.toml").write_text(settings)

    return write


CONFIG = '[run_configs.default]\nchecks_location = "s.incql"\ninput = "customers"\n'


def test_a_run_config_takes_what_the_flags_do(project, incql_command, tmp_path, monkeypatch):
    project(
        f'{CONFIG}engine = "sqlite:///${{env.SHOP}}.db"\nparams = {{ least = "${{env.LEAST}}" }}\n'
        'fail_on = "warning"\nformat = "json"\noutput = "out/report.md"\n'
        'violations = "out/rows.csv"\nmax_reports = "${env.LEAST}"\nstrict = "${env.STRICT}"\n'
    )
    for name, value in {"SHOP": "shop", "LEAST": "2", "STRICT": "true"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    done = incql_command("check")
    [observation] = json.loads(done.out)["observations"]
    assert (done.code, [v["observed"] for v in observation["violations"]]) == (1, ["1", "2"])
    assert "Failed" in (tmp_path / "out" / "report.md").read_text()
    assert len((tmp_path / "out" / "rows.csv").read_text().splitlines()) == 3
    overridden = incql_command("check", "--param", "least=0", "--format", "text")
    assert (overridden.code, overridden.out[:6]) == (0, "passed")


def test_a_missing_variable_is_named_and_stops_only_what_needs_it(project, incql_command):
    project(
        '[connections]\nshop = "sqlite:///shop.db"\ncrm = "${env.NO_CRM}"\n'
        f"{CONFIG.replace('customers', 'shop:customers')}"
        '[run_configs.prod]\nchecks_location = "s.incql"\nengine = "${env.NO_URL}"\n'
    )
    assert incql_command("check").code == 0
    assert incql_command("check", "s.incql", "shop:customers").code == 0
    prod, crm = (
        incql_command("check", *words)
        for words in (["--run-config", "prod"], ["--data", "DATA=crm:customers"])
    )
    assert (prod.code, "`engine`" in prod.err, "NO_URL" in prod.err) == (2, True, True)
    assert (crm.code, "NO_CRM" in crm.out) == (2, True)


def test_an_empty_variable_is_no_database(project, incql_command, monkeypatch):
    project(f'{CONFIG}engine = "${{env.HIDDEN_URL}}"\n')
    monkeypatch.setenv("HIDDEN_URL", "")
    done = incql_command("check")
    assert (done.code, "`${env.HIDDEN_URL}`, which is empty" in done.err) == (2, True)
    assert incql_command("lint").code == 0


@pytest.mark.parametrize("line", ['fail_on = "${env.URL}"', 'params = { least = "${env.URL}" }'])
def test_a_url_under_the_wrong_key_shows_no_password(project, incql_command, monkeypatch, line):
    project(f"{CONFIG}{line}\n")
    monkeypatch.setenv("URL", "postgresql://me:hunter2@127.0.0.1/db")
    done = incql_command("check", "--format", "json", "--debug")
    assert (done.code, "me:***@" in done.err, "hunter2" in done.out + done.err) == (2, True, False)


def test_a_password_of_any_characters_logs_in_and_reaches_no_output(
    project, incql_command, mariadb_host, tmp_path, monkeypatch
):
    table, password = mariadb_host.create("n int", "VALUES (1)"), "hunter2@/%:#?"
    mariadb_host.run(
        f"CREATE USER checker IDENTIFIED BY '{password}'", f"GRANT SELECT ON {table} TO checker"
    )
    url = mariadb_host.engine.replace("root@", "checker:${env.SECRET}@")
    outputs = 'output = ["r.html", "r.json", "r.xml"]\n'
    project(f'{CONFIG.replace("customers", table)}engine = "{url}"\n{outputs}')
    for given, code in ((password, 0), ("hunter2", 2)):
        monkeypatch.setenv("SECRET", given)
        done = incql_command("check", "--debug")
        written = "".join(path.read_text() for path in tmp_path.glob("r.*"))
        assert (done.code, "hunter2" in done.out + done.err + written) == (code, False)


@pytest.mark.parametrize("engine", ["${env.NO_URL}", "postgresql://me@127.0.0.1:{port}/db"])
def test_lint_needs_no_connection(project, incql_command, engine):
    suite = """quality {
        unique(.id)
        references(.id, sql("SELECT id::int FROM sales.orders"), .id)
        references(.n, table("people", connection="crm"), .id)
    }"""
    settings = f'{CONFIG}engine = "{engine.replace("{port}", str(free_port()))}"\n'
    project(settings, suite)
    done = incql_command("lint")
    assert (done.code, "not checked: the columns of customers" in done.err) == (0, True), done.out
    project(settings, suite.replace("unique", "uniqe"))
    assert "uniqe" in incql_command("lint").out


def test_init_writes_a_suite_for_each_table(project, incql_command, tmp_path):
    done = incql_command("init", "--engine", "sqlite:///shop.db", "main")
    assert done.code == 0, done.err
    suites = sorted(path.name for path in Path("checks").iterdir())
    assert suites == ["customers.incql", "order_lines.incql"]
    assert "references(.customer_id, customers" in Path("checks", suites[1]).read_text()
    for command in (["check"], ["lint"], ["lint", f"checks/{suites[0]}"], ["fmt", "--check", "."]):
        assert incql_command(*command).code == 0, command
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("DELETE FROM customers WHERE id = 3")
    assert incql_command("check").code == 1
    again = incql_command("init", "--engine", "sqlite:///shop.db")
    assert (again.code, "exists already" in again.err) == (2, True)


def test_init_keeps_the_password_out_and_names_a_table_that_it_cannot_read(
    incql_command, postgres_host, monkeypatch
):
    postgres_host.run(
        "CREATE SCHEMA starter; CREATE TABLE starter.open AS SELECT 1 AS n;"
        "CREATE TABLE starter.closed (n int); CREATE ROLE starter LOGIN;"
        "CREATE VIEW starter.broken AS SELECT 1 / (n - 1) AS q FROM starter.open;"
        'CREATE TABLE starter."Open" (n int); CREATE TABLE starter.partly (n int, m int);'
        "GRANT USAGE ON SCHEMA starter TO starter; GRANT SELECT (n) ON starter.partly TO starter;"
        'GRANT SELECT ON starter.open, starter."Open", starter.broken TO starter'
    )
    url = postgres_host.engine.replace("postgres@", "starter:hunter2@")
    empty = incql_command("init", "--engine", url, "nowhere")
    assert (empty.code, "has no table" in empty.err, list(Path().iterdir())) == (2, True, [])
    done = incql_command("init", "--engine", url, "starter")
    assert re.findall(r"left out starter\.(\w+)", done.err) == ["broken", "closed", "partly"]
    assert "set INCQL_ENGINE" in done.out
    assert sorted(path.stem.lower() for path in Path("checks").iterdir()) == ["open", "open_1"]
    assert "hunter2" not in Path("incql.toml").read_text()
    monkeypatch.setenv("INCQL_ENGINE", url)
    assert incql_command("check").code == 0
