import textwrap
from pathlib import Path

import pytest

from incql import run_script


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes files into the working directory, which starts with two small tables."""
    monkeypatch.chdir(tmp_path)

    def write(named):
        for name, text in named.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    write({"good.csv": "id,a\n1,5\n2,7\n", "bad.csv": "id,a\n1,-5\n1,7\n3,9\n"})
    return write


@pytest.fixture
def observed(files, session):
    """Runs a script, and gives the relation, name and status of each observation."""

    def run(text, data=None, params=None):
        files({"s.incql": text})
        observations = run_script("s.incql", data, params, session=session)
        return [(o.target.relation, o.assertion.name, str(o.status)) for o in observations]

    return run
