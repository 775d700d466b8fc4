"""Ties, shared sorts, ranges, SQL windows, and what every check must work with."""

import csv
import math
import operator
from decimal import Decimal
from fractions import Fraction
from random import Random
from statistics import mean

import duckdb
import pyarrow as pa
import pytest

from incql import IncqlError, col, disjoint_ranges, no_outliers, parse_quality, sql_condition
from incql.functions import previous, row_number

ORDERS = [operator.lt, operator.le, operator.gt, operator.ge]
LEDGER = {"id": [1, 2, 3, 4], "at": [1, 2, 2, 3], "amount": [5, 1, 9, 4], "kind": list("abbc")}


def suite(*checks):
    return parse_quality("quality {\n" + "\n".join(checks) + "\n}")


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (".amount <= previous(.amount, order_by=.at) + 4", "errored"),
        ("running_sum(.amount, order_by=.at) != 6", "errored"),
        ("max(previous(.amount, order_by=.at) - .amount) < 6", "errored"),
        (".amount > 1 WHERE row_number(order_by=.at) == 2", "errored"),
        (".amount <= previous(.amount, order_by=.at) + 8", "passed"),
        (".amount > previous(.amount, order_by=.at) + 8", "failed"),
        ("running_sum(.amount, order_by=.at) >= 5", "passed"),
        (".kind != previous(.kind, order_by=.at)", "failed"),
        (".amount <= previous(.amount, order_by=.at) + 4 WHERE .id != 2", "passed"),
        (".amount <= previous(.amount, order_by=[.at, .id]) + 4", "failed"),
    ],
)
def test_a_tie_is_an_error_only_where_it_could_decide(session, check, status):
    [found] = session.observe_quality(pa.table(LEDGER), suite(check))
    assert found.status == status
    assert [d.code for d in found.diagnostics] == ["window.tie"] * (status == "errored")


def test_a_tie_stops_a_step_and_a_split(session):
    frame = session.read(pa.table(LEDGER))
    with pytest.raises(IncqlError, match=r"rows tie in order_by \(\.at\).*row 1"):
        session.collect(frame.filter(row_number(order_by="at").over("kind") == 1))
    check = (col("amount") <= previous("amount", order_by="at") + 4).quarantine()
    with pytest.raises(IncqlError, match="rows tie"):
        session.split_quality(frame, [check])


def test_checks_with_one_partition_and_order_share_a_query(session):
    checks = suite(
        ".amount < previous(.amount, order_by=.id) GROUP BY .kind",
        "running_sum(.amount, order_by=.id) < 5 GROUP BY .kind",
        "row_number(order_by=.id).over(.kind) == 1",
    )
    found = session.observe_quality(pa.table(LEDGER), checks, max_reports=0)
    assert [each.metric("violation_count") for each in found] == [1, 2, 1]
    assert len({each.evidence_refs[-1] for each in found}) == 1


def test_a_condition_on_a_key_and_aggregates_is_still_about_groups(session):
    [found] = session.observe_quality(
        pa.table(LEDGER), suite('count() > 1 or .kind == "a" GROUP BY .kind')
    )
    assert found.assertion.shape == "aggregate"
    assert [(v.key, v.row) for v in found.violations] == [({"kind": "c"}, None)]


def test_a_cell_that_an_aggregate_left_out_is_named_as_no_number(session):
    table = pa.table({"x": [1.0, math.nan], "s": ["1", "one"]})
    found = session.observe_quality(table, suite(".x <= max(.x)", "no_outliers(.s)"))
    assert [(v.column, v.expected, v.observed) for each in found for v in each.violations] == [
        ("x", "a number", "NaN"),
        ("s", "a number", "one"),
    ]


def test_nan_beside_two_large_integers_is_a_violation(session):
    table = pa.table({"x": [1.0, math.nan, math.inf], "g": [1, 1, 2]})
    check = suite(".x <= row_number() and .x <= row_number().over(.g) and .x <= count()")
    [found] = session.observe_quality(table, check)
    assert [v.row for v in found.violations] == [1, 2]


def test_a_bound_from_a_mean_is_exact(session):
    groups = [[1, 2, 3], [1, 1, 2], [-1, -1, -2], [0, 0, None], [10**17 - 1, 10**17, 10**17 + 1]]
    rows = [(g, n) for g, group in enumerate([*groups, [None]]) for n in group]
    table = pa.table(list(zip(*rows, strict=True)), ["g", "n"])
    cents = [None if n is None else Decimal(n).scaleb(-2) for _, n in rows]
    table = table.append_column("m", pa.array(cents, pa.decimal128(18, 2)))
    checks = [test(col(c), col(c).mean()).grouped_by("g") for c in "nm" for test in ORDERS]
    checks.append((col("m").mean() < col("m")).grouped_by("g"))
    found = session.observe_quality(table, checks)
    means = [mean(Fraction(n) for n in group if n is not None) for group in groups]
    known = [(n, means[g]) for g, n in rows if n is not None]
    assert [each.metric("violation_count") for each in found] == [
        sum(not test(*pair) for pair in known) for test in (*ORDERS, *ORDERS, operator.gt)
    ]


def test_a_bound_from_a_median_is_exact(session):
    [found] = session.observe_quality(
        pa.table({"n": [3, 3, 3]}), suite(".n / 10 >= 0.1 * median(.n)")
    )
    assert found.status == "passed"


def test_an_overlap_names_the_range_that_reaches_furthest(host):
    table = pa.table({"id": range(6), "a": [0, 1, 5, 7, 12, 20], "b": [10, 2, 5, 8, None, 21]})
    with host.session() as session:
        [found] = session.observe_quality(
            host.load(table, session), [disjoint_ranges("a", "b", gaps=False)], key="id"
        )
    assert [(v.key["id"], v.expected.partition(" at row")[0]) for v in found.violations] == [
        ("1", "no overlap with [0, 10) of id 0"),
        ("3", "no overlap with [0, 10) of id 0"),
        ("4", "no gap after [0, 10) of id 0"),
        ("5", "no overlap with [12, open) of id 4"),
    ]


def test_redaction_keeps_places_and_indexes_and_no_value(session):
    table = pa.table({"a": [71, 72], "b": [75, 76], "xs": [[1], [2, 77]]})
    checks = suite("disjoint_ranges(.a, .b)", ".xs[] < .a", "count() > .a", ".a >= mean(.a)")
    found = [each.violations[0] for each in session.observe_quality(table, checks, redact=True)]
    assert [(v.column, v.expected, v.observed, v.cells) for v in found] == [
        ("a", "no overlap with another range at row 0", None, None),
        ("xs[1]", "< .a", None, None),
        ("a", "< count()", None, None),
        ("a", ">= mean(.a)", None, None),
    ]


def test_outliers_where_most_values_agree_or_are_infinite(session):
    table = pa.table({"few": [5, 5, 5, 5, 5, 6, 4, 900], "x": [1, 2, 3, 2, 1, 2, 3, math.inf]})
    found = session.observe_quality(table, [no_outliers("few"), no_outliers("x")])
    assert [[v.row for v in each.violations] for each in found] == [[7], [7]]


def test_quarantine_and_the_file_of_violations(session, incql_command, tmp_path):
    (tmp_path / "t.jsonl").write_text(
        '{"id": 1, "xs": [1]}\n{"id": 2, "xs": [1, -2]}\n'
        '{"id": 9, "xs": [3]}\n{"id": 10, "xs": 4}\n{"id": 11, "xs": []}\n'
    )
    checks = [
        ".xs[] > 0 AS each",
        ".id == previous(.id) + 1 AS next",
        ".id > 1 WHERE row_number() == 1 AS first",
    ]
    split = session.split_quality(
        tmp_path / "t.jsonl", [each.quarantine() for each in suite(*checks)]
    )
    assert session.collect(split.accepted)["id"].to_pylist() == [11]
    (tmp_path / "s.incql").write_text("quality {\n" + "\n".join(checks) + "\n}\n")
    incql_command("check", "s.incql", "t.jsonl", "--violations", "v.csv")
    with open(tmp_path / "v.csv", newline="") as file:
        listed = [(r["check"], r["line"], r["column"], r["expected"]) for r in csv.DictReader(file)]
    assert listed == [
        ("each", "2", "xs[1]", "> 0"),
        ("each", "4", "xs", "a list"),
        ("next", "3", "id", "'== 3"),
        ("first", "1", "id", "> 1"),
    ]


def test_a_budget_fails_only_what_earlier_rows_prove(session):
    checks = suite(".amount >= previous(.amount)", ".amount >= mean(.amount)")
    found = session.observe_quality(pa.table(LEDGER), checks, max_rows=2)
    assert [each.status for each in found] == ["failed", "skipped"]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (".a[] < .b[]", "elements of two lists"),
        (".n[] > 0", "where a list is needed"),
        (".a.price > 0", "write [].price"),
        ("monotonic(.a[])", "explode()"),
        ("covers(.a[], [1])", "explode()"),
        ("contains(.a, 'x')", "count_if(.items[] == 1)"),
        (".n.dt.year() > 0", "needs no `.dt`"),
        (".n.year > 0", "needs brackets, as in .x.year()"),
        (".a[] > 0 GROUP BY .b[]", "explode()"),
    ],
)
def test_what_a_list_cannot_do_is_said(session, check, said):
    [found] = session.observe_quality(pa.table({"a": [[1]], "b": [[2]], "n": [1]}), suite(check))
    assert found.status == "errored"
    assert said in found.diagnostics[0].message


def test_lists_with_no_elements_warn(session):
    table = pa.table({"a": pa.array([[], []], pa.list_(pa.int64()))})
    [found] = session.observe_quality(table, suite(".a[] > 0"))
    assert (found.status, found.diagnostics[0].code) == ("passed", "check.only_nulls")


SQL = [
    "n > avg(n) OVER (PARTITION BY g)",
    "n >= lag(n) OVER (PARTITION BY g ORDER BY id)",
    "n >= lead(n, 2, 3) OVER (ORDER BY k DESC NULLS FIRST, id)",
    "sum(n) OVER (ORDER BY k) < 40",
    "sum(n) OVER (PARTITION BY g ORDER BY id ROWS UNBOUNDED PRECEDING) < 20",
    "n > max(n) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
    "count(*) FILTER (WHERE n > 4) OVER (PARTITION BY k) > 3",
    "row_number() OVER (PARTITION BY g ORDER BY id DESC) <= 3",
    "rank() OVER (PARTITION BY g ORDER BY k) <= 3",
    "xs[1] < xs[-1]",
    "len(xs) > 1 AND list_contains(xs, 2)",
    "list_max(xs) < 3",
    "string_split(s, '-')[2] = 'a'",
]


def test_sql_windows_and_lists_mean_what_they_do_in_duckdb(session):
    random = Random(0)

    def drawn(*values):
        return random.choices([*values, None], k=24)

    table = pa.table(
        {
            "id": range(24),
            "g": drawn("p", "q"),
            "k": drawn(1, 2, 3),
            "n": drawn(*range(9)),
            "xs": drawn([], [2], [1, 2], [3, 1, 0]),
            "s": drawn("a", "b-a", "a-b"),
        }
    )
    found = session.observe_quality(table, list(map(sql_condition, SQL)), max_reports=99)
    for sql, each in zip(SQL, found, strict=True):
        rows = (
            duckdb.from_arrow(table).query("t", f"SELECT id, {sql} FROM t ORDER BY id").fetchall()
        )
        expected = [number for number, holds in rows if holds is False]
        assert expected, sql
        assert [v.row for v in each.violations] == expected, (sql, each.diagnostics)


def test_outliers_of_floats_in_groups(session):
    # Unless its steps are fenced, DuckDB takes all of the machine's memory to plan this.
    table = pa.table({"g": [*"aaaaab"], "x": [1.0, 1.5, 2.0, 2.5, 90.0, 5.0]})
    [found] = session.observe_quality(table, no_outliers("x").grouped_by("g"))
    assert [each.row for each in found.violations] == [4]


@pytest.mark.parametrize(
    ("check", "columns"),
    [
        ("running_sum(.n) > 0", ["n", "running_sum(n)"]),
        (".id > 0 WHERE .id > mean(.n).over()", ["mean(n)", "n", "mean(n)"]),
    ],
)
@pytest.mark.parametrize("cell", ["x", "NaN"])
def test_a_good_cell_is_not_blamed_for_that_of_another_row(session, tmp_path, check, columns, cell):
    (tmp_path / "t.csv").write_text(f"id,n\n1,5\n2,{cell}\n3,7\n")
    [found] = session.observe_quality(tmp_path / "t.csv", suite(check))
    assert [(v.column, v.observed) for v in found.violations] == [(c, cell) for c in columns]
