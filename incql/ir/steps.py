"""The nodes of transforms. They occur only in a user's plan: binding spells them out."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from incql.ir.expressions import Column, Expr, SortKey
from incql.ir.relations import Relation


@frozen
class Step(Relation):
    """A step with one input, which reads no column but those in its expressions."""

    input: Relation


@frozen(cache_hash=True)
class Rename(Step):
    names: tuple[tuple[Column, str], ...]


@frozen(cache_hash=True)
class Drop(Step):
    fields: tuple[Column, ...]


@frozen(cache_hash=True)
class Convert(Step):
    field: Column
    type: str
    output: str | None
    on_error: str
    default: Expr | None


@frozen(cache_hash=True)
class Clean(Step):
    fields: tuple[Column, ...]
    operations: tuple[str, ...]


@frozen(cache_hash=True)
class Replace(Step):
    field: Column
    find: str
    replacement: str | None
    match_mode: str
    case_sensitive: bool


@frozen(cache_hash=True)
class Split(Step):
    field: Column
    delimiter: str
    outputs: tuple[str, ...]
    keep_source: bool
    trim_parts: bool


@frozen(cache_hash=True)
class Concat(Step):
    """Texts end to end, as one column.

    With `overwrites`, the output may take the place of a column that is not a part.
    """

    parts: tuple[Expr, ...]
    output: str
    separator: str = ""
    skip_empty: bool = False
    overwrites: bool = False


@frozen(cache_hash=True)
class Defaults(Step):
    fields: tuple[Column, ...]
    value: Expr
    when: str


@frozen(cache_hash=True)
class Explode(Step):
    field: Expr
    output: str
    index: str | None
    keep_empty: bool


@frozen(cache_hash=True)
class Dedupe(Relation):
    """The first row of each key. With no keys, whole rows are compared."""

    input: Relation
    keys: tuple[Expr, ...]
    order_by: tuple[SortKey, ...]


@frozen(cache_hash=True)
class KeyJoin(Relation):
    left: Relation
    right: Relation
    how: Literal["inner", "left", "right", "full", "semi", "anti"]
    keys: tuple[tuple[Expr, Expr], ...]
    key_type: str
    case_sensitive: bool
    trim_strings: bool
    nulls_equal: bool
    right_prefix: str
    validate: str


@frozen(cache_hash=True)
class Union(Relation):
    """The rows of both sides, whose columns are matched by name."""

    left: Relation
    right: Relation
