"""What an expression takes from checks: the modifiers, and `between`. Importing this adds them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from incql.checks.assertion import MODIFIERS, QualityAssertion
from incql.checks.catalogue.bounds import within
from incql.checks.catalogue.conditions import satisfies
from incql.checks.registry import BUILT_IN_KINDS
from incql.frame.column import ADDED_METHODS, ColumnExpr
from incql.ir.errors import DeclarationError, in_context


def _modifier(name: str) -> Callable[..., QualityAssertion]:
    method: Callable[..., QualityAssertion] = getattr(QualityAssertion, name)

    def modify(condition: ColumnExpr, /, *args: Any, **kwargs: Any) -> QualityAssertion:
        return method(satisfies(condition), *args, **kwargs)

    modify.__doc__ = method.__doc__
    modify.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return modify


def _between(
    value: ColumnExpr, /, min: object = None, max: object = None, closed: str = "both"
) -> ColumnExpr:
    """Whether the value is in a range. `closed` names the ends that belong to it."""
    as_kept = BUILT_IN_KINDS["between"].normalizers
    try:
        return within(value, as_kept["min"](min), as_kept["max"](max), as_kept["closed"](closed))
    except DeclarationError as error:
        raise in_context(error, "between(): ") from None


ADDED_METHODS.update({name: _modifier(name) for name in MODIFIERS}, between=_between)
