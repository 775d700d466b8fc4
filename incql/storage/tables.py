"""Delta tables of rules: at a path, or in the catalogue of a Spark session."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from incql.ir.errors import IncqlError
from incql.ir.locations import Location
from incql.ir.printing import shortened
from incql.readers.files import is_delta_table
from incql.storage import delta
from incql.storage.configs import DEFAULT_RUN_CONFIG, TableChecksStorageConfig
from incql.storage.dataframes import ArrowSnapshot, arrow_of
from incql.storage.errors import DatabaseError, InvalidConfigError, NotFound, UnsafeSqlQueryError
from incql.storage.locations import is_catalogue_name, is_table_location
from incql.storage.rows import Snapshot, TableStore
from incql.storage.rule_sets import RuleSet


def _literal(text: str) -> str:
    """Spark reads quotes, backslashes and `${…}` inside a literal, so none is written bare."""

    def escaped(match: re.Match[str]) -> str:
        units = match[0].encode("utf-16-be").hex()
        return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))

    return "'" + re.sub("[^A-Za-z0-9_]", escaped, text) + "'"


@contextmanager
def _calling_spark(name: str) -> Iterator[None]:
    try:
        yield
    except IncqlError:
        raise
    except Exception as error:  # PySpark, Py4J and gRPC each have their own kinds.
        reason = shortened(" ".join(str(error).split()), 300)
        raise DatabaseError(f"the table {name}: {reason}") from error


class _CatalogueTable:
    def __init__(self, spark: Any, config: TableChecksStorageConfig) -> None:
        self._spark = spark
        self._config = config
        self._name = config.location
        self.exists = bool(spark.catalog.tableExists(self._name))

    def snapshot(self) -> ArrowSnapshot:
        rows = None
        if self.exists:
            self._spark.catalog.refreshTable(self._name)
            rows = self._spark.table(self._name).toArrow()
        return ArrowSnapshot(rows, self._name, self._config.run_config_name)

    def _is_delta(self) -> bool:
        if not self.exists:
            # Listed, because a managed cluster refuses to `get` some settings.
            settings = dict(self._spark.sql("SET").select("key", "value").collect())
            keys = ("spark.sql.extensions", "spark.sql.sources.default")
            return any("delta" in settings.get(key, "").lower() for key in keys)
        facts = self._spark.sql(f"DESCRIBE TABLE EXTENDED {self._name}").collect()
        return any(fact[0] == "Provider" and fact[1].lower() == "delta" for fact in facts)

    def save(self, rules: RuleSet) -> None:
        if not (rows := self.snapshot().rows_to_save(rules)):
            return
        frame = self._spark.createDataFrame(arrow_of(rows)).coalesce(1)
        name = self._config.run_config_name
        overwrites = self._config.mode == "overwrite" and self.exists
        of_run_config = f"run_config_name = {_literal(name)}"
        if self._is_delta():
            writer = frame.write.format("delta").option("mergeSchema", "true")
            if overwrites:
                unnamed = " OR run_config_name IS NULL" if name == DEFAULT_RUN_CONFIG else ""
                writer = writer.option("replaceWhere", of_run_config + unnamed)
            writer.mode("overwrite" if overwrites else "append").saveAsTable(self._name)
        elif not self.exists:
            frame.write.partitionBy("run_config_name").saveAsTable(self._name)
        else:
            # Other formats ignore replaceWhere and would replace every run config's rows.
            self._insert(frame, of_run_config if overwrites else None)

    def _insert(self, frame: Any, replaced_partition: str | None) -> None:
        present = self._spark.table(self._name).columns
        added = [f"`{name}` {kind}" for name, kind in frame.dtypes if name not in present]
        if added:
            self._spark.sql(f"ALTER TABLE {self._name} ADD COLUMNS ({', '.join(added)})")
        target = f"INTO {self._name}"
        if replaced_partition is not None:
            target = f"OVERWRITE {self._name} PARTITION ({replaced_partition})"
            frame = frame.drop("run_config_name")
        columns = ", ".join(f"`{name}`" for name in frame.columns)
        self._spark.sql(f"INSERT {target} ({columns}) SELECT * FROM {{rules}}", rules=frame)


class TableChecksStorageHandler(TableStore[TableChecksStorageConfig]):
    """A Delta table at a path, or a table in the catalogue of a Spark session."""

    def __init__(self, ws: Any = None, spark: Any = None) -> None:
        """Without `spark`, a catalogue table uses the active session. `ws` is not needed."""
        self._spark = spark

    def _session_for(self, location: str) -> Any:
        """The Spark session where the location is a catalogue's table, and None for a path."""
        if is_delta_table(location) or location.endswith(".delta"):
            return None
        if self._spark is not None and is_catalogue_name(location):
            return self._spark
        if not is_table_location(location):
            if self._spark is not None and "." in location and not re.search(r"[/\\]", location):
                raise UnsafeSqlQueryError(
                    f"`{Location(location).shown}` is no path and no table's name"
                )
            return None
        loaded = sys.modules.get("pyspark.sql")
        if (active := loaded and loaded.SparkSession.getActiveSession()) is None:
            raise InvalidConfigError(
                f"{location} names a catalogue table, which needs a Spark session: give spark= or "
                "--engine spark, "
                f"or write ./{location} for a folder"
            )
        return active

    @contextmanager
    def _snapshot(self, config: TableChecksStorageConfig) -> Iterator[Snapshot]:
        if (spark := self._session_for(config.location)) is None:
            yield delta.snapshot(config)
            return
        with _calling_spark(config.location):
            table = _CatalogueTable(spark, config)
            if not table.exists:
                raise NotFound(f"the table {config.location} does not exist")
            yield table.snapshot()

    def _write(self, rules: RuleSet, config: TableChecksStorageConfig) -> None:
        if (spark := self._session_for(config.location)) is None:
            delta.save(rules, config)
            return
        with _calling_spark(config.location):
            _CatalogueTable(spark, config).save(rules)
