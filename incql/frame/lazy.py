"""`LazyFrame`: a plan for a relation, which reads nothing until a session runs it."""

from __future__ import annotations

from attrs import evolve, field, frozen

from incql.frame.column import (
    ColumnExpr,
    FieldsLike,
    as_field,
    as_fields,
    column_name,
    output_name,
    value_node,
)
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Expr
from incql.ir.functions import has_aggregate, is_condition
from incql.ir.printing import print_expression
from incql.ir.relations import Aggregate, Filter, Outputs, Project, Relation, Scan, nodes


@frozen
class LazyFrame:
    plan: Relation
    name: str | None = field(default=None, eq=False)

    @property
    def label(self) -> str:
        """What reports call it: its name, else the path of its first source."""
        if self.name is not None:
            return self.name
        return next(node.source.label for node in nodes(self.plan) if isinstance(node, Scan))

    def named(self, name: str) -> LazyFrame:
        """The same relation, under the name that reports show."""
        return evolve(self, name=column_name(name))

    def filter(self, condition: ColumnExpr | str) -> LazyFrame:
        """The rows where the condition is true."""
        return self._then(Filter(self.plan, row_condition(condition, "filter()")))

    def select(self, *fields: FieldsLike, **named: object) -> LazyFrame:
        """These columns or expressions alone, in this order."""
        outputs = named_outputs(fields, named, "select()")
        if any(has_aggregate(value) for _, value in outputs):
            return self._then(Aggregate(self.plan, (), outputs))
        return self._then(Project(self.plan, outputs))

    def with_column(self, name: str, value: object) -> LazyFrame:
        """Add a column, or replace the one of this name."""
        output = (column_name(name), per_row(value_node(value), "with_column()"))
        return self._then(Project(self.plan, (output,), keep=True))

    def group_by(self, *fields: FieldsLike) -> GroupedFrame:
        """Group rows for `agg`. Null is a group."""
        keys = named_outputs(fields, {}, "group_by()") if as_fields(fields) else ()
        for _, key in keys:
            per_row(key, "group_by()")
        return GroupedFrame(self, keys)

    def _then(self, plan: Relation) -> LazyFrame:
        return evolve(self, plan=plan)


@frozen
class GroupedFrame:
    frame: LazyFrame
    keys: Outputs

    def agg(self, *aggregates: FieldsLike, **named: object) -> LazyFrame:
        """One row for each group: its keys, then these aggregates."""
        outputs = named_outputs(aggregates, named, "agg()")
        _refuse_repeats((*self.keys, *outputs), "agg()")
        return evolve(self.frame, plan=Aggregate(self.frame.plan, self.keys, outputs))


def per_row(node: Expr, place: str) -> Expr:
    if has_aggregate(node):
        raise DeclarationError(f"{place} works row by row, so it cannot take an aggregate")
    return node


def row_condition(condition: object, place: str) -> Expr:
    node = value_node(condition) if isinstance(condition, bool) else as_field(condition).node
    if is_condition(node) is False:
        raise DeclarationError(f"{place} needs a condition, and `{print_expression(node)}` is none")
    return per_row(node, place)


def named_outputs(fields: object, named: dict[str, object], place: str) -> Outputs:
    outputs = [(output_name(value), value.node) for value in as_fields(fields)]
    for name, value in named.items():
        outputs.append(
            (name, as_field(value).node if isinstance(value, str) else value_node(value))
        )
    if not outputs:
        raise DeclarationError(f"{place} needs at least one column")
    _refuse_repeats(tuple(outputs), place)
    return tuple(outputs)


def _refuse_repeats(outputs: Outputs, place: str) -> None:
    seen: set[str] = set()
    for name, _ in outputs:
        if name in seen:
            raise DeclarationError(f"{place} would make two columns named `{name}`; use alias()")
        seen.add(name)
