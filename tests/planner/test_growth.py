"""Long lists and chains, many failures and text keys: each shortcut fires, and is exact."""

import datetime as dt
import re
from decimal import Decimal
from statistics import mean, stdev

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from incql import Session, col, covers, none_of, one_of, parse_quality, unique
from incql.ir import lists
from incql.ir.errors import DeclarationError, ScriptError
from incql.ir.identity import identity_text
from incql.plan.passes import base, batches, keys
from incql.syntax import runs
from incql.syntax.parser import lex
from incql.syntax.text import Script

DAY = dt.date(2026, 1, 1)
CELLS = pa.table(
    {
        "text": ["v1", "V1", "v1\u200b", "it's", "", None, "7", "w"],
        "n": [1, 7, -3, 2**62, 0, None, 9, 4],
        "x": [1.0, -0.0, 0.5, float("nan"), float("inf"), None, 9.0, 4.0],
        "money": [*map(Decimal, ["1", "0.5", "0.50", "7.01", "0", "9", "4"]), None],
        "fine": pa.array([Decimal("7." + "0" * 29 + "1"), *[7] * 7], pa.decimal128(38, 30)),
        "digits": ["1", "007", "1.0", "x", "1e0", None, "9", "NaN"],
        "day": [*(DAY + dt.timedelta(n) for n in range(7)), None],
        "items": [[1, 9], [4], [], None, [7], [7], [7], [7]],
    }
)
TEXTS, WHOLE = ["v1", "it's", "", "7", '"\\é'], [0, 1, 7, 4, 7]
LISTS = [
    *((name, TEXTS) for name in ("text", "digits")),
    *((name, WHOLE) for name in ("n", "x", "fine", "digits")),
    *((name, [0.5, 1, 0, 7.01, 4]) for name in ("n", "x", "money")),
    ("n", ["1", "007", "4", "0", "5"]),
    ("n", [2**62, 2**62 + 1, 10**30, 1, 2]),
    ("x", [float("inf"), 0.0, 1, 2, 3]),
    ("day", [DAY + dt.timedelta(2 * n) for n in range(5)]),
    ("day", [str(DAY + dt.timedelta(2 * n)) for n in range(5)]),
]
COVERED = [("text", TEXTS), ("n", WHOLE), ("fine", WHOLE), ("digits", WHOLE), LISTS[-2]]


def saved(table, form, folder):
    if form == "frame":
        return table
    write = pyarrow.csv.write_csv if form == "csv" else pq.write_table
    write(table, folder / f"t.{form}")
    return folder / f"t.{form}"


def observed(data, checks, key=None, **options):
    with Session(**options) as session:
        found = session.observe_quality(data, checks, key=key)
    answers = [(o.assertion.assertion_id, o.status, o.metrics, o.violations) for o in found]
    return answers, [each.sql for each in found.executions]


def counts(answer):
    return {metric.name: metric.value for metric in answer[2]}


def list_checks():
    return [
        *(one_of(name, values).named(f"list {i}") for i, (name, values) in enumerate(LISTS)),
        none_of("text", TEXTS),
        *(covers(name, values).named(f"covers {i}") for i, (name, values) in enumerate(COVERED)),
        covers("text", TEXTS).where(col("n") > 0).allow_null(False),
        one_of("text", ["V1", "W", "a", "b", "c", "É"], case_sensitive=False),
        col("n").is_in(WHOLE).where(col("text").not_in(TEXTS)),
        # Only the CASE spares it an overflow.
        (col("n") < 10).if_else((col("n") * 4).is_in(WHOLE), True).named("spared"),
    ]


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_list_gives_the_same_answers_whether_or_not_it_is_long(form, tmp_path, monkeypatch):
    data = saved(CELLS.drop_columns("items"), form, tmp_path)
    short, _ = observed(data, list_checks(), optimize=False)
    assert "errored" not in [status for _, status, *_ in short]
    monkeypatch.setattr(lists, "LONG", 4)
    plain, plain_sql = observed(data, list_checks()[:4], optimize=False)
    fast, fast_sql = observed(data, list_checks())
    assert (fast, plain) == (short, short[:4])
    assert "UNNEST" in "".join(fast_sql)
    assert " IN (SELECT" in "".join(fast_sql)
    assert " IN (SELECT" not in "".join(plain_sql)


def test_a_long_list_serves_elements_and_keeps_its_id(monkeypatch, kept_plans):
    def seen():
        test = col("items").each().is_in(WHOLE)
        return identity_text(test.node), str(test), observed(CELLS, [test.named("each")])[0]

    short = seen()
    monkeypatch.setattr(lists, "LONG", 4)
    kept_plans.clear()
    assert seen() == short
    assert counts(short[2][0])["violation_count"] == "1"


@pytest.mark.parametrize("optimize", [True, False])
def test_one_long_list_serves_several_checks(optimize):
    even, table = list(range(0, 1_100, 2)), pa.table({"a": [1, 2], "b": [3, 5]})
    checks = [one_of(col("a") + 2, even), one_of(col("b") + 2, even)]
    answers, _ = observed(table, checks, optimize=optimize)
    assert [counts(each)["violation_count"] for each in answers] == ["1", "2"]


def test_a_long_list_is_in_no_query():
    script = f"quality {{ one_of(.n, {list(range(0, 20_000, 2))}) }}"
    [answer], queries = observed(pa.table({"n": range(100)}), parse_quality(script))
    assert [each.row for each in answer[3]] == list(range(1, 20, 2))
    assert counts(answer)["violation_count"] == "50"
    assert max(map(len, queries)) < 2_000


def test_a_long_list_refuses_what_a_short_one_does():
    for bad in ("\0", "\ud800", None):
        with pytest.raises(DeclarationError):
            one_of("s", [*map(str, range(600)), bad])


@pytest.mark.parametrize(
    "odd",
    ['"a,\'b"', "'say \"x\"'", r'"\n"', "-0", "-1.50", "007", "1_0", "1e3", "2 * 3", "# c\n1"],
)
def test_a_run_of_constants_reads_as_each_does(odd, monkeypatch):
    items = [*[odd] * 40, *(f'"{n}"' for n in range(40)), odd, *map(str, range(-20, 20)), odd]
    script = "quality {\n one_of(.a, [" + ",\n ".join(items) + ",])\n not_null(.b)\n}"
    assert len(lex(Script.of_text(script), joins_runs=True)) < len(lex(Script.of_text(script)))
    joined = parse_quality(script)
    monkeypatch.setattr(runs, "_RUN", re.compile("(?!)"))
    assert [(a, a.location) for a in joined] == [(a, a.location) for a in parse_quality(script)]


def test_a_fault_after_a_run_of_constants_has_its_place():
    with pytest.raises(ScriptError) as raised:
        parse_quality("quality { .a in [" + "1,\n" * 50 + "  2h, 3] }")
    assert (raised.value.location.line, raised.value.location.column) == (51, 3)


MANY = parse_quality("""quality {
    .n != k FOR k IN [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 99]
    (.n < 3 and .x > 0).allow_null(false)
    one_of(.word, ["a"]) WHERE .n > 4
    .word > 0
    .x <= .n
    unique(.n)
}""")


@pytest.mark.parametrize(
    ("form", "options"),
    [("parquet", {}), ("csv", {"key": "word", "max_reports": 3}), ("frame", {"redact": True})],
)
def test_many_failing_checks_share_a_query_for_their_addresses(form, options, tmp_path):
    table = pa.table(
        {
            "n": [None if i == 5 else i * i % 251 % 18 for i in range(200)],
            "x": [0.5, float("nan"), None, 20.0] * 50,
            "word": ["a", "b", "1", None, "-1"] * 40,
        }
    )
    data = saved(table, form, tmp_path)
    plain, plain_sql = observed(data, MANY, optimize=False, **options)
    fast, fast_sql = observed(data, MANY, **options)
    assert fast == plain
    assert len(fast_sql) <= len(plain_sql) - 16


def test_rare_violations_of_a_larger_scan_are_kept_and_then_listed_together(large, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS", 0)
    answers, queries = observed(pa.table({"n": range(50, -1, -1)}), MANY[:18])
    assert [[each.row for each in a[3]] for a in answers] == [[50 - k] for k in range(18)]
    assert len(queries) == 3


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(base, "MIN_ROWS", 0)
    monkeypatch.setattr(keys, "_ROWS_PER_PART", 400)


def text_keys(repeats):
    ids = [f"k{i * 7 % 1_000}" for i in range(1_000)]
    return pa.table(
        {"id": ids + ids[:repeats] + [None] * 2, "x": [0.0] * 1_000 + [-0.0] * (repeats + 2)}
    )


@pytest.mark.parametrize(("repeats", "fires"), [(0, True), (2, True), (500, False)])
def test_a_text_key_is_grouped_by_its_hash_unless_many_repeat(large, repeats, fires):
    table, checks = text_keys(repeats), [unique(["id", "x"])]
    fast, _ = observed(table, checks)
    assert fast == observed(table, checks, optimize=False)[0]
    assert counts(fast[0])["violation_count"] == str(2 * repeats)
    with Session() as session:
        assert ("suspect_fingerprints" in session.explain(table, checks)) is fires


def test_keys_that_only_share_a_hash_are_no_repeat(large, monkeypatch):
    from incql.sql import nodes
    from incql.sql.primitives import PRIMITIVES

    monkeypatch.setitem(PRIMITIVES, "fingerprint", lambda *_: nodes.number(1))
    [answer], queries = observed(text_keys(1), [unique("id")])
    assert counts(answer)["violation_count"] == "2"
    assert any(str(2**63 - 1) in sql for sql in queries)


def test_a_collation_makes_no_repeated_key(large, tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute("CREATE TABLE t (s VARCHAR COLLATE nocase)")
        db.execute(
            "INSERT INTO t SELECT 'k' || range * 7 % 900 FROM range(900) UNION ALL SELECT 'K1'"
        )
    on, off = (observed(tmp_path / "t.duckdb", [unique("s")], optimize=o)[0] for o in (True, False))
    assert on == off
    assert counts(on[0])["violation_count"] == "0"


@pytest.mark.parametrize(("place", "is_found_early"), [(0, True), (5_800, False)])
def test_repeated_keys_are_looked_for_early_in_the_scan(large, place, is_found_early, tmp_path):
    ids = [i // 2 * 2 if place <= i < place + 100 else i for i in range(6_000)]
    data = saved(pa.table({"id": ids}), "parquet", tmp_path)
    fast, queries = observed(data, [unique("id")])
    assert fast == observed(data, [unique("id")], optimize=False)[0]
    assert [each.row for each in fast[0][3]] == list(range(place, place + 10))
    assert ("READ_PARQUET" not in queries[-1]) is is_found_early


def standardized(session, values, steps):
    x, frame = col("x"), session.read(pa.table({"g": [0, 1, None] * 4, "x": values}))
    for _ in range(steps):
        frame = frame.with_column("x", x * 0.5 + (x - x.mean().over("g")) / x.stddev().over("g"))
    return frame


def test_a_chain_of_group_aggregates_does_not_double_the_query(session):
    values = [float(n * n % 17) for n in range(12)]
    frame = standardized(session, values, 6)
    for _ in range(6):
        groups = [values[i % 3 :: 3] for i in range(12)]
        values = [x / 2 + (x - mean(g)) / stdev(g) for x, g in zip(values, groups, strict=True)]
    assert session.collect(frame)["x"].to_pylist() == pytest.approx(values)
    assert session.explain(frame).count("scan Arrow") == 4


def test_a_nan_spoils_only_its_own_group_through_a_chain():
    values, found = [float("nan"), None, *(float(n * n % 17) for n in range(10))], []
    for optimize in (True, False):
        with Session(optimize=optimize) as session:
            [seen] = session.observe_quality(standardized(session, values, 3), [col("x") >= -99])
        found.append((seen.metrics, seen.violations))
    assert found[0] == found[1]
    assert [each.row for each in found[0][1]] == [0, 3, 6, 9]
