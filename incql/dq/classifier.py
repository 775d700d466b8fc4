"""What all classifiers share: columns, aliases, tags, and the type that they need."""

from __future__ import annotations

import re
from datetime import date
from decimal import Decimal
from typing import Any

import attrs
from attrs import field, frozen

from incql.checks import arguments
from incql.dq import fields
from incql.dq.fields import checked
from incql.dq.scales import Scale
from incql.dq.signals import BooleanSignal, Signal
from incql.frame.column import ColumnExpr, col
from incql.ir import literals, types
from incql.ir.errors import DeclarationError, PlanError
from incql.ir.expressions import Column
from incql.plan.bind.bound import Bound

# A column's name, or its name and that of its quality column.
ColumnName = str | tuple[str, str]


def _policy(value: object) -> str:
    return str(arguments.choice("fail", "ignore")(value))


def _column(value: object) -> str:
    if isinstance(value, ColumnExpr) and isinstance(value.node, Column):
        return value.node.name
    return arguments.label(value)


def _column_name(value: object) -> ColumnName:
    if not isinstance(value, tuple | list):
        return _column(value)
    if len(value) != 2:
        raise DeclarationError("takes names, and pairs of a name and an alias")
    return _column(value[0]), arguments.label(value[1])


def _column_names(value: object) -> list[ColumnName]:
    is_one_pair = isinstance(value, tuple) and len(value) == 2 and not isinstance(value[0], tuple)
    return list(fields.several(_column_name, [value] if is_one_pair else value))


def _in_words(value: object) -> str:
    if isinstance(value, Classifier | Scale):
        given = ((a, getattr(value, a.name)) for a in attrs.fields(type(value)))
        stated = sorted(((a, v) for a, v in given if _is_stated(a, v)), key=lambda p: p[0].kw_only)
        return f"{type(value).__name__}({', '.join(f'{a.name}={_in_words(v)}' for a, v in stated)})"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_in_words, value))
        return f"[{items}]"
    return str(value) if isinstance(value, Decimal | date | ColumnExpr) else repr(value)


def _is_stated(attribute: Any, value: object) -> bool:
    return isinstance(value, ColumnExpr) or value != attribute.default


@frozen(field_transformer=checked)
class Classifier:
    """Makes one quality column of each of its columns."""

    column_names: list[ColumnName] = field(converter=_column_names, hash=False)
    tags: tuple[str, ...] | None = field(
        default=None, converter=fields.optional_names, kw_only=True
    )
    on_missing_column: str = field(default="fail", converter=_policy, kw_only=True)
    on_wrong_type: str = field(default="fail", converter=_policy, kw_only=True)
    none_is_ok: bool = field(default=False, converter=arguments.flag, kw_only=True)
    nan_is_ok: bool = field(default=False, converter=arguments.flag, kw_only=True)

    def __attrs_post_init__(self) -> None:
        try:
            self.signals()
        except (DeclarationError, PlanError) as error:
            reason = re.sub(r"^\w+\(\): ", "", str(error))
            raise DeclarationError(f"{type(self).__name__}(): {reason}", code=error.code) from None

    def __str__(self) -> str:
        return _in_words(self)

    def signals(self) -> list[tuple[str, Signal]]:
        """Each column that it reads, with the quality column that it makes of it."""
        pairs = (
            (each, f"{each}_{self._suffix()}") if isinstance(each, str) else each
            for each in self.column_names
        )
        parameters = str(self)
        return [(column, self._signal(column, name, parameters)) for column, name in pairs]

    def wanted_type(self, column: Bound) -> str | None:
        """What the column should have been, if it is of a wrong type."""
        for example in self._examples():
            if not _is_like(example, column):
                of = types.of_value(example)
                return "number" if of.is_number else of.name
        return None

    def _examples(self) -> list[Any]:
        """Values that the column must be comparable with."""
        return [0]

    def _suffix(self) -> str:
        return re.sub("(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    def _signal(self, column: str, name: str, parameters: str) -> Signal:
        assertion = self._check(col(column)).allow_nan(self.nan_is_ok)
        return BooleanSignal(name, self.tags or (), parameters, assertion, self.none_is_ok)

    def _check(self, value: ColumnExpr) -> Any:
        raise NotImplementedError


def _is_like(example: Any, column: Bound) -> bool:
    of = column.type
    if example is None or isinstance(example, ColumnExpr) or of == types.NULL_TYPE:
        return True
    if isinstance(example, str):
        is_date = not of.is_number and literals.parse_as(example, of) is not None
        return of == types.TEXT or column.written is not None or is_date
    own = types.of_value(example)
    return own == of or (own.is_number and of.is_number) or (own.is_temporal and of.is_temporal)
