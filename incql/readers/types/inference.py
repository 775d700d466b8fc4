"""Typing columns of text from all their cells, on any engine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property, partial

from attrs import evolve, frozen

from incql.ir import dates, types
from incql.ir.build import NULL, call, is_null, is_true, negated, when
from incql.ir.conversions import WHITESPACE
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, warning
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.names import ColumnNames
from incql.ir.printing import counted
from incql.ir.relations import Relation
from incql.ir.sources import FileSource
from incql.ir.tables import TableColumn
from incql.ir.types import DataType
from incql.plan.bind.times import Clock
from incql.readers.types import meanings, parsers
from incql.readers.types.census import (
    Cells,
    Fetch,
    Tally,
    count_converted,
    likely_type,
    take_census,
)
from incql.readers.types.null_markers import marker_notes, marker_of
from incql.readers.types.parsers import CellSummary, Parser
from incql.readers.types.settings import settings_by_column

SAMPLE_ROWS = 200
_VOTERS = 20
# An option that a workbook's reader adds: pairs of a column and the text of an error cell in it.
ERROR_CELLS = "error_cells"
# The text of one whose formula has no result.
UNCALCULATED = "#UNCALCULATED!"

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
    summary: CellSummary
    # None for text.
    parser: Parser | None
    # The cells, as written, that may stand for null.
    markers: Mapping[str, int]


def _is_among(text: Expr, cells: Iterable[str]) -> Expr:
    return call("in", text, *(Literal(cell, is_data=True) for cell in cells))


def _without(text: Expr, cells: Iterable[str]) -> Expr:
    listed = list(cells)
    return when(negated(_is_among(text, listed)), text) if listed else text


def _any_of(forms: Iterable[str]) -> str:
    return f"[{WHITESPACE}]*(?:{'|'.join(forms)})?[{WHITESPACE}]*"


class TypeInferrer:
    """Types one source. `sample` has the first cells of every column, in the order of the file.

    With no `delimiter`, the source stores numbers as such, so a point never parts thousands.
    """

    def __init__(
        self, source: FileSource, sample: Sample, fetch: Fetch, clock: Clock, delimiter: str | None
    ) -> None:
        self._source, self._sample, self._fetch = source, sample, fetch
        self._clock, self._delimiter = clock, delimiter
        self._settings = settings_by_column(source, sample, stores_numbers=delimiter is None)
        self._errors: dict[str, list[str]] = {}
        names = ColumnNames(sample)
        for name, cell in source.option(ERROR_CELLS, ()):
            self._errors.setdefault(names.require(name), []).append(cell)

    def without_nulls(self, name: str, text: Expr) -> Expr:
        """The column's text, less the cells that `null_values` names."""
        return _without(text, self._settings[name].nulls)

    def likely_type(self, name: str) -> DataType | None:
        own = self._settings[name]
        skipped = {*own.markers, *own.nulls}
        of = likely_type(cell for cell in self._sample[name] if cell not in skipped)
        # One plain example could not speak for the cells that a stated format or word may match.
        may_be_claimed = own.has_digit_words or (
            own.layout is not None
            and ((of is not None and of.is_temporal) or own.layout.may_match_numbers)
        )
        is_restated = own.asked_type in ("string", "date", "datetime")
        return None if is_restated or may_be_claimed else of

    @cached_property
    def _typed_pattern(self) -> str:
        distinct = dict.fromkeys(self._settings.values())
        return _any_of(dict.fromkeys(form for each in distinct for form in each.patterns()))

    @cached_property
    def pattern(self) -> str:
        """It matches every cell that may be more than text."""
        return f"{self._typed_pattern}|{_any_of([meanings.PATTERN])}"

    @cached_property
    def _comma_votes(self) -> Counter[str]:
        """For each column, its first numbers with a decimal comma, less those with a point."""
        votes: Counter[str] = Counter()
        for name, cells in self._sample.items():
            point, comma = self._settings[name].styles[0], self._settings[name].styles[-1]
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
        own = self._settings[summary.name]
        asked = own.asked_type
        numbers = partial(
            parsers.as_numbers, summary, own.styles, comma_is_likely=self._comma_is_likely(summary)
        )
        moments = partial(parsers.as_moments, summary, own, self._clock)
        booleans = partial(parsers.as_booleans, summary, own)
        if asked in ("integer", "number"):
            return numbers(whole=asked == "integer")
        if asked in ("date", "datetime"):
            return moments()
        if asked is not None or not summary.examples:
            return booleans() if asked == "boolean" else None
        # A count that is mostly 0 or 1 is still a number.
        if own.has_digit_words and (parser := booleans()).converted == summary.cells:
            return parser
        options: list[Callable[[], Parser]] = [moments]
        if not are_strings or own.has_stated_words:
            options.append(booleans)
        if not (are_strings or parsers.has_codes(summary) or parsers.is_too_long(summary)):
            options.insert(1 if own.layout else 0, numbers)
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
                if marker_of(cell) in ("", *self._settings[name].markers)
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
            # A cell that only has a meaning has no say in its column's type.
            typed = {c: n for c, n in examples.items() if re.fullmatch(self._typed_pattern, c)}
            parser = self._parser(evolve(summary, examples=typed), columns[name].are_strings)
            if parser is None:
                is_said = columns[name].are_strings
                markers = {c: n for c, n in markers.items() if marker_of(c) and not is_said}
            inferred[name] = _Inferred(cells, tally, summary, parser, markers)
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
            columns.append(self._completed(self._column(name, each, nulls), each, nulls))
            notes += _century_warnings(name, each.parser)
            errors = set(self._errors.get(name, ())) - set(nulls)
            kept = {cell: times for cell, times in each.markers.items() if cell not in errors}
            notes += marker_notes(name, kept, nulls, is_typed=each.parser is not None)
            detected[name] = _detected(columns[-1], each.parser, nulls)
        return TypedColumns(tuple(columns), tuple(notes), detected)

    def _column(self, name: str, inferred: _Inferred, nulls: Mapping[str, int]) -> TableColumn:
        cells, tally, parser = inferred.cells, inferred.tally, inferred.parser
        filled = tally.filled - sum(nulls.values())
        odd = NULL if 0 < tally.plain == filled else _without(cells.odd, nulls)
        text = cells.joined(odd)
        if parser is None:
            is_text = filled or self._settings[name].asked_type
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
        return TableColumn(
            name,
            parser.type,
            value,
            text,
            has_strays,
            exact,
            parser.doubt,
            has_nanoseconds=parser.has_nanoseconds,
        )

    def _completed(
        self, column: TableColumn, inferred: _Inferred, nulls: Container[str]
    ) -> TableColumn:
        """With what the cells are that its type has no value for."""
        own, summary = self._settings[column.name], inferred.summary
        text, is_text = column.written or column.value, column.type == types.TEXT
        errors = [
            c for c in self._errors.get(column.name, ()) if c not in nulls and c not in own.nulls
        ]
        if errors and (is_text or column.has_strays):
            column = evolve(column, is_error=is_true(_is_among(text, errors)))
        may_mean_more = (
            own.asked_type is None if is_text else column.type.is_number and column.has_strays
        )
        if not may_mean_more:
            return column
        # Among numbers a marker or a blank is null, so it is among amounts too.
        empty = (cell for cell in inferred.tally.shapes if marker_of(cell) in ("", *own.markers))
        values = _without(
            text, (cell for cell in empty if cell not in nulls and cell not in errors)
        )
        comma_is_likely = self._comma_is_likely(summary)
        meaning = meanings.meaning_of(summary, own, values, comma_is_likely=comma_is_likely)
        return evolve(column, meaning=meaning)


def _century_warnings(name: str, parser: Parser | None) -> list[ExecutionDiagnostic]:
    if parser is None or not (count := parser.in_future):
        return []
    found = warning(
        "source.future_year",
        f"in `{name}`, a year of two digits puts {counted(count, 'date')} in the future, "
        f"since such years are read as {dates.FIRST_YEAR} to {dates.FIRST_YEAR + 99}",
        "set first_year (--first-year) to the earliest year that is meant",
    )
    return [evolve(found, target=SemanticTarget(fields=(name,)))]


def _detected(
    column: TableColumn, parser: Parser | None, nulls: Iterable[str]
) -> dict[str, object]:
    found: dict[str, object] = {"type": str(column.type), **dict(parser.found if parser else ())}
    if column.meaning is not None:
        found["used_as"] = column.meaning.column.type.name
    if markers := sorted({marker_of(cell) for cell in nulls} - {""}):
        found["null_values"] = markers
    return found | ({"doubt": column.doubt} if column.doubt else {})
