"""Sixty files, of which one is new, against the tuned SQL over them all."""

import json
import os
import shutil
import sys
import time
from statistics import median

from tests.benchmark import data
from tests.benchmark.timing import run

FILES = 60
# A younger file is hashed too, which a nightly job's old files never are.
_SETTLING_SECONDS = 2.1


def report(options, contenders, check, violation_counts):
    table = data.lineitem(options.folder, options.scale * 10)
    folder, planted = data.in_files(table, FILES), data.planted_counts(table)
    store, before = options.folder / "states.db", options.folder / "states-before.db"
    newest, aside = max(folder.iterdir()), options.folder / "newest.parquet"
    command = check(folder, "--incremental", "--history", store)
    store.unlink(missing_ok=True)
    time.sleep(_SETTLING_SECONDS)
    os.replace(newest, aside)
    try:
        first = run(command)
    finally:
        os.replace(aside, newest)
    shutil.copy(store, before)
    time.sleep(_SETTLING_SECONDS)
    turns = []
    for _ in range(options.rounds or 1):
        shutil.copy(before, store)
        tuned = run([sys.executable, contenders / "by_hand.py", "tuned", folder / "*.parquet"])
        turns.append((tuned, ours := run(command)))
        for each in (tuned, ours):
            if {name: n for name, n in violation_counts(each.printed).items() if n} != planted:
                raise SystemExit(f"wrong counts on {folder.name}: {each.printed[:400]}")
    [rows] = json.loads(turns[0][1].printed)["sources"].values()
    tuned_seconds = median(tuned.seconds for tuned, _ in turns)
    print(
        f"With one new file of {FILES}, {rows['rows_read']:,} rows are read and "
        f"{rows['rows_reused']:,} reused, in {median(b.seconds / a.seconds for a, b in turns):.2f} "
        f"times the tuned SQL's {tuned_seconds:.1f} s over all. "
        f"The first run takes {first.seconds / tuned_seconds:.1f} times."
    )
