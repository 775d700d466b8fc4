"""An element's `quality` rules."""

from __future__ import annotations

from collections.abc import Callable

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.counts import row_count
from incql.checks.catalogue.imported import sql_check
from incql.checks.catalogue.keys import unique
from incql.frame.column import ColumnExpr, call_function, col, combine
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.odcs.contract import Contract, Element
from incql.importers.odcs.operators import Operators
from incql.importers.odcs.queries import add_query
from incql.importers.odcs.types import PropertyType
from incql.importers.patterns import our_pattern
from incql.importers.rule_file import ImportedRule, RuleSeverity
from incql.importers.scalars import as_name, as_names, as_tags, as_text, as_values
from incql.ir.errors import UnsupportedError
from incql.sql.rewriting import identifier_text

_DESCRIPTIVE = (
    *("id", "name", "dimension", "method", "businessImpact", "customProperties"),
    *("authoritativeDefinitions", "scheduler", "schedule", "unit"),
)
_SEVERITIES: dict[str, RuleSeverity] = {
    **dict.fromkeys(("warning", "warn", "low", "minor", "trivial"), "warning"),
    "info": "info",
}
_UNITS_OF_COUNTS = ("", "row", "count", "record", "value")
# The names of 3.0. Those that count faults mean none where they have no operator.
_EARLIER_NAMES = {
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
    "nullCheck": "nullValues",
    "nullCount": "nullValues",
}


class _Metric:
    def __init__(self, contract: Contract, element: Element, stated: Entry, name: str) -> None:
        self._contract, self._element, self._name = contract, element, name
        self.arguments = stated.child("arguments")
        self._earlier_values = stated.get("validValues", as_values)
        self._operators = Operators(stated, 0 if name in _EARLIER_NAMES else None)
        unit = stated.get("unit", as_text, "").strip().lower()
        self._in_percent = unit in ("percent", "percentage", "%")
        # A limit in a unit that is not known must not be taken for a number of rows.
        if not self._in_percent and unit.removesuffix("s") not in _UNITS_OF_COUNTS:
            raise no_counterpart(f"the unit `{unit}`", "write `rows` or `percent`")

    @property
    def _property(self) -> Element:
        if self._element.path is None:
            raise no_counterpart(f"`{self._name}` on an object, and not on a property,")
        return self._element

    def _among(self, listed: list[object]) -> ColumnExpr:
        of = PropertyType(self._property, self._contract.server)
        value, values = of.among(listed)
        return value.is_in(values)

    def _counted(self, check: QualityAssertion, is_bad: ColumnExpr) -> QualityAssertion:
        """`check` fails just the rows that are bad, and counts all rows as checked."""
        if (limited := self._operators.tolerating(check, in_percent=self._in_percent)) is not None:
            return limited
        if self._element.is_in_list:
            is_bad = call_function("count_if", is_bad) > 0
        count = call_function("count_if", is_bad)
        if self._in_percent:
            count = 100 * count / call_function("greatest", row_count(), 1)
        return satisfies(self._operators.condition(count))

    def row_count(self) -> QualityAssertion:
        if self._in_percent:
            raise no_counterpart("a row count in percent")
        return satisfies(self._operators.condition(row_count()))

    def null_values(self) -> QualityAssertion:
        return self._counted(self._property.presence, self._property.is_missing)

    def missing_values(self) -> QualityAssertion:
        if not (listed := self.arguments.get("missingValues", as_values)):
            return self.null_values()
        element, is_listed = self._property, self._among(listed)
        is_bad = element.is_missing | (element.cell.is_not_null() & is_listed)
        plain = element.cell.is_not_null() & ~is_listed
        return self._counted(satisfies(plain if element.parent is None else ~is_bad), is_bad)

    def invalid_values(self) -> QualityAssertion:
        cell, tests = self._property.cell, []
        if (
            listed := self.arguments.get("validValues", as_values, self._earlier_values)
        ) is not None:
            tests.append(self._among(listed) if listed else cell.is_null())
        if (pattern := self.arguments.get("pattern", as_text)) is not None:
            tests.append(cell.to_text().contains_match(our_pattern(pattern)))
        if not tests:
            raise UnsupportedError("`invalidValues` needs `validValues` or a `pattern`")
        is_valid = combine("and", *tests)
        # A null is valid, and counts among the rows of a percentage.
        check = satisfies(cell.is_null() | is_valid if self._in_percent else is_valid)
        return self._counted(check, cell.is_not_null() & ~is_valid)

    def duplicate_values(self) -> QualityAssertion:
        """The tool counts the keys that repeat, and not their rows."""
        keys = [self._element]
        if self._element.path is None:
            table, names = self._element.table, self.arguments.require("properties", as_names)
            keys = [
                self._element.find(name) or Element(table, name, self.arguments, name, col(name))
                for name in names
            ]
        check = unique([key.cell for key in keys])
        if self._operators.tolerating(check, in_percent=self._in_percent) is check:
            return check
        if any(key.is_in_list for key in keys):
            raise no_counterpart("a number of duplicates among the items of an array")
        dialect = self._contract.server.dialect
        names = [
            ".".join(identifier_text(part, dialect) for part in str(key.path).split("."))
            for key in keys
        ]
        listed, present = ", ".join(names), " AND ".join(f"{name} IS NOT NULL" for name in names)
        repeated = (
            f"SELECT {listed} FROM this WHERE {present} GROUP BY {listed} HAVING count(*) > 1"
        )
        limited = self._operators.tolerating(sql_check(repeated))
        if limited is not None and not self._in_percent:
            return limited
        share = " * 100.0 / (SELECT greatest(count(*), 1) FROM this)" * self._in_percent
        query = f"SELECT count(*){share} AS measured FROM ({repeated}) AS repeated"
        return sql_check(query, self._operators.condition(col("measured")))


METRICS: dict[str, Callable[[_Metric], QualityAssertion]] = {
    "rowCount": _Metric.row_count,
    "nullValues": _Metric.null_values,
    "missingValues": _Metric.missing_values,
    "invalidValues": _Metric.invalid_values,
    "duplicateValues": _Metric.duplicate_values,
}


def _add_metric(
    contract: Contract, element: Element, stated: Entry, name: str, rule: ImportedRule
) -> None:
    if (meaning := METRICS.get(rule.construct)) is None:
        raise no_counterpart(f"the metric `{name}`")
    metric = _Metric(contract, element, stated, name)
    rule.add(meaning(metric))
    metric.arguments.refuse_unread()


def _add_rule(contract: Contract, element: Element, stated: Entry) -> None:
    metric = stated.get("metric", as_name, stated.get("rule", as_name))
    usual = "library" if metric else "sql" if "query" in stated else "text"
    kind = stated.get("type", as_text, usual)
    if kind == "library" and metric is None:
        raise MalformedError("`metric` is missing", stated.line)
    construct = _EARLIER_NAMES.get(metric, metric) if kind == "library" else kind
    with contract.rule(element, construct, stated.value, stated.line) as rule:
        rule.name = stated.get("name", as_text) or stated.get("id", as_text) or rule.name
        rule.description = stated.get("description", str)
        rule.tags += stated.get("tags", as_tags, [])
        rule.severity = _SEVERITIES.get(
            stated.get("severity", as_text, "").strip().lower(), "error"
        )
        if kind == "library":
            _add_metric(contract, element, stated, metric, rule)
        elif kind == "sql":
            add_query(contract, element, stated, rule)
        elif kind == "text":
            raise UnsupportedError("a rule of the type `text` is for people to read")
        else:
            raise no_counterpart(f"a rule for the engine `{stated.get('engine', as_text, kind)}`")
        stated.refuse_unread(*_DESCRIPTIVE)


def add_quality(contract: Contract, element: Element) -> None:
    for stated in element.entry.children("quality"):
        with contract.file.part():
            _add_rule(contract, element, stated)
