"""Case files: data, checks and the evidence that they must give, in one text.

    == the case's name
    table t(id int, total double)       a typed table; `csv t` starts a file's text instead
    1    | 10
    null | nan
    option now=2026-01-01T00:00:00Z     a session option, if any
    check unique(.id)                   an item of the block, on the first table; `pair` for two
    python unique("id")                 the same in Python, where the two are spelled differently
    gives failed violation_count=2 rows=0,1

`gives` takes a status, metrics, `rows=`, `lines=`, a `code=` of a diagnostic, and `column=`,
`expected=`, `observed_cell=` or `key=` of the first address. `-` is an absent metric or no rows.
"""

import datetime as dt
import re
import shlex
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

import incql
import incql.functions
from incql.checks.registry import KINDS

FOLDER = Path(__file__).parent.parent / "cases"
TYPES = {
    "int": (pa.int64(), int),
    "int32": (pa.int32(), int),
    "double": (pa.float64(), float),
    "float": (pa.float32(), float),
    "decimal": (pa.decimal128(12, 2), Decimal),
    "text": (pa.string(), lambda cell: cell.replace("\\n", "\n").replace("\\s", " ")),
    "bool": (pa.bool_(), lambda cell: cell == "true"),
    "date": (pa.date32(), dt.date.fromisoformat),
    "timestamp": (pa.timestamp("us"), dt.datetime.fromisoformat),
    "instant": (pa.timestamp("us", tz="UTC"), dt.datetime.fromisoformat),
}


@dataclass
class Table:
    name: str
    columns: list | None  # None for CSV.
    lines: list = field(default_factory=list)

    def arrow(self):
        rows = [[cell.strip() for cell in line.split("|")] for line in self.lines]
        arrays = []
        for index, (_, kind) in enumerate(self.columns):
            arrow_type, read = TYPES[kind]
            cells = (row[index] for row in rows)
            values = [None if c == "null" else read("" if c == "''" else c) for c in cells]
            arrays.append(pa.array(values, arrow_type))
        return pa.table(arrays, [name for name, _ in self.columns])


@dataclass
class Check:
    script: str
    python: str | None = None
    gives: list = field(default_factory=list)

    def declared(self, relations):
        """The assertion as Python builds it. By default, `.name` stands for `col("name")`."""
        spelled = self.python or re.sub(
            r'"[^"]*"|(?<![\w)\]"])\.(\w+|"[^"]*")',
            lambda m: m[0] if m[1] is None else f"col({m[1].strip(chr(34))!r})",
            self.script,
        )
        names = {n: getattr(m, n) for m in (incql, incql.functions) for n in m.__all__}
        names |= {name: kind.declare for name, kind in KINDS.items()}
        return eval(
            spelled, {**names, "true": True, "false": False, "Some": lambda x: x}, relations
        )


@dataclass
class Case:
    name: str
    tables: list = field(default_factory=list)
    checks: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    is_pair: bool = False

    @property
    def checked(self):
        return [table.name for table in self.tables[: 1 + self.is_pair]]

    def block(self):
        items = "".join(f"    {check.script}\n" for check in self.checks)
        return f"quality {{\n    FROM {', '.join(self.checked)}\n{items}}}\n"


def _read(path):
    cases = []
    for line in path.read_text(encoding="utf-8").splitlines():
        word, _, rest = line.partition(" ")
        if not line or word == "#":
            continue
        if word == "==":
            cases.append(Case(f"{path.stem}: {rest}"))
            continue
        case = cases[-1]
        if word == "table":
            name, columns = re.fullmatch(r"(\w+)\((.*)\)", rest).groups()
            case.tables.append(Table(name, [c.rsplit(" ", 1) for c in columns.split(", ")]))
        elif word == "csv":
            case.tables.append(Table(rest, None))
        elif word == "option":
            key, _, value = rest.partition("=")
            case.options[key] = int(value) if value.isdigit() else value == "true" or value
        elif word in ("check", "pair"):
            case.checks.append(Check(rest))
            case.is_pair = word == "pair"
        elif word == "python":
            case.checks[-1].python = rest
        elif word == "gives":
            case.checks[-1].gives = shlex.split(rest)
        else:
            case.tables[-1].lines.append(line)
    return cases


def all_cases():
    return [case for path in sorted(FOLDER.glob("*.case")) for case in _read(path)]


def evidence(observation, wanted):
    """What the observation says for each entry of a `gives` line, in the same spelling."""
    first = observation.violations[0] if observation.violations else incql.Violation()
    codes = [diagnostic.code for diagnostic in observation.diagnostics]
    facts = {
        **{metric.name: metric.value for metric in observation.metrics},
        "rows": ",".join(str(violation.row) for violation in observation.violations),
        "lines": ",".join(str(violation.line) for violation in observation.violations),
        "column": first.column,
        "expected": first.expected,
        "observed_cell": first.observed,
        "key": ",".join(f"{name}:{value}" for name, value in (first.key or {}).items()),
    }
    found = [observation.status.value]
    for name, _, value in (entry.partition("=") for entry in wanted[1:]):
        facts["code"] = value if value in codes else ",".join(codes)
        found.append(f"{name}={facts.get(name) or '-'}")
    return found
