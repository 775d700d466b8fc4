"""`incql init`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.flags import DEBUG_FLAG
from incql.cli.session_flags import session_of


@click.command("init")
@click.argument("data")
@click.option("--redact", is_flag=True, help="Put no cell's value in the suite.")
@DEBUG_FLAG
def command(data: str, **flags: Any) -> int:
    """Write a starter suite and an incql.toml for a data file.

    Both go in the working folder. If either exists, nothing is written.
    """
    from incql.report.wording import printable
    from incql.session.starting import start_project

    with session_of(flags) as session:
        suite, settings = start_project(session, data)
    lines = [
        f"wrote {suite}, with rules that hold today; edit them into what must hold",
        f"wrote {settings}",
        "next: incql check",
    ]
    show("".join(f"{printable(line)}\n" for line in lines))
    return 0
