"""dbt's tests, contracts and source freshness, from a manifest or a `schema.yml`."""

from collections.abc import Mapping

from incql.importers.dbt import manifest, properties
from incql.importers.dbt.generic_tests import TESTS
from incql.importers.entries import MalformedError
from incql.importers.rule_file import RuleFile

TITLE = "dbt"
CONSTRUCTS = (*TESTS, "contract", "constraint", "freshness")


def recognizes(document: Mapping[str, object]) -> bool:
    return manifest.recognizes(document) or properties.recognizes(document) or _is_project(document)


def _is_project(document: Mapping[str, object]) -> bool:
    return "profile" in document and "name" in document and "resources" not in document


def read(document: Mapping[str, object], file: RuleFile) -> None:
    if _is_project(document):
        fault = "this file has no rules; run `dbt compile`, and give target/manifest.json"
        raise MalformedError(fault, None)
    (manifest if manifest.recognizes(document) else properties).read(document, file)
