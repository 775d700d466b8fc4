"""The flags that make a session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from incql.cli.console import progress
from incql.cli.flags import Flags, given
from incql.cli.reader_flags import file_of
from incql.ir.errors import DeclarationError

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

SESSION_FLAGS = (
    click.option(
        "--engine",
        metavar="ENGINE",
        help="duckdb (the default), spark, or an sc:// or postgresql:// URL.",
    ),
    click.option("--master", metavar="URL", help="With --engine spark, the cluster's master."),
    click.option("--now", metavar="TIME", help="The instant that now() gives."),
    click.option(
        "--timezone", metavar="ZONE", help="The zone of times with no offset. Default: UTC."
    ),
    click.option(
        "--max-reports", type=int, metavar="N", help="Addresses for each check. Default: 10."
    ),
    click.option("--redact", is_flag=True, help="Show no cell's value, anywhere."),
    click.option("--timeout", metavar="SECONDS", help='Stop after this long; also "5m".'),
    click.option(
        "--no-optimize", "optimize", flag_value=False, default=True, help="Plan with no rewrites."
    ),
    click.option("--threads", type=int, metavar="N", help="The engine's threads."),
    click.option("--memory-limit", metavar="SIZE", help="The engine's memory, such as 2GB."),
    click.option(
        "--debug", is_flag=True, expose_value=False, help="Show a traceback with an error."
    ),
)
_OPTIONS = (
    "engine",
    "master",
    "now",
    "timezone",
    "max_reports",
    "redact",
    "timeout",
    "threads",
    "memory_limit",
    "optimize",
)
_QUOTED_NAME = r'"[^"]*"|`[^`]*`'
_FILE_ENDING = r"(?i)\.(csv|tsv|txt|json|jsonl|ndjson|parquet|pq|gz|xlsx)$"


@contextmanager
def session_of(flags: Flags) -> Iterator[Session]:
    """The session that the flags ask for, which shows its progress on standard error."""
    from incql.session.session import Session

    with Session(**given(flags, _OPTIONS)) as session, progress() as tell:
        session._progress = tell
        yield session


def relation_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    """The relation that an argument of the command line names."""
    if location.lower().startswith(("postgresql://", "postgres://", "sc://")):
        # Every report would name the relation by it, password and all.
        raise DeclarationError("give an engine's URL to --engine, and a table's name as the data")
    return (
        session.table(location) if _is_table(location, flags) else file_of(session, location, flags)
    )


def _is_table(location: str, flags: Flags) -> bool:
    """A database has only tables. On Spark, whatever does not look like a path is one."""
    engine = flags.get("engine") or "duckdb"
    bare = re.sub(_QUOTED_NAME, "name", location)
    if engine == "duckdb" or os.path.isfile(location) or re.search(r"[/\\*]", bare):
        return False
    is_path = os.path.exists(location) or re.search(_FILE_ENDING, bare)
    return engine.startswith("postgres") or not is_path
