"""A DuckDB file, or the caller's own connection, as the database."""

import os

import duckdb
import pyarrow as pa
import pytest

from incql import IncqlError, Session, col, not_null, references, unique

_SHOP = """
    CREATE SCHEMA marts;
    CREATE TABLE marts.orders (id int PRIMARY KEY, total int, code varchar COLLATE NOCASE);
    INSERT INTO marts.orders VALUES (1, 5, 'a'), (2, -1, 'A');
    CREATE VIEW refunds AS FROM marts.orders WHERE total < 0;
"""


@pytest.fixture
def path(tmp_path):
    with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
        connection.execute(_SHOP)
    return tmp_path / "warehouse.duckdb"


@pytest.fixture(params=["file", "connection"])
def shop(request, path):
    if request.param == "file":
        with Session(engine=path) as session:
            yield session
    else:
        with duckdb.connect(path) as connection, Session(engine=connection) as session:
            yield session


def test_tables_and_views(shop):
    orders = shop.table("marts.orders")
    negative, codes = shop.observe_quality(orders, [col("total") > 0, unique("code")])
    assert ([v.key for v in negative.violations], codes.status) == ([{"id": "2"}], "passed")
    assert shop.collect(shop.table("REFUNDS").select("id")).to_pylist() == [{"id": 2}]
    [missing] = shop.observe_quality(shop.table("orders"), [not_null("id")])
    assert missing.diagnostics[0].hint == "did you mean `marts.orders`?"


def test_a_table_beside_a_file(shop, tmp_path):
    (tmp_path / "ids.csv").write_text("id\n1\n")
    check = references("id", shop.read(tmp_path / "ids.csv"), "id")
    [found] = shop.observe_quality(shop.table("marts.orders"), [check])
    assert [v.observed for v in found.violations] == ["2"]


def test_sql_sees_the_database_and_no_file(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ids.csv").write_text("id\n1\n")
    text = "SELECT o.id FROM marts.orders o JOIN refunds USING (id) WHERE o.total < :least"
    assert shop.collect(shop.sql(text, least=0)).to_pylist() == [{"id": 2}]
    for text in ("FROM 'ids.csv'", "FROM ids.csv", "FROM read_csv('ids.csv')"):
        with pytest.raises(IncqlError):
            shop.collect(shop.sql(text))


def test_a_failed_query_stops_no_other_check(shop):
    checks = [col("total") * (2**126) * 4 > 0, not_null("id")]
    found = shop.observe_quality(shop.table("marts.orders"), checks)
    assert found[1].status == "passed"
    assert found[0].status != "passed"


def test_the_file_is_only_read_and_is_free_between_runs(path, incql_command):
    before = path.read_bytes(), os.listdir(path.parent)
    with Session(engine=str(path)) as session:
        assert session.observe_quality(session.table("refunds"), [unique("id")]).passed
        assert (path.read_bytes(), os.listdir(path.parent)) == before
        with duckdb.connect(path) as writer:
            writer.execute("UPDATE marts.orders SET total = -1")
        assert session.collect(session.table("refunds")).num_rows == 2
    (path.parent / "s.incql").write_text("quality { .total > 0 }")
    assert incql_command("check", "s.incql", "marts.orders", "--engine", path.name).code == 1


@pytest.mark.parametrize("content", [None, b"no database"])
def test_a_file_that_is_missing_or_damaged(tmp_path, content):
    path = tmp_path / "x.duckdb"
    if content:
        path.write_bytes(content)
    with Session(engine=path) as session:
        checks = [references("n", session.table("t"), "n"), unique("n")]
        other, own = session.observe_quality(pa.table({"n": [1]}), checks)
    assert (other.diagnostics[0].code, own.status) == ("engine.connection", "passed")
    assert path.exists() == bool(content)


def test_another_database_s_table_is_not_taken_for_its_own(shop):
    with duckdb.connect() as connection, Session(engine=connection) as other:
        check = references("id", other.table("refunds"), "id")
        [found] = shop.observe_quality(shop.table("refunds"), [check])
    assert found.diagnostics[0].code == "engine.mixed"


def test_a_connection_is_left_as_it_was():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'; SET integer_division = true; BEGIN")
        connection.execute(
            "CREATE TEMP TABLE t AS SELECT 1 AS n, TIMESTAMPTZ '2026-01-01 23:00Z' AS seen"
        )
        with Session(engine=connection) as session:
            checks = [col("n") / 2 == 0.5, col("seen").day() == 1]
            assert session.observe_quality(session.table("t"), checks).passed
        settings = "SELECT current_setting('TimeZone'), n / 2 FROM t"
        assert connection.execute(settings).fetchall() == [("Asia/Tokyo", 0)]
        connection.execute("COMMIT")
