import datetime as dt
import math
import pickle
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import IncqlError, Session, between, col, not_null, satisfies
from incql import functions as f
from incql.ir.errors import DeclarationError

NAME, N = col("name"), col("n")


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        (NAME == "ann", [9]),
        (NAME != "ann", [10, 11, 100]),
        (NAME.contains("n"), [9, 10]),
        (NAME.starts_with("an"), [9]),
        (NAME.ends_with("b"), [11]),
        (N > 10, [11, 100, 1000]),
        (N >= 10, [10, 11, 100, 1000]),
        (N < 10, [9]),
        (N <= 10, [9, 10]),
        (~NAME.is_blank(), [9, 10, 11]),
    ],
    ids=str,
)
def test_the_ten_filter_operators(table, columns, condition, kept):
    people = table(name=["ann", "dan", "bob", " ", None], n=[9, 10, 11, 100, 1000])
    assert columns(people.filter(condition))["n"] == kept


def test_select_drop_and_rename(table, columns):
    frame = table(a=[1], b=[2], c=[3])
    assert columns(frame.select(fields=["c", "a"])) == {"c": [3], "a": [1]}
    assert columns(frame.drop("A", col("c"))) == {"b": [2]}
    swapped = columns(frame.rename({"a": "b", "b": "a"}))
    assert list(swapped.items()) == [("b", [1]), ("a", [2]), ("c", [3])]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda t: t.rename({"a": "b"}), "two columns named `b`"),
        (lambda t: t.rename({"a": "x", "A": "y"}), "gives `a` two names"),
        (lambda t: t.rename({"z": "y"}), "no column `z`"),
        (lambda t: t.drop("z"), "no column `z`"),
        (lambda t: t.drop("a", "b"), "no column"),
        (lambda t: t.convert("a", "string", output="b"), "two columns named `b`"),
        (lambda t: t.convert("a", "date"), "`a` is of type integer"),
        (lambda t: t.convert("b", "integer", None, "default", "x"), '"x", is not an integer'),
        (lambda t: t.concat(["a"], "b"), "two columns named `b`"),
        (lambda t: t.split("b", ",", ["a"]), "two columns named `a`"),
        (lambda t: t.clean("a", "trim"), "`a` is of type integer"),
        (lambda t: t.defaults("a", "none"), "does not fit `a`"),
        (lambda t: t.derive("x", "${z}"), "no column `z`"),
    ],
)
def test_a_step_that_does_not_fit_the_table_says_why(table, columns, step, message):
    frame = step(table(a=[1], b=["2"]))
    with pytest.raises(IncqlError, match=message):
        columns(frame)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda t: t.rename({"a": "x", "b": "x"}), "two columns named `x`"),
        (lambda t: t.rename(["a"]), "must map old names"),
        (lambda t: t.convert("a", "integr"), "did you mean `integer`"),
        (lambda t: t.convert("a", "integer", on_error="default"), "go together"),
        (lambda t: t.convert("a", "integer", default=0), "go together"),
        (lambda t: t.convert(col("a") + 1, "integer"), "must be a column"),
        (lambda t: t.clean("a", ["strip"]), "`operations` of clean"),
        (lambda t: t.clean("a", []), "at least one"),
        (lambda t: t.replace("a", "", "x"), "cannot be empty"),
        (lambda t: t.replace("a", "x", None), "must be text"),
        (lambda t: t.split("a", "", ["x"]), "cannot be empty"),
        (lambda t: t.split("a", ",", ["x", "x"]), "two columns named `x`"),
        (lambda t: t.derive("x", "${a"), "no name and"),
        (lambda t: t.derive("x", "${param.day}"), "parameter `day`"),
        (lambda t: t.defaults("a", None), "cannot be None"),
        (lambda t: t.limit(-1), "whole number"),
        (lambda t: t.limit(True), "whole number"),
        (lambda t: t.sort(["a", "b"], ["asc"]), "one for each field"),
        (lambda t: t.sort(f.sum("a")), "row by row"),
        (lambda t: t.dedupe("a", direction="desc"), "needs `order_by`"),
        (lambda t: t.aggregate("a", "sum"), "`field` of aggregate"),
        (lambda t: t.join(t), "`left_key` of join"),
        (lambda t: t.join(t, ["a", "b"], "a"), "as many fields"),
        (lambda t: t.join(t, conditions=["a"]), "pairs"),
        (lambda t: t.join(t, "a", strategy="fast"), "`strategy` of join"),
        (lambda t: t.join(t, "a", nulls_equal="yes"), "true or false"),
        (lambda t: t.union(), "at least one"),
    ],
)
def test_a_bad_argument_is_refused_before_any_data_is_read(session, step, message):
    with pytest.raises(DeclarationError, match=message):
        step(session.read_csv("absent.csv"))


def test_a_pipeline_is_a_value(session):
    def pipeline():
        frame = session.read_csv("absent.csv")
        return frame.clean("a", "trim").convert("a", "date").join(frame, "a").sort("a").limit(3)

    assert pickle.loads(pickle.dumps(pipeline())) == pipeline()


def test_derive_fills_a_template_and_runs_nothing(csv, columns):
    frame = csv("id,Full Name", "007,Ann", "8,")
    template = "${id}+1 '${Full Name}' ${param.region} $${id}"
    derived = frame.derive("label", template, params={"region": "${id}"})
    assert columns(derived)["label"] == ["007+1 'Ann' ${id} ${id}", "8+1 '' ${id} ${id}"]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["7", "-3.0", "1.5", "1e3", "0x10", "9" * 19], "integer", [7, -3, None, None, None, None]),
        ([2.0, 2.5, math.nan, math.inf, 1e30], "integer", [2, None, None, None, None]),
        ([Decimal("2.00"), Decimal("2.50")], "integer", [2, None]),
        ([True, False], "integer", [1, 0]),
        (["1.5", "1e3", "1_000", "", None], "number", [1.5, 1000.0, None, None, None]),
        ([Decimal("0.10")], "number", [Decimal("0.10")]),
        (["TRUE", "false", "1", "0", "y"], "boolean", [True, False, True, False, None]),
        ([1, 0, 2], "boolean", [True, False, None]),
        (
            ["2024-02-29", "2023-02-29", "epoch", "2024-01-05T23:30:00-02:00"],
            "date",
            [dt.date(2024, 2, 29), None, None, dt.date(2024, 1, 6)],
        ),
        (
            ["2024-01-05", "2024-01-05 10:30", "2024-01-05T10:00+02:00", "24-01-05"],
            "datetime",
            [
                dt.datetime(2024, 1, 5),
                dt.datetime(2024, 1, 5, 10, 30),
                dt.datetime(2024, 1, 5, 8),
                None,
            ],
        ),
        ([dt.datetime(2024, 1, 5, 10)], "date", [dt.date(2024, 1, 5)]),
        ([1.5, math.nan, None], "string", ["1.5", "NaN", None]),
    ],
)
def test_convert_is_strict(table, columns, cells, kind, expected):
    assert columns(table(x=cells).convert("x", kind, on_error="null"))["x"] == expected


def test_convert_takes_dates_in_the_sessions_zone(table):
    frame = table(x=["2024-01-05T23:30:00Z"]).convert("x", "date")
    with Session(timezone="Asia/Tokyo") as session:
        assert session.collect(frame)["x"].to_pylist() == [dt.date(2024, 1, 6)]


AMOUNTS = ("id,amount", "1,9", "2,1000", "3,twelve", "4,", "5,20")


def test_on_error_fail_names_the_cell(csv, session):
    frame = csv(*AMOUNTS).convert("amount", "number")
    with pytest.raises(IncqlError, match=r'`amount` that are not a number.*"twelve" at t.csv:4'):
        session.collect(frame)
    [observation] = session.observe_quality(frame, [not_null("id")])
    assert observation.status == "errored"
    [redacted] = session.observe_quality(frame, [not_null("id")], redact=True)
    assert "twelve" not in redacted.diagnostics[0].message


def test_on_error_fail_sees_only_the_rows_that_reach_it(csv, columns):
    frame = csv(*AMOUNTS).filter(col("id") != 3).convert("amount", "integer")
    assert columns(frame)["amount"] == [9, 1000, None, 20]


def test_on_error_default_leaves_nulls_and_output_keeps_the_original(csv, columns):
    frame = csv(*AMOUNTS).convert("amount", "integer", "n", on_error="default", default=-1)
    assert columns(frame.drop("id")) == {
        "amount": ["9", "1000", "twelve", None, "20"],
        "n": [9, 1000, -1, None, 20],
    }


def test_on_error_keep_leaves_text_that_is_judged_cell_by_cell(table, session, columns):
    frame = table(x=["9", "1000", "twelve", None]).convert("x", "number", on_error="keep")
    assert columns(frame)["x"] == ["9", "1000", "twelve", None]
    for later in (frame, frame.rename({"x": "y"}).clean("y", "trim"), frame.union(frame)):
        assert [field.type.name for field in session.schema(later)] == ["string"]
    [observation] = session.observe_quality(frame, [between("x", 0, 500)])
    assert [(v.row, v.observed) for v in observation.violations] == [(1, "1000"), (2, "twelve")]


def test_exact_numbers_stay_exact(csv, table, columns):
    frame = csv("n,d", "9007199254740993,12345678901234567.89", "1,19.99", "2,x")
    frame = frame.convert("n", "number").convert("d", "number", on_error="default", default="0.001")
    assert columns(frame) == {
        "n": [2**53 + 1, 1, 2],
        "d": [Decimal("12345678901234567.89"), Decimal("19.99"), Decimal("0.001")],
    }
    assert columns(table(x=[2**63 - 1]).convert("x", "number"))["x"] == [2**63 - 1]


@pytest.mark.parametrize("cell", ["9007199254740993", "1234567890123456.78", "1" * 40])
@pytest.mark.parametrize("on_error", ["fail", "null"])
def test_text_that_a_float_would_round_is_refused(table, session, cell, on_error):
    frame = table(x=["1.5", cell]).convert("x", "number", on_error=on_error)
    with pytest.raises(IncqlError, match=f'cannot hold exactly.*"{cell}" at row 1'):
        session.collect(frame)


def test_text_that_spells_a_float_converts(table, columns):
    cells = ["9007199254740992", "0.30000000000000004", "1.2345678901234567e30", "1" + "0" * 22]
    assert columns(table(x=cells).convert("x", "number"))["x"] == list(map(float, cells))


def test_a_number_that_its_column_cannot_hold_is_not_made_null(session, csv):
    csv("n", "1", "2", "2.5")
    frame = session.read_csv("t.csv", types={"n": "integer"})
    with pytest.raises(IncqlError, match=r'cannot hold exactly.*"2.5" at t.csv:4'):
        session.collect(frame.convert("n", "number", on_error="null"))


def test_a_union_with_floats_rounds_no_number(table, columns, session):
    floats = table(x=[1.5])
    assert columns(table(x=[2**53, -7, None]).union(floats))["x"] == [2**53, -7, None, 1.5]
    padded = table(x=[Decimal("19.990000000000000000")])
    assert columns(floats.union(padded))["x"] == [1.5, 19.99]
    for number in (2**53 + 1, Decimal("1.12345678901234567891")):
        with pytest.raises(IncqlError, match=f'would round numbers of `x`.*"{number}" at row 0'):
            session.collect(floats.union(table(x=[number])))


def test_a_converted_number_is_exact_and_nan_stays_a_violation(table, session):
    frame = table(x=["0.1", "0.2"]).convert("x", "number")
    assert session.observe_quality(frame, [satisfies(f.sum("x") == 0.3)])[0].status == "passed"
    frame = table(x=["1", "NaN"]).convert("x", "number", on_error="null")
    [observation] = session.observe_quality(frame, [satisfies(col("x") > 0)])
    assert (observation.status, observation.metric("nan_count")) == ("failed", 1)


@pytest.mark.parametrize(
    ("operations", "text", "expected"),
    [
        ("trim", "\t a b\u00a0", "a b"),
        ("collapse_whitespace", " a \t\n b\u00a0 ", " a b "),
        (["upper", "lower"], "aÉ", "aé"),
        (["lower", "upper"], "aé", "AÉ"),
        ("remove_accents", "plain", "plain"),
        ("remove_accents", "Crème brûlée ß", "Creme brulee ß"),
        ("remove_accents", "Dvořák Việt e\u0301 ά が ≠", "Dvorak Viet e α が ≠"),
        (["remove_accents"] * 30, "é", "e"),
    ],
)
def test_clean(table, columns, operations, text, expected):
    cleaned = table(a=[text, None], b=[None, text]).clean(["a", "b"], operations)
    assert columns(cleaned) == {"a": [expected, None], "b": [None, expected]}


@pytest.mark.parametrize(
    ("mode", "case_sensitive", "expected"),
    [
        ("contains", True, [r"\1", r"\1-\1", r"A.-\1", "ab", "", None]),
        ("contains", False, [r"\1", r"\1-\1", r"\1-\1", "ab", "", None]),
        ("exact", True, [r"\1", "a.-a.", "A.-a.", "ab", "", None]),
        ("starts_with", True, [r"\1", r"\1-a.", "A.-a.", "ab", "", None]),
        ("starts_with", False, [r"\1", r"\1-a.", r"\1-a.", "ab", "", None]),
        ("ends_with", True, [r"\1", r"a.-\1", r"A.-\1", "ab", "", None]),
    ],
)
def test_replace_takes_plain_text(table, columns, mode, case_sensitive, expected):
    frame = table(x=["a.", "a.-a.", "A.-a.", "ab", "", None])
    assert columns(frame.replace("x", "a.", r"\1", mode, case_sensitive))["x"] == expected


def test_replace_can_make_a_marker_null(table, columns):
    frame = table(x=["N/A", "n/a!"]).replace("x", "n/a", None, "exact", case_sensitive=False)
    assert columns(frame)["x"] == [None, "n/a!"]


@pytest.mark.parametrize(
    ("step", "written"),
    [
        (lambda t: t.filter(col("id") != 3).clean("amount", ["trim", "upper"]), []),
        (lambda t: t.replace("amount", "twelve", "12.5"), ["12.5"]),
        (lambda t: t.replace("amount", "twelve", None, "exact"), [None]),
    ],
)
def test_numbers_of_a_text_file_stay_numbers_when_rewritten(csv, session, columns, step, written):
    frame = step(csv(*AMOUNTS))
    assert columns(frame)["amount"] == ["9", "1000", *written, None, "20"]
    observations = session.observe_quality(
        frame, [f.max("amount") <= 500, f.max("amount") == 1000], max_reports=0
    )
    assert [observation.status for observation in observations] == ["failed", "passed"]


def test_a_cleaned_stray_cell_is_still_a_violation(csv, session):
    frame = csv(*AMOUNTS).clean("amount", "upper").replace("amount", "20", "x")
    [observation] = session.observe_quality(frame, [col("amount") > 0])
    assert [v.observed for v in observation.violations] == ["TWELVE", "x"]


def test_concat_of_many_fields(table, columns):
    cells = {f"c{n}": [str(n)] for n in range(600)}
    joined = table(**cells).concat(list(cells), "all", ",").select("all")
    assert columns(joined)["all"] == [",".join(map(str, range(600)))]


def test_split_loses_no_part(table, columns):
    frame = table(x=["a:: b ::c::d", "a::", "a", None])
    assert columns(frame.split("x", "::", ["p", "q", "r"], keep_source=False, trim_parts=True)) == {
        "p": ["a", "a", "a", None],
        "q": ["b", "", None, None],
        "r": ["c::d", None, None, None],
    }
    assert list(columns(frame.split("x", "::", "p"))) == ["x", "p"]


def test_concat(table, columns):
    frame = table(a=["x", "", None, None], b=[1, 2, None, None], c=["z", None, "z", None])
    assert columns(frame.concat(["a", "b", "c"], "o", "--"))["o"] == [
        "x--1--z",
        "--2--",
        "----z",
        None,
    ]
    skipping = frame.concat(["a", "b", "c"], "o", "--", skip_empty=True)
    assert columns(skipping)["o"] == ["x--1--z", "2", "z", None]


def test_text_computed_from_a_stray_cell_does_not_pass(csv, addresses):
    frame = csv(*AMOUNTS).with_column("twice", col("amount") * 2).derive("label", "#${twice}")
    assert addresses(frame, satisfies(col("label").starts_with("#"))) == [("t.csv", 4)]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("null_or_empty", ["a", "0", "0", "0"]),
        ("null", ["a", "", " ", "0"]),
        ("empty", ["a", "0", "0", None]),
    ],
)
def test_defaults(table, columns, when, expected):
    assert columns(table(x=["a", "", " ", None]).defaults("x", 0, when))["x"] == expected


def test_defaults_keep_the_type_and_replace_neither_nan_nor_a_stray(csv, table, columns, addresses):
    filled = columns(table(x=[math.nan, None]).defaults("x", 2))["x"]
    assert math.isnan(filled[0])
    assert filled[1] == 2
    days = table(x=pa.array([None], pa.date32())).defaults("x", "2024-01-05")
    assert columns(days)["x"] == [dt.date(2024, 1, 5)]
    amounts = csv(*AMOUNTS).defaults("amount", 0)
    assert columns(amounts)["amount"] == ["9", "1000", "twelve", "0", "20"]
    assert addresses(amounts, between("amount", 1, 1000)) == [("t.csv", 4), ("t.csv", 5)]
    assert columns(csv("a,b", "1,1", "2,").defaults("b", "none"))["b"] == ["1", "none"]
    assert columns(csv("a,b", "1,", "2,").defaults("b", 5))["b"] == [5, 5]


def test_a_renamed_column_is_named_in_addresses(csv, session):
    frame = csv(*AMOUNTS).rename({"amount": "total"})
    [observation] = session.observe_quality(frame, [satisfies(col("total") > 0)])
    assert [(v.column, v.line, v.observed) for v in observation.violations] == [
        ("total", 4, "twelve")
    ]
