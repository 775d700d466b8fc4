"""Running a rule file from the command line, as it is and as the scripts made from it."""

import json
import tempfile
from pathlib import Path

import pyarrow as pa

from incql import Session
from incql.cli.main import run
from incql.importers.scripts import one_script
from incql.readers.stamps import file_sources
from incql.session.importing import ImportedSuite, imported
from incql.session.scripts import Suite
from incql.syntax.program import DATA
from incql.syntax.text import Script


def observations(suite, *arguments):
    """The observations of the JSON report, by relation and name, and the exit code."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        code = run(["check", str(suite), *map(str, arguments), "--output", str(report)])
        found = json.loads(report.read_text("utf-8"))["observations"]
    return {(o["target"]["relation"], o["assertion"]["name"]): o for o in found}, code


def failed_lines(found):
    """Of what did not pass, by name: the lines of its violations, or else its status."""
    return {
        name: [each["line"] for each in o["violations"]] if o["status"] == "failed" else o["status"]
        for (_, name), o in found.items()
        if o["status"] != "passed"
    }


def _essence(found):
    return sorted(
        (
            (name, o["status"], o["assertion"]["severity"], o["assertion"]["tags"], o["metrics"])
            for (_, name), o in found.items()
            if o["status"] != "unsupported"
        ),
        key=repr,
    )


def checked_both_ways(rule_file, *arguments):
    """The observations of the file, once its imported scripts have given the same."""
    direct, _ = observations(rule_file, *arguments)
    with tempfile.TemporaryDirectory() as folder:
        assert run(["import", str(rule_file), "--output", folder]) == 0
        assert run(["fmt", "--check", folder]) == 0
        imported, _ = observations(folder, *arguments, "--max-reports", 0)
        assert _essence(imported) == _essence(direct)
    return direct


def _declared(suite):
    """By relation: the checks that can run, and how its file is read."""
    return {
        job.label: (
            [str(each) for each in job.assertions if each.kind != "unsupported"],
            [
                (Path(each.path).resolve(), each.options)
                for each in file_sources(frame.plan for frame in job.frames)
            ],
        )
        for job in suite.program.jobs
    }


def assert_imported_alike(rule_file):
    """Its script declares the same. For hundreds of rules, that costs far less than a run."""
    file = imported(rule_file, {})
    with Session() as session:
        data = {table.name: pa.table({}) for table in file.tables_read() if not table.location}
        direct = ImportedSuite(session, file, data, {})
        data = {
            DATA if [name] == list(file.rules_by_table()) else name: data[name] for name in data
        }
        script = Suite(session, [Script.of_text(one_script(file))], data, None)
        ours, theirs = map(_declared, (script, direct))
    assert list(ours.values()) == list(theirs.values())
