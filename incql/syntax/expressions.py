"""Evaluating a script's expressions into the values of the Python API."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import EnumType
from functools import partial
from itertools import groupby
from typing import Any, Protocol

from attrs import evolve
from lark import Token

from incql.checks.assertion import QualityAssertion
from incql.checks.registry import KINDS
from incql.frame.column import PUBLIC_FUNCTIONS, ColumnExpr, col, combine, kind_of, operand
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import with_hint
from incql.ir.errors import DeclarationError, IncqlError, ScriptError, without_hint
from incql.ir.functions import ARITHMETIC, COMPARISONS
from incql.ir.limits import MAX_NESTING
from incql.ir.names import did_you_mean
from incql.ir.paths import takes_dotted_field
from incql.ir.respellings import our_argument, our_spelling, our_word
from incql.syntax import values, vocabulary
from incql.syntax.ledger import Block, Ledger, Pending, PendingSplit, contents
from incql.syntax.postlexer import CONSTANTS
from incql.syntax.program import DATA
from incql.syntax.queries import evaluate_query
from incql.syntax.rules import ScriptRule
from incql.syntax.runs import ConstantRun
from incql.syntax.scope import Scope
from incql.syntax.sizes import Sizes
from incql.syntax.trees import Node
from incql.syntax.values import word_or_string
from incql.syntax.vocabulary import Place

_OPERATORS = {symbol: name for name, symbol in (COMPARISONS | ARITHMETIC).items()}
_DEEPEST_CHAIN = MAX_NESTING - 10


class Host(Protocol):
    """What an expression needs of the interpreter around it."""

    session: object
    ledger: Ledger
    sizes: Sizes

    def block(self, evaluator: Evaluator, node: Node) -> Block: ...

    def source(self, evaluator: Evaluator, node: Node) -> LazyFrame: ...

    def joined(self, left: Block, right: Block) -> Block: ...

    def session_method(self, scope: Scope, name: str) -> Callable[..., Any] | None: ...


class Evaluator:
    """One method for each rule of the grammar that gives a value."""

    def __init__(self, host: Host, scope: Scope) -> None:
        self.host = host
        self.scope = scope
        self.script = scope.script
        # For the calls that are about to be evaluated, by their nodes' ids.
        self._places: dict[int, Place] = {}

    @contextmanager
    def at(self, node: Node | Token) -> Iterator[None]:
        """Give a place to the errors that the Python API raises."""
        try:
            yield
        except ScriptError:
            raise
        except IncqlError as error:
            said, hint = (str(error), None) if error.detail else (without_hint(error), error.hint)
            raise self.script.error(
                node, said, code=error.code, status=error.status, hint=hint
            ) from None

    def evaluate(self, node: Node) -> Any:
        with self.at(node):
            return getattr(self, f"_{node.data}")(node, *node.children)

    def evaluate_for(self, place: Place, node: Node) -> Any:
        """Like `evaluate`. For an unknown name, it offers only those that fit the place."""
        if node.data == "call":
            self._places[id(node)] = place
        return self.evaluate(node)

    def value(self, node: Node) -> Any:
        return self.evaluate_for(Place.VALUE, node)

    def made(self, node: Node, value: Any, *used: object) -> Any:
        if isinstance(value, QualityAssertion) and value.location is None:
            value = evolve(value, location=self.script.location(node))
        elif isinstance(value, LazyFrame):
            self.host.sizes.checked(value)
        self.host.ledger.record(value, used, self.script, node)
        return value

    def _number(self, _: Node, token: Token) -> object:
        return values.read_number(token)

    def _string(self, _: Node, token: Token) -> str:
        return values.read_string(token)

    def _constant(self, _: Node, token: Token) -> bool | None:
        return CONSTANTS[token]

    def _name(self, _: Node, token: Token) -> object:
        name = str(token)
        if name in self.scope:
            return self.scope.value(name)
        if name == "session":
            return self.host.session
        if name in vocabulary.ENUMS:
            return vocabulary.ENUMS[name]
        if name == DATA:
            raise DeclarationError("the script uses DATA, and none was given", code="input.missing")
        hint = our_word(name) or did_you_mean(
            name, [*self.scope.names, *self.scope.inputs.relations, *vocabulary.ENUMS, *CONSTANTS]
        )
        if not hint and name in vocabulary.function_names():
            hint = f"a call is written `{name}(…)`, and a column `.{name}`"
        advice = f"a column is written `.{name}`, and a relation is assigned or given with --data"
        raise DeclarationError(f"`{name}` is not defined", hint=hint or advice, code="name.unknown")

    def _field(self, _: Node, __: Token, name: Token) -> ColumnExpr:
        return col(word_or_string(name))

    def _parenthesized(self, _: Node, __: Token, inner: Node) -> Any:
        return self.evaluate(inner)

    def _list(self, _: Node, __: Token, *items: Node) -> Any:
        made: list[Any] = []
        for item in items:
            run = item.children[0]
            made += run.values() if isinstance(run, ConstantRun) else [self.evaluate(item)]
        return self.host.sizes.checked(made)

    def _map(self, _: Node, __: Token, *entries: Node) -> Any:
        made: dict[str, Any] = {}
        for entry in entries:
            key, value = entry.children
            assert isinstance(key, Token) and not isinstance(value, Token)
            if (name := word_or_string(key)) in made:
                raise self.script.error(key, f"the key `{name}` is given twice")
            made[name] = self.evaluate(value)
        return self.host.sizes.checked(made)

    def _block(self, node: Node, *_: object) -> Block:
        return self.host.block(self, node)

    def _query(self, node: Node, _: Token, __: Token, source: Node, *clauses: Node | None) -> Any:
        frame = self.host.source(self, source)

        def settled(part: Node) -> Any:
            value = self.evaluate(part)
            self.host.ledger.settle(value)
            return value

        return self.made(node, evaluate_query(frame, list(filter(None, clauses)), settled, self.at))

    def _logic(self, function: str, node: Node, terms: Sequence[Node]) -> Any:
        given = [self._operand(term) for term in terms]
        return self.made(node, combine(function, *given), given)

    def _operand(self, node: Node) -> Any:
        value = self.value(node)
        with self.at(node):
            operand(value)
        return value

    def _disjunction(self, node: Node, *terms: Node) -> Any:
        return self._logic("or", node, terms)

    def _conjunction(self, node: Node, *terms: Node) -> Any:
        return self._logic("and", node, terms)

    def _negated(self, node: Node, *children: Any) -> Any:
        *nots, inner = children
        value = given = self._operand(inner)
        for _ in nots:
            value = not value if isinstance(value, bool) else ~ColumnExpr(operand(value))
        return self.made(node, value, given)

    def _comparison(self, node: Node, *children: Any) -> Any:
        sides, signs = [self._operand(side) for side in children[::2]], children[1::2]
        if len(signs) > 1 and not any(
            set(signs) <= way for way in ({"<", "<="}, {">", ">="}, {"=="})
        ):
            raise self.script.error(
                signs[1], "a chain of comparisons must go one way, as in 0 < .x <= 9"
            )
        tests = [
            combine(_OPERATORS[sign], a, b)
            for sign, a, b in zip(signs, sides, sides[1:], strict=False)
        ]
        return self.made(node, combine("and", *tests), sides)

    def _membership(
        self, node: Node, left: Node, negation: Token | None, _: Token, right: Node
    ) -> Any:
        subject, members = self._operand(left), self.evaluate(right)
        with self.at(right):
            test = ColumnExpr(operand(subject)).is_in(members)
        return self.made(node, ~test if negation else test, subject, members)

    def _null_test(
        self, node: Node, left: Node, _: Token, negation: Token | None, __: Token
    ) -> Any:
        subject = self._operand(left)
        test = ColumnExpr(operand(subject)).is_null()
        return self.made(node, ~test if negation else test, subject)

    def _sum(self, node: Node, first: Node, *rest: Any) -> Any:
        value = self.evaluate_for(Place.ANYTHING if node.data == "sum" else Place.VALUE, first)
        signed = zip(rest[::2], rest[1::2], strict=True)
        runs = deque(deque(run) for _, run in groupby(signed, lambda step: step[0].value))
        while runs:
            is_deep = isinstance(value, ColumnExpr) and value.node.depth >= _DEEPEST_CHAIN
            if is_deep and node.data == "sum" and len(runs) > 1:
                return self._flat_sum(node, value, [step for run in runs for step in run])
            steps = runs.popleft()
            while steps and not isinstance(value, ColumnExpr):
                sign, term = steps.popleft()
                right = self.evaluate(term)
                with self.at(sign):
                    value = self._calculated(node, sign, value, right)
            if steps:
                # One call for a whole run of one operator keeps a long chain linear.
                sign, terms = steps[0][0], [value, *(self._operand(term) for _, term in steps)]
                with self.at(sign):
                    value = self.made(node, combine(_OPERATORS[sign], *terms), terms)
        return value

    def _flat_sum(self, node: Node, first: ColumnExpr, steps: Sequence[tuple[Token, Node]]) -> Any:
        """Each change between + and - costs a level, so a long chain ends by adding opposites."""
        terms = [self._operand(term) for _, term in steps]
        signed = (
            values.negative(term) if sign == "-" else term
            for (sign, _), term in zip(steps, terms, strict=True)
        )
        return self.made(node, combine("add", first, *signed), first, terms)

    def _calculated(self, node: Node, sign: Token, left: Any, right: Any) -> Any:
        if sign == "+" and isinstance(left, Block) and isinstance(right, Block):
            return self.made(node, self.host.joined(left, right), left, right)
        if sign == "+" and isinstance(left, list) and isinstance(right, list):
            sides = ([side] if isinstance(side, Block) else side for side in (left, right))
            return self.host.sizes.checked([item for side in sides for item in side])
        return self.made(node, values.calculate(_OPERATORS[sign], left, right), left, right)

    _product = _sum

    def _sign(self, _: Node, *children: Any) -> Any:
        *signs, inner = children
        value = self._operand(inner)
        for sign in reversed(signs):
            value = values.negative(value) if sign == "-" else value
        return value

    def _function(self, name: str, place: Place) -> Callable[..., Any]:
        if isinstance(rule := self.scope.names.get(name), ScriptRule):
            return rule
        function = vocabulary.find_function(name) or self.host.session_method(self.scope, name)
        if function is not None:
            return function
        fitting = vocabulary.names_for(place)
        if place in (Place.ITEM, Place.ANYTHING):
            fitting += (n for n, value in self.scope.names.items() if isinstance(value, ScriptRule))
        ours = "" if place is Place.RELATION else our_spelling(name)
        own = "a check of your own needs its --plugin" if place is Place.ITEM else ""
        raise DeclarationError(
            f"there is no check or function `{name}`",
            hint=ours or did_you_mean(name, fitting) or own,
            code="name.unknown",
        )

    def _call(self, node: Node, name: Token, arguments: Node) -> Any:
        function = self._function(name, self._places.pop(id(node), Place.ANYTHING))
        if not isinstance(function, ScriptRule):
            return self._invoke(node, name, function, arguments)
        return self._invoke(node, name, function.called_at(self.script, node), arguments)

    def _invoke(
        self,
        node: Node,
        name: str,
        function: Callable[..., Any],
        arguments: Node,
        *receiver: object,
    ) -> Any:
        positional: list[Any] = []
        named: dict[str, Any] = {}
        takes_field = name in PUBLIC_FUNCTIONS or name in KINDS
        for argument in arguments.children[1:]:
            assert not isinstance(argument, Token)
            place = Place.VALUE if takes_field and not positional else Place.ANYTHING
            if argument.data == "keyword_argument":
                key, value = argument.children
                assert not isinstance(value, Token)
                if key in named:
                    raise self.script.error(key, f"`{key}` is given twice")
                named[str(key)] = self.evaluate(value)
            elif named:
                raise self.script.error(
                    argument, "an argument with no name cannot follow one with a name"
                )
            else:
                positional.append(self.evaluate_for(place, argument))
        _refuse_mismatch(name, function, positional, named)
        try:
            result = function(*positional, **named)
        except IncqlError:
            raise
        except (TypeError, ValueError, AttributeError) as error:
            # Python's annotations bind no script, which can pass any value anywhere.
            given = ", ".join(map(kind_of, (*positional, *named.values())))
            raise DeclarationError(
                f"{name}() cannot take these arguments: {given}", code="call.arguments"
            ) from error
        # A value that passes through, as in Some(x), has not been used yet.
        used = [value for value in contents([*receiver, positional, named]) if value is not result]
        return result if name == "Some" else self.made(node, result, used)

    def _chain(self, node: Node, first: Node, *steps: Node) -> Any:
        value = self.evaluate(first)
        path = first.data == "field" or _is_part(value)
        for step in steps:
            if step.data == "subscript":
                value, path = self._subscripted(node, value, step), True
                continue
            name = step.children[1]
            assert isinstance(name, Token)
            with self.at(name):
                if step.data == "attribute":
                    value = _attribute(value, word_or_string(name), continues_field=path)
                    continue
                arguments = step.children[2]
                assert not isinstance(arguments, Token)
                value = self._invoke(node, name, self._method(value, name), arguments, value)
                path = _is_part(value)
        return value

    def _subscripted(self, node: Node, value: Any, step: Node) -> Any:
        index: Any = step.children[1]
        with self.at(step):
            if not isinstance(value, ColumnExpr):
                raise DeclarationError(f"[] takes a field that holds lists, not {kind_of(value)}")
            given: Any = None if index is None else self._operand(index)
            return self.made(node, value.each() if index is None else value[given], value, given)

    def _method(self, receiver: Any, name: str) -> Callable[..., Any]:
        allowed: Sequence[str] = vocabulary.FRAME_METHODS.get(type(receiver), ())
        if receiver is self.host.session:
            allowed = vocabulary.SESSION_METHODS
            if (method := self.host.session_method(self.scope, name)) is not None:
                return method
        elif isinstance(receiver, LazyFrame):
            allowed = (*allowed, *vocabulary.SESSION_METHODS_OF_FRAMES)
            if name == "derive":
                return self._deriver(receiver)
            if name in vocabulary.SESSION_METHODS_OF_FRAMES:
                method = self.host.session_method(self.scope, name)
                assert method is not None
                return partial(method, receiver)
        elif isinstance(receiver, QualityAssertion):
            allowed = vocabulary.ASSERTION_METHODS
        elif isinstance(receiver, Block) and name in vocabulary.ASSERTION_METHODS:
            return lambda *a, **k: Block(
                (_modified(each, name, a, k) for each in receiver), receiver.sources
            )
        elif isinstance(receiver, ColumnExpr):
            if name in vocabulary.ASSERTION_METHODS:
                return self._method(KINDS["satisfies"].declare(receiver), name)
            if name in PUBLIC_FUNCTIONS:
                return partial(PUBLIC_FUNCTIONS[name], receiver)
            allowed = (
                *vocabulary.EXPRESSION_METHODS,
                *PUBLIC_FUNCTIONS,
                *vocabulary.ASSERTION_METHODS,
            )
        if name in allowed and hasattr(receiver, name):
            return getattr(receiver, name)  # type: ignore[no-any-return]
        hint = (
            f"write `{name}(…)` with the field inside"
            if name in KINDS
            else our_spelling(name) * isinstance(receiver, ColumnExpr)
            or did_you_mean(name, set(allowed) - {name})
        )
        what = "the session" if receiver is self.host.session else kind_of(receiver)
        if isinstance(receiver, Pending):
            what = "a split" if isinstance(receiver, PendingSplit) else "this call's result"
            hint = "take `.accepted` or `.quarantined` first" * isinstance(receiver, PendingSplit)
        raise DeclarationError(f"{what} has no method `{name}`", hint=hint, code="name.unknown")

    def _deriver(self, frame: LazyFrame) -> Callable[..., LazyFrame]:
        def derive(field: Any, template: Any, *, params: Any = None) -> LazyFrame:
            given = {} if params is None else params
            own = self.scope.parameters_in(template, but=given)
            return frame.derive(field, template, params=own | given)

        return derive


def _modified(assertion: QualityAssertion, name: str, positional: Any, named: Any) -> Any:
    method = getattr(assertion, name)
    _refuse_mismatch(name, method, positional, named)
    return method(*positional, **named)


def _is_part(value: object) -> bool:
    return isinstance(value, ColumnExpr) and takes_dotted_field(value.node)


def _attribute(value: Any, name: str, *, continues_field: bool) -> Any:
    if continues_field:
        return value.field(name)
    if isinstance(value, EnumType):
        members: dict[str, Any] = dict(value.__members__)
        if name in members:
            return members[name]
        raise DeclarationError(
            f"{value.__name__} has no member `{name}`",
            hint=did_you_mean(name, members),
            code="name.unknown",
        )
    if isinstance(value, PendingSplit):
        if name not in ("accepted", "quarantined"):
            raise DeclarationError(
                f"a split has `accepted` and `quarantined`, and no `{name}`; "
                "the run reports its observations",
                code="name.unknown",
            )
        return getattr(value, name)
    if isinstance(value, Pending):
        raise DeclarationError(
            f"this call has no `{name}`: the run carries it out after the script has been read",
            code="name.unknown",
        )
    if isinstance(value, dict):
        if name in value:
            return value[name]
        raise DeclarationError(
            f"the map has no key `{name}`", hint=did_you_mean(name, value), code="name.unknown"
        )
    raise DeclarationError(
        f"{kind_of(value)} has no member `{name}`; "
        "a method needs parentheses, and a field a space before its dot",
        code="name.unknown",
    )


def _refuse_mismatch(
    name: str, function: Callable[..., Any], positional: Sequence[Any], named: dict[str, Any]
) -> None:
    is_kind = name in KINDS and function == KINDS[name].declare
    if is_kind:
        KINDS[name].refuse_fields_apart(positional)
    signature = KINDS[name].signature if is_kind else inspect.signature(function)
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        parameters = signature.parameters
        unknown = next((key for key in named if key not in parameters), None)
        listed = (p.name + "=" * (p.kind is p.KEYWORD_ONLY) for p in parameters.values())
        usage = f"{name}({', '.join(listed)})"
        fault = f"was called wrongly: {error}"
        if unknown:
            hint = our_argument(unknown) or did_you_mean(unknown, parameters)
            fault = with_hint(f"has no argument `{unknown}`", hint)
        raise DeclarationError(f"{usage} {fault}", code="call.arguments") from None
