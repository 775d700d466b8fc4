"""The passes never change an answer, on data that is built to defeat each of them."""

import datetime as dt
import random
import re
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from incql import Session, col, functions, parse_quality, row_count
from incql.plan.passes import base
from tests.support import random_suites, random_tables

ROWS = 600
SUITE = parse_quality("""quality {
    row_count(1)
    not_null(c) FOR c IN [.k, .part, .x, .word, .day]
    between(.k, 0, 700)
    between(.x, -1, 1)
    (.x < 5).allow_null(false)
    between(.price, 0, 5.5, closed="lower")
    .day >= date("2026-01-03")
    not_between(.part, 2, 3)
    one_of(.word, ["a", "b"])
    matches(.text, "[a-c]+")
    none_of(.text, ["b"]) WHERE .text != "c"
    length_between(.text, 1, 1) WHERE .k > 5
    null_rate(.word, 0.01)
    max(.k) < 500
    unique(.k)
    unique([.k, .part])
    unique([.text, .k]) WHERE .part < 3
    primary_key([.k, .part])
    unique(.x)
    unique(.k) GROUP BY .word
    determines(.k, .part)
    unique_rows()
}""")


@pytest.fixture(autouse=True)
def small_tables_count_as_large(monkeypatch):
    monkeypatch.setattr(base, "MIN_ROWS", 0)


def random_keys(rng):
    start = rng.choice([0, -300, 2**63 - 2 * ROWS, -(2**63)])
    keys = [start + index for index in range(ROWS)]
    for index in rng.sample(range(1, ROWS), rng.choice([0, 1, 3, 200])):
        keys[index] = keys[index - 1]
    match rng.choice(["sorted", "sorted", "shuffled", "one late", "extremes"]):
        case "shuffled":
            rng.shuffle(keys)
        case "one late":
            keys[-1] = keys[0]
        case "extremes":
            keys[0], keys[-1] = -(2**63), 2**63 - 1
    return keys


def random_table(rng):
    def column(values, arrow_type):
        share = rng.choice([0, 0, 0, 0.003, 0.3, 1])
        return pa.array([None if rng.random() < share else v for v in values], arrow_type)

    def drawn(*options):
        kept = rng.sample(options, rng.randint(1, len(options)))
        return rng.choices(kept, k=ROWS)

    few_at_first = drawn("a", "b", "c")[: ROWS // 2] + [f"v{i}" for i in range(ROWS // 2)]
    return pa.table(
        {
            "k": column(random_keys(rng), pa.int64()),
            "part": column(drawn(-1, 0, 1, 2, 4), pa.int8()),
            "x": column(drawn(0.0, -0.0, 0.5, float("nan"), float("inf")), pa.float64()),
            "price": column(
                drawn(*map(Decimal, ["0", "5.49", "5.5", "-0.01"])), pa.decimal128(9, 2)
            ),
            "day": column(drawn(*(dt.date(2026, 1, d) for d in (2, 3, 4))), pa.date32()),
            "word": column(drawn("a", "b", "B", ""), pa.string()),
            "text": column(rng.choice([few_at_first, drawn("a", "b", "cc", "é")]), pa.string()),
        }
    )


def saved(table, rng, folder):
    form = rng.choice(["arrow", "csv", "parquet", "parquet", "files"])
    if form == "arrow":
        return table
    if form == "csv":
        pyarrow.csv.write_csv(table, folder / "t.csv")
        return folder / "t.csv"
    parts = (
        [table]
        if form == "parquet"
        else [table[:250], table[250:].drop_columns(rng.sample(["word", "day"], 1))]
    )
    for index, part in enumerate(parts):
        options = {"write_statistics": rng.random() < 0.7, "use_dictionary": rng.random() < 0.7}
        pq.write_table(
            part, folder / f"{index}.parquet", row_group_size=rng.choice([100, ROWS]), **options
        )
    return folder


def answers(data, checks, optimize, relations=None, **options):
    with Session(optimize=optimize, **options) as session:
        observations = session.observe_quality(data, checks, relations=relations)
    return [
        (o.assertion.name, o.status, o.metrics, o.violations, o.reports_truncated)
        for o in observations
    ]


@pytest.mark.parametrize("seed", range(16))
def test_passes_change_no_answer(seed, tmp_path):
    rng = random.Random(seed)
    data = saved(random_table(rng), rng, tmp_path)
    plain = answers(data, SUITE, optimize=False)
    assert "errored" not in [status for _, status, *_ in plain]
    assert answers(data, SUITE, optimize=True) == plain


def fired(table, check, folder, *, optimize=True, **options):
    pq.write_table(pa.table(table), folder / "t.parquet", **options)
    with Session(optimize=optimize, threads=2) as session:
        plan = session.explain(folder / "t.parquet", parse_quality(f"quality {{ {check} }}"))
    return set(re.findall(r"pass (\w+):", plan)) - {"simple_conditions"}


def test_a_footer_answers_only_what_it_states(tmp_path):
    table = {"n": list(range(ROWS)), "x": [0.5] * ROWS}
    assert fired(table, "between(.n, 0, 999)", tmp_path) == {"footer_statistics"}
    assert fired(table, "between(.n, 0, 999)", tmp_path, write_statistics=False) == set()
    assert fired(table, "between(.x, 0, 999)", tmp_path) == set()
    assert fired(table, "between(.n, 0, 999)", tmp_path, optimize=False) == set()


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_unique_strings_do_not_pay_for_judging_by_value(use_dictionary, tmp_path):
    table = {"few": ["a", "b"] * 5_000, "many": [f"v{i}" for i in range(10_000)]}
    options = {"use_dictionary": use_dictionary, "write_statistics": False}
    assert fired(table, 'matches(.few, "a")', tmp_path, **options) == {"once_per_value"}
    assert fired(table, 'matches(.many, "a")', tmp_path, **options) == set()


def test_each_key_gets_the_pass_that_fits_it(tmp_path):
    mixed = random.Random(0).sample(range(ROWS), ROWS)
    table = {
        "sorted": [f"{i:04}" for i in range(ROWS)],
        "dense": mixed,
        "sparse": [i * 10**9 for i in mixed],
    }
    passes = {
        name: fired(table, f"unique(.{name})", tmp_path, write_statistics=False) for name in table
    }
    assert passes == {
        "sorted": {"equal_neighbours"},
        "dense": {"suspect_buckets"},
        "sparse": {"kept_groups"},
    }


def test_addresses_of_a_row_check_sort_only_the_first_rows(session):
    observations = session.observe_quality(
        pa.table({"n": list(range(ROWS))}), parse_quality("quality { .n < 5 }")
    )
    assert [violation.row for violation in observations[0].violations] == list(range(5, 15))
    assert re.search(r"<= 14\b", observations.executions[-1].sql)


@pytest.mark.parametrize("seed", range(2))
def test_passes_change_no_answer_of_a_random_suite(seed, tmp_path):
    rng = random.Random(seed)
    table, other = (random_tables.random_table(rng, size=24).arrow() for _ in range(2))
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=5)
    suite, options = random_suites.random_suite(rng), {"now": random_tables.NOW}
    on, off = (
        answers(tmp_path / "t.parquet", suite, optimize, {"other": other}, **options)
        for optimize in (True, False)
    )
    assert on == off


@pytest.mark.parametrize("members", [9, 99])
def test_a_long_list_still_gives_the_first_addresses(members, tmp_path):
    # The first row group fails only at its end, and the later ones at once.
    table = pa.table({"n": [1] * 119_990 + [-1] * 240_010, "m": [0] * 360_000})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=120_000)
    check = f"quality {{ .n.is_in({list(range(1, 2 * members, 2))}) or .m == 1 }}"
    with Session(threads=4) as session:
        [found] = session.observe_quality(tmp_path / "t.parquet", parse_quality(check))
    assert [violation.row for violation in found.violations] == list(range(119_990, 120_000))


def test_a_collation_does_not_merge_the_values_that_a_pattern_tells_apart(session, tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute("CREATE TABLE t (s VARCHAR COLLATE nocase)")
        db.execute("INSERT INTO t VALUES ('a'), ('A'), ('a')")
    check = parse_quality('quality { matches(.s, "[a-z]") }')
    [found] = session.observe_quality(tmp_path / "t.duckdb", check)
    assert {metric.name: metric.value for metric in found.metrics}["violation_count"] == "1"


def test_the_timeout_covers_counting_a_view(tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute("CREATE VIEW v AS FROM range(10_000_000_000_000) r(n) WHERE n % 7 = 1")
    with Session(timeout=0.5) as session:
        [found] = session.observe_quality(
            tmp_path / "t.duckdb", parse_quality("quality { .n > 0 }")
        )
    assert "timeout" in found.diagnostics[0].message


def test_a_footer_of_another_scale_is_not_believed(tmp_path):
    for name, (value, scale) in {"a": ("0.6", 4), "b": ("0", 0)}.items():
        column = pa.array([Decimal(value)], pa.decimal128(38, scale))
        pq.write_table(pa.table({"m": column}), tmp_path / f"{name}.parquet")
    check = parse_quality("quality { .m < 0.7 }")
    assert answers(tmp_path, check, True) == answers(tmp_path, check, False)


def test_no_key_reaches_the_sql():
    table = pa.table({"k": [987654321 + i for i in (3, 1, 2, 2, 0)]})
    check = parse_quality("quality { unique(.k) }")
    with Session(redact=True) as session:
        plan = session.explain(table, check)
        executions = session.observe_quality(table, check).executions
    assert "suspect_buckets" in plan
    assert "98765432" not in plan + "".join(execution.sql for execution in executions)


def test_a_nested_column_does_not_answer_for_a_flat_one(session, tmp_path):
    pq.write_table(pa.table({"a": [{"b": 1}]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"a, b": [5]}), tmp_path / "1.parquet")
    [found] = session.observe_quality(tmp_path, parse_quality('quality { not_null(."a, b") }'))
    assert found.status == "failed"


def test_a_count_keeps_its_type(session, tmp_path):
    pq.write_table(pa.table({"n": range(ROWS), "s": ["a"] * ROWS}), tmp_path / "t.parquet")
    counts = (
        session.read(tmp_path / "t.parquet")
        .group_by()
        .agg(
            negative=functions.count_if(col("n") < 0),
            missing=row_count() - col("n").count(),
            lower=functions.count_if(col("s").lower() == "a"),
        )
    )
    assert session.collect(counts).equals(
        pa.table({"negative": [0], "missing": [0], "lower": [ROWS]})
    )


def test_rare_violations_of_several_checks_are_found_in_one_pass(session, tmp_path):
    pq.write_table(pa.table({"n": list(range(ROWS))}), tmp_path / "t.parquet")
    observations = session.observe_quality(
        tmp_path / "t.parquet", [col("n") != ROWS - k for k in range(1, 21)]
    )
    assert [[v.row for v in o.violations] for o in observations] == [
        [ROWS - k] for k in range(1, 21)
    ]
    assert sum("READ_PARQUET" in execution.sql for execution in observations.executions) == 2
