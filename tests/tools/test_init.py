import os
from pathlib import Path

import pytest

from incql.storage.installation import load_run_config

DATA = 'raw/my "orders".csv'


@pytest.fixture(autouse=True)
def data(incql_command):
    Path("raw").mkdir()
    Path(DATA).write_text("id,status\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(60)))


def test_the_starter_passes_is_tidy_and_has_teeth(incql_command):
    assert incql_command("init", DATA).code == 0
    config = load_run_config()
    assert (config.input, config.checks_location) == (DATA, "my_orders.incql")
    assert incql_command("check").code == 0
    assert incql_command("lint").code == 0
    assert incql_command("fmt", "--check", ".").code == 0
    Path(DATA).write_text(Path(DATA).read_text() + "1,\n")
    assert incql_command("check").code == 1
    Path(DATA).write_text("id,state\n1,a\n")
    assert "no column `status`" in incql_command("lint").out


@pytest.mark.parametrize("existing", ["incql.toml", "my_orders.incql"])
def test_it_overwrites_nothing(incql_command, existing):
    Path(existing).write_text("mine")
    done = incql_command("init", DATA)
    assert done.code == 2 and f"{existing} exists already" in done.err
    assert (sorted(os.listdir()), Path(existing).read_text()) == ([existing, "raw"], "mine")


@pytest.mark.parametrize("location", ["absent.csv", "-"])
def test_unreadable_data_leaves_nothing(incql_command, location):
    assert incql_command("init", location).code == 2
    assert os.listdir() == ["raw"]
