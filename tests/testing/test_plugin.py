import os
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from incql import IncqlError, col, unique
from incql.storage import save_checks
from incql.testing import assert_quality

SUITE = """\
import "shared.incql"
param least = 1
quality {
    FROM read_csv("../orders.csv").named("orders")
    shared
    .total > least AS positive
    WARN .total > 100 AS large
    not_null(.absent)
    .id > 0
    .id > -1
}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules").mkdir()
    Path("tests").mkdir()
    Path("tests/test_own.py").write_text("def test_own(): pass\n")
    Path("pytest.ini").write_text("[pytest]\n")
    Path("orders.csv").write_text("id,total\n1,5\n2,-3\n")
    Path("rules/shared.incql").write_text('shared = quality { unique(.id).tag("keys") }')
    Path("rules/orders.incql").write_text(SUITE)


def pytest_output(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "incql.testing.plugin", "-q", *arguments]
    alone = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
    return subprocess.run(command, capture_output=True, text=True, env=alone).stdout


def test_it_is_inert_and_light_until_asked():
    Path("tests/test_own.py").write_text(
        "import sys\ndef test_own(): assert not {'duckdb', 'lark', 'incql.ir'} & set(sys.modules)\n"
    )
    assert "\n1 passed in" in pytest_output()


def test_a_configured_suite_gives_a_test_for_each_check_from_one_run():
    Path("pytest.ini").write_text("[pytest]\ntestpaths = tests\nincql_suites = rules\n")
    Path("conftest.py").write_text(
        "import os, pytest\n"
        "def pytest_runtest_logreport(report):\n"
        "    if '.incql' in report.nodeid and os.path.exists('orders.csv'):\n"
        "        os.remove('orders.csv')\n"
    )
    output = pytest_output("-rA")
    assert "1 failed, 4 passed, 1 xfailed, 1 error" in output
    assert "orders.csv:3  total  expected > 1  observed -3" in output
    assert "PASSED rules/shared.incql::unique:id[orders]" in output
    assert "PASSED rules/orders.incql::satisfies:id#2[orders]" in output
    assert "there is no column `absent`" in output


@pytest.mark.parametrize(
    ("arguments", "summary"),
    [
        (["rules/orders.incql"], "1 failed, 3 passed, 1 xfailed, 1 error"),
        (["rules/orders.incql::positive[orders]", "--incql-param", "least=-9"], "\n1 passed in"),
        (["--incql", "-k", "keys or large", "--incql-fail-on=warning"], "1 failed, 1 passed, 5 de"),
    ],
)
def test_asking_on_the_command_line(arguments, summary):
    assert summary in pytest_output(*arguments)


def test_data_for_no_suite_is_no_pass():
    assert "passed" not in pytest_output("--incql-data", "orders.csv")


def test_no_rows_is_no_pass():
    Path("orders.csv").write_text("id,total\n")
    output = pytest_output("rules/shared.incql", "--incql-data=orders.csv")
    assert "nothing was checked" in output and "\n1 error in" in output


def test_a_fault_in_a_script_is_one_error():
    Path("rules/orders.incql").write_text("quality { uniqe(.id) }")
    output = pytest_output("--incql", "rules")
    assert "orders.incql:1:11" in output and "\n1 error in" in output


@pytest.mark.parametrize(
    "checks",
    [[unique("id")], "quality { unique(.id) }", "rules/shared.incql", Path("rules/shared.incql")],
)
def test_assert_quality(checks):
    assert [o.status for o in assert_quality("orders.csv", checks)] == ["passed"]
    with pytest.raises(AssertionError, match=r"row 2 +id +expected .* observed 7") as raised:
        assert_quality(pa.table({"id": [1, 7, 7]}), checks)
    assert isinstance(raised.value, IncqlError)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_assert_quality_follows_the_gate():
    warning = (col("total") > 0, unique("id"))
    assert assert_quality("orders.csv", warning, fail_on="never")[0].status == "failed"
    with pytest.raises(AssertionError, match="no column `absent`"):
        assert_quality("orders.csv", unique("absent"), fail_on="never")


@pytest.mark.parametrize("checks", ["own", "own/a.incql", "param least\nquality { .id > least }"])
def test_assert_quality_sets_parameters(checks):
    Path("own").mkdir()
    Path("own/a.incql").write_text("param least\nquality { .id > least }")
    assert assert_quality("orders.csv", checks, params={"least": 0})
    with pytest.raises(AssertionError, match="expected > 1"):
        assert_quality("orders.csv", checks, params={"least": 1})


def test_assert_quality_reads_a_file_of_rules():
    save_checks([col("total") > 0], "rules.yml")
    with pytest.raises(AssertionError, match=r"orders.csv:3"):
        assert_quality("orders.csv", "rules.yml")


def test_redaction_and_the_warnings_of_the_run():
    Path("rules/shared.incql").write_text('quality { FROM read("../orders.csv")\n .id > 0 }')
    Path("rules/orders.incql").write_text('import "shared.incql"\nquality { .total > 0 }')
    output = pytest_output("rules/orders.incql", "--incql-data=orders.csv", "--incql-redact")
    assert "orders.csv:3  total  expected > 0\n" in output and "observed -3" not in output
    assert "1 failed, 1 warning" in output


def test_a_strict_run_makes_errors_of_what_proved_nothing():
    Path("orders.csv").write_text("id,total\n1,\n2,\n")
    Path("rules/orders.incql").write_text(
        'quality {\nFROM read("../orders.csv")\n.id > 0\n.total > 0\n'
        "(.total < 9).allow_no_rows()\n}"
    )
    assert "\n3 passed" in pytest_output("rules/orders.incql")
    for asked in ("--incql-strict", "-oincql_strict=true"):
        output = pytest_output("rules/orders.incql", asked)
        assert ("\n2 passed" in output, "1 error" in output, "allow_no_rows" in output) == (
            True,
        ) * 3
