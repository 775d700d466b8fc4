"""Refusing a relation that was made by a session on another engine."""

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
    return source.owner if isinstance(source, CatalogTable) else None


def refuse_foreign(source: Source, engine: str) -> None:
    if (owner := owner_of(source)) not in (None, engine):
        raise SourceError(
            f"this session runs on {engine}, and {source.label} belongs to {owner}",
            code="engine.mixed",
            hint="give Session(engine=…) that one, or name a table with connection=",
        )
