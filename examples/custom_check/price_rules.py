"""A check kind of one's own, used from a block. Run it with `python price_rules.py`."""

from pathlib import Path

from incql import define_check, run_script


@define_check
def multiple_of(field, step):
    """Every value is a whole number of steps."""
    return field % step == 0


if __name__ == "__main__":
    for observation in run_script(Path(__file__).with_name("prices.incql")):
        print(observation.status, observation.assertion.name)
        for violation in observation.violations:
            print(f"  line {violation.line}: {violation.key}")
