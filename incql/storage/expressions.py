"""Expressions as text. Reading one back reaches no reader, block or import."""

from __future__ import annotations

import re
from functools import lru_cache, partial
from typing import Any, NoReturn, cast

from lark import Token

from incql.frame.column import ColumnExpr, call_function, lit
from incql.importers.dqx import spark_expression
from incql.ir.errors import DeclarationError, ScriptError
from incql.ir.expressions import Call, Expr, Literal, UntypedText, rewriter, walk
from incql.ir.functions import FUNCTIONS
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.printing import print_expression, shortened
from incql.syntax import vocabulary
from incql.syntax.expressions import Evaluator, Host
from incql.syntax.parser import parse
from incql.syntax.program import Inputs
from incql.syntax.scope import Scope
from incql.syntax.sizes import Sizes
from incql.syntax.text import Script
from incql.syntax.trees import Node

# A parameter with no default has no spelling in a script, so the stored form gives it one.
_UNTYPED = "untyped"
_STRINGS_AND_SQL_COMMENTS = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL
)
_FIELD = re.compile(r"""(?<![\w)\]"])\.(?:[^\W\d]|")|^lit\(""")


class _NoHost:
    """Stands where an interpreter would, and offers nothing."""

    def __init__(self) -> None:
        self.session = object()
        self.sizes = Sizes()

    def session_method(self, *_: object) -> None:
        return None

    def __getattr__(self, _: str) -> NoReturn:
        raise DeclarationError("a stored expression holds only fields, values and functions")


class _ExpressionEvaluator(Evaluator):
    def made(self, node: Node, value: Any, *used: object) -> Any:
        return value

    def _call(self, node: Node, name: Token, arguments: Node) -> Any:
        if name == _UNTYPED:
            return self._invoke(node, name, lambda text: UntypedText(text), arguments)
        if (
            name in FUNCTIONS
            and FUNCTIONS[name].parameters
            and vocabulary.find_function(name) is None
        ):
            # SQL conditions translate to internal functions too.
            return self._invoke(node, name, partial(call_function, str(name)), arguments)
        return super()._call(node, name, arguments)


def _marked(node: Expr) -> Expr | None:
    if isinstance(node, Literal) and isinstance(node.value, UntypedText):
        return Call(_UNTYPED, (Literal(str(node.value)),))
    return None


def expression_text(node: Expr) -> str:
    with ROOM_FOR_NESTING:
        return print_expression(rewriter(_marked)(node) if any(map(_marked, walk(node))) else node)


@lru_cache(maxsize=1 << 14)
def value_of(text: str) -> Any:
    """The expression or constant that the text spells."""
    script = Script.of_text(text.strip())
    try:
        with ROOM_FOR_NESTING:
            statements: list[Any] = parse(script, joins_runs=True).children
            if [statement.data for statement in statements] != ["expression_statement"]:
                raise DeclarationError(f"`{shortened(text, 60)}` is not one expression")
            evaluator = _ExpressionEvaluator(cast(Host, _NoHost()), Scope(script, Inputs()))
            value = evaluator.evaluate(statements[0].children[0])
    except ScriptError as error:
        place = f"character {error.location.column} of `{shortened(text, 60)}`"
        raise DeclarationError(f"{error.message} ({place})") from None
    lit(value)  # Refuses whatever is no single value, such as an assertion.
    return value


def is_own_syntax(text: str) -> bool:
    """Whether the text has a field such as `.total`, which SQL never has."""
    return bool(_FIELD.search(_STRINGS_AND_SQL_COMMENTS.sub('""', text)))


def filter_text(condition: ColumnExpr) -> str:
    text = expression_text(condition.node)
    return text if is_own_syntax(text) else f"lit({text})"


def filter_of(text: str) -> ColumnExpr:
    return lit(value_of(text)) if is_own_syntax(text) else spark_expression(text)
