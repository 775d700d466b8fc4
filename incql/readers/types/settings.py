"""What the options say of the cells of each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import frozen

from incql.checks.arguments import Pairs
from incql.ir import dates
from incql.ir.dates import DateLayout
from incql.ir.errors import PlanError, SourceError
from incql.ir.names import ColumnNames
from incql.ir.sources import FileSource
from incql.readers.types.null_markers import NULL_MARKERS
from incql.readers.types.numbers import NumberStyle, number_styles

# As spreadsheets write them in English, German, French, Spanish, Italian and Dutch.
_TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "vero", "waar")
_FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar")


@frozen
class CellSettings:
    """Those of one column."""

    styles: tuple[NumberStyle, ...]
    # Those of numbers beside a sign such as `€`, which are text even where numbers are stored.
    text_styles: tuple[NumberStyle, ...]
    layout: DateLayout | None
    first_year: int | None
    percent: str | None
    # The cells that are null for certain, and those that may be.
    nulls: tuple[str, ...]
    markers: tuple[str, ...]
    true_words: tuple[str, ...]
    false_words: tuple[str, ...]
    asked_type: str | None

    @property
    def has_stated_words(self) -> bool:
        return (self.true_words, self.false_words) != (_TRUE_WORDS, _FALSE_WORDS)

    @property
    def has_digit_words(self) -> bool:
        """Whether a word for true or false is such as `1`, which its shape does not tell."""
        return any(map(str.isdigit, "".join((*self.true_words, *self.false_words))))

    def patterns(self) -> Iterator[str]:
        """Together they match every cell that may have a type, or be null."""
        yield from (style.pattern for style in self.styles)
        yield from (layout.pattern for layout in (*dates.LAYOUTS, *filter(None, [self.layout])))
        words = (*self.true_words, *self.false_words)
        yield from (dates.any_case(dates.literal_pattern(word)) for word in words)
        yield from map(dates.literal_pattern, self.markers)


def _settings(options: Mapping[str, Any], *, stores_numbers: bool) -> CellSettings:
    given: dict[str, Any] = defaultdict(lambda: None, options)
    styles = text_styles = tuple(number_styles(given["decimal"], given["thousands"]))
    if stores_numbers and given["thousands"] is None:
        styles = tuple(NumberStyle(s.decimal, s.thousands.replace(".", "")) for s in styles)
    true, false = (
        [word.strip().lower() for word in given[name] or ()]
        for name in ("true_values", "false_values")
    )
    return CellSettings(
        styles,
        text_styles,
        given["date_format"] and dates.layout_of(given["date_format"]),
        given["first_year"],
        given["percent"],
        given["null_values"] or (),
        NULL_MARKERS if given["null_values"] is None else (),
        (*true, *(word for word in _TRUE_WORDS if word not in false)),
        (*false, *(word for word in _FALSE_WORDS if word not in true)),
        given["types"],
    )


def settings_by_column(
    source: FileSource, columns: Iterable[str], *, stores_numbers: bool
) -> dict[str, CellSettings]:
    """Where the source stores numbers as such, a point never parts thousands."""
    given: dict[str, dict[str, Any]] = {name: {} for name in columns}
    names = ColumnNames(given)
    for_all = {option: value for option, value in source.options if not isinstance(value, Pairs)}
    for option, value in source.options:
        try:
            for name, each in value if isinstance(value, Pairs) else ():
                given[names.require(name)][option] = each
        except PlanError as error:
            raise SourceError(
                f"`{option}` does not fit {source.label}: {error}", code=error.code
            ) from None
    usual = _settings(for_all, stores_numbers=stores_numbers)
    return {
        name: _settings(for_all | own, stores_numbers=stores_numbers) if own else usual
        for name, own in given.items()
    }
