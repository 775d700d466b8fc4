"""`dbt test` against `incql check` of the same manifest: 200 tests over a million rows."""

import json
import os
import sys

import duckdb

from tests.benchmark.timing import in_turns, run

REQUIREMENTS = ["dbt-core<1.12", "dbt-duckdb"]
GROUPS, PARENTS = 10, 10_000
WORDS = ["new", "paid", "sent", "lost"]
_WORD = f"({WORDS})[1 + (i * {{n}} // 7) % 4]"
_PARENT = f"(i * 7919 + {{n}}) % {PARENTS}"
_RELATED = {"relationships": {"arguments": {"to": "ref('parents')", "field": "id"}}}
_ACCEPTED = {"accepted_values": {"arguments": {"values": WORDS}}}
# A group has 12 columns and 20 tests. Each column is also tested with not_null.
COLUMNS = {
    "id": ("i * {n}", ["unique"]),
    "code": ("'K' || (i * {n} * 7919 % 1000000007)", ["unique"]),
    **{f"state_{k}": (_WORD, [_ACCEPTED]) for k in range(4)},
    **{f"parent_{k}": (_PARENT, [_RELATED]) for k in range(2)},
    "price": ("((i * {n}) % 99991 / 100)::decimal(12, 2)", []),
    "weight": ("(i + {n}) / 7", []),
    "day": ("date '2020-01-01' + ((i * {n}) % 2000)::int", []),
    "note": ("'note ' || (i * {n}) % 5003", []),
}
# Of the first group, in every thousandth row: one test of each sort fails.
FAULTS = {"id": "1", "state_0": "'odd'", "parent_0": "-1", "price": "null"}


def _value(name, group):
    value = COLUMNS[name][0].format(n=group + 1)
    is_faulty = group == 0 and name in FAULTS
    return f"if(i % 1000 = 500, {FAULTS[name]}, {value})" if is_faulty else value


def build(project, models, rows):
    """The tables are made here, so no model is run."""
    (project / "models").mkdir(parents=True, exist_ok=True)
    output = {"type": "duckdb", "path": str(project / "shop.duckdb"), "threads": os.cpu_count()}
    profile = {"target": "dev", "outputs": {"dev": output}}
    (project / "profiles.yml").write_text(json.dumps({"shop": profile}))
    flags = {"send_anonymous_usage_stats": False}
    settings = {"name": "shop", "profile": "shop", "flags": flags}
    (project / "dbt_project.yml").write_text(json.dumps(settings))
    queries, described = {"parents": f"SELECT i AS id FROM range({PARENTS}) AS t(i)"}, []
    for model in range(models):
        own = [(name, group) for group in range(model, GROUPS, models) for name in COLUMNS]
        values = ", ".join(f"{_value(name, group)} AS {name}_{group}" for name, group in own)
        queries[f"model_{model}"] = f"SELECT {values} FROM range({rows // models}) AS t(i)"
        columns = [{"name": f"{c}_{g}", "data_tests": ["not_null", *COLUMNS[c][1]]} for c, g in own]
        described.append({"name": f"model_{model}", "columns": columns})
    (project / "models" / "schema.yml").write_text(json.dumps({"version": 2, "models": described}))
    with duckdb.connect(project / "shop.duckdb") as database:
        for name, query in queries.items():
            (project / "models" / f"{name}.sql").write_text(query)
            database.execute(f"CREATE TABLE IF NOT EXISTS {name} AS {query}")


def check(project, rules):
    engine = ["--engine", project / "shop.duckdb", "--format", "json"]
    return [sys.executable, "-m", "incql", "check", project / rules, *engine]


def our_verdicts(printed):
    found = json.loads(printed)["observations"]
    return {each["assertion"]["name"]: each["status"].removesuffix("ed") for each in found}


def compare(project, python, rounds):
    dbt = [python.with_name("dbt"), "test", "--project-dir", project, "--profiles-dir", project]
    run(dbt)
    results = json.loads((project / "target" / "run_results.json").read_text())["results"]
    theirs = {each["unique_id"].split(".")[2]: each["status"] for each in results}

    def verify(name, printed):
        if name == "IncQL" and (len(theirs) != 200 or our_verdicts(printed) != theirs):
            raise SystemExit(f"the verdicts differ from dbt's in {project}")

    return in_turns({"IncQL": check(project, "target/manifest.json"), "dbt": dbt}, rounds, verify)


def report(options, python):
    rows = round(1_000_000 * options.scale)
    for models in (1, GROUPS):
        project = options.folder.absolute() / f"dbt-{models}-{rows}"
        build(project, models, rows)
        ours, theirs = compare(project, python.absolute(), options.rounds).values()
        print(
            f"200 tests, {rows:,} rows in {models} model(s): `dbt test` takes {theirs.ratio:.1f} "
            f"times as long ({theirs.seconds:.1f} s against {ours.seconds:.1f} s; "
            f"in CPU, {theirs.cpu_seconds:.1f} s against {ours.cpu_seconds:.1f} s).",
            flush=True,
        )
