"""A check whose outcomes come from Python. The engine looks each row up in the answers.

They go by value and not by position, which not every relation has. So the function sees a row
once, however many queries count it, list it and route it.
"""

from __future__ import annotations

from collections.abc import Sequence

from incql.checks.python_checks import PythonRule
from incql.checks.rules import Expectation
from incql.ir.build import (
    FALSE,
    all_of,
    any_of,
    call,
    concatenated,
    count_where,
    is_present,
    negated,
    when,
)
from incql.ir.expressions import Call, Cast, Column, Expr, Literal
from incql.ir.relations import Aggregate, Project, Relation, Table, filtered, nodes, numbered
from incql.ir.types import BOOLEAN, TEXT
from incql.plan.bind.bound import Bound, as_text, derived
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.lower.base import Planning
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.joining import KeySet
from incql.plan.lower.wording import Case, row_cases
from incql.plan.questions import ANSWER, FAILED, Answers, Question

# The tallies that Python's own counts must equal.
ASKED, NOT_PASSED = "asked", "not_passed"


def _key_text(values: Sequence[Bound]) -> Expr:
    """Each text but the last has its length before it, so that no two rows run together."""
    *first, last = (as_text(each.value, each.type) for each in values)
    sized = ((Cast(call("length", text), TEXT), Literal(":"), text) for text in first)
    return concatenated([*(part for parts in sized for part in parts), last]) if first else last


class PythonCheck(CountingCheck):
    def __init__(self, planning: Planning, rule: PythonRule) -> None:
        super().__init__(planning)
        self._rule, self._rows = rule, planning.rows()
        values = [self._rows.bind(each.node) for each in rule.fields]
        has_values = all_of(*(is_present(each.comparable()) for each in values))
        self._asked, key = all_of(self.scope.inside, has_values), _key_text(values)
        columns = [each.value for each in values]
        scanned = (each for each in nodes(planning.relation.node) if isinstance(each, Table))
        tables = dict.fromkeys(each.label for each in scanned if not isinstance(each, Answers))
        self.question: Question = Question(
            rule.function,
            Project(
                filtered(planning.relation.node, self._asked),
                numbered(columns if columns == [key] else [*columns, key]),
            ),
            tuple(each.type for each in values),
            ", ".join(tables),
        )
        self._exceptions = self._looked_up(key)
        passes = any_of(negated(self._exceptions.contains), self._exceptions.flag)
        self.predicate = derived(when(has_values, passes), BOOLEAN, *values)

    def _looked_up(self, key: Expr) -> KeySet:
        """The keys that did not pass, each with false, or with null for an unknown outcome."""
        binder, name = self.planning.binder, self._rule.function.name
        own, mark = Column(binder.fresh_name(), TEXT), Column(binder.fresh_name(), TEXT)
        answers = Answers('"answers from Python"', f"the answers of {name}()", self.question)
        once = Aggregate(
            answers,
            ((own.name, call("substring", ANSWER, 2)),),
            ((mark.name, call("min", call("substring", ANSWER, 1, 1))),),
        )
        flag = when(call("eq", mark, FAILED), FALSE)
        return KeySet(once, [own], [key], binder, nulls_match=False, flag=flag)

    def prepared(self, node: Relation) -> Relation:
        return self._exceptions.joined_to(node)

    def tallies(self) -> dict[str, Expr]:
        found = all_of(self._asked, self._exceptions.contains)
        return super().tallies() | {ASKED: count_where(self._asked), NOT_PASSED: count_where(found)}

    def cases(self) -> list[Case]:
        rows, fields = self._rows, self._rule.fields
        # The wording reads the fields of an expression, and this one stands for the function.
        whole = Call("struct_of", tuple(each.node for each in fields))
        known = {each.node: rows.bind(each.node) for each in fields} | {whole: self.predicate}
        binder = ExpressionBinder(rows.columns, rows.clock, [], known=known)
        expectation = Expectation(self._rule.subject, f"to pass {self._rule.function.name}")
        return row_cases(self.planning.assertion, whole, binder, expectation)
