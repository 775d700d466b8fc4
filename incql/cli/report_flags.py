"""The flags that choose the gate and the reports."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from incql.checks.gate import FAIL_ON
from incql.cli.console import (
    error_text,
    say,
    show,
    wants_colour,
    without_passwords,
    without_quoted_passwords,
)
from incql.cli.flags import Flags
from incql.cli.option_flags import flags_for, options_in
from incql.cli.run_config import fill_from_run_config
from incql.report.format_names import FORMATS
from incql.runtime.options import GivenTo, Options

if TYPE_CHECKING:
    from incql.checks.gate import GateResult
    from incql.checks.observations import Observations
    from incql.ir.diagnostics import ExecutionDiagnostic
    from incql.report.outline import Outline
    from incql.runtime.options import RunOptions

FORMAT_FLAGS = (
    click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS),
        default="text",
        help="What goes to standard output.",
    ),
    click.option(
        "--output",
        "report_paths",
        metavar="FILE",
        multiple=True,
        type=click.Path(readable=False),
        help="Also write a report: .html, .json, .md, .sarif, .txt or .xml (JUnit). Repeatable.",
    ),
)
REPORT_FLAGS = (*flags_for(GivenTo.GATE), *FORMAT_FLAGS, *flags_for(GivenTo.REPORT))
# What marks the two reports whose extensions a data file may have too.
_JSON_START, _TEXT_END = b'{\n  "format_version": ', b" (exit code "
_REPORTING = "incql.reporting"


class Reporter:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._started = time.perf_counter()
        # The command's inputs and its other outputs, once it knows them.
        self._taken: tuple[Sequence[str], Sequence[str]] | None = None
        self._has_reported = False

    @property
    def _format(self) -> str:
        return str(self._flags["output_format"])

    @property
    def _paths(self) -> Sequence[str]:
        return tuple(self._flags.get("report_paths") or ())

    def refuse_overwriting(self, inputs: Sequence[str], outputs: Sequence[str] = ()) -> None:
        """Call it before any work, with the command's inputs and its outputs other than reports."""
        from incql.outputs.files import refuse_overlap

        if (known := self._flags.get("known")) is not None:
            inputs = [*inputs, known]
        if (history := self._flags.get("history")) is not None:
            from incql.history.database import HistoryError, sqlite_path

            with suppress(HistoryError):  # The run reports it, beside its verdicts.
                inputs = [*inputs, *filter(None, [sqlite_path(history)])]
        self._taken = (inputs, outputs)
        refuse_overlap([*outputs, *self._paths], inputs)

    def refuse_unknown_formats(self) -> None:
        from incql.report.formats import format_of

        for path in self._paths:
            format_of(path)
        Options(**options_in(self._flags, GivenTo.REPORT))

    def check_options(self) -> RunOptions:
        """Those that were given, and what the reports need of the run."""
        from incql.report.formats import format_of

        formats = {self._format, *map(format_of, self._paths)}
        implied = {"whole_rows": True} if "html" in formats else {}
        options: RunOptions = implied | options_in(self._flags, GivenTo.CHECKS)
        return options

    def report(self, observations: Observations, gate: GateResult) -> int:
        """Show the run, and give its exit code."""
        from incql.report.outline import Outline

        return self.draw(Outline(observations, gate, time.perf_counter() - self._started))

    def draw(self, outline: Outline) -> int:
        from incql.report.formats import rendered
        from incql.report.terminal import text_report

        # A terminal would show the reason twice, since the text has it.
        is_said = self._format == "text" and sys.stdout.isatty()
        outline = _written(outline, self._paths)
        is_text = self._format == "text"
        text = text_report(outline, colour=wants_colour()) if is_text else None
        show(text or rendered(outline, self._format))
        self._has_reported = True
        if outline.gate.outcome == "errored" and outline.gate.reasons and not is_said:
            say(outline.gate.reasons[0])
        self._notify(outline)
        return outline.gate.exit_code

    def _notify(self, outline: Outline) -> None:
        """It comes after the reports, and its failure changes no exit code."""
        if not self._flags.get("notify"):
            return
        from incql.ir.errors import IncqlError
        from incql.report.alerts import alert_body, is_news, post

        if not is_news(outline):
            return
        try:
            options = Options(**options_in(self._flags, GivenTo.REPORT))
            url = str(options.notify)
            body = alert_body(outline, url, options.notify_format)
            post(url, without_quoted_passwords(body))
        except IncqlError as error:
            say(f"the alert was not sent: {error}")

    def report_error(self, error: BaseException) -> None:
        """Say in every report that the run ended early, so that no earlier pass stays in place."""
        from attrs import evolve

        from incql.checks.gate import GateResult
        from incql.checks.observations import Observations
        from incql.ir.diagnostics import failure
        from incql.ir.errors import IncqlError
        from incql.report.formats import rendered
        from incql.report.outline import Outline

        if self._has_reported:
            return
        known = (
            error.diagnostic() if isinstance(error, IncqlError) else failure(IncqlError.code, "")
        )
        hint = known.hint and without_passwords(known.hint)
        cause = evolve(known, message=error_text(error), hint=hint)
        nothing = Outline(Observations(), GateResult("errored", self._flags["fail_on"] or "error"))
        outline = _errored(nothing, cause)
        for path in self._paths:
            try:
                if self._may_replace(path):
                    _write_or_remove(outline, path)
                else:
                    say(f"{path} is left as it is, since it may be an input")
            except IncqlError as refusal:
                if str(refusal) != str(error):
                    say(str(refusal))
        if self._format != "text":
            show(rendered(outline, self._format))
        self._notify(outline)

    def _may_replace(self, path: str) -> bool:
        from incql.outputs.files import refuse_overlap

        if self._taken is not None:
            inputs, outputs = self._taken
            refuse_overlap([path], [*inputs, *outputs])
            return True
        # A script that could not be read has not told what it reads.
        given = (value for name, value in self._flags.items() if name != "report_paths")
        refuse_overlap([path], [text for text in _texts(list(given)) if os.path.isfile(text)])
        return not _may_be_data(path)


def _write_or_remove(outline: Outline, path: str) -> None:
    """An earlier report that cannot be replaced, as on a full disk, must not pass for this one."""
    from incql.ir.errors import SourceError
    from incql.report.formats import write_reports

    try:
        write_reports(outline, [path], without_quoted_passwords)
    except SourceError:
        if os.path.isfile(path):
            with suppress(OSError):
                os.truncate(path, 0)  # It may lie in a folder that cannot be changed.
            with suppress(OSError):
                os.unlink(path)
        raise


def _written(outline: Outline, paths: Sequence[str]) -> Outline:
    """A file that cannot be written makes the run an error, and the other files say so."""
    from incql.ir.errors import SourceError

    for path in paths:
        try:
            _write_or_remove(outline, path)
        except SourceError as error:
            others = [other for other in paths if other != path]
            return _written(_errored(outline, error.diagnostic()), others)
    return outline


def _errored(outline: Outline, cause: ExecutionDiagnostic) -> Outline:
    from attrs import evolve

    from incql.checks.observations import Observations

    run, reasons = outline.observations, (cause.message, *outline.gate.reasons)
    return evolve(
        outline,
        observations=Observations(
            run, run.executions, [*run.diagnostics, cause], run.sources, run.run
        ),
        gate=evolve(outline.gate, outcome="errored", reasons=reasons),
    )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _may_be_data(path: str) -> bool:
    """Whether a reader would take the file, and it is not an earlier report."""
    if not path.lower().endswith((".json", ".txt")) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(len(_JSON_START))
            file.seek(max(0, os.path.getsize(path) - 20))
            return start not in (b"", _JSON_START) and _TEXT_END not in file.read()
    except OSError:
        return True


def report_bad_arguments(command: click.Command, words: Sequence[str], error: Exception) -> None:
    """Give the reports that the words ask for, though the command never started."""
    has_started = _REPORTING in click.get_current_context().meta
    if has_started or "report_paths" not in (parameter.name for parameter in command.params):
        return
    lenient = click.Context(command, resilient_parsing=True, ignore_unknown_options=True)
    flags, rest, _ = command.make_parser(lenient).parse_args(list(words))
    output_format, fail_on = flags.get("output_format"), flags.get("fail_on")
    flags |= {
        "output_format": output_format if output_format in FORMATS else "text",
        "fail_on": fail_on if fail_on in FAIL_ON else None,
        "rest": rest,
    }
    Reporter(flags).report_error(error)


@contextmanager
def reporting(flags: Flags) -> Iterator[Reporter]:
    """An error that ends the run early still gives its reports."""
    reporter = Reporter(flags)
    click.get_current_context().meta[_REPORTING] = True
    try:
        if "suite" in flags:
            fill_from_run_config(flags)
        reporter.refuse_unknown_formats()
        yield reporter
    except (click.Abort, click.exceptions.Exit):
        raise
    except (Exception, KeyboardInterrupt) as error:
        reporter.report_error(error)
        raise
