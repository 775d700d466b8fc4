"""Reading JSON Lines on Spark. Each value is taken as text, and typed like a cell of CSV."""

from __future__ import annotations

import json
from contextlib import suppress

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.engines.spark.link import Link
from incql.engines.spark.paths import (
    ON_DUCKDB,
    SparkFiles,
    literal,
    refusal,
)
from incql.engines.spark.text import TextFiles
from incql.ir.errors import SourceError
from incql.ir.limits import MAX_COLUMNS
from incql.ir.tables import Description
from incql.readers.json.shapes import of_variant_schema, with_shapes
from incql.sql.dialects.spark_lists import IS_ONE_VALUE

_IS_ROW = r"rlike(record, '\\S')"
_MEMBERS = "try_cast(try_parse_json(record) AS MAP<STRING, VARIANT>)"


def describe_json_lines(link: Link, files: SparkFiles, context: ReadContext) -> Description:
    text, label = TextFiles(link, files, context), files.source.label
    head = [line.strip() for line in text.head() if line.strip()]
    if head and (head[0].startswith("[") or head[0] == "{"):
        raise refusal(f"{label}, since it does not have one JSON object a line", ON_DUCKDB)
    text.cut()
    is_bad = f"{_IS_ROW} AND ({_MEMBERS} IS NULL OR NOT {IS_ONE_VALUE.format('record')})"
    text.counted(is_bad, "it is no JSON object with distinct keys")
    is_text = "rlike(schema_of_variant(value), '^(STRING|VOID|OBJECT|ARRAY)')"
    is_nested = "rlike(schema_of_variant(value), '^(OBJECT|ARRAY)')"
    keys = text.fetch(
        f"SELECT key, bool_and({is_text}), bool_or({is_nested}), "
        f"schema_of_variant_agg(value) FROM (SELECT explode({_MEMBERS}) "
        f"FROM {text.records} WHERE {_IS_ROW}) GROUP BY key ORDER BY key LIMIT {MAX_COLUMNS + 1}"
    )
    are_strings = {row[0]: row[1] for row in keys}
    if not are_strings:
        raise SourceError(f"{label} is empty: no record has a key", code="source.empty")
    # Spark forgets the order of keys, so the first lines give it.
    seen: list[str] = []
    for line in head:
        with suppress(ValueError, RecursionError):
            seen += (key for key in json.loads(line) if key in are_strings)
    cells = {key: f"CAST(parsed[{literal(key)}] AS STRING)" for key in (*seen, *are_strings)}
    strings = {key for key, is_string in are_strings.items() if is_string}
    described = text.described(_MEMBERS, cells, _IS_ROW, strings=strings)
    shapes = {row[0]: of_variant_schema(row[3]) for row in keys if row[2]}
    return described.then(
        lambda table: evolve(
            with_shapes(table, shapes), detected={"format": "json", **table.detected}
        )
    )
