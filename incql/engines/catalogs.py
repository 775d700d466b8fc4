"""What the catalogues of all databases need: finding a table, and telling what it withholds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from incql.ir.catalog import CatalogTable
from incql.ir.diagnostics import warning
from incql.ir.errors import SourceError
from incql.ir.expressions import Column
from incql.ir.names import did_you_mean
from incql.ir.tables import TableColumn
from incql.ir.types import DataType

Listed = TypeVar("Listed", bound=Sequence[object])
UNREADABLE = "incql_unreadable_"
ROW_SECURITY = warning(
    "source.row_security",
    "a row security policy applies to this role, and the rows that it hides were not checked",
    "connect as a role with BYPASSRLS",
)


def unreadable_column(name: str, of: DataType, why: str, code: str) -> TableColumn:
    """Its value is a column that no table has, so that no query can take it for null."""
    return TableColumn(name, of, Column(UNREADABLE + name, of), doubt=why, doubt_code=code)


def refuse_repeated_names(label: str, names: Sequence[str], hint: str | None = None) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise SourceError(f"{label} has two columns named `{repeated[0]}`", hint=hint)


def find_table(parts: Sequence[str], listed: Iterable[Listed]) -> Listed | None:
    """The row that ends in the name's parts.

    Each matches exactly, else in lower case as SQL has it, else in any case if only one does.
    """
    found = list(listed)
    for place, part in enumerate(parts, -len(parts)):
        found = [row for row in found if str(row[place]).lower() == part.lower()]
    for place, part in enumerate(parts, -len(parts)):
        for spelling in (part, part.lower()):
            found = [row for row in found if row[place] == spelling] or found
    return found[0] if len(found) == 1 else None


def no_such_table(title: str, source: CatalogTable, others: Iterable[str]) -> SourceError:
    """`others` are the names that could have been meant, with or without their schemas."""
    names = list(others)
    elsewhere = [name for name in names if name.lower().endswith(f".{source.parts[-1].lower()}")]
    hint = did_you_mean(source.parts[-1], names) or did_you_mean(source.name, names)
    return SourceError(
        f"{title} has no table `{source.name}`",
        hint=f"did you mean `{elsewhere[0]}`?" if elsewhere else hint,
        code="source.not_found",
    )
