"""Frictionless: a Table Schema, a Data Resource or a Data Package."""

from collections.abc import Mapping

from incql.importers.entries import Entry
from incql.importers.frictionless.constraints import CONSTRAINTS
from incql.importers.frictionless.resources import Package
from incql.importers.rule_file import RuleFile

TITLE = "Frictionless"
CONSTRUCTS = (
    *("header", "blank_row", "type", *CONSTRAINTS, "categories"),
    *("primaryKey", "uniqueKeys", "foreignKeys", "rows", "path"),
)


def _is_schema(document: Mapping[str, object]) -> bool:
    """A resource may have `fields` too: their number."""
    return isinstance(document.get("fields"), list)


def recognizes(document: Mapping[str, object]) -> bool:
    is_resource = "schema" in document and ("path" in document or "data" in document)
    return "resources" in document or is_resource or _is_schema(document)


def read(document: Mapping[str, object], file: RuleFile) -> None:
    """A schema's own `resources` are examples of it."""
    root, package = Entry(document), Package(file)
    if _is_schema(document):
        package.add_schema(root)
    else:
        for resource in root.children("resources") if "resources" in document else [root]:
            with file.part():
                package.add_resource(resource)
    package.add_rules()
