"""Writing the repeated parts of a large expression once, as columns of an inner query.

A bound expression shares its parts, and SQL spells each use out. That can make a megabyte of one
check, which an engine that plans slowly takes minutes over.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from attrs import evolve

from incql.ir.expressions import Call, Cast, Column, Expr, column_names, walk
from incql.ir.relations import Aggregate, Filter, Limit, Outputs, Project, Relation, Sort
from incql.ir.types import Kind

_LARGE, _WORTH_A_NAME = 150, 6
_AGGREGATES = """count count_distinct sum mean min max stddev quantile correlation
    approx_count_distinct approx_quantile"""
# A named part is computed for every row, even those that a CASE kept from it, so it must not raise.
_HARMLESS = """and or not eq ne lt le gt ge same is_null in case coalesce nullif least greatest
    is_nan lower upper trim length contains starts_with ends_with replace concat translate
    by_code_point full_match search regexp_extract regexp_group float_round float_text"""
# These have a long spelling, which repeats their argument.
_LONG = ("float_round", "float_text")
# These may skip any argument but the first.
_LAZY = ("and", "or", "case", "coalesce", "in")
_is_aggregate = frozenset(_AGGREGATES.split()).__contains__
_is_harmless = frozenset(_HARMLESS.split()).__contains__


def with_repeats_named(plan: Relation) -> Relation:
    return _Naming().relation(plan, may_widen=False)


def _is_long(node: Expr) -> bool:
    return isinstance(node, Call) and node.function in _LONG


def _is_large(values: list[Expr]) -> bool:
    return any(value.size > _LARGE for value in values) or any(map(_is_long, walk(*values)))


def _always_computed(values: list[Expr]) -> set[Expr]:
    found, pending = set(), list(values)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            is_lazy = isinstance(node, Call) and node.function in _LAZY
            pending += node.operands[:1] if is_lazy else node.operands
    return found


def _values(outputs: Outputs) -> list[Expr]:
    return [value for _, value in outputs]


def _renamed(outputs: Outputs, values: Iterable[Expr]) -> Outputs:
    return tuple(zip((name for name, _ in outputs), values, strict=True))


def _with_operands(node: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(node, Call):
        return Call(node.function, tuple(map(change, node.arguments)))
    return evolve(node, operand=change(node.operand)) if isinstance(node, Cast) else node


def _cannot_raise(node: Expr) -> bool:
    if isinstance(node, Cast):
        return node.or_null or node.type.kind is Kind.TEXT or not column_names(node)
    if isinstance(node, Call) and node.function == "abs":
        [value] = node.arguments
        return isinstance(value, Cast) and value.type.kind is Kind.FLOAT
    return _is_harmless(node.function) if isinstance(node, Call) else not node.operands


class _Naming:
    def __init__(self) -> None:
        self._names = (f"incql_part_{number}" for number in itertools.count())

    def relation(self, plan: Relation, *, may_widen: bool) -> Relation:
        """With `may_widen`, a later step lists its columns, so that more of them do no harm."""
        lists = isinstance(plan, Aggregate) or (isinstance(plan, Project) and not plan.keep)
        below = lists or (may_widen and isinstance(plan, Project | Filter | Sort | Limit))
        plan = plan.with_inputs(lambda source: self.relation(source, may_widen=below))
        match plan:
            case Aggregate(_, keys, outputs) if _is_large(_values((*keys, *outputs))):
                return self._aggregate(plan)
            case Project(source, outputs, keep) if below:
                source, values = self._named(source, _values(outputs))
                return Project(source, _renamed(outputs, values), keep)
            case Filter(source, condition) if below:
                source, [condition] = self._named(source, [condition])
                return Filter(source, condition)
        return plan

    def _aggregate(self, plan: Aggregate) -> Relation:
        """Each aggregate once, and what is made of them in a step of its own."""
        named: list[tuple[str, Expr]] = []

        @cache
        def outside(node: Expr) -> Expr:
            if not (isinstance(node, Call) and _is_aggregate(node.function)):
                return _with_operands(node, outside)
            named.append((next(self._names), node))
            return Column(named[-1][0])

        results = list(map(outside, _values(plan.outputs)))
        if not named or not set(column_names(*results)) <= dict(named).keys():
            return plan
        inner, count = (*plan.keys, *named), len(plan.keys)
        source, values = self._named(plan.input, _values(inner))
        inner = _renamed(inner, values)
        source, results = self._named(Aggregate(source, inner[:count], inner[count:]), results)
        keys = tuple((name, Column(name)) for name, _ in plan.keys)
        return Project(source, (*keys, *_renamed(plan.outputs, results)))

    def _named(self, source: Relation, values: list[Expr]) -> tuple[Relation, list[Expr]]:
        """The source with a column for each repeated part, and the values in terms of those."""
        if not _is_large(values):
            return source, values
        uses, always = Counter(values), _always_computed(values)
        uses.update(operand for node in set(walk(*values)) for operand in node.operands)
        layers: defaultdict[int, list[tuple[str, Expr]]] = defaultdict(list)
        layer_of: dict[str, int] = {}

        @cache
        def short(node: Expr) -> Expr:
            new = _with_operands(node, short)
            if uses[node] < 2 or (new.size < _WORTH_A_NAME and not _is_long(new)):
                return new
            read = column_names(new)
            if not read or not (node in always or all(map(_cannot_raise, walk(new)))):
                return new
            name = next(self._names)
            layer_of[name] = 1 + max(layer_of.get(each, 0) for each in read)
            layers[layer_of[name]].append((name, new))
            return Column(name)

        values = list(map(short, values))
        for layer in sorted(layers):
            source = Project(source, tuple(layers[layer]), keep=True)
        return source, values
