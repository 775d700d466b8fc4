import random
import re
from pathlib import Path

import pytest

from incql import parse_quality
from incql.syntax.formatting import formatted
from incql.syntax.text import Script


def fmt(text):
    return formatted(Script.of_text(text))


CANONICAL = """\
# Orders.
import pub::incql
param least = -1  # may be set
big = query {
    FROM read_csv("a.csv", delimiter=";", types={id: "integer"})
    WHERE .total > 0
    SELECT .region, sum(.total) AS total
    GROUP BY .region
    ORDER BY .total DESC
    LIMIT 5 OFFSET 1
}

quality {
    FROM big
    # Keys.
    REQUIRE unique(.id).allow_null(false)

    not_null(c) WHERE ."Unit Price" - -1 not in [1, 2] FOR c IN [.a, .b.c] AS 'say "hi"'
    # The end.
}
"""
UNTIDY = """

# Orders.   
IMPORT pub :: incql
param   least=- 1# may be set
big=query{from read_csv( 'a.csv' , delimiter = ";",types={ id : 'integer', }, ) where .total>0
  select .region,sum(.total) as total group by .region order by .total desc limit 5 offset 1}



quality:

  from big
     # Keys.
  require unique( .id )
     .allow_null(False)


  not_null(c) where .'Unit Price'--1 NOT IN [1,
  2] for c in [.a,.b.c] as 'say "hi"'
  # The end.
"""  # noqa: W291
LONG = """\
quality {
    .the_first_of_the_columns > 0 and .the_second_of_the_columns > 0
        WHERE .status == "shipped"
        AS both_are_positive
    between(.the_first_of_the_columns, 0, 1_000_000)
        .tolerate(percent=0.5)
        .message("Ask the billing team about it.")
    .country in [
        "Argentina", "Australia", "Austria", "Belgium", "Brazil", "Canada", "Chile", "China",
        "Denmark",
    ]
    between(
        .total,  # in cents
        # No refunds.
        0,
    )
}
"""


def test_the_layout():
    assert fmt(UNTIDY) == fmt(CANONICAL) == CANONICAL
    assert fmt("quality<.a>0>") == "quality {\n    .a > 0\n}\n"
    assert fmt("") == ""
    assert fmt("\n  # alone\n\n") == "# alone\n"
    assert fmt(LONG) == LONG
    joined = re.sub(r"\n {8}(?=[.A-Z\"])(?!\.total)", " ", LONG)
    assert joined != LONG and fmt(joined) == LONG


class Scribbler:
    """Writes valid suites in random layouts. Its comments are numbered."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.comments = 0

    def pick(self, *options):
        return self.random.choice(options)

    def word(self, word):
        return self.pick(word, word.upper())

    def line_end(self):
        text = ""
        for _ in range(self.pick(1, 1, 1, 2, 3)):
            self.comments += 1
            text += (
                self.pick("", "", f" # note {self.comments} }} '") + "\n" + " " * self.pick(1, 6)
            )
        return text

    def gap(self, least=""):
        return self.line_end() if self.random.random() < 0.15 else self.pick(least, " ", "\t")

    def listed(self, items, brackets):
        inner = "".join(f"{self.gap()}{item}{self.gap()}," for item in items)
        return brackets[0] + self.pick(inner, inner[:-1]) + self.gap() + brackets[1]

    def value(self, depth):
        if depth == 0:
            return self.pick(".a", ".b.c", '."x # y"', ".'from'", ".a_column_with_a_long_name")
        inner = self.value(depth - 1)
        return self.pick(
            lambda: f"({self.gap()}{inner}{self.gap()}{self.pick(*'+-*/')}{self.gap()}- 2.5)",
            lambda: "coalesce" + self.listed([inner, self.value(depth - 1)], "()"),
            lambda: f"(-{self.gap()}{inner}){self.gap()}.abs()",
            lambda: inner,
        )()

    def condition(self, depth):
        value = self.value(self.pick(0, 1, 3))
        if depth:
            both = f"{self.gap(' ')}{self.word(self.pick('and', 'or'))} {self.condition(depth - 1)}"
            text = self.condition(depth - 1) + both
            return self.pick(text, f"{self.word('not')} ({text})")
        members = self.listed(range(self.pick(1, 3, 40)), "[]")
        tests = (">0", "== 'a\"'", " is not null", f" {self.word('in')} {members}", "<r'\\d'")
        return value + self.pick(*tests)

    def item(self, number):
        call = "between" + self.listed([self.value(1), 0, 9], "()")
        modified = f"{call}{self.gap()}.tolerate(rows ={self.gap()}1){self.gap()}.allow_nan(True)"
        text = self.pick("", f"{self.word('warn')} ")
        text += self.pick(self.condition(self.pick(0, 1, 2)), modified, "quality { unique(.a) }")
        clauses = {
            "where": self.condition(self.pick(0, 1)),
            "group by": ".a ,.b",
            "for": f"c {self.word('in')} {self.listed([1], '[]')}",
            "as": f"name{number}",
        }
        for keyword, rest in clauses.items():
            text += self.pick("", "", f"{self.gap(' ')}{self.word(keyword)} {rest}")
        return text

    def suite(self):
        opener, closer = self.pick(("{", "}"), ("<", ">"), (":", ""))
        items = "".join(self.line_end() + self.item(n) for n in range(self.pick(1, 2, 4)))
        return f"{self.line_end()}\nquality {opener}{items}{self.line_end()}{closer}"


@pytest.mark.parametrize("seed", range(6))
def test_it_keeps_meaning_and_comments_and_then_changes_nothing(seed):
    for turn in range(25):
        text = Scribbler(seed * 1000 + turn).suite()
        tidy = fmt(text)
        assert parse_quality(tidy) == parse_quality(text), text
        assert re.findall("# note.*", tidy) == re.findall("# note.*", text), text
        assert fmt(tidy) == tidy, text


def test_the_command(incql_command):
    Path("rules").mkdir()
    untidy, broken, windows = (Path(f"rules/{name}.incql") for name in "abc")
    untidy.write_text(UNTIDY)
    untidy.chmod(0o640)
    windows.write_bytes(CANONICAL.replace("\n", "\r\n").encode())
    done = incql_command("fmt", "--check", "rules")
    assert (done.code, done.out, untidy.read_text()) == (1, f"would format {untidy}\n", UNTIDY)
    broken.write_text("quality {  unique(")
    done = incql_command("fmt", broken, "rules")
    assert done.code == 2 and "b.incql:1:18" in done.err
    assert (untidy.read_text(), broken.read_text()) == (CANONICAL, "quality {  unique(")
    assert untidy.stat().st_mode & 0o777 == 0o640
    assert incql_command("fmt", "--check", untidy, windows).code == 0
    assert incql_command("fmt", "absent.incql").code == 2
