"""The flags that make a session."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from incql.cli.console import progress
from incql.cli.flags import DEBUG_FLAG, Flags, split_pairs
from incql.cli.option_flags import flags_for, options_in
from incql.cli.reader_flags import file_of
from incql.cli.run_config import fill_from_run_config
from incql.engines.registry import is_engine_url
from incql.ir.errors import DeclarationError
from incql.runtime.options import Place
from incql.runtime.table_names import names_a_table, of_a_connection

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

_CONNECTION_FLAG = click.option(
    "--connection",
    "connections",
    metavar="NAME=URL",
    multiple=True,
    callback=split_pairs,
    help="Name another database, for table(…, connection=NAME) and NAME:TABLE.",
)
SESSION_FLAGS = (*flags_for(Place.SESSION, but=Place.CHECKS), _CONNECTION_FLAG, DEBUG_FLAG)


@contextmanager
def session_of(flags: Flags) -> Iterator[Session]:
    """The session that the flags ask for, which shows its progress on standard error."""
    from incql.session.session import Session, runner_of

    fill_from_run_config(flags)
    with Session(**options_in(flags, Place.SESSION)) as session, progress() as tell:
        runner_of(session).progress = tell
        yield session


def relation_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    """The relation that an argument of the command line names."""
    if is_engine_url(location):
        raise DeclarationError("give an engine's URL to --engine, and a table's name as the data")
    if table := of_a_connection(location, flags["connections"]):
        return session.table(table.name, connection=table.connection)
    is_table = names_a_table(location, flags.get("engine"))
    return session.table(location) if is_table else file_of(session, location, flags)
