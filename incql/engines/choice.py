"""Starting the engine that a session asks for."""

from __future__ import annotations

from incql.engines.protocol import Engine


def start_engine(*, threads: int | None, memory_limit: str | None) -> Engine:
    from incql.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(threads=threads, memory_limit=memory_limit)
