"""The default engine, in a program that may also hold other engines' relations."""

from __future__ import annotations

from incql.engines.belonging import DUCKDB_NAME, foreign_source, refuse_foreign
from incql.engines.duckdb.engine import DuckDBEngine
from incql.engines.protocol import Opening
from incql.ir.catalog import CatalogTable
from incql.ir.sources import Source
from incql.ir.tables import OpenTable


class LocalEngine(DuckDBEngine):
    def open(self, source: Source, opening: Opening) -> OpenTable:
        refuse_foreign(source, DUCKDB_NAME)
        if isinstance(source, CatalogTable):
            advice = "table() needs Spark or PostgreSQL, which --engine or engine= chooses"
            raise foreign_source(source, DUCKDB_NAME, advice)
        return super().open(source, opening)
