"""Runs the command line, and prints the time of its history as a share of all the rest."""

import io
import sys
import time
from contextlib import redirect_stdout


def main():
    started, spent = time.perf_counter(), []
    from incql.cli.main import run
    from incql.session import session

    def timed(work):
        def timing(*arguments):
            before = time.perf_counter()
            result = work(*arguments)
            spent.append(time.perf_counter() - before)
            return result

        return timing

    def open_history(*arguments):
        history = opening(*arguments)
        history.recall, history.record = timed(history.recall), timed(history.record)
        return history

    opening, session._open_history = timed(session._open_history), open_history
    with redirect_stdout(io.StringIO()) as report:
        run(sys.argv[1:])
    if "note: recorded" in report.getvalue():
        print(sum(spent) / (time.perf_counter() - started - sum(spent)))


main()
