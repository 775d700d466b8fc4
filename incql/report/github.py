"""Workflow commands, which GitHub Actions shows as annotations on the lines at fault."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import Severity
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import inert_in_logs, printable

_COMMANDS = {Severity.Error: "error", Severity.Warning: "warning", Severity.Info: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def _annotation(level: Severity, message: str, **properties: object) -> str:
    listed = ",".join(
        f"{name}={printable(str(value)).translate(_IN_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    return f"::{_COMMANDS[level]} {listed}::{inert_in_logs(message).translate(_IN_MESSAGE)}"


def _annotations(entry: Entry, others: int) -> Iterator[str]:
    rule = entry.observation.assertion.location
    more = f" and {others:,} more" if others else ""
    title = f"{entry.relation_and_table}: {entry.name}{more} {entry.status}"
    for violation, sentence in entry.findings():
        file, line = violation.file, violation.line
        if rule and not line:
            file, line = rule.file, rule.line
        # The log shows the message alone, so it names the check and the place too.
        place = f" at {file}:{line}" if line else ""
        message = f"{printable(title + place)}: {sentence}"
        yield _annotation(entry.level, message, file=file, line=line, title=title)


def github_report(outline: Outline) -> str:
    lines = []
    for remark in outline.remarks:
        at = remark.span
        place = {"file": at.file, "line": at.line, "col": at.column} if at else {}
        message = "\n".join(remark_lines(remark))
        lines.append(_annotation(remark.severity, message, **place, title="IncQL"))
    of_checks = [
        _annotations(first, len(others))
        for first, *others in outline.by_cause()
        if first.status is Status.Failed or first.level is Severity.Error
    ]
    # GitHub shows a step's first few annotations only, so every check gets one before any gets two.
    lines += (line for turn in zip_longest(*of_checks) for line in turn if line)
    return "\n".join([*lines, f"{outline.summary}; {outline.verdict}"]) + "\n"
