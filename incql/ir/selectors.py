"""`columns(…)`: a stand-in for the columns that a run finds in its relation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from attrs import frozen

from incql.ir.errors import PlanError
from incql.ir.expressions import Column
from incql.ir.names import ColumnNames, folded
from incql.ir.types import DataType, Schema


def fits_glob(name: str, glob: str) -> bool:
    """Like a column's name, a glob ignores case. A name with brackets in it is itself too."""
    return folded(name) == folded(glob) or fnmatchcase(folded(name), folded(glob))


def _is_of(of: DataType, name: str) -> bool:
    return of.name == name or (name == "number" and of.is_number)


@frozen(cache_hash=True, kw_only=True)
class Selector(Column):
    """A stand-in for the columns that match.

    Its name is its printed form. With `each`, it is one column in turn, even in a list.
    """

    globs: tuple[str, ...]
    types: tuple[str, ...]
    exclude: tuple[str, ...]
    each: bool

    def named_among(self, names: Iterable[str]) -> list[str]:
        return [
            name
            for name in names
            if any(fits_glob(name, glob) for glob in self.globs or ("*",))
            and not any(fits_glob(name, glob) for glob in self.exclude)
        ]

    def chosen_from(self, schema: Schema) -> list[str]:
        """In the relation's order. To match nothing is an error, or a typo would pass."""
        for glob in self.globs:
            if not any(fits_glob(name, glob) for name in schema.names):
                raise _no_match(f"no column's name fits `{glob}`", glob, schema.names)
        named = set(self.named_among(schema.names))
        chosen = [
            each.name
            for each in schema
            if each.name in named
            and (not self.types or any(_is_of(each.type, name) for name in self.types))
        ]
        if not chosen:
            fault = f"of type {' or '.join(self.types)}" if named else "that is not excluded"
            raise _no_match(f"it finds no column {fault}", "", schema.names)
        return chosen


def _no_match(fault: str, glob: str, names: Sequence[str]) -> PlanError:
    hint = ColumnNames(names).hint_for(glob)
    return PlanError(f"columns() matches nothing: {fault}", code="columns.no_match", hint=hint)
