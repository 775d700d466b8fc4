"""An address as a sentence with no symbols in it."""

from __future__ import annotations

import re

from incql.ir.printing import shortened
from incql.plan.lower.likeness import LOOKS_THE_SAME

_A_DAY = r"(?:date(?:time)?\(\")?(\d{4}-\d\d-\d\d[^\"]*)(?:\"\))?"
# What follows "must", by the first pattern that fits what was expected.
_DEMANDS = [
    (re.compile(pattern, re.DOTALL), words)
    for pattern, words in {
        r"not (?:null|blank)": "be filled in",
        r"null|blank": "be empty",
        r"not NaN": "be a number",
        r"unique": "not repeat",
        r"a unique row": "not be repeated in another row",
        rf">= {_A_DAY}": r"be on or after \1",
        rf"<= {_A_DAY}": r"be on or before \1",
        rf"> {_A_DAY}": r"be after \1",
        rf"< {_A_DAY}": r"be before \1",
        r"<(=?) (\S+) or >(=?) (\S+)": r"lie outside \2 to \4",
        r">= (.+)": r"be at least \1",
        r"<= (.+)": r"be at most \1",
        r"> (.+)": r"be more than \1",
        r"< (.+)": r"be less than \1",
        r"== (.+)": r"be \1",
        r"!= (.+)": r"not be \1",
        r"in both relations": "be in both tables",
        r"(?:one of|in) \[(.*?)\]?": r"be one of \1",
        r"(?:none of|not in) \[(.*?)\]?": r"not be any of \1",
        r"in (.+)": r"be listed in \1",
        r"not in (.+)": r"not be listed in \1",
        r"length == (.+)": r"have \1 characters",
        r"length >= (.+)": r"have at least \1 characters",
        r"length <= (.+)": r"have at most \1 characters",
        r"length from (.+)": r"have \1 characters",
        r"to (match|contain) (.+)": r"\1 the pattern \2",
        r"not to (match|contain) (.+)": r"not \1 the pattern \2",
        r"the format iso_(.+)": r"be a \1 that is written as year-month-day",
        r"the format (.+)": r"be a valid \1",
        r"one value for each (.+?), most often (.*)": r'be the same for each \1; most have "\2"',
        r"one value for each (.+)": r"be the same for each \1",
        r"an integer(.*)": r"be a whole number\1",
        r"a boolean(.*)": r"be true or false\1",
        r"not (after .+)": r"not be \1",
        r"to pass (\w+)": r"pass the test \1",
        r"no overlap with \[(.+?), (.+?)\)(.*)": r"not fall in the range from \1 to \2\3",
        r"no gap after \[(.+?), (.+?)\)(.*)": r"leave no gap after the range from \1 to \2\3",
        r"unique in its row": "not repeat in its row",
        r"no row": "not be there",
        r"(an? .+|within .+|true|false)": r"be \1",
    }.items()
]
# Where a bound comes from other rows, meeting it may not be the fix.
_REASONS = {
    "monotonic": ", or else the rows are out of order",
    "no_gaps": ", or else values are missing before it",
    "no_outliers": " to be near the other values",
}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LONGEST_CELL = 80
_TESTS = {
    "==": "is",
    "!=": "is not",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is more than",
    "<": "is less than",
    "is not null": "is filled in",
    "is null": "is empty",
}
_FIGURES = {
    "mean": "the average of",
    "median": "the median of",
    "sum": "the sum of",
    "min": "the lowest",
    "max": "the highest",
    "count": "the number of filled cells in",
    "count_distinct": "the number of different values in",
    "null_rate": "the share of empty cells in",
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_FIELD = rf"{_QUOTED}|[^\W\d]\w*"
_SYMBOL = re.compile(
    rf"\b(?P<figure>{'|'.join(_FIGURES)})\(\.(?P<of>{_FIELD})\)|(?P<rows>\b(?:row_)?count\(\))"
    rf"|(?<![\w)])\.(?P<field>{_FIELD})|{_QUOTED}|(?P<test>{'|'.join(_TESTS)})"
)
_CHARACTERS = {
    r"\d": "digit",
    "[0-9]": "digit",
    "[A-Z]": "capital letter",
    "[a-z]": "small letter",
    "[A-Za-z]": "letter",
}
_RUN = re.compile(
    rf"(?P<sort>{'|'.join(map(re.escape, _CHARACTERS))})"
    r"(?:\{(?P<times>\d+(?:,\d+)?)\}|(?P<many>\+))?"
    r"|(?P<text>[\w /:#@-]+)"
)


def _without_symbols(expression: str) -> str:
    def word(found: re.Match[str]) -> str:
        if found["figure"]:
            return _FIGURES[found["figure"]] + " " + found["of"].strip('"')
        if found["rows"]:
            return "the number of rows"
        return found["field"].strip('"') if found["field"] else _TESTS.get(found["test"], found[0])

    return _SYMBOL.sub(word, expression)


def _spelled_out(pattern: str) -> str | None:
    """`[A-Z]{2}-[0-9]+` is `2 capital letters, then "-", then digits`. Most patterns are not so."""
    pattern = pattern.removeprefix("^").removesuffix("$")
    runs = list(_RUN.finditer(pattern))
    if not runs or "".join(run[0] for run in runs) != pattern:
        return None

    def words(run: re.Match[str]) -> str:
        if run["text"]:
            return f'"{run["text"]}"'
        noun, times = _CHARACTERS[run["sort"]], (run["times"] or "1").replace(",", " to ")
        return f"{noun}s" if run["many"] else f"{times} {noun}{'s' * (times != '1')}"

    return ", then ".join(map(words, runs))


def _demand(expected: str) -> str:
    if expected.startswith("to match ") and (runs := _spelled_out(expected[len("to match ") :])):
        return f"be {runs}"
    if (of_group := expected.removeprefix("a group with ")) != expected:
        return f"belong to a group in which {_without_symbols(of_group)}"
    found = ((pattern.fullmatch(expected), words) for pattern, words in _DEMANDS)
    known = next((match.expand(words) for match, words in found if match), None)
    return known or f"be such that {_without_symbols(expected)}"


def _figure(label: str | None, kind: str) -> str:
    if label is None:
        return "The number of rows" if "row_count" in kind else "The result"
    words = _label(label)
    return f"T{words[1:]}" if words != label and words.startswith("the ") else words


def _value(text: str | None) -> str:
    if not text:
        return "empty"
    return text if _NUMBER.fullmatch(text) else f'"{shortened(text, _LONGEST_CELL)}"'


def _label(column: str) -> str:
    """A column's own name stays as it is. An expression has a field or a call in it."""
    is_expression = re.search(r'(^|[( ])\.("|[^\W\d])|\w\(\)', column)
    return _without_symbols(column) if is_expression else column


def cell_sentence(kind: str, column: str | None, expected: str | None, observed: str | None) -> str:
    if not expected:
        return "This row breaks the rule."
    expected, looks_the_same, how = expected.partition(LOOKS_THE_SAME)
    reason = _REASONS.get(kind, "") if expected[0] in "<>" else ""
    demand = f"must {_demand(expected)}{reason}{looks_the_same}{how}."
    return (
        f"{_label(column)} is {_value(observed)}, but {demand}" if column else f"This row {demand}"
    )


def schema_sentence(column: str | None, expected: str | None, observed: str | None) -> str:
    return f"The column {column} is {observed}, but must be {expected}."


def figure_sentence(
    kind: str, label: str | None, expected: str | None, observed: str | None
) -> str:
    """For what a check of that kind measured of many rows."""
    if not expected:
        return ""
    if observed is None:
        return f"{_figure(label, kind)} has no value, but must {_demand(expected)}."
    return f"{_figure(label, kind)} is {_value(observed)}, but must {_demand(expected)}."
