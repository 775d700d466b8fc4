"""`sql(…)` on every engine."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest

import incql
from incql import DeclarationError, col, functions, no_rows
from incql.sql.queries import UserQuery
from tests.engines.conftest import OTHER_ENGINES

ORDERS = pa.table(
    {
        "id": [1, 2, 3, 4],
        "total": pa.array(
            [Decimal("9.50"), Decimal("-1.25"), None, Decimal("-7.00")], pa.decimal128(9, 2)
        ),
        "note": ["it's", "a\\b ${x} :n %s", "'; drop table o; --", None],
        "day": [dt.date(2026, 3, day) for day in (1, 2, 8, 9)],
    }
)


@pytest.fixture(params=["duckdb", *OTHER_ENGINES])
def engine(request):
    return request.getfixturevalue(f"{request.param}_host")


def ids(session, frame):
    return sorted(session.collect(frame)["id"].to_pylist())


def test_no_rows_shows_each_row(engine):
    with engine.session() as session:
        orders = engine.load(ORDERS, session)
        text = "select id, total from o where total < :least -- :unbound ; x\n;"
        [failed] = session.observe_quality(session.sql(text, o=orders, least=0), [no_rows()])
        passed = session.observe_quality(session.sql(text, o=orders, least=-7), [no_rows()])
    assert (failed.status, failed.metric("violation_count")) == ("failed", 2)
    assert sorted((v.cells["id"], v.cells["total"]) for v in failed.violations) == [
        ("2", "-1.25"),
        ("4", "-7.00"),
    ]
    assert incql.gate(passed, strict=True).outcome == "passed"


def test_values_stay_values(engine):
    with engine.session(now="2026-03-09T12:00:00Z") as session:
        orders = engine.load(ORDERS, session)

        def where(condition, **values):
            return ids(
                session, session.sql(f"select id from o where {condition}", o=orders, **values)
            )

        assert where("note in :texts", texts=ORDERS["note"].to_pylist()[:3]) == [1, 2, 3]
        assert where("id in (:some) and 1 -:n = 3", some=[2, 4], n=-2) == [2, 4]
        assert where("day = :day or note = ':day'", day=functions.today() - 1) == [3]


def test_bindings_have_steps_and_may_be_queries(engine):
    with engine.session() as session:
        orders = engine.load(ORDERS, session)
        owed = orders.filter(col("total") < 0).select("id", debt=-col("total"))
        inner = session.sql(
            "with big as (select * from Owed where debt > 2) select * from big", owed=owed
        )
        outer = session.sql(
            "select o.* from o left join b on o.id = b.id where b.id is null", o=orders, b=inner
        )
        assert ids(session, outer) == [1, 2, 3]
        checks = [incql.references("id", inner, "id"), incql.not_null(incql.columns("t*"))]
        found = session.observe_quality(outer, checks)
        assert [each.metric("violation_count") for each in found] == [3, 1]


def test_a_fault_of_the_query_is_errored(engine):
    with engine.session() as session:
        orders = engine.load(ORDERS, session)
        for text, said in [("select totl from o", "totl"), ("select id, id from o", "two columns")]:
            [found] = session.observe_quality(session.sql(text, o=orders), [no_rows()])
            assert found.status == "errored" and said in found.diagnostics[0].message


@pytest.mark.parametrize(
    "text",
    [
        "select 1; select 2",
        "select 1 /* */ ; drop table o",
        "delete from o",
        "create table x as select 1",
        "copy o to 'out.csv'",
        "with gone as (delete from o returning *) select * from gone",
        "with x as (select 1) insert into o select * from x",
        "select * into copied from o",
        "select * from o for update",
        "select * from read_csv('orders.csv')",
        "select (select count(*) from read_parquet('orders.parquet'))",
        "select pg_read_file('orders.csv')",
        "select nextval('ids')",
        "",
    ],
)
def test_it_is_refused_before_anything_runs(engine, text):
    with engine.session() as session, pytest.raises(DeclarationError) as refusal:
        session.sql(text)
    assert refusal.value.code in ("sql.refused", "sql.invalid")


def test_a_call_that_the_parser_cannot_build():
    with pytest.raises(DeclarationError, match="cannot be read"):
        UserQuery("select date_trunc()", "spark", [], [], is_closed=True)


def test_spark_reads_no_path(spark_host):
    with spark_host.session() as session, pytest.raises(DeclarationError, match="the file"):
        session.sql("select * from csv.`orders.csv`")


def test_postgres_reads_its_own_tables_and_writes_nothing(postgres_host):
    name = postgres_host.create("id int", "values (1), (2)")
    postgres_host.run(
        f"create function wipe_{name}() returns int language sql "
        f"as 'delete from {name} returning id'"
    )
    with postgres_host.session() as session:
        assert ids(session, session.sql(f"select id::bigint from {name} where id > :n", n=1)) == [2]
        [found] = session.observe_quality(session.sql(f"select wipe_{name}() as id"), [no_rows()])
    assert found.status == "errored" and "read-only" in found.diagnostics[0].message
    assert postgres_host.run(f"select count(*) from {name}") == [(2,)]


def test_postgres_binds_its_own_types_as_they_are(postgres_host):
    name = postgres_host.create(
        "id int, j jsonb, u uuid, r int4range, ns numeric[], b bit(3), cs char(2)[]",
        """values (1, '{"k": 1}', gen_random_uuid(), '[1,5)', '{1.5}', '101', '{ab}'),
        (2, '{}', gen_random_uuid(), '[7,9)', '{}', '000', '{}')""",
    )
    text = f"""select o.id from o join {name} using (u) where o.j ->> 'k' = '1' and o.r @> 3
        and o.ns[1] > 1 and o.b = '101' and o.cs[1] = 'ab'"""
    with postgres_host.session() as session:
        assert ids(session, session.sql(text, o=session.table(name).filter(col("id") > 0))) == [1]
