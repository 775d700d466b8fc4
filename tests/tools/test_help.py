import pkgutil
import re

from incql.cli import commands


def test_the_help_fits_a_screen_and_lists_every_command(incql_command):
    text = incql_command("--help").out
    lines = text.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    for module in pkgutil.iter_modules(commands.__path__):
        assert re.search(rf"^.{{7}}{module.name} +[A-Z]", text, re.MULTILINE)
