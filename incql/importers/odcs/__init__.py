"""The Open Data Contract Standard 3.x, with the meanings of datacontract-cli."""

from collections.abc import Mapping

from attrs import evolve

from incql.importers.entries import Entry, MalformedError
from incql.importers.odcs.contract import Contract
from incql.importers.odcs.properties import OPTIONS, add_object
from incql.importers.odcs.quality import METRICS
from incql.importers.odcs.relationships import add_relationships
from incql.importers.odcs.service_levels import LEVELS, add_service_levels
from incql.importers.rule_file import RuleFile
from incql.importers.scalars import as_text

TITLE = "ODCS"
CONSTRUCTS = (
    *("properties", "type", "required", "unique", "primaryKey", *OPTIONS),
    *("relationships", *METRICS, "sql", *LEVELS),
)
_DESCRIPTIVE = (
    *("$schema", "kind", "id", "name", "version", "status", "tenant", "tags", "domain", "context"),
    *("dataProduct", "description", "support", "price", "team", "roles", "contractCreatedTs"),
    *("authoritativeDefinitions", "customProperties"),
)


def recognizes(document: Mapping[str, object]) -> bool:
    is_version_3 = str(document.get("apiVersion")).startswith("v3.") and "schema" in document
    return document.get("kind") == "DataContract" or is_version_3


def read(document: Mapping[str, object], file: RuleFile) -> None:
    root = Entry(document)
    version = root.get("apiVersion", as_text, "v3")
    if version.removeprefix("v").partition(".")[0] != "3":
        fault = f"this contract is of ODCS {version}, and IncQL reads version 3"
        raise MalformedError(fault, root.line_of("apiVersion"))
    contract = Contract(root, file)
    for each in contract.objects:
        with file.part():
            add_object(contract, each)
        with file.part():
            add_relationships(contract, each)
    add_service_levels(contract, root)
    for first in contract.objects[:1]:
        contract.refuse_keys(evolve(first, entry=root), root.unread(*_DESCRIPTIVE))
