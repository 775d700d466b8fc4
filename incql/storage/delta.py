"""A Delta table of rules at a path, through deltalake."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from incql.ir.errors import IncqlError
from incql.ir.extras import import_extra
from incql.ir.locations import Location
from incql.readers.files import is_delta_table
from incql.storage.configs import DEFAULT_RUN_CONFIG, TableChecksStorageConfig
from incql.storage.dataframes import ArrowSnapshot, arrow_of
from incql.storage.errors import InvalidConfigError, NotFound, OperationalError
from incql.storage.rule_sets import RuleSet

_PATIENCE_SECONDS = 120


@contextmanager
def _deltalake(location: str) -> Iterator[Any]:
    deltalake = import_extra("deltalake", "delta", "a Delta table of rules")
    try:
        yield deltalake
    except IncqlError:
        raise
    except Exception as error:  # deltalake raises plain Exceptions too.
        reason = Location(location).hidden_in(str(error))
        raise OperationalError(f"the Delta table {Location(location).shown}: {reason}") from None


def _open(deltalake: Any, config: TableChecksStorageConfig) -> tuple[Any, ArrowSnapshot]:
    """The table, or None where there is none yet, and its rows."""
    import pyarrow as pa

    table = None
    if Location(config.location).scheme or is_delta_table(config.location):
        try:
            table = deltalake.DeltaTable(config.location)
        except deltalake.exceptions.TableNotFoundError:
            table = None
    rows = None if table is None else pa.table(table.scan())
    return table, ArrowSnapshot(rows, Location(config.location).shown, config.run_config_name)


def snapshot(config: TableChecksStorageConfig) -> ArrowSnapshot:
    with _deltalake(config.location) as deltalake:
        table, rows = _open(deltalake, config)
    if table is None:
        raise NotFound(f"there is no Delta table at {Location(config.location).shown}")
    return rows


def _refuse_other_content(path: str) -> None:
    if Location(path).scheme or not os.path.exists(path):
        return
    # Another writer's first save, or a killed one, leaves data files before any log.
    is_free = os.path.isdir(path) and all(
        n.startswith(("part-", "_", ".")) for n in os.listdir(path)
    )
    if not is_free and not is_delta_table(path):
        raise InvalidConfigError(f"{path} exists, and is no Delta table")


def _rows_of_run_config(name: str) -> str:
    named = "run_config_name = '{}'".format(name.replace("'", "''"))
    return f"{named} OR run_config_name IS NULL" if name == DEFAULT_RUN_CONFIG else named


def save(rules: RuleSet, config: TableChecksStorageConfig) -> None:
    """One commit on the version that was read. A writer that loses the race starts again."""
    _refuse_other_content(config.location)
    give_up = time.monotonic() + _PATIENCE_SECONDS
    with _deltalake(config.location) as deltalake:
        while True:
            table, present = _open(deltalake, config)
            if not (rows := present.rows_to_save(rules)):
                return
            settings = {"mode": "error"} if table is None else _settings(table, config)
            try:
                deltalake.write_deltalake(
                    config.location if table is None else table,
                    arrow_of(rows),
                    commit_properties=deltalake.CommitProperties(max_commit_retries=0),
                    **settings,
                )
                return
            except deltalake.exceptions.DeltaError as error:
                has_lost = isinstance(error, deltalake.exceptions.CommitFailedError) or (
                    table is None and _open(deltalake, config)[0] is not None
                )
                if not has_lost or time.monotonic() > give_up:
                    raise
            time.sleep(random.uniform(0, 0.2))


def _settings(table: Any, config: TableChecksStorageConfig) -> dict[str, str]:
    settings = {"mode": config.mode, "schema_mode": "merge"}
    columns = [column.name for column in table.schema().fields]
    if config.mode == "overwrite" and "run_config_name" in columns:
        settings["predicate"] = _rows_of_run_config(config.run_config_name)
    elif config.run_config_name != DEFAULT_RUN_CONFIG:
        settings["mode"] = "append"  # The table has no rows of this run config to replace.
    return settings
