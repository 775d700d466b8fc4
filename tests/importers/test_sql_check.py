import pyarrow as pa
import pytest

from incql import DeclarationError, Session, col, gate, sql_check, unsupported
from incql.importers.queries import query_check
from incql.importers.rule_file import RuleFile, Table
from incql.storage import checks_from_dicts, checks_to_dicts

ORDERS = pa.table({"id": [1, 2, 3], "customer": [7, 7, 9], "total": [5, -1, 2]})
CUSTOMERS = {"customers": pa.table({"id": [7]})}
ORPHANS = "SELECT id FROM this WHERE customer NOT IN (SELECT id FROM c)"


def observed(*checks):
    return Session().observe_quality(ORDERS, list(checks), relations=CUSTOMERS)


def test_each_row_of_the_query_is_a_violation():
    [found] = observed(sql_check(ORPHANS, others={"c": "customers"}))
    assert (found.status, found.metric("violation_count")) == ("failed", 1)
    assert "3" in repr(found.violations[0])


def test_a_join_may_repeat_the_names_of_columns():
    joined = "SELECT * FROM this JOIN c ON customer = c.id WHERE total < 0"
    [found] = observed(sql_check(joined, others={"c": "customers"}))
    assert (found.status, found.metric("violation_count")) == ("failed", 1)


def test_a_condition_judges_the_result():
    count = "SELECT count(*) AS n FROM this"
    checks = (sql_check(count, col("n") == 3), sql_check(count, col("n") > 3))
    tolerant = sql_check("SELECT * FROM this WHERE total < 0").tolerate(rows=1)
    assert [each.status for each in observed(*checks, tolerant)] == ["passed", "failed", "passed"]


@pytest.mark.parametrize(
    "query", ["DELETE FROM this", "SELECT * FROM read_csv('x.csv'), this", "SELECT 1", ORPHANS]
)
def test_a_query_that_may_not_run_errors_its_own_check(query):
    sound = sql_check("SELECT * FROM this WHERE false")
    assert [each.status for each in observed(sql_check(query), sound)] == ["errored", "passed"]


def test_its_rows_are_not_the_relations_to_hand_on():
    with pytest.raises(DeclarationError, match="not the relation's own"):
        Session().violations(ORDERS, sql_check("SELECT * FROM this"))


def test_both_kinds_are_stored():
    checks = [sql_check(ORPHANS, col("id") > 0, others={"c": "customers"}), unsupported("why")]
    assert checks_from_dicts(checks_to_dicts(checks)) == checks


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ('select * from "shop"."main"."orders" where orders.total < 0', 1),
        ("with orders as (select * from shop.main.orders where id > 1) select * from orders", 2),
        ("with orders as (select 1 id) select id from main.orders except from orders", 2),
        ("select * from orders o anti join customers c on o.customer = c.id", 1),
    ],
)
def test_a_query_finds_the_tables_of_its_rule_file(query, rows):
    file = RuleFile("rules.yml", {})
    file.declare(Table("orders", location="shop.main.orders"))
    file.declare(Table("customers"))
    [found] = observed(query_check(file, "orders", query))
    assert found.metric("violation_count") == rows


@pytest.mark.parametrize(
    ("query", "rows", "other_rows", "said"),
    [
        ("SELECT * FROM this JOIN c USING (id) WHERE id < 0", 1, 1, []),
        ("SELECT * FROM this JOIN c USING (id) WHERE id < 0", 0, 1, ["sql.no_rows"]),
        ("SELECT * FROM this JOIN c USING (id) WHERE id < 0", 1, 0, ["other.empty"]),
        ("SELECT * FROM this, c WHERE total < 0", 1, 1, ["check.only_nulls"]),
        ("SELECT 1 FROM this, c GROUP BY c.id HAVING sum(total) < 0", 1, 1, ["check.only_nulls"]),
    ],
)
def test_a_query_with_nothing_to_judge_does_not_pass_a_strict_run(query, rows, other_rows, said):
    table = pa.table({"id": [1], "total": pa.nulls(1, pa.int64())}).slice(0, rows)
    other = {"other": pa.table({"id": [1]}).slice(0, other_rows)}
    found = Session().observe_quality(
        table, sql_check(query, others={"c": "other"}), relations=other
    )
    assert [each.code for each in found[0].diagnostics] == said
    assert gate(found, strict=True).outcome == ("errored" if said else "passed")
