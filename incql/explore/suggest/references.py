"""Which columns hold the keys of another table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import frozen

from incql.explore.census import Subject
from incql.explore.records import ColumnProfile, TableProfile
from incql.explore.suggest.columns import may_be_key
from incql.explore.suggest.proposal import DIRT_SHARE, Proposal
from incql.explore.suggest.roles import words_of
from incql.frame.lazy import LazyFrame
from incql.ir.build import call
from incql.ir.printing import counted, print_field
from incql.ir.relations import Filter, first_rows
from incql.plan.bind.relations import BoundRelation
from incql.runtime.run import Run

# Any table's key may have such a name, so sharing it shows nothing.
_BARE_KEYS: tuple[list[str], ...] = (
    ["id"],
    ["key"],
    ["code"],
    ["no"],
    ["name"],
    ["uuid"],
    ["index"],
    [],
)
_VALUES_LOOKED_UP = 5


@frozen(eq=False)
class ProfiledTable:
    name: str
    frame: LazyFrame
    relation: BoundRelation
    profile: TableProfile


def _singular(word: str) -> str:
    """Not English, but the same for `category` and `categories`."""
    return word.removesuffix("s").removesuffix("e").replace("y", "i")


def _names_table(column: str, table: str) -> bool:
    """`customer_id`, `o_custkey` and `billing_customer` all name `customers`."""
    words = words_of(table.removesuffix("_table"))
    return bool(words) and any(
        _singular(word) == _singular(words[-1])
        or (
            (len(stem := word.removesuffix("key").removesuffix("id")) > 3 and stem != word)
            and words[-1].startswith(stem)
        )
        for word in words_of(column)[-2:]
    )


def _is_named_for(column: ColumnProfile, parent: ProfiledTable, key: ColumnProfile) -> bool:
    own, keys = words_of(column.name), words_of(key.name)
    if keys not in _BARE_KEYS and own[-len(keys) :] == keys:
        return True
    is_first = key.name == next(iter(parent.profile.columns))
    is_main_key = is_first or keys in _BARE_KEYS or _names_table(key.name, parent.name)
    ends_as_a_key = own[-1:] in (keys[-1:], *_BARE_KEYS) or _names_table(
        "".join(own[-1:]), parent.name
    )
    return is_main_key and ends_as_a_key and _names_table(column.name, parent.name)


def _keys(table: ProfiledTable) -> list[ColumnProfile]:
    return [
        column
        for at, column in enumerate(table.profile.columns.values())
        if column.type in ("integer", "string") and may_be_key(column, is_first=not at)
    ]


def _common_texts(column: ColumnProfile) -> list[str]:
    """Small integers are in any list of ids, but texts are not there by chance."""
    if column.main_type != "string" or column.n_distinct_finite < 2:
        return []
    values = (each.value for each in column.most_common[:_VALUES_LOOKED_UP])
    return [value for value in values if value and "\0" not in value]


def _among_keys(run: Run, parent: ProfiledTable, key: ColumnProfile, texts: set[str]) -> set[str]:
    if key.type != "string" or not texts:
        return set()
    value = Subject(key.name, parent.relation.columns.by_name[key.name]).value
    found = Filter(parent.relation.node, call("in", value, *sorted(texts)))
    return {text for [text] in run.fetch(first_rows(found, (), 2 * len(texts), [value]))}


def _owns(table: ProfiledTable, key: ColumnProfile) -> tuple[bool, int, str]:
    """Of two tables with one key, the greater by this is the one that the other refers to."""
    return _names_table(key.name, table.name), table.profile.n_rows, table.name


def _referring(
    run: Run, tables: Mapping[str, ProfiledTable], parent: ProfiledTable, key: ColumnProfile
) -> Iterator[tuple[ProfiledTable, ColumnProfile]]:
    columns = [
        (child, column)
        for child in tables.values()
        for column in child.profile.columns.values()
        if child is not parent
        and column.n_finite
        and column.type in ("integer", "number", "string")
    ]
    known = _among_keys(run, parent, key, {t for _, c in columns for t in _common_texts(c)})
    for child, column in columns:
        texts = _common_texts(column)
        shares_texts = len(known.intersection(texts)) * 2 > len(texts)
        is_key_too = column.n_distinct_finite == child.profile.n_rows
        if is_key_too and _owns(child, column) > _owns(parent, key) and column.name == key.name:
            continue
        if shares_texts or _is_named_for(column, parent, key):
            yield child, column


def references(run: Run, tables: Mapping[str, ProfiledTable]) -> dict[str, dict[Proposal, str]]:
    """The proposals for each table, each with the column that refers."""
    proposals: dict[str, dict[Proposal, str]] = {name: {} for name in tables}
    for parent in tables.values():
        for key in _keys(parent):
            for child, column in _referring(run, tables, parent, key):
                fields = print_field(column.name), parent.name, print_field(key.name)
                evidence = f"all {counted(column.n_finite, 'value')}"
                proposal = Proposal(f"references({', '.join(fields)})", evidence, DIRT_SHARE)
                proposals[child.name][proposal] = column.name
    return proposals
