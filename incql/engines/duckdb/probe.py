"""DuckDB's cheap evidence for the planner's passes."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import SCAN_POSITION, DatabaseTable, QueryTable, native_columns
from incql.engines.duckdb.parquet import ParquetTable
from incql.engines.protocol import RunPlan
from incql.ir import types
from incql.ir.build import call
from incql.ir.expressions import Column, Constants, KeptConstants, Literal
from incql.ir.lists import plain_type
from incql.ir.relations import Aggregate, Limit, Project, Relation, Table
from incql.ir.types import DataType, Kind, Scalar
from incql.plan.passes.base import ColumnStatistics, passed_on
from incql.plan.passes.notable import SievedTable
from incql.plan.pruning import prune
from incql.sql.dialect import DUCKDB
from incql.sql.render import render, render_expression

if TYPE_CHECKING:
    from incql.engines.duckdb.footers import ColumnFooter

_SAMPLE_ROWS = 8_192
_ROWS_PER_VALUE = 16
# A window over a whole scan runs on one thread.
_MAX_THREADS_FOR_ONE_PASS = 4
# DuckDB groups by array index where keys span at most 2 to this power; its default is 12.
_DENSE_GROUP_BITS = 21


def _sql(plan: Relation) -> str:
    return render(prune(plan), DUCKDB)


def _spelled(value: Scalar) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _common_type(values: Sequence[Scalar]) -> DataType | None:
    if kind := plain_type(values):
        return types.INTEGER if kind is int else types.of_value(values[0])
    kinds = set(map(type, values))
    if kinds == {float}:
        return types.FLOAT64
    found = set(map(types.of_value, values))
    if not all(of.is_exact for of in found):
        return found.pop() if len(found) == 1 else None
    if kinds == {int} and all(of.precision <= types.INT64_DIGITS for of in found):
        return types.INTEGER
    return types.common_decimal(found)


class DuckDBProbe:
    """`run_plan` records a query as an execution. Reading metadata or a sample goes unrecorded."""

    def __init__(
        self, connection: Connection, run_plan: RunPlan, fresh_name: Callable[[], str]
    ) -> None:
        self._connection = connection
        self._run_plan = run_plan
        self.fresh_name = fresh_name
        self._rows = cache(self._count_rows)
        self._types = cache(self._describe)
        self._footers = cache(self._read_footers)
        self.keep_list = cache(self._keep_list)

    def _count_rows(self, table: Table) -> int:
        counted = Aggregate(table, (), (("rows", call("count")),))
        # A view may take any time to count, so the run's deadline must cover it.
        is_slow = isinstance(table, DatabaseTable)
        [(rows,)] = (
            self._run_plan(counted, "") if is_slow else self._connection.fetch(_sql(counted))
        )
        return int(rows)

    def _describe(self, scan: Relation) -> dict[str, DataType]:
        return {
            column.name: column.type
            for column in native_columns(self._connection, f"({_sql(scan)})")
        }

    def _read_footers(self, scan: Relation) -> dict[str, ColumnFooter]:
        [table] = scan.inputs
        if not isinstance(table, ParquetTable):
            return {}
        from incql.engines.duckdb.footers import read_footers

        footers = read_footers(
            self._connection.fetch, table.files, self._types(table), self._rows(table)
        )
        return {name: footers[own] for name, own in passed_on(scan).items() if own in footers}

    def row_count(self, scan: Relation) -> int:
        return self._rows(scan.inputs[0])

    def statistics(self, scan: Relation) -> Mapping[str, ColumnStatistics]:
        return {name: footer.statistics for name, footer in self._footers(scan).items()}

    def few_valued(self, scan: Relation, columns: Collection[str]) -> set[str]:
        if self.may_have_collation(scan):
            return set()
        # Only text: grouping holds the two zeros of a float equal, and a test may not.
        texts = sorted(name for name in columns if self._types(scan)[name] == types.TEXT)
        footers = self._footers(scan)
        stated = {name: footers[name].has_few_values if name in footers else None for name in texts}
        unknown = [name for name, few in stated.items() if few is None]
        if unknown:
            distinct = tuple((name, call("count_distinct", Column(name))) for name in unknown)
            [counts] = self._connection.fetch(
                _sql(Aggregate(Limit(scan, _SAMPLE_ROWS), (), distinct))
            )
            stated |= {
                name: n * _ROWS_PER_VALUE <= _SAMPLE_ROWS
                for name, n in zip(unknown, counts, strict=True)
            }
        return {name for name, few in stated.items() if few}

    def integer_range(self, scan: Relation, column: str) -> tuple[int, int] | None:
        of = self._types(scan)[column]
        if of.kind is not Kind.INTEGER or of.precision > types.INT64_DIGITS:
            return None
        known = self.statistics(scan).get(column, ColumnStatistics())
        low, high = known.low, known.high
        if low is None:
            ends = tuple((end, call(end, Column(column))) for end in ("min", "max"))
            low, high = self.fetch_one(Aggregate(scan, (), ends))
        return (low, high) if isinstance(low, int) and isinstance(high, int) else None

    def is_scan_order(self, scan: Relation, column: str) -> bool:
        assert isinstance(scan, Project) and isinstance(scan.input, Table)
        value = dict(scan.outputs).get(column)
        if isinstance(scan.input, ParquetTable) and value == scan.input.position:
            return True
        # A column of the user's that has this name is no row number.
        is_row_id = value == Column("rowid") and (
            isinstance(scan.input, SievedTable)
            or "rowid" not in map(str.lower, self._types(scan.input))
        )
        return is_row_id or value == SCAN_POSITION

    def may_have_collation(self, scan: Relation) -> bool:
        return isinstance(scan.inputs[0], DatabaseTable | QueryTable)

    def is_repeatable(self, scan: Relation) -> bool:
        return not isinstance(scan.inputs[0], DatabaseTable)  # It may be a view.

    def reads_in_order_cheaply(self) -> bool:
        return self._connection.memory_and_threads()[1] <= _MAX_THREADS_FOR_ONE_PASS

    def keep(self, plan: Relation, *, dense_groups: bool = False) -> tuple[Table, int]:
        connection, name = self._connection, self._connection.staging_table()
        if dense_groups:
            connection.fetch(f"SET perfect_ht_threshold = {_DENSE_GROUP_BITS}")
        try:
            [(rows,)] = self._run_plan(plan, f"CREATE TEMP TABLE {name} AS ")
        finally:
            if dense_groups:
                connection.fetch("RESET perfect_ht_threshold")
        return Table(name, f"{name} ({rows:,} rows kept)"), rows

    def _keep_list(self, listed: Constants) -> KeptConstants | None:
        if (of := _common_type(listed.values)) is None:
            return None
        name, values = self._connection.staging_table(), listed.values
        texts = values if of == types.TEXT else list(map(_spelled, values))
        # One JSON text is parsed far faster than as many literals, or a list of Python's.
        array = render_expression(Literal(json.dumps(texts)), DUCKDB)
        self._connection.fetch(
            f"CREATE TEMP TABLE {name} AS SELECT CAST(unnest(from_json({array}, '[\"VARCHAR\"]')) "
            f"AS {DUCKDB.type_name(of)}) AS member"
        )
        return KeptConstants(name, of)

    def fetch_one(self, plan: Relation) -> tuple[Scalar, ...]:
        [row] = self._run_plan(plan, "")
        return row
