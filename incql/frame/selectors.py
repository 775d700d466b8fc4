"""`columns(…)`, which chooses columns by name or type once the relation is known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from incql.frame.column import ColumnExpr, column_name, kind_of
from incql.frame.step_arguments import Arguments, listed
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Column
from incql.ir.printing import quote
from incql.ir.selectors import Selector
from incql.ir.types import TYPE_NAMES

Names = str | ColumnExpr | Sequence[str | ColumnExpr]
_open_loops: ContextVar[frozenset[Selector]] = ContextVar("open_loops", default=frozenset())


class ColumnSelection(ColumnExpr):
    """What `columns(…)` gives.

    A loop over it has one turn, whose checks the run repeats for each column.
    """

    __slots__ = ()

    def __iter__(self) -> Iterator[ColumnExpr]:
        own = self.node
        assert isinstance(own, Selector)
        variable = _selector(own.globs, own.types, own.exclude, each=True)
        if variable in _open_loops.get():
            # The two variables would be one, and no column would meet another.
            raise DeclarationError(f"a loop over {own.name} cannot hold another over the same")
        _open_loops.set(_open_loops.get() | {variable})
        try:
            yield ColumnExpr(variable)
        finally:
            _open_loops.set(_open_loops.get() - {variable})


def _selector(
    globs: tuple[str, ...], types: tuple[str, ...], exclude: tuple[str, ...], *, each: bool
) -> Selector:
    def spelled(texts: tuple[str, ...]) -> str:
        return f"[{', '.join(map(quote, texts))}]" if texts[1:] else quote(texts[0])

    stated = {"type": types, "exclude": exclude}
    parts = [*map(quote, globs), *(f"{k}={spelled(v)}" for k, v in stated.items() if v)]
    name = f"columns({', '.join([*parts, *['each=true'] * each])})"
    return Selector(name=name, globs=globs, types=types, exclude=exclude, each=each)


def _globs(given: object) -> tuple[str, ...]:
    def glob(value: object) -> str:
        if isinstance(value, ColumnExpr) and type(value.node) is Column:
            return value.node.name
        if not isinstance(value, str):
            raise DeclarationError(f'columns() takes names such as "*_id", not {kind_of(value)}')
        return column_name(value)

    return tuple(glob(each) for value in listed(given) for each in listed(value))


def columns(
    *names: Names, type: str | Sequence[str] = (), exclude: Names = (), each: bool = False
) -> ColumnSelection:
    """The columns whose names fit a glob and whose type is `type`, less those of `exclude`.

    Where a check takes a list of fields, they are that list. In a loop, with `each`, and
    anywhere else, the run makes one check for each. A selector that matches nothing is an error.
    """
    given = Arguments("columns")
    types = tuple(given.choice("type", name, *TYPE_NAMES) for name in listed(type))
    return ColumnSelection(
        _selector(_globs(names), types, _globs(exclude), each=given.flag("each", each))
    )
