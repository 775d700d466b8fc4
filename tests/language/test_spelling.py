"""A script gives the records that Python gives."""

from datetime import date
from decimal import Decimal

import pytest

from incql import (
    col,
    group_row_count,
    lit,
    not_null,
    null_rate,
    one_of,
    parse_quality,
    row_count,
    satisfies,
    unique,
)
from incql.functions import lower, mean

a, b, c = col("a"), col("b"), col("c")
TWO = [unique(a), satisfies(b > 0)]


@pytest.mark.parametrize(
    "text",
    [
        "quality {\n  unique(.a)\n  .b > 0\n}",
        "quality { unique(.a)\n .b > 0 }",
        "quality <\n  unique(.a)\n  .b > 0\n>",
        "quality<unique(.a)\n.b>0>",
        "quality:\n  unique(.a)\n  .b > 0",
        "quality:\n\tunique(.a)\n\n# at the margin\n\t.b > 0\n",
        "quality: unique(.a)\n  .b > 0",
        "  quality:\n    unique(.a)\n      .b > 0\n  x = 1",
        "QUALITY {\r\n  unique(.a) # a comment }\r\n\r\n  .b > 0\r\n}\r\n",
        "\ufeffimport pub::incql\nchecks = quality {\n  unique(.a)\n  .b > 0\n}",
        "checks = quality:\n  unique(.a)\n  .b > 0\nother = 1",
        "quality:\n  unique(.a)\nquality:\n  .b > 0",
        "quality {\n FROM orders\n unique(.a)\n .b > 0\n}",
        "one = quality < unique(.a) >\nquality {\n one\n .b > 0\n}",
        "quality:\n  quality:\n    unique(.a)\n  .b > 0",
        "quality < quality < unique(.a) >\n quality < .b > 0 >>",
        "quality { unique(.a) } + quality { .b > 0 }",
        "quality < unique(.a) > + quality < .b > 0 >",
        "quality { [unique(.a),\n .b > 0,\n] }",
        "x = [quality:\n  unique(.a)\n  .b > 0\n]\nquality { x }",
        'session.observe_quality(read_csv("x.csv"), [unique(.a), .b > 0])',
        'observe_quality(read_csv("x.csv"), quality:\n  unique(.a)\n  .b > 0\n)',
        'read_csv("x.csv").observe_quality(quality < unique(.a)\n .b > 0 >)',
    ],
)
def test_every_spelling_is_one_construct(text):
    assert parse_quality(text) == TWO


ITEMS = {
    # Values.
    ".a < 1_000": a < 1000,
    ".a == 0.1": a == 0.1,
    ".a == 0.1 + 0.2": a == Decimal("0.3"),
    ".a > 1e3": a > 1000.0,
    ".a > 2.5e-1": a > 0.25,
    ".a > -1": a > -1,
    ".a == 7 / 2": a == 3.5,
    ".a == 1 + 2 * 3 - 4 - 1": a == 2,
    ".a == 'it\\'s'": a == "it's",
    r'.a == "\\ \" \n \r \t \u00e9 \d \b"': a == '\\ " \n \r \t é \\d \\b',
    r'.a == "\ud83d\ude00"': a == "😀",
    r'.a == r"\n\t"': a == "\\n\\t",
    '.a == "# no comment > }"': a == "# no comment > }",
    ".a == true": a == lit(True),
    ".a == False": a == lit(False),
    '.a >= date("2026-01-31")': a >= date(2026, 1, 31),
    "row_count(Some(1), None)": row_count(1),
    "row_count(max_count=Some(9),)": row_count(max_count=9),
    ".a < {top: 5, 'low': 1, from: 2}.top": a < 5,
    "unique(.a).with_mode(QualityAssertionMode.Require)": unique(a).require(),
    "unique(.a).with_metadata({not: 1,\n 'b': [2]})": unique(a).with_metadata({"not": 1, "b": [2]}),
    # Fields.
    '."Unit Price" > 0': col("Unit Price") > 0,
    ".address.city == 'x'": col("address.city") == "x",
    '.address."post code" == "x"': col("address.post code") == "x",
    ".größe > 0": col("größe") > 0,
    ".where > .from": col("where") > col("from"),
    ".quality == .not and .true": (col("quality") == col("not")) & col("true"),
    'not_null("a")': not_null(a),
    'col("a") == "b"': a == "b",
    ".a": a,
    # Operators.
    ".a + .b * .c % 2 > 0": a + b * c % 2 > 0,
    ".a - .b - .c + 1 > 0": a - b - c + 1 > 0,
    "1 + 2 + .a + 3 > 0": 3 + a + 3 > 0,
    ".a - (.b - .c) > 0": a - (b - c) > 0,
    ".a / .b / 2 * .c > 0": a / b / 2 * c > 0,
    "-.a * 2 > .b": -a * 2 > b,
    "0 < .a <= 9": (a > 0) & (a <= 9),
    "9 >= .a > 0": (a <= 9) & (a > 0),
    ".a > 0 or .b > 0 and not .c > 0": (a > 0) | ((b > 0) & ~(c > 0)),
    ".a > 0 AND NOT (.b > 0 OR .c > 0)": (a > 0) & ~((b > 0) | (c > 0)),
    ".a in [1, 2]": a.is_in([1, 2]),
    ".a NOT IN ['x']": a.not_in(["x"]),
    ".a is null": a.is_null(),
    ".a IS NOT NULL": a.is_not_null(),
    "not .a is null": ~a.is_null(),
    # Calls.
    ".a.lower() == 'x'": lower(a) == "x",
    ".a .lower() == lower(.b)": lower(a) == lower(b),
    "(.a == .b).allow_null(false)": satisfies(a == b).allow_null(False),
    "row_count() >= 1": row_count() >= 1,
    "null_rate(.a) < 0.5": null_rate(a) < 0.5,
    "one_of(.a, values=['x'], case_sensitive=false)": one_of(a, ["x"], case_sensitive=False),
    "group_row_count([.a], 1, Some(9)).quarantine()": group_row_count([a], 1, 9).quarantine(),
    # Prefixes and clauses.
    "EXPECT unique(.a)": unique(a),
    "REQUIRE .a > 0": satisfies(a > 0).require(),
    "quarantine (.a > 0)": satisfies(a > 0).quarantine(),
    "WARN unique(.a).require()": unique(a).require().with_severity("warning"),
    "not_null(.a) where .b > 1": not_null(a).where(b > 1),
    "mean(.a) < 5 GROUP BY .b, 'c'": satisfies(mean(a) < 5).grouped_by(b, c),
    "unique(.a) AS where": unique(a).named("where"),
    "unique(.a) as 'two words'": unique(a).named("two words"),
    # Lines that continue.
    "unique(.a)\n  .require()\n\n  # why\n  .named('n')": unique(a).require().named("n"),
    ".a > 0\n  and .b > 0\n  or .c > 0": ((a > 0) & (b > 0)) | (c > 0),
    "(.a >\n 0)": a > 0,
    "unique(\n  [.a,\n  .b]\n)": unique([a, b]),
    "unique(x)\n WHERE .b > 0\n GROUP BY .c\n FOR x IN [.a]\n AS n": (
        unique(a).where(b > 0).grouped_by(c).named("n:a")
    ),
}


@pytest.mark.parametrize("frame", ["quality { %s }", "quality < %s >", "quality:\n %s"])
@pytest.mark.parametrize("item", ITEMS)
def test_an_item_equals_its_python(item, frame):
    expected = ITEMS[item]
    assertion = expected if hasattr(type(expected), "assertion_id") else satisfies(expected)
    assert parse_quality(frame % item) == [assertion]


def test_a_line_that_starts_with_a_field_or_a_bracket_is_a_new_item():
    found = parse_quality("quality {\n unique(.a)\n .lower\n (.b > 0)\n -.c < 0\n not .c\n}")
    assert found == [unique(a), *map(satisfies, (col("lower"), b > 0, -c < 0, ~c))]


def test_for_makes_a_check_for_each_value():
    assert parse_quality("quality { not_null(c) FOR c IN [.a, 'b'] }") == [not_null(a), not_null(b)]
    named = parse_quality(
        "quality {\n not_null(c) FOR c IN [.a, .b] AS n\n .a > c FOR c IN [1, 2] AS m }"
    )
    assert [each.name for each in named] == ["n:a", "n:b", "m:1", "m:2"]


def test_a_prefix_a_clause_or_a_modifier_applies_to_a_whole_block():
    both = "both = quality:\n unique(.a)\n .b > 0\n"
    expected = [each.where(c).require() for each in TWO]
    assert parse_quality(both + "quality { REQUIRE both WHERE .c }") == expected
    assert parse_quality(both + "both.where(.c)\n .require()") == expected


@pytest.mark.parametrize(
    "word", ["by", "null", "query", "select", "order", "limit", "desc", "notes"]
)
def test_a_word_that_is_a_keyword_in_one_place_can_name_a_variable(word):
    assert parse_quality(f"{word} = 5\nquality {{ .a < {word} }}") == [satisfies(a < 5)]


def test_bindings_give_values_to_names_and_parameters():
    text = "param top = 1\nquality { low < .a <= top }"
    assert parse_quality(text, low=0.1, top=9) == [satisfies((a > 0.1) & (a <= 9))]


def test_each_assertion_knows_its_place():
    places = [each.location for each in parse_quality("quality {\n  unique(.a)\n\n   .b > 0\n}")]
    assert [(place.line, place.column) for place in places] == [(2, 3), (4, 4)]
