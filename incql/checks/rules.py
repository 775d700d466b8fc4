"""What a check kind means, in terms that the planner lowers. Each condition states good data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from attrs import field, frozen

from incql.checks.enums import Shape
from incql.checks.margins import Margins
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.lists import PlainList
from incql.ir.types import DataType


@frozen(eq=False)
class Rule:
    shape: ClassVar[Shape]
    compares_two_relations: ClassVar[bool] = False


@frozen(eq=False)
class Expectation:
    """How an address words a failure: `subject` was expected to be `text`, then `bound`."""

    subject: ColumnExpr
    text: str
    bound: ColumnExpr | None = None


@frozen(eq=False)
class RowRule(Rule):
    """Every row satisfies the predicate."""

    shape = Shape.Row
    predicate: ColumnExpr
    # With none, the wording comes from the part of the predicate that the row breaks.
    expectation: Expectation | None = None
    # For a check that judges nulls or NaN itself: the rows to count as such.
    nulls: ColumnExpr | None = None
    nans: ColumnExpr | None = None


@frozen(eq=False)
class AggregateRule(Rule):
    """The relation, or each of its groups, satisfies a condition on aggregates."""

    shape = Shape.Aggregate
    condition: ColumnExpr
    metrics: Mapping[str, ColumnExpr] = field(factory=dict)
    # When the condition fails, the rows that break this are its addresses.
    culprits: RowRule | None = None
    passes_without_groups: bool = False
    warns_without_rows: bool = False
    # Where each `and` term of the condition asks for something to be there: its column and words.
    wanted: tuple[tuple[str, str], ...] = ()


@frozen(eq=False, kw_only=True)
class CoverageRule(AggregateRule):
    """Each of many constants occurs in the field. `condition` is only the first one's term."""

    field: ColumnExpr
    values: PlainList
    # The same rule for some of the values, with a term for each.
    term_by_term: Callable[[Sequence[Any]], AggregateRule]


@frozen(eq=False)
class SqlRule(Rule):
    """A condition as text. The runtime parses it into a row or an aggregate rule."""

    shape = Shape.Row
    text: str
    dialect: str


@frozen(eq=False)
class QueryRule(Rule):
    """A rule about the result of a SELECT, which reads the checked relation as `alias`."""

    shape = Shape.Row
    text: str
    alias: str
    others: Mapping[str, LazyFrame]
    of_result: Rule


@frozen(eq=False)
class UnsupportedRule(Rule):
    shape = Shape.Row
    reason: str


@frozen(eq=False)
class NoRowsRule(Rule):
    """Every row in scope is a violation, whose address shows its cells."""

    shape = Shape.Row


@frozen(eq=False)
class KeyRule(Rule):
    """The rows that share a key satisfy a condition on aggregates, or all of them violate."""

    shape = Shape.Keyed
    keys: tuple[ColumnExpr, ...] | None  # None is every column.
    condition: ColumnExpr
    expected: str
    # What an address shows, where that is not the key itself.
    shown: tuple[ColumnExpr, ...] = ()
    null_keys: Literal["left_out", "violate", "equal"] = "left_out"
    failing_groups_metric: str = "failing_group_count"


@frozen(eq=False)
class DependencyRule(KeyRule):
    """A key rule whose condition is that the rows agree on each field of `shown`."""


@frozen(eq=False)
class OrderRule(Rule):
    """Every value satisfies a predicate that reads `previous(value)`; nulls are skipped."""

    shape = Shape.Keyed
    value: ColumnExpr
    predicate: ColumnExpr
    order_by: tuple[ColumnExpr, ...] = ()  # With none, the relation's own order.
    # Whether a violation among the first rows is one in the whole relation too.
    prefix_proves: bool = True


@frozen(eq=False)
class RangeRule(Rule):
    """No two half-open ranges overlap. A null end is open."""

    shape = Shape.Keyed
    start: ColumnExpr
    end: ColumnExpr
    # Whether a range may start after all the earlier ones have ended.
    gaps: bool = True


@frozen(eq=False)
class ReferringRule(Rule):
    """A rule that reads another relation beside the one that it is about."""

    other: LazyFrame


@frozen(eq=False)
class LookupRule(ReferringRule):
    """Every key occurs in another relation, or with `must_occur` false, none does."""

    shape = Shape.Keyed
    keys: tuple[ColumnExpr, ...]
    other: LazyFrame
    other_keys: tuple[ColumnExpr, ...]
    must_occur: bool = True


@frozen
class ColumnFacts:
    name: str
    type: DataType
    from_text: bool
    has_strays: bool
    # Those of a struct, each under its whole path.
    fields: tuple[ColumnFacts, ...] = ()


@frozen
class SchemaFault:
    column: str
    expected: str
    observed: str


@frozen(eq=False)
class SchemaRule(Rule):
    shape = Shape.Schema
    find_faults: Callable[[Sequence[ColumnFacts]], list[SchemaFault]]
    names: tuple[str, ...]
    # The columns whose types it reads; typing the others of a text file would be wasted.
    typed_columns: tuple[str, ...] = ()


@frozen(eq=False)
class PairRule(Rule):
    """An aggregate of the left relation equals one of the right, within a margin."""

    shape = Shape.Aggregate
    compares_two_relations = True
    left: ColumnExpr
    right: ColumnExpr
    margins: Margins = Margins()


@frozen(eq=False)
class SameRowsRule(Rule):
    """Two relations hold the same rows. With a key, a row can be changed rather than missing."""

    shape = Shape.Keyed
    compares_two_relations = True
    keys: tuple[ColumnExpr, ...] = ()
    # For the numbers of two rows that have one key.
    margins: Margins = Margins()
