"""Timing whole processes in turns, so that a drift in the machine's speed hits them alike."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from statistics import median

# A child's peak memory starts from its parent's, so a bare Python starts each one.
_LAUNCHER = """
import json, os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
printed = child.stdout.read().decode()
_, status, usage = os.wait4(child.pid, 0)
seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
print(json.dumps([seconds, cpu, usage.ru_maxrss, os.waitstatus_to_exitcode(status), printed]))
"""
_PEAK_UNIT = 1024 * 1024 if sys.platform == "darwin" else 1024


@dataclass
class Run:
    seconds: float
    mebibytes: float
    printed: str
    cpu_seconds: float


@dataclass
class Result:
    seconds: float
    ratio: float
    mebibytes: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.ratio:.2f} ({self.mebibytes:,.0f})"


def run(command):
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    environment = {**os.environ, "OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1"}
    launched = subprocess.run(launcher, capture_output=True, check=True, env=environment)
    seconds, cpu, peak, code, printed = json.loads(launched.stdout)
    # A failed gate exits with 1, but so does a crash, which prints no result.
    if code not in (0, 1) or not printed:
        raise SystemExit(f"this failed with exit code {code}: {' '.join(map(str, command))}")
    return Run(seconds, peak / _PEAK_UNIT, printed, cpu)


def in_turns(commands, rounds, verify=lambda name, printed: None):
    """Medians, with ratios to the first command. An extra first round verifies and warms up."""
    first = []
    for name, command in commands.items():
        first.append(run(command))
        verify(name, first[-1].printed)
    turns = [[run(command) for command in commands.values()] for _ in range(rounds)] or [first]
    return {
        name: Result(
            median(turn[i].seconds for turn in turns),
            median(turn[i].seconds / turn[0].seconds for turn in turns),
            median(turn[i].mebibytes for turn in turns),
            median(turn[i].cpu_seconds for turn in turns),
        )
        for i, name in enumerate(commands)
    }
