"""Keeping a spreadsheet from running a cell of a CSV file."""

import re

# A spreadsheet runs a cell that starts so, but reads a signed number as the number.
FORMULA = r"^(\s*[-=+@]|[\t\r])"
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def inert(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet would run it."""
    return f"'{text}" if re.match(FORMULA, text) and not re.match(NUMBER, text) else text
