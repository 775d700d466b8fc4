"""The wording of addresses: which column was at fault, what was expected, what was there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from attrs import evolve, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.observation import Violation, plain_digits
from incql.checks.rules import Expectation
from incql.ir.build import (
    FALSE,
    NO_POSITION,
    NO_TEXT,
    all_of,
    any_of,
    call,
    case,
    is_null,
    negated,
)
from incql.ir.expressions import (
    Call,
    Cast,
    Expr,
    Literal,
    calls,
    column_names,
    conjuncts,
    constants_in,
    is_last_run,
    walk,
)
from incql.ir.functions import COMPARISONS, MIRRORED, Trait
from incql.ir.paths import elements_in, is_path
from incql.ir.printing import print_expression, shortened
from incql.ir.tables import Place
from incql.ir.types import TEXT
from incql.ir.windows import is_about_rows, reads_other_rows
from incql.plan.bind.bound import Bound, Taint, merged, tainted
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.lower.likeness import hidden_difference

CELL_LENGTH = 1_000
MOST_CELLS = 20
# A computed value whose name is longer explains nothing.
_LONGEST_NAME = 70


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
        return text


class Blame(IntEnum):
    """How far a violating row is itself at fault. Addresses come in this order."""

    OWN = 0
    # It or another row of its group is wrong.
    SHARED = 1
    # It only belongs to a group in which other rows are wrong.
    NONE = 2


@frozen
class Case:
    """One way to violate a check. An address tells the first case whose `when` is true."""

    when: Expr
    column: str | None
    expected: str
    observed: Shown = Shown(NO_TEXT)
    # A value from the data that ends `expected`, and the words that stand for it when redacted.
    bound: Shown | None = None
    bound_in_words: str = ""
    # A number of rows is no cell's value, so redaction keeps it.
    observes_count: bool = False
    # The cells that went into what was computed, by their columns.
    cells: tuple[tuple[str, Expr], ...] = ()
    blame: Blame = Blame.OWN
    # The texts that the observed one should have been among, beside `bound`.
    wanted: tuple[str, ...] = ()
    # The indexes that fill each `[]` of `column`, as a text such as `2,0`.
    indexes: Expr | None = None
    # The position of another row, whose place the address names.
    other_row: Expr | None = None

    @property
    def pointer(self) -> Expr | None:
        """What it points to beside its row. No cell's value is in it, so redaction keeps it."""
        return self.indexes or (self.other_row and Cast(self.other_row, TEXT))

    def mapped(self, change: Callable[[Expr], Expr]) -> Case:
        return evolve(
            self,
            when=change(self.when),
            observed=evolve(self.observed, text=change(self.observed.text)),
            bound=self.bound and evolve(self.bound, text=change(self.bound.text)),
            cells=tuple((name, change(cell)) for name, cell in self.cells),
        )

    def only(self, condition: Expr) -> Case:
        return evolve(self, when=all_of(condition, self.when))


def violating_taints(value: Bound, assertion: QualityAssertion) -> tuple[Taint, ...]:
    """What makes a row a violation where it leaves the value unknown: a stray, and often NaN."""
    return value.strays if assertion.nan_allowed else merged(value.strays, value.nans)


def null_cases(cells: Iterable[Bound], assertion: QualityAssertion) -> list[Case]:
    read = () if assertion.null_allowed else cells
    return [Case(cell.missing(), cell.column, "not null") for cell in read]


def is_count(expression: Expr) -> bool:
    """Whether its value comes from numbers of rows alone, and so shows no cell."""
    aggregates = [node for node in walk(expression) if calls(node, Trait.AGGREGATE)]
    counts = bool(aggregates) and all(calls(node, Trait.COUNTS) for node in aggregates)
    return counts and not is_about_rows(expression)


def taint_cases(taints: Sequence[Taint], condition: Expr, purpose: str = "") -> list[Case]:
    return [
        Case(all_of(condition, taint.when), taint.column, taint.wanted + purpose, Shown(taint.cell))
        for taint in taints
    ]


def _depth(value: Expr) -> int:
    return len(elements_in(value))


def _fields(term: Expr) -> list[Expr]:
    """The columns and parts of columns that it reads in its own row or element, deepest first."""
    found = walk(term, stop=lambda node: is_path(node) or calls(node, Trait.ENCLOSES))
    return sorted(dict.fromkeys(filter(is_path, found)), key=_depth, reverse=True)


def _from_elsewhere(term: Expr) -> list[Expr]:
    """The values that it takes from other rows, or from all the elements of a list."""

    def is_such(node: Expr) -> bool:
        return reads_other_rows(node) or calls(node, Trait.ENCLOSES)

    found = walk(term, stop=lambda node: is_such(node) or is_last_run(node))
    return list(dict.fromkeys(filter(is_such, found)))


def subject_and_bound(term: Expr) -> tuple[Expr, str, Expr | None]:
    """What a condition is about, what it expects of that, and the value that it compares with."""
    if isinstance(term, Call) and term.function in COMPARISONS:
        left, right = term.arguments
        if is_path(right) and (not is_path(left) or _depth(right) > _depth(left)):
            return right, COMPARISONS[MIRRORED[term.function]], left
        return left, COMPARISONS[term.function], right
    is_negated = isinstance(term, Call) and term.function == "not"
    test = term.operands[0] if is_negated else term
    if isinstance(test, Call) and test.function in ("is_null", "is_blank", "in"):
        subject = test.arguments[0]
        listed = f"in [{', '.join(map(print_expression, test.arguments[1:]))}]"
        words = {"is_null": "null", "is_blank": "blank", "in": shortened(listed)}[test.function]
        return subject, f"not {words}" if is_negated else words, None
    if is_path(test):
        return test, "false" if is_negated else "true", None
    return term, shortened(print_expression(term)), None


def _case(
    when: Expr, subject: Expr, text: str, bound: Expr | None, binder: ExpressionBinder
) -> Case:
    """What is shown is labelled by its column, or else by the expression that computed it."""
    value = binder.as_used(subject)
    label = value.column or (
        shortened(print_expression(subject)) if column_names(subject) else None
    )
    worded = Case(when, label, text, Shown.of(value), observes_count=is_count(subject))
    if bound is None:
        return worded
    printed = shortened(print_expression(bound))
    if isinstance(bound, Literal):
        return evolve(worded, expected=f"{text} {printed}")
    return evolve(worded, bound=Shown.of(binder.as_used(bound)), bound_in_words=printed)


def _with_cells(
    worded: Case, term: Expr, limit: Expr | None, binder: ExpressionBinder, *, shows_sources: bool
) -> Case:
    """The case with the cells that its term reads, but for those that it shows already."""
    shown = (worded.column, limit and binder.bind(limit).column)
    read = map(binder.bind, _fields(term)[:MOST_CELLS])
    cells = {cell.column or "": cell.text() for cell in read if cell.column not in shown}
    for node in _from_elsewhere(term)[:MOST_CELLS] if shows_sources else ():
        name = print_expression(node)
        if node != limit and name != worded.column and len(name) <= _LONGEST_NAME:
            cells[name] = binder.as_used(node).text()
    return evolve(worded, cells=tuple(cells.items()))


def _wanted_texts(term: Expr) -> tuple[str, ...]:
    members = term.arguments[1:] if isinstance(term, Call) and term.function in ("eq", "in") else ()
    return tuple(each for each in constants_in(members) if isinstance(each, str))


def row_cases(
    assertion: QualityAssertion,
    predicate: Expr,
    binder: ExpressionBinder,
    expectation: Expectation | None = None,
) -> list[Case]:
    """The cases of a row predicate: one for each of its `and` terms, and for what a term reads."""
    cases = []
    for term in (predicate,) if expectation else conjuncts(predicate):
        bound = binder.condition(term)
        unknown, taints = is_null(bound.value), violating_taints(bound, assertion)
        breaks = any_of(negated(bound.value), all_of(unknown, tainted(taints)))
        if expectation is not None:
            limit = None if expectation.bound is None else expectation.bound.node
            subject, text = expectation.subject.node, expectation.text
        else:
            subject, text, limit = subject_and_bound(term)
            if not is_path(subject) and elements_in(term):
                subject, text, limit = term, shortened(print_expression(term)), None
            if subject is term and (fields := _fields(term)):
                subject = fields[0]
        own = _with_cells(
            _case(breaks, subject, text, limit, binder),
            term,
            limit,
            binder,
            shows_sources=expectation is None,
        )
        own = evolve(own, wanted=_wanted_texts(term))
        # A bound that is taken from other rows is unknown too where the row's own cell is.
        own_column = None if _from_elsewhere(predicate) else binder.bind(subject).column
        elsewhere = [t for t in taints if t.column not in (None, own_column)]
        cases += [*taint_cases(elsewhere, unknown), own]
    read = map(binder.bind, _fields(predicate))
    return [
        *cases,
        *null_cases(read, assertion),
        evolve(own, when=Literal(not assertion.null_allowed)),
    ]


def aggregate_cases(condition: Expr, binder: ExpressionBinder) -> list[Case]:
    terms = {term: binder.condition(term).value for term in conjuncts(condition)}
    return [
        _case(any_of(negated(value), is_null(value)), *subject_and_bound(term), binder)
        for term, value in terms.items()
    ]


class Wording:
    """The columns that word an address, and how to read them back."""

    def __init__(self, cases: Sequence[Case], key: Mapping[str, Expr], *, redact: bool) -> None:
        self.cases = [each for each in cases if each.when != FALSE]
        self._key = {} if redact else key
        self._redact = redact

    def columns(self) -> list[Expr]:
        """The index of the row's case, its observed value, its bound, its key and its cells."""
        hidden, cases = self._redact, self.cases

        def chosen(texts: Iterable[Expr | None], nothing: Expr = NO_TEXT) -> Expr:
            picks = [(each.when, text or nothing) for each, text in zip(cases, texts, strict=True)]
            return (
                nothing
                if all(text is nothing for _, text in picks)
                else case(*picks, otherwise=nothing)
            )

        most = 0 if hidden else max((len(each.cells) for each in cases), default=0)
        return [
            chosen(map(Literal, range(len(cases))), NO_POSITION),
            chosen(None if hidden and not c.observes_count else c.observed.text for c in cases),
            chosen(map(self._pointer_and_bound, cases)),
            *self._key.values(),
            *(chosen(c.cells[i][1] if c.cells[i:] else None for c in cases) for i in range(most)),
        ]

    def _pointer_and_bound(self, found: Case) -> Expr | None:
        """The bound's text, after the case's pointer and a colon if it has one."""
        bound = None if self._redact or found.bound is None else found.bound.text
        if (pointer := found.pointer) is None or bound is None:
            return pointer or bound
        rest = call("coalesce", call("concat", ":", bound), "")
        return call("concat", call("coalesce", pointer, ""), rest)

    def column(self, index: int, bound: str | None) -> str | None:
        found = self.cases[index]
        if found.indexes is None or found.column is None or bound is None:
            return found.column
        indexes = bound.partition(":")[0].split(",")
        return ", ".join(_with_indexes(name, indexes) for name in found.column.split(", "))

    def other_row(self, row: Sequence[Any]) -> int | None:
        index, _, bound, *_ = row
        if index is None or self.cases[index].other_row is None:
            return None
        position = (bound or "").partition(":")[0]
        return int(position) if position else None

    def expected(self, index: int, observed: str | None, bound: str | None) -> str:
        """It ends with how the two differ, where they print alike."""
        found = self.cases[index]
        wanted = (bound,) if bound is not None and found.expected == "==" else found.wanted
        difference = "" if observed is None else hidden_difference(observed, wanted)
        return self._demand(found, bound and shortened(bound, CELL_LENGTH)) + difference

    def _demand(self, found: Case, bound: str | None) -> str:
        if found.bound is None:
            return found.expected
        if found.pointer is not None:
            bound = bound.partition(":")[2] if bound and ":" in bound else None
        limit = found.bound_in_words if self._redact else found.bound.read(bound) or "null"
        return f"{found.expected} {limit}"

    def read(self, row: Sequence[Any]) -> Violation:
        index, observed, bound, *rest = row
        texts = [text and shortened(text, CELL_LENGTH) for text in rest]
        key = dict(zip(self._key, texts, strict=False)) or None
        if index is None:
            return Violation(key=key)
        found = self.cases[index]
        indexes = bound.partition(":")[0].split(",") if found.indexes and bound else ()
        names = (name if "(" in name else _with_indexes(name, indexes) for name, _ in found.cells)
        shown = found.observed.read(observed)
        return Violation(
            key=key,
            column=self.column(index, bound),
            expected=self.expected(index, shown, bound),
            observed=shown and shortened(shown, CELL_LENGTH),
            cells=dict(zip(names, texts[len(self._key) :], strict=False)) or None,
        )


def with_place(expected: str | None, other_row: Place) -> str:
    return f"{expected} at {other_row}"


def _with_indexes(name: str, indexes: Sequence[str]) -> str:
    for index in indexes:
        name = name.replace("[]", f"[{index}]", 1)
    return name


def key_texts(key: Mapping[str, Bound]) -> dict[str, Expr]:
    return {name: value.text() for name, value in key.items()}
