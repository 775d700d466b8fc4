"""The report for a terminal or a CI log."""

from __future__ import annotations

from collections.abc import Iterator

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import Severity
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import aligned, inert_in_logs

_RED, _GREEN, _YELLOW = "31;1", "32", "33"
_INDENT = " " * 8
# Past these, lines that say nothing new would push the failures off the screen.
_PLAIN_PASSES_LISTED = 20
_SHARING_A_CAUSE_LISTED = 5


def _painted(text: str, code: str, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour else text


def _label(entry: Entry, colour: bool) -> str:
    if entry.status is Status.Passed:
        return _painted("passed ", _GREEN, colour)
    code = _RED if entry.level is Severity.Error else _YELLOW
    return _painted(entry.status.upper().ljust(7), code, colour)


def _is_plain_pass(entry: Entry) -> bool:
    noted = ("null_count", "null_key_count", "nan_count", "violation_count")
    is_noted = entry.notes or any(map(entry.observation.metric, noted))
    return entry.status is Status.Passed and not is_noted


def _lines(outline: Outline, colour: bool) -> Iterator[str]:
    groups = outline.by_cause()
    noted = [group for group in groups if not _is_plain_pass(group[0])]
    plain = len(groups) - len(noted)
    if plain > _PLAIN_PASSES_LISTED:
        groups = noted
    listed = [entry for group in groups for entry in group[:_SHARING_A_CAUSE_LISTED]]
    heads = iter(aligned([[e.relation_and_table, e.name, e.finding, e.rule] for e in listed]))
    for group in groups:
        for entry in group[:_SHARING_A_CAUSE_LISTED]:
            yield f"{_label(entry, colour)} {next(heads)}"
        if len(group) > _SHARING_A_CAUSE_LISTED:
            yield f"{_INDENT}… and {len(group) - _SHARING_A_CAUSE_LISTED:,} more"
        shared = {1: "", 2: "both: "}.get(len(group), f"all {len(group):,}: ")
        yield from (_INDENT + shared + line for line in group[0].details())
    if plain > _PLAIN_PASSES_LISTED:
        yield f"{_painted('passed ', _GREEN, colour)} {plain:,} checks with nothing to note"
    for remark in outline.remarks:
        yield from remark_lines(remark)
    verdict = _painted(outline.verdict, _GREEN if outline.gate else _RED, colour)
    yield f"{outline.summary}; {verdict}"


def text_report(outline: Outline, *, colour: bool = False) -> str:
    return inert_in_logs("".join(f"{line}\n" for line in _lines(outline, colour)))
