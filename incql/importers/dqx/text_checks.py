"""DQX's checks of how a text is written."""

import ipaddress
import operator
from functools import reduce
from typing import Annotated

from incql.checks import arguments as sorts
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.text import FORMATS
from incql.frame.column import ColumnExpr, call_function, lit
from incql.importers.dqx.arguments import Field, Flag, Limit, Names, Text
from incql.importers.dqx.functions import check_of, function, holds, with_nulls
from incql.importers.entries import no_counterpart
from incql.ir.errors import DeclarationError

_HEX = "[0-9A-Fa-f]"
# A version from 1 to 8, and the variant of RFC 9562.
_STRICT_UUID = f"{_HEX}{{8}}-{_HEX}{{4}}-[1-8]{_HEX}{{3}}-[89ABab]{_HEX}{{3}}-{_HEX}{{12}}"
_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_QUOTED = r'"(?:[ !#-Z^-~]|\[|\]|\\[ -~])*"'
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?\.)+[A-Za-z]{2,63}"
_ADDRESS = rf"\[(?:{FORMATS['ipv4']}|IPv6:[0-9A-Fa-f:.]+)\]"
_EMAIL = rf"(?:{_ATOM}(?:\.{_ATOM})*|{_QUOTED})@(?:{_HOST}|{_ADDRESS})"
_NUMERAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SSN_PARTS = (
    r"(?:00[1-9]|0[1-9]\d|[1-578]\d\d|6[0-57-9]\d|66[0-57-9])",
    r"(?:0[1-9]|[1-9]\d)",
    r"(?:000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d\d\d)",
)
_NATIONAL_IDS = {
    "US": "|".join(mark.join(_SSN_PARTS) for mark in ("", "-", " ")),
    "GB": r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?: ?\d\d){3} ?[A-D]",
    "IN": r"[A-Z]{3}[A-CF-HJLPT][A-Z]\d{4}[A-Z]",
}
_UNISSUED_IN_GB = "^(?:BG|GB|KN|NK|NT|TN|ZZ)"


def _uri_text(marks: str) -> str:
    return rf"(?:[\w.~!$&'()*+,;={marks}-]|%{_HEX}{{2}})*"


def _uri() -> str:
    """That of RFC 3986, in which two slashes can only start an authority."""
    authority = rf"(?:{_uri_text(':')}@)?(?:\[[0-9A-Fa-f:.]+\]|{_uri_text('')})(?::\d*)?"
    path, tail = _uri_text(":@/"), _uri_text(":@/?")
    first = _uri_text(":@").removesuffix("*")
    place = f"//{authority}(?:/{path})?|/?(?:{first}{path})?"
    return rf"[A-Za-z][A-Za-z0-9+.-]*:(?:{place})(?:\?{tail})?(?:#{tail})?"


@function
def regex_match(column: Field, regex: Text, negate: Flag = False) -> QualityAssertion:
    return check_of("does_not_match" if negate else "matches", column, regex, partial=True)


@function
def is_valid_ipv4_address(column: Field) -> QualityAssertion:
    return check_of("has_format", column, "ipv4")


@function
def is_valid_ipv6_address(column: Field) -> QualityAssertion:
    return check_of("has_format", column, "ipv6")


@function
def is_ipv4_address_in_cidr(column: Field, cidr_block: Text) -> QualityAssertion:
    try:
        block = ipaddress.IPv4Network(cidr_block, strict=False)
    except ValueError:
        raise DeclarationError("`cidr_block` must be a block such as 10.0.0.0/8") from None
    text = column.to_text()
    ends = zip(block.network_address.packed, block.broadcast_address.packed, strict=True)
    terms = [
        text.split_part(".", place).to_number().between(low, high)
        for place, (low, high) in enumerate(ends, 1)
        if (low, high) != (0, 255)
    ]
    return holds(reduce(operator.and_, terms, text.is_match(FORMATS["ipv4"])))


@function
def is_valid_email(column: Field) -> QualityAssertion:
    # Unlike `has_format`, it takes ASCII alone, quoted names too, and limits the lengths.
    text = column.to_text()
    return holds(text.is_match(_EMAIL) & ((text.length() <= 254) & text.is_match(".{1,64}@[^@]+")))


@function
def is_valid_url(column: Field) -> QualityAssertion:
    return check_of("matches", column, _uri())


@function
def is_valid_uuid(column: Field, strict: Flag = False) -> QualityAssertion:
    return (
        check_of("matches", column, _STRICT_UUID)
        if strict
        else check_of("has_format", column, "uuid")
    )


@function
def is_valid_national_id(column: Field, country: Text = "US") -> QualityAssertion:
    text, country = column.to_text(), sorts.choice(*_NATIONAL_IDS)(country.upper())
    fits = text.is_match(_NATIONAL_IDS[country])
    return holds(fits & ~text.contains_match(_UNISSUED_IN_GB) if country == "GB" else fits)


def _is_code(column: ColumnExpr, name: str, case_sensitive: bool) -> QualityAssertion:
    return check_of("has_format", column if case_sensitive else column.upper(), name)


def _only(code_format: str, known: str) -> None:
    if code_format.lower() != known:
        raise no_counterpart(f"DQX's list of `{code_format}` codes")


@function
def is_valid_country_code(
    column: Field, code_format: Text = "alpha-2", case_sensitive: Flag = True
) -> QualityAssertion:
    _only(code_format, "alpha-2")
    return _is_code(column, "country_code", case_sensitive)


@function
def is_valid_currency_code(
    column: Field, code_format: Text = "alphabetic", case_sensitive: Flag = True
) -> QualityAssertion:
    _only(code_format, "alphabetic")
    return _is_code(column, "currency_code", case_sensitive)


@function
def has_valid_string_case(
    column: Field, case: Annotated[str, sorts.choice("upper", "lower", "title", "sentence")]
) -> QualityAssertion:
    text = column.to_text()
    if case == "title":
        text = text.split(" ").each().substring(1, 1)
    elif case == "sentence":
        text = text.split(".").each().extract(r"\S").coalesce("")
    return holds(text == (text.lower() if case == "lower" else text.upper()))


@function
def has_num_decimal_places(
    column: Field, limit: Limit, allow_nulls: Flag = True
) -> QualityAssertion:
    text = column.to_text()
    exponent = text.extract(r"[eE]([+-]?\d+)$").coalesce("0").to_number()
    # The place of the last digit that is not zero, which in 1200 is -2.
    in_fraction = text.extract(r"\.(\d*[1-9])").length()
    in_whole = -text.extract(r"^[+-]?\d*[1-9](0*)").length()
    places = call_function("coalesce", in_fraction - exponent, in_whole - exponent, 0)
    fits = text.is_match(_NUMERAL) & (places <= limit)
    if isinstance(limit, ColumnExpr):
        fits &= column.is_null() | lit(limit).is_not_null()
    return with_nulls(holds(fits), allow_nulls)


@function
def is_valid_json(column: Field) -> QualityAssertion:
    return check_of("has_format", column, "json")


@function
def has_json_keys(column: Field, keys: Names, require_all: Flag = True) -> QualityAssertion:
    if not keys:
        raise DeclarationError("`keys` needs at least one key")
    for key in (key for key in keys if set(key) & set('"\\')):
        raise no_counterpart(f"the JSON key `{key}`")
    # A key is there even if its value is null, which `json_value` would not tell from no key.
    text = column.to_text().replace("null", "true")
    paths = (f'$."{key.replace("null", "true")}"' for key in keys)
    found = [text.json_value(path).is_not_null() for path in paths]
    is_json = text.json_value("$") != ""
    has_keys = reduce(operator.and_ if require_all else operator.or_, found)
    # DQX asks nothing of JSON that is no object.
    fits = is_json & (has_keys | ~text.trim().starts_with("{"))
    return holds(column.is_null().if_else(None, fits))
