"""dbt's tests, contracts and source freshness, from a manifest or a `schema.yml`."""

from collections.abc import Mapping

from incql.importers.dbt import manifest, properties
from incql.importers.dbt.generic_tests import TESTS
from incql.importers.rule_file import RuleFile

TITLE = "dbt"
CONSTRUCTS = (*TESTS, "contract", "constraint", "freshness")


def recognizes(document: Mapping[str, object]) -> bool:
    return manifest.recognizes(document) or properties.recognizes(document)


def read(document: Mapping[str, object], file: RuleFile) -> None:
    (manifest if manifest.recognizes(document) else properties).read(document, file)
