"""Checks that compare each value with the one before it."""

from __future__ import annotations

from attrs import evolve

from incql.checks.rules import OrderRule
from incql.ir import types
from incql.ir.build import (
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    is_null,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.expressions import Call, Expr, Window
from incql.ir.relations import Relation
from incql.plan.bind.bound import Bound, merged
from incql.plan.bind.coercion import with_order
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.bind.keys import key_of
from incql.plan.bind.meanings import by_meaning
from incql.plan.bind.order import no_order, sort_keys
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.base import Planning, Values, Verdict
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.wording import Case, row_cases, taint_cases, violating_taints


class OrderCheck(CountingCheck):
    def __init__(self, planning: Planning, rule: OrderRule) -> None:
        super().__init__(planning)
        self._rule = rule
        rows, relation = planning.rows(), planning.relation
        value = with_order(rows.bind(rule.value.node))
        order_by = [with_order(rows.bind(each.node)) for each in rule.order_by]
        if not order_by and not relation.order:
            raise no_order()
        read = list(map(by_meaning, (value, *order_by)))
        usable = all_of(*(is_present(each.comparable()) for each in read))
        # Rows that are skipped get a partition of their own, so that no row follows one.
        takes_part = is_true(all_of(self.scope.inside, usable))
        partition = (takes_part, *key_of(*self.groups.values()).columns)
        ties = relation.order or sort_keys(value)
        order = (*(key for each in order_by for key in sort_keys(each)), *ties)
        self._new = NewColumns(planning.binder)

        def lagged(expression: Expr) -> Expr:
            return self._new.add(Window(call("lag", expression), partition, order))

        before = evolve(value, nans=(), strays=(), column=None).mapped(lagged)
        self._rows = ExpressionBinder(
            rows.columns,
            rows.clock,
            rows.warnings,
            blank_is_null=planning.assertion.empty_allowed,
            known={Call("previous", (rule.value.node,)): before},
        )
        follows = self._rows.condition(rule.predicate.node)
        self._unusable = negated(usable)
        self.predicate = Bound(
            when(usable, case((is_null(before.value), TRUE), otherwise=follows.value), NULL),
            types.BOOLEAN,
            merged(*(each.all_nans() for each in read)),
            merged(*(each.strays for each in read)),
            undecided=any_of(follows.undecided, *(each.undecided for each in order_by)),
        )

    def prepared(self, node: Relation) -> Relation:
        return self._new.beside(node)

    def cases(self) -> list[Case]:
        assertion = self.planning.assertion
        taints = violating_taints(self.predicate, assertion)
        own = row_cases(assertion, self._rule.predicate.node, self._rows)
        return [*taint_cases(taints, self._unusable), *own]

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        is_unproven = self.planning.unseen_rows and not self._rule.prefix_proves
        return evolve(verdict, passed=True) if is_unproven else verdict
