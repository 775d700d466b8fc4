"""Kinds of check of one's own. A failure gives exit code 1, in either of these ways:

incql check prices.incql --plugin price_rules.py
python price_rules.py
"""

import sys
from pathlib import Path

from incql import define_check, gate, python_check, render_report, run_script


@define_check
def multiple_of(field, step):
    """Every value is a whole number of steps."""
    return field % step == 0


@python_check(elementwise=True)
def has_check_digit(barcode: str) -> bool:
    """The digits, weighted 1 and 3 in turn from the right, add up to a multiple of ten."""
    weighted = (int(digit) * (3 if n % 2 else 1) for n, digit in enumerate(reversed(barcode)))
    return barcode.isdecimal() and sum(weighted) % 10 == 0


if __name__ == "__main__":
    observations = run_script(Path(__file__).with_name("prices.incql"))
    print(render_report(observations, "text"), end="")
    sys.exit(gate(observations).exit_code)
