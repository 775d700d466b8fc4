"""`rule`, `KEY`, computed parameters and several suites."""

import pyarrow as pa
import pytest

from incql import Session, between, col, not_null, parse_quality, run_script, unique
from incql.cli.main import run
from incql.ir.errors import ScriptError

KEYED = "rule keyed(key, least=0) {\n    not_null(key)\n    between(key, least) AS big\n}\n"


@pytest.fixture
def command(capsys):
    """Gives the exit code, and all that was printed."""
    return lambda *arguments: (run(list(arguments)), "".join(capsys.readouterr()))


def test_a_rule_is_the_checks_that_python_would_list():
    text = KEYED + "quality {\n keyed(.id)\n WARN keyed(.a, least=5) WHERE .id > 1\n}"
    of_a = [not_null("a"), between("a", 5).named("big:a")]
    assert parse_quality(text) == [
        not_null("id"),
        between("id", 0).named("big:id"),
        *(each.where(col("id") > 1).with_severity("warning") for each in of_a),
    ]


def test_a_rule_is_imported_and_calls_another(observed, files):
    files({"lib.incql": "rule both(x, y):\n    keyed(c) FOR c IN [x, y]\n    unique(x)\n" + KEYED})
    found = observed('import "lib.incql"\nquality { both(.id, .a) }', "bad.csv")
    assert [(name, status) for _, name, status in found if status != "passed"] == [
        ("big:a:id,a", "failed"),
        ("unique:id", "failed"),
    ]


def test_a_rule_may_take_its_relation_or_selected_columns(observed):
    text = "rule filled(t) {\n FROM t\n keyed(c) FOR c IN columns('a')\n}\n" + KEYED
    found = observed(text + 'bad = read("bad.csv")\nfilled(bad)')
    assert found == [("bad", "not_null:a", "passed"), ("bad", "big:a", "failed")]


def test_rule_and_key_are_still_names():
    text = "rule = 1\nkey = .a\nquality { key > rule GROUP BY key }"
    assert parse_quality(text) == [(col("a") > 1).grouped_by("a")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rule r(x) { r(x) }", "`r` calls itself"),
        ("rule p(x) { q(x) }\nrule q(x) { p(x) }\nquality { p(.a) }", "`p` calls `q` calls `p`"),
        (KEYED + "quality { keyed() }", r"keyed\(key, least\) was called wrongly"),
        (KEYED + "quality { keyd(.a) }", "did you mean `keyed`"),
        ("rule r(x) { uniqe(x) }\nquality { r(.a) }", r"1:13: .*in `r`, called at .*:2:11"),
        ("rule r(.a) { .a > 0 }", "parameter is a name"),
        ("rule r(x) { x > c }\nquality { r(.a) FOR c IN [1] }", "`c` is not defined"),
        ("rule r { .a > 0 }", r"rule name\(parameters\)"),
    ],
)
def test_a_faulty_rule_is_named(text, said):
    with pytest.raises(ScriptError, match=said):
        parse_quality(text)


@pytest.mark.parametrize("head", ["FROM t KEY .id", "from t key 'id'", "FROM t\n KEY [.id]"])
def test_key_is_on_every_address_without_one_of_its_own(head):
    text = f"quality {{\n {head}\n .a > 0\n unique(.a).keyed_by(.a)\n has_columns('a')\n}}"
    first, second, _ = parse_quality(text)
    assert (first, second) == ((col("a") > 0).keyed_by("id"), unique("a").keyed_by("a"))
    [observation] = Session().observe_quality(pa.table({"id": [7, 8], "a": [1, 0]}), [first])
    assert observation.violations[0].key == {"id": "8"}


def test_a_computed_default_fills_a_path_and_types_the_given_value(files):
    script = "param day = today() - 1\nquality {\n FROM read('${param.day}.csv')\n .d == day\n}"
    files(
        {
            "s.incql": script,
            "2026-02-28.csv": "d\n2026-02-28\n",
            "2026-01-01.csv": "d\n2026-01-02\n",
        }
    )
    with Session(now="2026-02-28T23:30:00Z", timezone="Europe/Berlin") as session:
        assert run_script("s.incql", session=session)[0].passed
        [given] = run_script("s.incql", params={"day": "2026-01-01"}, session=session)
        assert given.status == "failed"
        with pytest.raises(ScriptError, match="of type date"):
            run_script("s.incql", params={"day": "soon"}, session=session)


@pytest.mark.parametrize(
    "arguments",
    [
        "--suite a.incql --suite b.incql bad.csv",
        "a.incql bad.csv --suite b.incql --suite a.incql",
        "a.incql --suite b.incql --data DATA=bad.csv",
    ],
)
def test_several_suites_make_one_report(files, command, arguments):
    files({"a.incql": "quality { not_null(.id) }", "b.incql": "quality { unique(.id) }"})
    code, said = command("check", *arguments.split())
    assert (code, "1 passed, 1 failed" in said) == (1, True), said


def test_only_scripts_run_together(files, command):
    files({"a.incql": "quality { not_null(.id) }", "b.yml": "[]"})
    code, said = command("check", "a.incql", "bad.csv", "--suite", "b.yml")
    assert (code, "b.yml is none" in said) == (2, True), said


def test_fmt_and_lint_know_rules(files, command, tmp_path):
    body = "rule  keyed( key,least = 0 ):\n  not_null(key)\n  between(key,least) as big\n"
    files(
        {"s.incql": body + "quality { from DATA key .id,.a\n keyed(.a) }\nrule idle(x) { x > 0 }"}
    )
    assert command("fmt", "s.incql")[0] == 0
    assert (tmp_path / "s.incql").read_text().startswith(KEYED)
    assert "    FROM DATA KEY .id, .a\n" in (tmp_path / "s.incql").read_text()
    said = command("lint", "s.incql", "good.csv")[1]
    assert ("`idle` is never used" in said, "`keyed`" in said) == (True, False), said
