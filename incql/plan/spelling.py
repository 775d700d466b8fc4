"""Refusing a check that names text which a file's guessed encoding could never give."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

import attrs

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.errors import PlanError
from incql.ir.expressions import Column, Expr, constants_in, walk
from incql.ir.relations import Relation, Scan, nodes
from incql.ir.sources import GUESSED_ENCODING
from incql.plan.bind.relations import BoundRelation

# How a pattern names a character by its number.
_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|x\{([0-9A-Fa-f]{1,5})\})")


def _texts(value: object, relation: BoundRelation, *, in_step: bool = False) -> Iterator[str]:
    """A step's own strings and columns are passed over, since it may have made up those names."""
    if isinstance(value, ColumnExpr):
        value = value.node
    if isinstance(value, Expr):
        for node in walk(value):
            yield from (each for each in constants_in([node]) if isinstance(each, str))
            if isinstance(node, Column) and not in_step:
                yield from _texts(node.name, relation)
    elif isinstance(value, str):
        if not (
            in_step or (value.isascii() and "\\" not in value) or relation.columns.names.find(value)
        ):
            yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _texts(item, relation, in_step=in_step)
    elif attrs.has(type(value)) and not isinstance(value, Relation | LazyFrame):
        yield from _texts(attrs.astuple(value, recurse=False), relation, in_step=in_step)  # type: ignore[arg-type]


def refuse_unspellable(
    assertion: QualityAssertion, plan: Relation, relation: BoundRelation
) -> None:
    """Such text matches no cell even where the file has it, so the check could pass falsely."""
    if not any(each.code == "source.encoding" for each in relation.diagnostics):
        return
    steps = [attrs.astuple(n, recurse=False) for n in nodes(plan) if not isinstance(n, Scan)]
    own = (assertion.arguments, assertion.filter, assertion.group_by)
    for text in (*_texts(own, relation), *_texts(steps, relation, in_step=True)):
        plain = _ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), text)
        try:
            unicodedata.normalize("NFC", plain).encode(GUESSED_ENCODING)
        except UnicodeEncodeError as error:
            raise PlanError(
                f"the file is not UTF-8 and was read as {GUESSED_ENCODING}, which cannot spell "
                f"{error.object[error.start]!r}",
                code="source.encoding",
                hint="name the file's encoding with encoding (--encoding)",
            ) from None
