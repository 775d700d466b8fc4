import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

FILES = ["r.json", "r.xml", "r.sarif", "r.md", "r.html", "r.txt"]
OUTPUTS = [part for file in FILES for part in ("--output", file)]


def test_one_run_writes_every_file(orders, incql_command):
    done = incql_command("check", orders, "--format", "json", *OUTPUTS)
    assert done.code == 1
    assert Path("r.json").read_text() == done.out
    assert all("twelve" in Path(file).read_text(encoding="utf-8") for file in FILES)
    assert sorted(os.listdir()) == sorted([*FILES, "orders.csv", orders])


def test_a_broken_script_replaces_the_last_reports(orders, incql_command):
    assert incql_command("check", orders, "--fail-on", "never", *OUTPUTS).code == 0
    Path(orders).write_text("quality { uniqe(.id) }")
    assert incql_command("check", orders, *OUTPUTS).code == 2
    assert all("uniqe" in Path(file).read_text(encoding="utf-8") for file in FILES)


@pytest.mark.parametrize(
    "arguments",
    [
        ["good.incql", "data.json"],
        ["broken.incql", "data.json"],
        ["broken.incql"],
        ["good.incql", "--no-such-flag", "1", "data.json"],
        ["good.incql", "--data", "other=data.json"],
    ],
)
def test_an_input_is_never_replaced(incql_command, arguments):
    Path("data.json").write_text('{"id": 1}\n')
    Path("good.incql").write_text("quality { unique(.id) }")
    Path("broken.incql").write_text('quality { FROM read_json("data.json")')
    done = incql_command("check", *arguments, "--output", "data.json", "--output", "r.xml")
    assert done.code == 2 and "an input" in done.err
    assert Path("data.json").read_text() == '{"id": 1}\n'
    assert 'errors="1"' in Path("r.xml").read_text()


@pytest.mark.parametrize(
    ("outputs", "complaint"),
    [(["r.pdf"], "end it with one of .html"), (["r.md", "./r.md"], "as an output twice")],
)
def test_bad_outputs_are_refused_before_the_run(orders, incql_command, outputs, complaint):
    done = incql_command("check", orders, *(f"--output={path}" for path in outputs))
    assert (done.code, done.out) == (2, "")
    assert done.err.count(complaint) == 1


def test_an_unwritable_file_keeps_the_results_and_errs(orders, incql_command):
    Path("r.md/kept").mkdir(parents=True)
    done = incql_command("check", orders, "--format=json", "--output=r.md")
    report = json.loads(done.out)
    assert (done.code, report["gate"]["exit_code"], len(report["observations"])) == (2, 2, 7)
    assert "r.md cannot be replaced" in done.err


def test_a_closed_pipe_is_no_traceback(orders):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "incql", "check", orders, "--output", "r.md"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr and "Broken" not in done.stderr
    assert Path("r.md").exists()


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (["--output", "folder.md"], "folder.md cannot be replaced"),
        (["--max-reports", "many"], "not a valid integer"),
        (["--fail-on", "all"], "is not one of"),
        (["--no-such-flag"], "No such option"),
        (["--delimiter", ";"], "--delimiter applies to"),
        (["--select"], "requires an argument"),
    ],
)
def test_no_earlier_pass_outlives_a_mistake(orders, incql_command, mistake, complaint):
    Path("folder.md").mkdir()
    Path("r.xml").write_text('<testsuites errors="0"/>')
    done = incql_command("check", orders, "--format=json", "--output=r.xml", *mistake)
    gate = json.loads(done.out)["gate"]
    assert (done.code, gate["outcome"]) == (2, "errored") and complaint in gate["reasons"][0]
    assert complaint in Path("r.xml").read_text()


def test_a_check_loads_only_what_it_uses(orders):
    program = "import sys; from incql.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", program, "check", orders]
    loaded = set(subprocess.run(command, capture_output=True, text=True).stdout.split())
    reports = {name.split(".")[2] for name in loaded if name.startswith("incql.report.")}
    assert reports == {"format_names", "formats", "outline", "terminal", "views", "wording"}
    packages = {"jsonschema", "xml", "pygments", "pytest", "pyarrow", "pandas", "numpy", "yaml"}
    features = {"dq", "explore", "storage", "testing", "syntax.formatting", "syntax.lint"}
    features |= {
        *("engines.duckdb.footers", "engines.duckdb.in_memory", "engines.duckdb.uniting"),
        *("frame.origins", "history", "importers", "ir.steps", "outputs.delta", "outputs.parquet"),
        *(f"plan.{name}" for name in ("drift", "history", "leakage", "pushdown", "transforms")),
        *(f"plan.lower.{name}" for name in ("ordered", "paired", "python", "ranges", "same_rows")),
        *(f"runtime.{name}" for name in ("explain", "reuse", "splitting", "violation_file")),
    }
    assert all(find_spec(f"incql.{name}") for name in features)
    assert not loaded & (packages | {f"incql.{name}" for name in features})
