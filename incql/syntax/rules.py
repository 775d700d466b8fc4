"""`rule name(parameters) { … }`: a block that a call evaluates, with values for its names."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from attrs import evolve
from lark import Token

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr
from incql.ir.errors import DeclarationError, ScriptError
from incql.ir.limits import MAX_NESTING
from incql.ir.printing import describe
from incql.syntax.ledger import Block, contents
from incql.syntax.scope import Scope
from incql.syntax.text import Script
from incql.syntax.trees import Node, mentions_in

_NO_RECURSION = "a rule cannot recurse"


class ScriptRule:
    """It sees the names above its definition and every rule of its script, but no caller's.

    `evaluate` gives a block's value in a scope, and `calls` are the rules that are being run.
    """

    def __init__(
        self,
        name: str,
        signature: inspect.Signature,
        body: Node,
        scope: Scope,
        evaluate: Callable[[Scope, Node], Block],
        calls: list[ScriptRule],
    ) -> None:
        self.name, self.__signature__ = name, signature
        self._body, self._evaluate, self._calls = body, evaluate, calls
        self._scope, self._names_above = scope, dict(scope.names)
        for call in body.find_data("call"):
            if call.children[0] == name and name not in signature.parameters:
                fault = f"`{name}` calls itself, and {_NO_RECURSION}"
                raise scope.script.error(call, fault, code="rule.recursion")

    def likeness(self, of: Callable[[object], Hashable]) -> Hashable:
        """Equal for rules that make the same checks at the same places. `of` gives a value's."""
        script, names = self._scope.script, self._visible()
        used = {name: names[name] for name in sorted(mentions_in(self._body)) if name in names}
        # The ledger must see each use of a condition.
        if any(isinstance(value, ColumnExpr) for value in contents(used)):
            return None
        parameters = self.__signature__.parameters.values()
        defaults = [each.default for each in parameters if each.default is not each.empty]
        parts = tuple(map(of, (*used.values(), *defaults)))
        text = (script.location(self._body), script.written(self._body))
        return None if None in parts else (text, *self.__signature__.parameters, (*used,), parts)

    def _visible(self) -> dict[str, object]:
        rules = {n: v for n, v in self._scope.names.items() if isinstance(v, ScriptRule)}
        return {**rules, **self._names_above}

    def called_at(self, script: Script, call: Node) -> Callable[..., Block]:
        """The rule, whose errors say which call led to them."""

        @functools.wraps(self, updated=())
        def run(*args: object, **kwargs: object) -> Block:
            try:
                return self(*args, **kwargs)
            except ScriptError as error:
                if self._calls or error.code in ("rule.recursion", "limit.nesting"):
                    raise
                said = f"{error.message} (in `{self.name}`, called at {script.location(call)})"
                raise ScriptError(
                    said, error.location, error.line_text, code=error.code, status=error.status
                ) from None

        return run

    def __call__(self, /, *args: object, **kwargs: object) -> Block:
        if self in self._calls:
            circle = " calls ".join(f"`{r.name}`" for r in self._calls[self._calls.index(self) :])
            fault = f"{circle} calls `{self.name}`, and {_NO_RECURSION}"
            raise DeclarationError(fault, code="rule.recursion")
        if len(self._calls) >= MAX_NESTING:
            fault = f"rules may call each other {MAX_NESTING} levels deep at most"
            raise DeclarationError(fault, code="limit.nesting")
        given = self.__signature__.bind(*args, **kwargs)
        given.apply_defaults()
        scope = evolve(self._scope, names=self._visible() | given.arguments)
        self._calls.append(self)
        try:
            block = self._evaluate(scope, self._body)
        finally:
            self._calls.pop()
        fields = [describe(v.node) for v in contents(given.arguments) if isinstance(v, ColumnExpr)]
        return Block(_named_for(block, fields), block.sources)


def _named_for(block: Block, fields: Sequence[str]) -> Iterator[QualityAssertion]:
    """`AS n` in a rule gives `n:<fields>`, so that one relation can meet the rule twice."""
    for each in block:
        yield each.named(f"{each.name}:{','.join(fields)}") if each.is_named and fields else each


def signature_of(script: Script, listed: Node, value: Callable[[Node], Any]) -> inspect.Signature:
    """`listed` was parsed as the arguments of a call, and `value` evaluates a default."""
    parameters: dict[str, inspect.Parameter] = {}
    nodes: list[Any] = listed.children[1:]
    for node in nodes:
        if node.data not in ("name", "keyword_argument"):
            raise script.error(node, "a rule's parameter is a name, as in `rule keyed(id, most=1)`")
        name, *default = node.children
        if name in parameters:
            raise script.error(name, f"the parameter `{name}` is given twice", code="name.repeated")
        if not default and any(each.default is not each.empty for each in parameters.values()):
            raise script.error(
                name, f"`{name}` has no default, so it must come before those that do"
            )
        parameters[str(name)] = _parameter(script, name, *map(value, default))
    return inspect.Signature(list(parameters.values()))


def _parameter(
    script: Script, name: Token, default: object = inspect.Parameter.empty
) -> inspect.Parameter:
    try:
        return inspect.Parameter(
            str(name), inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default
        )
    except ValueError:  # Python keeps words such as `class` and `if` for itself.
        raise script.error(name, f"`{name}` cannot name a parameter") from None
