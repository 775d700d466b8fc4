"""Each case marks with § where the caret must stand."""

import random
import re
from contextlib import suppress

import pytest

from incql import IncqlError, parse_quality, run_script
from incql.ir.errors import ScriptError

T = 't = read_csv("good.csv")\n'
CASES = {
    # Characters and brackets.
    "quality { .a > 0 §& .b > 0 }": "write `and`",
    "quality { §!.a }": "write `not`",
    "quality { unique(.a)§; unique(.b) }": "a line of its own",
    "quality { .a == §“x” }": "straight quotes",
    'quality { .a == §"x }': "never closed",
    "quality §{\n unique(.a)": "never closed; expected `}`",
    "quality §< .a > 0": "never closed; expected `>`",
    "quality { unique(.a §}": "expected `)` to close the `(` on line 1",
    "quality { unique(.a) }§}": "closes nothing",
    "quality §[ unique(.a) ]": "expected `{`, `<` or `:`",
    "quality { .a > §.5 }": "write 0.5",
    "quality { §. a > 0 }": "right after the dot",
    # Lines and words.
    "quality { unique(.a)§, unique(.b) }": "not commas",
    "quality:\n unique(.a)§,\n unique(.b)": "not commas",
    "quality { unique(.a) §unique(.b) }": "the end of the line",
    "quality { .a §= 0 }": "write `==`",
    "quality { .a <§> 0 }": "write `!=`",
    "quality { .a > 0 and§\n .b > 0 }": "start the next line with `and`",
    "quality { .a is §None }": "write `is null`",
    "quality { .a == §null }": "write `is null`",
    "quality { .a in (1§, 2) }": "square brackets",
    "quality { .a > 0 §WHER .b }": "did you mean `WHERE`?",
    "quality { .a > 0 §Where .b }": "did you mean `WHERE`?",
    "quality { REQUIRED §unique(.a) }": "did you mean `REQUIRE`?",
    "qualty §{ unique(.a) }": "did you mean `quality`?",
    "quality { .a > 0 AS n §WHERE .b }": "the order is WHERE, GROUP BY, FOR, AS",
    "quality { mean(.a) > 0 GROUP §.b }": "expected `BY`",
    "quality { WARN §REQUIRE unique(.a) }": "one prefix",
    "quality { FROM t §unique(.a) }": "the end of the line",
    T + "quality {\n unique(.a)\n §FROM t\n}": "FROM must be the first line",
    "x = .a > 0 §WHERE .b": "belongs in a quality block",
    "§REQUIRE unique(.a)": "a quality block",
    "§where = 1": "`where` is a keyword",
    "param §in = 1": "`in` is a keyword",
    "quality { .a > 0 FOR §not IN [1] }": "`not` is a keyword",
    "x =§": "the end of the script",
    "import §1": 'import "rules.incql"',
    "§import pub::other": "only `pub::incql`",
    # Values.
    "quality { fresh(.a, §2h) }": 'as in "2h"',
    "quality { .a > §0x10 }": "not a number",
    "quality { .a > §1e999 }": "must lie between",
    'quality { .a == §"\\ud800" }': "surrogate",
    "quality { .a == §None }": "`is null`",
    "quality { .a + §None > 0 }": "`is null`",
    "quality { .a in §[1, None] }": "`is null`",
    "quality { .a in §5 }": "expected a list",
    "quality { 0 < .a §> 9 }": "must go one way",
    'quality { .a > §date("2026-02-30") }': "2026-02-30",
    "x = {a: 1, §a: 2}": "given twice",
    "x = {top: 1}.§tip": "no key `tip`",
    "x = QualityAssertionMode.§Requir": "did you mean `Require`?",
    # Names and calls.
    "quality { §uniqe(.a) }": "did you mean `unique`?",
    "quality { unique(.a).§requre() }": "did you mean `require`?",
    "quality { .a.§not_null() }": "`not_null(…)` with the field inside",
    "quality { §total > 0 }": "a column is written `.total`",
    "top = 1\nquality { .a < §tops }": "did you mean `top`?",
    "quality { §null_rate(.a, max_rat=1) }": "did you mean `max_rate`?",
    "quality { §null_rate(.a, 2) }": "`max_rate` of null_rate()",
    "quality { row_count(min_count=1, §2) }": "cannot follow one with a name",
    "quality { row_count(min_count=1, §min_count=2) }": "given twice",
    "x = 1\n§x = 2": "assigned once",
    "x = 1\nquality { .a > x FOR §x IN [1, 2] }": "assigned once",
    "x = 1\n§x = 1": "assigned once",
    "§session = Session.default()": "ready made",
    "quality { .a §BETWEEN 1 AND 2 }": "write between(",
    "quality { .a not §null }": "write `is null`",
    "quality { count(§*) > 0 }": "count()",
    "§// note": "a comment starts with #",
    "quality { .a > 0 AS my§-name }": "in quotes",
    "quality { .e§\u0301 > 0 }": "its name",
    T + "x = observe_quality(t, .a > 0).§status": "the run carries it out",
    "§DATA = 1": "ready made",
    "x = session.§close()": "the session has no method `close`",
    "x = session.§_options": "no member",
    T + "x = t.§plan": "no member",
    "x = §eval('1')": "no check or function `eval`",
    T + "x = t.§filtr(.a > 0)": "did you mean `filter`?",
    'x = §read_csv("${param.day}.csv")': "declare it with `param day`",
    'param day\nx = §read_csv("${param.day}.csv")': "--param day=VALUE",
    '§import "nowhere.incql"': "does not exist",
    '§import "s.incql"': "in a circle",
    # The spellings of SQL, pandas and Polars.
    "quality { §len(.a) > 0 }": "write length(.x)",
    "quality { .a.§std() > 0 }": "write stddev(.x)",
    "quality { §LOG(.a) > 0 }": "write ln(.x)",
    "quality { .a.§strip() == .a }": "write trim(.x)",
    "quality { .a > §lag(.a) }": "write previous(",
    "quality { .a.§rolling(3).mean() > 0 }": "for a moving sum",
    "quality { (.a > 0).§all() }": "write the condition alone",
    "quality { (.a > 0).§any() }": "for any row",
    "quality { §regexp_extract(.a, 'x') == 'x' }": "write extract(",
    "quality { §day_of_week(.a) < 6 }": "write weekday(",
    "quality { §is_email(.a) }": 'has_format(.x, "email")',
    "quality { §cast(.a, 'int') > 0 }": "to_number(.x)",
    "quality { cast(.a §AS int) > 0 }": "to_number(.x)",
    "quality { .a§::int > 0 }": "to_number(.x)",
    "quality { .a *§* 2 > 0 }": "write power(",
    "quality { CASE §WHEN .a > 0 THEN 1 END == 1 }": "write if_else(",
    "quality { (1 §if .a > 0 else 2) == 1 }": "write if_else(",
    "quality { .a > now() - INTERVAL §30 DAY }": 'duration("30d")',
    "quality { .a > now() - INTERVAL §'30 days' }": 'duration("30d")',
    "quality { §unique(.a, .b) }": "write unique([.a, .b])",
    "quality { §not_null(.a, .b) }": "write not_null([.a, .b])",
    "quality { §any(.a[] > 0) }": "count_if(.items[] == 1) > 0",
    "quality { 1 in §.a }": "count_if(.items[] == 1) > 0",
    "quality { .a[§*] > 0 }": "write .items[] for each",
    "quality { .a[0§:2] == 'x' }": "substring(",
    "quality { §rank(order_by=.a) > 0 }": "write row_number(",
    "quality { §is_null(.a) }": "`.x is null`",
    "quality { .a < §CURRENT_DATE }": "write today()",
    "quality { §df['a'] > 0 }": "with nothing before",
    "quality { extract(year §from .a) > 0 }": "write year(.x)",
    "quality { .a /§/ 2 > 0 }": "floor(.a / .b)",
    "quality { .a §|| 'x' == 'y' }": "concat(.a, .b)",
    "quality { .a > 0 -- must §be so }": "a comment starts with #",
    "quality { .a == ' -- ' §like 1 }": "write matches(",
    "quality { .a > 0 §ORDER BY .id }": "order_by=.t",
    "quality { .a > 0 GROUP BY .id §HAVING 1 }": "count() > 1 GROUP BY",
    "quality { .a > §previous(.a, partition_by=.id) }": ".over(.g)",
    "quality { .a > §previous(.a, 2) }": "write rows=2",
    "quality { §not_null(.a, mostly=0.9) }": ".tolerate(percent=",
    "quality { §has_format(.a, 'YYYY-MM-DD') }": '"%Y-%m-%d"',
    "quality { §to_date(.a, 'yyyy-MM-dd') < today() }": "`layout` of to_date(): must name",
    "quality { .a > 0 §KEY .id }": "KEY follows FROM",
    # The nearest name that fits the place.
    "quality { §mathes(.a, 'x') }": "did you mean `matches`?",
    "quality { §length_betw(.a, 1) }": "did you mean `length_between`?",
    "quality { §length_betw(.a) > 1 }": "did you mean `length`?",
    # What is no check.
    "quality { §1 > 0 }": "reads no column",
    'quality { §"a" == "b" }': "reads no column",
    "quality { §true }": "reads no column",
    "quality { §.a + 1 }": "not a condition",
    "quality { §row_count() }": "no bound",
    "quality { §null_rate(.a) }": "no bound",
    "quality { §between(.a) }": "between",
    "quality { §5 }": "expected an assertion or a condition",
    "quality { §unique(.a) and .b > 0 }": "unique",
    "quality { .b > 0 §WHERE unique(.a) }": "unique",
    "§quality { }": "no checks",
    "§quality:\nunique(.a)": "no checks",
    "quality { §not_null(c) FOR c IN [] }": "makes no check",
    "quality {\n unique(.a) AS n\n §.a > 0 AS n }": "given twice",
    # No check is dropped, or pointed at the wrong table.
    "§x = 1": "nothing to check",
    "§unique(.a)\nquality { .a > 0 }": "never observed",
    "§.a > 0\nquality { .a > 0 }": "never observed",
    "x = §unique(.a)\nquality { .a > 0 }": "never observed",
    "x = §.a > 1\nquality { .a > 0 }": "never observed",
    "x = §not_null([.a, .id])\nquality { .a > 0 }": "never observed",
    "x = [1, Some(§unique(.a))]\nquality { .a > 0 }": "never observed",
    "x = {p: .a > 0, q: §.a > 1}\nquality { x.p }": "never observed",
    "x = unique(.a)\ny = §x.require()\nquality { x }": "never observed",
    "quality { .a > 0 FOR c IN [§unique(.a)] }": "never observed",
    T + "§t.filter(.a > 0)\nquality { .a > 0 }": "does nothing with it",
    T + "u = t.limit(1)\nb = quality { FROM t\n.a > 0 }\nquality { FROM u\n§b }": "is FROM t",
    T + "b = quality { FROM t\n.a > 0 }\nquality { .a > 1\n§b }": "is FROM t",
    T + "b = quality { FROM t\n.a > 0 }\n§observe_quality(DATA, [b])": "is FROM t",
    T + "b = quality { FROM t\n.a > 0 }\np = §split_quality(DATA, b.quarantine())": "is FROM t",
    T + "quality { FROM §tt\n.a > 0 }": "tt",
    'quality { FROM §"good.csv"\n.a > 0 }': "read_csv",
    T + "§observe_quality(t, [])": "nothing to check",
    # Splits, writers and queries.
    T + "p = split_quality(t, .a > 0)\nx = p.§acepted": "`accepted` and `quarantined`",
    T + "p = split_quality(t, .a > 0)\np.§write_csv('x.csv')": "take `.accepted`",
    T + "t.§write_csv('x.csv', mode='append')": "no argument `mode`",
    T + "t.§write_delta('x', mode='merge')": "mode must be one of",
    T + "§write_csv(t, 's3://bucket/x.csv')": "local path",
    T + "x = query { §SELECT .a FROM t }": "expected `FROM`",
    T + "x = query { FROM t LIMIT 1 §WHERE .a > 0 }": "a query is FROM, then",
    T + "x = query { FROM t GROUP BY .a §}": "`SELECT`",
    T + "x = query { FROM t ORDER BY §1 }": "expected a field",
    T + "x = query { FROM t §LIMIT -1 }": "count",
}


@pytest.mark.parametrize("marked", CASES)
def test_an_error_has_its_place_a_caret_and_plain_words(marked, files, session):
    before, after = marked.split("§")
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
    files({"s.incql": before + after})
    with pytest.raises(ScriptError) as raised:
        run_script("s.incql", "good.csv", session=session)
    heading, shown, caret = str(raised.value).split("\n")
    assert CASES[marked] in heading
    assert heading.startswith(f"s.incql:{line}:{column}: ")
    assert shown == "    " + (before + after).split("\n")[line - 1]
    assert caret == " " * (3 + column) + "^"
    assert not re.search(r"\b(NAME|RPAR|RSQB|RBRACE|\w*_(DOT|BLOCK|QUERY))\b|\$END", heading)


def test_parse_quality_refuses_a_text_about_two_relations():
    with pytest.raises(ScriptError, match="use run_script"):
        parse_quality("quality { FROM x\n.a > 0 }\nquality { FROM y\n.a > 0 }")


def test_a_byte_that_is_not_utf8_has_its_place(tmp_path):
    (tmp_path / "s.incql").write_bytes(b"quality {\n .a == '\xe9' # \xc3\xa9\n}")
    with pytest.raises(ScriptError, match=r"s\.incql:2:9: this is not UTF-8"):
        run_script(tmp_path / "s.incql")


def test_the_line_shown_cannot_steer_a_terminal():
    with pytest.raises(ScriptError) as raised:
        parse_quality("quality { \x1b[2J }")
    assert "\x1b" not in str(raised.value)


SAMPLE = """
import pub::incql
param day = date("2026-01-31")
t = read_csv("t-${param.day}.csv", null_values=["NA"], types={a: "integer"})
u = query { FROM t WHERE .a > 0 SELECT .b, sum(.a) AS s GROUP BY .b ORDER BY .s DESC LIMIT 3 }
v = t.clean([.b], ["trim"]).convert(.a, "number", on_error="null").derive("c", "${b}")
common = quality < not_null(c) FOR c IN [.a, ."b c"] AS filled >
checks = quality:
    FROM t
    REQUIRE row_count(Some(1), None).with_severity(QualityAssertionSeverity.Info)
    WARN 0 < mean(.a) * -2.5 <= 1_000 GROUP BY .b
    QUARANTINE (.a in [1, 2] or not .d.e is null).tolerate(percent=1) WHERE .d >= day
    references(.b, u, .b).tag("x")
    common
parts = split_quality(t, checks)
parts.accepted.write_delta("out", mode="append")
"""


def test_a_mangled_script_raises_only_our_own_errors():
    assert len(parse_quality(SAMPLE)) == 6
    pieces = re.findall(r'"[^"]*"|\w+|\s+|.', SAMPLE)
    values = ["None", "1", "true", '"x"', "[]", "{}", "[[1]]", ".a", "t", "session", "unique(.a)"]
    chance = random.Random(1)
    for _ in range(600):
        mangled = list(pieces)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(mangled))
            mangled[at] = chance.choice(["", chance.choice(pieces), *chance.sample(values, 2)])
        cut = len(mangled) if chance.random() < 0.9 else chance.randrange(len(mangled))
        with suppress(IncqlError):
            parse_quality("".join(mangled[:cut]))
