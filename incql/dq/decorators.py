"""Attaching actions to the tables that a function takes and gives."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, Protocol

from incql.checks import arguments
from incql.dq import fields
from incql.dq.actions import (
    DataQuality,
    as_actions,
    derived_tables,
    refuse_conflicts,
    refuse_repeated_tables,
)
from incql.dq.applying import Tables, apply_actions
from incql.frame.lazy import as_frame
from incql.frame.step_arguments import listed
from incql.ir.errors import DeclarationError
from incql.runtime.options import Options
from incql.runtime.run import Runner

Actions = DataQuality | Sequence[DataQuality] | None
Decorator = Callable[[Callable[..., Any]], Callable[..., Tables]]


class _Session(Protocol):
    def apply_quality(self, data: Any, actions: Sequence[DataQuality]) -> Tables: ...


def _table_names(argument: str, value: object) -> tuple[str, ...]:
    try:
        names = fields.several(arguments.label, value)
    except DeclarationError as error:
        raise DeclarationError(f"`{argument}` {error}") from None
    refuse_repeated_tables((), names)
    return names


def _attached(actions: Actions) -> tuple[DataQuality, ...]:
    return () if actions is None else as_actions(actions)


def _applied(tables: Tables, actions: Sequence[DataQuality], session: _Session | None) -> Tables:
    if not actions:
        return tables
    if session is not None:
        return session.apply_quality(tables, actions)
    with closing(Runner(Options(relations=tables))) as runner, runner.run() as run:
        return apply_actions(run, tables, actions)


def _by_name(names: Sequence[str], given: object, subject: str) -> Tables:
    """Relations that come in the order of `names`, or under them."""
    relations = [] if given is None else listed(given)
    found = str(len(relations))
    if isinstance(given, Mapping):
        relations = [given[name] for name in names] if set(given) == set(names) else []
        found = ", ".join(f"`{name}`" for name in given) or "0"
    if len(relations) != len(names):
        wanted = ", ".join(f"`{name}`" for name in names)
        raise DeclarationError(f"{subject} one relation for each of {wanted}, not {found}")
    return {name: as_frame(each).named(name) for name, each in zip(names, relations, strict=True)}


class _Pipeline:
    """The tables and actions of a function, which are known to be consistent."""

    def __init__(
        self, inputs: Sequence[str], output_tables: object, before: Actions, after: Actions
    ) -> None:
        self._inputs, self._outputs = inputs, _table_names("output_tables", output_tables)
        self._before, self._after = _attached(before), _attached(after)
        refuse_conflicts(self._before, self._inputs)
        refuse_conflicts(self._after, self._outputs)
        refuse_repeated_tables(self._outputs, derived_tables((*self._before, *self._after)))

    def call(self, function: Callable[..., Any], given: object, session: _Session | None) -> Tables:
        name = getattr(function, "__name__", "the function")
        taken = _by_name(self._inputs, given, f"{name}() takes")
        tables = _applied(taken, self._before, session)
        returned = function(*(tables.pop(each) for each in self._inputs))
        outputs = _by_name(self._outputs, returned, f"{name}() must return")
        return _applied(outputs, self._after, session) | tables


def _standing_for(
    function: Callable[..., Any], call: Callable[..., Tables]
) -> Callable[..., Tables]:
    signature = inspect.signature(call)
    functools.update_wrapper(call, function)
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def transformer(
    input_tables: str | Sequence[str],
    output_tables: str | Sequence[str],
    on_output_tables: Actions = None,
    *,
    on_input_tables: Actions = None,
) -> Decorator:
    """Attach actions to a function from LazyFrames to LazyFrames.

    Call the result with its inputs, in order or by their tables' names, and with `session=` for
    another session than the default. It gives the outputs and all derived tables by name.
    """
    inputs = _table_names("input_tables", input_tables)
    pipeline = _Pipeline(inputs, output_tables, on_input_tables, on_output_tables)

    def decorate(function: Callable[..., Any]) -> Callable[..., Tables]:
        def call(*tables: Any, session: _Session | None = None, **named: Any) -> Tables:
            if not named:
                return pipeline.call(function, tables[0] if len(tables) == 1 else tables, session)
            given = dict(zip(inputs, tables, strict=False))
            refuse_repeated_tables(given, named)
            return pipeline.call(function, given | named, session)

        return _standing_for(function, call)

    return decorate


def publisher(
    source: Any,
    output_tables: str | Sequence[str],
    on_tables: Actions = None,
    *,
    on_input_tables: Actions = None,
) -> Decorator:
    """Like `transformer`, for a function whose one input is `source`: a path or a relation.

    The actions of `on_input_tables` may call that input by any one name.
    """
    frame, before = as_frame(source), _attached(on_input_tables)
    name = before[0].table if before else frame.label
    pipeline = _Pipeline([name], output_tables, before, on_tables)

    def decorate(function: Callable[..., Any]) -> Callable[..., Tables]:
        def call(*, session: _Session | None = None) -> Tables:
            return pipeline.call(function, frame, session)

        return _standing_for(function, call)

    return decorate
