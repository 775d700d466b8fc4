"""Suites that are long rather than large: a list of many values, and many checks that fail."""

import json
import sys

import duckdb

from tests.benchmark.timing import in_turns


def _check(options, name, items, *flags):
    """The command for these items, on a table whose `code` is `c` and seven times its `id`."""
    rows = round(100_000 * options.scale)
    table, suite = options.folder / f"codes-{rows}.parquet", options.folder / f"{name}.incql"
    query = f"SELECT range AS id, 'c' || range * 7 AS code FROM range({rows})"
    duckdb.sql(query).write_parquet(str(table))
    suite.write_text("quality {\n" + "".join(f"    {item}\n" for item in items) + "}\n")
    return [sys.executable, "-m", "incql", "check", suite, table, "--format", "json", *flags]


def _first_rows(printed):
    observations = json.loads(printed)["observations"]
    return [[each["row"] for each in found["violations"]] for found in observations]


def long_list(options):
    sizes = (7, round(200_000 * options.scale))
    commands = {
        n: _check(options, f"list-{n}", [f"one_of(.code, {[f'c{i}' for i in range(n)]})"])
        for n in sizes
    }

    def verify(n, printed):
        first = -(-n // 7)
        if _first_rows(printed) != [list(range(first, first + 10))]:
            raise SystemExit(f"a list of {n} values has wrong addresses")

    long = in_turns(commands, options.rounds, verify)[sizes[1]]
    print(
        f"`one_of` with {sizes[1]:,} values takes {long.seconds:.2f} s: "
        f"{long} times what {sizes[0]} values take."
    )


def many_failures(options):
    count = round(1_000 * options.scale)
    items = [f".id < {k}" for k in range(count)]
    commands = {
        "counts": _check(options, "failing", items, "--max-reports", "0"),
        "addresses": _check(options, "failing", items),
    }

    def verify(name, printed):
        expected = [list(range(k, k + 10)) for k in range(count)]
        if name == "addresses" and _first_rows(printed) != expected:
            raise SystemExit("the failing checks have wrong addresses")

    results = in_turns(commands, options.rounds, verify)
    print(
        f"{count:,} failing checks with addresses take {results['addresses']} times "
        f"the {results['counts'].seconds:.1f} s of their counts alone."
    )
