"""Asks dbt for its verdicts: `python -m tests.importers.dbt.record DBT PACKAGES FOLDER`.

DBT is the program, with dbt-duckdb. PACKAGES holds checkouts named dbt_utils, dbt_expectations and
dbt_date. The projects are built in FOLDER. A case that has verdicts keeps them, so delete
verdicts.json to ask again.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.importers.dbt.seeded import CASES, HERE, OTHERS, TABLES, schema, write_database

PROFILE = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb, threads: 1}}}"
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "0"}
METADATA_KEYS = ("dbt_schema_version", "dbt_version", "adapter_type", "project_name")
NODE_KEYS = (
    *("name", "unique_id", "resource_type", "package_name", "original_file_path", "description"),
    *("database", "schema", "alias", "identifier", "source_name", "version", "latest_version"),
    *("tags", "columns", "contract", "constraints", "test_metadata", "attached_node"),
    *("depends_on", "compiled_code", "freshness", "loaded_at_field", "loaded_at_query"),
)
CONFIG_KEYS = (
    *("enabled", "materialized", "severity", "where"),
    *("limit", "fail_calc", "warn_if", "error_if"),
)


def prepare(project, packages):
    shutil.copytree(packages, project / "dbt_packages")
    (project / "profiles.yml").write_text(PROFILE)
    write_database(project / "shop.duckdb")


def results(dbt, project, *command, artifact="run_results.json"):
    subprocess.run([dbt, "--quiet", *command], cwd=project, env=os.environ | QUIET, check=False)
    return json.loads((project / "target" / artifact).read_text())["results"]


def verdict(result):
    """Such as `fail 3`."""
    return " ".join(
        str(result[key]) for key in ("status", "failures") if result.get(key) is not None
    )


def record_cases(dbt, packages, project):
    kept = HERE / "verdicts.json"
    known = json.loads(kept.read_text()) if kept.exists() else {}
    if new := [case for case in CASES if case not in known]:
        (project / "models").mkdir(parents=True)
        prepare(project, packages)
        settings = "{name: shop, profile: shop, vars: {'dbt_date:time_zone': UTC}}"
        (project / "dbt_project.yml").write_text(settings)
        (project / "models" / "schema.yml").write_text(schema(cases=new))
        # The tables are there already, so no model is built.
        for table in (*TABLES, *OTHERS):
            (project / "models" / f"{table}.sql").write_text("select 1")
        said = {r["unique_id"].split(".")[2]: verdict(r) for r in results(dbt, project, "test")}
        known |= {case: [said[f"{t}_{i}"] for t in TABLES] for i, case in enumerate(new)}
    lines = (f"{json.dumps(case)}: {json.dumps(known[case])}" for case in CASES)
    kept.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _trimmed(node):
    """The SQL that a package's macro made is not ours to keep."""
    kept = {key: value for key, value in node.items() if key in NODE_KEYS and value}
    kept["config"] = {key: node["config"][key] for key in CONFIG_KEYS if key in node["config"]}
    if "columns" in kept:
        kept["columns"] = {
            name: {key: column[key] for key in ("name", "data_type", "constraints")}
            for name, column in kept["columns"].items()
        }
    if node.get("test_metadata", {}).get("name") not in (None, "even", "not_null"):
        kept.pop("compiled_code", None)
    return kept


def record_shop(dbt, packages, project):
    shutil.copytree(HERE / "shop", project)
    prepare(project, packages)
    found = [
        *results(dbt, project, "run"),
        *results(dbt, project, "source", "freshness", artifact="sources.json"),
        *results(dbt, project, "test"),
    ]
    whole = json.loads((project / "target" / "manifest.json").read_text())
    nodes = whole["nodes"] | whole["sources"]
    said = {}
    for result in found:
        node = nodes[result["unique_id"]]
        said.setdefault(node["resource_type"], {})[node["name"]] = verdict(result)
    manifest = {
        "metadata": {key: whole["metadata"][key] for key in METADATA_KEYS},
        "macros": {key: {} for key in whole["macros"] if key.startswith("macro.shop.")},
    } | {part: {k: _trimmed(n) for k, n in whole[part].items()} for part in ("nodes", "sources")}
    (HERE / "shop" / "manifest.json").write_text(json.dumps(manifest) + "\n")
    (HERE / "shop" / "verdicts.json").write_text(json.dumps(said, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    dbt, packages, folder = (Path(each).absolute() for each in sys.argv[1:])
    record_cases(dbt, packages, folder / "cases")
    record_shop(dbt, packages, folder / "shop")
