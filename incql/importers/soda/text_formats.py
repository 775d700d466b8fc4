"""What Soda takes for each `valid format`, as patterns to search for."""

from __future__ import annotations

from incql.checks.catalogue.text import FORMATS as OUR_FORMATS


def _padded(*parts: str) -> str:
    return f"^ *{' *'.join(parts)} *$"


def _number(marks: str, digit: str = r"\d") -> str:
    return f"(?:(?:{digit}*[{marks}])?{digit}+)" if marks else f"{digit}+"


def _signed(name: str, marks: str, *unit: str) -> dict[str, str]:
    """Zero counts as positive and as negative."""
    size = _number(marks)
    return {
        name: _padded("[-+]?", size, *unit),
        f"positive {name}": _padded("[+]?", size, *unit),
        f"negative {name}": _padded(f"(?:- *{size}|{_number(marks, '0')})", *unit),
    }


def _date(*parts: str) -> str:
    return _padded("[-./]".join(parts))


def _clock(hours: str, seconds: str) -> str:
    return _padded(f"{hours}:[0-5]?\\d{seconds}")


_MARKS = {"": ".,", " point": ".", " comma": ","}
_CURRENCY = "(?:[A-Z]{3}|[a-z]{3})"
NUMERIC = _signed("integer", "")
for _suffix, _marks in _MARKS.items():
    NUMERIC |= _signed(f"decimal{_suffix}", _marks) | _signed(f"percentage{_suffix}", _marks, "%")
NUMERIC |= {
    "money": _padded("[-+]?", _number(".,"), _CURRENCY),
    "money point": _padded("[-+]?", r"\d{1,3}(?:,\d{3})*(?:.\d+)?", _CURRENCY),
    "money comma": _padded("[-+]?", r"\d{1,3}(?:[.]\d{3})*(?:,\d+)?", _CURRENCY),
}

_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", "(?:0?[1-9]|1[0-2])", r"(?:[12]\d)?\d{2}"
_HOURS = {"24h": r"(?:[01]?\d|2[0-3])", "12h": r"(?:0?\d|1[0-2])"}
_FRACTION = r"(?:[.,]\d+)?"
_SECONDS = rf":[0-5]?\d{_FRACTION}"
_SIXTY = r":?[0-5]\d"
_ISO_DAY = r"(?:(?:0[1-9]|1[0-2])-?(?:0[1-9]|[12]\d|3[01])|W[0-5]\d(?:-?[1-7])?|[0-3]\d{2})"
_ISO_ZONE = f"(?:Z|[-+]{_HOURS['24h']}{_SIXTY})?"
_ISO_TIME = f"(?:[ T]{_HOURS['24h']}(?:{_SIXTY}(?:{_SIXTY}{_FRACTION})?)?{_ISO_ZONE})?"
_IN_EMAIL = "-._%0-9A-Za-z\u00c0-\u0233"
_IPV4 = r"^\d{1,3}(?:[.]\d{1,3}){3}$"
FORMATS = NUMERIC | {
    "date us": _date(_MONTH, _DAY, _YEAR),
    "date eu": _date(_DAY, _MONTH, _YEAR),
    "date inverse": _date(_YEAR, _MONTH, _DAY),
    "date iso 8601": _padded(rf"[12]\d{{3}}-?{_ISO_DAY}{_ISO_TIME}"),
    **{f"time {name}": _clock(hours, f"(?:{_SECONDS})?") for name, hours in _HOURS.items()},
    **{f"time {name} nosec": _clock(hours, "") for name, hours in _HOURS.items()},
    **{f"timestamp {name}": _clock(hours, _SECONDS) for name, hours in _HOURS.items()},
    "uuid": f"^{OUR_FORMATS['uuid']}$",
    "ip address": _IPV4,
    "ipv4 address": _IPV4,
    "ipv6 address": f"^{OUR_FORMATS['ipv6']}$",
    "email": f"^[{_IN_EMAIL}+]+@[{_IN_EMAIL}]+[.][A-Za-z]{{2,4}}$",
    "phone number": r"^(?:(?:[+]\d\d?\s)?[(]?\d{3}[)]?[-.\s])?\d{3}[-.\s]\d{4}$",
    "credit card number": r"^\d{14}|\d{15}|\d{4}(?:-\d{4}){3}|\d{4}(?: \d{4}){3}$",
}
