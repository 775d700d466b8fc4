"""The store, in SQLite and PostgreSQL, and the commands around it."""

import json
import shutil
import sqlite3
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import pyarrow as pa
import pytest

from incql import Session, unique
from incql.history import database
from incql.history.timeline import read_timeline
from tests.cli.test_alerts import hook  # noqa: F401
from tests.history.conftest import day, rows

SAMPLE = Path(__file__).parent / "samples" / "version-1.sql"
RULES = """quality {
    unique(.id)
    row_count() >= 0.9 * last_run(row_count()) AS keeps_up
    schema_unchanged()
    no_anomaly(row_count())
}"""


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, store):
    if request.param == "sqlite":
        return str(store)
    import psycopg

    url, schema = request.getfixturevalue("postgres_url"), f"history_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"


@pytest.fixture
def check(incql_command, tmp_path):
    (tmp_path / "rules.incql").write_text(RULES)

    def run(number, count, *flags, header="id"):
        (tmp_path / "orders.csv").write_text("\n".join([header, *map(str, range(count))]))
        return incql_command("check", "rules.incql", "orders.csv", "--period", day(number), *flags)

    return run


def test_listing_accepting_and_pruning(check, incql_command, location):
    loads = [(10, "id"), (4, "id"), (4, "ID"), (4, "ID")]
    codes = [check(n, c, "--history", location, header=h).code for n, (c, h) in enumerate(loads)]
    assert codes == [0, 1, 1, 1]
    said = incql_command("history", location).out
    assert "    newly failing: keeps_up on orders.csv\n" in said
    assert "    fixed: keeps_up on orders.csv\n" in said
    assert said.endswith("failing since 2026-01-07: schema_unchanged on orders.csv\n")
    listed = json.loads(incql_command("history", location, "--format", "json").out)
    assert listed["runs"][0]["relations"] == {
        "orders.csv": {"tables": ["orders.csv"], "schema": {"id": "integer"}}
    }
    assert [run["summary"]["failed"] for run in listed["runs"]] == [0, 1, 1, 1]
    assert "nothing" in incql_command("history", "accept", location, "--select", "keeps_*").err
    accepted = incql_command("history", "accept", location, "--select", "relation:orders.csv")
    assert "accepted schema_unchanged" in accepted.out
    assert check(4, 4, "--history", location, header="ID").code == 0
    assert incql_command("history", "prune", location, "--keep", 2).out == "removed 3 runs\n"
    assert [run.record.period for run in read_timeline(location).runs] == [day(3), day(4)]


def test_eight_runs_record_at_once_in_a_new_store(location):
    together = Barrier(8)

    def run(number):
        with Session(history=location, period=day(number), threads=1) as session:
            together.wait()
            return session.observe_quality(pa.table(rows(3)), [unique("id")]).passed

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(run, range(8)))
    assert [run.record.period for run in read_timeline(location).runs] == list(map(day, range(8)))


def test_a_kill_while_writing_loses_no_earlier_run(check, location):
    check(0, 10, "--history", location)
    dies = (
        "import os, sys\n"
        "from incql.history.database import transaction\n"
        "with transaction(sys.argv[1], to_write=True) as database:\n"
        "    database.execute('DELETE FROM incql_runs')\n"
        "    database.execute('UPDATE incql_results SET metrics = ?', 'x' * 2_000_000)\n"
        "    os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", dies, location]).returncode == 9
    assert check(1, 4, "--history", location).code == 1
    assert len(read_timeline(location).runs) == 2


def test_the_first_format_opens_and_gains_a_table(check, store, monkeypatch):
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(SAMPLE.read_text())
    monkeypatch.setitem(database.TABLES, "incql_later", "x TEXT")
    with database.transaction(str(store)) as opened:
        assert opened.select("incql_later", "x") == []
    found = json.loads(check(2, 4, "--history", store, "--format", "json").out)["observations"]
    assert [each["status"] for each in found] == ["passed", "failed", "passed", "skipped"]
    assert [len(each.results) for each in read_timeline(str(store)).checks] == [3] * 4
    with database.transaction(str(store), to_write=True) as opened:
        assert opened.execute("INSERT INTO incql_later VALUES ('x')") == 1


def test_an_alert_is_sent_when_an_outcome_changes(check, store, hook):  # noqa: F811
    for number, count in enumerate([100, 100, 50, 20, 20, 20]):
        check(number, count, "--history", store, "--notify", hook.url)
    assert [post["text"].splitlines()[2] for post in hook.posts] == [
        "newly failing: keeps_up on orders.csv",
        "fixed: keeps_up on orders.csv",
    ]


def test_incql_toml_names_the_history_from_any_folder(check, incql_command, tmp_path, monkeypatch):
    config = 'checks_location = "rules.incql"\ninput = "orders.csv"\nhistory = "runs/h.db"'
    (tmp_path / "incql.toml").write_text(f"[run_configs.default]\n{config}")
    check(0, 10, "--history", "runs/h.db")
    (tmp_path / "orders.csv").write_text("id\n1\n")
    monkeypatch.chdir(tmp_path / "runs")
    assert incql_command("check").code == 1
    assert "2 runs of 4 checks" in incql_command("history").out


def test_the_page_of_trends_keeps_names_as_text(check, incql_command, tmp_path, store):
    (tmp_path / "rules.incql").write_text('quality { no_anomaly(row_count()).named("<b>x") }')
    for number in range(16):
        check(number, 100 if number < 15 else 10, "--history", store)
    assert incql_command("history", store, "--output", "trend.html").code == 0
    page = (tmp_path / "trend.html").read_text()
    assert "<b>x" not in page and "&lt;b&gt;x" in page
    assert "2026-01-20: 10, expected" in page and page.count('class="anomaly"') == 1


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["history"], "give a LOCATION"),
        (["history", "nowhere.db"], "does not exist"),
        (["history", "accept", "rules.incql"], "not a database"),
        (["history", "prune", "h.db"], "--before DATE or --keep N"),
        (["history", "h.db", "--keep", "1"], "goes with"),
        (["history", "accept", "h.db", "--select", "keeps_u"], "keeps_up"),
        (["history", "h.json", "--output", "h.json"], "is an input"),
        (
            ["check", "rules.incql", "orders.csv", "--history", "h.json", "--output", "h.json"],
            "input",
        ),
        (["check", "rules.incql", "orders.csv", "--period", "monday"], "must be a date"),
        (["check", "rules.incql", "orders.csv", "--history", "s3://b/h"], "neither a path"),
        (["history", "postgresql://me:s3cr3t@127.0.0.1:1/db"], "cannot be read"),
    ],
)
def test_mistakes_are_named(check, incql_command, words, said):
    check(0, 3, "--history", "h.db")
    shutil.copy("h.db", "h.json")
    finished = incql_command(*words)
    assert (finished.code, said in finished.err, "s3cr3t" in finished.err) == (2, True, False)
    assert len(read_timeline("h.json").runs) == 1


def test_no_report_replaces_a_history_in_the_home_folder(check, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert check(0, 5, "--history", "~/h.json").code == 0
    assert check(1, 5, "--history", "~/h.json", "--output", "h.json").code == 2
    assert len(read_timeline("~/h.json").runs) == 1
