"""The engine that a session asks for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from attrs import frozen

from incql.engines.belonging import DUCKDB_NAME, SPARK_NAME, is_spark_object
from incql.engines.protocol import Engine
from incql.ir.errors import DeclarationError
from incql.ir.extras import import_extra


@frozen(eq=False, repr=False)
class EngineChoice:
    # What messages call it. It holds no password.
    title: str
    start: Callable[[], Engine]


def start_engine(*, threads: int | None, memory_limit: str | None) -> Engine:
    from incql.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(threads=threads, memory_limit=memory_limit)


def _postgres(url: str) -> EngineChoice:
    import_extra("psycopg", "postgres", "PostgreSQL")
    from incql.engines.postgres.engine import PostgresEngine
    from incql.engines.postgres.snapshot import Server

    server = Server(url)
    return EngineChoice(str(server), partial(PostgresEngine, server))


def _spark(engine: object, master: str | None) -> EngineChoice:
    import_extra("pyspark", "spark", "Spark")
    from incql.engines.spark.engine import SparkEngine
    from incql.engines.spark.starting import start_spark

    if not isinstance(engine, str):
        return EngineChoice(SPARK_NAME, partial(SparkEngine, engine, is_ours=False))
    remote = next((url for url in (engine, master) if url and url.startswith("sc://")), None)
    return EngineChoice(SPARK_NAME, partial(start_spark, master=master, remote=remote))


def choose_engine(
    engine: object, *, master: str | None, threads: int | None, memory_limit: str | None
) -> EngineChoice:
    """It connects to nothing. No message quotes `engine`, which may hold a password."""
    text = engine if isinstance(engine, str) else ""
    if master is not None and text != "spark":
        raise DeclarationError('master needs the engine "spark"')
    if engine is None or text == "duckdb":
        start = partial(start_engine, threads=threads, memory_limit=memory_limit)
        return EngineChoice(DUCKDB_NAME, start)
    is_postgres = text.startswith(("postgresql://", "postgres://"))
    is_spark = text == "spark" or text.startswith("sc://")
    if not (is_postgres or is_spark or (is_spark_object(engine) and hasattr(engine, "sql"))):
        raise DeclarationError(
            'engine must be "duckdb", "spark", a SparkSession, or a URL that starts with '
            "sc:// or postgresql://"
        )
    if threads is not None or memory_limit is not None:
        raise DeclarationError("threads and memory_limit bound DuckDB alone, not another engine")
    return _postgres(text) if is_postgres else _spark(engine, master)
