"""The benchmark: `python -m tests.benchmark FOLDER`. It prints Markdown tables of ratios."""

import argparse
import compileall
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

import incql
from tests.benchmark import (
    data,
    databases,
    dbt_project,
    editing,
    incremental,
    long_suites,
    other_rows,
    small,
    streaming,
    suggesting,
    text_files,
)
from tests.benchmark.known import known_violations
from tests.benchmark.recording import recording
from tests.benchmark.timing import in_turns, run

HERE = Path(__file__).parent
CONTENDERS = HERE / "contenders"
INCQL = [sys.executable, "-m", "incql"]
# pointblank imports importlib_resources without declaring it.
PEERS = {
    "pointblank": ["pointblank[pl]", "importlib_resources"],
    "dataframely": ["dataframely"],
    "pandera": ["pandera[polars,pandas]", "pyarrow"],
    # Soda 4 does not read the setting that switches off its telemetry.
    "soda": ["soda-core-duckdb>=3.5,<4"],
}
PARTS = (
    "files",
    "text",
    "small",
    "large",
    "in-process",
    "growth",
    "lists",
    "addresses",
    "flights",
    "history",
    "incremental",
    "known",
    "other-rows",
    "suggest",
    "dbt",
    "editor",
    "streamed",
    *databases.ENGINES,
)


def peer_python(folder, peer, requirements=None):
    """Each peer has an environment of its own, so that its dependencies are those it chooses."""
    environment = folder / f"env-{peer}"
    python = environment / "bin" / "python"
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        wanted = requirements or PEERS[peer]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        (environment / "ready").touch()
    return python


def check(suite, path, *flags):
    return [*INCQL, "check", suite, path, "--format", "json", *flags]


def violation_counts(printed):
    report = json.loads(printed)
    if "observations" not in report:
        return report
    counts = {}
    for observation in report["observations"]:
        metrics = {metric["name"]: metric["value"] for metric in observation["metrics"]}
        failed = observation["status"] != "passed"
        counts[observation["assertion"]["name"]] = int(metrics.get("violation_count", failed))
    return counts


def contest(path, options, rounds, *, is_large=False, keyed_from=None, peers=PEERS):
    suite = HERE / "suite.incql"
    commands = {
        "Tuned SQL": [sys.executable, CONTENDERS / "by_hand.py", "tuned", path],
        "IncQL, counts only": check(suite, path, "--max-reports", "0"),
        "IncQL, ten addresses": check(suite, path),
        "IncQL, `--no-optimize`": check(suite, path, "--no-optimize"),
        "Plain SQL": [sys.executable, CONTENDERS / "by_hand.py", "plain", path],
    }
    if is_large:
        commands = {name: commands[name] for name in ("Tuned SQL", "IncQL, ten addresses")}
        commands["IncQL, `--memory-limit 500MB`"] = check(suite, path, "--memory-limit", "500MB")
    for peer in () if is_large or options.no_peers else peers:
        commands[peer] = [peer_python(options.folder, peer), CONTENDERS / f"with_{peer}.py", path]
    if keyed_from:
        commands.pop("dataframely", None)  # Its schema states an integer key.
    planted = data.planted_counts(keyed_from or path)

    def verify(name, printed):
        counts = violation_counts(printed)
        if name == "soda":  # It counts the repeated keys, each of which is planted in two rows.
            counts["key_unique"] *= 2
        if len(counts) != 20 or {check: n for check, n in counts.items() if n} != planted:
            raise SystemExit(f"{name} has wrong counts on {path.name}: {counts}, not {planted}")

    return in_turns(commands, rounds, verify)


def print_table(columns):
    print(f"| | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name in dict.fromkeys(name for results in columns.values() for name in results):
        cells = [results.get(name) for results in columns.values()]
        if name == "Tuned SQL":
            name, cells = (
                "Tuned SQL, in seconds",
                [f"{c.seconds:.2f} ({c.mebibytes:,.0f})" for c in cells],
            )
        print(f"| {name} | {' | '.join(str(cell or 'not run') for cell in cells)} |")
    print(flush=True)


def in_process(path, rounds):
    turns = json.loads(run([sys.executable, CONTENDERS / "in_process.py", path, rounds]).printed)
    return median(ours / tuned for tuned, ours in turns)


def growth(options, rows):
    def suite(name, items):
        path = options.folder / f"{name}.incql"
        path.write_text("quality {\n" + "".join(f"    {item}\n" for item in items) + "}\n")
        return path

    few, many = options.growth, options.growth * 10
    one_column = data.wide(options.folder, 1, rows)
    by_checks = {
        n: check(suite(f"checks-{n}", (f".c0 != {-k - 1}" for k in range(n))), one_column)
        for n in (few, many)
    }
    by_columns = {
        n: check(
            suite(f"columns-{n}", (f".c{k} >= 0" for k in range(n))),
            data.wide(options.folder, n, rows // 10),
        )
        for n in (few, many)
    }
    for what, commands in (("row checks", by_checks), ("columns", by_columns)):
        ratio = in_turns(commands, options.rounds)[many].ratio
        print(f"{many:,} {what} take {ratio:.1f} times as long as {few:,}.")


def suggested_suite(options):
    path = data.flights(options.folder, options.flights)
    suite = options.folder / "flights.incql"
    suite.write_text(run([*INCQL, "suggest", path]).printed)
    answers = []
    commands = {"off": check(suite, path, "--no-optimize"), "on": check(suite, path)}
    results = in_turns(
        commands, options.rounds, lambda _, printed: answers.append(violation_counts(printed))
    )
    if answers[0] != answers[1]:
        raise SystemExit("the passes changed an answer on the flights")
    print(
        f"The {len(answers[0])} suggested checks on flights take {results['on'].ratio:.2f} times "
        f"the {results['off'].seconds:.1f} s that they take with no passes."
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the data and the peers are kept")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="1 is 6 million rows")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--growth", type=int, default=200, help="the smaller number of checks")
    parser.add_argument("--flights", type=int, default=20, help="the copies of flights")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(incql.__file__).parent, quiet=1)
    if "other-rows" in options.only:
        other_rows.print_ratios(options.folder, options.scale, options.rounds)
    if "incremental" in options.only:
        suite = partial(check, HERE / "suite.incql")
        incremental.report(options, CONTENDERS, suite, violation_counts)
    if "lists" in options.only:
        long_suites.long_list(options)
    if "addresses" in options.only:
        long_suites.many_failures(options)
    if "known" in options.only:
        known_violations(options)
    if "dbt" in options.only and not options.no_peers:
        dbt_project.report(options, peer_python(options.folder, "dbt", dbt_project.REQUIREMENTS))
    if "editor" in options.only:
        editing.report(options.folder, options.rounds)
    if "streamed" in options.only:
        streaming.print_ratios(options.scale, options.rounds)
    if servers := [name for name in databases.ENGINES if name in options.only]:
        table = data.lineitem(options.folder, options.scale)
        databases.print_ratios(table, servers, options.rounds)
    if set(options.only) <= {
        "other-rows",
        "lists",
        "addresses",
        "known",
        "dbt",
        "editor",
        "incremental",
        "streamed",
        *servers,
    }:
        return
    table = data.lineitem(options.folder, options.scale)
    files = {"Parquet": table, "Shuffled": data.shuffled(table)}
    columns = {}
    if "files" in options.only:
        texts = {
            f"CSV, {n:,} rows": data.as_csv(table, n)
            for n in (round(1_000_000 * options.scale), 1_000)
        }
        columns = {name: contest(path, options, options.rounds) for name, path in files.items()}
        text_key = data.with_text_key(files["Shuffled"])
        columns["Text key"] = contest(text_key, options, options.rounds, keyed_from=table)
        columns |= {name: contest(path, options, options.rounds) for name, path in texts.items()}
    if "large" in options.only:
        large = data.lineitem(options.folder, options.scale * 10)
        columns["Parquet, ten times the rows"] = contest(
            large, options, options.rounds, is_large=True
        )
    if columns:
        print("Whole processes: the ratio to the tuned SQL, and peak MiB.\n")
        print_table(columns)
    if "text" in options.only:
        text_files.report(options, table, partial(check, HERE / "suite.incql"), violation_counts)
    if "small" in options.only:
        few = data.as_csv(table, 1_000)
        small.print_start(contest(few, options, options.rounds, peers=small.PEERS))
        pandera = None if options.no_peers else peer_python(options.folder, "pandera")
        small.print_warm(options.rounds, pandera)
    if "in-process" in options.only:
        for name, path in files.items():
            ratio = in_process(path, options.rounds)
            print(f"In process, counts only, {name}: {ratio:.2f} times the tuned SQL.")
        start = in_turns(
            {"bare": [sys.executable, "-c", "print()"], "ours": [*INCQL, "--version"]},
            options.rounds,
        )
        extra = start["ours"].seconds - start["bare"].seconds
        print(f"`incql --version` takes {extra:.2f} s more than a bare Python.")
    if "growth" in options.only:
        growth(options, round(100_000 * options.scale))
    if "flights" in options.only:
        suggested_suite(options)
    if "history" in options.only:
        recording(table, options)
    if "suggest" in options.only:
        suggesting.print_typos()
        suggesting.print_growth()


if __name__ == "__main__":
    main()
