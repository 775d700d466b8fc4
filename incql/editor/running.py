"""Running one block, in a process of its own: only that loads plug-ins and opens connections.

It reads a request as JSON, and prints the result as JSON.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Hashable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypedDict

from incql.checks.observation import QualityObservation
from incql.editor.analysis import (
    definitions_of,
    imports_among,
    origin_of,
    outer_blocks,
    parts_used,
    reach,
)
from incql.editor.project import installation_of, relations_of, run_config_for
from incql.ir.diagnostics import Severity
from incql.ir.errors import DeclarationError, IncqlError
from incql.report.wording import address_parts, headline, printable, status_counts
from incql.runtime.observing import observations_of
from incql.runtime.options import GivenTo, options_for
from incql.runtime.plugins import load_plugins
from incql.runtime.run import clock_of
from incql.runtime.stages import Request, run_stages
from incql.runtime.tasks import Job
from incql.session.session import Session, runner_of
from incql.syntax.lint import Lint
from incql.syntax.memory import LintMemory
from incql.syntax.text import Script
from incql.syntax.trees import lines_of

_ADDRESSES_SHOWN = 5
# Of the run config, beside the session's options. None of these makes the run write.
_OF_THE_RUN = ("key", "known")


class Failure(TypedDict):
    span: tuple[int, int]
    severity: str
    code: str
    message: str
    # The file, line and text of each address that has them.
    addresses: list[tuple[str, int, str]]


class BlockResult(TypedDict):
    summary: str
    has_run: bool
    failures: list[Failure]


def _failure(observation: QualityObservation, span: tuple[int, int], folder: Path) -> Failure:
    def shown(text: str) -> str:
        return printable(text.replace(f"{folder}{os.sep}", ""))

    status = observation.status.value
    listed = [
        (each, shown("  ".join(filter(None, address_parts(observation, each)))))
        for each in observation.violations[:_ADDRESSES_SHOWN]
    ]
    said = [each.message for each in observation.diagnostics if each.severity is not Severity.Info]
    said = said or [each.message for each in observation.diagnostics if status == "skipped"]
    finding = headline(observation) or next(iter(said), "")
    title = f"{observation.assertion.name} {status}" + f": {finding}" * bool(finding)
    advice = filter(None, [observation.assertion.advice])
    lines = [title, *advice, *(each for each in said if each != finding)]
    severity = {"failed": observation.severity, "errored": Severity.Error}.get(status)
    return Failure(
        span=span,
        severity=severity or (Severity.Info if status == "skipped" else Severity.Warning),
        code=status,
        message="\n".join([*map(shown, lines), *(t for each, t in listed if each.line is None)]),
        addresses=[(v.file, v.line, text) for v, text in listed if v.file and v.line is not None],
    )


def _chosen(lint: Lint, script: Script, offset: int) -> tuple[list[Job], dict[Hashable, Any]]:
    """The block's checks as the script would run them, and the item that made each."""
    blocks = outer_blocks(lint.memory.parsed(script))
    if (block := next((b for b in blocks if reach(b)[0] == offset), None)) is None:
        raise DeclarationError("there is no block here any more")
    interpreter = lint.interpreter_of(script)
    made_by, items = interpreter.made_by, [line for line in lines_of(block) if line.data == "item"]
    # A result without one of its checks could be a false pass.
    parts = list(parts_used(definitions_of(lint), script, block))
    for fault in (*interpreter.faults, *interpreter.consequences):
        at = fault.location
        is_met = any(
            each.name == at.file and start <= each.offset(at.line, at.column) <= end
            for each, (start, end) in parts
        )
        if is_met or not all(made_by.get(id(item)) for item in items):
            raise DeclarationError(f"{os.path.basename(at.file)}:{at.line}: {fault.message}")
    origins = {origin_of(each): item for item in items for each in made_by.get(id(item), ())}
    sources = interpreter.sources_of.get(id(block))
    jobs = [
        Job(job.frames, checks)
        for job in lint.program.jobs
        if (checks := tuple(each for each in job.assertions if origin_of(each) in origins))
        and (not sources or job.frames == sources)
    ]
    if not jobs:
        raise DeclarationError("the script never observes this block")
    return jobs, origins


def run_block(script: Script, unsaved: list[Script], offset: int) -> BlockResult:
    """It writes no file and records no history."""
    config = run_config_for(script.name, is_run=True)
    load_plugins(config.plugins, os.path.dirname(installation_of(script.name) or ""))
    options = {k: v for k, v in config.options.items() if k in options_for(GivenTo.SESSION)}
    with Session(**options) as session:
        runner = runner_of(session)
        relations = relations_of(session, config, is_run=True)
        lint = Lint(relations, config.params, clock_of(runner.options), LintMemory())
        lint.read_scripts(session, [script], imports_among(unsaved))
        jobs, origins = _chosen(lint, script, offset)
        more = {name: config.options.get(name) for name in _OF_THE_RUN}
        with runner.run(relations=lint.relations_by_name(), **more) as run:
            outcome = run_stages(run, Request(jobs, is_recorded=False))
            observations = observations_of(run, outcome)
    failures = []
    for task, each in zip(outcome.tasks, observations, strict=True):
        if not each.passed or any(d.severity is not Severity.Info for d in each.diagnostics):
            item = origins.get(origin_of(task.declared))
            span = script.extent(item) if item else (offset, offset + len("quality"))
            failures.append(_failure(each, span, script.folder))
    counts = status_counts(observations)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    return BlockResult(summary=summary, has_run=True, failures=failures)


def main() -> None:
    # Unwind when the server ends the run, so that queries stop and temporary files go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    request = json.load(sys.stdin.buffer)
    script, *unsaved = (
        Script(name, text, Path(folder)) for name, text, folder in request["scripts"]
    )
    try:
        with redirect_stdout(sys.stderr):
            result = run_block(script, unsaved, request["offset"])
    except IncqlError as error:
        result = BlockResult(summary=printable(str(error)), has_run=False, failures=[])
    print(f"\n{json.dumps(result)}")


if __name__ == "__main__":
    main()
