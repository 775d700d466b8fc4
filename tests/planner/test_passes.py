"""The passes never change an answer, on data that is built to defeat each of them."""

import datetime as dt
import random
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from incql import Session, parse_quality
from incql.plan.passes import base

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


def answers(data, checks, optimize):
    with Session(optimize=optimize) as session:
        observations = session.observe_quality(data, checks)
    return [
        (o.assertion.name, o.status, o.metrics, o.violations, o.reports_truncated)
        for o in observations
    ]


@pytest.mark.parametrize("seed", range(25))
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


def test_addresses_of_a_row_check_need_no_sort(session):
    observations = session.observe_quality(
        pa.table({"n": list(range(ROWS))}), parse_quality("quality { .n < 5 }")
    )
    assert [violation.row for violation in observations[0].violations] == list(range(5, 15))
    assert "ORDER BY" not in observations.executions[-1].sql
