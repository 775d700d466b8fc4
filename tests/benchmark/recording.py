"""What recording adds to a run, with a year of runs in the store."""

import sys
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from attrs import evolve

from incql.history.database import transaction
from incql.history.store import Store
from tests.benchmark.timing import run


def recording(table, options):
    path, today = options.folder / "history.db", date(2026, 1, 1)
    path.unlink(missing_ok=True)
    here = Path(__file__).parent
    check = [sys.executable, here / "contenders" / "recorded.py", "check", here / "suite.incql"]
    recorded = [*check, table, "--period", today, "--history", path]
    run(recorded)
    with transaction(str(path), to_write=True) as database:
        store = Store(database)
        [first], results = store.runs(), store.results()
        for back in range(1, 366):
            record = evolve(first.record, id=f"run-{back}", period=today - timedelta(back))
            store.add(evolve(first, record=record), results, {})

    # Two whole runs differ by more than this from noise, so it is timed within one.
    share = median(float(run(recorded).printed) for _ in range(max(options.rounds, 1)))
    print(f"Recording beside a year of runs adds {share:.1%} to a run.")
