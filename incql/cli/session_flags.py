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
from incql.runtime.options import GivenTo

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
SESSION_FLAGS = (*flags_for(GivenTo.SESSION, but=GivenTo.CHECKS), _CONNECTION_FLAG, DEBUG_FLAG)


@contextmanager
def session_of(flags: Flags) -> Iterator[Session]:
    """The session that the flags ask for, which shows its progress on standard error."""
    from incql.session.session import Session, runner_of

    fill_from_run_config(flags)
    with Session(**options_in(flags, GivenTo.SESSION)) as session, progress() as tell:
        runner_of(session).progress = tell
        yield session


def relation_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    """The relation that an argument of the command line names."""
    from incql.session.locations import table_at

    table = table_at(session, location)
    return file_of(session, location, flags) if table is None else table
