"""What a release promises, as JSON values: signatures, flags, ids and fingerprints.

It uses the public names alone, so that it runs on any release. To record one, check that
release out, and run this file with its folder first on PYTHONPATH.
"""

import enum
import importlib
import inspect
import json
import os
import sys
import tempfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import attrs
import click
import pyarrow as pa

import incql
from incql import col, dq, lit, storage
from incql.cli.main import incql as command_line

MODULES = ("incql", "incql.functions", "incql.dq", "incql.storage", "incql.testing")
BLOCK = r"""
quality {
    row_count(1, 9)
    null_rate(.s, 0.25)
    group_row_count([.s], 1, 3)
    unique([.id, .s], decimals=2)
    primary_key(.id)
    unique_rows()
    determines(.id, [.s])
    not_null([.id, .s]) WHERE .x > 0.5
    not_empty(.s).allow_empty().allow_nan().allow_null(false)
    is_absent(.s).tolerate(percent=2.5, rows=3)
    not_nan(.x).keyed_by(.id).message("say \"why\"\n").tag("b", "a")
    finite(.x).with_metadata({owner: "żółć", n: [1, 2.5, None]})
    WARN between(.x, -1, float("inf"), closed="lower") AS wide
    REQUIRE not_between(.day, date("2026-01-01"), datetime("2026-02-01T08:00:00+02:00"))
    QUARANTINE one_of(.s, ["a", "b"], case_sensitive=false)
    none_of(.id, [1, 2.0])
    close_to(.x, .id, absolute=0.1, relative=0.01)
    has_type(.s, "integer")
    matches(.s, r"\d+", partial=true)
    does_not_match(.s, "x")
    length_between(.s, 1, 5)
    has_format(.s, "email")
    has_columns(["id", "s"], exact=true)
    has_schema({id: "integer"})
    monotonic(.x, "decreasing", strict=true, order_by=.id)
    no_gaps(.day, "1d")
    fresh(.day, "36h")
    no_leakage(.x, [.id])
    not_after(.day, .day)
    references(.id, "other", .id)
    no_overlap(.id, "other")
    sql_condition("x > 0 AND s LIKE 'a%'")
    round(abs(.x - .id) / 3, 2) % 2 >= 0 or not (.s in ["a"]) and ."a b" is null
    0 < sum(.x) <= 2 * quantile(.x, 0.9) GROUP BY .s, lower(.s)
}
"""


def _signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A class that leaves its making to Python.
        return None
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _plain(each.default)]
        for each in parameters
        if each.name not in ("self", "cls")
    ]


def _plain(value):
    return "a default" if " at 0x" in repr(value) else repr(value)


def _members(owner):
    if issubclass(owner, enum.Enum):
        return {name: repr(member.value) for name, member in owner.__members__.items()}
    names = {*dir(owner), *(attrs.fields_dict(owner) if attrs.has(owner) else ())}
    inherited = {name for base in (Exception, list, tuple) for name in dir(base)}
    return {
        name: _signature(getattr(owner, name)) if inspect.isroutine(getattr(owner, name)) else None
        for name in sorted(names - inherited)
        if not name.startswith("_")
    }


def signatures():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_enum = inspect.isclass(value) and issubclass(value, enum.Enum)
            found[path] = _signature(value) if callable(value) and not is_enum else None
            if inspect.isclass(value):
                found |= {f"{path}.{member}": of for member, of in _members(value).items()}
    return found


def flags(command=command_line, path="incql"):
    context, found = click.Context(command), {}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, each in enumerate(arguments):
        found[f"{path} argument {place + 1}"] = {"required": each.required, "values": each.nargs}
    for each in command.params:
        for spelling in () if each in arguments else (*each.opts, *each.secondary_opts):
            found[f"{path} {spelling}"] = {
                "required": each.required,
                "values": 0 if each.is_flag else each.nargs,
                "repeats": each.multiple,
                "choices": sorted(getattr(each.type, "choices", ())),
            }
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= flags(command.get_command(context, name), f"{path} {name}")
    return found


def _frames(session):
    file = session.read_csv("t.csv", delimiter=",", null_values=["-"], types={"s": "string"})
    plain, moment = session.read("t.csv"), datetime(2026, 1, 2, 3, 4, 5, 6, tzinfo=UTC)
    constants = [1, 0.1, Decimal("1.50"), "it's", True, date(2026, 1, 2), moment, time(8, 30)]
    constants += [moment.replace(tzinfo=None), timedelta(hours=36), float("nan"), None]
    checks = [incql.not_null("id").quarantine(), incql.references("id", plain, "id").quarantine()]
    split = session.split_quality(plain, checks)
    scales = [dq.LinearScale(0, 9, 3), dq.MonomialScale(0, 9, 2), dq.IdentityScale(0, 9)]
    scales += [dq.LogarithmicScale(1, 9, 2), dq.ExponentialScale(0, 9, 2)]
    classifiers = [
        dq.IsNotNull("id"),
        *(dq.ScaleCategorizer(("x", f"bin{i}"), scale=each) for i, each in enumerate(scales)),
    ]
    action = dq.DataQuality("t", classifiers, [dq.Enrich(), dq.Summary()])
    return {
        "file": file,
        "named": plain.named("orders"),
        "parquet": session.read_parquet("t.parquet", hive_partitioning=True),
        "catalogue": session.table('sales."Orders"'),
        "arrow": pa.table({"id": [1, 2]}),
        "constants": plain.select("id", **{f"c{i}": lit(c) for i, c in enumerate(constants)}),
        "rows": plain.filter(col("x") > 0).sort(["s", "x"], "desc").limit(5, 1).dedupe("id", "x"),
        "columns": plain.with_column("y", -col("x")).rename({"y": "z"}).drop("z").defaults("x", 0),
        "texts": plain.clean("s", ["trim"]).replace("s", "a", "b").split("s", "-", ["p", "q"]),
        "made": plain.concat(["s", "id"], "c").derive("d", "${s}!").convert("x", "number"),
        "groups": plain.group_by("id").agg(n=col("x").sum()),
        "both": plain.join(file, "id", validate="one_to_one").union(plain.join(file, "id")),
        "accepted": split.accepted,
        "quarantined": split.quarantined,
        "violating": session.violations(plain, col("x") > 0),
        **session.apply_quality(plain, action),
    }


def identities():
    """It writes `t.csv` in the working folder."""
    Path("t.csv").write_text("id,s,x,day\n1,a,0.5,2026-01-01\n2,b,1.5,2026-01-02\n")
    checks, found = incql.parse_quality(BLOCK), {}
    with incql.Session() as session:
        observed = session.observe_quality("t.csv", [*checks, checks[0]])
        for index, each in enumerate(observed):
            found[f"{index} {each.assertion.name}"] = [
                each.assertion.assertion_id,
                each.observation_id,
            ]
        for name, frame in _frames(session).items():
            [each] = session.observe_quality(frame, incql.references("id", frame, "id"))
            found[f"on {name}"] = [each.assertion.assertion_id, each.observation_id]
        pairs = [
            incql.cross_relation_row_count_equal(),
            incql.cross_relation_equal(col("x").sum(), col("x").max(), absolute=1),
            incql.cross_relation_rows_equal("id"),
        ]
        for each in session.observe_quality_pair("t.csv", "t.csv", pairs):
            found[each.assertion.name] = [each.assertion.assertion_id, each.observation_id]
    return found


def fingerprints():
    checks = incql.parse_quality(BLOCK)
    found = {"the set": storage.save_checks(checks, "rules.yml")}
    for index, each in enumerate(checks):
        found[f"{index} {each.name}"] = storage.rule_set_fingerprint([each])
    return found


PARTS = (signatures, flags, identities, fingerprints)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        parts = {part.__name__: part() for part in PARTS}
    entries = (
        f' "{name}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        + "\n }"
        for name, part in parts.items()
    )
    sys.stdout.write("{\n" + ",\n".join(entries) + "\n}\n")
