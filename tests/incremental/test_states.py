"""What an incremental run reads, and when it may not trust a state."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import csv, feather

from incql import DeclarationError, Session, col, parse_quality, python_check, unique
from incql.runtime.incremental import memory, tallying
from tests.support.iceberg import catalog_in, delete_by_place, delete_by_value
from tests.support.workbooks import save_workbook

SAMPLE = Path(__file__).with_name("states-1.sql")


def day(number, **changed):
    ids = [number * 1000 + n for n in range(3)]
    return pa.table({"id": ids, "total": [5, 7, 9], "shop": ["a", "b", "a"]} | changed)


def deliver(number, suffix="parquet", **changed):
    path, table = Path(f"in/{number}.{suffix}"), day(number, **changed)
    path.parent.mkdir(exist_ok=True)
    if suffix == "jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in table.to_pylist()))
    elif suffix == "xlsx":
        save_workbook(path, [table.column_names, *(list(r.values()) for r in table.to_pylist())])
    else:
        write = {"parquet": pq.write_table, "csv": csv.write_csv, "arrow": feather.write_feather}
        write[suffix](table, path)
    return path


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Gives the observations, and the rows that were read and reused."""
    monkeypatch.chdir(tmp_path)

    def observe(items, data="in", *, now="2026-01-10", timezone="UTC", **options):
        checks = parse_quality(f"quality {{ {items} }}") if isinstance(items, str) else items
        with Session(history="h.db", incremental=True, now=now, timezone=timezone) as session:
            found = session.observe_quality(
                data(session) if callable(data) else data, checks, **options
            )
        source = next(iter(found.sources.values()))
        return found, (source.get("rows_read"), source.get("rows_reused"))

    return observe


def said(found, code):
    return [each.message for each in found.diagnostics if each.code == code]


def places(observation):
    return [(Path(each.file).stem, each.row) for each in observation.violations]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "arrow", "xlsx"])
def test_only_a_new_file_is_read(check, suffix):
    suite = """unique(.id)
        .total > 0
        sum(.total) > 0 GROUP BY .shop
        stddev(.total) > 1
        has_schema({total: "integer"})"""
    deliver(1, suffix), deliver(2, suffix)
    assert check(suite)[1] == (6, 0)
    deliver(3, suffix, total=[5, -1, 7])
    found, rows = check(suite)
    assert [each.passed for each in found] == [True, False, True, True, True]
    assert (rows, places(found[1])) == ((3, 6), [("3", 1)])
    assert said(found, "incremental.rows") == [
        "in: read 3 rows of 1 file, and reused 6 rows of 2 files"
    ]


def test_old_files_are_not_even_opened(check, monkeypatch):
    from incql.engines.duckdb import delimited

    for number in (1, 2, 3):
        deliver(number, "csv")
    check("unique(.id)")
    deliver(4, "csv")
    opened, start = [], delimited.CsvFile.__init__

    def spy(self, source, file, *rest):
        opened.append(file.label)
        start(self, source, file, *rest)

    monkeypatch.setattr(delimited.CsvFile, "__init__", spy)
    check("unique(.id)")
    # The first file's first rows are the sample that suggests the types.
    assert sorted(opened) == ["in/1.csv", "in/4.csv"]


def test_a_repeat_across_files_comes_and_goes_and_no_key_is_stored(check):
    deliver(1, id=[10, 7_654_321, 99_999_999]), deliver(2, id=[-5, -4, -3])
    assert check("unique(.id)")[0].passed
    late = deliver(3, id=[11, 7_654_321, 88_888_888])
    [found], _ = check("unique(.id)")
    assert (found.metric("violation_count"), places(found)) == (2, [("1", 1), ("3", 1)])
    assert b"7654321" not in Path("h.db").read_bytes()
    late.unlink()
    assert check("unique(.id)")[0].passed


def test_new_keys_are_looked_up_only_where_ranges_meet(check):
    deliver(1), deliver(2, id=[2000, 2500, 2999])
    check("unique(.id)")
    deliver(3, id=[2001, 2002, 2003])
    found, rows = check("unique(.id)")
    assert found.passed and rows == (3, 6)
    assert said(found, "incremental.rows")[0].endswith("1 was searched for keys or addresses")


def test_bounds_of_aggregates_tolerances_and_freshness_are_judged_anew(check):
    deliver(1, at=pa.array([0, 0, 1_767_990_000], pa.timestamp("s")))
    assert check('(.total > 5).tolerate(rows=1)\nfresh(.at, "1d")\nmean(.total) > 6')[0].passed
    found, rows = check('.total > 5\nfresh(.at, "1d")\nmean(.total) > 7', now="2026-02-01")
    assert [each.status for each in found] == ["failed"] * 3 and rows == (0, 3)


def test_a_reference_is_reused_only_while_the_other_is_unchanged(check):
    deliver(1)
    pq.write_table(pa.table({"name": ["a", "b"]}), "shops.parquet")
    asked = ('references(.shop, "shops", .name)', "in")
    assert check(*asked, relations={"shops": "shops.parquet"})[1] == (3, 0)
    assert check(*asked, relations={"shops": "shops.parquet"})[1] == (0, 3)
    pq.write_table(pa.table({"name": ["a", "c"]}), "shops.parquet")
    [found], rows = check(*asked, relations={"shops": "shops.parquet"})
    assert (places(found), rows) == ([("1", 1)], (3, 0))


@python_check(elementwise=True)
def is_odd(number: int) -> bool:
    return number % 2 == 1


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ("median(.total) > 0", "does not merge"),
        ("count_distinct(.shop) > 0", "does not merge"),
        (".total <= 3 * mean(.total)", "compares rows with each other"),
        ("monotonic(.id)", "compares rows with each other"),
        ("year(now()) > .total", "reads the clock"),
        ([is_odd("total")], "runs Python"),
    ],
)
def test_what_cannot_merge_runs_in_full_and_says_so(check, items, reason):
    deliver(1), deliver(2)
    check(items)
    found, rows = check(items)
    assert found.passed and rows == (6, 0)
    assert reason in said(found, "incremental.in_full")[0]


def test_a_step_that_cannot_merge_is_named(check):
    deliver(1), deliver(2)
    for data, reason in [
        (lambda s: s.read("in").union(s.read("in")), "puts the rows of several relations together"),
        (lambda s: s.read("in").limit(4), "takes only the first rows"),
    ]:
        found, _ = check(".total > 0 AS a\n.id > 0 AS b", data)
        assert said(found, "incremental.in_full") == [f"a, b run in full: it {reason}"]


def test_too_many_groups_run_in_full(check, monkeypatch):
    monkeypatch.setattr(tallying, "MOST_GROUPS", 4)
    deliver(1), deliver(2)
    check("sum(.total) > 5 GROUP BY .id")
    found, rows = check("sum(.total) > 5 GROUP BY .id")
    assert (found[0].metric("failing_group_count"), rows) == (2, (6, 0))
    assert "groups" in said(found, "incremental.in_full")[0]


def test_a_mean_on_its_bound_loses_no_digit(check):
    """As floats, 49 times a 49th is less than 1."""
    for number, totals in enumerate([[1.0] + [0.0] * 48, [0.0]]):
        deliver(number, total=totals, id=[1] * len(totals), shop=["a"] * len(totals))
    found, _ = check("mean(.total) >= 0.02\nmean(.total) >= 0.02 GROUP BY .shop")
    assert found.passed and found[0].metric("observed") == 0.02


def test_equal_numbers_have_no_spread(check):
    deliver(1, total=[0.1] * 3), deliver(2, total=[0.1, None, None])
    assert [o.status for o in check("stddev(.total) > 0\nvariance(.total) > 0")[0]] == [
        "failed"
    ] * 2


@pytest.mark.parametrize("is_old", [False, True])
def test_a_file_rewritten_with_the_same_size_and_time(check, monkeypatch, is_old):
    """A young file is told by its bytes, even if no clock has ticked."""
    if is_old:
        monkeypatch.setattr(memory, "_TICK_NANOSECONDS", 0)
    else:
        monkeypatch.setattr(memory, "_TICK_NANOSECONDS", 10**12)
        monkeypatch.setattr(memory, "file_stamp", lambda status: ())
    path = deliver(1, "csv")
    assert check(".total > 0")[0].passed
    before = path.stat()
    with path.open("r+b") as file:
        file.write(path.read_bytes().replace(b",7,", b",0,"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not check(".total > 0")[0].passed


def test_a_new_file_can_change_how_the_old_ones_are_read(check):
    deliver(1, "csv", shop=["a", "NA", "b"])
    assert check("not_null(.shop)")[0].passed
    Path("in/2.csv").write_text("id,total,shop\n1,5,a\n2,NA,b\n3,7,a\n")
    assert places(check("not_null(.shop)")[0][0]) == [("1", 1)]


def test_each_file_keeps_its_decimal_mark_when_the_others_move_it(check):
    Path("in").mkdir()
    for marks in ({2: ",", 3: ".", 4: ","}, {1: ","}):
        for number, mark in marks.items():
            Path(f"in/{number}.csv").write_text(f"id;total\n1;1{mark}5\n2;1.234\n")
        [found], _ = check(".total < 100")
    assert places(found) == [("1", 1), ("2", 1), ("4", 1)]


def test_reader_options_and_the_zone_void_a_state(check):
    deliver(1, "csv", at=["2026-01-01T23:30:00Z"] * 3)
    suite = "day(.at) == 1\nnot_null(.shop)"
    assert check(suite)[0].passed
    assert [o.passed for o in check(suite, timezone="Asia/Tokyo")[0]] == [False, True]
    found, _ = check(suite, lambda session: session.read("in", null_values=["b"]))
    assert [each.passed for each in found] == [True, False]


def test_warnings_and_bad_lines_of_old_files_stay(check):
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,total\n1,5\n\n2,7\n")
    Path("in/2.csv").write_text("id,total\n3,5\n4,7,9\n5,1\n")
    data = lambda session: session.read("in", on_bad_line="report")  # noqa: E731
    for _ in range(2):
        found, _ = check(".total > 0", data)
        assert [(v.file, v.line) for v in found[-1].violations] == [("in/2.csv", 3)]
        assert said(found, "source.blank_rows")


@pytest.mark.parametrize("damage", ["replace(states, '\"3\"', '\"9\"')", "'x'", "x'00ff'", "7"])
def test_a_damaged_state_means_a_full_read(check, damage):
    deliver(1), deliver(2)
    check("row_count(6, 6)")
    with closing(sqlite3.connect("h.db")) as store, store:
        store.execute(f"UPDATE incql_states SET states = {damage}")
    found, rows = check("row_count(6, 6)")
    assert found.passed and rows == (6, 0) and said(found, "incremental.damaged")
    assert check("row_count(6, 6)")[1] == (0, 6)


def test_nothing_is_saved_of_files_that_change_during_the_run(check, monkeypatch):
    deliver(1), deliver(2)
    measured = tallying.Tallier.states

    def then_rewritten(*arguments, **options):
        found = measured(*arguments, **options)
        deliver(1, total=[5, -1, 7])
        return found

    with monkeypatch.context() as patch:
        patch.setattr(tallying.Tallier, "states", then_rewritten)
        assert not check(".total > 0")[0].passed
    [found], rows = check(".total > 0")
    assert (places(found), rows) == ([("1", 1)], (6, 0))


def test_a_join_before_the_checks_follows_the_other_relation(check):
    deliver(1)
    joined = lambda s: s.read("in").join(s.read("shops.csv"), "shop")  # noqa: E731
    for shops, counts in [("a,1\nb,1", [0, 0]), ("a,1\nb,1\nb,-1", [1, 2])]:
        Path("shops.csv").write_text(f"shop,size\n{shops}\n")
        found, _ = check(".size > 0\nunique(.id)", joined)
        assert [each.metric("violation_count") for each in found] == counts


def test_a_budget_of_rows_leaves_no_state(check):
    deliver(1, total=[5, 7, -1])
    assert check(".total > 0", max_rows=2)[0][0].status == "skipped"
    assert check(".total > 0")[0][0].status == "failed"


def test_under_redaction_no_value_is_saved(check):
    deliver(1, id=[7_654_321, 7_654_322, 7_654_323], shop=["secret"] * 3)
    deliver(2, "csv", shop=["secret"] * 3).rename("2.csv")
    suite = "unique(.id)\nmax(.id) > 0\n.total > 0 GROUP BY .shop"
    assert check(suite, redact=True)[0].passed and check(suite, "2.csv", redact=True)[0].passed
    saved = Path("h.db").read_bytes()
    assert b"76543" not in saved and b"secret" not in saved and b"2002" not in saved
    assert check("unique(.id)", redact=True)[1] == (0, 3)


def test_a_delta_table(check):
    for number in (1, 2):
        write_deltalake("in", day(number), mode="append", partition_by="shop")
    assert check("unique(.id)\n.total > 0")[1] == (6, 0)
    write_deltalake("in", day(3, id=[1000, 3001, 3002]), mode="append", partition_by="shop")
    found, _ = check("unique(.id)\n.total > 0")
    assert [each.observed for each in found[0].violations] == ["1000", "1000"]
    assert check(".total > 0")[1] == (0, 9)
    DeltaTable("in").delete("id = 1000")
    found, rows = check("unique(.id)\n.total > 0")
    assert found.passed and rows == (2, 5)


def test_an_iceberg_table_and_its_deletes(check, tmp_path):
    with closing(catalog_in(tmp_path)) as catalog:
        table = catalog.create_table("sales.orders", day(1).schema)
        table.append(day(1, total=[-1, -2, 9]))
        [first] = table.scan().plan_files()
        table.append(day(2))

        def failing():
            found, rows = check(
                ".total > 0", lambda s: s.read_iceberg("sales.orders", catalog=catalog)
            )
            return [each.observed for each in found[0].violations], rows

        assert [failing(), failing()] == [(["-1", "-2"], (6, 0)), (["-1", "-2"], (0, 6))]
        delete_by_place(table, first.file.file_path, [0])
        assert failing() == (["-2"], (2, 3))
        # Against Iceberg's rules, a file is rewritten in its place.
        path = first.file.file_path.removeprefix("file://")
        rows = pq.read_table(path)
        pq.write_table(rows.set_column(1, rows.field(1), [[-1, -3, 9]]), path)
        assert failing() == (["-3"], (2, 3))
        delete_by_value(table, id=[1001])
        assert failing()[0] == []


def test_states_in_postgres_and_files_beside_a_database(postgres_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deliver(1), deliver(2, id=[1000, 5, 6])
    with Session(engine=postgres_url, history=postgres_url, incremental=True) as session:
        for reused in (0, 6):
            found = session.observe_quality("in", [unique("id"), col("total") > 5])
            assert [each.metric("violation_count") for each in found] == [2, 2]
            assert found.sources["in"]["rows_reused"] == reused


def test_it_needs_a_history(session):
    with pytest.raises(DeclarationError, match="--history"):
        session.observe_quality(day(1), unique("id"), incremental=True)


def test_the_command_line(incql_command):
    deliver(1), deliver(2, total=[-1, 7, 9])
    Path("rules.incql").write_text("quality {\n.total > 0\nmedian(.total) > 0 AS middle\n}")
    flags = ("rules.incql", "in", "--incremental", "--history", "h.db")
    assert "middle runs in full" in incql_command("explain", *flags).out
    assert "read 6 rows of 2 files" in incql_command("check", *flags).out
    done = incql_command("check", *flags, "--exclude", "middle", "--format", "json")
    assert json.loads(done.out)["sources"]["in"]["rows_reused"] == 6
    assert incql_command("check", *flags, "--violations", "bad.csv").code == 1
    assert len(Path("bad.csv").read_text().splitlines()) == 2
    assert "reused" not in incql_command("check", *flags, "--no-optimize").out


def test_the_states_of_version_1_open(check):
    with closing(sqlite3.connect("h.db")) as store:
        store.executescript(SAMPLE.read_text("utf-8"))
        saved = store.execute("SELECT states FROM incql_states").fetchall()
    states = [memory._record(text).states for (text,) in saved]
    assert any([["BIGINT"], [["3"]]] in each.values() for each in states)
    deliver(1)
    assert not said(check(".total > 0")[0], "incremental.damaged")
