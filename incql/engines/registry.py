"""The engines that a session can ask for. Choosing one connects to nothing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import frozen

from incql.engines.ownership import DUCKDB_NAME, SPARK_NAME, is_spark_object
from incql.engines.protocol import Engine, EngineChoice
from incql.ir.errors import DeclarationError
from incql.ir.extras import import_extra


def start_embedded(threads: int | None = None, memory_limit: str | None = None) -> Engine:
    from incql.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(threads=threads, memory_limit=memory_limit)


def _duckdb(_: object, **options: Any) -> EngineChoice:
    return EngineChoice(DUCKDB_NAME, partial(start_embedded, **options))


def _postgres(url: str) -> EngineChoice:
    import_extra("psycopg", "postgres", "PostgreSQL")
    from incql.engines.postgres.engine import PostgresEngine
    from incql.engines.postgres.snapshot import Server

    server = Server(url)
    return EngineChoice(str(server), partial(PostgresEngine, server), "postgres")


def _spark(engine: object, master: str | None = None) -> EngineChoice:
    import_extra("pyspark", "spark", "Spark")
    from incql.engines.spark.engine import SparkEngine
    from incql.engines.spark.starting import start_spark

    if not isinstance(engine, str):
        return EngineChoice(SPARK_NAME, partial(SparkEngine, engine, is_ours=False), "spark")
    remote = next((url for url in (engine, master) if url and url.startswith("sc://")), None)
    return EngineChoice(SPARK_NAME, partial(start_spark, master=master, remote=remote), "spark")


@frozen(kw_only=True)
class EngineKind:
    choose: Callable[..., EngineChoice]
    # What asks for it: a word, the start of a URL, or an object of its own library.
    word: str | None = None
    urls: tuple[str, ...] = ()
    owns: Callable[[object], bool] = lambda _: False
    reads_files: bool = True
    has_tables: bool = True


ENGINES = (
    EngineKind(choose=_duckdb, word="duckdb", has_tables=False),
    EngineKind(
        choose=_spark,
        word="spark",
        urls=("sc://",),
        owns=lambda engine: is_spark_object(engine) and hasattr(engine, "sql"),
    ),
    EngineKind(choose=_postgres, urls=("postgresql://", "postgres://"), reads_files=False),
)


def is_engine_url(text: str) -> bool:
    return any(text.lower().startswith(kind.urls) for kind in ENGINES)


def engine_kind(engine: object) -> EngineKind:
    """No message quotes `engine`, which may hold a password."""
    asked = ENGINES[0].word if engine is None else engine
    for kind in ENGINES:
        is_text = isinstance(asked, str)
        if (
            (asked == kind.word or str(asked).startswith(kind.urls))
            if is_text
            else kind.owns(asked)
        ):
            return kind
    words = ", ".join(f'"{kind.word}"' for kind in ENGINES if kind.word)
    urls = " or ".join(kind.urls[0] for kind in ENGINES if kind.urls)
    raise DeclarationError(
        f"engine must be {words}, a SparkSession, or a URL that starts with {urls}"
    )


def choose_engine(
    engine: object, *, master: str | None, threads: int | None, memory_limit: str | None
) -> EngineChoice:
    if master is not None and not (isinstance(engine, str) and engine == "spark"):
        raise DeclarationError('master needs the engine "spark"')
    kind = engine_kind(engine)
    if kind is not ENGINES[0] and (threads is not None or memory_limit is not None):
        raise DeclarationError("threads and memory_limit bound DuckDB alone, not another engine")
    given = {"master": master, "threads": threads, "memory_limit": memory_limit}
    return kind.choose(engine, **{name: v for name, v in given.items() if v is not None})
