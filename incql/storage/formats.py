"""The bytes of a rule file, by its extension."""

from __future__ import annotations

import json

from incql.importers.documents import TOO_LARGE, document_of, text_of
from incql.importers.faults import invalid
from incql.ir.limits import MAX_SCRIPT_BYTES
from incql.storage.rule_sets import RuleSet
from incql.storage.script_text import parse_script, print_script


def parse_rules(content: bytes, source: str) -> RuleSet:
    if source.lower().endswith(".incql"):
        return parse_script(text_of(content, source), source)
    return RuleSet(document_of(content, source), source)


def _printed(rules: RuleSet, extension: str) -> str:
    if extension == "incql":
        return print_script(rules)
    if extension == "json":
        return json.dumps(rules.checks, indent=2, ensure_ascii=False) + "\n"
    from incql.importers.yaml_text import print_yaml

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
        raise invalid(f"{TOO_LARGE}; save this set in a table", target)
    return content
