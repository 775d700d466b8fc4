"""Checks on text. They read a cell of a text file as it was written."""

from collections.abc import Callable
from typing import Annotated

from incql.checks.arguments import Count, Field, Flag, Text, choice, text
from incql.checks.catalogue.bounds import range_in_words, within
from incql.checks.catalogue.code_lists import country_codes, currency_codes
from incql.checks.registry import check
from incql.checks.rules import Expectation, RowRule
from incql.frame.column import ColumnExpr, call_function
from incql.ir import conversions
from incql.ir.dates import layout_of
from incql.ir.errors import DeclarationError

_HEX = "[0-9A-Fa-f]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
# Letters beyond ASCII, for international names; it starts after the no-break space.
_LETTER = "A-Za-z0-9\u00a1-\ud7ff"
_LABEL = f"[{_LETTER}](?:[{_LETTER}-]*[{_LETTER}])?"
_ATOM = f"[{_LETTER}!#$%&'*+/=?^_`{{|}}~-]+"


def _ipv6() -> str:
    """Eight groups, of which the last two may be an IPv4 address and `::` may skip some."""
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    forms = [f"(?:{group}:){{6}}{last_two}"]
    for after in range(8):
        head = f"(?:{group}(?::{group}){{0,{6 - after}}})?" if after < 7 else ""
        tail = f"(?:{group}:){{{after - 2}}}{last_two}" if after > 1 else group * after
        forms.append(f"{head}::{tail}")
    return f"(?:{'|'.join(forms)})"


FORMATS = {
    "email": rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+",
    "url": (
        rf"[A-Za-z][A-Za-z0-9+.-]*://(?:[^\s/?#@]+@)?(?:{_LABEL}(?:\.{_LABEL})*\.?|\[{_ipv6()}\])"
        r"(?::[0-9]{1,5})?(?:[/?#]\S*)?"
    ),
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
    # E.164 has up to 15 digits. People part them with spaces, dots, dashes and brackets.
    "phone": r"\+[1-9](?:(?:[ .-]?\(?|\)[ .-]?)[0-9]){6,14}",
    "iso_date": conversions.DATE,
    "iso_datetime": f"{conversions.TIMESTAMP}{conversions.OFFSET}?",
}
# A pattern cannot tell that 30 February does not exist.
_CALENDAR_TYPES = {"iso_date": "date", "iso_datetime": "datetime"}
# The formats that take more than a pattern.
_TESTS: dict[str, Callable[[ColumnExpr], ColumnExpr]] = {
    "iban": lambda text: (
        call_function("has_check_digits", text, "iban")
        # Kosovo has IBANs, and no code of ISO's.
        & text.substring(1, 2).is_in((*country_codes(), "XK"))
    ),
    "credit_card": lambda text: call_function("has_check_digits", text, "credit_card"),
    "json": lambda text: call_function("is_json_text", text),
    "country_code": lambda text: text.is_in(country_codes()),
    "currency_code": lambda text: text.is_in(currency_codes()),
}


def _format_name(value: object) -> str:
    if isinstance(value, str) and "%" in value:
        return layout_of(text(value)).name
    if isinstance(value, str) and "yy" in value.lower():
        raise DeclarationError(f"`{value}` is no format", hint='write a layout as "%Y-%m-%d"')
    return str(choice(*FORMATS, *_TESTS)(value))


# Any text may be a layout, so a type checker can offer the names but not insist on them.
FormatName = Annotated[str, _format_name, f"Literal{[*FORMATS, *_TESTS]} | str"]


def _matching(field: ColumnExpr, pattern: str, partial: bool) -> ColumnExpr:
    return call_function("contains_match" if partial else "is_match", field.to_text(), pattern)


@check
def matches(field: Field, pattern: Text, partial: Flag = False) -> RowRule:
    """Every value matches a pattern: whole, or with `partial` anywhere in it."""
    verb = "to contain" if partial else "to match"
    return RowRule(_matching(field, pattern, partial), Expectation(field, f"{verb} {pattern}"))


@check
def does_not_match(field: Field, pattern: Text, partial: Flag = False) -> RowRule:
    """No value matches the pattern."""
    verb = "not to contain" if partial else "not to match"
    return RowRule(~_matching(field, pattern, partial), Expectation(field, f"{verb} {pattern}"))


@check
def length_between(field: Field, min: Count = None, max: Count = None) -> RowRule:
    """Every value has a number of characters, or a list of elements, within inclusive bounds."""
    in_range = within(call_function("size", field), min, max)
    return RowRule(in_range, Expectation(field, f"length {range_in_words(min, max)}"))


@check
def has_format(field: Field, name: FormatName) -> RowRule:
    """Every value is an email, url, uuid, ipv4, ipv6, iso_date, iso_datetime, phone, iban,
    credit_card, json, country_code or currency_code, or a date in a layout such as "%Y%m%d"."""
    if name in FORMATS:
        fits = _matching(field, FORMATS[name], partial=False)
    elif name in _TESTS:
        fits = _TESTS[name](field.to_text())
    else:
        fits = call_function("fits_layout", field.to_text(), name)
    if name in _CALENDAR_TYPES:
        fits &= call_function("converts_to", field.to_text(), _CALENDAR_TYPES[name])
    return RowRule(fits, Expectation(field, f"the format {name}"))
