"""The settings that fix what Spark SQL means, held for one query and then put back.

Where a session does not let them be read or set, its behaviour chooses the dialect instead.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from incql.engines.protocol import Rows
from incql.sql.dialect import Dialect
from incql.sql.dialects import spark_unset
from incql.sql.dialects.spark import SPARK

SUBSTITUTES = "spark.sql.variable.substitute"
_SETTINGS = {
    # An overflow raises instead of wrapping around or giving null.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    SUBSTITUTES: "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
    # Each step of a long formula is a subquery, and takes two of these rounds.
    "spark.sql.analyzer.maxIterations": "2000",
    # Else a wide decimal is rounded to make room.
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "true",
}
# Each is true where the setting has the value above. No spelling makes up for the last three.
_TESTS = {
    "spark.sql.ansi.enabled": "typeof(coalesce(1, '1')) = 'bigint'",
    "spark.sql.session.timeZone": "current_timezone() IN ('UTC', 'Etc/UTC', 'GMT', 'Z', '+00:00')",
    "spark.sql.parser.escapedStringLiterals": r"length('\\') = 1",
    "spark.sql.legacy.interval.enabled": "typeof(now() - now()) = 'interval day to second'",
    "spark.sql.legacy.statisticalAggregate": "stddev_samp(1D) IS NULL",
}
_LOCK = threading.Lock()
# For each Spark session by its id: how many of our queries run, and what the first one changed.
_running: Counter[int] = Counter()
_before: dict[int, dict[str, str | None]] = {}


@contextmanager
def exact_settings(spark: Any, locked: set[str]) -> Iterator[None]:
    """It adds to `locked` each setting that the session refuses, and asks for none of those."""
    from pyspark.errors import PySparkException

    conf, key = spark.conf, id(spark)
    try:
        with _LOCK:
            _running[key] += 1
            before = _before.setdefault(key, {})
            for name in _SETTINGS.keys() - locked:
                try:
                    if conf.get(name) != _SETTINGS[name]:
                        old = conf.get(name, None)
                        conf.set(name, _SETTINGS[name])
                        before[name] = old
                except PySparkException:
                    locked.add(name)
        yield
    finally:
        with _LOCK:
            _running[key] -= 1
            if not _running[key]:
                del _running[key]
                for name, old in _before.pop(key).items():
                    conf.unset(name) if old is None else conf.set(name, old)


def dialect_under(locked: Collection[str], fetch: Callable[[str], Rows]) -> Dialect:
    """The SQL that means the same whatever the `locked` settings are."""
    if not locked:
        return SPARK
    [truths] = fetch(f"SELECT {', '.join(_TESTS.values())}")
    has_ansi, is_in_utc, *others = truths
    for name, holds in zip(list(_TESTS)[2:], others, strict=True):
        if not holds:
            raise SPARK.refusal(f"it needs {name}={_SETTINGS[name]}, which cannot be set here")
    dialect = SPARK if has_ansi else spark_unset.without_ansi(SPARK)
    dialect = dialect if is_in_utc else spark_unset.in_any_zone(dialect)
    may_round = any("decimal" in name for name in locked)
    return spark_unset.with_lossy_decimals(dialect) if may_round else dialect
