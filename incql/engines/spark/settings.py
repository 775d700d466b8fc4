"""The settings that fix what Spark SQL means, held for one query and then put back."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SETTINGS = {
    # An overflow raises instead of wrapping around or giving null.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
    # Else a wide decimal is rounded to make room.
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "true",
}
_LOCK = threading.Lock()
# For each Spark session by its id: how many of our queries run, and what the first one changed.
_running: Counter[int] = Counter()
_before: dict[int, dict[str, str | None]] = {}


@contextmanager
def exact_settings(spark: Any) -> Iterator[None]:
    conf, key = spark.conf, id(spark)
    try:
        with _LOCK:
            _running[key] += 1
            before = _before.setdefault(key, {})
            for name, value in _SETTINGS.items():
                if conf.get(name) != value:
                    before[name] = conf.get(name, None)
                    conf.set(name, value)
        yield
    finally:
        with _LOCK:
            _running[key] -= 1
            if not _running[key]:
                del _running[key]
                for name, old in _before.pop(key).items():
                    conf.unset(name) if old is None else conf.set(name, old)
