"""Hover and signature help."""

from __future__ import annotations

import re

from lsprotocol import types as lsp

from incql.editor.analysis import Analysis
from incql.editor.callees import Callee, comment_above, find_callee, relation_at
from incql.editor.cursor import Cursor
from incql.editor.positions import Positions
from incql.frame.lazy import LazyFrame
from incql.ir.printing import shortened
from incql.report.wording import printable

_COLUMNS_SHOWN, _LINES_SHOWN = 30, 8
_FIRST_ROWS = "The types are those of the first rows or files; a run reads them all."
_KEYWORDS = {
    "quality": "A block of checks, one on each line.",
    "from": "The relation that the block checks. With none, it checks DATA.",
    "expect": "Observe the check and report it. That is the default.",
    "require": "A failure of this check counts under every `--fail-on` but `never`.",
    "warn": "A failure of this check is a warning.",
    "quarantine": "A split sets aside the rows that violate this check.",
    "where": "Check only the rows where the condition is true.",
    "group": "Check each group on its own.",
    "for": "Make one check for each value of a list, or each of `columns(…)`.",
    "as": "The name that reports give the check.",
}


def _code(text: str) -> str:
    """The fence is longer than any run of backticks in the user's text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}incql\n{text}\n{fence}"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", text)


def _markdown(*parts: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n".join(filter(None, parts)))


def _meaning(callee: Callee) -> str:
    return _plain(callee.meaning) if callee.sort == "rule" else callee.meaning


def _of_column(analysis: Analysis, cursor: Cursor) -> list[str]:
    frame = relation_at(analysis, cursor)
    text = f"{cursor.receiver or ''}.{cursor.word}"
    if (of := analysis.type_of(analysis.value_of(text), frame)) is None:
        return []
    assert isinstance(frame, LazyFrame)
    doubt = _FIRST_ROWS * analysis.is_partly_seen([frame])
    return [_code(f"{text}: {of}"), f"A column of {_plain(frame.label)}.", doubt]


def _of_name(analysis: Analysis, name: str) -> list[str]:
    parts = []
    if defined := analysis.definitions.get(name):
        written = defined.script.written(defined.statement)
        lines = [shortened(line, 200) for line in written.split("\n")]
        lines[_LINES_SHOWN:] = ["    …"] * (len(lines) > _LINES_SHOWN)
        parts += [_code("\n".join(lines)), _plain(comment_above(defined))]
    if columns := analysis.columns_of(frame := analysis.value_of(name)):
        assert isinstance(frame, LazyFrame)
        listed = [printable(f"{each.name}: {each.type}") for each in columns[:_COLUMNS_SHOWN]]
        more = len(columns) - _COLUMNS_SHOWN
        listed += [f"# and {more:,} more"] * (more > 0)
        parts += [_code("\n".join(listed)), _FIRST_ROWS * analysis.is_partly_seen([frame])]
    return parts


def _said(analysis: Analysis, cursor: Cursor) -> list[str]:
    word, following = str(cursor.word), cursor.following.value
    if following == "(" and (callee := find_callee(analysis, word, cursor.receiver)):
        return [_code(callee.label), _meaning(callee)]
    if cursor.after_dot:
        return _of_column(analysis, cursor)
    if following == "=" and cursor.calls:
        call = cursor.calls[0]
        callee = find_callee(analysis, call.name, call.receiver)
        names = [each.name for each in callee.parameters] if callee else []
        if callee is None or word not in names:
            return []
        spelled = callee.spelled_parameters[names.index(word)]
        return [_code(f"{callee.name}({spelled})"), callee.help(word), _meaning(callee)]
    if cursor.in_text or word in cursor.local_names:
        return []
    if word.lower() in _KEYWORDS and word in (word.lower(), word.upper()):
        return [] if cursor.query_source is not None else [_KEYWORDS[word.lower()]]
    return _of_name(analysis, word)


def hover(analysis: Analysis, positions: Positions, offset: int) -> lsp.Hover | None:
    cursor = Cursor.on_word(analysis, offset)
    if cursor.word is None or not (parts := _said(analysis, cursor)):
        return None
    return lsp.Hover(_markdown(*parts), positions.range(cursor.start, cursor.end))


def signature_help(analysis: Analysis, offset: int) -> lsp.SignatureHelp | None:
    cursor = Cursor(analysis, offset)
    for call in () if cursor.in_comment else cursor.calls[:1]:
        if (callee := find_callee(analysis, call.name, call.receiver)) is None:
            return None
        parameters, start = [], len(callee.name) + 1
        for parameter, spelled in zip(callee.parameters, callee.spelled_parameters, strict=True):
            end = start + len(spelled.encode("utf-16-le", "replace")) // 2
            said = callee.help(parameter.name)
            parameters.append(
                lsp.ParameterInformation((start, end), _markdown(said) if said else None)
            )
            start = end + len(", ")
        current = callee.parameter_at(call)
        # An index past the last marks none.
        active = callee.parameters.index(current) if current else len(parameters)
        meaning = _markdown(_meaning(callee))
        signature = lsp.SignatureInformation(callee.label, meaning, parameters, active)
        return lsp.SignatureHelp([signature], 0, active)
    return None
