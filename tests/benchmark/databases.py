"""The twenty checks on PostgreSQL, Spark and Trino, against hand-written SQL."""

import io
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq

from incql import Session, run_script
from tests.benchmark import data
from tests.benchmark.contenders.workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS
from tests.engines.hosts import PostgresHost
from tests.engines.trino_host import TrinoHost
from tests.support.servers import loopback_settings, running_postgres

SUITE = Path(__file__).parent / "suite.incql"
_REPEATED = """SELECT sum(n) FROM (
    SELECT count(*) AS n FROM lineitem WHERE l_orderkey IS NOT NULL AND l_linenumber IS NOT NULL
    GROUP BY l_orderkey, l_linenumber HAVING count(*) > 1) AS repeated"""


def by_hand(run, mismatch):
    """One aggregate and one GROUP BY. `mismatch` is the engine's test of a pattern."""
    bad = {f"{c}_not_null": f"l_{c} IS NULL" for c in REQUIRED}
    bad |= {f"{c}_in_range": "l_{} NOT BETWEEN {} AND {}".format(c, *r) for c, r in RANGES.items()}
    bad |= {f"{c}_known": f"l_{c} NOT IN {tuple(known)}" for c, known in SETS.items()}
    bad |= {
        "shipinstruct_format": mismatch.format("l_shipinstruct", f"'^{INSTRUCTION}$'"),
        "comment_length": "length(l_comment) NOT BETWEEN {} AND {}".format(*COMMENT_LENGTH),
        "shipped_before_receipt": "l_shipdate > l_receiptdate",
    }
    counted = ", ".join(f"count(*) FILTER (WHERE {test})" for test in bad.values())
    [(rows, *counts)] = run(f"SELECT count(*), {counted} FROM lineitem")
    [(repeated,)] = run(_REPEATED)
    return {"has_rows": not rows, **dict(zip(bad, counts, strict=True)), "key_unique": repeated}


@contextmanager
def on_postgres(table, _):
    """Each of these gives the engine, a way to run SQL there, and its test of a pattern."""
    from pyarrow import csv

    file = pq.ParquetFile(table)
    declared = {"int32": "integer", "int64": "bigint", "string": "text", "date32[day]": "date"}
    columns = (f"{c.name} {declared.get(str(c.type), 'numeric(15, 2)')}" for c in file.schema_arrow)
    with running_postgres() as url, closing((host := PostgresHost(url)).connection):
        host.run(f"CREATE UNLOGGED TABLE lineitem ({', '.join(columns)})")
        with host.connection.cursor().copy("COPY lineitem FROM STDIN (FORMAT csv)") as copy:
            for batch in file.iter_batches():
                csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
        host.run("VACUUM ANALYZE lineitem")
        yield url, host.run, "{} !~ {}"


@contextmanager
def on_spark(table, scratch):
    from pyspark.sql import SparkSession

    settings = loopback_settings(scratch) | {"spark.driver.memory": "4g", "spark.log.level": "OFF"}
    del settings["spark.driver.extraJavaOptions"]
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as spark:
        spark.read.parquet(str(table)).createTempView("lineitem")
        yield spark, lambda sql: spark.sql(sql).collect(), "NOT rlike({}, {})"


@contextmanager
def on_trino(table, scratch):
    from tests.support.iceberg import catalog_in
    from tests.support.trino_server import running_trino

    with closing(catalog_in(scratch)) as catalog:
        stored = catalog.create_table("sales.lineitem", pq.read_schema(table))
        stored.add_files([f"file://{table.resolve()}"])
    with running_trino(is_for_tests=False) as url:
        host = TrinoHost(url.replace("/memory/", "/iceberg/"))
        host.register(stored, "lineitem")
        yield host.engine, host.run, "NOT regexp_like({}, {})"


ENGINES = {"postgresql": on_postgres, "spark": on_spark, "trino": on_trino}


def contest(engine, run, mismatch, planted, rounds):
    """The seconds of each round: by hand, with counts only, and with ten addresses."""

    def ours(max_reports):
        with Session(engine=engine, max_reports=max_reports) as session:
            found = run_script(SUITE, session.table("lineitem"), session=session)
        return {o.assertion.name: o.metric("violation_count") or not o.passed for o in found}

    def timed(contender):
        started = time.perf_counter()
        counts = contender()
        seconds = time.perf_counter() - started
        if len(counts) != 20 or {name: n for name, n in counts.items() if n} != planted:
            raise SystemExit(f"wrong counts: {counts}, not {planted}")
        return seconds

    contenders = [lambda: by_hand(run, mismatch), lambda: ours(0), lambda: ours(10)]
    # The first round warms the server up.
    first, *turns = (list(map(timed, contenders)) for _ in range(rounds + 1))
    return turns or [first]


def print_ratios(table, names, rounds):
    """It starts each server on loopback, and loads the table."""
    planted = data.planted_counts(table)
    print("| | By hand, in seconds | IncQL, counts only | IncQL, ten addresses |")
    print("| --- | --- | --- | --- |")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch, ENGINES[name](table, scratch) as server:
            turns = contest(*server, planted, rounds)
        cells = [median(turn[0] for turn in turns)]
        cells += (median(turn[place] / turn[0] for turn in turns) for place in (1, 2))
        print(f"| {name} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True)
    print()
