import io
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from incql import Session
from incql.cli.main import run
from incql.runtime import reuse
from tests.support.python_kinds import python_kinds  # noqa: F401
from tests.support.servers import mariadb_url, pgbouncer_url, postgres_url, spark  # noqa: F401
from tests.support.trino_server import trino_url  # noqa: F401

# pandera imports pyspark.pandas, which would set this, and so make Arrow drop every time's offset.
os.environ["PYARROW_IGNORE_TIMEZONE"] = ""


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run every shared test on Trino")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        marks = ((item, {mark.name for mark in item.iter_markers()}) for item in items)
        items[:] = [item for item, names in marks if "long" not in names or "always" in names]
    # These are slow to start, so one worker runs all the tests of each.
    for item in items:
        for fixture, group in (("spark", "spark"), ("trino_url", "trino")):
            if fixture in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(autouse=True)
def kept_plans():
    """The plans that the process keeps. No test gets one that another test made."""
    reuse._KEPT.clear()
    return reuse._KEPT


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
