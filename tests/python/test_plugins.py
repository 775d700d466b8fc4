"""`--plugin`, and `plugins` in `incql.toml`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("own_kinds_are_forgotten")
PLUGIN = """\
import incql
from own_limits import STEP
print("loading")

@incql.define_check
def stepped(field):
    return field % STEP == 0
"""
CONFIG = '[run_configs.default]\ninput = "n.csv"\nchecks_location = "n.incql"\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own_kinds.py").write_text(PLUGIN)
    Path("own_limits.py").write_text("STEP = 2")
    Path("n.csv").write_text("n\n2\n3\n")
    Path("n.incql").write_text("quality { stepped(.n) }")


@pytest.mark.parametrize("name", ["own_kinds.py", "own_kinds", "./own_kinds.py"])
@pytest.mark.parametrize(
    ("command", "code"), [("check", 1), ("run", 1), ("lint", 0), ("explain", 0)]
)
def test_a_command_knows_the_kinds_only_with_the_flag(incql_command, name, command, code):
    without = incql_command(command, "n.incql", "n.csv")
    assert without.code != code
    assert "`stepped`; a check of your own needs its --plugin" in without.out + without.err
    assert incql_command(command, "n.incql", "n.csv", "--plugin", name).code == code


def test_a_plugin_runs_once_and_stays_out_of_the_report(incql_command):
    flags = ["--plugin", "own_kinds", "--plugin", "own_kinds.py", "--format", "json"]
    done = incql_command("check", "n.incql", "n.csv", *flags)
    assert json.loads(done.out)["observations"][0]["status"] == "failed"
    assert done.err.count("loading") == 1


@pytest.mark.parametrize("name", ["json.py", "my checks.py"])
def test_a_file_may_have_any_name(incql_command, name):
    Path("own_kinds.py").rename(name)
    assert incql_command("check", "n.incql", "n.csv", "--plugin", name, "--plugin", name).code == 1
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    "text", [f'plugins = ["own_kinds.py"]\n{CONFIG}', f'{CONFIG}plugins = ["own_kinds"]']
)
def test_plugins_lie_beside_the_installation(incql_command, text):
    Path("incql.toml").write_text(text)
    os.mkdir("below")
    os.chdir("below")
    assert "(with n=3)" in incql_command("check").out


def test_loading_a_run_config_runs_no_code():
    from incql.storage import load_run_config

    Path("incql.toml").write_text(f'plugins = ["own_kinds.py"]\n{CONFIG}')
    assert load_run_config().plugins == ("own_kinds.py",)
    assert "own_kinds" not in sys.modules


def test_a_stored_rule_set_holds_the_kind(incql_command):
    assert incql_command("rules", "save", "n.incql", "n.yml", "--plugin", "own_kinds").code == 0
    assert "(with n=3)" in incql_command("check", "n.yml", "n.csv", "--plugin", "own_kinds").out


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("absent.py", "", "absent.py is no file"),
        ("absent", "", "No module named 'absent'"),
        ("own_bad.py", "\n1 / 0", "ZeroDivisionError at own_bad.py:2"),
        ("own_bad", "raise SystemExit(0)", "SystemExit at own_bad.py:1"),
        ("own_bad.py", "def", "own_bad.py, line 1"),
    ],
)
def test_a_plugin_that_does_not_load_is_no_pass(incql_command, name, text, complaint):
    Path("own_bad.py").write_text(text)
    done = incql_command("check", "n.incql", "n.csv", "--plugin", name)
    assert done.code == 2
    assert complaint in done.err


def test_plugins_must_be_names(incql_command):
    Path("incql.toml").write_text(f"plugins = [1]\n{CONFIG}")
    assert "`plugins` takes a list" in incql_command("check").err


@pytest.mark.parametrize(
    ("file", "text", "flags"),
    [
        ("conftest.py", "import own_kinds", ["--incql-plugin", "own_kinds.py"]),
        ("pytest.ini", "[pytest]\nincql_plugins = own_kinds", []),
        ("incql.toml", 'plugins = ["own_kinds.py"]', []),
    ],
)
def test_pytest(file, text, flags):
    Path(file).write_text(text)
    command = [sys.executable, "-m", "pytest", "-p", "incql.testing.plugin", "n.incql", *flags]
    alone = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [*command, "--incql-data=n.csv"], capture_output=True, text=True, env=alone
    )
    assert "(with n=3)" in done.stdout and " 1 failed in" in done.stdout
