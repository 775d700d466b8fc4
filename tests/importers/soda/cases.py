"""The checks of which Soda's verdicts are kept. Each is asked of the table `t`, beside `other`."""

from pathlib import Path

HERE = Path(__file__).parent
NOW = "2026-01-05T12:00:00"
LINES = [line for line in (HERE / "cases.txt").read_text("utf-8").splitlines() if line]
# One for each line of texts.txt, in the column `s` of the table `texts`.
TEXTS = (HERE / "texts.txt").read_text("utf-8").splitlines()
_SHARED = """\
variables: {least: "2", kind: a}
filter t [some]: {where: "born < DATE '2026-01-04'"}
filter other [some]: {where: "whole > 1"}
configurations for t:
  missing values for doc: ["[1, 2.5]"]
  valid values for day: ["2026-01-05"]
  valid max for rising: 9
"""


def checks_file(lines):
    """A line is a check in YAML's flow style. One that starts with `some` has that filter."""
    filtered = [line.removeprefix("some ") for line in lines if line.startswith("some ")]
    plain = [line for line in lines if not line.startswith("some ")]
    sections = {"checks for t": plain, "checks for t [some]": filtered}
    return _SHARED + "".join(
        f"{header}:\n" + "".join(f"  - {line}\n" for line in listed)
        for header, listed in sections.items()
        if listed
    )


def format_checks(names):
    return "checks for texts:\n" + "".join(
        f"  - invalid_count(s) = 0: {{valid format: {name}, name: {name}}}\n" for name in names
    )
