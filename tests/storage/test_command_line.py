import json
import subprocess
import sys

import pytest

from incql import between, not_null, references, storage, unique
from incql.storage import load_checks, save_checks

DB = "sqlite:///rules.db"
PASSING, FAILING = [not_null("id")], [unique("id")]
INSTALLATION = """
[run_configs.nightly]
input = "orders.csv"
checks_location = "sqlite:///rules.db"
accepted = "good.csv"
quarantined = "bad.csv"
relations = { customers = "customers.csv" }

[run_configs.default]
input = "orders.csv"
checks_location = "rules.incql"
"""


@pytest.fixture(autouse=True)
def orders(tmp_path, incql_command):
    (tmp_path / "orders.csv").write_text("id,customer\n1,7\n1,8\n")
    (tmp_path / "customers.csv").write_text("id\n7\n")


@pytest.mark.parametrize("store", ["yml", "json", "sqlite", "delta", "volume", "installation"])
def test_any_location_is_a_suite(store, location_in, incql_command):
    save_checks([references("customer", "customers", "id")], location := location_in(store))
    finished = incql_command(
        "check", location, "orders.csv", "--data", "customers=customers.csv", "--format", "json"
    )
    assert finished.code == 1
    assert json.loads(finished.out)["observations"][0]["violations"][0]["line"] == 3


def test_a_run_config_and_a_fingerprint_choose_the_set(incql_command):
    first = save_checks(PASSING, DB, "nightly")
    save_checks(FAILING, DB, "nightly")
    check = ("check", DB, "orders.csv")
    assert incql_command(*check, "--run-config", "nightly").code == 1
    assert incql_command(*check, "--run-config", "nightly", "--fingerprint", first).code == 0
    assert "no run config `default`" in incql_command(*check).err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "give a SUITE"),
        (["a.yml"], "no DATA"),
        (["a.yml", "orders.csv", "--param", "x=1"], "no parameters"),
        (["a.yml", "orders.csv", "--data", "other=orders.csv"], "`other`"),
        (["a.incql", "orders.csv", "--run-config", "nightly"], "no run config `nightly`"),
        (["a.incql", "orders.csv", "--fingerprint", "0" * 64], "no rule set"),
        (["none.yml", "orders.csv"], "does not exist"),
        (["main.quality.rules", "orders.csv"], "needs a Spark session"),
    ],
)
def test_nothing_given_is_ignored(incql_command, monkeypatch, arguments, said):
    # Another test's Spark session would serve as the active one.
    monkeypatch.delitem(sys.modules, "pyspark.sql", raising=False)
    for name in ("a.yml", "a.incql"):
        save_checks(PASSING, name)
    finished = incql_command("check", *arguments)
    assert finished.code == 2
    assert said in finished.err


def test_an_installation_names_input_rules_and_outputs(incql_command, tmp_path, monkeypatch):
    (tmp_path / "incql.toml").write_text(INSTALLATION)
    (tmp_path / "rules.incql").write_text("param most = 9\nquality { .id <= most }")
    suite = [references("customer", "customers", "id").quarantine()]
    save_checks(suite, "incql.toml", "nightly")
    assert load_checks(DB, "nightly") == suite
    (tmp_path / "below").mkdir()
    monkeypatch.chdir("below")
    assert incql_command("check").code == 0
    assert incql_command("check", "--param", "most=0").code == 1
    assert incql_command("check", "--run-config", "nightly").code == 1
    assert not (tmp_path / "good.csv").exists()
    flags = ("--run-config", "nightly", "--fail-on", "never", "--quarantined", "mine.csv")
    assert incql_command("run", *flags).code == 0
    assert (tmp_path / "good.csv").read_text().splitlines() == ["id,customer", "1,7"]
    assert "1,8" in (tmp_path / "below" / "mine.csv").read_text()
    assert not (tmp_path / "bad.csv").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[run_configs.default]\ncheck_location = 'a.yml'", "did you mean `checks_location`"),
        ("[run_configs.default]\ninput = 'a.csv'", "needs a `checks_location`"),
        ("[run_configs.default]\nchecks_location = 1", "takes text"),
        ("[run_configs.default]\nchecks_location = 'incql.toml'", "must name a store"),
        ("[run_configs.other]\nchecks_location = 'a.yml'", "no run config `default`"),
        ("[run_config.default]", "not `run_config`"),
        ("\n[run_configs", "not TOML"),
    ],
)
def test_a_bad_installation(tmp_path, text, said):
    (tmp_path / "incql.toml").write_text(text)
    with pytest.raises(storage.InvalidConfigError, match=said):
        load_checks("incql.toml")


def test_an_output_cannot_replace_the_rules(incql_command):
    save_checks(PASSING, "rules.json")
    finished = incql_command("check", "rules.json", "orders.csv", "--output", "rules.json")
    assert "is an input" in finished.err
    assert load_checks("rules.json") == PASSING


def test_save_history_diff_and_roll_back(incql_command):
    save_checks([between("id", 0, 5), not_null("id")], "a.yml")
    save_checks([between("id", 0, 9), unique("id")], "b.incql")
    named = ("--run-config", "nightly")
    a = incql_command("rules", "save", "a.yml", DB, *named).out.strip()
    assert "no earlier" in incql_command("rules", "diff", DB, *named).err
    b = incql_command("rules", "save", "b.incql", DB, *named).out.strip()
    changes = incql_command("rules", "diff", DB, *named)
    assert changes.code == 1
    assert changes.out.splitlines() == [
        "changed between:id",
        "  - between(.id, min=0, max=5)",
        "  + between(.id, min=0, max=9)",
        "removed not_null:id",
        "  - not_null(.id)",
        "added unique:id",
        "  + unique(.id)",
    ]
    assert incql_command("rules", "save", DB, DB, "--fingerprint", a[:12], *named).code == 0
    lines = incql_command("rules", "history", DB, *named).out.splitlines()
    assert [line.split()[0] for line in lines] == [a, b, a]
    assert incql_command("rules", "diff", "a.yml", DB, *named).code == 0
    assert incql_command("rules", "diff", DB, "--from", a, "--to", b, *named).out == changes.out
    incql_command("rules", "save", DB, DB, "--from-run-config", "nightly", "--run-config", "live")
    assert load_checks(DB, "live") == load_checks("a.yml")


@pytest.mark.parametrize("form", ["yaml", "json", "incql"])
def test_show_prints_a_file_that_is_safe_on_a_terminal(incql_command, tmp_path, form):
    suite = [unique("é\x1b[2J\x9b\u202e")]
    save_checks(suite, DB)
    shown = incql_command("rules", "show", DB, "--format", form).out
    assert shown.replace("\n", "").isprintable()
    (tmp_path / f"shown.{form}").write_text(shown, encoding="utf-8")
    assert load_checks(f"shown.{form}") == suite


def test_save_keeps_dqx_functions_and_convert_rewrites_them(incql_command, tmp_path):
    (tmp_path / "dqx.yml").write_text("- check: {function: is_not_null, arguments: {column: id}}")
    fingerprints = set()
    for command, function in (("save", "is_not_null"), ("convert", "not_null")):
        fingerprints.add(incql_command("rules", command, "dqx.yml", f"{command}.json").out)
        [check] = json.loads((tmp_path / f"{command}.json").read_text())
        assert check["check"]["function"] == function
    assert len(fingerprints) == 1


def test_a_file_is_not_converted_onto_itself(incql_command):
    save_checks(PASSING, "a.yml")
    finished = incql_command("rules", "convert", "a.yml", "./a.yml", "--mode", "overwrite")
    assert (finished.code, "is an input" in finished.err) == (2, True)


def test_a_script_imports_no_store(tmp_path):
    (tmp_path / "a.incql").write_text("quality { not_null(.id) }")
    program = """
import sys
from incql.cli.main import run
assert run(["check", "a.incql", "orders.csv"]) == 0
assert not {"sqlalchemy", "yaml", "incql.storage"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
