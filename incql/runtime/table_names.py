"""Whether a text on the command line or in `incql.toml` names a table or a file."""

from __future__ import annotations

import os
import re
from collections.abc import Container

from incql.engines.registry import engine_kind
from incql.ir.catalog import CatalogTable
from incql.ir.locations import STANDARD_INPUT

_QUOTED_NAME = r'"[^"]*"|`[^`]*`'
_FILE_ENDING = r"(?i)\.(csv|tsv|txt|json|jsonl|ndjson|parquet|pq|gz|xlsx)$"


def of_a_connection(location: str, connections: Container[str]) -> CatalogTable | None:
    """The table that `CONNECTION:TABLE` names."""
    connection, colon, name = location.partition(":")
    is_table = colon and connection in connections and not name.startswith(("/", "\\"))
    return CatalogTable(name, connection=connection) if is_table else None


def names_a_table(location: str, engine: object, folder: str = "") -> bool:
    """Under a database, all but a file or a path does. Spark has files of its own, elsewhere."""
    kind, path = engine_kind(engine), os.path.join(folder, location)
    bare = re.sub(_QUOTED_NAME, "name", location)
    if not kind.has_tables or location == STANDARD_INPUT:
        return False
    if os.path.isfile(path) or re.search(r"[/\\*]", bare):
        return False
    looks_like_a_file = os.path.exists(path) or re.search(_FILE_ENDING, bare)
    return not (looks_like_a_file and kind.reads_files and not kind.is_embedded)
