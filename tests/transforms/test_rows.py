import math
import random

import pytest

from incql import IncqlError, col, no_rows, not_null, satisfies

SCORES = ("id,score", "1,9", "2,1000", "3,-", "4,", "5,9", "6,20")


def test_sort_is_by_value_and_stable_with_strays_and_nulls_last(csv, columns):
    frame = csv(*SCORES)
    assert columns(frame.sort("score"))["id"] == [1, 5, 6, 2, 3, 4]
    assert columns(frame.sort("score", "desc"))["id"] == [2, 6, 1, 5, 3, 4]
    assert columns(frame.sort(["score", "id"], ["asc", "desc"]))["id"] == [5, 1, 6, 2, 4, 3]
    assert columns(frame.sort("score", "desc").select("id").limit(2, 1))["id"] == [6, 1]


def test_sort_warns_of_a_stray_cell(csv, session):
    top = csv(*SCORES).sort("score", "desc").limit(1)
    [observation] = session.observe_quality(top, [not_null("id")])
    [warning] = [d for d in observation.diagnostics if d.code == "sort.stray_cells"]
    assert '"-" at t.csv:4' in warning.message


def test_nan_is_never_the_largest(table, columns):
    assert columns(table(x=[1.0, math.nan, 2.0]).sort("x", "desc").limit(1)) == {"x": [2.0]}


def test_steps_apply_in_the_order_written(table, columns):
    frame, x = table(x=[5, 3, 4, 1, 2]), col("x")
    assert columns(frame.limit(3).sort("x"))["x"] == [3, 4, 5]
    assert columns(frame.limit(3).filter(x < 5))["x"] == [3, 4]
    assert columns(frame.sort("x").limit(4, 1).limit(2, 1))["x"] == [3, 4]
    assert columns(frame.limit(0))["x"] == columns(frame.limit(2, 9))["x"] == []


@pytest.mark.parametrize(
    "step",
    [
        lambda t: t.filter(col("id") > 1),
        lambda t: t.sort("id", "desc"),
        lambda t: t.sort("id", "desc").limit(2, 2),
        lambda t: t.dedupe("id"),
        lambda t: t.drop("id"),
        lambda t: t.clean("score", "trim").derive("x", "${id}").split("x", ",", ["y", "z"]),
        lambda t: t.join(t.select("id"), "id", join_type="left"),
        lambda t: t.join(t.select("id"), "id", join_type="full"),
        lambda t: t.limit(1).union(t),
    ],
)
def test_an_address_survives(csv, addresses, step):
    assert addresses(step(csv(*SCORES)), not_null("score")) == [("t.csv", 5)]


def test_dedupe_keeps_the_first_row_and_every_null_key(csv, columns):
    frame = csv(*SCORES, "7,", "8,-", "9,?", "10,1", "11,1", "12,1")
    assert columns(frame.dedupe("score"))["id"] == [1, 2, 3, 4, 6, 7, 9, 10]
    latest = frame.dedupe("score", order_by="id", direction="desc")
    assert columns(latest)["id"] == [2, 4, 5, 6, 7, 8, 9, 12]
    assert columns(frame.sort("id", "desc").dedupe("score"))["id"] == [12, 9, 8, 7, 6, 5, 4, 2]


def test_dedupe_on_several_fields_and_on_whole_rows(table, columns):
    frame = table(a=[1, 1, 1, 1], b=[None, None, math.nan, math.nan])
    assert len(columns(frame.dedupe(["a", "b"]))["a"]) == 3
    assert len(columns(frame.dedupe())["a"]) == 2


def test_aggregate(table, columns):
    sales = table(region=["n", "s", "n", None], total=[1, 5, 2, None])
    assert columns(sales.aggregate("region")) == {"region": ["n", "s", None], "count": [2, 1, 1]}
    assert columns(sales.aggregate("region", "sum", "total"))["sum_total"] == [3, 5, None]
    assert columns(sales.aggregate("region", "avg", "total", "m"))["m"] == [1.5, 5, None]
    assert columns(sales.aggregate(metric="count", field="total")) == {"count_total": [3]}
    top = sales.aggregate("region", "sum", "total", "t").sort("t", "desc").limit(1)
    assert columns(top) == {"region": ["s"], "t": [5]}


def test_an_aggregate_of_a_stray_cell_does_not_pass(csv, session):
    totals = csv(*SCORES).aggregate(metric="sum", field="score", output="t")
    assert session.observe_quality(totals, [satisfies(col("t") > 0)])[0].status == "failed"


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
@pytest.mark.parametrize("nulls_equal", [False, True])
def test_join_agrees_with_nested_loops(table, columns, how, nulls_equal):
    rng = random.Random(7)
    lefts, rights = (
        [(rng.choice([*numbers, None]), rng.choice(["a", "b", None])) for _ in range(25)]
        for numbers in ([1, 2, 3], [2, 3, 4])
    )
    pairs = [
        (i, j)
        for i, a in enumerate(lefts)
        for j, b in enumerate(rights)
        if a == b and (nulls_equal or None not in a)
    ]
    if how in ("left", "full"):
        pairs = sorted(pairs + [(i, None) for i in range(25) if i not in dict(pairs)])
    if how in ("right", "full"):
        pairs += [(None, j) for j in range(25) if all(j != matched for _, matched in pairs)]
    left, right = (
        table(id=list(range(25)), n=[n for n, _ in rows], t=[t for _, t in rows])
        for rows in (lefts, rights)
    )
    joined = columns(
        left.join(right, "n", "n", how, conditions=[("t", "t")], nulls_equal=nulls_equal)
    )
    assert list(joined) == ["id", "n", "t", "right_id", "right_n", "right_t"]
    assert list(zip(joined["id"], joined["right_id"], strict=True)) == pairs


@pytest.mark.parametrize(
    ("left", "right", "options", "matched"),
    [
        (["a", "B", " c"], ["a", "b", "c"], {}, [0]),
        (["a", "B", " c"], ["a", "b", "c"], {"case_sensitive": False}, [0, 1]),
        (["a", "B", " c"], ["a", "b", "c"], {"trim_strings": True}, [0, 2]),
        (["007", "8"], ["7", "8"], {"strategy": "sorted"}, [1]),
        (["007", "x", None], ["7", "y", None], {"key_type": "integer"}, [0]),
        ([" 7"], [7], {"key_type": "number", "trim_strings": True}, [0]),
        (["007", "8"], [7, 8], {"key_type": "string"}, [1]),
        (["1", "x", None], [1, None, None], {}, [0]),
        (["TRUE", "0"], [True, True], {"key_type": "boolean"}, [0]),
        (["2024-01-05 10:00"], ["2024-01-05"], {"key_type": "date"}, [0]),
        (["2024-01-05 10:00"], ["2024-01-05T11:00+01:00"], {"key_type": "datetime"}, [0]),
        (
            ["2024-01-05T10:00"],
            ["2024-01-05 10:00"],
            {"key_type": "datetime", "case_sensitive": False},
            [0],
        ),
        ([math.nan, 1.0], [math.nan, 2.0], {}, [0]),
    ],
)
def test_how_keys_match(table, columns, left, right, options, matched):
    joined = table(id=list(range(len(left))), k=left).join(table(key=right), "k", "key", **options)
    assert sorted(set(columns(joined)["id"])) == matched


def test_a_stray_key_matches_only_itself(csv, columns):
    left = csv("id,k", "1,1", "2,2", "3,3", "4,4", "5,x", "6,y", "7,")
    right = csv("k,v", "1,a", "8,b", "9,c", "10,d", "X,e", ",f", name="u.csv")
    assert columns(left.join(right, "k"))["v"] == ["a"]
    assert columns(left.join(right, "k", case_sensitive=False, trim_strings=True))["v"] == [
        "a",
        "e",
    ]


def test_a_constant_is_null_beside_an_unmatched_row(table, columns):
    left, right = table(k=[1]).with_column("l", "x"), table(k=[2]).with_column("r", 5)
    assert columns(left.join(right, "k", join_type="full", right_prefix="r.")) == {
        "k": [1, None],
        "l": ["x", None],
        "r.k": [None, 2],
        "r": [None, 5],
    }


def test_a_prefixed_name_that_is_taken_is_an_error(table, columns):
    with pytest.raises(IncqlError, match="two columns named `right_k`; give another right_prefix"):
        columns(table(k=[1], right_k=[1]).join(table(k=[1]), "k"))


def test_validate_names_the_key(csv, columns):
    once = csv("k,a", "p,1", "q,2", ",3", ",4")
    twice = csv("k,b", "p,1", "q,2", "q,3", name="u.csv")
    assert columns(twice.join(once, "k", validate="many_to_one"))["a"] == [1, 2, 2]
    assert columns(once.join(twice, "k", validate="one_to_many"))["b"] == [1, 2, 3]
    for validate in ("many_to_one", "one_to_one"):
        with pytest.raises(IncqlError, match=r'`k` of the right side.*"q" at u.csv:4'):
            columns(once.join(twice, "k", validate=validate))
    with pytest.raises(IncqlError, match=r'`k` of the left side.*"q" at u.csv:4'):
        columns(twice.join(once, "k", validate="one_to_many"))
    with pytest.raises(IncqlError, match=r"t.csv:5"):
        columns(twice.join(once, "k", validate="many_to_one", nulls_equal=True))


def test_a_row_from_the_right_alone_has_its_own_address(csv, addresses):
    joined = csv("k,a", "1,x").join(csv("k", "1", "2", name="u.csv"), "k", join_type="right")
    assert addresses(joined, not_null("a")) == [("u.csv", 3)]


def test_a_stray_cell_on_the_right_is_still_a_violation(csv, table, session):
    joined = table(id=[1, 3, 99]).join(csv(*SCORES), "id", join_type="left")
    [observation] = session.observe_quality(joined, [satisfies(col("score") > 0)])
    assert [v.observed for v in observation.violations] == ["-"]
    assert observation.metric("null_count") == 1


def test_union_matches_by_name_and_keeps_order_strays_and_addresses(csv, columns, addresses):
    first, second = csv(*SCORES), csv("Score,id", "-0.5,7", "2.5,8", name="u.csv")
    stacked = second.union(first, second)
    assert columns(stacked)["id"] == [7, 8, 1, 2, 3, 4, 5, 6, 7, 8]
    assert columns(stacked)["Score"][:6] == ["-0.5", "2.5", "9", "1000", "-", None]
    assert addresses(stacked, satisfies(col("score") > 0)) == [
        ("u.csv", 2),
        ("t.csv", 4),
        ("u.csv", 2),
    ]
    ordered = first.sort("id", "desc").limit(2).union(second.sort("id", "desc"))
    assert columns(ordered.limit(3))["id"] == [6, 5, 8]


def test_union_of_types(csv, table, columns, session):
    assert columns(table(x=[1]).union(table(x=[0.5]), table(x=[None])))["x"] == [1, 0.5, None]
    assert columns(csv("x", "1.50").union(table(x=["a"])))["x"] == ["1.50", "a"]
    with_nan = table(x=[1]).union(table(x=[math.nan]))
    assert session.observe_quality(with_nan, [satisfies(col("x") > 0)])[0].metric("nan_count") == 1
    with pytest.raises(IncqlError, match="cannot stack `x`, which is integer on one side"):
        columns(table(x=[1]).union(table(x=[True])))
    with pytest.raises(IncqlError, match="only the second has `y`"):
        columns(table(x=[1]).union(table(x=[1], y=[2])))


def test_a_large_union_keeps_its_order(table, columns):
    size = 300_000
    stacked = table(x=list(range(size))).union(table(x=list(range(size, 2 * size))))
    assert columns(stacked.limit(4, size - 2))["x"] == list(range(size - 2, size + 2))


@pytest.mark.parametrize("nulls_equal", [False, True])
def test_a_semi_and_an_anti_join_part_the_left_rows(table, columns, nulls_equal):
    left = table(id=[0, 1, 2, 3, 4], n=[1, 2, None, 1, 3])
    right = table(n=[1, 1, None, 4], other=list("abcd"))
    semi, anti = (
        columns(left.join(right, "n", join_type=how, nulls_equal=nulls_equal))
        for how in ("semi", "anti")
    )
    assert list(semi) == list(anti) == ["id", "n"]
    assert (semi["id"], anti["id"]) == (([0, 2, 3], [1, 4]) if nulls_equal else ([0, 3], [1, 2, 4]))


def test_an_anti_join_keeps_lines_and_may_be_with_itself(csv, addresses):
    staff = csv("id,boss", "1,1", "2,9", "3,2", "4,8")
    orphans = staff.join(staff, "boss", "id", "anti")
    assert addresses(orphans, no_rows()) == [("t.csv", 3), ("t.csv", 5)]
