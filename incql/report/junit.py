"""JUnit XML, as Jenkins and GitLab read it: a suite for each relation, a case for each check."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.diagnostics import Severity
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import inert_in_logs, printable

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    # XML has no way at all to hold a control character.
    element = SubElement(parent, tag, {k: printable(v) for k, v in attributes.items()})
    element.text = inert_in_logs(text) or None
    return element


def _add_case(suite: Element, entry: Entry) -> None:
    assertion = entry.observation.assertion
    case = _add(suite, "testcase", classname=entry.relation, name=entry.name, time="0")
    if assertion.location:
        case.set("file", printable(assertion.location.file))
        case.set("line", str(assertion.location.line))
    head = printable("  ".join(filter(None, (entry.finding, entry.rule))))
    # GitLab shows an element's text and not its message, so the text says it all.
    text = "\n".join(filter(None, (head, *entry.details())))
    if entry.status is Status.Failed:
        _add(case, "failure", text, message=entry.gist, type=entry.observation.severity.value)
    elif entry.could_not_run:
        _add(case, "error", text, message=entry.gist, type=entry.status.value)
    elif entry.status is Status.Skipped:
        _add(case, "skipped", text, message=entry.gist)
    elif text:
        _add(case, "system-out", text)


def junit_report(outline: Outline) -> str:
    root = Element("testsuites", name="incql")
    suites: dict[str, Element] = {}

    def suite(name: str) -> Element:
        if name not in suites:
            suites[name] = _add(root, "testsuite", name=name, time="0")
        return suites[name]

    for entry in outline.entries:
        _add_case(suite(entry.relation), entry)
    notes = []
    for remark in outline.remarks:
        lines = remark_lines(remark)
        if remark.severity is Severity.Error:
            # Without a case of its own, a run that checked nothing would show as green.
            case = _add(suite("incql"), "testcase", classname="incql", name=remark.code, time="0")
            _add(case, "error", "\n".join(lines), message=lines[0], type=remark.code)
        else:
            notes += lines
    if notes and suites:
        _add(next(iter(suites.values())), "system-err", "\n".join(notes))
    for element in (root, *suites.values()):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    root.set("time", f"{outline.seconds or 0:.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
