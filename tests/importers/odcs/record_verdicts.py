"""Writes verdicts.json: what datacontract-cli finds, by contract and by our rule's name.

Run it with a Python that has `datacontract-cli[duckdb]`: `python record_verdicts.py`.
Each verdict is its result, and the number of rows where the tool counts those of one check.
"""

import json
import os
import tempfile
from importlib.metadata import version
from pathlib import Path

from cases import CONTRACTS, write_contracts
from datacontract.data_contract import DataContract

NAMES = {
    "field_is_present": "properties",
    "field_type": "type",
    "field_regex": "pattern",
    "field_min_length": "minLength",
    "field_max_length": "maxLength",
    "field_min_items": "minItems",
    "field_max_items": "maxItems",
    "field_unique_items": "uniqueItems",
    "field_primary_key_required": "primaryKey",
    "field_primary_key_unique": "primaryKey",
    "primary_key_unique": "primaryKey",
}


def name_of(check):
    if check.qualityId:
        return check.qualityId
    name = NAMES.get(check.type, check.type.removeprefix("field_"))
    if check.field in ("qty", "serial") and name in ("minimum", "maximum", "not_equal"):
        name = "exclusiveMinimum" if check.field == "qty" else "exclusiveMaximum"
    if name == "relationships":
        return f"{name}:{check.field or 'id,code'}"
    return name if name in ("properties", "primaryKey") else f"{name}:{check.field}"


def in_rounds(contract):
    """The tool confuses two rules of one metric on one element, so they are run in turn."""
    elements = [each for table in contract["schema"] for each in (table, *table["properties"])]
    waiting = [(element, element.pop("quality")) for element in elements if "quality" in element]
    yield from DataContract(data_contract_str=json.dumps(contract)).test().checks
    while any(rules for _, rules in waiting):
        for element, rules in waiting:
            element["quality"] = list({r.get("metric", r["id"]): r for r in rules[::-1]}.values())
            rules[:] = [rule for rule in rules if rule not in element["quality"]]
        run = DataContract(data_contract_str=json.dumps(contract), check_categories={"quality"})
        yield from (check for check in run.test().checks if check.qualityId)


def verdicts_of(contract):
    found = {}
    for check in in_rounds(json.loads(json.dumps(contract))):
        if not check.model or "is not supported yet" in (check.reason or ""):
            assert check.result.value in ("passed", "warning"), check
            continue
        details = check.diagnostics or {}
        assert details, check
        name, verdict = f"{check.model} {name_of(check)}", check.result.value
        rows = details.get("failed_rows", details.get("value"))
        if name in found:  # We have one rule for what the tool does in several checks.
            verdict, rows = min(verdict, found[name][0]), None
        found[name] = [verdict, rows if isinstance(rows, int) else None]
    return found


target = Path(__file__).resolve().with_name("verdicts.json")
lines = [f'"datacontract-cli": "{version("datacontract-cli")}"']
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    write_contracts(folder)
    for contract in CONTRACTS:
        verdicts = verdicts_of(CONTRACTS[contract])
        listed = ",".join(f'\n  "{name}": {json.dumps(each)}' for name, each in verdicts.items())
        lines.append(f'"{contract}": {{{listed}}}')
target.write_text("{" + ",\n".join(lines) + "}\n")
