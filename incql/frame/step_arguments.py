"""Validating the arguments of transforms."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from incql.frame.column import ColumnExpr, as_field, as_fields, column_name, kind_of, value_node
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Column, Expr, Literal, SortKey, UntypedText, has_aggregate
from incql.ir.names import did_you_mean
from incql.ir.printing import print_expression, quote

Option = TypeVar("Option", bound=str)

# `$${` is a literal `${`; a `${` that is never closed matches with no name.
_PLACEHOLDER = re.compile(r"(\$\$\{|\$\{[^{}]*\}|\$\{)")
_PARAMETER = "param."


def per_row(node: Expr, place: str) -> Expr:
    if has_aggregate(node):
        raise DeclarationError(
            f"{place} works row by row, so it cannot take an aggregate",
            hint="say which rows it is of, as in mean(.x).over(.shop), or .over() for all",
        )
    return node


def listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


class Arguments:
    """The arguments of one call, whose errors name the call and the argument."""

    def __init__(self, method: str) -> None:
        self._place = f"{method}()"

    def refusal(self, name: str, reason: str, hint: str = "") -> DeclarationError:
        return DeclarationError(f"`{name}` of {self._place} {reason}", hint=hint)

    def choice(self, name: str, value: object, *options: Option) -> Option:
        for option in options:
            if isinstance(value, str) and value == option:
                return option
        given, hint = kind_of(value), ""
        if isinstance(value, str):
            given, hint = quote(value), did_you_mean(value, options)
        listed = ", ".join(map(quote, options))
        raise self.refusal(name, f"must be one of {listed}, not {given}", hint)

    def flag(self, name: str, value: object) -> bool:
        given = literals.parse_boolean(value) if isinstance(value, UntypedText) else value
        if not isinstance(given, bool):
            raise self.refusal(name, f"must be true or false, not {kind_of(value)}")
        return given

    def count(self, name: str, value: object) -> int:
        given = literals.parse_number(value) if isinstance(value, UntypedText) else value
        number = literals.scalar(given) if hasattr(given, "__index__") else None
        if type(number) is not int or not 0 <= number < 2**62:
            raise self.refusal(name, "must be a whole number, 0 or more")
        return number

    def text(self, name: str, value: object, *, may_be_empty: bool = True) -> str:
        if not isinstance(value, str):
            raise self.refusal(name, f"must be text, not {kind_of(value)}")
        if not value and not may_be_empty:
            raise self.refusal(name, "cannot be empty")
        return column_name(value)

    def expressions(self, name: str, fields: object) -> tuple[Expr, ...]:
        nodes = tuple(per_row(field.node, self._place) for field in as_fields(fields))
        if not nodes:
            raise self.refusal(name, "needs at least one field")
        return nodes

    def column(self, name: str, field: object) -> Column:
        node = as_field(field).node
        if not isinstance(node, Column):
            raise self.refusal(
                name, f"must be a column, not `{print_expression(node)}`; see with_column()"
            )
        return node

    def columns(self, name: str, fields: object) -> tuple[Column, ...]:
        nodes = self.expressions(name, fields)
        return tuple(dict.fromkeys(self.column(name, ColumnExpr(node)) for node in nodes))

    def new_name(self, name: str, field: object) -> str:
        return self.text(name, self.column(name, field).name, may_be_empty=False)

    def new_names(self, name: str, fields: object) -> tuple[str, ...]:
        names = [self.new_name(name, ColumnExpr(node)) for node in self.expressions(name, fields)]
        for each, count in Counter(names).items():
            if count > 1:
                raise self.refusal(name, f"would make two columns named `{each}`")
        return tuple(names)

    def order(self, name: str, fields: object, direction: object) -> tuple[SortKey, ...]:
        keys = self.expressions(name, fields)
        directions = [direction] * len(keys) if isinstance(direction, str) else listed(direction)
        if len(directions) != len(keys):
            raise self.refusal("direction", "must be one direction, or one for each field")
        return tuple(
            SortKey(key, self.choice("direction", each, "asc", "desc") == "desc")
            for key, each in zip(keys, directions, strict=True)
        )

    def key_pairs(
        self, left_key: object, right_key: object, conditions: object
    ) -> tuple[tuple[Expr, Expr], ...]:
        given = [] if left_key is None and right_key is None else [(left_key, right_key)]
        for condition in [] if conditions is None else listed(conditions):
            if isinstance(condition, Mapping) and set(condition) == {"left_key", "right_key"}:
                given.append((condition["left_key"], condition["right_key"]))
            elif isinstance(condition, list | tuple) and len(condition) == 2:
                given.append((condition[0], condition[1]))
            else:
                raise self.refusal("conditions", "must be a list of [left key, right key] pairs")
        if not given:
            raise self.refusal("left_key", "is needed, unless there are `conditions`")
        pairs: list[tuple[Expr, Expr]] = []
        for left, right in given:
            lefts = self.expressions("left_key", left)
            rights = lefts if right is None else self.expressions("right_key", right)
            if len(lefts) != len(rights):
                raise self.refusal("right_key", "must have as many fields as `left_key`")
            pairs += zip(lefts, rights, strict=True)
        return tuple(pairs)

    def template(self, template: object, params: Mapping[str, object]) -> tuple[Expr, ...]:
        """The text and the fields of a template, in turn. A parameter's value stays text."""
        parts: list[Expr] = []
        for index, piece in enumerate(_PLACEHOLDER.split(self.text("template", template))):
            name = piece[2:-1]
            if index % 2 == 0:
                parts += [Literal(piece)] if piece else []
            elif piece == "$${":
                parts.append(Literal("${"))
            elif not name:
                raise self.refusal("template", "has a `${` with no name and `}`; `$${` is a `${`")
            elif name.startswith(_PARAMETER):
                parts.append(self._parameter(name.removeprefix(_PARAMETER), params))
            else:
                parts.append(Column(name))
        return tuple(parts) or (Literal(""),)

    def _parameter(self, name: str, params: Mapping[str, object]) -> Expr:
        if name not in params:
            hint = did_you_mean(name, params)
            raise self.refusal(
                "template", f"reads the parameter `{name}`, which is not given", hint=hint
            )
        return per_row(value_node(params[name]), self._place)
