"""One column on its way from a server: what is stored of it, and what it turns out to be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from attrs import evolve

from incql.engines.streamed.cells import UNSIZED, commonest_type, stored
from incql.ir import conversions, types
from incql.ir.build import NULL, all_of, call, is_null, is_present
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.tables import TableColumn, too_wide_column
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.plan.bind.bound import as_text

_DIGITS = r"^[+-]?0*(?P<whole>[0-9]*)(?:\.(?P<places>[0-9]*?)0*)?$"


def _any_matches(texts: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, f"^(?:{pattern})$")).as_py())


class MovingColumn:
    """`declared` is None where no catalogue states the type.

    With `holds_floats`, a number that no decimal holds is a float, and so loses nothing as one.
    """

    def __init__(
        self, name: str, index: int, declared: DataType | None, *, holds_floats: bool
    ) -> None:
        self.name, self._of, self._holds_floats = name, declared, holds_floats
        self._is_declared = declared is not None
        self._value, self._text = f"value_{index}", f"text_{index}"
        self.has_texts = False
        # What the texts have shown so far.
        self._whole = self._places = 0
        self._has_offsets = self._has_non_finite = False

    def arrays(self, cells: Sequence[Any]) -> dict[str, Any]:
        """Once it has given an array of a name, it gives one for every later batch."""
        of = self._of = self._of or commonest_type(cells)
        if of is None:
            return {}
        values, texts = stored(cells, of)
        if texts is not None:
            self.has_texts = True
            self._survey(texts, of)
        if not self.has_texts:
            return {self._value: values}
        nulls = pa.nulls(len(cells), pa.string())
        return {self._value: values, self._text: nulls if texts is None else texts}

    def _survey(self, texts: Any, of: DataType) -> None:
        if of.kind is Kind.TIMESTAMP:
            self._has_offsets |= _any_matches(texts, conversions.TIMESTAMP + conversions.OFFSET)
        elif of.is_exact:
            self._has_non_finite |= _any_matches(texts, conversions.NOT_FINITE)
            numbers = pc.extract_regex(texts, _DIGITS).drop_null()
            whole, places = (pc.max(pc.binary_length(p)).as_py() or 0 for p in numbers.flatten())
            self._whole, self._places = max(self._whole, whole), max(self._places, places)

    def _number_type(self, of: DataType) -> DataType | None:
        """The type that holds every finite number. None if no decimal does."""
        if of.kind is Kind.INTEGER and (self._is_declared or not self._places):
            fits = self._is_declared or self._whole < of.precision
            return of if fits else types.integer(MAX_PRECISION)
        places = max(of.scale, self._places)
        digits = max(of.precision - of.scale, self._whole, 1) + places
        return types.decimal(digits, places) if digits <= MAX_PRECISION else None

    def loaded(self, timezone: str) -> TableColumn:
        """Where it has texts, it is taken to have strays, which `stray_rows` can disprove."""
        of = self._of
        if of is None:
            return TableColumn(self.name, types.NULL_TYPE, NULL)
        if of == UNSIZED and not self.has_texts:
            of = types.decimal(1, 0)
        value, text = Column(self._value, of), Column(self._text, types.TEXT)
        if not self.has_texts:
            return TableColumn(self.name, of, value)
        written = text if of == UNSIZED else call("coalesce", text, as_text(value, of))

        def converted(target: DataType) -> Expr:
            own: Expr = value if target == of else Cast(value, target)
            if target.kind is Kind.INSTANT and of.kind is Kind.TIMESTAMP:
                own = call("to_instant", value, timezone)
            if target.kind in (Kind.TEXT, Kind.DURATION):
                return own
            # Where a column of instants gives no offset, the connection has set the zone to UTC.
            zone = "UTC" if of.kind is Kind.INSTANT else timezone
            return call("coalesce", own, conversions.from_text(text, target, zone))

        target = self._number_type(of) if of.is_exact else of
        if target is None and not self._holds_floats:
            return too_wide_column(self.name, written)
        if target is None or (self._has_non_finite and target.kind is Kind.DECIMAL):
            exact = (converted(target), target) if target else None
            return TableColumn(
                self.name, types.FLOAT64, converted(types.FLOAT64), written, True, exact
            )
        target = types.INSTANT if self._has_offsets else target
        return TableColumn(self.name, target, converted(target), written, has_strays=True)


def stray_rows(column: TableColumn) -> Expr:
    return all_of(is_present(column.written or NULL), is_null(column.value))


def without_strays(column: TableColumn) -> TableColumn:
    """Its text then says nothing that its values do not, unless they are floats that round."""
    is_rough = column.type.kind is Kind.FLOAT and column.exact is None
    return evolve(column, has_strays=False, written=column.written if is_rough else None)
