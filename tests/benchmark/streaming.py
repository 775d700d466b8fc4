"""A streamed database's checks, against its driver's fetch of the same columns."""

import sys
import tempfile
from contextlib import contextmanager

import sqlalchemy as sa

from tests.benchmark.timing import in_turns
from tests.support.servers import running_mariadb, running_postgres

_NUMBERS = {
    "sqlite": "(WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < {0}) "
    "SELECT i FROM r) AS r",
    "mysql": "(SELECT seq AS i FROM seq_1_to_{0}) AS r",
    "postgresql": "generate_series(1, {0}) AS i",
}
_FETCH = """
import sys, sqlalchemy as sa
engine = sa.create_engine(sys.argv[1])
connection = engine.raw_connection().driver_connection
if engine.name == "mysql":
    cursor = connection.cursor(engine.dialect.loaded_dbapi.cursors.SSCursor)
else:
    cursor = connection.cursor(*["rows"] * (engine.name == "postgresql"))
cursor.execute("SELECT id, quantity, price, status, placed FROM incql_bench")
print(sum(map(len, iter(lambda: cursor.fetchmany(10_000) or None, None))))
"""
_CHECK = """
import sys, sqlalchemy as sa
from incql import Session, col, not_null, one_of, unique
with Session(engine=sa.create_engine(sys.argv[1])) as session:
    checks = [unique("id"), col("quantity") < 49, col("price") > 0, not_null("placed")]
    checks.append(one_of("status", ["open", "paid"]))
    found = session.observe_quality(session.table("incql_bench"), checks)
assert [each.status for each in found] == ["passed", "failed", "passed", "passed", "passed"]
print(found[0].metric("row_count"))
"""


def fill(url, rows):
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        for statement in (
            "CREATE TABLE incql_bench (id INTEGER PRIMARY KEY, quantity INTEGER, "
            "price DECIMAL(12, 2), status VARCHAR(10), placed DATE)",
            "INSERT INTO incql_bench SELECT i, i % 50, (i % 9973 + 1) / 100.0, "
            "CASE WHEN i % 3 = 0 THEN 'open' ELSE 'paid' END, '2026-01-31' "
            f"FROM {_NUMBERS[engine.name].format(rows)}",
        ):
            connection.execute(sa.text(statement))
    engine.dispose()


@contextmanager
def _sqlite():
    with tempfile.TemporaryDirectory() as folder:
        yield f"sqlite:///{folder}/bench.db"


@contextmanager
def _postgres():
    with running_postgres() as url:
        yield url.replace("postgresql:", "postgresql+psycopg:")


DATABASES = {"SQLite": _sqlite, "MariaDB": running_mariadb, "PostgreSQL": _postgres}


def print_ratios(scale, rounds, names=DATABASES):
    rows = round(5_000_000 * scale)

    def verify(name, printed):
        if printed.strip() != str(rows):
            raise SystemExit(f"{name} saw {printed} rows, not {rows}")

    print(f"| {rows:,} rows | The driver's fetch, in seconds | IncQL |\n| --- | --- | --- |")
    for name in names:
        with DATABASES[name]() as url:
            fill(url, rows)
            programs = {"the driver": _FETCH, "IncQL": _CHECK}
            commands = {who: [sys.executable, "-c", code, url] for who, code in programs.items()}
            driver, ours = in_turns(commands, rounds, verify).values()
        print(f"| {name} | {driver.seconds:.1f} ({driver.mebibytes:,.0f}) | {ours} |", flush=True)
    print()
