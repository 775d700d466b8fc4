"""Bound plans as SQL. Users' text becomes only quoted identifiers and literal nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.dialect import Dialect as SqlglotDialect
from sqlglot.errors import UnsupportedError as SqlglotUnsupportedError

from incql.ir import relations as r
from incql.ir import types
from incql.ir.errors import PlanError, UnsupportedError
from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Constants,
    Expr,
    Frame,
    KeptConstants,
    Literal,
    OverElements,
    SortKey,
    Variable,
    Window,
    calls,
    walk,
)
from incql.ir.functions import Trait
from incql.ir.limits import MAX_EXPRESSION_TERMS, ROOM_FOR_NESTING
from incql.ir.locations import without_partition_values
from incql.ir.types import Scalar
from incql.sql import nodes
from incql.sql.dialect import Dialect
from incql.sql.nodes import Node, identifier
from incql.sql.primitives.lists import Loop, Reduction
from incql.sql.sharing import Shared, with_shared_elements, with_shared_values

_SOURCE, _OTHER = "t", "u"
# An optimizer takes a condition apart, for which DuckDB needs memory by the square of its size.
_LARGEST_OPEN_CONDITION = 500


def to_sql(node: Node, dialect: Dialect, *, pretty: bool = False) -> str:
    generator = SqlglotDialect.get_or_raise(dialect.name).generator(
        unsupported_level=ErrorLevel.RAISE, pretty=pretty
    )
    try:
        with ROOM_FOR_NESTING:
            return generator.generate(node, copy=False)
    except SqlglotUnsupportedError as error:
        raise UnsupportedError(f"{dialect.name} cannot express this: {error}") from error


def quoted_name(name: str, dialect: Dialect) -> str:
    return to_sql(identifier(name), dialect)


def dotted_name(parts: Iterable[str], dialect: Dialect) -> str:
    return ".".join(quoted_name(part, dialect) for part in parts)


def quoted_text(text: str, dialect: Dialect) -> str:
    return to_sql(dialect.string(text), dialect)


def render(
    plan: r.Relation, dialect: Dialect, *, pretty: bool = False, redact: bool = False
) -> str:
    """With `redact` it is for show: it names no file and has no value from the data."""
    with ROOM_FOR_NESTING:
        plan = with_shared_values(_in_order(plan, is_seen=True), dialect)
        select = _Renderer(dialect, redact).select(plan)
        for output in select.expressions:
            if isinstance(output, exp.Alias):
                output.set("this", dialect.delivered(output.this))
        return to_sql(select, dialect, pretty=pretty)


def render_expression(value: Expr, dialect: Dialect) -> str:
    with ROOM_FOR_NESTING:
        return to_sql(_Renderer(dialect, redact=False).expression(value), dialect)


def _in_order(plan: r.Relation, *, is_seen: bool) -> r.Relation:
    """Plans take a scan to give rows in order. Sort where it does not, if the order shows."""
    if isinstance(plan, r.Table) and plan.sorted_by and is_seen:
        return r.Sort(plan, (SortKey(Column(plan.sorted_by)),))
    shows = isinstance(plan, r.Limit) or (is_seen and isinstance(plan, r.Project | r.Filter))
    return plan.with_inputs(lambda source: _in_order(source, is_seen=shows))


def _is_open(select: exp.Select, *clauses: str) -> bool:
    """Whether it is a `SELECT *` with none of these clauses, which a later step can extend."""
    is_star = len(select.expressions) == 1 and isinstance(select.expressions[0], exp.Star)
    return is_star and not any(select.args.get(clause) for clause in clauses)


def _aliased(query: Node, alias: str) -> Node:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=identifier(alias)))


def _star_from(item: Node) -> exp.Select:
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=item))


class _Renderer:
    def __init__(self, dialect: Dialect, redact: bool) -> None:
        self._redact = redact
        self._dialect = dialect
        self._rendered: dict[Expr, Node] = {}

    def select(self, plan: r.Relation) -> exp.Select:
        match plan:
            case r.Table(sql, label):
                hidden = identifier(without_partition_values(label) or "data")
                select = _star_from(hidden if self._redact else nodes.keyword(sql))
            case r.Filter(source, condition):
                select = self._extending(source, "where", "order", "limit", "offset")
                select.set("where", exp.Where(this=self._condition(condition)))
            case r.Project(source, outputs, keep):
                # A window function would see the rows from before the limit.
                windowed = ("limit", "offset") if r.computes_window(outputs) else ()
                select = self._extending(source, *windowed)
                select.set(
                    "expressions", [*([exp.Star()] if keep else []), *self._outputs(outputs)]
                )
                if isinstance(plan, Shared):
                    self._dialect.fence(select)
            case r.Aggregate(source, keys, outputs):
                select = self._extending(source, "order", "limit", "offset")
                select.set("expressions", self._outputs((*keys, *outputs)))
                if keys:
                    places = [nodes.number(place + 1) for place in range(len(keys))]
                    select.set("group", exp.Group(expressions=places))
            case r.Sort(source, keys):
                select = self._extending(source, "order", "limit", "offset", "joins")
                select.set("order", self._order(keys))
            case r.Limit(source, count, offset):
                select = self._extending(source, "limit", "offset")
                if count is not None:
                    select.set("limit", exp.Limit(expression=nodes.number(count)))
                if offset:
                    select.set("offset", exp.Offset(expression=nodes.number(offset)))
            case r.Join(left, right, how, condition):
                select = _star_from(_aliased(self.select(left), _SOURCE))
                other = _aliased(self.select(right), _OTHER)
                side = None if how == "inner" else how.upper()
                select.set(
                    "joins", [exp.Join(this=other, side=side, on=self.expression(condition))]
                )
            case r.Unnest(source, items, element, index):
                select = self._extending(source, "order", "limit", "offset")
                select.set("expressions", [exp.Star()])
                for part in self._builder("unnest")(self.expression(items), element, index):
                    select.append("joins" if isinstance(part, exp.Join) else "expressions", part)
            case r.Append(left, right):
                a, b = (self._closed(self.select(each)) for each in (left, right))
                select = _star_from(
                    _aliased(exp.Union(this=a, expression=b, distinct=False), _SOURCE)
                )
            case _:
                raise TypeError(f"{type(plan).__name__} is no node of a bound plan")
        # The next step may know another column by the same name.
        self._rendered = {}
        return select

    def _condition(self, condition: Expr) -> Node:
        node = self.expression(condition)
        if condition.size > _LARGEST_OPEN_CONDITION:
            return nodes.invoke("coalesce", node, exp.false())
        return node

    def _extending(self, source: r.Relation, *clauses: str) -> exp.Select:
        select = self.select(source)
        return select if _is_open(select, *clauses) else _star_from(_aliased(select, _SOURCE))

    @staticmethod
    def _closed(select: exp.Select) -> exp.Select:
        is_ordered = any(select.args.get(clause) for clause in ("order", "limit", "offset"))
        return _star_from(_aliased(select, _SOURCE)) if is_ordered else select

    def _outputs(self, outputs: r.Outputs) -> list[Node]:
        return [
            self.expression(value)
            if value == Column(name)
            else exp.Alias(this=self.expression(value), alias=identifier(name))
            for name, value in outputs
        ]

    def _order(self, keys: tuple[SortKey, ...]) -> exp.Order | None:
        # A constant orders nothing, and SQL would read a number as the place of a column.
        ordered = [
            exp.Ordered(
                this=self.expression(key.value), desc=key.descending or None, nulls_first=False
            )
            for key in keys
            if not isinstance(key.value, Literal)
        ]
        return exp.Order(expressions=ordered) if ordered else None

    def _any_order(self, window: Window) -> exp.Order | None:
        spelled = self._dialect.any_order
        if spelled is None or not (window.frame or calls(window.call, Trait.WINDOW)):
            return None
        return exp.Order(expressions=[nodes.keyword(spelled)])

    def expression(self, value: Expr) -> Node:
        node = self._rendered.get(value)
        if node is None:
            if value.size > MAX_EXPRESSION_TERMS:
                raise PlanError(
                    f"the expression grows past {MAX_EXPRESSION_TERMS:,} terms as SQL",
                    code="limit.terms",
                    hint="name its parts with with_column()",
                )
            node = self._rendered[value] = self._expression(value)
            if self._dialect.asks_for_types:
                nodes.typed(node, value.type)
        return node

    def _expression(self, value: Expr) -> Node:
        match value:
            case Column(name):
                return exp.Column(this=identifier(name))
            case Literal(is_data=True) if self._redact:
                return nodes.string("…")
            case Literal(constant):
                return self._literal(constant)
            case Cast(operand, target, or_null):
                return self._dialect.cast(self._dialect, self.expression(operand), target, or_null)
            case Call("in", (subject, Constants(values))):
                members = (self.expression(Literal(each)) for each in values)
                return self._primitive("in", self.expression(subject), *members)
            case KeptConstants(table):
                return nodes.keyword(f"SELECT * FROM {table}")
            case Call(function, arguments):
                return self._primitive(function, *map(self.expression, arguments))
            case Variable(name):
                return exp.Column(this=exp.Identifier(this=name, quoted=False))
            case OverElements():
                return self._over_elements(with_shared_elements(value, self._dialect))
            case Window(call, partition_by, order_by, frame):
                return exp.Window(
                    this=self.expression(call),
                    partition_by=[
                        self.expression(part)
                        for part in partition_by
                        if not isinstance(part, Literal)
                    ],
                    order=self._order(order_by) or self._any_order(value),
                    spec=_frame(frame),
                    over="OVER",
                )
        raise TypeError(value)

    def _over_elements(self, value: OverElements) -> Node:
        read = {node.name for node in walk(*value.parts) if isinstance(node, Variable)}
        loops = [
            Loop(
                self.expression(each.items),
                each.element,
                each.index if each.index in read else None,
            )
            for each in value.loops
        ]
        name, arguments = value.call.function, list(map(self.expression, value.call.arguments))
        reduction = Reduction(name, partial(self._primitive, name), arguments, loops)
        reduced: Node = self._builder("over_elements")(reduction)
        return reduced

    def _primitive(self, name: str, *arguments: Node) -> Node:
        built: Node = self._builder(name)(*arguments)
        return built

    def _builder(self, name: str) -> Callable[..., Any]:
        build = self._dialect.primitives.get(name, f"it has no `{name}`")
        if isinstance(build, str):
            raise self._dialect.refusal(build)
        return build

    def _literal(self, value: Scalar) -> Node:
        dialect = self._dialect
        match value:
            case None:
                return exp.Null()
            case bool():
                return exp.Boolean(this=value)
            case str():
                return dialect.string(str(value))
            case int() | Decimal():
                return dialect.number(Decimal(value))
            case timedelta():
                return self._primitive(
                    "microseconds", nodes.number(value // timedelta(microseconds=1))
                )
            case float():
                if math.isnan(value) and not dialect.traits.has_nan:
                    raise dialect.refusal("it has no NaN")
                spelled = "NaN" if math.isnan(value) else repr(value).replace("inf", "Infinity")
                return nodes.cast(nodes.string(spelled), dialect.type_name(types.FLOAT64))
            case date() | time():
                return nodes.cast(
                    nodes.string(str(value)), dialect.type_name(types.of_value(value))
                )


def _frame(frame: Frame | None) -> exp.WindowSpec | None:
    if frame in (None, Frame.THROUGH_PEERS):
        return None
    end = {"end": "CURRENT ROW"} if frame is Frame.SO_FAR else {"end": "1", "end_side": "PRECEDING"}
    return exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING", **end)
