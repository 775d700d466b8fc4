"""What another package needs to add an engine. The manual's "Adding an engine" shows how."""

from incql.engines.catalogs import find_table, no_such_table
from incql.engines.dbapi import DbApiEngine
from incql.engines.protocol import Engine, EngineChoice, ReadContext
from incql.engines.registry import EngineKind
from incql.ir import types
from incql.ir.catalog import CatalogTable
from incql.ir.expressions import Column
from incql.ir.relations import Table
from incql.ir.tables import Description, LoadedTable, TableColumn
from incql.sql.dialect import Dialect, Traits
from incql.sql.dialects.shared import dialect_of

__all__ = [
    "CatalogTable",
    "Column",
    "DbApiEngine",
    "Description",
    "Dialect",
    "Engine",
    "EngineChoice",
    "EngineKind",
    "LoadedTable",
    "ReadContext",
    "Table",
    "TableColumn",
    "Traits",
    "dialect_of",
    "find_table",
    "no_such_table",
    "types",
]
