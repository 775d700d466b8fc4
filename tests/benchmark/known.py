"""What a file of a million known violations adds to a run."""

import json
import sys

import duckdb

from tests.benchmark.timing import in_turns, run


def known_violations(options):
    entries = round(1_000_000 * options.scale)
    data, suite, known = (options.folder / f"known.{end}" for end in ("parquet", "incql", "jsonl"))
    suite.write_text("quality {\n    primary_key(.id)\n    .n >= 0 AS not_negative\n}\n")
    check = [sys.executable, "-m", "incql", "check", suite, data, "--format", "json"]

    def write(rows):
        query = f"SELECT range AS id, if(range % 2, range, -1 - range) AS n FROM range({rows})"
        duckdb.sql(query).write_parquet(str(data))

    def verify(name, printed):
        metrics = json.loads(printed)["observations"][1]["metrics"]
        counts = {metric["name"]: metric["value"] for metric in metrics}
        if name == "known" and (counts["known_count"], counts["new_count"]) != (str(entries), "1"):
            raise SystemExit(f"the known violations are miscounted: {counts}")

    write(2 * entries)
    run([*check, "--known", known, "--update-known"])
    write(2 * entries + 1)
    results = in_turns(
        {"plain": check, "known": [*check, "--known", known]}, options.rounds, verify
    )
    print(
        f"With {entries:,} known violations, a run takes {results['known']} times the "
        f"{results['plain'].seconds:.1f} s that it takes with none."
    )
