"""The checks of SodaCL 3, judged as Soda Core would."""

from collections.abc import Mapping

from incql.importers.rule_file import RuleFile
from incql.importers.soda import sections
from incql.importers.soda.checks import KINDS
from incql.importers.soda.metrics import METRICS

TITLE = "SodaCL"
CONSTRUCTS = (*METRICS, "metric by expression", "metric by query", "change", *KINDS)


def recognizes(document: Mapping[str, object]) -> bool:
    return any(key == "checks" or key.startswith(("checks for ", "for each ")) for key in document)


def read(document: Mapping[str, object], file: RuleFile) -> None:
    sections.Sections(document, file).read()
