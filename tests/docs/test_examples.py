"""Every example of the README and the manual runs, one test for each page.

In a page's scratch folder, from top to bottom: a block with `title="FILE"` is written to that
file; `python` blocks run in one namespace; in a `console` block each `$ incql …` line is run, and
the lines under it must appear in its output, in order, where `…` matches anything. It must exit
with 0, unless the page shows another code: in the gate's last line, or as `$ echo $?` prints it.
A block with `title="not run"`, or of another language, is left alone.
"""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCED = re.compile(r"^( *)(`{3,})([^`\n]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
_PROGRAMS = ("incql", "pytest")


def blocks(page):
    """The line, language, title and text of each fenced block."""
    for found in _FENCED.finditer(page):
        title = re.search(r'title="([^"]*)"', found[3])
        line = page.count("\n", 0, found.start()) + 1
        yield line, found[3].partition(" ")[0], title and title[1], textwrap.dedent(found[4])


def first_missing(expected, output):
    """The first expected line that the output lacks. Runs of spaces count as one."""
    rest = " ".join(output.split())
    for line in expected:
        for piece in line.split("…"):
            wanted = " ".join(piece.split())
            if wanted not in rest:
                return line
            rest = rest[rest.index(wanted) + len(wanted) :]
    return None


def run_console(text, place):
    for entry in re.split(r"^\$ (?!echo \$\?)", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        shown = re.search(r"(?:\(exit code |\$ echo \$\?\n)([0-9]+)", entry)
        command, *expected = entry.partition("$ echo $?")[0].splitlines()
        if command.partition(" ")[0] not in _PROGRAMS:
            continue
        done = subprocess.run(
            f"{shlex.quote(sys.executable)} -m {command}",
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        missing = first_missing(expected, done.stdout)
        if missing is not None:
            sys.exit(f"{place}: `{command}` did not print\n{missing}\nIt printed:\n{done.stdout}")
        if done.returncode != (int(shown[1]) if shown else 0):
            sys.exit(f"{place}: `{command}` exited with {done.returncode}:\n{done.stdout}")


def run_page(path):
    sys.path.insert(0, str(Path.cwd()))
    namespace = {"__name__": "__main__"}
    for line, language, title, text in blocks(path.read_text(encoding="utf-8")):
        if title == "not run":
            continue
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * line + text, path, "exec", dont_inherit=True), namespace)
        elif language == "console":
            run_console(text, f"{path.name}:{line}")


def outcome(page, folder):
    # A page may register checks or hold a session open, so it gets a process of its own.
    return subprocess.run(
        [sys.executable, __file__, page], cwd=folder, capture_output=True, encoding="utf-8"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    done = outcome(page, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("text\n```python\nassert 1 == 2\n```\n", "line 3"),
        ("```console\n$ incql --version\nincql … nonsense\n```\n", "did not print"),
        ("```console\n$ incql nonsense\n```\n", "exited with 2"),
        ("```console\n$ incql nonsense\nthere is no command\n```\n", "exited with 2"),
        ("```console\n$ incql --version\nincql …\n$ echo $?\n1\n```\n", "exited with 0"),
    ],
)
def test_a_false_example_is_caught(page, complaint, tmp_path):
    (tmp_path / "page.md").write_text(page, encoding="utf-8")
    done = outcome(tmp_path / "page.md", tmp_path)
    assert done.returncode != 0
    assert complaint in done.stderr


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
