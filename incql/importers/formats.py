"""The formats of other tools, and which of them a file has.

A format's module has `TITLE`, `recognizes(document)`, `read(document, rule_file)`, and
`CONSTRUCTS`, the sorts of rule that it can run.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from incql.importers.documents import document_of
from incql.importers.entries import Entry
from incql.importers.faults import EmptyRuleSetError, InvalidCheckError, invalid
from incql.importers.rule_file import RuleFile
from incql.ir.errors import DeclarationError, SourceError
from incql.ir.limits import MAX_SCRIPT_BYTES, ROOM_FOR_NESTING
from incql.ir.names import did_you_mean

FORMATS = ("dbt", "odcs", "great_expectations", "soda", "frictionless")
MAX_MANIFEST_BYTES = 500_000_000
_MANIFEST_MARK = b'"dbt_schema_version"'


def format_modules() -> list[ModuleType]:
    return [importlib.import_module(f"{__package__}.{name}") for name in FORMATS]


def _document(path: str) -> object:
    try:
        if os.path.getsize(path) > MAX_MANIFEST_BYTES:
            limits = (MAX_SCRIPT_BYTES // 1_000_000, MAX_MANIFEST_BYTES // 1_000_000)
            raise invalid(
                "a rule file may have {} MB at most, and dbt's manifest {}".format(*limits), path
            )
        content = Path(path).read_bytes()
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}") from None
    has_lines = len(content) <= MAX_SCRIPT_BYTES and b"\n" in content.strip()
    if has_lines or _MANIFEST_MARK not in content:
        return document_of(content, path)
    # dbt wrote it, on one line, so no line is worth the cost of finding it.
    from incql.importers.dbt.manifest import parsed

    try:
        return parsed(content)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise invalid(f"this is not JSON: {error}", path) from None


def read_rule_file(path: str, parameters: Mapping[str, object]) -> RuleFile | None:
    """None for a list of rules, which is the form of a stored rule set."""
    document = _document(path)
    if not isinstance(document, Mapping):
        return None
    modules = format_modules()
    module = next((each for each in modules if each.recognizes(document)), None)
    if module is None:
        known = ", ".join(each.TITLE for each in modules)
        raise invalid(
            f"this is no list of rules, and no file of {known}", path, Entry(document).line
        )
    found = RuleFile(path, parameters)
    with ROOM_FOR_NESTING, found.part():
        module.read(document, found)
    if found.faults:
        raise InvalidCheckError(sorted(dict.fromkeys(found.faults), key=lambda f: f.line or 0))
    if not found.rules:
        raise EmptyRuleSetError(path)
    for name in parameters.keys() - found.used_parameters:
        hint = did_you_mean(name, found.used_parameters)
        fault = f"nothing uses a parameter named `{name}`"
        raise DeclarationError(fault, hint=hint, code="input.unused")
    return found
