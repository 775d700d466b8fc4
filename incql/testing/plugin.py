"""The pytest plugin. Until a suite is configured or asked for, it only adds its options."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from incql.testing.collection import CollectedSuite

# Each script or folder that is a suite, and what has been made of it.
_SUITES: pytest.StashKey[dict[Path, CollectedSuite | None]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("incql", "data-quality suites")
    group.addoption("--incql", action="store_true", help="Collect .incql scripts as tests.")
    group.addoption(
        "--incql-data",
        action="append",
        default=[],
        metavar="[NAME=]PATH",
        help="Give DATA, or bind or replace a named relation.",
    )
    group.addoption(
        "--incql-param", action="append", default=[], metavar="NAME=VALUE", help="Set a parameter."
    )
    group.addoption(
        "--incql-plugin",
        action="append",
        default=[],
        metavar="FILE_OR_MODULE",
        help="Load the kinds of check that this Python code defines.",
    )
    group.addoption(
        "--incql-fail-on",
        choices=["require", "error", "warning", "never"],
        help="The failures that fail a test. Default: error.",
    )
    group.addoption("--incql-redact", action="store_true", help="Show no cell's value.")
    strict = "Pass nothing that saw no rows, or whose rows are in doubt."
    group.addoption("--incql-strict", action="store_true", help=strict)
    parser.addini("incql_strict", strict, "bool", default=False)
    parser.addini("incql_suites", "Scripts, or folders of them, to collect as tests.", "paths")
    parser.addini("incql_plugins", "Python files or modules that define kinds of check.", "args")
    parser.addini("incql_fail_on", "The failures that fail a test.", default="error")


def pytest_configure(config: pytest.Config) -> None:
    configured = [Path(os.path.abspath(path)) for path in config.getini("incql_suites")]
    for path in configured:
        if not path.exists():
            raise pytest.UsageError(f"incql_suites names {path}, which does not exist")
    here = config.invocation_params.dir
    asked = [Path(os.path.abspath(here / each.partition("::")[0])) for each in config.args]
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS:
        beyond = [path for path in configured if not any(map(path.is_relative_to, asked))]
        config.args += map(str, beyond)
        asked += beyond
    suites = [path for path in configured if any(map(path.is_relative_to, asked))]
    suites += (
        path
        for path in asked
        if path.suffix == ".incql"
        or config.getoption("incql")
        or any(map(path.is_relative_to, configured))
    )
    # A script belongs to the widest suite that holds it.
    config.stash[_SUITES] = dict.fromkeys(sorted(suites, key=lambda path: len(path.parts)))
    if suites:
        config.addinivalue_line("markers", "incql: a check of an IncQL suite")
    elif not configured and (config.getoption("incql_data") or config.getoption("incql_param")):
        raise pytest.UsageError("--incql-data and --incql-param need a suite: add --incql")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    suites = parent.config.stash[_SUITES]
    if file_path.suffix != ".incql":
        return None
    root = next(filter(file_path.is_relative_to, suites), None)
    if root is None:
        return None
    from incql.testing.collection import CollectedSuite, ScriptFile

    suite = suites[root] = suites[root] or CollectedSuite(root, parent.config)
    return ScriptFile.from_parent(parent, path=file_path, suite=suite)
