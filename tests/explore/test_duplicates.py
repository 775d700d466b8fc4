import math
import random
from collections import Counter

import pyarrow as pa
import pytest

from incql import IncqlError, col, unique

CLOSE = pa.table({"k": [1.001, 1.002], "v": [10.0, 20.0]})


def test_exact_equality_by_default(session):
    report = session.duplicates(CLOSE, "k")
    assert (report.n_groups, report.n_duplicate_rows, report.first_duplicate_row) == (2, 0, None)
    assert (report.decimals, report.groups) == (None, [])


def test_a_decimal_grid(session):
    report = session.duplicates(CLOSE, ["k"], decimals=2)
    assert (report.n_groups, report.n_duplicate_rows, report.largest_group_size) == (1, 1, 2)
    assert (report.duplicate_group_first_rows, report.duplicate_group_sizes) == ([0], [2])
    assert (report.decimals, report.first_duplicate_row) == (2, 1)


@pytest.mark.parametrize("decimals", [2, 4, 20])
def test_a_grid_that_is_finer_than_the_floats_merges_none(session, decimals):
    table = pa.table({"k": [4e15 + n / 2 for n in range(1000)]})
    assert session.duplicates(table, "k", decimals).n_groups == 1000
    assert session.observe_quality(table, unique("k", decimals))[0].status == "passed"


def test_zeros_are_one_key_nans_are_one_and_nulls_are_none(session):
    table = pa.table({"k": [0.0, None, math.nan, -math.nan, None, -0.0, 0.0]})
    report = session.duplicates(table, "k")
    assert (report.n_groups, report.n_duplicate_rows, report.n_null_key_rows) == (2, 3, 2)
    assert (report.duplicate_group_first_rows, report.duplicate_group_sizes) == ([0, 2], [3, 2])
    assert report.first_duplicate_row == 3


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_a_counter_and_with_unique(session, seed):
    rng = random.Random(seed)
    keys = [(rng.choice([None, *range(20)]), rng.choice("abc")) for _ in range(80)]
    table = pa.table(dict(zip("ab", map(list, zip(*keys, strict=True)), strict=True)))
    sizes = Counter(key for key in keys if key[0] is not None)
    repeated = [key for key, size in sizes.items() if size > 1]
    report = session.duplicates(table, ["a", "b"], max_reports=4)
    assert (report.n_groups, report.n_duplicate_groups) == (len(sizes), len(repeated))
    assert report.duplicate_group_first_rows == [keys.index(key) for key in repeated[:4]]
    assert report.duplicate_group_sizes == [sizes[key] for key in repeated[:4]]
    assert report.reports_truncated
    [checked] = session.observe_quality(table, unique(["a", "b"]))
    assert checked.metric("violation_count") == report.n_duplicate_rows + len(repeated)
    assert checked.metric("null_key_count") == report.n_null_key_rows


def test_a_stray_cell_is_a_key_but_what_is_computed_from_it_is_not(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("k,v\n1,a\nx,a\n2,a\n3,a\nx,a\n")
    [group] = session.duplicates(path, "k").groups
    assert (group.key, group.line, group.size) == ({"k": "x"}, 3, 2)
    computed = session.duplicates(path, col("k") + 1)
    assert (computed.n_duplicate_rows, computed.n_unreadable_key_rows) == (0, 2)
    assert session.duplicates(path, "k", redact=True).groups[0].key is None


def test_rows_with_no_position_have_no_address(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("g,x\na,1\nb,1\nc,2\n")
    sums = session.read(path).group_by("g").agg(col("x").sum().alias("sum"))
    report = session.duplicates(sums, "sum")
    assert (report.n_duplicate_rows, report.first_duplicate_row) == (1, None)
    assert (report.duplicate_group_first_rows, report.groups[0].key) == ([None], {"sum": "1"})


def test_no_rows(session):
    report = session.duplicates(CLOSE.slice(0, 0), "k")
    assert (report.n_rows, report.n_groups, report.largest_group_size) == (0, 0, 0)


@pytest.mark.parametrize(
    ("key", "decimals", "status"),
    [
        ("nope", None, 406),
        ("k", -1, 408),
        ("k", 39, 408),
        ([], None, 440),
        ([f"c{n}" for n in range(501)], None, 441),
        (["k", "k"], None, 442),
        (["k", "K"], 2, 442),
    ],
)
def test_refusals_carry_their_status(session, key, decimals, status):
    with pytest.raises(IncqlError) as refusal:
        session.duplicates(CLOSE, key, decimals)
    assert refusal.value.status == status


def test_the_first_duplicate_names_its_file(session, tmp_path):
    (tmp_path / "a.csv").write_text("k\n1\n2\n")
    (tmp_path / "b.csv").write_text("k\n3\n1\n")
    report = session.duplicates(str(tmp_path / "*.csv"), "k")
    assert (report.first_duplicate_row, report.first_duplicate_line) == (1, 3)
    assert report.first_duplicate_file.endswith("b.csv")
