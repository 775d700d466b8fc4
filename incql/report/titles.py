"""How a check is shown to people: by its name, and as its author wrote it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from attrs import frozen

from incql.checks.arguments import frozen_value, print_argument
from incql.checks.assertion import QualityAssertion
from incql.checks.observation import QualityObservation
from incql.checks.registry import BUILT_IN_KINDS
from incql.ir.printing import quote

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# What a report shows apart from the check. Strings and comments are matched to be stepped over.
_SHOWN_APART = re.compile(
    rf"({_STRING})|\s*\.\s*(?:message|named)\(\s*{_STRING}\s*\)|#[^\n]*"
    rf"|\s+(?i:AS)\s+(?:\w+|{_STRING})$"
)
_BREAK_AT_BRACKET = re.compile(r"(?<=[(\[{]) *\n\s*|,? *\n\s*(?=[)\]}])")
_LINE_BREAK = re.compile(r" *\n\s*")


@frozen
class Title:
    """`name` is empty for a check that its author did not name. `text` is one line."""

    name: str
    text: str

    def __str__(self) -> str:
        return self.name or self.text


def _printed(value: object) -> str:
    return print_argument(value, lambda frame: quote(frame.label))


def _call(assertion: QualityAssertion) -> str:
    """As a person would type it: with no defaults, and no names for the leading arguments."""
    given = {name: _printed(value) for name, value in assertion.arguments}
    if assertion.kind == "satisfies":
        return given["condition"]
    kind = BUILT_IN_KINDS.get(assertion.kind)
    parameters = kind.signature.parameters if kind else {}
    parts, is_leading = [], True
    for index, (name, text) in enumerate(given.items()):
        parameter = parameters.get(name)
        default = (
            parameter.default if parameter and parameter.default is not parameter.empty else None
        )
        if text in ("None", _printed(frozen_value(default))):
            is_leading = False
            continue
        is_leading &= default is None and (parameter is not None or index == 0)
        # A key of one field needs no list.
        alone = re.fullmatch(r"\[(\.\w+)\]", text)
        parts.append(("" if is_leading else f"{name}=") + (alone[1] if alone else text))
    return f"{assertion.kind}({', '.join(parts)})"


def _rebuilt(assertion: QualityAssertion) -> str:
    has_own_groups = assertion.kind == "group_row_count"
    groups = "" if has_own_groups else ", ".join(map(str, assertion.group_by))
    where = "" if assertion.filter is None else f" WHERE {assertion.filter}"
    return _call(assertion) + where + (groups and f" GROUP BY {groups}")


def written_text(assertion: QualityAssertion) -> str | None:
    return assertion.location.text if assertion.location else None


def titles(observations: Sequence[QualityObservation]) -> list[Title]:
    """A line that made several checks of a relation cannot tell them apart, so each is rebuilt."""
    lines = [(each.target.relation, written_text(each.assertion)) for each in observations]
    uses = Counter(lines)
    found = []
    for observation, line in zip(observations, lines, strict=True):
        assertion, written = observation.assertion, line[1]
        if written and uses[line] == 1:
            text = _SHOWN_APART.sub(lambda found: found[1] or "", written)
            text = _LINE_BREAK.sub(" ", _BREAK_AT_BRACKET.sub("", text))
        else:
            text = _rebuilt(assertion)
        found.append(Title(assertion.name if assertion.is_named else "", text))
    return found
