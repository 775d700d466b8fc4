"""Calling the function of a Python check on one batch of rows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from incql.checks.python_checks import RowFunction
from incql.frame.column import kind_of
from incql.ir.errors import PlanError, described_exception
from incql.ir.printing import shortened
from incql.runtime.deadline import Deadline

# Between so many calls of an elementwise function, a run looks at its deadline.
_CALLS = 256


def outcomes(
    of: RowFunction, function: Callable[..., Any], columns: Sequence[Any], deadline: Deadline
) -> Any:
    """A boolean array with one outcome for each row."""
    columns = [
        # Arrow's own cast of a decimal does not give the nearest float.
        each.cast(pa.string()).cast(pa.float64())
        if is_float and not pa.types.is_floating(each.type)
        else each
        for each, is_float in zip(columns, of.takes_floats, strict=True)
    ]
    rows, parts = len(columns[0]), []
    step = _CALLS if of.elementwise else rows
    for start in range(0, rows, step):
        deadline.refuse_if_passed()
        parts.append(_called(of, function, [each.slice(start, step) for each in columns]))
    return pa.concat_arrays(parts)


def _called(of: RowFunction, function: Callable[..., Any], columns: Sequence[Any]) -> Any:
    row = None
    try:
        if of.elementwise:
            result = []
            for row in zip(*(each.to_pylist() for each in columns), strict=True):
                result.append(function(*row))
        else:
            result = function(*columns)
    # Else a call of sys.exit(0) would end the command as a pass.
    except (Exception, SystemExit) as error:
        given = "" if row is None else f" (given {shortened(', '.join(map(repr, row)))})"
        code = getattr(inspect.unwrap(of.function), "__code__", None)
        raise PlanError(
            f"{of.name}() raised {described_exception(error, code.co_filename if code else '?')}",
            code="python.raised",
            detail=f"{shortened(str(error), 400)}{given}".strip(),
        ) from error
    return _booleans(of, result, len(columns[0]))


def _booleans(of: RowFunction, result: Any, rows: int) -> Any:
    def refusal(found: str, hint: str = "") -> PlanError:
        wanted = "True or False" if of.elementwise else "a boolean for each row"
        fault = f"{of.name}() must return {wanted}, and returned {found}"
        return PlanError(fault, code="python.result", hint=hint)

    if not hasattr(result, "__len__") or isinstance(result, str):
        found = "a single value" if isinstance(result, bool | pa.Scalar) else kind_of(result)
        raise refusal(found, "for a function of one row's values, pass elementwise=True")
    try:
        array = result.combine_chunks() if isinstance(result, pa.ChunkedArray) else pa.array(result)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        array = None
    # A forgotten `return`, or a pattern that does not match, gives None, which must not pass.
    is_untyped = isinstance(result, list | tuple) or str(getattr(result, "dtype", "")) == "object"
    if array is None or not pa.types.is_boolean(array.type) or (is_untyped and array.null_count):
        if not is_untyped:
            raise refusal(kind_of(result) if array is None else f"values of type {array.type}")
        odd = (each for each in result if type(each).__name__ not in ("bool", "bool_"))
        raise refusal(kind_of(next(odd, result)))
    if len(array) != rows:
        raise refusal(f"{len(array):,} for {rows:,} rows")
    if _is_reordered(result):
        raise refusal("a Series whose rows are in another order", "end with .sort_index()")
    return array


def _is_reordered(result: Any) -> bool:
    """pandas would match its rows by their labels, where a check goes by place."""
    index = getattr(result, "index", ())
    is_in_order = getattr(index, "is_monotonic_increasing", True)
    return not is_in_order and set(index) == set(range(len(result)))
