"""`sql(…)` in scripts, and what the embedded engine lets a query see."""

import pyarrow as pa
import pytest

import incql
from incql import DeclarationError, no_rows
from incql.ir.errors import PlanError
from incql.sql.column_lists import column_types
from incql.sql.parse import expression_from_sql

TABLE = pa.table({"id": [1, 2, 3], "n": [5, 4, 6]})
SCRIPT = """\
param least = 0
orders = read_csv("orders.csv")
quality {
    FROM sql_file("tests/negative.sql", o=orders, least=least)
    no_rows()
}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/negative.sql").write_bytes(
        b"\xef\xbb\xbf-- Nothing is owed.\r\nselect *\r\nfrom o\r\nwhere total < :least;\r\n"
    )
    (tmp_path / "orders.csv").write_text("id,total\n1,5\n2,-31\n")
    (tmp_path / "suite.incql").write_text(SCRIPT)
    return tmp_path


def test_a_script_runs_a_file_of_sql(incql_command, project):
    failed = incql_command("check", "suite.incql", "--violations", "rows.csv")
    assert failed.code == 1 and "id=2, total=-31" in failed.out
    assert (project / "rows.csv").read_text().splitlines()[1].endswith('"2","-31"')
    assert incql_command("check", "suite.incql", "--param", "least=-40", "--strict").code == 0
    assert incql_command("lint", "suite.incql").code == 0
    assert incql_command("fmt", "--check", "suite.incql").code == 0
    hidden = incql_command("check", "suite.incql", "--redact", "--format", "json")
    assert hidden.code == 1 and "=-31" not in hidden.out and '"-31' not in hidden.out


def test_no_output_replaces_what_a_query_reads(incql_command, project):
    assert incql_command("check", "suite.incql", "--violations", "orders.csv").code == 2


@pytest.mark.parametrize(
    "text",
    [
        "select * from 'orders.csv'",
        'select * from o, "orders.csv"',
        'with "orders.csv" as (select * from "orders.csv") select * from "orders.csv", o',
        "select * from (with p as (select 1) select * from p), p, o",
        "select * from o, source_1",
        "select * from o, information_schema.tables",
        "select * from o, duckdb_settings()",
        "select * from o, query('select 1')",
    ],
)
def test_a_query_sees_only_its_bindings(session, text):
    with pytest.raises(DeclarationError) as refusal:
        session.sql(text, o=TABLE)
    assert refusal.value.code in ("sql.refused", "relation.unknown")


def test_duckdb_itself_has_the_last_word(session, project):
    """In the first part of a recursive query, its own name is not yet defined."""
    file = project / "orders.csv"
    text = f'with recursive "{file}" as (select * from "{file}") select * from "{file}"'
    [found] = session.observe_quality(session.sql(text), [no_rows()])
    assert found.status == "errored" and "-31" not in str(found)


@pytest.mark.parametrize(
    ("text", "bindings", "said"),
    [
        ("select :lest", {"least": 1}, "did you mean `least`"),
        ("select 1", {"least": 1}, "never uses `:least`"),
        ("select 1", {"o": TABLE}, "never uses the relation `o`"),
        ("select * from ordrs", {"orders": TABLE}, "did you mean `orders`"),
        ("select ?", {}, "write :name"),
        ("select '${param.day}'", {}, "write :name"),
        ("select * from {{ ref('o') }}", {}, "no template"),
        ("select :x", {"x": incql.col("a")}, "a relation or a value"),
        ("select 1 +\n+ from", {}, "cannot be read"),
    ],
)
def test_faults_are_named(session, text, bindings, said):
    with pytest.raises(DeclarationError, match=said):
        session.sql(text, **bindings)


def test_duckdbs_own_colons_and_tables_work(session):
    text = """
        with recursive up(i) as (select 1 union all select i + 1 from up where i < :top)
        select {'k':i}.k as k, [7, 8, 9][2:i]::varchar as part
        from up, range(1), unnest([1]) where i > 2
    """
    assert session.collect(session.sql(text, top=3)).to_pylist() == [{"k": 3, "part": "[8, 9]"}]


def test_only_a_query_with_order_by_has_an_order(session):
    def monotonic(text):
        return session.observe_quality(session.sql(text, t=TABLE), [incql.monotonic("id")])[0]

    assert monotonic("select * from t").status == "unsupported"
    assert [v.row for v in monotonic("select * from t order by n").violations] == [1]


def test_it_runs_once_so_that_counts_and_addresses_agree(session):
    frame = session.sql("select random() as r from range(40)")
    [found] = session.observe_quality(frame, [incql.col("r") < 0.5], max_reports=40)
    assert len(found.violations) == found.metric("violation_count")


def test_what_the_reader_doubts_is_never_silent(session, tmp_path):
    path = tmp_path / "t.csv"
    rows = "".join(f"{n},01/02/2026\n" for n in [*range(1, 20), "oops"])
    path.write_text(f"n,day\n{rows}")

    def observed(text, data=path):
        return session.observe_quality(session.sql(text, t=data), [no_rows()])

    assert observed("select 1 from t where day < '2026'")[0].status == "errored"
    strays = observed("select 1 from t where n < '0'")
    assert incql.gate(strays).outcome == "passed" and "`t.n`" in strays[0].diagnostics[0].message
    assert incql.gate(strays, strict=True).outcome == "errored"
    assert incql.gate(observed("select * from t", TABLE[:0]), strict=True).outcome == "errored"


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("len(xs) = 0", "errored"),
        ("t.Xs[1] = '5'", "errored"),
        ("len(inside.ys) = 0", "errored"),
        ("json_array_length(xs) = 0", "failed"),
        ("xs ->> 0 = '5'", "failed"),
        ("len(xs::int[]) = 2 or xs is null", "passed"),
    ],
)
def test_a_json_array_is_never_taken_for_its_text(session, tmp_path, condition, status):
    path = tmp_path / "t.jsonl"
    path.write_text('{"xs": [], "inside": {"ys": []}}\n{"xs": [5], "inside": {"ys": [1]}}\n')
    query = session.sql(f"select xs from t where {condition}", t=path)
    [found] = session.observe_quality(query, [no_rows()])
    assert found.status == status
    assert ("json_array_length" in str(found.diagnostics)) == (status == "errored")


@pytest.mark.parametrize("text", ["datediff(a)", "count(distinct)", "mode() within group ()"])
def test_a_call_that_lacks_a_part(text):
    with pytest.raises(PlanError, match="cannot be used in a SQL expression"):
        expression_from_sql(text, "spark")


def test_a_list_of_columns_is_read_to_its_end():
    with pytest.raises(DeclarationError, match="no list of columns"):
        column_types("a int>, b int", "spark")
