"""SARIF 2.1.0: a result for each address, with the rule's line as its related location.

GitHub refuses a whole file that passes one of its limits, or has one result that is in no file.
"""

from __future__ import annotations

import json
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import ExecutionDiagnostic, Severity, SourceLocation, warning
from incql.ir.identity import digest
from incql.ir.locations import Location
from incql.ir.printing import shortened
from incql.ir.version import __version__
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import printable

Json = dict[str, Any]
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.Error: "error", Severity.Warning: "warning", Severity.Info: "note"}
# GitHub shows this many results and tags, and refuses far more. Escaping may double a text, of
# which it takes 1,024 characters.
_MOST_RESULTS, _MOST_TAGS, _LONGEST_TEXT, _LONGEST_ID = 5_000, 10, 500, 255
# The place of a result whose data and rule are both in no file. It need not exist.
_NO_FILE = "incql.toml"


def _message(text: str) -> Json:
    # In SARIF's plain text, `{0}` is a placeholder and `[a](b)` a link.
    text = shortened(text, _LONGEST_TEXT)
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _is_file(name: str) -> bool:
    """Not a URL, and no name such as `<stdin>`."""
    return Location(name).is_local and not (name.startswith("<") and name.endswith(">"))


def _uri(file: str) -> str:
    path = PurePath(file)
    path = path.relative_to(here) if path.is_relative_to(here := os.getcwd()) else path
    escaped = quote(path.as_posix(), safe="/:" if path.drive else "/", errors="backslashreplace")
    return f"file:///{escaped.lstrip('/')}" if path.is_absolute() else escaped


def _location(file: str, line: int | None = None, column: int | None = None) -> Json:
    region = {"startLine": line or 1} | ({"startColumn": column} if column else {})
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, "region": region}}


def _in_files(*places: SourceLocation | None) -> list[Json]:
    """The first of these places that is in a file, if any is."""
    return [_location(at.file, at.line, at.column) for at in places if at and _is_file(at.file)][:1]


def _rule_id(entry: Entry) -> str:
    whole = printable(f"{entry.relation}/{entry.name}")
    return whole if len(whole) <= _LONGEST_ID else f"{whole[: _LONGEST_ID - 21]}~{digest(whole)}"


def _rule(entry: Entry) -> Json:
    assertion = entry.observation.assertion
    return {
        "id": _rule_id(entry),
        "shortDescription": _message(printable(f"{entry.name} on {entry.relation}")),
        "fullDescription": _message(printable(str(assertion))),
        "help": _message(printable(assertion.advice or str(assertion))),
        "defaultConfiguration": {"level": _LEVELS[assertion.severity]},
        "properties": {"tags": list(assertion.tags[:_MOST_TAGS]), "status": entry.status.value},
    }


def _results(entry: Entry, index: int) -> Iterator[Json]:
    rule = _in_files(entry.observation.assertion.location)
    what = "could not run" if entry.could_not_run else entry.status
    for violation, sentence in entry.findings():
        is_in_file = violation.file and _is_file(violation.file)
        if violation.line and not is_in_file:
            sentence = f"{printable(violation.file or '')}:{violation.line}, {sentence}"
        result: Json = {
            "ruleId": _rule_id(entry),
            "ruleIndex": index,
            "level": _LEVELS[entry.level],
            "message": _message(f"{printable(entry.name)} {what}: {sentence}"),
            "locations": rule or [_location(_NO_FILE)],
        }
        if violation.file and is_in_file:
            result["locations"] = [_location(violation.file, violation.line)]
            result["relatedLocations"] = [
                {"id": 1, **place, "message": {"text": "the rule"}} for place in rule
            ]
        yield result


def _notification(remark: ExecutionDiagnostic) -> Json:
    return {
        "descriptor": {"id": remark.code},
        "level": _LEVELS[remark.severity],
        "message": _message("\n".join(remark_lines(remark))),
        "locations": _in_files(remark.span),
    }


def _within_the_limit(by_check: Sequence[list[Json]]) -> tuple[list[Json], int]:
    """The results that are kept, and how many are not. Each check keeps as many as any other."""
    sizes = list(map(len, by_check))
    each = bisect_right(
        range(1, max(sizes, default=0) + 1),
        _MOST_RESULTS,
        key=lambda n: sum(min(n, s) for s in sizes),
    )
    kept = [result for results in by_check for result in results[: max(each, 1)]]
    return kept, sum(sizes) - len(kept)


def sarif_report(outline: Outline) -> str:
    results, left_out = _within_the_limit(
        [
            list(_results(entry, index))
            for index, entry in enumerate(outline.entries)
            if entry.status is Status.Failed or entry.level is Severity.Error
        ]
    )
    notes = [note for entry in outline.entries if entry.could_not_run for note in entry.notes]
    if left_out:
        said_of_rest = f"{left_out:,} more addresses are left out, and are in the other reports"
        notes.append(warning("addresses.unavailable", said_of_rest))
    notifications = [_notification(each) for each in dict.fromkeys([*notes, *outline.remarks])]
    # Most viewers show results alone, where a run that checked nothing would look clean.
    for remark in (each for each in outline.remarks if each.severity is Severity.Error):
        said = _notification(remark)
        places = (each.assertion.location for each in outline.observations)
        said["locations"] = _in_files(remark.span, *places) or [_location(_NO_FILE)]
        results.append({"ruleId": said.pop("descriptor")["id"], **said})
    driver = {
        "name": "IncQL",
        "version": __version__,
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
