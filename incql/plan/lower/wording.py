"""The wording of addresses: which column was at fault, what was expected, what was there."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from incql.checks.observation import Violation, plain_digits
from incql.checks.rules import Expectation
from incql.ir import types
from incql.ir.build import FALSE, NULL, TRUE, all_of, any_of, case, is_null, negated
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, SortKey, column_names, conjuncts
from incql.ir.functions import COMPARISONS, MIRRORED
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Filter, Limit, Outputs, Project, Relation, Sort
from incql.plan.bind.bound import Bound, Taint, tainted
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.lower.base import Listing, Planning

_NO_TEXT = Cast(NULL, types.TEXT)
NO_POSITION = Cast(NULL, types.INTEGER)
_CELL_LENGTH = 1_000


@frozen
class Shown:
    """A value to show, as text. A quotient's last digits are a float's noise."""

    text: Expr
    is_quotient: bool = False

    @classmethod
    def of(cls, value: Bound) -> Shown:
        return cls(value.text(), bool(value.exact and value.exact.denominator))

    def read(self, text: str | None) -> str | None:
        if text is None:
            return None
        if self.is_quotient and re.fullmatch(r"-?[0-9.]+(e[+-]?[0-9]+)?", text):
            return plain_digits(float(f"{float(text):.15g}"))
        return shortened(text, _CELL_LENGTH)


@frozen
class Case:
    """One way to violate a check. An address tells the first case whose `when` is true."""

    when: Expr
    column: str | None
    expected: str
    observed: Shown = Shown(_NO_TEXT)
    # A value from the data that ends `expected`, and the words that stand for it when redacted.
    bound: Shown | None = None
    bound_in_words: str = ""
    # A number of rows is no cell's value, so redaction keeps it.
    observes_count: bool = False

    def only(self, condition: Expr) -> Case:
        return evolve(self, when=all_of(condition, self.when))


def taint_cases(taints: Sequence[Taint], condition: Expr, purpose: str = "") -> list[Case]:
    return [
        Case(all_of(condition, taint.when), taint.column, taint.wanted + purpose, Shown(taint.cell))
        for taint in taints
    ]


def subject_and_bound(term: Expr) -> tuple[Expr, str, Expr | None]:
    """What a condition is about, what it expects of that, and the value that it compares with."""
    if isinstance(term, Call) and term.function in COMPARISONS:
        left, right = term.arguments
        if isinstance(right, Column) and not isinstance(left, Column):
            return right, COMPARISONS[MIRRORED[term.function]], left
        return left, COMPARISONS[term.function], right
    is_negated = isinstance(term, Call) and term.function == "not"
    test = term.operands[0] if is_negated else term
    if isinstance(test, Call) and test.function in ("is_null", "is_blank", "in"):
        subject = test.arguments[0]
        listed = f"in [{', '.join(map(print_expression, test.arguments[1:]))}]"
        words = {"is_null": "null", "is_blank": "blank", "in": shortened(listed)}[test.function]
        return subject, f"not {words}" if is_negated else words, None
    if isinstance(test, Column):
        return test, "false" if is_negated else "true", None
    return term, shortened(print_expression(term)), None


def _case(
    when: Expr, subject: Expr, text: str, bound: Expr | None, binder: ExpressionBinder
) -> Case:
    value = binder.as_used(subject)
    names = column_names(subject)
    column = value.column or (binder.columns.resolve(names[0]).column if names else None)
    worded = Case(when, column, text, Shown.of(value))
    if bound is None:
        return worded
    printed = shortened(print_expression(bound))
    if isinstance(bound, Literal):
        return evolve(worded, expected=f"{text} {printed}")
    return evolve(worded, bound=Shown.of(binder.as_used(bound)), bound_in_words=printed)


def row_cases(
    planning: Planning,
    predicate: Expr,
    binder: ExpressionBinder,
    expectation: Expectation | None = None,
) -> list[Case]:
    """The cases of a row predicate: one for each of its `and` terms, and for what a term reads."""
    assertion, cases = planning.assertion, []
    for term in (predicate,) if expectation else conjuncts(predicate):
        bound = binder.condition(term)
        unknown = is_null(bound.value)
        taints = bound.strays if assertion.nan_allowed else (*bound.strays, *bound.nans)
        breaks = any_of(negated(bound.value), all_of(unknown, tainted(taints)))
        if expectation is not None:
            limit = None if expectation.bound is None else expectation.bound.node
            subject, text = expectation.subject.node, expectation.text
        else:
            subject, text, limit = subject_and_bound(term)
            if subject is term and (names := column_names(term)):
                subject = Column(names[0])
        own = _case(breaks, subject, text, limit, binder)
        elsewhere = [
            t for t in taints if t.column is not None and t.column != binder.bind(subject).column
        ]
        cases += [*taint_cases(elsewhere, unknown), own]
    if not assertion.null_allowed:
        read = (binder.bind(Column(name)) for name in column_names(predicate))
        cases += [Case(column.missing(), column.column, "not null") for column in read]
        cases.append(evolve(own, when=TRUE))
    return cases


def aggregate_cases(
    condition: Expr, binder: ExpressionBinder, is_count: Callable[[Expr], bool]
) -> list[Case]:
    cases = []
    for term in conjuncts(condition):
        value = binder.condition(term).value
        subject, text, limit = subject_and_bound(term)
        worded = _case(any_of(negated(value), is_null(value)), subject, text, limit, binder)
        cases.append(evolve(worded, observes_count=is_count(subject)))
    return cases


class Evidence:
    """The columns that word an address, and how to read them back."""

    def __init__(self, cases: Sequence[Case], key: Mapping[str, Expr], *, redact: bool) -> None:
        self._cases = [each for each in cases if each.when != FALSE]
        self._key = {} if redact else key
        self._redact = redact

    def columns(self) -> list[Expr]:
        def chosen(pick: Callable[[Case], Shown | None]) -> Expr:
            texts = [(each.when, pick(each)) for each in self._cases]
            if all(shown is None for _, shown in texts):
                return _NO_TEXT
            return case(*((when, shown.text if shown else _NO_TEXT) for when, shown in texts))

        index = case(
            *((each.when, Literal(i)) for i, each in enumerate(self._cases)),
            otherwise=Cast(NULL, types.INTEGER),
        )
        observed = chosen(
            lambda each: None if self._redact and not each.observes_count else each.observed
        )
        bound = chosen(lambda each: None if self._redact else each.bound)
        return [index, observed, bound, *self._key.values()]

    def read(self, row: Sequence[Any]) -> Violation:
        index, observed, bound, *parts = row
        key = {
            name: part and shortened(part, _CELL_LENGTH)
            for name, part in zip(self._key, parts, strict=True)
        }
        if index is None:
            return Violation(key=key or None)
        found = self._cases[index]
        expected = found.expected
        if found.bound is not None:
            expected += (
                f" {found.bound_in_words if self._redact else found.bound.read(bound) or 'null'}"
            )
        return Violation(
            key=key or None,
            column=found.column,
            expected=expected,
            observed=found.observed.read(observed),
        )


def numbered(columns: Sequence[Expr]) -> Outputs:
    return tuple((f"incql_out_{index}", value) for index, value in enumerate(columns))


def first_rows(
    node: Relation, order: Sequence[SortKey], limit: int, columns: Sequence[Expr]
) -> Relation:
    return Project(Limit(Sort(node, tuple(order)) if order else node, limit), numbered(columns))


def row_listing(
    planning: Planning, node: Relation, violation: Expr, evidence: Evidence, limit: int
) -> Listing:
    """The first violating rows. With no order of their own, they go by their key."""
    relation = planning.relation
    by_key = [SortKey(part) for key in planning.row_key().values() for part in key.identity()]
    order = [SortKey(relation.position)] if relation.position else relation.order or by_key
    columns = [relation.position or NO_POSITION, *evidence.columns()]
    return Listing(
        first_rows(Filter(node, violation), order, limit, columns), evidence.read, relation.locate
    )


def key_texts(*keys: Mapping[str, Bound]) -> dict[str, Expr]:
    return {name: value.text() for key in keys for name, value in key.items()}
