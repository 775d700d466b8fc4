"""Real servers on loopback, started once for the tests that ask for them."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time

import pytest

_SHORT_LIVED_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC -Xms900m "
    "-XX:MetaspaceSize=400m"
)


def missing(what):
    """Skip on a developer's machine; in CI, where everything is installed, fail."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def wait_for(condition):
    ends = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < ends
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def postgres_url():
    """The URL of a fresh server, as its superuser."""
    initdb = shutil.which("initdb") or max(
        glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None
    )
    if initdb is None:
        missing("PostgreSQL")
    pg_ctl = os.path.join(os.path.dirname(os.path.realpath(initdb)), "pg_ctl")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="incql-postgres-") as folder:
        as_owner = []
        if os.geteuid() == 0:  # initdb refuses root.
            as_owner = ["runuser", "-u", "postgres", "--"]
            shutil.chown(folder, "postgres")

        def run(*command):
            subprocess.run([*as_owner, *command], check=True, capture_output=True, cwd=folder)

        data = f"{folder}/data"
        run(
            initdb,
            "-D",
            data,
            "-A",
            "trust",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        settings = (
            f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        )
        run(pg_ctl, "-D", data, "-l", f"{folder}/log", "-w", "-o", settings, "start")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run(pg_ctl, "-D", data, "-m", "fast", "stop")


def loopback_settings(folder):
    """Spark's settings for a session that reaches nothing but this machine."""
    if shutil.which("java") is None:
        missing("Java")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
        "spark.driver.extraJavaOptions": _SHORT_LIVED_JVM,
        "spark.executor.extraJavaOptions": _SHORT_LIVED_JVM,
    }


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session, whose JVM also answers Spark Connect, on a port of its own."""
    settings = loopback_settings(tmp_path_factory.mktemp("warehouse")) | {
        "spark.log.level": "OFF",
        "spark.driver.memory": "2g",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(free_port()),
        # For a few rows, compiling and replanning a query cost far more than they save.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.subexpressionElimination.enabled": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.ui.retainedExecutions": "5",
        # The opposite of what plans need, so that every test proves that it does not matter.
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "Asia/Kathmandu",
    }
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
