"""`in_process.py FILE ROUNDS` prints the seconds of the tuned SQL and of IncQL, in turns."""

import json
import sys
import time
from pathlib import Path

import by_hand

from incql import Session, parse_quality

path, rounds = sys.argv[1], int(sys.argv[2])
checks = parse_quality((Path(__file__).parent.parent / "suite.incql").read_text())
db, session = by_hand.connect(), Session(max_reports=0)


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


turns = (lambda: by_hand.tuned(db, path), lambda: session.observe_quality(path, checks))
print(json.dumps([[seconds(work) for work in turns] for _ in range(rounds + 1)][1:]))
