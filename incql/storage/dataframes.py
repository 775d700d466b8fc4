"""Rule sets as Arrow tables and Spark DataFrames, with the columns that DQX's tables have."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from incql.frame.column import kind_of
from incql.importers.faults import EmptyRuleSetError
from incql.storage.configs import DEFAULT_RUN_CONFIG
from incql.storage.dictionaries import Check
from incql.storage.errors import InvalidConfigError
from incql.storage.rows import (
    SAVE_COLUMNS,
    Row,
    Save,
    Snapshot,
    from_json,
    in_utc,
    is_plain_text,
    refuse_other_table,
    rows_of,
)
from incql.storage.rule_sets import RuleSet


def _schema() -> Any:
    import pyarrow as pa

    text = pa.string()
    texts = pa.map_(text, text)
    call = pa.struct({"function": text, "for_each_column": pa.list_(text), "arguments": texts})
    return pa.schema(
        {
            "name": text,
            "criticality": text,
            "check": call,
            "filter": text,
            "run_config_name": text,
            "user_metadata": texts,
            "created_at": pa.timestamp("us", "UTC"),
            "rule_fingerprint": text,
            "rule_set_fingerprint": text,
            "save_id": text,
            "rule_position": pa.int32(),
            "rule_count": pa.int32(),
            "rule_options": text,
            "message_expr": text,
        }
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else _json(value)


def _metadata_text(value: object) -> str:
    """DQX reads it as JSON where it can."""
    return value if is_plain_text(value) else _json(value)


def arrow_of(rows: Iterable[Row]) -> Any:
    import pyarrow as pa

    def typed(row: Row) -> Row:
        call, metadata = row["check"], row["user_metadata"]
        check = {
            "function": call["function"],
            "for_each_column": list(map(_as_text, call.get("for_each_column") or [])),
            "arguments": [(k, _json(v)) for k, v in (call.get("arguments") or {}).items()],
        }
        pairs = None if metadata is None else [(k, _metadata_text(v)) for k, v in metadata.items()]
        return {**row, "check": check, "user_metadata": pairs}

    return pa.Table.from_pylist([typed(row) for row in rows], _schema())


def _as_map(cell: Any) -> Any:
    """A map, a struct or JSON text as a dictionary. Anything else is left for validation."""
    cell = from_json(cell)
    if isinstance(cell, dict):
        return {key: value for key, value in cell.items() if value is not None}
    is_map = isinstance(cell, list) and all(isinstance(pair, tuple) for pair in cell)
    return dict(cell) if is_map else cell


def _untyped(row: Row) -> Row:
    call = _as_map(row["check"])
    if isinstance(call, dict) and isinstance(given := call.get("arguments"), list):
        arguments = _as_map(given)
        if isinstance(arguments, dict):
            call["arguments"] = {key: from_json(value) for key, value in arguments.items()}
    elif isinstance(call, dict) and "arguments" in call:
        call["arguments"] = _as_map(call["arguments"])
    metadata = _as_map(row.get("user_metadata"))
    # In a row of ours, `rule_options` has whatever is not plain text.
    if isinstance(row.get("user_metadata"), list) and row.get("save_id") is None:
        metadata = {key: from_json(value) for key, value in metadata.items()}
    return {**row, "check": call, "user_metadata": metadata}


class ArrowSnapshot(Snapshot):
    def __init__(self, table: Any, place: str, run_config_name: str) -> None:
        """With None for `table`, one that does not exist yet."""
        super().__init__(place, run_config_name)
        self._table = _schema().empty_table() if table is None else table
        refuse_other_table(self._table.column_names, place)
        self._names = [name or DEFAULT_RUN_CONFIG for name in self._cells("run_config_name")]
        self._places: dict[tuple[Any, ...], list[int]] = {}
        for index, key in enumerate(zip(*map(self._cells, SAVE_COLUMNS), strict=True)):
            if self._names[index] == run_config_name:
                self._places.setdefault(key, []).append(index)

    def _cells(self, column: str) -> list[Any]:
        table = self._table
        return table[column].to_pylist() if column in table.column_names else [None] * len(table)

    def _saves(self) -> Iterable[Save]:
        return [Save(a, b, c, len(places)) for (a, b, c), places in self._places.items()]

    def _rows(self, save: Save) -> list[Row]:
        places = self._places[save.created_at, save.rule_set_fingerprint, save.save_id]
        # Arrow cannot `take` from the string views that Delta gives.
        wanted, first = set(places), places[0]
        span = self._table.slice(first, places[-1] + 1 - first).to_pylist()
        return [_untyped(row) for index, row in enumerate(span, first) if index in wanted]

    def _run_config_names(self) -> Iterable[str]:
        return set(self._names)


class DataFrameConverter:
    """Between dictionaries and a table with one row for each rule."""

    @staticmethod
    def from_dataframe(
        df: Any, run_config_name: str = DEFAULT_RUN_CONFIG, rule_set_fingerprint: str | None = None
    ) -> list[Check]:
        """The latest set in an Arrow table or Spark DataFrame, or the one asked for."""
        import pyarrow as pa

        place = "the DataFrame"
        try:
            table = df.toArrow() if hasattr(df, "toArrow") else pa.table(df)
        except (TypeError, ValueError) as error:
            raise InvalidConfigError(f"expected a DataFrame, not {kind_of(df)}") from error
        if not len(table):
            raise EmptyRuleSetError(place)
        checks = ArrowSnapshot(table, place, run_config_name).checks(rule_set_fingerprint)
        return RuleSet(checks).checks

    @staticmethod
    def to_dataframe(
        spark: Any,
        checks: Iterable[Mapping[str, Any]],
        run_config_name: str = DEFAULT_RUN_CONFIG,
        rule_set_fingerprint: str | None = None,
        created_at: datetime | None = None,
    ) -> Any:
        """A DataFrame of the Spark session, or with None for `spark` an Arrow table."""
        if not isinstance(created_at, datetime | None):
            raise InvalidConfigError(f"`created_at` must be a datetime, not {kind_of(created_at)}")
        rows = rows_of(RuleSet(checks), run_config_name, in_utc(created_at or datetime.now(UTC)))
        if rule_set_fingerprint is not None:
            rows = [row | {"rule_set_fingerprint": rule_set_fingerprint} for row in rows]
        return arrow_of(rows) if spark is None else spark.createDataFrame(arrow_of(rows))
