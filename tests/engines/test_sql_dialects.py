"""A condition in an engine's dialect means what that engine makes of it."""

import datetime as dt

import pyarrow as pa
import pytest

from incql import Session, sql_condition
from tests.engines.hosts import PostgresHost

TABLE = pa.table(
    {
        "a": [7, -7, 6, None],
        "x": [7.0, 1.0, 2.5, 0.5],
        "s": ["a_c", "Abc", "12-x", None],
        "d": [dt.date(2024, 1, 31), dt.date(2024, 2, 29), dt.date(2023, 12, 1), None],
    }
)
CONDITIONS = [
    "a / 2 = 3",
    "a / 2 = -3",
    "x / 2 > 3.2",
    r"s LIKE 'a\_c'",
    "s ~* '^a'",
    "s !~ '[0-9]'",
    "substring(s, 0, 2) = 'a'",
    "split_part(s, '-', 2) = 'x'",
    "concat(s, a) = ''",
    """(concat('{"k": ', x, '}')::jsonb ->> 'k')::numeric > 2""",
    "x::numeric > 2.4",
    "date_trunc('quarter', d) = '2024-01-01'",
    "d + interval '1 year 1 month' = date '2025-02-28'",
    "date_part('month', d) = 2",
    "d > to_date('20240201', 'YYYYMMDD')",
    "x > lag(x) OVER (ORDER BY x DESC) - 2",
]
AGGREGATES = "mode() WITHIN GROUP (ORDER BY a) = -7 AND var_samp(a) = 61 AND corr(a, x) > 0.7"


def test_conditions(postgres_url):
    server = PostgresHost(postgres_url)
    with server.connection, Session() as session:
        server.run("CREATE TEMP TABLE given (n int, a bigint, x float8, s text, d date)")
        for place, row in enumerate(TABLE.to_pylist()):
            values = [place, *row.values()]
            server.connection.execute("INSERT INTO given VALUES (%s, %s, %s, %s, %s)", values)
        checks = [sql_condition(each, "postgresql") for each in (*CONDITIONS, AGGREGATES)]
        *of_rows, of_all = session.observe_quality(TABLE, checks)
        for sql, observation in zip(CONDITIONS, of_rows, strict=True):
            truths = [each for (each,) in server.run(f"SELECT {sql} FROM given ORDER BY n")]
            assert observation.status in ("passed", "failed"), (sql, observation.diagnostics)
            rows = [place for place, truth in enumerate(truths) if truth is False]
            assert [each.row for each in observation.violations] == rows, sql
        assert server.run(f"SELECT {AGGREGATES} FROM given") == [(True,)]
        assert of_all.passed, of_all.diagnostics


OF_TRINO = [
    "a / 2 = 3",
    r"s LIKE 'a\_c'",
    "regexp_like(s, '[0-9]')",
    "greatest(a, 0) > 0 AND least(a, x) < 7",
    "split_part(s, '-', 2) <> 'x'",
    "regexp_extract(s, '[0-9]+') <> '12'",
    "concat(s, '!') = 'Abc!'",
    "CAST(x AS DECIMAL) = 3",
    "day_of_week(d) = 4",
    "date_trunc('quarter', d) = DATE '2024-01-01'",
    "date_diff('month', d, DATE '2024-03-28') = 1",
    "date_add('day', 1, d) + INTERVAL '1' MONTH = DATE '2024-03-01'",
    "cardinality(split(s, '-')) = 2 AND contains(split(s, '-'), 'x')",
    "element_at(split(s, '-'), -1) = 'x'",
    "x > lag(x) OVER (ORDER BY a DESC) - 2",
]


@pytest.mark.xdist_group("trino")
def test_conditions_of_trino(trino_host, session):
    name = trino_host.store(TABLE.append_column("n", pa.array(range(4))), "conditions")
    truths = trino_host.run(f"SELECT {', '.join(OF_TRINO)} FROM {name} ORDER BY n")
    found = session.observe_quality(TABLE, [sql_condition(each, "trino") for each in OF_TRINO])
    for sql, observation, column in zip(OF_TRINO, found, zip(*truths, strict=True), strict=True):
        rows = [place for place, truth in enumerate(column) if truth is False]
        assert rows, sql
        assert [each.row for each in observation.violations] == rows, (sql, observation.diagnostics)
