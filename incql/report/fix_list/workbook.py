"""What the workbook says: a summary, and for each relation the rows to fix."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_col_to_name

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.enums import Shape
from incql.checks.gate import FailOn, gate
from incql.checks.observation import Violation
from incql.checks.observations import Observations
from incql.ir.diagnostics import Severity, warning
from incql.ir.printing import counted
from incql.ir.relations import Filter, Limit, Scan, Sort, nodes, sources_in
from incql.ir.sources import FileSource
from incql.ir.tables import LoadedTable, Place
from incql.outputs.files import replacing
from incql.report.fix_list.findings import Fault, Problem, RowToFix, rows_to_fix
from incql.report.fix_list.plain_words import figure_sentence, schema_sentence
from incql.report.fix_list.sheets import Book, Cell, Worksheet
from incql.report.outline import Outline
from incql.report.titles import titles
from incql.report.wording import headline
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.runtime.violation_file import StagedRows, staged_violations

# What a sheet holds, less its head and a closing line.
SHEET_ROWS = 1_048_576 - 2
_ROWS_FOR_WIDTHS = 200
_SUMMARY = {
    "Data": 20,
    "Result": 16,
    "Rows": 9,
    "What is wrong": 62,
    "What to do": 42,
    "Rule": 42,
}


def _must_fix(problem: Problem) -> bool:
    assertion = problem.entry.observation.assertion
    return problem.entry.fails_gate or assertion.mode == "quarantine"


def _source_of(run: Run, task: Task) -> LoadedTable | None:
    """The table whose own columns the task's relation has."""
    if task.check is None:
        return None
    *steps, scan = nodes(task.check.frames[0].plan)
    is_plain = all(isinstance(step, Filter | Sort | Limit) for step in steps)
    table = run.tables.get(scan.source) if is_plain and isinstance(scan, Scan) else None
    return table if isinstance(table, LoadedTable) else None


def _data_name(run: Run, problem: Problem) -> str:
    """Who keeps a file knows it by its own name, and not by the one that a script gives it."""
    task = problem.task
    has_its_rows = all(each.position is not None for each in task.relations)
    match sources_in(each.plan for each in task.check.frames) if task.check else []:
        case [FileSource() as file] if has_its_rows:
            sheet = dict(file.options).get("sheet")
            return run.shown(file.label) + (f" ({sheet})" if isinstance(sheet, str) else "")
    return problem.entry.relation_and_table


def _column_letters(table: LoadedTable | None) -> dict[str, str]:
    """Those of one sheet. Several files may each have a column in another place."""
    first = table.detected.get("first_column") if table and not table.files else None
    if table is None or not isinstance(first, int):
        return {}
    return {each.name: xl_col_to_name(at) for at, each in enumerate(table.columns, first - 1)}


def _number(place: Place) -> int | None:
    return place.line if place.line is not None else None if place.row is None else place.row + 1


def _ended(text: str) -> str:
    return text if text.endswith(("?", ".")) else f"{text}."


def _advice(faults: Sequence[Fault]) -> str:
    return "\n".join(dict.fromkeys(filter(None, (each.problem.entry.advice for each in faults))))


def _write_rows(
    run: Run, book: Book, parts: Mapping[Problem, StagedRows]
) -> tuple[str, int] | None:
    """Gives the sheet's name and its number of rows, unless the checks point to none."""
    first_problem, names = next(iter(parts)), next(iter(parts.values())).names
    found = rows_to_fix(parts, SHEET_ROWS, run.deadline.refuse_if_passed)
    opening = list(islice(found, min(_ROWS_FOR_WIDTHS, SHEET_ROWS)))
    if not opening:
        return None
    letters, start = _column_letters(_source_of(run, first_problem.task)), opening[0].place
    has_files = any(relation.files for relation in first_problem.task.relations)
    has_advice = any(problem.entry.advice for problem in parts)
    unit = "Line" if start.line is not None and not letters else "Row"
    heads = {"File": 28 * has_files, unit: 8 * (_number(start) is not None)}
    heads |= {"Cell": 10 * bool(letters), "What is wrong": 58, "What to do": 36 * has_advice}
    heads = {head: width for head, width in heads.items() if width}
    widths = (
        min(max(len(name) + 4, *(len(row.cells[at] or "") + 2 for row in opening)), 40)
        for at, name in enumerate(names)
    )
    label = re.split(r"[/\\]", _data_name(run, first_problem).rstrip("/\\"))[-1]
    sheet = book.sheet(label, [*heads.values(), *widths])
    sheet.start_table([*((h, "head") for h in heads), *((name, "data head") for name in names)])

    def cells_of(row: RowToFix) -> Iterator[Cell]:
        marks: dict[str, str] = {}
        for fault in sorted(row.faults, key=lambda each: _must_fix(each.problem)):
            marks |= dict.fromkeys(fault.columns, "bad" if _must_fix(fault.problem) else "doubtful")
        references = (f"{letters[n]}{row.place.line}" for n in letters if n in marks)
        own: dict[str, str | int | None] = {
            "File": row.place.file,
            unit: _number(row.place),
            "Cell": ", ".join(references),
            "What is wrong": "\n".join(dict.fromkeys(fault.sentence for fault in row.faults)),
            "What to do": _advice(row.faults),
        }
        yield from ((own[head], "words") for head in heads)
        yield from zip(row.cells, (marks.get(name, "cell") for name in names), strict=True)

    count, last = 0, start
    for row in islice(chain(opening, found), SHEET_ROWS):
        run.deadline.refuse_if_passed()
        sheet.add(cells_of(row))
        count, last = count + 1, row.place
        for fault in row.faults:
            fault.problem.listed += 1
            fault.problem.example = fault.problem.example or fault.sentence
    sheet.end_table(frozen_columns=list(heads).index("What is wrong"))
    if left_out := sum(problem.rows - problem.listed for problem in parts):
        at = "" if _number(last) is None else f" after {unit.lower()} {_number(last):,}"
        said = f"The sheet is full. {counted(left_out, 'more finding')}{at} did not fit."
        sheet.add([(said, "bad")])
    return sheet.name, count


def _finding(problem: Problem, violation: Violation) -> str:
    """An address that is no row of the relation."""
    parts = (violation.column, violation.expected, violation.observed)
    if problem.entry.observation.assertion.shape is Shape.Schema:
        return schema_sentence(*parts)
    key = ", ".join(f"{name} {value}" for name, value in (violation.key or {}).items())
    number = _number(Place(violation.row, violation.file, violation.line))
    unit = "row" if violation.line is None else "line"
    where = ", ".join(filter(None, [violation.file, f"{unit} {number}" if number else None, key]))
    if number is None:
        said = figure_sentence(problem.entry.observation.assertion.kind, *parts)
    else:
        about = f"{violation.column}: " if violation.column else ""
        said = f"{about}expected {violation.expected}; found {violation.observed or 'nothing'}."
    return f"{where}: {said}" if where else said


def _what_is_wrong(problem: Problem, sheet: str | None) -> Iterator[str]:
    """One or more lines of the summary."""
    entry, verdict = problem.entry, problem.task.verdict
    if entry.status is not Status.Failed:
        yield _ended(f"This could not be checked: {entry.gist}")
    elif problem.rows:
        said = [f"For example: {problem.example}"] if problem.example else []
        said.append(f"See the sheet {sheet}.")
        if left_out := problem.rows - problem.listed:
            said.append(f"{left_out:,} of these rows did not fit on it, and are left out.")
        if problem.bystanders:
            others = counted(problem.bystanders, "other row")
            said.append(f"Not listed: {others} of the same groups, which need no change.")
        yield " ".join(said)
    else:
        # A reader keeps more of its bad lines than a report lists.
        known = max(entry.violations, verdict.violations if verdict else [], key=len)
        yield from (_finding(problem, violation) for violation in known)
        if not known:
            yield f"The rule does not hold: {headline(entry.observation) or entry.gist}."
        elif verdict and verdict.address_count > len(known):
            yield f"{verdict.address_count - len(known):,} more are left out."


def _write_summary(
    run: Run,
    sheet: Worksheet,
    outline: Outline,
    problems: Sequence[Problem],
    sheets: Mapping[int, tuple[str, int]],
) -> None:
    observations = outline.observations
    passed = sum(each.passed for each in observations)
    rows = sum(count for _, count in sheets.values())
    is_clean = not problems and outline.gate.outcome == "passed"
    sheet.add([("Nothing to fix" if is_clean else "What to fix", "title")])
    sources = [
        label + (f" (sheet {detected['sheet']})" if "sheet" in detected else "")
        for label, detected in observations.sources.items()
    ]
    read = ", ".join(sources or dict.fromkeys(entry.relation for entry in outline.entries))
    when = f" on {observations.run.started:%Y-%m-%d at %H:%M} UTC" if observations.run else ""
    lines = [
        f"Checked{when}: {read}.",
        f"{passed:,} of {counted(len(observations), 'rule')} passed.",
    ]
    if rows:
        lines[-1] += f" The other sheets list {counted(rows, 'row')} to look at."
        lines.append("A red cell must be fixed. A yellow one is a warning.")
    if outline.gate.outcome == "errored":
        lines.append(_ended(f"This list may not be complete: {outline.gate.reasons[0]}"))
    warnings = (each for each in observations.diagnostics if each.severity is Severity.Warning)
    for line in (*lines, *(_ended(f"Warning: {each.message}") for each in warnings)):
        sheet.add([(line, "cell")])
    if problems:
        sheet.add()
        sheet.start_table([(head, "head") for head in _SUMMARY])
    for problem in problems:
        entry, name = problem.entry, sheets.get(id(problem.task.job), (None, 0))[0]
        result: Cell = ("Must be fixed", "bad") if _must_fix(problem) else ("Warning", "doubtful")
        result = result if entry.status is Status.Failed else ("Not checked", "doubtful")
        for said in _what_is_wrong(problem, name):
            words = (problem.rows or None, said, entry.advice, problem.title)
            sheet.add(
                [(_data_name(run, problem), "words"), result, *((each, "words") for each in words)]
            )


def write_fix_list(run: Run, tasks: Sequence[Task], observations: Observations, path: str) -> None:
    # A lenient gate does not make an error any less a thing to fix.
    fail_on: FailOn = "warning" if run.options.fail_on == "warning" else "error"
    outline = Outline(observations, gate(observations, fail_on, strict=run.options.strict))
    by_entry = dict(
        zip(outline.entries, zip(tasks, titles(observations), strict=True), strict=True)
    )
    problems = [
        Problem(entry, task, ": ".join(filter(None, [title.name, title.text])))
        for entry in outline.worst_first
        for task, title in [by_entry[entry]]
        if entry.status is not Status.Passed and task.selected
    ]
    failed = [problem.task for problem in problems if problem.entry.status is Status.Failed]
    with (
        replacing([path]) as [draft],
        staged_violations(run, failed, as_text=True, in_file_order=True) as staged,
        tempfile.TemporaryDirectory(prefix="incql-") as folder,
    ):
        run.progress(f"writing {path}")
        workbook = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": folder})
        workbook.use_zip64()
        book = Book(workbook)
        summary = book.sheet("Summary", list(_SUMMARY.values()))
        by_relation: dict[int, dict[Problem, StagedRows]] = {}
        for problem in (each for each in problems if each.task in staged):
            by_relation.setdefault(id(problem.task.job), {})[problem] = staged[problem.task]
        written = {job: _write_rows(run, book, parts) for job, parts in by_relation.items()}
        _write_summary(run, summary, outline, problems, {k: v for k, v in written.items() if v})
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
    if left_out := sum(problem.rows - problem.listed for problem in problems):
        said = f"{path} leaves out {counted(left_out, 'finding')}, past the size of a sheet"
        hint = "a .csv or .parquet file holds them all"
        observations.diagnostics.append(warning("violations.left_out", said, hint))
