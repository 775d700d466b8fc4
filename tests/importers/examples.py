"""The oracles' cases as rule files, from which docs/migrating.md takes its examples."""

import json

from tests.importers.dbt import seeded
from tests.importers.dqx import cases as dqx
from tests.importers.frictionless.cases import BEYOND_THE_TOOL, RESOURCES, write_package
from tests.importers.great_expectations import cases as great_expectations
from tests.importers.odcs.cases import write_beyond_the_tool, write_contracts
from tests.importers.soda import cases as soda

DQX_RULES = json.loads(json.dumps([dqx.rule_of(*each) for each in (*dqx.BY_ROW, *dqx.BY_VERDICT)]))


def _saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def _dbt(folder):
    models = seeded.HERE / "shop" / "models"
    return [_saved(folder / "schema.json", seeded.schema(["edge"])), *sorted(models.glob("*.yml"))]


def _odcs(folder):
    write_contracts(folder)
    write_beyond_the_tool(folder)
    return sorted(folder.glob("*.odcs.yaml"))


def _great_expectations(folder):
    cases = map(great_expectations.expectation, great_expectations.LINES)
    suite = {"expectations": [{"type": kind, "kwargs": kwargs} for kind, kwargs in cases]}
    return [_saved(folder / "suite.json", json.dumps(suite))]


def _soda(folder):
    # Soda Core keeps no history, and so has no verdict on a change.
    lines = [*soda.LINES, "change for row_count < 50"]
    return [_saved(folder / "checks.yml", soda.checks_file(lines))]


# Each writes its files in a folder, and gives their paths.
RULE_FILES = {
    "dbt": _dbt,
    "odcs": _odcs,
    "great_expectations": _great_expectations,
    "soda": _soda,
    "frictionless": lambda folder: [write_package(folder, RESOURCES | BEYOND_THE_TOOL)],
}
