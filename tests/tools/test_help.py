import pkgutil
import re

import pytest

from incql.cli import commands


def test_the_help_fits_a_screen_and_lists_every_command(incql_command):
    text = incql_command("--help").out
    lines = text.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    for module in pkgutil.iter_modules(commands.__path__):
        assert re.search(rf"^.{{7}}{module.name} +[A-Z]", text, re.MULTILINE)


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(commands.__path__)])
def test_a_commands_common_flags_fit_a_screen(name, incql_command):
    short, whole = (incql_command(name, flag).out.splitlines() for flag in ("-h", "--help"))
    assert len(short) <= 24 and max(map(len, short)) <= 80
    assert whole[: len(short) - 1] == short[:-1]


def test_the_other_flags_are_under_their_topics(incql_command):
    sections = incql_command("check", "--help").out.split("\n\n")
    topics = {flag: s.partition(":")[0] for s in sections for flag in re.findall(r"\n  (--\S+)", s)}
    assert (topics["--output"], topics["--period"]) == ("Common", "The history")
    assert topics["--delimiter"].startswith("Reading")
