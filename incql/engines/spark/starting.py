"""Starting a Spark session for a user who has handed in none."""

from __future__ import annotations

from incql.engines.failures import one_line
from incql.engines.spark.engine import SparkEngine
from incql.ir.errors import EngineError


def start_spark(*, master: str | None, remote: str | None) -> SparkEngine:
    from pyspark.sql import SparkSession

    builder = SparkSession.Builder()
    try:
        if remote is not None:
            return SparkEngine(builder.remote(remote).create(), is_ours=True)
        running = SparkSession.getActiveSession()
        if running is not None and master is None:
            return SparkEngine(running, is_ours=False)
        # Spark's own log quotes the values that a query fails on.
        builder.config(map={"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"})
        is_ours = SparkSession._instantiatedSession is None
        if is_ours:
            builder = (builder.master(master) if master else builder).appName("incql")
        else:
            builder = SparkSession.Builder()
        return SparkEngine(builder.getOrCreate(), is_ours=is_ours)
    except Exception as error:  # The launcher, Py4J and gRPC each have their own kinds.
        # A Spark Connect URL may hold a token, which the error would quote.
        reason = type(error).__name__ if remote else one_line(error)
    advice = "check the URL" if remote else "it needs Java 17 or later and a master that answers"
    raise EngineError(f"Spark did not start ({reason}); {advice}", code="engine.connection")
