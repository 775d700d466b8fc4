"""The flags that make a session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from incql.cli.console import progress
from incql.cli.flags import DEBUG_FLAG, Flags
from incql.cli.option_flags import flags_for, options_in
from incql.cli.reader_flags import file_of
from incql.cli.run_config import fill_from_run_config
from incql.engines.registry import engine_kind, is_engine_url
from incql.ir.errors import DeclarationError
from incql.runtime.options import Place

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

SESSION_FLAGS = (*flags_for(Place.SESSION, but=Place.CHECKS), DEBUG_FLAG)
_QUOTED_NAME = r'"[^"]*"|`[^`]*`'
_FILE_ENDING = r"(?i)\.(csv|tsv|txt|json|jsonl|ndjson|parquet|pq|gz|xlsx)$"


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
    is_table = _is_table(location, flags)
    return session.table(location) if is_table else file_of(session, location, flags)


def _is_table(location: str, flags: Flags) -> bool:
    """A database has only tables. On Spark, whatever does not look like a path is one."""
    engine = engine_kind(flags.get("engine"))
    bare = re.sub(_QUOTED_NAME, "name", location)
    if not engine.has_tables or os.path.isfile(location) or re.search(r"[/\\*]", bare):
        return False
    is_path = os.path.exists(location) or re.search(_FILE_ENDING, bare)
    return not engine.reads_files or not is_path
