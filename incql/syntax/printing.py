"""An assertion as the text of a script."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from attrs import evolve

from incql.checks import arguments as sorts
from incql.checks.assertion import QualityAssertion, states_limit
from incql.checks.enums import QualityAssertionMode
from incql.checks.registry import CheckKind, definition_of
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import QualityAssertionSeverity
from incql.ir.expressions import Literal
from incql.ir.printing import quote

RelationText = Callable[[LazyFrame], str]
# No keyword has an underscore.
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9]*_[a-z0-9_]*")


@cache
def _defaults(kind: CheckKind) -> dict[str, object]:
    return {
        name: sorts.structure(kind.normalizers[name](parameter.default))
        for name, parameter in kind.signature.parameters.items()
        if parameter.default is not parameter.empty
    }


def stated_arguments(assertion: QualityAssertion) -> dict[str, Any]:
    """Without those at their default, so that a new optional one changes no fingerprint."""
    defaults = _defaults(definition_of(assertion))
    return {
        name: value
        for name, value in assertion.arguments
        if name not in defaults or defaults[name] != sorts.structure(value)
    }


def _printed(value: Any, relation: RelationText) -> str:
    text = sorts.print_argument(value, relation)
    is_constant = isinstance(value, ColumnExpr) and isinstance(value.node, Literal)
    return f"lit({text})" if is_constant else text


def call_text(assertion: QualityAssertion, relation: RelationText) -> str:
    """One expression: the call, then its modifiers."""
    kind, arguments = definition_of(assertion), []
    parameters = kind.signature.parameters
    for name, value in stated_arguments(assertion).items():
        parameter = parameters[name]
        is_plain = parameter.default is parameter.empty or name == next(iter(parameters))
        is_positional = is_plain and parameter.kind is not parameter.KEYWORD_ONLY
        is_one_field = kind.normalizers[name] is sorts.key_fields and len(value) == 1
        text = _printed(value[0] if is_one_field else value, relation)
        arguments.append(text if is_positional else f"{name}={text}")
    return f"{assertion.kind}({', '.join(arguments)}){assertion._print_modifiers()}"


def item_text(assertion: QualityAssertion, relation: RelationText) -> str:
    """A line of a block as a person would write it, with a prefix and clauses."""
    prefix, clauses, groups = "", "", assertion.added_group_by
    rest = evolve(assertion, filter=None, is_named=False)
    if assertion.mode is not QualityAssertionMode.Observe:
        prefix, rest = f"{assertion.mode.upper()} ", rest.with_mode("observe")
    elif assertion.severity is QualityAssertionSeverity.Warning:
        prefix, rest = "WARN ", rest.with_severity("error")
    if assertion.filter is not None:
        clauses += f" WHERE {_printed(assertion.filter, relation)}"
    # A tolerance fits an aggregate only once it is grouped, and clauses come last.
    if groups and not states_limit(assertion):
        rest = evolve(rest, group_by=assertion.group_by[: -len(groups)])
        clauses += f" GROUP BY {', '.join(map(str, groups))}"
    if assertion.is_named:
        name = assertion.name
        clauses += f" AS {name if _PLAIN_NAME.fullmatch(name) else quote(name)}"
    if assertion.kind != "satisfies":
        return prefix + call_text(rest, relation) + clauses
    condition, modifiers = _printed(assertion.arguments[0][1], relation), rest._print_modifiers()
    return prefix + (f"({condition}){modifiers}" if modifiers else condition) + clauses
