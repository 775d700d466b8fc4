"""The shapes of text that DQX's `is_valid_…` functions accept."""

from __future__ import annotations

import re

from incql.checks.catalogue.text import FORMATS
from incql.frame.column import ColumnExpr, call_function
from incql.ir.errors import DeclarationError

_HEX = "[0-9A-Fa-f]"
# A version from 1 to 8, and the variant of RFC 9562.
STRICT_UUID = f"{_HEX}{{8}}-{_HEX}{{4}}-[1-8]{_HEX}{{3}}-[89ABab]{_HEX}{{3}}-{_HEX}{{12}}"
_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_QUOTED = r'"(?:[ !#-Z^-~]|\[|\]|\\[ -~])*"'
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?\.)+[A-Za-z]{2,63}"
_ADDRESS = rf"\[(?:{FORMATS['ipv4']}|IPv6:[0-9A-Fa-f:.]+)\]"
_EMAIL = rf"(?:{_ATOM}(?:\.{_ATOM})*|{_QUOTED})@(?:{_HOST}|{_ADDRESS})"
_DIGITS = {
    "yyyy": "[0-9]{4}",
    "MM": "(?:0[1-9]|1[0-2])",
    "dd": "(?:0[1-9]|[12][0-9]|3[01])",
    "HH": "(?:[01][0-9]|2[0-3])",
    "mm": "[0-5][0-9]",
    "ss": "[0-5][0-9]",
}
_LEAP_YEAR = "..(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"
_PIECE = re.compile(r"'[A-Za-z]+'|([A-Za-z])\1*|.", re.DOTALL)


def is_email(text: ColumnExpr) -> ColumnExpr:
    """Unlike `has_format`, it takes ASCII alone, quoted names too, and limits the lengths."""
    is_short = (text.length() <= 254) & text.is_match(".{1,64}@[^@]+")
    return text.is_match(_EMAIL) & is_short


def has_layout(text: ColumnExpr, layout: str) -> ColumnExpr:
    """Whether the text is a real date in a Spark pattern whose parts have a fixed width."""
    pattern, width = "", 0
    parts: dict[str, ColumnExpr] = {}
    for piece in (match[0] for match in _PIECE.finditer(layout)):
        if piece in _DIGITS and piece not in parts:
            pattern += _DIGITS[piece]
            parts[piece] = text.substring(width + 1, len(piece))
        elif piece in "-/.:, _":
            pattern += f"[{piece}]"
        elif len(piece) > 2 and piece.startswith("'"):
            pattern += (piece := piece.strip("'"))
        else:
            raise DeclarationError(
                f"`{piece}` in the format `{layout}` has no counterpart here; "
                f"a format may have each of {', '.join(_DIGITS)} once"
            )
        width += len(piece)
    if "dd" not in parts or "MM" not in parts:
        return text.is_match(pattern)
    day = call_function("concat", parts["MM"], "-", parts["dd"])
    exists = ~day.is_match("02-3[01]|(?:0[469]|11)-31")
    # With no year, Spark takes 1970.
    is_leap = parts["yyyy"].is_match(_LEAP_YEAR) if "yyyy" in parts else False
    return text.is_match(pattern) & exists & ((day != "02-29") | is_leap)
