"""Checks that the schema answers."""

from __future__ import annotations

from collections.abc import Mapping
from operator import itemgetter

from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import ColumnFacts, SchemaFault, SchemaRule
from incql.ir.build import call
from incql.ir.tables import FileColumn, FileSchema
from incql.ir.types import DataType
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import fields_of
from incql.plan.lower.base import LoweredCheck, Measure, Planning, Values, Verdict, counts


def facts_of(name: str, column: Bound) -> ColumnFacts:
    fields = fields_of(column, name).by_name
    nested = tuple(facts_of(f"{name}.{field}", each) for field, each in fields.items())
    # An error cell is a stray for the checks of rows, but its text fits a column of text.
    has_strays = bool(column.strays) and column.strays != column.errors
    return ColumnFacts(name, column.type, column.written is not None, has_strays, nested)


def _stated_facts(name: str, of: DataType, column: FileColumn) -> ColumnFacts:
    nested = tuple(_stated_facts(f"{name}.{f.name}", f.type, column) for f in of.fields)
    return ColumnFacts(name, of, column.from_text, column.has_strays, nested)


def _in_files(
    columns: Mapping[str, Bound], schemas: tuple[FileSchema, ...], schema: FileSchema
) -> list[ColumnFacts]:
    """The relation's columns as they would be if its source were only the files of `schema`."""
    own = {column.name: (place, column) for place, column in enumerate(schema.columns)}
    found, united_places, places = [], [], []
    for name, column in columns.items():
        origin = column.origin
        if origin is None or origin.schemas is not schemas:
            found.append(facts_of(name, column))
        elif origin.name in own:
            place, stated = own[origin.name]
            of = stated.type
            found.append(facts_of(name, column) if of is None else _stated_facts(name, of, stated))
            united_places.append(origin.place)
            places.append(place)
    if len(places) < len(found) or united_places != sorted(united_places):
        return found  # A step has given the columns their order.
    return [facts for _, facts in sorted(zip(places, found, strict=True), key=itemgetter(0))]


def _faults(columns: Mapping[str, Bound], rule: SchemaRule) -> list[tuple[SchemaFault, str | None]]:
    """Each fault with the file that has it, or with None where it is that of them all."""
    of_all = rule.find_faults([facts_of(*each) for each in columns.items()])
    origins = (column.origin for column in columns.values())
    of_some: list[tuple[SchemaFault, str | None]] = []
    for schemas in {id(o.schemas): o.schemas for o in origins if o and o.schemas}.values():
        found = [(each, rule.find_faults(_in_files(columns, schemas, each))) for each in schemas]
        shared = set(of_all).intersection(*(faults for _, faults in found))
        of_some += (
            (fault, file)
            for schema, faults in found
            for fault in faults
            if fault not in shared
            for file in schema.files
        )
    named = {(fault.column, fault.expected) for fault, _ in of_some}
    unnamed = [(fault, None) for fault in of_all if (fault.column, fault.expected) not in named]
    return [*unnamed, *sorted(of_some, key=itemgetter(1))]


class SchemaCheck(LoweredCheck):
    def __init__(self, planning: Planning, rule: SchemaRule) -> None:
        super().__init__(planning)
        columns = planning.relation.columns
        for name in rule.typed_columns:
            if (found := columns.names.find(name)) is not None:
                columns.by_name[found].trusted()
        self._faults = _faults(columns.by_name, rule)

    def measures(self) -> dict[str, Measure]:
        # A count of no column reads no rows where the source keeps its size.
        return {"row_count": Measure(self.planning.relation.node, call("count"))}

    def judge(self, values: Values) -> Verdict:
        violations = [
            Violation(column=f.column, expected=f.expected, observed=f.observed, file=file)
            for f, file in self._faults
        ]
        metrics = [
            *counts(values, "row_count"),
            QualityMetric.count("violation_count", len(violations)),
        ]
        return Verdict(
            not violations, metrics, violations=violations, address_count=len(violations)
        )
