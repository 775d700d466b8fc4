"""A private DuckDB connection: its settings, its errors, and what a run leaves behind."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from incql.engines.failures import one_line, overflow, query_failed
from incql.engines.protocol import Rows
from incql.ir.errors import DeclarationError, EngineError
from incql.readers.scratch import NO_SPACE, disk_full, remove_path, temporary_space

MOST_LEVELS = 5_000


def reason_of(error: Exception) -> str:
    """What follows the first paragraph is our own SQL and advice about DuckDB's options."""
    return one_line(re.split(r"\n\s*\n", str(error))[0])


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        detail = reason_of(error)
        if isinstance(error, duckdb.OutOfMemoryException):
            raise EngineError(
                "DuckDB ran out of memory; raise memory_limit", code="engine.memory"
            ) from error
        if any(os.strerror(number) in str(error) for number in NO_SPACE):
            raise disk_full(detail) from error
        if isinstance(error, duckdb.OutOfRangeException):
            raise overflow(detail) from error
        raise query_failed("DuckDB", detail) from error
    except RuntimeError as error:
        if "interrupted" not in str(error):
            raise
        raise KeyboardInterrupt from None


class Connection:
    def __init__(self, *, threads: int | None, memory_limit: str | None) -> None:
        with temporary_space():
            self.folder = Path(tempfile.mkdtemp(prefix="incql-"))
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self._config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Else an unknown table name would resolve to a Python variable of the caller.
            "python_enable_replacements": False,
            "temp_directory": str(self.folder / "spill"),
            # Each step of a relation is a few levels of subqueries, which count as depth.
            "max_expression_depth": MOST_LEVELS,
        }
        self._config |= {
            k: v for k, v in (("threads", threads), ("memory_limit", memory_limit)) if v is not None
        }
        try:
            self._connect()
        except duckdb.Error as error:
            self._remove_folder()
            raise DeclarationError(f"DuckDB refuses the session's options: {error}") from error
        # Undone when the run ends: staged tables, registered objects, temporary copies.
        self.cleanup = ExitStack()
        self._names = 0
        self._scratch_paths = 0
        # The databases that this run has attached, by their real paths.
        self.attached: dict[str, str] = {}
        # The copy of each pipe that has been read, by its path.
        self.drained: dict[str, str] = {}

    def _connect(self) -> None:
        self.db, self._is_broken = duckdb.connect(config=self._config), False
        self.fetch("SET GLOBAL TimeZone = 'UTC'")
        # In Jupyter without ipywidgets it is off already, and DuckDB refuses to set it at all.
        if self.fetch("SELECT current_setting('enable_progress_bar')") == [(True,)]:
            self.fetch("SET enable_progress_bar = false")

    def memory_and_threads(self) -> tuple[int, int]:
        [(allowed, threads)] = self.fetch(
            "SELECT parse_formatted_bytes(current_setting('memory_limit')), "
            "current_setting('threads')"
        )
        return int(allowed), int(threads)

    def scratch_path(self) -> Path:
        """A new path in the private folder, which is removed when the run ends."""
        self._scratch_paths += 1
        path = self.folder / f"copy_{self._scratch_paths}"
        self.cleanup.callback(remove_path, path)
        return path

    def fresh_name(self) -> str:
        """A name for a table of this run. Equal runs get equal names, and so equal SQL."""
        self._names += 1
        return f"source_{self._names}"

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with translated_errors():
                yield
        except KeyboardInterrupt:
            self.db.interrupt()
            raise
        except EngineError as error:
            # After one of these, DuckDB refuses every query on this database.
            fatal = duckdb.FatalException | duckdb.InternalException
            self._is_broken |= isinstance(error.__cause__, fatal)
            raise

    def fetch(self, sql: str) -> Rows:
        # Results stream, so a late error shows only when the last row is fetched.
        with self.running():
            return self.db.execute(sql).fetchall()

    @contextmanager
    def keeping_order(self) -> Iterator[None]:
        """For a scan whose rows are stored in order. DuckDB makes a join of a long `IN` list."""
        self.fetch("SET disabled_optimizers = 'in_clause'")
        try:
            yield
        finally:
            with suppress(EngineError):
                self.fetch("RESET disabled_optimizers")

    def register(self, table: object) -> str:
        name = self.fresh_name()
        with self.running():
            self.db.register(name, table)
        self.cleanup.callback(self.db.unregister, name)
        return name

    def staging_table(self) -> str:
        """The name for a temporary table, which is dropped when the run ends."""
        name = self.fresh_name()
        self.cleanup.callback(self.fetch, f"DROP TABLE IF EXISTS {name}")
        return name

    @contextmanager
    def run_scope(self) -> Iterator[None]:
        if self._is_broken:
            self.db.close()
            self._connect()
        self._names = self._scratch_paths = 0
        try:
            yield
        finally:
            with suppress(EngineError, duckdb.Error):
                self.cleanup.close()

    def close(self) -> None:
        self.db.close()
        self._remove_folder()
