"""Our use of a Spark session: its errors, its jobs, and the views that a run leaves behind."""

from __future__ import annotations

import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from incql.engines.failures import overflow, query_failed
from incql.engines.protocol import Rows
from incql.engines.spark.settings import SUBSTITUTES, dialect_under, exact_settings
from incql.ir.errors import EngineError, IncqlError, UnsupportedError
from incql.ir.printing import shortened
from incql.sql.dialect import Dialect
from incql.sql.dialects.spark import SPARK

# PySpark prints each failed query to these, with the values that it failed on.
_ERROR_LOGS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")
_CONDITION = re.compile(r"\[[A-Z]+_[A-Z_.]+\]")
_OVERFLOW = re.compile("ARITHMETIC_OVERFLOW|CAST_OVERFLOW|NUMERIC_VALUE_OUT_OF_RANGE")


def _translated(error: Exception) -> IncqlError:
    text = str(error)
    # The other lines are advice, our own SQL and a stack trace.
    lines = [line for line in text.splitlines() if line.strip()] or [type(error).__name__]
    cause = next((line for line in lines if _CONDITION.search(line)), None)
    detail = shortened((cause or " ".join(lines[:2])).split(" SQLSTATE")[0].strip(), 400)
    if "PARQUET_TYPE_ILLEGAL" in text:
        return UnsupportedError(
            "Spark cannot read a Parquet type of this file, such as times in nanoseconds",
            code="engine.unsupported",
            detail=detail,
        )
    return overflow(detail) if _OVERFLOW.search(text) else query_failed("Spark", detail)


def _is_not_sparks(record: logging.LogRecord) -> bool:
    """Py4J prints a traceback to the root logger on Ctrl-C, and when the JVM is gone."""
    return record.name not in _ERROR_LOGS and "py4j" not in record.pathname


@contextmanager
def translated_errors() -> Iterator[None]:
    from pyspark.logger import PySparkLogger

    logs = [logging.getLogger(), *map(PySparkLogger.getLogger, _ERROR_LOGS)]
    for log in logs:
        log.addFilter(_is_not_sparks)
    try:
        yield
    except IncqlError:
        raise
    except Exception as error:  # Py4J, gRPC and a stopped session each have their own kinds.
        raise _translated(error) from error
    finally:
        for log in logs:
            log.removeFilter(_is_not_sparks)


def refuse_old_spark(version: str, whose: str) -> None:
    if int(version.partition(".")[0]) < 4:
        raise UnsupportedError(
            f"IncQL needs Spark 4 or later, and {whose} {version}",
            code="engine.unsupported",
            hint="upgrade it, or check the table's files or frame.toPandas() on the default engine",
        )


class Link:
    def __init__(self, spark: Any) -> None:
        self.spark = spark
        self.is_remote = any(".connect." in each.__module__ for each in type(spark).__mro__)
        # It marks our jobs and views among those of whoever shares the session.
        self._tag = f"incql_{secrets.token_hex(4)}"
        self._cleanup = ExitStack()
        self._views = 0
        # What the session does not let us read or set, and the SQL that does without it.
        self._locked: set[str] = set()
        self.dialect: Dialect = SPARK
        self._is_known = False
        if self.is_remote:
            tagging = spark.addTag, spark.removeTag, spark.interruptTag
        else:
            # A classic session's own tags cannot be cancelled from another thread.
            context = spark.sparkContext
            tagging = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        self._add_tag, self._remove_tag, self._cancel_tag = tagging

    @contextmanager
    def run_scope(self) -> Iterator[None]:
        outer, self._cleanup = (self._cleanup, self._views), ExitStack()
        self._locked, self._is_known = set(), False
        try:
            yield
        finally:
            with suppress(EngineError), translated_errors():
                self._cleanup.close()
            self._cleanup, self._views = outer

    def learn_dialect(self) -> None:
        """Once in a run, since the session's owner may change it between two."""
        if not self._is_known:
            with translated_errors(), exact_settings(self.spark, self._locked):
                refuse_old_spark(self.spark.version, "the session runs")
            self.dialect, self._is_known = dialect_under(self._locked, self.fetch), True

    def view(self, frame: Any) -> str:
        """A name for the DataFrame in SQL, until the run ends."""
        self._views += 1
        name = f"{self._tag}_{self._views}"
        frame.createOrReplaceTempView(name)
        self._cleanup.callback(self.spark.catalog.dropTempView, name)
        return name

    @contextmanager
    def query(self, sql: str) -> Iterator[Any]:
        """The query's DataFrame, for an action that `interrupt` and Ctrl-C can stop."""
        with translated_errors(), exact_settings(self.spark, self._locked):
            if SUBSTITUTES in self._locked and "${" in sql:
                raise SPARK.refusal("this session would fill in the `${` of a name or a query")
            self._add_tag(self._tag)
            try:
                yield self.spark.sql(sql)
            except KeyboardInterrupt:
                self.interrupt()
                raise
            finally:
                self._remove_tag(self._tag)

    def fetch(self, sql: str) -> Rows:
        with self.query(sql) as frame:
            if all(type_name != "timestamp" for _, type_name in frame.dtypes):
                return [tuple(row) for row in frame.collect()]
            # `collect` would give instants in this machine's zone, and not say so.
            return list(zip(*(c.to_pylist() for c in frame.toArrow().columns), strict=True))

    def keep(self, sql: str) -> str:
        """A name for the query's rows, which the executors cache until the run ends.

        Where they may not, the rows are the same, and only computed more often.
        """
        from pyspark.errors import PySparkException

        with self.query(sql) as frame:
            name = self.view(frame)
            with suppress(PySparkException):
                self.spark.catalog.cacheTable(name)
            return name

    def is_lost(self) -> bool:
        """Whether the session has stopped, or its process or server has gone."""
        try:
            with translated_errors():
                self.spark.sql("SELECT 1").schema  # noqa: B018
        except EngineError:
            return True
        return False

    def interrupt(self) -> None:
        with suppress(EngineError), translated_errors():
            self._cancel_tag(self._tag)
