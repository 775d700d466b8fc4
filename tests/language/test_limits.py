import json
import sys

import pyarrow as pa
import pytest

from incql import IncqlError, parse_quality
from incql.syntax import tables


def doubling(first, step):
    lines = [f"x{n + 1} = {step.replace('X', f'x{n}')}" for n in range(60)]
    return "\n".join([f"x0 = {first}", *lines])


TOO_MUCH = {
    "size": ("#" * 10_000_001, "10 MB"),
    "brackets": ("quality { " + "(" * 5000 + ".a" + ")" * 5000 + " }", "100 levels"),
    "lists": ("x = " + "[" * 101 + "]" * 101, "100 levels"),
    "blocks": ("quality < " * 5000, "100 levels"),
    "nots": ("quality { " + "not " * 5000 + ".a }", "100 levels"),
    "signs": ("quality { " + "-" * 5000 + ".a > 0 }", "100 levels"),
    "methods": ("quality { .a" + ".abs()" * 5000 + " > 0 }", "100 levels"),
    "steps": ("x = read_csv('t')" + ".limit(1)" * 5000, "500 in one chain"),
    "checks": (f"quality {{ .a > n FOR n IN {list(range(10_001))} }}", "10,000 assertions"),
    "doubled lists": (doubling("[1]", "[X, X]"), "values at most"),
    "doubled text": (doubling("'a'", "X + X"), "characters at most"),
    "doubled numbers": (doubling("9", "X * X"), "must lie between"),
    "doubled expressions": (doubling(".a", "coalesce(X, X)"), "terms at most"),
    "doubled blocks": (doubling("quality { .a > 0 }", "X + X"), "10,000 assertions"),
    "doubled relations": (doubling("read_csv('t')", "X.union(X)"), "steps at most"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_past_a_limit_the_refusal_names_it(case):
    text, limit = TOO_MUCH[case]
    with pytest.raises(IncqlError, match=limit):
        parse_quality(text)


def test_nesting_up_to_the_limit_runs(observed):
    nested = "quality { " + "abs(" * 98 + ".a" + ")" * 98 + " > 0 }"
    assert observed(nested, "bad.csv")[0][2] == "passed"
    assert len(parse_quality("quality { " + "(" * 100 + ".a > 0" + ")" * 100 + " }")) == 1


def test_a_flat_chain_is_not_nesting():
    chain = " or ".join(f".a == {n}" for n in range(5000))
    [assertion] = parse_quality(f"quality {{ {chain} }}")
    assert len(assertion.expression.node.operands) == 5000


def test_a_chain_that_alternates_plus_and_minus_is_not_nesting(session):
    chain = ".a" + " + .b - .a - 1" * 100
    checks = parse_quality(f"quality {{ {chain} == 405 }}")
    [observation] = session.observe_quality(pa.table({"a": [5, 5], "b": [10, 11]}), checks)
    assert [violation.row for violation in observation.violations] == [1]
    [again] = parse_quality(f"quality {{ {checks[0].expression} }}")
    assert again == checks[0]


def test_imports_count_towards_the_limits(files, observed):
    files({f"i{n}.incql": f'import "i{n + 1}.incql"' for n in range(120)})
    with pytest.raises(IncqlError, match="imports may nest 100 levels"):
        observed('import "i0.incql"')
    files({"big.incql": "#" * 6_000_000})
    with pytest.raises(IncqlError, match="10 MB"):
        observed('import "big.incql"\n' + "#" * 6_000_000)


def calls_to_parse(text):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        parse_quality(text)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "script",
    [
        lambda n: "quality {\n" + "".join(f".c{i} > {i} AS n{i}\n" for i in range(n)) + "}",
        lambda n: "".join(f"quality < .c{i} > {i} >\n" for i in range(n)),
        lambda n: "quality { " + " + ".join(f".c{i}" for i in range(n)) + " > 0 }",
    ],
    ids=["items", "blocks", "terms"],
)
def test_work_grows_linearly(script):
    parse_quality(script(1))
    assert calls_to_parse(script(1000)) <= 12 * calls_to_parse(script(100))


def test_the_grammar_has_no_conflicts():
    assert tables.build_parser(strict=True).options.strict


def test_the_shipped_tables_load_and_parse_as_the_grammar_does():
    shipped, built = tables.load_parser(tables.tables_file()), tables.build_parser()
    assert shipped is not None, "run `python -m incql.syntax.tables`"
    assert shipped.rules == built.rules
    text = "x = f(1, [2.5, 'a']) + 2 * -y"
    assert shipped.parse(text) == built.parse(text)


def test_saved_tables_load_as_they_were_built(tmp_path):
    file = tmp_path / "tables.json"
    tables.save_parser(file)
    loaded, built = tables.load_parser(file), tables.build_parser()
    assert loaded.rules == built.rules
    text = "x = f(.a, [1.5, r'b']) # c\n"
    assert [(t.type, t) for t in loaded.lex(text)] == [(t.type, t) for t in built.lex(text)]
    assert loaded.parse("x = f(1) + 2") == built.parse("x = f(1) + 2")


@pytest.mark.parametrize("damage", ["missing", "cut", "other Lark", "other grammar"])
def test_tables_that_do_not_fit_are_passed_over(damage, tmp_path):
    file, saved = tmp_path / "tables.json", json.loads(tables.tables_file().read_text())
    saved["origin"] = tables.origin()
    if damage.startswith("other"):
        saved["origin"]["lark" if "Lark" in damage else "grammar_sha256"] = "0"
    if damage != "missing":
        file.write_text(json.dumps(saved)[: 500 if damage == "cut" else None])
    assert tables.load_parser(file) is None
