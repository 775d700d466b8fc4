"""What may be typed at a place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import EnumType

from lsprotocol import types as lsp

from incql.editor.analysis import Analysis
from incql.editor.callees import (
    Callee,
    Parameter,
    built_in,
    find_callee,
    methods_of,
    receiver_value,
    relation_at,
)
from incql.editor.cursor import Cursor, OpenCall
from incql.editor.positions import Positions
from incql.frame.column import col, kind_of
from incql.frame.lazy import LazyFrame
from incql.ir.printing import print_expression, quote
from incql.ir.types import Field
from incql.syntax import vocabulary
from incql.syntax.ledger import PendingSplit
from incql.syntax.rules import ScriptRule
from incql.syntax.vocabulary import Place

Kind = lsp.CompletionItemKind
Item = lsp.CompletionItem
_STATEMENTS = ("quality", "param", "import", "rule")
_PREFIXES = ("REQUIRE", "WARN", "QUARANTINE", "EXPECT")
_OPERATORS = ("and", "or", "in", "not in", "is null", "is not null")
_CLAUSES = ("WHERE", "GROUP BY", "FOR", "AS")
_QUERY_CLAUSES = ("WHERE", "SELECT", "GROUP BY", "ORDER BY", "LIMIT", "OFFSET", "AS", "ASC", "DESC")
_VALUES = ("not", "true", "false", "None")


def field_spelling(name: str) -> str:
    """What follows the dot."""
    return name if print_expression(col(name).node) == f".{name}" else quote(name)


def _keywords(words: Iterable[str]) -> Iterator[Item]:
    return (Item(word, kind=Kind.Keyword) for word in words)


def _fields(fields: Iterable[Field], *, dot: str = "", quoted: bool = False) -> Iterator[Item]:
    for each in fields:
        text = dot + (quote(each.name) if quoted else field_spelling(each.name))
        matched = text if quoted else each.name
        yield Item(
            dot + each.name,
            kind=Kind.Field,
            detail=str(each.type),
            insert_text=text,
            filter_text=matched if matched != dot + each.name else None,
        )


def _calls(callees: Iterable[Callee]) -> Iterator[Item]:
    for each in callees:
        kind = Kind.Method if each.sort == "method" else Kind.Function
        meaning = each.meaning.partition("\n\n")[0]
        said = lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning) if meaning else None
        yield Item(each.name, kind=kind, detail=each.label, documentation=said)


def _members(analysis: Analysis, cursor: Cursor) -> Iterator[Item]:
    if (receiver := cursor.receiver) is None:
        yield from _fields(
            analysis.columns_of(relation_at(analysis, cursor)), quoted=cursor.in_text
        )
        return
    value = receiver_value(analysis, receiver)
    if (of := analysis.type_of(value, relation_at(analysis, cursor))) and not of.is_list:
        yield from _fields(of.fields, quoted=cursor.in_text)
    if isinstance(value, EnumType):
        yield from (Item(name, kind=Kind.EnumMember) for name in value.__members__)
    elif isinstance(value, PendingSplit | dict):
        for name in value if isinstance(value, dict) else ("accepted", "quarantined"):
            yield Item(name, kind=Kind.Property, insert_text=field_spelling(name))
    elif not cursor.in_text:
        yield from _calls(methods_of(value).values())


def _arguments(callee: Callee, call: OpenCall, cursor: Cursor) -> Iterator[Item]:
    name, typed = call.arguments[-1]
    if (parameter := callee.parameter_at(call)) and (not typed or typed[-1] in "[,"):
        for choice in callee.choices(parameter.name):
            yield Item(quote(choice), kind=Kind.EnumMember, detail=parameter.name)
    if name or typed or cursor.in_text:
        return
    given = [name for name, _ in call.arguments[:-1]]
    for index, each in enumerate(callee.parameters):
        is_passed = index < given.count(None) and each.kind is Parameter.POSITIONAL_OR_KEYWORD
        can_be_named = each.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        if can_be_named and not is_passed and each.name not in given:
            detail = callee.spelled_parameters[index]
            said = callee.help(each.name) or None
            yield Item(f"{each.name}=", kind=Kind.Property, detail=detail, documentation=said)


def _names(analysis: Analysis, cursor: Cursor, place: Place) -> Iterator[Item]:
    values = {**analysis.lint.relations, **analysis.interpreter.names}
    for name, value in values.items():
        defined = analysis.definitions.get(name)
        if defined and defined.script is analysis.script:
            is_below = (defined.name.start_pos or 0) >= cursor.start
            if is_below and not isinstance(value, ScriptRule):
                continue
        if place is Place.RELATION and not isinstance(value, LazyFrame | PendingSplit):
            continue
        if isinstance(value, ScriptRule):
            yield from _calls(filter(None, [find_callee(analysis, name)]))
        else:
            is_parameter = defined is not None and defined.statement.data == "parameter"
            detail = "a parameter" if is_parameter else kind_of(value)
            yield Item(name, kind=Kind.Variable, detail=detail)
    for token in cursor.local_names if place is not Place.RELATION else ():
        yield Item(str(token), kind=Kind.Variable)


def _offers(analysis: Analysis, cursor: Cursor) -> Iterator[Item]:
    if cursor.after_dot:
        yield from _members(analysis, cursor)
        return
    calls, last = cursor.calls, cursor.before[-1].upper() if cursor.before else None
    if calls and (callee := find_callee(analysis, calls[0].name, calls[0].receiver)):
        yield from _arguments(callee, calls[0], cursor)
    if cursor.in_text or last in ("AS", "FOR", "PARAM", "RULE", "IMPORT"):
        return
    in_block = bool(cursor.blocks)
    if cursor.after_operand:
        clauses = _CLAUSES if in_block and not cursor.in_brackets else ()
        if cursor.before[0].upper() == "FROM":
            yield from _keywords(["KEY"])
        else:
            yield from _keywords(_QUERY_CLAUSES if cursor.query_source is not None else clauses)
            yield from _keywords(_OPERATORS)
        return
    if last == "FROM":
        place, words = Place.RELATION, ["query"]
    elif in_block and (last is None or (len(cursor.before) == 1 and last in _PREFIXES)):
        place, words = Place.ITEM, ["not"] if last else ["FROM", *_PREFIXES, *_CLAUSES, "not"]
    elif last is None:
        yield from _keywords(_STATEMENTS)
        yield from _calls(built_in()[name] for name in (*vocabulary.OBSERVERS, *vocabulary.WRITERS))
        yield from _names(analysis, cursor, Place.ANYTHING)
        return
    else:
        place = Place.VALUE if in_block else Place.ANYTHING
        words = [*_VALUES] if in_block else [*_VALUES, "quality", "query"]
    names = vocabulary.names_for(place)
    if place is Place.ITEM:
        yield from _calls(built_in()[name] for name in names)
        names = [name for name in vocabulary.names_for(Place.VALUE) if name not in names]
    yield from _names(analysis, cursor, place)
    if place is not Place.RELATION and (in_block or calls or cursor.query_source):
        yield from _fields(analysis.columns_of(relation_at(analysis, cursor)), dot=".")
    yield from _calls(built_in()[name] for name in dict.fromkeys(names))
    yield from _keywords(words)


def completions(analysis: Analysis, positions: Positions, offset: int) -> list[Item]:
    """In the order of their worth. The client filters them by what has been typed."""
    cursor = Cursor(analysis, offset)
    if cursor.in_comment or cursor.in_number:
        return []
    items = list(_offers(analysis, cursor))
    replaced = positions.range(cursor.start, cursor.end if cursor.in_text else offset)
    for index, item in enumerate(items):
        item.sort_text = f"{index:05}"
        # A client replaces a plain word by itself, and these take long to send.
        if cursor.in_text or not (item.insert_text or item.label).isidentifier():
            item.text_edit = lsp.TextEdit(replaced, item.insert_text or item.label)
        item.insert_text = None
    return items
