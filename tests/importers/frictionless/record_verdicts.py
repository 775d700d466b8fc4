"""Writes verdicts.json: the rows that frictionless faults, by resource and by our rule's name.

Run it with a Python that has frictionless: `python record_verdicts.py`.
"""

import json
import re
import tempfile
from pathlib import Path

import frictionless
from cases import write_package

NAMES = {
    "blank-row": "blank_row",
    "primary-key": "primaryKey",
    "row-count": "rows",
    "extra-cell": "readable_lines",
    "missing-cell": "readable_lines",
}


def name_of(error):
    if error.type == "constraint-error":
        return re.match(r'constraint "(\w+)"', error.note)[1] + f":{error.field_name}"
    if error.type in ("type-error", "unique-error"):
        return error.type.removesuffix("-error") + f":{error.field_name}"
    if error.type == "foreign-key":
        return "foreignKey:" + ",".join(error.field_names)
    return "header" if error.type.endswith("-label") else NAMES[error.type]


with tempfile.TemporaryDirectory() as folder:
    report = frictionless.Package(str(write_package(folder))).validate(limit_errors=100_000)
assert not report.errors, report.errors
lines = [f'"frictionless": "{frictionless.__version__}"']
for task in report.tasks:
    faults = {}
    for error in task.errors:
        # Of two rows with one key, it names the earlier in its note.
        rows = [getattr(error, "row_number", 0), *re.findall(r"at position (\d+)$", error.note)]
        faults.setdefault(name_of(error), set()).update(filter(None, map(int, rows)))
    listed = ",".join(f'\n  "{name}": {sorted(faults[name])}' for name in sorted(faults))
    lines.append(f"{json.dumps(task.name)}: {{{listed}}}")
Path(__file__).with_name("verdicts.json").write_text("{" + ",\n".join(lines) + "}\n")
