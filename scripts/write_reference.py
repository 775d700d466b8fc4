"""Write the stubs and the manual's generated parts. Every example of a check or function is run.

python scripts/write_reference.py
"""

import contextlib
import csv
import datetime as dt
import io
import re
import tempfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from incql import Session, col, functions, parse_quality
from incql.checks.arguments import print_argument
from incql.checks.registry import KINDS
from incql.cli import reader_flags
from incql.cli.option_flags import spelling_of
from incql.frame.lazy import as_frame
from incql.ir.codes import CODES, ROWS_IN_DOUBT, SAW_NOTHING
from incql.ir.functions import FUNCTIONS, Trait
from incql.readers.options import FORMAT_OPTIONS, READER_OPTIONS
from incql.runtime.options import OPTIONS, GivenTo

DOCS = Path(__file__).parents[1] / "docs"
NOW = "2026-03-09T12:00:00Z"
_GENERATED = re.compile(r"(<!-- generated .*?-->\n).*(<!-- end -->\n)", re.DOTALL)

# By the module of the catalogue.
FAMILIES = {
    "counts": "Counts",
    "conditions": "Conditions",
    "presence": "Presence",
    "values": "Values and types",
    "text": "Text",
    "schema": "Schema",
    "keys": "Keys",
    "order": "Order and time",
    "pairs": "Two relations",
    "leakage": "Leakage",
    "drift": "Drift",
    "history": "History",
    "imported": "Rules from other tools",
}
# Each passes on the first GOOD_ROWS rows of orders.csv, which the page itself holds.
GOOD_ROWS = 5
CHECKS = {
    "row_count": "row_count(1, 5)",
    "no_rows": "no_rows() WHERE .quantity > 10",
    "null_rate": "null_rate(.total, 0.1)",
    "group_row_count": "group_row_count([.customer], 2)",
    "satisfies": "satisfies(.quantity * .price == .total)",
    "sql_condition": 'sql_condition("total BETWEEN 0 AND quantity * 20")',
    "not_null": "not_null([.total, .email])",
    "not_empty": "not_empty([.total, .status])",
    "is_absent": 'is_absent(.refund) WHERE .status == "paid"',
    "not_nan": "not_nan(.weight)",
    "finite": "finite(.weight)",
    "between": 'between(.quantity, 0, 10, closed="upper")',
    "not_between": "not_between(.quantity, 50, 500)",
    "one_of": "one_of(.quantity, [1, 2, 3, 4])",
    "none_of": "none_of(.quantity, [0, 99])",
    "covers": "covers(.quantity, [1, 2])",
    "close_to": "close_to(.total, .quantity * .price, absolute=0.01)",
    "has_type": 'has_type(.quantity, "integer")',
    "matches": 'matches(.status, "[a-z]+")',
    "does_not_match": r'does_not_match(.email, r"\s", partial=true)',
    "length_between": "length_between(.status, 4, 8)",
    "has_format": 'has_format(.email, "email")',
    "has_columns": 'has_columns(["id", "total"])',
    "has_schema": 'has_schema({total: "number", quantity: "integer"})',
    "unique": "unique(.id)",
    "primary_key": "primary_key(.id)",
    "unique_rows": "unique_rows()",
    "references": "references(.customer, customers, .id)",
    "determines": "determines(.customer, .email)",
    "monotonic": "monotonic(.id, strict=true)",
    "no_gaps": "no_gaps(.id, 1)",
    "fresh": 'fresh(.ordered, "7d")',
    "cross_relation_row_count_equal": "cross_relation_row_count_equal()",
    "cross_relation_equal": "cross_relation_equal(sum(.total), sum(.total), absolute=0.01)",
    "cross_relation_rows_equal": "cross_relation_rows_equal(key=.id)",
    "no_leakage": "no_leakage(.total, [.price])",
    "not_after": "not_after(.ordered, .due)",
    "disjoint_ranges": "disjoint_ranges(.ordered, .due) GROUP BY .id",
    "no_outliers": "no_outliers(.quantity)",
    "no_overlap": "no_overlap(.id, archive)",
    "sql_check": 'sql_check("SELECT id, due FROM this WHERE due < ordered")',
    "unsupported": 'unsupported("a Python macro has no counterpart")',
    "no_drift": "no_drift(.quantity, training)",
    "no_anomaly": 'no_anomaly(sum(.total), by=.ordered, every="1d")',
    "schema_unchanged": "schema_unchanged()",
}
OTHER_RELATIONS = {
    "customers": pa.table({"id": [7, 8]}),
    "archive": pa.table({"id": [9, 90]}),
    "training": pa.table({"quantity": [1, 2, 3, 4] * 50}),
}
_SHOWN_METRICS = ("observed", "violation_count", "null_count", "nan_count", "null_key_count")

SAMPLE = pa.table(
    {
        "s": ["Ada", " b7 ", None],
        "n": [4, -1, None],
        "m": pa.array([Decimal("2.50"), Decimal("-0.25"), Decimal("6.00")], pa.decimal128(5, 2)),
        "t": [dt.datetime(2026, 3, 1, 8, 30, 5), dt.datetime(2025, 12, 31, 23, 59), None],
    }
)
# The arguments of each function's example; `.s`, `.m` or `.t` alone where the type decides.
S, N, M = col("s"), col("n"), col("m")
ARGUMENTS = {
    "split": (functions.lit("a,b"), ","),
    "json_value": (functions.lit('{"k": [7]}'), "$.k[0]"),
    "row_number": (),
    "contains": (S, "d"),
    "starts_with": (S, "A"),
    "ends_with": (S, "a"),
    "substring": (S, 2, 2),
    "replace": (S, "b", "x"),
    "concat": (S, "-", N),
    "is_blank": (S,),
    "is_match": (S, "[A-Z][a-z]+"),
    "contains_match": (S, "[0-9]"),
    "extract": (S, "([a-z])[0-9a]"),
    "split_part": (S, "d", 1),
    "case": (N > 0, "up", N < 0, "down", "flat"),
    "date_trunc": (col("t"), "month"),
    "date_diff": (col("t"), functions.now(), "week"),
    "corr": (N, M),
    "round": (M, 1),
    "power": (N, 2),
    "is_nan": (N.sqrt(),),
    "least": (N, M),
    "greatest": (N, M),
    "coalesce": (N, 0),
    "null_if": (N, -1),
    "nan_to_null": (N.sqrt(),),
    "if_else": (N > 0, "up", "down"),
    "is_stored_time": (col("t"),),
    "to_number": (N,),
    "count": (N,),
    "count_if": (M > 0,),
    "quantile": (M, 0.75),
}
_BY_TYPE = {"TEXT": S, "MOMENT": col("t")}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |\n" for line in lines
    )


def signature(name, parameters):
    def spelled(parameter):
        if parameter.kind is parameter.VAR_POSITIONAL:
            return f"{parameter.name}…"
        if parameter.default is parameter.empty:
            return parameter.name
        return f"{parameter.name}={print_argument(parameter.default, str)}"

    return f"{name}({', '.join(map(spelled, parameters.values()))})"


def written(name, rows, columns):
    with open(name, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return name


def observed(session, assertion, left, right):
    if assertion.scope == "cross_relation":
        [observation] = session.observe_quality_pair(left, right, [assertion])
    else:
        history = "history.db" if assertion.kind == "schema_unchanged" else None
        [observation] = session.observe_quality(left, [assertion], history=history)
    if observation.status not in ("passed", "failed", "skipped", assertion.kind):
        raise SystemExit(f"{assertion} did not run: {observation.diagnostics}")
    return observation


def summary(observation):
    metrics = [m for m in observation.metrics if m.name in _SHOWN_METRICS and m.value != "0"]
    facts = [f"{m.name} {m.value}" for m in metrics]
    facts += [
        d.code for d in observation.diagnostics if not d.code.startswith(("column", "source"))
    ]
    return ", ".join([observation.status.value, *facts])


def address(violation):
    place = f"{violation.file}:{violation.line}" if violation.line else None
    key = ", ".join(f"{name}={value}" for name, value in (violation.key or {}).items())
    seen = "null" if violation.observed is None else violation.observed
    said = [f"expected {violation.expected}", f"observed {seen}"]
    return "  ".join(filter(None, [place, key, violation.column, *said]))


def edge_answers(session, assertion, orders):
    """The answers on the good rows, with the last one's cell null or NaN, and on no rows."""
    *before, last = orders[:GOOD_ROWS]
    column = next(iter(assertion.target.fields), "total")
    is_number = re.fullmatch(r"[0-9.]*", last[column])

    def answer(rows):
        path = written("edge.csv", rows, list(last))
        return summary(observed(session, assertion, path, path))

    with_null, with_nan = ([*before, last | {column: cell}] for cell in ("", "NaN"))
    return [
        f"- A null in `{column}`: {answer(with_null)}.",
        f"- A NaN: {answer(with_nan)}." if is_number else "- A NaN: the column holds no numbers.",
        f"- No rows: {answer([])}.",
    ]


def kind_section(session, kind, orders):
    if kind.name not in CHECKS:
        raise SystemExit(f"{kind.name} needs an example in {Path(__file__).name}")
    item = CHECKS[kind.name]
    used = {name: data for name, data in OTHER_RELATIONS.items() if name in item}
    relations = {name: as_frame(data).named(name) for name, data in used.items()}
    [assertion] = parse_quality(f"quality {{\n{item}\n}}", **relations)
    observation = observed(session, assertion, "orders.csv", "ledger.csv")
    result = [summary(observation), *map(address, observation.violations[:2])]
    return "\n".join(
        [
            f"### {kind.name}\n",
            f"`{signature(kind.name, kind.signature.parameters)}`, {assertion.shape} check\n",
            f"{kind.summary}\n",
            f"```incql\n{item}",
            *(f"# {line}" for line in result),
            "```\n",
            *edge_answers(session, assertion, orders),
            "",
        ]
    )


def checks_part(session, page):
    text = re.search(r'title="orders.csv"\n(.*?)```', page, re.DOTALL)[1]
    orders = list(csv.DictReader(io.StringIO(text)))
    written("orders.csv", orders, list(orders[0]))
    written("ledger.csv", orders[:GOOD_ROWS], list(orders[0]))
    families = {module: [] for module in FAMILIES}
    for kind in KINDS.values():
        package, _, module = kind.define.__module__.rpartition(".")
        if package == "incql.checks.catalogue":
            families[module].append(kind)
    index = [
        [FAMILIES[module], ", ".join(f"[`{kind.name}`](#{kind.name})" for kind in kinds)]
        for module, kinds in families.items()
    ]
    parts = [table(["Family", "Checks"], index)]
    for module, kinds in families.items():
        parts += [f"## {FAMILIES[module]}\n", *(kind_section(session, k, orders) for k in kinds)]
    return "\n".join(parts)


def shown(value):
    if isinstance(value, float):
        return "NaN" if value != value else f"{value:.4g}"
    if isinstance(value, dt.date):
        return value.isoformat()
    return "null" if value is None else print_argument(value, str)


def function_row(session, function):
    if function.name == "last_run":
        example = "`row_count() >= 0.9 * last_run(row_count())`"
        return ["`last_run(metric)`", function.summary, example, "See [History](history.md)"]
    build = getattr(functions, function.name)
    by_type = [_BY_TYPE.get(parameter.takes.name, M) for parameter in function.parameters[:1]]
    example = build(*ARGUMENTS.get(function.name, by_type))
    frame, named = as_frame(SAMPLE), example.alias("value")
    result = (
        frame.group_by().agg(named) if Trait.AGGREGATE in function.traits else frame.select(named)
    )
    values = session.collect(result)["value"].to_pylist()[: None if function.parameters else 1]
    call = signature(function.name, build.__signature__.parameters)
    return [f"`{call}`", function.summary, f"`{example}`", f"`{', '.join(map(shown, values))}`"]


def functions_part(session, page):
    sample = [[f"`{shown(value)}`" for value in row.values()] for row in SAMPLE.to_pylist()]
    parts = [table(SAMPLE.column_names, sample)]
    for title, aggregate in (("Functions of a row", False), ("Aggregates", True)):
        chosen = [
            f
            for f in FUNCTIONS.values()
            if f.summary and (Trait.AGGREGATE in f.traits) == aggregate
        ]
        rows = [function_row(session, function) for function in chosen]
        parts += [f"## {title}\n", table(["Function", "Meaning", "Example", "Gives"], rows)]
    return "\n".join(parts)


def options_part(session, page):
    places = {"`Session`": GivenTo.SESSION, "a call": GivenTo.CALL, "`gate`": GivenTo.GATE}
    rows = [
        [
            f"`{option.name}`",
            ", ".join(name for name, place in places.items() if place & option.places),
            " ".join(filter(None, [f"`{spelling_of(option)}`", option.value])),
            option.help,
        ]
        for option in OPTIONS.values()
        if option.help
    ]
    return table(["Option", "Given to", "Flag", "Meaning of the flag"], rows)


def reader_options_part(session, page):
    def formats(name):
        return ", ".join(each for each, taken in FORMAT_OPTIONS.items() if name in taken)

    def flag(name, option):
        spelled = [f"`{reader_flags.spelling_of(name, option)}`", option.value]
        return " ".join(filter(None, spelled)) * option.has_flag

    rows = [[f"`{n}`", flag(n, o), formats(n), o.help] for n, o in READER_OPTIONS.items()]
    return table(["Option", "Flag", "Formats", "Meaning"], rows)


def codes_part(session, page):
    def in_strict_run(code):
        return (
            "errors, unless allowed" if code in SAW_NOTHING else "errors" * (code in ROWS_IN_DOUBT)
        )

    rows = [[f"`{code}`", CODES[code], in_strict_run(code)] for code in sorted(CODES)]
    return table(["Code", "Meaning", "As a warning, a strict run"], rows)


PAGES = {
    "api.md": options_part,
    "checks.md": checks_part,
    "codes.md": codes_part,
    "functions.md": functions_part,
    "reading.md": reader_options_part,
}


def generated(name):
    """The page as it should be."""
    page = (DOCS / name).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Session(now=NOW) as s:
        part = PAGES[name](s, page)
    return _GENERATED.sub(lambda found: f"{found[1]}\n{part}\n{found[2]}", page)


if __name__ == "__main__":
    from write_stubs import write_stubs

    write_stubs()
    for name in PAGES:
        (DOCS / name).write_text(generated(name), encoding="utf-8")
