"""Parsing past faults, and linting with a memory, against the plain parser and a fresh lint."""

import random

import pytest
from lark import Token
from pygls.workspace import PositionCodec

from incql.editor.analysis import Analysis
from incql.editor.completion import completions
from incql.editor.describing import hover, signature_help
from incql.editor.diagnostics import marked_faults
from incql.editor.documents import Documents
from incql.editor.headers import Headers
from incql.editor.navigation import definition, outline
from incql.editor.positions import Positions
from incql.editor.project import Project
from incql.ir.errors import ScriptError
from incql.session.session import Session, runner_of
from incql.syntax.lint import Lint
from incql.syntax.memory import LintMemory
from incql.syntax.parser import parse
from incql.syntax.recovery import parse_past_faults
from incql.syntax.text import Script
from tests.tools.test_fmt import CANONICAL, UNTIDY

SUITE = """\
param top = 9
low = 0
orders = read_csv("orders.csv").filter(.id > low)
sound = .total > low
rule keyed(id) {
    unique(id)
    not_null(id)
    later(id)
}
rule later(id, most=5) { between(id, low, most) }
quality {
    FROM orders KEY .id
    keyed(.id)
    between(.total, low, top)
        .tolerate(rows=1)
        AS ranged
    sound WHERE .id > 1
    one_of(.id, [
        1, 2,
    ])
    not_null(c) FOR c IN [.total]
    .total > 1
}
quality:
    FROM orders
    .total < top
    unique(.total)
quality <
    FROM query { FROM orders SELECT .id }
    .id > 2
    .id > 3
>
"""
TYPED = [*'()[]{}<>:.,"#=\n\n x1', "    ", " and ", "quality {\n", "\n    .total > 1\n", "low"]


def edits(text, count, seed):
    """Most edits are undone by the next, so that the text stays near one that parses."""
    rng = random.Random(seed)
    for _ in range(count):
        at, lines = rng.randrange(len(text)), text.split("\n")
        lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
        typed = text[:at] + rng.choice(TYPED) + text[at:]
        edited = rng.choice([typed, typed, text[:at] + text[at + 1 :], "\n".join(lines)])
        yield edited
        text = edited if rng.random() < 0.03 else text


def shape(node):
    if isinstance(node, Token):
        # A block by indent ends at no character of its own.
        return (node.type, str(node), node and (node.start_pos, node.line, node.column))
    return node and (node.data, list(map(shape, node.children)))


@pytest.mark.parametrize("text", [SUITE, CANONICAL, UNTIDY], ids=["suite", "tidy", "untidy"])
def test_it_has_a_fault_just_where_the_parser_does_and_else_its_tree(text):
    earlier, sound = None, 0
    for edited in edits(text, 60, seed=1):
        script = Script.of_text(edited)
        earlier, fresh = parse_past_faults(script, earlier), parse_past_faults(script)
        assert shape(earlier.tree) == shape(fresh.tree), edited
        assert list(map(str, earlier.faults)) == list(map(str, fresh.faults)), edited
        try:
            expected = parse(script)
        except ScriptError:
            assert fresh.faults, edited
        else:
            assert not fresh.faults and shape(fresh.tree) == shape(expected), edited
            sound += 1
    assert sound


@pytest.mark.parametrize(
    ("text", "lines", "kept"),
    [
        ("quality {\n  unique(.id\n  .a >\n  .b > 0\n  'open\n}", [2, 3, 5], ["b"]),
        ("quality {\n  .a > 0\nx = .b\nquality {\n  .c ? 1\n  .d\n}", [1, 5], ["a", "b", "d"]),
        ("quality {\n  .a > 0\n  .b.", [1, 3], ["a"]),
        ("x = [\n1 2,\n3\n]\ny = .a", [2], ["a"]),
        ("quality { unique(.id }\n}\nquality { .a }", [1, 2], ["a"]),
        ("quality:\n  .a = 1\n    WHERE .b\n  .c\nx = .d", [2], ["c", "d"]),
        ("quality < .a .b >\nx = .c", [1], ["c"]),
        ("quality {\n" + "  .a = 1\n" * 50 + "  .b\n}", list(range(2, 52)), ["b"]),
    ],
)
def test_each_fault_costs_its_own_item_alone(text, lines, kept):
    parsed = parse_past_faults(Script.of_text(text))
    assert sorted(fault.location.line for fault in parsed.faults) == lines
    assert sorted(field.children[1] for field in parsed.tree.find_data("field")) == kept


def test_a_memory_changes_no_fault_and_no_check(tmp_path):
    (tmp_path / "orders.csv").write_text("id,total\n1,5\n")
    name, memory, headers = str(tmp_path / "s.incql"), LintMemory(), Headers()
    project = Project(name)

    def found(text, memory):
        analysis = Analysis(Script(name, text, tmp_path), [], project, headers, memory)
        checks = (each for job in analysis.lint.program.jobs for each in job.assertions)
        list(analysis.steps)
        return [f.text for f in analysis.lint.faults], [(str(c), str(c.location)) for c in checks]

    changed = [
        SUITE.replace(*pair)
        for pair in (
            ("= 9", "= -1"),
            ("most=5", "most=-5"),
            ("id, low", "id, 7"),
            ("= 0", "= .x"),
            (".id }", ".total }"),
        )
    ]
    assert found(SUITE, memory)[0] == []
    assert all(found(text, LintMemory())[0] for text in changed)
    for text in (*changed, *edits(SUITE, 30, seed=2)):
        assert found(text, memory) == found(text, LintMemory()), text
    headers.close()


def analysed(folder, text):
    documents, uri = Documents(), (folder / "s.incql").as_uri()
    documents.put(uri, text)
    analysis = documents.analysis(uri)
    list(analysis.steps)
    documents.headers.close()
    return analysis


def test_the_steps_find_what_one_run_does(tmp_path):
    (tmp_path / "orders.csv").write_text("id,total\n1,5\n")
    items = "".join(f"    .{'totl' if n % 7 else 'id'} > {n % 37}\n" for n in range(40))
    analysis = analysed(tmp_path, f'quality {{\n    FROM read("orders.csv")\n{items * 2}}}\n')
    with Session() as session, runner_of(session).run() as run:
        lint = Lint({}, {}, run.clock)
        lint.read_scripts(session, [analysis.script])
        lint.bind(run)
    assert sum(each.code == "column.unknown" for each in lint.faults) == 68
    assert [f.text for f in analysis.lint.faults] == [f.text for f in lint.faults]


def test_rules_that_call_each_other_do_not_multiply_a_fault(tmp_path):
    rules = "rule a0() { uniqe(.id) }\nrule b0() { a0() }\n" + "".join(
        f"rule {name}{n + 1}() {{\n a{n}()\n b{n}()\n}}\n" for n in range(40) for name in "ab"
    )
    [fault] = analysed(tmp_path, rules + "quality {\n a40()\n b40()\n .id > 0\n}").lint.faults
    assert (fault.location.line, fault.code) == (1, "name.unknown")


def test_work_that_makes_no_checks_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("incql.syntax.sizes._MAX_ITEMS", 50)
    rules = "rule r0(x) { .id > x }\n" + "".join(
        f"rule r{n + 1}(x) {{ {{a: r{n}(2 * x), b: r{n}(2 * x + 1)}}.a }}\n" for n in range(40)
    )
    faults = analysed(tmp_path, rules + "quality { r40(1) }").lint.faults
    assert "limit.terms" in {each.code for each in faults}


def test_a_query_is_written_with_its_brace():
    script = Script.of_text("x = (query { FROM y LIMIT 1 }) # }\nz = query { FROM y }\n")
    written = list(map(script.written, parse(script).children))
    assert written == ["x = (query { FROM y LIMIT 1 })", "z = query { FROM y }"]


def test_every_request_has_an_answer_at_any_place(tmp_path, count=12, seed=3):
    (tmp_path / "orders.csv").write_text("id,total\n1,5\n")
    documents, uri, rng = Documents(), (tmp_path / "s.incql").as_uri(), random.Random(seed)
    for text in edits(SUITE, count, seed):
        documents.put(uri, text[: rng.choice([None, rng.randrange(len(text))])])
        analysis = documents.analysis(uri)
        at = Positions(analysis.script, PositionCodec())
        list(analysis.steps)
        marked = marked_faults(analysis, at)
        assert len(marked) >= len(set(map(str, analysis.parsed.faults)))
        assert all(each.diagnostic.range.start <= each.diagnostic.range.end for each in marked)
        for symbol in outline(analysis, at):
            assert symbol.name and symbol.range.start <= symbol.selection_range.start
            assert symbol.selection_range.end <= symbol.range.end
        size = len(analysis.script.text)
        for offset in (size, *rng.choices(range(size + 1), k=8)):
            for item in completions(analysis, at, offset):
                span = item.text_edit and item.text_edit.range
                assert not span or span.start <= at.position(offset) <= span.end
            hover(analysis, at, offset)
            definition(analysis, at, offset)
            signature_help(analysis, offset)
    documents.headers.close()
