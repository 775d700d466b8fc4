"""Cells that are more than their type says: amounts, percentages, clock times and nanoseconds."""

import json
import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from incql import IncqlError, Session, col, parse_quality
from incql import functions as f


@pytest.fixture
def table(saved):
    def save(**columns):
        rows = (list(columns), *zip(*columns.values(), strict=True))
        return saved("".join("\t".join(row) + "\n" for row in rows), "t.tsv")

    return save


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$4.00", "$-1", "($7.25)", "$ (2.00)"], [1200.5, -4, -1, -7.25, -2]),
        (["1.200,50 €", "-3,20\u00a0€", "4 €", "5,00- €"], [1200.5, -3.2, 4, -5]),
        (["EUR 9.50", "10.25 EUR", "EUR3", "2.5"], [9.5, 10.25, 3, 2.5]),
        (["CHF 1'200.50", " CHF 3", "CHF .5"], [1200.5, 3, 0.5]),
        (["R$ 1.234,56", "R$ 2,00"], [1234.56, 2]),
        (["kr. 5,50", "kr. 1.000,00"], [5.5, 1000]),
        (["10.50", "(2.25)", "(1,000.00)", "4"], [10.5, -2.25, -1000, 4]),
        (["1,50-", "2,25-", "1.000,00-", "3,00"], [-1.5, -2.25, -1000, 3]),
        (["1", "2", "3", "(4.5)"], [1, 2, 3, -4.5]),
    ],
)
def test_amounts_convert_where_they_are_used_as_numbers(session, table, answer, cells, values):
    path = table(x=cells, right=list(map(str, values)))
    assert answer(path, ".x - .right == 0") == answer(path, ".x == .right") == "passed"
    assert answer(path, f"max(.x) == {max(values)} and min(.x) == {min(values)}") == "passed"
    frame = session.read(path)
    assert session.collect(frame)["x"].to_pylist() == cells
    converted = session.collect(frame.convert("x", "number"))["x"].to_pylist()
    assert converted == [Decimal(str(value)) for value in values]


@pytest.mark.parametrize(
    ("cells", "lines"),
    [
        (["$1", "$2", "€3", "$4"], [4]),
        (["1", "2", "$3"], [4]),
        (["$1", "€2"], [2, 3]),
        (["-1", "2", "(3)", "4-", "5"], [4, 5]),
        (["$1", "$2", "$3", "-($4)", "$1,2,3"], [5, 6]),
        (["INV100", "INV200"], [2, 3]),
        (["$1", "$2", "free"], [4]),
    ],
)
def test_what_is_no_amount_stays_a_stray(table, answer, cells, lines):
    assert answer(table(x=cells), ".x < 1000") == lines


def test_amounts_keep_their_type_and_their_text(table, answer, said):
    path = table(x=["$1.00", "$20", "N/A", "$3"], y=["5", "(1)", "6", "7"])
    assert answer(path, 'has_schema({"x": "string"})') == "passed"
    assert answer(path, 'has_type(.x, "number")') == [2, 3, 4, 5]
    assert answer(path, 'has_type(.y, "number")') == [3]
    assert answer(path, '.x != "$20"') == [3]
    assert answer(path, "sum(.x) == 24") == "passed"
    assert answer(path, '.x < "$10"') == answer(path, ".x < 10") == [3]
    assert "decimal" in said(table(x=["$1,200", "$3,400"], y="ab"), ".x > 5")


def test_amounts_are_ordered_by_value(session, table, answer, observe):
    path = table(a=["$9.00", "$10.00", "$100.00"], b=["$10", "$10", "$20"])
    assert answer(path, ".a <= .b") == [4]
    assert answer(path, ".a != .b") == [3]
    assert answer(path, "monotonic(.a)") == answer(path, "max(.a) > max(.b)") == "passed"
    assert answer(path, "greatest(.a, .b) >= .b and least(.a, .b) <= .a") == "passed"
    frame = session.read(path)
    assert session.collect(frame.sort("a"))["a"].to_pylist() == ["$9.00", "$10.00", "$100.00"]
    for changed in (
        frame.union(frame),
        frame.select("a", "b"),
        frame.group_by("a", "b").agg(n=f.count()),
    ):
        [seen] = observe(changed.filter(col("a") < 50), ".a <= .b")
        assert (seen.status, seen.metric("row_count") in (2, 4)) == ("passed", True)


@pytest.mark.parametrize(("first", "lines"), [("1", []), ("-1", [300_003])])
def test_a_minus_anywhere_in_a_large_file_decides(saved, answer, first, lines):
    body = "".join(f"{n},{first if n == 150_000 else n % 50},some text\n" for n in range(300_001))
    assert answer(saved(f"id,x,s\n{body}0,(3),a\n"), ".x > -10") == (lines or "passed")


def test_percentages_compare_with_each_other(table, answer):
    path = table(rate=["9%", "12,5 %", "100%"], cap=["10%", "9%", "100.0%"])
    assert answer(path, ".rate <= .cap") == [3]
    assert answer(path, ".rate != .cap") == [4]
    assert answer(path, 'between(.rate, "9%", "20%")') == [4]
    assert answer(path, "monotonic(.rate)") == answer(path, "max(.rate) == max(.cap)") == "passed"


@pytest.mark.parametrize(
    "check", [".r < 10", ".r < .n", ".r != .n", "sum(.r) > 0", "max(.r) < 1", ".r * .n > 0"]
)
def test_beside_a_plain_number_they_need_a_scale(table, answer, said, check):
    path = table(r=["9%", "12.5%"], n=["1", "2"])
    assert answer(path, check) == "errored"
    assert "--percent" in said(path, check)


@pytest.mark.parametrize(
    ("cells", "bound"),
    [
        (["0.05", "0.5"], "10%"),
        (["7", "100"], "EUR 50"),
        (["$1,000,000.00", "$1.00"], "$1,200"),
        (["$10", "$100"], "€50"),
        (["1%", "10,5%"], "9,5%"),
        (["10:00", "11:00"], "9.30"),
    ],
)
def test_a_figure_that_does_not_convert_is_not_ordered_as_text(table, answer, said, cells, bound):
    path = table(x=cells, y="ab")
    assert answer(path, f'.x < "{bound}"') == answer(path, f'"{bound}" >= .x') == "errored"
    assert "write it plainly" in said(path, f'.x < "{bound}"')
    assert answer(path, f'.x != "{bound}"') == "passed"


def test_percent_states_the_scale(table, answer):
    path = table(a=["9%", "12.5%", "0.3", "-1%"], b=["9%", "1", "2", "3"])
    assert answer(path, "sum(.a) == 0.505", percent="fraction") == "passed"
    assert answer(path, '.a < "10%"', percent="fraction") == [3, 4]
    scales = {"a": "fraction", "b": "points"}
    assert answer(path, "sum(.a) + sum(.b) == 15.505", percent=scales) == "passed"
    assert answer(path, ".b > 0") == [2]


def test_clock_times(session, table, answer):
    opens = ["9:00", "12:30 AM", "12:00 pm", "1:05:30 p.m."]
    path = table(
        opens=opens,
        closes=["10:00", "0:31", "11:59", "24:00"],
        other=["9:61", "1:00", "13:00 PM", "x"],
    )
    assert answer(path, ".opens < .closes") == [4]
    assert answer(path, '.opens < time("12:00")') == answer(path, '.opens < "12:00"') == [4, 5]
    assert answer(path, 'between(.opens, "9:00", "1:00 PM")') == [3, 5]
    assert answer(path, '.closes - .opens <= duration("1h")') == [5]
    assert answer(path, '.closes >= time("00:00")') == [5]
    assert answer(path, '.other >= time("00:00")') == [2, 4, 5]
    assert answer(path, 'max(.opens) == time("13:05:30")') == "passed"
    ends = session.read(path).group_by().agg(first=f.min(col("opens")), last=f.max(col("opens")))
    assert session.collect(ends).to_pylist() == [{"first": opens[1], "last": opens[3]}]


@pytest.mark.parametrize(
    "start", ["2026-01-01T00:00:00.000001{}Z", "31.01.2026 10:00:00,000001{}", "10:00:00.000001{}"]
)
def test_nanoseconds_are_exact_or_refused(session, table, answer, start):
    sent, got = (
        [start.format(n) for n in ends] for ends in (["1", "900", "950"], ["100", "3", "951"])
    )
    path = table(sent=sent, got=got)
    assert answer(path, ".got >= .sent") == [3]
    assert answer(path, ".got != .sent") == [2]
    assert answer(path, "unique(.sent)") == answer(path, "monotonic(.sent)") == "passed"
    assert answer(path, '.got - .sent >= duration("0s")') == "errored"
    assert answer(path, "max(.got) <= max(.sent)") == "errored"
    assert answer(path, '.got - .sent < duration("1s")') == "passed"
    assert session.collect(session.read(path).sort("got"))["got"].to_pylist() == got


def test_nanoseconds_beside_constants(table, answer):
    path = table(t=["2026-01-01 00:00:00.000000100", "9999-12-31 23:59:59.9999999"])
    assert answer(path, '.t > datetime("2026-01-01T00:00:00")') == "passed"
    assert answer(path, '.t > "2026-01-01T00:00:00.000000101"') == [2]
    assert answer(path, "year(.t) == 2026") == [3]
    with pytest.raises(IncqlError, match="finer than a microsecond"):
        f.datetime("2026-01-01T00:00:00.000000101")


def test_zeros_past_the_microseconds_change_nothing(read):
    assert read("t\n2026-01-01 10:00:00.1234560\n")["t"] == [datetime(2026, 1, 1, 10, 0, 0, 123456)]


@pytest.mark.parametrize(
    ("cells", "options", "years", "warns"),
    [
        ("16/07/55\n23/10/84", {}, [2055, 1984], True),
        ("16-JUL-27\n23-OCT-25", {}, [2027, 2025], True),
        ("16/07/25\n23/10/2084", {}, [2025, 2084], False),
        ("16/07/55\n23/10/29", {"first_year": 1930}, [1955, 2029], False),
        ("16/07/55\n23/10/00", {"first_year": {"day": 2000}}, [2055, 2000], False),
        ("550716\n041023", {"first_year": 1905, "date_format": "%y%m%d"}, [1955, 2004], False),
    ],
)
def test_years_of_two_digits(saved, cells, options, years, warns):
    with Session(now=datetime(2026, 3, 9, tzinfo=UTC)) as session:
        frame = session.read(saved(f"day\n{cells}\n"), **options)
        assert [day.year for day in session.collect(frame)["day"].to_pylist()] == years
        [seen] = session.observe_quality(frame, parse_quality("quality { year(.day) > 0 }"))
        assert any("first_year" in each.message for each in seen.diagnostics) == warns


@pytest.mark.parametrize(
    "written",
    [
        unicodedata.normalize("NFD", "Prix été"),
        "Prix\u00a0été",
        "Prix\u202fété",
        '"Prix\nété"',
        "Prix  été\u200b",
    ],
)
def test_names_match_in_any_composition_and_with_any_space(saved, answer, written):
    path = saved(f"id,{written}\n1,NIL\n2,-1\n")
    assert len(answer(path, '."Prix été" > 0', null_values={"Prix été": ["NIL"]})) == 1
    assert answer(path, 'has_columns(["id", "Prix été"], exact=true)') == "passed"


def test_options_for_each_column(read):
    content = "a;b;c;ok;flag;n;day\n1,234;1,234;-9;ja;1;1;31.01.2026\n2;-9;NA;Nein;0;0;-\n"
    assert read(
        content,
        decimal={"a": ","},
        thousands={"b": ","},
        null_values={"c": ["-9"], "day": ["-"]},
        true_values={"ok": ["Ja"], "flag": ["1"]},
        false_values={"ok": ["nein"], "flag": ["0"]},
    ) == {
        "a": [Decimal("1.234"), Decimal(2)],
        "b": [1234, -9],
        "c": [None, "NA"],
        "ok": [True, False],
        "flag": [True, False],
        "n": [1, 0],
        "day": [date(2026, 1, 31), None],
    }


def test_digits_for_true_and_false_leave_other_numbers_alone(read):
    found = read("flag,n\n1,1\n0,0\n1,7\n", true_values=["1"], false_values=["0"])
    assert repr(found) == repr({"flag": [True, False, True], "n": [1, 0, 7]})


def test_an_option_for_a_column_that_is_not_there(read):
    with pytest.raises(IncqlError, match=r"`decimal` does not fit .* did you mean `price`"):
        read("price\n1\n", decimal={"prise": ","})


def test_checks_of_order_blame_the_cell_that_has_no_value(table, answer):
    path = table(
        pay=["$9", "free", "$10", "$100"],
        net=["(3)", "1", "2", "3"],
        at=["9:00", "10:00", "11:30 AM", "x"],
    )
    assert answer(path, "monotonic(.pay)") == [3]
    assert answer(path, "monotonic(.net)") == "passed"
    assert answer(path, "monotonic(.net, order_by=.at)") == [5]
    assert answer(path, 'no_gaps(.at, "1h")') == [4, 5]
    assert answer(path, "hour(.at) >= 10 and minute(.at) == 0") == [2, 4, 5]


def test_spans_add_up(table, answer):
    path = table(worked=["7:30", "41:00:30", "-0:30", ""], who="abcd")
    assert answer(path, 'sum(.worked) == duration("48h30s")') == "passed"
    assert answer(path, 'mean(.worked) == duration("16h10s")') == "passed"
    assert answer(table(worked=["7:30", "8:00", "ill"]), 'sum(.worked) < duration("99h")') == [4]


def test_nested_json_fields_have_meanings_too(session, saved, answer):
    bill = {"price": "$10.00", "paid": "$9.00"}
    path = saved(json.dumps({"bill": bill}), "t.jsonl")
    assert answer(path, ".bill.paid < .bill.price and .bill.paid == 9") == "passed"
    assert answer(path, 'has_columns(["bill"], exact=true)') == "passed"
    assert session.collect(path).to_pylist() == [{"bill": bill}]
