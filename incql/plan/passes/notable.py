"""The pass that answers from the few rows that a reader's one scan has kept whole.

A reader that knows the checks can test each row as it types it. Most rows are ordinary: every
cell is plain, and no check's condition is true. Of those it keeps only the columns of keys.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property

from attrs import evolve, frozen

from incql.ir.build import FALSE, NULL, TRUE, all_of, any_of, call, case, is_null, negated
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, column_names, rewriter
from incql.ir.functions import COMPARISONS
from incql.ir.relations import (
    Aggregate,
    Filter,
    Join,
    Project,
    Relation,
    Table,
    computes_window,
    nodes,
    unchanged,
)
from incql.ir.types import DataType
from incql.plan.passes.base import ColumnStatistics, Pass
from incql.plan.passes.truth import Truth, counted_condition
from incql.plan.pruning import prune


@frozen(eq=False, slots=False)
class Ordinary:
    """What a scan has proved of every ordinary row, in terms of its table's columns."""

    nulls: Collection[str]
    # The columns that are never null there, with their types.
    filled: Mapping[str, DataType]
    # Conditions, as `terms` gives them, that are never true there.
    untrue: Collection[Expr] = ()

    @cached_property
    def _truth(self) -> Truth:
        return Truth(dict.fromkeys(self.filled, ColumnStatistics(nulls=0)))

    @cached_property
    def _simplified(self) -> Callable[[Expr], Expr]:
        @cache
        def simplified(node: Expr) -> Expr:
            return self._folded(node.with_operands(simplified))

        return simplified

    def _folded(self, node: Expr) -> Expr:
        match node:
            case Column(name) if name in self.nulls:
                return NULL
            case Call("is_null", (value,)):
                return FALSE if self._truth.when(value, None) == FALSE else is_null(value)
            case Call("not", (value,)):
                return negated(value)
            case Call("and", terms):
                return all_of(*terms)
            case Call("or", terms):
                return any_of(*terms)
            case Call("case", (*pairs, otherwise)) if len(pairs) % 2 == 0:
                return case(*zip(pairs[::2], pairs[1::2], strict=True), otherwise=otherwise)
            case Call("coalesce", (first, second)) if first == NULL:
                return second
            case Call("coalesce", (Literal() as first, *_)) if first != NULL:
                return first
            case Call(test, operands) if test in COMPARISONS or test == "in":
                return Call(test, tuple(map(self._compared, operands)))
        return node

    def _compared(self, value: Expr) -> Expr:
        """A number is the same in any type that holds it, which only all rows can tell."""
        match value:
            case Cast(Column(name) as number, target, False) if name in self.filled:
                own = self.filled[name]
                if own.is_exact and target.is_exact and target.scale >= own.scale:
                    return number
        return value

    def terms(self, condition: Expr) -> list[Expr]:
        """In an ordinary row, the condition is true just where one of these is."""
        return list(_alternatives(self._truth.when(self._simplified(condition), True)))

    def rules_out(self, condition: Expr) -> bool:
        return all(term in self.untrue for term in self.terms(condition))


def _alternatives(condition: Expr) -> Iterator[Expr]:
    if isinstance(condition, Call) and condition.function == "or":
        for term in condition.arguments:
            yield from _alternatives(term)
    elif condition not in (FALSE, NULL):
        yield condition


@frozen(eq=False)
class Sieve:
    ordinary: Ordinary
    # All the other rows, with every column.
    notable: Table
    # Makes these columns readable in every row, by another scan if it must.
    provide: Callable[[Collection[str]], None]


@frozen(cache_hash=True)
class SievedTable(Table):
    """A table whose reader kept only the notable rows whole.

    It has every row, but reading a column that has not been provided is an error.
    """

    sieve: Sieve


def _without_markers(value: Expr) -> Expr:
    """The cells that a reader makes null are never those of an ordinary row."""
    return rewriter(
        lambda node: (
            FALSE
            if isinstance(node, Call)
            and node.function == "in"
            and all(isinstance(each, Literal) and each.is_data for each in node.arguments[1:])
            else None
        )
    )(value)


def on_table(node: Relation) -> tuple[Table, Callable[[Expr], Expr]] | None:
    """The table under steps that take each row alone, and the way to an expression over it."""
    if isinstance(node, Filter):
        return on_table(node.input)
    if isinstance(node, Table):
        return node, lambda value: value
    if not isinstance(node, Project) or (below := on_table(node.input)) is None:
        return None
    (table, lowered), outputs = below, dict(node.outputs)
    if computes_window(node.outputs):
        return None
    cleaned = _without_markers if node.input is table else lambda value: value
    inlined = rewriter(
        lambda part: (
            cleaned(outputs[part.name])
            if isinstance(part, Column) and part.name in outputs
            else None
        )
    )
    return table, lambda value: lowered(inlined(value))


def _from_notable(node: Relation) -> Relation:
    return node.sieve.notable if isinstance(node, SievedTable) else node.with_inputs(_from_notable)


def _split(node: Aggregate, is_rare: Callable[[Expr], bool]) -> Relation:
    rare = tuple(
        (name, value)
        for name, value in node.outputs
        if (condition := counted_condition(value)) is not None and is_rare(condition)
    )
    if not rare:
        return node
    counted, moved = Aggregate(_from_notable(node.input), (), rare), dict(rare)
    rest = tuple(output for output in node.outputs if output[0] not in moved)
    whole = evolve(node, outputs=(*rest, ("incql_every_row", call("count"))))
    names = unchanged(dict(node.outputs))
    return Project(Join(whole, counted, "inner", TRUE), names)


def _rewritten(node: Relation) -> Relation:
    node = node.with_inputs(_rewritten)
    if not isinstance(node, Filter | Aggregate) or (found := on_table(node.input)) is None:
        return node
    table, lowered = found
    if not isinstance(table, SievedTable):
        return node

    def is_rare(condition: Expr) -> bool:
        return table.sieve.ordinary.rules_out(lowered(condition))

    if isinstance(node, Aggregate):
        return node if node.keys else _split(node, is_rare)
    return _from_notable(node) if is_rare(node.condition) else node


def _notable_rows(plan: Relation, _: object) -> Relation | None:
    if not any(isinstance(node, SievedTable) for node in nodes(plan)):
        return None
    plan = _rewritten(plan)
    read: dict[Sieve, set[str]] = {}
    for node in nodes(prune(plan)):
        if isinstance(node, Project) and isinstance(table := node.input, SievedTable):
            values = (value for _, value in node.outputs)
            read.setdefault(table.sieve, set()).update(column_names(*values))
    for sieve, names in read.items():
        sieve.provide(names)
    return plan


# It takes a whole plan, before the other passes take its parts.
NOTABLE_ROWS = Pass(
    "notable_rows",
    "the scan that typed a text file has proved a condition false in the rows that it let go",
    _notable_rows,
    needs_probe=False,
)
