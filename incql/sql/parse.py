"""A user's SQL expression as an expression of ours.

Nothing of the text reaches an engine: what has no translation here is refused by name, and the
rest follows the same rules for NaN and stray cells as any check, on every engine.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp

from incql.frame.column import ColumnExpr, call_function, col, combine, lit
from incql.ir import patterns
from incql.ir.errors import DeclarationError, PlanError
from incql.ir.expressions import Expr, Literal, calls
from incql.ir.functions import Trait
from incql.ir.limits import MAX_NESTING, ROOM_FOR_NESTING
from incql.ir.printing import shortened
from incql.sql import parse_casts, parse_functions, parse_lists, parse_times, parse_windows
from incql.sql.parse_functions import refusal
from incql.sql.statements import SQLGLOT_ERRORS, place_of

DIALECTS = ("duckdb", "spark", "postgres", "trino")
_OPERATORS: dict[type[Any], str] = {
    exp.And: "and",
    exp.Or: "or",
    exp.EQ: "eq",
    exp.NEQ: "ne",
    exp.LT: "lt",
    exp.LTE: "le",
    exp.GT: "gt",
    exp.GTE: "ge",
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "modulo",
}
_CHAINS = (exp.And, exp.Or, exp.Add, exp.Sub, exp.Mul, exp.DPipe)


def expression_from_sql(text: str, dialect: str = "duckdb") -> Expr:
    """Translate one SQL expression, or raise a `PlanError` that names what stands in the way."""
    if dialect not in DIALECTS:
        raise DeclarationError(f"the SQL dialect must be {' or '.join(DIALECTS)}, not `{dialect}`")
    try:
        with ROOM_FOR_NESTING:
            return _Translator(dialect).value(expression_tree(text, dialect)).node
    except RecursionError:
        raise PlanError(
            f"an expression may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
        ) from None
    except DeclarationError as error:
        code = error.code if error.code.startswith("limit.") else "sql.invalid"
        raise PlanError(f"in the SQL `{shortened(text)}`: {error}", code=code) from None
    except (ValueError, ArithmeticError) as error:  # sqlglot lets `1e` and `DECIMAL(a)` through.
        raise _syntax_error(text, error) from None


def expression_tree(text: str, dialect: str) -> Any:
    try:
        parser = sqlglot.Dialect.get_or_raise(dialect)
        # Parsed as an expression, so that a column may be named `comment` or `set`.
        trees = [t for t in parser.parse_into(exp.Condition, text) if t is not None]
    except SQLGLOT_ERRORS as error:
        raise _syntax_error(text, error) from None
    if len(trees) != 1:
        raise refusal("more than one expression" if trees else "an empty text")
    if trees[0].find(exp.Query, exp.Exists):
        raise refusal("a subquery")
    return trees[0]


def _syntax_error(text: str, error: Exception) -> PlanError:
    statement = re.match(
        r"\s*(select|with|from|insert|update|delete|drop|create|alter|copy|attach|pragma)\b",
        text,
        re.IGNORECASE,
    )
    if statement:
        return refusal(f"a statement ({statement[1].upper()})")
    return PlanError(
        f"`{shortened(text)}` is not one SQL expression: it cannot be read{place_of(error)}",
        code="sql.invalid",
    )


class _Translator:
    def __init__(self, dialect: str) -> None:
        self._dialect = dialect

    def value(self, node: Any) -> ColumnExpr:
        if node is None:
            raise refusal("a function that lacks an argument")
        kind = type(node)
        if kind in _RULES:
            return _RULES[kind](self, node)
        if kind in parse_times.RULES:
            return parse_times.RULES[kind](node, self.value)
        if kind is exp.Div and node.args.get("typed"):
            return call_function("typed_divide", *map(self.value, _operands(node)))
        if kind in _OPERATORS:
            return combine(_OPERATORS[kind], *map(self.value, _operands(node)))
        if kind in parse_lists.RULES:
            return parse_lists.RULES[kind](node, self.value)
        if isinstance(node, exp.Func):
            return parse_functions.translate(node, self.value, self._dialect)
        if isinstance(node, exp.Window):
            return parse_windows.translate(node, self.value)
        raise refusal(f"`{shortened(node.sql(self._dialect), 60)}`")

    def literal(self, node: Any) -> ColumnExpr:
        if isinstance(node, exp.RawString) or node.is_string:
            return lit(node.this)
        digits = node.this.replace("_", "")
        return lit(int(Decimal(digits)) if digits.isdigit() else Decimal(digits))

    def negative(self, node: Any) -> ColumnExpr:
        value = self.value(node.this)
        number = value.node.value if isinstance(value.node, Literal) else None
        if isinstance(number, Decimal):
            return lit(number.copy_negate())
        return lit(-number) if type(number) is int else -value

    def is_test(self, node: Any) -> ColumnExpr:
        value, wanted = self.value(node.this), node.expression
        if isinstance(wanted, exp.Null):
            test = value.is_null()
        elif isinstance(wanted, exp.Boolean):
            test = call_function("coalesce", value if wanted.this else ~value, False)
        else:
            raise refusal(f"`IS {wanted.sql(self._dialect)}`")
        return ~test if node.args.get("negate") else test

    def same(self, node: Any) -> ColumnExpr:
        a, b = self.value(node.this), self.value(node.expression)
        if Literal(None) in (a.node, b.node):
            return (b if a.node == Literal(None) else a).is_null()
        if isinstance(b.node, Literal):
            return a.is_not_null() & (a == b)
        return (a.is_null() & b.is_null()) | (a.is_not_null() & b.is_not_null() & (a == b))

    def between(self, node: Any) -> ColumnExpr:
        value, low, high = (self.value(node.args[key]) for key in ("this", "low", "high"))
        inside = (value >= low) & (value <= high)
        return inside | ((value >= high) & (value <= low)) if node.args.get("symmetric") else inside

    def among(self, node: Any) -> ColumnExpr:
        if not node.expressions:
            raise refusal("an IN without a list of values")
        return self.value(node.this).is_in(map(self.value, node.expressions))

    def like(self, node: Any) -> ColumnExpr:
        escape = None if self._dialect in ("duckdb", "trino") else "\\"
        if isinstance(node, exp.Escape):
            node, escape = node.this, self._text(node.expression, "ESCAPE")
        if not isinstance(node, exp.Like | exp.ILike):
            raise refusal("ESCAPE without LIKE")
        text, pattern = self.value(node.this).to_text(), self._text(node.expression, "LIKE")
        expression = like_pattern(pattern, escape, lowered=isinstance(node, exp.ILike))
        test = (text.lower() if isinstance(node, exp.ILike) else text).is_match(expression)
        return ~test if node.args.get("negate") else test

    def _text(self, node: Any, place: str) -> str:
        given = self.value(node).node
        if not isinstance(given, Literal) or not isinstance(given.value, str):
            raise refusal(f"{place} with anything but a quoted text")
        return given.value

    def case(self, node: Any) -> ColumnExpr:
        default = node.args.get("default") or node.args.get("false")
        result = self.value(default) if default else lit(None)
        is_if = isinstance(node, exp.If)
        subject = None if is_if or node.this is None else self.value(node.this)
        for branch in reversed([node] if is_if else node.args["ifs"]):
            test = self.value(branch.this)
            then = self.value(branch.args["true"])
            result = call_function(
                "if_else", test if subject is None else subject == test, then, result
            )
        return result

    def cast(self, node: Any) -> ColumnExpr:
        if node.to.this is exp.DataType.Type.INTERVAL:
            return parse_times.span(self._text(node.this, "INTERVAL"))
        return parse_casts.translate(node, self.value(node.this), self._dialect)

    def interval(self, node: Any) -> ColumnExpr:
        count, unit = self.value(node.this).node, node.args.get("unit")
        if not isinstance(count, Literal):
            raise refusal("an INTERVAL that is not a constant")
        return parse_times.span(f"{count.value} {unit.name if unit else ''}")

    def ordered(self, node: Any) -> ColumnExpr:
        if node.expression is None:
            raise refusal("WITHIN GROUP without ORDER BY")
        [key, *others], aggregate = node.expression.expressions, node.this
        if others or key.args.get("desc") or type(aggregate) not in (exp.Mode, exp.PercentileCont):
            raise refusal(f"`{shortened(node.sql(self._dialect), 60)}`")
        if isinstance(aggregate, exp.Mode):
            return call_function("mode", self.value(key.this))
        return call_function("quantile", self.value(key.this), self.value(aggregate.this))

    def filtered(self, node: Any) -> ColumnExpr:
        call, condition = self.value(node.this).node, self.value(node.expression.this)
        name = getattr(call, "function", "")
        if not calls(call, Trait.AGGREGATE):
            raise refusal("FILTER on anything but a plain aggregate")
        if not call.operands:
            return call_function("count_if", condition)
        first, *rest = map(ColumnExpr, call.operands)
        return call_function(name, condition.if_else(first, None), *rest)


def _operands(node: Any) -> list[Any]:
    """The operands of a chain such as `a OR b OR c`, which sqlglot nests to the left."""
    found, left = [node.expression], node.this
    while isinstance(node, _CHAINS) and type(left) is type(node):
        found.append(left.expression)
        left = left.this
    return [left, *reversed(found)]


def like_pattern(pattern: str, escape: str | None, *, lowered: bool = False) -> str:
    parts = []
    characters = iter(pattern)
    for character in characters:
        if character in "%_" and character != escape:
            parts.append("(?:.|\\n)" + ("*" if character == "%" else ""))
            continue
        plain = next(characters, None) if character == escape else character
        if plain is None:
            raise refusal("a LIKE pattern that ends in its escape character")
        parts.append(patterns.escape(plain.lower() if lowered else plain))
    return "".join(parts)


def _dotted(_: _Translator, node: Any) -> ColumnExpr:
    parts = node.parts
    if not all(isinstance(part, exp.Identifier) for part in parts):
        raise refusal(f"`{shortened(node.sql(), 60)}`")
    return col(".".join(part.name for part in parts))


_RULES: dict[type[Any], Callable[[_Translator, Any], ColumnExpr]] = {
    exp.Paren: lambda translator, node: translator.value(node.this),
    exp.Column: _dotted,
    exp.Literal: _Translator.literal,
    exp.RawString: _Translator.literal,
    exp.Boolean: lambda _, node: lit(node.this),
    exp.Null: lambda _, __: lit(None),
    exp.Neg: _Translator.negative,
    exp.Not: lambda translator, node: ~translator.value(node.this),
    exp.Is: _Translator.is_test,
    exp.NullSafeEQ: _Translator.same,
    exp.NullSafeNEQ: lambda translator, node: ~translator.same(node),
    exp.Between: _Translator.between,
    exp.In: _Translator.among,
    exp.Like: _Translator.like,
    exp.ILike: _Translator.like,
    exp.Escape: _Translator.like,
    exp.Case: _Translator.case,
    exp.If: _Translator.case,
    exp.Cast: _Translator.cast,
    exp.TryCast: _Translator.cast,
    exp.Interval: _Translator.interval,
    exp.WithinGroup: _Translator.ordered,
    exp.Filter: _Translator.filtered,
    exp.DPipe: lambda translator, node: call_function(
        "concat", *map(translator.value, _operands(node))
    ),
}
