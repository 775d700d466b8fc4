"""Small work: a whole process on 1,000 rows of CSV, and a warm call on a pandas frame."""

import json
import sys
from pathlib import Path
from statistics import median

from tests.benchmark.timing import run

WARM = Path(__file__).parent / "contenders" / "warm.py"
PEERS = ("dataframely", "pandera", "soda")
_CALLS = 50


def print_start(results):
    sql = results["Tuned SQL"]
    print("| 1,000 rows of CSV | Ratio to the tuned SQL (peak MiB) | In CPU time | CPU seconds |")
    print("| --- | --- | --- | --- |")
    for name, result in results.items():
        cpu = result.cpu_seconds
        print(f"| {name} | {result} | {cpu / sql.cpu_seconds:.2f} | {cpu:.2f} |")
    print(flush=True)


def _call(python, tool, faults, calls):
    found, *seconds = json.loads(run([python, WARM, tool, faults, calls]).printed)
    if found != faults:
        raise SystemExit(f"{tool} found {found} violations in a frame that has {faults}")
    return seconds


def print_warm(rounds, pandera=None):
    """`pandera` is the Python that has it. The ratios are to the first row of each frame."""
    tools = {"pandera": (pandera, "pandera")} if pandera else {}
    tools |= {"IncQL": (sys.executable, "incql")}
    if rounds:
        tools |= {"IncQL, `optimize=False`": (sys.executable, "plain")}
    print("| Five checks on a 1,000-row pandas frame, warm | Ratio | ms | In CPU time | CPU ms |")
    print("| --- | --- | --- | --- | --- |")
    for frame, faults in (("clean", 0), ("three bad rows", 3)):
        calls = _CALLS if rounds else 1
        turns = [[_call(*t, faults, calls) for t in tools.values()] for _ in range(rounds or 1)]
        for i, name in enumerate(tools):
            cells = (
                f"{median(turn[i][clock] / turn[0][clock] for turn in turns):.2f} | "
                f"{median(turn[i][clock] for turn in turns) * 1000:.1f}"
                for clock in (0, 1)
            )
            print(f"| {name}, {frame} | {' | '.join(cells)} |", flush=True)
    print()
