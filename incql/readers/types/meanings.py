"""What cells such as `$9.50`, `(7.25)`, `5%` and `9:00` are, where a check uses their value.

Their column keeps the type that the other parsers gave it.
"""

from __future__ import annotations

import re
from collections import Counter
from decimal import Decimal
from functools import partial

from attrs import evolve

from incql.ir import clocks, types
from incql.ir.build import call, case, when
from incql.ir.conversions import matches
from incql.ir.dates import literal_pattern
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.tables import PERCENT, Meaning, TableColumn
from incql.readers.types.numbers import GROUP_MARKS, MINUS, SPACES
from incql.readers.types.parsers import CellSummary, Convert, as_numbers
from incql.readers.types.settings import CellSettings

# ISO 4217. Any three capitals would take in codes such as `INV1001`.
_CURRENCY_CODES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW
    KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
    NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK
    SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES
    VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
_CURRENCY_SIGNS = (
    r"[A-Z]{0,2}[$] [€£¥￥₹₩₽₺₪₫₱฿₴₦₸₡₵₾] zł Kč Ft lei kr[.]? Fr[.]? Rs[.]? Rp RM 円 元"
)
_UNIT = f"(?:{'|'.join((PERCENT, *_CURRENCY_SIGNS.split(), *_CURRENCY_CODES.split()))})"
_MINUSES = f"{MINUS}-"
_SIGNS = f"()+{_MINUSES}"
_FROM_FIRST_DIGIT = f"[0-9]+(?:[{GROUP_MARKS}][0-9]+)*"
_DIGITS = f"[.,]?{_FROM_FIRST_DIGIT}"
_AFFIX = f"(?:[{SPACES}(){MINUS}+-]|{_UNIT})"
_AMOUNT = f"{_AFFIX}*{_DIGITS}{_AFFIX}*"
# It matches every cell that may have a meaning, and takes all digits alike.
PATTERN = f"{_AMOUNT}|{clocks.CLOCK_SHAPE}"
_HUNDREDTH = Decimal("0.01")


def _forms(unit: str) -> str:
    """A number with that unit, or with none and a sign that is not in front."""
    gap, minus, sign = f"[{SPACES}]*", f"[{_MINUSES}]", f"[+{_MINUSES}]?"
    negative = rf"\({gap}{_DIGITS}{gap}\)|{_DIGITS}{gap}{minus}"
    if not unit:
        return negative
    own, number = literal_pattern(unit), f"(?:{sign}{gap}{_DIGITS}|{negative})"
    amount = f"(?:{own}{gap}{_DIGITS}|{_DIGITS}{gap}{own})"
    return (
        rf"{own}{gap}{number}|{number}{gap}{own}|{sign}{gap}{amount}"
        rf"|\({gap}{amount}{gap}\)|{amount}{gap}{minus}"
    )


def has_unit(cell: str | None) -> bool:
    return bool(cell and re.search(_UNIT, cell) and re.fullmatch(_AMOUNT, cell.strip()))


def digits_of(text: Expr) -> Expr:
    """An amount's number without its unit and sign. Any other cell stays as it is."""
    # The point of `kr.` is no decimal mark.
    return when(matches(text, _AMOUNT), call("regexp_extract", text, _FROM_FIRST_DIGIT), text)


def _unit_of(summary: CellSummary, settings: CellSettings) -> str:
    """The one that most cells have. With `percent`, any percentage counts."""
    counts: Counter[str] = Counter()
    for cell, times in summary.trimmed.items():
        if (unit := re.search(_UNIT, cell)) and re.fullmatch(_forms(unit[0]), cell):
            counts[unit[0]] += times
    stated = PERCENT if settings.percent and counts[PERCENT] else ""
    return next((unit for unit, times in counts.items() if times * 2 > summary.cells), stated)


def _writes_minus_in_front(summary: CellSummary) -> bool:
    def negative(text: Expr) -> Expr:
        return when(matches(summary.trim(text), f"[{_MINUSES}]{_DIGITS}"), text)

    [count], _ = summary.trial([negative])
    return count > 0


def _bare_cell(cell: str, unit: str) -> str:
    """Without its sign too, which decides nothing of the type."""
    return re.sub(f"[{_SIGNS}]", "", cell.replace(unit, "")).strip(SPACES)


def _bare_text(text: Expr, unit: str) -> Expr:
    sign = when(call("search", text, f"[({_MINUSES}]"), Literal("-"), Literal(""))
    digits = call("translate", call("replace", text, unit, "") if unit else text, _SIGNS, "")
    return call("concat", sign, call("trim", digits, SPACES))


def _after(first: Convert, second: Convert, text: Expr) -> Expr:
    return second(first(text))


def _as_fraction(column: TableColumn, text: Expr) -> TableColumn:
    of, has_sign = column.type, call("contains", text, PERCENT)
    if not of.is_exact or of.precision + 4 > types.MAX_PRECISION:
        rough = Cast(column.value, types.FLOAT64)
        value = when(has_sign, call("divide", rough, 100.0), rough)
        return evolve(column, type=types.FLOAT64, value=value, exact=None)
    of = types.decimal(of.precision + 2, of.scale + 2)
    share = call(
        "multiply", Cast(column.value, types.decimal(of.precision, of.scale - 2)), _HUNDREDTH
    )
    return evolve(column, type=of, value=when(has_sign, Cast(share, of), Cast(column.value, of)))


def _as_amounts(
    summary: CellSummary, settings: CellSettings, text: Expr, *, comma_is_likely: bool
) -> Meaning | None:
    unit = _unit_of(summary, settings)
    forms = [_forms(unit)] if unit else []
    if summary.count(re.compile(_forms("")).fullmatch) and not _writes_minus_in_front(summary):
        forms.append(_forms(""))
    if not forms:
        return None
    pattern, lacks_scale = "|".join(forms), unit == PERCENT and settings.percent is None
    # With no scale, a plain number among percentages could be either.
    pattern = forms[0] if lacks_scale else pattern
    examples: Counter[str] = Counter()
    for cell, times in summary.trimmed.items():
        if re.fullmatch(pattern, cell):
            examples[_bare_cell(cell, unit)] += times
        elif not lacks_scale:
            examples[cell] += times

    def bare(cell: Expr) -> Expr:
        cell = summary.trim(cell)
        dressed = (matches(cell, pattern), _bare_text(cell, unit))
        return case(dressed) if lacks_scale else case(dressed, otherwise=cell)

    numbers = as_numbers(
        evolve(
            summary,
            examples=examples,
            trial=lambda each: summary.trial([partial(_after, bare, c) for c in each]),
        ),
        settings.text_styles if unit else settings.styles,
        comma_is_likely=comma_is_likely,
        whole=settings.asked_type == "integer",
    )
    if numbers.converted * 2 <= summary.cells and settings.asked_type is None:
        return None
    exact = numbers.exact and (numbers.exact[0](bare(text)), numbers.exact[1])
    value, has_strays = numbers.convert(bare(text)), numbers.converted < summary.cells
    column = TableColumn(summary.name, numbers.type, value, text, has_strays, exact, numbers.doubt)
    if lacks_scale and column.doubt is None:
        doubt = (
            f"`{summary.name}` holds percentages, and 5% could be the number 0.05 or 5; "
            'say which with percent="fraction" or percent="points" (--percent)'
        )
        column = evolve(column, doubt=doubt, doubt_code="column.percent")
    if unit == PERCENT and settings.percent == "fraction":
        return Meaning(_as_fraction(column, text), unit, _HUNDREDTH)
    return Meaning(column, unit)


def meaning_of(
    summary: CellSummary, settings: CellSettings, text: Expr, *, comma_is_likely: bool
) -> Meaning | None:
    """`text` is null where the cell is."""
    if summary.count(re.compile(clocks.CLOCK_SHAPE).fullmatch) * 2 > summary.cells:
        spans = TableColumn(summary.name, types.DURATION, clocks.span_of(text), text, True)
        return Meaning(evolve(spans, has_nanoseconds=summary.has_nanoseconds))
    return _as_amounts(summary, settings, text, comma_is_likely=comma_is_likely)
