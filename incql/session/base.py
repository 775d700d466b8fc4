"""What every part of a session shares: its options, its engine, and one run at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, Self

from attrs import evolve

from incql.engines.choice import choose_engine
from incql.engines.protocol import Engine
from incql.runtime.options import Options
from incql.runtime.run import Run, running


class SessionBase:
    def __init__(
        self,
        *,
        engine: Any = None,
        master: str | None = None,
        now: datetime | str | None = None,
        timezone: str = "UTC",
        max_reports: int = 10,
        threads: int | None = None,
        memory_limit: str | int | None = None,
        redact: bool = False,
        max_rows: int | None = None,
        timeout: float | timedelta | str | None = None,
        optimize: bool = True,
    ) -> None:
        given: dict[str, Any] = {
            "now": now,
            "timezone": timezone,
            "max_reports": max_reports,
            "threads": threads,
            "memory_limit": memory_limit,
            "redact": redact,
            "max_rows": max_rows,
            "timeout": timeout,
            "optimize": optimize,
        }
        self._options = Options(**given)
        self._choice = choose_engine(
            engine,
            master=master,
            threads=self._options.threads,
            memory_limit=self._options.memory_limit,
        )
        self._engine: Engine | None = None
        self._lock = threading.RLock()
        self._progress: Callable[[str], None] = lambda _: None

    @classmethod
    def default(cls) -> Self:
        """A new session on DuckDB, with every option at its default."""
        return cls()

    def close(self) -> None:
        """Release the engine and its temporary folder. Using the session again starts a new one."""
        with self._lock:
            if self._engine is not None:
                self._engine.close()
                self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _run(self, **overrides: Any) -> Iterator[Run]:
        """A run under the session's options, and those of `overrides` that are not None."""
        options = evolve(self._options, **{k: v for k, v in overrides.items() if v is not None})
        with self._lock:
            if self._engine is None:
                self._engine = self._choice.start()
            with running(self._engine, options, self._progress) as run:
                yield run
