"""One use of a generic test: its arguments, and the forms that its meaning can take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

from attrs import field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.frame.column import ColumnExpr
from incql.importers.dbt.jinja import Reference
from incql.importers.dbt.project import Project, Sql, Tables
from incql.importers.entries import Entry
from incql.importers.queries import THIS
from incql.importers.scalars import YAML_WORDS, as_list
from incql.ir.expressions import Call, Column, Expr, Literal, walk

ROW_COUNT = "count(*)"


@frozen(eq=False)
class Failures:
    """What a test finds: `check` fails on any of it, and `query` gives the rows that dbt counts.

    With no query, the check's violations are those rows, unless `counts_alike` says otherwise.
    """

    check: QualityAssertion | None = None
    query: str | None = None
    others: Mapping[str, str] = field(factory=dict)
    fail_calc: str = ROW_COUNT
    counts_alike: bool = True


def truth(value: object) -> bool:
    """As Jinja sees a value of dbt's YAML, in which `no` is false."""
    return YAML_WORDS.get(str(value).lower(), bool(value))


def joined(parts: Iterable[object], joint: str = ", ") -> str:
    return joint.join(map(str, parts))


def select(
    outputs: Sequence[object], table: str, scope: Sequence[object], keys: Sequence[object] = ()
) -> str:
    where = f" WHERE {joined(scope, ' AND ')}" if scope else ""
    groups = f" GROUP BY {joined(keys)}" if keys else ""
    return f"SELECT {joined(outputs)} FROM {table}{where}{groups}"


def _holds_for_nan(condition: Expr) -> ColumnExpr | None:
    """The column, if the condition is one that SQL's NaN meets, being above every number."""
    match condition:
        case Call("gt" | "ge" | "ne", (Column() as column, Literal(bound))):
            return ColumnExpr(column) if type(bound) in (int, Decimal) else None
    return None


def _null_without_values(condition: ColumnExpr) -> ColumnExpr:
    """A group of nulls has 0 distinct values. If that passes, a strict run must see why."""
    for node in walk(condition.node):
        match node:
            case Call("count_distinct", (counted,)):
                return condition & (ColumnExpr(counted).count() > 0).if_else(True, None)
    return condition


class DataTest:
    """Its checks and queries keep to `scope`: the config's `where`, and any `row_condition`."""

    def __init__(
        self, project: Project, tables: Tables, table: str, given: Entry, where: Sql | None
    ) -> None:
        self.project, self.table, self.given = project, table, given
        self.scope = [] if where is None else [where]
        self._tables = tables

    def column(self, key: str = "column_name") -> Sql:
        return self.project.column(self.given.require(key))

    def columns(self, key: str, *, required: bool = False, is_quoted: bool = False) -> list[Sql]:
        names = self.given.require(key, as_list) if required else self.given.get(key, as_list, [])
        return [
            each for name in names for each in self.project.expressions(name, is_quoted=is_quoted)
        ]

    def sql(self, key: str, default: object = None) -> Sql:
        given = self.given.require(key) if default is None else self.given.get(key, default=default)
        return self.project.sql(given)

    def optional_sql(self, key: str) -> Sql | None:
        written = self.given.get(key)
        return None if written in (None, "") else self.project.sql(written)

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self.given.get(key, truth, default))

    def values(self, key: str, quote_key: str) -> list[Sql]:
        read = self.project.between_quotes if self.flag(quote_key, True) else self.project.sql
        return list(map(read, self.given.require(key, as_list)))

    def other_table(self, key: str) -> str:
        given = self.given.require(key)
        if isinstance(given, Reference):
            return self._tables(given)
        return self.project.table_at(self.table, str(given))

    def narrow(self, key: str = "row_condition") -> None:
        if (condition := self.optional_sql(key)) is not None:
            self.scope.append(condition)

    def select(self, outputs: Sequence[object], keys: Sequence[object] = ()) -> str:
        return select(outputs, THIS, self.scope, keys)

    def scoped(self, check: QualityAssertion) -> QualityAssertion:
        for condition in self.scope:
            check = check.where(condition.value)
        return check

    def rows(self, check: QualityAssertion) -> Failures:
        """dbt counts the rows that break the check."""
        return Failures(self.scoped(check))

    def each_row(self, condition: str) -> Failures:
        value = self.project.translated(condition)
        if (column := _holds_for_nan(value.node)) is not None:
            return self.rows(self.passing_nan(satisfies(value), column, value))
        return self.rows(satisfies(value))

    def passing_nan(
        self, check: QualityAssertion, value: ColumnExpr, condition: ColumnExpr
    ) -> QualityAssertion:
        """`allow_nan` would also take a row out of scope for a NaN in its `where`."""
        return satisfies(value.is_nan() | condition) if self.scope else check.allow_nan()

    def each_group(
        self,
        measure: str,
        bounds: Sequence[str],
        keys: Sequence[Sql],
        check: QualityAssertion | None = None,
    ) -> Failures:
        """dbt counts the groups whose measure breaks a bound, such as `> 0`. Null breaks none."""
        condition = joined((f"{measure} {bound}" for bound in bounds), " AND ")
        groups = self.select([*keys, f"{measure} AS measured"], keys)
        query = f"{groups} HAVING NOT ({condition})"
        if check is None and keys:
            # Under GROUP BY it would fail where there is no row, and dbt's test passes.
            fields = [key.value for key in keys]
            holds = _null_without_values(self.project.translated(condition))
            check = satisfies(holds.over(fields)).keyed_by(fields)
        elif check is None:
            has_value = measure.startswith("count(")
            whole = condition if has_value else f"coalesce({condition}, true)"
            check = satisfies(self.project.translated(whole))
        return Failures(self.scoped(check), query)

    def repeated(self, keys: Sequence[Sql], check: QualityAssertion, *also: str) -> Failures:
        """dbt counts the keys that occur twice, among the rows that `also` hold for."""
        outputs = [*keys, f"{ROW_COUNT} AS n_records"]
        groups = select(outputs, THIS, [*self.scope, *also], keys)
        return Failures(self.scoped(check), f"{groups} HAVING {ROW_COUNT} > 1")

    def distinct_values(self, column: Sql, check: QualityAssertion, failing: str) -> Failures:
        """dbt counts the values that meet `failing`, each once."""
        outputs = [f"{column} AS value_field", f"{ROW_COUNT} AS n_records"]
        query = select(outputs, THIS, [*self.scope, f"({failing})"], [column])
        return Failures(self.scoped(check), query)


Meaning = Callable[[DataTest], Failures]


def without_repeats(keys: Iterable[Sql]) -> list[Sql]:
    return list({key.text: key for key in keys}.values())


def values_of(expressions: Iterable[Sql]) -> list[ColumnExpr]:
    return [each.value for each in expressions]
