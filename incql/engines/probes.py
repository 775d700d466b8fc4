"""The probe of an engine, if it has one."""

from __future__ import annotations

from collections.abc import Callable

from incql.engines.protocol import Engine, Rows
from incql.plan.passes.base import Probe


def probe_of(
    engine: Engine, fetch: Callable[[str], Rows], fresh_name: Callable[[], str]
) -> Probe | None:
    if engine.name != "duckdb":
        return None
    from incql.engines.duckdb.engine import DuckDBEngine
    from incql.engines.duckdb.probe import DuckDBProbe

    assert isinstance(engine, DuckDBEngine)
    return DuckDBProbe(engine.connection, fetch, fresh_name)
