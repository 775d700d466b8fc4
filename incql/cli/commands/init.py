"""`incql init`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from incql.cli.console import say, show
from incql.cli.flags import DEBUG_FLAG
from incql.cli.option_flags import flag_of
from incql.cli.session_flags import session_of
from incql.engines.registry import engine_kind
from incql.ir.locations import Location
from incql.runtime.options import OPTIONS
from incql.runtime.table_names import names_a_table

if TYPE_CHECKING:
    from incql.session.session import Session

_ADVICE = "with rules that hold today; edit them into what must hold"


@click.command("init")
@click.argument("data", required=False)
@flag_of(OPTIONS["engine"])
@flag_of(OPTIONS["max_fetch"])
@click.option("--redact", is_flag=True, help="Put no cell's value in the suite.")
@DEBUG_FLAG
def command(data: str | None, **flags: Any) -> int:
    """Write a starter suite and incql.toml for a file or a schema.

    DATA is a file. With a database as --engine it is a schema, by default the usual one, and each
    table gets a suite. All goes in the working folder. If any of it exists, nothing is written.
    """
    from incql.report.wording import log_text

    engine = flags["engine"]
    is_schema = engine_kind(engine).has_tables and (data is None or names_a_table(data, engine))
    if data is None and not is_schema:
        raise click.UsageError("give DATA, or a database with --engine")
    with session_of(flags) as session:
        lines = _of_a_schema(session, engine, data) if is_schema else _of_a_file(session, str(data))
    show(log_text(lines))
    return 0


def _of_a_file(session: Session, data: str) -> list[str]:
    from incql.session.starting import start_project

    suite, settings = start_project(session, data)
    return [f"wrote {suite}, {_ADVICE}", f"wrote {settings}", "next: incql check"]


def _of_a_schema(session: Session, engine: str, schema: str | None) -> list[str]:
    from incql.session.starting import ENGINE_VARIABLE, start_database_project

    (tables, *suites, settings), left_out = start_database_project(session, engine, schema)
    for reason in left_out:
        say(f"left out {reason}")
    first = f"set {ENGINE_VARIABLE} to the URL, then " if Location(engine).passwords else ""
    return [
        f"wrote {tables}",
        *(f"wrote {suite}" for suite in suites),
        f"wrote {settings}, {_ADVICE}",
        f"next: {first}incql check",
    ]
