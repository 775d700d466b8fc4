"""The bytes of a rule file, by its extension."""

from __future__ import annotations

import bisect
import json
import re
from decimal import Decimal
from typing import Any

from incql.ir.limits import MAX_NESTING, MAX_SCRIPT_BYTES
from incql.readers import decoding
from incql.storage.errors import CheckFault, InvalidCheckError
from incql.storage.rule_sets import PlacedMap, RuleSet
from incql.storage.script_text import parse_script, print_script

_TOO_LARGE = f"a rule file may have {MAX_SCRIPT_BYTES // 1_000_000} MB at most"
# Strings are matched only so that the marks inside them are not.
_MARKS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]|:\s*')


def _invalid(message: str, source: str, line: int | None = None) -> InvalidCheckError:
    return InvalidCheckError([CheckFault(message, file=source, line=line)])


def text_of(content: bytes, source: str) -> str:
    if len(content) > MAX_SCRIPT_BYTES:
        raise _invalid(_TOO_LARGE, source)
    try:
        return decoding.text_of(content).replace("\r\n", "\n")
    except decoding.UndecodableError as error:
        raise _invalid("this is not text; save the file as UTF-8", source, error.line) from None


def _lines_of_objects(text: str) -> list[list[int]]:
    """For each object of valid JSON, in the order in which they end: its line, then its values'."""
    line_ends = [match.start() for match in re.finditer("\n", text)]
    started: list[list[int]] = []
    ended = []
    for mark in _MARKS.finditer(text):
        if mark[0] == "{":
            started.append([])
        if mark[0] == "}":
            ended.append(started.pop())
        elif not mark[0].startswith('"'):
            started[-1].append(bisect.bisect_left(line_ends, mark.end() - (mark[0] == "{")) + 1)
    return ended


def _parse_json(text: str, source: str) -> object:
    def placed(pairs: list[tuple[str, Any]]) -> PlacedMap:
        start, *lines = next(objects)
        made = PlacedMap(start)
        for (key, value), line in zip(pairs, lines, strict=True):
            if key in made:
                raise _invalid(f"the key `{key}` is given twice", source, line)
            made[key], made.key_lines[key] = value, line
        return made

    if not text.strip():
        return []
    try:
        json.loads(text)  # Only valid text has its braces in order.
        objects = iter(_lines_of_objects(text))
        return json.loads(text, parse_float=Decimal, object_pairs_hook=placed)
    except json.JSONDecodeError as error:
        raise _invalid(f"this is not JSON: {error.msg}", source, error.lineno) from None
    except RecursionError:
        raise _invalid(f"lists and maps may nest {MAX_NESTING} levels at most", source) from None
    except InvalidCheckError:
        raise
    except (ValueError, ArithmeticError):
        raise _invalid("a number has too many digits", source) from None


def parse_rules(content: bytes, source: str) -> RuleSet:
    text, name = text_of(content, source), source.lower()
    if name.endswith(".incql"):
        return parse_script(text, source)
    if name.endswith(".json"):
        return RuleSet(_parse_json(text, source), source)
    from incql.storage.yaml_text import parse_yaml

    return RuleSet(parse_yaml(text, source), source)


def _printed(rules: RuleSet, extension: str) -> str:
    if extension == "incql":
        return print_script(rules)
    if extension == "json":
        return json.dumps(rules.checks, indent=2, ensure_ascii=False) + "\n"
    from incql.storage.yaml_text import print_yaml

    return print_yaml(rules.checks)


def printed_for_terminal(rules: RuleSet, extension: str) -> str:
    """The text of a file, with no control character left that a terminal would obey."""
    text = _printed(rules, extension)
    if extension == "incql":
        return text
    # What is left stands in double quotes, where YAML and JSON read the same escapes.
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def print_rules(rules: RuleSet, target: str) -> bytes:
    content = _printed(rules, target.lower().rpartition(".")[2]).encode()
    if len(content) > MAX_SCRIPT_BYTES:
        raise _invalid(f"{_TOO_LARGE}; save this set in a table", target)
    return content
