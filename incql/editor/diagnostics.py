"""The faults of `lint` on the words that they are about, with a fix where a name is close."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from lsprotocol import types as lsp

from incql.editor.analysis import Analysis, parts_used
from incql.editor.completion import field_spelling
from incql.editor.cursor import tokens_between
from incql.editor.positions import Positions, Span, span_of
from incql.ir.errors import IncqlError
from incql.ir.names import nearest, suggestion_in
from incql.ir.printing import quote
from incql.syntax.extents import closed_end, unit_end
from incql.syntax.lint import Fault
from incql.syntax.parser import line_tokens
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
        # A string may as well be a value that is spelled like the column.
        strings = [word for word in words if word.token.type == "STRING"]
        words = [word for word in words if word.is_field] + strings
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
        self._is_guess: dict[tuple[int, bool], bool] = {}

    def _whole(self, script: Script, fault: Fault) -> Span:
        assert fault.location is not None
        start, end = span_of(script, fault.location)
        if not fault.code.startswith(("syntax.", "limit.nesting")):
            return start, closed_end(script.text, start, end)
        if script.text[start:end] not in ("\n", ""):
            return start, end
        # A line end has no width to mark, so the token before it stands in.
        for line_start in reversed(script.line_starts[: fault.location.line]):
            if tokens := line_tokens(script.text, line_start, 1)[:-1]:
                return tokens[-1].start_pos or 0, tokens[-1].end_pos or 0
        return start, end

    def _of_relation(self, offset: int) -> Iterator[tuple[Script, Span]]:
        """The FROM of the block there, and then the statements that it builds on."""
        if source := self._analysis.source_at(offset):
            yield from parts_used(self._analysis.definitions, self._script, source)

    def _places(self, fault: Fault, script: Script) -> Iterator[tuple[Script, Span]]:
        """Where its word may stand. The first is the place if none has it."""
        whole = self._whole(script, fault)
        user = fault.relations and fault.assertion and self._analysis.user_of(fault.assertion)
        if not user and script is not self._script:
            yield script, whole
            return
        # A rule may be sound, and only not fit this call or this relation.
        first = self._script.extent(user) if user else whole
        if fault.is_of_relation:
            yield from self._of_relation(first[0])
        yield self._script, first
        starts = self._analysis.parsed.starts
        start = starts[bisect_right(starts, whole[0]) - 1] if starts else 0
        if user:
            yield script, whole
        elif fault.relations:
            yield script, (start, unit_end(script.text, start, Bracket.BRACE_BLOCK))
        elif fault.code == "call.arguments" or "did you mean" in fault.message:
            # A method's fault is placed on its name, and a keyword's on the word after it.
            yield script, (start, unit_end(script.text, start, None))
        if fault.relations and not fault.is_of_relation:
            yield from self._of_relation(first[0])

    def _severity(self, fault: Fault) -> Severity:
        key = id(fault.relations), (for_names := fault.code == "column.unknown")
        if fault.relations and key not in self._is_guess:
            is_partial = self._analysis.is_partly_seen(fault.relations, for_names=for_names)
            self._is_guess[key] = is_partial
        is_warning = fault.code in _WARNINGS or self._is_guess.get(key)
        return Severity.Warning if is_warning else Severity.Error

    def _import_of(self, script: Script) -> Span:
        """The line that imports it, or else the first import, which may lead to it."""
        statements: list[Any] = self._analysis.parsed.tree.children
        imports = [each for each in statements if each.data == "import_file"]
        own = (each for each in imports if os.path.basename(script.name) in each.children[1])
        found = next(own, imports[0] if imports else None)
        return self._script.extent(found) if found else (0, 0)

    def marked(self, fault: Fault) -> Marked:
        scripts, positions = self._analysis.lint.program.scripts, self._positions
        message, span, fix, related = fault.message, (0, 0), None, []
        if fault.location is not None:
            places = self._places(fault, scripts[fault.location.file])
            script, span = first = next(places)
            word = None
            for each, part in chain([first], places):
                if word := _blamed(fault, each, part):
                    script, span = each, (word.token.start_pos, word.token.end_pos)
                    break
            if script is not self._script:
                there = positions.of(script).location(*span)
                related.append(lsp.DiagnosticRelatedInformation(there, message))
                line = there.range.start.line + 1
                message = f"{os.path.basename(script.name)}:{line}: {message}"
                span = first[1] if first[0] is self._script else self._import_of(script)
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
    """Those that the analysis has found so far."""
    faults = analysis.lint.faults
    if error := analysis.project.error:
        faults.insert(0, Fault(str(error), str(error), error.code))
    return list(map(_Marker(analysis, positions).marked, faults))
