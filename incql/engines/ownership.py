"""Refusing a relation that belongs to another engine than the session's."""

from __future__ import annotations

from incql.ir.catalog import CatalogTable
from incql.ir.errors import SourceError
from incql.ir.sources import InMemoryTable, Source

DUCKDB_NAME, SPARK_NAME = "DuckDB", "Spark"


def is_spark_object(value: object) -> bool:
    return any(each.__module__.startswith("pyspark.") for each in type(value).__mro__)


def owner_of(source: Source) -> str | None:
    """The one engine that can read it, if it says."""
    if isinstance(source, InMemoryTable) and is_spark_object(source.table):
        return SPARK_NAME
    return source.engine if isinstance(source, CatalogTable) else None


def foreign_source(source: Source, engine: str, advice: str) -> SourceError:
    owner = owner_of(source)
    whose = f"belongs to {owner}" if owner else "is outside that engine"
    return SourceError(
        f"this session runs on {engine}, and {source.label} {whose}. "
        f"All the relations of a check must be on one engine: {advice}",
        code="engine.mixed",
    )


def refuse_foreign(source: Source, engine: str) -> None:
    if owner_of(source) not in (None, engine):
        raise foreign_source(source, engine, "give Session(engine=…) the one that has them")
