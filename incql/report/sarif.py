"""SARIF 2.1.0: a result for each address, with the rule's line as its related location."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib import metadata
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.locations import Location
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import printable

Json = dict[str, Any]
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.Error: "error", Severity.Warning: "warning", Severity.Info: "note"}


def _message(text: str) -> Json:
    # In SARIF's plain text, `{0}` is a placeholder and `[a](b)` a link.
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _uri(file: str) -> str:
    if Location(file).is_url:
        return quote(file, safe=":/", errors="backslashreplace")
    path = PurePath(file)
    escaped = quote(path.as_posix(), safe="/:" if path.drive else "/", errors="backslashreplace")
    return f"file:///{escaped.lstrip('/')}" if path.is_absolute() else escaped


def _location(file: str, line: int | None, column: int | None = None) -> Json:
    place: Json = {"artifactLocation": {"uri": _uri(file)}}
    if line:
        place["region"] = {"startLine": line} | ({"startColumn": column} if column else {})
    return {"physicalLocation": place}


def _rule_id(entry: Entry) -> str:
    return printable(f"{entry.relation}/{entry.name}")


def _rule(entry: Entry) -> Json:
    assertion = entry.observation.assertion
    return {
        "id": _rule_id(entry),
        "shortDescription": _message(printable(f"{entry.name} on {entry.relation}")),
        "fullDescription": _message(printable(str(assertion))),
        "help": _message(printable(assertion.advice or str(assertion))),
        "defaultConfiguration": {"level": _LEVELS[assertion.severity]},
        "properties": {"tags": list(assertion.tags), "status": entry.status.value},
    }


def _results(entry: Entry, index: int) -> Iterator[Json]:
    at = entry.observation.assertion.location
    rule = [_location(at.file, at.line, at.column)] if at else []
    logical = [{"logicalLocations": [{"name": printable(entry.relation)}]}]
    what = "could not run" if entry.could_not_run else entry.status
    for violation, sentence in entry.findings():
        result: Json = {
            "ruleId": _rule_id(entry),
            "ruleIndex": index,
            "level": _LEVELS[entry.level],
            "message": _message(f"{printable(entry.name)} {what}: {sentence}"),
            "locations": rule or logical,
        }
        if violation.file:
            result["locations"] = [_location(violation.file, violation.line)]
            result["relatedLocations"] = [
                {"id": 1, **place, "message": {"text": "the rule"}} for place in rule
            ]
        yield result


def _notification(remark: ExecutionDiagnostic) -> Json:
    at = remark.span
    return {
        "descriptor": {"id": remark.code},
        "level": _LEVELS[remark.severity],
        "message": _message("\n".join(remark_lines(remark))),
        "locations": [_location(at.file, at.line, at.column)] if at else [],
    }


def sarif_report(outline: Outline) -> str:
    results = [
        result
        for index, entry in enumerate(outline.entries)
        if entry.status is Status.Failed or entry.level is Severity.Error
        for result in _results(entry, index)
    ]
    notes = [note for entry in outline.entries if entry.could_not_run for note in entry.notes]
    notifications = [_notification(each) for each in dict.fromkeys([*notes, *outline.remarks])]
    # Most viewers show results alone, where a run that checked nothing would look clean.
    for remark in (each for each in outline.remarks if each.severity is Severity.Error):
        said = _notification(remark)
        # Code scanning refuses a result with no place, so the suite's first rule stands in.
        places = (o.assertion.location for o in outline.observations if o.assertion.location)
        if not said["locations"] and (first := next(places, None)):
            said["locations"] = [_location(first.file, first.line)]
        results.append({"ruleId": said.pop("descriptor")["id"], **said})
    driver = {
        "name": "IncQL",
        "version": metadata.version("incql"),
        "rules": [_rule(entry) for entry in outline.entries],
    }
    invocation = {
        "executionSuccessful": outline.gate.outcome != "errored",
        "exitCode": outline.gate.exit_code,
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
