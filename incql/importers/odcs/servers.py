"""The server of a contract: where its objects are, and which SQL it speaks."""

from __future__ import annotations

import os
import re
from glob import glob

from incql.importers.entries import Entry
from incql.importers.rule_file import RuleFile, Table
from incql.importers.scalars import as_text
from incql.ir.catalog import CatalogTable
from incql.ir.errors import DeclarationError, UnsupportedError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean
from incql.sql import rewriting
from incql.sql.parse import DIALECTS

_DIALECTS = {
    "postgresql": "postgres",
    "dataframe": "spark",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "synapse": "tsql",
    "impala": "hive",
    # datacontract-cli copies its rows into DuckDB.
    "mysql": "duckdb",
}
_TEXT_FORMATS = ("csv", "json", "xlsx", "xml")
_OF_FILES = ("local", "s3", "gcs", "azure", "sftp", "api", "kafka", "kinesis", "pubsub", "custom")
_READ_FORMATS = ("csv", "json", "parquet", "delta", "xlsx")
# Those whose names of types are the ones that our engines report.
_OF_OUR_ENGINES = ("postgres", "databricks", "trino")
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def with_variables(file: RuleFile, text: str) -> str:
    return _VARIABLE.sub(lambda found: str(file.parameter(found[1], found[2])), text)


class Server:
    """The first of the contract, or the one that `--param server=NAME` chooses."""

    def __init__(self, root: Entry, file: RuleFile) -> None:
        self._file = file
        listed = [(each.get("server", as_text, ""), each) for each in root.children("servers")]
        self._entry = Entry({})
        if listed:
            name, names = str(file.parameter("server", listed[0][0])), [n for n, _ in listed]
            if name not in names:
                hint = did_you_mean(name, names) or f"it has {', '.join(names)}"
                raise DeclarationError(f"the contract has no server `{name}`", hint=hint)
            self._entry = listed[names.index(name)][1]
        self._type = self._entry.get("type", as_text, "").lower()
        self.format = self._entry.get("format", as_text, "").lower()
        named = _DIALECTS.get(self._type, self._type)
        # That of the contract's SQL, and that of the SQL which is run.
        self.written_dialect = named if named and rewriting.is_dialect(named) else "duckdb"
        is_ours = self.written_dialect in (*DIALECTS, *_OF_OUR_ENGINES)
        self.dialect = self.written_dialect if is_ours else "duckdb"
        self.is_text = self.format in _TEXT_FORMATS
        self.stores_types = bool(listed) and not self.is_text
        self.is_our_engine = named in _OF_OUR_ENGINES

    def setting(self, key: str) -> str | None:
        """None too where it needs a variable that has no value: the data must then be given."""
        try:
            return with_variables(self._file, self._entry.get(key, as_text, "")) or None
        except UnsupportedError:
            return None

    def _path(self, written: str) -> str:
        """As the tool has it, from the working folder; if nothing is there, from the contract's."""
        beside = os.path.join(os.path.dirname(self._file.path), written)
        return os.path.normpath(written if glob(written) or not glob(beside) else beside)

    def table(self, name: str, physical_name: str | None) -> Table:
        """A server elsewhere is never called: its data is named by the user, or not read."""
        stored = physical_name or name
        path = self.setting({"local": "path", "duckdb": "database"}.get(self._type, ""))
        if path and Location(path).is_local and path != ":memory:":
            if self._type == "duckdb":
                return Table(name, "read", self._path(path), {"table": stored})
            if self.format in _READ_FORMATS or not self.format:
                path = self._path(path.replace("{model}", name))
                return Table(name, "read", path, self._options(path, physical_name))
        if self._type in _OF_FILES and self.format == "csv":
            return Table(name, "read", None, self._options("", physical_name))
        if self._type in _OF_FILES:
            return Table(name)
        levels = ("catalog", "schema") if self.is_our_engine else ("schema",)
        above = [] if "." in stored else list(filter(None, map(self.setting, levels)))
        location = CatalogTable.of([*above, *stored.split(".")]).name
        return Table(name, location=None if location == name else location)

    def _options(self, path: str, physical_name: str | None) -> dict[str, object]:
        options: dict[str, object] = {}
        if self.is_text:
            options["null_values"] = []
        if self.format in ("csv", "json") and (encoding := self.setting("encoding")):
            options["encoding"] = encoding
        if self.format == "xlsx" and physical_name:
            options["sheet"] = physical_name
        if self.format != "delta" and (os.path.isdir(path) or re.search("[*=]", path)):
            options["hive_partitioning"] = True
        return options
