"""The built-in check kinds. Importing this package registers them."""

from incql.checks.catalogue import (
    conditions,
    counts,
    drift,
    history,
    imported,
    keys,
    leakage,
    order,
    pairs,
    presence,
    schema,
    text,
    values,
)

__all__ = [
    "conditions",
    "counts",
    "drift",
    "history",
    "imported",
    "keys",
    "leakage",
    "order",
    "pairs",
    "presence",
    "schema",
    "text",
    "values",
]
