"""What a name calls: its signature, meaning and choices, read from the definition itself."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, Literal, get_args, get_origin, get_type_hints

from attrs import frozen

from incql.checks.arguments import frozen_value, print_argument
from incql.checks.assertion import QualityAssertion
from incql.checks.registry import KINDS
from incql.editor.analysis import Analysis, Definition
from incql.editor.cursor import Cursor, OpenCall
from incql.frame.column import ADDED_METHODS, PUBLIC_FUNCTIONS, ColumnExpr, col
from incql.frame.lazy import GroupedFrame, LazyFrame
from incql.ir.errors import IncqlError
from incql.ir.functions import FUNCTIONS
from incql.readers.options import READER_OPTIONS
from incql.session.session import Session
from incql.syntax import vocabulary
from incql.syntax.ledger import Block
from incql.syntax.rules import ScriptRule

Parameter = inspect.Parameter


def _literals(annotation: object) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, StrEnum):
        yield from map(str, annotation)
    elif get_origin(annotation) is Literal:
        yield from (each for each in get_args(annotation) if isinstance(each, str))
    else:
        for inner in get_args(annotation):
            yield from _literals(inner)


def _spelled(parameter: Parameter) -> str:
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        return f"{parameter.name}…"
    if parameter.default is Parameter.empty:
        return parameter.name
    try:
        default = print_argument(frozen_value(parameter.default), lambda frame: frame.label)
    except IncqlError:
        default = "…"
    return f"{parameter.name}={default}"


@frozen(eq=False, slots=False)
class Callee:
    name: str
    # Such as `check` or `method`.
    sort: str
    function: Callable[..., Any]
    meaning: str
    # The parameters that what stands before the dot fills.
    filled: int = 0

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(inspect.signature(self.function).parameters.values())[self.filled :]

    @cached_property
    def spelled_parameters(self) -> list[str]:
        return list(map(_spelled, self.parameters))

    @property
    def label(self) -> str:
        return f"{self.name}({', '.join(self.spelled_parameters)})"

    def parameter_at(self, call: OpenCall) -> Parameter | None:
        if name := call.arguments[-1][0]:
            return next((each for each in self.parameters if each.name == name), None)
        if any(name for name, _ in call.arguments):
            return None
        for index, each in enumerate(self.parameters):
            is_there = index == len(call.arguments) - 1 and each.kind < Parameter.KEYWORD_ONLY
            if is_there or each.kind is Parameter.VAR_POSITIONAL:
                return each
        return None

    def choices(self, name: str) -> Sequence[str]:
        if self.sort == "rule":
            return ()
        if self.name in KINDS and name in (normalizers := KINDS[self.name].normalizers):
            return getattr(normalizers[name], "options", ())
        if self.function is PUBLIC_FUNCTIONS.get(self.name):
            return next((p.choices for p in FUNCTIONS[self.name].parameters if p.name == name), ())
        function = inspect.unwrap(self.function)
        annotation = getattr(function, "__annotations__", {}).get(name)
        if self.name in vocabulary.READERS and name in READER_OPTIONS:
            stated = READER_OPTIONS[name].value or ""
            return stated.split("|") if "|" in stated else ()
        holder = type("Holder", (), {"__annotations__": {name: annotation}})
        with suppress(NameError):  # A type that is imported for type checkers alone.
            hint = get_type_hints(holder, vars(sys.modules[function.__module__]))[name]
            return list(dict.fromkeys(_literals(hint)))
        return ()

    def help(self, name: str) -> str:
        is_option = self.name in vocabulary.READERS and name in READER_OPTIONS
        said = [READER_OPTIONS[name].help] if is_option else []
        if choices := self.choices(name):
            said.append("One of " + ", ".join(f'`"{each}"`' for each in choices) + ".")
        return " ".join(said)


def _callee(name: str, sort: str, function: Callable[..., Any], filled: int = 0) -> Callee:
    return Callee(name, sort, function, inspect.getdoc(function) or "", filled)


def _methods(of: type, names: Sequence[str], filled: int = 1) -> dict[str, Callee]:
    return {name: _callee(name, "method", getattr(of, name), filled) for name in names}


@cache
def built_in() -> dict[str, Callee]:
    """In the order in which a script finds them, so that a later one wins."""
    found = {
        name: _callee(name, "function", getattr(Session, name), 1)
        for name in vocabulary.SESSION_METHODS
    }
    for name, function in (vocabulary.VALUE_MAKERS | PUBLIC_FUNCTIONS).items():
        found[name] = _callee(name, "function", function)
    return found | {name: _callee(name, "check", kind.define) for name, kind in KINDS.items()}


@cache
def _methods_of(kind: type) -> dict[str, Callee]:
    modifiers = _methods(QualityAssertion, vocabulary.ASSERTION_METHODS)
    if kind in (QualityAssertion, Block):
        return modifiers
    if kind is Session:
        return _methods(Session, vocabulary.SESSION_METHODS)
    if kind is ColumnExpr:
        own = {
            name: _callee(name, "method", ADDED_METHODS.get(name) or getattr(kind, name), 1)
            for name in vocabulary.EXPRESSION_METHODS
        }
        takers = {n: f for n, f in PUBLIC_FUNCTIONS.items() if FUNCTIONS[n].parameters}
        return own | {n: _callee(n, "method", f, 1) for n, f in takers.items()} | modifiers
    found = _methods(kind, vocabulary.FRAME_METHODS.get(kind, ()))
    if kind is LazyFrame:
        found |= _methods(Session, vocabulary.SESSION_METHODS_OF_FRAMES, 2)
    return found


def receiver_value(analysis: Analysis, text: str) -> object:
    """One that has a fault, or names a rule's parameter, is most likely a check or a field."""
    if (value := analysis.value_of(text)) is not None:
        return value
    return Block([]) if text.partition("(")[0] in KINDS else col(text or "_")


def methods_of(value: object) -> dict[str, Callee]:
    kind: type = type(value)
    return _methods_of(kind)


def comment_above(definition: Definition) -> str:
    lines = definition.script.text[: definition.name.start_pos].split("\n")[:-1]
    said: list[str] = []
    while lines and lines[-1].lstrip().startswith("#"):
        said.insert(0, lines.pop().lstrip().lstrip("#").strip())
    return "\n".join(said)


def find_callee(analysis: Analysis, name: str, receiver: str | None = None) -> Callee | None:
    if receiver is not None:
        return methods_of(receiver_value(analysis, receiver)).get(name)
    if isinstance(rule := analysis.interpreter.names.get(name), ScriptRule):
        return Callee(name, "rule", rule, comment_above(analysis.definitions[name]))
    return built_in().get(name)


def relation_at(analysis: Analysis, cursor: Cursor) -> object:
    """The relation whose columns a field at the cursor names."""
    is_right = False
    for call in cursor.calls:
        callee = find_callee(analysis, call.name, call.receiver)
        parameter = callee and callee.parameter_at(call)
        is_other = parameter is not None and parameter.name.startswith(("other", "right"))
        if is_other or (call.name in vocabulary.SESSION_METHODS and len(call.arguments) > 1):
            for _, text in call.arguments[:-1]:
                value = analysis.value_of(text)
                if isinstance(value, str) and is_other and value.isidentifier():
                    value = analysis.value_of(value)
                if isinstance(value, LazyFrame):
                    return value
        is_right |= is_other
        receiver = analysis.value_of(call.receiver) if call.receiver else None
        if isinstance(receiver, LazyFrame | GroupedFrame):
            return receiver.frame if isinstance(receiver, GroupedFrame) else receiver
    if source := cursor.query_source or cursor.keyed_source:
        return analysis.value_of(source)
    return analysis.relations_at(cursor.offset)[-1 if is_right else 0]
