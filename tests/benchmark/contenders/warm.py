"""`warm.py TOOL FAULTS CALLS` times five checks on pandas frames of 1,000 rows, once warm.

It prints the violations of the last call, and the median wall and CPU seconds of a call.
"""

import json
import sys
import time
from statistics import median

import pandas as pd

ROWS, STATUSES, CODE = 1_000, ["new", "paid"], "A[0-9]+"


def orders(batch, faults):
    """No two batches are alike, so nothing but the plan can be reused."""
    ids = range(batch * ROWS, (batch + 1) * ROWS)
    return pd.DataFrame(
        {
            "id": ids,
            "amount": [-1.0] * faults + [n / 2 for n in range(faults, ROWS)],
            "status": STATUSES * (ROWS // 2),
            "code": [f"A{n}" for n in ids],
        }
    )


def with_incql(**options):
    import incql as q

    session = q.Session(**options)
    checks = [
        q.not_null("id"),
        q.unique("id"),
        q.between("amount", 0, 1000),
        q.one_of("status", STATUSES),
        q.matches("code", CODE),
    ]

    def violations(frame):
        metrics = (m for seen in session.observe_quality(frame, checks) for m in seen.metrics)
        return sum(int(m.value) for m in metrics if m.name == "violation_count")

    return violations


def with_pandera():
    import pandera.pandas as pa

    schema = pa.DataFrameSchema(
        {
            "id": pa.Column(nullable=False, unique=True),
            "amount": pa.Column(checks=pa.Check.in_range(0, 1000), nullable=True),
            "status": pa.Column(checks=pa.Check.isin(STATUSES), nullable=True),
            "code": pa.Column(checks=pa.Check.str_matches(f"^{CODE}$"), nullable=True),
        }
    )

    def violations(frame):
        try:
            schema.validate(frame, lazy=True)
        except pa.errors.SchemaErrors as errors:
            return len(errors.failure_cases)
        return 0

    return violations


tool, faults, calls = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
check = with_pandera() if tool == "pandera" else with_incql(optimize=tool == "incql")
walls, cpus = [], []
for batch in range(calls + 2):
    frame = orders(batch, faults)
    wall, cpu = time.perf_counter(), time.process_time()
    found = check(frame)
    walls.append(time.perf_counter() - wall)
    cpus.append(time.process_time() - cpu)
print(json.dumps([int(found), median(walls[2:]), median(cpus[2:])]))
