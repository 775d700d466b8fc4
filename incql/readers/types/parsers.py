"""Choosing how to read one column, from its tally: as numbers, dates, booleans or text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import partial

from attrs import evolve, frozen

from incql.ir import conversions, dates, types
from incql.ir.build import FALSE, NULL, TRUE, all_of, call, case, when
from incql.ir.conversions import WHITESPACE, matches
from incql.ir.dates import DateLayout
from incql.ir.expressions import Cast, Expr
from incql.ir.types import DataType, Kind
from incql.plan.bind.times import Clock
from incql.readers.types.numbers import NumberStyle, is_code, is_ip_address, number_type
from incql.readers.types.settings import CellSettings

Convert = Callable[[Expr], Expr]
# For each conversion the cells that it takes, and the cells on which two of them disagree.
Trial = Callable[[Sequence[Convert]], tuple[list[int], int]]


@frozen
class Parser:
    type: DataType
    # Gives null for a cell that does not convert.
    convert: Convert
    converted: int
    # Whether it takes the plain cells for the values that they are stored as.
    keeps_plain: bool = False
    exact: tuple[Convert, DataType] | None = None
    doubt: str | None = None
    # What was found out, as JSON values.
    found: tuple[tuple[str, str], ...] = ()
    has_nanoseconds: bool = False
    # The cells whose century was guessed, and that this puts in the future.
    in_future: int = 0


@frozen
class CellSummary:
    """One column, without its null markers."""

    name: str
    # The odd examples and the plain one, as they were written.
    examples: Mapping[str, int]
    plain_example: str
    plain_count: int
    cells: int
    trial: Trial

    @property
    def trimmed(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for example, times in self.examples.items():
            counts[example.strip(WHITESPACE)] += times
        return counts

    @property
    def has_nanoseconds(self) -> bool:
        return any(re.search(":[0-9]{2}[.,][0-9]{7}", example) for example in self.examples)

    def fitting(self, fits: Callable[[str], object]) -> dict[str, int]:
        return {cell: times for cell, times in self.trimmed.items() if fits(cell)}

    def count(self, fits: Callable[[str], object]) -> int:
        return sum(self.fitting(fits).values())

    def trim(self, text: Expr) -> Expr:
        is_padded = any(example != example.strip(WHITESPACE) for example in self.examples)
        return conversions.trimmed(text) if is_padded else text


def as_booleans(summary: CellSummary, settings: CellSettings) -> Parser:
    true, false = settings.true_words, settings.false_words

    def convert(text: Expr) -> Expr:
        word = call("lower", summary.trim(text))
        return case((call("in", word, *true), TRUE), (call("in", word, *false), FALSE))

    if settings.has_digit_words:
        [converted], _ = summary.trial([convert])
    else:
        converted = summary.count(lambda cell: cell.lower() in (*true, *false))
    return Parser(types.BOOLEAN, convert, converted)


def has_codes(summary: CellSummary) -> bool:
    """Whether the digits are labels: one has a zero in front, or all are IP addresses."""
    return any(map(is_code, summary.trimmed)) or all(map(is_ip_address, summary.trimmed))


def _number_style(
    summary: CellSummary, styles: Sequence[NumberStyle], comma_is_likely: bool
) -> tuple[NumberStyle, bool]:
    """The style that most cells call for, and whether a cell is left that reads both ways."""
    if len(styles) == 1:
        return styles[0], False
    point, comma = styles
    lead = summary.count(point.fits) - summary.count(comma.fits)
    both = summary.fitting(lambda cell: point.fits(cell) and comma.fits(cell))
    with_point, with_comma = (sum(n for cell, n in both.items() if mark in cell) for mark in ".,")
    if lead > 0:
        return point, False
    if lead < 0:
        # One mistyped comma must not make every 1.234 a thousand times larger.
        return comma, not comma_is_likely and with_point > -lead
    is_split = summary.count(point.fits) > sum(both.values())
    return point, is_split or bool(with_comma) or (bool(with_point) and comma_is_likely)


def as_numbers(
    summary: CellSummary,
    styles: Sequence[NumberStyle],
    *,
    comma_is_likely: bool,
    whole: bool = False,
) -> Parser:
    style, is_doubtful = _number_style(summary, styles, comma_is_likely)
    pattern = style.integer_pattern if whole else style.pattern
    fitting = summary.fitting(partial(re.fullmatch, pattern))
    plain = [style.plain(cell) for cell in fitting]
    of, exact = number_type(plain)
    converted = sum(fitting.values())
    is_all = converted == summary.cells

    def to(target: DataType, text: Expr) -> Expr:
        text = summary.trim(text)
        digits = style.plain_text(text, list(fitting))
        if of.kind is Kind.FLOAT:
            value = conversions.from_text(digits, target)
        else:
            value = Cast(digits, target, or_null=True)
        return value if is_all else when(matches(text, pattern), value)

    convert = partial(to, of)
    if of.kind is Kind.FLOAT and any(len(c) > 200 or re.search("[eE][+]?...$", c) for c in plain):
        [converted], _ = summary.trial([convert])  # A float cannot hold every such number.
    marks = "".join(mark for mark in style.thousands if any(mark in cell for cell in fitting))
    found = {"decimal": style.decimal * any("." in cell for cell in plain), "thousands": marks}
    doubt = (
        f"the numbers of `{summary.name}` can be read with a decimal point or a decimal comma; "
        'say which with decimal="." or decimal="," (--decimal)'
    )
    if is_doubtful:
        converted = summary.count(lambda cell: any(each.fits(cell) for each in styles))
    return Parser(
        of,
        convert,
        converted,
        summary.plain_example in fitting and of.is_exact,
        None if exact is None else (partial(to, exact), exact),
        doubt if is_doubtful else None,
        () if is_doubtful else tuple((key, mark) for key, mark in found.items() if mark),
    )


def is_too_long(summary: CellSummary) -> bool:
    """Whether an integer has more digits than a number can keep."""
    return any(
        re.fullmatch(conversions.INTEGER, cell) and len(cell.lstrip("+-")) > types.MAX_PRECISION
        for cell in summary.trimmed
    )


def _to_moment(
    summary: CellSummary,
    layout: DateLayout,
    of: DataType,
    timezone: str,
    first_year: int,
    text: Expr,
) -> Expr:
    text, examples = summary.trim(text), list(summary.trimmed)
    value = layout.value(text, examples, of, timezone, first_year)
    iso = [cell for cell in examples if dates.ISO.fits(cell) and not layout.fits(cell)]
    if not iso:
        return value
    return when(
        matches(text, layout.pattern), value, dates.ISO.value(text, iso, of, timezone, first_year)
    )


def _count_future(summary: CellSummary, layout: DateLayout, convert: Convert, clock: Clock) -> int:
    tomorrow = clock.now.date() + timedelta(1)  # It is that already in some zones.

    def future(text: Expr) -> Expr:
        is_later = call("gt", Cast(convert(text), types.DATE), tomorrow)
        return when(all_of(layout.has_short_year(summary.trim(text)), is_later), text)

    [count], _ = summary.trial([future])
    return count


def as_moments(summary: CellSummary, settings: CellSettings, clock: Clock) -> Parser:
    """A column has one layout, and may hold ISO dates beside it."""
    stated, asked = settings.layout, settings.asked_type

    def votes(layout: DateLayout) -> int:
        return summary.count(lambda cell: layout.fits(cell) and not dates.looks_like_version(cell))

    layout = max((*dates.LAYOUTS, *([dates.COMPACT] if asked else [])), key=votes)
    if stated is not None and summary.count(stated.fits) >= max(votes(layout), 1):
        layout = stated
    elif (
        not asked
        and (votes(layout) + votes(dates.ISO) * (layout != dates.ISO)) * 2 <= summary.cells
    ):
        return Parser(types.DATE, lambda _: NULL, 0)
    choices = [layout]
    if layout is dates.DAY_FIRST:
        choices.append(dates.MONTH_FIRST)
        if stated is not None and not stated.named.startswith("(?P<year>"):
            choices = [dates.DAY_FIRST if stated.is_day_first else dates.MONTH_FIRST]
    found = (layout.parts(cell) or dates.ISO.parts(cell) for cell in summary.trimmed)
    parts = [each for each in found if each]
    of = types.DATE if asked == "date" else dates.moment_type(parts)
    of = types.TIMESTAMP if asked == "datetime" and of == types.DATE else of
    first_year = settings.first_year or dates.FIRST_YEAR
    converts: list[Convert] = [
        partial(_to_moment, summary, each, of, clock.timezone, first_year) for each in choices
    ]
    keeps_plain = (
        layout is dates.ISO
        and dates.ISO.fits(summary.plain_example)
        and dates.moment_type([dates.ISO.parts(summary.plain_example) or {}]) == of
    )
    if keeps_plain and summary.examples == {summary.plain_example: summary.plain_count}:
        counts, disputed = [summary.plain_count], 0
    else:
        counts, disputed = summary.trial(converts)
    best = counts.index(max(counts))
    parser = Parser(
        of,
        converts[best],
        counts[best],
        keeps_plain,
        found=(("date_format", choices[best].name),),
        has_nanoseconds=of != types.DATE and summary.has_nanoseconds,
    )
    is_tied = len(counts) > 1 and counts[0] == counts[1]
    if layout is dates.DAY_FIRST and any(map(dates.hides_its_year, summary.trimmed)):
        cause = "the year could come first or last"
    elif is_tied and disputed:
        cause = "the day or the month could come first"
    elif settings.first_year is None and any(len(each["year"]) == 2 for each in parts):
        return evolve(
            parser, in_future=_count_future(summary, choices[best], parser.convert, clock)
        )
    else:
        return parser
    doubt = (
        f"in the dates of `{summary.name}` {cause}; "
        'say which with date_format (--date-format), such as "%d/%m/%Y" or "%m/%d/%Y"'
    )
    return evolve(parser, doubt=doubt, found=(), converted=max(counts[best], votes(layout)))
