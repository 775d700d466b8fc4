"""The table of DQX's functions, and what their definitions share.

Each parameter has DQX's name and default, and its annotation says how DQX reads the value.
"""

import inspect
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeVar

from attrs import frozen

from incql.checks.arguments import Normalizer
from incql.checks.assertion import QualityAssertion
from incql.checks.registry import BUILT_IN_KINDS
from incql.frame.column import ColumnExpr, call_function, lit
from incql.importers.dqx.arguments import spark_expression
from incql.ir.errors import DeclarationError
from incql.ir.expressions import column_names

Define = TypeVar("Define", bound=Callable[..., QualityAssertion | list[QualityAssertion]])


@frozen(eq=False)
class Function:
    name: str
    define: Callable[..., QualityAssertion | list[QualityAssertion]]
    signature: inspect.Signature
    normalizers: Mapping[str, Normalizer]

    def declare(self, **given: Any) -> list[QualityAssertion]:
        try:
            self.signature.bind(**given)
        except TypeError as error:
            raise DeclarationError(str(error)) from None
        made = self.define(**{k: self.normalizers[k](v) for k, v in given.items()})
        return list(map(self._named, made if isinstance(made, list) else [made]))

    def _named(self, assertion: QualityAssertion) -> QualityAssertion:
        """`satisfies:a` would not tell one rule about a column from the next."""
        if assertion.kind not in ("satisfies", "sql_check") or assertion.is_named:
            return assertion
        subject = assertion.subject if assertion.kind == "satisfies" else None
        return assertion.named(":".join(filter(None, (self.name, subject))))


FUNCTIONS: dict[str, Function] = {}


def function(define: Define, name: str | None = None) -> Define:
    signature = inspect.signature(define)
    normalizers = {key: p.annotation.__metadata__[0] for key, p in signature.parameters.items()}
    name = name or define.__name__
    FUNCTIONS[name] = Function(name, define, signature, normalizers)
    return define


def check_of(kind: str, *arguments: object, **named: object) -> QualityAssertion:
    assertion: QualityAssertion = BUILT_IN_KINDS[kind].declare(*arguments, **named)
    return assertion


def holds(condition: ColumnExpr) -> QualityAssertion:
    return check_of("satisfies", condition)


def within(assertion: QualityAssertion, row_filter: str | None) -> QualityAssertion:
    return assertion.where(spark_expression(row_filter)) if row_filter else assertion


def with_nulls(assertion: QualityAssertion, allow_nulls: bool) -> QualityAssertion:
    return assertion if allow_nulls else assertion.allow_null(False)


def is_by_row(limit: object) -> bool:
    return isinstance(limit, ColumnExpr) and bool(column_names(limit.node))


def equals(
    left: ColumnExpr, right: Any, absolute: Decimal | None, relative: Decimal | None
) -> ColumnExpr:
    if not (absolute or relative) or not isinstance(right, int | Decimal | ColumnExpr):
        return left == lit(right)
    gap = abs(left - right)
    near = gap <= (absolute or 0)
    size: Any = right.copy_abs() if isinstance(right, Decimal) else abs(right)
    return near | (gap <= abs(left).greatest(size) * relative) if relative else near


def now_or(given: Any) -> ColumnExpr:
    return call_function("now") if given is None else lit(given)


def other_relation(name: str | None, table: str | None) -> str:
    if bool(name) == bool(table):
        raise DeclarationError("give one of `ref_df_name` and `ref_table`")
    return name or table or ""
