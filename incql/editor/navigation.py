"""Going to a definition, and a script's outline."""

from __future__ import annotations

import os
from typing import Any

from lsprotocol import types as lsp

from incql.editor.analysis import Analysis, reach
from incql.editor.cursor import Cursor
from incql.editor.positions import Positions
from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError
from incql.ir.printing import shortened
from incql.syntax.ledger import Block
from incql.syntax.scope import PLACEHOLDER
from incql.syntax.text import Script
from incql.syntax.trees import Node, defined_name, first_token, lines_of
from incql.syntax.values import word_or_string

Kind = lsp.SymbolKind
_KINDS = {"parameter": Kind.Constant, "rule": Kind.Function, "import_file": Kind.Module}
_NAME_LENGTH = 80


def _name_in_text(cursor: Cursor) -> str:
    """A string may name a relation, or a parameter as `${param.name}`."""
    for found in PLACEHOLDER.finditer(cursor.word):
        if found.start() <= cursor.offset - cursor.start < found.end():
            return str(found[1])
    return str(cursor.word[1:-1])


def definition(analysis: Analysis, positions: Positions, offset: int) -> lsp.Location | None:
    cursor = Cursor.on_word(analysis, offset)
    if cursor.word is None or cursor.after_dot:
        return None
    if cursor.word.type == "STRING" and [each.lower() for each in cursor.before] == ["import"]:
        try:
            path = analysis.interpreter.path_of(word_or_string(cursor.word))
        except IncqlError:
            return None
        return positions.of(Script(path, "")).location(0, 0) if os.path.isfile(path) else None
    name = _name_in_text(cursor) if cursor.in_text else str(cursor.word)
    if cursor.following.value == "=" and cursor.calls:
        return None
    for token in () if cursor.in_text else cursor.local_names:
        if token == name:
            return positions.location(token.start_pos, token.end_pos)
    if (found := analysis.definitions.get(name)) is None:
        return None
    is_text_alone = cursor.in_text and "${" not in cursor.word
    if is_text_alone and not isinstance(analysis.value_of(name), LazyFrame):
        return None
    return positions.of(found.script).location(found.name.start_pos or 0, found.name.end_pos or 0)


def _brief(text: str) -> str:
    return shortened(" ".join(text.split()), _NAME_LENGTH)


def _item_symbol(positions: Positions, item: Any) -> lsp.DocumentSymbol:
    script = positions.script
    text, whole = _brief(script.written(item)), positions.range(*script.extent(item))
    if (alias := item.children[-1]) is None:
        return lsp.DocumentSymbol(text, Kind.Property, whole, whole)
    name = alias.children[1]
    label = (name[1:-1] if name.type == "STRING" else str(name)).strip()
    return lsp.DocumentSymbol(label or text, Kind.Property, whole, whole, text)


def outline(analysis: Analysis, positions: Positions) -> list[lsp.DocumentSymbol]:
    script, outer, symbols = analysis.script, list(analysis.outer_blocks), []
    statements: list[Any] = analysis.parsed.tree.children
    for statement in statements:
        start, end = script.extent(statement)
        blocks: list[Node] = [statement.children[-1]] if statement.data == "rule" else []
        while outer and reach(outer[0])[0] <= end:
            blocks += [block for block in [outer.pop(0)] if reach(block)[0] >= start]
        lines = [line for block in blocks for line in lines_of(block)]
        source = next((_brief(script.written(e)) for e in lines if e.data == "source"), None)
        name = defined_name(statement)
        value = analysis.interpreter.names.get(name) if name else None
        kind = Kind.Struct if isinstance(value, LazyFrame) else Kind.Variable
        if isinstance(value, Block) or statement.data == "expression_statement":
            kind = Kind.Namespace
        head: Any = name or first_token(statement)
        title = str(name or _brief(script.text[start:end].partition("\n")[0]).rstrip(" {<:"))
        symbols.append(
            lsp.DocumentSymbol(
                title,
                _KINDS.get(statement.data, kind),
                positions.range(start, end),
                positions.range(head.start_pos, head.end_pos),
                source,
                children=[_item_symbol(positions, line) for line in lines if line.data == "item"],
            )
        )
    return symbols
