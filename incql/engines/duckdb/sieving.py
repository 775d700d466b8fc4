"""Typing a large text file and testing its rows in one scan, which keeps little of most rows.

The first rows suggest each column's type. The scan proves it on every cell, and keeps whole only
the notable rows: those with a cell that is not plain, or in which a check's condition is true.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal

from attrs import evolve, frozen

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.csv_scan import table_of_cells
from incql.engines.protocol import Rows
from incql.ir import types
from incql.ir.build import FALSE, TRUE, all_of, call, count_where, is_true, may_raise, negated, when
from incql.ir.conversions import matches
from incql.ir.expressions import Cast, Column, Constants, Expr, Literal, column_names, walk
from incql.ir.relations import Aggregate, Project, Relation, Table, numbered
from incql.ir.tables import Demand, LoadedTable, TableColumn
from incql.ir.types import DataType, Kind
from incql.plan.passes.notable import Ordinary, Sieve, SievedTable
from incql.readers.types.census import Cells, Proven, lax_value, plain_example, split_cells
from incql.sql.dialect import DUCKDB
from incql.sql.render import render, render_expression

# A column or a condition that makes more of the first rows notable is kept for every row.
_RARE = 0.04
# A text that is among so few known ones needs no pattern.
_MOST_KNOWN = 12
_MOST_MEMBERS = 64
_NOTABLE, _CELLS = Column("notable"), Column("cells")


@frozen
class _Proof:
    """How a scan proves the cells of one column ordinary."""

    cells: Cells
    # The column of the scan that has the cell as written.
    text: Column
    # A plain cell of the first rows that is as long as any there.
    example: str = ""

    @property
    def value(self) -> Column:
        value = self.cells.odd if self.cells.plain_type is None else self.cells.plain
        assert isinstance(value, Column)
        return value

    @property
    def type(self) -> DataType:
        return self.cells.plain_type or types.TEXT

    @property
    def is_plain(self) -> Expr:
        return call("eq", self.text, Cast(self.value, types.TEXT))

    def holds(self, pattern: str) -> Expr:
        """Null where the cell is. `pattern` matches every cell that may be more than text."""
        if self.cells.plain_type is None:
            return negated(matches(self.value, pattern))
        if not self.type.is_number or not self.example:
            return self.is_plain
        # A decimal's type says how long its longest value is, and so a longer one is notable.
        digits = len(self.example.partition(".")[0]) if self.type.scale else types.INT64_DIGITS - 1
        bound = 10**digits
        return all_of(self.is_plain, call("lt", self.value, bound), call("gt", self.value, -bound))


def _names(cells: Cells) -> tuple[str, ...]:
    return column_names(cells.odd, cells.plain)


def _sql(value: Expr) -> str:
    return render_expression(value, DUCKDB)


class Sieving:
    """`columns` are the wanted ones, and `sample` has their cells in the file's first rows."""

    def __init__(
        self,
        connection: Connection,
        label: str,
        columns: Mapping[str, Cells],
        sample: Sequence[Sequence[str | None]],
        without_nulls: Callable[[str, Expr], Expr],
        pattern: str,
    ) -> None:
        self._connection, self._label, self._pattern = connection, label, pattern
        self.columns, self._sample = dict(columns), sample
        self._proofs = {
            name: _Proof(cells, Column(f"text_{place}"))
            for place, (name, cells) in enumerate(columns.items())
        }
        head = table_of_cells(connection, label, sample)
        texts = [without_nulls(n, call("cell_at", _CELLS, at)) for at, n in enumerate(columns, 1)]
        self._head = self._typed(head, texts, {})
        self._proofs = self._likely_proofs()
        self._ordinary = self._facts()
        self._kept: set[str] = set()
        self._known: dict[str, list[str]] = {}

    def _typed(self, scan: Table, texts: Sequence[Expr], extra: Mapping[str, Expr]) -> Relation:
        """Each cell as written and as its likely type, before anything is proved."""
        outputs = dict(extra)
        for place, (text, cells) in enumerate(zip(texts, self.columns.values(), strict=True)):
            if cells.plain_type is None:
                outputs[_names(cells)[0]] = text
            else:
                outputs[f"text_{place}"] = text
                outputs[_names(cells)[1]] = lax_value(text, cells.plain_type)
        return Project(scan, tuple(outputs.items()))

    def _in_head(self, aggregates: Sequence[Expr]) -> tuple[object, ...]:
        query = Aggregate(self._head, (), numbered([*aggregates, call("count")]))
        return self._connection.fetch(render(query, DUCKDB))[0][:-1]

    def _is_rare(self, count: object) -> bool:
        return isinstance(count, int) and count <= len(self._sample) * _RARE

    def _likely_proofs(self) -> dict[str, _Proof]:
        asked: list[Expr] = []
        for proof in self._proofs.values():
            size = when(proof.is_plain, proof.value) if proof.type.is_number else Literal(0)
            fails = count_where(negated(is_true(proof.holds(self._pattern))))
            asked += fails, call("min", size), call("max", size)
        found, proofs = self._in_head(asked), {}
        for place, (name, proof) in enumerate(self._proofs.items()):
            failing, least, most = found[place * 3 : place * 3 + 3]
            if self._is_rare(failing):
                of = proof.cells.plain_type
                proofs[name] = evolve(proof, example=plain_example(of, least, most) if of else "")
        return proofs

    def _facts(self, untrue: Collection[Expr] = ()) -> Ordinary:
        proofs = self._proofs.values()
        nulls = {_names(proof.cells)[0] for proof in proofs if proof.cells.plain_type}
        return Ordinary(nulls, {proof.value.name: proof.type for proof in proofs}, untrue)

    def draft(self, names: Sequence[str]) -> LoadedTable:
        """The table of these columns, as the first rows suggest it. It is only for planning."""

        def column(name: str) -> TableColumn:
            cells = self.columns.get(name, Cells(Column("unread")))
            if (proof := self._proofs.get(name)) is None:
                text = cells.joined(cells.odd)
                return TableColumn(name, types.TEXT, text, text, doubt="it is not typed yet")
            if cells.plain_type is None:
                return TableColumn(name, types.TEXT, proof.value)
            of, value = proof.type, proof.value
            written = Cast(value, types.TEXT)
            if of.kind is not Kind.DECIMAL:
                return TableColumn(name, of, value, written)
            of = types.decimal(len(Decimal(proof.example).as_tuple().digits), of.scale)
            return TableColumn(name, of, Cast(value, of), written)

        return LoadedTable(Table("draft", self._label), tuple(map(column, names)), Column("rowid"))

    def _can_watch(self, term: Expr) -> bool:
        """A term that may raise would end the scan, and is spelled for digits not yet known."""
        parts = list(walk(term))
        return (
            not any(map(may_raise, parts))
            and all(len(part.operands) <= _MOST_MEMBERS for part in parts)
            and not any(isinstance(part, Constants) for part in parts)
            and all(name in self._ordinary.filled for name in column_names(term))
        )

    def plan_for(self, demand: Demand) -> bool:
        """Choose what to test and what to keep. Gives whether any column can be let go."""
        terms = dict.fromkeys(t for c in demand.conditions for t in self._ordinary.terms(c))
        watched = [term for term in terms if term != TRUE and self._can_watch(term)]
        texts = {n: p for n, p in self._proofs.items() if p.cells.plain_type is None}
        quiet = (when(self._is_quiet(p, watched), p.value) for p in texts.values())
        unsure = (count_where(negated(is_true(negated(term)))) for term in watched)
        found = self._in_head([*unsure, *(call("distinct_cells", value) for value in quiet)])
        untrue = [term for term, n in zip(watched, found, strict=False) if self._is_rare(n)]
        for name, values in zip(texts, found[len(watched) :], strict=True):
            assert isinstance(values, list)
            if len(known := sorted(filter(None, values))) <= _MOST_KNOWN:
                self._known[name] = known
        self._ordinary = self._facts(dict.fromkeys(untrue))
        read = set(column_names(*(term for term in terms if term not in self._ordinary.untrue)))
        self._kept = {
            name
            for name, cells in self.columns.items()
            if name not in self._proofs or name in demand.kept or read.intersection(_names(cells))
        }
        return len(self._kept) < len(self.columns)

    def _is_quiet(self, proof: _Proof, terms: Collection[Expr]) -> Expr:
        """True where the cell gives no cause to keep its row. Null counts as a cause."""
        own = (term for term in terms if column_names(term) == (proof.value.name,))
        return all_of(proof.holds(self._pattern), *map(negated, own))

    def select(self, scan: Table, texts: Sequence[Expr], extra: Mapping[str, Expr]) -> Relation:
        """What the scan stores: the kept columns, and a list of the cells of a notable row."""
        untrue, tests = self._ordinary.untrue, []
        for name, proof in self._proofs.items():
            is_quiet = self._is_quiet(proof, untrue)
            if known := self._known.get(name):
                is_known = call("in", proof.value, *(Literal(v, is_data=True) for v in known))
                is_quiet = when(is_known, TRUE, is_quiet)
            tests.append(is_quiet)
        tests += (negated(term) for term in untrue if len(column_names(term)) != 1)
        # As the condition of a CASE, DuckDB tests each term without building a column for it.
        notable = when(all_of(*tests), FALSE, TRUE)
        tested = Project(self._typed(scan, texts, extra), ((_NOTABLE.name, notable),), True)
        written = (p.text if p.cells.plain_type else p.value for p in self._proofs.values())
        outputs: dict[str, Expr] = {name: Column(name) for name in extra}
        outputs[_CELLS.name] = when(_NOTABLE, call("cell_list", *written))
        for place, (name, cells) in enumerate(self.columns.items()):
            if name not in self._kept:
                continue
            if cells.plain_type is None:
                outputs[_names(cells)[0]] = cells.odd
                continue
            text, (odd, plain) = Column(f"text_{place}"), _names(cells)
            printed = Cast(cells.plain, types.TEXT)
            value = when(call("eq", text, printed), cells.plain)
            if name in self._proofs:
                outputs[plain] = when(_NOTABLE, value, cells.plain)
            else:
                outputs |= {odd: call("nullif", text, printed), plain: value}
        return Project(tested, tuple(outputs.items()))

    def _from_cells(self, names: Collection[str]) -> dict[str, Expr]:
        """The stored forms of these columns in a notable row."""
        found: dict[str, Expr] = {}
        for place, (name, proof) in enumerate(self._proofs.items(), 1):
            if name in names:
                split = split_cells(call("cell_at", _CELLS, place), proof.cells.plain_type)
                found |= zip(_names(proof.cells), (split.odd, split.plain), strict=False)
        return found

    def sieved(self, stored: Table, rows: int, fetch: Callable[[str], Rows]) -> Sieved:
        """`stored` is what `select` gave."""
        notable = Table(self._connection.staging_table(), f"{self._label} (notable rows)")
        odd = {
            _names(proof.cells)[0]: self._from_cells([name])[_names(proof.cells)[0]]
            for name, proof in self._proofs.items()
            if name in self._kept and proof.cells.plain_type
        }
        rest = odd | self._from_cells(self._proofs.keys() - self._kept)
        outputs = "".join(f", {_sql(value)} AS {name}" for name, value in rest.items())
        [(count,)] = fetch(
            f"CREATE TEMP TABLE {notable.sql} AS SELECT rowid AS rowid, * EXCLUDE (cells){outputs} "
            f"FROM {stored.sql} WHERE cells IS NOT NULL"
        )
        columns = self.columns | {
            name: evolve(proof.cells, proven=Proven(notable, rows - count, proof.example))
            for name, proof in self._proofs.items()
        }
        result = Sieved(self._connection, columns, self._ordinary, notable)
        result.show(stored, self._kept, odd)
        return result


class Sieved:
    """The scanned table, behind a view that gains columns if a query turns out to need them."""

    def __init__(
        self, connection: Connection, columns: dict[str, Cells], ordinary: Ordinary, notable: Table
    ) -> None:
        self._connection, self._ordinary = connection, ordinary
        self.columns, self.notable = columns, notable
        self.view = Table(connection.fresh_name(), notable.label.removesuffix(" (notable rows)"))
        connection.cleanup.callback(connection.fetch, f"DROP VIEW IF EXISTS {self.view.sql}")

    def show(
        self, stored: Table, kept: Collection[str], derived: Mapping[str, Expr] | None = None
    ) -> None:
        self.stored, self.kept, self._derived = stored, set(kept), derived or {}
        self.refresh()

    def refresh(self) -> None:
        """Let the view have the columns that the stored table has now."""
        outputs = {name: _sql(value) for name, value in self._derived.items()}
        for name in (name for name in self.columns if name not in self.kept):
            cells = self.columns[name]
            for stored, of in zip(_names(cells), (types.TEXT, cells.plain_type), strict=False):
                refusal = "CASE WHEN rowid >= 0 THEN error('this column was not kept') END"
                outputs[stored] = f"CAST({refusal} AS {DUCKDB.type_name(of or types.TEXT)})"
        listed = "".join(f", {value} AS {name}" for name, value in outputs.items())
        self._connection.fetch(
            f"CREATE OR REPLACE TEMP VIEW {self.view.sql} AS "
            f"SELECT rowid AS rowid, *{listed} FROM {self.stored.sql}"
        )

    def disproved(self, typed: Sequence[TableColumn]) -> set[str]:
        """The columns that all rows give another kind of type than the first ones did."""
        found = set()
        for column in typed:
            cells = self.columns.get(column.name)
            if cells is not None and cells.proven is not None:
                likely = cells.plain_type or types.TEXT
                # Only the scan of a decimal has watched the number of digits.
                is_same = column.type.kind is likely.kind is Kind.DECIMAL or column.type == likely
                # What `(5)` means depends on the signs of the cells that were let go.
                is_settled = not (column.doubt or column.meaning)
                found |= set() if is_same and is_settled else {column.name}
        return found

    def table(self, read_again: Callable[[Collection[str]], None]) -> SievedTable:
        """`read_again` stores these columns for every row, and shows them."""
        first = self.stored

        def provide(names: Collection[str]) -> None:
            read = {
                n for n, cells in self.columns.items() if not set(_names(cells)).isdisjoint(names)
            }
            if not read <= self.kept:
                read_again(read | self.kept if self.stored is first else self.columns)

        sieve = Sieve(self._ordinary, self.notable, provide)
        return SievedTable(self.view.sql, self.view.label, sieve)
