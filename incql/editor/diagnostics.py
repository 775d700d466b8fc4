"""The faults of `lint` on the words that they are about, with a fix where a name is close."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from lsprotocol import types as lsp

from incql.editor.analysis import Analysis, extent, lines_of, parts_used
from incql.editor.completion import field_spelling
from incql.editor.cursor import tokens_between
from incql.editor.positions import Positions, Span, span_of
from incql.ir.errors import IncqlError
from incql.ir.names import nearest, suggestion_in
from incql.ir.printing import quote
from incql.syntax.extents import closed_end, unit_end
from incql.syntax.lint import Fault
from incql.syntax.postlexer import Bracket
from incql.syntax.text import Script
from incql.syntax.values import word_or_string

Severity = lsp.DiagnosticSeverity
_WARNINGS = ("name.unused", "check.repeated")
_ABOUT_A_NAME = ("name.unknown", "column.unknown", "column.ambiguous", "source.not_found")
_NO_SUCH_CHECK = "there is no check or function"


class Marked(NamedTuple):
    diagnostic: lsp.Diagnostic
    fix: lsp.TextEdit | None = None


class _Word(NamedTuple):
    token: Any
    text: str
    is_field: bool


def _words(script: Script, span: Span) -> Iterator[_Word]:
    previous = None
    for token in tokens_between(script, span[0], span[1] - 1):
        if token.type in ("NAME", "STRING"):
            try:
                yield _Word(token, word_or_string(token), previous == ".")
            except IncqlError:
                continue
        previous = token.value


def _relation_spans(analysis: Analysis, offset: int) -> Iterator[tuple[Script, Span]]:
    """The FROM of the block there, and then the statements that it builds on."""
    firsts = [line for block in analysis.blocks_at(offset) for line in lines_of(block)[:1]]
    for source in [line for line in firsts if line.data == "source"][:1]:
        yield from parts_used(analysis.lint, analysis.script, source)


def _blamed(fault: Fault, script: Script, span: Span) -> _Word | None:
    """The word of that part which the message calls wrong."""
    said, close = fault.message.partition("; ")[0], suggestion_in(fault.message)
    if fault.code not in _ABOUT_A_NAME and close is None:
        return None
    words = [word for word in _words(script, span) if word.text != close]
    if fault.code == "source.not_found":
        named = (word for word in words if word.token.type == "STRING")
        return next((w for w in named if os.path.normpath(w.text) in said or "${" in w.text), None)
    if fault.code.startswith("column."):
        words = [word for word in words if word.is_field or word.token.type == "STRING"]
    quoted = [w for w in words if f"`{w.text}`" in said or f"not {quote(w.text)}" in said]
    if fault.code in _ABOUT_A_NAME or close is None:
        return next(iter(quoted), None)
    alike = (word for word in (*quoted, *words) if nearest(word.text, [close]))
    return next(alike, None)


def _respelled(word: _Word, close: str, code: str) -> str:
    if code == "source.not_found":
        return quote(word.text.removesuffix(os.path.basename(word.text)) + close)
    if word.is_field:
        return field_spelling(close)
    return quote(close) if word.token.type == "STRING" else close


class _Marker:
    def __init__(self, analysis: Analysis, positions: Positions) -> None:
        self._analysis, self._positions = analysis, positions
        self._script = analysis.script

    def _whole(self, script: Script, fault: Fault) -> Span:
        assert fault.location is not None
        start, end = span_of(script, fault.location)
        if fault.code.startswith(("syntax.", "limit.nesting")):
            # A line end has no width to mark.
            is_at_end = script.text[start:end] in ("\n", "")
            code = script.text[:start].rstrip() if is_at_end else ""
            return (max(len(code) - 1, 0), len(code)) if is_at_end else (start, end)
        return start, closed_end(script.text, start, end)

    def _places(self, fault: Fault, script: Script) -> list[tuple[Script, Span]]:
        """Where its word may stand. The first is the place if none has it."""
        whole = self._whole(script, fault)
        if (
            fault.relations
            and fault.assertion
            and (user := self._analysis.user_of(fault.assertion))
        ):
            # The rule may be sound, and only not fit this call or this relation.
            used = extent(self._script, user)
            own = [(self._script, used), (script, whole)]
            of_relation = list(_relation_spans(self._analysis, used[0]))
            return of_relation + own if fault.is_of_relation else own + of_relation
        if script is not self._script:
            return [(script, whole)]
        starts = self._analysis.parsed.starts
        start = starts[bisect_right(starts, whole[0]) - 1] if starts else 0
        if fault.relations:
            unit = (start, unit_end(script.text, start, Bracket.BRACE_BLOCK))
            own = [(script, whole), (script, unit)]
            of_relation = list(_relation_spans(self._analysis, whole[0]))
            return of_relation + own if fault.is_of_relation else own + of_relation
        if fault.code == "call.arguments" or "did you mean" in fault.message:
            # A method's fault is placed on its name, and a keyword's on the word after it.
            return [(script, whole), (script, (start, unit_end(script.text, start, None)))]
        return [(script, whole)]

    def _severity(self, fault: Fault) -> Severity:
        for_names = fault.code == "column.unknown"
        is_guess = fault.relations and self._analysis.is_partly_seen(
            fault.relations, for_names=for_names
        )
        return Severity.Warning if fault.code in _WARNINGS or is_guess else Severity.Error

    def _import_of(self, script: Script) -> Span:
        """The line that imports it, or else the first import, which may lead to it."""
        statements: list[Any] = self._analysis.parsed.tree.children
        imports = [each for each in statements if each.data == "import_file"]
        own = (each for each in imports if os.path.basename(script.name) in each.children[1])
        found = next(own, imports[0] if imports else None)
        return extent(self._script, found) if found else (0, 0)

    def marked(self, fault: Fault) -> Marked:
        scripts, positions = self._analysis.lint.program.scripts, self._positions
        message, span, fix, related = fault.message, (0, 0), None, []
        if fault.location is not None:
            places = self._places(fault, scripts[fault.location.file])
            (script, span), word = places[0], None
            for each, part in places:
                if word := _blamed(fault, each, part):
                    script, span = each, (word.token.start_pos, word.token.end_pos)
                    break
            if script is not self._script:
                there = positions.of(script).location(*span)
                related.append(lsp.DiagnosticRelatedInformation(there, message))
                line = there.range.start.line + 1
                message = f"{os.path.basename(script.name)}:{line}: {message}"
                span = places[0][1] if places[0][0] is self._script else self._import_of(script)
            elif word and (close := suggestion_in(message)) and "${" not in word.text:
                fix = lsp.TextEdit(positions.range(*span), _respelled(word, close, fault.code))
        if (at := fault.earlier) is not None:
            there = positions.of(scripts[at.file]).location(*span_of(scripts[at.file], at))
            related.append(lsp.DiagnosticRelatedInformation(there, "the same check"))
        severity = self._severity(fault)
        if message.startswith(_NO_SUCH_CHECK) and self._analysis.project.config.plugins:
            severity = Severity.Information
            message = f"{message.partition('; ')[0]} built in; plug-ins are loaded only by a run"
        diagnostic = lsp.Diagnostic(
            positions.range(*span),
            message.replace(f"{self._script.folder}{os.sep}", ""),
            severity,
            fault.code,
            source="incql",
            tags=[lsp.DiagnosticTag.Unnecessary] if fault.code in _WARNINGS else None,
            related_information=related or None,
        )
        return Marked(diagnostic, fix)


def marked_faults(analysis: Analysis, positions: Positions) -> list[Marked]:
    faults = list(analysis.faults)
    if error := analysis.project.error:
        faults.insert(0, Fault(str(error), str(error), error.code))
    return list(map(_Marker(analysis, positions).marked, faults))
