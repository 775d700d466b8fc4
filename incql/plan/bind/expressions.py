"""Binding an expression to the columns of a relation, row by row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from attrs import evolve

from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, any_of, call, negated, when
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import PlanError
from incql.ir.expressions import Call, Column, Constants, Expr, Literal, calls
from incql.ir.functions import ARITHMETIC, COMPARISONS, FUNCTIONS, Takes, Trait
from incql.ir.names import ColumnNames
from incql.ir.printing import print_expression, shortened
from incql.ir.respellings import ACCESSORS
from incql.plan.bind import paths
from incql.plan.bind.arithmetic import operate_along, unary
from incql.plan.bind.bound import Bound, Conversion, Taint, constant, derived
from incql.plan.bind.coercion import as_condition
from incql.plan.bind.comparison import compare, is_in, is_in_long_list, is_null_test
from incql.plan.bind.scalars import bind_function
from incql.plan.bind.times import Clock, zone_warnings


class Columns:
    """The columns of a bound relation, by the names that users know."""

    def __init__(
        self,
        by_name: Mapping[str, Bound],
        hidden: Mapping[str, Bound] | None = None,
        computed: Mapping[Expr, Bound] | None = None,
    ) -> None:
        self.by_name = by_name
        # Those that are no data, and that only their own name finds.
        self.hidden = hidden or {}
        # Values from other rows, which the relation's node already holds.
        self.computed = computed or {}
        self.names = ColumnNames(by_name)

    @cached_property
    def errors(self) -> dict[str, tuple[Taint, ...]]:
        """The error cells of each column that has some. Each check of a wide table asks."""
        return {name: column.errors for name, column in self.by_name.items() if column.errors}

    def resolve(self, name: str) -> Bound:
        """The column of that whole name, else a field of a struct."""
        found = self.names.find(name)
        if found is not None:
            return self.by_name[found]
        if name in self.hidden:
            return self.hidden[name]
        for dot in reversed([i for i, character in enumerate(name) if character == "."]):
            parent = self.names.find(name[:dot])
            if parent is not None and paths.has_members(self.by_name[parent].type):
                whole = evolve(self.by_name[parent], column=parent)
                return paths.dotted_member(whole, name[dot + 1 :])
            if parent is not None and (hint := _as_function(name[dot + 1 :].partition(".")[0])):
                raise PlanError(f"there is no column `{name}`", code="column.unknown", hint=hint)
        return self.by_name[self.names.require(name)]


def _as_function(word: str) -> str:
    """The hint for a word after a column that has no fields; empty if it means no function."""
    if word in ACCESSORS:
        return f"a function needs no `.{word}`, as in .x.lower() or .x.year()"
    is_function = word in FUNCTIONS and FUNCTIONS[word].summary
    return f"a function needs brackets, as in .x.{word}()" if is_function else ""


def fields_of(struct: Bound, path: str) -> Columns:
    fields = struct.type.fields
    return Columns({f.name: paths.field_of(struct, f, f"{path}.{f.name}") for f in fields})


def _blank_as_null(column: Bound) -> Bound:
    text = column.value if column.type == types.TEXT else column.written
    if text is None:
        return column
    filled = call("ne", conversions.trimmed(text), "")
    if column.type == types.TEXT:
        value, meant = when(filled, text), column.meaning
        return evolve(column, value=value, meant=meant and evolve(meant, cell=value))
    strays = tuple(taint.only(filled) for taint in column.strays)
    return evolve(column, written=when(filled, text), strays=strays)


class ExpressionBinder:
    """Binds the expressions of one row.

    `known` holds the expressions that the caller has bound itself. It adds to `warnings`.
    """

    def __init__(
        self,
        columns: Columns,
        clock: Clock,
        warnings: list[ExecutionDiagnostic],
        *,
        blank_is_null: bool = False,
        known: Mapping[Expr, Bound] | None = None,
    ) -> None:
        self.columns = columns
        self.clock = clock
        self.warnings = warnings
        self._blank_is_null = blank_is_null
        self._bound: dict[Expr, Bound] = {**columns.computed, **(known or {})}
        self._repicked: dict[Expr, Bound] = {}

    def bind(self, node: Expr) -> Bound:
        bound = self._bound.get(node)
        if bound is None:
            bound = self._inheriting(node, self._bind(node))
            if bound.repick is not None:
                bound = evolve(bound, repick=partial(self._repick, node, bound.repick))
            self._bound[node] = bound
        return bound

    def _inheriting(self, node: Expr, bound: Bound) -> Bound:
        """Whatever is computed from an undecided value is undecided."""
        arguments = map(self._bound.get, node.arguments if isinstance(node, Call) else ())
        inherited = any_of(*(each.undecided for each in arguments if each is not None))
        if inherited in (FALSE, bound.undecided):
            return bound
        return evolve(bound, undecided=any_of(bound.undecided, inherited))

    def as_used(self, node: Expr) -> Bound:
        """The value for a report: the `max` of texts is a number if it was compared with one."""
        return self._repicked.get(node) or self.bind(node)

    def _repick(
        self, node: Expr, repick: Callable[[Conversion], Bound], convert: Conversion
    ) -> Bound:
        self._repicked[node] = repick(convert)
        return self._repicked[node]

    def condition(self, node: Expr) -> Bound:
        return as_condition(self.bind(node))

    def _bind(self, node: Expr) -> Bound:
        if isinstance(node, Literal):
            return constant(node.value)
        if isinstance(node, Column):
            return self._column(node.name)
        assert isinstance(node, Call)
        name, timezone = node.function, self.clock.timezone
        if name in ("and", "or"):
            terms = [self.condition(argument) for argument in node.arguments]
            join = all_of if name == "and" else any_of
            return derived(join(*(term.value for term in terms)), types.BOOLEAN, *terms)
        if name == "not":
            term = self.condition(node.arguments[0])
            return derived(negated(term.value), types.BOOLEAN, term)
        if name == "last_run":
            if self.clock.last_run is None:
                raise PlanError("last_run() has a value only in a check that is observed")
            return self.clock.last_run(node, self.bind)
        if calls(node, Trait.AGGREGATE):
            return self._aggregate(node)
        if calls(node, Trait.WINDOW):
            return self._window(node)
        if calls(node, Trait.ENCLOSES):
            return self._enclosed(node)
        if name == "in" and isinstance(listed := node.arguments[-1], Constants):
            return is_in_long_list(self.bind(node.arguments[0]), listed, timezone)
        operands = [self.bind(argument) for argument in node.arguments]
        if (part := paths.bind_part(node, operands)) is not None:
            return self.cell(part)
        if name in COMPARISONS:
            return compare(name, operands[0], operands[1], timezone)
        if name in ARITHMETIC:
            return operate_along(name, operands, timezone)
        if name == "negate":
            return unary(name, operands[0])
        if name == "in":
            return is_in(operands[0], operands[1:], timezone)
        if name == "is_null":
            return is_null_test(operands[0])
        if operands and FUNCTIONS[name].parameters[0].takes is Takes.MOMENT:
            self.warnings += zone_warnings(operands[0], f"{name}()", self.clock)
        return bind_function(name, operands, self.clock)

    def _column(self, name: str) -> Bound:
        return self.cell(self.columns.resolve(name))

    def cell(self, value: Bound) -> Bound:
        """A column, or a part of one, as this place reads it."""
        return _blank_as_null(value) if self._blank_is_null else value

    def _window(self, node: Call) -> Bound:
        raise PlanError(
            f"`{shortened(print_expression(node))}` reads other rows, which this place cannot",
            code="plan.mixed_aggregate",
            hint="make it a column first, with with_column()",
        )

    def _enclosed(self, node: Call) -> Bound:
        raise PlanError(
            f"`{shortened(print_expression(node))}` is a value of each row, so beside an "
            "aggregate of rows it must be inside one",
            code="plan.mixed_aggregate",
            hint="to take the elements of all rows together, explode() the list first",
        )

    def _aggregate(self, node: Call) -> Bound:
        raise PlanError(f"{node.function}() is an aggregate, and this place works row by row")
