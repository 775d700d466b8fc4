"""Typing columns of text from all their cells, on any engine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial

from attrs import frozen

from incql.ir import types
from incql.ir.build import NULL, call, is_null, negated, when
from incql.ir.conversions import WHITESPACE
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import PlanError, SourceError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.names import ColumnNames
from incql.ir.relations import Relation
from incql.ir.sources import FileSource
from incql.ir.tables import TableColumn
from incql.ir.types import DataType
from incql.readers.types import dates, parsers
from incql.readers.types.census import (
    Cells,
    Fetch,
    Tally,
    count_converted,
    likely_type,
    take_census,
)
from incql.readers.types.null_markers import NULL_MARKERS, marker_notes, marker_of
from incql.readers.types.numbers import NumberStyle, number_styles
from incql.readers.types.parsers import CellSummary, Parser

SAMPLE_ROWS = 200
_VOTERS = 20
# Options that a workbook's reader adds: the columns of spans, and each column's error cells.
DURATION_COLUMNS, ERROR_CELLS = "duration_columns", "error_cells"

Batch = tuple[Relation, Mapping[str, Cells]]
Sample = Mapping[str, Sequence[str | None]]


@frozen
class TypedColumns:
    columns: tuple[TableColumn, ...]
    diagnostics: tuple[ExecutionDiagnostic, ...]
    # For each column that was read, what was found out, as JSON values.
    detected: Mapping[str, Mapping[str, object]]


def unread_column(name: str) -> TableColumn:
    return TableColumn(name, types.NULL_TYPE, NULL, doubt=f"`{name}` was not read")


@frozen
class _Inferred:
    cells: Cells
    tally: Tally
    # None for text.
    parser: Parser | None
    # The cells, as written, that may stand for null.
    markers: Mapping[str, int]


def _without(text: Expr, cells: Iterable[str]) -> Expr:
    listed = [Literal(cell, is_data=True) for cell in cells]
    return when(negated(call("in", text, *listed)), text) if listed else text


class TypeInferrer:
    """Types one source. `sample` has the first cells of every column, in the order of the file.

    With no `delimiter`, the source stores numbers as such, so a point never parts thousands.
    """

    def __init__(
        self, source: FileSource, sample: Sample, fetch: Fetch, timezone: str, delimiter: str | None
    ) -> None:
        self._source, self._sample, self._fetch = source, sample, fetch
        self._timezone, self._delimiter = timezone, delimiter
        self._styles = number_styles(source.option("decimal"), source.option("thousands"))
        if delimiter is None and source.option("thousands") is None:
            self._styles = [
                NumberStyle(style.decimal, style.thousands.replace(".", ""))
                for style in self._styles
            ]
        self._markers = NULL_MARKERS if source.option("null_values") is None else ()
        self._asked = self._by_column("types")
        formats = source.option("date_format")
        formats = (
            dict.fromkeys(sample, formats)
            if isinstance(formats, str)
            else self._by_column("date_format")
        )
        layouts = {text: dates.layout_of(text) for text in set(formats.values())}
        self._layouts = {name: layouts[text] for name, text in formats.items()}

    def _by_column(self, option: str) -> dict[str, str]:
        names = ColumnNames(self._sample)
        try:
            return {names.require(name): value for name, value in self._source.option(option, ())}
        except PlanError as error:
            raise SourceError(
                f"`{option}` does not fit {self._source.label}: {error}", code=error.code
            ) from None

    def without_nulls(self, text: Expr) -> Expr:
        """The text, less the cells that `null_values` names."""
        return _without(text, self._source.option("null_values", ()))

    def likely_type(self, name: str) -> DataType | None:
        skipped = {*self._markers, *self._source.option("null_values", ())}
        of = likely_type(cell for cell in self._sample[name] if cell not in skipped)
        layout = self._layouts.get(name)
        # One plain example could not speak for the cells that a stated format may match.
        may_be_claimed = layout is not None and (
            (of is not None and of.is_temporal) or layout.may_match_numbers
        )
        is_restated = self._asked.get(name) in ("string", "date", "datetime")
        return None if is_restated or may_be_claimed else of

    @cached_property
    def pattern(self) -> str:
        """It matches every cell that may be more than text."""
        layouts = dict.fromkeys((*dates.LAYOUTS, *self._layouts.values()))
        forms = [
            *(style.pattern for style in self._styles),
            *(layout.pattern for layout in layouts),
            *map(dates.any_case, (*parsers.TRUE_WORDS, *parsers.FALSE_WORDS)),
            *map(dates.literal_pattern, self._markers),
        ]
        return f"[{WHITESPACE}]*(?:{'|'.join(forms)})?[{WHITESPACE}]*"

    @cached_property
    def _comma_votes(self) -> Counter[str]:
        """For each column, its first numbers with a decimal comma, less those with a point."""
        point, comma = self._styles[0], self._styles[-1]
        votes: Counter[str] = Counter()
        for name, cells in self._sample.items():
            fits = [(comma.fits(cell), point.fits(cell)) for cell in cells[:_VOTERS] if cell]
            if sum(map(any, fits)) * 2 > len(fits):
                votes[name] = sum(with_comma - with_point for with_comma, with_point in fits)
        return votes

    def _comma_is_likely(self, summary: CellSummary) -> bool:
        """Whether the rest of the file gives a reason to doubt that 1.234 has a decimal point."""
        if not any(re.search(r"\.[0-9]{3}(?![0-9])", cell) for cell in summary.examples):
            return False
        lead = self._comma_votes.total() - self._comma_votes[summary.name]
        return lead > 0 or (lead == 0 and self._delimiter == ";")

    def _parser(self, summary: CellSummary, are_strings: bool) -> Parser | None:
        asked, layout = self._asked.get(summary.name), self._layouts.get(summary.name)
        numbers = partial(
            parsers.as_numbers,
            summary,
            self._styles,
            comma_is_likely=self._comma_is_likely(summary),
        )
        moments = partial(parsers.as_moments, summary, layout, self._timezone)
        if asked in ("integer", "number"):
            return numbers(whole=asked == "integer")
        if asked in ("date", "datetime"):
            return moments(asked=asked)
        if asked is not None or not summary.examples:
            return parsers.as_booleans(summary) if asked == "boolean" else None
        options: list[Callable[[], Parser]] = [moments]
        if not are_strings:
            options.append(partial(parsers.as_booleans, summary))
            if not parsers.has_codes(summary) and not parsers.is_too_long(summary):
                options.insert(1 if layout else 0, numbers)
        tried = (option() for option in options)
        return next((parser for parser in tried if parser.converted * 2 > summary.cells), None)

    def _infer(self, batch: Batch) -> dict[str, _Inferred]:
        table, columns = batch
        inferred = {}
        for name, tally in take_census(table, columns, self.pattern, self._fetch).items():
            cells = columns[name] if tally.plain else Cells(columns[name].odd)
            markers = {
                cell: times
                for cell, times in tally.shapes.items()
                if marker_of(cell) in ("", *self._markers)
            }
            examples = Counter({c: n for c, n in tally.shapes.items() if c not in markers})
            examples += {tally.plain_example: tally.plain}
            summary = CellSummary(
                name,
                examples,
                tally.plain_example,
                tally.plain,
                tally.filled - sum(markers.values()),
                partial(count_converted, table, columns[name], fetch=self._fetch),
            )
            parser = self._parser(summary, columns[name].are_strings)
            if parser is None:
                is_said = columns[name].are_strings
                markers = {c: n for c, n in markers.items() if marker_of(c) and not is_said}
            inferred[name] = _Inferred(cells, tally, parser, markers)
        return inferred

    def typed(self, batch: Batch, others: Callable[[Sequence[str]], Batch]) -> TypedColumns:
        """`others` reads more columns, which only a null marker in a text column calls for."""
        inferred = self._infer(batch)

        def markers(columns: Iterable[_Inferred], *, typed: bool) -> set[str]:
            chosen = (column for column in columns if (column.parser is not None) == typed)
            return {marker_of(cell) for column in chosen for cell in column.markers}

        in_use = markers(inferred.values(), typed=True)
        unread = [name for name in self._sample if name not in inferred]
        if unread and markers(inferred.values(), typed=False) - in_use:
            in_use |= markers(self._infer(others(unread)).values(), typed=True)
        columns: list[TableColumn] = []
        notes: list[ExecutionDiagnostic] = []
        detected: dict[str, Mapping[str, object]] = {}
        for name in self._sample:
            if name not in inferred:
                columns.append(unread_column(name))
                continue
            each = inferred[name]
            nulls = {c: n for c, n in each.markers.items() if each.parser or marker_of(c) in in_use}
            columns.append(self._column(name, each, nulls))
            notes += marker_notes(name, each.markers, nulls, is_typed=each.parser is not None)
            detected[name] = _detected(columns[-1], each.parser, nulls)
        return TypedColumns(tuple(columns), tuple(notes), detected)

    def _column(self, name: str, inferred: _Inferred, nulls: Mapping[str, int]) -> TableColumn:
        cells, tally, parser = inferred.cells, inferred.tally, inferred.parser
        filled = tally.filled - sum(nulls.values())
        odd = NULL if 0 < tally.plain == filled else _without(cells.odd, nulls)
        text = cells.joined(odd)
        if parser is None:
            is_text = filled or name in self._asked
            return (
                TableColumn(name, types.TEXT, text)
                if is_text
                else TableColumn(name, types.NULL_TYPE, NULL, text)
            )
        value = parser.convert(text)
        if parser.keeps_plain:
            value = cells.plain
            value = value if cells.plain_type == parser.type else Cast(value, parser.type)
            value = value if odd == NULL else when(is_null(odd), value, parser.convert(odd))
        exact = parser.exact and (parser.exact[0](text), parser.exact[1])
        has_strays = parser.converted < filled
        return TableColumn(name, parser.type, value, text, has_strays, exact, parser.doubt)


def _detected(
    column: TableColumn, parser: Parser | None, nulls: Iterable[str]
) -> dict[str, object]:
    found: dict[str, object] = {"type": str(column.type), **dict(parser.found if parser else ())}
    if markers := sorted({marker_of(cell) for cell in nulls} - {""}):
        found["null_values"] = markers
    return found | ({"doubt": column.doubt} if column.doubt else {})
