"""`DataQuality`, and the constraints within one action and between several."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from attrs import field, frozen

from incql.checks import arguments
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionScope, Shape
from incql.checks.suite import flattened
from incql.dq import fields
from incql.dq.classifier import Classifier
from incql.dq.criteria import unmatched
from incql.dq.fields import checked
from incql.dq.operators import Enrich, Fail, Filter, Operator, Select, Summary
from incql.dq.signals import BooleanSignal, Signal, with_tags
from incql.frame.column import ColumnExpr
from incql.frame.step_arguments import listed
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean, folded


def _classifier(value: object) -> Classifier | QualityAssertion:
    if not isinstance(value, QualityAssertion | ColumnExpr):
        return fields.instance_of(Classifier, 'IsNotNull("id") or a row assertion', value)
    [assertion] = flattened(value)
    judges_rows = assertion.shape in (Shape.Row, Shape.Keyed) or assertion.group_by
    if not judges_rows or assertion.scope is QualityAssertionScope.CrossRelation:
        raise DeclarationError(f"cannot take `{assertion.name}`, which gives no row an outcome")
    return assertion


def _classifiers(value: object) -> tuple[Classifier | QualityAssertion, ...]:
    # A block of assertions may stand among the classifiers.
    return fields.several(_classifier, [item for each in listed(value) for item in listed(each)])


def _operators(value: object) -> tuple[Operator, ...]:
    return fields.several(lambda each: fields.instance_of(Operator, "Enrich()", each), value)


def signal_of(assertion: QualityAssertion) -> Signal:
    return BooleanSignal(assertion.name, assertion.tags, str(assertion), assertion)


@frozen(field_transformer=checked)
class DataQuality:
    """Classifies the rows of a table, and applies operators to the result."""

    table: str = field(converter=arguments.label)
    classifiers: tuple[Classifier | QualityAssertion, ...] = field(converter=_classifiers)
    operators: tuple[Operator, ...] = field(converter=_operators)

    def __attrs_post_init__(self) -> None:
        signals = self.signals()
        read = (
            c
            for each in self.classifiers
            if isinstance(each, Classifier)
            for c, _ in each.signals()
        )
        refuse_repeated_columns(self.table, read, (signal.name for signal in signals))
        for operator in self.operators:
            if isinstance(operator, Filter | Select | Fail):
                operator.criteria.refuse_unread(signals)
            elif isinstance(operator, Enrich | Summary) and not with_tags(signals, operator.tags):
                raise unmatched(operator, operator.tags, signals, "classifier")
        refuse_conflicts([self], [self.table])

    def signals(self) -> list[Signal]:
        """Its quality columns, in the order declared."""
        return [
            signal
            for each in self.classifiers
            for signal in (
                [s for _, s in each.signals()]
                if isinstance(each, Classifier)
                else [signal_of(each)]
            )
        ]

    def table_of(self, operator: Operator) -> str | None:
        """The new table that an operator makes."""
        if isinstance(operator, Summary):
            return operator.table or f"{self.table}_dq_summary"
        if isinstance(operator, Enrich):
            return None if operator.to_table == self.table else operator.to_table
        return operator.to_table if isinstance(operator, Filter | Select) else None

    def enriching(self, signals: Sequence[Signal]) -> list[Signal]:
        """Those of its quality columns that it adds to the table itself."""
        in_place = (o for o in self.operators if isinstance(o, Enrich) and not self.table_of(o))
        added = {signal.name for each in in_place for signal in with_tags(signals, each.tags)}
        return [signal for signal in signals if signal.name in added]


def as_actions(actions: object) -> tuple[DataQuality, ...]:
    try:
        return tuple(fields.instance_of(DataQuality, "DataQuality(…)", a) for a in listed(actions))
    except DeclarationError as error:
        raise DeclarationError(f"an action {error}") from None


def refuse_repeated_columns(table: str, own: Iterable[str], added: Iterable[str]) -> None:
    taken = set(map(folded, own))
    for name in added:
        if folded(name) in taken:
            raise DeclarationError(
                f"`{table}` would have two columns named `{name}`; give a classifier "
                "(column, alias), or an assertion named()",
                code="column.collision",
            )
        taken.add(folded(name))


def derived_tables(actions: Iterable[DataQuality]) -> Iterator[str]:
    return filter(None, (action.table_of(each) for action in actions for each in action.operators))


def refuse_repeated_tables(own: Iterable[str], derived: Iterable[str]) -> None:
    taken = set(own)
    for name in derived:
        if name in taken:
            raise DeclarationError(f"two tables would be named `{name}`", code="dq.table_repeated")
        taken.add(name)


def refuse_conflicts(actions: Sequence[DataQuality], tables: Collection[str]) -> None:
    for action in actions:
        if action.table not in tables:
            hint = did_you_mean(action.table, tables)
            raise DeclarationError(
                f"an action is about `{action.table}`, and the tables are "
                f"{', '.join(f'`{name}`' for name in tables)}",
                hint=hint,
                code="dq.table_unknown",
            )
    refuse_repeated_tables(tables, derived_tables(actions))
    for table in tables:
        own = [action for action in actions if action.table == table]
        copies = [o for a in own for o in a.operators if isinstance(o, Enrich) and a.table_of(o)]
        if len(copies) > 1:
            raise DeclarationError(f"only one Enrich() of `{table}` may have a `to_table`")
        added = dict.fromkeys(signal for a in own for signal in a.enriching(a.signals()))
        refuse_repeated_columns(table, (), (signal.name for signal in added))
