"""The codes of countries and currencies, as the installed packages list them."""

from functools import cache
from importlib import resources


@cache
def country_codes() -> tuple[str, ...]:
    """ISO 3166-1, in two letters."""
    table = resources.files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8")
    return tuple(line[:2] for line in table.splitlines() if not line.startswith("#"))


@cache
def currency_codes() -> tuple[str, ...]:
    """ISO 4217, without those that are withdrawn."""
    import iso4217  # It parses its table as it is imported.

    return tuple(sorted(code for code in iso4217.raw_table if code))
