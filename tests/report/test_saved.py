"""The JSON report is a stored format. A sample in `samples/` is never changed or removed."""

import json
from pathlib import Path

import jsonschema
import pytest

from incql import run_script
from incql.report.format_names import FORMATS
from incql.report.formats import render_report
from incql.report.report_schema import report_schema
from tests.report.conftest import SAMPLES


def closed(schema):
    """The schema, allowing no property that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {name: closed(part) for name, part in schema.items()}
    return inner | ({"additionalProperties": False} if "required" in schema else {})


@pytest.mark.parametrize("options", [{}, {"redact": True}, {"max_rows": 1}, {"exclude": "money"}])
def test_a_saved_run_redraws_exactly(orders, hostile, options):
    for run in (run_script(orders, **options), hostile):
        saved = render_report(run, "json", output="run.json")
        jsonschema.validate(json.loads(saved), closed(report_schema()))
        for format in FORMATS:
            assert render_report("run.json", format) == render_report(run, format)


def test_the_first_format_opens_without_its_data_or_its_own_kind(incql_command):
    done = incql_command("report", SAMPLES / "version-1.json", "--output", "r.html")
    assert done.code == 1
    assert 'observed "twelve"' in done.out and "is_round:price" in done.out
    assert "Ask billing." in Path("r.html").read_text(encoding="utf-8")
    assert incql_command("report", SAMPLES / "version-1.json", "--fail-on", "never").code == 0


def test_an_early_error_redraws_as_one(incql_command):
    Path("bad.incql").write_text("quality { unique(.id }")
    first = incql_command("check", "bad.incql", "--format", "github", "--output", "run.json")
    assert first.out.startswith("::error file=bad.incql,line=1,col=22,")
    jsonschema.validate(json.loads(Path("run.json").read_text()), closed(report_schema()))
    again = incql_command("report", "run.json", "--format", "github", "--fail-on", "never")
    assert (again.code, again.out) == (2, first.out)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"format_version": 1', '"format_version": 2', "upgrade IncQL"),
        ('"status": "failed"', '"status": "fine"', "at $.observations[1].status"),
        ('"executions"', '"other"', "'executions' is a required property"),
        ('"value": "4"', '"value": "four"', "metrics[0].value"),
        ('"gate":', "gate:", "stops being JSON on line 3"),
    ],
)
def test_a_damaged_report_is_refused(incql_command, old, new, complaint):
    Path("run.json").write_text((SAMPLES / "version-1.json").read_text().replace(old, new, 1))
    done = incql_command("report", "run.json")
    assert done.code == 2
    assert complaint in done.err


def test_fields_of_a_later_release_are_ignored(incql_command):
    text = (SAMPLES / "version-1.json").read_text()
    for known in ('"status":', '"row":', '"shape":', '"engine":'):
        text = text.replace(known, f'"later": 1, {known}')
    Path("run.json").write_text(text)
    assert render_report("run.json") == render_report(SAMPLES / "version-1.json")
