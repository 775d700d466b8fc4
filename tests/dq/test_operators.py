import itertools
import math
import pickle
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from incql import DeclarationError, IncqlError, col, dq, references
from incql import functions as f

X = [5.0, -1.0, None, math.nan, 50.0]
CLASSIFIERS = [
    dq.IsPositive("x", tags=["sign", "core"]),
    dq.IsNotZero("id"),
    dq.ScaleCategorizer(("x", "bin"), dq.LinearScale(0, 10, bins=2), tags="size"),
]


@pytest.fixture
def apply(session, table, columns):
    def tables(*operators, classifiers=CLASSIFIERS):
        action = dq.DataQuality("t", classifiers, list(operators))
        made = session.apply_quality(table(id=[0, 1, 2, 3, 4], x=X), action)
        return {name: columns(frame) for name, frame in made.items()}

    return tables


@pytest.mark.parametrize(
    ("criteria", "picked"),
    [
        (dq.AnyFailed(), [0, 1, 2, 3]),
        (dq.AllOk(), [4]),
        (dq.AnyFailed(tags=[]), [0]),
        (dq.AnyFailed("sign"), [1, 2, 3]),
        (dq.AnyFailed("core", none_is_ok=True), [1, 3]),
        (dq.AllOk(["sign", "size"], nan_is_ok=True), [0, 3, 4]),
        (dq.InBins("bin", [0, 1]), [0]),
        (dq.InBins(["none", "nan", "underflow"], tags="size"), [1, 2, 3]),
        (dq.InBins(bins="overflow"), [4]),
        (dq.NotInBins("size", range(1, 3)), [1, 2, 3, 4]),
        (dq.NotInBins([1, 2], none_is_ok=True), [1, 3, 4]),
    ],
)
def test_a_filter_parts_the_rows_by_its_criteria(apply, criteria, picked):
    tables = apply(dq.Filter(criteria, "out"), dq.Select(criteria, "copy"))
    assert tables["out"]["id"] == tables["copy"]["id"] == picked
    assert tables["t"]["id"] == [n for n in range(5) if n not in picked]


def test_which_quality_columns_a_table_gets(apply):
    failed = dq.AnyFailed("sign")
    tables = apply(
        dq.Enrich(tags=[]),
        dq.Enrich("copy", tags="size"),
        *(dq.Select(failed, each, each) for each in ("none", "criteria", "all")),
    )
    assert {name: list(table)[2:] for name, table in tables.items()} == {
        "t": ["id_is_not_zero"],
        "copy": ["bin"],
        "none": [],
        "criteria": ["x_is_positive"],
        "all": ["x_is_positive", "id_is_not_zero", "bin"],
    }


def test_the_order_of_operators_does_not_matter(apply):
    operators = [dq.Filter(dq.AnyFailed()), dq.Summary(), dq.Enrich("copy")]
    for ordered in itertools.permutations(operators):
        tables = apply(*ordered)
        assert (tables["t"]["id"], tables["copy"]["id"]) == ([4], [0, 1, 2, 3, 4])
        assert tables["t_dq_summary"]["dq.true"] == [2, 4, None]


def test_the_summary(apply):
    summary = apply(dq.Summary())["t_dq_summary"]
    expected = {
        "dq.version": [1, 1, 1],
        "dq.classifier": ["x_is_positive", "id_is_not_zero", "bin"],
        "dq.type": ["boolean", "boolean", "categorical"],
        "dq.bins": [None, None, 2],
        "dq.false": [1, 1, None],
        "dq.true": [2, 4, None],
        "dq.none": [1, 0, 1],
        "dq.nan": [1, 0, 1],
        "dq.under": [None, None, 1],
        "dq.over": [None, None, 1],
        **{f"dq.p{n:03}": [None, None, {1: 1, 2: 0}.get(n)] for n in range(101)},
        "dq.parameters": [str(classifier) for classifier in CLASSIFIERS],
    }
    assert list(summary.items()) == list(expected.items())
    assert summary["dq.parameters"][0] == "IsPositive(column_names=['x'], tags=['sign', 'core'])"
    assert apply(dq.Summary("size", "s"))["s"]["dq.classifier"] == ["bin"]


def test_the_summary_reads_its_table_once(session, table, tmp_path):
    pq.write_table(session.collect(table(id=[0, 1, 2, 3, 4], x=X)), tmp_path / "t.parquet")
    action = dq.DataQuality("t", CLASSIFIERS, dq.Summary())
    summary = session.apply_quality(tmp_path / "t.parquet", action)["t_dq_summary"]
    data, execution = session.collect_observed(summary)
    assert data["dq.nan"].to_pylist() == [1, 0, 1]
    assert execution.sql.count("t.parquet") == 1


def test_the_summary_of_no_rows_counts_zeros(session, csv, columns):
    tables = session.apply_quality(csv("id,x"), dq.DataQuality("t", CLASSIFIERS, dq.Summary()))
    assert columns(tables["t_dq_summary"])["dq.none"] == [0, 0, 0]


def test_ignored_classifiers_fail_no_row(apply):
    ignored = dq.IsNull("gone", on_missing_column="ignore")
    tables = apply(
        dq.Filter(dq.AnyFailed(), "out"),
        dq.Fail(dq.AnyFailed(), dq.RowCountThreshold(1)),
        dq.Summary(),
        classifiers=ignored,
    )
    assert (len(tables["t"]["id"]), tables["out"]["id"]) == (5, [])
    assert tables["t_dq_summary"]["dq.classifier"] == []


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        (dq.RowCountThreshold(4), dq.RowCountThreshold(3)),
        (dq.PercentThreshold(60), dq.PercentThreshold(59.999)),
    ],
)
def test_thresholds_at_their_limit(apply, passing, failing):
    assert list(apply(dq.Fail(dq.AnyFailed("sign"), passing))) == ["t"]
    with pytest.raises(dq.DataQualityProcessingError, match="3 of 5 rows of `t`") as raised:
        apply(dq.Filter(dq.AnyFailed()), dq.Fail(dq.AnyFailed("sign"), failing))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.table, error.matching_rows, error.row_count) == ("t", 3, 5)


def test_fail_gives_an_address_and_vouches_only_for_the_file_that_it_read(session, csv):
    action = dq.DataQuality(
        "t", dq.IsPositive("x"), dq.Fail(dq.AnyFailed(), dq.PercentThreshold(0))
    )
    passed = session.apply_quality(csv("x", "1"), action)["t"]
    Path("t.csv").write_text("x\n1\n-1\n")
    with pytest.raises(IncqlError, match="changed after"):
        session.collect(passed)
    with pytest.raises(dq.DataQualityProcessingError, match=r"above 0%; the first is at t.csv:3"):
        session.apply_quality("t.csv", action)


def test_the_tables_are_lazy_frames_with_addresses(session, csv, columns):
    action = dq.DataQuality("t", dq.IsPositive("x"), [dq.Filter(dq.AnyFailed()), dq.Enrich()])
    kept = session.apply_quality(csv("x", "-1", "1", "7"), action)["t"]
    [observation] = session.observe_quality(kept, [col("x") < 5])
    assert (observation.target.relation, observation.violations[0].line) == ("t", 4)
    assert columns(kept.select(n=f.sum(col("x_is_positive") + 255)))["n"] == [512]
    assert columns(pickle.loads(pickle.dumps(kept))) == {"x": [1, 7], "x_is_positive": [1, 1]}


def test_several_tables_and_actions(session, table, columns):
    tables = session.apply_quality(
        {"orders": table(who=[1, 2, 1], n=[1, 1, -1]), "people": table(id=[1])},
        [
            dq.DataQuality("orders", dq.IsPositive("n"), dq.Filter(dq.AnyFailed(), "negative")),
            dq.DataQuality(
                "orders",
                references("who", "people", "id").named("known").tag("keys"),
                [dq.Filter(dq.AnyFailed("keys"), "orphans"), dq.Enrich()],
            ),
        ],
    )
    assert {name: columns(frame) for name, frame in tables.items()} == {
        "orders": {"who": [1], "n": [1], "known": [1]},
        "people": {"id": [1]},
        "negative": {"who": [1], "n": [-1]},
        "orphans": {"who": [2], "n": [1]},
    }


def action(*operators, table="t", classifiers=CLASSIFIERS):
    return dq.DataQuality(table, classifiers, list(operators))


def attach(*actions, before=None):
    return dq.transformer("in", ["t", "u"], list(actions), on_input_tables=before)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: action(), "`operators` of DataQuality"),
        (lambda: action(dq.Enrich), "not the class Enrich"),
        (lambda: action(dq.Enrich(), classifiers=[]), "`classifiers` of DataQuality"),
        (lambda: action(dq.Enrich(), classifiers=[dq.IsNull("a")] * 2), "two columns named"),
        (lambda: action(dq.Enrich(), classifiers=dq.IsNull(("a", "a"))), "two columns named `a`"),
        (lambda: action(dq.Filter(dq.AnyFailed("sing"))), "did you mean `sign`"),
        (lambda: action(dq.Filter(dq.AllOk("size"))), "no boolean classifier for `size`"),
        (lambda: action(dq.Filter(dq.InBins("x", 1))), "no categorizer for `x`"),
        (lambda: action(dq.Filter(dq.InBins(1, tags=[]))), "no categorizer without tags"),
        (lambda: action(dq.Summary("other")), "no classifier for `other`"),
        (lambda: action(dq.Enrich("a"), dq.Enrich("b")), "only one Enrich"),
        (lambda: action(dq.Summary(), dq.Summary()), "named `t_dq_summary`"),
        (lambda: action(dq.Select(dq.AllOk(), "t")), "two tables would be named `t`"),
        (lambda: attach(action(dq.Enrich("a")), action(dq.Enrich("b"))), "only one Enrich"),
        (lambda: attach(action(dq.Summary(table="u"))), "named `u`"),
        (lambda: attach(action(dq.Enrich("a")), action(dq.Enrich("a"), table="u")), "named `a`"),
        (
            lambda: attach(action(dq.Enrich("a")), before=action(dq.Enrich("a"), table="in")),
            "named `a`",
        ),
        (
            lambda: attach(
                action(dq.Enrich()), action(dq.Enrich(), classifiers=dq.IsNull(("x", "bin")))
            ),
            "two columns named `bin`",
        ),
        (lambda: attach(action(dq.Enrich(), table="in")), "an action is about `in`"),
        (lambda: dq.Select(dq.AllOk(), None), "`to_table` of Select"),
        (lambda: dq.Filter(dq.AllOk(), "a", "some"), "`include_quality_columns`"),
        (lambda: dq.Fail(dq.AllOk(), 5), "`threshold` of Fail"),
        (lambda: dq.InBins([101]), "from 0 to 100"),
        (lambda: dq.InBins(["under"]), "must be one of"),
        (lambda: dq.InBins(), "`bins` of InBins"),
        (lambda: dq.RowCountThreshold(0), "1 or more"),
        (lambda: dq.PercentThreshold(101), "from 0 to 100"),
    ],
)
def test_constraints_are_checked_at_declaration(declare, message):
    with pytest.raises(DeclarationError, match=message):
        declare()


def test_actions_on_inputs_run_before_the_function(session, table, columns):
    seen = []

    @dq.transformer(
        ["a", "b"],
        ["both", "first"],
        on_input_tables=dq.DataQuality(
            "a",
            dq.IsPositive("x"),
            [dq.Filter(dq.AnyFailed(), "bad"), dq.Fail(dq.AnyFailed(), dq.RowCountThreshold(2))],
        ),
    )
    def stack(left, right):
        seen.append(left.label)
        return left.union(right), left

    a, b = table(x=[1, -1]), table(x=[-2])
    for tables in (stack(a, b), stack(a, b=b, session=session), stack({"b": b, "a": a})):
        assert {name: columns(frame)["x"] for name, frame in tables.items()} == {
            "both": [1, -2],
            "first": [1],
            "bad": [-1],
        }
    with pytest.raises(dq.DataQualityProcessingError):
        stack(table(x=[0, 0]), b)
    assert seen == ["a"] * 3
    with pytest.raises(
        DeclarationError, match=r"stack\(\) takes one relation for each of `a`, `b`"
    ):
        stack(a)


def test_a_function_must_return_its_tables(table):
    with pytest.raises(DeclarationError, match="must return one relation for each of `t`, not 0"):
        dq.publisher(table(x=[1]), "t")(lambda frame: None)()
