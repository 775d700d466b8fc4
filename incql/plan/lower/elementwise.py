"""Row checks on the elements of lists. A row violates one if any of its elements does."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

from attrs import evolve

from incql.checks.rules import KeyRule, RowRule
from incql.frame.column import ColumnExpr, combine
from incql.ir import types
from incql.ir.build import (
    FALSE,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    concatenated,
    count_where,
    is_null,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.diagnostics import warning
from incql.ir.expressions import (
    Call,
    Cast,
    Expr,
    Literal,
    Loop,
    OverElements,
    Variable,
    conjuncts,
    rewriter,
)
from incql.ir.paths import elements_in
from incql.ir.printing import describe
from incql.plan.bind.bound import Bound, as_text, listed_text, tainted
from incql.plan.bind.elements import Elements
from incql.plan.bind.keys import Key, key_of
from incql.plan.lower.base import Planning, Values, Verdict
from incql.plan.lower.outcome import Outcome, Scope, outcome_of, scope_where
from incql.plan.lower.windowed import WindowCheck
from incql.plan.lower.wording import Case, Shown, row_cases, taint_cases

_NO_ELEMENTS = warning("check.only_nulls", "no list in scope has an element, so none was checked")
# A longer condition costs more to spell out twice than that can save.
_QUICK_TERMS = 40


class _Result(IntEnum):
    """That of an element. A row's is the greatest of its elements', and null if it has none."""

    NULL = 0
    NAN = 1
    PASS = 2
    FAIL = 3

    @property
    def node(self) -> Literal:
        return Literal(int(self))

    def of(self, result: Expr) -> Expr:
        return call("eq", result, self.node)


def _all(terms: Sequence[Expr]) -> ColumnExpr:
    return combine("and", *map(ColumnExpr, terms))


def reads_elements(planning: Planning, *fields: ColumnExpr) -> bool:
    return bool(
        elements_in(
            *(each.node for each in (*fields, planning.assertion.filter) if each is not None)
        )
    )


class ElementCheck(WindowCheck):
    """A row check on the elements of lists.

    The terms of a WHERE that read elements choose elements, and its other terms rows.
    """

    def __init__(self, planning: Planning, rule: RowRule) -> None:
        assertion = planning.assertion
        terms = () if assertion.filter is None else conjuncts(assertion.filter.node)
        self._chosen = [term for term in terms if elements_in(term)]
        if self._chosen:
            rest = [term for term in terms if term not in self._chosen]
            assertion = evolve(assertion, filter=_all(rest) if rest else None)
        self._outcomes: list[Outcome] = []
        self._results: list[Expr] = []
        self._own_cases: list[Case] = []
        self._undecided: list[Expr] = []
        super().__init__(evolve(planning, assertion=assertion), rule)

    def _bind_predicate(self) -> None:
        # Each list's terms go apart, so that an empty list excuses no term about anything else.
        by_lists: dict[frozenset[Expr], list[Expr]] = {}
        for term in conjuncts(self._rule.predicate.node):
            by_lists.setdefault(frozenset(elements_in(term, *self._chosen)), []).append(term)
        of_row = by_lists.pop(frozenset(), [])
        self._has_row_terms = bool(of_row)
        for terms in by_lists.values():
            self._bind_terms(_all(terms).node)
        self.predicate = Bound(TRUE, types.BOOLEAN)
        if of_row:
            self.predicate = self._rows.condition(_all(of_row).node)
            cases = row_cases(self.planning.assertion, _all(of_row).node, self._rows)
            self._own_cases += cases
        undecided = any_of(self.predicate.undecided, *self._undecided)
        self.predicate = evolve(self.predicate, undecided=undecided)

    def _bind_terms(self, condition: Expr) -> None:
        elements, scope = self._elements([condition])
        cases = row_cases(
            self.planning.assertion, condition, elements.binder, self._rule.expectation
        )
        holds, known = elements.binder.condition(condition), []
        if len(elements.levels) == 1 and not self._chosen and holds.value.size <= _QUICK_TERMS:
            # Most rows have elements that all pass, which is quicker to tell than their results.
            has_some = call("gt", call("list_length", elements.levels[0].items.value), 0)
            all_pass = negated(elements.in_any(negated(is_true(holds.value))))
            known = [(all_of(has_some, all_pass), _Result.PASS.node)]
        self._add(elements, scope, holds, cases, known)

    def _elements(self, roots: Sequence[Expr]) -> tuple[Elements, Scope]:
        elements = Elements(self._rows, [*roots, *self._chosen], "checked_")
        if not self._chosen:
            return elements, Scope()
        condition = elements.binder.condition(_all(self._chosen).node)
        return elements, scope_where(condition, self.planning.assertion)

    def _add(
        self,
        elements: Elements,
        scope: Scope,
        holds: Bound,
        cases: Sequence[Case],
        known: Sequence[tuple[Expr, Expr]] = (),
    ) -> None:
        """`known` has conditions on a row, each with its result there, which needs no search."""
        unknown, inside = (
            outcome_of(evolve(holds, value=NULL), scope, self.planning),
            self.scope.inside,
        )
        # A pass is one less than a failure, and arithmetic is quicker than a choice.
        decided = call("subtract", _Result.FAIL.node, Cast(holds.value, types.INTEGER))
        undecided = case(
            (unknown.violation, _Result.FAIL.node),
            (unknown.nan, _Result.NAN.node),
            (scope.inside, _Result.NULL.node),
        )
        of_element = call("coalesce", when(scope.inside, decided), undecided)
        searched = case(*known, otherwise=elements.over_all(call("max", of_element)))
        result = self.column(when(inside, searched), types.INTEGER)
        items, assertion = elements.levels[0].items, self.planning.assertion
        strays = elements.list_strays()
        has_no_list = all_of(is_null(items.value), negated(is_true(tainted(strays))))
        refused = FALSE if assertion.null_allowed else has_no_list
        fails = _Result.FAIL.of(result)
        self._outcomes.append(
            Outcome(
                violation=all_of(inside, any_of(fails, tainted(strays), refused)),
                null=all_of(inside, any_of(_Result.NULL.of(result), has_no_list)),
                nan=all_of(inside, _Result.NAN.of(result)),
            )
        )
        self._results.append(result)
        self._undecided.append(elements.in_any(scope.undecided_by(holds.undecided)))
        worded = [*scope.cases, *cases]
        self._own_cases[:0] = [
            *taint_cases(strays, TRUE),
            Case(refused, items.whole.column, "not null"),
            *self._of_first(elements, _Result.FAIL.of(of_element), fails, worded),
        ]

    def _of_first(
        self, elements: Elements, violation: Expr, fails: Expr, cases: Sequence[Case]
    ) -> list[Case]:
        """An element's cases as those of the row's first element that violates the check."""
        found: dict[Expr, Expr] = {}
        indexes: list[Expr] = []
        for depth, level in enumerate(elements.levels):
            within = rewriter(found.get)
            loops = tuple(each.loop for each in elements.levels[depth:])
            first = within(OverElements(call("min", when(violation, level.index)), loops))
            index = self.column(when(fails, first), types.INTEGER)
            element = call("element_at", within(level.items.value), index)
            found[Variable(level.loop.element)] = self.column(element, level.items.held_type)
            indexes += (Literal(","), Cast(index, types.TEXT))
        change, listed = rewriter(found.get), concatenated(indexes[1:])
        return [evolve(each.mapped(change).only(fails), indexes=listed) for each in cases]

    @cached_property
    def outcome(self) -> Outcome:
        parts = [outcome_of(self.predicate, self.scope, self.planning), *self._outcomes]
        assertion = self.planning.assertion
        violation = any_of(*(part.violation for part in parts))
        passes = negated(is_true(violation))
        nan = all_of(
            any_of(*(part.nan for part in parts)), passes if assertion.nan_allowed else TRUE
        )
        null = all_of(
            any_of(*(part.null for part in parts)), passes if assertion.null_allowed else TRUE
        )
        return Outcome(violation, all_of(null, negated(is_true(nan))), nan)

    def _in_row(self, condition: Expr) -> Expr:
        is_or = isinstance(condition, Call) and condition.function == "or"
        terms = condition.operands if is_or else (condition,)
        each = ((Elements(self._rows, [term]), term) for term in terms)
        return any_of(
            *(e.in_any(e.binder.condition(term).value, len(e.levels)) for e, term in each)
        )

    def tallies(self) -> dict[str, Expr]:
        checked = TRUE if self._has_row_terms else any_of(*map(is_present, self._results))
        return super().tallies() | {"with_elements": count_where(checked)}

    def cases(self) -> list[Case]:
        skipped = () if self._has_row_terms else (*self.predicate.strays, *self.predicate.nans)
        return [*self._own_cases, *taint_cases(skipped, TRUE)]

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        if values["with_elements"] or verdict.diagnostics or not verdict.passed:
            return verdict
        return evolve(verdict, diagnostics=[_NO_ELEMENTS])


def _as_one_value(key: Key) -> Expr:
    """A text that is the same just for the same keys. Each part says how long it is."""
    texts = (as_text(part, part.type or types.TEXT) for part in key.columns)
    sized = (call("concat", Cast(call("length", text), types.TEXT), ":", text) for text in texts)
    return concatenated([call("coalesce", text, "-") for text in sized])


class ElementKeyCheck(ElementCheck):
    """No two elements of a row share a key."""

    null_metrics = ("null_key_count",)
    nan_metrics = ()

    def __init__(self, planning: Planning, rule: KeyRule, fields: Sequence[ColumnExpr]) -> None:
        self._key_rule, self._fields = rule, [each.node for each in fields]
        super().__init__(planning, RowRule(combine("or", *(f.is_null() for f in fields))))

    def _bind_terms(self, condition: Expr) -> None:
        rule = self._key_rule
        elements, scope = self._elements(self._fields)
        parts = list(map(elements.binder.bind, self._fields))
        key, nulls_equal = key_of(*parts), rule.null_keys == "equal"
        value = _as_one_value(key) if key.columns[1:] or nulls_equal else key.columns[0]
        is_keyed = all_of(scope.inside, key.is_known(nulls_equal=nulls_equal))
        is_plain = is_keyed == is_present(value)
        keys = self.column(
            elements.over_all(call("collect", value if is_plain else when(is_keyed, value)))
        )
        loop = Loop(keys, "incql_key", "incql_key_index")
        one = Variable(loop.element, value.type)
        index = call("element_index", Variable(loop.index, types.INTEGER))

        def of_keys(function: str, argument: Expr) -> Expr:
            return OverElements(call(function, argument), (loop,))

        count = self.column(of_keys("count", one))
        differ = self.column(call("eq", of_keys("count_distinct", one), count))
        is_repeat = all_of(is_present(one), call("lt", call("index_of", keys, one), index))
        first = self.column(when(negated(differ), of_keys("min", when(is_repeat, index))))
        repeated = self.column(call("element_at", keys, first), value.type)
        when_null = FALSE if rule.null_keys == "violate" else NULL
        holds = case(
            (tainted(key.strays), NULL),
            (FALSE if nulls_equal else key.is_null, when_null),
            otherwise=negated(call("same", value, repeated)),
        )
        names = [p.column or describe(node) for p, node in zip(parts, self._fields, strict=True)]
        observed = Shown(listed_text(parts)) if parts[1:] else Shown.of(parts[0])
        nulls = [Case(p.missing(), name, "not null") for p, name in zip(parts, names, strict=True)]
        cases = [
            *taint_cases(key.strays, TRUE),
            *(() if nulls_equal else nulls),
            Case(TRUE, ", ".join(names), "unique in its row", observed),
        ]
        is_whole = all_of(call("gt", count, 0), call("eq", count, call("list_length", keys)))
        bound = Bound(holds, types.BOOLEAN, strays=key.strays, undecided=key.undecided)
        self._add(elements, scope, bound, cases, [(all_of(differ, is_whole), _Result.PASS.node)])
