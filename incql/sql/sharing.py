"""Computing a value that is used several times once, as a column of an inner query.

A bound expression shares its parts, but SQL spells each use out, so that every level of nesting
would multiply the text and the work.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from attrs import frozen

from incql.ir.build import TRUE, call, is_null, may_raise, negated, when
from incql.ir.expressions import (
    Call,
    Column,
    Constants,
    Expr,
    Loop,
    OverElements,
    SortKey,
    Variable,
    calls,
    column_names,
    rewriter,
    walk,
)
from incql.ir.functions import Trait
from incql.ir.relations import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Outputs,
    Project,
    Relation,
    Sort,
    Table,
    unchanged,
)
from incql.ir.types import Kind
from incql.sql.dialect import Dialect

# In terms. An engine does better with a small expression as it stands, which its scan can use.
_LARGE, _WORTH_A_NAME = 150, 6
_MOST_CONDITIONS = 8


@frozen(cache_hash=True)
class Shared(Project):
    """Columns that later steps read several times, which an engine must not spell out again."""


def with_shared_values(plan: Relation, dialect: Dialect) -> Relation:
    plan = _Sharing(dialect).relation(plan, may_widen=False)
    return _fenced(plan, dialect.unfolds_everywhere, {}, is_filtered=False)


def _fenced(
    plan: Relation, everywhere: bool, unfolded: dict[str, int], *, is_filtered: bool
) -> Relation:
    """Leaves `Shared` just the steps that an engine would spell out again, the user's own too.

    It notes in `unfolded` each column's size, once an engine has spelled out those that it reads.
    """
    below = is_filtered or isinstance(plan, Filter | Join) or _aggregates_a_join(plan)
    plan = plan.with_inputs(lambda each: _fenced(each, everywhere, unfolded, is_filtered=below))
    if not isinstance(plan, Project):
        return plan

    @cache
    def size(node: Expr) -> int:
        if isinstance(node, Column):
            return unfolded.get(node.name, 1)
        return 1 + sum(map(size, node.operands))

    sizes = {name: size(value) for name, value in plan.outputs}
    computed = {name: value for name, value in plan.outputs if not isinstance(value, Column)}
    grows = any(sizes[name] > value.size + _LARGE for name, value in computed.items())
    has_loop = any(isinstance(node, OverElements) for node in walk(*computed.values()))
    is_fenced = (
        (grows or has_loop or isinstance(plan, Shared)) if everywhere else (grows and is_filtered)
    )
    unfolded.update(sizes | dict.fromkeys(computed if is_fenced else (), 1))
    return (Shared if is_fenced else Project)(plan.input, plan.outputs, plan.keep)


def _aggregates_a_join(plan: Relation) -> bool:
    """DuckDB spells out the steps between the two, to see if it can aggregate first."""
    if not isinstance(plan, Aggregate):
        return False
    source = plan.input
    while isinstance(source, Project):
        source = source.input
    return isinstance(source, Join)


def _uses(node: Expr) -> Iterator[tuple[Expr, Iterable[Expr]]]:
    """Each operand, with the conditions that spare an engine from computing it where false."""
    operands, function = node.operands, node.function if isinstance(node, Call) else None
    for index, operand in enumerate(operands):
        before = range(max(index - _MOST_CONDITIONS, 0), index)
        conditions: list[Expr] = []
        if function == "and" and index:
            conditions = [operands[0]]
        elif function == "coalesce":
            conditions = [is_null(operands[i]) for i in before]
        elif function == "case":
            tests = (i for i in before if i % 2 == 0)
            conditions = [operands[i] if i == index - 1 else negated(operands[i]) for i in tests]
        yield operand, conditions


def _children_first(values: Iterable[Expr]) -> list[Expr]:
    found: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in found:
            for operand in node.operands:
                visit(operand)
            found[node] = None

    for value in values:
        visit(value)
    return list(found)


def with_shared_elements(reduction: OverElements, dialect: Dialect) -> OverElements:
    """No column can hold a part that differs by element, so a loop over that one value names it."""
    if all(value.size <= _LARGE for value in reduction.call.arguments):
        return reduction
    fixed, loops = set(reduction.operands), list(reduction.loops)
    uses: Counter[Expr] = Counter()
    for node in _children_first(reduction.call.arguments):
        uses.update(node.operands * (2 if dialect.repeats_operands(node) else 1))

    def is_safe(node: Expr) -> bool:
        is_float = node.type is not None and node.type.kind is Kind.FLOAT
        return not may_raise(node) or (
            is_float and isinstance(node, Call) and node.function == "abs"
        )

    @cache
    def short(node: Expr) -> Expr:
        if node in fixed:
            return node
        new = node.with_operands(short)
        is_long = new.size >= _WORTH_A_NAME or dialect.repeats_operands(new)
        is_value = new.type is not None and new.type.kind is not Kind.NULL and not new.type.is_list
        if uses[node] < 2 or not (is_long and is_value and all(map(is_safe, walk(new)))):
            return new
        name = f"{loops[0].element}_part{len(loops)}"
        loops.append(Loop(call("list_of_one", new), name, f"{name}_index"))
        return Variable(name, new.type)

    aggregate = reduction.call.with_operands(short)
    return OverElements(aggregate, tuple(loops))


class _Sharing:
    def __init__(self, dialect: Dialect) -> None:
        self._repeats = dialect.repeats_operands
        self._names = (f"incql_part_{number}" for number in itertools.count())

    def relation(self, plan: Relation, *, may_widen: bool) -> Relation:
        """With `may_widen`, a later step lists its columns, so that more of them do no harm."""
        lists = isinstance(plan, Aggregate) or (isinstance(plan, Project) and not plan.keep)
        below = lists or (may_widen and isinstance(plan, Project | Filter | Sort | Limit | Join))
        plan = plan.with_inputs(lambda source: self.relation(source, may_widen=below))
        match plan:
            case Aggregate(_, keys, outputs) if self._is_large(_values((*keys, *outputs))):
                return self._aggregate(plan)
            case Project(source, outputs, keep) if below:
                if isinstance(source, Table) and not keep and self._is_large(_values(outputs)):
                    # A step that keeps `*` would lose the virtual columns that number the rows.
                    read = unchanged(column_names(*_values(outputs)))
                    source = Project(source, read) if read else source
                source, values = self._named(source, _values(outputs))
                return Project(source, _renamed(outputs, values), keep)
            case Filter(source, condition) if below:
                source, [condition] = self._named(source, [condition])
                return Filter(source, condition)
            case Sort(source, order) if below:
                source, values = self._named(source, [key.value for key in order])
                return Sort(source, tuple(map(SortKey, values, (k.descending for k in order))))
        return plan

    def _is_large(self, values: list[Expr]) -> bool:
        if any(value.size > _LARGE for value in values):
            return True
        return any(self._repeats(node) and node.size > 2 for node in walk(*values))

    def _aggregate(self, plan: Aggregate) -> Relation:
        """Each aggregate once, and what is made of them in a step of its own."""
        named: list[tuple[str, Expr]] = []
        keys = {value: Column(name, value.type) for name, value in plan.keys}

        def column(node: Expr) -> Expr | None:
            if not calls(node, Trait.AGGREGATE):
                return keys.get(node)
            named.append((next(self._names), node))
            return Column(named[-1][0], node.type)

        results = list(map(rewriter(column), _values(plan.outputs)))
        inner, count = (*plan.keys, *named), len(plan.keys)
        source, values = self._named(plan.input, _values(inner))
        inner = _renamed(inner, values)
        source, results = self._named(Aggregate(source, inner[:count], inner[count:]), results)
        passed_on = tuple((name, keys[value]) for name, value in plan.keys)
        return Project(source, (*passed_on, *_renamed(plan.outputs, results)))

    def _named(self, source: Relation, values: list[Expr]) -> tuple[Relation, list[Expr]]:
        """The source with a column for each repeated part, and the values in terms of those."""
        if not self._is_large(values):
            return source, values
        uses = Counter(values)
        # For each node, the conditions that spare every one of its uses. A column is computed
        # for all rows, so it keeps them: else an overflow in a branch not taken would raise.
        spared: dict[Expr, dict[Expr, None]] = {value: {} for value in values}
        for node in reversed(_children_first(values)):
            for operand, conditions in _uses(node):
                uses[operand] += 2 if self._repeats(node) else 1
                here = spared[node] | dict.fromkeys(conditions)
                known = spared.get(operand, here)
                spared[operand] = {each: None for each in known if each in here}
        layers: defaultdict[int, list[tuple[str, Expr]]] = defaultdict(list)
        layer_of: dict[str, int] = {}

        def column(value: Expr) -> Column:
            name = next(self._names)
            layer_of[name] = 1 + max((layer_of.get(n, 0) for n in column_names(value)), default=0)
            layers[layer_of[name]].append((name, value))
            return Column(name, value.type)

        @cache
        def is_needed(conditions: tuple[Expr, ...]) -> Expr:
            if not conditions:
                return TRUE
            is_not_false = call("coalesce", short(conditions[-1]), TRUE)
            return column(when(is_needed(conditions[:-1]), is_not_false))

        @cache
        def short(node: Expr) -> Expr:
            new = node.with_operands(short)
            is_long = new.size >= _WORTH_A_NAME or self._repeats(new)
            is_value = not (calls(node, Trait.AGGREGATE) or isinstance(node, Constants))
            if uses[node] < 2 or not (is_long and is_value):
                return new
            if not any(map(may_raise, walk(new))):
                return column(new)
            return column(when(is_needed(tuple(spared[node])), new))

        values = list(map(short, values))
        for layer in sorted(layers):
            source = Shared(source, tuple(layers[layer]), keep=True)
        return source, values


def _values(outputs: Outputs) -> list[Expr]:
    return [value for _, value in outputs]


def _renamed(outputs: Outputs, values: Iterable[Expr]) -> Outputs:
    return tuple(zip((name for name, _ in outputs), values, strict=True))
