"""The benchmark's text files: lineitem as people really save it, and many files of two rows."""

import sys
from itertools import islice
from pathlib import Path

from tests.benchmark import data
from tests.benchmark.timing import in_turns

HERE = Path(__file__).parent
BY_HAND = [sys.executable, HERE / "contenders" / "by_hand.py", "tuned"]
_TAX, _EVERY = 7, 1000


def _with_stray(line):
    cells = line.split(b",")
    cells[_TAX] = b"unknown"
    return b",".join(cells)


def _with_long_cell(line):
    """The comment keeps its length, and has a line end for its first character."""
    *cells, comment = line.rstrip(b"\n").split(b",", 15)
    return b",".join([*cells, b'"\n' + comment.strip(b'"')[1:] + b'"\n'])


def _changed(clean, name, change):
    target = clean.with_stem(f"{clean.stem}-{name}")
    if not target.exists():
        draft = target.with_name(f"draft-{target.name}")
        with clean.open("rb") as lines, draft.open("wb") as copy:
            copy.writelines(change(number, line) for number, line in enumerate(lines))
        draft.rename(target)
    return target


def untidy(clean, rows):
    """Each file, with the violations that it has beyond those of the clean one."""

    def at_times(every, change):
        return lambda number, line: change(line) if number and number % every == 0 else line

    changes = {
        "CRLF": lambda _, line: line[:-1] + b"\r\n",
        "blank lines": at_times(rows // 4 + 1, lambda line: line + b"\n"),
        "stray cells": at_times(_EVERY, _with_stray),
        "multi-line cells": at_times(_EVERY, _with_long_cell),
    }
    return {
        name: (
            _changed(clean, name.replace(" ", "-"), change),
            {"tax_in_range": rows // _EVERY} if name == "stray cells" else {},
        )
        for name, change in changes.items()
    }


def two_row_files(clean, count):
    """A folder of the first rows, and the one file that has them all."""
    folder, whole = clean.with_name(f"files-{count}"), clean.with_name(f"files-{count}.csv")
    if not whole.exists():
        folder.mkdir(exist_ok=True)
        with clean.open("rb") as lines:
            header, *rows = islice(lines, 2 * count + 1)
        for number in range(count):
            pair = rows[2 * number : 2 * number + 2]
            (folder / f"{number:05}.csv").write_bytes(b"".join([header, *pair]))
        whole.write_bytes(b"".join([header, *rows]))
    return folder, whole


def report(options, table, check, violation_counts):
    """`check` makes IncQL's command for a path, and `violation_counts` reads what one prints."""

    def contest(clean, others):
        """`others` has commands, each with its further violations. The SQL reads `clean`."""
        planted = data.planted_counts(clean)

        def verify(name, printed):
            right = planted | (others[name][1] if name in others else {})
            if {key: n for key, n in violation_counts(printed).items() if n} != right:
                raise SystemExit(f"{name} has wrong counts beside {clean.name}: {printed[:2000]}")

        commands = {name: command for name, (command, _) in others.items()}
        return in_turns({"sql": [*BY_HAND, clean], **commands}, options.rounds, verify)

    def show(results):
        sql = results.pop("sql")
        for name, result in results.items():
            print(
                f"| {name} | {result} | {result.cpu_seconds:.1f} | {sql.seconds:.2f} |", flush=True
            )

    print("| Work | Ratio to the tuned SQL (peak MiB) | CPU seconds | The SQL's seconds |")
    print("| --- | --- | --- | --- |")
    rows = round(1_000_000 * options.scale)
    clean = data.as_csv(table, rows)
    works = {f"{rows:,} rows of CSV": (check(clean), {})}
    for name, (path, more) in untidy(clean, rows).items():
        works[f"The same with {name}"] = check(path), more
    show(contest(clean, works))
    lines = data.as_json_lines(table, rows)
    show(contest(lines, {f"{rows:,} JSON Lines": (check(lines), {})}))
    count = round(5_000 * options.scale)
    folder, whole = two_row_files(clean, count)
    name = f"{count:,} two-row CSV files, against the SQL on one file of their rows"
    show(contest(whole, {name: (check(folder), {})}))
    large = data.as_csv(data.lineitem(options.folder, options.scale * 1.7), rows * 10)
    works = {
        f"{rows * 10:,} rows of CSV": (check(large), {}),
        "The same with `--memory-limit 500MB`": (check(large, "--memory-limit", "500MB"), {}),
    }
    show(contest(large, works))
    print()
