import datetime as dt
import secrets
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import DeclarationError, Session, col, not_null, render_report, row_count
from incql.functions import duration
from tests.support.iceberg import catalog_in, delete_by_value
from tests.support.servers import free_port, wait_for


@pytest.fixture
def on_trino(trino_host):
    with trino_host.session() as session:
        yield session


def test_its_own_types(on_trino):
    frame = on_trino.sql("""SELECT
        CAST('a' AS char(3)) AS padded,
        UUID '123e4567-e89b-12d3-a456-42661417400a' AS u,
        IPADDRESS '10.0.0.1' AS ip,
        JSON '{"k": [1, 2]}' AS j,
        MAP(ARRAY['x'], ARRAY[1.5]) AS m,
        CAST(ROW('Oslo', ARRAY[TINYINT '7']) AS ROW(city char(5), "a b" ARRAY(tinyint))) AS r,
        TIMESTAMP '2026-01-31 23:59:59.999999999' AS fine,
        TIMESTAMP '2026-02-01 00:30:00.123 Europe/Berlin' AS zoned,
        INTERVAL '36' HOUR AS span,
        X'00ff' AS bytes""")
    assert on_trino.collect(frame.drop("u", "j")).to_pylist() == [
        {
            "padded": "a",
            "ip": "10.0.0.1",
            "m": [{"key": "x", "value": Decimal("1.5")}],
            "r": {"city": "Oslo", "a b": [7]},
            "fine": "2026-01-31 23:59:59.999999999",
            "zoned": dt.datetime(2026, 1, 31, 23, 30, 0, 123_000, dt.UTC),
            "span": dt.timedelta(hours=36),
            "bytes": b"\0\xff",
        }
    ]
    checks = [
        col("u") == "123E4567-E89B-12D3-A456-42661417400A",
        col("j").field("k").length() == 2,
        col("r.city") == "Oslo",
        col("zoned").day() == 31,
        col("span") > duration("1d"),
        *map(not_null, ["m", "bytes"]),
    ]
    assert [each.status for each in on_trino.observe_quality(frame, checks)] == ["passed"] * 7


def test_names_and_a_missing_table(trino_host, on_trino):
    name = trino_host.create("SELECT 1 AS id")
    spellings = [name.upper(), name.removeprefix("memory."), name + "s", "no.such.t", "a.b.c.d"]
    found = [on_trino.observe_quality(on_trino.table(n), row_count(1))[0] for n in spellings]
    assert [[d.code for d in each.diagnostics] for each in found] == [
        [],
        [],
        ["source.not_found"],
        ["source.not_found"],
        ["table.name"],
    ]
    assert name.rpartition(".")[2] + "`" in str(found[2].diagnostics[0])


def test_a_refused_connection_shows_no_password():
    url = f"trino://reader:hunter2@127.0.0.1:{free_port()}/memory/default"
    with Session(engine=url) as session:
        found = session.observe_quality(session.table("t"), not_null("id"))
    assert found[0].diagnostics[0].code == "engine.connection"
    assert "hunter2" not in render_report(found, "json")
    with pytest.raises(DeclarationError, match="trino://user:password@host"):
        Session(engine="trino://")


def test_a_timeout_cancels_the_query(trino_host, on_trino):
    mark = f"m{secrets.token_hex(4)}"
    numbers = "UNNEST(sequence(1, 10000))"
    endless = on_trino.sql(
        f"SELECT a + b + c AS {mark} FROM {numbers} x(a), {numbers} y(b), {numbers} z(c)"
    )
    [found] = on_trino.observe_quality(endless, col(mark) > 0, timeout=4)
    assert found.diagnostics[0].code == "budget.timeout"
    running = f"FROM system.runtime.queries WHERE state = 'RUNNING' AND strpos(query, 'AS {mark} ')"
    wait_for(lambda: not trino_host.run(f"SELECT 1 {running} > 0 AND source = 'incql'"))


def test_a_query_cannot_pass_a_statement_on(on_trino):
    with pytest.raises(DeclarationError) as refusal:
        on_trino.sql("SELECT * FROM TABLE(shop.system.query(query => 'DELETE FROM t'))")
    assert refusal.value.code == "sql.refused"


@pytest.mark.parametrize("deletes", ["by value", "by position"])
def test_read_iceberg_sees_the_rows_that_trino_does(
    trino_host, on_trino, session, tmp_path, deletes
):
    rows = pa.table({"id": [1, 2, 3, 4], "shop": ["a", None, "b", "c"]})
    with closing(catalog_in(tmp_path)) as catalog:
        table = catalog.create_table("sales.orders", rows.schema)
        table.append(rows)
        if deletes == "by value":
            delete_by_value(table, shop=["b", None])
    name = trino_host.register(table, f"t{secrets.token_hex(6)}")
    if deletes == "by position":
        trino_host.run(f"DELETE FROM {name} WHERE id IN (2, 3)")
    assert sorted(on_trino.collect(on_trino.table(name))["id"].to_pylist()) == [1, 4]
    [found] = session.observe_quality(tmp_path / "sales" / "orders", col("id") < 0)
    assert [(each.row, each.observed) for each in found.violations] == [(0, "1"), (3, "4")]
