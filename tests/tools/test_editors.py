"""Highlighting, hooks and completion."""

import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from incql.syntax.postlexer import CONSTANTS, KEYWORDS, QUERY_KEYWORDS
from tests.tools.test_fmt import CANONICAL, UNTIDY

ROOT = Path(__file__).parents[2]
LINE = r"""WARN f(."a # b", .from, as=r'\d').require() or 1_0.5 WHERE None # "c" """


def test_pygments():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lexer = pkgutil.resolve_name(project["entry-points"]["pygments.lexers"]["incql"])()
    kinds = {text: kind for kind, text in lexer.get_tokens(LINE)}
    assert [kinds[text] for text in ("WARN", "f", '."a # b"', ".from", "as", r"r'\d'")] == [
        *(Keyword, Name.Function, Name.Attribute, Name.Attribute, Name, String)
    ]
    assert [kinds[text] for text in (".require", "or", "1_0.5", "None", '# "c" ')] == [
        *(Name.Function, Operator.Word, Number, Keyword.Constant, Comment.Single)
    ]
    assert Error not in dict(lexer.get_tokens(CANONICAL + UNTIDY))


def textmate_scopes(line):
    """As an editor applies the grammar: the leftmost match, and of those the first rule."""
    rules = json.loads((ROOT / "grammar/incql.tmLanguage.json").read_text())["patterns"]
    spans = (rule.get("match") or f"{rule['begin']}.*?(?:{rule['end']})" for rule in rules)
    pattern = "|".join(f"({span})" for span in spans)
    return {m[0]: rules[m.lastindex - 1]["name"] for m in re.finditer(pattern, line)}


def test_textmate():
    assert [scope.partition(".")[0] for scope in textmate_scopes(LINE).values()] == [
        *("storage", "entity", "variable", "variable", "variable", "keyword", "string"),
        *("entity", "keyword", "constant", "keyword", "constant", "comment"),
    ]
    for word in (*KEYWORDS, *QUERY_KEYWORDS, *CONSTANTS):
        assert textmate_scopes(word)[word].startswith(("keyword", "storage", "constant")), word


def test_the_hooks_run_as_pre_commit_calls_them(incql_command):
    def codes(text):
        Path("a.incql").write_text(text)
        for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
            files = ["a.incql"] * hook.get("pass_filenames", True)
            assert re.search(hook["files"], "a.incql")
            yield incql_command(*shlex.split(hook["entry"])[1:], *hook.get("args", []), *files).code

    assert list(codes("quality < FROM read('elsewhere.csv')\nunique(.id) >")) == [0, 0]
    assert Path("a.incql").read_text().startswith("quality {\n")
    assert list(codes("quality { uniqe(.id) }")) == [0, 1]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("li", "plain,lint"), ("check --format ma", "plain,markdown"), ("check ru", "file,ru")],
)
def test_completion(typed, offered):
    asking = {"COMP_WORDS": f"incql {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = {**os.environ, **asking, "_INCQL_COMPLETE": "bash_complete"}
    command = [sys.executable, "-m", "incql"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_completion_script(incql_command, shell):
    assert f"_INCQL_COMPLETE={shell}_complete" in incql_command("completion", shell).out
