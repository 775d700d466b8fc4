import re
from pathlib import Path

import pytest

from incql import not_null
from incql.storage import save_checks


@pytest.fixture
def lint(incql_command):
    Path("orders.csv").write_text("id,total,day\n1,5,2026-01-01\n1,-2,2026-01-02\n")

    def faults(text, *arguments, suite="s.incql"):
        """The message of each fault, by its line."""
        Path("s.incql").write_text(text)
        done = incql_command("lint", suite, *arguments)
        found = re.findall(r"^\S+\.incql:(\d+):\d+: (.*)", done.out, re.MULTILINE)
        assert done.code == (1 if found else 0), done
        assert len(dict(found)) == len(found), done
        faults.notes = done.err
        return {int(line): message for line, message in found}

    return faults


def assert_faults(found, expected):
    assert list(found) == list(expected), found
    assert all(words in found[line] for line, words in expected.items()), found


def test_all_the_faults_at_once(lint):
    found = lint("""\
orders = read_csv("orders.csv")
spare = 5
param unused_too = 1
forgotten = not_null(.id)
quality {
    FROM orders
    uniqe(.id)
    not_null(.totl)
    .day + .day > 5
    unique(.id) AS keys
    WARN unique(.id) AS again
    between(c, 9, 1) FOR c IN [.id]
    not_null(c) FOR c IN [.id]
    .total = 0
    .total > 0 && .id > 0
    .total > 0 AS keys
}
""")
    assert_faults(
        found,
        {
            2: "`spare` is never used",
            3: "`unused_too` is never used",
            4: "never observed",
            7: "did you mean `unique`",
            8: "did you mean `total`",
            9: "date",
            11: "repeats the check of orders at s.incql:10",
            12: "between()",
            14: "write `==`",
            15: "write `and`",
            16: "`keys` is given twice",
        },
    )


def test_it_runs_no_check(lint):
    assert lint("quality { unique(.id) }", "orders.csv") == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a = reed_csv('x')\nb = a.limit(1)\nquality { FROM b\n uniqe(.id) }",
            {1: "reed", 4: "un"},
        ),
        ("rule = unique(.id)\nquality { rule WHERE nonsense(.a) }", {2: "nonsense"}),
        ('import "absent.incql"\nquality { theirs }', {1: "does not exist"}),
        ("top = 5 5\nquality { .a < top }", {1: "expected"}),
        ("quality {\n unique(.id\n not_null(.id)\n}", {2: "never closed"}),
        ("quality { FROM read('absent.csv')\n .a > 0\n .b > 0 }", {2: "does not exist"}),
        ("orders = read('orders.csv')\nquality { FROM order\n .a > 0 }", {1: "used", 2: "mean"}),
        ("quality { " * 40 + "uniqe(.id)" + " }" * 40, {1: "uniqe"}),
        ("", {1: "nothing to check"}),
    ],
)
def test_one_fault_causes_no_other(lint, text, expected):
    assert_faults(lint(text), expected)


def test_what_is_not_given_is_said_and_is_no_fault(lint):
    text = "param top\nquality { .a > 0 }\nquality { FROM sales\n .a > 0\n .a < top }"
    assert lint(text) == {}
    assert all(words in lint.notes for words in ("DATA", "columns of sales", "--param top"))
    assert list(lint(text, "orders.csv", "--data=sales=orders.csv", "--param=top=1")) == [2, 4, 5]
    assert lint("quality { FROM read('absent.csv')\n .a > 0 }", "--no-data") == {}


def test_a_name_may_be_a_library_s_or_be_used_in_a_string(lint):
    Path("library.incql").write_text("least = 0\nspare = 1\nparam name = 'orders'")
    text = """import "library.incql"
        known = read("${param.name}.csv")
        quality { .id > least\n references(.id, "known", .id) }"""
    assert lint(text, "orders.csv", suite=".") == {}


def test_a_library_may_be_linted_alone(lint):
    library = "orders = read('orders.csv')\nkeys = unique(.id)\nrule sane(c) { c > 0 }\n"
    assert lint(library + "common = quality { .id > 0 }") == {}
    assert "who uses the names of s.incql" in lint.notes
    assert_faults(lint(library + "least = nonsense(1)"), {4: "nonsense"})
    assert_faults(lint("spare = 1\nown = quality { .id > 0 }", "orders.csv"), {1: "never used"})
    assert_faults(lint("unique(.id)"), {1: "never observed"})


def test_a_text_file_s_dates_are_no_numbers(lint):
    text = """quality {
        .day > 5
        between(.DAY, 0, 9)
        mean(.day) > 1
        .id > 0 WHERE .day in [1]
        .day + 1 > "2026-01-01"
        year(.day) > 5
        count(.day) > 5
    }"""
    assert_faults(lint(text, "orders.csv"), dict.fromkeys([2, 3, 4, 5], "`day` is of type date"))


def test_words_are_no_numbers_but_numbers_kept_as_text_are(lint):
    Path("people.csv").write_text("name,code,blank\nAda,007,\nBo,n/a,\n")
    text = "quality {\n between(.name, 0, 9)\n mean(.name) > 1\n .code > 5\n .blank > 5\n}"
    assert_faults(lint(text, "people.csv"), dict.fromkeys([2, 3], "`name` is text"))


def test_every_unknown_column_of_a_check(lint, incql_command):
    Path("s.incql").write_text(
        """quality {
            .totl > .idd WHERE .dai is null
            unique([.one, .id, .two])
            references(.three, read("orders.csv").select([.id.alias("theirs")]), .theirs)
        }"""
    )
    done = incql_command("lint", "s.incql", "orders.csv")
    named = re.findall(r"there is no column `(\w+)`", done.out)
    assert sorted(named) == ["dai", "idd", "one", "three", "totl", "two"], done


RULES = """\
- check: {function: not_null, arguments: {field: totl}}
- check: {function: unique, arguments: {field: id}}
- check: {function: unique, arguments: {field: id}}
  criticality: warn
"""


@pytest.mark.parametrize("suite", [["rules.yml", "orders.csv"], []])
def test_a_file_of_rules(lint, incql_command, suite):
    Path("rules.yml").write_text(RULES)
    Path("incql.toml").write_text(
        '[run_configs.default]\ninput = "orders.csv"\nchecks_location = "rules.yml"'
    )
    done = incql_command("lint", *suite)
    unknown, repeated, total = done.out.splitlines()
    assert re.search(r"rules.yml:1: .* did you mean `total`", unknown)
    assert re.search(r"rules.yml:3: .* repeats .*rules.yml:2", repeated)
    assert (done.code, total) == (1, "2 faults in the rule set")


def test_a_table_of_rules_with_and_without_data(lint, incql_command):
    save_checks([not_null("totl")], "sqlite:///rules.db")
    done = incql_command("lint", "sqlite:///rules.db", "orders.csv")
    assert done.code == 1 and "not_null:totl: there is no column `totl`" in done.out
    done = incql_command("lint", "sqlite:///rules.db")
    assert done.code == 0 and "not checked: the columns" in done.err


def test_rules_that_do_not_load(lint, incql_command):
    Path("rules.yml").write_text(RULES.replace("not_null", "not_nul").replace("warn", "wran"))
    done = incql_command("lint", "rules.yml")
    assert re.findall(r"^rules.yml:(\d)", done.out, re.MULTILINE) == ["1", "4"]
    assert done.code == 1 and "`not_null`" in done.out
    assert incql_command("lint", "absent.yml").code == 2
