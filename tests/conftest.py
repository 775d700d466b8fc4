import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from incql import Session
from incql.cli.main import run
from tests.support.servers import mariadb_url, pgbouncer_url, postgres_url, spark  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # Spark is slow to start, so one worker runs all its tests.
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture
def session():
    with Session() as opened:
        yield opened


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def incql_command(tmp_path, monkeypatch):
    """Runs the command line in this process, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = run([str(argument) for argument in arguments])
        return Finished(code, out.getvalue(), err.getvalue())

    return command
