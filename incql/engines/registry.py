"""The engines that a session can ask for. Choosing one connects to nothing."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from attrs import field, frozen

from incql.engines.ownership import DUCKDB_NAME, SPARK_NAME, is_spark_object
from incql.engines.protocol import EngineChoice
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.extras import import_extra

if TYPE_CHECKING:
    from incql.engines.duckdb.engine import DuckDBEngine

ENTRY_POINTS = "incql.engines"
_SCHEME = re.compile(r"([a-z][a-z0-9_]*(?:\+\w+)?)://", re.IGNORECASE)
DUCKDB_URL = "duckdb:///"
_DUCKDB_ENDINGS = (".duckdb", ".ddb", ".db")


@frozen(kw_only=True)
class EngineKind:
    """`choose` gets what the user gave, and those of the session's options that `takes` names."""

    choose: Callable[..., EngineChoice]
    takes: tuple[str, ...] = ()
    # What asks for it: the scheme of a URL, or a word, path or object that it knows for its own.
    schemes: tuple[str, ...] = ()
    owns: Callable[[object], bool] = field(default=lambda _: False)
    # Whether it gives an `Engine`. The rows of any other database move to the embedded engine.
    runs_checks: bool = True
    reads_files: bool = False
    has_tables: bool = True
    is_embedded: bool = False


def start_embedded(threads: int | None = None, memory_limit: str | None = None) -> DuckDBEngine:
    from incql.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(threads=threads, memory_limit=memory_limit)


def _duckdb(_: object, **limits: Any) -> EngineChoice:
    return EngineChoice(DUCKDB_NAME, partial(start_embedded, **limits))


def duckdb_path(engine: object) -> str | None:
    """The database file that it names, if it names one."""
    text = os.fspath(engine) if isinstance(engine, str | os.PathLike) else ""
    if text.startswith(DUCKDB_URL):
        return text.removeprefix(DUCKDB_URL)
    return text if text.lower().endswith(_DUCKDB_ENDINGS) and "://" not in text else None


def _duckdb_file(engine: object, **limits: Any) -> EngineChoice:
    from incql.engines.duckdb_catalog import DuckDBFileEngine, append_to_file

    path = duckdb_path(engine)
    if not path:
        raise DeclarationError(f"write {DUCKDB_URL}warehouse.duckdb", code="engine.url")
    title, path = f"{DUCKDB_NAME} {path}", os.path.abspath(path)
    start = partial(DuckDBFileEngine, path, title, **limits)
    return EngineChoice(title, start, append=partial(append_to_file, path))


def _duckdb_connection(connection: Any) -> EngineChoice:
    from incql.engines.duckdb_catalog import DuckDBConnectionEngine
    from incql.outputs.tables import append_to_duckdb

    title = f"the {DUCKDB_NAME} connection {id(connection):#x}"
    start = partial(DuckDBConnectionEngine, connection, title)
    return EngineChoice(title, start, append=partial(append_to_duckdb, connection))


def _postgres(url: str) -> EngineChoice:
    import_extra("psycopg", "postgres", "PostgreSQL")
    from incql.engines.postgres.engine import PostgresEngine
    from incql.engines.postgres.server import PostgresServer

    server = PostgresServer(_SCHEME.sub("postgresql://", url, count=1))
    return EngineChoice(
        str(server), partial(PostgresEngine, server), "postgres", server.append, is_in_ids=True
    )


def _trino(url: str) -> EngineChoice:
    import_extra("trino", "trino", "Trino")
    from incql.engines.trino.client import TrinoServer
    from incql.engines.trino.engine import TrinoEngine

    server = TrinoServer(url)
    return EngineChoice(server.title, partial(TrinoEngine, server), "trino")


def _spark(engine: object, master: str | None = None) -> EngineChoice:
    pyspark = import_extra("pyspark", "spark", "Spark")
    from incql.engines.spark.engine import SparkEngine
    from incql.engines.spark.link import refuse_old_spark
    from incql.engines.spark.starting import start_spark

    refuse_old_spark(pyspark.__version__, "the installed pyspark is")
    start: Callable[[], SparkEngine] = partial(SparkEngine, engine, is_ours=False)
    if isinstance(engine, str):
        remote = next((url for url in (engine, master) if url and url.startswith("sc://")), None)
        start = partial(start_spark, master=master, remote=remote)
    return EngineChoice(SPARK_NAME, start, "spark", is_in_ids=True)


def _streamed(engine: Any) -> EngineChoice:
    from incql.engines.streamed.database import StreamedDatabase
    from incql.engines.streamed.urls import Address

    address = Address(engine)
    start = partial(StreamedDatabase, address, address.engine())
    return EngineChoice(address.title, start, address.sql_dialect, address.append)


def _unusable(error: IncqlError) -> EngineChoice:
    def start() -> NoReturn:
        raise error.with_traceback(None)

    return EngineChoice("the database", start, None)


def _is_instance(module: str, name: str) -> Callable[[object], bool]:
    """An object can be of a library only if that is imported already."""
    return lambda value: isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_spark(engine: object) -> bool:
    if isinstance(engine, str):
        return engine == "spark"
    return is_spark_object(engine) and hasattr(engine, "sql")


_LIMITS = ("threads", "memory_limit")
_STREAMED = EngineKind(
    choose=_streamed,
    schemes=("sqlite", "mysql", "mariadb"),
    owns=_is_instance("sqlalchemy", "Engine"),
    runs_checks=False,
)
ENGINES = (
    EngineKind(
        choose=_duckdb,
        takes=_LIMITS,
        owns=lambda engine: engine is None or (isinstance(engine, str) and engine == "duckdb"),
        reads_files=True,
        has_tables=False,
        is_embedded=True,
    ),
    EngineKind(
        choose=_duckdb_file,
        takes=_LIMITS,
        schemes=("duckdb",),
        owns=lambda engine: duckdb_path(engine) is not None,
        reads_files=True,
        is_embedded=True,
    ),
    EngineKind(choose=_duckdb_connection, owns=_is_instance("duckdb", "DuckDBPyConnection")),
    EngineKind(choose=_spark, takes=("master",), schemes=("sc",), owns=_is_spark, reads_files=True),
    EngineKind(
        choose=_postgres,
        schemes=("postgresql", "postgres", "postgresql+psycopg", "postgresql+psycopg2"),
    ),
    EngineKind(choose=_trino, schemes=("trino",)),
    _STREAMED,
    # An error stands for a database that cannot be named yet, and stops only what needs it.
    EngineKind(choose=_unusable, owns=lambda e: isinstance(e, IncqlError), runs_checks=False),
)


def _scheme_of(engine: object) -> str | None:
    found = _SCHEME.match(engine) if isinstance(engine, str) else None
    return found[1].lower() if found else None


def is_engine_url(text: str) -> bool:
    """Whether it is plainly a database's, and no file's."""
    scheme = _scheme_of(text) or ""
    return "+" in scheme or any(scheme in kind.schemes for kind in ENGINES)


def _of_another_package(scheme: str) -> EngineKind | None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=scheme):
        what = f"the engine `{entry.value}` for {scheme}://"
        try:
            kind = entry.load()
        except Exception as error:  # Another package's import can fail in any way.
            raise IncqlError(f"{what} cannot be loaded: {error}", code="plugin.failed") from error
        if not isinstance(kind, EngineKind):
            raise IncqlError(f"{what} is no EngineKind", code="plugin.failed")
        return kind
    return None


def engine_kind(engine: object) -> EngineKind:
    """No message quotes `engine`, which may hold a password."""
    scheme = _scheme_of(engine)
    # Another package may bring a full engine for a database whose rows would else be streamed.
    for kind in ENGINES:
        if kind.owns(engine) or (scheme in kind.schemes and kind.runs_checks):
            return kind
    if scheme is not None:
        return _of_another_package(scheme) or _STREAMED
    raise DeclarationError(
        'engine must be "duckdb", "spark", a .duckdb file, a URL such as postgresql://… or '
        "sqlite:///…, a SparkSession, a DuckDB connection or a SQLAlchemy Engine"
    )


def choose_engine(engine: object, **options: object) -> EngineChoice:
    """`options` are `master`, `threads` and `memory_limit`."""
    if options.get("master") is not None and not (isinstance(engine, str) and engine == "spark"):
        raise DeclarationError('master needs the engine "spark"')
    kind = engine_kind(engine)
    return kind.choose(engine, **{name: options.get(name) for name in kind.takes})
