"""The formats of a report, and the one function that gives any of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from attrs import evolve

from incql.checks.gate import FailOn, gate
from incql.checks.observation import QualityObservation
from incql.checks.observations import Observations
from incql.frame.column import kind_of
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean
from incql.outputs.files import PathLike, refuse_overlap, replacing
from incql.report.format_names import EXTENSIONS, FORMATS, Format
from incql.report.outline import Outline

# Each is imported on use, so that a plain check starts fast.
_MODULES = {"text": "terminal", "html": "html_report", "json": "json_report"}


def format_of(path: PathLike) -> str:
    extension = Path(path).suffix.lower()
    if extension not in EXTENSIONS:
        raise DeclarationError(
            f"the name {path} does not tell a report's format; "
            f"end it with one of {', '.join(EXTENSIONS)}",
            code="report.format",
        )
    return EXTENSIONS[extension]


def rendered(outline: Outline, format: str) -> str:
    if format not in FORMATS:
        hint = did_you_mean(str(format), FORMATS) or f"the formats are {', '.join(FORMATS)}"
        if Path(str(format)).suffix.lower() in EXTENSIONS:
            hint = "to write a file, give it as output="
        raise DeclarationError(f"there is no format `{format}`", hint=hint, code="report.format")
    module = import_module(f"incql.report.{_MODULES.get(format, format)}")
    render: Callable[[Outline], str] = getattr(module, f"{format}_report")
    return render(outline)


def write_reports(
    outline: Outline, paths: Sequence[PathLike], hide: Callable[[str], str] = str
) -> None:
    """Write all the files, or none."""
    texts = [hide(rendered(outline, format_of(path))) for path in paths]
    with replacing(paths) as drafts:
        for draft, text in zip(drafts, texts, strict=True):
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def saved_outline(path: PathLike, fail_on: FailOn | None, strict: bool | None) -> Outline:
    """A saved run, with the gate that it had unless `fail_on` or `strict` asks for another."""
    from incql.report.saved import read_report

    saved = read_report(path)
    if fail_on is None and strict is None:
        return saved
    before = saved.gate
    judged = gate(
        saved.observations,
        fail_on or before.fail_on,
        strict=before.strict if strict is None else strict,
    )
    # What went wrong beside the checks, such as a write, stays wrong.
    has_error = any(each.severity == "error" for each in saved.observations.diagnostics)
    if before.outcome == "errored" and (has_error or judged.strict or not before.strict):
        judged = evolve(judged, outcome="errored", reasons=saved.gate.reasons)
    return evolve(saved, gate=judged)


def _files_read(observations: Observations) -> list[str]:
    named = {
        *observations.sources,
        *(o.target.relation for o in observations),
        *(o.assertion.location.file for o in observations if o.assertion.location),
        *(violation.file for o in observations for violation in o.violations),
    }
    return [name for name in named if name and os.path.isfile(name)]


def _paths(output: Any) -> list[PathLike]:
    is_several = isinstance(output, Iterable) and not isinstance(output, str | bytes)
    paths: list[Any] = list(output) if is_several else [] if output is None else [output]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise DeclarationError(f"output takes a path or a list of them, not {kind_of(path)}")
    return paths


def render_report(
    observations: Iterable[QualityObservation] | PathLike,
    format: Format = "text",
    *,
    output: PathLike | Iterable[PathLike] = (),
    fail_on: FailOn | None = None,
    strict: bool | None = None,
) -> str:
    """The report of a run, or of a saved JSON report, in one format.

    `format` is text, json, junit, sarif, markdown, github or html. Each file of `output` is
    written too, in the format that its extension names. `fail_on` and `strict` are as for
    `gate`.
    """
    if isinstance(observations, str | os.PathLike):
        outline, inputs = saved_outline(observations, fail_on, strict), [os.fspath(observations)]
    else:
        listed = observations if isinstance(observations, Iterable) else [observations]
        run = listed if isinstance(listed, Observations) else Observations(listed)
        outline, inputs = Outline(run, gate(run, fail_on or "error", strict=bool(strict))), []
    paths = _paths(output)
    refuse_overlap(paths, [*inputs, *_files_read(outline.observations)])
    text = rendered(outline, format)
    write_reports(outline, paths)
    return text
