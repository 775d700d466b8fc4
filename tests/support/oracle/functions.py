"""The formats, and the functions of text and the calendar, by Python's own library."""

import datetime as dt
import json
import math
import re

from tests.support.oracle.values import Months

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


def months_later(moment, count):
    day = moment + Months(count)
    return moment.replace(year=day.year, month=day.month, day=day.day)


def date_trunc(moment, unit):
    if unit in _MONTHS_IN:
        return dt.datetime(moment.year, moment.month - (moment.month - 1) % _MONTHS_IN[unit], 1)
    step, a_monday = dt.timedelta(**{f"{unit}s": 1}), dt.datetime(1900, 1, 1)
    return a_monday + (moment - a_monday) // step * step


def date_diff(start, end, unit):
    """Steps from the start, for as long as they do not pass the end."""
    if unit not in _MONTHS_IN:
        return math.trunc((end - start) / dt.timedelta(**{f"{unit}s": 1}))
    way, count = 1 if start <= end else -1, 0
    while (end - months_later(start, (count + way) * _MONTHS_IN[unit])) * way >= dt.timedelta():
        count += way
    return count


def to_date(text, layout):
    try:
        return dt.datetime.strptime(text, layout).date()
    except ValueError:
        return None


def _is_json(text):
    try:
        json.loads(text, parse_constant=int)
    except ValueError:
        return False
    return True


def is_iban(text):
    plain = text.replace(" ", "")
    if not re.fullmatch("(DE|GB|NO|FR)[0-9]{2}[A-Z0-9]{11,30}", plain):
        return False
    return int("".join(str(int(each, 36)) for each in plain[4:] + plain[:4])) % 97 == 1


def is_card(text):
    digits = text.replace(" ", "").replace("-", "")
    if not (digits.isdigit() and 12 <= len(digits) <= 19):
        return False
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0


def _is_phone(text):
    digits = text[1:].replace(" ", "")
    return text[:1] == "+" and digits.isdigit() and digits[0] != "0" and 7 <= len(digits) <= 15


FORMATS = {
    "iban": is_iban,
    "credit_card": is_card,
    "json": _is_json,
    "phone": _is_phone,
    "country_code": lambda text: text in ("DE", "GB", "NO", "FR"),
    "currency_code": lambda text: text in ("EUR", "JPY"),
    "%Y%m%d": lambda text: len(text) == 8 and to_date(text, "%Y%m%d") is not None,
    "%d/%m/%Y": lambda text: to_date(text, "%d/%m/%Y") is not None,
}
