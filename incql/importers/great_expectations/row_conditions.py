"""An expectation's `row_condition`, in each of its forms, as a condition of ours.

To pandas, NaN is null, and a comparison with null is false. So its `!=` and `not` are true there.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Any

from incql.checks.arguments import choice, flag, text
from incql.frame import constants
from incql.frame.column import ColumnExpr, col, combine, lit, value_list
from incql.importers.entries import Entry, no_counterpart
from incql.importers.patterns import our_pattern
from incql.importers.python_text import parsed
from incql.importers.queries import sql_expression
from incql.ir.literals import parse_number
from incql.ir.printing import shortened

_SIGNS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_NODES: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.In: "eq",
    ast.NotIn: "ne",
    ast.And: "and",
    ast.Or: "or",
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
}
_OWN_FORM = re.compile(
    r"""\s*col\("(?P<column>[^"]+)"\)\s*(?:(?i:\.notnull\(\))|(?P<sign>[<>=!]=|[<>])\s*"""
    r"""(?:(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"""
    r"""|(?P<date>date\()?["'](?P<text>[^"']*)["'](?(date)\))))\s*"""
)
_QUERY_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]*)`|[&|\n]""")
_WORDS = {"&": " and ", "|": " or ", "\n": " "}
_TEXT_TESTS = {"startswith": "starts_with", "endswith": "ends_with", "contains": "contains_match"}


def value_of(name: str, beside: object = None) -> ColumnExpr:
    """A column that is compared with text, or with a list of texts, holds no NaN."""
    others = beside if isinstance(beside, list) else [beside]
    is_text = bool(others) and all(isinstance(each, str) for each in others)
    return col(name) if is_text else col(name).nan_to_null()


def _negated(condition: ColumnExpr) -> ColumnExpr:
    return ~condition.coalesce(False)


def _compared(operator: str, left: Any, right: Any) -> ColumnExpr:
    """A list is compared by membership."""
    is_list = isinstance(right, list) and operator in ("eq", "ne")
    if not is_list and operator != "ne":
        return combine(operator, left, right)
    same = lit(left).is_in(right) if is_list else combine("eq", left, right)
    return same if operator == "eq" else _negated(same)


def scope_of(given: Entry, is_old: bool) -> ColumnExpr | None:
    condition, parser = given.get("row_condition"), given.get("condition_parser", text)
    if isinstance(condition, Mapping):
        return _of_objects(given.child("row_condition"))
    return _of_text(given.get("row_condition", text), parser, is_old) if condition else None


def _of_text(condition: str, parser: str | None, is_old: bool = False) -> ColumnExpr:
    if parser == "spark":
        return sql_expression(condition, "spark")
    if (parser or "").startswith("great_expectations") or condition.lstrip().startswith("col("):
        return _of_own_form(condition, is_old)
    query = _PandasQuery(condition)
    if query.tree is None and parser is None:  # It is handed to pandas or to Spark, as it is.
        return sql_expression(condition, "spark")
    return lit(query.value(query.tree))


def _of_own_form(condition: str, is_old: bool) -> ColumnExpr:
    if (found := _OWN_FORM.fullmatch(condition)) is None:
        raise no_counterpart(f"the row_condition `{shortened(condition)}`")
    value = value_of(found["column"], beside=found["text"])
    if not found["sign"]:
        return value.is_not_null()
    other = parse_number(found["number"]) if found["number"] else found["text"]
    other = constants.datetime(found["text"]) if found["date"] else other
    # Version 0 ran this form in SQL alone.
    return (combine if is_old else _compared)(_SIGNS[found["sign"]], value, other)


def _of_objects(stated: Entry) -> ColumnExpr:
    def column(key: str = "column") -> ColumnExpr:
        return value_of(stated.child(key).require("name", text), beside=stated.get("parameter"))

    match kind := stated.require("type"):
        case "and" | "or" if stated.items("conditions"):
            return combine(kind, *map(_of_objects, stated.children("conditions")))
        case "nullity":
            return column().is_null() if stated.require("is_null", flag) else column().is_not_null()
        case "comparison":
            sign = stated.require("operator", choice(*_SIGNS, "IN", "NOT_IN"))
            if sign in _SIGNS:
                return _compared(_SIGNS[sign], column(), stated.require("parameter"))
            members = stated.require("parameter", value_list)
            return _compared("eq" if sign == "IN" else "ne", column(), members)
        case "column_comparison":
            sign = stated.require("operator", choice(*_SIGNS))
            return combine(_SIGNS[sign], column(), column("other_column"))
        case "pass_through":
            return _of_text(stated.require("pass_through_filter", text), None)
    raise no_counterpart(f"a row_condition of the type `{kind}`")


class _PandasQuery:
    """The text of `DataFrame.query`, where `&` and `|` bind as loosely as `and` and `or`."""

    def __init__(self, written: str) -> None:
        self._written = written
        self._quoted: dict[str, str] = {}
        self.tree = parsed(_QUERY_TOKEN.sub(self._as_python, written))

    def _as_python(self, token: re.Match[str]) -> str:
        if token[2] is None:
            return token[1] or _WORDS[token[0]]
        name = f"_quoted_name_{len(self._quoted)}"
        self._quoted[name] = token[2]
        return f" {name} "

    def value(self, node: ast.expr | None, beside: object = None) -> Any:
        match node:
            case ast.Constant(str() | int() | float() as constant):
                return constant
            case ast.Name(name):
                return value_of(self._quoted.get(name, name), beside)
            case ast.List(items) | ast.Tuple(items):
                return list(map(self.value, items))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as constant)):
                return -constant
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return _negated(lit(self.value(operand)))
            case ast.BoolOp(joint, operands):
                return combine(_NODES[type(joint)], *map(self.value, operands))
            case ast.BinOp(left, sign, right) if type(sign) in _NODES:
                return combine(_NODES[type(sign)], self.value(left), self.value(right))
            case ast.Compare(first, signs, others) if all(type(s) in _NODES for s in signs):
                return combine("and", *map(self._comparison, signs, [first, *others], others))
            case ast.Call(ast.Attribute(ast.Attribute(of, "str"), method), arguments, []):
                return self._of_text(
                    lit(self.value(of, beside="")), method, list(map(self.value, arguments))
                )
            case ast.Call(ast.Attribute(of, method), arguments, []):
                return self._called(lit(self.value(of)), method, list(map(self.value, arguments)))
        raise self._refusal()

    def _comparison(self, sign: ast.cmpop, left: ast.expr, right: ast.expr) -> ColumnExpr:
        other = self.value(right)
        # `a in b` asks whether any row has it in `b`.
        if isinstance(sign, ast.In | ast.NotIn) and isinstance(other, ColumnExpr):
            raise self._refusal()
        return _compared(_NODES[type(sign)], self.value(left, beside=other), other)

    def _called(self, value: ColumnExpr, method: str, arguments: list[Any]) -> ColumnExpr:
        match method, arguments:
            case "isna" | "isnull", []:
                return value.is_null()
            case "notna" | "notnull", []:
                return value.is_not_null()
            case "isin", [list(members)]:
                return value.is_in(members)
            case "between", [low, high]:
                return combine("and", value >= low, value <= high)
        raise self._refusal()

    def _of_text(self, value: ColumnExpr, method: str, arguments: list[Any]) -> Any:
        match method, arguments:
            case "len" | "lower" | "upper", []:
                return getattr(value, method.replace("len", "length"))()
            case _, [str(part)] if method in _TEXT_TESTS:
                part = our_pattern(part) if method == "contains" else part
                return getattr(value, _TEXT_TESTS[method])(part)
        raise self._refusal()

    def _refusal(self) -> Exception:
        return no_counterpart(f"the row_condition `{shortened(self._written)}`")
